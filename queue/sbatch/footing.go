package sbatch

import (
	"cmp"
	"fmt"
	"slices"

	"allot/cluster"
	"allot/cluster/place"
)

// Footing is the terms on which a job would start now.
type Footing struct {
	Stance     cluster.Stance  `json:"stance" doc:"Its stance where no grant or override gives it a better one"`
	Allocation cluster.Account `json:"allocation,omitempty" doc:"Whose allocation its time is taken from. Left out if it is taken from none"`
	MayOwn     bool            `json:"may_run_as_owner,omitempty" doc:"Its account has a priority grant, and time as an owner is taken from no allocation"`
	MayBorrow  bool            `json:"may_borrow,omitempty" doc:"It is too long for a guest, so it may start on idle funded nodes as preemptable"`
}

func (r *resolver) checkQOSLimits() error {
	qos := r.Site.QOS[r.spec.QOS]
	if gpus := r.layout.totalGPUs(); qos.MaxGPUsPerUser > 0 && gpus > qos.MaxGPUsPerUser {
		return cmp.Or(r.gpusSetting(), r.options.qos.setting).blame(cluster.Invalidf("the job asks for %d GPUs, and QOS %s lets a user hold %d: ask for fewer, or choose another QOS",
			gpus, qos.Name, qos.MaxGPUsPerUser).InField("qos"))
	}
	return nil
}

// footing gives the terms in the partition that the job would go to first, and warns of poor ones in any.
func (r *resolver) footing(first cluster.PartitionName) (*Footing, error) {
	switch {
	case r.spec.Reservation != "":
		return &Footing{Stance: cluster.StanceReservation}, r.checkWithinReservation()
	case r.spec.QOS == cluster.QOSOwner:
		return &Footing{Stance: cluster.StanceOwner}, r.checkWithinGrant()
	}
	f := &Footing{Stance: r.stanceIn(first), MayOwn: r.spec.QOS != cluster.QOSPreemptable && r.ownsNodesIn(first)}
	if f.Stance.Taken() {
		f.Allocation, _ = r.Site.AllocationOf(r.spec.Account, first)
	}
	if r.Site.QOS[r.spec.QOS].MakesPreemptable() {
		return f, nil
	}
	for _, partition := range r.spec.Partitions {
		r.warnOfQuota(partition)
	}
	return f, r.checkGuestLimits(f)
}

func (r *resolver) stanceIn(partition cluster.PartitionName) cluster.Stance {
	return r.Site.Footing(r.spec, partition, r.spentBy(partition) != "")
}

// spentBy returns whose spent allocation puts the job past quota in a partition, if anyone's does.
func (r *resolver) spentBy(partition cluster.PartitionName) cluster.Account {
	for _, standing := range r.Standings {
		if standing.Partition == partition && standing.Account.Includes(r.spec.Account) && standing.SpentAt(r.Now) {
			return standing.Account
		}
	}
	return ""
}

func (r *resolver) warnOfQuota(partition cluster.PartitionName) {
	result := "runs as preemptable, and can be stopped for other jobs"
	if r.stanceIn(partition) == cluster.StanceOverQuota {
		result = "waits behind those within quota" + when(r.Site.Settings.Policy.OverQuotaCaps != cluster.OverQuotaCaps{}, ", and the site caps its size or time")
	}
	result = when(r.ownsNodesIn(partition), "unless it runs as an owner ") + "the job " + result
	if r.Site.LacksAllocation(r.spec.Account, partition) {
		r.warnings.addf(0, "partition %s requires an allocation and %s has none, so %s", partition, r.spec.Account, result)
	} else if payer := r.spentBy(partition); payer != "" {
		r.warnings.addf(0, "%s has used this year's hours on partition %s, so %s", payer, partition, result)
	}
}

// activeOwners returns the owner grants in force, each with what its taper has left of it.
func (r *resolver) activeOwners() []cluster.Grant {
	inForce := cluster.GrantsInForce(cluster.Sorted(r.Site.Grants), cluster.DateOf(r.Now, r.Site.Settings.Zone), cluster.GPUsAmong(r.Nodes))
	return slices.DeleteFunc(inForce, func(g cluster.Grant) bool { return g.Kind != cluster.GrantOwner })
}

// ownGrants returns the owner grants that the job could run under, now or once they begin.
func (r *resolver) ownGrants() []cluster.Grant {
	upcoming := r.Site.UpcomingOwnerGrants(r.spec.Account, r.Now)
	return append(slices.DeleteFunc(r.activeOwners(), func(g cluster.Grant) bool { return !g.Covers(r.spec.Account) }), upcoming...)
}

// checkWithinGrant refuses a job that is kept at home, if no grant of its account is large enough for it.
func (r *resolver) checkWithinGrant() error {
	grants := r.ownGrants()
	if slices.ContainsFunc(grants, r.fitsWithin) {
		return nil
	}
	covered := cluster.CompressNodes(grants[0].Nodes)
	if gpus := grants[0].GPUs; len(gpus) > 0 {
		room := r.partOf(grants[0]).Room
		covered = fmt.Sprintf("%s of %s, with %s and %s", gpus.Words(), covered, cluster.Count(room.Cores, "core"), room.Mem)
	}
	return r.options.qos.refusef("the job does not fit within priority grant %s, which covers %s: ask for less, or choose another QOS", grants[0].Name, covered)
}

