package sched

import (
	"slices"
	"sort"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// Look runs Explain or Forecast as of an instant after the last Plan, since a gap before a protected start shrinks while nothing happens.
func (s *Scheduler) Look(now time.Time, read func() error) error {
	if due, set := s.NextDeadline(); set {
		now = cluster.Earlier(now, due.Add(-time.Millisecond)) // the plan holds until then
	}
	defer func(planned time.Time) { s.now = planned }(s.now)
	s.now = cluster.Later(s.now, now)
	return read()
}

// trial is a job that takes its turns in a replay of the plan, and books nothing.
type trial struct {
	cluster.Trial
	cluster.Prospect
	job  *job
	best slot    // where it would go first
	at   instant // when that would be, with the work ahead that has no protected start
	// limitedAhead is the length of the forecaster's limited when it got its first protected start, if it has one.
	limitedAhead int
	protected    bool
}

// trialTurn is a trial's turn on one route.
type trialTurn struct {
	*trial
	route route
	rank  rank
}

// forecaster is what a replay has booked before the turn in hand.
type forecaster struct {
	*pass
	booked  [stances]int // protected starts
	planned map[*limit]tally
	counted map[*job]stance
	limited []limitedStart
	holdsIn [stances]bool     // whether they are counted
	lastOn  map[route]instant // the latest protected start
	backlog *backlog
}

// Forecast says what would become of each of some jobs, were it alone submitted now. Call it after Plan. It changes no decision.
func (s *Scheduler) Forecast(user cluster.UserName, asked []cluster.Trial) []cluster.Prospect {
	trials, newcomers := make([]*trial, len(asked)), map[cluster.Association]*association{}
	var turns [stances][]trialTurn
	for i := range asked {
		t := &trial{Trial: asked[i], job: s.imagine(user, asked[i].Spec, newcomers), at: forever}
		if trials[i], t.Refusal = t, s.checkSubmitted(user, t.Spec); t.Refusal != nil {
			continue
		}
		e := &entry{job: t.job, own: summary{floor: place.FloorOf(&t.Spec.Shape)}}
		for _, r := range s.layout.routes(t.Spec, s.ledger.spent) {
			turns[r.stance] = append(turns[r.stance], trialTurn{t, r, s.ranking.rankOf(t.job, new(s.ranking.meritOf(e, r.partition)))})
		}
	}
	f := forecaster{planned: map[*limit]tally{}, counted: map[*job]stance{}, lastOn: map[route]instant{}, backlog: s.backlogNow()}
	s.replayAround(func(p *pass, next *job) {
		f.pass = p
		f.noteHolds()
		turns[p.stance] = slices.DeleteFunc(turns[p.stance], func(turn trialTurn) bool {
			due := next == nil || !next.outranks(&turn.rank, p.stance)
			if due {
				f.take(turn)
			}
			return due
		})
		if next != nil {
			f.note(next)
		}
	})
	forecasts := make([]cluster.Prospect, len(trials))
	for i, t := range trials {
		if t.Refusal == nil {
			s.conclude(t)
		}
		forecasts[i] = t.Prospect
	}
	return forecasts
}

// imagine makes a job as Submit would, but one that the scheduler does not know of.
func (s *Scheduler) imagine(user cluster.UserName, spec *cluster.JobSpec, newcomers map[cluster.Association]*association) *job {
	j := &job{Job: cluster.Job{ID: s.lastJob + 1, Task: cluster.NoTask, User: user, Spec: spec, State: cluster.Pending, SubmittedAt: s.now, QueuedAt: s.now}, turns: new(turns)}
	j.limit = s.limitOf(userQOS{user, spec.QOS})
	name := associationName(&j.Job)
	if j.association = s.associations.byName[name]; j.association != nil {
		return j
	}
	if newcomers[name] == nil {
		a, known := &association{Association: name}, s.associations.all
		if s.ranking.Weights.FairShare > 0 {
			s.associations.all = append(slices.Clip(known), a)
			a.factor, s.associations.all = s.fairShares()[len(known)], known
		}
		newcomers[name] = a
	}
	j.association = newcomers[name]
	return j
}

func (j *job) outranks(other *rank, st stance) bool {
	return slices.ContainsFunc(j.entries, func(e *entry) bool { return e.lane.key.stance == st && e.rank.compare(other) < 0 })
}

// noteHolds counts the room that is held in the stance in turn, once.
func (f *forecaster) noteHolds() {
	for _, h := range f.plan.holds[f.stance] {
		if h.job != nil && !f.holdsIn[f.stance] {
			f.tally(h.job, &h.slot)
		}
	}
	f.holdsIn[f.stance] = true
}

// note counts a job's protected starts in the stance in turn, as a pass does.
func (f *forecaster) note(j *job) {
	for i := range j.slots[f.stance] {
		at := &j.slots[f.stance][i]
		f.booked[f.stance]++
		f.lastOn[at.route] = max(f.lastOn[at.route], at.start)
		if f.tally(j, at); j.limit.binds() {
			f.limited = append(f.limited, limitedStart{j, at, f.counted[j] == f.stance})
		}
	}
}

// tally sets a slot against its limits. A job that is booked in several stances counts against its user's in the first alone.
func (f *forecaster) tally(j *job, at *slot) {
	add := func(l *limit) {
		if l.binds() {
			f.planned[l] = tally{f.planned[l].jobs + 1, f.planned[l].gpus + gpusOf(at.claims)}
		}
	}
	if first, known := f.counted[j]; !known || first == f.stance {
		f.counted[j] = f.stance
		add(j.limit)
	}
	if f.stance == asSemi {
		add(&f.semi)
	}
}

// searchFor returns a search for a job with a spec on a route, unless the route or a limit rules it out.
func (f *forecaster) searchFor(like *job, spec *cluster.JobSpec, r route) (search, bool) {
	j := &job{Job: like.Job, turns: new(turns), limit: like.limit}
	j.Spec = spec
	e, key := f.newEntry(j, r)
	if e == nil {
		return search{}, false
	}
	for i, l := range key.limits {
		if l != nil {
			key.limits[i] = new(*l)
			key.limits[i].planned, key.limits[i].plannedGPUs = f.planned[l].jobs, f.planned[l].gpus
		}
	}
	e.lane, e.own.class = &lane{key: key, spec: spec}, &class{}
	s := f.search(e)
	return s, !e.lane.blocked() && s.possible()
}

// atOnce finds a slot that begins now, with victims if it must.
func (f *forecaster) atOnce(s search) (at slot, preempts, fits bool) {
	if _, closed := f.lastOn[s.lane.key.route]; closed && !f.layout.site.Settings.Policy.Backfill || s.job.Spec.Begin.After(f.now) {
		return slot{}, false, false
	}
	if at, fits = s.present(); fits || !f.mayEvict() {
		return at, false, fits
	}
	found, fits := s.evict()
	return found.slot, true, fits
}

// take gives a trial its turn, and keeps the slot if it is its earliest so far.
func (f *forecaster) take(turn trialTurn) {
	t := turn.trial
	if t.at <= f.at {
		return
	}
	if t.protected && t.job.limit.binds() {
		defer f.pushOut(t)()
	}
	if t.FindGap && !turn.route.longGuest {
		t.Gap = max(t.Gap, f.gap(turn))
	}
	s, possible := f.searchFor(t.job, t.Spec, turn.route)
	if !possible {
		return
	}
	if own := t.best; f.stance == asPreemptable && t.Kind == cluster.StartPlanned && t.Spec.Array == nil && own.route.stance != asPreemptable {
		f.book(&own) // it does not run as preemptable across its own protected start: see setAside
		defer f.unbook(&own)
	}
	found, kind, at := f.soonestFor(s, turn)
	if kind == cluster.StartPlanned && !t.protected && t.Spec.Array == nil {
		t.protected, t.limitedAhead = true, len(f.limited)
	}
	// A job that can make room does, even if it is planned to start within the victims' grace.
	if kind == cluster.StartNow || t.Kind != cluster.StartPreempting && (at < t.at || kind == cluster.StartPreempting) {
		t.best, t.Kind, t.at = found, kind, at
		s.rank = turn.rank
		t.Ahead = f.placeInLine(s.entry) - 1
	}
}

func (f *forecaster) soonestFor(s search, turn trialTurn) (slot, cluster.StartKind, instant) {
	found, preempts, fits := f.atOnce(s)
	switch {
	case fits && preempts:
		return found, cluster.StartPreempting, f.at + f.grace()
	case fits:
		return found, cluster.StartNow, f.at
	}
	from, kind := f.at, cluster.StartPlanned
	if begin := turn.Spec.Begin; begin.After(f.now) {
		from, kind = instantOf(begin), cluster.StartRough // nothing is protected for it until then
	}
	if last, closed := f.lastOn[turn.route]; closed && !f.layout.site.Settings.Policy.Backfill {
		from, kind = max(from, last), cluster.StartRough
	}
	if from > f.at {
		found, fits = s.earliest(from, forever)
	} else {
		found, fits = s.soonest(forever)
	}
	if !fits {
		return found, cluster.StartUnknown, forever
	}
	if delay := f.delay(s.pool, &turn.rank); delay > 0 {
		if turn.Spec.Begin.After(f.now) {
			return found, cluster.StartRough, max(found.start, f.at+delay)
		}
		return found, cluster.StartRough, found.start + delay
	}
	return found, kind, found.start
}

func (p *pass) unbook(at *slot) {
	for i := range at.claims {
		var back place.Room
		back.Take(&at.claims[i].Room)
		p.hosts[at.claims[i].Host.Index].line.book(p.at, at.start, at.pad+lengthOf(at.limit), &back)
	}
}

// gap returns the longest of the shorter time limits with which a trial would start now on a route, or 0.
func (f *forecaster) gap(turn trialTurn) cluster.Span {
	shorter := *turn.Spec
	shorter.TimeMin = 0
	fails := func(i int) bool {
		shorter.TimeLimit = cluster.Span(i+1) * suggestionStep
		s, fits := f.searchFor(turn.job, &shorter, turn.route)
		if fits {
			_, _, fits = f.atOnce(s)
		}
		return !fits
	}
	if fails(0) { // as on any full cluster
		return 0
	}
	return cluster.Span(sort.Search(int(min(place.Shortest(turn.Spec)-1, longestSuggestion)/suggestionStep), fails)) * suggestionStep
}

// conclude fills in a trial's forecast once it has had all its turns.
func (s *Scheduler) conclude(t *trial) {
	if t.at != forever {
		t.Start, t.Berth = t.at.time(), berthOf(&t.best)
	}
	takesTurns := false
	switch last := lastStart(t.Spec); {
	case t.Spec.Hold:
		t.Reason = "It is held, and takes its turn once it is released."
	case len(t.Spec.Dependency.Conditions) > 0:
		t.Reason = "It takes its turn once its dependency is met."
	case s.layout.paused():
		t.Reason = s.layout.site.Operations.PauseWords()
	case t.at == forever:
		t.Reason, takesTurns = s.waits().Of(t.job.Job).Reason, true
	case t.at-instantOf(s.now) >= horizon:
		t.Reason, takesTurns = "A job before it has no time limit.", true
	case !last.IsZero() && t.Start.After(last):
		t.Reason, takesTurns = "Unless jobs end early it cannot start in time for its deadline, and is then cancelled.", true
	default:
		return
	}
	if t.Kind, t.Start = cluster.StartUnknown, (time.Time{}); !takesTurns {
		t.Gap = 0
	}
}

func berthOf(at *slot) *cluster.Berth {
	b := &cluster.Berth{Stance: at.route.stance.named(), Partition: at.route.partition, Nodes: len(at.claims)}
	b.Cores, b.Mem, b.GPUs = place.Held(physical(at.claims))
	return b
}
