// Package outbox takes notices out of the server, by mail and by webhook. A change leaves them
// in the store; the sender gathers them into messages, and tries each until it gets through.
package outbox

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"allot/cluster"
	"allot/store"
)

const (
	tidyEvery = time.Hour
	// longestSleep bounds how late a deadline can be after the wall clock steps: timers do not follow it.
	longestSleep = time.Minute
	// storeRetry is how soon the database is tried again after a failure.
	storeRetry = 5 * time.Second
	// stopGrace lets a message that is on its way arrive, so that a restart does not send it again.
	stopGrace = 3 * time.Second
)

// Backend gives the site in force, and makes changes that open pages see.
type Backend interface {
	Snapshot() *cluster.Snapshot
	Change(ctx context.Context, edit func(*store.Tx, *cluster.Site) (*cluster.Site, error)) error
}

// Options says how the sender works.
type Options struct {
	Mail *Mail  // nil sends none
	URL  string // where people reach the portal, without a final slash
	// SingleSignOn says that an invited person can sign in without a link from techstaff.
	SingleSignOn bool
	Retention    cluster.Retention
	Log          *slog.Logger
}

// Sender delivers what is in the outbox, and drops old notices.
type Sender struct {
	Options
	store   *store.Store
	backend Backend
	now     func() time.Time

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start runs a sender until Close. Without a mail server, it drops the mail that was waiting.
func Start(ctx context.Context, st *store.Store, backend Backend, now func() time.Time, options Options) (*Sender, error) {
	s := &Sender{Options: options, store: st, backend: backend, now: now}
	if err := st.Write(ctx, s.prepare); err != nil {
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, l := range s.lanes() {
		s.running.Go(func() { l.run(ctx) })
	}
	s.running.Go(func() {
		for s.tidy(ctx); sleep(ctx, tidyEvery, nil); {
			s.tidy(ctx)
		}
	})
	return s, nil
}

func (s *Sender) prepare(tx *store.Tx) error {
	if s.Mail == nil {
		return tx.CloseChannel(cluster.ChannelMail)
	}
	return tx.OpenMail()
}

// lanes gives each channel its own loop, so that a dead one does not hold up the other.
func (s *Sender) lanes() []lane {
	lanes := []lane{{s, cluster.ChannelWebhook, 0, s.sendPost}}
	if s.Mail != nil {
		lanes = append(lanes, lane{s, cluster.ChannelMail, mailGap, s.sendMail})
	}
	return lanes
}

// Close stops the sender. What it has not sent stays for the next Start.
func (s *Sender) Close() {
	s.stop()
	s.running.Wait()
}

func (s *Sender) tidy(ctx context.Context) {
	for more := true; more; {
		err := s.store.Write(ctx, func(tx *store.Tx) (err error) {
			if more, err = tx.DropOldNotices(s.now(), s.Retention.Notices.Duration()); !more && err == nil {
				more, err = tx.DropOldOutgoing(s.now().Add(-s.Retention.Outbox.Duration()))
			}
			return err
		})
		if err != nil {
			s.report(ctx, err)
			return
		}
	}
}

func (s *Sender) report(ctx context.Context, err error) {
	if ctx.Err() == nil {
		s.Log.Error("the outbox cannot use the database", "error", err)
	}
}

func (s *Sender) site() *cluster.Site { return s.backend.Snapshot().Site }

func (s *Sender) change(ctx context.Context, write func(*store.Tx) error) error {
	return s.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) { return site, write(tx) })
}

// sleep waits for a time or a signal. It reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
