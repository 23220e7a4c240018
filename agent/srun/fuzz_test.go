package srun

import (
	"slices"
	"strings"
	"testing"

	"allot/cluster/fuzztest"
)

func FuzzOptions(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, line string) {
		words := strings.Fields(line)
		if o, err := parseOptions(words); err == nil && !slices.Equal(o.command, words[len(words)-len(o.command):]) {
			t.Errorf("the command in %.200q is changed to %.200q", line, o.command)
		}
		for _, salloc := range []bool{false, true} {
			if _, err := ParseOutside(words, salloc); err != nil && err.Error() == "" {
				t.Errorf("%.200q is refused without a word", line)
			}
		}
	}, "-lun2 -c 3 -K1 --kill -- -x", "--gres=gpu:a100 --mpi=pmix -t 5 --pty bash -l", "-w n[1-2] ")
}

func FuzzAStepIsPlannedOrRefused(f *testing.F) {
	for _, line := range []string{"-n20 -O x", "-m cyclic:block --ntasks-per-node=1 --gres=gpu:1 x", "--gpus=3 --ntasks-per-gpu=1 -x n3 x"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, shape := range []string{oneNode, twoNodes, uneven} {
			if plan := describe(t, shape, line); plan == "" || strings.HasPrefix(plan, "0 tasks") {
				t.Errorf("%q gives %q", line, plan)
			}
		}
	})
}
