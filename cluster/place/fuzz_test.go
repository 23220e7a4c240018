package place

import (
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzConstraint(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		parsed, err := parseConstraint(cluster.Constraint(text))
		if fuzztest.Refused(t, err) {
			return
		}
		for _, name := range parsed.names {
			if name == "" || !strings.Contains(strings.ToLower(text), strings.ToLower(string(name))) {
				t.Errorf("%q does not name %q", text, name)
			}
		}
		if !parsed.every.matches(parsed.names) {
			t.Errorf("a node with every feature does not meet %q", text)
		}
	}, "ib", "(a|b)&c", "[rack1|rack2]&nvme", "[(a&b)*2&c*1]", "((((a))))")
}
