// Package jobs shows the queue, a job and its output.
package jobs

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

func stateStatus(state cluster.JobState) kit.Status {
	failure := func(words string) kit.Status { return kit.Status{Words: words, Tone: kit.Bad, Icon: kit.IconFailed} }
	switch state {
	case cluster.Pending:
		return kit.Status{Words: "Waiting", Tone: kit.Neutral, Icon: kit.IconWaiting}
	case cluster.Running:
		return kit.Status{Words: "Running", Tone: kit.Busy, Icon: kit.IconRunning}
	case cluster.Completed:
		return kit.Status{Words: "Completed", Tone: kit.Good, Icon: kit.IconDone}
	case cluster.Cancelled:
		return kit.Status{Words: "Cancelled", Tone: kit.Neutral, Icon: kit.IconStopped}
	case cluster.Requeued:
		return kit.Status{Words: "Requeued", Tone: kit.Neutral, Icon: kit.IconStopped}
	case cluster.Preempted:
		return kit.Status{Words: "Preempted", Tone: kit.Warn, Icon: kit.IconStopped}
	case cluster.Timeout:
		return failure("Out of time")
	case cluster.OutOfMemory:
		return failure("Out of memory")
	case cluster.NodeFail:
		return failure("Node failed")
	default:
		return failure("Failed")
	}
}

// StatusOf says where a job stands.
func StatusOf(view portal.JobView) kit.Status {
	attempt, _ := view.LastAttempt()
	switch state := view.Job.State; {
	case state == cluster.Pending && view.Job.Hold != cluster.NotHeld:
		return kit.Status{Words: "Held", Tone: kit.Warn, Icon: kit.IconHeld}
	case state == cluster.Running && attempt.Stopping != "":
		return kit.Status{Words: "Stopping", Tone: kit.Warn, Icon: kit.IconStopped}
	}
	return stateStatus(view.Job.State)
}

// verdict says whose problem a failure is, and what to do next. Both are empty
// if the job did not fail, or if the viewer may not see why it did.
func verdict(view portal.JobView) (whose, next string) {
	if tasks := view.Job.Array; tasks != nil && view.Access >= portal.SeesDetails {
		counted := view.Job.State == cluster.Failed // by the array's own note
		return "", kit.If(tasks.Failed > 0, kit.If(!counted, cluster.Count(tasks.Failed, "task")+" failed. ")+"A task's page says why.")
	}
	diagnosis, _ := view.Diagnosis()
	return diagnosis.Summary, diagnosis.Advice
}

func title(job cluster.Job) string { return cmp.Or(job.Spec.Name, "Job "+job.Ref().String()) }

// resources returns what a job holds or held, or else what it asks for.
func resources(view portal.JobView) (gpus, rest string) {
	shape := view.Job.Spec.Shape
	attempt, started := view.LastAttempt()
	if !started || view.Job.State == cluster.Pending {
		return gpuWords(shape.GPUs.Count, shape.GPUs.Model) + kit.If(shape.GPUs.Count > 0, perWords(shape, shape.GPUs.Per)), askedFor(shape)
	}
	var held cluster.Share
	for _, share := range attempt.Shares {
		held.Cores, held.Mem = held.Cores+share.Cores, held.Mem+share.Mem
	}
	return gpuWords(len(attempt.GPUs()), shape.GPUs.Model), kit.Dotted(cluster.Count(held.Cores, "core"), held.Mem.String())
}

// simulated is about the same GPUs as resources.
func simulated(ctx context.Context, view portal.JobView) bool {
	if attempt, started := view.LastAttempt(); started && view.Job.State != cluster.Pending {
		return attempt.Simulated()
	}
	return kit.FrameOf(ctx).MaySimulate(view.Job.Spec.Shape.GPUs.Model)
}

func gpuWords(count int, model cluster.GPUModelName) string {
	if model == "" || count == 0 {
		return kit.If(count > 0, cluster.Count(count, "GPU"))
	}
	return cluster.GPUCounts{{Model: model, Count: count}}.Words()
}

// askedFor leaves out cores and memory that come with the GPUs, since those depend on the node.
func askedFor(shape cluster.Shape) string {
	cores := cluster.Count(shape.CoresPerTask*cmp.Or(shape.Tasks, max(shape.TasksPerNode, 1)*shape.MinNodes), "core")
	switch {
	case shape.Exclusive:
		cores = "all cores"
	case shape.CoresPerGPU > 0:
		cores = cluster.Count(shape.CoresPerGPU, "core") + " a GPU"
	case shape.BundleCores:
		cores = ""
	}
	memory := shape.Mem.Size.String() + perWords(shape, shape.Mem.Per)
	if shape.Mem.Size == 0 {
		memory = "all memory"
	}
	return kit.Dotted(kit.If(shape.MinNodes > 1, cluster.Count(shape.MinNodes, "node")), cores, kit.If(!shape.BundleMem, memory))
}

