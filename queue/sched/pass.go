package sched

import (
	"container/heap"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// plan is what passes remember. A protected start is kept from one to the next, unless a job ahead takes its place.
type plan struct {
	passes int
	// epoch rises whenever something is freed. Until then, what did not fit still does not.
	epoch      int
	protected  [stances][]*job
	holds      [stances][]*hold // oldest first
	ripeAt     time.Time        // when a preemptable attempt that waiting jobs cannot evict yet has run for long enough
	notes      []note           // for snapshots, which share it
	firstStart time.Time        // of the protected ones

	// Buffers for searches.
	offers []place.Offer
	spots  []spot
	times  []instant

	releases []step // a buffer for rewind
}

func (p *plan) loosen() { p.epoch++ }

func (p *plan) release(j *job, st stance) {
	if len(j.slots[st]) > 0 {
		j.slots[st] = nil
		p.loosen()
	}
}

// improvementEffort bounds, in nodes looked at, what a pass spends on moving protected starts earlier.
// Jobs at the front come first. Any job that can start now does, whatever has been spent.
const improvementEffort = 4000

// pass is one round of turns. It books running jobs and protected starts on the nodes' timelines, in rank order.
type pass struct {
	*Scheduler
	number  int
	at      instant
	stance  stance
	depth   int      // protected starts left to give in this stance
	limits  []*limit // those with planned jobs
	limited []*job   // the jobs that they count
	effort  int
	misses  int
	again   bool

	needless  bool // a job has started, and the timelines still show what else was booked for it
	displaced []displacement

	ownRoomAside bool // the timelines do not show what the job in turn has in better stances

	reservedClosed bool    // the timelines show the reservations
	closed         []route // without backfill, those on which a job waits
}

// pass gives every stance its turn, and reports whether another pass could do better.
func (s *Scheduler) pass() bool {
	s.plan.notes, s.plan.firstStart = make([]note, 0, len(s.plan.notes)), time.Time{}
	if ripe := s.plan.ripeAt; !ripe.IsZero() && !ripe.After(s.now) {
		s.plan.loosen()
	}
	s.plan.ripeAt = time.Time{}
	for _, g := range s.grants {
		g.planned = 0
	}
	if s.layout.paused() {
		s.dropPlan()
		return false
	}
	p := s.newPass()
	for p.stance = range stances {
		if len(p.queue.lanes[p.stance])+len(p.plan.protected[p.stance])+len(p.plan.holds[p.stance]) == 0 {
			continue
		}
		p.depth = max(1, s.layout.site.Settings.Policy.PlanDepth)
		p.prepare()
		p.resume()
		p.protect()
		p.backfill()
		if p.endStance(); p.misled() {
			break
		}
	}
	if p.forgetCounts(); p.needless {
		p.takeBack()
	} else {
		p.signal()
	}
	if p.again {
		p.plan.loosen() // what this pass found full, it found so with bookings that have since gone
	}
	return p.again
}

func (s *Scheduler) newPass() *pass {
	s.plan.passes++
	p := &pass{Scheduler: s, number: s.plan.passes, at: instantOf(s.now)}
	p.rewind()
	p.closeNodes()
	return p
}

// rewind leaves only the running attempts that cannot be preempted on the timelines.
func (p *pass) rewind() {
	for _, n := range p.hosts {
		if n.line.overdue(p.at) {
			n.outdated = true
			p.plan.loosen()
		}
	}
	for _, g := range p.grants {
		g.rewind(p.hosts, p.at)
	}
	releases := p.plan.releases
	for _, n := range p.hosts {
		if !n.outdated {
			n.line.rewind()
			continue
		}
		releases, n.line.loose, n.line.looseUntil = releases[:0], place.Room{}, 0
		for i := range n.holdings {
			h := &n.holdings[i]
			at := h.attempt.releaseAt(p.at)
			if h.counted = h.attempt.isLoose(); h.counted {
				n.line.loose.Add(&h.room)
				n.line.looseUntil = max(n.line.looseUntil, at)
			} else {
				releases = append(releases, step{at, h.room})
			}
		}
		n.line.reset(n.host.Idle, releases)
		n.outdated = false
	}
	p.plan.releases = releases
}

// protect gives turns in rank order until the protected starts are used up. After that, only a grant that has none gets one.
func (p *pass) protect() {
	before := p.plan.protected[p.stance]
	p.plan.protected[p.stance] = make([]*job, 0, len(before))
	lanes := p.queue.lanes[p.stance]
	cursors := slices.Grow(p.carried(), len(lanes))
	for _, l := range lanes {
		cursors = append(cursors, cursor{entry: l.first})
	}
	for heap.Init(&cursors); len(cursors) > 0 && !p.misled() && (p.depth > 0 || p.stance == asOwner || !p.layout.site.Settings.Policy.Backfill); {
		c := &cursors[0]
		l, pool := c.lane, p.poolOf(c.lane)
		if l.blocked() && !c.alone || !p.mayProtect(l) {
			heap.Pop(&cursors)
			continue
		}
		if j := c.job; j.queued && j.visited[p.stance] != p.number {
			if p.setAside(j); p.search(c.entry).possible() {
				p.giveTurn(j)
			}
			p.restore(j)
		}
		if c.admits == nil {
			c.admits = func(s *summary) bool {
				return s.floor.TotalGPUs <= l.gpusLeft() && within(&s.floor, &pool.ceiling) && (s.class == nil || s.class.layout != p.layout || s.class.possible != never)
			}
		}
		cursors.advance()
	}
	for _, j := range before {
		if j.visited[p.stance] != p.number {
			p.noteDisplaced(j, j.slots[p.stance])
			p.plan.release(j, p.stance)
		}
	}
}

// mayProtect reports whether a lane's next job may have a protected start. Without backfill, the first on each route does.
func (p *pass) mayProtect(l *lane) bool {
	if !p.layout.site.Settings.Policy.Backfill {
		return !slices.Contains(p.closed, l.key.route)
	}
	return p.depth > 0 || p.stance == asOwner && l.pool.grant != nil && l.pool.grant.planned == 0
}

// searches returns the job's routes in this stance that could ever hold it.
func (p *pass) searches(j *job, buffer []search) []search {
	for _, e := range j.entries {
		if e.lane.key.stance == p.stance && !slices.Contains(p.closed, e.lane.key.route) {
			if s := p.search(e); s.possible() {
				buffer = append(buffer, s)
			}
		}
	}
	return buffer
}

// giveTurn starts what it can of a job or an array, and protects a start for what is next.
func (p *pass) giveTurn(j *job) {
	if j.turns == &noTurns {
		j.turns = new(turns)
	}
	j.visited[p.stance] = p.number
	searches := p.searches(j, make([]search, 0, 2))
	old := j.slots[p.stance]
	for j.ready() > 0 && j.allowed() > 0 && p.startNow(j, searches, old) {
		if len(old) > 0 && old[0].start <= p.at {
			old = old[1:]
			p.plan.loosen()
		}
	}
	slots, displaced := old[:0], false
	for len(slots) < j.ready()-j.heldFor(p.stance) && j.allowed() > 0 && slices.ContainsFunc(searches, func(s search) bool { return p.mayProtect(s.lane) }) {
		var previous *slot
		if len(slots) < len(old) {
			previous = &old[len(slots)]
		}
		found, s := p.bestSlot(searches, previous)
		if s == nil {
			break
		}
		if previous != nil && found.start > previous.start && !displaced {
			displaced = true
			p.noteDisplaced(j, old)
		}
		p.reserve(s, &found, len(slots) == 0)
		slots = append(slots, found)
	}
	if len(slots) < len(old) {
		if p.plan.loosen(); !displaced && j.queued && len(j.holds) == 0 {
			p.noteDisplaced(j, old)
		}
	}
	if j.slots[p.stance] = slots; len(slots) > 0 {
		p.plan.protected[p.stance] = append(p.plan.protected[p.stance], j)
	}
}

// startNow starts a job or an array's next task if it fits, or else makes room for it. Where its protected start is due, it goes where that was planned.
func (p *pass) startNow(j *job, searches []search, old []slot) bool {
	for _, s := range searches {
		if len(old) > 0 && old[0].start <= p.at && old[0].route == s.lane.key.route {
			if found, free := s.kept(&old[0], p.at); free && p.vacant(found.claims) {
				p.launch(j, &found)
				return true
			}
		}
	}
	for _, s := range searches {
		if found, fits := s.present(); fits {
			p.launch(j, &found)
			return true
		}
	}
	return p.preempt(j, searches)
}

func (p *pass) launch(j *job, at *slot) {
	if j.firstSlot(p.stance) != forever || len(j.holds) > 0 {
		p.again, p.needless = true, true
	}
	p.book(at)
	p.start(j, at)
	p.plan.keepHolds(j, j.ready())
}

// firstSlot returns the job's earliest protected start in the stances before one.
func (j *job) firstSlot(before stance) instant {
	first := forever
	for _, slots := range j.slots[:before] {
		if len(slots) > 0 {
			first = min(first, slots[0].start)
		}
	}
	return first
}

// bestSlot returns the earliest slot on any route, and that route's search. It is never later than previous, if that is still free.
func (p *pass) bestSlot(searches []search, previous *slot) (best slot, by *search) {
	best.start = forever
	for i := range searches {
		if s := &searches[i]; previous != nil && previous.start > p.at && previous.route == s.lane.key.route {
			if found, free := s.kept(previous, previous.start); free {
				best, _ = s.padded(found)
				by = s
			}
		}
	}
	if by == nil || best.epoch != p.plan.epoch && p.effort < improvementEffort {
		wasKept, keptStart := by != nil, best.start
		for i := range searches {
			if found, ok := searches[i].soonest(best.start); ok {
				best, by = found, &searches[i]
			}
		}
		if previous != nil && (!wasKept || best.start != keptStart) {
			p.plan.loosen()
		}
		best.epoch = p.plan.epoch
	}
	if previous != nil && (best.limit < previous.limit || best.pad < previous.pad) {
		p.plan.loosen()
	}
	return best, by
}

// reserve protects a start. The first of a job's is the one that people are told.
func (p *pass) reserve(s *search, at *slot, first bool) {
	p.depth--
	p.count(s, at)
	if !p.layout.site.Settings.Policy.Backfill {
		p.closed = append(p.closed, at.route)
	}
	if s.job.array == nil && s.job.firstSlot(p.stance) <= at.start {
		return // a better stance comes first, so it needs no other nodes kept
	}
	if first {
		p.explain(s, at)
	}
	at.booked = true
	p.book(at)
}

func (p *pass) book(at *slot) {
	length := at.pad + lengthOf(at.limit)
	for i := range at.claims {
		p.hosts[at.claims[i].Host.Index].line.book(p.at, at.start, length, &at.claims[i].Room)
	}
	if g := at.grant; g != nil && g.partial {
		g.line.book(p.at, at.start, length, new(g.UseOf(at.claims)))
	}
}

// explain records why a job waits for its slot.
func (p *pass) explain(s *search, at *slot) {
	n := note{job: s.job.ID, route: at.route}
	n.behind = slices.ContainsFunc(s.pool.spots, func(spot spot) bool { return len(spot.line.dips) > 0 })
	if line := s.pool.entitled(); line != nil {
		used := s.pool.grant.UseOf(at.claims)
		n.entitlementInUse = !line.steps[0].free.Covers(&used)
	}
	if at.start-p.at < horizon {
		n.start = at.start.time()
		p.plan.firstStart = cluster.Earlier(p.plan.firstStart, n.start)
	}
	p.plan.notes = append(p.plan.notes, n)
}
