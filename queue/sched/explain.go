package sched

import (
	"slices"
	"sort"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// Explain gives a waiting job's Wait with its place in line and its ways out. Call it after Plan. It changes no decision.
func (s *Scheduler) Explain(ref cluster.JobRef) (cluster.Wait, error) {
	j, unmade, err := s.find(ref)
	if err != nil {
		return cluster.Wait{}, err
	}
	if j.array != nil && !j.waits() && j.array.waiting.first != nil {
		j = j.array.waiting.first
	}
	if !j.waits() {
		return cluster.Wait{}, cluster.Conflictf("job %s has already started", ref)
	}
	value := j.Job
	if unmade {
		value.ArrayID, value.Task, value.Array = j.ID, ref.Task, nil
	}
	wait := s.waits().Of(value)
	if at := slices.IndexFunc(j.entries, func(e *entry) bool { return e.lane.key.stance.named() == wait.Stance }); at >= 0 {
		wait.Place = s.placeInLine(j.entries[at])
	}
	if j.queued && len(j.holds) == 0 && !s.layout.paused() {
		wait.WaysOut = s.waysOut(j)
	}
	return wait, nil
}

func (s *Scheduler) placeInLine(e *entry) int {
	place := 1
	for _, l := range s.queue.lanes[e.lane.key.stance] {
		if l.key.route == e.lane.key.route && !l.blocked() {
			place += l.root.countBefore(&e.rank)
		}
	}
	return place
}

// replay books the last pass's plan again, and calls look after each stance.
func (s *Scheduler) replay(look func(*pass)) {
	s.replayAround(func(p *pass, next *job) {
		if next == nil {
			look(p)
		}
	})
}

// replayAround calls look before it books each job's protected starts, and with no job after each stance.
func (s *Scheduler) replayAround(look func(p *pass, next *job)) {
	ripeAt := s.plan.ripeAt
	p := s.newPass()
	for p.stance = range stances {
		p.prepare()
		for _, h := range p.plan.holds[p.stance] {
			if h.job != nil && h.slot.layout == p.layout {
				p.book(&h.slot)
			}
		}
		for _, j := range p.plan.protected[p.stance] {
			look(p, j)
			for _, at := range j.slots[p.stance] {
				if at.booked && at.layout == p.layout {
					p.book(&at)
				}
			}
		}
		look(p, nil)
	}
	s.plan.ripeAt = ripeAt
}

// The time limits that a way out suggests.
const (
	suggestionStep    = 5 * cluster.Minute
	longestSuggestion = 365 * cluster.Day
)

// waysOut tries a job again with other options, as if submitted now, behind every protected start.
func (s *Scheduler) waysOut(j *job) cluster.WaysOut {
	var ways cluster.WaysOut
	shorter, preemptable := *j.Spec, *j.Spec
	shorter.TimeMin, preemptable.QOS = 0, cluster.QOSPreemptable
	steps := int(min(place.Shortest(j.Spec)-1, longestSuggestion) / suggestionStep)
	s.replay(func(p *pass) {
		fitting := sort.Search(steps, func(i int) bool {
			shorter.TimeLimit = cluster.Span(i+1) * suggestionStep
			return !p.wouldStart(j, &shorter)
		})
		ways.TimeLimit = max(ways.TimeLimit, cluster.Span(fitting)*suggestionStep)
		ways.Preemptable = ways.Preemptable || p.stance == asPreemptable && j.Spec.QOS != cluster.QOSPreemptable && p.wouldStart(j, &preemptable)
	})
	return ways
}

// wouldStart reports whether a job with another spec would start or preempt now, in the stance in turn.
func (p *pass) wouldStart(like *job, spec *cluster.JobSpec) bool {
	j := &job{Job: cluster.Job{User: like.User, Spec: spec}, turns: new(turns), limit: p.limitOf(userQOS{like.User, spec.QOS})}
	for _, r := range p.layout.routes(spec, p.ledger.spent) {
		if r.stance != p.stance || r.longGuest || !p.layout.site.Settings.Policy.Backfill && p.isPlanned(r) {
			continue
		}
		e, key := p.newEntry(j, r)
		if e == nil {
			continue
		}
		e.lane, e.own.class = &lane{key: key, spec: spec}, &class{}
		s := p.search(e)
		if e.lane.blocked() || !s.possible() {
			continue
		}
		if _, fits := s.present(); fits {
			return true
		}
		if p.mayEvict() {
			if _, fits := s.evict(); fits {
				return true
			}
		}
	}
	return false
}

func (p *pass) isPlanned(r route) bool {
	return slices.ContainsFunc(p.plan.notes, func(n note) bool { return n.route == r && !n.preempting })
}

// CheckExtension refuses a time limit that Extend could never give, and reports whether it would give it now.
// It needs the present plan, so it begins with a Plan, whose changes stand even if it then refuses.
func (s *Scheduler) CheckExtension(now time.Time, ref cluster.JobRef, limit cluster.Span) (fits bool, err error) {
	s.Plan(now)
	j, _, err := s.find(ref)
	if err != nil {
		return false, err
	}
	a := j.attempt
	if err := s.checkExtension(ref, a, limit); err != nil {
		return false, err
	}
	fits = true
	s.replay(func(p *pass) { fits = fits && (!p.guards(a) || p.hasRoomFor(a, limit)) })
	return fits, nil
}

// Extend gives a running job a longer time limit, unless that would pass a guest limit or move a protected start.
// It begins with CheckExtension.
func (s *Scheduler) Extend(now time.Time, ref cluster.JobRef, limit cluster.Span) error {
	fits, err := s.CheckExtension(now, ref, limit)
	if err != nil {
		return err
	}
	if !fits {
		return cluster.Conflictf("with a time limit of %s, job %s would run into a protected start, a reservation or maintenance: try less", limit, ref)
	}
	j, _, _ := s.find(ref)
	a := j.attempt
	a.TimeLimit = limit
	s.attemptChanged(a)
	s.changes.extensions = append(s.changes.extensions, a)
	return nil
}

func (s *Scheduler) checkExtension(ref cluster.JobRef, a *attempt, limit cluster.Span) error {
	switch {
	case a == nil:
		return cluster.Conflictf("job %s is not running: name a running job, or one task of an array", ref)
	case a.Stopping != "" || a.dueAt() <= instantOf(s.now):
		return cluster.Conflictf("job %s is already being stopped", ref)
	case limit <= a.TimeLimit:
		return cluster.Invalidf("job %s already has a time limit of %s: give a longer one", ref, a.TimeLimit)
	case a.Stance == cluster.StanceReservation:
		if ends := s.layout.site.Reservations[a.Reservation].Ends; a.StartedAt.Add(limit.Duration()).After(ends) {
			return cluster.Conflictf("job %s would outlast reservation %s: extend that first", ref, a.Reservation)
		}
	case a.Stance != cluster.StanceOwner && a.Stance != cluster.StancePreemptable:
		if most := s.layout.guestLimitOf(a); limit > most {
			return cluster.Conflictf("job %s is a guest on funded nodes, whose guest limit is %s", ref, most)
		}
	}
	return nil
}

// guards reports whether the timelines, after the stance in turn, show something that a longer attempt must not run into.
func (p *pass) guards(a *attempt) bool {
	if a.Stance == cluster.StanceReservation || a.Stance == cluster.StancePreemptable {
		return p.stance.named() == a.Stance
	}
	return p.stance == asAllocation || p.stance > asAllocation && len(p.plan.protected[p.stance]) > 0
}

func (p *pass) hasRoomFor(a *attempt, limit cluster.Span) bool {
	from, extra := a.dueAt(), lengthOf(limit)-lengthOf(a.TimeLimit)
	at := slices.IndexFunc(p.grants, func(g *grant) bool { return g.partial && g.counts(a) })
	var used place.Room
	for i := range a.Shares {
		n := p.node(a.Shares[i].Node)
		room := n.holding(a, &a.Shares[i]).room
		if n.line.freeUntil(from, extra, &room) < from+extra {
			return false
		}
		if at >= 0 {
			used.Add(new(p.grants[at].Use(n.host, &room)))
		}
	}
	return at < 0 || p.grants[at].line.freeUntil(from, extra, &used) == from+extra
}
