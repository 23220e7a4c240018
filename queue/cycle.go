package queue

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"allot/cluster"
	"allot/queue/sched"
	"allot/store"
)

// batch is one transaction of the loop, and what must go to the nodes once it has committed.
type batch struct {
	tx  *store.Tx
	now time.Time

	launches []cluster.Launch
	kills    []sched.Kill
	extended []cluster.Attempt
	finished []finish
}

type finish struct {
	node    cluster.NodeName
	attempt cluster.AttemptID
}

// cycle applies events, plans, and commits both at once. Nothing leaves the loop before the commit.
func (q *Queue) cycle(events []event) error {
	now := q.clock()
	q.noticeClockStep(now)
	// The database keeps microseconds, and a restart must find the same times.
	b := &batch{now: now.UTC().Truncate(time.Microsecond)}
	refusals := make([]error, len(events))
	err := q.store.Write(context.Background(), func(tx *store.Tx) error {
		b.tx = tx
		return q.decide(b, events, refusals)
	})
	var failure error
	if err == nil {
		q.publish()
		q.tellNodes(b)
	} else {
		failure = cluster.NotSaved(err)
		q.startOver() // memory must not run ahead of the disk
	}
	for i, e := range events {
		if e.reply != nil {
			e.reply <- cmp.Or(failure, refusals[i])
		}
	}
	return err
}

// startOver recovers as after a restart: the database is read again, and the agents say what they hold.
func (q *Queue) startOver() {
	q.scheduler = nil
	q.hub.DisconnectAll()
}

// noticeClockStep starts over if the wall clock has been set, or the machine has slept. Otherwise a step
// forward would count as time for which nodes were silent, and one back would put off every deadline.
func (q *Queue) noticeClockStep(now time.Time) {
	step := now.Round(0).Sub(q.clockRead.Round(0)) - now.Sub(q.clockRead) // Round drops the monotonic reading
	if q.clockRead = now; step.Abs() > leastClockStep {
		q.log.Warn("the clock has been set, so the queue is planned afresh; jobs run on", "by", step.Round(time.Second).String())
		q.startOver()
	}
}

func (q *Queue) decide(b *batch, events []event, refusals []error) (err error) {
	defer q.catchFault(&err)
	if q.scheduler == nil {
		if err := q.restore(b); err != nil {
			return err
		}
	}
	for i, e := range events {
		if refusals[i] = e.apply(b); refusals[i] != nil && !isRefusal(refusals[i]) {
			return refusals[i]
		}
	}
	q.scheduler.Plan(b.now)
	return q.record(b)
}

// catchFault, deferred, refuses a request that trips a bug, so that it does not take the server with it.
func (q *Queue) catchFault(err *error) {
	if fault := recover(); fault != nil {
		q.log.Error("fault in the scheduler", "panic", fault, "stack", string(debug.Stack()))
		*err = fmt.Errorf("a fault in the scheduler (%v); the server's log has the details", fault)
	}
}

// record writes the scheduler's decisions so far, each after what it refers to.
func (q *Queue) record(b *batch) error {
	changes := q.scheduler.TakeChanges()
	var err error
	saveEach(&err, changes.Nodes, b.tx.SaveNodeStatus)
	saveEach(&err, changes.CutOff, b.tx.SaveCutOff)
	saveEach(&err, changes.Jobs, b.tx.SaveJob)
	saveEach(&err, changes.Attempts, b.tx.SaveAttempt)
	saveEach(&err, changes.Attempts, func(a cluster.Attempt) error { return q.countShare(b.tx, a) })
	saveEach(&err, changes.Promises, b.tx.SavePromise)
	saveEach(&err, changes.Reserved, b.tx.SaveReservedNode)
	if err != nil {
		return err
	}
	if err := q.notices.Record(b.tx, b.now, changes, sync.OnceValue(q.scheduler.Snapshot)); err != nil {
		return err
	}
	b.kills, b.extended = append(b.kills, changes.Kills...), append(b.extended, changes.Extensions...)
	return q.prepareLaunches(b, changes.Launches)
}

// saveEach saves records until there is a failure, its own or an earlier one.
func saveEach[T any](failure *error, records []T, save func(T) error) {
	for i := 0; i < len(records) && *failure == nil; i++ {
		*failure = save(records[i])
	}
}

func (q *Queue) prepareLaunches(b *batch, started []cluster.RunningJob) error {
	scripts := map[cluster.JobID]cluster.Batch{} // an array's tasks share one
	for _, running := range started {
		script, read := scripts[running.Job.SubmissionID()]
		if !read {
			var err error
			if script, err = b.tx.Batch(running.Job); err != nil {
				return err
			}
			scripts[running.Job.SubmissionID()] = script
		}
		script, err := b.tx.BatchOfTask(script, running.Job)
		if err != nil {
			return err
		}
		b.launches = append(b.launches, cluster.Launch{
			Job: running.Job, Attempt: running.Attempt, Batch: script, Token: q.store.AttemptToken(running.Attempt.ID),
			ClusterName: q.site.Settings.Name, KillGrace: q.site.Settings.Policy.KillGrace, UnixAccount: q.site.Users[running.Job.User].UnixAccount,
		})
	}
	return nil
}

// launch goes to every node of an attempt, also when only one lacks it: the others know it by its id.
func (q *Queue) launch(launch cluster.Launch) {
	if launch.Attempt.Stopping != "" && len(launch.Attempt.Shares) > 1 {
		return // a node that has ended its part may have forgotten it
	}
	for i, share := range slices.Backward(launch.Attempt.Shares) {
		node, found := q.Snapshot().Load(share.Node)
		if !found || node.Report == nil {
			continue
		}
		if launch.Epoch = node.Report.Epoch; i == 0 {
			q.hub.Launch(launch)
		} else {
			q.hub.Join(launch, share)
		}
	}
}

func (q *Queue) tellNodes(b *batch) {
	q.hub.SetLoginNodes(q.Snapshot().LoginNodes)
	for _, launch := range b.launches {
		q.launch(launch)
	}
	for _, attempt := range b.extended {
		q.hub.Extend(attempt)
	}
	for _, kill := range b.kills {
		if kill.Signal != "" {
			q.hub.Preempt(kill.Node, kill.Attempt, kill.Signal, kill.Grace)
		} else {
			q.hub.Kill(kill.Node, kill.Attempt, q.endsAs(kill))
		}
	}
	// Last, because a node that has forgotten an attempt would run its launch again.
	for _, done := range b.finished {
		q.hub.Acknowledge(done.node, done.attempt)
	}
}

// endsAs is Pending for an attempt that is stopped to be requeued, and empty for one that has been given up already.
func (q *Queue) endsAs(kill sched.Kill) cluster.JobState {
	if node, found := q.Snapshot().Load(kill.Node); found {
		for _, running := range node.Running {
			switch {
			case running.Attempt.ID != kill.Attempt:
			case running.Job.Requeued && running.Attempt.Stopping == cluster.Cancelled:
				return cluster.Pending
			default:
				return running.Attempt.Stopping
			}
		}
	}
	return ""
}
