package queue

import (
	"context"

	"allot/cluster"
)

// Control cancels, holds or releases many jobs in one commit. It returns, for each in turn, nil or why it was left alone.
func (q *Queue) Control(ctx context.Context, control cluster.Control) ([]error, error) {
	refusals := make([]error, len(control.Jobs))
	err := q.do(ctx, func(b *batch) error {
		for i, one := range control.Jobs {
			switch {
			case control.Action == cluster.ActionCancel && control.OnlyPending:
				refusals[i] = q.scheduler.CancelWaiting(b.now, one.Job, control.Note)
			case control.Action == cluster.ActionCancel:
				refusals[i] = q.scheduler.Cancel(b.now, one.Job, control.Note)
			default:
				refusals[i] = q.hold(b, one.Job, one.Hold)
			}
			if refusals[i] != nil {
				continue
			}
			if err := b.tx.Audit(one.Entry); err != nil {
				return err
			}
		}
		return nil
	})
	return refusals, err
}

// CheckExtension refuses a time limit that Extend could never give. It reports whether Extend would give it now.
func (q *Queue) CheckExtension(ctx context.Context, ref cluster.JobRef, limit cluster.Span) (fitsNow bool, err error) {
	err = q.do(ctx, func(b *batch) (err error) {
		fitsNow, err = q.scheduler.CheckExtension(b.now, ref, limit)
		return err
	})
	return fitsNow, err
}
