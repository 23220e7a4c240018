// Package sim runs the scheduler on a virtual clock, with jobs that do nothing but end: to replay a trace,
// to compare ways of sharing a cluster, and to estimate when a waiting job will start.
package sim

import (
	"container/heap"
	"time"

	"allot/cluster"
	"allot/queue/sched"
)

// clock drives a scheduler, and plays its nodes.
type clock struct {
	*sched.Scheduler
	now   time.Time
	grace cluster.Span
	// needs is how long a job runs if nothing stops it.
	needs func(cluster.JobID) cluster.Span

	ends    endings
	running map[cluster.AttemptID]time.Time // with each one's end; ends also has those that were brought forward
	busyAt  time.Time                       // when an attempt last ended, or a job arrived
}

// patience is how long an idle cluster is watched for a waiting job to start. It spans the yearly reset of allocations.
const patience = 400 * 24 * time.Hour

func newClock(saved sched.Saved, now time.Time, needs func(cluster.JobID) cluster.Span) *clock {
	c := &clock{
		Scheduler: sched.NewSimulated(saved, now), now: now, busyAt: now, grace: saved.Site.Settings.Policy.PreemptGrace,
		needs: needs, running: map[cluster.AttemptID]time.Time{},
	}
	for i := range saved.Attempts {
		c.follow(&saved.Attempts[i])
	}
	return c
}

// follow works out when an attempt ends. One that is preempted takes all of its grace.
func (c *clock) follow(a *cluster.Attempt) {
	if a.State.Ended() {
		delete(c.running, a.ID)
		return
	}
	var end time.Time
	if length := min(c.needs(a.Job), a.TimeLimit); length != cluster.Unlimited {
		end = a.StartedAt.Add(length.Duration())
	}
	if a.Stopping == cluster.Preempted {
		end = cluster.Earlier(end, a.Preemption.At.Add(c.grace.Duration()))
	} else if a.Stopping != "" {
		end = cluster.Earlier(end, c.now)
	}
	if end.IsZero() || end.Equal(c.running[a.ID]) {
		return
	}
	c.running[a.ID] = end
	heap.Push(&c.ends, ending{end, a.ID, a.BatchNode()})
}

// advance moves on to an instant, and ends the attempts that are due by then.
func (c *clock) advance(to time.Time) {
	if to.After(c.now) {
		c.now = to
	}
	for end := c.nextEnd(); !end.IsZero() && !end.After(c.now); end = c.nextEnd() {
		due := c.ends[0]
		delete(c.running, due.attempt)
		c.busyAt = c.now
		c.Finish(c.now, due.node, cluster.Outcome{Attempt: due.attempt, Cause: cluster.EndExited, ExitCode: new(0), EndedAt: c.now})
	}
}

// plan lets the scheduler decide, and returns all that has changed at this instant.
func (c *clock) plan() sched.Changes {
	c.Plan(c.now)
	changes := c.TakeChanges()
	for i := range changes.Attempts {
		c.follow(&changes.Attempts[i])
	}
	return changes
}

func (c *clock) nextEnd() time.Time {
	for len(c.ends) > 0 {
		if first := &c.ends[0]; first.at.Equal(c.running[first.attempt]) {
			return first.at
		}
		heap.Pop(&c.ends)
	}
	return time.Time{}
}

// next returns when an attempt next ends or the scheduler wants to plan, or zero if neither will happen.
func (c *clock) next() time.Time {
	next := c.nextEnd()
	if deadline, set := c.NextDeadline(); set && (!next.IsZero() || deadline.Sub(c.busyAt) < patience) {
		next = cluster.Earlier(next, deadline.Add(time.Second-1).Truncate(time.Second)) // traces count whole seconds
	}
	return next
}

type ending struct {
	at      time.Time
	attempt cluster.AttemptID
	node    cluster.NodeName
}

// endings is a heap, soonest first.
type endings []ending

func (e endings) Len() int { return len(e) }

func (e endings) Less(a, b int) bool {
	if order := e[a].at.Compare(e[b].at); order != 0 {
		return order < 0
	}
	return e[a].attempt < e[b].attempt
}

func (e endings) Swap(a, b int) { e[a], e[b] = e[b], e[a] }

func (e *endings) Push(x any) { *e = append(*e, x.(ending)) }

func (e *endings) Pop() any {
	*e = (*e)[:len(*e)-1]
	return nil
}
