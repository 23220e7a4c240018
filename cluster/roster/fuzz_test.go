package roster

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"allot/cluster/fuzztest"
)

func FuzzRoster(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		list, err := Read(text)
		if fuzztest.Refused(t, err) {
			return
		}
		seen := map[string]bool{}
		for _, e := range list.Entries {
			if who := e.Who(); seen[who] || who == "" || e.Line < 1 || max(len(who), len(e.FullName)) > maxTextBytes ||
				!utf8.ValidString(who+e.FullName) || strings.ContainsFunc(who+e.FullName, unicode.IsControl) {
				t.Fatalf("%.200q gives %+v", text, e)
			}
			if seen[e.Who()] = true; e.Email == "" {
				continue
			}
			if back, err := Read(e.Email); err != nil || len(back.Entries) != 1 || back.Entries[0].Email != e.Email {
				t.Errorf("the address %q is read as %+v (%v)", e.Email, back.Entries, err)
			}
		}
	},
		"\"King, Ada\" <Ada@example.edu>; bo@example.edu\ncy\n",
		"Lab members\nName,E-mail,Role\nAda King,ada@example.edu,lead\n\"Bo \"\"B\"\"\",bo@example.edu,\n",
		"first name\tlast name\tusername\nAda\tKing\taking\n",
		"\xff\xfea\x00n\x00n\x00\n\x00",
	)
}
