package staging_test

import (
	"strings"
	"testing"

	"allot/agent/staging"
	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzJournal(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		seen := map[cluster.StagingEvent]bool{}
		for _, event := range staging.ReadJournal(strings.NewReader(text)) {
			key := cluster.StagingEvent{Kind: event.Kind, Name: event.Name}
			if seen[key] {
				t.Fatalf("%.200q lists the %s %q twice", text, event.Kind, event.Name)
			}
			seen[key] = true
		}
	}, `{"kind":"input","name":"A","state":"copying"}`+"\n"+`{"kind":"input","name":"A","state":"copied"}`+"\n"+`{"kind":"out`)
}
