package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/cluster/cite"
	"allot/store"
)

// Limits on a grant's schedule and on a report's text.
const (
	MaxMilestones      = 200
	MaxReportLength    = 20_000
	maxMilestoneTitle  = 120
	maxRepeatMonths    = 60
	milestoneFileOwner = cluster.AttachmentKind("milestone")
)

// The audited changes to a schedule.
const (
	AuditMilestoneSet     cluster.AuditAction = "milestone_set"
	AuditMilestoneRemoved cluster.AuditAction = "milestone_removed"
)

func filesOfMilestone(id cluster.MilestoneID) cluster.AttachmentOwner {
	return cluster.AttachmentOwner{Kind: milestoneFileOwner, ID: id.String()}
}

// MilestoneView is a milestone with its files, and what the viewer can do about it.
type MilestoneView struct {
	cluster.Milestone
	Facility          cluster.FacilityName
	Required, Overdue bool
	// First and Last are the days that its report covers: from the milestone before it to its own day.
	First, Last                     cluster.Date
	Files                           []cluster.Attachment
	CanReport, CanReview, CanChange bool
}

func milestoneViews(actor Actor, site *cluster.Site, grant cluster.Grant, milestones []cluster.Milestone, today cluster.Date) []MilestoneView {
	manages, reports := may(actor, ManageGrants, Scope{}, site), may(actor, ReportMilestone, scopeOfGrant(grant), site)
	views, first := make([]MilestoneView, len(milestones)), grant.Starts
	for i, m := range milestones {
		if i > 0 && milestones[i-1].Due < m.Due {
			first = milestones[i-1].Due.Add(0, 0, 1)
		}
		views[i] = MilestoneView{
			Milestone: m, Facility: grant.Facility, Required: grant.Milestones == cluster.MilestonesRequired, Overdue: m.Overdue(today),
			First: min(first, m.Due), Last: m.Due,
			CanReport: reports && m.State != cluster.MilestoneAccepted, CanReview: manages && m.State == cluster.MilestoneReported, CanChange: manages && m.Owed(),
		}
	}
	return views
}

func milestoneFor(r *store.Reader, site *cluster.Site, actor Actor, permission Permission, id cluster.MilestoneID) (cluster.Milestone, cluster.Grant, error) {
	if err := authorizeIn(site, actor, ViewOwnPages, Scope{}); err != nil {
		return cluster.Milestone{}, cluster.Grant{}, err
	}
	m, err := r.Milestone(id)
	if err != nil {
		return m, cluster.Grant{}, err
	}
	grant, err := grantFor(site, actor, permission, m.Grant)
	return m, grant, err
}

// Milestone returns one milestone.
func (p *Portal) Milestone(ctx context.Context, actor Actor, id cluster.MilestoneID) (MilestoneView, error) {
	return store.Read(ctx, p.store, func(r *store.Reader) (view MilestoneView, err error) {
		site := p.site()
		_, grant, err := milestoneFor(r, site, actor, ViewGrantRecords, id)
		if err != nil {
			return view, err
		}
		all, err := r.Milestones(grant.Name)
		if err != nil {
			return view, err
		}
		view = milestoneViews(actor, site, grant, all, p.todayIn(site))[slices.IndexFunc(all, func(m cluster.Milestone) bool { return m.ID == id })]
		view.Files, err = r.Attachments(filesOfMilestone(id))
		return view, err
	})
}

// MilestoneFile returns one of a report's attachments.
func (p *Portal) MilestoneFile(ctx context.Context, actor Actor, id cluster.MilestoneID, file cluster.AttachmentID) (cluster.File, error) {
	return store.Read(ctx, p.store, func(r *store.Reader) (cluster.File, error) {
		if _, _, err := milestoneFor(r, p.site(), actor, ViewGrantRecords, id); err != nil {
			return cluster.File{}, err
		}
		return r.AttachedFile(filesOfMilestone(id), file)
	})
}

func checkMilestone(title string, due cluster.Date, grant cluster.Grant) (string, error) {
	title, err := neededText("title", strings.Join(strings.Fields(title), " "), maxMilestoneTitle, "say what is due, such as a report on the first year")
	if err == nil && due < grant.Starts {
		err = cluster.Invalidf("give a day from %s on, when the grant starts", grant.Starts.Words()).InField("due")
	}
	return title, err
}

