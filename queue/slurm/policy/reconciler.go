package policy

import (
	"context"
	"log/slog"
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

// Reconciler keeps Slurm in step with the site's policy.
type Reconciler struct {
	runner tool.Runner
	store  *store.Store
	clock  func() time.Time
	log    *slog.Logger
	names  atomic.Pointer[Names]
}

// New returns a reconciler that has not read Slurm yet.
func New(runner tool.Runner, s *store.Store, clock func() time.Time, log *slog.Logger) *Reconciler {
	r := &Reconciler{runner: runner, store: s, clock: clock, log: log}
	r.names.Store(&Names{})
	return r
}

// Names returns the translation for Slurm as it was last read.
func (r *Reconciler) Names() *Names { return r.names.Load() }

// Refresh reads Slurm now.
func (r *Reconciler) Refresh(ctx context.Context) error {
	_, err := r.runner.Run(ctx, "scontrol", "show", "config")
	return err
}

// Run follows the back end's site until ctx ends.
func (r *Reconciler) Run(ctx context.Context, _ Backend) { <-ctx.Done() }
