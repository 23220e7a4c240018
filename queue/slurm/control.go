package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/tool"
	"allot/store"
)

// command has Slurm do something. It does not try while Slurm is known to be away.
func (b *Backend) command(ctx context.Context, name string, args ...string) error {
	if b.Snapshot().Engine.Outage.Cause != "" {
		return errOutage("changed")
	}
	// Once sent, it must be audited, whether or not the client still waits.
	_, err := b.options.Runner.Run(context.WithoutCancel(ctx), name, args...)
	return err
}

// confirm audits what Slurm has accepted, and returns once the mirror shows it.
func (b *Backend) confirm(ctx context.Context, entries ...cluster.AuditEntry) error {
	err := b.commit(func(c *batch) (err error) {
		c.quiet = true
		for i := 0; i < len(entries) && err == nil; i++ {
			err = c.tx.Audit(entries[i])
		}
		return err
	})
	b.awaitPoll(ctx)
	return err
}

// Cancel ends a job, an array or a task.
func (b *Backend) Cancel(ctx context.Context, ref cluster.JobRef, note string, entry cluster.AuditEntry) error {
	return only(b.Control(ctx, cluster.Control{Action: cluster.ActionCancel, Jobs: []cluster.Controlled{{Job: ref, Entry: entry}}, Note: note}))
}

// Hold holds a pending job, or releases it with cluster.NotHeld.
func (b *Backend) Hold(ctx context.Context, ref cluster.JobRef, hold cluster.Hold, entry cluster.AuditEntry) error {
	return only(b.Control(ctx, cluster.Control{Action: cluster.ActionHold, Jobs: []cluster.Controlled{{Job: ref, Hold: hold, Entry: entry}}}))
}

func only(refusals []error, err error) error {
	if err != nil {
		return err
	}
	return refusals[0]
}

