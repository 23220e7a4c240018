package queue

import (
	"cmp"

	"allot/cluster"
)

// noteUnknownJobs lists what a node holds from after the backup that the database was restored from.
func (q *Queue) noteUnknownJobs(b *batch, node cluster.NodeName, known []cluster.AttemptID) error {
	if len(q.restores) == 0 {
		return nil
	}
	var unknown []cluster.UnknownJob
	jobs := q.hub.JobsHeld(node)
	for _, id := range known {
		if q.restores.Forgot(id) {
			unknown = append(unknown, cluster.UnknownJob{Attempt: id, Node: node, Job: jobs[id].ID, User: jobs[id].User, FoundAt: b.now})
		}
	}
	return b.tx.NoteUnknownJobs(node, unknown, b.now)
}

func (q *Queue) endUnknownJob(b *batch, node cluster.NodeName, outcome cluster.Outcome) error {
	if !q.restores.Forgot(outcome.Attempt) {
		return nil
	}
	return b.tx.EndUnknownJob(node, outcome.Attempt, cmp.Or(outcome.EndedAt, b.now), outcome.ExitCode)
}
