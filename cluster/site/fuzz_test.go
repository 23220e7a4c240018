package site

import (
	"testing"
	"time"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzInstant(f *testing.F) {
	zone, err := time.LoadLocation("America/Chicago")
	if err != nil {
		f.Fatal(err)
	}
	parse := func(text string) (time.Time, error) { return ParseInstant(text, cluster.Date.Start, zone) }
	fuzztest.RoundTrip(f, parse, func(at time.Time) string { return at.Format(time.RFC3339Nano) }, "2027-03-31", "31 Mar 2027 14:30", "2027-03-31T09:00:00+02:00")
}
