package sched

import (
	"maps"
	"slices"

	"allot/cluster"
)

// published is the parts of a snapshot that are kept up to date between snapshots.
type published struct {
	loads           []*cluster.NodeLoad
	gates           *gateMap
	pressures       map[userQOS]pressure
	pressuresShared bool // a snapshot has it, so a change needs a copy
}

func (p *published) setGate(id cluster.JobID, g gate) {
	if g.wait.Code != "" || g.full || g.byTask || g.firstWaiting != nil {
		p.gates = p.gates.with(id, new(g))
	} else if p.gates.get(id) != nil {
		p.gates = p.gates.with(id, nil)
	}
}

func (p *published) setPressure(key userQOS, now pressure) {
	if p.pressures[key] == now {
		return
	}
	if p.pressuresShared || p.pressures == nil {
		shared := p.pressures
		p.pressures, p.pressuresShared = make(map[userQOS]pressure, len(shared)+1), false
		maps.Copy(p.pressures, shared)
	}
	if now != (pressure{}) {
		p.pressures[key] = now
	} else {
		delete(p.pressures, key)
	}
}

// Snapshot returns the cluster as it is. Any goroutine may read it.
func (s *Scheduler) Snapshot() *cluster.Snapshot {
	s.catchUpLayout()
	p := &s.published
	if len(p.loads) != len(s.hosts) || slices.ContainsFunc(s.hosts, func(n *node) bool { return n.load == nil }) {
		p.loads = make([]*cluster.NodeLoad, len(s.hosts))
		for i, n := range s.hosts {
			p.loads[i] = n.view()
		}
	}
	return &cluster.Snapshot{
		Site: s.layout.site, Nodes: s.layout.nodes, Loads: p.loads, Running: len(s.attempts), Pending: s.pending,
		Waits: s.waits(), Reserved: s.layout.reserved, Standings: s.ledger.standings(s.now), LoginNodes: s.layout.logins,
	}
}

func (s *Scheduler) waits() *waits {
	p := &s.published
	p.pressuresShared = true
	return &waits{now: s.now, layout: s.layout, gates: p.gates, pressures: p.pressures, spent: s.ledger.spent, ranking: s.ranking, notes: s.plan.notes}
}

func (n *node) view() *cluster.NodeLoad {
	if n.load == nil {
		n.load = &cluster.NodeLoad{Node: *n.host.Node, CutOff: n.cutOff, Running: make([]*cluster.RunningJob, len(n.holdings))}
		for i := range n.holdings {
			n.load.Running[i] = n.holdings[i].attempt.view()
		}
	}
	return n.load
}

const gateMapWidth = 16

// gateMap is a trie over the digits of job ids. It never changes: with copies the path to an id. Nil is empty.
type gateMap struct {
	gate     *gate
	children [gateMapWidth]*gateMap
}

func (m *gateMap) get(id cluster.JobID) *gate {
	for ; m != nil && id > 0; id /= gateMapWidth {
		m = m.children[id%gateMapWidth]
	}
	if m == nil {
		return nil
	}
	return m.gate
}

func (m *gateMap) with(id cluster.JobID, g *gate) *gateMap {
	var changed gateMap
	if m != nil {
		changed = *m
	}
	if id == 0 {
		changed.gate = g
	} else {
		child := &changed.children[id%gateMapWidth]
		*child = (*child).with(id/gateMapWidth, g)
	}
	if changed == (gateMap{}) {
		return nil
	}
	return &changed
}
