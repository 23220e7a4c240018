package store

import (
	"cmp"
	"time"

	"allot/cluster"
)

// forgottenBlob stands in for a script or an environment that has had its time.
const forgottenBlob = 0

// JobPart is a part of a submission that is kept for a time.
type JobPart string

// The parts, by the names of their columns.
const (
	JobScript      JobPart = "script_id"
	JobEnvironment JobPart = "env_id"
)

// Overdue lists, by id and from after one, some of the jobs and arrays that ended before a time and still have a part.
func (r *Reader) Overdue(part JobPart, before time.Time, after cluster.JobID, limit int) ([]cluster.JobID, error) {
	return queryAll(r, single[cluster.JobID], `SELECT submissions.id FROM submissions NOT INDEXED CROSS JOIN jobs ON jobs.id = submissions.id
		WHERE submissions.id > ? AND `+string(part)+` != ? AND ended_at < ? ORDER BY submissions.id LIMIT ?`, after, forgottenBlob, instant{&before}, limit)
}

// Forget drops a part of a job, unless the job has been requeued meanwhile. Its text goes once no other job shares it.
func (t *Tx) Forget(part JobPart, id cluster.JobID) error {
	blob, ended, err := queryOne(&t.Reader, single[int64],
		"SELECT "+string(part)+" FROM submissions JOIN jobs USING (id) WHERE id = ? AND ended_at IS NOT NULL", id)
	if !ended || blob == forgottenBlob {
		return err
	}
	return cmp.Or(
		t.exec("UPDATE submissions SET "+string(part)+" = ?, storage_env = x'' WHERE id = ?", forgottenBlob, id),
		t.exec(`DELETE FROM blobs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM submissions WHERE script_id = ?1)
			AND NOT EXISTS (SELECT 1 FROM submissions WHERE env_id = ?1) AND NOT EXISTS (SELECT 1 FROM recipes WHERE tasks_id = ?1)`, blob))
}

// Keeps reports whether a job still has a part.
func (r *Reader) Keeps(part JobPart, job cluster.Job) (bool, error) {
	kept, _, err := queryOne(r, single[bool], "SELECT "+string(part)+" != ? FROM submissions WHERE id = ?", forgottenBlob, job.SubmissionID())
	return kept, err
}

// DropOldWhatIfs drops a batch of the what-ifs of closed requests with no step since a time, and reports whether there may be more.
func (t *Tx) DropOldWhatIfs(before time.Time) (more bool, err error) {
	return t.inBatch(`DELETE FROM what_ifs WHERE request_id IN (SELECT request_id FROM what_ifs CROSS JOIN requests ON id = request_id
		WHERE NOT is_open AND (SELECT max(at) FROM request_steps WHERE request_id = requests.id) < ? LIMIT ?)`, instant{&before})
}

// DropExpiredCredentials drops a batch of the sign-ins, links and tokens that no longer work, and reports whether there may be more.
func (t *Tx) DropExpiredCredentials(now time.Time) (more bool, err error) {
	return t.inBatch("DELETE FROM credentials WHERE id IN (SELECT id FROM credentials WHERE expires_at <= ? LIMIT ?)", instant{&now})
}
