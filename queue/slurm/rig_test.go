package slurm

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
	"allot/store"
)

var dawn = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// at is a time as Slurm prints it, some seconds after dawn.
func at(seconds int) string { return strconv.FormatInt(dawn.Unix()+int64(seconds), 10) }

// rig is the back end on a real database, before commands that print what a test has written for them.
// It is for what a real Slurm cannot be made to do on cue; the end-to-end tests use a real one.
type rig struct {
	testing.TB
	*Backend
	dir string
	now time.Time
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, dir: t.TempDir(), now: dawn}
	for _, name := range []string{"squeue", "sinfo", "sacct", "sbatch", "scancel", "scontrol"} {
		script := "#!/bin/sh\nexec cat \"$0.says\"\n"
		if name == "sacct" { // its delimiter is new each time
			script = "#!/bin/sh\nfor a; do case $a in --delimiter=*) exec sed \"s/|/${a#*=}/g\" \"$0.says\";; esac; done\n"
		}
		if name == "squeue" {
			script = "#!/bin/sh\ncase $* in *--array*) exec cat \"$0-array.says\";; esac; exec cat \"$0.says\"\n"
		}
		r.ok(os.WriteFile(filepath.Join(r.dir, name), []byte(script), 0o700))
		r.says(name)
	}
	s, err := store.Open(t.Context(), filepath.Join(r.dir, "data"))
	r.ok(err)
	t.Cleanup(func() { r.ok(s.Close()) })
	r.open(s)
	r.lists()
	return r
}

func (r *rig) open(s *store.Store) {
	log, runner, clock := slog.New(slog.DiscardHandler), tool.Runner{Bin: r.dir}, func() time.Time { return r.now }
	var err error
	r.Backend, err = Open(Options{Runner: runner}, unrefreshed{policy.New(runner, s, clock, log)}, s, hub.New(log), clock, log)
	r.ok(err)
	r.nodeDelimiter, r.patience = "|", time.Hour
	r.says("sinfo", "n1|gpu*|infinite|n/a|32|256000|0|gpu:h100:4|ib|idle|none|", "n2|gpu*|infinite|n/a|32|256000|0|gpu:h100:4|ib|idle|none|")
}

type unrefreshed struct{ *policy.Reconciler }

func (unrefreshed) Refresh(context.Context) error { return nil }

func (r *rig) restart() { r.open(r.store) }

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) says(command string, lines ...string) {
	r.ok(os.WriteFile(filepath.Join(r.dir, command+".says"), []byte(strings.Join(append(lines, ""), "\n")), 0o600))
}

// cells is a job's fields by Slurm's names, where they are not the usual.
type cells map[string]string

func (c cells) join(fields []string, usual cells, delimiter string) string {
	var line strings.Builder
	for _, field := range fields {
		value, given := c[field]
		if !given {
			value = usual[field]
		}
		line.WriteString(value + delimiter)
	}
	return line.String()
}

func (c cells) with(more cells) cells {
	all := cells{}
	maps.Copy(all, c)
	maps.Copy(all, more)
	return all
}

const oneGPU = "cpu=4,mem=16000M,node=1,billing=4,gres/gpu=1,gres/gpu:h100=1"

var (
	usualListed = cells{
		"ArrayTaskID": "N/A", "Command": "/home/ada/train.sh", "UserName": "ada", "Account": "physics", "QOS": "normal", "Partition": "gpu", "Reservation": "(null)",
		"Name": "train", "tres-alloc": oneGPU, "NumTasks": "1", "TimeLimit": "4:00:00", "State": "PENDING", "Reason": "Priority", "PriorityLong": "1000",
		"RestartCnt": "0", "exit_code": "0", "BatchHost": "n/a", "SubmitTime": at(0), "EligibleTime": at(0), "StartTime": "N/A", "EndTime": "N/A",
		"WorkDir": "/home/ada", "STDOUT": "/home/ada/train-%j.out", "Requeue": "1",
	}
	usualAccounted = cells{
		"User": "ada", "Account": "physics", "QOS": "normal", "Partition": "gpu", "JobName": "train", "AllocTRES": oneGPU, "Timelimit": "04:00:00",
		"State": "COMPLETED", "ExitCode": "0:0", "NodeList": "n1", "Submit": at(0), "Eligible": at(0), "WorkDir": "/home/ada",
	}
)

func waitingJob(id int) cells {
	return cells{"JobID": strconv.Itoa(id), "ArrayJobID": strconv.Itoa(id)}
}

func runningJob(id, since int) cells {
	return waitingJob(id).with(cells{"State": "RUNNING", "Reason": "None", "NodeList": "n1", "BatchHost": "n1", "StartTime": at(since)})
}

func run(id, from, until int) cells {
	return cells{"JobIDRaw": strconv.Itoa(id), "JobID": strconv.Itoa(id), "Start": at(from), "End": at(until), "Suspended": "00:00:00"}
}

func (r *rig) queueIs(jobs ...cells) { r.listingIs("squeue", jobs...) }

func (r *rig) listingIs(command string, jobs ...cells) {
	lines := make([]string, len(jobs))
	for i, job := range jobs {
		lines[i] = job.join(listedFields, usualListed, r.delimiter)
	}
	r.says(command, lines...)
}

// lists has the back end poll a queue.
func (r *rig) lists(jobs ...cells) {
	r.Helper()
	r.queueIs(jobs...)
	r.ok(r.poll(r.Context()))
}

func (r *rig) accounts(runs ...cells) {
	lines := make([]string, len(runs))
	for i, one := range runs {
		lines[i] = one.join(accountedFields, usualAccounted, "|")
	}
	r.says("sacct", lines...)
}

func (r *rig) passTo(seconds int) { r.now = dawn.Add(time.Duration(seconds) * time.Second) }

func (r *rig) job(ref string) cluster.Job {
	r.Helper()
	parsed, err := cluster.ParseJobRef(ref)
	r.ok(err)
	job, err := r.storedJob(r.Context(), parsed)
	r.ok(err)
	return job
}

// wantJob checks a job's state, and then each attempt's with its seconds.
func (r *rig) wantJob(ref string, want ...string) {
	r.Helper()
	job := r.job(ref)
	attempts, err := store.Read(r.Context(), r.store, func(reader *store.Reader) ([]cluster.Attempt, error) {
		return reader.AttemptsOf([]cluster.JobID{job.ID})
	})
	r.ok(err)
	got := []string{string(job.State)}
	for _, a := range attempts {
		got = append(got, fmt.Sprintf("%s %.0f", a.State, a.Elapsed(r.now).Seconds()))
	}
	if !slices.Equal(got, want) {
		r.Errorf("job %s is %q, want %q", ref, got, want)
	}
}

func (r *rig) change(edit func(*cluster.Site)) {
	r.Helper()
	r.ok(r.Change(r.Context(), func(_ *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		after := before.Clone()
		edit(after)
		return after, nil
	}))
}
