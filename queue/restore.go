package queue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"allot/cluster"
	"allot/queue/notices"
	"allot/queue/sched"
	"allot/store"
)

// restore builds the scheduler from the database, which on its first day gets a new site.
func (q *Queue) restore(b *batch) error {
	// Its waiting jobs would run twice.
	if _, follows, err := b.tx.SlurmLink(); follows || err != nil {
		return cmp.Or(err, errors.New(`this site follows a Slurm cluster: start it with --backend slurm, or backend = "slurm"`))
	}
	site, err := b.tx.SiteOrNew(b.now)
	if err != nil {
		return err
	}
	if err := ensureShares(b.tx, site, b.now); err != nil {
		return err
	}
	saved, err := load(&b.tx.Reader, site, b.now)
	if err != nil {
		return err
	}
	q.restores = saved.Restores
	q.site, q.scheduler, q.notices = site, sched.New(saved, b.now), notices.Restore(saved, b.now)
	return nil
}

// Saved reads what a scheduler would resume from, without waiting for the loop. A simulation starts from it.
func (q *Queue) Saved(ctx context.Context) (sched.Saved, error) {
	return store.Read(ctx, q.store, func(r *store.Reader) (sched.Saved, error) {
		site, _, err := r.Site()
		if err != nil {
			return sched.Saved{}, err
		}
		return load(r, site, q.clock())
	})
}

func load(r *store.Reader, site *cluster.Site, now time.Time) (saved sched.Saved, err error) {
	saved.Site = site
	if saved.Nodes, err = r.NodeStatuses(); err != nil {
		return saved, err
	}
	if saved.CutOff, err = r.CutOffNodes(); err != nil {
		return saved, err
	}
	if err := loadJobs(r, &saved); err != nil {
		return saved, err
	}
	if saved.Promises, err = r.OpenPromises(); err != nil {
		return saved, err
	}
	if saved.LastPromise, err = r.LastPromiseID(); err != nil {
		return saved, err
	}
	err = loadUsage(r, &saved, now)
	return saved, err
}

func loadJobs(r *store.Reader, saved *sched.Saved) (err error) {
	if saved.Jobs, err = r.LiveJobs(); err != nil {
		return err
	}
	if saved.Attempts, err = r.RunningAttempts(); err != nil {
		return err
	}
	if saved.LastJob, saved.LastAttempt, err = r.LastIDs(); err != nil {
		return err
	}
	if saved.Restores, err = r.Restores(); err != nil {
		return err
	}
	var conditions []cluster.Condition
	for _, job := range saved.Jobs {
		if job.ArrayID == 0 { // a task has its array's
			conditions = append(conditions, job.Spec.Dependency.Conditions...)
		}
	}
	saved.Ended, err = r.EndedJobsNamedBy(conditions)
	return err
}
