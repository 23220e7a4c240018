package main

import (
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzJobRefs(f *testing.F) {
	parse := func(text string) ([]cluster.JobRef, error) { return parseJobRefs(strings.Fields(text)) }
	write := func(refs []cluster.JobRef) string {
		var words strings.Builder
		for _, ref := range refs {
			words.WriteString(ref.String() + " ")
		}
		return words.String()
	}
	fuzztest.RoundTrip(f, parse, write, "12,13 14_2", "12_[1-3,7],12_2,", "1_[1-9999] ")
}
