package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"allot/cluster"
	"allot/cluster/site"
)

// Draft returns a site file for some of Slurm's files, in any order. Its comments say what was not carried over. It applies to a new site.
func Draft(files []File) (string, error) {
	if len(files) == 0 || len(files) > MaxFiles {
		return "", cluster.Invalidf("give from 1 to %d files: a slurm.conf with what it includes, and a `sacctmgr dump`", MaxFiles)
	}
	var all settings
	var names []string
	for _, file := range files {
		if err := all.read(file); err != nil {
			return "", err
		}
		names = append(names, file.Name)
	}
	d := &draft{dropped: map[string]map[string]bool{}, singles: map[string]*table{}}
	d.fromConf(all.conf, names)
	d.fromDump(all.dump)
	if d.err != nil {
		return "", d.err
	}
	text := d.text(names)
	_, err := site.Merge(cluster.NewSite(), strings.NewReader(text))
	if refusal, ok := errors.AsType[*cluster.Error](err); ok {
		return "", cluster.Errorf(refusal.Kind, "these settings do not make a site: %s", refusal.Message)
	}
	return text, err
}

// draft is a site file in the making. It has only the keys that Slurm's files give, so that it leaves a site's others alone.
type draft struct {
	singles map[string]*table
	entries []*table
	toCheck []string
	dropped map[string]map[string]bool // keys, by what they were keys of
	err     error                      // the first fault
}

type table struct {
	heading string
	lines   []string
}

func (t *table) number(key string, n float64) {
	t.lines = append(t.lines, key+" = "+strconv.FormatFloat(n, 'f', -1, 64))
}

func (t *table) flag(key string, on bool) {
	t.lines = append(t.lines, key+" = "+strconv.FormatBool(on))
}

// text leaves out a key without a value.
func (t *table) text(key, value string) {
	if value != "" {
		t.lines = append(t.lines, key+" = "+strconv.Quote(graphic(value)))
	}
}

func (t *table) list(key string, names []string) {
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > 0 {
		t.lines = append(t.lines, key+` = ["`+strings.Join(names, `", "`)+`"]`) // names need no escapes
	}
}

// graphic keeps text from ending a comment or a string.
func graphic(text string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return '?'
		}
		return c
	}, text)
}

var singleTables = []string{"site", "policy", "defaults", "limits"}

func (d *draft) single(name string) *table {
	if d.singles[name] == nil {
		d.singles[name] = &table{heading: "[" + name + "]"}
	}
	return d.singles[name]
}

func (d *draft) add(kind, key, name string) *table {
	t := &table{heading: "[[" + kind + "]]"}
	t.text(key, name)
	d.entries = append(d.entries, t)
	return t
}

const maxChecks = 200

func (d *draft) checkf(format string, args ...any) {
	if sentence := fmt.Sprintf(format, args...); len(d.toCheck) < maxChecks && !slices.Contains(d.toCheck, sentence) {
		d.toCheck = append(d.toCheck, sentence)
	}
}

func (d *draft) drop(of string, keys ...string) {
	for _, key := range keys {
		if d.dropped[of] == nil {
			d.dropped[of] = map[string]bool{}
		}
		d.dropped[of][key] = true
	}
}

func (d *draft) fail(err error) { d.err = cmp.Or(d.err, err) }

// number takes a key's value, or returns otherwise without one.
func (d *draft) number(r *record, key string, otherwise float64) float64 {
	text := r.take(key)
	if text == "" {
		return otherwise
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0 && n < 1<<40) {
		d.fail(r.faultf("%s is %.40q: write a number", key, text))
		return otherwise
	}
	return n
}

// carry copies a number, if it is there.
func (d *draft) carry(r *record, key string, to *table, as string) {
	if n := d.number(r, key, -1); n >= 0 {
		to.number(as, n)
	}
}

// slurmTime is days-hours[:minutes[:seconds]], or else minutes, minutes:seconds or hours:minutes:seconds.
var slurmTime = cluster.Pattern(`^(?:(\d{1,9})-(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?|(?:(\d{1,9}):)??(\d{1,9})(?::(\d{1,9}))?)$`)

// span takes a time in one of Slurm's forms, where a bare number is minutes. It is -1 without one.
func (d *draft) span(r *record, key string) cluster.Span {
	text := r.take(key)
	switch strings.ToLower(text) {
	case "", "none":
		return -1
	case "infinite", "unlimited", "-1":
		return cluster.Unlimited
	}
	fields := slurmTime().FindStringSubmatch(text)
	if fields == nil {
		d.fail(r.faultf("%s is %.40q: write minutes, or a time like 2-12:00:00", key, text))
		return -1
	}
	var span cluster.Span
	for i, unit := range []cluster.Span{cluster.Day, cluster.Hour, cluster.Minute, cluster.Second, cluster.Hour, cluster.Minute, cluster.Second} {
		n, _ := strconv.Atoi(fields[i+1]) // one that is left out is 0
		span += cluster.Span(n) * unit
	}
	return min(span, cluster.MaxSpan)
}

// named makes a name that allot takes, and says so if that changes more than letter case.
func (d *draft) named(what, name string) string {
	safe := strings.TrimLeft(strings.Map(func(c rune) rune {
		if cluster.CheckName(what, "a"+string(c)) != nil {
			return '-'
		}
		return c
	}, name), "._-")
	if safe = cmp.Or(safe[:min(len(safe), cluster.MaxNameLength)], "unnamed"); safe != name {
		d.checkf("The %s %.80q is named %s here.", what, name, safe)
	}
	return safe
}

func (d *draft) text(from []string) string {
	var out strings.Builder
	comment(&out, "", "A draft from "+strings.Join(from, ", ")+". Read it, then run: allot admin apply FILE --dry-run")
	if len(d.toCheck) > 0 {
		out.WriteString("#\n# To check\n")
	}
	for _, sentence := range d.toCheck {
		comment(&out, "- ", sentence)
	}
	if len(d.dropped) > 0 {
		out.WriteString("#\n# Not carried over\n")
	}
	for _, of := range slices.Sorted(maps.Keys(d.dropped)) {
		comment(&out, "- ", of+": "+strings.Join(slices.Sorted(maps.Keys(d.dropped[of])), ", "))
	}
	var tables []*table
	for _, name := range singleTables {
		tables = append(tables, d.single(name))
	}
	for _, t := range append(tables, d.entries...) {
		if len(t.lines) > 0 {
			fmt.Fprintf(&out, "\n%s\n%s\n", t.heading, strings.Join(t.lines, "\n"))
		}
	}
	return out.String()
}

const commentWidth = 100

func comment(out *strings.Builder, bullet, text string) {
	line := "# " + bullet
	for i, word := range strings.Fields(graphic(text)) {
		if i > 0 && len(line)+len(word) > commentWidth {
			out.WriteString(strings.TrimRight(line, " ") + "\n")
			line = "# " + strings.Repeat(" ", len(bullet))
		}
		line += word + " "
	}
	out.WriteString(strings.TrimRight(line, " ") + "\n")
}
