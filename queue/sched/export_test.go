package sched

import (
	"fmt"
	"slices"

	"allot/cluster"
	"allot/cluster/place"
)

// Booking is a protected start, or room that is held while victims stop. Its times are Unix milliseconds.
type Booking struct {
	Job         cluster.JobID
	Stance      cluster.Stance
	Under       string // the grant or override, if any
	From, Until int64
	Rooms       map[cluster.NodeName]place.Room
	Held        bool
	Spare       bool // the job has a start in a better stance that is no later, so no nodes are kept for this one

	route route
}

func (b Booking) String() string {
	clock := func(ms int64) string { return instant(ms).time().Format("2 15:04:05") }
	return fmt.Sprintf("[job %d as %s %s from %s to %s on %v, held %t]", b.Job, b.Stance, b.Under, clock(b.From), clock(b.Until), b.Rooms, b.Held)
}

// Bookings lists the plan, for tests that judge it by their own arithmetic.
func (s *Scheduler) Bookings() (all []Booking) {
	add := func(j *job, at *slot, held bool) {
		b := Booking{
			Job: j.ID, Stance: at.route.stance.named(), Under: string(at.route.grant) + string(at.route.override), route: at.route,
			From: int64(at.start), Until: int64(at.start + at.pad + lengthOf(at.limit)), Held: held, Spare: !held && !at.booked, Rooms: map[cluster.NodeName]place.Room{},
		}
		for _, claim := range at.claims {
			b.Rooms[claim.Host.Node.Name] = claim.Room
		}
		all = append(all, b)
	}
	for st := range stances {
		for _, h := range s.plan.holds[st] {
			if h.job != nil {
				add(h.job, &h.slot, true)
			}
		}
		for _, j := range s.plan.protected[st] {
			for i := range j.slots[st] {
				add(j, &j.slots[st][i], false)
			}
		}
	}
	return all
}

// BestStance returns the first of the stances in which a job would wait.
func (s *Scheduler) BestStance(spec *cluster.JobSpec) cluster.Stance {
	best := asPreemptable
	for _, r := range s.layout.routes(spec, s.ledger.spent) {
		best = min(best, r.stance)
	}
	return best.named()
}

// TermsOf describes what the site and the quotas now allow a booking's job on its route and nodes. It knows nothing of other jobs.
func (s *Scheduler) TermsOf(b Booking, spec *cluster.JobSpec) string {
	l := s.layout
	if !slices.Contains(l.routes(spec, s.ledger.spent), b.route) {
		return "gone"
	}
	longest, admitted := l.longest(b.route, spec)
	terms := []any{longest, admitted, l.capsOn(b.route, spec), l.site.QOS[spec.QOS], l.tariffs[b.route.partition].CoresPerRGU}
	if e := l.entitlement(b.route); e != nil {
		terms = append(terms, e.Room, e.partial)
	}
	if b.route.stance == asSemi {
		terms = append(terms, l.semiCap())
	}
	var names []cluster.NodeName
	for name := range b.Rooms {
		names = append(names, name)
	}
	admits := l.admits(b.route, spec)
	for _, i := range l.find(names) {
		terms = append(terms, l.hosts[i].Idle, admits == nil || admits(&l.hosts[i]))
	}
	return fmt.Sprint(terms...)
}

// HoldAtMost lowers the limit on jobs that have not ended.
func (s *Scheduler) HoldAtMost(jobs int) { s.mostJobs = jobs }
