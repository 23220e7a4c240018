package sim

import (
	"context"
	"time"

	"allot/cluster"
	"allot/queue/sched"
)

// The short cuts of a Quick replay. Most of a plan's time goes on protected starts, so it has fewer, and with a queue it lets
// events gather before it plans. That leaves what a job frees unused for a moment, which is bounded by a part of the time that the job ran.
const (
	QuickPlanDepth = 10
	QuickRanking   = cluster.Hour
	QuickPause     = 10 * cluster.Minute // the most that an event waits for a plan

	pausePerWaiting = 15 * cluster.Second
	noPauseUpTo     = 4 // waiting jobs
	runPerPause     = 20
)

// rerun is one replay of a history.
type rerun struct {
	*Question
	*history
	site    *cluster.Site
	started func() // is called once for each run

	clock       *clock
	coming      []*submission
	ids         []cluster.JobID // of each submission, once it has arrived
	submittedAs map[cluster.JobID]*submission
	runOf       map[cluster.JobID]int
	runIDs      []cluster.JobID
	runOfTry    map[cluster.AttemptID]int
	waiting     int
	plannedAt   int64

	times    []times
	use      cluster.ReplayUse
	purchase cluster.PurchaseUse
}

func newRerun(q *Question, h *history, site *cluster.Site, started func()) *rerun {
	return &rerun{
		Question: q, history: h, site: site, started: started, coming: h.arrivals,
		ids: make([]cluster.JobID, len(h.submissions)), submittedAs: make(map[cluster.JobID]*submission, len(h.submissions)),
		runOf: map[cluster.JobID]int{}, runIDs: make([]cluster.JobID, len(h.runs)), runOfTry: map[cluster.AttemptID]int{}, times: make([]times, len(h.runs)),
	}
}

func (r *rerun) run(ctx context.Context) error {
	r.begin()
	for len(r.coming) > 0 || r.waiting > 0 || len(r.clock.running) > 0 {
		next := cluster.Earlier(r.clock.next(), r.nextArrival())
		if next.IsZero() || ctx.Err() != nil { // with nothing next, what still waits can never start
			break
		}
		r.gather(next)
		r.plan()
	}
	return ctx.Err()
}

func (r *rerun) begin() {
	unit, saved := Cores, allUp(r.site.Clone())
	if r.CountsGPUs {
		unit = GPUs
	}
	r.use.Capacity = float64(capacity(r.site, unit)) * r.Period.Until.Sub(r.Period.From).Hours()
	if saved.Spent = r.Spent; r.Quick {
		saved.Site.Settings.Policy.PlanDepth = min(r.site.Settings.Policy.PlanDepth, QuickPlanDepth)
	}
	r.clock = newClock(saved, r.Period.From.Truncate(time.Second), func(id cluster.JobID) cluster.Span { return r.runs[r.runOf[id]].length })
	if r.Quick {
		r.clock.RankEvery(QuickRanking.Duration())
	}
}

func (r *rerun) nextArrival() time.Time {
	if len(r.coming) == 0 {
		return time.Time{}
	}
	return time.Unix(r.coming[0].arrival, 0)
}

// gather plays the ends and arrivals from the next event up to the plan that answers it, each at its own instant.
func (r *rerun) gather(next time.Time) {
	c, planAt := r.clock, next
	if r.Quick {
		planAt = next.Add(min(cluster.Span(max(r.waiting-noPauseUpTo, 0))*pausePerWaiting, QuickPause).Duration())
	}
	for {
		end, arrival := c.nextEnd(), r.nextArrival()
		at := cluster.Earlier(end, arrival)
		if at.IsZero() || at.After(planAt) {
			c.advance(planAt)
			return
		}
		if at.Equal(end) {
			ran := r.runs[r.runOfTry[c.ends[0].attempt]].length
			planAt = cluster.Earlier(planAt, at.Add((ran / runPerPause).Duration()))
		}
		if c.advance(at); at.Equal(arrival) {
			r.submit(r.coming[0])
			r.coming = r.coming[1:]
		}
	}
}

