package portal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// Balance is an account's hours on a partition in one year. A facility's usage includes its repos'.
type Balance struct {
	cluster.UsageKey
	cluster.Usage
	Hours *float64 // nil if it has no allocation of its own
	// FacilityHours is set on a repo whose facility has hours here, which its usage also comes out of.
	FacilityHours *float64
	// Left is what it can still use, by its own hours or its facility's; nil if neither limits it.
	Left *float64
	// FacilityIsShorter says that Left is what the facility has left.
	FacilityIsShorter bool

	// These are for the present year alone.
	PerDay  float64
	RunsOut cluster.Date // empty if the hours are gone already, or outlast the year
}

// UsedUp reports whether no hours are left.
func (b Balance) UsedUp() bool { return b.Left != nil && *b.Left <= cluster.HoursSlack }

// Cursor is the balance's place in a list. Cursors sort as text.
func (b Balance) Cursor() string {
	return string(b.Account.Facility()) + " " + string(b.Partition) + " " + string(b.Unit) + " " + string(b.Account)
}

// ledger is the allocations and usage of some facilities in one year, at one moment.
type ledger struct {
	store.Meter
	snapshot    *cluster.Snapshot
	now         time.Time
	year        cluster.Year
	allocations map[cluster.AllocationKey]cluster.Allocation
	usage       map[cluster.UsageKey]cluster.Usage // a facility's includes its repos'
	repos       map[cluster.FacilityName][]cluster.Account
	units       map[cluster.PartitionName]cluster.ChargeUnit
}

// fewFacilities is how many are quicker to read one by one than with all the others.
const fewFacilities = 8

// openLedger reads a year, or the present one for 0. With no facilities named it reads all.
func (p *Portal) openLedger(r *store.Reader, year cluster.Year, facilities ...cluster.FacilityName) (l *ledger, err error) {
	l = &ledger{snapshot: p.backend.Snapshot(), now: p.now(), usage: map[cluster.UsageKey]cluster.Usage{}}
	site := l.snapshot.Site
	l.year, l.allocations, l.units, l.repos = cmp.Or(year, l.thisYear()), site.Allocations, p.unitsOf(l.snapshot), reposByFacility(site)
	if l.year < 1970 || l.year > l.thisYear() {
		return nil, cluster.Invalidf("there is no usage for the year %d: give one up to %d", year, l.thisYear()).InField("year")
	}
	if l.year != l.thisYear() {
		if l.allocations, err = r.AllocationsBefore(l.period().Until); err != nil {
			return nil, err
		}
	}
	if len(facilities) > fewFacilities || slices.Contains(facilities, "") {
		facilities = nil
	}
	if l.Meter, err = r.Meter(l.now, site.Settings.Zone, facilities...); err != nil {
		return nil, err
	}
	if len(facilities) == 0 {
		facilities = []cluster.FacilityName{""}
	}
	for _, facility := range facilities {
		totals, err := l.Totals(l.year, facility)
		if err != nil {
			return nil, err
		}
		for key, usage := range totals {
			if l.usage[key] = l.usage[key].Plus(usage); key.Account.IsRepo() {
				l.usage[key.Facility()] = l.usage[key.Facility()].Plus(usage)
			}
		}
	}
	return l, nil
}

func (p *Portal) unitsOf(snapshot *cluster.Snapshot) map[cluster.PartitionName]cluster.ChargeUnit {
	units := map[cluster.PartitionName]cluster.ChargeUnit{}
	for name := range snapshot.Site.Partitions {
		units[name] = p.vacantOf(snapshot).Scope(name).Tariff.Unit
	}
	return units
}

func reposByFacility(site *cluster.Site) map[cluster.FacilityName][]cluster.Account {
	repos := map[cluster.FacilityName][]cluster.Account{}
	for name := range site.Repos {
		repos[name.Facility()] = append(repos[name.Facility()], name)
	}
	return repos
}

func (l *ledger) zone() *time.Location   { return l.snapshot.Site.Settings.Zone }
func (l *ledger) thisYear() cluster.Year { return cluster.YearOf(l.now, l.zone()) }
func (l *ledger) period() cluster.Period { return l.year.Period(l.zone()) }

