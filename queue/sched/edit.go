package sched

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"time"

	"allot/cluster"
)

// Edit gives a pending job, or an array with pending tasks, another spec. Ended is as for Submit, for the new dependency.
// The job loses its protected start unless only its name or mail changes, and its age unless JobSpec.KeepsAge.
func (s *Scheduler) Edit(now time.Time, id cluster.JobID, spec *cluster.JobSpec, ended []cluster.Job) error {
	j, _, err := s.find(id.Ref())
	if err != nil {
		return err
	}
	known := historyOf(ended)
	if err := s.checkEdit(now, j, spec, known); err != nil {
		return err
	}
	s.now = now
	before := j.Spec
	renamed := spec.Name != before.Name
	if renamed {
		s.leaveNamesakes(j)
	}
	s.respecify(j, spec)
	if j.array != nil {
		j.array.limit.most = spec.Array.MaxRunning
		for _, task := range cluster.Sorted(j.array.tasks) {
			s.respecify(task, spec)
		}
	}
	if renamed {
		s.joinNamesakes(j)
	}
	if !sameDependency(before, spec) || renamed && isSingleton(spec) {
		if j.array != nil {
			j.array.byTask = false
		}
		s.watch(j, known) // the old conditions' watchers now write to nothing that is read
	}
	s.judgeAfresh(j)
	s.settle()
	return nil
}

// respecify moves one record to a new spec.
func (s *Scheduler) respecify(j *job, spec *cluster.JobSpec) {
	if j.attempt == nil && !plansAlike(j.Spec, spec) {
		s.dequeue(j)
		s.plan.loosen()
		for _, clock := range slices.Clone(s.clocks) {
			if clock.Job == j.ID {
				s.stopClock(clock, nil) // the start was promised to the job as it was
			}
		}
		if !j.Spec.KeepsAge(spec) {
			j.QueuedAt = s.now
		}
	}
	counted := 1
	if j.array != nil {
		counted = j.array.unmade
	}
	j.Spec = spec
	j.limit.submitted -= counted
	j.limit, j.association = s.limitOf(userQOS{j.User, spec.QOS}), s.associationOf(associationName(&j.Job))
	j.limit.submitted += counted
	s.jobChanged(j)
	if j.attempt != nil {
		s.attemptChanged(j.attempt) // snapshots show it with its job
	}
}

// judgeAfresh forgets which of an array's tasks were found ready or doomed.
func (s *Scheduler) judgeAfresh(j *job) {
	if j.array != nil {
		j.array.ready, j.array.doomed = nil, nil
	}
	s.conditionChanged(j)
}

func plansAlike(a, b *cluster.JobSpec) bool {
	other := *b
	other.Name, other.Mail = a.Name, a.Mail
	return reflect.DeepEqual(a, &other)
}

func sameDependency(a, b *cluster.JobSpec) bool {
	return a.Dependency.AnyOf == b.Dependency.AnyOf && slices.Equal(a.Dependency.Conditions, b.Dependency.Conditions)
}

func isSingleton(spec *cluster.JobSpec) bool {
	return slices.ContainsFunc(spec.Dependency.Conditions, func(c cluster.Condition) bool { return c.Kind == cluster.Singleton })
}

func (s *Scheduler) checkEdit(now time.Time, j *job, spec *cluster.JobSpec, ended history) error {
	switch {
	case j.parent != nil:
		return cluster.Conflictf("the tasks of an array share their options: edit array %d", j.ArrayID)
	case j.array != nil && j.Array.Pending == 0:
		return cluster.Conflictf("every task of job %d has already started", j.ID)
	case !j.Waiting():
		return cluster.Conflictf("job %d has already started", j.ID)
	}
	if err := cmp.Or(checkAfterStart(j, spec), s.checkSubmission(now, spec, ended), s.layout.checkReservation(now, spec)); err != nil {
		return err
	}
	if spec.QOS != j.Spec.QOS {
		waiting := 1
		if j.array != nil {
			waiting = j.Array.Pending
		}
		if err := s.checkRoomInQOS(j.User, spec.QOS, waiting); err != nil {
			return cluster.BlameField(err, "qos")
		}
	}
	if spec.Name != j.Spec.Name {
		if err := s.checkNamesakes(j.ID, j.User, spec); err != nil {
			return cluster.BlameField(err, "job-name")
		}
	}
	return s.checkCycle(j, spec)
}

