package portal

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"allot/cluster"
)

// room is the nodes that a reservation could have for the rest of its period, by the scheduler's rules.
type room struct {
	cluster.Reservation
	snapshot *cluster.Snapshot
	site     *cluster.Site // the one that is being changed, which the snapshot's can lag
	period   cluster.Period
	suitable []cluster.Node // those of the right partition, model and owner
	unusable int            // how many of those are down, drained, or closed for all of the period
	nodes    []cluster.Node // those of the rest that no other reservation has
	most     int            // how many of those it can have at once
}

func (p *Portal) roomFor(site *cluster.Site, r cluster.Reservation) room {
	now := p.present()
	m := room{Reservation: r, snapshot: p.backend.Snapshot(), site: site, period: cluster.Period{From: cluster.Later(r.Starts, now), Until: r.Ends}}
	m.suitable = m.suitableFor(r)
	taken, owed, entitledGPUs := m.others()
	for _, node := range m.suitable {
		switch {
		case node.Drain != "" || node.State == cluster.NodeDown && !r.Starts.After(now) || m.closedThroughout(node.Name):
			m.unusable++
		case !taken[node.Name]:
			m.nodes = append(m.nodes, node)
		}
	}
	m.most = len(m.nodes)
	if len(site.Grants[r.Grant].GPUs) > 0 {
		m.most = wholeNodesWithin(m.nodes, entitledGPUs)
	}
	m.most = max(0, m.most-owed)
	return m
}

// suitableFor keeps a reservation that has all its nodes to their kinds, as the scheduler does.
func (m room) suitableFor(r cluster.Reservation) []cluster.Node {
	zone, funded := m.site.Settings.Zone, map[cluster.NodeName]bool{}
	for _, g := range m.site.Grants {
		if g.Kind == cluster.GrantOwner && r.Overlaps(cluster.Period{From: g.Starts.Start(zone), Until: g.LastPriorityDay().End(zone)}) && (r.Grant == "" || r.Grant == g.Name) {
			for _, name := range g.Nodes {
				funded[name] = true
			}
		}
	}
	var kinds []NodeKind
	if held := m.snapshot.Reserved[r.Name]; len(held) == m.snapshot.Site.Reservations[r.Name].NodeCount {
		for _, name := range held {
			if load, exists := m.snapshot.Load(name); exists {
				kinds = append(kinds, kindOf(load.Hardware))
			}
		}
	}
	return slices.DeleteFunc(nodesOf(m.snapshot, r.Partition), func(node cluster.Node) bool {
		hasModel := r.GPUModel == "" || slices.ContainsFunc(node.Hardware.GPUs, func(gpu cluster.GPU) bool { return gpu.Model == r.GPUModel })
		return !hasModel || funded[node.Name] != (r.Grant != "") || kinds != nil && !slices.ContainsFunc(kinds, kindOf(node.Hardware).equals)
	})
}

// others returns the nodes of the reservations that overlap this one, how many more of ours they are owed, and what they leave of the entitlement.
func (m room) others() (taken map[cluster.NodeName]bool, owed, entitledGPUs int) {
	taken, entitledGPUs = map[cluster.NodeName]bool{}, m.site.Grants[m.Grant].GPUs.Total()
	ours := map[cluster.NodeName]bool{}
	for _, node := range m.suitable {
		ours[node.Name] = true
	}
	for _, other := range m.site.Reservations {
		if other.Name == m.Name || other.Proposed || !other.Overlaps(m.period) {
			continue
		}
		held := m.snapshot.Reserved[other.Name]
		for _, name := range held {
			taken[name] = true
			if load, exists := m.snapshot.Load(name); exists && other.Grant == m.Grant {
				entitledGPUs -= len(load.Hardware.GPUs)
			}
		}
		if short := other.NodeCount - len(held); short > 0 && slices.ContainsFunc(m.suitableFor(other), func(node cluster.Node) bool { return ours[node.Name] }) {
			owed += short
		}
	}
	return taken, owed, entitledGPUs
}

func wholeNodesWithin(nodes []cluster.Node, gpus int) int {
	bySize := slices.SortedFunc(slices.Values(nodes), func(a, b cluster.Node) int { return len(a.Hardware.GPUs) - len(b.Hardware.GPUs) })
	for i, node := range bySize {
		if gpus -= len(node.Hardware.GPUs); gpus < 0 {
			return i
		}
	}
	return len(nodes)
}

func (m room) closedThroughout(node cluster.NodeName) bool {
	for _, window := range m.site.Maintenance {
		if !window.Starts.After(m.period.From) && !window.Ends.Before(m.period.Until) && window.Closes(node) {
			return true
		}
	}
	return false
}

