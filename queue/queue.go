// Package queue is the live loop around the scheduler: events in, one commit, then replies, launches and updates out.
package queue

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/queue/notices"
	"allot/queue/sched"
	"allot/store"
)

const (
	// maxBatch bounds the events in one transaction, and so how long a reply can be held up.
	maxBatch = 1024
	// retryAfter is how soon the loop tries the database again after a failure.
	retryAfter = time.Second
	// longestSleep bounds how late a deadline can be after the wall clock steps: timers do not follow it.
	longestSleep = time.Minute
	// leastClockStep is far more than a thread can be held up between reading the wall clock and the monotonic one.
	leastClockStep = 10 * time.Second
)

// Queue runs the scheduler. One goroutine owns its state; the methods send it events.
type Queue struct {
	store *store.Store
	hub   *hub.Hub
	clock func() time.Time
	log   *slog.Logger

	events    chan event
	questions chan func() // they read the scheduler, and commit nothing
	stop      chan struct{}
	stopped   chan struct{}
	published atomic.Pointer[publication]
	broken    atomic.Bool

	// The loop's own. The scheduler is nil when it must be read from the database again.
	scheduler *sched.Scheduler
	site      *cluster.Site
	notices   notices.Teller
	clockRead time.Time
	restores  cluster.Restores
}

type publication struct {
	snapshot   *cluster.Snapshot
	superseded chan struct{}
}

// Start loads the queue from the store, makes it the hub's listener, and runs it until Close.
func Start(s *store.Store, h *hub.Hub, clock func() time.Time, log *slog.Logger) (*Queue, error) {
	q := &Queue{
		store: s, hub: h, clock: clock, log: log,
		events: make(chan event, maxBatch), questions: make(chan func()), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	if err := q.cycle(nil); err != nil {
		return nil, err
	}
	h.SetClusterID(s.ClusterID())
	h.SetListener(nodeEvents{q})
	h.SetHolder(nodeEvents{q}.holds)
	go q.run()
	return q, nil
}

// Close stops the loop. Jobs run on, and the next Start adopts them.
func (q *Queue) Close() {
	close(q.stop)
	<-q.stopped
}

// Snapshot returns the cluster as of the last commit, without waiting for the loop.
func (q *Queue) Snapshot() *cluster.Snapshot { return q.published.Load().snapshot }

// Changed returns a channel that is closed at the next commit.
func (q *Queue) Changed() <-chan struct{} { return q.published.Load().superseded }

// Health is nil if the last commit succeeded.
func (q *Queue) Health() error {
	if q.broken.Load() {
		return errors.New("the database cannot be written: see the server's log")
	}
	return nil
}

// ReadLog reads a job's output through a node's agent.
func (q *Queue) ReadLog(ctx context.Context, node cluster.NodeName, read cluster.LogRead) (cluster.LogChunk, error) {
	return q.hub.ReadLog(ctx, node, read)
}

// OpenStream reaches into a running attempt through a node's agent.
func (q *Queue) OpenStream(ctx context.Context, node cluster.NodeName, attempt cluster.AttemptID, purpose cluster.StreamPurpose) (net.Conn, error) {
	return q.hub.OpenStream(ctx, node, attempt, purpose)
}

// SearchLog searches a job's output through a node's agent.
func (q *Queue) SearchLog(ctx context.Context, node cluster.NodeName, search cluster.LogSearch) (cluster.LogMatches, error) {
	return q.hub.SearchLog(ctx, node, search)
}

// ListFolder lists part of a job's working folder through a node's agent.
func (q *Queue) ListFolder(ctx context.Context, node cluster.NodeName, read cluster.FolderRead) (cluster.FolderPage, error) {
	return q.hub.ListFolder(ctx, node, read)
}

// Sample returns a connected node's latest readings.
func (q *Queue) Sample(node cluster.NodeName) (cluster.NodeSample, bool) { return q.hub.Sample(node) }

func (q *Queue) run() {
	defer close(q.stopped)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		deadline, due := q.nextDeadline()
		if timer.Stop(); due {
			timer.Reset(min(deadline.Sub(q.clock()), longestSleep))
		}
		var events []event
		select {
		case <-q.stop:
			return
		case first := <-q.events:
			events = q.takeWaiting(first)
		case answer := <-q.questions:
			answer()
			continue
		case <-timer.C:
			if q.noticeClockStep(q.clock()); q.scheduler != nil && q.clock().Before(deadline) {
				continue
			}
		}
		err := q.cycle(events)
		if wasBroken := q.broken.Swap(err != nil); err != nil && (!wasBroken || len(events) > 0) {
			q.log.Error("the queue cannot commit, so it takes no changes for now", "error", err)
		}
	}
}

func (q *Queue) nextDeadline() (time.Time, bool) {
	if q.scheduler == nil {
		return q.clock().Add(retryAfter), true
	}
	return q.notices.Sooner(q.scheduler.NextDeadline())
}

// takeWaiting gathers the events that have piled up, so that a burst costs one fsync.
func (q *Queue) takeWaiting(first event) []event {
	events := []event{first}
	for len(events) < maxBatch && len(q.events) > 0 {
		events = append(events, <-q.events)
	}
	return events
}

func (q *Queue) publish() {
	old := q.published.Swap(&publication{q.scheduler.Snapshot(), make(chan struct{})})
	if old != nil {
		close(old.superseded)
	}
}

// event is one change. Its apply refuses with a cluster.Error and changes
// nothing; any other error fails the whole transaction.
type event struct {
	apply func(*batch) error
	reply chan error // buffered; nil if nobody waits
}

func errStopping() error {
	return cluster.Errorf(cluster.KindUnavailable, "the server is stopping: try again in a moment")
}

func (q *Queue) send(ctx context.Context, e event) error {
	select {
	case q.events <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.stopped:
		return errStopping()
	}
}

// do returns once the event is on disk, or has been refused.
func (q *Queue) do(ctx context.Context, apply func(*batch) error) error {
	e := event{apply, make(chan error, 1)}
	if err := q.send(ctx, e); err != nil {
		return err
	}
	select {
	case err := <-e.reply:
		return err
	case <-q.stopped:
		if len(e.reply) > 0 {
			return <-e.reply
		}
		return errStopping()
	}
}

func isRefusal(err error) bool { return errors.As(err, new(*cluster.Error)) }
