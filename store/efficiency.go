package store

import (
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/efficiency"
)

const efficiencyDay = 24 * time.Hour

const useColumns = "simulated, gpu_held, gpu_measured, gpu_used, core_held, core_measured, core_used, mem_held, mem_measured, mem_used"

var useSums = "sum(" + strings.ReplaceAll(useColumns, ", ", "), sum(") + ")"

func useFields(row *efficiency.Row) []any {
	fields := []any{&row.Account, &row.User, &row.Attempts, &row.Simulated}
	for _, h := range []*efficiency.Hours{&row.GPUs, &row.Cores, &row.Memory} {
		fields = append(fields, &h.Held, &h.Measured, &h.Used)
	}
	return fields
}

// EfficiencyFilter chooses the attempts that ended in a period. A facility's account includes its repos'.
type EfficiencyFilter struct {
	cluster.Period
	efficiency.Owner
	Within *JobCircle // if set, leaves only the attempts of its user and its accounts
}

func (f EfficiencyFilter) owners() (condition string, args []any) {
	if f.Account != "" {
		// A repo's account is its facility's, a colon and a name, and the semicolon sorts next.
		condition, args = " AND (account = ? OR account > ? AND account < ?)", []any{f.Account, f.Account + ":", f.Account + ";"}
	}
	if f.User != "" {
		condition, args = condition+" AND user = ?", append(args, f.User)
	}
	if f.Within != nil {
		condition += " AND (user = ? OR account IN (SELECT value FROM json_each(?)))"
		args = append(args, f.Within.User, asJSON(&f.Within.Accounts))
	}
	return condition, args
}

// cuts divides the period around its whole days in UTC.
func (f EfficiencyFilter) cuts() (from, firstWhole, afterWhole, until int64) {
	from, until = f.From.UnixMicro(), f.Until.UnixMicro()
	firstWhole = min(f.From.Add(efficiencyDay-time.Microsecond).Truncate(efficiencyDay).UnixMicro(), until)
	return from, firstWhole, max(f.Until.Truncate(efficiencyDay).UnixMicro(), firstWhole), until
}

