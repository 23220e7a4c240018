package policy

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"allot/cluster"
	"allot/queue/slurm/tool"
	"allot/store"
)

// Backend is where the reconciler finds the site.
type Backend interface {
	Snapshot() *cluster.Snapshot
	Changed() <-chan struct{}
	Change(ctx context.Context, edit func(*store.Tx, *cluster.Site) (*cluster.Site, error)) error
}

const (
	// driftInterval is how often Slurm is read while nothing changes here.
	driftInterval = time.Minute
	// passRest bounds what a site that changes all the time costs Slurm.
	passRest = 500 * time.Millisecond
)

// Reconciler keeps Slurm in step with the site's policy.
type Reconciler struct {
	runner tool.Runner
	store  *store.Store
	clock  func() time.Time
	log    *slog.Logger

	reading sync.Mutex // so that an older reading never replaces a newer one
	names   atomic.Pointer[Names]
	state   atomic.Pointer[cluster.MirrorState]
	woken   chan struct{}

	// turn is held through a pass. Refresh does without it, since a pass waits for the back end that calls Refresh.
	turn     chan struct{}
	picked   map[key]string
	failures map[key]failure
}

// New returns a reconciler that has not read Slurm yet.
func New(runner tool.Runner, s *store.Store, clock func() time.Time, log *slog.Logger) *Reconciler {
	r := &Reconciler{runner: runner, store: s, clock: clock, log: log, woken: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
	r.names.Store(newNames(newReading(), nil))
	r.state.Store(&cluster.MirrorState{MirrorChoices: cluster.MirrorChoices{Trust: cluster.TrustObserve}, Changes: []cluster.MirrorChange{}})
	return r
}

// Names returns the translation for Slurm as it was last read.
func (r *Reconciler) Names() *Names { return r.names.Load() }

// Refresh reads Slurm now.
func (r *Reconciler) Refresh(ctx context.Context) error {
	_, err := r.refresh(ctx)
	return err
}

func (r *Reconciler) refresh(ctx context.Context) (*Names, error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	managed, err := r.managed(ctx)
	if err != nil {
		return nil, err
	}
	if len(r.Names().slurm.things) == 0 { // so that adopted accounts have their names even if slurmdbd is away
		r.names.Store(newNames(newReading(), managed))
	}
	slurm, err := read(ctx, r.runner)
	if err == nil {
		managed, err = r.managed(ctx) // a pass may have recorded more meanwhile
	}
	if err != nil {
		return nil, err
	}
	names := newNames(slurm, managed)
	r.names.Store(names)
	return names, nil
}

func (r *Reconciler) managed(ctx context.Context) (records, error) {
	all, err := store.Read(ctx, r.store, (*store.Reader).MirrorRecords)
	managed := make(records, len(all))
	for _, record := range all {
		managed[record.MirrorKey] = record
	}
	return managed, err
}

// Run makes a pass whenever the site changes, an allocation runs out or the calendar says so, and now and then for drift. It returns when ctx ends.
func (r *Reconciler) Run(ctx context.Context, backend Backend) {
	mirror := r.Mirror(backend)
	for ctx.Err() == nil {
		snapshot, now, before := backend.Snapshot(), r.clock(), mirror.State().Trouble
		if err := mirror.reconcile(ctx); err != nil && ctx.Err() == nil && err.Error() != before {
			r.log.Warn("cannot compare Slurm with the site's policy", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(passRest):
			r.awaitCause(ctx, backend, snapshot, now)
		}
	}
}

// awaitCause returns once a pass could come out differently from the one that began with a snapshot.
func (r *Reconciler) awaitCause(ctx context.Context, backend Backend, last *cluster.Snapshot, began time.Time) {
	due, spent := nextChange(last.Site, began), spentIn(last, began)
	timer := time.NewTimer(min(driftInterval, due.Sub(r.clock())))
	defer timer.Stop()
	for {
		changed := backend.Changed()
		if snapshot, now := backend.Snapshot(), r.clock(); snapshot.Site != last.Site || !now.Before(due) || !maps.Equal(spent, spentIn(snapshot, now)) {
			return
		}
		select {
		case <-changed:
		case <-timer.C:
			return
		case <-r.woken:
			return
		case <-ctx.Done():
			return
		}
	}
}
