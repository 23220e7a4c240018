package slurm

import (
	"slices"
	"time"

	"allot/cluster"
)

const suspendedNote = "Slurm suspended the job for a time, which is not counted."

// attempt is one whose end is not known yet.
type attempt struct {
	cluster.Attempt
	job *followed
	// parkedAt is when it was seen to hold nothing any more. Its exact end then comes from sacct.
	parkedAt  time.Time
	suspended bool
}

func (a *attempt) awaitsEnd() bool { return !a.parkedAt.IsZero() }

func (a *attempt) holdsNodes() bool { return !a.awaitsEnd() && !a.suspended }

func (m *mirror) opened(f *followed, open cluster.Attempt) *attempt {
	a := &attempt{Attempt: open, job: f}
	f.open, m.attempts[a.ID] = append(f.open, a), a
	for _, gpu := range a.GPUs() {
		m.holders[gpu]++
	}
	return a
}

func (b *batch) park(a *attempt) {
	if !a.awaitsEnd() {
		a.parkedAt, b.stale.loads = b.now, true
	}
}

// applyRun begins, follows or ends the attempt that a row tells of. A run is known by its job and its start,
// so it is stored once, whoever tells of it and however often.
func (b *batch) applyRun(f *followed, r *row) error {
	var a *attempt
	if i := slices.IndexFunc(f.open, func(a *attempt) bool { return a.StartedAt.Equal(r.start) }); i >= 0 {
		a = f.open[i]
	} else if known, err := b.hasEnded(f, r); known || err != nil {
		return err
	} else if a, err = b.begin(f, r); err != nil {
		return err
	}
	switch state := r.runState(); {
	case !state.Ended():
		return b.followRunning(a, r)
	case r.listed && a.Note == suspendedNote:
		b.park(a)
		return nil
	default:
		a.State, a.Note, a.ExitCode, a.EndedAt = state, f.noteOn(r), r.exitCode(), cluster.Later(a.StartedAt, r.end)
		if f.State == cluster.Pending {
			f.Note = a.Note
		}
		return b.close(a)
	}
}

func (b *batch) hasEnded(f *followed, r *row) (bool, error) {
	if f.Attempts == len(f.open) {
		return false, nil
	}
	stored, err := b.tx.AttemptsOf([]cluster.JobID{f.ID})
	return slices.ContainsFunc(stored, func(a cluster.Attempt) bool { // a resize may give sacct's run a later start
		return a.State.Ended() && (a.StartedAt.Equal(r.start) || a.StartedAt.Before(r.end) && r.start.Before(a.EndedAt))
	}), err
}

func (b *batch) begin(f *followed, r *row) (*attempt, error) {
	footing := b.footing(r)
	shares, gpus := b.sharesOf(r)
	b.lastAttempt++
	f.Attempts++
	f.StartedAt = cluster.Later(f.StartedAt, r.start)
	a := b.opened(f, cluster.Attempt{
		ID: b.lastAttempt, Job: f.ID, Number: f.Attempts, Partition: footing.Partition, Stance: footing.Stance, Grant: footing.Grant,
		Rate: b.tariff(footing.Partition).Rate(r.held.cores, r.held.mem, gpus), Shares: shares, TimeLimit: r.limit,
		Reservation: footing.Reservation, Override: footing.Override, QOS: footing.QOS, UsageFactor: 1, State: cluster.Running, StartedAt: r.start,
	})
	if qos, known := b.site.QOS[footing.QOS]; known {
		a.UsageFactor = qos.UsageFactor
	}
	if err := b.saveAttempt(a); err != nil {
		return nil, err
	}
	return a, b.recordWait(a, r.eligible)
}

func (b *batch) followRunning(a *attempt, r *row) error {
	before := *a
	a.TimeLimit, a.suspended, a.parkedAt = r.limit, r.state == stateSuspended, time.Time{}
	if a.suspended {
		a.Note = suspendedNote
	}
	b.stale.loads = b.stale.loads || a.holdsNodes() != before.holdsNodes()
	if a.TimeLimit == before.TimeLimit && a.Note == before.Note {
		return nil
	}
	return b.saveAttempt(a)
}

// markStopping shows that a job which was cancelled through allot is on its way out.
func (b *batch) markStopping(f *followed) error {
	for _, a := range f.open {
		if a.holdsNodes() && a.Stopping == "" && (f.cancelNote != "" || f.parent != nil && f.parent.cancelNote != "") {
			a.Stopping = cluster.Cancelled
			return b.saveAttempt(a)
		}
	}
	return nil
}

func (b *batch) close(a *attempt) error {
	a.Stopping, a.job.open = "", slices.DeleteFunc(a.job.open, func(other *attempt) bool { return other == a })
	delete(b.attempts, a.ID)
	for _, gpu := range a.GPUs() {
		b.holders[gpu]--
	}
	return b.saveAttempt(a)
}

func (b *batch) saveAttempt(a *attempt) error {
	b.changed[a.job], b.touched[a.ID], b.stale.loads, b.stale.standings = true, a, true, true
	return b.tx.SaveAttempt(a.Attempt)
}