// Efficiency returns rows that add up to each user's use in each account: whole days in UTC, and the attempts on either side.
func (r *Reader) Efficiency(f EfficiencyFilter) (rows []efficiency.Row, err error) {
	from, firstWhole, afterWhole, until := f.cuts()
	owners, args := f.owners()
	for _, part := range []struct {
		count, table, at string
		from, until      int64
	}{
		{"count(*)", "efficiency_attempts", "ended_at", from, firstWhole},
		{"sum(attempts)", "efficiency_days", "day", firstWhole, afterWhole},
		{"count(*)", "efficiency_attempts", "ended_at", afterWhole, until},
	} {
		found, err := queryAll(r, useFields, "SELECT account, user, "+part.count+", "+useSums+" FROM "+part.table+
			" WHERE "+part.at+" >= ? AND "+part.at+" < ?"+owners+" GROUP BY account, user", append([]any{part.from, part.until}, args...)...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

// AttemptUse is what one attempt made of what it held.
type AttemptUse struct {
	efficiency.Row
	Job     cluster.JobRef
	Name    string
	EndedAt time.Time
}

// LeastEfficient returns the attempts that left the most of a resource idle. Of the whole days, it reads only those that have one.
func (r *Reader) LeastEfficient(f EfficiencyFilter, by efficiency.Resource, limit int) ([]AttemptUse, error) {
	prefix := map[efficiency.Resource]string{efficiency.GPUs: "gpu", efficiency.Cores: "core", efficiency.Memory: "mem"}[by]
	idle := prefix + "_measured - " + prefix + "_used"
	owners, args := f.owners()
	fields := func(a *AttemptUse) []any {
		return append(useFields(&a.Row), &a.Job.Job, &a.Job.Task, &a.Name, instant{&a.EndedAt})
	}
	from, firstWhole, afterWhole, until := f.cuts()
	args = slices.Concat([]any{efficiencyDay.Microseconds(), firstWhole, afterWhole}, args, []any{limit, from, firstWhole, afterWhole, until}, args, []any{limit})
	return queryAll(r, fields, `WITH spans (since, until) AS (
			SELECT DISTINCT day, day + ? FROM (SELECT day FROM efficiency_days WHERE day >= ? AND day < ?`+owners+` ORDER BY `+prefix+`_worst DESC LIMIT ?)
			UNION ALL VALUES (?, ?), (?, ?)
		)
		SELECT e.account, e.user, 1, `+useColumns+`, submissions.id, task, spec ->> 'name', e.ended_at
		FROM (SELECT ended_at, attempt_id FROM spans CROSS JOIN efficiency_attempts WHERE ended_at >= since AND ended_at < until`+owners+` ORDER BY `+idle+` DESC LIMIT ?)
		CROSS JOIN efficiency_attempts e USING (ended_at, attempt_id) CROSS JOIN attempts ON attempts.id = attempt_id
		CROSS JOIN jobs ON jobs.id = job_id CROSS JOIN submissions ON submissions.id = ifnull(array_id, jobs.id)
		WHERE `+idle+` > 0 ORDER BY `+idle+` DESC, attempt_id`, args...)
}

// Kin chooses a user's jobs that have a name or a script.
type Kin struct {
	User cluster.UserName
	Name string // empty matches none
	// Job, if set, stands for Script, and leaves out the jobs that were submitted after it.
	Job    cluster.JobID
	Script string
}

// How far EarlierRuns looks.
const (
	kinSearched = 500 // of the user's latest jobs
	kinKept     = 10  // of those that match
	kinRuns     = 1000
)

// EarlierRuns returns the attempts of the latest such jobs that completed, or ran out of time or memory, oldest first.
func (r *Reader) EarlierRuns(kin Kin) ([]efficiency.Run, error) {
	script := sha256.Sum256([]byte(kin.Script))
	attempts, err := r.queryAttempts(`id IN (
		WITH latest AS (
			SELECT id, state FROM jobs WHERE array_id IS NULL AND user = ?1 AND id <= ifnull(?2, 1 << 62)
			AND state IN ('running', 'completed', 'failed', 'timeout', 'out_of_memory', 'cancelled', 'requeued') ORDER BY id DESC LIMIT ?5
		), kin AS (
			SELECT id FROM latest CROSS JOIN submissions USING (id)
			WHERE (state IN ('completed', 'timeout', 'out_of_memory') OR spec -> 'array' NOTNULL) AND (spec ->> 'name' = ?3
				OR script_id = ifnull((SELECT script_id FROM submissions WHERE id = ?2), (SELECT id FROM blobs WHERE sha256 = ?4)))
			ORDER BY id DESC LIMIT ?6
		)
		SELECT id FROM attempts WHERE job_id IN (SELECT id FROM kin UNION ALL SELECT id FROM jobs WHERE array_id IN kin)
		AND state IN ('completed', 'timeout', 'out_of_memory') ORDER BY state = 'completed', ended_at - started_at DESC LIMIT ?7)`,
		kin.User, orNull(&kin.Job), orNull(&kin.Name), script[:], kinSearched, kinKept, kinRuns)
	if err != nil || len(attempts) == 0 {
		return nil, err
	}
	runs, ids, place := make([]efficiency.Run, len(attempts)), make([]cluster.AttemptID, len(attempts)), map[cluster.AttemptID]int{}
	for i, attempt := range attempts {
		runs[i].Attempt, ids[i], place[attempt.ID] = attempt, attempt.ID, i
	}
	const ofThose = " WHERE attempt_id IN (SELECT value FROM json_each(?))"
	measured, err := queryAll(r, func(m *efficiency.Run) []any { return []any{&m.ID, &m.MeanCores, &m.PeakMem} },
		"SELECT attempt_id, mean_cores, peak_mem FROM attempt_use"+ofThose, asJSON(&ids))
	if err != nil {
		return nil, err
	}
	for _, m := range measured {
		runs[place[m.ID]].MeanCores, runs[place[m.ID]].PeakMem = m.MeanCores, m.PeakMem
	}
	gpus, err := queryAll(r, func(u *cluster.GPUUsage) []any { return []any{&u.Attempt, &u.MeanUtilisation, &u.PeakMem} },
		"SELECT attempt_id, mean_utilisation, peak_mem FROM gpu_usage"+ofThose, asJSON(&ids))
	for _, u := range gpus {
		runs[place[u.Attempt]].GPUUse = append(runs[place[u.Attempt]].GPUUse, u.GPUFigures)
	}
	return runs, err
}
