package slurm

import (
	"cmp"
	"slices"

	"allot/cluster"
)

// refreshView works out again the parts of the snapshot that have changed, and reports whether there were any.
func (b *batch) refreshView() (changed bool, err error) {
	if standings := b.view.Standings; len(standings) > 0 && cluster.YearOf(standings[0].AsOf, b.site.Settings.Zone) != cluster.YearOf(b.now, b.site.Settings.Zone) {
		b.stale.standings = true
	}
	stale := b.stale
	b.view.Site, b.view.Nodes, b.view.Reserved, b.stale = b.site, b.nodes, b.reserved, parts{}
	if stale.loads {
		b.viewLoads()
	}
	if stale.waits {
		previous, _ := b.view.Waits.(waits)
		all := make(waits, len(previous))
		for f := range b.each {
			if f.wait != nil {
				all[f.ID] = f.wait
			}
		}
		b.view.Waits = all
	}
	if stale.standings {
		b.view.Standings, err = b.standings()
	}
	return stale != parts{}, err
}

func (m *mirror) viewLoads() {
	v := &m.view
	v.Loads, v.Running, v.Pending = make([]*cluster.NodeLoad, len(m.nodes)), 0, 0
	for i, node := range m.nodes {
		v.Loads[i] = &cluster.NodeLoad{Node: node}
	}
	for _, a := range cluster.Sorted(m.attempts) {
		if !a.holdsNodes() {
			continue
		}
		running := &cluster.RunningJob{Job: a.job.Job, Attempt: a.Attempt}
		running.Attempt.Shares = slices.Clone(a.Shares)
		for j, share := range a.Shares {
			if i, found := m.node(share.Node); found {
				running.Attempt.Shares[j].GPUs = presentNames(share, m.nodes[i].Hardware.GPUs)
				v.Loads[i].Running = append(v.Loads[i].Running, running)
			}
		}
		v.Running++
	}
	for _, f := range m.jobs {
		if f.Array != nil {
			v.Pending += f.Array.Pending
		} else if f.State == cluster.Pending {
			v.Pending++
		}
	}
	agents := map[cluster.NodeName]cluster.NodeStatus{}
	for name, report := range m.agents {
		agents[name] = cluster.NodeStatus{Name: name, State: cluster.NodeUp, Report: report}
	}
	v.LoginNodes = m.site.JoinLoginNodes(agents)
}

// presentNames gives their own names to the GPUs of an attempt that began before its node had an agent.
func presentNames(share cluster.Share, present []cluster.GPU) []cluster.GPUUUID {
	if len(share.GPUs) == 0 || slices.ContainsFunc(present, func(gpu cluster.GPU) bool { return gpu.UUID == share.GPUs[0] }) {
		return share.GPUs
	}
	names := slices.Clone(share.GPUs)
	for i, gpu := range present {
		if at := slices.Index(names, placeOf(share.Node, i)); at >= 0 {
			names[at] = gpu.UUID
		}
	}
	return names
}

// standings counts each allocation's use from the same sums as the pages' hours.
func (b *batch) standings() ([]cluster.Standing, error) {
	if len(b.site.Allocations) == 0 {
		return nil, nil
	}
	year := cluster.YearOf(b.now, b.site.Settings.Zone)
	spent, err := b.tx.Spent(year)
	if err != nil {
		return nil, err
	}
	byKey := map[cluster.AllocationKey]cluster.Standing{}
	count := func(account cluster.Account, partition cluster.PartitionName, used float64, rate cluster.Rate) {
		for _, payer := range account.Payers() {
			key := cluster.AllocationKey{Account: payer, Partition: partition}
			if _, exists := b.site.Allocations[key]; exists && rate.Unit == b.tariff(partition).Unit {
				byKey[key] = cluster.Standing{Used: byKey[key].Used + used, PerHour: byKey[key].PerHour + rate.PerHour}
			}
		}
	}
	for key, used := range spent {
		count(key.Account, key.Partition, used, cluster.Rate{Unit: key.Unit})
	}
	newYear := year.Period(b.site.Settings.Zone).From
	for _, a := range b.attempts {
		if a.Stance.Taken() {
			count(a.job.Spec.Account, a.Partition, a.Taken(newYear, b.now), a.Rate)
		}
	}
	for _, term := range b.terms {
		count(term.Account, term.Partition, term.Taken(newYear, b.now), term.Rate)
	}
	var standings []cluster.Standing
	for key, allocation := range b.site.Allocations {
		standings = append(standings, cluster.Standing{Allocation: allocation, Used: byKey[key].Used, PerHour: byKey[key].PerHour, AsOf: b.now})
	}
	slices.SortFunc(standings, func(a, b cluster.Standing) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Partition, b.Partition))
	})
	return standings, nil
}
