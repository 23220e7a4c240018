package sbatch

import (
	"strings"
	"testing"
	"time"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzArray(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		array, err := parseArray(text)
		if fuzztest.Refused(t, err) || array == nil {
			return
		}
		tasks, previous := array.Tasks, cluster.TaskIndex(-1)
		for _, r := range tasks {
			if r.First <= previous || r.Last < r.First || r.Step < 1 {
				t.Fatalf("%.200q does not give each task once, in order: %.200s", text, tasks)
			}
			previous = r.Last
		}
		if back, err := ParseTasks(tasks.String()); err != nil || back.Len() != tasks.Len() || !back.Within(tasks) {
			t.Errorf("%.200q is written as %.200s, which is read as %.200s (%v)", text, tasks, back, err)
		}
	}, "1-100", "0-9:2,3,5-20:5%2", "1-99999:2,")
}

func FuzzDependency(f *testing.F) {
	fuzztest.RoundTrip(f, parseDependency, cluster.Dependency.String, "afterok:1:2_3,singleton", "after:1+2?afterany:7", "12", "aftercorr:4")
}

func FuzzTimeLimit(f *testing.F) {
	fuzztest.RoundTrip(f, parseTimeLimit, cluster.Span.String, "90", "1-02:03:04", "2:30", "4h", "UNLIMITED")
}

func FuzzPastTime(f *testing.F) {
	now := time.Date(2027, time.March, 31, 12, 0, 0, 0, time.UTC)
	parse := func(text string) (time.Time, error) { return ParsePastTime(text, now) }
	fuzztest.RoundTrip(f, parse, func(at time.Time) string { return at.Format("2006-01-02T15:04:05") }, "now-2days", "03/01/27-08:30", "2027-01-01", "9:30 PM", "midnight")
}

func FuzzScript(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, script string) {
		if name := NameOfPasted(script); name == "" || len(name) > 64 {
			t.Errorf("%.200q is named %q", script, name)
		}
		in := Input{Script: script, ScriptName: "job.sh", SubmitDir: "/w"}
		if _, err := Parse(in); fuzztest.Refused(t, err) {
			return
		}
		if recipe, err := RecipeOf(in); err != nil || recipe.Script != script {
			t.Errorf("%.200q is accepted, and cannot be kept to submit again: %v", script, err)
		}
	},
		"#!/bin/bash\r\n#SBATCH -J 'a b' --mem=4G # note\r\n#SBATCH --export=ALL,A=\"b,c\"\r\nsrun python train.py\r\n#SBATCH -c2\r\n",
		"#!/bin/sh\n#PBS -l nodes=2:ppn=2,walltime=1:00:00\n#BSUB -n 2\n#$ -cwd\n",
		"\ufeff#!/bin/sh\n#SBATCH -w n[1-9999] -a 1-9\n",
	)
}

func FuzzCommandLine(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		line, _, err := SplitCommandLine(strings.Fields(text), map[string]bool{"json": false, "template": true})
		if fuzztest.Refused(t, err) {
			return
		}
		if _, err := scanFlags(line.Options); err != nil && cluster.KindOf(err) != cluster.KindTooLarge {
			t.Errorf("the options of %.200q are split off as %.200q, which is refused: %v", text, line.Options, err)
		}
	}, "-N2 --json --mem 4G --template=a -HJ x job.sh -N3 ", "--wrap true -- x")
}
