package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"allot/cluster"
	"allot/cluster/efficiency"
	"allot/store"
)

// idleGPUs is the portal's watch over them.
type idleGPUs struct {
	looking sync.Mutex
	watch   efficiency.Watch
	jobs    atomic.Pointer[[]efficiency.IdleJob] // as of the latest look
}

// IdleJobs returns the running jobs whose GPUs are idle, the longest idle first. One whose details the actor may not see has no name.
func (p *Portal) IdleJobs(actor Actor) (jobs []efficiency.IdleJob, err error) {
	if err := p.authorize(actor, ViewCluster, Scope{}); err != nil {
		return nil, err
	}
	snapshot := p.backend.Snapshot()
	if latest := p.idle.jobs.Load(); latest != nil {
		jobs = slices.Clone(*latest)
	}
	for i, job := range jobs {
		jobs[i].Job = viewOf(actor, snapshot, job.Job, nil).Job
	}
	return jobs, nil
}

// IdleOf says which of a running job's GPUs are idle, or nothing if none is.
func (p *Portal) IdleOf(view JobView) *efficiency.IdleJob {
	last, _ := view.LastAttempt()
	if latest := p.idle.jobs.Load(); latest != nil && last.State == cluster.Running && last.Stopping == "" {
		if i := slices.IndexFunc(*latest, func(job efficiency.IdleJob) bool { return job.Attempt.ID == last.ID }); i >= 0 {
			job := (*latest)[i]
			job.Job = view.Job
			return &job
		}
	}
	return nil
}

// ReviewIdleGPUs looks at the latest samples, and tells, warns or cancels as the site's settings say.
func (p *Portal) ReviewIdleGPUs(ctx context.Context) (err error) {
	p.idle.looking.Lock()
	defer p.idle.looking.Unlock()
	watch := &p.idle.watch
	due := watch.Look(efficiency.Sight{
		Now: p.now(), Snapshot: p.backend.Snapshot(), Sample: p.backend.Sample,
		Copying: func(job cluster.RunningJob) bool { return p.mayBeCopying(ctx, job) },
	})
	// The rest wait for the next look, so that a large array cannot make this one stale.
	for _, step := range due[:min(len(due), remindersAtOnce)] {
		if failure := p.takeIdleStep(ctx, step); failure == nil {
			watch.Done(step)
		} else if cluster.KindOf(failure) == cluster.KindInternal { // otherwise the job has just ended
			err = cmp.Or(err, failure)
		}
	}
	p.idle.jobs.Store(new(watch.Idle()))
	return err
}

func (p *Portal) mayBeCopying(ctx context.Context, job cluster.RunningJob) bool {
	if !job.Job.Spec.Dsub {
		return false
	}
	events, err := store.Read(ctx, p.store, func(r *store.Reader) (map[cluster.AttemptID][]cluster.StagingEvent, error) {
		return r.StagingOf(job.Job.ID)
	})
	return err != nil || slices.ContainsFunc(events[job.Attempt.ID], func(e cluster.StagingEvent) bool { return e.State == cluster.StagingCopying })
}

func (p *Portal) takeIdleStep(ctx context.Context, step efficiency.Step) error {
	settings, job := p.Settings(), step.Job
	name := fmt.Sprintf("Job %s (%s)", job.Ref(), job.Spec.Name)
	when := step.CancelAt.In(settings.Zone).Format("15:04 MST on 2 Jan")
	notice := cluster.Notice{Topic: cluster.TopicIdle, Path: JobPath(job.Ref())}
	entry := p.entry(Actor{}, "", jobSubject(job))
	switch step.Action {
	case efficiency.Tell:
		notice.Once = fmt.Sprint("idle ", job.SubmissionID()) // once for a whole array
		notice.Subject, notice.Body = name+" holds idle GPUs", p.idleWords(step.IdleJob)+" Nobody else can use them meanwhile. If the job is stuck, or does not need them, please cancel it."
	case efficiency.Warn:
		entry.Action, entry.After = cluster.AuditIdleWarned, "To be cancelled at "+when
		notice.Subject = name + " will be cancelled at " + when
		notice.Body = p.idleWords(step.IdleJob) + " This site cancels such jobs. Work on any of its GPUs before then withdraws this warning."
	case efficiency.Withdraw:
		entry.Action, entry.Before = cluster.AuditIdleWithdrawn, "To be cancelled at "+when
		notice.Subject = name + " will not be cancelled at " + when
		notice.Body = "The warning is withdrawn: a GPU is at work, or the job's readings or the site's rules no longer give grounds for it. If its GPUs go idle again, you get a new one first."
	case efficiency.Cancel:
		note := "Cancelled after a warning, because its GPUs were idle. " + p.idleWords(step.IdleJob)
		entry.Action, entry.After = cluster.AuditJobCancelled, note
		if err := p.backend.Cancel(ctx, job.Ref(), note, entry); err != nil {
			return err
		}
		entry.Action, notice.Subject, notice.Body = "", name+" was cancelled", note
	}
	return p.changeRecords(ctx, func(tx *store.Tx) error {
		if err := p.notify(tx, Actor{}, notice, job.User); err != nil || entry.Action == "" {
			return err
		}
		return tx.Audit(entry)
	})
}

func (p *Portal) idleWords(job efficiency.IdleJob) string {
	which := fmt.Sprintf("%d of its %d GPUs", len(job.GPUs), len(job.Attempt.GPUs()))
	if job.Wholly() {
		which = "its " + cluster.Count(len(job.GPUs), "GPU")
	}
	idleFor := cluster.SpanOf(p.now().Sub(job.Since())).Rough()
	if idleFor > cluster.Minute {
		idleFor -= idleFor % cluster.Minute
	}
	return fmt.Sprintf("The load on %s stayed below %d%% for %s.", which, p.Settings().Policy.Idle.BelowPercent, spelledOut(idleFor))
}
