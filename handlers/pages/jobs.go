package pages

import (
	"context"
	"net/http"

	"allot/cluster"
	"allot/portal"
	"allot/views/hardware"
	"allot/views/jobs"
	"allot/views/kit"
)

func jobRefOf(v visit) (cluster.JobRef, error) {
	ref, err := cluster.ParseJobRef(v.Param("job"))
	if err != nil {
		return ref, cluster.NotFoundf("%s", err)
	}
	return ref, nil
}

func (s *server) job(v visit) error {
	ref, err := jobRefOf(v)
	if err != nil {
		return err
	}
	after, err := queryNumber(v, "after", cluster.NoTask)
	if err != nil {
		return err
	}
	if v.QueryParams().Has(jobs.Estimate) && !v.IsWebSocket() {
		return s.jobWithEstimate(v, ref)
	}
	if !v.IsWebSocket() {
		page, err := s.jobPage(v, ref, after)
		if err != nil {
			return err
		}
		page.Live = pagePath(v)
		return s.render(v, http.StatusOK, page)
	}
	charted, err := chartedAttempt(v)
	if err != nil {
		return err
	}
	var log feed
	if cursor, follows := parseLogCursor(v.QueryParam(followParameter)); follows {
		log = s.followLog(v.actor, logSourceOf(v, ref), cursor)
	}
	return s.follow(v, func(ctx context.Context, actor portal.Actor) (kit.Page, error) {
		detail, err := s.jobDetail(ctx, actor, ref, after, charted)
		if err != nil {
			return kit.Page{}, err
		}
		return jobs.Job(detail), nil
	}, log)
}

// jobDetail reads what the live parts of a job's page show.
func (s *server) jobDetail(ctx context.Context, actor portal.Actor, ref cluster.JobRef, after cluster.TaskIndex, charted int) (d jobs.Detail, err error) {
	if d.JobView, err = s.Portal.Job(ctx, actor, ref); err != nil {
		return d, err
	}
	if d.GPUUse, err = s.Portal.GPUUse(ctx, actor, d.JobView); err != nil {
		return d, err
	}
	if len(d.Attempts) > 0 && d.Access >= portal.SeesDetails {
		d.History = new(portal.AttemptHistory)
		if *d.History, err = s.Portal.JobHistory(ctx, actor, d.JobView, charted); err != nil {
			return d, err
		}
	}
	if d.Staging, err = s.Portal.Staging(ctx, actor, d.JobView); err != nil {
		return d, err
	}
	if d.Lineage, err = s.Portal.Lineage(ctx, actor, d.JobView); err != nil {
		return d, err
	}
	if d.Holdings, err = s.Portal.Holdings(actor, d.JobView); err != nil {
		return d, err
	}
	if d.Outlook, err = s.Portal.Outlook(ctx, actor, d.JobView); err != nil {
		return d, err
	}
	if d.Suggestion, err = s.Portal.Suggestion(ctx, actor, d.JobView); err != nil {
		return d, err
	}
	if d.Jupyter, err = s.jupyterOf(ctx, actor, d.Job); err != nil {
		return d, err
	}
	d.Idle, d.IncidentPath = s.Portal.IdleOf(d.JobView), hardware.IncidentPath(d.Incident)
	if err := s.addControls(ctx, actor, &d); err != nil {
		return d, err
	}
	d.CanEnter = s.Portal.MayEnter(actor, d.Job)
	d.CanBrowse = s.Portal.MayBrowse(actor, d.JobView) && len(s.DemoRoles) == 0 // a demo's jobs have no folders
	if d.Access == portal.SeesContents {
		if d.Files, err = s.Portal.Files(ctx, actor, ref); err != nil {
			return d, err
		}
	}
	if d.TasksAfter = after; d.Job.Array != nil {
		d.Tasks, err = s.Portal.Tasks(ctx, actor, d.Job.ID, after, portal.DefaultPageSize)
	}
	return d, err
}

