package portal

import (
	"cmp"
	"context"
	"net"
	"slices"

	"allot/cluster"
	"allot/store"
)

// ShellGrace is how long a job from StartShell lasts without a terminal.
const ShellGrace = 10 * cluster.Minute

// StartShell submits a job that runs only what its user types in its terminals. The draft gives its options, and no script.
func (p *Portal) StartShell(ctx context.Context, actor Actor, draft Draft, idempotencyKey string) (Submitted, error) {
	draft.Script = cluster.AllocationScript(ShellGrace)
	draft.Options = slices.Concat([]string{"--job-name=shell"}, draft.Options, cluster.AllocationOptions())
	return p.Submit(ctx, actor, draft, idempotencyKey)
}

// OwnJob returns a job or a task in which the actor may open a terminal while it runs.
func (p *Portal) OwnJob(ctx context.Context, actor Actor, ref cluster.JobRef) (JobView, error) {
	view, err := p.Job(ctx, actor, ref)
	if err == nil {
		err = cmp.Or(p.authorize(actor, EnterJob, scopeOfJob(view.Job)), p.Engine().Need(cluster.PowerEnter))
	}
	if err == nil && actor.InJob && actor.Via.Node == "" { // a login node's word is for a person, and a job's token is not
		err = cluster.Forbiddenf("a job's token opens no terminal: use srun within the job, or your own token")
	}
	if err == nil && view.Job.Array != nil {
		err = cluster.Invalidf("job %s is an array: name one of its tasks, such as %s_%d", ref, ref, view.Job.Spec.Array.Tasks[0].First)
	}
	return view, err
}

// MayEnter reports whether OpenTerminal is worth offering.
func (p *Portal) MayEnter(actor Actor, job cluster.Job) bool {
	return job.State == cluster.Running && job.Array == nil && p.Engine().Can(cluster.PowerEnter) && p.May(actor, EnterJob, scopeOfJob(job))
}

// OpenTerminal returns a stream to a new process inside a running job, and audits that. What passes is neither read nor kept.
// The caller must close it when the actor's access ends.
func (p *Portal) OpenTerminal(ctx context.Context, actor Actor, ref cluster.JobRef) (net.Conn, error) {
	view, err := p.OwnJob(ctx, actor, ref)
	if err != nil {
		return nil, err
	}
	attempt, started := view.LastAttempt()
	if view.Job.State.Ended() {
		return nil, cluster.Conflictf("job %s has ended, and a terminal needs a running job", ref)
	} else if !started || view.Job.State != cluster.Running {
		return nil, cluster.Conflictf("job %s has not started yet, and a terminal needs a running job", ref)
	}
	stream, err := p.backend.OpenStream(ctx, attempt.BatchNode(), attempt.ID, cluster.StreamTerminal)
	if err != nil {
		return nil, err
	}
	entry := p.entry(actor, cluster.AuditTerminalOpened, jobSubject(view.Job))
	if actor.Via.ID != 0 {
		entry.After = describeCredential(actor.Via)
	} else if actor.Via.Node != "" {
		entry.After = "from login node " + string(actor.Via.Node)
	}
	if err := p.store.Write(ctx, func(tx *store.Tx) error { return tx.Audit(entry) }); err != nil {
		_ = stream.Close() // nothing has been sent on it
		return nil, err
	}
	return stream, nil
}
