package store

import (
	"cmp"

	"allot/cluster"
)

const (
	jobChangingColumns = "array_progress, state, hold, note, exit_code, attempts, system_failures, retried, requeued, queued_at, started_at, ended_at"
	jobColumns         = "id, array_id, task, user, submitted_at, " + jobChangingColumns
	// A task has no submission of its own, so its spec comes back NULL.
	selectJobs = "SELECT " + jobColumns + ", (SELECT spec FROM submissions WHERE submissions.id = jobs.id) FROM jobs "
	selectLive = "SELECT id FROM jobs WHERE array_id IS NULL AND state IN ('pending', 'running')"
)

var upsertJob = upsertInto("jobs", jobColumns+", account, name, partitions", jobChangingColumns)

func jobFields(j *cluster.Job) []any {
	return []any{
		&j.ID, orNull(&j.ArrayID), &j.Task, &j.User, instant{&j.SubmittedAt},
		asJSON(&j.Array), &j.State, &j.Hold, &j.Note, &j.ExitCode, &j.Attempts, &j.SystemFailures, &j.Retried, &j.Requeued,
		instant{&j.QueuedAt}, instant{&j.StartedAt}, instant{&j.EndedAt},
	}
}

func (r *Reader) queryJobs(clauses string, args ...any) ([]cluster.Job, error) {
	return r.queryJobsInto(nil, clauses, args...)
}

// queryJobsInto fills a slice that may have room made already. A restart reads the whole queue, so a row makes little garbage.
func (r *Reader) queryJobsInto(jobs []cluster.Job, clauses string, args ...any) ([]cluster.Job, error) {
	rows, err := r.tx.Query(selectJobs+clauses, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var row cluster.Job
	parsed := newSpecCache()
	for fields := append(jobFields(&row), specReader{parsed, &row.Spec}); rows.Next(); row = (cluster.Job{}) {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		jobs = append(jobs, row)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	// A spec can list every index of its array, so it is read once and not for each task.
	specs := map[cluster.JobID]*cluster.JobSpec{}
	for i, job := range jobs {
		if job.Spec != nil && job.Array == nil {
			continue
		}
		id := job.SubmissionID()
		if job.Spec == nil && specs[id] == nil {
			if err := r.tx.QueryRow("SELECT spec FROM submissions WHERE id = ?", id).Scan(specReader{parsed, &job.Spec}); err != nil {
				return nil, err
			}
		}
		specs[id] = cmp.Or(specs[id], job.Spec)
		jobs[i].Spec = specs[id]
	}
	return jobs, nil
}

// SaveJob writes a job's present state. Its submission must be stored.
func (t *Tx) SaveJob(job cluster.Job) error {
	var name, partitions string
	if job.ArrayID == 0 {
		name, partitions = searchedName(job.Spec), searchedPartitions(job.Spec.Partitions...)
	}
	return t.exec(upsertJob, append(jobFields(&job), job.Spec.Account, name, partitions)...)
}

// Job finds a job, an array or a task. A task that has not been made is described from its array.
func (r *Reader) Job(ref cluster.JobRef) (cluster.Job, error) {
	if ref.Task != cluster.NoTask {
		return r.task(ref)
	}
	jobs, err := r.queryJobs("WHERE id = ?", ref.Job)
	if err != nil {
		return cluster.Job{}, err
	}
	if len(jobs) == 0 {
		return cluster.Job{}, cluster.NotFoundf("there is no job %s", ref)
	}
	return jobs[0], nil
}

func (r *Reader) task(ref cluster.JobRef) (cluster.Job, error) {
	if task, made, err := r.MadeTask(ref.Job, ref.Task); made || err != nil {
		return task, err
	}
	array, err := r.Job(ref.Job.Ref())
	switch {
	case err != nil:
		return cluster.Job{}, err
	case array.Array == nil:
		return cluster.Job{}, cluster.NotFoundf("job %d is not an array, so there is no task %s", ref.Job, ref)
	case !array.Spec.Array.Tasks.Contains(ref.Task):
		return cluster.Job{}, cluster.NotFoundf("array %d has no task %d", ref.Job, ref.Task)
	}
	return array.UnmadeTask(ref.Task), nil
}

// Tasks returns up to limit of an array's tasks whose index is above after, made or not.
func (r *Reader) Tasks(array cluster.Job, after cluster.TaskIndex, limit int) ([]cluster.Job, error) {
	made, err := r.queryJobs("WHERE array_id = ? AND task > ? ORDER BY task LIMIT ?", array.ID, after, limit)
	if err != nil {
		return nil, err
	}
	var tasks []cluster.Job
	for index := range array.Spec.Array.Tasks.Above(after).All {
		switch {
		case len(tasks) == limit:
			return tasks, nil
		case len(made) > 0 && made[0].Task == index:
			tasks, made = append(tasks, made[0]), made[1:]
		default:
			tasks = append(tasks, array.UnmadeTask(index))
		}
	}
	return tasks, nil
}

// LiveJobs returns every job, array and made task that has not ended, by id.
func (r *Reader) LiveJobs() ([]cluster.Job, error) {
	const live = `WITH live AS (` + selectLive + `)
		SELECT id FROM live UNION ALL SELECT id FROM jobs WHERE array_id IN live AND state IN ('pending', 'running')`
	count, _, err := queryOne(r, single[int], "SELECT count(*) FROM ("+live+")")
	if err != nil || count == 0 {
		return nil, err
	}
	return r.queryJobsInto(make([]cluster.Job, 0, count), "WHERE id IN ("+live+") ORDER BY id")
}

// SomeLiveJobs returns up to limit of the jobs and arrays that have not ended, by id.
func (r *Reader) SomeLiveJobs(limit int) ([]cluster.Job, error) {
	return r.queryJobs("WHERE id IN ("+selectLive+" LIMIT ?) ORDER BY id", limit)
}

// EndedJobsNamedBy returns, once each, the ended jobs and tasks that some conditions depend on.
func (r *Reader) EndedJobsNamedBy(conditions []cluster.Condition) ([]cluster.Job, error) {
	ids, arrays, tasks := []cluster.JobID{}, []cluster.JobID{}, [][2]int64{}
	for _, condition := range conditions {
		ids = append(ids, condition.On.Job)
		switch {
		case condition.Kind == cluster.AfterCorr:
			arrays = append(arrays, condition.On.Job)
		case condition.On.Task != cluster.NoTask:
			tasks = append(tasks, [2]int64{int64(condition.On.Job), int64(condition.On.Task)})
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	return r.queryJobs(`WHERE id IN (
		SELECT value FROM json_each(?)
		UNION SELECT id FROM jobs WHERE array_id IN (SELECT value FROM json_each(?))
		UNION SELECT jobs.id FROM json_each(?) CROSS JOIN jobs ON array_id = value ->> 0 AND task = value ->> 1
	) AND state NOT IN ('pending', 'running') ORDER BY id`, asJSON(&ids), asJSON(&arrays), asJSON(&tasks))
}

// LastIDs returns the highest ids ever given to a job and to an attempt.
func (r *Reader) LastIDs() (job cluster.JobID, attempt cluster.AttemptID, err error) {
	err = r.tx.QueryRow(`SELECT (SELECT seq FROM sqlite_sequence WHERE name = 'jobs'), (SELECT seq FROM sqlite_sequence WHERE name = 'attempts')`).
		Scan(orNull(&job), orNull(&attempt))
	return job, attempt, err
}
