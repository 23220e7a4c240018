package slurm

import (
	"cmp"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

func (m *mirror) restorePromises(tx *store.Tx, _ time.Time) error {
	open, err := tx.OpenPromises()
	if err != nil {
		return err
	}
	for _, clock := range open {
		m.clocks[clock.Grant] = &clock
	}
	m.lastPromise, err = tx.LastPromiseID()
	return err
}

// ownerGrants returns those that give priority today, with what each covers.
func ownerGrants(site *cluster.Site, nodes []cluster.Node, now time.Time) []cluster.Grant {
	inForce := cluster.GrantsInForce(cluster.Sorted(site.Grants), cluster.DateOf(now, site.Settings.Zone), cluster.GPUsAmong(nodes))
	return slices.DeleteFunc(inForce, func(g cluster.Grant) bool { return g.Kind != cluster.GrantOwner })
}

// tendPromises runs each owner's clock for its first job that takes its turn, while that is within the entitlement.
func (b *batch) tendPromises() error {
	if len(b.site.Grants)+len(b.clocks) == 0 {
		return nil
	}
	firsts, owed := b.firstOwners(), map[cluster.GrantName]bool{}
	for _, grant := range ownerGrants(b.site, b.nodes, b.now) {
		if first := firsts[grant.Name]; first != nil && b.hasRoom(grant, first.wait) {
			if err := b.runClock(grant, first); err != nil {
				return err
			}
			owed[grant.Name] = true
		}
	}
	for name, clock := range b.clocks {
		if !owed[name] {
			if err := b.stopClock(clock, b.now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mirror) firstOwners() map[cluster.GrantName]*followed {
	firsts := map[cluster.GrantName]*followed{}
	for f := range m.each {
		if f.wait == nil || f.wait.footing.Stance != cluster.StanceOwner || !m.isListed(f) || !f.wait.takesTurn() {
			continue
		}
		grant := f.wait.footing.Grant
		if best := firsts[grant]; best == nil || cmp.Or(cmp.Compare(best.wait.priority, f.wait.priority), cmp.Compare(f.ID, best.ID)) < 0 {
			firsts[grant] = f
		}
	}
	return firsts
}

// hasRoom reports whether a job fits in what the owner's own jobs leave of a grant.
func (m *mirror) hasRoom(grant cluster.Grant, job *waiting) bool {
	gpus, cores := grant.Entitled(cluster.GPUsAmong(m.nodes)).Total()-job.gpus, -job.cores
	for _, name := range grant.Nodes {
		cores += m.site.Nodes[name].Cores
	}
	for _, a := range m.attempts {
		for i := 0; a.Grant == grant.Name && a.holdsNodes() && i < len(a.Shares); i++ {
			gpus, cores = gpus-len(a.Shares[i].GPUs), cores-a.Shares[i].Cores
		}
	}
	return gpus >= 0 && cores >= 0
}

func (b *batch) runClock(grant cluster.Grant, f *followed) (err error) {
	clock := b.clocks[grant.Name]
	if clock != nil && clock.Job != f.ID {
		if err := b.stopClock(clock, b.now); err != nil {
			return err
		}
		clock = nil
	}
	if clock == nil {
		if clock, err = b.startClock(grant, f.ID, f.wait.eligible, b.now); err != nil {
			return err
		}
	} else if cause := b.obstacle(grant, clock); cause == "" || cause == clock.Cause || cause == cluster.MissSlowGuest && clock.Cause != "" {
		return nil
	}
	clock.Cause = b.obstacle(grant, clock)
	return b.tx.SavePromise(*clock)
}

// startClock dates a wait from the last moment at which something else is known to have held the job back: it was
// not eligible, one of the owner's own jobs had yet to start or end, or the last poll found it owed nothing.
func (b *batch) startClock(grant cluster.Grant, job cluster.JobID, eligible, until time.Time) (*cluster.Promise, error) {
	from := cluster.Later(cmp.Or(eligible, until), b.listedAt)
	moved, err := b.tx.LastEndUnder(grant.Name, cluster.Period{From: from, Until: until})
	if from = cluster.Later(from, moved); from.After(until) {
		from = until
	}
	b.lastPromise++
	clock := &cluster.Promise{ID: b.lastPromise, Grant: grant.Name, Job: job, Within: grant.Promise(b.site.Settings.Policy), From: from}
	b.clocks[grant.Name] = clock
	return clock, err
}

func (b *batch) stopClock(clock *cluster.Promise, at time.Time) error {
	if clock.Until = cluster.Later(clock.From, at); !clock.Missed(at) {
		clock.Cause = ""
	} else if clock.Cause == "" {
		clock.Cause = cluster.MissUnexplained
	}
	delete(b.clocks, clock.Grant)
	return b.tx.SavePromise(*clock)
}

// recordWait stops the clock that ran for a job which has started. An owner's start that no clock ran for gets a record too.
func (b *batch) recordWait(a *attempt, eligible time.Time) (err error) {
	var clock *cluster.Promise
	for _, running := range b.clocks {
		if running.Job == a.Job || running.Job == a.job.ArrayID {
			clock = running
		}
	}
	if grant, exists := b.site.Grants[a.Grant]; clock == nil && exists && a.Stance == cluster.StanceOwner {
		if other := b.clocks[a.Grant]; other != nil { // it has overtaken that job, whose clock runs on
			defer func() { b.clocks[a.Grant] = other }()
		}
		clock, err = b.startClock(grant, a.Job, eligible, a.StartedAt)
	}
	if clock == nil || err != nil {
		return err
	}
	clock.Job, clock.Attempt = a.Job, a.ID
	return b.stopClock(clock, a.StartedAt)
}

func runsOn(a cluster.Attempt, nodes []cluster.NodeName) bool {
	return slices.ContainsFunc(a.Shares, func(share cluster.Share) bool { return slices.Contains(nodes, share.Node) })
}

// obstacle returns the gravest thing on a grant's nodes that could make a job miss its promise, if there is any.
func (b *batch) obstacle(grant cluster.Grant, clock *cluster.Promise) (cause cluster.MissCause) {
	for _, name := range grant.Nodes {
		if i, found := b.node(name); !found || b.nodes[i].State != cluster.NodeUp || b.nodes[i].Drain != "" {
			return cluster.MissNodeDown
		}
	}
	if f := b.find(clock.Job.Ref()); f != nil && f.wait.explain(f.Job).Code == cluster.WaitMaintenance {
		return cluster.MissMaintenance
	}
	for _, a := range cluster.Sorted(b.attempts) {
		if a.Grant == grant.Name || !a.holdsNodes() || !runsOn(a.Attempt, grant.Nodes) {
			continue
		}
		switch {
		case a.Stance == cluster.StanceEmergency:
			return cluster.MissEmergency
		case a.Stance == cluster.StanceReservation:
			cause = cluster.MissReservation
		case a.Stance == cluster.StanceOwner:
			cause = cluster.MissCoOwner
		case a.Stance != cluster.StancePreemptable && a.TimeLimit > grant.GuestLimit:
			cause = cluster.MissEarlierGuest
		case cause == "" && clock.Missed(b.now):
			cause = cluster.MissSlowGuest
		}
	}
	return cause
}
