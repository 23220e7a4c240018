package sched

import (
	"fmt"
	"slices"

	"allot/cluster"
)

// array is the live part of an array's record.
type array struct {
	unmade   int                        // indexes that wait without a job of their own
	tasks    map[cluster.TaskIndex]*job // made and not ended
	waiting  line                       // the pending ones among tasks
	limit    limit
	watchers map[cluster.TaskIndex][]watcher // of unmade tasks
	corr     []watcher                       // aftercorr conditions on this array

	// With aftercorr, each task has its own answer.
	byTask        bool
	ready, doomed indexes
	recheck       []cluster.TaskIndex
	recheckAll    bool
}

func newArray(spec *cluster.JobSpec) *array {
	return &array{
		tasks: map[cluster.TaskIndex]*job{}, watchers: map[cluster.TaskIndex][]watcher{},
		limit: limit{most: spec.Array.MaxRunning}, recheckAll: true,
	}
}

func (a *array) add(task *job) {
	a.tasks[task.Task] = task
	if task.State == cluster.Pending {
		a.waiting.push(task)
	}
}

// indexes is task indexes in rising order. Snapshots share it, so an element is never overwritten.
type indexes []cluster.TaskIndex

func (x indexes) has(index cluster.TaskIndex) bool {
	_, found := slices.BinarySearch(x, index)
	return found
}

func (x indexes) with(more indexes) indexes {
	if len(x) == 0 || len(more) == 0 || more[0] > x[len(x)-1] {
		return append(x, more...)
	}
	merged := make(indexes, 0, len(x)+len(more))
	for _, index := range more {
		at, _ := slices.BinarySearch(x, index)
		merged, x = append(append(merged, x[:at]...), index), x[at:]
	}
	return append(merged, x...)
}

func (x indexes) without(index cluster.TaskIndex) indexes {
	switch at, found := slices.BinarySearch(x, index); {
	case !found:
		return x
	case at == 0:
		return x[1:]
	default:
		return slices.Concat(x[:at], x[at+1:])
	}
}

func (s *Scheduler) countUnmade(array *job, change int) {
	s.pending += change
	array.limit.submitted += change
}

// makeNextTask makes the array's first task that is ready to start.
func (s *Scheduler) makeNextTask(parent *job) *job {
	if parent.array.byTask {
		return s.makeTask(parent, parent.array.ready[0])
	}
	return s.makeTask(parent, parent.Array.Unmade[0].First)
}

// makeTask gives an unmade index a pending job of its own.
func (s *Scheduler) makeTask(parent *job, index cluster.TaskIndex) *job {
	a, progress := parent.array, *parent.Array
	progress.Unmade = progress.Unmade.Without(index)
	parent.Array = &progress
	a.ready, a.doomed = a.ready.without(index), a.doomed.without(index)
	a.unmade--
	s.countUnmade(parent, -1)
	s.jobChanged(parent)

	s.lastJob++
	task := s.adopt(cluster.Job{
		ID: s.lastJob, ArrayID: parent.ID, Task: index, User: parent.User, Spec: parent.Spec,
		State: cluster.Pending, Hold: parent.Hold, SubmittedAt: parent.SubmittedAt, QueuedAt: parent.QueuedAt,
	})
	task.watchers = a.watchers[index]
	delete(a.watchers, index)
	s.jobChanged(task)
	return task
}

// dropUnmade cancels an array's unmade tasks, which never get jobs of their own.
func (s *Scheduler) dropUnmade(j *job, note string) {
	a, progress := j.array, *j.Array
	progress.Pending -= a.unmade
	progress.Cancelled += a.unmade
	progress.Dropped = len(progress.Unmade) > 0
	s.countUnmade(j, -a.unmade)
	a.unmade, a.ready, a.doomed = 0, nil, nil
	j.Array, j.Note = &progress, note
	for _, watchers := range cluster.Sorted(a.watchers) {
		for _, w := range watchers {
			s.tell(w, target{Job: droppedTask(s.now)})
		}
	}
	clear(a.watchers)
	s.progressed(j)
}

// countTask records a task's new state in its array.
func (s *Scheduler) countTask(task *job, before cluster.JobState) {
	j := task.parent
	a, progress := j.array, *j.Array
	*counter(&progress, before)--
	*counter(&progress, task.State)++
	j.Array = &progress
	if before == cluster.Pending {
		a.waiting.remove(task)
	}
	switch {
	case task.State == cluster.Pending:
		a.add(task)
	case task.State == cluster.Running && j.State == cluster.Pending:
		j.State, j.StartedAt = cluster.Running, task.StartedAt
	case task.State.Ended():
		delete(a.tasks, task.Task)
		if task.ExitCode != nil && (j.ExitCode == nil || *task.ExitCode > *j.ExitCode) {
			j.ExitCode = task.ExitCode
		}
		s.tellCorresponding(task)
	}
	s.progressed(j)
}

func counter(progress *cluster.ArrayProgress, state cluster.JobState) *int {
	switch state {
	case cluster.Pending:
		return &progress.Pending
	case cluster.Running:
		return &progress.Running
	case cluster.Completed:
		return &progress.Completed
	case cluster.Cancelled:
		return &progress.Cancelled
	default:
		return &progress.Failed
	}
}

// progressed announces an array's progress, and ends it with its last task.
func (s *Scheduler) progressed(j *job) {
	if progress := j.Array; progress.Pending+progress.Running == 0 {
		j.EndedAt = s.now
		switch tasks := cluster.Count(progress.Total(), "task"); {
		case progress.Completed == progress.Total():
			j.State, j.Note = cluster.Completed, ""
		case j.Note != "": // it was cancelled as a whole
			j.State = cluster.Cancelled
		case progress.Failed > 0:
			j.State, j.Note = cluster.Failed, fmt.Sprintf("%d of %s failed.", progress.Failed, tasks)
		default:
			j.State, j.Note = cluster.Cancelled, fmt.Sprintf("%d of %s ended as cancelled.", progress.Cancelled, tasks)
		}
	}
	s.announce(j)
}
