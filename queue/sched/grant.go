package sched

import (
	"cmp"
	"math"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// entitlement is an active grant or emergency override, measured against its nodes.
type entitlement struct {
	cluster.Grant // zero for an override
	override      cluster.Override
	stance        stance
	hosts         []int // rising
	partitions    []cluster.PartitionName
	neighbours    []int // the other owners that share a node with it, in layout.grants
	rgus          float64
	partial       bool // it is only a Part of its nodes
	place.Part
}

// grant is an entitlement and its use over time.
type grant struct {
	*entitlement
	line     timeline // of a partial entitlement
	outdated bool
	planned  int // protected starts in this pass
}

func (l *layout) addGrants(now time.Time) {
	zone := l.site.Settings.Zone
	all, today := cluster.Sorted(l.site.Grants), cluster.DateOf(now, zone)
	for _, g := range all {
		if stage := g.StageOn(today); stage.Percent > 0 || stage.Phase == cluster.GrantUpcoming {
			l.nextChange = cluster.Earlier(l.nextChange, stage.Last.End(zone))
		}
	}
	active := cluster.GrantsInForce(all, today, cluster.GPUsAmong(l.nodes))
	if !l.nextChange.IsZero() && !l.nextChange.After(now) {
		l.nextChange = now.Add(time.Minute) // a zone's clocks went back across midnight
	}
	l.addOverrides(now)
	l.addOwners(active)
	l.addSemis(active)
	for _, e := range l.grants {
		for _, i := range e.hosts {
			e.partitions = append(e.partitions, l.nodes[i].Partitions...)
		}
		slices.Sort(e.partitions)
		e.partitions = slices.Compact(e.partitions)
	}
}

func (l *layout) addOverrides(now time.Time) {
	const unbounded = 1 << 40
	for _, o := range cluster.Sorted(l.site.Overrides) {
		if o.ApprovedBy != "" {
			l.changesAt(now, o.Starts, o.Ends)
		}
		if o.ActiveAt(now) {
			room := place.Room{Cores: cmp.Or(o.Cores, unbounded), Mem: unbounded, GPUs: [place.MaxModels]int16{int16(min(o.GPUs, math.MaxInt16))}}
			part := place.Part{AnyModel: true, Room: room}
			l.grants = append(l.grants, &entitlement{override: o, stance: asEmergency, partial: true, Part: part, hosts: l.where(func(*place.Host) bool { return true })})
		}
	}
}

func (l *layout) addOwners(active []cluster.Grant) {
	l.funded, l.guestLimits = make([]bool, len(l.hosts)), slices.Repeat([]cluster.Span{cluster.Unlimited}, len(l.hosts))
	owners := map[int][]int{}
	for _, g := range active {
		if g.Kind != cluster.GrantOwner {
			continue
		}
		e, own := l.measure(g, l.find(g.Nodes)), len(l.grants)
		for _, i := range e.hosts {
			l.funded[i], l.hosts[i].Funded, l.guestLimits[i] = true, true, min(l.guestLimits[i], g.GuestLimit)
			for _, other := range owners[i] {
				if !slices.Contains(e.neighbours, other) {
					e.neighbours, l.grants[other].neighbours = append(e.neighbours, other), append(l.grants[other].neighbours, own)
				}
			}
			owners[i] = append(owners[i], own)
		}
		l.grants = append(l.grants, e)
	}
	l.guestLimitsIn = map[cluster.PartitionName][]cluster.Span{}
	for i, limit := range l.guestLimits {
		for _, partition := range l.nodes[i].Partitions {
			if at, found := slices.BinarySearch(l.guestLimitsIn[partition], limit); !found && limit != cluster.Unlimited {
				l.guestLimitsIn[partition] = slices.Insert(l.guestLimitsIn[partition], at, limit)
			}
		}
	}
}

// addSemis measures semi-priority grants against the common nodes: those that they name, or else those with their GPUs.
func (l *layout) addSemis(active []cluster.Grant) {
	for _, g := range active {
		if g.Kind != cluster.GrantSemi {
			continue
		}
		hosts := l.find(g.Nodes)
		if len(g.Nodes) == 0 {
			hosts = l.where(func(h *place.Host) bool {
				return slices.ContainsFunc(g.GPUs, func(c cluster.GPUCount) bool { return slices.Contains(h.Models, l.modelName(c.Model)) })
			})
		}
		e := l.measure(g, slices.DeleteFunc(hosts, func(i int) bool { return l.funded[i] }))
		e.stance, l.grants = asSemi, append(l.grants, e)
	}
}

// semiCap returns the limit.mostGPUs of all semi-priority attempts together.
func (l *layout) semiCap() int {
	common := 0
	for i := range l.hosts {
		if !l.funded[i] {
			common += new(l.hosts[i].Whole()).CountGPUs()
		}
	}
	const slack = 1e-9
	return cmp.Or(int(l.site.Settings.Policy.SemiCap*float64(common)+slack), noGPUs)
}

func (l *layout) modelName(model cluster.GPUModelName) cluster.GPUModelName {
	if found, known := l.site.FindGPUModel(string(model)); known {
		return found.Name
	}
	return model
}

func (l *layout) measure(g cluster.Grant, hosts []int) *entitlement {
	e := &entitlement{Grant: g, stance: asOwner, hosts: hosts, partial: len(g.GPUs) > 0}
	members := make([]*place.Host, len(hosts))
	for at, i := range hosts {
		members[at] = &l.hosts[i]
		for m := 0; !e.partial && m < len(l.hosts[i].Models); m++ {
			e.rgus += float64(l.hosts[i].Whole().GPUs[m]) * l.site.RGU(l.hosts[i].Models[m])
		}
	}
	e.Part = place.PartOf(l.site, g.GPUs, members)
	for i, model := range e.Models {
		e.rgus += float64(e.Room.GPUs[i]) * l.site.RGU(model)
	}
	return e
}

func (e *entitlement) covers(account cluster.Account) bool {
	if e.stance == asEmergency {
		return e.override.Account.Includes(account)
	}
	return e.Covers(account)
}

// counts reports whether an attempt runs under the entitlement.
func (e *entitlement) counts(a *attempt) bool {
	return a.Grant == e.Name && a.Override == e.override.Name && a.Stance == e.stance.named()
}

func (e *entitlement) includes(host *place.Host) bool {
	_, found := slices.BinarySearch(e.hosts, host.Index)
	return found
}

func (l *layout) indexOf(r route) int {
	if r.grant == "" && r.override == "" {
		return -1
	}
	return slices.IndexFunc(l.grants, func(e *entitlement) bool {
		return e.stance == r.stance && e.Name == r.grant && e.override.Name == r.override
	})
}

// entitlement returns what a route runs under, or nil.
func (l *layout) entitlement(r route) *entitlement {
	if at := l.indexOf(r); at >= 0 {
		return l.grants[at]
	}
	return nil
}

func (s *Scheduler) grantOf(r route) *grant {
	if at := s.layout.indexOf(r); at >= 0 {
		return s.grants[at]
	}
	return nil
}

// rewind readies the grant for a pass. The nodes have not been rewound yet.
func (g *grant) rewind(hosts []*node, now instant) {
	if !g.partial {
		return
	}
	if !g.outdated && !slices.ContainsFunc(g.hosts, func(i int) bool { return hosts[i].outdated }) {
		g.line.rewind()
		return
	}
	var releases []step
	for _, i := range g.hosts {
		for _, h := range hosts[i].holdings {
			if g.counts(h.attempt) {
				releases = append(releases, step{h.attempt.releaseAt(now), g.Use(hosts[i].host, &h.room)})
			}
		}
	}
	g.line.reset(g.Room, releases)
	g.outdated = false
}