// AddMilestones puts a milestone on a grant's schedule, and with everyMonths repeats it to the end of the term.
// One that is there already, by title and day, is not added again.
func (p *Portal) AddMilestones(ctx context.Context, actor Actor, name cluster.GrantName, title string, due cluster.Date, everyMonths int) error {
	return p.changeGrant(ctx, actor, ManageGrants, name, "", func(tx *store.Tx, _ *cluster.Site, grant *cluster.Grant) error {
		title, titleErr := checkMilestone(title, due, *grant)
		all, err := tx.Milestones(name)
		if err = cmp.Or(err, titleErr); err != nil {
			return err
		}
		if everyMonths < 0 || everyMonths > maxRepeatMonths {
			return cluster.Invalidf("repeat it every 1 to %d months, or not at all", maxRepeatMonths).InField("every_months")
		}
		for n, day := 0, due; n == 0 || everyMonths > 0 && day <= grant.Ends; n, day = n+1, due.AddMonths((n+1)*everyMonths) {
			m := cluster.Milestone{Grant: name, Title: title, Due: day, State: cluster.MilestoneOpen}
			if slices.ContainsFunc(all, func(other cluster.Milestone) bool { return other.Title == title && other.Due == day }) {
				continue
			}
			if all = append(all, m); len(all) > MaxMilestones {
				return cluster.Invalidf("a grant has at most %d milestones", MaxMilestones)
			}
			if err := p.setMilestone(tx, actor, cluster.Milestone{}, m); err != nil {
				return err
			}
		}
		return nil
	})
}

func scheduleWords(m cluster.Milestone) string {
	if m.Due == "" {
		return ""
	}
	return fmt.Sprintf("“%s”, due on %s", m.Title, m.Due.Words())
}

func (p *Portal) setMilestone(tx *store.Tx, actor Actor, was, m cluster.Milestone) error {
	entry := p.entry(actor, AuditMilestoneSet, "grant "+string(m.Grant))
	entry.Before, entry.After = scheduleWords(was), scheduleWords(m)
	_, err := tx.SaveMilestone(m)
	return cmp.Or(err, tx.Audit(entry))
}

func (p *Portal) changeMilestone(ctx context.Context, actor Actor, permission Permission, id cluster.MilestoneID,
	change func(*store.Tx, *cluster.Site, cluster.Grant, cluster.Milestone) error,
) error {
	return p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		m, grant, err := milestoneFor(&tx.Reader, site, actor, permission, id)
		if err != nil {
			return nil, err
		}
		if m.State == cluster.MilestoneAccepted {
			return nil, cluster.Conflictf("%s has accepted this report, so it stays as it is: put anything new in the next", m.ReviewedBy)
		}
		return site, change(tx, site, grant, m)
	})
}

// MoveMilestone gives a milestone another title or day.
func (p *Portal) MoveMilestone(ctx context.Context, actor Actor, id cluster.MilestoneID, title string, due cluster.Date) error {
	return p.changeMilestone(ctx, actor, ManageGrants, id, func(tx *store.Tx, _ *cluster.Site, grant cluster.Grant, was cluster.Milestone) (err error) {
		m := was
		m.Due = due
		if m.Title, err = checkMilestone(title, due, grant); err != nil {
			return err
		}
		return p.setMilestone(tx, actor, was, m)
	})
}

// RemoveMilestone takes a milestone that nobody has written for off the schedule.
func (p *Portal) RemoveMilestone(ctx context.Context, actor Actor, id cluster.MilestoneID) error {
	return p.changeMilestone(ctx, actor, ManageGrants, id, func(tx *store.Tx, _ *cluster.Site, grant cluster.Grant, m cluster.Milestone) error {
		if !m.Untouched() {
			return cluster.Conflictf("%s has begun this report, so it cannot be removed: move its day instead", grant.Facility)
		}
		entry := p.entry(actor, AuditMilestoneRemoved, "grant "+string(m.Grant))
		entry.Before = scheduleWords(m)
		return cmp.Or(tx.RemoveMilestone(id), tx.Audit(entry))
	})
}

// Report is what a holder writes for a milestone.
type Report struct {
	Text string
	// Cited lists its outputs: see cite.Read.
	Cited string
	Files []cluster.File // to add
	// Send gives it to techstaff. Without it the report is a draft, unless it was sent before.
	Send bool
}