// wholeJob reads all that a job's page shows, with its script and output.
func (s *server) wholeJob(v visit, ref cluster.JobRef, after cluster.TaskIndex) (d jobs.Detail, err error) {
	charted, err := chartedAttempt(v)
	if err != nil {
		return d, err
	}
	if d, err = s.jobDetail(v.ctx(), v.actor, ref, after, charted); err != nil || d.Access < portal.SeesContents {
		return d, err
	}
	if d.Script, err = s.Portal.Script(v.ctx(), v.actor, ref); cluster.KindOf(err) == cluster.KindNotFound {
		d.ScriptGone, err = true, nil
	}
	if err != nil || d.Job.Array != nil {
		return d, err
	}
	if d.Log, err = s.openLog(v, ref); err == nil {
		d.Log.HasStderr = d.Files.Stderr != ""
	}
	return d, err
}

func (s *server) jobPage(v visit, ref cluster.JobRef, after cluster.TaskIndex) (kit.Page, error) {
	d, err := s.wholeJob(v, ref, after)
	if err != nil {
		return kit.Page{}, err
	}
	return jobs.Job(d), nil
}

// jobWithEstimate simulates only when asked, since that can take a second.
func (s *server) jobWithEstimate(v visit, ref cluster.JobRef) error {
	estimate, err := s.Portal.EstimateStart(v.ctx(), v.actor, ref)
	if cluster.KindOf(err) == cluster.KindConflict { // it waits no longer
		return s.redirect(v, kit.JobPath(ref))
	}
	if err != nil {
		return err
	}
	return s.jobWithNotices(v, http.StatusOK, ref, kit.Notice{Tone: kit.Neutral, Text: estimate.Words(s.Portal.Settings().Zone)})
}

// jobWithNotices answers a form with a job's page, under messages that a redirect would lose.
func (s *server) jobWithNotices(v visit, status int, ref cluster.JobRef, notices ...kit.Notice) error {
	page, err := s.jobPage(v, ref, cluster.NoTask)
	if err != nil {
		return err
	}
	page.Notices, page.Live = notices, kit.JobPath(ref)
	return s.render(v, status, page)
}

func (s *server) jobWithRefusal(v visit, ref cluster.JobRef, err error) error {
	refusal := s.refusalOf(v, err)
	return s.jobWithNotices(v, statusOf(refusal), ref, kit.Notice{Tone: kit.Bad, Text: refusal.Error()})
}

func (s *server) extendJob(v visit) error {
	return s.changeTime(func(v visit, ref cluster.JobRef, form kit.Form) error {
		return s.Portal.Extend(v.ctx(), v.actor, ref, form.Values.Get(jobs.TimeLimit))
	})(v)
}

// changeTime takes the form in a job's "More time" panel.
func (s *server) changeTime(change func(visit, cluster.JobRef, kit.Form) error) handler {
	return func(v visit) error {
		ref, err := jobRefOf(v)
		if err != nil {
			return err
		}
		page := func(v visit, form kit.Form) (kit.Page, error) {
			if form.Refusal.Kind == cluster.KindForbidden { // then the page has no such form
				return kit.Page{}, form.Refusal
			}
			d, err := s.wholeJob(v, ref, cluster.NoTask)
			if err != nil {
				return kit.Page{}, err
			}
			d.Extension = form
			return jobs.Job(d), nil
		}
		return s.actOnForm(v, page, func(form kit.Form) (string, error) { return kit.JobPath(ref), change(v, ref, form) })
	}
}

func (s *server) controlJob(control func(context.Context, portal.Actor, cluster.JobRef) error) handler {
	return func(v visit) error {
		ref, err := jobRefOf(v)
		if err != nil {
			return err
		}
		if err := control(v.ctx(), v.actor, ref); err != nil {
			return s.jobWithRefusal(v, ref, err)
		}
		return s.redirect(v, kit.JobPath(ref))
	}
}
