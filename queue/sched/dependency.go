package sched

import (
	"fmt"
	"time"

	"allot/cluster"
)

type verdict int

const (
	open verdict = iota
	met
	never
)

// answer is what is known of a condition. Once it is not open, it does not change.
type answer struct {
	verdict verdict
	from    time.Time        // a met condition counts from this time
	ended   cluster.JobState // how the job of a never-met condition ended, if that is known
}

// condition is one part of a job's dependency.
type condition struct {
	cluster.Condition
	answer
	// For aftercorr between arrays: the other's indexes, and how its tasks ended.
	among cluster.TaskSet
	tasks map[cluster.TaskIndex]cluster.JobState
}

func (c *condition) observe(t target) {
	switch {
	case c.Kind == cluster.After:
		if begun := t.begun(); !begun.IsZero() {
			if c.verdict = met; c.Delay > 0 {
				c.from = begun.Add(c.Delay.Duration())
			}
		}
	case !t.State.Ended():
	case c.Kind == cluster.AfterAny || (c.Kind == cluster.AfterNotOK) != (t.State == cluster.Completed):
		c.verdict = met
	default:
		c.answer = answer{verdict: never, ended: t.State}
	}
}

// begun returns when the job, or the last task of an array, started or was cancelled. It is zero until then.
func (t target) begun() time.Time {
	switch {
	case t.Array == nil:
		return cluster.Earlier(t.StartedAt, t.EndedAt)
	case t.State.Ended() || t.Array.Pending > 0:
		return t.EndedAt
	}
	var latest time.Time
	for _, task := range t.live.array.tasks {
		if task.StartedAt.After(latest) {
			latest = task.StartedAt
		}
	}
	return latest
}

// forTask answers for one task. As in Slurm, aftercorr is afterok for a task that has no counterpart.
func (c *condition) forTask(task cluster.TaskIndex) answer {
	if !c.among.Contains(task) {
		return c.answer
	}
	switch state, ended := c.tasks[task]; {
	case state == cluster.Completed || c.verdict == met:
		return answer{verdict: met}
	case ended:
		return answer{verdict: never, ended: state}
	case c.verdict == never:
		return answer{verdict: never, ended: cluster.Cancelled}
	}
	return answer{}
}

// standing is where a whole dependency stands.
type standing struct {
	verdict verdict
	cause   *condition // the first that decides it, unless it is met
	answer  answer     // the cause's
	waiting int        // open conditions
	wakeAt  time.Time  // when a delay runs out
}

// judge answers a job's dependency for itself, or for one of its tasks.
func (j *job) judge(task cluster.TaskIndex, now time.Time) standing {
	waiting, failed := standing{verdict: open}, standing{verdict: never}
	anyOf := j.Spec.Dependency.AnyOf
	for i := range j.conditions {
		c := &j.conditions[i]
		switch a := c.forTask(task); {
		case a.verdict == never:
			if failed.cause == nil {
				failed.cause, failed.answer = c, a
			}
		case a.verdict == open || a.from.After(now):
			if waiting.waiting++; waiting.cause == nil {
				waiting.cause, waiting.answer = c, a
			}
			waiting.wakeAt = cluster.Earlier(waiting.wakeAt, a.from)
		case anyOf:
			return standing{verdict: met}
		}
	}
	switch {
	case failed.cause != nil && (!anyOf || waiting.cause == nil):
		return failed
	case waiting.cause != nil:
		return waiting
	}
	return standing{verdict: met}
}

// wait puts the standing into words.
func (st standing) wait(task cluster.TaskIndex, anyOf bool, l *layout) cluster.Wait {
	if st.verdict == met {
		return cluster.Wait{}
	}
	on := st.cause.On
	if st.cause.among.Contains(task) {
		on.Task = task
	}
	if st.verdict == never {
		reason := fmt.Sprintf("Its dependency can never be met: job %s %s.", on, endedWords(st.answer.ended))
		return cluster.Wait{Code: cluster.WaitDependencyNever, Reason: reason}
	}
	reason := "Waiting " + st.awaited(on, l)
	if others := cluster.Count(st.waiting-1, "other condition"); st.waiting > 1 && anyOf {
		reason += ", or for " + others
	} else if st.waiting > 1 {
		reason += ", and for " + others
	}
	return cluster.Wait{Code: cluster.WaitDependency, Reason: reason + "."}
}

func (st standing) awaited(on cluster.JobRef, l *layout) string {
	switch c := st.cause; {
	case c.Kind == cluster.Singleton:
		return "for its user's earlier jobs of the same name to end"
	case st.answer.verdict == met:
		return fmt.Sprintf("until %s, %s after job %s began", l.clock(st.answer.from), c.Delay, on)
	case c.Kind == cluster.After:
		return fmt.Sprintf("for job %s to start", on)
	case c.Kind == cluster.AfterAny:
		return fmt.Sprintf("for job %s to end", on)
	case c.Kind == cluster.AfterNotOK:
		return fmt.Sprintf("for job %s to fail", on)
	}
	return fmt.Sprintf("for job %s to complete", on)
}

func endedWords(state cluster.JobState) string {
	switch state {
	case "":
		return "is no longer on record"
	case cluster.Completed:
		return "completed"
	case cluster.Cancelled:
		return "was cancelled"
	case cluster.Timeout:
		return "reached its time limit"
	case cluster.NodeFail:
		return "was lost with its node"
	default:
		return "failed"
	}
}
