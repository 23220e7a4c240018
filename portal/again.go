package portal

import (
	"cmp"
	"context"
	"slices"

	"allot/cluster"
	"allot/queue/sbatch"
	"allot/queue/sbatch/dsub"
	"allot/store"
)

// mostRerunRanges keeps a rerun's list of tasks short enough to be one option.
const mostRerunRanges = 5000

// Again is all that submitting a job again starts from.
type Again struct {
	Job    cluster.Job
	Recipe cluster.Recipe
	// Tasks is those of its array that Recipe is narrowed to, if it is. TasksLeft counts the failed ones that did not fit.
	Tasks     cluster.TaskSet
	TasksLeft int
	Env       KeptEnv

	batch cluster.Batch
}

// KeptEnv describes the variables that were sent with a job. Nobody is shown their values.
type KeptEnv struct {
	Variables int    // none for a job from the browser
	Storage   bool   // they are a dsub job's AWS_*
	Host      string // where they were sent from, if that is known
}

// Words says what the environment is, or nothing if there is none.
func (e KeptEnv) Words(ref cluster.JobRef) string {
	if e.Variables == 0 {
		return ""
	}
	noun, from := "variable", ""
	if e.Storage {
		noun = dsub.StoragePrefix + "* variable"
	}
	if e.Host != "" {
		from = " from " + e.Host
	}
	return "the " + cluster.Count(e.Variables, noun) + " sent with job " + ref.Job.String() + from
}

// Again returns a job of the actor's as they wrote it. For a task it is narrowed to that one, and with failed to an array's failed tasks.
func (p *Portal) Again(ctx context.Context, actor Actor, ref cluster.JobRef, failed bool) (Again, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (again Again, err error) {
		if again.Job, err = r.Job(ref); err != nil {
			return again, err
		}
		job := again.Job
		if err := p.authorize(actor, ReuseJob, scopeOfJob(job)); err != nil {
			return again, err
		}
		if again.batch, err = keptBatch(r, job); err != nil {
			return again, err
		}
		if job.Spec.Outside {
			return again, cluster.Conflictf("job %s was sent straight to %s, so allot does not have its script", ref, p.Engine().Name)
		}
		if cluster.IsAllocationScript(again.batch.Script) { // a copy would hold its resources and run nothing
			return again, cluster.Conflictf("job %s had no script of its own: start another with srun, salloc or Interactive shell", ref)
		}
		again.batch.Env = sbatch.SubmittersEnv(again.batch.Env)
		if job.Spec.Dsub { // its own variables are among its options
			again.batch.Env = again.batch.StorageEnv
		}
		again.Env = KeptEnv{len(again.batch.Env), job.Spec.Dsub, again.batch.SubmitHost}
		if again.Recipe, err = r.Recipe(job, again.batch); err != nil {
			return again, err
		}
		return again, again.narrow(r, failed)
	})
}

func (a *Again) narrow(r *store.Reader, failed bool) (err error) {
	switch job := a.Job; {
	case failed && job.ArrayID != 0:
		return cluster.Invalidf("%s is one task: name its array, %s, or submit this task again", job.Ref(), job.ArrayID)
	case failed && job.Array == nil:
		return cluster.Invalidf("job %s is not an array, so it has no tasks to rerun: submit it again", job.Ref())
	case failed:
		all, err := tasksToRerun(r, job)
		if err != nil {
			return err
		}
		a.Tasks = all[:min(len(all), mostRerunRanges)]
		a.TasksLeft = all.Len() - a.Tasks.Len()
	case job.ArrayID != 0:
		a.Tasks = cluster.TaskSetOf([]cluster.TaskIndex{job.Task})
	default:
		return nil
	}
	withTasks := sbatch.WithTasks
	if a.Recipe.Dsub {
		withTasks = dsub.WithTasks
	}
	a.Recipe, err = withTasks(a.Recipe, cluster.ArraySpec{Tasks: a.Tasks, MaxRunning: a.Job.Spec.Array.MaxRunning})
	return err
}

