package store

import (
	"context"
	"math"
	"time"

	"allot/cluster"
)

// pastJobsAtOnce keeps each transaction to milliseconds, so that a long history neither holds a reader nor keeps the log from being checkpointed.
const pastJobsAtOnce = 2000

// selectPastJobs joins each job to its last attempt, found through an index.
func selectPastJobs(index string) string {
	return `SELECT attempts.id, jobs.id, coalesce(array_id, 0), task, jobs.user, spec, time_limit,
		EXISTS (SELECT 1 FROM attempt_nodes WHERE attempt_id = attempts.id AND gpus LIKE '%"SIM-%'),
		coalesce(queued_at, submitted_at), attempts.started_at, attempts.ended_at
	FROM attempts INDEXED BY ` + index + ` CROSS JOIN jobs ON jobs.id = job_id AND jobs.attempts = number
	CROSS JOIN submissions ON submissions.id = coalesce(array_id, jobs.id) `
}

type pastAttempt struct {
	id cluster.AttemptID
	cluster.PastJob
}

// PastJobs returns the jobs and tasks that still run, and those whose last attempt ended in a period, the latest first.
// It takes no ended one once it has most, and then returns the later instant from which it has them all. It reads in many short transactions.
func (s *Store) PastJobs(ctx context.Context, period cluster.Period, most int) (jobs []cluster.PastJob, from time.Time, err error) {
	specs, seen := newSpecCache(), map[cluster.JobID]bool{}
	fields := func(a *pastAttempt) []any {
		return []any{
			&a.id, &a.ID, &a.ArrayID, &a.Task, &a.User, specReader{specs, &a.Spec}, &a.TimeLimit, &a.Simulated,
			instant{&a.QueuedAt}, instant{&a.StartedAt}, instant{&a.EndedAt},
		}
	}
	// readAll pages through attempts. The clauses take the last one's id and end as ?1 and ?2, and the period's start as ?3.
	readAll := func(index, clauses string) error {
		last := pastAttempt{math.MaxInt64, cluster.PastJob{EndedAt: period.Until}}
		for {
			page, err := Read(ctx, s, func(r *Reader) ([]pastAttempt, error) {
				return queryAll(r, fields, selectPastJobs(index)+clauses+" LIMIT ?4", last.id, instant{&last.EndedAt}, instant{&period.From}, pastJobsAtOnce)
			})
			if err != nil || len(page) == 0 {
				return err
			}
			for _, last = range page {
				if len(jobs) >= most && !last.EndedAt.IsZero() {
					period.From = last.EndedAt
					return nil
				}
				if !seen[last.ID] { // one can end between two transactions
					seen[last.ID], jobs = true, append(jobs, last.PastJob)
				}
			}
		}
	}
	if err := readAll("attempts_running", "WHERE attempts.ended_at IS NULL AND attempts.id < ?1 ORDER BY attempts.id DESC"); err != nil {
		return nil, from, err
	}
	err = readAll("attempts_ended", `WHERE attempts.ended_at > ?3 AND attempts.ended_at <= ?2 AND (attempts.ended_at < ?2 OR attempts.id < ?1)
		ORDER BY attempts.ended_at DESC, attempts.id DESC`)
	return jobs, period.From, err
}

// SpentBetween returns what was taken from allocations from one day up to another, by the account that was charged.
func (r *Reader) SpentBetween(first, until cluster.Date) (map[cluster.UsageKey]float64, error) {
	rows, err := queryAll(r, func(x *usageRow) []any { return []any{&x.Account, &x.Partition, &x.Unit, &x.Charged} },
		"SELECT account, partition, unit, sum(charged) FROM usage_days WHERE day >= ? AND day < ? GROUP BY 1, 2, 3", first, until)
	spent := make(map[cluster.UsageKey]float64, len(rows))
	for _, row := range rows {
		spent[row.UsageKey] = row.Charged
	}
	return spent, err
}

// SaveWhatIf replaces a request's what-if. It does nothing if the request has been discarded.
func (t *Tx) SaveWhatIf(id cluster.RequestID, result cluster.WhatIf) error {
	return t.exec("INSERT OR REPLACE INTO what_ifs (request_id, result) SELECT id, ? FROM requests WHERE id = ?", asJSON(&result), id)
}

// WhatIf returns a request's latest what-if, or nil.
func (r *Reader) WhatIf(id cluster.RequestID) (*cluster.WhatIf, error) {
	result, _, err := queryOne(r, func(w **cluster.WhatIf) []any { return []any{asJSON(w)} }, "SELECT result FROM what_ifs WHERE request_id = ?", id)
	return result, err
}
