package statement_test

import (
	"strings"
	"testing"

	"allot/cluster/fuzztest"
	"allot/cluster/statement"
)

func FuzzPeriod(f *testing.F) {
	parse := func(text string) (statement.Period, error) {
		fields := append(strings.Split(text, "|"), "", "")
		return statement.Asked{Preset: fields[0], First: fields[1], Last: fields[2]}.Period("2027-03-31")
	}
	write := func(p statement.Period) string { return "|" + string(p.First) + "|" + string(p.Last) }
	fuzztest.RoundTrip(f, parse, write, "Last month", "|1 Jan 2027|2027-02-28", "||2027-01-31")
}
