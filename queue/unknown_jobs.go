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

// hold refuses to release a job that is known to have started since the backup, which would then run twice.
func (q *Queue) hold(b *batch, ref cluster.JobRef, hold cluster.Hold) error {
	if hold == cluster.NotHeld && ref.Task == cluster.NoTask {
		if node, err := b.tx.NodeThatRanUnknown(ref.Job); err != nil {
			return err
		} else if node != "" {
			return cluster.Conflictf("job %s started on %s after the backup that the records were restored from: cancel it, and submit it again if it should run once more", ref, node)
		}
	}
	return q.scheduler.Hold(b.now, ref, hold)
}
