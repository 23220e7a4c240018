package logsearch

import (
	"slices"
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

// The first line of the input is the pattern, and the rest is the output.
func FuzzASearchFindsTheSameInTurnsAsAtOnce(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		pattern, file, _ := strings.Cut(text, "\n")
		for _, isRegexp := range []bool{false, true} {
			query := cluster.LogQuery{Pattern: pattern, Regexp: isRegexp, Limit: MaxMatches}
			if fuzztest.Refused(t, Check(query)) {
				continue
			}
			atOnce, _ := all(t, file, query, false)
			query.Limit = 1 + len(atOnce)/4%MaxMatches
			if inTurns, _ := all(t, file, query, true); !slices.Equal(atOnce, inTurns) {
				t.Errorf("%q finds %.100q at once, and %.100q in turns", pattern, atOnce, inTurns)
			}
		}
	}, "err.r\nok\n\x1b[31mError\x1b[0m: \xff\r\nerr.r 50%\rerror 100%\nand a long last line, which is in need of a match\n", "(a+)+$\naaab")
}

func FuzzCursor(f *testing.F) {
	fuzztest.RoundTrip(f, ParseCursor, func(place cluster.LogPlace) string { return CursorOf(&place) }, "1200:35")
}
