package slurm

import (
	"context"
	"maps"
	"net"
	"slices"

	"allot/cluster"
)

// agentEvents hears the agents beside slurmd. They name a node's GPUs and report on them; whether it is up is Slurm's to say.
type agentEvents struct{ b *Backend }

func (e agentEvents) NodeUp(node cluster.NodeName, report cluster.NodeReport, _ []cluster.AttemptID) error {
	if !report.TelemetryOnly {
		return cluster.Conflictf("this site's jobs run in Slurm: start the agent with --telemetry-only")
	}
	return e.b.commit(func(c *batch) error {
		c.agents[node], c.laidOutFor, c.quiet = report, nil, c.layout.machines[node].name != ""
		if !c.quiet {
			c.joinNodes()
		}
		e.b.hurry()
		return nil
	})
}

func (e agentEvents) NodeGone(node cluster.NodeName) {
	e.b.mu.Lock()
	defer e.b.mu.Unlock()
	if delete(e.b.agents, node); e.b.mirror != nil {
		e.b.mirror.stale.loads = true
	}
}

func (agentEvents) Finished(cluster.NodeName, cluster.Outcome) {}

// readerFor picks the agent that reads a node's files: its own, or else one elsewhere, since Slurm's clusters share their files.
// A machine that runs no jobs comes first, as it is there for this.
func (b *Backend) readerFor(node cluster.NodeName) (cluster.NodeName, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, connected := b.agents[node]; connected {
		return node, nil
	}
	others := slices.Sorted(maps.Keys(b.agents))
	if len(others) == 0 {
		return "", cluster.Errorf(cluster.KindUnavailable, "no agent is connected to read this job's files: techstaff can start one with --telemetry-only on any machine that has them")
	}
	idle := slices.IndexFunc(others, func(name cluster.NodeName) bool { return b.mirror != nil && b.mirror.layout.machines[name].name == "" })
	return others[max(0, idle)], nil
}

func through[Asked, Answer any](ctx context.Context, b *Backend, node cluster.NodeName, asked Asked, read func(context.Context, cluster.NodeName, Asked) (Answer, error)) (none Answer, err error) {
	if node, err = b.readerFor(node); err != nil {
		return none, err
	}
	return read(ctx, node, asked)
}

// ReadLog reads a job's output through an agent.
func (b *Backend) ReadLog(ctx context.Context, node cluster.NodeName, read cluster.LogRead) (cluster.LogChunk, error) {
	return through(ctx, b, node, read, b.hub.ReadLog)
}

// SearchLog searches a job's output through an agent.
func (b *Backend) SearchLog(ctx context.Context, node cluster.NodeName, search cluster.LogSearch) (cluster.LogMatches, error) {
	return through(ctx, b, node, search, b.hub.SearchLog)
}

// ListFolder lists part of a job's working folder through an agent.
func (b *Backend) ListFolder(ctx context.Context, node cluster.NodeName, read cluster.FolderRead) (cluster.FolderPage, error) {
	return through(ctx, b, node, read, b.hub.ListFolder)
}

// OpenStream refuses, since an agent has no way into a job of slurmd's.
func (b *Backend) OpenStream(context.Context, cluster.NodeName, cluster.AttemptID, cluster.StreamPurpose) (net.Conn, error) {
	return nil, engine.Need(cluster.PowerEnter)
}

// Sample returns a connected node's latest readings.
func (b *Backend) Sample(node cluster.NodeName) (cluster.NodeSample, bool) { return b.hub.Sample(node) }