// tasksToRerun refuses an array that has none.
func tasksToRerun(r *store.Reader, array cluster.Job) (cluster.TaskSet, error) {
	if array.Array.Failed == 0 {
		return nil, cluster.Conflictf("no task of array %s has failed", array.ID)
	}
	reruns, err := r.MadeFrom(cluster.Origin{Job: array.ID, Rerun: true}, -1)
	if err != nil {
		return nil, err
	}
	left, err := notRerun(r, array, reruns)
	if err == nil && len(left) == 0 {
		err = cluster.Conflictf("every failed task of array %s has been rerun: if one failed again, rerun array %s", array.ID, reruns[len(reruns)-1].ID)
	}
	return cluster.TaskSetOf(left), err
}

// notRerun lists an array's failed tasks, less those that its reruns have taken over. One that was cancelled there is free again.
func notRerun(r *store.Reader, array cluster.Job, reruns []cluster.Job) ([]cluster.TaskIndex, error) {
	failed, err := r.FailedTasks(array.ID)
	if err != nil {
		return nil, err
	}
	taken := map[cluster.TaskIndex]bool{}
	for _, rerun := range reruns {
		var tasks []cluster.TaskIndex
		if rerun.Array.Cancelled == 0 {
			tasks = slices.Collect(rerun.Spec.Array.Tasks.All)
		} else if tasks, err = r.UncancelledTasks(rerun.ID); err != nil {
			return nil, err
		} else if !rerun.Array.Dropped {
			tasks = slices.AppendSeq(tasks, rerun.Array.Unmade.All)
		}
		for _, task := range tasks {
			taken[task] = true
		}
	}
	return slices.DeleteFunc(failed, func(task cluster.TaskIndex) bool { return taken[task] }), nil
}

// resolve fits a draft to the site, once it is complete. It also returns the option by which the draft asks only to be checked, if it does.
func (p *Portal) resolve(ctx context.Context, actor Actor, draft Draft) (_ sbatch.Resolved, onlyChecks string, _ error) {
	draft, again, err := p.completeDraft(ctx, actor, draft)
	if err != nil {
		return sbatch.Resolved{}, "", err
	}
	resolved, onlyChecks, err := p.resolveWhole(actor, draft, p.targetFor(ctx, actor))
	if err == nil {
		again.link(&resolved)
		resolved.Recipe, err = RecipeOf(draft)
	}
	return resolved, onlyChecks, err
}

// completeDraft fills in a draft from the job or template that it starts from. The job, if it is one, is returned too.
func (p *Portal) completeDraft(ctx context.Context, actor Actor, draft Draft) (Draft, *Again, error) {
	switch from := draft.From; {
	case from.Template != "" && from.Job.Job != 0:
		return draft, nil, cluster.Invalidf("start from a job or from a template, not from both").InField("template")
	case from.Template != "":
		template, err := p.Template(ctx, actor, from.Template)
		if err == nil {
			draft, err = changed(template.Recipe, cmp.Or(template.Recipe.Folder, draft.SubmitDir), draft)
		}
		draft.ScriptName = cmp.Or(draft.ScriptName, string(template.Name))
		return draft, nil, err
	case from.Job.Job == 0:
		return draft, nil, nil
	}
	again, err := p.Again(ctx, actor, draft.From.Job, draft.From.Failed)
	if err == nil && !draft.From.Whole {
		draft, err = changed(again.Recipe, cmp.Or(draft.SubmitDir, again.Recipe.Folder), draft)
	}
	if draft.IgnoreVariables = true; !draft.From.NewEnv {
		draft.Env, draft.LoginEnv = again.batch.Env, again.batch.LoginEnv
		draft.Umask, draft.SubmitHost = again.batch.Umask, again.batch.SubmitHost
	}
	return draft, &again, err
}

// changed returns a recipe's draft with some changes, in their environment.
func changed(recipe cluster.Recipe, folder string, changes Draft) (Draft, error) {
	changes.SubmitDir = cmp.Or(folder, "~")
	if err := changes.Check(); err != nil {
		return changes, err
	}
	change := sbatch.Change
	if recipe.Dsub {
		change = dsub.Change
	}
	recipe, err := change(recipe, changes.Options)
	draft := changes
	draft.Script, draft.Tasks = cmp.Or(changes.Script, recipe.Script), cmp.Or(changes.Tasks, recipe.Tasks)
	draft.ScriptName, draft.SubmitDir = cmp.Or(changes.ScriptName, recipe.ScriptName), folder
	draft.Options, draft.Drop, draft.Dsub = recipe.Options, recipe.Drop, recipe.Dsub
	if changes.Args == nil {
		draft.Args = recipe.Args
	}
	return draft, err
}

