package portal

import (
	"cmp"
	"context"
	"strings"

	"allot/cluster"
	"allot/queue/sbatch"
	"allot/store"
)

// Edited is a job after an edit.
type Edited struct {
	JobView
	Warnings []cluster.Warning
}

// JobOption is one of a job's options as it would be typed.
type JobOption = sbatch.Written

// editable finds a job or an array that the actor may edit and that still waits.
func (p *Portal) editable(ctx context.Context, actor Actor, ref cluster.JobRef) (job cluster.Job, present sbatch.Editable, err error) {
	present, err = readAs(ctx, p, actor, func(r *store.Reader) (_ sbatch.Editable, err error) {
		if job, err = r.Job(ref); err != nil {
			return sbatch.Editable{}, err
		}
		batch, err := r.BatchSettings(job)
		return sbatch.Editable{Spec: job.Spec, Batch: batch}, err
	})
	if err == nil {
		err = p.authorize(actor, EditJob, scopeOfJob(job))
	}
	switch {
	case err != nil:
	case job.State.Ended():
		err = cluster.Conflictf("job %s has already ended", ref)
	case !job.Waiting():
		err = cluster.Conflictf("job %s has already started, so it can no longer be edited", ref)
	case job.ArrayID != 0:
		err = cluster.Conflictf("the tasks of an array share their options: edit array %d", job.ArrayID)
	}
	return job, present, err
}

// JobOptions returns what Edit can change of a waiting job, as the job has it now.
func (p *Portal) JobOptions(ctx context.Context, actor Actor, ref cluster.JobRef) ([]JobOption, error) {
	_, present, err := p.editable(ctx, actor, ref)
	if err != nil {
		return nil, err
	}
	return present.Written(p.Settings().Zone), nil
}

// Edit changes a pending job, or an array's pending tasks, by sbatch's options. The result must pass all that
// a new job of its user would. It keeps its id, but not its age if it asks for more.
func (p *Portal) Edit(ctx context.Context, actor Actor, ref cluster.JobRef, options []string) (Edited, error) {
	job, present, err := p.editable(ctx, actor, ref)
	if err != nil {
		return Edited{}, err
	}
	snapshot := p.backend.Snapshot()
	if err := snapshot.Site.Operations.CheckSubmitter(job.User); err != nil {
		return Edited{}, err
	}
	edited, err := present.Edit(options, sbatch.Target{
		Site: knowing(snapshot.Site, job), Nodes: snapshot.Nodes, User: job.User, Now: p.now(), SendsMail: p.mail != nil, Standings: snapshot.Standings,
	})
	if err != nil {
		return Edited{}, err
	}
	if edited.Spec.Name != job.Spec.Name && !job.StartedAt.IsZero() && strings.Contains(present.Batch.Stdout+present.Batch.Stderr, "%x") {
		return Edited{}, cluster.Conflictf("job %s has written to files that bear its name, so it keeps that name", ref).InField("job-name")
	}
	entry, zone := p.entry(actor, cluster.AuditJobEdited, jobSubject(job)), snapshot.Site.Settings.Zone
	if entry.Before, entry.After = sbatch.Differences(present.Written(zone), edited.Written(zone)); entry.After != "" {
		edit := cluster.Edit{Job: job.ID, Before: job.Spec, After: edited.Spec, Batch: edited.Batch}
		if edit.Recipe, err = p.editedRecipe(ctx, job, options, edited.Spec); err != nil {
			return Edited{}, err
		}
		if err := p.backend.Edit(ctx, edit, entry); err != nil {
			return Edited{}, err
		}
	}
	if !job.Spec.KeepsAge(edited.Spec) {
		edited.Warnings = append(edited.Warnings, cluster.Warning{Message: "the job now asks for more, or waits in another line, so its time in the queue counts from now"})
	}
	view, err := p.Job(ctx, actor, ref)
	return Edited{view, edited.Warnings}, err
}

// knowing lets a job keep an account or a QOS that only another scheduler has.
func knowing(site *cluster.Site, job cluster.Job) *cluster.Site {
	account, qos := job.Spec.Account, job.Spec.QOS
	if _, hasQOS := site.QOS[qos]; hasQOS && site.HasAccount(account) {
		return site
	}
	wider := site.Clone()
	wider.QOS[qos] = cmp.Or(site.QOS[qos], cluster.NewQOS(qos))
	if members := []cluster.UserName{job.User}; account.IsRepo() && !site.HasAccount(account) {
		wider.Repos[account] = cluster.Repo{Name: account, Members: members}
	} else if !site.HasAccount(account) {
		wider.Facilities[account.Facility()] = cluster.Facility{Name: account.Facility(), Members: members}
	}
	return wider
}

// Requeue runs a job again from the start, under the same id: one that runs, an array's running tasks,
// or one that ended within cluster.RequeueWindow. With held, it then waits to be released.
func (p *Portal) Requeue(ctx context.Context, actor Actor, ref cluster.JobRef, held bool) error {
	job, err := p.findJob(ctx, actor, ref)
	if err == nil {
		err = p.authorize(actor, EditJob, scopeOfJob(job))
	}
	if err == nil && job.State.Ended() {
		err = p.site().Operations.CheckSubmitter(job.User)
	}
	if err != nil {
		return err
	}
	asked := cluster.Requeue{Job: job.Ref(), Note: "Requeued by " + string(actor.Name) + "."}
	entry := p.entry(actor, cluster.AuditJobRequeued, jobSubject(job))
	if held {
		asked.Hold, entry.After = p.holdBy(actor, job.User), "held"
	}
	return p.backend.Requeue(ctx, asked, entry)
}
