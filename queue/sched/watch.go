package sched

import (
	"slices"
	"time"

	"allot/cluster"
)

// history finds ended jobs.
type history struct {
	byRef   map[cluster.JobRef]cluster.Job
	tasksOf map[cluster.JobID][]cluster.JobRef
}

func historyOf(jobs []cluster.Job) history {
	var h history
	for _, j := range jobs {
		if j.State.Ended() {
			h.add(j)
		}
	}
	return h
}

func (h *history) add(j cluster.Job) {
	if h.byRef == nil {
		h.byRef, h.tasksOf = map[cluster.JobRef]cluster.Job{}, map[cluster.JobID][]cluster.JobRef{}
	}
	h.byRef[j.ID.Ref()] = j
	if j.ArrayID != 0 {
		h.byRef[j.Ref()] = j
		h.tasksOf[j.ArrayID] = append(h.tasksOf[j.ArrayID], j.Ref())
	}
}

// target is the job that a condition names.
type target struct {
	cluster.Job
	live   *job // nil if it has ended; the array, if it is unmade
	unmade bool
}

// droppedTask stands for a task that was cancelled before it was made.
func droppedTask(at time.Time) cluster.Job { return cluster.Job{State: cluster.Cancelled, EndedAt: at} }

func (s *Scheduler) lookUp(ref cluster.JobRef, ended history) (target, bool) {
	if j, unmade, err := s.find(ref); unmade {
		return target{Job: cluster.Job{State: cluster.Pending}, live: j, unmade: true}, true
	} else if err == nil {
		return target{Job: j.Job, live: j}, true
	}
	for _, h := range []history{s.changes.ended, ended} {
		if j, found := h.byRef[ref]; found {
			return target{Job: j}, true
		}
	}
	if ref.Task != cluster.NoTask {
		if parent, found := s.lookUp(ref.Job.Ref(), ended); found && parent.Array != nil && parent.Array.Unmade.Contains(ref.Task) {
			return target{Job: droppedTask(cluster.Earlier(parent.EndedAt, s.now))}, true
		}
	}
	return target{}, false
}

// watcher is a job's interest in another.
type watcher struct {
	job       *job
	condition *condition
}

// watch answers a job's conditions as far as is known, and signs it up for the rest.
func (s *Scheduler) watch(j *job, ended history) {
	j.conditions = make([]condition, len(j.Spec.Dependency.Conditions))
	for i, asked := range j.Spec.Dependency.Conditions {
		c := &j.conditions[i]
		if c.Condition = asked; c.Kind == cluster.Singleton {
			continue
		}
		t, found := s.lookUp(c.On, ended)
		if !found {
			c.answer = answer{verdict: never}
			continue
		}
		w := watcher{j, c}
		if c.Kind == cluster.AfterCorr && j.array != nil && t.Array != nil {
			s.watchTasks(w, t, ended)
		}
		switch c.observe(t); {
		case c.verdict != open:
		case t.unmade:
			t.live.array.watchers[c.On.Task] = append(t.live.array.watchers[c.On.Task], w)
		default:
			t.live.watchers = append(t.live.watchers, w)
		}
	}
	s.checkSingleton(j)
}

func (s *Scheduler) watchTasks(w watcher, t target, ended history) {
	w.job.array.byTask = true
	w.condition.among, w.condition.tasks = t.Spec.Array.Tasks, map[cluster.TaskIndex]cluster.JobState{}
	for _, h := range []history{s.changes.ended, ended} {
		for _, ref := range h.tasksOf[t.ID] {
			w.condition.tasks[ref.Task] = h.byRef[ref].State
		}
	}
	if t.live != nil {
		t.live.array.corr = append(t.live.array.corr, w)
	}
}

func (s *Scheduler) tellWatchers(j *job) {
	if j.array != nil && j.Array.Pending > 0 {
		return // no condition on a whole array has its answer yet
	}
	j.watchers = slices.DeleteFunc(j.watchers, func(w watcher) bool { return s.tell(w, target{Job: j.Job, live: j}) })
}

// tell shows a watcher its target, and reports whether it has no more need to watch.
func (s *Scheduler) tell(w watcher, t target) bool {
	if w.condition.observe(t); w.condition.verdict == open {
		return w.job.State.Ended()
	}
	s.conditionChanged(w.job)
	return true
}

func (s *Scheduler) conditionChanged(j *job) {
	s.markStale(j)
	if j.array != nil {
		j.array.recheckAll = true
		for task := range j.array.waiting.all {
			s.markStale(task)
		}
	}
}

// tellCorresponding passes a task's end on to the tasks of the same index that wait for it.
func (s *Scheduler) tellCorresponding(task *job) {
	for _, w := range task.parent.array.corr {
		w.condition.tasks[task.Task] = task.State
		if made := w.job.array.tasks[task.Task]; made != nil {
			s.markStale(made)
		} else if w.job.array.unmade > 0 {
			w.job.array.recheck = append(w.job.array.recheck, task.Task)
			s.markStale(w.job)
		}
	}
}

// namesake identifies the jobs that "singleton" runs one at a time.
type namesake struct {
	user cluster.UserName
	name string
}

func (j *job) namesake() namesake { return namesake{j.User, j.Spec.Name} }

// joinNamesakes keeps them in the order of their ids, which is where a restart would put an older job that is edited or revived.
func (s *Scheduler) joinNamesakes(j *job) {
	jobs := s.namesakes[j.namesake()]
	ahead := jobs.last
	for ahead != nil && ahead.ID > j.ID {
		ahead = ahead.ahead
	}
	jobs.insertAfter(ahead, j)
	s.namesakes[j.namesake()] = jobs
}

func (s *Scheduler) leaveNamesakes(j *job) {
	jobs := s.namesakes[j.namesake()]
	if jobs.remove(j); jobs.first == nil {
		delete(s.namesakes, j.namesake())
	} else {
		s.namesakes[j.namesake()] = jobs
		s.checkSingleton(jobs.first)
	}
}

func (s *Scheduler) checkSingleton(j *job) {
	for i := range j.conditions {
		if c := &j.conditions[i]; c.Kind == cluster.Singleton && c.verdict == open && j.ahead == nil {
			c.verdict = met
			s.conditionChanged(j)
		}
	}
}