// WriteReport replaces a milestone's report. It can be corrected until techstaff accept it.
func (p *Portal) WriteReport(ctx context.Context, actor Actor, id cluster.MilestoneID, report Report) error {
	outputs, citeErr := cite.Read(report.Cited)
	return p.changeMilestone(ctx, actor, ReportMilestone, id, func(tx *store.Tx, site *cluster.Site, _ cluster.Grant, m cluster.Milestone) error {
		m.Report, m.Cited, m.Outputs, m.ReportedBy = strings.TrimSpace(report.Text), report.Cited, outputs, actor.Name
		if err := cmp.Or(checkLength("report", m.Report, MaxReportLength), cluster.BlameField(citeErr, "outputs")); err != nil {
			return err
		}
		if m.Report == "" && (report.Send || !m.Owed()) {
			return cluster.Invalidf("say what was done in this period").InField("report")
		}
		if _, err := p.attach(tx, actor, filesOfMilestone(id), report.Files...); err != nil {
			return err
		}
		if report.Send && m.Owed() {
			m.State, m.ReportedAt = cluster.MilestoneReported, p.now()
			event := cluster.GrantEvent{Grant: m.Grant, Milestone: id, Kind: cluster.GrantReportSent, Title: "“" + m.Title + "” sent"}
			if err := p.tellOfGrant(tx, actor, event, cluster.TopicInbox, techstaffOf(site)); err != nil {
				return err
			}
		}
		_, err := tx.SaveMilestone(m)
		return err
	})
}

// AttachToReport adds a file to a report, and leaves its text alone.
func (p *Portal) AttachToReport(ctx context.Context, actor Actor, id cluster.MilestoneID, file cluster.File) error {
	return p.changeMilestone(ctx, actor, ReportMilestone, id, func(tx *store.Tx, _ *cluster.Site, _ cluster.Grant, m cluster.Milestone) error {
		m.ReportedBy = cmp.Or(m.ReportedBy, actor.Name)
		_, attachErr := p.attach(tx, actor, filesOfMilestone(id), file)
		_, err := tx.SaveMilestone(m)
		return cmp.Or(attachErr, err)
	})
}

// DetachFromReport deletes one of a report's files.
func (p *Portal) DetachFromReport(ctx context.Context, actor Actor, id cluster.MilestoneID, file cluster.AttachmentID) error {
	return p.changeMilestone(ctx, actor, ReportMilestone, id, func(tx *store.Tx, _ *cluster.Site, _ cluster.Grant, _ cluster.Milestone) error {
		return p.detach(tx, actor, filesOfMilestone(id), file)
	})
}

// AcceptReport closes a milestone.
func (p *Portal) AcceptReport(ctx context.Context, actor Actor, id cluster.MilestoneID, note string) error {
	return p.reviewReport(ctx, actor, id, cluster.MilestoneAccepted, cluster.GrantReportAccepted, note)
}

// ReturnReport asks the holder for more. The report is owed again.
func (p *Portal) ReturnReport(ctx context.Context, actor Actor, id cluster.MilestoneID, note string) error {
	return p.reviewReport(ctx, actor, id, cluster.MilestoneReturned, cluster.GrantReportReturned, note)
}

func (p *Portal) reviewReport(ctx context.Context, actor Actor, id cluster.MilestoneID, verdict cluster.MilestoneState, kind cluster.GrantEventKind, note string) error {
	note = strings.TrimSpace(note)
	return p.changeMilestone(ctx, actor, ManageGrants, id, func(tx *store.Tx, site *cluster.Site, grant cluster.Grant, m cluster.Milestone) error {
		if m.State != cluster.MilestoneReported {
			return cluster.Conflictf("this report does not await a review: %s has yet to send it", grant.Facility)
		}
		if note == "" && verdict == cluster.MilestoneReturned {
			return cluster.Invalidf("tell %s what is missing", m.ReportedBy).InField("note")
		}
		if err := checkLength("note", note, MaxNoteLength); err != nil {
			return err
		}
		m.State, m.ReviewedBy, m.ReviewedAt, m.Review = verdict, actor.Name, p.now(), note
		event := cluster.GrantEvent{Grant: m.Grant, Milestone: id, Kind: kind, Title: "“" + m.Title + "” " + string(verdict), Note: note}
		_, err := tx.SaveMilestone(m)
		return cmp.Or(err, p.tellOfGrant(tx, actor, event, cluster.TopicDecision, append(holdersOf(site, grant), m.ReportedBy)))
	})
}
