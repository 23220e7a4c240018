package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// reservation is an approved reservation that has not ended, with its nodes in one layout.
type reservation struct {
	cluster.Reservation
	closure
	active bool
}

// assignment is the nodes that a reservation has been given.
type assignment struct {
	nodes []cluster.NodeName
	// kinds is the hardware that it had when it first had all its nodes. From then on it takes no other.
	kinds []kind
	terms map[cluster.NodeName]cluster.ReservedNode // the open ones
}

// kind is equal for nodes that can stand in for each other.
type kind struct {
	cores int
	gib   int // rounded: equal machines differ by a little
	gpus  string
}

func kindOf(host *place.Host) kind {
	hardware := &host.Node.Hardware
	return kind{hardware.Cores, int(hardware.Mem.GiB() + 0.5), hardware.GPUCounts().String()}
}

// assignments is every reservation's.
type assignments struct {
	byName map[cluster.ReservationName]*assignment
	layout *layout // that they were last made for
	// blocked says that a reservation waits for other jobs to leave a node, so that any job's end may offer a better one.
	blocked bool
}

func (a *assignments) of(name cluster.ReservationName) *assignment {
	if a.byName[name] == nil {
		a.byName[name] = &assignment{terms: map[cluster.NodeName]cluster.ReservedNode{}}
	}
	return a.byName[name]
}

func (s *Scheduler) restoreTerms(terms []cluster.ReservedNode) {
	for _, term := range terms {
		a := s.assignments.of(term.Reservation)
		a.nodes, a.terms[term.Node] = append(a.nodes, term.Node), term
		s.ledger.open(s.now, payerOf(term), term.Rate.PerHour, term.From)
	}
}

func (s *Scheduler) addReservations(l *layout) {
	l.reserved = map[cluster.ReservationName][]cluster.NodeName{}
	for _, value := range cluster.Sorted(l.site.Reservations) {
		if value.Proposed || !value.Ends.After(s.now) {
			continue
		}
		r := &reservation{value, closure{l.find(s.assignments.of(value.Name).nodes), value.Starts, value.Ends}, value.ActiveAt(s.now)}
		for _, i := range r.hosts {
			l.hosts[i].Funded = true // so that the jobs that may use it do so last
			l.reserved[r.Name] = append(l.reserved[r.Name], l.nodes[i].Name)
		}
		l.reservations = append(l.reservations, r)
		l.changesAt(s.now, r.Starts, r.Ends)
	}
	slices.SortStableFunc(l.reservations, func(a, b *reservation) int { return a.Starts.Compare(b.Starts) })
}

func (l *layout) reservation(name cluster.ReservationName) *reservation {
	if at := slices.IndexFunc(l.reservations, func(r *reservation) bool { return r.Name == name }); at >= 0 {
		return l.reservations[at]
	}
	return nil
}

// tendReservations gives each reservation the best nodes that it can have, and keeps its record.
func (s *Scheduler) tendReservations() {
	all := &s.assignments
	if len(all.byName) == 0 || all.layout == s.layout && !all.blocked {
		return
	}
	all.blocked = false
	for _, name := range slices.Sorted(maps.Keys(all.byName)) {
		if s.layout.reservation(name) == nil {
			s.closeTerms(all.byName[name], cluster.Earlier(s.layout.site.Reservations[name].Ends, s.now), func(cluster.ReservedNode) bool { return true })
			delete(all.byName, name)
		}
	}
	moved := false
	for i, r := range s.layout.reservations {
		a, picks := all.of(r.Name), s.pickNodes(r, s.layout.reservations[:i])
		a.nodes = nil
		for _, pick := range picks {
			a.nodes = append(a.nodes, pick.Node.Name)
			all.blocked = all.blocked || pick.fitness == occupied || pick.fitness == diminished
		}
		if len(picks) == r.NodeCount && a.kinds == nil {
			for _, pick := range picks {
				a.kinds = append(a.kinds, kindOf(pick.Host))
			}
		}
		moved = moved || !slices.Equal(r.hosts, s.layout.find(a.nodes))
		s.record(r, a, picks)
	}
	if moved {
		s.relayOut()
	}
	all.layout = s.layout
}

// fitness is how well a node suits a reservation. Lower is better.
type fitness int

const (
	ready      fitness = iota
	closing            // it has maintenance in the period
	diminished         // it has GPUs out of service
	occupied           // other jobs will still be on it
	unreached          // it is silent
)

type pick struct {
	*place.Host
	fitness fitness
	fresh   int // 0 if the reservation has it already
	unused  int // 0 if one of the reservation's jobs runs on it
	freeAt  instant
}

