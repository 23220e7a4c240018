package cite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"allot/cluster"
)

type outputs = []cluster.ResearchOutput

func wantRead(t *testing.T, text string, want outputs) {
	t.Helper()
	got, err := Read(text)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%q: %v (-want +got)\n%s", text, err, diff)
	}
}

func TestADOIAsPeoplePasteIt(t *testing.T) {
	for _, text := range []string{
		"10.1016/S0000(99)12345-6", "doi:10.1016/s0000(99)12345-6", "DOI: 10.1016/S0000(99)12345-6.", "https://doi.org/10.1016/S0000%2899%2912345-6",
		"\ufeffPapers:\r\n\r\n1. http://dx.doi.org/10.1016/S0000(99)12345-6\r\n", "- <doi.org/10.1016/S0000(99)12345-6>", "(10.1016/S0000(99)12345-6)",
		"10.1016/S0000(99)12345-6\rdoi:10.1016/s0000(99)12345-6", `"10.1016/S0000(99)12345-6";;`,
	} {
		wantRead(t, text, outputs{{Kind: cluster.OutputPaper, DOI: "10.1016/s0000(99)12345-6"}})
	}
}

func TestLinesOutsideEntries(t *testing.T) {
	wantRead(t, `
		10.1000/1,10.1000/2; 10.1000/3
		[2] Storms at scale (doi:10.1000/4)
		https://arxiv.org/abs/2601.01234v2
		arXiv:2601.01234
		Our code, https://example.org/code.
		% a comment
		A talk to the county's planners`, outputs{
		{Kind: cluster.OutputPaper, DOI: "10.1000/1"}, {Kind: cluster.OutputPaper, DOI: "10.1000/2"}, {Kind: cluster.OutputPaper, DOI: "10.1000/3"},
		{Kind: cluster.OutputPaper, DOI: "10.1000/4", Title: "Storms at scale"},
		{Kind: cluster.OutputPreprint, DOI: "10.48550/arxiv.2601.01234"},
		{Kind: cluster.OutputOther, Title: "Our code", URL: "https://example.org/code"},
		{Kind: cluster.OutputOther, Title: "A talk to the county's planners"},
	})
}

const library = `% Encoding: UTF-8
@String{conf = "Conference on Examples"}
10.1000/A_1
@InProceedings{first:2026,
  Author = {M{\"u}ller, J{\'{\i}} and van der Berg, Jr., Fran\c cois AND {Storms and Floods Group} and \L ukasz Third and others},
  TITLE = "{GPU}s \& \emph{storms}: 50\% of
     $\alpha$ --- a {"}study{"}",
  % note = {left out},
  booktitle = "Proc. " # conf, year = 2026, month = jan,
  doi = {https://doi.org/10.1000/a\_1},
}
@comment{an {inner} remark}
@article(second, title={Scaled}, journal={arXiv preprint arXiv:2602.00001}, date={2026-02-01})
@software{title={Tool}, url={javascript:alert(1)}} @misc{fourth, title={Data}, howpublished={\url{https://example.org/a_b}}}
`

func TestBibTeXAsManagersSaveIt(t *testing.T) {
	want := outputs{
		{
			Kind: cluster.OutputPaper, Title: `GPUs & storms: 50% of α — a "study"`, Venue: "Proc. Conference on Examples", Year: 2026, DOI: "10.1000/a_1",
			Authors: []string{"Jí Müller", "François van der Berg Jr.", "Storms and Floods Group", "Łukasz Third"},
		},
		{Kind: cluster.OutputPreprint, Title: "Scaled", Venue: "arXiv preprint arXiv:2602.00001", Year: 2026, DOI: "10.48550/arxiv.2602.00001"},
		{Kind: cluster.OutputSoftware, Title: "Tool"},
		{Kind: cluster.OutputOther, Title: "Data", URL: "https://example.org/a_b"},
	}
	wantRead(t, library, want)
	wantRead(t, strings.ReplaceAll(library, "\n", "\r\n"), want)
	wantRead(t, BibTeX(want), want)
}

