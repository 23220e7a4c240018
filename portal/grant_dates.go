package portal

import (
	"fmt"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// What a grant puts in inboxes.
const (
	InboxGrant     InboxKind = "grant"
	InboxMilestone InboxKind = "milestone"
)

// NoticeDays is how many days ahead people are told that a term or a data grace ends.
var NoticeDays = []int{90, 30, 7}

// soonDays is how far ahead a report or a trial's end is in an inbox.
const soonDays = 30

// nearestNotice returns the last of some notices that has fallen due, so that an outage across several gives one.
func nearestNotice(daysLeft int, ahead []int) (days int, due bool) {
	for _, days := range slices.Backward(ahead) {
		if daysLeft <= days {
			return days, true
		}
	}
	return 0, false
}

func (p *Portal) grantReminders(r *store.Reader) (due []reminder, err error) {
	site := p.site()
	today := p.todayIn(site)
	remind := func(notice cluster.Notice, grant cluster.Grant, techstaffToo bool) {
		notice.Topic = cluster.TopicDates
		people := holdersOf(site, grant)
		if techstaffToo {
			people = distinct(append(people, techstaffOf(site)...))
		}
		for _, user := range people {
			due = append(due, reminder{notice, user})
		}
	}
	for _, grant := range cluster.Sorted(site.Grants) {
		if notice, isDue := stageNotice(grant, today); isDue {
			remind(notice, grant, grant.StageOn(today).Phase.InTerm())
		}
	}
	milestones, err := r.PendingMilestones(today.Add(0, 0, soonDays))
	for _, m := range milestones {
		grant := site.Grants[m.Grant]
		if notice, isDue := milestoneNotice(m, grant, today); isDue {
			remind(notice, grant, m.Overdue(today) && grant.Milestones == cluster.MilestonesRequired)
		}
	}
	return due, err
}

// stageNotice gives what a grant's holders should have been told by a day. Its Once has the dates, so a new date is told anew.
func stageNotice(grant cluster.Grant, today cluster.Date) (notice cluster.Notice, due bool) {
	stage := grant.StageOn(today)
	ahead, due := nearestNotice(today.DaysUntil(stage.Last), NoticeDays)
	var news string
	switch stage.Phase {
	case cluster.GrantUpcoming:
		return notice, false
	case cluster.GrantProvisional, cluster.GrantActive:
		news, notice.Body = "ends on "+stage.Last.Words(), afterTerm(grant)
		if stage.Phase == cluster.GrantProvisional && grant.Revoked == "" {
			news = "is on trial until " + stage.Last.Words()
		}
	case cluster.GrantTapering:
		ahead, due = 0, true
		news = fmt.Sprintf("is at %d%% of its entitlement until %s", stage.Percent, stage.Last.Words())
		notice.Body = "Its last day with any priority is " + grant.LastPriorityDay().Words() + ". Jobs past the entitlement run like anyone's."
	case cluster.GrantDataGrace:
		due = true
		news = "gives no more priority, and its data grace ends on " + stage.Last.Words()
		notice.Body = "Until then its members can sign in and run ordinary jobs, such as those that move data."
	case cluster.GrantClosed:
		ahead, due = 0, stage.First.DaysUntil(today) <= soonDays
		news, notice.Body = "has closed", "Nothing has been deleted. Techstaff will ask what should become of any data. The statement and the reports stay."
	}
	notice.Subject, notice.Path = fmt.Sprintf("Priority grant %s %s", grant.Name, news), GrantPath(grant.Name)
	notice.Once = fmt.Sprintf("grant %s %s from %s to %s, %d days ahead", grant.Name, stage.Phase, stage.First, stage.Last, ahead)
	return notice, due
}

func afterTerm(grant cluster.Grant) string {
	after := "After that day it gives no priority."
	if last := grant.LastPriorityDay(); last > grant.LastDay() {
		after = "After that day its priority tapers off until " + last.Words() + "."
	}
	switch {
	case grant.Revoked != "":
		return after
	case grant.ProvisionalUntil != "":
		return "Techstaff can confirm it or extend the trial. Otherwise the term ends with the trial. " + after
	}
	return after + " The facility's managers can ask for an extension on the grant's page."
}

// nags reports whether a report is still worth asking for.
func nags(m cluster.Milestone, grant cluster.Grant, today cluster.Date) bool {
	return m.Owed() && grant.StageOn(today).Phase != cluster.GrantClosed && (grant.ProvisionalUntil == "" || m.Due <= grant.LastDay())
}

func milestoneNotice(m cluster.Milestone, grant cluster.Grant, today cluster.Date) (notice cluster.Notice, due bool) {
	ahead, due := nearestNotice(today.DaysUntil(m.Due), []int{soonDays, 7, -1})
	notice = cluster.Notice{
		Path: MilestonePath(m.ID), Once: fmt.Sprintf("milestone %d due %s, %d days ahead", m.ID, m.Due, ahead),
		Subject: fmt.Sprintf("“%s” for %s is due on %s", m.Title, m.Grant, m.Due.Words()),
		Body:    "The report starts filled in with the period's usage. Add what came of it, and any papers.",
	}
	if m.Overdue(today) {
		notice.Subject = fmt.Sprintf("“%s” for %s was due on %s", m.Title, m.Grant, m.Due.Words())
		if grant.Milestones == cluster.MilestonesRequired {
			notice.Body = "It is required, so the grant cannot be extended until the report is sent. Jobs are not affected."
		}
	}
	return notice, due && nags(m, grant, today)
}

// awaitsSettling reports whether a grant has closed while allot knew it, and nobody has seen to its data since.
func awaitsSettling(grant cluster.Grant, events []cluster.GrantEvent, now time.Time, site *cluster.Site) bool {
	zone := site.Settings.Zone
	stage := grant.StageOn(cluster.DateOf(now, zone))
	return stage.Phase == cluster.GrantClosed && grant.LastDay() >= grant.Starts && !slices.ContainsFunc(events, func(e cluster.GrantEvent) bool {
		return (e.Kind == cluster.GrantDataSettled || e.Kind == cluster.GrantGiven) && cluster.DateOf(e.At, zone) >= stage.First
	})
}

func (p *Portal) grantsAwaiting(r *store.Reader, actor Actor, site *cluster.Site) ([]InboxItem, error) {
	items, err := milestonesAwaiting(r, actor, site, p.todayIn(site))
	if err != nil || !may(actor, ManageGrants, Scope{}, site) {
		return items, err
	}
	extensions, err := r.Extensions()
	if err != nil {
		return nil, err
	}
	for _, e := range extensions {
		if e.By != actor.Name || len(techstaffOf(site)) == 1 {
			items = append(items, InboxItem{Kind: InboxGrant, Title: fmt.Sprintf("Decide on extending %s to %s", e.Grant, e.Ends.Words()), From: e.By, Since: e.At, Path: GrantPath(e.Grant)})
		}
	}
	today, zone := p.todayIn(site), site.Settings.Zone
	for _, grant := range cluster.Sorted(site.Grants) {
		item, stage := InboxItem{Kind: InboxGrant, Path: GrantPath(grant.Name)}, grant.StageOn(today)
		if stage.Phase == cluster.GrantProvisional && grant.Revoked == "" && today.DaysUntil(stage.Last) <= soonDays {
			item.Title, item.Detail = fmt.Sprintf("Confirm, extend or end the trial of %s", grant.Name), "It ends by itself on "+stage.Last.Words()
			item.Since = max(stage.First, stage.Last.Add(0, 0, -soonDays)).Start(zone)
			items = append(items, item)
		}
		if stage.Phase != cluster.GrantClosed {
			continue
		}
		events, err := r.GrantEvents(grant.Name)
		if err != nil {
			return nil, err
		}
		if awaitsSettling(grant, events, p.now(), site) {
			item.Title, item.Detail = fmt.Sprintf("Agree with %s what becomes of its data", grant.Facility), fmt.Sprintf("The data grace of %s has ended", grant.Name)
			item.Since = stage.First.Start(zone)
			items = append(items, item)
		}
	}
	return items, nil
}

func milestonesAwaiting(r *store.Reader, actor Actor, site *cluster.Site, today cluster.Date) (items []InboxItem, err error) {
	milestones, err := r.PendingMilestones(today.Add(0, 0, soonDays))
	reviews := may(actor, ManageGrants, Scope{}, site)
	for _, m := range milestones {
		grant := site.Grants[m.Grant]
		required := grant.Milestones == cluster.MilestonesRequired
		item := InboxItem{Kind: InboxMilestone, Path: MilestonePath(m.ID), Detail: "Due on " + m.Due.Words(), Since: m.Due.Add(0, 0, -soonDays).Start(site.Settings.Zone)}
		switch {
		case m.State == cluster.MilestoneReported && reviews:
			item.Title, item.From, item.Since = fmt.Sprintf("Review “%s” of %s", m.Title, m.Grant), m.ReportedBy, m.ReportedAt
		case !nags(m, grant, today):
			continue
		case slices.Contains(stewardsOf(site, grant.Facility.Account()), actor.Name) && (required || m.Due.DaysUntil(today) <= soonDays):
			if item.Title = fmt.Sprintf("Send “%s” for %s", m.Title, m.Grant); m.State == cluster.MilestoneReturned {
				item.Detail, item.Since = "Techstaff asked for more", m.ReviewedAt
			}
		case reviews && required && m.Overdue(today):
			item.Title, item.Since = fmt.Sprintf("Ask %s for its overdue “%s”", grant.Facility, m.Title), m.Due.End(site.Settings.Zone)
		default:
			continue
		}
		items = append(items, item)
	}
	return items, err
}
