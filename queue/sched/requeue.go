package sched

import (
	"cmp"
	"slices"
	"time"

	"allot/cluster"
)

// Requeue stops a running job, or an array's running tasks, and puts it back in the queue with its age started again.
// A job that is being preempted keeps its grace and its age.
func (s *Scheduler) Requeue(now time.Time, asked cluster.Requeue) error {
	j, _, err := s.find(asked.Job)
	if err != nil {
		return err
	}
	jobs := []*job{j}
	if j.array != nil && asked.Job.Task == cluster.NoTask {
		jobs = cluster.Sorted(j.array.tasks)
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.attempt == nil })
	if len(jobs) == 0 {
		return cluster.Conflictf("job %s is waiting in the queue already", asked.Job)
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.attempt.Stopping == cluster.Cancelled && !j.Requeued })
	switch {
	case j.Spec.NoRequeue:
		return errNoRequeue(asked.Job)
	case len(jobs) == 0:
		return cluster.Conflictf("job %s is being cancelled", asked.Job)
	}
	s.now = now
	for _, j := range jobs {
		j.Requeued, j.Hold = true, strongerHold(j.Hold, asked.Hold)
		s.jobChanged(j)
		if j.attempt.Stopping == "" {
			s.stop(j.attempt, cluster.Cancelled, asked.Note)
		}
	}
	s.settle()
	return nil
}

func errNoRequeue(ref cluster.JobRef) error {
	return cluster.Conflictf("job %s asked never to be requeued, with --no-requeue: submit it again", ref)
}

func strongerHold(present, asked cluster.Hold) cluster.Hold {
	if present == cluster.HeldByTechstaff {
		return present
	}
	return cmp.Or(asked, present)
}

// Revive puts a job or a task that has just ended back in the queue. Those that depend on it wait for it again.
// Ended is the job, and array a task's array, both as stored after a TakeChanges.
func (s *Scheduler) Revive(now time.Time, asked cluster.Requeue, ended, array cluster.Job) error {
	if err := s.checkRevival(now, ended, array); err != nil {
		return err
	}
	s.now = now
	parent, parentLived := s.jobs[ended.ArrayID]
	if ended.ArrayID != 0 {
		if !parentLived {
			array.State, array.Note, array.EndedAt = cluster.Running, "", time.Time{}
			parent = s.adopt(array)
		}
		progress := *parent.Array
		*counter(&progress, ended.State)--
		progress.Pending++
		if parent.Array = &progress; progress.Failed == 0 {
			parent.ExitCode = nil
		}
		s.jobChanged(parent)
	}
	ended.State, ended.Note, ended.QueuedAt, ended.EndedAt = cluster.Pending, asked.Note, now, time.Time{}
	ended.Requeued, ended.Hold, ended.SystemFailures = true, strongerHold(ended.Hold, asked.Hold), 0
	j := s.adopt(ended)
	s.jobChanged(j)
	s.reopenConditions(j, !parentLived)
	s.settle()
	return nil
}

func (s *Scheduler) checkRevival(now time.Time, ended, array cluster.Job) error {
	ref := ended.Ref()
	switch {
	case ended.Array != nil:
		return cluster.Conflictf("array %s has ended: name one of its tasks, or submit it again", ref)
	case ended.Spec.NoRequeue:
		return errNoRequeue(ref)
	case ended.Attempts == 0:
		return cluster.Conflictf("job %s ended without ever starting: submit it again", ref)
	case now.Sub(ended.EndedAt) > cluster.RequeueWindow.Duration():
		return cluster.Conflictf("job %s ended over %s ago, so it can no longer be requeued: submit it again", ref, cluster.RequeueWindow)
	}
	if parent := s.jobs[ended.ArrayID]; parent != nil && parent.Note != "" || parent == nil && array.Array != nil && len(array.Array.Unmade) > 0 {
		return cluster.Conflictf("array %d was cancelled, so its tasks cannot be requeued: submit it again", ended.ArrayID)
	}
	if s.jobs[ended.ArrayID] == nil {
		if err := s.checkNamesakes(ended.SubmissionID(), ended.User, ended.Spec); err != nil {
			return err
		}
	}
	return cmp.Or(s.checkRoomInQOS(ended.User, ended.Spec.QOS, 1), s.layout.checkReservation(now, ended.Spec))
}

// reopenConditions takes back the answers that a revived job's end had given, as a restart would.
func (s *Scheduler) reopenConditions(revived *job, withItsArray bool) {
	var dependents []*job
	names := func(c condition) bool { return c.On.Job == revived.ID || c.On.Job == revived.SubmissionID() }
	for _, j := range s.jobs {
		if j.Attempts == 0 && slices.ContainsFunc(j.conditions, names) {
			dependents = append(dependents, j)
		}
	}
	slices.SortFunc(dependents, compareIDs)
	for _, j := range dependents {
		for i := range j.conditions {
			c := &j.conditions[i]
			on, unmade, _ := s.find(c.On)
			if on == nil || unmade || on != revived && on != revived.parent {
				continue
			}
			if delete(c.tasks, revived.Task); c.tasks != nil && withItsArray {
				on.array.corr = append(on.array.corr, watcher{j, c})
			}
			if c.verdict != open {
				c.answer = answer{}
				if c.observe(target{Job: on.Job, live: on}); c.verdict == open {
					on.watchers = append(on.watchers, watcher{j, c})
				}
			}
		}
		s.judgeAfresh(j)
	}
}
