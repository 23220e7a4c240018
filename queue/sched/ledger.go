package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"allot/cluster"
)

// year is a calendar year in a site's zone.
type year struct{ starts, ends time.Time }

func yearOf(t time.Time, site *cluster.Site) year {
	zone := site.Settings.Zone
	first := cluster.Date(t.In(zone).Format("2006") + "-01-01")
	return year{first.Start(zone), first.Add(1, 0, 0).Start(zone)}
}

// hoursTo returns how much of the year has passed at an instant.
func (y year) hoursTo(t time.Time) float64 { return max(0, t.Sub(y.starts).Hours()) }

// meter is an account's use of a partition this year in one unit, with or without an allocation. Running charges count without ticking.
type meter struct {
	ended   float64
	running int
	rate    float64 // of the running charges together
	unowed  float64 // what they would have cost from New Year until each began
}

func (m *meter) used(hours float64) float64 { return m.ended + max(0, m.rate*hours-m.unowed) }

// quota is an allocation and its meter.
type quota struct {
	cluster.Allocation
	*meter
	spent bool
}

// spent is the allocations that are used up. It never changes.
type spent map[cluster.AllocationKey]bool

// by returns whose spent allocation puts an account past quota: its own, its facility's or nobody's.
func (s spent) by(account cluster.Account, partition cluster.PartitionName) cluster.Account {
	if len(s) > 0 {
		for _, payer := range account.Payers() {
			if s[cluster.AllocationKey{Account: payer, Partition: partition}] {
				return payer
			}
		}
	}
	return ""
}

// ledger counts what is taken from allocations.
type ledger struct {
	site    *cluster.Site
	tariffs map[cluster.PartitionName]cluster.Tariff
	year    year
	meters  map[cluster.UsageKey]*meter
	quotas  []quota // by account and partition
	spent   spent
	next    time.Time          // when a standing changes if no event comes first
	shown   []cluster.Standing // nil after a change
}

func newLedger(saved Saved, now time.Time) ledger {
	l := ledger{year: yearOf(now, saved.Site), meters: map[cluster.UsageKey]*meter{}}
	for _, key := range slices.SortedFunc(maps.Keys(saved.Spent), func(a, b cluster.UsageKey) int { return compareKeys(a.AllocationKey, b.AllocationKey) }) {
		l.each(key, func(m *meter) { m.ended += saved.Spent[key] })
	}
	return l
}

func compareKeys(a, b cluster.AllocationKey) int {
	return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Partition, b.Partition))
}

func (l *ledger) meter(key cluster.UsageKey) *meter {
	m := l.meters[key]
	if m == nil {
		m = &meter{}
		l.meters[key] = m
	}
	return m
}

func (l *ledger) each(key cluster.UsageKey, change func(*meter)) {
	for _, key.Account = range key.Account.Payers() {
		change(l.meter(key))
	}
	l.shown = nil
}

// setSite sets each allocation against what was used in its partition's present unit, since units do not add.
func (l *ledger) setSite(site *cluster.Site, tariffs map[cluster.PartitionName]cluster.Tariff) {
	if site == l.site && maps.EqualFunc(tariffs, l.tariffs, func(a, b cluster.Tariff) bool { return a.Unit == b.Unit }) {
		return
	}
	l.site, l.tariffs, l.quotas, l.shown = site, tariffs, nil, nil
	l.year.ends = yearOf(l.year.starts.AddDate(0, 6, 0), site).ends // the zone may have changed
	for _, key := range slices.SortedFunc(maps.Keys(site.Allocations), compareKeys) {
		m := l.meter(cluster.UsageKey{AllocationKey: key, Unit: tariffs[key.Partition].Unit})
		l.quotas = append(l.quotas, quota{Allocation: site.Allocations[key], meter: m, spent: l.spent[key]})
	}
}

// turnYear starts from nothing if the year has ended. What runs is charged to the new one from its first instant.
func (l *ledger) turnYear(now time.Time) {
	if !now.Before(l.year.ends) {
		l.year, l.shown = yearOf(now, l.site), nil
		for _, m := range l.meters {
			m.ended, m.unowed = 0, 0
		}
	}
}

// open counts a running charge.
func (l *ledger) open(now time.Time, key cluster.UsageKey, rate float64, from time.Time) {
	l.turnYear(now)
	l.each(key, func(m *meter) {
		m.running, m.rate, m.unowed = m.running+1, m.rate+rate, m.unowed+rate*l.year.hoursTo(from)
	})
}

