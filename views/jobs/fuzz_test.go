package jobs

import (
	"net/url"
	"strings"
	"testing"

	"allot/cluster/fuzztest"
)

func FuzzAFilterSurvivesItsAddress(f *testing.F) {
	read := func(address string) (Filter, error) {
		_, query, _ := strings.Cut(address, "?")
		values, _ := url.ParseQuery(query) // as the router does, it keeps what it can read
		return ParseFilter(values)
	}
	fuzztest.Text(f, func(t *testing.T, query string) {
		filter, err := read("?" + query)
		if fuzztest.Refused(t, err) {
			return
		}
		if back, err := read(filter.Path()); err != nil || back.Path() != filter.Path() {
			t.Errorf("%.200q leads to %.200q, and that to %.200q (%v)", query, filter.Path(), back.Path(), err)
		}
	}, "user=Ann&state=failed&from=1+Mar+2027&label=a%3Db,c&search=%3Cb%3E")
}
