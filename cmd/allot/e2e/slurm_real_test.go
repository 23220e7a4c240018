package e2e

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"allot/queue/slurm/slurmtest"
)

// likeSlurmUp is the cluster that slurm-up starts.
const likeSlurmUp = `
[defaults]
mem_per_core = "1000M"
time_limit = "unlimited"
gpu_bundle = false
[[node]]
names = "node[1-2]"
features = ["a100", "ib"]
[[partition]]
name = "batch"
nodes = "node[1-2]"
default = true
max_time = "unlimited"
[[partition]]
name = "gpu"
nodes = "node[1-2]"
max_time = "unlimited"
[[partition]]
name = "urgent"
nodes = "node[1-2]"
max_time = "unlimited"
`

func TestTheSameAsARealSlurm(t *testing.T) {
	t.Parallel()
	workload := slurmTestdata(t, "workload.sh")
	onSlurm := longCommand(t, "bash", workload)
	onSlurm.Env, onSlurm.Dir = slurmtest.Start(t).Env(), t.TempDir()
	theirs := make(chan result, 1)
	go func() { theirs <- finish(onSlurm) }()

	s := startServe(t)
	s.apply(likeSlurmUp)
	for _, name := range []string{"node1", "node2"} {
		s.startAgent(name, "--cores", "32", "--mem", "256000M", "--simulate-gpus", "a100:4")
	}
	ours := finish(s.workflow("bash", workload))
	if diff := cmp.Diff(<-theirs, ours); diff != "" || ours.Code != 0 {
		t.Errorf("status %d (-Slurm +allot)\n%s", ours.Code, diff)
	}
}