// RecipeOf writes down a draft that is well formed.
func RecipeOf(draft Draft) (cluster.Recipe, error) {
	if draft.Dsub {
		return dsub.RecipeOf(draft)
	}
	return sbatch.RecipeOf(draft)
}

// editedRecipe is nil for a dsub job, since an edit is in sbatch's spelling.
func (p *Portal) editedRecipe(ctx context.Context, job cluster.Job, options []string, after *cluster.JobSpec) (*cluster.Recipe, error) {
	if job.Spec.Dsub {
		return nil, nil
	}
	recipe, err := store.Read(ctx, p.store, func(r *store.Reader) (cluster.Recipe, error) { return r.Recipe(job, cluster.Batch{}) })
	if err == nil {
		recipe, err = sbatch.AfterEdit(recipe, options, after)
	}
	return &recipe, err
}

// link ties a new job to the one that it was made from, if there is one.
func (a *Again) link(resolved *sbatch.Resolved) {
	if a == nil {
		return
	}
	resolved.Origin.Job = a.Job.SubmissionID()
	before, array := a.Job.Spec.Array, resolved.Spec.Array
	if before != nil && array != nil && (a.Tasks != nil || before.PartOf != nil) && array.Tasks.Within(before.Whole()) {
		array.PartOf, resolved.Origin.Rerun = before.Whole(), a.Tasks != nil
	}
	if a.TasksLeft > 0 {
		message := "one rerun cannot list every failed task: rerun array " + a.Job.ID.String() + " once more for the other " + cluster.Count(a.TasksLeft, "task")
		resolved.Warnings = append(resolved.Warnings, cluster.Warning{Message: message})
	}
}

// mostCopiesShown bounds the list of jobs made from one.
const mostCopiesShown = 10

// Lineage is how a job is tied to those that it was made from, and that were made from it.
type Lineage struct {
	Origin cluster.Origin
	Reruns []cluster.Job // oldest first; for a task, those that have it
	Copies []cluster.Job // the latest others, oldest first
	// ToRerun counts an array's failed tasks that no rerun has.
	ToRerun int
	// CanReuse says that the viewer may submit it again, or save it as a template.
	CanReuse bool
}

// Lineage returns a job's. It is empty unless the actor may see the job's details.
func (p *Portal) Lineage(ctx context.Context, actor Actor, view JobView) (Lineage, error) {
	if view.Access < SeesDetails {
		return Lineage{}, nil
	}
	job, id := view.Job, view.Job.SubmissionID()
	return readAs(ctx, p, actor, func(r *store.Reader) (lineage Lineage, err error) {
		lineage.CanReuse = p.May(actor, ReuseJob, scopeOfJob(job)) && p.May(actor, SubmitJobs, Scope{})
		var faults [4]error
		lineage.Origin, faults[0] = r.Origin(id)
		if job.ArrayID == 0 {
			lineage.Copies, faults[1] = r.MadeFrom(cluster.Origin{Job: id}, mostCopiesShown)
		}
		lineage.Reruns, faults[2] = r.MadeFrom(cluster.Origin{Job: id, Rerun: true}, -1)
		switch {
		case job.ArrayID != 0:
			lineage.Reruns = slices.DeleteFunc(lineage.Reruns, func(rerun cluster.Job) bool { return !rerun.Spec.Array.Tasks.Contains(job.Task) })
		case len(lineage.Reruns) > 0:
			var left []cluster.TaskIndex
			left, faults[3] = notRerun(r, job, lineage.Reruns)
			lineage.ToRerun = len(left)
		case job.Array != nil:
			lineage.ToRerun = job.Array.Failed
		}
		return lineage, cmp.Or(faults[:]...)
	})
}
