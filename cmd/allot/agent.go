package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"allot/agent"
	"allot/agent/hooks"
	"allot/cluster"
)

// nodeFlags describe a node, for `allot up` and `allot agent`.
type nodeFlags struct {
	name, mem, simulateGPUs string
	cores                   int
}

func (f *nodeFlags) register(command *cobra.Command, nameHelp string) {
	flags := command.Flags()
	flags.StringVar(&f.name, "node", "", nameHelp)
	flags.IntVar(&f.cores, "cores", 0, "the `number` of cores to offer (default: all)")
	flags.StringVar(&f.mem, "mem", "", "the memory to offer, a `size` such as 64G (default: all)")
	flags.StringVar(&f.simulateGPUs, "simulate-gpus", "", "offer simulated `GPUs`, such as h100-80gb:4, and no real ones")
}

func (f *nodeFlags) agentConfig() (config agent.Config, err error) {
	config = agent.Config{Node: cluster.NodeName(f.name), Cores: f.cores, Version: version}
	if f.name != "" {
		if err := cluster.CheckName("node", f.name); err != nil {
			return config, fmt.Errorf("--node: %w", err)
		}
	}
	if f.cores < 0 {
		return config, errors.New("--cores cannot be negative")
	}
	if f.mem != "" {
		if config.Mem, err = cluster.ParseSize(f.mem); err != nil {
			return config, fmt.Errorf("--mem: %w", err)
		}
	}
	if config.SimulateGPUs, err = cluster.ParseGPUCounts(f.simulateGPUs); err != nil {
		return config, fmt.Errorf("--simulate-gpus: %w", err)
	}
	return config, nil
}

// isolationFlags say how `allot agent` keeps jobs apart.
type isolationFlags struct {
	runAs, scratch, standIns string
	minUID, maxProcesses     int
	endpoints                []string
}

func (f *isolationFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.runAs, "run-as", "", "run every job as this Unix `account`, whoever submitted it")
	flags.IntVar(&f.minUID, "min-uid", agent.DefaultMinUID, "refuse a job whose submitter's Unix account has an `id` below this")
	flags.IntVar(&f.maxProcesses, "max-processes", agent.DefaultMaxProcesses, "the `number` of processes and threads that one job may have")
	flags.StringVar(&f.scratch, "scratch", "", "the `folder`, on a local disk, for jobs' scratch space (default: one in the data folder)")
	flags.StringSliceVar(&f.endpoints, "private-network-allow", nil, "`addresses`, such as 10.0.0.5:9000, that a job with a private network may reach by TCP")
	flags.StringVar(&f.standIns, "simulate-gpu-devices", "", "a `folder` whose character devices nvidia0, nvidia1… stand for the simulated GPUs")
}

func (f *isolationFlags) apply(config *agent.Config) error {
	if f.minUID < 1 || f.maxProcesses < 1 {
		return errors.New("--min-uid and --max-processes must be at least 1")
	}
	config.RunAs, config.MinUID, config.MaxProcesses, config.ScratchDir, config.StandInDevices = f.runAs, f.minUID, f.maxProcesses, f.scratch, f.standIns
	for _, text := range f.endpoints {
		endpoint, err := netip.ParseAddrPort(strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("--private-network-allow: %q is not an IPv4 address and a port: write it like 10.0.0.5:9000", text)
		}
		config.PrivateEndpoints = append(config.PrivateEndpoints, endpoint)
	}
	return nil
}

// scriptFlags name what `allot agent` runs besides jobs. Only the node's own command line can, and never the server.
type scriptFlags struct{ healthCheck, prolog, epilog, healthEvery, healthTimeout, timeout string }

func (f *scriptFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.healthCheck, "health-check", "", "a `script` that takes the node out of service for as long as it fails")
	flags.StringVar(&f.healthEvery, "health-check-every", "1m", "the `time` between health checks")
	flags.StringVar(&f.healthTimeout, "health-check-timeout", "1m", "a health check fails after this `time`")
	flags.StringVar(&f.prolog, "prolog", "", "a `script` to run before each job; its failure drains the node and requeues the job")
	flags.StringVar(&f.epilog, "epilog", "", "a `script` to run after each job; its failure drains the node")
	flags.StringVar(&f.timeout, "prolog-epilog-timeout", "5m", "a prolog or an epilog fails after this `time`")
}