func (r *rerun) submit(s *submission) {
	spec, ended := &s.spec, []cluster.Job(nil)
	if len(s.needs) > 0 || s.singleton {
		spec = new(s.spec)
		spec.Dependency, ended = r.dependencyOf(s)
	}
	id, err := r.clock.Submit(r.clock.now, s.user, spec, ended)
	if err != nil {
		return // it counts as never started
	}
	r.ids[s.index], r.submittedAs[id], r.clock.busyAt = id, s, r.clock.now
	for i := s.first; i <= s.last; i++ {
		r.times[i].arrival = s.arrival
		r.waiting++
	}
}

// dependencyOf writes a submission's needs with this replay's ids, and lists what has ended of the jobs that they name.
func (r *rerun) dependencyOf(s *submission) (d cluster.Dependency, ended []cluster.Job) {
	if d.AnyOf = s.anyOf; s.singleton {
		d.Conditions = append(d.Conditions, cluster.Condition{Kind: cluster.Singleton})
	}
	for _, n := range s.needs {
		n.On.Job = r.ids[n.on.index]
		d.Conditions = append(d.Conditions, n.Condition)
		// The scheduler looks among its live jobs first, so this record counts only once the job or array has ended.
		whole := cluster.Job{ID: n.On.Job, Task: cluster.NoTask, State: cluster.Completed}
		for i := n.on.first; i <= n.on.last; i++ {
			t, task := r.times[i], r.runs[i].Task
			whole.StartedAt = time.Unix(max(whole.StartedAt.Unix(), t.start), 0)
			if t.end != 0 && task != cluster.NoTask && (task == n.On.Task || n.Kind == cluster.AfterCorr) {
				ended = append(ended, cluster.Job{ID: r.runIDs[i], ArrayID: whole.ID, Task: task, State: cluster.Completed, StartedAt: time.Unix(t.start, 0)})
			}
		}
		ended = append(ended, whole)
	}
	return d, ended
}

// plan is the clock's, but learns which run a new task is before the clock asks for its length.
func (r *rerun) plan() {
	c := r.clock
	c.Plan(c.now)
	changes := c.TakeChanges()
	r.recordEnds(&changes)
	for i := range changes.Launches {
		r.recordStart(&changes.Launches[i])
	}
	for i := range changes.Attempts {
		c.follow(&changes.Attempts[i])
	}
	r.plannedAt = c.now.Unix()
}

func (r *rerun) recordStart(launch *cluster.RunningJob) {
	i := r.task(r.submittedAs[launch.Job.SubmissionID()], launch.Job.Task)
	r.runOf[launch.Job.ID], r.runOfTry[launch.Attempt.ID], r.runIDs[i] = i, i, launch.Job.ID
	t := &r.times[i]
	if t.start, t.end = r.clock.now.Unix(), 0; t.arrival > r.plannedAt {
		t.arrival = t.start // the live scheduler would have planned when it arrived
	}
	if !t.ran {
		t.ran = true
		r.started()
	}
	r.waiting--
}

func (r *rerun) recordEnds(changes *sched.Changes) {
	for i := range changes.Attempts {
		a := &changes.Attempts[i]
		if !a.State.Ended() {
			continue
		}
		run := r.runOfTry[a.ID]
		delete(r.runOfTry, a.ID)
		delete(r.runOf, a.Job)
		r.countUse(a, r.runs[run].Spec.Account)
		if a.State == cluster.Preempted {
			r.use.Preemptions++
		}
		if a.State == cluster.Preempted && !r.runs[run].Spec.NoRequeue {
			r.waiting++
		} else {
			r.times[run].end = a.EndedAt.Unix()
		}
	}
}

func (r *rerun) countUse(a *cluster.Attempt, account cluster.Account) {
	hours := max(cluster.Earlier(a.EndedAt, r.Period.Until).Sub(a.StartedAt).Hours(), 0)
	for _, share := range a.Shares {
		held := hours * float64(share.Cores)
		if r.CountsGPUs {
			held = hours * float64(len(share.GPUs))
		}
		if r.use.Used += held; a.Grant == r.Grant {
			r.purchase.UnderGrant += held
		}
		switch _, old := r.Baseline.Nodes[share.Node]; {
		case old:
		case account.Facility() == r.Facility:
			r.purchase.Lab += held
		default:
			r.purchase.Guests += held
		}
	}
}