// keyOf returns the usage that an allocation is measured against: that in its partition's present unit.
func (l *ledger) keyOf(key cluster.AllocationKey) cluster.UsageKey {
	return cluster.UsageKey{AllocationKey: key, Unit: cmp.Or(l.units[key.Partition], cluster.CoreHours)}
}

// accountsUnder lists the accounts whose usage counts under a key.
func (l *ledger) accountsUnder(key cluster.UsageKey) []cluster.Account {
	if key.Account.IsRepo() {
		return []cluster.Account{key.Account}
	}
	return append([]cluster.Account{key.Account}, l.repos[key.Account.Facility()]...)
}

// balances lists, in order, the wanted accounts that have usage, or hours of their own or their facility's.
func (l *ledger) balances(wanted map[cluster.Account]bool) []Balance {
	keys := make(map[cluster.UsageKey]bool, len(l.usage))
	add := func(key cluster.UsageKey) {
		if wanted[key.Account] {
			keys[key] = true
		}
	}
	for key := range l.usage {
		add(key)
	}
	for allocation := range l.allocations {
		key := l.keyOf(allocation)
		for _, key.Account = range l.accountsUnder(key) {
			if key.Account == allocation.Account || !l.snapshot.Site.Archived(key.Account) {
				add(key)
			}
		}
	}
	byCursor := make(map[string]cluster.UsageKey, len(keys))
	for key := range keys {
		byCursor[Balance{UsageKey: key}.Cursor()] = key
	}
	balances := make([]Balance, 0, len(keys))
	for _, cursor := range slices.Sorted(maps.Keys(byCursor)) {
		balances = append(balances, l.balance(byCursor[cursor]))
	}
	return balances
}

// own returns the hours of a key's own allocation and what is left of them, or nil for both.
func (l *ledger) own(key cluster.UsageKey) (hours, left *float64) {
	allocation, exists := l.allocations[key.AllocationKey]
	if !exists || key != l.keyOf(key.AllocationKey) {
		return nil, nil
	}
	return new(allocation.Hours), new(max(allocation.Hours-l.usage[key].Charged, 0))
}

func (l *ledger) balance(key cluster.UsageKey) Balance {
	b := Balance{UsageKey: key, Usage: l.usage[key]}
	if b.Hours, b.Left = l.own(key); key.Account.IsRepo() {
		var left *float64
		if b.FacilityHours, left = l.own(key.Facility()); left != nil && (b.Left == nil || *left < *b.Left-cluster.HoursSlack) {
			b.Left, b.FacilityIsShorter = left, true
		}
	}
	return b
}

// forecast gives balances their pace, and the day on which their own hours or their facility's run out.
func (l *ledger) forecast(balances []Balance) error {
	if l.year != l.thisYear() {
		return nil
	}
	perDay, err := l.dailyUse(balances)
	for i := range balances {
		b := &balances[i]
		if b.PerDay = perDay[b.UsageKey]; b.UsedUp() {
			continue
		}
		for _, key := range []cluster.UsageKey{b.UsageKey, b.Facility()} {
			if _, left := l.own(key); left != nil {
				if day := cluster.RunsOut(*left, perDay[key], l.now, l.zone()); day != "" {
					b.RunsOut = min(cmp.Or(b.RunsOut, day), day)
				}
			}
		}
	}
	return err
}

// dailyUse returns the pace of every account in the facilities of some balances.
func (l *ledger) dailyUse(balances []Balance) (map[cluster.UsageKey]float64, error) {
	var keys []cluster.UsageKey
	seen := map[cluster.UsageKey]bool{}
	for _, b := range balances {
		if key := b.Facility(); !seen[key] {
			seen[key] = true
			for _, key.Account = range l.accountsUnder(key) {
				keys = append(keys, key)
			}
		}
	}
	paces, err := l.Paces(keys)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if key.Account.IsRepo() {
			paces[key.Facility()] = paces[key.Facility()].Plus(paces[key])
		}
	}
	perDay := make(map[cluster.UsageKey]float64, len(paces))
	for key, pace := range paces {
		perDay[key] = pace.PerDay(l.now, l.zone())
	}
	return perDay, nil
}
