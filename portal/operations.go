package portal

import (
	"cmp"
	"context"
	"maps"

	"allot/cluster"
	"allot/store"
)

// What the audit log calls the measures.
const (
	AuditPaused        cluster.AuditAction = "scheduling_paused"
	AuditResumed       cluster.AuditAction = "scheduling_resumed"
	AuditBannerPosted  cluster.AuditAction = "banner_posted"
	AuditBannerRemoved cluster.AuditAction = "banner_removed"
	AuditSuspended     cluster.AuditAction = "user_suspended"
	AuditReinstated    cluster.AuditAction = "user_reinstated"
)

const siteSubject = "site"

// Alerts returns what the actor should be shown wherever they look. It takes a stranger too.
func (p *Portal) Alerts(actor Actor) []cluster.Alert {
	snapshot := p.backend.Snapshot()
	alerts := snapshot.Site.Operations.AlertsFor(actor.Name)
	if words := snapshot.Engine.OutageWords(p.now(), snapshot.Site.Settings.Zone); words != "" && actor.Name != "" {
		if actor.IsTechstaff() {
			words += " The cause: " + snapshot.Engine.Outage.Cause + "."
		}
		alerts = append(alerts, cluster.Alert{Kind: cluster.AlertOutage, Text: words})
	} else if cause := snapshot.Engine.Unaccounted; cause != "" && actor.IsTechstaff() {
		words := snapshot.Engine.Name + "'s accounting cannot be read, so hours may be behind until it can. The cause: " + cause + "."
		alerts = append(alerts, cluster.Alert{Kind: cluster.AlertOutage, Text: words})
	}
	return alerts
}

// Operations returns the measures in force.
func (p *Portal) Operations(actor Actor) (cluster.Operations, error) {
	if err := p.authorize(actor, Intervene, Scope{}); err != nil {
		return cluster.Operations{}, err
	}
	return p.site().Operations, nil
}

// intervene lets change edit a copy of the measures in force, and enforces the result.
func (p *Portal) intervene(ctx context.Context, actor Actor, change func(*store.Tx, *cluster.Site) error) error {
	return p.backend.Change(ctx, func(tx *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		if err := authorizeIn(before, actor, Intervene, Scope{}); err != nil {
			return nil, err
		}
		after := before.Clone()
		after.Operations.Suspended = map[cluster.UserName]cluster.Suspension{}
		maps.Copy(after.Operations.Suspended, before.Operations.Suspended)
		return after, change(tx, after)
	})
}

// replaceMeasure puts a text in force, or lifts the measure for an empty one. It leaves alone one that is so already.
func (p *Portal) replaceMeasure(tx *store.Tx, entry cluster.AuditEntry, measure *cluster.Measure, text string) error {
	if entry.Before, entry.After = measure.Text, text; text == measure.Text {
		return nil
	}
	if *measure = (cluster.Measure{}); text != "" {
		*measure = cluster.Measure{Text: text, By: entry.Actor, At: entry.At}
	}
	return tx.Audit(entry)
}

// PauseScheduling keeps every job from starting, and so from preempting. Jobs run on, and new ones are taken.
func (p *Portal) PauseScheduling(ctx context.Context, actor Actor, reason string) error {
	return p.intervene(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		reason, err := neededLine("reason", reason, "say why, since every waiting job will show it")
		if err = cmp.Or(p.Engine().Need(cluster.PowerPause), err); err != nil {
			return err
		}
		return p.replaceMeasure(tx, p.entry(actor, AuditPaused, siteSubject), &site.Operations.Pause, reason)
	})
}

// ResumeScheduling ends a pause.
func (p *Portal) ResumeScheduling(ctx context.Context, actor Actor) error {
	return p.intervene(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		return p.replaceMeasure(tx, p.entry(actor, AuditResumed, siteSubject), &site.Operations.Pause, "")
	})
}

// PostBanner puts a line on every page, in place of any other.
func (p *Portal) PostBanner(ctx context.Context, actor Actor, text string) error {
	return p.intervene(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		text, err := neededLine("text", text, "write what the banner should say")
		if err != nil {
			return err
		}
		return p.replaceMeasure(tx, p.entry(actor, AuditBannerPosted, siteSubject), &site.Operations.Banner, text)
	})
}

// RemoveBanner takes the banner down.
func (p *Portal) RemoveBanner(ctx context.Context, actor Actor) error {
	return p.intervene(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		return p.replaceMeasure(tx, p.entry(actor, AuditBannerRemoved, siteSubject), &site.Operations.Banner, "")
	})
}

// Suspend keeps a person's jobs from starting and refuses their new ones. They can still sign in, read and cancel.
// With requeue, their running jobs go back to the queue.
func (p *Portal) Suspend(ctx context.Context, actor Actor, name cluster.UserName, reason string, requeue bool) error {
	return p.changeSuspension(ctx, actor, name, func(tx *store.Tx, s *cluster.Suspension) error {
		reason, err := neededLine("reason", reason, "say why, since they will be told")
		if err != nil || reason == s.Text && requeue == s.Requeue {
			return err
		}
		entry := p.entry(actor, AuditSuspended, "user "+string(s.User))
		entry.Before, entry.After = s.Text, reason
		s.Measure, s.Requeue = cluster.Measure{Text: reason, By: actor.Name, At: entry.At}, requeue
		body := s.Sentence() + " Your waiting jobs keep their places but do not start, and you cannot submit new ones."
		if requeue {
			entry.After, body = reason+" (running jobs requeued)", body+" Your running jobs are being stopped and requeued."
		}
		if err := tx.Audit(entry); err != nil {
			return err
		}
		return p.notify(tx, actor, cluster.Notice{Topic: cluster.TopicAnnouncement, Subject: "Techstaff have suspended your use of the cluster", Body: body, Path: JobsPath}, s.User)
	})
}

// Reinstate ends a suspension.
func (p *Portal) Reinstate(ctx context.Context, actor Actor, name cluster.UserName) error {
	return p.changeSuspension(ctx, actor, name, func(tx *store.Tx, s *cluster.Suspension) error {
		if !s.InForce() {
			return nil
		}
		if err := p.replaceMeasure(tx, p.entry(actor, AuditReinstated, "user "+string(s.User)), &s.Measure, ""); err != nil {
			return err
		}
		return p.notify(tx, actor, cluster.Notice{Topic: cluster.TopicAnnouncement, Subject: "Your suspension has ended", Body: "Your jobs can start, and you can submit again.", Path: JobsPath}, s.User)
	})
}

func (p *Portal) changeSuspension(ctx context.Context, actor Actor, name cluster.UserName, change func(*store.Tx, *cluster.Suspension) error) error {
	name = cluster.Fold[cluster.UserName](string(name))
	return p.intervene(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		suspension := site.Operations.Suspended[name]
		if _, exists := site.Users[name]; !exists && !suspension.InForce() {
			return cluster.Invalidf("there is no user %.80q: the People page lists them", name).InField("user")
		}
		suspension.User = name
		err := change(tx, &suspension)
		if site.Operations.Suspended[name] = suspension; !suspension.InForce() {
			delete(site.Operations.Suspended, name)
		}
		return err
	})
}
