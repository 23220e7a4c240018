// Package sched decides which jobs run where. It is a pure state machine: it
// reads no clock and does no I/O, and the same events give the same changes.
//
// Events only record what happened. Call Plan after a batch of them, and at NextDeadline.
package sched

import (
	"slices"
	"time"

	"allot/cluster"
)

// Scheduler holds the live jobs and nodes. One goroutine may use it at a time.
// An event either fails with a cluster.Error and changes nothing, or succeeds.
type Scheduler struct {
	now         time.Time // of the latest event
	lastJob     cluster.JobID
	lastAttempt cluster.AttemptID
	restores    cluster.Restores
	lastPromise cluster.PromiseID

	layout *layout
	nodes  map[cluster.NodeName]*node // with those that have left the site
	hosts  []*node                    // in the order of layout.hosts
	grants []*grant                   // in the order of layout.grants
	// layoutBehind says that nodes have connected or gone since it was made.
	layoutBehind bool

	ledger       ledger
	associations associations
	ranking      *ranking
	assignments  assignments
	clocks       []*cluster.Promise // at most one for each grant
	semi         limit              // on all semi-priority attempts together
	loose        int                // attempts that are preemptable or preempted

	jobs      map[cluster.JobID]*job
	attempts  map[cluster.AttemptID]*attempt
	pending   int
	namesakes map[namesake]line // oldest first
	limits    map[userQOS]*limit
	stale     []*job // to be reviewed before the event ends
	timers    timers

	queue queue
	plan  plan
	// weighed is for forecasts alone.
	weighed *backlog

	changes   changeLog
	published published

	mostJobs     int           // maxLiveJobs, or fewer in a test
	thorough     bool          // see BeThorough
	rankingLasts time.Duration // see RankEvery
}

// New resumes from saved state. Nodes that were up or silent are silent from now.
func New(saved Saved, now time.Time) *Scheduler {
	s := &Scheduler{
		now: now, mostJobs: maxLiveJobs, lastJob: saved.LastJob, lastAttempt: saved.LastAttempt, restores: saved.Restores,
		nodes: map[cluster.NodeName]*node{}, jobs: make(map[cluster.JobID]*job, len(saved.Jobs)),
		attempts: map[cluster.AttemptID]*attempt{}, namesakes: map[namesake]line{}, limits: map[userQOS]*limit{},
		queue: queue{byKey: map[laneKey]*lane{}}, plan: plan{epoch: 1},
		lastPromise: saved.LastPromise, ledger: newLedger(saved, now), assignments: assignments{byName: map[cluster.ReservationName]*assignment{}},
	}
	s.restoreUsage(saved.Usage)
	s.restoreTerms(saved.Reserved)
	for _, clock := range saved.Promises {
		s.clocks = append(s.clocks, &clock)
	}
	for _, status := range saved.Nodes {
		n := s.node(status.Name)
		if n.status = &status; status.State != cluster.NodeDown {
			s.setNodeState(n, cluster.NodeSilent)
		}
	}
	for _, c := range saved.CutOff {
		s.node(c.Node).cutOff = c
	}
	s.applySite(saved.Site)
	s.restoreJobs(saved)
	s.loseAbsentNodes()
	s.leaveWithdrawnGPUs()
	s.renewRanking()
	s.reviewQuotas()
	s.settle()
	return s
}

func (s *Scheduler) restoreJobs(saved Saved) {
	jobs := make([]*job, len(saved.Jobs))
	for i := range saved.Jobs {
		if name := associationName(&saved.Jobs[i]); s.associations.byName[name] == nil {
			s.associations.add(name) // to be ranked once, with all the others
		}
	}
	for i, value := range saved.Jobs {
		jobs[i] = s.adopt(value)
	}
	for _, value := range saved.Attempts {
		s.occupy(&attempt{Attempt: value, job: s.jobs[value.Job], stopsAt: s.dueToStop(&value)})
	}
	ended := historyOf(saved.Ended)
	for _, j := range jobs {
		if j.array != nil {
			// Indexes that were cancelled together stay in Unmade, but not in Pending.
			j.array.unmade = j.Array.Pending - len(slices.Collect(j.array.waiting.all))
			s.countUnmade(j, j.array.unmade)
		}
	}
	for _, j := range jobs {
		if j.parent == nil && j.Attempts == 0 {
			s.watch(j, ended)
		}
	}
}

// Plan applies whatever is due by now, then starts what can start.
func (s *Scheduler) Plan(now time.Time) {
	s.now = now
	s.catchUpLayout()
	if change := s.layout.nextChange; !change.IsZero() && !now.Before(change) {
		s.applySite(s.layout.site)
	}
	s.loseSilentNodes()
	s.tendReservations()
	s.reviewQuotas()
	s.rerankIfDue()
	s.wakeDue()
	s.settle()
	// A start can meet an "after" dependency, or leave a protected start unused.
	for again := true; again; {
		again = s.pass()
		entered := s.queue.entered
		s.settle()
		again = again || s.queue.entered != entered
	}
	s.tendPromises()
	s.ledger.foresee(now)
}

// NextDeadline returns when Plan must next run if no event comes first. After a Plan it is always later than that Plan.
func (s *Scheduler) NextDeadline() (time.Time, bool) {
	next := cluster.Earlier(s.layout.nextChange, s.plan.firstStart)
	next = cluster.Earlier(next, cluster.Earlier(s.plan.ripeAt, s.ledger.next))
	if len(s.timers) > 0 {
		next = cluster.Earlier(next, s.timers[0].wakeAt)
	}
	for _, n := range s.hosts {
		next = cluster.Earlier(next, s.lostAt(n))
	}
	return next, !next.IsZero()
}
