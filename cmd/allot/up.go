package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"allot/agent"
	"allot/agent/jobenv"
	"allot/cluster"
	"allot/cmd/allot/client"
)

func upCommand() *cobra.Command {
	var options serverOptions
	var node nodeFlags
	var backend string
	command := &cobra.Command{
		Use:   "up",
		Short: "Run a server and one node on this machine, with no settings",
		Long: "Run a server and one node on this machine, with no settings.\n\n" +
			"Every job runs as the account that starts it. Stopping it leaves running jobs\nalone, and the next start adopts them.\n\n" +
			"With --backend slurm, jobs go to the Slurm whose commands work here, and the\nnode only reads their logs.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := node.agentConfig()
			if err != nil {
				return err
			}
			if options.slurm, err = (slurmConfig{}).options(backend, nil); err != nil {
				return fmt.Errorf("--%w", err)
			}
			if config.TelemetryOnly = options.slurm != nil; config.TelemetryOnly {
				options.slurm.OwnAccount = jobenv.CurrentAccount().Name
			}
			return withServer(command.Context(), options, func(s *server) error {
				return s.up(command.Context(), config, command.OutOrStdout())
			})
		},
	}
	command.Flags().StringVar(&options.dataDir, "data", defaultDataDir, "the `folder` that holds the site")
	command.Flags().StringVar(&options.listen, "listen", defaultListen, "the `address` to listen on")
	command.Flags().StringVar(&backend, "backend", "allot", "the `scheduler` that runs jobs: allot or slurm")
	node.register(command, "this node's `name` (default: the one it had before, or the host's)")
	return command
}

func (s *server) up(ctx context.Context, config agent.Config, out io.Writer) error {
	operator, err := s.admitOperator(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(s.useLocalJobHosts(), s.giveOwnAccount(ctx, operator.Name)); err != nil {
		return err
	}
	config.Server, config.DataDir, config.Log = s.url(), filepath.Join(s.dataDir, "node"), s.log
	config.RunAs = jobenv.CurrentAccount().Name // nobody has a Unix account on a new site
	if err := s.enrolLocalNode(ctx, operator, &config); err != nil && !s.isRetired(config.Node) {
		return err
	}
	link, err := s.signInLink(ctx, operator.Actor)
	if err != nil {
		return err
	}
	if err := client.RememberLocal(s.url(), operator.tokenFile); err != nil {
		s.log.Warn("commands will need ALLOT_URL and ALLOT_TOKEN to find this server", "error", err)
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 2)
	go func() { ended <- s.serve(ctx) }()
	go func() { ended <- s.runLocalNode(ctx, config) }()
	go func() {
		if node, known := s.awaitNode(ctx, config.Node); known {
			fmt.Fprintf(out, "allot is up at %s\n%s Techstaff's API token is in %s\n\nSign in with this link, which works once:\n\n  %s\n\n", s.url(), node, operator.tokenFile, link)
			s.ready.Store(true)
		}
	}()
	err = <-ended
	stop()
	return errors.Join(err, <-ended)
}

// runLocalNode gives the node a new token whenever its own is revoked, since the agent's end would end the server too.
// A retired node gets none until it is brought back.
func (s *server) runLocalNode(ctx context.Context, config agent.Config) error {
	var refused error
	for s.awaitUnretired(ctx, config.Node) {
		token := config.Token
		operator, err := s.portal.Operator(ctx)
		if err == nil {
			err = s.enrolLocalNode(ctx, operatorAccess{Actor: operator}, &config)
		}
		if err != nil || refused != nil && config.Token == token {
			return errors.Join(refused, err)
		}
		if refused = agent.Run(ctx, config); cluster.KindOf(refused) != cluster.KindUnauthenticated {
			return refused
		}
	}
	return nil
}

func (s *server) isRetired(node cluster.NodeName) bool {
	return s.queue.Snapshot().Site.Nodes[node].Retired
}

// awaitUnretired reports false if ctx ends first.
func (s *server) awaitUnretired(ctx context.Context, node cluster.NodeName) bool {
	for changed := s.queue.Changed(); ctx.Err() == nil && s.isRetired(node); changed = s.queue.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// enrolLocalNode fills in the node's name and token. Unasked, the node keeps its
// name from the last start, because a laptop's host name changes with its network.
func (s *server) enrolLocalNode(ctx context.Context, operator operatorAccess, config *agent.Config) (err error) {
	config.Token, _, err = keepToken(filepath.Join(s.dataDir, "node.token"),
		func(token string) (bool, error) {
			node, err := s.portal.AuthenticateNode(ctx, token)
			if config.Node == "" {
				config.Node = node
			}
			return err == nil && node == config.Node, err
		},
		func() (string, error) {
			if config.Node == "" {
				config.Node = agent.HostName()
			}
			return s.portal.IssueNodeToken(ctx, operator.Actor, config.Node)
		})
	return err
}

// awaitNode describes the node once it is up, or is known to stay down.
func (s *server) awaitNode(ctx context.Context, name cluster.NodeName) (string, bool) {
	for {
		changed := s.queue.Changed()
		if s.slurm != nil {
			if words, known := s.describeSlurm(); known {
				return words, true
			}
		} else if load, found := s.queue.Snapshot().Load(name); found && load.State == cluster.NodeUp {
			return fmt.Sprintf("Node %s: %s.\nJobs run as %s.", name, describeHardware(load.Hardware), load.Report.RunsAs), true
		}
		if s.isRetired(name) {
			return fmt.Sprintf("Node %s has been retired, so this machine runs no jobs.", name), true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "", false
		}
	}
}

func describeHardware(hardware cluster.Hardware) string {
	text := cluster.Count(hardware.Cores, "core") + ", " + hardware.Mem.String() + ", "
	switch {
	case len(hardware.GPUs) == 0:
		return text + "no GPUs"
	case hardware.Simulated():
		return text + hardware.GPUCounts().Words() + " (simulated)"
	}
	return text + hardware.GPUCounts().Words()
}
