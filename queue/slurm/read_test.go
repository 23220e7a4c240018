package slurm

import (
	"fmt"
	"strings"
	"testing"

	"allot/cluster"
	"allot/queue/slurm/tool"
)

func TestSlurmsSpellings(t *testing.T) {
	for _, c := range []struct{ got, want any }{
		{tool.Span("10:00"), 10 * cluster.Minute},
		{tool.Span("2-03:00:00"), 51 * cluster.Hour},
		{tool.Span("Partition_Limit"), cluster.Unlimited},
		{exitCode("768"), 3},
		{exitCode("3:0"), 3},
		{exitCode("9"), 137},
		{exitCode("0:15"), 143},
		{holdingOf("cpu=3,mem=2.50G,node=2,gres/gpu=2,gres/gpu:a100=2,gres/gpumem=80G"), holding{2, 3, 2, 2560, "a100"}},
		{holdingOf("gres/gpu:a100=1,gres/gpu:h100=2").gpus, 3},
		{indexesOf("1-3,7,10-21:5").String(), "1-3,7,10-20:5"},
		{len(indexesOf("N/A")) + len(indexesOf("3,1")) + len(indexesOf("1-99999999999")), 0},
		{dependencyOf("afterok:12(unfulfilled)?afterany:13_*(failed)?singleton").String(), "afterok:12?afterany:13?singleton"},
		{withUser("%u/%%u-%j", "ada"), "ada/%%u-%j"},
		{withoutDirectives("#!/bin/sh\n\n#SBATCH -t 2h\necho\n#SBATCH x\n"), "#!/bin/sh\n\n##SBATCH -t 2h\necho\n#SBATCH x\n"},
		{withoutDirectives("#!/bin/sh\n#SBATCH --hold"), "#!/bin/sh\n##SBATCH --hold"},
	} {
		if c.got != c.want {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestNodesAreReadFromSinfo(t *testing.T) {
	for line, want := range map[string]string{
		"gpu:a100:2(S:0),gpu:h100:1(S:1),shard:8|ib|mixed|none":       "[a100 a100 h100] up ",
		"gpu:2|(null)|idle+drain|a|b":                                 "",
		"gpu:2|(null)|idle+drain|bad fan":                             "[ ] up Slurm has drained it: bad fan",
		"(null)|(null)|allocated+not_responding|none":                 "[] silent ",
		"gpu:1g.10gb:1|(null)|idle+cloud+powered_down|none":           "[1g.10gb] up ",
		"mps:100|(null)|down+drain+not_responding|Not responding now": "[] down Slurm has drained it: Not responding now",
	} {
		l, err := layoutOf("n1|gpu*|2:00:00|n/a|8|1000|0|"+line+"|\n", "|")
		if m := l.machines["n1"]; err == nil && fmt.Sprint(m.gpuTypes, " ", m.state, " ", m.drain) != want || err != nil && want != "" {
			t.Errorf("%s: %+v, %v", line, m, err)
		}
	}
}

func TestPlacementsAreHeldToWhatSqueueSays(t *testing.T) {
	const shown = "JobId=1 JobName=%s UserId=ada(1000) JOB_GRES=gpu:a100:4   Nodes=n[1-2] CPU_IDs=0,16 Mem=2000 GRES=gpu:a100:2(IDX:1,3),shard:0(IDX:) MinCPUsNode=1\n"
	r := &row{id: 1, nodes: "n[1-2]", held: holding{nodes: 2, cores: 4, gpus: 4, mem: 4000}}
	if shares := placementsIn(fmt.Sprintf(shown, "x"))[1]; !r.addsUpTo(shares) || fmt.Sprint(shares[1].gpus) != "[1 3]" {
		t.Errorf("shares %+v", shares)
	}
	if shares := placementsIn(fmt.Sprintf(shown, "x Nodes=n9 CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)"))[1]; r.addsUpTo(shares) {
		t.Errorf("a job's name passed as %+v", shares)
	}
}

func FuzzSlurmsAnswers(f *testing.F) {
	f.Add(runningJob(1, 0).join(listedFields, usualListed, "|") + "\n")
	f.Add(run(1, 0, 5).with(cells{"JobID": "1_[1-9:2%3]"}).join(accountedFields, usualAccounted, "|") + "\n")
	f.Add("n1|gpu*|infinite|n/a|32|256000|0|gpu:h100:4|ib|idle|none|\n")
	f.Add("JobId=1 Nodes=n[1-2] CPU_IDs=0-3 Mem=1 GRES=gpu:2(IDX:0-1)\n")
	f.Fuzz(func(t *testing.T, output string) {
		whole := func(r *row) {
			if r != nil && (r.array != 0 && len(r.tasks) == 0 || r.tasks.Len() > mostIndexes) {
				t.Errorf("a row of an array has the tasks %v", r.tasks)
			}
		}
		_ = eachRecord(output, "|", len(listedFields), func(_ string, cells []string) error {
			r, err := listedRow(cells)
			whole(r)
			return err
		})
		_ = eachRecord(output, "|", len(accountedFields), func(_ string, cells []string) error {
			whole(accountedRow(cells))
			return nil
		})
		_, _ = layoutOf(output, "|")
		placementsIn(output)
		if script := withoutDirectives(output); strings.Count(script, "\n") != strings.Count(output, "\n") {
			t.Errorf("the lines of %q have moved", output)
		}
	})
}
