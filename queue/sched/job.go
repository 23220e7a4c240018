package sched

import (
	"cmp"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// job is a live job, array or made task.
type job struct {
	cluster.Job
	array       *array // if it is an array's record
	parent      *job   // if it is a task
	attempt     *attempt
	limit       *limit // its user's, in its QOS
	association *association

	conditions    []condition // a task has none of its own
	watchers      []watcher
	ahead, behind *job // among its namesakes, or its array's waiting tasks

	wakeAt time.Time
	timer  int // its place in the timers, if wakeAt is set

	stale, queued bool

	entries []*entry
	*turns
	counted counted
	holds   []*hold // oldest first
}

// turns is what passes have made of a job.
type turns struct {
	slots   [stances][]slot // its protected starts
	visited [stances]int    // the last pass that gave it a turn
}

// noTurns is shared by the jobs that have had none, which is most of a long queue. It is never written.
var noTurns turns

func compareIDs(a, b *job) int { return cmp.Compare(a.ID, b.ID) }

// ready counts what the job could start: itself, or its unmade tasks.
func (j *job) ready() int {
	switch {
	case j.array != nil && j.array.byTask:
		return len(j.array.ready)
	case j.array != nil:
		return j.array.unmade
	case j.State == cluster.Pending:
		return 1
	}
	return 0
}

// maxLiveJobs stops a runaway script before the server runs out of memory, from which no restart would recover.
const maxLiveJobs = 1_000_000

// Submit adds a job or an array. Ended is as Saved.Ended, for this job; it need
// not have the jobs that have ended since the last TakeChanges.
func (s *Scheduler) Submit(now time.Time, user cluster.UserName, spec *cluster.JobSpec, ended []cluster.Job) (cluster.JobID, error) {
	known := historyOf(ended)
	if err := cmp.Or(s.checkSubmission(now, spec, known), s.checkSubmitted(user, spec), s.layout.checkReservation(now, spec)); err != nil {
		return 0, err
	}
	s.now = now
	s.lastJob++
	value := cluster.Job{ID: s.lastJob, Task: cluster.NoTask, User: user, Spec: spec, State: cluster.Pending, SubmittedAt: now, QueuedAt: now}
	if spec.Hold {
		value.Hold = cluster.HeldByUser
	}
	if spec.Array != nil {
		value.Array = &cluster.ArrayProgress{Unmade: spec.Array.Tasks, Pending: spec.Array.Tasks.Len()}
	}
	j := s.adopt(value)
	if j.array != nil {
		j.array.unmade = j.Array.Pending
		s.countUnmade(j, j.array.unmade)
	}
	s.watch(j, known)
	s.jobChanged(j)
	s.settle()
	return j.ID, nil
}

func (s *Scheduler) checkSubmission(now time.Time, spec *cluster.JobSpec, ended history) error {
	if len(s.jobs) >= s.mostJobs {
		return cluster.Conflictf("the site holds %d jobs that have not ended, which is the most: wait for some to end, and submit alike jobs as an array", len(s.jobs))
	}
	if spec.Array != nil && len(spec.Array.Tasks) == 0 {
		return cluster.Invalidf("an array needs at least one task")
	}
	if last := lastStart(spec); !last.IsZero() && (now.After(last) || spec.Begin.After(last)) {
		return cluster.Invalidf("with a time limit of %s the job cannot end by its deadline, %s: shorten the limit or set --time-min",
			place.Shortest(spec), s.layout.clock(spec.Deadline))
	}
	for _, c := range spec.Dependency.Conditions {
		if c.Kind == cluster.Singleton {
			continue
		}
		if _, found := s.lookUp(c.On, ended); !found {
			return cluster.Invalidf("the job depends on job %s, which does not exist", c.On)
		}
	}
	return nil
}

// adopt takes in a job that has not ended.
func (s *Scheduler) adopt(value cluster.Job) *job {
	j := &job{Job: value, turns: &noTurns, parent: s.jobs[value.ArrayID], limit: s.limitOf(userQOS{value.User, value.Spec.QOS})}
	s.jobs[j.ID], j.association = j, s.associationOf(associationName(&value))
	if j.Array != nil {
		j.array = newArray(j.Spec)
	} else if j.limit.submitted++; j.State == cluster.Pending {
		s.pending++
	}
	if j.parent != nil {
		j.parent.array.add(j)
	} else {
		s.joinNamesakes(j)
	}
	s.markStale(j)
	return j
}

// setState moves a job or a task to another state. Its times, note and exit code are set already.
func (s *Scheduler) setState(j *job, state cluster.JobState) {
	before := j.State
	j.State = state
	if before == cluster.Pending {
		s.pending--
		s.dequeue(j)
	} else if state == cluster.Pending {
		s.pending++
	}
	if state.Ended() {
		j.limit.submitted--
	}
	s.announce(j)
	if j.parent != nil {
		s.countTask(j, before)
	}
}

// announce records a job's new state and tells those that wait for it.
func (s *Scheduler) announce(j *job) {
	s.jobChanged(j)
	s.tellWatchers(j)
	if !j.State.Ended() {
		return
	}
	delete(s.jobs, j.ID)
	s.changes.ended.add(j.Job)
	if j.parent == nil {
		s.leaveNamesakes(j)
	}
}

// find returns the live job that ref names. For a task that is not made yet, it returns the array and unmade is true.
func (s *Scheduler) find(ref cluster.JobRef) (j *job, unmade bool, err error) {
	j = s.jobs[ref.Job]
	switch {
	case j == nil && (ref.Job < 1 || ref.Job > s.lastJob):
		return nil, false, cluster.NotFoundf("there is no job %s", ref)
	case j == nil:
	case ref.Task == cluster.NoTask:
		return j, false, nil
	case j.array == nil || !j.Spec.Array.Tasks.Contains(ref.Task):
		return nil, false, cluster.NotFoundf("job %s has no task %d", ref.Job, ref.Task)
	case j.array.tasks[ref.Task] != nil:
		return j.array.tasks[ref.Task], false, nil
	case j.array.unmade > 0 && j.Array.Unmade.Contains(ref.Task):
		return j, true, nil
	}
	return nil, false, cluster.Conflictf("job %s has already ended", ref)
}

// CancelWaiting is Cancel for what has not started: an array's running tasks carry on, and a job that runs is refused.
func (s *Scheduler) CancelWaiting(now time.Time, ref cluster.JobRef, note string) error {
	j, unmade, err := s.find(ref)
	switch {
	case err != nil:
		return err
	case !j.Waiting():
		return cluster.Conflictf("job %s has started meanwhile", ref)
	case unmade || j.array == nil || j.Array.Running == 0:
		return s.Cancel(now, ref, note)
	}
	s.now = now
	s.dropUnmade(j, note+" Tasks that had started were left to finish.")
	for _, task := range slices.Collect(j.array.waiting.all) {
		s.cancel(task, note)
	}
	s.settle()
	return nil
}

// Cancel ends a job, a whole array or one task. What runs keeps its resources until its node reports it gone.
func (s *Scheduler) Cancel(now time.Time, ref cluster.JobRef, note string) error {
	j, unmade, err := s.find(ref)
	if err != nil {
		return err
	}
	s.now = now
	if unmade {
		j = s.makeTask(j, ref.Task)
	}
	s.cancel(j, note)
	s.settle()
	return nil
}

func (s *Scheduler) cancel(j *job, note string) {
	switch {
	case j.array != nil:
		s.dropUnmade(j, note)
		for _, task := range cluster.Sorted(j.array.tasks) {
			s.cancel(task, note)
		}
	case j.attempt != nil && j.Requeued:
		j.Requeued = false
		s.markStopping(j.attempt, cluster.Cancelled, note)
		s.killShares(j.attempt)
	case j.attempt != nil:
		s.stop(j.attempt, cluster.Cancelled, note)
	default:
		j.Note, j.EndedAt, j.Requeued = note, s.now, false
		s.setState(j, cluster.Cancelled)
	}
}

// Hold keeps a job, an array's pending tasks or one task from starting. cluster.NotHeld releases it.
func (s *Scheduler) Hold(now time.Time, ref cluster.JobRef, hold cluster.Hold) error {
	j, unmade, err := s.find(ref)
	switch {
	case err != nil:
		return err
	case j.attempt != nil:
		return cluster.Conflictf("job %s has already started", ref)
	case j.array != nil && j.Array.Pending == 0:
		return cluster.Conflictf("every task of job %s has already started", ref)
	}
	s.now = now
	if unmade {
		j = s.makeTask(j, ref.Task)
	}
	if j.array != nil {
		// Its user may hold or release the array, but that must not lift a hold that techstaff put on one task.
		byTechstaff := j.Hold == cluster.HeldByTechstaff
		for task := range j.array.waiting.all {
			if byTechstaff || task.Hold != cluster.HeldByTechstaff {
				s.setHold(task, hold)
			}
		}
	}
	s.setHold(j, hold)
	s.settle()
	return nil
}

func (s *Scheduler) setHold(j *job, hold cluster.Hold) {
	if j.Hold == hold {
		return
	}
	if j.Hold == cluster.HeldAfterFailures && j.array == nil {
		j.SystemFailures, j.Note = 0, ""
	}
	j.Hold = hold
	s.jobChanged(j)
	if j.parent != nil {
		s.markStale(j.parent)
	}
}
