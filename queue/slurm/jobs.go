package slurm

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"allot/cluster"
)

// applyLine takes in one of squeue's lines that is new.
func (b *batch) applyLine(l line, poll pollNumber) error {
	r, known := l.row, &knownLine{rank: strings.Clone(l.rank), pending: l.row.state == statePending}
	b.lines[l.sum] = known
	defer known.listIn(poll)
	if b.isHistory(r) {
		return nil
	}
	f, err := b.top(r)
	if err != nil {
		return err
	}
	if err := b.followPaths(f, r); err != nil {
		return err
	}
	if known.job = f; f.array != nil && f.standsForMany(r) {
		if r.state.jobState() == cluster.Pending {
			known.waiting = r.tasks
		}
		return b.applyToMany(f, r)
	}
	if f.array != nil {
		if f, err = b.task(f, r); err != nil {
			return err
		}
		known.job = f
	}
	return b.applyListed(f, r)
}

// isHistory reports whether a run ended before allot began to follow Slurm. An import brings those.
func (m *mirror) isHistory(r *row) bool { return r.runState().Ended() && r.end.Before(m.FollowedSince) }

func (b *batch) applyListed(f *followed, r *row) error {
	before := f.Job
	f.QueuedAt, f.soughtSince = r.submit, time.Time{}
	if r.state == stateCompleting { // its end is still hidden
		return b.markStopping(f)
	}
	if f.parent == nil && f.Attempts == 0 && !r.ran() {
		if err := b.followSpec(f, r); err != nil {
			return err
		}
	}
	if r.restarts > f.restarts && len(f.open) == 0 {
		f.unseenRun = true
	}
	f.restarts = r.restarts
	for _, a := range f.open {
		if !r.ran() || !a.StartedAt.Equal(r.start) {
			b.park(a)
		}
	}
	if r.ran() {
		if err := b.applyRun(f, r); err != nil {
			return err
		}
	}
	b.setState(f, r)
	return b.saveIfChanged(f, before)
}

// applyAccounted takes in one of sacct's runs. While squeue lists the job, that says how the job itself stands.
func (b *batch) applyAccounted(r *row) error {
	f, err := b.top(r)
	if err != nil {
		return err
	}
	if f.array != nil && !r.ran() && r.tasks.Len() > 1 {
		return b.applyToMany(f, r)
	}
	if f.array != nil {
		if f, err = b.task(f, r); err != nil {
			return err
		}
	}
	before := f.Job
	if r.ran() {
		if err := b.applyRun(f, r); err != nil {
			return err
		}
	}
	if b.isLastWord(f, r) {
		f.QueuedAt = cluster.Later(f.QueuedAt, r.submit)
		b.setState(f, r)
	}
	return b.saveIfChanged(f, before)
}

// isLastWord reports whether nothing newer is known of a job than one of sacct's runs.
func (m *mirror) isLastWord(f *followed, r *row) bool {
	mayRunAgain := r.runState() == cluster.Preempted || r.runState() == cluster.NodeFail
	switch {
	case m.isListed(f), mayRunAgain && m.listedAt.IsZero():
		return false
	case r.submit.After(f.QueuedAt):
		return true
	}
	// An end stands: Slurm rewrites it when the job is requeued afterwards.
	return !f.State.Ended() && r.submit.Equal(f.QueuedAt)
}

// setState makes the job stand as a row says.
func (b *batch) setState(f *followed, r *row) {
	state := r.state.jobState()
	if state == cluster.Running && len(f.open) == 0 { // sacct is ahead of this listing
		return
	}
	f.State, f.Hold, f.EndedAt = state, r.hold(), time.Time{}
	switch {
	case state == cluster.Pending:
		b.setWait(f, b.waitOf(r))
		return
	case state == cluster.Running:
		f.Note, f.ExitCode = "", nil
	case r.ran():
		f.Note, f.ExitCode, f.EndedAt = f.noteOn(r), r.exitCode(), r.end
	default:
		f.Note, f.EndedAt = f.noteOn(r), cmp.Or(r.end, b.now)
	}
	b.setWait(f, nil)
}

