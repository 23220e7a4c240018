package store

import (
	"time"

	"allot/cluster"
)

// SlurmLink is how far a Slurm cluster has been followed.
type SlurmLink struct {
	// FollowedSince is the first connection. Runs that ended before it come from an import, and the rest are attempts.
	FollowedSince time.Time
	Settled       time.Time // every run that ended before it has been read
	Heard         time.Time // when Slurm last answered, to within a minute
}

const slurmLinkColumns = "followed_since, settled, heard"

func slurmLinkFields(l *SlurmLink) []any {
	return []any{instant{&l.FollowedSince}, instant{&l.Settled}, instant{&l.Heard}}
}

// SlurmLink reports false for a site that has never followed Slurm.
func (r *Reader) SlurmLink() (SlurmLink, bool, error) {
	return queryOne(r, slurmLinkFields, "SELECT "+slurmLinkColumns+" FROM slurm_link")
}

// SlurmFollowedSince is zero for a site that has never followed Slurm.
func (r *Reader) SlurmFollowedSince() (time.Time, error) {
	link, _, err := r.SlurmLink()
	return link.FollowedSince, err
}

// SaveSlurmLink writes the link's present state.
func (t *Tx) SaveSlurmLink(link SlurmLink) error {
	return t.exec(upsertInto("slurm_link", slurmLinkColumns+", id", slurmLinkColumns), append(slurmLinkFields(&link), 1)...)
}

// SlurmSending is a submit whose job has not been seen in Slurm.
type SlurmSending struct {
	Token string
	At    time.Time
	cluster.Submission
}

const slurmSendingColumns = "token, sent_at, user, spec, batch, script, env, recipe, origin, idempotency_key, fingerprint"

func slurmSendingFields(s *SlurmSending) []any {
	return []any{
		&s.Token, instant{&s.At}, &s.User, asJSON(&s.Spec), asJSON(&s.Batch), raw{&s.Batch.Script}, words{&s.Batch.Env},
		asJSON(&s.Recipe), asJSON(&s.Origin), &s.Once.Key, asJSON(&s.Once.Fingerprint),
	}
}

// AddSlurmSending keeps a submit until its job is seen.
func (t *Tx) AddSlurmSending(s SlurmSending) error {
	return t.exec(insertInto("slurm_sendings", slurmSendingColumns), slurmSendingFields(&s)...)
}

// RemoveSlurmSending forgets a submit.
func (t *Tx) RemoveSlurmSending(token string) error {
	return t.exec("DELETE FROM slurm_sendings WHERE token = ?", token)
}

// SlurmSendings returns every submit that is kept.
func (r *Reader) SlurmSendings() ([]SlurmSending, error) {
	return queryAll(r, slurmSendingFields, "SELECT "+slurmSendingColumns+" FROM slurm_sendings")
}

// JobsKnownAs returns the jobs, arrays and tasks that have had an id in Slurm, oldest first.
func (r *Reader) JobsKnownAs(slurmID cluster.JobID) (jobs []cluster.Job, _ error) {
	for id := slurmID; ; id += cluster.IDLap {
		found, err := r.queryJobs("WHERE id = ?", id)
		if len(found) == 0 {
			return jobs, err
		}
		jobs = append(jobs, found[0])
	}
}

// MadeTask finds an array's task if that has a record of its own.
func (r *Reader) MadeTask(array cluster.JobID, index cluster.TaskIndex) (task cluster.Job, made bool, err error) {
	found, err := r.queryJobs("WHERE array_id = ? AND task = ?", array, index)
	if len(found) == 0 {
		return task, false, err
	}
	return found[0], true, nil
}

// TaskTally sums up the made tasks of an array.
type TaskTally struct {
	cluster.ArrayProgress
	FirstStart, LastEnd time.Time
	WorstExit           *int
}

// TallyTasks counts an array's made tasks by their states.
func (r *Reader) TallyTasks(array cluster.JobID) (TaskTally, error) {
	tally, _, err := queryOne(r, func(t *TaskTally) []any {
		return []any{&t.Failed, &t.Pending, &t.Running, &t.Completed, &t.Cancelled, instant{&t.FirstStart}, instant{&t.LastEnd}, &t.WorstExit}
	}, `SELECT count(*), count(*) FILTER (WHERE state = 'pending'), count(*) FILTER (WHERE state = 'running'), count(*) FILTER (WHERE state = 'completed'),
		count(*) FILTER (WHERE state = 'cancelled'), min(started_at), max(ended_at), max(exit_code) FROM jobs WHERE array_id = ?`, array)
	tally.Failed -= tally.Total() - tally.Failed
	return tally, err
}

// LastEndUnder returns when an attempt under a grant last ended in a period, or zero.
func (r *Reader) LastEndUnder(grant cluster.GrantName, period cluster.Period) (at time.Time, err error) {
	err = r.tx.QueryRow("SELECT max(ended_at) FROM attempts WHERE ended_at BETWEEN ? AND ? AND grant_name = ?",
		instant{&period.From}, instant{&period.Until}, grant).Scan(instant{&at})
	return at, err
}
