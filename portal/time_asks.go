package portal

import (
	"context"
	"fmt"
	"strings"

	"allot/cluster"
	"allot/store"
)

// InboxTime is a user's ask for more time for a running job.
const InboxTime InboxKind = "more_time"

// What the audit log calls an ask and its refusal. Granting one is cluster.AuditJobExtended.
const (
	AuditTimeAsked    cluster.AuditAction = "more_time_asked"
	AuditTimeDeclined cluster.AuditAction = "more_time_declined"
)

// maxTimeAsks bounds the asks for one attempt, since each is mailed to techstaff.
const maxTimeAsks = 5

// AskForTime asks techstaff for a longer time limit, typed as Extend takes it. It replaces an open ask for the job,
// and is refused at once if no decision could grant it.
func (p *Portal) AskForTime(ctx context.Context, actor Actor, ref cluster.JobRef, typed, reason string) (ask cluster.TimeAsk, err error) {
	view, err := p.Job(ctx, actor, ref)
	if err == nil {
		err = p.authorize(actor, AskForTime, scopeOfJob(view.Job))
	}
	if err != nil {
		return ask, err
	}
	attempt, limit, err := limitAskedFor(view, typed)
	if err != nil {
		return ask, err
	}
	fitsNow, err := p.backend.CheckExtension(ctx, view.Job.Ref(), limit)
	if err != nil {
		return ask, cluster.BlameField(err, "time_limit")
	}
	if reason, err = neededLine("reason", reason, "say why the job needs it, so that techstaff can decide"); err != nil {
		return ask, err
	}
	ask = cluster.TimeAsk{Attempt: attempt.ID, TimeLimit: limit, Reason: reason, AskedAt: p.now(), Blocked: !fitsNow}
	err = p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (_ *cluster.Site, err error) {
		ask, err = p.addTimeAsk(tx, actor, ask, site)
		return site, err
	})
	return ask, err
}

func (p *Portal) addTimeAsk(tx *store.Tx, actor Actor, ask cluster.TimeAsk, site *cluster.Site) (cluster.TimeAsk, error) {
	earlier, err := tx.TimeAsksOf(ask.Attempt)
	if err != nil {
		return ask, err
	}
	if len(earlier) >= maxTimeAsks {
		return ask, cluster.Conflictf("you have asked %d times for this job, which is the most: write to techstaff instead", maxTimeAsks)
	}
	if ask.ID, err = tx.AddTimeAsk(ask); err != nil {
		return ask, err
	}
	if ask, err = tx.TimeAsk(ask.ID); err != nil {
		return ask, err
	}
	entry := p.entry(actor, AuditTimeAsked, "job "+ask.Job.String())
	entry.Before, entry.After = ask.Present.String(), ask.TimeLimit.String()+": "+ask.Reason
	if err := tx.Audit(entry); err != nil {
		return ask, err
	}
	return ask, p.notify(tx, actor, cluster.Notice{
		Topic: cluster.TopicInbox, Subject: fmt.Sprintf("%s asks for more time for job %s", ask.User, ask.Job), Path: JobPath(ask.Job),
		Body: fmt.Sprintf("Its time limit would go from %s to %s. %s", ask.Present, ask.TimeLimit, ask.Reason),
	}, techstaffOf(site)...)
}

// LatestTimeAsk returns the last ask for a job's last attempt, or nil. It is for the job's user and techstaff.
func (p *Portal) LatestTimeAsk(ctx context.Context, actor Actor, view JobView) (*cluster.TimeAsk, error) {
	attempt, started := view.LastAttempt()
	if !started || view.Access < SeesContents {
		return nil, nil
	}
	asks, err := readAs(ctx, p, actor, func(r *store.Reader) ([]cluster.TimeAsk, error) { return r.TimeAsksOf(attempt.ID) })
	if len(asks) == 0 {
		return nil, err
	}
	return &asks[len(asks)-1], nil
}

// OpenTimeAsks returns the asks that await techstaff, oldest first.
func (p *Portal) OpenTimeAsks(ctx context.Context, actor Actor) ([]cluster.TimeAsk, error) {
	if err := p.authorize(actor, ExtendJob, Scope{}); err != nil {
		return nil, err
	}
	return store.Read(ctx, p.store, (*store.Reader).OpenTimeAsks)
}

