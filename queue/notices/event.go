package notices

import (
	"fmt"
	"strings"

	"allot/cluster"
	"allot/queue/sched"
)

// jobEvent is something that happened to a job, in words.
type jobEvent struct {
	job   cluster.Job
	kinds cluster.MailEvents // asking for any of these gets it
	what  string             // completes "Job 12 …"
	body  string
	once  string // set if a restart would come upon it again
}

// standsForArray reports whether the job is a task whose user wants to hear of the array alone.
func standsForArray(job cluster.Job) bool {
	return job.ArrayID != 0 && !job.Spec.Mail.Has(cluster.MailArrayTasks)
}

// endIsTold picks an array's end or its tasks'. Tasks that were cancelled before they were made have only the array's.
func endIsTold(job cluster.Job) bool {
	if job.Array != nil {
		return !job.Spec.Mail.Has(cluster.MailArrayTasks) || len(job.Array.Unmade) > 0
	}
	return !standsForArray(job)
}

func (e jobEvent) notice() cluster.Notice {
	noun := "Job"
	if e.job.Array != nil {
		noun = "Array"
	}
	notice := cluster.Notice{
		Topic: cluster.TopicJob, Subject: fmt.Sprintf("%s %s (%s) %s", noun, e.job.Ref(), e.job.Spec.Name, e.what),
		Body: e.body, Path: "/jobs/" + e.job.Ref().String(), Once: e.once,
	}
	if standsForArray(e.job) {
		notice.Once = fmt.Sprintf("array %d %s", e.job.ArrayID, e.kinds.Names()[0])
		notice.Subject = fmt.Sprintf("Array %d (%s): task %d %s", e.job.ArrayID, e.job.Spec.Name, e.job.Task, e.what)
		notice.Body += " It is the first task to do so. With ARRAY_TASKS in --mail-type you would hear of each."
		notice.Path = "/jobs/" + e.job.ArrayID.String()
	}
	return notice
}

func begun(job cluster.Job, attempt cluster.Attempt) jobEvent {
	e := jobEvent{job: job, kinds: cluster.MailBegin, what: "started", body: fmt.Sprintf("It runs on %s.", attempt.BatchNode())}
	if others := len(attempt.Shares) - 1; others > 0 {
		e.body = fmt.Sprintf("It runs on %s and %s.", attempt.BatchNode(), cluster.Count(others, "other node"))
	}
	if attempt.Number > 1 {
		e.what = "started again"
	}
	return e
}

func doomed(doom sched.Doom) jobEvent {
	e := jobEvent{
		job: doom.Job, kinds: cluster.MailInvalidDepend, what: "can never start", body: doom.Reason,
		once: fmt.Sprintf("job %d INVALID_DEPEND", doom.Job.ID),
	}
	if doom.Job.Array != nil {
		e.what = "has tasks that can never start"
	}
	return e
}

// ended is one event, however many of END, FAIL and TIME_LIMIT it answers. Being cancelled is no failure.
func ended(job cluster.Job) jobEvent {
	e := jobEvent{job: job, kinds: cluster.MailEnd | cluster.MailFail, what: "failed"}
	switch job.State {
	case cluster.Completed:
		e.kinds, e.what = cluster.MailEnd, "completed"
	case cluster.Cancelled:
		e.kinds, e.what = cluster.MailEnd, "was cancelled"
	case cluster.Timeout:
		e.kinds, e.what = e.kinds|cluster.MailTimeLimit, "reached its time limit"
	case cluster.OutOfMemory:
		e.what = "ran out of memory"
	case cluster.Preempted:
		e.what = "was preempted"
	case cluster.NodeFail:
		e.what = "was lost with its node"
	default:
	}
	switch tasks := job.Array; {
	case tasks != nil:
		e.body = fmt.Sprintf("Tasks: %d completed, %d failed, %d cancelled.", tasks.Completed, tasks.Failed, tasks.Cancelled)
		if tasks.Failed > 0 {
			e.kinds |= cluster.MailFail
		}
	case job.StartedAt.IsZero():
		e.body = job.Note
	default:
		e.body = strings.TrimSpace(fmt.Sprintf("%s It ran for %s.", job.Note, cluster.SpanOf(job.EndedAt.Sub(job.StartedAt)).Rough()))
	}
	return e
}

// diagnosed adds whose fault a failure was, if the attempt that ended the job is among these.
func (e jobEvent) diagnosed(attempts []cluster.Attempt, snapshot func() *cluster.Snapshot) jobEvent {
	for _, attempt := range attempts {
		if attempt.Job != e.job.ID || attempt.Number != e.job.Attempts {
			continue
		}
		if diagnosis, failed := cluster.Diagnose(e.job, attempt, snapshot().CeilingFor(e.job, attempt)); failed {
			e.body += "\n\n" + diagnosis.Words()
		}
	}
	return e
}
