package slurm

import (
	"slices"
	"time"

	"allot/cluster"
)

const (
	// clockSlack is how far Slurm's clock can be from ours: its credentials would be refused past that.
	clockSlack = 5 * time.Minute
	// revivalWindow is how long after a job's end a run with its id counts as a requeue, where sacct cannot say.
	revivalWindow = 10 * time.Minute
)

// isSurely reports whether a row is of a job by its time of submission.
func (r *row) isSurely(job cluster.Job) bool {
	return r.submit.Equal(job.QueuedAt) || !r.submit.Before(job.SubmittedAt) && r.submit.Before(job.QueuedAt)
}

// mayBe reports whether a row is of the latest job with its id. A requeue gives a job a new time of submission,
// and a controller that has crashed, or whose ids have wrapped, gives an old id to a new job.
func (r *row) mayBe(job cluster.Job, user cluster.UserName) bool {
	switch {
	case job.User != user:
		return false
	case r.submit.Before(job.SubmittedAt), r.token != "" && !job.Spec.Outside && r.submit.Sub(job.QueuedAt) < clockSlack:
		return true
	case r.listed:
		return r.restarts > 0
	}
	return !job.State.Ended() || r.submit.Sub(job.EndedAt) < revivalWindow
}

// standFor gives its tasks to the row of an array that was cancelled whole, which some releases list as a plain job.
func (r *row) standFor(job cluster.Job) {
	if r.array == 0 && job.Array != nil && r.runState().Ended() && !r.ran() && r.isSurely(job) {
		if r.array, r.tasks = r.id, job.Array.Unmade; len(r.tasks) == 0 {
			r.tasks = job.Spec.Array.Tasks
		}
	}
}

// top returns the job or the array that a row is of, and adds it if it is new.
func (b *batch) top(r *row) (*followed, error) {
	user, present := b.userOf(r.user), b.jobs[r.topID()]
	if s := b.sendings[r.token]; s != nil && s.User == user {
		return b.arrive(s, r.topID())
	}
	otherKind := func(job cluster.Job) bool { return job.ArrayID != 0 || (job.Array != nil) != (r.array != 0) }
	if present != nil {
		r.standFor(present.Job)
	}
	if present != nil && !otherKind(present.Job) && r.isSurely(present.Job) {
		return present, nil
	}
	namesakes, err := b.tx.JobsKnownAs(r.topID())
	if err != nil {
		return nil, err
	}
	for _, job := range namesakes {
		r.standFor(job)
	}
	free := r.topID() + cluster.JobID(len(namesakes))*cluster.IDLap
	namesakes = slices.DeleteFunc(namesakes, otherKind)
	i := slices.IndexFunc(namesakes, r.isSurely)
	if last := len(namesakes) - 1; i < 0 && last >= 0 && r.mayBe(namesakes[last], user) {
		i = last
	}
	switch {
	case i < 0:
		f, err := b.add(free, b.outsideSubmission(r), r.submit)
		if err == nil {
			f.lacksPaths = !r.listed
		}
		return f, err
	case present != nil && present.ID == namesakes[i].ID:
		return present, nil
	}
	return b.follow(namesakes[i], nil), nil
}

// add stores a job or an array that is new, and ends any that Slurm had under the same id.
func (b *batch) add(id cluster.JobID, submission cluster.Submission, at time.Time) (*followed, error) {
	if replaced := b.jobs[id.Native()]; replaced != nil {
		if err := b.lose(replaced); err != nil {
			return nil, err
		}
	}
	job := cluster.Job{ID: id, Task: cluster.NoTask, User: submission.User, Spec: submission.Spec, State: cluster.Pending, SubmittedAt: at, QueuedAt: at}
	if submission.Spec.Hold {
		job.Hold = cluster.HeldByUser
	}
	if array := submission.Spec.Array; array != nil {
		job.Array = &cluster.ArrayProgress{Unmade: array.Tasks, Pending: array.Tasks.Len()}
	}
	if err := b.tx.AddSubmission(id, submission); err != nil {
		return nil, err
	}
	f := b.follow(job, nil)
	return f, b.save(f)
}

// freeID returns the first id that stands for one of Slurm's and is no job's yet.
func (b *batch) freeID(slurmID cluster.JobID) (cluster.JobID, error) {
	namesakes, err := b.tx.JobsKnownAs(slurmID)
	return slurmID + cluster.JobID(len(namesakes))*cluster.IDLap, err
}
