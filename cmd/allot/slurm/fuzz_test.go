package slurm

import (
	"strings"
	"testing"
	"time"

	"allot/cluster/fuzztest"
)

func FuzzFormat(f *testing.F) {
	ofJobs, ofNodes, ofPast := squeueFields(), sinfoFields(), sacctFields("")
	fuzztest.Text(f, func(t *testing.T, format string) {
		for _, parse := range []func(string) (layout[job], error){
			ofJobs.shortFormat, ofJobs.longFormat,
			func(format string) (layout[job], error) { return ofPast.ruledFormat(ruling{format: names{format}}, "") },
		} {
			checkLayout(t, format, parse)
		}
		checkLayout(t, format, ofNodes.shortFormat)
		checkLayout(t, format, ofNodes.longFormat)
		escaped := strings.ReplaceAll(format, "%", "%%")
		if l, err := ofJobs.shortFormat(escaped); len(escaped) <= maxFormatBytes && (err != nil || l.prefix != format || len(l.columns) > 0) {
			t.Errorf("%.200q, escaped, does not stand for itself: %v", format, err)
		}
		if sort, err := ofJobs.sorter(format); err == nil {
			sort(nil)
		}
	}, "%.18i %9P %j%% %-2T", "JobID,Name:.30,State:|,", "User,Account%-30,Elapsed%1,", "-i,+t", "%%")
}

func checkLayout[Row any](t *testing.T, format string, parse func(string) (layout[Row], error)) {
	l, err := parse(format)
	if err != nil {
		return
	}
	for _, c := range l.columns[:min(len(l.columns), 100)] {
		if cell := c.fit("größer", "+"); c.text == nil || c.size > maxWidth || c.size > 0 && len([]rune(cell)) != c.size {
			t.Fatalf("%.200q gives a column %s of width %d, with the cell %q", format, c.name, c.size, cell)
		}
	}
}

func FuzzTimeFormat(f *testing.F) {
	now := time.Date(2027, time.March, 31, 12, 0, 0, 0, time.UTC)
	fuzztest.Text(f, func(t *testing.T, format string) {
		if text, valid := strftime(format, now); valid && (len(text) > 16*len(format) || !strings.Contains(format, "%") && text != format) {
			t.Errorf("%.200q gives %.200q", format, text)
		}
	}, "%a %e %b %R", "%s%%", "%")
}

// A command answers any words with its result, or with a status and the cause.
func FuzzCommand(f *testing.F) {
	f.Add(uint8(0), "-h -o %i|%j -S -i -t R,PD -w node[1,4] -u alice")
	for i := range Commands() {
		f.Add(uint8(i), "--format=User,State%9 -P")
		f.Add(uint8(i), "show job 9_1")
		f.Add(uint8(i), "update JobId=1 TimeLimit=+1:00")
	}
	f.Fuzz(func(t *testing.T, which uint8, line string) {
		words := append([]string{Commands()[int(which)%len(Commands())].Name}, strings.Fields(line)...)
		if stdout, stderr, status := busyCluster(t).run(words...); status != 0 && stdout+stderr == "" {
			t.Errorf("%q fails without a word", words)
		}
	})
}
