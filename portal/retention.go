package portal

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"allot/cluster"
	"allot/store"
)

// SweepEvery is how often a server drops what has had its time.
const SweepEvery = time.Hour

// jobsSweptAtOnce keeps the writer, which the queue's loop shares, for milliseconds.
const jobsSweptAtOnce = 100

// SetRetention replaces the defaults. Call it before StartDelivery, which drops notices and old mail.
func (p *Portal) SetRetention(r cluster.Retention) { p.retention = r }

// Retention returns how long the site keeps things.
func (p *Portal) Retention() cluster.Retention { return p.retention }

// KeepSweeping sweeps now and at intervals, until ctx ends.
func (p *Portal) KeepSweeping(ctx context.Context, every time.Duration, log *slog.Logger) {
	for ticks := time.Tick(every); ; {
		if err := p.sweep(ctx); err != nil && ctx.Err() == nil {
			log.Error("old records cannot be dropped for now", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (p *Portal) sweep(ctx context.Context) error {
	now, keep := p.now(), p.retention
	return cmp.Or(
		p.forgetOverdue(ctx, store.JobEnvironment, min(keep.Environments, keep.Scripts)),
		p.forgetOverdue(ctx, store.JobScript, keep.Scripts),
		p.inBatches(ctx, func(tx *store.Tx) (bool, error) { return tx.DropOldWhatIfs(now.Add(-keep.WhatIfs.Duration())) }),
		p.inBatches(ctx, func(tx *store.Tx) (bool, error) { return tx.DropExpiredCredentials(now) }))
}

func (p *Portal) inBatches(ctx context.Context, drop func(*store.Tx) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		err = p.store.Write(ctx, func(tx *store.Tx) (err error) {
			more, err = drop(tx)
			return err
		})
	}
	return err
}

// forgetOverdue searches on a reader, so that the writer is held for the changes alone.
func (p *Portal) forgetOverdue(ctx context.Context, part store.JobPart, kept cluster.Span) error {
	before := p.now().Add(-kept.Duration())
	for after := cluster.JobID(0); kept != cluster.Unlimited; {
		jobs, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.JobID, error) {
			return r.Overdue(part, before, after, jobsSweptAtOnce)
		})
		if len(jobs) == 0 {
			return err
		}
		after = jobs[len(jobs)-1]
		err = p.store.Write(ctx, func(tx *store.Tx) (err error) {
			for i := 0; err == nil && i < len(jobs); i++ {
				err = tx.Forget(part, jobs[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// keptBatch reads what is left of a job. Without its own environment it needs its user's, or it would have no PATH.
func keptBatch(r *store.Reader, job cluster.Job) (cluster.Batch, error) {
	hasScript, scriptErr := r.Keeps(store.JobScript, job)
	hasEnv, envErr := r.Keeps(store.JobEnvironment, job)
	batch, err := r.Batch(job)
	if err = cmp.Or(scriptErr, envErr, err); err == nil && !hasScript {
		err = cluster.NotFoundf("job %s ended so long ago that this site no longer keeps its script", job.Ref())
	}
	batch.LoginEnv = batch.LoginEnv || !hasEnv
	return batch, err
}