func (r *resolver) fitsWithin(g cluster.Grant) bool {
	part := r.partOf(g)
	return r.anyPool(func(h *place.Host) bool { return slices.Contains(g.Nodes, h.Node.Name) }, func(request *place.Request) bool {
		if len(g.GPUs) > 0 {
			return part.Holds(request)
		}
		return request.Place(request.Pool.IdleOffers()) != nil
	})
}

func (r *resolver) partOf(g cluster.Grant) place.Part {
	var own []*place.Host
	for _, host := range r.overcommitted() {
		if slices.Contains(g.Nodes, host.Node.Name) {
			own = append(own, &host)
		}
	}
	return place.PartOf(r.Site, g.GPUs, own)
}

// overcommitted returns the hosts with the cores that the scheduler gives them.
func (r *resolver) overcommitted() []place.Host {
	hosts := place.Hosts(r.Nodes)
	for i := range hosts {
		hosts[i].Overcommit(r.Site)
	}
	return hosts
}

// anyPool reports whether the job's request for some hosts passes a test, in any partition that takes its time limit.
func (r *resolver) anyPool(admits func(*place.Host) bool, passes func(*place.Request) bool) bool {
	hosts := r.overcommitted()
	return slices.ContainsFunc(r.spec.Partitions, func(partition cluster.PartitionName) bool {
		_, tooLong := place.Longest(r.Site, partition, r.spec)
		pool, err := place.NewPool(place.Scope{Site: r.Site, Hosts: hosts, Partition: partition, Tariff: r.vacant().Scope(partition).Tariff, Admits: admits}, r.spec)
		return tooLong == nil && err == nil && passes(new(place.NewRequest(pool, &r.spec.Shape)))
	})
}

// mayBorrow reports whether the job could run on funded nodes that are not wholly its account's, or on those and its own together.
func (r *resolver) mayBorrow(others, own map[cluster.NodeName]bool) bool {
	return r.fitsOn(r.spec, func(h *place.Host) bool { return others[h.Node.Name] }) ||
		r.anyPool(func(h *place.Host) bool { return others[h.Node.Name] || own[h.Node.Name] }, func(request *place.Request) bool {
			spreads := len(request.Place(request.Pool.IdleOffers())) > max(1, len(r.spec.NodeList))
			return spreads && slices.ContainsFunc(request.Pool.Members, func(m place.Member) bool { return others[m.Node.Name] })
		})
}

func (r *resolver) ownsNodesIn(partition cluster.PartitionName) bool {
	owned := map[cluster.NodeName]bool{}
	for _, grant := range r.activeOwners() {
		for i := 0; i < len(grant.Nodes) && grant.Covers(r.spec.Account); i++ {
			owned[grant.Nodes[i]] = true
		}
	}
	return len(owned) > 0 && slices.ContainsFunc(r.Nodes, func(n cluster.Node) bool { return owned[n.Name] && slices.Contains(n.Partitions, partition) })
}

// checkGuestLimits tells a job that is too long to be a guest on some funded nodes what that means for it.
func (r *resolver) checkGuestLimits(f *Footing) error {
	needs, limit := place.Shortest(r.spec), cluster.Unlimited
	passed, others, own := map[cluster.NodeName]cluster.Span{}, map[cluster.NodeName]bool{}, map[cluster.NodeName]bool{}
	for _, grant := range r.activeOwners() {
		for _, name := range grant.Nodes {
			if grant.Covers(r.spec.Account) && len(grant.GPUs) == 0 {
				own[name] = true
				continue
			}
			if old, seen := passed[name]; grant.GuestLimit < needs && (!seen || grant.GuestLimit < old) {
				passed[name] = grant.GuestLimit
			}
			others[name] = true
		}
	}
	isGuestIn := func(p cluster.PartitionName) bool {
		return slices.Contains(r.spec.Partitions, p) && r.stanceIn(p) != cluster.StancePreemptable
	}
	for i := 0; i < len(r.Nodes) && len(passed) > 0; i++ {
		if most, tooLong := passed[r.Nodes[i].Name]; tooLong && slices.ContainsFunc(r.Nodes[i].Partitions, isGuestIn) {
			limit = min(limit, most)
		}
	}
	switch {
	case limit == cluster.Unlimited:
	case !r.spec.NoRequeue:
		if f.MayBorrow = r.mayBorrow(others, own); f.MayBorrow {
			r.warnings.addf(0, "its time limit is over the guest limit of %s, so the job may start on idle funded nodes as preemptable, free of charge; --no-requeue opts out", limit)
		}
	case len(r.ownGrants()) == 0 && !r.fitsOn(r.spec, func(h *place.Host) bool { _, tooLong := passed[h.Node.Name]; return !tooLong }):
		return r.options.requeue.refusef("the job fits only with funded nodes, whose guest limit is %s: ask for less time, or remove the option to run it as preemptable", limit)
	}
	return nil
}
