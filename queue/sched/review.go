package sched

import (
	"container/heap"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// gate is what keeps a job out of the queue, apart from what the job itself shows. It never changes.
type gate struct {
	wait cluster.Wait // for its dependency

	// The rest is for arrays.
	full          bool
	byTask        bool
	ready, doomed indexes
	firstWaiting  *cluster.Job // once no task is unmade
}

func (s *Scheduler) markStale(j *job) {
	if !j.stale {
		j.stale, s.stale = true, append(s.stale, j)
	}
}

// settle reviews the stale jobs. A review can end a job, which makes others stale.
func (s *Scheduler) settle() {
	for i := 0; i < len(s.stale); i++ {
		j := s.stale[i]
		j.stale = false
		s.review(j)
	}
	s.stale = nil
}

// review puts a job in the queue or takes it out, by its hold, begin time, deadline, dependency and account.
func (s *Scheduler) review(j *job) {
	var g gate
	var wakeAt time.Time
	if j.waits() {
		s.enforceDeadline(j)
	}
	if j.waits() {
		g.wait, wakeAt = s.reviewDependency(j)
	}
	begin := j.Spec.Begin
	if again := j.RequeueAt(); again.After(begin) {
		begin = again
	}
	begun := !begin.After(s.now)
	if !j.waits() {
		g.wait, wakeAt = cluster.Wait{}, time.Time{}
	} else {
		if last := lastStart(j.Spec); !last.IsZero() {
			wakeAt = cluster.Earlier(wakeAt, last.Add(time.Millisecond))
		}
		if !begun {
			wakeAt = cluster.Earlier(wakeAt, begin)
		}
	}
	if j.array != nil && !j.State.Ended() {
		j.array.describe(&g)
	}
	s.setTimer(j, wakeAt)
	s.published.setGate(j.ID, g)
	if j.ready() > 0 && j.Hold == cluster.NotHeld && begun && g.wait.Code == "" && !g.full && s.layout.bar(&j.Job) == "" {
		s.enqueue(j)
	} else {
		s.dequeue(j)
	}
}

// waits reports whether the job is pending, or is an array with unmade tasks.
func (j *job) waits() bool {
	if j.array != nil {
		return j.array.unmade > 0
	}
	return j.State == cluster.Pending
}

func (a *array) describe(g *gate) {
	g.full, g.byTask, g.ready, g.doomed = a.limit.reached(), a.byTask, a.ready, a.doomed
	if a.unmade == 0 && a.waiting.first != nil {
		g.firstWaiting = new(a.waiting.first.Job)
	}
}

// lastStart returns the latest start that meets a job's deadline, or zero if it has none.
func lastStart(spec *cluster.JobSpec) time.Time {
	if spec.Deadline.IsZero() {
		return time.Time{}
	}
	return spec.Deadline.Add(-place.Shortest(spec).Duration())
}

func (s *Scheduler) enforceDeadline(j *job) {
	if last := lastStart(j.Spec); !last.IsZero() && s.now.After(last) {
		s.abandon(j, "Cancelled: it could no longer end by its deadline, "+s.layout.clock(j.Spec.Deadline)+".")
	}
}

// abandon cancels a pending job, or an array's unmade tasks.
func (s *Scheduler) abandon(j *job, note string) {
	if j.array != nil {
		s.dropUnmade(j, note)
	} else {
		s.cancel(j, note)
	}
}

const doomedNote = "Cancelled, as it asked to be. "

func (s *Scheduler) reviewDependency(j *job) (cluster.Wait, time.Time) {
	owner := j
	if j.parent != nil {
		owner = j.parent
	}
	if j.Attempts > 0 || len(owner.conditions) == 0 {
		return cluster.Wait{}, time.Time{}
	}
	if j.array != nil && j.array.byTask {
		return s.reviewTasks(j)
	}
	st := owner.judge(j.Task, s.now)
	wait := st.wait(j.Task, j.Spec.Dependency.AnyOf, s.layout)
	if st.verdict == never {
		s.reportDoom(owner, wait.Reason)
	}
	if st.verdict == never && j.Spec.KillOnInvalidDependency {
		s.abandon(j, doomedNote+wait.Reason)
	}
	return wait, st.wakeAt
}

// reviewTasks is reviewDependency for an array whose tasks each have their own answer.
func (s *Scheduler) reviewTasks(j *job) (cluster.Wait, time.Time) {
	a := j.array
	ready, doomed := j.judgeTasks(s.now)
	a.ready, a.doomed = a.ready.with(ready), a.doomed.with(doomed)
	if len(doomed) > 0 {
		s.reportDoom(j, j.judge(doomed[0], s.now).wait(doomed[0], j.Spec.Dependency.AnyOf, s.layout).Reason)
	}
	if j.Spec.KillOnInvalidDependency {
		for _, index := range doomed {
			s.makeTask(j, index) // its own review cancels it
		}
	}
	var wakeAt time.Time
	for i := range j.conditions {
		if from := j.conditions[i].from; from.After(s.now) {
			wakeAt = cluster.Earlier(wakeAt, from)
		}
	}
	if len(a.ready) > 0 || a.unmade == 0 {
		return cluster.Wait{}, wakeAt
	}
	if len(a.doomed) < a.unmade {
		return taskWait(j.Spec), wakeAt
	}
	return j.judge(a.doomed[0], s.now).wait(a.doomed[0], j.Spec.Dependency.AnyOf, s.layout), wakeAt
}

func taskWait(spec *cluster.JobSpec) cluster.Wait {
	const mostNamed = 4
	reason := "Waiting for the tasks of the same index in the arrays that it depends on."
	if len(spec.Dependency.Conditions) <= mostNamed {
		reason = "Waiting for its dependency, task by task: " + spec.Dependency.String() + "."
	}
	return cluster.Wait{Code: cluster.WaitDependency, Reason: reason}
}

// judgeTasks returns the unmade tasks that have just become ready or doomed.
func (j *job) judgeTasks(now time.Time) (ready, doomed indexes) {
	a := j.array
	tasks := j.Array.Unmade.All
	if !a.recheckAll {
		slices.Sort(a.recheck)
		tasks = slices.Values(slices.Compact(a.recheck))
	}
	for index := range tasks {
		if !j.Array.Unmade.Contains(index) || a.ready.has(index) || a.doomed.has(index) {
			continue
		}
		if verdict := j.judge(index, now).verdict; verdict == met {
			ready = append(ready, index)
		} else if verdict == never {
			doomed = append(doomed, index)
		}
	}
	a.recheck, a.recheckAll = nil, false
	return ready, doomed
}

// timers is a heap of the jobs that need a review at a known time.
type timers []*job

func (t timers) Len() int { return len(t) }

func (t timers) Less(a, b int) bool {
	if order := t[a].wakeAt.Compare(t[b].wakeAt); order != 0 {
		return order < 0
	}
	return t[a].ID < t[b].ID
}

func (t timers) Swap(a, b int) {
	t[a], t[b] = t[b], t[a]
	t[a].timer, t[b].timer = a, b
}

func (t *timers) Push(x any) {
	j := x.(*job)
	j.timer, *t = len(*t), append(*t, j)
}

func (t *timers) Pop() any {
	*t = slices.Delete(*t, len(*t)-1, len(*t))
	return nil
}

func (s *Scheduler) setTimer(j *job, wakeAt time.Time) {
	// A timer that is due stays until Plan takes it, since an array's tasks are judged again only then.
	if j.wakeAt.Equal(wakeAt) || !j.wakeAt.IsZero() && !j.wakeAt.After(s.now) {
		return
	}
	if !j.wakeAt.IsZero() {
		heap.Remove(&s.timers, j.timer)
	}
	if j.wakeAt = wakeAt; !wakeAt.IsZero() {
		heap.Push(&s.timers, j)
	}
}

func (s *Scheduler) wakeDue() {
	for len(s.timers) > 0 && !s.timers[0].wakeAt.After(s.now) {
		j := s.timers[0]
		heap.Pop(&s.timers)
		j.wakeAt = time.Time{}
		s.conditionChanged(j)
	}
}
