package sim

import (
	"context"
	"time"

	"allot/cluster"
	"allot/queue/sched"
)

// replay is one run of some jobs on a site.
type replay struct {
	site    *cluster.Site
	starts  time.Time // when the first job arrives
	jobs    []*job    // in the order in which they arrive, each with its user and spec
	unit    Unit
	leftOut LeftOut
	// thorough lifts the live scheduler's bound on backfill's search.
	thorough bool
	// observe, if set, is told of each instant.
	observe func(now cluster.Span, arrived []*job, changes *sched.Changes)

	submitted []*job // by id, from 1
	waiting   int
	oldest    int // no job before this in submitted has yet to start
	tally     tally
}

// tally is what is counted as a replay goes.
type tally struct {
	backfilled, preemptions int
	lost                    float64 // unit-seconds of the attempts that were preempted
	promises                Promises
}

// defaultStart is where the clock starts when the site has no dates of its own.
var defaultStart = time.Date(2001, time.January, 1, 0, 0, 0, 0, time.UTC)

func (r *replay) job(id cluster.JobID) *job { return r.submitted[id-1] }

func (r *replay) instant(at cluster.Span) time.Time {
	return time.Unix(r.starts.Unix()+int64(at-r.jobs[0].Submit), 0).UTC()
}

func (r *replay) traceTime(at time.Time) cluster.Span {
	return cluster.Span(at.Unix()-r.starts.Unix()) + r.jobs[0].Submit
}

// run goes from instant to instant. At each, attempts end, then jobs arrive, and then the scheduler plans once.
func (r *replay) run(ctx context.Context) (*Result, error) {
	if len(r.jobs) == 0 {
		return r.result()
	}
	c := newClock(allUp(r.site), r.starts, func(id cluster.JobID) cluster.Span { return r.job(id).run })
	if r.thorough {
		c.BeThorough()
	}
	coming := r.jobs
	for at := r.starts; !at.IsZero() && (len(coming) > 0 || r.waiting > 0 || len(c.running) > 0); {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		c.advance(at)
		now, known := r.traceTime(at), len(r.submitted)
		for ; len(coming) > 0 && coming[0].Submit <= now; coming = coming[1:] {
			r.submit(c, coming[0])
		}
		changes := c.plan()
		r.record(now, &changes)
		if r.observe != nil {
			r.observe(now, r.submitted[known:], &changes)
		}
		if at = c.next(); len(coming) > 0 {
			at = cluster.Earlier(at, r.instant(coming[0].Submit))
		}
	}
	return r.result()
}

// allUp is a site on which nothing has happened, whose nodes are as it declares them.
func allUp(site *cluster.Site) sched.Saved {
	saved := sched.Saved{Site: site}
	for _, node := range site.JoinNodes(nil) {
		saved.Nodes = append(saved.Nodes, cluster.NodeStatus{Name: node.Name, State: cluster.NodeUp, Report: cluster.NodeReport{Hardware: node.Hardware}})
	}
	return saved
}

func (r *replay) submit(c *clock, j *job) {
	if _, err := c.Submit(c.now, j.user, j.spec, nil); err != nil {
		r.leftOut.Refused++
		return
	}
	j.state, c.busyAt = cluster.Pending, c.now
	r.submitted = append(r.submitted, j)
	r.waiting++
}

func (r *replay) record(now cluster.Span, changes *sched.Changes) {
	for i := range changes.Attempts {
		if a := &changes.Attempts[i]; a.State == cluster.Preempted {
			r.tally.preemptions++
			r.tally.lost += float64(r.job(a.Job).size) * a.Elapsed(a.EndedAt).Seconds()
		}
	}
	for i := range changes.Jobs {
		j, state := r.job(changes.Jobs[i].ID), changes.Jobs[i].State
		if j.state == cluster.Pending {
			r.waiting--
		}
		if j.state = state; state == cluster.Pending {
			r.waiting++
		}
	}
	for r.oldest < len(r.submitted) && r.submitted[r.oldest].state != cluster.Pending {
		r.oldest++
	}
	for i := range changes.Launches {
		a := &changes.Launches[i].Attempt
		r.job(a.Job).start = now
		if a.Number == 1 && int(a.Job) > r.oldest {
			r.tally.backfilled++
		}
	}
	for _, promise := range changes.Promises {
		if missed := promise.Missed(promise.Until); !promise.Until.IsZero() && (promise.Attempt != 0 || missed) {
			r.tally.promises.add(cluster.SpanOf(promise.Waited(promise.Until)), promise.Within)
		}
	}
}
