package queue

import (
	"context"
	"slices"

	"allot/cluster"
)

// nodeEvents turns what agents report into events of the loop. One that is lost
// to a failed commit or a stop is reported again when its agent reconnects.
type nodeEvents struct{ q *Queue }

func (n nodeEvents) NodeUp(node cluster.NodeName, report cluster.NodeReport, known []cluster.AttemptID) error {
	if report.TelemetryOnly {
		return cluster.Conflictf("this site's jobs are run by its agents: start this one without --telemetry-only")
	}
	return n.q.do(context.Background(), func(b *batch) error { return n.q.scheduler.NodeUp(b.now, node, report, known) })
}

func (n nodeEvents) NodeGone(node cluster.NodeName) {
	n.post(func(b *batch) { n.q.scheduler.NodeGone(b.now, node) })
}

func (n nodeEvents) Finished(node cluster.NodeName, outcome cluster.Outcome) {
	n.saveGPUUsage(node, outcome.GPUUsage)
	n.saveSoftware(node, outcome)
	n.post(func(b *batch) {
		n.q.scheduler.FinishShare(b.now, node, outcome)
		b.finished = append(b.finished, finish{node, outcome.Attempt})
	})
}

func (n nodeEvents) holds(node cluster.NodeName, attempt cluster.AttemptID) bool {
	load, found := n.q.Snapshot().Load(node)
	return found && slices.ContainsFunc(load.Running, func(running *cluster.RunningJob) bool { return running.Attempt.ID == attempt })
}

func (n nodeEvents) post(apply func(*batch)) {
	// It fails only once the loop has stopped.
	_ = n.q.send(context.Background(), event{apply: func(b *batch) error {
		apply(b)
		return nil
	}})
}
