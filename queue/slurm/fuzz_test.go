package slurm

import (
	"slices"
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzAJobsLine(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, output string) {
		check := func(r *row) {
			if r.limit < 0 || r.limit > cluster.Unlimited || r.tasks.Len() > mostIndexes || r.array != 0 && r.tasks == nil {
				t.Errorf("%.300q gives %+v", output, r)
			}
		}
		// An answer that is cut off is an error, which its callers report.
		_ = eachRecord(output, "|", len(listedFields), func(_ string, cells []string) error {
			r, err := listedRow(cells)
			if err == nil {
				check(r)
			}
			return err
		})
		_ = eachRecord(output, "|", len(accountedFields), func(_ string, cells []string) error {
			check(accountedRow(cells))
			return nil
		})
	},
		"12|12|1-9:2%3|/job.sh|ann|lab|normal|gpu|(null)|a b|cpu=4,mem=8G,node=1,gres/gpu=2,gres/gpu:a100=2|1|1-02:00:00|PENDING|None|7|0|256|n[1-2]|n1|1700000000|N/A|N/A|N/A|/w|/w/o|/w/e|1|\n",
		"13|12_3|sbatch job.sh|ann|lab|normal|gpu||x|cpu=4|cpu=4|UNLIMITED|CANCELLED by 7|0:15|n1|1700000000|1700000000|1700000001|1700000009|8|/w|\n",
		"12|0|N/A||ann||||||||"+strings.Repeat("99:", 11)+"0|||||||n1|1||||||||\n",
	)
}

func FuzzAJobsNameCannotForgeAField(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, name string) {
		delimiter := newDelimiter()
		var got []string
		err := eachRecord("1"+delimiter+name+delimiter+"\n2"+delimiter+delimiter+"\n", delimiter, 2, func(_ string, cells []string) error {
			got = append(got, cells...)
			return nil
		})
		if err != nil || !slices.Equal(got, []string{"1", name, "2", ""}) {
			t.Errorf("the name %.200q gives %.200q (%v)", name, got, err)
		}
	}, "a|b\n3|~")
}

func FuzzNodes(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, output string) {
		l, err := layoutOf(output, "|")
		if err != nil {
			return
		}
		for _, partition := range l.partitions {
			for _, name := range partition.Nodes {
				if m, known := l.machines[name]; !known || len(m.gpuTypes) > cluster.MaxGPUsInCount || partition.MaxTime < cluster.Minute {
					t.Fatalf("%.300q gives %+v in %s", output, m, partition.Name)
				}
			}
		}
	}, "n1|gpu*|2-00:00:00|1:00:00|64|512000|0|gpu:a100:4(S:0-1),gpu:2|ib,nvme|mixed+drain|fan|\n")
}