// noteOn says in words why a run or a job ended.
func (f *followed) noteOn(r *row) string {
	switch r.runState() {
	case cluster.Cancelled:
		if r.state == stateDeadline {
			return "The job could no longer end by its deadline."
		}
		return f.whyCancelled()
	case cluster.Failed:
		if r.exit == 0 {
			return "Slurm could not start the job."
		}
		return fmt.Sprintf("The job's script exited with code %d.", r.exit)
	case cluster.Timeout:
		return fmt.Sprintf("The job reached its time limit of %s.", r.limit)
	case cluster.OutOfMemory:
		return "The job ran out of memory."
	case cluster.Preempted:
		return "Slurm stopped the job to make room for another."
	case cluster.NodeFail:
		return "Slurm lost one of the job's nodes. This is the system's problem, and the attempt is free."
	case cluster.Requeued:
		return "The job was requeued."
	default:
		return ""
	}
}

func (f *followed) whyCancelled() string {
	if f.cancelNote == "" && f.parent != nil {
		return f.parent.whyCancelled()
	}
	return cmp.Or(f.cancelNote, "The job was cancelled in Slurm.")
}

func (b *batch) saveIfChanged(f *followed, before cluster.Job) error {
	if before.Spec = f.Spec; reflect.DeepEqual(before, f.Job) {
		return nil
	}
	return b.save(f)
}

func (b *batch) save(f *followed) error {
	if b.changed[f], b.stale.loads = true, true; f.parent != nil {
		f.parent.array.unsettled = true
	}
	return b.tx.SaveJob(f.Job)
}

const lostNote = "Slurm has no record of how this ended. Its controller may have lost its state."

// loseParked ends the attempts that wait for their end. Nobody is charged for a run whose end is unknown.
func (b *batch) loseParked(f *followed) error {
	f.unseenRun = false
	for _, a := range slices.Clone(f.open) {
		if a.awaitsEnd() {
			a.State, a.Note, a.EndedAt = cluster.NodeFail, lostNote, cluster.Later(a.StartedAt, a.parkedAt)
			if err := b.close(a); err != nil {
				return err
			}
		}
	}
	return nil
}

// lose ends a job of which Slurm has no record.
func (b *batch) lose(f *followed) error {
	if f.array != nil {
		for _, task := range cluster.Sorted(f.array.tasks) {
			if err := b.lose(task); err != nil {
				return err
			}
		}
		return b.settle(f, nil)
	}
	for _, a := range f.open {
		b.park(a)
	}
	if err := b.loseParked(f); err != nil || f.State.Ended() {
		return err
	}
	lostAs := cluster.Cancelled
	if f.State == cluster.Running {
		lostAs = cluster.NodeFail
	}
	f.State, f.Note, f.Hold, f.EndedAt = lostAs, lostNote, cluster.NotHeld, b.now
	b.setWait(f, nil)
	return b.save(f)
}

// endListing deals with what a whole listing shows by what it lacks, and forgets the jobs that need no more following.
func (b *batch) endListing(poll pollNumber, askedAt time.Time) error {
	b.listed, b.sought = poll, nil
	waiting := b.forgetLines(poll)
	for f := range b.each {
		if f.parent != nil && !b.isListed(f) {
			if err := b.findAmongWaiting(f, waiting[f.parent]); err != nil {
				return err
			}
		}
		if f.array != nil && !f.array.isNewerThan(poll) {
			if err := b.settleListed(f, waiting[f]); err != nil {
				return err
			}
		}
		if !b.isListed(f) {
			b.forgetIfDone(f)
		}
		if f.isSought(b.mirror) {
			b.sought = append(b.sought, f)
		}
	}
	err := b.tendPromises()
	b.listedAt = askedAt
	return err
}

// forgetLines drops those that a listing lacks, and returns each array's lines of waiting tasks.
func (m *mirror) forgetLines(poll pollNumber) map[*followed][]cluster.TaskSet {
	waiting := map[*followed][]cluster.TaskSet{}
	for sum, l := range m.lines {
		if l.listedIn < poll {
			delete(m.lines, sum)
		} else if l.waiting != nil {
			waiting[l.job] = append(waiting[l.job], l.waiting)
		}
	}
	return waiting
}

func (b *batch) forgetIfDone(f *followed) {
	for _, a := range f.open {
		b.park(a)
	}
	switch {
	case f.isSought(b.mirror) || !f.State.Ended():
	case f.parent != nil:
		delete(f.parent.array.tasks, f.Task)
	case f.array == nil || len(f.array.tasks) == 0:
		delete(b.jobs, f.ID.Native())
	}
}

// isSought reports whether sacct should be asked about the job by its id.
func (f *followed) isSought(m *mirror) bool {
	return f.unseenRun || slices.ContainsFunc(f.open, (*attempt).awaitsEnd) || f.array == nil && !f.State.Ended() && !m.isListed(f)
}