// openTimeAsk returns the ask even with a refusal, if it exists and the actor may decide it.
func (p *Portal) openTimeAsk(r *store.Reader, actor Actor, id cluster.TimeAskID) (cluster.TimeAsk, error) {
	if err := p.authorize(actor, ExtendJob, Scope{}); err != nil {
		return cluster.TimeAsk{}, err
	}
	ask, err := r.TimeAsk(id)
	switch {
	case err != nil || ask.State == cluster.AskOpen:
		return ask, err
	case ask.State == cluster.AskLapsed:
		return ask, cluster.Conflictf("the ask has lapsed, since that run of job %s has ended", ask.Job)
	}
	return ask, cluster.Conflictf("the ask for job %s has been %s already", ask.Job, ask.State)
}

// GrantTime gives a job the limit that was asked for. If the scheduler refuses, the ask stays open.
func (p *Portal) GrantTime(ctx context.Context, actor Actor, id cluster.TimeAskID) (cluster.TimeAsk, error) {
	ask, err := store.Read(ctx, p.store, func(r *store.Reader) (cluster.TimeAsk, error) { return p.openTimeAsk(r, actor, id) })
	if err == nil && ask.Present < ask.TimeLimit {
		err = p.extend(ctx, actor, ask.Job, ask.Present, ask.TimeLimit)
	}
	if err == nil {
		err = p.answerTimeAsk(ctx, actor, ask.Attempt)
	}
	if err != nil {
		return ask, err
	}
	return store.Read(ctx, p.store, func(r *store.Reader) (cluster.TimeAsk, error) { return r.TimeAsk(id) })
}

// answerTimeAsk closes an attempt's open ask, if it has one, once techstaff have given it more time.
func (p *Portal) answerTimeAsk(ctx context.Context, actor Actor, attempt cluster.AttemptID) error {
	return p.backend.Change(context.WithoutCancel(ctx), func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		asks, err := tx.TimeAsksOf(attempt)
		if len(asks) == 0 || asks[len(asks)-1].State != cluster.AskOpen {
			return site, err
		}
		ask := asks[len(asks)-1]
		ask.State, ask.DecidedBy = cluster.AskGranted, actor.Name
		if err := tx.DecideTimeAsk(ask); err != nil {
			return nil, err
		}
		return site, p.notify(tx, actor, cluster.Notice{
			Topic: cluster.TopicDecision, Subject: fmt.Sprintf("Job %s has more time", ask.Job), Path: JobPath(ask.Job),
			Body: fmt.Sprintf("Its time limit is now %s. You asked for %s.", ask.Present, ask.TimeLimit),
		}, ask.User)
	})
}

// DeclineTime closes an ask, with an answer that may be empty.
func (p *Portal) DeclineTime(ctx context.Context, actor Actor, id cluster.TimeAskID, answer string) (ask cluster.TimeAsk, err error) {
	err = p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (_ *cluster.Site, err error) {
		if ask, err = p.openTimeAsk(&tx.Reader, actor, id); err != nil {
			return nil, err
		}
		if err := tidyLine("answer", &answer); err != nil {
			return nil, err
		}
		ask.State, ask.DecidedBy, ask.Answer = cluster.AskDeclined, actor.Name, answer
		entry := p.entry(actor, AuditTimeDeclined, "job "+ask.Job.String())
		entry.Before, entry.After = ask.TimeLimit.String(), answer
		if err := tx.DecideTimeAsk(ask); err != nil {
			return nil, err
		}
		if err := tx.Audit(entry); err != nil {
			return nil, err
		}
		return site, p.notify(tx, actor, cluster.Notice{
			Topic: cluster.TopicDecision, Subject: fmt.Sprintf("Job %s gets no more time", ask.Job), Path: JobPath(ask.Job),
			Body: strings.TrimSpace(fmt.Sprintf("Techstaff declined, so its time limit stays %s. %s", ask.Present, answer)),
		}, ask.User)
	})
	return ask, err
}

func (p *Portal) timeAsksAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, ExtendJob, Scope{}, site) {
		return nil, nil
	}
	asks, err := r.OpenTimeAsks()
	for _, ask := range asks {
		stops := ask.StartedAt.Add(ask.Present.Duration()).In(site.Settings.Zone).Format("2 Jan, 15:04 MST")
		items = append(items, InboxItem{
			Kind: InboxTime, Title: fmt.Sprintf("Decide on a time limit of %s for job %s, up from %s", ask.TimeLimit, ask.Job, ask.Present),
			Detail: fmt.Sprintf("%s (it is stopped on %s)", ask.Reason, stops), From: ask.User, Since: ask.AskedAt, Path: JobPath(ask.Job), Decide: TimeAskPath(ask.ID),
		})
	}
	return items, err
}
