package sched

import (
	"reflect"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// layout is the site joined with its nodes' states and the grants in force. It never changes, so snapshots share it.
type layout struct {
	site   *cluster.Site
	nodes  []cluster.Node
	logins []cluster.Node
	hosts  []place.Host
	usable []bool // for each host: it takes jobs
	// awaited is the hosts that are silent for now, rising. Starts are still planned on them, or else
	// a restart or a moment's loss of a connection would let other jobs take a protected start's room.
	awaited    []int
	tariffs    map[cluster.PartitionName]cluster.Tariff
	formula    formula
	scratch    []cluster.Size // the sizes that nodes have, rising
	nextChange time.Time      // when a grant, override, reservation or maintenance window begins or ends

	grants        []*entitlement                           // by stance and name
	funded        []bool                                   // for each host: an owner has it
	guestLimits   []cluster.Span                           // for each host
	guestLimitsIn map[cluster.PartitionName][]cluster.Span // the finite ones, rising

	windows      []window
	reservations []*reservation // by start
	reserved     map[cluster.ReservationName][]cluster.NodeName
}

// clock writes a time for people, in the site's zone.
func (l *layout) clock(t time.Time) string {
	return t.In(l.site.Settings.Zone).Format("2 Jan 2006 15:04 MST")
}

// find returns the indexes of the hosts with some names, rising.
func (l *layout) find(names []cluster.NodeName) []int {
	var hosts []int
	for _, name := range names {
		if i, found := slices.BinarySearchFunc(l.nodes, name, func(n cluster.Node, name cluster.NodeName) int { return cluster.CompareNodes(n.Name, name) }); found {
			hosts = append(hosts, i)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// where returns the indexes of the hosts that pass a test, rising.
func (l *layout) where(passes func(*place.Host) bool) []int {
	var hosts []int
	for i := range l.hosts {
		if passes(&l.hosts[i]) {
			hosts = append(hosts, i)
		}
	}
	return hosts
}

// SetSite replaces the site. Attempts on nodes and GPUs that it no longer offers are lost.
func (s *Scheduler) SetSite(now time.Time, site *cluster.Site) {
	s.now = now
	if site.Settings.Policy.FairShareHalfLife != s.layout.site.Settings.Policy.FairShareHalfLife {
		for _, a := range s.associations.all {
			a.usage.Settle(now, s.layout.halfLife())
		}
	}
	before := s.layout
	s.applySite(site)
	s.reviewBars(before.site)
	s.loseAbsentNodes()
	s.leaveWithdrawnGPUs()
	s.requeueSuspended()
	s.blameAbsentNodes(before)
	s.settle()
}

// relayOut follows a change in the nodes' states or hardware.
func (s *Scheduler) relayOut() { s.applySite(s.layout.site) }

// catchUpLayout follows the nodes that have come and gone, all at once: a restart brings every one of them.
func (s *Scheduler) catchUpLayout() {
	if s.layoutBehind {
		s.relayOut()
		s.settle()
	}
}

func (s *Scheduler) applySite(site *cluster.Site) {
	before := s.layout
	s.layout, s.layoutBehind = s.newLayout(site), false
	for _, n := range s.nodes {
		if config, kept := site.Nodes[n.name]; !kept || !config.RunsJobs() {
			n.host = nil
		}
	}
	s.hosts = make([]*node, len(s.layout.hosts))
	for i := range s.hosts {
		s.hosts[i] = s.node(s.layout.nodes[i].Name)
		s.hosts[i].setHost(&s.layout.hosts[i])
	}
	s.grants = nil
	for _, e := range s.layout.grants {
		s.grants = append(s.grants, &grant{entitlement: e, outdated: true})
	}
	s.queue.pools = map[poolKey]*pool{}
	s.plan.loosen()
	s.ledger.setSite(site, s.layout.tariffs)
	s.semi.mostGPUs = s.layout.semiCap()
	if before == nil || !reflect.DeepEqual(before.routing(), s.layout.routing()) {
		s.reroute()
	}
}

func (n *node) setHost(host *place.Host) {
	before := n.host
	n.host, n.load = host, nil
	if before != nil && before.Idle == host.Idle && slices.Equal(before.Node.Hardware.GPUs, host.Node.Hardware.GPUs) &&
		slices.Equal(before.Node.GPUsOut, host.Node.GPUsOut) {
		return
	}
	n.outdated = true
	for i, h := range n.holdings {
		n.holdings[i] = n.holding(h.attempt, h.share)
	}
}

func (s *Scheduler) newLayout(site *cluster.Site) *layout {
	statuses := make(map[cluster.NodeName]cluster.NodeStatus, len(s.nodes))
	for name, n := range s.nodes {
		if n.status != nil {
			statuses[name] = *n.status
		}
	}
	l := &layout{site: site, nodes: site.JoinNodes(statuses), logins: site.JoinLoginNodes(statuses), tariffs: map[cluster.PartitionName]cluster.Tariff{}}
	l.hosts, l.formula = place.Hosts(l.nodes), formulaOf(site, l.nodes)
	for i := range l.nodes {
		node := &l.nodes[i]
		n := s.node(node.Name)
		willing := node.Drain == "" && len(n.strays) == 0
		l.usable = append(l.usable, willing && node.State == cluster.NodeUp)
		if willing && node.State == cluster.NodeSilent && !n.isCutOff() {
			l.awaited = append(l.awaited, i)
		}
		l.scratch = append(l.scratch, node.Scratch)
		l.hosts[i].Overcommit(site)
		l.hosts[i].Withdraw()
	}
	slices.Sort(l.scratch)
	l.scratch = slices.Compact(l.scratch)
	for name := range site.Partitions {
		l.tariffs[name] = site.Tariff(name, l.nodes)
	}
	l.addGrants(s.now)
	l.addWindows(s.now)
	s.addReservations(l)
	return l
}

// routing is all of a layout that decides a job's lanes and rank.
type routing struct {
	qos          map[cluster.QOSName]cluster.QOS
	formula      formula
	maxTimes     map[cluster.PartitionName]cluster.Span
	inDefault    cluster.PartitionName
	scratch      []cluster.Size
	entitlements []entitlement // who may use each, where, and the shares that it brings
	guestLimits  map[cluster.PartitionName][]cluster.Span
	reservations []cluster.Reservation // the active ones
	overQuota    cluster.OverQuotaMode
	caps         cluster.OverQuotaCaps
	required     map[cluster.AllocationKey]bool // the partitions that need an allocation, and the allocations on them
}

func (l *layout) routing() routing {
	policy := &l.site.Settings.Policy
	r := routing{
		qos: l.site.QOS, formula: l.formula, maxTimes: map[cluster.PartitionName]cluster.Span{}, inDefault: l.site.DefaultPartition().Name,
		scratch: l.scratch, guestLimits: l.guestLimitsIn, overQuota: policy.OverQuota, caps: policy.OverQuotaCaps, required: map[cluster.AllocationKey]bool{},
	}
	for name, partition := range l.site.Partitions {
		if r.maxTimes[name] = partition.MaxTime; partition.AllocationRequired {
			r.required[cluster.AllocationKey{Partition: name}] = true
		}
	}
	for key := range l.site.Allocations {
		if r.required[cluster.AllocationKey{Partition: key.Partition}] {
			r.required[key] = true
		}
	}
	for _, e := range l.grants {
		r.entitlements = append(r.entitlements, entitlement{
			Grant: cluster.Grant{Name: e.Name, Facility: e.Facility, Repos: e.Repos}, stance: e.stance, partitions: e.partitions, rgus: e.rgus,
			override: cluster.Override{Name: e.override.Name, Account: e.override.Account},
		})
	}
	for _, reserved := range l.reservations {
		if reserved.active {
			r.reservations = append(r.reservations, cluster.Reservation{Name: reserved.Name, Account: reserved.Account, Partition: reserved.Partition})
		}
	}
	return r
}

// reroute enters every queued job again. Protected starts are kept.
func (s *Scheduler) reroute() {
	for key, l := range s.limits {
		l.follow(s.layout.site.QOS[key.qos])
		s.published.setPressure(key, l.pressure())
	}
	s.renewRanking()
	s.queue = queue{byKey: map[laneKey]*lane{}, pools: s.queue.pools}
	for _, j := range s.jobs {
		j.entries = nil
	}
	s.reenter(func(*job) bool { return true })
}