// Control cancels, holds or releases many jobs with few commands. It returns, for each in turn, nil or why it was left alone.
func (b *Backend) Control(ctx context.Context, control cluster.Control) ([]error, error) {
	refusals := make([]error, len(control.Jobs))
	jobs, alike := make([]cluster.Job, len(control.Jobs)), map[cluster.Hold][]int{}
	_, err := store.Read(ctx, b.store, func(r *store.Reader) (struct{}, error) {
		for i, one := range control.Jobs {
			job, err := r.Job(one.Job)
			if refusals[i] = cmp.Or(err, checkControl(control, job), b.checkHolds(control.Action, job, one.Entry.Actor)); refusals[i] == nil {
				if one.Hold == cluster.HeldByUser && job.Hold == cluster.HeldByTechstaff {
					one.Hold = job.Hold // its user could otherwise release it
				}
				jobs[i], alike[one.Hold] = job, append(alike[one.Hold], i)
			}
		}
		return struct{}{}, ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	var entries []cluster.AuditEntry
	for hold, places := range alike {
		for some := range slices.Chunk(places, idsPerCall) {
			b.controlSome(ctx, control, hold, some, jobs, refusals)
			for _, i := range some {
				if refusals[i] == nil {
					entries = append(entries, control.Jobs[i].Entry)
				}
			}
		}
	}
	if len(entries) == 0 {
		return refusals, nil
	}
	return refusals, b.confirm(ctx, entries...)
}

func checkControl(control cluster.Control, job cluster.Job) error {
	switch {
	case job.State.Ended():
		return cluster.Conflictf("job %s has already ended", job.Ref())
	case (control.Action != cluster.ActionCancel || control.OnlyPending) && !job.Waiting():
		return cluster.Conflictf("job %s has already started", job.Ref())
	}
	return nil
}

// checkHolds keeps others from lifting techstaff's hold on a task through its array, as the server's role could.
func (b *Backend) checkHolds(action cluster.JobAction, job cluster.Job, actor cluster.UserName) (err error) {
	if action == cluster.ActionCancel || job.Array == nil || b.isTechstaff(actor) {
		return nil
	}
	b.look(func(m *mirror) {
		if f := m.find(job.Ref()); f != nil {
			for _, task := range f.array.tasks {
				if task.Hold == cluster.HeldByTechstaff {
					err = cluster.Forbiddenf("techstaff have held task %s, so name the array's other tasks, or ask them", task.Ref())
				}
			}
		}
	})
	return err
}

// controlSome halves a list that Slurm refuses, to find whom the refusal is about. Doing any of these twice does no harm.
func (b *Backend) controlSome(ctx context.Context, control cluster.Control, hold cluster.Hold, places []int, jobs []cluster.Job, refusals []error) {
	var refs []string
	for _, i := range places {
		refs = append(refs, slurmRef(jobs[i].Ref()))
	}
	var err error
	switch {
	case control.Action != cluster.ActionCancel:
		verb := cmp.Or(map[cluster.Hold]string{cluster.NotHeld: "release", cluster.HeldByUser: "uhold"}[hold], "hold")
		err = b.command(ctx, "scontrol", verb, strings.Join(refs, ","))
	case control.OnlyPending:
		b.noteCancel(control, places, control.Note)
		err = b.command(ctx, "scancel", append([]string{"--state=PENDING"}, refs...)...)
	default:
		b.noteCancel(control, places, control.Note)
		err = b.command(ctx, "scancel", refs...)
	}
	if cluster.KindOf(err) == cluster.KindConflict && len(places) > 1 {
		b.controlSome(ctx, control, hold, places[:len(places)/2], jobs, refusals)
		b.controlSome(ctx, control, hold, places[len(places)/2:], jobs, refusals)
		return
	}
	if jobs[places[0]].Array != nil && isOnlyAboutEndedTasks(err) {
		err = nil
	} else if err != nil && !tool.IsUnanswered(err) {
		b.noteCancel(control, places, "")
	}
	for _, i := range places {
		refusals[i] = err
	}
}

// isOnlyAboutEndedTasks reports whether scontrol has done all it could for an array, and fails for its tasks that have ended.
func isOnlyAboutEndedTasks(err error) bool {
	if err == nil {
		return false
	}
	for complaint := range strings.SplitSeq(err.Error(), "; ") {
		if !strings.Contains(complaint, "No error") && !strings.Contains(complaint, "already finished") && !strings.Contains(complaint, "no longer pending") {
			return false
		}
	}
	return true
}

// noteCancel goes before the command, since the poll may see the job's end first.
func (b *Backend) noteCancel(control cluster.Control, places []int, note string) {
	b.look(func(m *mirror) {
		for _, i := range places {
			if f := m.find(control.Jobs[i].Job); f != nil {
				f.cancelNote = note
			}
		}
	})
}

// runningAttempt finds the attempt of a job that runs.
func (b *Backend) runningAttempt(is func(*cluster.RunningJob) bool) *cluster.RunningJob {
	for _, load := range b.Snapshot().Loads {
		if i := slices.IndexFunc(load.Running, is); i >= 0 {
			return load.Running[i]
		}
	}
	return nil
}

// CheckExtension refuses a time limit that would pass a guest limit. Slurm protects no start that more time could move.
func (b *Backend) CheckExtension(_ context.Context, ref cluster.JobRef, limit cluster.Span) (fitsNow bool, err error) {
	running := b.runningAttempt(func(r *cluster.RunningJob) bool { return r.Job.Ref() == ref })
	switch {
	case running == nil:
		return false, cluster.Conflictf("job %s is not running", ref)
	case limit <= running.Attempt.TimeLimit:
		return false, cluster.Invalidf("job %s already has %s", ref, running.Attempt.TimeLimit)
	case running.Attempt.Stance == cluster.StanceOwner || running.Attempt.Stance == cluster.StancePreemptable:
		return true, nil
	}
	snapshot := b.Snapshot()
	for _, grant := range ownerGrants(snapshot.Site, snapshot.Nodes, b.clock()) {
		if limit > grant.GuestLimit && runsOn(running.Attempt, grant.Nodes) {
			return false, cluster.Conflictf("job %s is a guest on funded nodes, where it may run for at most %s", ref, grant.GuestLimit)
		}
	}
	return true, nil
}

// Extend gives a running job a longer time limit.
func (b *Backend) Extend(ctx context.Context, ref cluster.JobRef, limit cluster.Span, entry cluster.AuditEntry) error {
	if _, err := b.CheckExtension(ctx, ref, limit); err != nil {
		return err
	}
	if err := b.command(ctx, "scontrol", "update", "JobId="+slurmRef(ref), "TimeLimit="+limitOption(limit)); err != nil {
		return err
	}
	return b.confirm(ctx, entry)
}

func limitOption(limit cluster.Span) string {
	if limit == cluster.Unlimited {
		return "UNLIMITED"
	}
	return strconv.Itoa(minutes(limit))
}

// Requeue runs again a job that runs or has just ended, or an array's running tasks.
func (b *Backend) Requeue(ctx context.Context, asked cluster.Requeue, entry cluster.AuditEntry) error {
	job, err := b.storedJob(ctx, asked.Job)
	if err != nil {
		return err
	}
	refs := []string{slurmRef(job.Ref())}
	if job.Array != nil { // Slurm would run its ended tasks again too
		refs = nil
		b.runningAttempt(func(r *cluster.RunningJob) bool {
			if name := slurmRef(r.Job.Ref()); r.Job.ArrayID == job.ID && !slices.Contains(refs, name) {
				refs = append(refs, name)
			}
			return false
		})
	}
	switch {
	case job.Spec.NoRequeue:
		return cluster.Conflictf("job %s asked never to be requeued, with --no-requeue: submit it again", asked.Job)
	case job.State == cluster.Pending || refs == nil:
		return cluster.Conflictf("job %s is not running", asked.Job)
	}
	verb := "requeue"
	if asked.Hold != cluster.NotHeld {
		verb = "requeuehold"
	}
	if err := b.command(ctx, "scontrol", verb, strings.Join(refs, ",")); err != nil {
		return err
	}
	if asked.Hold == cluster.HeldByTechstaff { // requeuehold leaves a hold that the job's user may release
		err = b.command(ctx, "scontrol", "hold", strings.Join(refs, ","))
	}
	return cmp.Or(b.confirm(ctx, entry), err)
}

// Signal passes a signal on to a running attempt.
func (b *Backend) Signal(ctx context.Context, attempt cluster.Attempt, signal cluster.Signal) error {
	running := b.runningAttempt(func(r *cluster.RunningJob) bool { return r.Attempt.ID == attempt.ID })
	if running == nil {
		return cluster.Conflictf("job %d is not running", attempt.Job)
	}
	args := []string{fmt.Sprintf("--signal=%s", signal.Name), slurmRef(running.Job.Ref())}
	if to := map[cluster.SignalTarget]string{cluster.SignalScript: "--batch", cluster.SignalAll: "--full"}[signal.To]; to != "" {
		args = append([]string{to}, args...)
	}
	return b.command(ctx, "scancel", args...)
}

// GiveUp has nothing to do: Slurm decides when a node is lost.
func (b *Backend) GiveUp(context.Context, []cluster.NodeName, func(cluster.NodeName) cluster.AuditEntry) ([]cluster.NodeName, error) {
	return nil, nil
}
