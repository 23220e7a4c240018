package sched

import (
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// closure is nodes that are closed for a period, for maintenance or to all but a reservation.
type closure struct {
	hosts        []int // rising
	starts, ends time.Time
}

func (c *closure) includes(host *place.Host) bool {
	_, found := slices.BinarySearch(c.hosts, host.Index)
	return found
}

func (c *closure) overlaps(from, until time.Time) bool {
	return c.starts.Before(until) && from.Before(c.ends)
}

// window is a maintenance window that has not ended.
type window struct {
	cluster.Maintenance
	closure
}

// changesAt notes the instants after now at which the layout must be made again.
func (l *layout) changesAt(now time.Time, instants ...time.Time) {
	for _, at := range instants {
		if at.After(now) {
			l.nextChange = cluster.Earlier(l.nextChange, at)
		}
	}
}

func (l *layout) addWindows(now time.Time) {
	for _, m := range cluster.Sorted(l.site.Maintenance) {
		if m.Ends.After(now) && m.Ends.After(m.Starts) {
			hosts := l.find(m.Nodes)
			if len(m.Nodes) == 0 {
				hosts = l.where(func(*place.Host) bool { return true })
			}
			l.windows = append(l.windows, window{m, closure{hosts, m.Starts, m.Ends}})
			l.changesAt(now, m.Starts, m.Ends)
		}
	}
}

// underMaintenance reports whether a window closes a host at any time in a period.
func (l *layout) underMaintenance(host *place.Host, from, until time.Time) bool {
	return slices.ContainsFunc(l.windows, func(w window) bool { return w.overlaps(from, until) && w.includes(host) })
}

// prepare brings the timelines to what the stance in turn must see. They start with the attempts that cannot be preempted.
// A job that may preempt plans as if its possible victims were gone; the rest of them are added when it matters.
func (p *pass) prepare() {
	if closed := p.stance.keepsOffReserved(); closed != p.reservedClosed {
		p.reservedClosed = closed
		p.closeReserved(closed)
	}
	switch st := p.stance.named(); {
	case p.loose == 0:
	case !st.Preempts():
		for _, n := range p.hosts {
			p.showLoose(n)
		}
	case p.stance == asReservation:
		for _, r := range p.layout.reservations {
			for i := 0; r.active && i < len(r.hosts); i++ {
				p.showYoung(p.hosts[r.hosts[i]])
			}
		}
	case st.WaitsForMinRun():
		for _, n := range p.hosts {
			p.showYoung(n)
		}
	}
}

// take books an amount for what is left of a closure's period.
func (p *pass) take(line *timeline, c *closure, amount *place.Room) {
	from := max(p.at, instantOf(c.starts))
	if length := instantOf(c.ends) - from; length > 0 {
		line.book(p.at, from, length, amount)
	}
}

// closeNodes keeps every job out of maintenance windows, and off awaited nodes until those would be given up.
func (p *pass) closeNodes() {
	for i := range p.layout.windows {
		c := &p.layout.windows[i].closure
		for _, host := range c.hosts {
			p.shut(p.hosts[host], c)
		}
	}
	for _, host := range p.layout.awaited {
		n := p.hosts[host]
		p.shut(n, &closure{starts: p.now, ends: cluster.Later(p.lostAt(n), (p.at + 1).time())})
	}
}

func (p *pass) shut(n *node, c *closure) {
	twice := n.host.Idle // so that no eviction seems to make room
	twice.Add(&n.host.Idle)
	p.take(&n.line, c, &twice)
}

// closeReserved books the reservations' nodes, or gives them back.
func (p *pass) closeReserved(closed bool) {
	for _, r := range p.layout.reservations {
		g := p.grantOf(route{stance: asOwner, grant: r.Grant})
		for _, host := range r.hosts {
			n := p.hosts[host]
			amount := n.host.Idle
			if !closed {
				amount = place.Room{}
				amount.Take(&n.host.Idle)
			}
			p.take(&n.line, &r.closure, &amount)
			if g != nil && g.partial {
				p.take(&g.line, &r.closure, new(g.Use(n.host, &amount)))
			}
		}
	}
}

// showYoung books a node's preemptable attempts until each has run for long enough to be a victim.
func (p *pass) showYoung(n *node) {
	if n.line.hidden == (place.Room{}) || n.youngIn == p.number {
		return
	}
	n.youngIn = p.number
	minRun := instant(p.layout.site.Settings.Policy.PreemptMinRun.Duration().Milliseconds())
	for i := range n.holdings {
		h := &n.holdings[i]
		ripe := instantOf(h.attempt.StartedAt) + minRun
		if ripe <= p.at || !h.attempt.isLoose() || p.leaving(h.attempt) {
			continue
		}
		h.shownIn, h.shownUntil = p.number, min(ripe, h.attempt.releaseAt(p.at))
		p.plan.ripeAt = cluster.Earlier(p.plan.ripeAt, h.shownUntil.time())
		n.line.book(p.at, p.at, h.shownUntil-p.at, &h.room)
		n.line.hidden.Take(&h.room)
	}
}

// showLoose books all that is left of a node's preemptable attempts.
func (p *pass) showLoose(n *node) {
	if n.line.loose == (place.Room{}) || n.looseIn == p.number {
		return
	}
	n.looseIn, n.line.hidden = p.number, place.Room{}
	for i := range n.holdings {
		h, from := &n.holdings[i], p.at
		if h.shownIn == p.number {
			from = h.shownUntil
		}
		if until := h.attempt.releaseAt(p.at); h.counted && until > from {
			n.line.book(p.at, from, until-from, &h.room)
		}
	}
}
