package dsub_test

import (
	"strings"
	"testing"

	"allot/cluster/fuzztest"
)

// The first line of the input is the options, and the rest is the tasks file.
func FuzzDsub(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		options, tasks, _ := strings.Cut(text, "\n")
		job, err := resolve(options, tasks)
		if fuzztest.Refused(t, err) {
			return
		}
		spec := job.Spec
		if !strings.HasPrefix(job.Batch.Script, "#!") || spec.Shape.CoresPerTask < 1 || spec.TimeLimit <= 0 || len(job.Summary().Lines()) == 0 {
			t.Fatalf("%.300q gives %+v", text, spec)
		}
		if spec.Array != nil && spec.Array.Tasks.Len() > 1+strings.Count(tasks, "\n")+strings.Count(tasks, "\r") {
			t.Errorf("%.300q gives more tasks than it has rows: %s", text, spec.Array.Tasks)
		}
	},
		"--min-cores 4 --min-ram 7.3 --timeout 1w --retries 3 --label B=Two --after 3 4_1 --env A=1 B ",
		"--machine-type custom-6-23040 --accelerator-type nvidia-tesla-a100 --input A=a.bam s3://b/*.bai --output-recursive R=~/r --logging logs/100%",
		"--tasks t.tsv 2-\n--env SAMPLE\t--input BAM\t--output-recursive OUT\t--label x\na\ts3://b/a.bam\to/a\t1\n\"b c\"\t/b.bam\to/b\t2\n",
	)
}
