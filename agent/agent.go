// Package agent is the daemon on each node. It dials the server, starts the jobs that it
// is sent under supervisors of their own, and reports how they end.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unicode"

	"allot/agent/gpu"
	"allot/agent/hooks"
	"allot/agent/jobenv"
	"allot/agent/login"
	"allot/agent/machine"
	"allot/agent/meter"
	"allot/agent/protocol"
	"allot/agent/srun"
	"allot/agent/supervisor"
	"allot/agent/terminal"
	"allot/cluster"
)

// loginPatience is how long one try at an account's login files may take.
const loginPatience = 20 * time.Second

// Config says how an agent runs.
type Config struct {
	Server  string // the base URL, http or https, perhaps with a path
	DataDir string
	// Token is the node's own. Without it the agent uses the one in DataDir, which it first gets with JoinToken.
	Token     string
	JoinToken string
	// CAFile holds the authorities to trust for Server, in place of the system's.
	CAFile string
	// Node is optional, since the token decides which node this is. If they differ, Run refuses.
	Node cluster.NodeName
	// Cores and Mem are what jobs may have. Zero is what the machine lets this process use.
	Cores int
	Mem   cluster.Size
	// SimulateGPUs takes the place of any real GPUs.
	SimulateGPUs cluster.GPUCounts
	// TelemetryOnly runs no jobs, and leaves the machine's cgroups to the scheduler that does.
	TelemetryOnly bool

	// RunAs names one Unix account for every job. Without it a root agent runs each job as its submitter's.
	RunAs string
	// MinUID is the lowest id that a submitter's account may have. Zero is DefaultMinUID.
	MinUID int
	// MaxProcesses bounds each job's processes and threads. Zero is DefaultMaxProcesses.
	MaxProcesses int
	// ScratchDir holds the attempts' scratch folders. Empty is a folder in DataDir.
	ScratchDir string
	// PrivateEndpoints are what a job with a private network may still reach, by TCP.
	PrivateEndpoints []netip.AddrPort
	// StandInDevices is a folder whose character devices nvidia0, nvidia1 and so on stand for the simulated GPUs'.
	StandInDevices string
	// KillPatience is how long a process may outlive SIGKILL before the node reports it. Zero is a minute.
	KillPatience time.Duration

	HealthCheck      hooks.Script
	HealthCheckEvery time.Duration
	Scripts          hooks.Around

	Version string
	Log     *slog.Logger
}

// Reexec runs a supervisor, a starter, or a job's srun or terminal, and exits, if this process was started as one.
// Otherwise it returns. Call it first in main, and in the TestMain of tests that run an agent.
func Reexec() {
	if len(os.Args) > 0 && os.Args[0] == supervisor.Name {
		os.Exit(supervisor.Main())
	}
	if len(os.Args) > 0 && os.Args[0] == supervisor.StarterName {
		os.Exit(supervisor.StarterMain())
	}
	if len(os.Args) > 0 && os.Args[0] == supervisor.StagerName {
		os.Exit(supervisor.StagerMain())
	}
	if len(os.Args) > 0 && os.Args[0] == supervisor.VisitorName {
		os.Exit(supervisor.VisitorMain(os.Args[1:]))
	}
	if len(os.Args) == 3 && os.Args[1] == cluster.HolderFlag {
		os.Exit(terminal.Hold(os.Args[2]))
	}
	if args, is := srun.Arguments(os.Args); is && srun.IsInside(args, jobenv.Parse(os.Environ())) {
		os.Exit(srun.Main(args))
	}
}

// agent is the state that outlasts a connection.
type agent struct {
	Config
	confinement
	endpoint url.URL
	trust    *tls.Config
	health   hooks.Health
	instance string
	bootID   string
	data     *dataFolder
	meter    meter.Meter
	desk     *login.Desk // nil unless this is a login node
}

// Run serves as a node until ctx ends, and then returns nil. It reconnects by itself, and its
// jobs outlive it. It returns an error only for what another try cannot mend.
func Run(ctx context.Context, c Config) error {
	a, err := newAgent(c)
	if err != nil {
		return err
	}
	if err := a.confine(); err != nil {
		return err
	}
	if a.data, err = openDataFolder(a.DataDir, a.Log); err != nil {
		return err
	}
	defer a.data.close()
	if err := a.openScratch(); err != nil {
		return err
	}
	defer a.scratchLock.Close()
	defer a.data.gpus.Start()()
	if err := a.findToken(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer a.closeDesk()
	a.watchHealth(ctx)
	a.meter.Start(ctx, a.runningFolders)
	return a.stayConnected(ctx)
}

func newAgent(c Config) (*agent, error) {
	c.Log = cmp.Or(c.Log, slog.Default())
	c.Server, c.Token = strings.TrimRight(strings.TrimSpace(c.Server), "/"), strings.TrimSpace(c.Token)
	base, err := url.Parse(c.Server)
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.User != nil:
		return nil, cluster.Invalidf("%q is not a server's address: write it like https://allot.example.org", c.Server)
	case strings.ContainsFunc(c.Token+c.JoinToken, func(c rune) bool { return c <= ' ' || c >= unicode.MaxASCII }):
		return nil, cluster.Invalidf("the node's token is not one word: `allot admin node-token NAME` prints one")
	case c.DataDir == "":
		return nil, cluster.Invalidf("the agent needs a data folder")
	case c.Cores < 0 || c.Mem < 0:
		return nil, cluster.Invalidf("a node's cores and memory cannot be negative")
	}
	a := &agent{Config: c, endpoint: *base.JoinPath(protocol.Path), instance: rand.Text()}
	a.endpoint.Scheme = strings.Replace(base.Scheme, "http", "ws", 1)
	if a.trust, err = trustOf(c.CAFile); err != nil {
		return nil, err
	}
	if err := c.checkScripts(); err != nil {
		return nil, err
	}
	if a.DataDir, err = filepath.Abs(c.DataDir); err != nil {
		return nil, err
	}
	cores, mem, err := machine.Capacity()
	if err != nil && c.Mem == 0 {
		return nil, fmt.Errorf("%w: give it with --mem", err)
	}
	a.Cores, a.Mem = cmp.Or(c.Cores, cores), cmp.Or(c.Mem, mem)
	if a.bootID, err = machine.BootID(); err != nil {
		return nil, fmt.Errorf("reading this boot's id: %w", err)
	}
	return a, nil
}

func (a *agent) gpusOf(node cluster.NodeName) gpu.Set {
	if len(a.SimulateGPUs) > 0 {
		return gpu.Simulate(node, a.SimulateGPUs, gpu.FirstFreeIndex(a.data.gpus.Detected()))
	}
	return a.data.gpus.Detected()
}

func (a *agent) report(s *spool, gpus gpu.Set) protocol.Report {
	a.latestSpool.Store(s)
	return protocol.ReportOf(cluster.NodeReport{
		Hardware: cluster.Hardware{Cores: a.Cores, Mem: a.Mem, GPUs: gpus.GPUs},
		Epoch:    s.identity + "/" + a.bootID, RunsAs: a.runsAs(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		AgentVersion: a.Version, GPUDriver: gpus.Driver, GPUProblem: gpus.Problem,
		Isolation: a.describeIsolation(), Scratch: a.scratchSize(), TelemetryOnly: a.TelemetryOnly,
	})
}
