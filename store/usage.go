package store

import (
	"cmp"
	"math"
	"slices"
	"time"

	"allot/cluster"
)

// ChargedAttempt is who pays for an attempt, with as much of the attempt as its usage depends on.
type ChargedAttempt struct {
	cluster.Attempt
	Account cluster.Account
	User    cluster.UserName
}

// Key returns what the attempt's usage is added up under.
func (a ChargedAttempt) Key() cluster.UsageKey {
	return cluster.UsageKey{AllocationKey: cluster.AllocationKey{Account: a.Account, Partition: a.Partition}, Unit: a.Rate.Unit}
}

const chargedColumns = "charged_account, charged_user, partition, stance, rate, rate_unit, attempts.state, attempts.started_at, attempts.ended_at"

func chargedFields(a *ChargedAttempt) []any {
	return []any{&a.Account, &a.User, &a.Partition, &a.Stance, &a.Rate.PerHour, &a.Rate.Unit, &a.State, instant{&a.StartedAt}, instant{&a.EndedAt}}
}

// Meter reads usage at one moment: the sums of the attempts that have ended, and those that run up to that moment.
type Meter struct {
	reader  *Reader
	now     time.Time
	zone    *time.Location
	running []ChargedAttempt
}

// Meter returns the usage as of now, by the calendar of the site's zone. If facilities are named, it is good for theirs alone.
func (r *Reader) Meter(now time.Time, zone *time.Location, facilities ...cluster.FacilityName) (Meter, error) {
	where := &conditions{terms: []string{"ended_at IS NULL"}}
	if len(facilities) > 0 {
		oneOf(where, "substr(charged_account, 1, instr(charged_account || ':', ':') - 1)", facilities)
	}
	running, err := queryAll(r, chargedFields, "SELECT "+chargedColumns+" FROM attempts INDEXED BY attempts_running WHERE "+where.String(), where.args...)
	if err != nil {
		return Meter{}, err
	}
	reserved, err := r.OpenReservedNodes()
	for _, period := range reserved {
		running = append(running, chargeOf(period))
	}
	return Meter{r, now, zone, running}, err
}

// Spent returns what ended attempts and reserved nodes took from allocations in a year, by the account that was charged.
func (r *Reader) Spent(year cluster.Year) (map[cluster.UsageKey]float64, error) {
	rows, err := queryAll(r, func(x *usageRow) []any { return []any{&x.Account, &x.Partition, &x.Unit, &x.Charged} },
		"SELECT account, partition, unit, sum(charged) FROM usage_years WHERE year = ? GROUP BY 1, 2, 3", year)
	spent := make(map[cluster.UsageKey]float64, len(rows))
	for _, row := range rows {
		spent[row.UsageKey] = row.Charged
	}
	return spent, err
}

// Running reports whether any figure grows as time passes.
func (m Meter) Running() bool { return len(m.running) > 0 }

type usageRow struct {
	cluster.UsageKey
	cluster.Usage
	user cluster.UserName
}

// ofFacility is true of the account ?2 and of its repos, whose names run from "name:" to just before "name;".
const ofFacility = "account BETWEEN ?2 AND ?2 || ';' AND (account = ?2 OR account > ?2 || ':')"

// Totals returns each account's own usage in a year. If a facility is named, it is that facility's accounts alone.
func (m Meter) Totals(year cluster.Year, facility cluster.FacilityName) (map[cluster.UsageKey]cluster.Usage, error) {
	condition, args := "", []any{year}
	if facility != "" {
		condition, args = " AND "+ofFacility, append(args, facility)
	}
	rows, err := queryAll(m.reader, func(x *usageRow) []any { return []any{&x.Account, &x.Partition, &x.Unit, &x.Charged, &x.Owner} },
		"SELECT account, partition, unit, sum(charged), sum(owner) FROM usage_years WHERE year = ?1"+condition+" GROUP BY 1, 2, 3", args...)
	totals := make(map[cluster.UsageKey]cluster.Usage, len(rows))
	for _, row := range rows {
		totals[row.UsageKey] = row.Usage
	}
	period := year.Period(m.zone)
	for _, a := range m.running {
		if a.StartedAt.Before(period.Until) && (facility == "" || a.Account.Facility() == facility) {
			totals[a.Key()] = totals[a.Key()].Plus(a.UsageIn(period, m.now))
		}
	}
	return totals, err
}

