package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"allot/cluster"
)

const (
	// sweepEvery is how often all runs that have ended are read. The spans overlap, since slurmdbd can get one late.
	sweepEvery = 5 * time.Minute
	// sweepSlice bounds one answer of sacct's after an outage.
	sweepSlice = 6 * time.Hour
	// seekEvery is how often sacct is asked for the jobs that wait for their end, and seekSlowly once that has been in vain for so long.
	seekEvery  = time.Second
	seekSlowly = 30 * time.Second
	// seekPatience is how long sacct may answer without a job's end before the job counts as lost.
	seekPatience = 15 * time.Minute
	idsPerCall   = 500
)

// accountant reads sacct apart from the poll, which a slow database must not hold up.
type accountant struct {
	turn chan struct{} // its holder may use the rest
	// swept is when the last sweep began, or zero if that one failed.
	swept, tried, sought time.Time
}

func newAccountant() accountant { return accountant{turn: make(chan struct{}, 1)} }

func (b *Backend) followAccounting(ctx context.Context) {
	for ticks := time.Tick(seekEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if !b.hasPolled.Load() || b.Snapshot().Engine.Outage.Cause != "" {
			continue
		}
		b.turn <- struct{}{}
		since := b.clock().Sub(b.tried)
		due := since >= sweepEvery || b.swept.IsZero() && since >= seekSlowly
		if !b.swept.IsZero() {
			b.noteAccounting(ctx, b.seek(ctx))
		}
		if <-b.turn; due {
			b.sweepOrLog(ctx)
		}
	}
}

func (b *Backend) sweepOrLog(ctx context.Context) {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	b.tried = b.clock()
	b.noteAccounting(ctx, b.sweep(ctx))
}

func (b *Backend) noteAccounting(ctx context.Context, err error) {
	var cause string
	if err != nil {
		b.swept, cause = time.Time{}, err.Error()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if cause == b.unaccounted || ctx.Err() != nil {
		return
	}
	if b.unaccounted = cause; err != nil {
		b.log.Warn("cannot read Slurm's accounting; it will be caught up with", "cause", err)
	}
	b.publish(*b.Snapshot())
}

// sweep stores every run that has ended since the last settled moment.
func (b *Backend) sweep(ctx context.Context) error {
	began := b.clock()
	var from time.Time
	if err := b.commit(func(c *batch) error { from, c.quiet = c.Settled, true; return nil }); err != nil {
		return err
	}
	for until := began.Add(clockSlack); from.Before(until); from = from.Add(sweepSlice) {
		runs, err := b.runsEndedIn(ctx, cluster.Period{From: from.Add(-time.Second), Until: from.Add(sweepSlice)})
		if err != nil {
			return err
		}
		if err := b.applyRuns(ctx, runs); err != nil {
			return err
		}
	}
	previous := b.swept
	if b.swept = began; previous.IsZero() || began.Sub(previous) < sweepEvery {
		return nil
	}
	return b.commit(func(c *batch) error {
		c.Settled, c.quiet = cluster.Later(c.Settled, previous.Add(-clockSlack)), true
		return cmp.Or(c.tx.SaveSlurmLink(c.SlurmLink), c.forgetSendings(previous))
	})
}

func (b *Backend) applyRuns(ctx context.Context, runs []*row) error {
	if b.hasStrangers(runs) {
		b.introduce(ctx)
	}
	if len(runs) > 0 {
		defer b.hurry()
	}
	for some := range slices.Chunk(runs, rowsPerCommit) {
		err := b.commit(func(c *batch) error {
			c.quiet = true
			some := slices.DeleteFunc(slices.Clone(some), c.isHistory)
			err := c.meetUsers(some)
			for i := 0; i < len(some) && err == nil; i++ {
				err = c.applyAccounted(some[i])
			}
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// seek asks by id for the jobs whose end squeue did not show: those that were requeued, and those that it has dropped.
func (b *Backend) seek(ctx context.Context) error {
	asked, slowToo := b.clock(), b.clock().Sub(b.sought) >= seekSlowly
	if slowToo {
		b.sought = asked
	}
	refs := b.soughtJobs(asked, slowToo)
	for some := range slices.Chunk(refs, idsPerCall) {
		names := make([]string, len(some))
		for i, ref := range some {
			names[i] = slurmRef(ref)
		}
		runs, err := b.account(ctx, "--jobs="+strings.Join(names, ","))
		if err == nil {
			err = b.applyRuns(ctx, runs)
		}
		if err == nil {
			err = b.commit(func(c *batch) error { return c.soughtInVain(some) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *Backend) soughtJobs(now time.Time, slowToo bool) (refs []cluster.JobRef) {
	b.look(func(m *mirror) {
		for _, f := range m.sought {
			if f.isSought(m) && (slowToo || f.soughtSince.IsZero() || now.Sub(f.soughtSince) < seekSlowly) {
				refs = append(refs, f.Ref())
			}
		}
	})
	return refs
}

func (b *batch) soughtInVain(refs []cluster.JobRef) error {
	b.quiet = true
	for _, ref := range refs {
		f := b.find(ref)
		if f == nil {
			continue
		}
		if f.soughtSince = cmp.Or(f.soughtSince, b.now); b.now.Sub(f.soughtSince) >= seekSlowly {
			f.unseenRun = false // a requeue need not follow a run, and the sweep finds one that did
		}
		switch {
		case !f.isSought(b.mirror):
			f.soughtSince = time.Time{}
		case b.now.Sub(f.soughtSince) < seekPatience:
		case b.isListed(f):
			if err := b.loseParked(f); err != nil {
				return err
			}
		default:
			if err := b.lose(f); err != nil {
				return err
			}
		}
	}
	return nil
}
