package store

import (
	"encoding/json"
	"reflect"
	"testing"

	"allot/cluster"
)

func TestSpecsThatDifferInNameAloneAreEachReadWhole(t *testing.T) {
	cache, first := newSpecCache(), map[string]*cluster.JobSpec{}
	for range 2 {
		for _, name := range []string{"a", "", "b", `a","account":"other`, `ends in \`, "<é>", "é"} {
			for _, limit := range []cluster.Span{cluster.Minute, cluster.Hour} {
				want := &cluster.JobSpec{Name: name, Account: "lab", Partitions: []cluster.PartitionName{"main"}, TimeLimit: limit}
				text, err := json.Marshal(want)
				if err != nil {
					t.Fatal(err)
				}
				got, err := cache.parse(string(text))
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s: got %+v, %v", text, got, err)
				}
				if earlier := first[string(text)]; earlier != nil && earlier != got {
					t.Errorf("%s has two copies", text)
				}
				first[string(text)] = got
			}
		}
	}
}
