package slurm

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"allot/cluster"
)

const (
	// DefaultPoll is the time between two looks at the queue.
	DefaultPoll = time.Second
	// restPerWork keeps allot from taking over a fifth of the controller's time, however long the queue.
	restPerWork = 4
	// leastRest is between two polls when a command waits for one.
	leastRest = 100 * time.Millisecond
	// slowAfter is how much longer than usual a poll may take before pages say that Slurm is not answering.
	slowAfter = 5 * time.Second
	// rowsPerCommit keeps other writers' wait short.
	rowsPerCommit = 200
)

// poller is the one poll that every page shares.
type poller struct {
	// asked takes a channel to close once a poll that began afterwards has ended. Nil only hurries the next.
	asked chan chan struct{}
	// introduced is the accounts that the translator has been asked about.
	introduced  map[string]bool
	introducing sync.Mutex
	aside       sync.WaitGroup
	hasPolled   atomic.Bool

	// The loop's own.
	seed         maphash.Seed
	usual        time.Duration
	patience     time.Duration // with slurmdbd
	listingBytes int
	caughtUp     bool
}

func newPoller() poller {
	return poller{asked: make(chan chan struct{}, 1024), introduced: map[string]bool{}, seed: maphash.MakeSeed(), patience: slowAfter}
}

// Follow keeps the mirror current until ctx ends.
func (b *Backend) Follow(ctx context.Context) {
	defer b.aside.Wait()
	b.aside.Go(func() { b.followAccounting(ctx) })
	var waiters []chan struct{}
	for ctx.Err() == nil {
		for len(b.asked) > 0 {
			waiters = append(waiters, <-b.asked)
		}
		b.pollAndReport(ctx)
		for _, waiter := range waiters {
			if waiter != nil {
				close(waiter)
			}
		}
		waiters = b.rest(ctx)
	}
}

func (b *Backend) rest(ctx context.Context) []chan struct{} {
	due := time.After(max(cmp.Or(b.options.Poll, DefaultPoll), restPerWork*b.usual))
	select {
	case <-ctx.Done():
	case <-time.After(max(leastRest, b.usual)):
	}
	select {
	case <-ctx.Done():
	case <-due:
	case waiter := <-b.asked:
		return []chan struct{}{waiter}
	}
	return nil
}

// hurry brings the next poll forward.
func (b *Backend) hurry() {
	if len(b.asked) == 0 {
		select {
		case b.asked <- nil:
		default:
		}
	}
}

// awaitPoll returns once the mirror shows what a command has just done, or Slurm has stopped answering.
func (b *Backend) awaitPoll(ctx context.Context) {
	done := make(chan struct{})
	select {
	case b.asked <- done:
	case <-ctx.Done():
	}
	for changed := b.Changed(); b.Snapshot().Engine.Outage.Cause == ""; changed = b.Changed() {
		select {
		case <-changed:
		case <-done:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (b *Backend) pollAndReport(ctx context.Context) {
	err := b.poll(ctx)
	if ctx.Err() != nil {
		return
	}
	if b.caughtUp = b.caughtUp && err == nil; err != nil {
		b.noteOutage(err.Error())
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage.Cause != "" {
		b.log.Info("Slurm answers again")
		b.outage = cluster.Outage{}
		b.publish(*b.Snapshot())
	}
}

// noteOutage publishes each time, so that pages count the age of what they show.
func (b *Backend) noteOutage(cause string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage.Cause != cause {
		b.log.Warn("cannot follow Slurm", "cause", cause)
	}
	b.outage = cluster.Outage{Heard: b.heard, Cause: cause}
	b.publish(*b.Snapshot())
}

// Health says why the site takes no jobs, if it does not.
func (b *Backend) Health() error {
	switch outage := b.Snapshot().Engine.Outage; {
	case outage.Cause != "":
		return errors.New("cannot follow Slurm: see the server's log")
	case !b.hasPolled.Load():
		return errors.New("reading Slurm's queue")
	}
	return nil
}

// answers is what Slurm said in one poll.
type answers struct {
	poll     pollNumber
	askedAt  time.Time
	jobs     string
	bookings []booking
}

func (b *Backend) poll(ctx context.Context) error {
	said, err := b.ask(ctx)
	if err != nil {
		return err
	}
	return b.applyListing(ctx, said)
}

func (b *Backend) ask(ctx context.Context) (said answers, err error) {
	var nodes layout
	if err := b.watch(func() (err error) { nodes, err = b.readLayout(ctx); return err }); err != nil {
		return said, err
	}
	if err := b.takeLayout(ctx, nodes); err != nil {
		return said, err
	}
	if !b.caughtUp { // so that what ran meanwhile is stored in the order in which it did
		b.caughtUp = true
		b.briefly(func() {
			b.introduce(ctx)
			b.sweepOrLog(ctx)
		})
	}
	b.mu.Lock()
	b.polls++
	said.poll, said.askedAt = b.polls, b.clock()
	b.mu.Unlock()
	began := time.Now()
	err = b.watch(func() (err error) {
		if said.jobs, err = b.listJobs(ctx); err == nil {
			said.bookings, err = b.readBookings(ctx)
		}
		return err
	})
	if err == nil { // one slow answer must not stop the polls for minutes
		b.usual = min(time.Since(began), 2*b.usual+leastRest)
	}
	return said, err
}

// watch has pages say so while Slurm is slow to answer.
func (b *Backend) watch(ask func() error) error {
	answered := make(chan error, 1)
	go func() { answered <- ask() }()
	for {
		select {
		case err := <-answered:
			return err
		case <-time.After(slowAfter + 2*b.usual):
			b.noteOutage(cmp.Or(b.Snapshot().Engine.Outage.Cause, "Slurm is slow to answer"))
		}
	}
}

func (b *Backend) takeLayout(ctx context.Context, nodes layout) error {
	var first bool
	b.look(func(m *mirror) { first = m.Heard.IsZero() && m.layout.machines == nil })
	var settings string
	if first {
		var err error
		if settings, err = b.options.Runner.Run(ctx, "scontrol", "show", "config"); err != nil {
			return err
		}
	}
	return b.commit(func(c *batch) error {
		if c.quiet = true; !reflect.DeepEqual(c.layout, nodes) {
			c.layout, c.laidOutFor = nodes, nil
		}
		if first {
			if err := c.takeDefaults(settings); err != nil {
				return err
			}
		}
		return c.followLayout()
	})
}

// hasStrangers reports whether some rows name an account for the first time.
func (b *Backend) hasStrangers(rows []*row) (strangers bool) {
	b.introducing.Lock()
	defer b.introducing.Unlock()
	for _, r := range rows {
		strangers, b.introduced[r.terms.Account] = strangers || !b.introduced[r.terms.Account], true
	}
	return strangers
}

// introduce has the translator read Slurm's accounts again.
func (b *Backend) introduce(ctx context.Context) {
	if err := b.translator.Refresh(ctx); err != nil && ctx.Err() == nil {
		b.log.Warn("cannot read Slurm's accounts, so a new one keeps Slurm's name", "cause", err)
	}
}

// briefly waits a while for work that needs slurmdbd, and then leaves it to finish aside: the queue must be shown without.
func (b *Backend) briefly(work func()) {
	done := make(chan struct{})
	b.aside.Go(func() {
		defer close(done)
		work()
	})
	select {
	case <-done:
	case <-time.After(b.patience):
	}
}
