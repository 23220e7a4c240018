package logtext

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"allot/cluster/fuzztest"
)

func FuzzOutputStaysTextHoweverItIsCut(f *testing.F) {
	ownTags := regexp.MustCompile(`<span class="[a-z -]+">|</span>`)
	shown := func(pieces ...string) string { return ownTags.ReplaceAllString(render(pieces...), "") }
	fuzztest.Text(f, func(t *testing.T, output string) {
		whole := shown(output)
		isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' }
		if !utf8.ValidString(whole) || strings.ContainsAny(whole, `<>"`) || strings.ContainsFunc(html.UnescapeString(whole), isControl) {
			t.Errorf("%.200q is shown as %.200q", output, whole)
		}
		third := len(output) / 3
		if cut := shown(output[:third], output[third:2*third], output[2*third:]); cut != whole {
			t.Errorf("%.200q is shown as %.200q, and in pieces as %.200q", output, whole, cut)
		}
	},
		"\x1b[1;38;5;196m<b>\x1b[0m é\xff\n 10%|#  |\r100%|###|",
		"a\nb\x1b[A\x1b[2K\x1b[999C\bc\x1b]8;;http://x\x07\x1b[2F\x1b[J\n",
		"x\x1b[999C\x1b[1K",
	)
}
