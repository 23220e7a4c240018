package queue

import (
	"context"

	"allot/cluster"
	"allot/store"
)

// Submit adds a job, and returns once it is on disk. A repeat of an idempotent one returns the first's id.
func (q *Queue) Submit(ctx context.Context, submission cluster.Submission) (cluster.JobID, error) {
	var id cluster.JobID
	err := q.do(ctx, func(b *batch) (err error) {
		var repeated bool
		if id, repeated, err = b.tx.SubmittedBefore(submission.User, submission.Once); repeated || err != nil {
			return err
		}
		ended, err := q.endedDependencies(b, submission.Spec.Dependency)
		if err != nil {
			return err
		}
		if id, err = q.scheduler.Submit(b.now, submission.User, submission.Spec, ended); err != nil {
			return err
		}
		return b.tx.AddSubmission(id, submission)
	})
	if err != nil {
		return 0, err
	}
	return id, nil
}

func (q *Queue) endedDependencies(b *batch, dependency cluster.Dependency) ([]cluster.Job, error) {
	if len(dependency.Conditions) == 0 {
		return nil, nil
	}
	// One of them may have ended earlier in this very batch.
	if err := q.record(b); err != nil {
		return nil, err
	}
	return b.tx.EndedJobsNamedBy(dependency.Conditions)
}

// Cancel ends a job, an array or a task.
func (q *Queue) Cancel(ctx context.Context, ref cluster.JobRef, note string, entry cluster.AuditEntry) error {
	return q.do(ctx, func(b *batch) error {
		if err := q.scheduler.Cancel(b.now, ref, note); err != nil {
			return err
		}
		return b.tx.Audit(entry)
	})
}

// Hold holds a pending job, or releases it with cluster.NotHeld.
func (q *Queue) Hold(ctx context.Context, ref cluster.JobRef, hold cluster.Hold, entry cluster.AuditEntry) error {
	return q.do(ctx, func(b *batch) error {
		if err := q.hold(b, ref, hold); err != nil {
			return err
		}
		return b.tx.Audit(entry)
	})
}

// Extend gives a running job a longer time limit, unless that would pass a guest limit or move a protected start.
func (q *Queue) Extend(ctx context.Context, ref cluster.JobRef, limit cluster.Span, entry cluster.AuditEntry) error {
	return q.do(ctx, func(b *batch) error {
		if err := q.scheduler.Extend(b.now, ref, limit); err != nil {
			return err
		}
		return b.tx.Audit(entry)
	})
}

// GiveUp takes those of some nodes that are still cut off as down, which requeues their jobs. It returns them.
func (q *Queue) GiveUp(ctx context.Context, nodes []cluster.NodeName, entryFor func(cluster.NodeName) cluster.AuditEntry) ([]cluster.NodeName, error) {
	var lost []cluster.NodeName
	err := q.do(ctx, func(b *batch) (err error) {
		lost, err = q.scheduler.GiveUp(b.now, nodes)
		saveEach(&err, lost, func(node cluster.NodeName) error { return b.tx.Audit(entryFor(node)) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return lost, nil
}

// Change runs edit in the loop's transaction. Its writes and the site that it returns are kept together, or not at all.
func (q *Queue) Change(ctx context.Context, edit func(*store.Tx, *cluster.Site) (*cluster.Site, error)) error {
	return q.do(ctx, func(b *batch) error {
		var site *cluster.Site
		err := b.tx.Savepoint(func() (err error) {
			if site, err = edit(b.tx, q.site); err != nil || site == q.site {
				return err
			}
			if err := settleShares(b.tx, q.site, site, b.now); err != nil {
				return err
			}
			return b.tx.SaveSite(q.site, site, b.now)
		})
		if err == nil && site != q.site {
			q.site = site
			q.scheduler.SetSite(b.now, site)
		}
		return err
	})
}
