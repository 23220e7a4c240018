package slurmconf

import (
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/fuzztest"
	"allot/cluster/site"
)

func FuzzADraftCanBeApplied(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		draft, err := draftOf(strings.Split(text, "\f")...)
		if fuzztest.Refused(t, err) {
			return
		}
		if _, err := site.Merge(cluster.NewSite(), strings.NewReader(draft)); err != nil {
			t.Errorf("the draft of %.300q is refused: %v", text, err)
		}
	}, sample(f, "slurm.conf"), sample(f, "slurm.conf")+"\f"+sample(f, "testbed.cfg"), "NodeName=n[1-2] CPUs=4 Gres=gpu:a100:2\nPartitionName=p Nodes=ALL\n")
}