// ByPerson returns each person's usage in a year. A facility's includes its repos'. What reservations cost is nobody's, and is left out.
func (m Meter) ByPerson(year cluster.Year, key cluster.UsageKey) (map[cluster.UserName]cluster.Usage, error) {
	rows, err := queryAll(m.reader, func(x *usageRow) []any { return []any{&x.user, &x.Charged, &x.Owner} },
		"SELECT user, sum(charged), sum(owner) FROM usage_years WHERE year = ?1 AND "+ofFacility+" AND partition = ?3 AND unit = ?4 GROUP BY 1",
		year, key.Account, key.Partition, key.Unit)
	totals := make(map[cluster.UserName]cluster.Usage, len(rows))
	for _, row := range rows {
		totals[row.user] = row.Usage
	}
	period := year.Period(m.zone)
	for _, a := range m.running {
		if a.StartedAt.Before(period.Until) && (a.Key() == key || a.Key().Facility() == key) {
			totals[a.User] = totals[a.User].Plus(a.UsageIn(period, m.now))
		}
	}
	delete(totals, "")
	return totals, err
}

// Paces returns the recent use of some accounts, each without that of its repos.
func (m Meter) Paces(keys []cluster.UsageKey) (map[cluster.UsageKey]cluster.Pace, error) {
	const ofKey = "FROM usage_days WHERE account = ?1 AND partition = ?2 AND unit = ?3"
	start := cluster.PaceStart(m.now, m.zone)
	paces := make(map[cluster.UsageKey]cluster.Pace, len(keys))
	for _, key := range keys {
		pace, _, err := queryOne(m.reader, func(p *cluster.Pace) []any { return []any{&p.Charged, orNull(&p.FirstDay)} },
			"SELECT (SELECT total(charged) "+ofKey+" AND day >= ?4), (SELECT min(day) "+ofKey+")", key.Account, key.Partition, key.Unit, start)
		if err != nil {
			return nil, err
		}
		paces[key] = pace
	}
	period := cluster.Period{From: start.Start(m.zone), Until: m.now}
	for _, a := range m.running {
		if pace, wanted := paces[a.Key()]; wanted && a.Stance.Taken() {
			paces[a.Key()] = pace.Plus(cluster.Pace{Charged: a.UsageIn(period, m.now).Charged, FirstDay: cluster.DateOf(a.StartedAt, m.zone)})
		}
	}
	return paces, nil
}

// FirstUsageYear returns the earliest year in which an attempt that has ended ran, or 0.
func (r *Reader) FirstUsageYear() (year cluster.Year, err error) {
	err = r.tx.QueryRow("SELECT min(year) FROM usage_years").Scan(orNull(&year))
	return year, err
}

// AttemptFilter chooses a page of the attempts that ran in a period, newest first.
type AttemptFilter struct {
	Accounts  []cluster.Account
	Partition cluster.PartitionName
	Unit      cluster.ChargeUnit
	Period    cluster.Period
	User      cluster.UserName // empty is anyone
	Owner     *bool            // whether they are in Usage.Owner; nil is either
	After     cluster.AttemptID
	Limit     int
}

// ListedAttempt is a ChargedAttempt with its id, its number and the name of its job.
type ListedAttempt struct {
	ChargedAttempt
	Ref cluster.JobRef
}

// ChargedAttempts returns the attempts behind a total.
func (r *Reader) ChargedAttempts(f AttemptFilter) ([]ListedAttempt, error) {
	free := slices.DeleteFunc(slices.Clone(cluster.Stances), cluster.Stance.Taken)
	fields := func(a *ListedAttempt) []any {
		return append(chargedFields(&a.ChargedAttempt), &a.ID, &a.Number, &a.Ref.Job, &a.Ref.Task)
	}
	return queryAll(r, fields, "SELECT "+chargedColumns+`, attempts.id, number, coalesce(array_id, job_id), task
		FROM attempts CROSS JOIN jobs ON jobs.id = job_id WHERE attempts.id IN (
			SELECT id FROM attempts INDEXED BY attempts_by_account
			WHERE charged_account IN (SELECT value FROM json_each(?1)) AND partition = ?2 AND rate_unit = ?3 AND id < ?4
				AND started_at < ?6 AND (ended_at IS NULL OR ended_at > ?5 OR started_at >= ?5)
				AND ?7 IN ('', charged_user) AND (?8 IS NULL OR (stance IN (SELECT value FROM json_each(?10))) = ?8)
			ORDER BY id DESC LIMIT ?9
		) ORDER BY attempts.id DESC`,
		asJSON(&f.Accounts), f.Partition, f.Unit, cmp.Or(f.After, math.MaxInt64), instant{&f.Period.From}, instant{&f.Period.Until}, f.User, f.Owner, f.Limit, asJSON(&free))
}
