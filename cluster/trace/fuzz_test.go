package trace

import (
	"strings"
	"testing"
	"time"

	"allot/cluster/fuzztest"
)

var traceSeeds = []string{swfText, "; UnixStartTime: 1700000000\n; TimeZoneString: US/Pacific\n" + swfText, heliosText, openbText, zipped(heliosText)}

func FuzzTrace(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		read, err := Read(strings.NewReader(text))
		if fuzztest.Refused(t, err) {
			return
		}
		for _, j := range read.Jobs {
			if j.Line < 1 || j.Submit < 0 || min(j.Wait, j.Run, j.Limit) < Unknown || min(j.Cores, j.HeldCores, j.GPUs, j.Nodes) < 0 || j.Mem < 0 {
				t.Fatalf("%.300q gives %+v", text, j)
			}
		}
	}, traceSeeds...)
}

func FuzzHistory(f *testing.F) {
	measured := "JobID|State|Submit|Start|End|Elapsed|NCPUS|ReqMem|Timelimit|TotalCPU|MaxRSS|ConsumedEnergy\n" +
		"1|CANCELLED by 7|" + sacctTimes + "|4|2Gc|1-00:00:00|01:02.003||1.5K\n1.batch|FAILED|" + sacctTimes + "|4|||00:01|100M|\n"
	fuzztest.Text(f, func(t *testing.T, text string) {
		runs, report, err := readHistory(strings.NewReader(text), time.UTC)
		if fuzztest.Refused(t, err) {
			return
		}
		for _, problem := range report.Problems {
			if len(problem.Message) > 3000 {
				t.Errorf("a problem of %d bytes: %.200q", len(problem.Message), problem.Message)
			}
		}
		for _, r := range runs {
			inOrder := !r.EndedAt.Before(r.SubmittedAt) && (!r.Started() || !r.StartedAt.Before(r.SubmittedAt) && !r.EndedAt.Before(r.StartedAt))
			if !inOrder || r.Job == "" || !r.State.Ended() || r.Elapsed < 0 || r.TimeLimit < 0 || min(r.Cores, r.GPUs, r.NodeCount) < 0 || r.Mem < 0 {
				t.Fatalf("%.300q gives %+v", text, r)
			}
		}
	}, append([]string{sacctText, strings.ReplaceAll(sacctText, "|", ";"), measured}, traceSeeds...)...)
}

func FuzzNodeList(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		nodes, err := ReadNodes(strings.NewReader(text))
		if fuzztest.Refused(t, err) {
			return
		}
		for _, n := range nodes {
			if n.Name == "" || n.Cores < 0 || n.Mem < 0 || n.GPUs.Total() < 0 {
				t.Fatalf("%.300q gives %+v", text, n)
			}
		}
	}, "sn,cpu_milli,memory_mib,gpu,model\nnode-1,64000,262144,2,P100\nnode-2,32000,1024,0,\n")
}
