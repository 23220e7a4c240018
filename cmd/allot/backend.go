package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/portal"
	"allot/queue"
	"allot/queue/slurm"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
	"allot/store"
)

// backend runs a site's jobs.
type backend interface {
	portal.Backend
	// Health says why the site takes no jobs, if it does not.
	Health() error
}

// slurmConfig is [slurm] in allot.toml.
type slurmConfig struct {
	Bin     string `toml:"bin"`
	Conf    string `toml:"conf"`
	Poll    string `toml:"poll"`
	Timeout string `toml:"timeout"`
}

// options is nil for allot's own scheduler.
func (c slurmConfig) options(backend string, beside func(string) string) (_ *slurm.Options, err error) {
	switch name := cluster.Fold[string](backend); {
	case name != "" && name != "allot" && name != "slurm":
		return nil, fmt.Errorf("backend: %q is not one: choose allot or slurm", backend)
	case name != "slurm" && c != (slurmConfig{}):
		return nil, errors.New(`[slurm] has no effect without backend = "slurm", which goes above the first table`)
	case name != "slurm":
		return nil, nil
	}
	path := func(text string) string {
		if text == "" {
			return ""
		}
		return beside(text)
	}
	duration := func(key, text string) time.Duration {
		span, parseErr := cluster.ParseSpan(text)
		if text != "" && (parseErr != nil || span < cluster.Second || span > 10*cluster.Minute) {
			err = fmt.Errorf("slurm.%s: %q is not a time from 1s to 10m: write it like 5s", key, text)
		}
		return span.Duration()
	}
	options := slurm.Options{Runner: tool.Runner{Bin: path(c.Bin), Conf: path(c.Conf), Timeout: duration("timeout", c.Timeout)}, Poll: duration("poll", c.Poll)}
	return &options, err
}

// openBackend also sets s.follow, if the back end has work of its own to do while the server serves.
func (s *server) openBackend() (closeIt func(), err error) {
	if s.slurm == nil {
		own, err := queue.Start(s.store, s.hub, serverClock, s.log)
		if err != nil {
			return nil, fmt.Errorf("cannot load the queue: %w", err)
		}
		s.queue = own
		return own.Close, nil
	}
	s.reconciler = policy.New(s.slurm.Runner, s.store, serverClock, s.log)
	mirror, err := slurm.Open(*s.slurm, s.reconciler, s.store, s.hub, serverClock, s.log)
	if err != nil {
		return nil, err
	}
	s.queue, s.follow = mirror, []func(context.Context){mirror.Follow, func(ctx context.Context) { s.reconciler.Run(ctx, mirror) }}
	return func() {}, nil
}

// followBackend returns a function that ends the work, and waits for that.
func (s *server) followBackend(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx)) // requests that are finishing may wait for it
	var work sync.WaitGroup
	for _, follow := range s.follow {
		work.Go(func() { follow(ctx) })
	}
	return func() {
		cancel()
		work.Wait()
	}
}

// giveOwnAccount makes the jobs of whoever runs `allot up` in front of Slurm the operator's, unless they are someone's already.
func (s *server) giveOwnAccount(ctx context.Context, operator cluster.UserName) error {
	if s.slurm == nil {
		return nil
	}
	return s.queue.Change(ctx, func(_ *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		user := before.Users[operator]
		if user.UnixAccount != "" || slices.ContainsFunc(cluster.Sorted(before.Users), func(u cluster.User) bool { return u.UnixAccount == s.slurm.OwnAccount }) {
			return before, nil
		}
		after := before.Clone()
		user.UnixAccount = s.slurm.OwnAccount
		after.Users[operator] = user
		return after, nil
	})
}

// describeSlurm reports false until Slurm has answered, or has failed to.
func (s *server) describeSlurm() (words string, known bool) {
	snapshot := s.queue.Snapshot()
	if cause := snapshot.Engine.Outage.Cause; cause != "" {
		return cause + ".\nallot keeps trying.", true
	}
	return fmt.Sprintf("Slurm has %s, with %s running and %d waiting.\nYour jobs run as %s.",
		cluster.Count(len(snapshot.Nodes), "node"), cluster.Count(snapshot.Running, "job"), snapshot.Pending, s.slurm.OwnAccount), s.queue.Health() == nil
}

func handoverCommand() *cobra.Command {
	return &cobra.Command{
		Use: handover.Command, Short: "Call Slurm for the server, which runs this as a job's owner", Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return exitCode(handover.Main(command.Context(), os.Stdin, os.Stdout, os.Stderr))
		},
	}
}
