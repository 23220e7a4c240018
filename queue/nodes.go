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
	return n.q.do(context.Background(), func(b *batch) error {
		if err := n.q.scheduler.NodeUp(b.now, node, report, known); err != nil {
			return err
		}
		return n.q.noteUnknownJobs(b, node, known)
	})
}

func (n nodeEvents) NodeGone(node cluster.NodeName) {
	n.post(func(b *batch) error {
		n.q.scheduler.NodeGone(b.now, node)
		return nil
	})
}

func (n nodeEvents) Finished(node cluster.NodeName, outcome cluster.Outcome) {
	n.saveGPUUsage(node, outcome.GPUUsage)
	n.saveSoftware(node, outcome)
	n.post(func(b *batch) error {
		n.q.scheduler.FinishShare(b.now, node, outcome)
		b.finished = append(b.finished, finish{node, outcome.Attempt})
		return n.q.endUnknownJob(b, node, outcome)
	})
}

func (n nodeEvents) holds(node cluster.NodeName, attempt cluster.AttemptID) bool {
	load, found := n.q.Snapshot().Load(node)
	return found && slices.ContainsFunc(load.Running, func(running *cluster.RunningJob) bool { return running.Attempt.ID == attempt })
}

func (n nodeEvents) post(apply func(*batch) error) {
	// It fails only once the loop has stopped.
	_ = n.q.send(context.Background(), event{apply: apply})
}
