package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"allot/cluster"
)

// array is the live part of an array's record, whose counts are worked out from its tasks and from what still waits.
type array struct {
	tasks map[cluster.TaskIndex]*followed
	// more is indexes that its spec lacks: one sent straight to Slurm shows only those that are left.
	more      []cluster.TaskIndex
	dropped   cluster.TaskSet // were cancelled together
	waiting   []cluster.TaskSet
	unsettled bool
	// arrivedIn is the poll under way when allot submitted it, which may not list it.
	arrivedIn pollNumber
}

func (a *array) isNewerThan(poll pollNumber) bool { return a.arrivedIn >= poll }

// standsForMany reports whether a line is of an array's tasks that have no record of their own in Slurm.
// The last of them has the array's id, and so looks alike until it starts.
func (f *followed) standsForMany(r *row) bool {
	return r.tasks.Len() > 1 || r.id == r.array && r.state == statePending && r.restarts == 0 && f.array.tasks[r.tasks[0].First] == nil
}

func (b *batch) applyToMany(f *followed, r *row) error {
	a, before := f.array, f.Job
	if a.unsettled = true; !r.tasks.Within(f.Spec.Array.Tasks) {
		a.more = slices.AppendSeq(a.more, r.tasks.All)
	}
	if r.state.jobState() != cluster.Pending {
		a.dropped = r.tasks
		return nil
	}
	if r.restarts == 0 {
		f.QueuedAt = r.submit
	}
	f.Hold = r.hold()
	b.setWait(f, b.waitOf(r))
	if err := b.followSpec(f, r); err != nil {
		return err
	}
	return b.saveIfChanged(f, before)
}

// task returns the task that a row is of, and makes it if it is new.
func (b *batch) task(parent *followed, r *row) (*followed, error) {
	index := r.tasks[0].First
	if task := parent.array.tasks[index]; task != nil {
		return task, nil
	}
	stored, made, err := b.tx.MadeTask(parent.ID, index)
	if err != nil {
		return nil, err
	}
	if made {
		stored.Spec = parent.Spec
		return b.follow(stored, parent), nil
	}
	if !parent.Spec.Array.Tasks.Contains(index) {
		parent.array.more = append(parent.array.more, index)
	}
	id, err := b.freeID(r.id)
	if err != nil {
		return nil, err
	}
	task := b.follow(cluster.Job{
		ID: id, ArrayID: parent.ID, Task: index, User: parent.User, Spec: parent.Spec, State: cluster.Pending, SubmittedAt: parent.SubmittedAt, QueuedAt: r.submit,
	}, parent)
	return task, b.save(task)
}

// findAmongWaiting looks for a task without a line of its own in its array's, into which squeue folds those that wait alike.
func (b *batch) findAmongWaiting(task *followed, waiting []cluster.TaskSet) error {
	if !slices.ContainsFunc(waiting, func(set cluster.TaskSet) bool { return set.Contains(task.Task) }) {
		return nil
	}
	before := task.Job
	task.listedIn, task.State, task.Hold, task.EndedAt = b.listed, cluster.Pending, task.parent.Hold, time.Time{}
	for _, a := range task.open {
		b.park(a)
	}
	b.setWait(task, task.parent.wait)
	return b.saveIfChanged(task, before)
}

func (b *batch) settleListed(f *followed, waiting []cluster.TaskSet) error {
	slices.SortFunc(waiting, func(a, b cluster.TaskSet) int { return cmp.Compare(a[0].First, b[0].First) })
	if a := f.array; !a.unsettled && a.waiting != nil && slices.EqualFunc(waiting, a.waiting, slices.Equal) {
		return nil
	}
	return b.settle(f, waiting)
}

// settle counts an array's tasks. One that neither waits nor has been made was cancelled.
func (b *batch) settle(f *followed, waiting []cluster.TaskSet) error {
	a, before := f.array, f.Job
	if len(a.more) > 0 {
		spec, tasks := *f.Spec, *f.Spec.Array
		tasks.Tasks, a.more, spec.Array = cluster.TaskSetOf(slices.AppendSeq(a.more, tasks.Tasks.All)), nil, &tasks
		if err := b.setSpec(f, &spec); err != nil {
			return err
		}
	}
	tally, err := b.tx.TallyTasks(f.ID)
	if err != nil {
		return err
	}
	progress := tally.ArrayProgress
	progress.Unmade = a.unmadeAmong(waiting)
	progress.Pending += progress.Unmade.Len()
	progress.Cancelled += max(0, f.Spec.Array.Tasks.Len()-progress.Total())
	if progress.Unmade == nil && f.Array.Dropped {
		progress.Unmade, progress.Dropped = f.Array.Unmade, true
	} else if progress.Unmade == nil && a.dropped != nil {
		progress.Unmade, progress.Dropped = a.dropped, true
	}
	a.waiting, a.unsettled = append([]cluster.TaskSet{}, waiting...), false
	f.Array, f.StartedAt, f.ExitCode = &progress, tally.FirstStart, tally.WorstExit
	if f.State, f.Note = f.stateByTasks(); !f.State.Ended() {
		f.EndedAt = time.Time{}
	} else if f.Hold = cluster.NotHeld; f.EndedAt.IsZero() {
		f.EndedAt = cmp.Or(tally.LastEnd, b.now)
	}
	if progress.Pending == 0 {
		b.setWait(f, nil)
	}
	return b.saveIfChanged(f, before)
}

func (a *array) unmadeAmong(waiting []cluster.TaskSet) (unmade cluster.TaskSet) {
	if len(waiting) == 1 {
		unmade = waiting[0]
	} else {
		var all []cluster.TaskIndex
		for _, set := range waiting {
			all = slices.AppendSeq(all, set.All)
		}
		unmade = cluster.TaskSetOf(all)
	}
	for index := range a.tasks {
		unmade = unmade.Without(index)
	}
	if len(unmade) == 0 {
		return nil
	}
	return unmade
}

func (f *followed) stateByTasks() (_ cluster.JobState, note string) {
	switch progress, tasks := f.Array, cluster.Count(f.Array.Total(), "task"); {
	case progress.Pending+progress.Running > 0 && f.StartedAt.IsZero():
		return cluster.Pending, ""
	case progress.Pending+progress.Running > 0:
		return cluster.Running, ""
	case progress.Completed == progress.Total():
		return cluster.Completed, ""
	case f.cancelNote != "":
		return cluster.Cancelled, f.cancelNote
	case f.State == cluster.Cancelled && progress.Dropped:
		return f.State, f.Note
	case progress.Failed > 0:
		return cluster.Failed, fmt.Sprintf("%d of %s failed.", progress.Failed, tasks)
	default:
		return cluster.Cancelled, fmt.Sprintf("%d of %s ended as cancelled.", progress.Cancelled, tasks)
	}
}
