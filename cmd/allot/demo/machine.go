package demo

import (
	"slices"
	"time"

	"allot/agent/gpu"
	"allot/agent/protocol"
	"allot/cluster"
)

// machine is a simulated node. The past plays it on a virtual clock, and then an agent does so live.
type machine struct {
	*build
	node   cluster.NodeName
	rack   rack
	seed   dice
	token  string
	report cluster.NodeReport
	off    bool

	runs    []*run // until the server has their outcomes
	outputs map[protocol.Raw]*run
}

func newMachine(node cluster.NodeName, from shipment, seed dice) *machine {
	simulated := cluster.Ability{Works: true, Detail: "simulated"}
	return &machine{
		build: from.build, node: node, rack: from.rack, seed: seed, outputs: map[protocol.Raw]*run{},
		report: cluster.NodeReport{
			Hardware: cluster.Hardware{Cores: from.cores, Mem: from.mem, GPUs: gpu.Simulate(node, from.counts(), 0).GPUs},
			Platform: "simulated", Scratch: 2 * cluster.TiB,
			Isolation: cluster.Isolation{
				OwnAccounts: true, Cores: simulated, Memory: simulated, Processes: simulated, GPUs: simulated, PrivateNetwork: simulated, Containers: simulated,
			},
		},
	}
}

func (m *machine) find(attempt cluster.AttemptID) *run {
	if i := slices.IndexFunc(m.runs, func(r *run) bool { return r.attempt == attempt }); i >= 0 {
		return m.runs[i]
	}
	return nil
}

// start ignores a launch that it has had before.
func (m *machine) start(launch *protocol.Launch, leads bool, now time.Time) {
	if m.find(launch.Attempt) != nil {
		return
	}
	r := newRun(m.seed, launch, leads, now)
	if m.runs = append(m.runs, r); leads {
		m.outputs[launch.Stdout] = r
	}
}

func (m *machine) forget(attempt cluster.AttemptID) {
	m.runs = slices.DeleteFunc(m.runs, func(r *run) bool { return r.attempt == attempt })
}

// nextEnd is zero if nothing runs.
func (m *machine) nextEnd() (next time.Time) {
	for _, r := range m.runs {
		if !r.over {
			next = cluster.Earlier(next, r.endsAt())
		}
	}
	return next
}

// takeEnded returns the runs that have come to their ends since it was last called.
func (m *machine) takeEnded(now time.Time) (ended []*run) {
	for _, r := range m.runs {
		if !r.over && !r.endsAt().After(now) {
			r.over, ended = true, append(ended, r)
		}
	}
	return ended
}

func (m *machine) outcome(r *run) protocol.Outcome {
	at, cause, code := r.end()
	outcome := protocol.Outcome{Attempt: r.attempt, Cause: cause, EndedAt: at, Software: r.habit.software, GPUUsage: m.gpuUsage(r, at)}
	if r.nodes > 0 {
		outcome.ExitCode = &code
	}
	if cause == cluster.EndOutOfMemory {
		outcome.PeakMem = r.share.Mem
	}
	return outcome
}