func TestTitlesAsPublishersAndIndexesWriteThem(t *testing.T) {
	for field, want := range map[string]string{
		`<i>In vivo</i> CO<sub>2</sub> &amp; H\textsubscript{2}O`:     "In vivo CO2 & H2O",
		`$\Lambda$CDM and {\ensuremath{\beta}}-decay in $\mathbb{R}$`: "ΛCDM and β-decay in R",
		`\LaTeX{} for Moore\textquoteright{}s R\&{D}`:                 "LaTeX for Moore’s R&D",
	} {
		wantRead(t, "@article{a, title={"+field+"}}", outputs{{Kind: cluster.OutputPaper, Title: want}})
	}
	wantRead(t, "@article{DBLP:journals/corr/A26, title={Scaled}, journal={CoRR}, eprinttype={arXiv}, eprint={2602.00001}}",
		outputs{{Kind: cluster.OutputPreprint, Title: "Scaled", Venue: "CoRR", DOI: "10.48550/arxiv.2602.00001"}})
}

func TestAPaperCountsOnceWithAndWithoutItsDOI(t *testing.T) {
	const without, with = "@article{a, title={Storms at Scale}, author={Lab}}\n", "@article{b, title={Storms at Scale}, doi={10.1000/4}}\n"
	paper := cluster.ResearchOutput{Kind: cluster.OutputPaper, Title: "Storms at Scale", Authors: []string{"Lab"}, DOI: "10.1000/4"}
	wantRead(t, without+with+"10.1000/4", outputs{paper})
	wantRead(t, with+without+"@article{c, title={Storms at Scale}, doi={10.1000/5}}", outputs{paper, {Kind: cluster.OutputPaper, Title: paper.Title, DOI: "10.1000/5"}})
}

func TestWrittenTextStaysText(t *testing.T) {
	hostile := outputs{{Kind: cluster.OutputOther, Title: `}\input{/etc/passwd} $1 ~ #2 ^ @misc{`, Authors: []string{"A, B"}}}
	written := BibTeX(hostile)
	if strings.Contains(written, `\input`) {
		t.Errorf("a title became a command: %s", written)
	}
	wantRead(t, written, hostile)
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	var many, doubling strings.Builder
	for i := range MaxOutputs + 1 {
		fmt.Fprintf(&many, "10.1000/%d\n", i)
	}
	doubling.WriteString(`@string{a = "xx"}` + strings.Repeat("\n@string{a = a # a}", 60))
	for text, want := range map[string]string{
		"\n@article{a, title={Open}\n@article{b, title={Next}}": "line 2: this BibTeX entry does not end where it should",
		"@article{a, title={" + strings.Repeat("{", 100_000):    "line 1: this BibTeX entry never ends: look for a missing }",
		`@article{a, title={x\`:                                 "never ends",
		"@article{a, title {x}}":                                `has "title" where a field`,
		"@article{a, year=2026}":                                "has no title, doi or url",
		"10.1000/1\n10.1000":                                    `line 2: "10.1000" is not a whole DOI`,
		"10.1000/,":                                             `line 1: "10.1000/" is not a whole DOI`,
		"One 10.1000/1 and two 10.1000/2":                       "several DOIs",
		"M\xfcller":                                             "not UTF-8",
		many.String():                                           "at most 500 outputs",
		doubling.String():                                       "@string entries make the list longer",
		strings.Repeat("x", MaxBytes+1):                         "over 512 KiB",
	} {
		if _, err := Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: want %q, got %v", text, want, err)
		}
	}
}

func FuzzWhatIsReadCanBeWrittenAndReadAgain(f *testing.F) {
	f.Add(library)
	f.Add("A talk, https://example.org/{x}\n10.1000/{1")
	f.Fuzz(func(t *testing.T, text string) {
		read, err := Read(text)
		if err != nil {
			return
		}
		if _, err := Read(BibTeX(read)); err != nil && cluster.KindOf(err) != cluster.KindTooLarge {
			t.Errorf("%q is written as %q: %v", text, BibTeX(read), err)
		}
	})
}