func (f *scriptFlags) apply(config *agent.Config) (err error) {
	duration := func(flag, text string) time.Duration {
		span, parseErr := cluster.ParseSpan(text)
		if parseErr != nil || span < cluster.Second || span > cluster.Day {
			err = fmt.Errorf("--%s: %q is not a time from 1s to 1d: write it like 30s or 5m", flag, text)
		}
		return span.Duration()
	}
	timeout := duration("prolog-epilog-timeout", f.timeout)
	config.Scripts = hooks.Around{Prolog: hooks.Script{Path: f.prolog, Timeout: timeout}, Epilog: hooks.Script{Path: f.epilog, Timeout: timeout}}
	config.HealthCheck = hooks.Script{Path: f.healthCheck, Timeout: duration("health-check-timeout", f.healthTimeout)}
	config.HealthCheckEvery = duration("health-check-every", f.healthEvery)
	return err
}

// joinTokenVariable keeps a join token off the command line, which every account on the node can read.
const joinTokenVariable = "ALLOT_JOIN_TOKEN"

// serverFlags say how `allot agent` reaches its server.
type serverFlags struct{ url, tokenFile, caFile string }

func (f *serverFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.url, "server", "", "the server's `URL`")
	command.Flags().StringVar(&f.tokenFile, "token-file", "", "the `file` that holds this node's token (default: the one that it got by enrolling)")
	command.Flags().StringVar(&f.caFile, "ca-file", "", "trust the authorities in this PEM `file` for the server's certificate")
}

func (f *serverFlags) apply(config *agent.Config) (err error) {
	config.Server, config.CAFile, config.JoinToken = f.url, f.caFile, strings.TrimSpace(os.Getenv(joinTokenVariable))
	if f.tokenFile == "" {
		return nil
	}
	if config.Token, err = readToken(f.tokenFile); err != nil {
		return fmt.Errorf("cannot read the node's token: %w", err)
	}
	if strings.HasPrefix(config.Token, cluster.JoinToken.SecretPrefix()) {
		return fmt.Errorf("%s holds a join token: put that in %s, and leave out --token-file", f.tokenFile, joinTokenVariable)
	}
	if config.RunsOthers() {
		return checkSecret(f.tokenFile)
	}
	return nil
}

// agentFlags is all that `allot agent` takes.
type agentFlags struct {
	dataDir       string
	telemetryOnly bool
	server        serverFlags
	node          nodeFlags
	isolation     isolationFlags
	scripts       scriptFlags
}

func (f *agentFlags) register(command *cobra.Command) {
	f.server.register(command)
	command.Flags().StringVar(&f.dataDir, "data", "", "the `folder`, on a local disk, for the node's token and the state of running jobs")
	f.node.register(command, "the `name` to enrol under (default: the host's), and the only one whose token it takes")
	command.Flags().BoolVar(&f.telemetryOnly, "telemetry-only", false, "run no jobs: report GPUs and read logs beside slurmd")
	f.isolation.register(command)
	f.scripts.register(command)
}

func (f *agentFlags) config() (agent.Config, error) {
	config, err := f.node.agentConfig()
	if err != nil {
		return config, err
	}
	config.DataDir, config.TelemetryOnly, config.Log = f.dataDir, f.telemetryOnly, newLog()
	err = cmp.Or(f.isolation.apply(&config), f.scripts.apply(&config), f.server.apply(&config))
	return config, err
}

func agentCommand() *cobra.Command {
	var flags agentFlags
	command := &cobra.Command{
		Use:   "agent --server URL --data DIR",
		Short: "Run jobs on this machine for a server",
		Long: "Run jobs on this machine for a server. On its first start it enrols with the token in\n" + joinTokenVariable + ", which `allot admin join-token` prints.\n\n" +
			"Started as root, it runs each job as its submitter's Unix account, within the job's\ncores, memory and GPUs. Otherwise every job runs as the account that starts it.\n" +
			"Stopping it leaves running jobs alone, and the next start adopts them.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if flags.server.url == "" || flags.dataDir == "" {
				return fmt.Errorf("usage: %s", command.UseLine())
			}
			config, err := flags.config()
			if err != nil {
				return err
			}
			return agent.Run(command.Context(), config)
		},
	}
	flags.register(command)
	return command
}

func readToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimSpace(string(text)), err
}

// checkSecret refuses a token that a job could read, and so receive other people's jobs with.
func checkSecret(path string) error {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return err
	}
	if stat.Uid != 0 || stat.Mode&0o077 != 0 {
		return fmt.Errorf("jobs could read the node's token: run `chown root %[1]s; chmod 600 %[1]s`", path)
	}
	return nil
}