// close ends a charge that open counted. Ending it when it began makes it free.
func (l *ledger) close(now time.Time, key cluster.UsageKey, rate float64, from, until time.Time) {
	l.turnYear(now)
	l.each(key, func(m *meter) {
		m.ended += rate * (l.year.hoursTo(until) - l.year.hoursTo(from))
		m.running, m.rate, m.unowed = m.running-1, m.rate-rate, m.unowed-rate*l.year.hoursTo(from)
		if m.running == 0 {
			m.rate, m.unowed = 0, 0 // so that rounding errors do not pile up
		}
	})
}

// review finds the allocations that are spent now, and returns the facilities for which that has changed.
func (l *ledger) review(now time.Time) map[cluster.FacilityName]bool {
	l.turnYear(now)
	hours, count, changed := l.year.hoursTo(now), 0, false
	for i := range l.quotas {
		q := &l.quotas[i]
		before := q.spent
		if q.spent = q.used(hours) >= q.Hours; q.spent {
			count++
		}
		changed = changed || q.spent != before
	}
	if !changed && count == len(l.spent) {
		return nil
	}
	before, facilities := l.spent, map[cluster.FacilityName]bool{}
	l.spent = make(spent, count)
	for _, q := range l.quotas {
		if q.spent {
			l.spent[q.AllocationKey] = true
		}
	}
	for _, keys := range []spent{before, l.spent} {
		for key := range keys {
			if before[key] != l.spent[key] {
				facilities[key.Account.Facility()] = true
			}
		}
	}
	return facilities
}

// foresee finds when the next allocation runs out at the present rates, or the year's end if any has been used.
func (l *ledger) foresee(now time.Time) {
	hours, inUse := l.year.hoursTo(now), false
	soonest := l.year.ends.Sub(now).Hours()
	for i := range l.quotas {
		q := &l.quotas[i]
		inUse = inUse || q.ended > 0 || q.running > 0
		if !q.spent && q.rate > 0 {
			soonest = min(soonest, (q.Hours-q.used(hours))/q.rate)
		}
	}
	if l.next = (time.Time{}); inUse {
		l.next = cluster.Earlier(l.year.ends, now.Add(time.Duration(max(0, soonest)*float64(time.Hour))).Truncate(time.Second).Add(time.Second))
	}
}

func (l *ledger) standings(now time.Time) []cluster.Standing {
	if l.shown == nil && len(l.quotas) > 0 {
		hours := l.year.hoursTo(now)
		l.shown = make([]cluster.Standing, len(l.quotas))
		for i := range l.quotas {
			q := &l.quotas[i]
			l.shown[i] = cluster.Standing{Allocation: q.Allocation, Used: q.used(hours), PerHour: q.rate, AsOf: now}
		}
	}
	return l.shown
}

// reviewQuotas gives new routes to the waiting jobs of accounts that have passed their quota, or have hours again.
func (s *Scheduler) reviewQuotas() {
	if changed := s.ledger.review(s.now); len(changed) > 0 {
		s.reenter(func(j *job) bool { return changed[j.Spec.Account.Facility()] })
	}
}

// startCharging counts a running attempt against its allocations and its fair share.
func (s *Scheduler) startCharging(a *attempt) {
	if a.Stance.Taken() {
		s.ledger.open(s.now, a.payer(), a.Rate.PerHour, a.StartedAt)
	}
	a.shareRate = a.ShareRate()
	a.job.association.usage.Start(a.StartedAt, a.shareRate, s.layout.halfLife())
}

func (s *Scheduler) stopCharging(a *attempt) {
	until := a.EndedAt
	if a.State == cluster.NodeFail {
		until = a.StartedAt
	}
	if a.Stance.Taken() {
		s.ledger.close(s.now, a.payer(), a.Rate.PerHour, a.StartedAt, until)
	}
	a.job.association.usage.Stop(until, a.shareRate, s.layout.halfLife())
}

func (a *attempt) payer() cluster.UsageKey { return usageKey(a.job.Spec.Account, a.Partition, a.Rate) }

func payerOf(term cluster.ReservedNode) cluster.UsageKey {
	return usageKey(term.Account, term.Partition, term.Rate)
}

func usageKey(account cluster.Account, partition cluster.PartitionName, rate cluster.Rate) cluster.UsageKey {
	return cluster.UsageKey{AllocationKey: cluster.AllocationKey{Account: account, Partition: partition}, Unit: rate.Unit}
}
