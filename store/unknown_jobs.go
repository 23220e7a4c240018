package store

import (
	"cmp"
	"time"

	"allot/cluster"
)

const unknownJobColumns = "attempt_id, node, job_id, user, found_at, ended_at, exit_code"

func unknownJobFields(u *cluster.UnknownJob) []any {
	return []any{&u.Attempt, &u.Node, &u.Job, &u.User, instant{&u.FoundAt}, instant{&u.EndedAt}, &u.ExitCode}
}

// NoteUnknownJobs takes all the unknown jobs that a node holds. Any other that it was running has been lost, as in a reboot.
func (t *Tx) NoteUnknownJobs(node cluster.NodeName, held []cluster.UnknownJob, now time.Time) (err error) {
	attempts := []cluster.AttemptID{}
	for _, job := range held {
		attempts = append(attempts, job.Attempt)
		err = cmp.Or(err, t.exec(insertInto("unknown_jobs", unknownJobColumns)+" ON CONFLICT DO NOTHING", unknownJobFields(&job)...))
	}
	return cmp.Or(err, t.exec("UPDATE unknown_jobs SET ended_at = ? WHERE node = ? AND ended_at IS NULL AND attempt_id NOT IN (SELECT value FROM json_each(?))",
		instant{&now}, node, asJSON(&attempts)))
}

// EndUnknownJob records how one ended.
func (t *Tx) EndUnknownJob(node cluster.NodeName, attempt cluster.AttemptID, at time.Time, exitCode *int) error {
	return t.exec("UPDATE unknown_jobs SET ended_at = ?, exit_code = ? WHERE node = ? AND attempt_id = ? AND ended_at IS NULL", instant{&at}, exitCode, node, attempt)
}

// NodeThatRanUnknown is empty unless a node has run a job since the backup that the database was restored from.
func (r *Reader) NodeThatRanUnknown(job cluster.JobID) (cluster.NodeName, error) {
	node, _, err := queryOne(r, single[cluster.NodeName], "SELECT node FROM unknown_jobs WHERE job_id = ?", job)
	return node, err
}

// UnknownJobs lists those that run, and those that ended after a time. The running ones come first.
func (r *Reader) UnknownJobs(endedAfter time.Time) ([]cluster.UnknownJob, error) {
	return queryAll(r, unknownJobFields, "SELECT "+unknownJobColumns+" FROM unknown_jobs WHERE ended_at IS NULL OR ended_at > ? ORDER BY ended_at IS NOT NULL, attempt_id, node",
		instant{&endedAfter})
}