// check refuses a reservation that cannot have all its nodes, and says what stands in the way.
func (m room) check() error {
	if m.NodeCount <= m.most {
		return nil
	}
	whose, with := "common", ""
	if m.Grant != "" {
		whose = string(m.Grant)
	}
	if m.GPUModel != "" {
		with = " with " + string(m.GPUModel)
	}
	why := fmt.Sprintf("partition %s has %s%s in that period", m.Partition, cluster.Count(len(m.suitable), whose+" node"), with)
	add := func(n int, words string) {
		if n > 0 {
			why += fmt.Sprintf(", less %d %s", n, words)
		}
	}
	add(m.unusable, "down, drained or in maintenance")
	add(len(m.suitable)-m.unusable-len(m.nodes), "reserved by others")
	if m.Grant == "" {
		add(len(m.nodes)-m.most, "owed to other reservations")
	} else {
		add(len(m.nodes)-m.most, "beyond what is left of the entitlement")
	}
	if m.most == 0 {
		return cluster.Conflictf("no node can be reserved: %s", why).InField("node_count")
	}
	return cluster.Conflictf("only %s can be reserved: %s", cluster.Count(m.most, "node"), why).InField("node_count")
}

// ReservationCost is what the rest of a reservation costs. It is a range where it may get nodes of different rates.
type ReservationCost struct {
	Least, Most float64
	Unit        cluster.ChargeUnit
}

// Words writes the cost with its unit.
func (c ReservationCost) Words() string {
	if c.Most-c.Least < 0.005 {
		return cluster.FormatHours(c.Most) + " " + c.Unit.Words()
	}
	return cluster.FormatHours(c.Least) + " to " + cluster.FormatHours(c.Most) + " " + c.Unit.Words()
}

func (m room) cost() ReservationCost {
	tariff := m.site.Tariff(m.Partition, m.snapshot.Nodes)
	cost := ReservationCost{Unit: tariff.Unit}
	if m.Grant != "" {
		return cost
	}
	held := m.snapshot.Reserved[m.Name]
	var rates []float64
	for _, node := range m.nodes {
		if len(held) != m.NodeCount || slices.Contains(held, node.Name) {
			rates = append(rates, wholeNodeRate(tariff, node.Hardware))
		}
	}
	slices.Sort(rates)
	hours := m.period.Until.Sub(m.period.From).Hours()
	for i := range min(m.NodeCount, len(rates)) {
		cost.Least, cost.Most = cost.Least+hours*rates[i], cost.Most+hours*rates[len(rates)-1-i]
	}
	return cost
}

// cautions says what may keep the reservation short of nodes for a part of its period.
func (m room) cautions() (sentences []string) {
	zone := m.site.Settings.Zone
	for _, window := range cluster.Sorted(m.site.Maintenance) {
		open := slices.DeleteFunc(slices.Clone(m.nodes), func(node cluster.Node) bool { return window.Closes(node.Name) })
		if window.Overlaps(m.period) && len(open) < min(m.NodeCount, len(m.nodes)) {
			sentences = append(sentences, fmt.Sprintf("Maintenance leaves it short of nodes from %s to %s.", clockWords(window.Starts, zone), clockWords(window.Ends, zone)))
		}
	}
	frees := make([]time.Time, len(m.nodes))
	for i, node := range m.nodes {
		load, _ := m.snapshot.Load(node.Name)
		for _, running := range load.Running {
			if a := running.Attempt; a.Stance != cluster.StancePreemptable && a.Reservation != m.Name {
				frees[i] = cluster.Later(frees[i], dueAt(a))
			}
		}
	}
	if slices.SortFunc(frees, time.Time.Compare); m.NodeCount <= len(frees) && frees[m.NodeCount-1].After(m.period.From) {
		until := slices.MinFunc([]time.Time{frees[m.NodeCount-1], m.period.Until}, time.Time.Compare)
		sentences = append(sentences, fmt.Sprintf("Jobs that run now may keep it short of nodes until %s. It does not pay for a node that it has yet to get.", clockWords(until, zone)))
	}
	return sentences
}

// overspending sets each calendar year's part of a cost against that year's hours, since an allocation renews.
func (m room) overspending(cost float64, balance Balance, thisYear cluster.Year) (sentences []string) {
	zone := m.site.Settings.Zone
	for year := cluster.YearOf(m.period.From, zone); year.Period(zone).From.Before(m.period.Until); year++ {
		whole := year.Period(zone)
		within := cluster.Earlier(whole.Until, m.period.Until).Sub(cluster.Later(whole.From, m.period.From))
		hours, when := *balance.Left, "left this year"
		if year != thisYear {
			hours, when = min(*cmp.Or(balance.Hours, balance.FacilityHours), *cmp.Or(balance.FacilityHours, balance.Hours)), fmt.Sprint("for ", year)
		}
		if cost*within.Hours()/m.period.Until.Sub(m.period.From).Hours() > hours {
			sentences = append(sentences, fmt.Sprintf("It costs more than %s has %s, so that account's other jobs would be past quota.", m.Account, when))
		}
	}
	return sentences
}

func (m room) quote() ReservationQuote {
	return ReservationQuote{Reservation: m.Reservation, Available: m.most, Cost: m.cost(), Cautions: m.cautions()}
}