// pickNodes chooses a reservation's nodes. It keeps those it has unless there are better. Before is those that begin earlier.
func (s *Scheduler) pickNodes(r *reservation, before []*reservation) []pick {
	a, from := s.assignments.of(r.Name), cluster.Later(r.Starts, s.now)
	allowed, within := s.layout.reservable(r, from)
	var picks []pick
	taken := s.takenFrom(r, before, within)
	for _, i := range allowed {
		host := &s.layout.hosts[i]
		has := slices.Contains(a.nodes, host.Node.Name)
		equal := has || a.kinds == nil || slices.Contains(a.kinds, kindOf(host))
		if sooner, isTaken := taken[host.Node.Name]; equal && (!isTaken || has && !sooner) {
			picks = append(picks, s.judgeNode(r, host, from, has))
		}
	}
	slices.SortStableFunc(picks, func(a, b pick) int {
		return cmp.Or(cmp.Compare(a.fitness, b.fitness), a.fresh-b.fresh, a.unused-b.unused, cmp.Compare(a.freeAt, b.freeAt))
	})
	chosen := picks[:0]
	for _, p := range picks {
		if len(chosen) < r.NodeCount && (within == nil || within.spend(p.Host)) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// takenFrom returns the nodes of the reservations that overlap r, and for each whether that one begins earlier.
// What those take from the same entitlement is spent.
func (s *Scheduler) takenFrom(r *reservation, before []*reservation, within *entitlement) map[cluster.NodeName]bool {
	taken := map[cluster.NodeName]bool{}
	for _, other := range s.layout.reservations {
		if other == r || !other.overlaps(r.Starts, r.Ends) {
			continue
		}
		sooner := slices.Contains(before, other)
		for _, i := range s.layout.find(s.assignments.of(other.Name).nodes) {
			name := s.layout.nodes[i].Name
			taken[name] = taken[name] || sooner
			if sooner && within != nil && other.Grant == r.Grant {
				within.spend(&s.layout.hosts[i])
			}
		}
	}
	return taken
}

// spend takes a whole host out of a private copy of a partial entitlement, if that much is left.
func (e *entitlement) spend(host *place.Host) bool {
	used := e.Use(host, &host.Idle)
	if !e.Room.Covers(&used) || used.CountGPUs() < host.Idle.CountGPUs() {
		return false
	}
	e.Room.Take(&used)
	return true
}

// reservable returns the hosts that a reservation may have from an instant on, and its entitlement if that is partial.
func (l *layout) reservable(r *reservation, from time.Time) (hosts []int, within *entitlement) {
	zone := l.site.Settings.Zone
	own, funded := map[cluster.NodeName]bool{}, map[cluster.NodeName]bool{}
	for _, g := range l.site.Grants {
		if g.Kind != cluster.GrantOwner || !g.Starts.Start(zone).Before(r.Ends) || !g.LastPriorityDay().End(zone).After(from) {
			continue
		}
		isOwn := g.Name == r.Grant && g.Facility == r.Account.Facility() && g.PhaseAt(from, zone).InTerm()
		for _, name := range g.Nodes {
			funded[name], own[name] = true, own[name] || isOwn
		}
		if isOwn && len(g.GPUs) > 0 {
			within = l.measure(g, l.find(g.Nodes))
		}
	}
	return l.where(func(h *place.Host) bool {
		name := h.Node.Name
		return (own[name] || r.Grant == "" && !funded[name]) && slices.Contains(h.Node.Partitions, r.Partition) &&
			(r.GPUModel == "" || slices.Contains(h.Models, r.GPUModel)) &&
			h.Node.State != cluster.NodeDown && h.Node.Drain == "" && !l.underMaintenance(h, from, from.Add(time.Millisecond))
	}), within
}

func (s *Scheduler) judgeNode(r *reservation, host *place.Host, from time.Time, has bool) pick {
	p := pick{Host: host, unused: 1}
	for _, h := range s.hosts[host.Index].holdings {
		if h.attempt.Reservation == r.Name {
			p.unused = 0
		} else if !h.attempt.isLoose() {
			p.freeAt = max(p.freeAt, h.attempt.releaseAt(instantOf(s.now)))
		}
	}
	if !has {
		p.fresh = 1
	}
	switch {
	case !has && !s.layout.usable[host.Index]:
		p.fitness = unreached
	case p.freeAt > instantOf(from):
		p.fitness = occupied
	case host.Diminished():
		p.fitness = diminished
	case s.layout.underMaintenance(host, from, r.Ends):
		p.fitness = closing
	}
	return p
}

// record ends the terms of the nodes that a reservation has lost, and begins one for each that it can now use.
func (s *Scheduler) record(r *reservation, a *assignment, picks []pick) {
	s.closeTerms(a, s.now, func(term cluster.ReservedNode) bool {
		return !r.active || !slices.Contains(a.nodes, term.Node) || term.Account != r.Account || term.Partition != r.Partition
	})
	for _, p := range picks {
		if _, open := a.terms[p.Node.Name]; open || !r.active || p.fitness >= occupied || !s.layout.usable[p.Index] {
			continue
		}
		hardware := &p.Node.Hardware
		term := cluster.ReservedNode{
			Reservation: r.Name, Node: p.Node.Name, From: s.now, Account: r.Account, Partition: r.Partition,
			Rate: s.layout.tariffs[r.Partition].Rate(hardware.Cores, hardware.Mem, hardware.GPUCounts()),
		}
		if r.Grant != "" {
			term.Rate.PerHour = 0
		}
		a.terms[term.Node], s.changes.reserved = term, append(s.changes.reserved, term)
		s.ledger.open(s.now, payerOf(term), term.Rate.PerHour, term.From)
	}
}

func (s *Scheduler) closeTerms(a *assignment, at time.Time, ends func(cluster.ReservedNode) bool) {
	for _, term := range cluster.Sorted(a.terms) {
		if ends(term) {
			term.Until = cluster.Later(at, term.From)
			delete(a.terms, term.Node)
			s.changes.reserved = append(s.changes.reserved, term)
			s.ledger.close(s.now, payerOf(term), term.Rate.PerHour, term.From, term.Until)
		}
	}
}

// checkReservation refuses a job for a reservation that it could never run in.
func (l *layout) checkReservation(now time.Time, spec *cluster.JobSpec) error {
	switch r, exists := l.site.Reservations[spec.Reservation]; {
	case spec.Reservation == "":
	case !exists:
		return cluster.Invalidf("there is no reservation %s", spec.Reservation)
	case !r.Covers(spec.Account):
		return cluster.Invalidf("reservation %s is for account %s, not %s: set --account", r.Name, r.Account, spec.Account)
	case !r.Ends.After(now):
		return cluster.Invalidf("reservation %s ended on %s", r.Name, l.clock(r.Ends))
	}
	return nil
}