// checkAfterStart keeps what past and running attempts are counted by.
func checkAfterStart(j *job, spec *cluster.JobSpec) error {
	before := j.Spec
	switch {
	case !j.StartedAt.IsZero() && spec.Account != before.Account:
		return cluster.Conflictf("job %d has already run on %s, so it keeps that account: submit it again to charge another", j.ID, before.Account).InField("account")
	case j.Attempts > 0 && len(spec.Dependency.Conditions) > 0 && !sameDependency(before, spec):
		return cluster.Conflictf("job %d has already run, so no dependency holds it back: hold it, or give it a begin time", j.ID).InField("dependency")
	case j.array == nil || j.Array.Running == 0:
		return nil
	}
	for _, kept := range []struct {
		option  string
		changed bool
	}{
		{"qos", spec.QOS != before.QOS}, {"requeue", spec.NoRequeue != before.NoRequeue},
		{"exclusive", spec.Shape.Exclusive != before.Shape.Exclusive}, {"tmp", spec.Shape.Scratch != before.Shape.Scratch},
	} {
		if kept.changed {
			return cluster.Conflictf("--%s cannot change while tasks of array %d run: hold it, and edit it once they have ended", kept.option, j.ID).InField(kept.option)
		}
	}
	return nil
}

// checkNamesakes refuses to put a job among its namesakes ahead of one that singleton must keep apart from it.
func (s *Scheduler) checkNamesakes(id cluster.JobID, user cluster.UserName, spec *cluster.JobSpec) error {
	for other := s.namesakes[namesake{user, spec.Name}].last; other != nil && other.ID > id; other = other.ahead {
		if isSingleton(spec) || isSingleton(other.Spec) {
			return cluster.Conflictf("job %d would go ahead of job %d, which has the same name, and singleton runs those in order: submit it again", id, other.ID)
		}
	}
	return nil
}

// checkCycle refuses a dependency that leads back to the job. Only an edit can make one, since a new job names older ones.
func (s *Scheduler) checkCycle(j *job, spec *cluster.JobSpec) error {
	if sameDependency(j.Spec, spec) && spec.Name == j.Spec.Name {
		return nil
	}
	var next []*job
	seen := map[*job]bool{}
	visit := func(other *job) {
		if other != nil {
			if other = cmp.Or(other.parent, other); !seen[other] {
				seen[other], next = true, append(next, other)
			}
		}
	}
	swept := map[namesake]cluster.JobID{} // those of a name below this id are visited already
	follow := func(from *job, spec *cluster.JobSpec) {
		for _, c := range spec.Dependency.Conditions {
			visit(s.jobs[c.On.Job])
		}
		if name := (namesake{from.User, spec.Name}); isSingleton(spec) && swept[name] < from.ID {
			swept[name] = from.ID
			for other := range s.namesakesBefore(name, from.ID) {
				visit(other)
			}
		}
	}
	follow(j, spec)
	for i := 0; i < len(next) && !seen[j]; i++ {
		if next[i].Attempts == 0 {
			follow(next[i], next[i].Spec)
		}
	}
	if seen[j] {
		return cluster.Invalidf("job %d would wait for itself, directly or through the jobs that it depends on", j.ID).InField("dependency")
	}
	return nil
}

func (s *Scheduler) namesakesBefore(name namesake, id cluster.JobID) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for j := s.namesakes[name].first; j != nil && j.ID < id && yield(j); {
			j = j.behind
		}
	}
}

// predatesEdit reports whether a task's array has asked for more since the attempt began, so that its spec says nothing of the attempt's first limit.
func (a *attempt) predatesEdit() bool {
	return a.job.parent != nil && a.job.parent.QueuedAt.After(a.StartedAt)
}
