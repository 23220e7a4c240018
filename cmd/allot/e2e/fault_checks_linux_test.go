package e2e

import (
	"database/sql"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
	"allot/store"
)

// runKey names one attempt as its script knows it. Task is -1 outside an array.
type runKey struct {
	name          string
	task, attempt int
}

// logLine is a line that faultScript wrote.
type logLine struct {
	event string
	runKey
	uptime float64
}

func (r *faultRun) jobLog() (lines []logLine) {
	text, _ := os.ReadFile(filepath.Join(r.Home, "job.log")) // the first job makes it
	for row := range strings.Lines(string(text)) {
		var l logLine
		if _, err := fmt.Sscan(row, &l.event, &l.name, &l.task, &l.attempt, &l.uptime); err == nil { // the last may be half there
			lines = append(lines, l)
		}
	}
	return lines
}

// evidence is what the clients were told and what the jobs wrote, beside what the server has on record.
type evidence struct {
	told
	logged map[runKey]map[string][]float64 // the uptimes of each event
	lasted float64                         // the whole run, in seconds

	stored      map[string][]wire.Job // by name; an array is there as its tasks
	attempts    map[runKey]wire.Attempt
	decided     map[cluster.RequestID]cluster.RequestState
	hoursSet    []float64
	allocation  wire.Allocation
	used        float64 // by the account, in hours
	overlapping int     // pairs of attempts that held one GPU at one time
	damage      string
}

// settle stops the load and lets the queue run empty.
func (r *faultRun) settle() {
	r.load.stop()
	eventually(r.t, "the queue to empty", func() bool {
		live := succeeds(r.apiClient().Jobs(r.t.Context(), client.JobFilter{States: []cluster.JobState{cluster.Pending, cluster.Running}}))(r.t)
		for _, job := range live {
			if job.Hold == cluster.HeldAfterFailures && r.mayRequeue {
				r.must("release", job.Ref.String())
			}
		}
		return len(live) == 0
	})
}

func (r *faultRun) database() *sql.DB {
	return succeeds(sql.Open("sqlite3", filepath.Join(r.DataDir, store.FileName)+"?_busy_timeout=5000"))(r.t)
}

