// Package cite reads lists of papers and other outputs as researchers paste them, and writes them as BibTeX.
package cite

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"allot/cluster"
)

// The limits on one list.
const (
	MaxBytes   = 512 << 10
	MaxOutputs = 500
)

// Read takes BibTeX entries, and around them one output a line: a DOI, an arXiv id, a link, or a citation in words.
// What is named twice is kept once.
func Read(text string) ([]cluster.ResearchOutput, error) {
	if len(text) > MaxBytes {
		return nil, cluster.Errorf(cluster.KindTooLarge, "the list is over %d KiB: leave out the entries' abstracts", MaxBytes>>10)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, cluster.Invalidf("the list is not UTF-8 text: save it as UTF-8, or paste it")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)
	s := &scanner{text: text, macros: map[string]string{}}
	var list List
	for s.skipSpace(); s.at < len(text); s.skipSpace() {
		start := s.at
		outputs, err := s.next()
		if err != nil {
			return nil, err.AtLine(1 + strings.Count(text[:start], "\n"))
		}
		for _, output := range outputs {
			if list.Add(output); len(list.Outputs) > MaxOutputs {
				return nil, cluster.Errorf(cluster.KindTooLarge, "a report lists at most %d outputs", MaxOutputs)
			}
		}
	}
	return list.Outputs, nil
}

var patterns = sync.OnceValue(func() (p struct{ doi, arxiv, link, bullet, entry *regexp.Regexp }) {
	p.doi = regexp.MustCompile(`(?i)(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|\bdoi:?\s*|\b)(10\.\d{4,9}(?:\.\d+)*(?:/|%2F)\S+)`)
	p.arxiv = regexp.MustCompile(`(?i)(?:arxiv:\s*|(?:https?://)?arxiv\.org/(?:abs|pdf)/)(\d{4}\.\d{4,5})(?:v\d+)?(?:\.pdf)?`)
	p.link = regexp.MustCompile(`(?i)https?://\S+`)
	p.bullet = regexp.MustCompile(`^(?:[-*•]|\[\d{1,3}\]|\d{1,3}[.)])\s+`)
	p.entry = regexp.MustCompile(`^@\s*([A-Za-z]+)\s*([{(])`)
	return p
})

const punctuation = " \t.,;:|<>\"'"

// readLine reads a line outside any entry. One that has several DOIs and no words is a list of them.
func readLine(line string) ([]cluster.ResearchOutput, *cluster.Error) {
	p := patterns()
	line = p.bullet.ReplaceAllString(strings.Join(strings.Fields(line), " "), "")
	if strings.HasPrefix(line, "%") || !strings.ContainsFunc(line, isWordy) {
		return nil, nil
	}
	var found []cluster.ResearchOutput
	take := func(pattern *regexp.Regexp, read func(match []string) cluster.ResearchOutput) {
		line = pattern.ReplaceAllStringFunc(line, func(match string) string {
			output := read(pattern.FindStringSubmatch(match))
			if pattern == p.doi && output.DOI == "" {
				return match
			}
			found = append(found, output)
			return ""
		})
	}
	line = strings.NewReplacer(",10.", ", 10.", ";10.", "; 10.").Replace(line)
	take(p.doi, func(match []string) cluster.ResearchOutput { return withDOI(cleanDOI(match[1])) })
	take(p.arxiv, func(match []string) cluster.ResearchOutput { return withDOI(arxivDOI(match[1])) })
	identified := len(found)
	take(p.link, func(match []string) cluster.ResearchOutput {
		return cluster.ResearchOutput{Kind: cluster.OutputOther, URL: webAddress(trimEnd(match[0]))}
	})
	title := strings.Trim(strings.TrimRight(line, punctuation+"(["), punctuation)
	switch lower := strings.ToLower(title); {
	case !strings.ContainsFunc(title, isWordy):
		return slices.DeleteFunc(found, func(o cluster.ResearchOutput) bool { return o.Name() == "" }), nil
	case len(found) == 0 && (strings.HasPrefix(lower, "doi:") || strings.HasPrefix(lower, "10.") && !strings.Contains(lower, " ")):
		return nil, cluster.Invalidf("%.80q is not a whole DOI: one looks like 10.1000/182", title)
	case len(found) == 0 && strings.HasSuffix(line, ":"): // a heading, such as "Papers:"
		return nil, nil
	case identified > 1 && found[0].DOI != found[1].DOI:
		return nil, cluster.Invalidf("this line has words and several DOIs: give each output a line of its own")
	case len(found) == 0:
		found = []cluster.ResearchOutput{{Kind: cluster.OutputOther}}
	}
	found[0].Title = title
	return found[:1], nil
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func arxivDOI(id string) cluster.DOI { return cluster.DOI("10.48550/arxiv." + strings.ToLower(id)) }

// withDOI knows the registrants that give DOIs to one kind of thing.
func withDOI(doi cluster.DOI) cluster.ResearchOutput {
	output := cluster.ResearchOutput{Kind: cluster.OutputPaper, DOI: doi}
	switch registrant, _, _ := strings.Cut(string(doi), "/"); registrant {
	case "10.48550": // arXiv
		output.Kind = cluster.OutputPreprint
	case "10.5281", "10.6084": // Zenodo and figshare take anything
		output.Kind = cluster.OutputOther
	}
	return output
}

// cleanDOI is empty if only punctuation follows the registrant.
func cleanDOI(text string) cluster.DOI {
	if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
		text = plain
	}
	text = trimEnd(text)
	if _, suffix, _ := strings.Cut(text, "/"); suffix == "" {
		return ""
	}
	return cluster.DOI(strings.ToLower(text))
}

// trimEnd drops the punctuation of the sentence around an address. A DOI may hold brackets of its own.
func trimEnd(text string) string {
	text = strings.TrimRight(text, punctuation)
	for _, pair := range []string{"()", "[]", "{}"} {
		if strings.HasSuffix(text, pair[1:]) && strings.Count(text, pair[1:]) > strings.Count(text, pair[:1]) {
			text = strings.TrimRight(text[:len(text)-1], punctuation)
		}
	}
	return text
}

// webAddress returns "" for anything that a page should not link to.
func webAddress(text string) string {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return ""
	}
	return address.String()
}

// List gathers outputs, and keeps one of those that are the same. Where two do not both have a DOI, their titles or else their links decide.
type List struct {
	Outputs []cluster.ResearchOutput
	places  map[string]int // by DOI, and by title or link
}

// Add returns the output's place in the list. A repeat fills in what the first lacked.
func (l *List) Add(output cluster.ResearchOutput) int {
	title := strings.Join(strings.FieldsFunc(strings.ToLower(output.Title), func(r rune) bool { return !isWordy(r) }), " ")
	name := cmp.Or(title, output.URL)
	place, seen := l.places[string(output.DOI)]
	if !seen {
		place, seen = l.places[name]
		seen = seen && (output.DOI == "" || l.Outputs[place].DOI == "")
	}
	if !seen {
		place, l.Outputs = len(l.Outputs), append(l.Outputs, output)
	}
	kept := &l.Outputs[place]
	doi := cmp.Or(kept.DOI, output.DOI)
	if kept.Title == "" || len(kept.Authors) == 0 && len(output.Authors) > 0 {
		*kept = output
	}
	kept.DOI = doi

	if l.places == nil {
		l.places = map[string]int{}
	}
	for _, key := range []string{string(doi), name} {
		if _, taken := l.places[key]; key != "" && !taken {
			l.places[key] = place
		}
	}
	return place
}
