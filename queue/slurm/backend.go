// Package slurm is the back end for a cluster that Slurm runs. It mirrors Slurm's jobs, nodes and accounting
// in the records that allot's own scheduler keeps, so that every page and total works alike on both.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/queue/sched"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
	"allot/store"
)

// Options says how to reach Slurm.
type Options struct {
	Runner tool.Runner
	// Poll is the least time between two looks at the queue. Zero is DefaultPoll.
	Poll time.Duration
	// OwnAccount, if set, is the server's Unix account, whose jobs are submitted without sudo.
	OwnAccount string
}

// Translator knows how the site's names stand in Slurm.
type Translator interface {
	Names() *policy.Names
	Refresh(ctx context.Context) error
}

// Backend follows one Slurm cluster, and passes commands on to it.
type Backend struct {
	options    Options
	translator Translator
	store      *store.Store
	hub        *hub.Hub
	clock      func() time.Time
	log        *slog.Logger
	program    string // this one, which sudo runs to submit

	delimiter, nodeDelimiter string
	published                atomic.Pointer[publication]
	poller
	accountant
	submitter

	mu          sync.Mutex // orders the changes, and guards what follows
	mirror      *mirror    // nil when it must be read from the database again
	agents      map[cluster.NodeName]cluster.NodeReport
	polls       pollNumber
	heard       time.Time
	outage      cluster.Outage
	unaccounted string
}

type publication struct {
	snapshot   *cluster.Snapshot
	superseded chan struct{}
}

var engine = cluster.Engine{
	Name: "Slurm", TakesAllOptions: true,
	Lacks: []cluster.Power{cluster.PowerEnter, cluster.PowerDsub, cluster.PowerPause, cluster.PowerSimulate, cluster.PowerWatchNodes},
}

// Open loads Slurm's last known state, and becomes the hub's listener. Slurm need not be up. Follow keeps the state current.
func Open(options Options, translator Translator, s *store.Store, h *hub.Hub, clock func() time.Time, log *slog.Logger) (b *Backend, err error) {
	b = &Backend{
		options: options, translator: translator, store: s, hub: h, clock: clock, log: log,
		delimiter: newDelimiter(), nodeDelimiter: newDelimiter(), agents: map[cluster.NodeName]cluster.NodeReport{},
		poller: newPoller(), accountant: newAccountant(), submitter: newSubmitter(),
	}
	for _, name := range []string{"squeue", "sinfo", "sacct", "sbatch", "scancel", "scontrol"} {
		if _, err := b.options.Runner.Path(name); err != nil {
			return nil, err
		}
	}
	if b.program, err = os.Executable(); err != nil {
		return nil, err
	}
	if err := b.commit(func(*batch) error { return nil }); err != nil {
		return nil, err
	}
	h.SetClusterID(s.ClusterID())
	h.SetListener(agentEvents{b})
	return b, nil
}

// Snapshot returns the cluster as Slurm last showed it.
func (b *Backend) Snapshot() *cluster.Snapshot { return b.published.Load().snapshot }

// Changed returns a channel that is closed at the next change.
func (b *Backend) Changed() <-chan struct{} { return b.published.Load().superseded }

// batch is one transaction on the mirror.
type batch struct {
	*mirror
	tx    *store.Tx
	now   time.Time
	names *policy.Names

	changed map[*followed]bool
	touched map[cluster.AttemptID]*attempt
	// quiet puts off the snapshot, which costs as much as the queue is long, until a later batch.
	quiet bool
	// wake publishes even if the snapshot is the same, since pages show more than it holds.
	wake bool
}

// refusal is an error of apply's after which the mirror is as it was.
type refusal struct{ error }

// commit runs apply in a transaction, and publishes what it has changed.
func (b *Backend) commit(apply func(*batch) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &batch{
		now: b.clock().UTC().Truncate(time.Microsecond), names: b.translator.Names(),
		changed: map[*followed]bool{}, touched: map[cluster.AttemptID]*attempt{},
	}
	var refused refusal
	err := b.store.Write(context.Background(), func(tx *store.Tx) (err error) {
		if c.tx, c.mirror = tx, b.mirror; c.mirror == nil {
			if c.mirror, err = restore(tx, b.agents, c.now); err != nil {
				return err
			}
		}
		if err := apply(c); err != nil {
			refused, _ = errors.AsType[refusal](err)
			return err
		}
		return c.finish()
	})
	if refused.error != nil {
		return refused.error
	}
	if err != nil {
		b.mirror = nil // memory must not run ahead of the disk
		if b.published.Load() == nil {
			return err
		}
		return cluster.NotSaved(err)
	}
	if b.mirror, b.heard = c.mirror, c.Heard; c.wake {
		b.publish(c.view)
	}
	return nil
}

// look reads the mirror, if it is in memory, and returns it.
func (b *Backend) look(read func(*mirror)) *mirror {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.mirror != nil {
		read(b.mirror)
	}
	return b.mirror
}

// finish writes the notices that the batch's jobs asked for, and brings the snapshot up to date.
func (b *batch) finish() error {
	var changes sched.Changes
	for f := range b.changed {
		if f.Spec.Mail != 0 && (!f.endTold || !f.State.Ended()) {
			changes.Jobs = append(changes.Jobs, f.Job)
		}
		f.endTold = f.State.Ended()
	}
	slices.SortFunc(changes.Jobs, func(a, b cluster.Job) int { return cmp.Compare(a.ID, b.ID) })
	for _, a := range cluster.Sorted(b.touched) {
		changes.Attempts = append(changes.Attempts, a.Attempt)
	}
	if !b.quiet || b.view.Site == nil {
		changed, err := b.refreshView()
		if b.wake = b.wake || changed; err != nil {
			return err
		}
	}
	return b.teller.Record(b.tx, b.now, changes, func() *cluster.Snapshot { return &b.view })
}

// publish needs the lock.
func (b *Backend) publish(snapshot cluster.Snapshot) {
	snapshot.Engine = engine
	snapshot.Engine.Outage, snapshot.Engine.Unaccounted = b.outage, b.unaccounted
	b.hub.SetLoginNodes(snapshot.LoginNodes)
	if old := b.published.Swap(&publication{&snapshot, make(chan struct{})}); old != nil {
		close(old.superseded)
	}
}

// Change runs edit alone against the site in force. Its writes and the site that it returns are kept together, or not at all.
func (b *Backend) Change(_ context.Context, edit func(*store.Tx, *cluster.Site) (*cluster.Site, error)) error {
	return b.commit(func(c *batch) error {
		after, err := edit(c.tx, c.site)
		if err == nil && after != c.site {
			err = c.keepsLayout(after)
		}
		if c.wake = true; errors.As(err, new(*cluster.Error)) {
			return refusal{err}
		}
		if err != nil || after == c.site {
			return err
		}
		return c.setSite(after)
	})
}

// Saved refuses, since allot's scheduler cannot say what Slurm's will do.
func (b *Backend) Saved(context.Context) (sched.Saved, error) {
	return sched.Saved{}, engine.Need(cluster.PowerSimulate)
}

func (b *Backend) storedJob(ctx context.Context, ref cluster.JobRef) (cluster.Job, error) {
	return store.Read(ctx, b.store, func(r *store.Reader) (cluster.Job, error) { return r.Job(ref) })
}
