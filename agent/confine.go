package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"allot/agent/cgroup"
	"allot/agent/jobenv"
	"allot/agent/scratch"
	"allot/agent/supervisor"
	"allot/cluster"
)

// What a Config's zeros stand for.
const (
	DefaultMinUID       = 1000
	DefaultMaxProcesses = 16384
	defaultKillPatience = time.Minute
)

// maxProcesses is the most that Linux takes as a limit.
const maxProcesses = 1 << 22

var errNotRoot = errors.New("the agent is not root")

// confinement is how an agent keeps its jobs apart.
type confinement struct {
	accounts    jobenv.Accounts
	readers     accountCache
	cgroups     cgroup.Tree
	gaps        cgroup.Gaps
	cpus        cpuLedger
	networkErr  error
	scratch     scratch.Root
	scratchLock *os.File

	trouble     string                // as last reported
	lookAgain   chan struct{}         // asks for a look for trouble before the next is due
	latestSpool atomic.Pointer[spool] // of the server last reached
}

// RunsOthers reports whether jobs will run as accounts other than this process's.
func (c Config) RunsOthers() bool {
	return os.Geteuid() == 0 && c.RunAs != jobenv.CurrentAccount().Name
}

// confine comes before any supervisor starts, since it may move the agent to another cgroup.
func (a *agent) confine() error {
	a.MinUID, a.MaxProcesses = cmp.Or(a.MinUID, DefaultMinUID), min(cmp.Or(a.MaxProcesses, DefaultMaxProcesses), maxProcesses)
	a.KillPatience, a.lookAgain = cmp.Or(a.KillPatience, defaultKillPatience), make(chan struct{}, 1)
	a.readers.memory.Lasts = accountMemory
	if a.TelemetryOnly {
		return a.onlyRead()
	}
	for _, step := range []func() error{a.chooseAccounts, a.checkEndpoints, a.prepareFolders} {
		if err := step(); err != nil {
			return err
		}
	}
	a.openCgroups()
	a.networkErr = supervisor.CheckPrivateNetwork()
	return nil
}

// onlyRead sets up an agent whose node's jobs run as their owners, whoever started it. It never reads
// one account's files with another's rights, since a job's output can be given any path.
func (a *agent) onlyRead() error {
	a.accounts, a.networkErr = jobenv.Accounts{MinUID: a.MinUID}, errors.New("the agent runs no jobs")
	a.readers.accounts, a.readers.selfOnly = a.accounts, os.Geteuid() != 0
	if !a.RunsOthers() {
		a.readers.self = new(jobenv.CurrentAccount())
	}
	root, err := filepath.Abs(filepath.Join(a.DataDir, scratchName))
	a.scratch = scratch.Root(root)
	return err
}

func (a *agent) chooseAccounts() error {
	switch self := jobenv.CurrentAccount(); {
	case a.RunAs == "" && a.RunsOthers():
		a.accounts = jobenv.Accounts{MinUID: a.MinUID}
	case a.RunAs == "" || a.RunAs == self.Name:
		a.accounts = jobenv.Accounts{Shared: &self}
	case !a.RunsOthers():
		return cluster.Invalidf("only root can run jobs as %s, and this agent is %s: leave out --run-as", a.RunAs, self.Name)
	default:
		shared, err := jobenv.LookUp(a.RunAs)
		if cluster.KindOf(err) == cluster.KindForbidden {
			return cluster.Invalidf("--run-as: this machine has no usable Unix account called %q", a.RunAs)
		} else if err != nil {
			return err
		}
		a.accounts = jobenv.Accounts{Shared: &shared}
	}
	if a.readers.accounts = a.accounts; a.accounts.Shared != nil {
		a.Log.Info("every job runs as one Unix account, so jobs can read and signal each other", "account", a.runsAs())
	}
	return nil
}

func (a *agent) runsAs() string {
	if a.accounts.Shared == nil {
		return ""
	}
	return a.accounts.Shared.Name
}

func (a *agent) checkEndpoints() error {
	a.PrivateEndpoints = slices.Compact(slices.SortedFunc(slices.Values(a.PrivateEndpoints), netip.AddrPort.Compare))
	if len(a.PrivateEndpoints) > supervisor.MaxEndpoints {
		return cluster.Invalidf("a private network may reach at most %d addresses", supervisor.MaxEndpoints)
	}
	for _, endpoint := range a.PrivateEndpoints {
		if address := endpoint.Addr(); !address.Is4() || endpoint.Port() == 0 || !address.IsGlobalUnicast() && !address.IsLoopback() {
			return cluster.Invalidf("a private network cannot reach %s: give one machine's IPv4 address and a port, like 10.0.0.5:9000", endpoint)
		}
	}
	return nil
}

func (a *agent) openCgroups() {
	a.cpus = cpuLedger{all: cgroup.UsableCPUs(), held: map[cluster.AttemptID][]int{}}
	if os.Geteuid() != 0 {
		return
	}
	a.cgroups, a.gaps = cgroup.Open()
	if _, works := a.cgroups[cgroup.CPUSet]; works && a.Cores > len(a.cpus.all) {
		delete(a.cgroups, cgroup.CPUSet)
		a.gaps[cgroup.CPUSet] = fmt.Errorf("the node offers %d cores and has %d", a.Cores, len(a.cpus.all))
	}
	for controller, why := range a.gaps {
		a.Log.Warn("a limit is not enforced", "controller", controller, "cause", why)
	}
}

// findApptainer looks each time, so that installing it needs no restart.
func findApptainer() string {
	path, err := exec.LookPath("apptainer")
	if err != nil || !filepath.IsAbs(path) {
		return ""
	}
	return path
}

func (a *agent) describeIsolation() cluster.Isolation {
	limit := func(controller cgroup.Controller, how string) cluster.Ability {
		if place, works := a.cgroups[controller]; works {
			return cluster.Ability{Works: true, Detail: fmt.Sprintf("%s (cgroup v%d)", how, place.Version)}
		}
		return cluster.Ability{Detail: cmp.Or(a.gaps[controller], errNotRoot).Error()}
	}
	isolation := cluster.Isolation{
		OwnAccounts:    a.accounts.Shared == nil && a.RunsOthers(),
		Cores:          limit(cgroup.CPUSet, "each job has cores of its own"),
		Memory:         limit(cgroup.Memory, "a job is stopped at its limit, and gets no swap"),
		Processes:      limit(cgroup.PIDs, fmt.Sprintf("at most %d processes and threads in a job", a.MaxProcesses)),
		GPUs:           limit(cgroup.Devices, "a job can open only its own"),
		PrivateNetwork: cluster.Ability{Works: true, Detail: "only loopback"},
		Containers:     cluster.Ability{Works: true, Detail: "through Apptainer"},
		Trouble:        a.trouble,
	}
	if a.networkErr != nil {
		isolation.PrivateNetwork = cluster.Ability{Detail: a.networkErr.Error()}
	} else if len(a.PrivateEndpoints) > 0 {
		isolation.PrivateNetwork.Detail = "only loopback"
		for _, endpoint := range a.PrivateEndpoints {
			isolation.PrivateNetwork.Detail += ", " + endpoint.String()
		}
	}
	if isolation.GPUs.Works && len(a.SimulateGPUs) > 0 && a.StandInDevices == "" {
		isolation.GPUs = cluster.Ability{Detail: "simulated GPUs have no device files to guard"}
	}
	if findApptainer() == "" {
		isolation.Containers = cluster.Ability{Detail: "the agent finds no `apptainer` on its PATH"}
	}
	return isolation
}