func (r *faultRun) gather() evidence {
	t, api := r.t, r.apiClient()
	e := evidence{
		told: r.load.told(), logged: map[runKey]map[string][]float64{}, lasted: time.Since(r.began).Seconds(),
		stored: map[string][]wire.Job{}, attempts: map[runKey]wire.Attempt{}, decided: map[cluster.RequestID]cluster.RequestState{},
	}
	for _, line := range r.jobLog() {
		if e.logged[line.runKey] == nil {
			e.logged[line.runKey] = map[string][]float64{}
		}
		e.logged[line.runKey][line.event] = append(e.logged[line.runKey][line.event], line.uptime)
	}
	for _, listed := range succeeds(api.Jobs(t.Context(), client.JobFilter{Account: "physics"}))(t) {
		jobs := []wire.Job{listed}
		if listed.Array != nil {
			jobs = succeeds(api.Tasks(t.Context(), listed.ID))(t)
		}
		e.stored[listed.Name] = append(e.stored[listed.Name], jobs...)
		for _, job := range jobs {
			for _, attempt := range job.Attempts {
				e.attempts[runKey{listed.Name, int(job.Ref.Task), attempt.Number}] = attempt
			}
		}
	}
	for _, request := range succeeds(api.Requests(t.Context()))(t) {
		e.decided[request.ID] = request.State
	}
	if answer := r.call("GET", faultAllocation, ""); answer.Status == http.StatusOK {
		e.allocation = decode[wire.Allocation](t, answer.Body)
		for _, change := range walk[wire.AllocationChange](r.site, faultAllocation+"/history?limit=1000", func() {}) {
			e.hoursSet = append(e.hoursSet, *change.After)
		}
	}
	db := r.database()
	defer db.Close()
	err := db.QueryRow(`WITH held AS (SELECT gpu.value AS gpu, a.id, started_at, ended_at FROM attempts a JOIN attempt_nodes ON attempt_id = a.id, json_each(gpus) gpu WHERE gpu.value NOT NULL)
		SELECT count(*), (SELECT * FROM pragma_integrity_check) FROM held a JOIN held b ON a.gpu = b.gpu AND a.id < b.id AND b.started_at < a.ended_at`).Scan(&e.overlapping, &e.damage)
	if err == nil { // the pages show these sums up to this year, and a step of the clock can reach into the next
		err = db.QueryRow("SELECT total(charged + owner) FROM usage_years WHERE account = 'physics'").Scan(&e.used)
	}
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// breaches is the ways in which one promise was broken.
type breaches []string

func (b *breaches) addIf(broken bool, format string, args ...any) {
	if broken {
		*b = append(*b, fmt.Sprintf(format, args...))
	}
}

// verdict has a column of the table for each promise.
type verdict struct{ lost, ranTwice, bookedTwice, ledger breaches }

func (r *faultRun) judge(e evidence) verdict {
	v := verdict{lost: append(e.lostJobs(), e.lostDecisions()...), ranTwice: e.extraRuns(r.mayRequeue), bookedTwice: e.clashes(), ledger: e.wrongCharges()}
	v.bookedTwice.addIf(e.overlapping > 0 && !r.clockStepped, "on record, %d pairs of attempts hold one GPU at one time", e.overlapping)
	v.lost.addIf(e.damage != "ok", "the database is damaged: %s", e.damage)
	return v
}

func (e evidence) lostJobs() (b breaches) {
	for _, want := range e.jobs {
		stored := e.stored[want.name]
		b.addIf(len(stored) < max(1, want.tasks), "job %d (%s) was acknowledged, and is not on record", want.id, want.name)
		for _, job := range stored {
			b.addIf(job.Ref.Job != want.id, "%s was acknowledged as job %d, and is job %s", want.name, want.id, job.Ref)
			if want.cancelled {
				b.addIf(job.State != cluster.Cancelled, "the cancel of job %s was acknowledged, and it is %s", job.Ref, job.State)
				continue
			}
			last := e.logged[runKey{want.name, int(job.Ref.Task), len(job.Attempts)}]
			b.addIf(len(last["end"]) == 0, "job %s (%s) never ran to its end", job.Ref, want.name)
			b.addIf(job.ExitCode == nil || *job.ExitCode != want.exitCode || (job.State == cluster.Completed) != (want.exitCode == 0),
				"job %s exits with %d, and its result is lost: it is %s. %s", job.Ref, want.exitCode, job.State, job.Reason)
		}
	}
	return b
}

func (e evidence) lostDecisions() (b breaches) {
	for id, state := range e.requests {
		b.addIf(e.decided[id] != state, "the decision that request %d is %s was acknowledged, and it is %q", id, state, e.decided[id])
	}
	for _, hours := range e.hours {
		b.addIf(!slices.Contains(e.hoursSet, hours), "the decision on %g hours was acknowledged, and is not on record", hours)
	}
	if len(e.hoursSet) > 0 {
		b.addIf(e.allocation.Hours == nil || *e.allocation.Hours != e.hoursSet[0], "the last decision, on %g hours, is not in force", e.hoursSet[0])
	}
	return b
}

func (e evidence) extraRuns(mayRequeue bool) (b breaches) {
	for run, events := range e.logged {
		_, recorded := e.attempts[run]
		b.addIf(len(events["start"]) > 1, "%+v started %d times", run, len(events["start"]))
		b.addIf(!recorded, "%+v ran, and is not on record", run)
	}
	for run, attempt := range e.attempts {
		_, again := e.attempts[runKey{run.name, run.task, run.attempt + 1}]
		b.addIf(again && (!mayRequeue || attempt.State != cluster.NodeFail), "%+v was run again for no good reason: %s", run, attempt.Reason)
	}
	for name, jobs := range e.stored {
		b.addIf(slices.ContainsFunc(jobs, func(job wire.Job) bool { return job.Ref.Job != jobs[0].Ref.Job }), "%s was submitted once, and is on record twice", name)
		b.addIf(slices.Contains(e.refused, name), "%s was refused, and is on record", name)
	}
	return b
}

func (e evidence) clashes() (b breaches) {
	for run, events := range e.logged {
		b.addIf(len(events["clash"]) > 0, "%+v found its GPU in use", run)
		attempt, recorded := e.attempts[run]
		locked := len(events["gpu"]) + len(events["clash"])
		b.addIf(recorded && len(events["end"]) == 1 && locked != len(attempt.GPUs), "%+v was shown %d GPUs, and booked %d", run, locked, len(attempt.GPUs))
	}
	return b
}

// wrongCharges holds each charge to what the script timed, or else to the length of the whole run, and their sum to the account's.
func (e evidence) wrongCharges() (b breaches) {
	const tick = 0.02   // of the uptime, at both ends
	const overhead = 20 // seconds around a script on a busy machine, and less than the least step of the clock
	var sum float64
	for run, attempt := range e.attempts {
		sum += attempt.Charge
		paidFor, timed, most := attempt.Charge/attempt.ChargePerHour*3600, 0.0, e.lasted
		if events := e.logged[run]; len(events["end"]) > 0 {
			timed = events["end"][0] - events["start"][0]
			most = min(most, timed+overhead)
		}
		if attempt.State == cluster.NodeFail {
			b.addIf(attempt.Charge != 0, "%+v was lost to the system, and charged", run)
		} else {
			b.addIf(!(timed-tick <= paidFor && paidFor <= most), "%+v ran for %.2f s, and paid for %.2f s", run, timed, paidFor)
		}
	}
	b.addIf(math.Abs(sum-e.used) > 1e-9*sum, "the attempts cost %g hours, and the account has used %g", sum, e.used)
	return b
}
