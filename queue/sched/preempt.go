package sched

import (
	"fmt"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// hold keeps room for a job while its victims stop. It is booked before any other job of its stance has a turn.
type hold struct {
	job     *job // nil once the hold is used or dropped
	slot    slot
	victims []*attempt // nil once they are signalled, at the end of the pass that chose them
}

func (h *hold) isNew() bool { return h.victims != nil }

// isLoose reports whether a job that preempts may plan as if the attempt were gone.
func (a *attempt) isLoose() bool {
	return a.Stance == cluster.StancePreemptable || a.Preemption.By != 0
}

// leaving reports whether an attempt has been told to stop, or is about to be.
func (p *pass) leaving(a *attempt) bool { return a.Stopping != "" || a.chosenIn == p.number }

// heldFor counts the job's holds in stances up to one.
func (j *job) heldFor(last stance) int {
	count := 0
	for _, h := range j.holds {
		if h.slot.route.stance <= last {
			count++
		}
	}
	return count
}

// keepHolds drops all but the first n of a job's holds.
func (p *plan) keepHolds(j *job, n int) {
	for len(j.holds) > n {
		p.drop(j.holds[len(j.holds)-1])
	}
}

func (p *plan) drop(h *hold) {
	h.job.holds = slices.DeleteFunc(h.job.holds, func(other *hold) bool { return other == h })
	h.job = nil
	p.loosen()
}

// mayEvict reports whether the stance in turn could have victims.
func (p *pass) mayEvict() bool {
	return p.stance == asEmergency || p.loose > 0 && p.stance.named().Preempts()
}

func (p *pass) grace() instant { return lengthOf(p.layout.site.Settings.Policy.PreemptGrace) }

// preempt chooses victims that make room for a job, and holds that room.
func (p *pass) preempt(j *job, searches []search) bool {
	if !p.mayEvict() || len(j.holds) >= j.ready() {
		return false
	}
	var best eviction
	var by *search
	for i := range searches {
		if found, fits := searches[i].evict(); fits && (by == nil || found.cost.less(best.cost)) {
			best, by = found, &searches[i]
		}
	}
	if by == nil {
		return false
	}
	h := &hold{job: j, slot: best.slot, victims: append([]*attempt{}, best.victims...)}
	for _, victim := range h.victims {
		victim.chosenIn = p.number
	}
	j.holds, p.plan.holds[p.stance] = append(j.holds, h), append(p.plan.holds[p.stance], h)
	p.keep(by, h)
	return true
}

// keep books a hold.
func (p *pass) keep(s *search, h *hold) {
	p.count(s, &h.slot)
	p.book(&h.slot)
	due := (p.at + h.slot.pad).time()
	p.plan.firstStart = cluster.Earlier(p.plan.firstStart, due)
	p.plan.notes = append(p.plan.notes, note{job: h.job.ID, route: h.slot.route, start: due, preempting: true})
}

// resume starts the jobs whose victims have gone, and keeps the room of the others.
func (p *pass) resume() {
	for _, h := range p.plan.holds[p.stance] {
		if h.job != nil && !p.resumeHold(h) {
			p.plan.drop(h)
		}
	}
	p.plan.holds[p.stance] = slices.DeleteFunc(p.plan.holds[p.stance], func(h *hold) bool { return h.job == nil })
}

// resumeHold reports whether a hold is still of use. A job of a higher stance may have taken its room.
func (p *pass) resumeHold(h *hold) bool {
	j := h.job
	p.setAside(j)
	defer p.restore(j)
	at := slices.IndexFunc(j.entries, func(e *entry) bool { return e.lane.key.route == h.slot.route })
	if at < 0 || j.allowed() <= 0 || len(j.holds) > j.ready() {
		return false
	}
	s := p.search(j.entries[at])
	s.longest = min(s.longest, h.slot.limit) // the protected starts that this was fitted around are not booked yet
	found, free := s.kept(&h.slot, p.at)
	if free && p.vacant(found.claims) {
		p.plan.drop(h)
		p.launch(j, &found)
		return true
	}
	if s.pad = p.lastToLeave(found.claims) - p.at; !free || s.pad <= 0 {
		return false
	}
	if h.slot, free = s.kept(&h.slot, p.at); free {
		p.keep(&s, h)
	}
	return free
}

// vacant reports whether claims can be had without evicting anyone.
func (p *pass) vacant(claims []place.Claim) bool {
	for i := range claims {
		if free := p.hosts[claims[i].Host.Index].line.vacant(); !free.Covers(&claims[i].Room) {
			return false
		}
	}
	return true
}

// lastToLeave returns when the victims on some nodes will all have gone.
func (p *pass) lastToLeave(claims []place.Claim) instant {
	last := p.at
	for i := range claims {
		for _, h := range p.hosts[claims[i].Host.Index].holdings {
			if h.counted && h.attempt.Stopping != "" {
				last = max(last, h.attempt.releaseAt(p.at))
			}
		}
	}
	return last
}

// signal tells the victims to stop. It comes last, because their preemptor may have started elsewhere in a later stance.
func (p *pass) signal() {
	for _, holds := range &p.plan.holds {
		for _, h := range holds {
			for _, victim := range h.victims {
				if h.job != nil && victim.Stopping == "" {
					p.again = true // the timelines still show it to the end of its limit
					p.evictAttempt(victim, h)
				}
			}
			h.victims = nil
		}
	}
}

func (s *Scheduler) evictAttempt(a *attempt, h *hold) {
	if !a.isLoose() {
		s.loose++
	}
	a.Preemption = cluster.Preemption{By: h.job.ID, At: s.now}
	s.stop(a, cluster.Preempted, fmt.Sprintf("Preempted to make room for job %s (%s).", h.job.Ref(), h.slot.route.stance.named().Words()))
}

// dueToStop returns when an attempt that has been told to stop should be gone.
func (s *Scheduler) dueToStop(a *cluster.Attempt) time.Time {
	if a.Stopping == cluster.Preempted {
		return a.Preemption.At.Add(s.layout.site.Settings.Policy.PreemptGrace.Duration())
	}
	return s.now
}

// kill asks for an attempt's processes to be stopped. A victim gets what is left of its grace.
func (s *Scheduler) kill(a *attempt) {
	kill := Kill{Node: a.BatchNode(), Attempt: a.ID}
	if a.Stopping == cluster.Preempted {
		kill.Signal, kill.Grace = s.layout.site.Settings.Policy.PreemptSignal, max(0, cluster.SpanOf(a.stopsAt.Sub(s.now)))
	}
	s.changes.kills = append(s.changes.kills, kill)
}
