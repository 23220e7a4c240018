package sched

import (
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// tendPromises runs the clock of each owner grant for the job that is owed a start.
func (s *Scheduler) tendPromises() {
	for _, clock := range slices.Clone(s.clocks) {
		if s.grantOf(route{stance: asOwner, grant: clock.Grant}) == nil {
			s.stopClock(clock, nil)
		}
	}
	if len(s.clocks) == 0 && len(s.queue.lanes[asOwner]) == 0 {
		return
	}
	firsts := s.firstOwners()
	for _, g := range s.grants {
		if g.stance != asOwner {
			continue
		}
		if first := firsts[g]; first != nil && s.owed(g, first.job) {
			s.runClock(g, first.job)
		} else if clock := s.clockOf(g.Name); clock != nil {
			s.stopClock(clock, nil)
		}
	}
}

func (s *Scheduler) clockOf(grant cluster.GrantName) *cluster.Promise {
	if at := slices.IndexFunc(s.clocks, func(p *cluster.Promise) bool { return p.Grant == grant }); at >= 0 {
		return s.clocks[at]
	}
	return nil
}

// firstOwners finds each grant's first job that no limit holds back, and that its nodes could hold if all were up and idle.
func (s *Scheduler) firstOwners() map[*grant]*entry {
	firsts := map[*grant]*entry{}
	for _, l := range s.queue.lanes[asOwner] {
		pool := s.poolOf(l)
		best, gpusLeft := firsts[pool.grant], l.gpusLeft()
		if pool.Pool == nil || l.blocked() {
			continue
		}
		admits := func(sum *summary) bool {
			return sum.floor.TotalGPUs <= gpusLeft && within(&sum.floor, &pool.ifAllUp) && (sum.class == nil || sum.class.layout != s.layout || sum.class.ifAllUp != never)
		}
		for e := l.first; e != nil && (best == nil || e.rank.compare(&best.rank) < 0); e = l.root.next(&e.rank, admits) {
			if !admits(&e.own) {
				continue
			}
			c := s.classOf(e, pool)
			if c.ifAllUp == open {
				c.ifAllUp = verdictOf(pool.fitsIdle(&c.request, pool.IdleOffers()))
			}
			if c.ifAllUp == met && e.job.allowed() > 0 {
				firsts[pool.grant] = e
				break
			}
		}
	}
	return firsts
}

// owed reports whether a job is within a grant's entitlement, and would fit on its nodes if the guests were gone.
func (s *Scheduler) owed(g *grant, j *job) bool {
	return slices.ContainsFunc(j.entries, func(e *entry) bool {
		pool := s.poolOf(e.lane)
		if pool.grant != g || pool.Pool == nil {
			return false
		}
		offers := s.plan.offers[:0]
		for i := range pool.Members {
			if host := pool.Members[i].Host; !s.layout.reservedNow(host) {
				offers = append(offers, place.Offer{Member: i, Free: s.hosts[host.Index].withoutGuests()})
			}
		}
		s.plan.offers = offers
		claims := pool.place(&s.classOf(e, pool).request, offers, s.unused(g))
		return claims != nil && gpusOf(claims) <= e.lane.gpusLeft()
	})
}

func (l *layout) reservedNow(host *place.Host) bool {
	return slices.ContainsFunc(l.reservations, func(r *reservation) bool { return r.active && r.includes(host) })
}

func (n *node) withoutGuests() place.Room {
	free := n.host.Whole()
	for i := range n.holdings {
		if h := &n.holdings[i]; h.attempt.Stance == cluster.StanceOwner {
			free.Take(&h.room)
		}
	}
	return free
}

// unused returns what is left now of a partial entitlement.
func (s *Scheduler) unused(g *grant) place.Room {
	left := g.Room
	if !g.partial {
		return left
	}
	for _, i := range g.hosts {
		for _, h := range s.hosts[i].holdings {
			if g.counts(h.attempt) {
				left.Take(new(g.Use(s.hosts[i].host, &h.room)))
			}
		}
	}
	for _, r := range s.layout.reservations {
		for i := 0; r.active && r.Grant == g.Name && i < len(r.hosts); i++ {
			host := &s.layout.hosts[r.hosts[i]]
			left.Take(new(g.Use(host, &host.Idle)))
		}
	}
	return left
}

func (s *Scheduler) runClock(g *grant, j *job) {
	clock := s.clockOf(g.Name)
	if clock != nil && (clock.Job != j.ID || clock.Within != g.Promise(s.layout.site.Settings.Policy)) {
		s.stopClock(clock, nil)
		clock = nil
	}
	if clock == nil {
		clock = s.startClock(g, j.ID)
	}
	// Guests are often a moment late, which must not hide a graver cause.
	if cause := s.obstacle(g, j, clock); cause != "" && cause != clock.Cause && (cause != cluster.MissSlowGuest || clock.Cause == "") {
		clock.Cause, s.changes.promises = cause, append(s.changes.promises, clock)
	}
}

func (s *Scheduler) startClock(g *grant, id cluster.JobID) *cluster.Promise {
	s.lastPromise++
	clock := &cluster.Promise{ID: s.lastPromise, Grant: g.Name, Job: id, Within: g.Promise(s.layout.site.Settings.Policy), From: s.now}
	s.clocks, s.changes.promises = append(s.clocks, clock), append(s.changes.promises, clock)
	return clock
}

// stopClock ends a wait, by a start or else without one.
func (s *Scheduler) stopClock(clock *cluster.Promise, started *attempt) {
	if clock.Until = s.now; started != nil {
		clock.Job, clock.Attempt = started.Job, started.ID
	}
	if !clock.Missed(s.now) {
		clock.Cause = ""
	} else if clock.Cause == "" {
		clock.Cause = cluster.MissUnexplained
	}
	s.clocks = slices.DeleteFunc(s.clocks, func(p *cluster.Promise) bool { return p == clock })
	s.changes.promises = append(s.changes.promises, clock)
}

// recordWait stops the clocks that ran for a job or an array that has just started an attempt.
func (s *Scheduler) recordWait(waited cluster.JobID, a *attempt, at *slot) {
	isFor := func(p *cluster.Promise) bool { return p.Job == waited }
	if at.route.stance == asOwner && !slices.ContainsFunc(s.clocks, isFor) {
		s.startClock(at.grant, waited)
	}
	for i := slices.IndexFunc(s.clocks, isFor); i >= 0; i = slices.IndexFunc(s.clocks, isFor) {
		s.stopClock(s.clocks[i], a)
	}
}

// blameAbsentNodes notes, on the clocks of their owners, the nodes that have left since an earlier layout. No later obstacle shows them.
func (s *Scheduler) blameAbsentNodes(before *layout) {
	for _, clock := range s.clocks {
		e := before.entitlement(route{stance: asOwner, grant: clock.Grant})
		if e != nil && slices.ContainsFunc(e.hosts, func(i int) bool { return s.nodes[before.nodes[i].Name].host == nil }) {
			clock.Cause, s.changes.promises = cluster.MissNodeDown, append(s.changes.promises, clock)
		}
	}
}

// causesByWeight is the causes that obstacle tells apart, the gravest last.
var causesByWeight = []cluster.MissCause{
	"", cluster.MissSlowGuest, cluster.MissCoOwner, cluster.MissReservation, cluster.MissEarlierGuest,
	cluster.MissEmergency, cluster.MissMaintenance, cluster.MissNodeDown, cluster.MissPaused,
}

// obstacle returns the gravest thing on a grant's nodes that could now make a job miss its promise, if there is any.
func (s *Scheduler) obstacle(g *grant, j *job, clock *cluster.Promise) cluster.MissCause {
	worst := 0
	found := func(cause cluster.MissCause, applies bool) {
		if applies {
			worst = max(worst, slices.Index(causesByWeight, cause))
		}
	}
	guestsGone := clock.From.Add(g.GuestLimit.Duration())
	end := cluster.Later(s.now, guestsGone).Add(place.Shortest(j.Spec).Duration()).Add(s.layout.site.Settings.Policy.PreemptGrace.Duration())
	found(cluster.MissPaused, s.layout.paused())
	found(cluster.MissEmergency, len(s.plan.protected[asEmergency])+len(s.plan.holds[asEmergency]) > 0)
	for _, i := range g.hosts {
		n := s.hosts[i]
		found(cluster.MissNodeDown, !s.layout.usable[i] || n.host.Diminished())
		found(cluster.MissMaintenance, s.layout.underMaintenance(n.host, s.now, end))
		found(cluster.MissReservation, slices.ContainsFunc(s.layout.reservations, func(r *reservation) bool { return r.overlaps(s.now, end) && r.includes(n.host) }))
		for _, h := range n.holdings {
			cause := s.blame(h.attempt, guestsGone)
			found(cause, cause != "")
		}
	}
	found(cluster.MissCoOwner, slices.ContainsFunc(g.neighbours, func(other int) bool { return s.grants[other].planned > 0 }))
	return causesByWeight[worst]
}

// blame says how an attempt on funded nodes could outstay the time by which guests should have gone.
func (s *Scheduler) blame(a *attempt, guestsGone time.Time) cluster.MissCause {
	switch due := a.dueAt(); {
	case due <= instantOf(s.now):
		return cluster.MissSlowGuest
	case a.Stance == cluster.StanceOwner || a.isLoose() || due <= instantOf(guestsGone):
		return ""
	case a.Stance == cluster.StanceEmergency:
		return cluster.MissEmergency
	case a.Stance == cluster.StanceReservation:
		return cluster.MissReservation
	case a.TimeLimit <= s.layout.guestLimitOf(a):
		return ""
	}
	return cluster.MissEarlierGuest
}

// guestLimitOf returns the smallest guest limit on an attempt's nodes.
func (l *layout) guestLimitOf(a *attempt) cluster.Span {
	limit := cluster.Unlimited
	for _, i := range l.find(a.Nodes()) {
		limit = min(limit, l.guestLimits[i])
	}
	return limit
}
