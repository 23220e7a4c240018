package scrape

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ContentType is that of Prometheus's text format.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// text writes that format. Prometheus's own library would add a fifth to the start-up of every command and job.
type text struct {
	bytes.Buffer
	name   string // of the metric being written
	escape *strings.Replacer
}

func newText() *text { return &text{escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)} }

// metric begins one. As Prometheus has it, only a counter's name ends in _total.
func (t *text) metric(name, help string) *text {
	kind := "gauge"
	if t.name = name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(t, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	return t
}

// value adds a sample. Labels are names and values in turn.
func (t *text) value(value float64, labels ...string) *text {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+t.escape.Replace(strings.ToValidUTF8(pair[1], "?"))+`"`)
	}
	if t.WriteString(t.name); pairs != nil {
		t.WriteString("{" + strings.Join(pairs, ",") + "}")
	}
	t.WriteString(" " + strconv.FormatFloat(value, 'f', -1, 64) + "\n")
	return t
}

func (t *text) count(n int, labels ...string) *text { return t.value(float64(n), labels...) }

func (t *text) flag(set bool, labels ...string) {
	n := 0
	if set {
		n = 1
	}
	t.count(n, labels...)
}

// instant writes the zero time as 0.
func (t *text) instant(at time.Time) { t.value(float64(max(0, at.Unix()))) }
