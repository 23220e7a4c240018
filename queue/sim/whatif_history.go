package sim

import (
	"cmp"
	"slices"
	"time"

	"allot/cluster"
)

// history is a period's jobs, ready to be submitted again. Replays share it, and none changes it. Its times are Unix seconds.
type history struct {
	runs        []pastRun     // by submission and task
	recorded    []times       // for each of runs
	submissions []*submission // by id, so that what one depends on comes before it
	arrivals    []*submission // in the order in which they arrive
}

// pastRun is a job or a task.
type pastRun struct {
	*cluster.PastJob
	length cluster.Span // what is left of it when the period begins
}

// times is when a run arrived, and when its last attempt started and ended.
type times struct {
	ran                 bool
	arrival, start, end int64
}

// submission is a job, or an array of those of its tasks that ran.
type submission struct {
	index       int
	user        cluster.UserName
	spec        cluster.JobSpec // without its dependency
	arrival     int64
	first, last int // its runs
	needs       []need
	singleton   bool
	anyOf       bool
}

// need is a condition on a submission that is in the history.
type need struct {
	cluster.Condition
	on *submission
}

func submissionOf(j *cluster.PastJob) cluster.JobID { return cmp.Or(j.ArrayID, j.ID) }

func newHistory(jobs []cluster.PastJob, period cluster.Period) *history {
	h := &history{runs: make([]pastRun, len(jobs)), recorded: make([]times, len(jobs))}
	for i := range jobs {
		h.runs[i].PastJob = &jobs[i]
	}
	slices.SortFunc(h.runs, func(a, b pastRun) int {
		return cmp.Or(cmp.Compare(submissionOf(a.PastJob), submissionOf(b.PastJob)), cmp.Compare(a.Task, b.Task))
	})
	from, byID := period.From.Unix(), map[cluster.JobID]*submission{}
	for i := range h.runs {
		run := &h.runs[i]
		t := times{true, run.QueuedAt.Unix(), run.StartedAt.Unix(), cluster.Earlier(run.EndedAt, period.Until).Unix()}
		h.recorded[i], run.length = t, cluster.Span(max(t.end-max(t.start, from), 1))
		s := byID[submissionOf(run.PastJob)]
		if s == nil {
			s = &submission{index: len(h.submissions), user: run.User, spec: *run.Spec, arrival: t.arrival, first: i}
			byID[submissionOf(run.PastJob)], h.submissions = s, append(h.submissions, s)
		}
		s.last, s.arrival, s.spec.TimeLimit = i, max(min(s.arrival, t.arrival), from), max(s.spec.TimeLimit, run.TimeLimit)
	}
	for _, s := range h.submissions {
		h.settleSpec(s, from)
		h.findNeeds(s, byID)
	}
	h.arrivals = slices.Clone(h.submissions)
	slices.SortStableFunc(h.arrivals, func(a, b *submission) int { return cmp.Compare(a.arrival, b.arrival) })
	return h
}

// settleSpec takes out of a spec what would keep a job that did run from running again.
func (h *history) settleSpec(s *submission, from int64) {
	spec := &s.spec
	if spec.Hold { // when it was released is not on record
		released := slices.MinFunc(h.recorded[s.first:s.last+1], func(a, b times) int { return cmp.Compare(a.start, b.start) }).start
		spec.Begin = time.Unix(max(released, from), 0)
	}
	spec.Hold, spec.Deadline, spec.Reservation, spec.Mail = false, time.Time{}, "", 0
	if spec.Array != nil {
		array, tasks := *spec.Array, make([]cluster.TaskIndex, 0, s.last-s.first+1)
		for _, run := range h.runs[s.first : s.last+1] {
			tasks = append(tasks, run.Task)
		}
		array.Tasks = cluster.TaskSetOf(tasks)
		spec.Array = &array
	}
}

// findNeeds keeps the conditions on what is in the history. Any other was met before the period, or by a job that never ran.
func (h *history) findNeeds(s *submission, byID map[cluster.JobID]*submission) {
	dependency := s.spec.Dependency
	s.spec.Dependency, s.anyOf = cluster.Dependency{}, dependency.AnyOf
	for _, c := range dependency.Conditions {
		on := byID[c.On.Job]
		switch {
		case c.Kind == cluster.Singleton:
			s.singleton = true
		case on != nil && on.index < s.index && (c.On.Task == cluster.NoTask || h.task(on, c.On.Task) >= 0):
			if c.Kind == cluster.AfterOK || c.Kind == cluster.AfterNotOK { // nothing fails in a replay, and this job did run
				c.Kind = cluster.AfterAny
			}
			s.needs, s.arrival = append(s.needs, need{c, on}), max(s.arrival, on.arrival)
		}
	}
}

// task returns the place in runs of a submission's task, or -1.
func (h *history) task(s *submission, index cluster.TaskIndex) int {
	at, found := slices.BinarySearchFunc(h.runs[s.first:s.last+1], index, func(r pastRun, index cluster.TaskIndex) int { return cmp.Compare(r.Task, index) })
	if !found {
		return -1
	}
	return s.first + at
}

// waits returns how long each run waited once nothing but the queue held it back. One rule serves the record and the replays.
func (h *history) waits(all []times) []cluster.Span {
	type namesake struct {
		user cluster.UserName
		name string
	}
	waits, whole, namesakesEnd := make([]cluster.Span, len(all)), make([]times, len(h.submissions)), map[namesake]int64{}
	for _, s := range h.submissions {
		name, own := namesake{s.user, s.spec.Name}, &whole[s.index]
		for i := s.first; i <= s.last; i++ {
			met := make([]int64, 0, 4)
			if s.singleton {
				met = append(met, namesakesEnd[name])
			}
			for _, n := range s.needs {
				met = append(met, h.metAt(n, h.runs[i].Task, all, whole))
			}
			ready := max(all[i].arrival, s.spec.Begin.Unix())
			if len(met) > 0 && s.anyOf {
				ready = max(ready, slices.Min(met))
			} else if len(met) > 0 {
				ready = max(ready, slices.Max(met))
			}
			waits[i] = cluster.Span(max(all[i].start-ready, 0))
			own.start, own.end = max(own.start, all[i].start), max(own.end, all[i].end)
		}
		namesakesEnd[name] = max(namesakesEnd[name], own.end)
	}
	return waits
}

// metAt returns when a condition was met for a task, given the last start and end of each whole submission.
func (h *history) metAt(n need, task cluster.TaskIndex, all, whole []times) int64 {
	if n.Kind != cluster.AfterCorr {
		task = n.On.Task
	}
	t := whole[n.on.index]
	if at := h.task(n.on, task); at >= 0 {
		t = all[at]
	}
	if n.Kind == cluster.After {
		return t.start + int64(n.Delay)
	}
	return t.end
}