func perWords(shape cluster.Shape, per cluster.Per) string {
	oneTask := shape.MinNodes == 1 && shape.Tasks <= 1 && shape.TasksPerNode <= 1
	switch per {
	case cluster.PerNode:
		return kit.If(!oneTask && shape.MaxNodes != 1, " a node")
	case cluster.PerTask:
		return kit.If(!oneTask, " a task")
	case cluster.PerCore:
		return kit.If(!oneTask || shape.CoresPerTask > 1, " a core")
	case cluster.PerGPU:
		return " a GPU"
	default:
		return ""
	}
}

func progressWords(p cluster.ArrayProgress) string {
	count := func(n int, state string) string { return kit.If(n > 0, kit.Number(n)+" "+state) }
	return kit.Dotted(
		kit.Number(p.Completed)+" of "+kit.Number(p.Total())+" completed",
		count(p.Running, "running"), count(p.Pending, "waiting"), count(p.Failed, "failed"), count(p.Cancelled, "cancelled"),
	)
}

func limitWords(limit cluster.Span) string {
	if limit == cluster.Unlimited {
		return "no limit"
	}
	return limit.String() + " limit"
}

func exitWords(code *int) string {
	if code == nil {
		return ""
	}
	return strconv.Itoa(*code)
}

func conditionWords(condition cluster.Condition) string {
	on := "job " + condition.On.String()
	switch condition.Kind {
	case cluster.After:
		return on + " has started" + kit.If(condition.Delay > 0, ", plus "+condition.Delay.String())
	case cluster.AfterAny:
		return on + " has ended"
	case cluster.AfterOK:
		return on + " has completed"
	case cluster.AfterNotOK:
		return on + " has failed"
	case cluster.AfterCorr:
		return "the same task of " + on + " has completed"
	default:
		return "earlier jobs of this name have ended"
	}
}

func dependencyWords(dependency cluster.Dependency) string {
	var conditions []string
	for _, condition := range dependency.Conditions {
		conditions = append(conditions, conditionWords(condition))
	}
	if dependency.AnyOf {
		return strings.Join(conditions, ", or ")
	}
	return strings.Join(conditions, ", and ")
}

func timeline(view portal.JobView) []kit.Moment {
	job := view.Job
	moments := []kit.Moment{{Title: "Submitted by " + string(job.User), Tone: kit.Neutral, At: job.SubmittedAt}}
	if job.Array != nil && !job.StartedAt.IsZero() {
		moments = append(moments, kit.Moment{Title: "First task started", Tone: kit.Busy, At: job.StartedAt})
	}
	for _, attempt := range view.Attempts {
		moments = append(moments, attemptMoments(attempt, len(view.Attempts) > 1)...)
	}
	last, _ := view.LastAttempt()
	switch status := stateStatus(job.State); {
	case job.State == cluster.Pending && !view.Wait.Start.IsZero():
		moments = append(moments, kit.Moment{Title: "Planned start", Tone: kit.Neutral, At: view.Wait.Start, Ahead: true})
	case job.State == cluster.Pending:
		moments = append(moments, kit.Moment{Title: "Waiting to start", Tone: kit.Neutral, Ahead: true})
	case job.State.Ended() && job.State != last.State:
		moments = append(moments, kit.Moment{Title: status.Words, Tone: status.Tone, At: job.EndedAt})
	}
	return moments
}

func attemptMoments(attempt cluster.Attempt, several bool) []kit.Moment {
	started := kit.Moment{Title: "Started on " + cluster.CompressNodes(attempt.Nodes()), Tone: kit.Busy, At: attempt.StartedAt}
	if several {
		started.Note = fmt.Sprintf("Attempt %d", attempt.Number)
	}
	switch status := stateStatus(attempt.State); {
	case attempt.State.Ended():
		note := kit.Dotted("Ran for "+kit.Duration(attempt.Elapsed(attempt.EndedAt)), kit.If(several, attempt.Note))
		return []kit.Moment{started, {Title: status.Words, Note: note, Tone: status.Tone, At: attempt.EndedAt}}
	case attempt.TimeLimit != cluster.Unlimited:
		return []kit.Moment{started, {Title: "Time limit", Tone: kit.Neutral, At: attempt.StartedAt.Add(attempt.TimeLimit.Duration()), Ahead: true}}
	}
	return []kit.Moment{started}
}

func cancelWords(job cluster.Job, grace cluster.Span) string {
	signals := "SIGTERM, then SIGKILL after " + grace.String()
	switch {
	case job.Array != nil:
		return kit.If(job.Array.Pending > 0, cluster.Count(job.Array.Pending, "waiting task")+" will never start. ") +
			kit.If(job.Array.Running > 0, cluster.Count(job.Array.Running, "running task")+" will get "+signals+". ") +
			"Finished tasks keep their results."
	case job.State == cluster.Running:
		return "Its processes get " + signals + ". Work that it has not saved is lost. Its output stays."
	}
	return "It leaves the queue and never starts. To pause it instead, hold it."
}
