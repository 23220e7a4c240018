// Package notices tells people of their jobs, as --mail-type asks.
package notices

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"allot/cluster"
	"allot/queue/sched"
	"allot/store"
)

// Teller turns a back end's changes into the notices that --mail-type asked for.
type Teller struct {
	// lastBegun tells a new attempt from one that has only changed.
	lastBegun cluster.AttemptID
	marks     []timeMark // by time
}

// timeMark is when a running attempt will have used a part of its time limit.
type timeMark struct {
	cluster.RunningJob
	at      time.Time
	event   cluster.MailEvents
	percent int
}

// Restore takes up the attempts that run. Jobs are by rising id.
func Restore(saved sched.Saved, now time.Time) Teller {
	n := Teller{lastBegun: saved.LastAttempt}
	for _, attempt := range saved.Attempts {
		if job, asked := askingJob(saved.Jobs, attempt.Job); asked && attempt.Elapsed(now) < attempt.TimeLimit.Duration() {
			n.addMarks(cluster.RunningJob{Job: job, Attempt: attempt})
		}
	}
	return n
}

func askingJob(jobs []cluster.Job, id cluster.JobID) (job cluster.Job, asked bool) {
	i, found := slices.BinarySearchFunc(jobs, id, func(j cluster.Job, id cluster.JobID) int { return cmp.Compare(j.ID, id) })
	if !found || jobs[i].Spec.Mail == 0 {
		return job, false
	}
	return jobs[i], true
}

func (n *Teller) addMarks(running cluster.RunningJob) {
	limit := running.Attempt.TimeLimit
	for _, mark := range []timeMark{
		{event: cluster.MailTimeLimit50, percent: 50}, {event: cluster.MailTimeLimit80, percent: 80}, {event: cluster.MailTimeLimit90, percent: 90},
	} {
		if running.Job.Spec.Mail.Has(mark.event) && limit != cluster.Unlimited {
			mark.RunningJob, mark.at = running, running.Attempt.StartedAt.Add(limit.Duration()/100*time.Duration(mark.percent))
			i, _ := slices.BinarySearchFunc(n.marks, mark.at, func(m timeMark, at time.Time) int { return m.at.Compare(at) })
			n.marks = slices.Insert(n.marks, i, mark)
		}
	}
}

// Sooner returns the next mark's time if that comes before the scheduler's deadline.
func (n *Teller) Sooner(deadline time.Time, due bool) (time.Time, bool) {
	if len(n.marks) > 0 && (!due || n.marks[0].at.Before(deadline)) {
		return n.marks[0].at, true
	}
	return deadline, due
}

// Record writes the notices for some changes, in the order in which things happen to a job.
func (n *Teller) Record(tx *store.Tx, now time.Time, changes sched.Changes, snapshot func() *cluster.Snapshot) error {
	var events []jobEvent
	for _, doom := range changes.Doomed {
		events = append(events, doomed(doom))
	}
	for _, attempt := range changes.Attempts {
		job, asked := askingJob(changes.Jobs, attempt.Job)
		if asked {
			events = append(events, n.follow(job, attempt)...)
		}
		n.lastBegun = max(n.lastBegun, attempt.ID)
	}
	for _, job := range changes.Jobs {
		if job.Spec.Mail != 0 && job.State.Ended() && endIsTold(job) {
			events = append(events, ended(job).diagnosed(changes.Attempts, snapshot))
		}
	}
	for _, e := range append(events, n.takeMarks(now)...) {
		if e.job.Spec.Mail.Has(e.kinds) {
			if err := tx.AddNotice(e.job.User, e.notice(), now); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow returns what a change to an attempt amounts to, short of its job's end.
func (n *Teller) follow(job cluster.Job, attempt cluster.Attempt) (events []jobEvent) {
	if attempt.ID > n.lastBegun {
		events = append(events, begun(job, attempt))
		n.addMarks(cluster.RunningJob{Job: job, Attempt: attempt})
	}
	if !attempt.State.Ended() {
		return events
	}
	n.marks = slices.DeleteFunc(n.marks, func(m timeMark) bool { return m.Attempt.ID == attempt.ID })
	switch {
	case !job.State.Ended() || job.Attempts > attempt.Number:
		events = append(events, jobEvent{job: job, kinds: cluster.MailRequeue, what: "was requeued", body: attempt.Note})
	case attempt.State == cluster.Timeout && !endIsTold(job):
		events = append(events, jobEvent{job: job, kinds: cluster.MailTimeLimit, what: "reached its time limit", body: attempt.Note})
	}
	return events
}

// takeMarks returns the marks that are due. Of several for one attempt, as after a restart, the latest stands for all.
func (n *Teller) takeMarks(now time.Time) (events []jobEvent) {
	due := 0
	for due < len(n.marks) && !n.marks[due].at.After(now) {
		due++
	}
	told := map[cluster.AttemptID]bool{}
	for _, m := range slices.Backward(n.marks[:due]) {
		if a := m.Attempt; !told[a.ID] {
			told[a.ID] = true
			events = append(events, jobEvent{
				job: m.Job, kinds: m.event, what: fmt.Sprintf("has used %d%% of its time limit", m.percent),
				body: fmt.Sprintf("Its limit is %s, of which %s is left.", a.TimeLimit, max(0, a.TimeLimit-cluster.SpanOf(a.Elapsed(now))).Rough()),
				once: fmt.Sprintf("attempt %d at %d%%", a.ID, m.percent),
			})
		}
	}
	n.marks = slices.Delete(n.marks, 0, due)
	return events
}
