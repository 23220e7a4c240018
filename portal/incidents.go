package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/store"
)

// AuditIncidentMoved is the opening or the end of an incident.
const AuditIncidentMoved cluster.AuditAction = "incident_moved"

const (
	maxIncidentNotes = 500
	maxLostJobsShown = 200
)

// drainFor begins the reason of a drain that ends with an incident.
func drainFor(id cluster.IncidentID) string { return fmt.Sprintf("Incident %d: ", id) }

// IncidentReport is a failure as techstaff describe it.
type IncidentReport struct {
	Node    cluster.NodeName
	GPU     string // its UUID or index, or empty for the whole node
	Summary string
	TakeOut bool // drain the node or take the GPU out, until the incident ends
}

// OpenIncident records a failure. Sent again while it is open, it returns the same incident.
func (p *Portal) OpenIncident(ctx context.Context, actor Actor, report IncidentReport) (id cluster.IncidentID, err error) {
	err = p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		if err := authorizeIn(site, actor, ManageNodes, Scope{}); err != nil {
			return err
		}
		failure, err := p.failureOf(site, report)
		if err != nil {
			return err
		}
		open, err := tx.OpenIncidentsOn(failure.Node)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(open, func(o cluster.Incident) bool { return o.GPU == failure.GPU && o.Summary == failure.Summary }); i >= 0 {
			id = open[i].ID
			return nil
		}
		if id, err = p.openIncident(tx, actor, site, failure); err != nil || !report.TakeOut {
			return err
		}
		config := site.Nodes[failure.Node]
		if failure.GPU != "" {
			config.GPUsOut = withGPU(config.GPUsOut, failure.GPU)
		} else {
			config.Drain = cmp.Or(config.Drain, drainFor(id)+failure.Summary)
		}
		site.Nodes[failure.Node] = config
		return nil
	})
	return id, err
}

func (p *Portal) failureOf(site *cluster.Site, report IncidentReport) (cluster.Failure, error) {
	load, err := p.presentNode(site, cluster.NodeName(strings.TrimSpace(string(report.Node))))
	if err != nil {
		return cluster.Failure{}, cluster.BlameField(err, "node")
	}
	failure := cluster.Failure{Node: load.Name, Cause: cluster.IncidentReported, Since: p.now(), Hardware: load.Hardware}
	if load.State != cluster.NodeUp && load.Report != nil {
		failure.Since = load.Since
	}
	if strings.TrimSpace(report.GPU) != "" {
		gpu, err := p.reportedGPU(load.Name, load.Hardware, report.GPU)
		if failure.GPU = gpu.UUID; err != nil {
			return failure, err
		}
	}
	failure.Summary, err = neededLine("summary", report.Summary, "say in a line what is wrong")
	return failure, err
}

func (p *Portal) openIncident(tx *store.Tx, actor Actor, site *cluster.Site, failure cluster.Failure) (cluster.IncidentID, error) {
	funders, err := p.registerOf(&tx.Reader, site).funders(failure.Node)
	if err != nil {
		return 0, err
	}
	return p.recordIncident(tx, actor, site, cluster.Incident{Failure: failure, OpenedBy: actor.Name, State: cluster.IncidentOpen, Facilities: funders})
}

// endIncident closes an open incident. Outcome says what was done.
func (p *Portal) endIncident(tx *store.Tx, actor Actor, site *cluster.Site, incident cluster.Incident, state cluster.IncidentState, outcome string) error {
	incident.State, incident.ClosedBy, incident.ClosedAt, incident.Outcome = state, actor.Name, p.now(), outcome
	_, err := p.recordIncident(tx, actor, site, incident)
	return err
}

// recordIncident stores and audits the opening or the end of an incident, and tells the owners and techstaff.
func (p *Portal) recordIncident(tx *store.Tx, actor Actor, site *cluster.Site, incident cluster.Incident) (cluster.IncidentID, error) {
	id, err := tx.SaveIncident(incident)
	if err != nil {
		return 0, err
	}
	entry := p.entry(actor, AuditIncidentMoved, "incident "+id.String())
	entry.Before, entry.After = string(cluster.IncidentOpen), string(incident.State)
	notice := cluster.Notice{Topic: cluster.TopicHardware, Path: IncidentPath(id), Body: incident.Outcome}
	staff := techstaffOf(site)
	owners := slices.DeleteFunc(headsOf(site, incident.Facilities), func(name cluster.UserName) bool { return slices.Contains(staff, name) })
	forStaff := cluster.TopicHardware
	switch incident.State {
	case cluster.IncidentOpen:
		entry.Before, forStaff = "", cluster.TopicInbox
		notice.Subject, notice.Body = fmt.Sprintf("Incident %d on %s", id, incident.Subject()), incident.Summary
	case cluster.IncidentRecovered:
		notice.Subject = fmt.Sprintf("Incident %d is over: %s came back by itself", id, incident.Subject())
	default:
		notice.Subject = fmt.Sprintf("Incident %d is over: %s was %s", id, incident.Subject(), incident.State)
	}
	err = cmp.Or(tx.Audit(entry), p.notify(tx, actor, notice, owners...))
	notice.Topic = forStaff
	return id, cmp.Or(err, p.notify(tx, actor, notice, staff...))
}

// NoteIncident adds to the timeline of an incident, open or not. The owners can read it, and are told.
func (p *Portal) NoteIncident(ctx context.Context, actor Actor, id cluster.IncidentID, note string) error {
	note, noteErr := neededText("note", note, MaxNoteLength, "write the note first")
	return p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		incident, incidentErr := tx.Incident(id)
		notes, notesErr := tx.IncidentNotes(id)
		if err := cmp.Or(authorizeIn(site, actor, ManageNodes, Scope{}), incidentErr, notesErr, noteErr); err != nil {
			return nil, err
		}
		if len(notes) >= maxIncidentNotes {
			return nil, cluster.Conflictf("an incident holds at most %d notes", maxIncidentNotes).InField("note")
		}
		notice := cluster.Notice{Topic: cluster.TopicHardware, Subject: fmt.Sprintf("News of incident %d on %s", id, incident.Subject()), Body: note, Path: IncidentPath(id)}
		return site, cmp.Or(tx.AddIncidentNote(id, cluster.IncidentNote{By: actor.Name, At: p.now(), Text: note}), p.notify(tx, actor, notice, headsOf(site, incident.Facilities)...))
	})
}

// changeOpenIncident runs change inside an edit of the site, for techstaff, on an incident that has not ended.
func (p *Portal) changeOpenIncident(ctx context.Context, actor Actor, id cluster.IncidentID, change func(*store.Tx, *cluster.Site, cluster.Incident) error) error {
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		incident, err := openIncidentFor(&tx.Reader, actor, site, id)
		if err != nil {
			return err
		}
		return change(tx, site, incident)
	})
}

func openIncidentFor(r *store.Reader, actor Actor, site *cluster.Site, id cluster.IncidentID) (cluster.Incident, error) {
	incident, err := r.Incident(id)
	return incident, cmp.Or(authorizeIn(site, actor, ManageNodes, Scope{}), err, incident.CheckOpen())
}

// RepairIncident ends an incident in repair, and puts back into service what was taken out for it.
func (p *Portal) RepairIncident(ctx context.Context, actor Actor, id cluster.IncidentID, note string) error {
	return p.changeOpenIncident(ctx, actor, id, func(tx *store.Tx, site *cluster.Site, incident cluster.Incident) error {
		return p.mend(tx, actor, site, incident, cluster.IncidentRepaired, note)
	})
}

// ReplaceGPU ends the incident of one GPU with another card in its place. The node keeps its grants and its record.
func (p *Portal) ReplaceGPU(ctx context.Context, actor Actor, id cluster.IncidentID, note string) error {
	return p.changeOpenIncident(ctx, actor, id, func(tx *store.Tx, site *cluster.Site, incident cluster.Incident) error {
		if err := checkIsOfAGPU(incident); err != nil {
			return err
		}
		return p.mend(tx, actor, site, incident, cluster.IncidentReplaced, note)
	})
}

func checkIsOfAGPU(incident cluster.Incident) error {
	if incident.GPU == "" {
		return cluster.Conflictf("incident %d is about the whole of %s, and not one GPU: replace or retire the node", incident.ID, incident.Node)
	}
	return nil
}

// mend leaves the hardware out of service while it has another open incident.
func (p *Portal) mend(tx *store.Tx, actor Actor, site *cluster.Site, incident cluster.Incident, state cluster.IncidentState, note string) error {
	note, err := neededText("note", note, MaxNoteLength, "say what was done")
	if err != nil {
		return err
	}
	if err := p.endIncident(tx, actor, site, incident, state, note); err != nil {
		return err
	}
	others, err := tx.OpenIncidentsOn(incident.Node)
	config, exists := site.Nodes[incident.Node]
	if !exists {
		return err
	}
	next := slices.IndexFunc(others, func(other cluster.Incident) bool { return other.GPU == incident.GPU })
	if strings.HasPrefix(config.Drain, drainFor(incident.ID)) {
		if config.Drain = ""; next >= 0 {
			config.Drain = drainFor(others[next].ID) + others[next].Summary
		}
	}
	if next < 0 {
		config.GPUsOut = withoutGPU(config.GPUsOut, incident.GPU)
	}
	site.Nodes[incident.Node] = config
	return err
}

// IncidentFilter chooses a page of incidents; a Limit of 0 is DefaultPageSize.
type IncidentFilter = store.IncidentFilter

// Incidents returns a page of those that the actor may see, newest first, and whether more follow.
func (p *Portal) Incidents(ctx context.Context, actor Actor, filter IncidentFilter) ([]cluster.Incident, bool, error) {
	access, accessErr := p.hardwareAccess(actor)
	size, sizeErr := checkPageSize(filter.Limit)
	if err := cmp.Or(accessErr, sizeErr); err != nil {
		return nil, false, err
	}
	filter.Limit = size + 1
	incidents, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.Incident, error) {
		return r.Incidents(access.all, access.facilities, filter)
	})
	incidents, more := cutPage(incidents, size)
	return incidents, more, err
}

// IncidentView is an incident with its timeline and what it cost.
type IncidentView struct {
	cluster.Incident
	Notes []cluster.IncidentNote
	// LostAttempts ended on the hardware as the system's fault while the incident lasted, after LostTime of running in all.
	LostAttempts int
	LostTime     time.Duration
	LostJobs     []JobView // the first 200 of their jobs
	CanManage    bool
}

// Incident returns one incident.
func (p *Portal) Incident(ctx context.Context, actor Actor, id cluster.IncidentID) (IncidentView, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (IncidentView, error) {
		incident, err := r.Incident(id)
		if err != nil {
			return IncidentView{}, err
		}
		if err := authorizeFunded(p.site(), actor, incident.Facilities); err != nil {
			return IncidentView{}, err
		}
		view := IncidentView{Incident: incident, CanManage: p.May(actor, ManageNodes, Scope{})}
		if view.Notes, err = r.IncidentNotes(id); err != nil {
			return view, err
		}
		err = p.countLosses(r, actor, &view)
		return view, err
	})
}

func (p *Portal) countLosses(r *store.Reader, actor Actor, view *IncidentView) error {
	attempts, err := r.AttemptsLostOn(view.Node, view.Since, cmp.Or(view.ClosedAt, p.now()))
	if err != nil {
		return err
	}
	var jobs []cluster.Job
	for _, attempt := range attempts {
		if view.GPU != "" && !slices.Contains(attempt.GPUs(), view.GPU) {
			continue
		}
		view.LostAttempts, view.LostTime = view.LostAttempts+1, view.LostTime+attempt.Elapsed(attempt.EndedAt)
		if len(jobs) < maxLostJobsShown && !slices.ContainsFunc(jobs, func(job cluster.Job) bool { return job.ID == attempt.Job }) {
			job, err := r.Job(attempt.Job.Ref())
			if jobs = append(jobs, job); err != nil {
				return err
			}
		}
	}
	view.LostJobs, err = p.viewsOf(r, actor, jobs)
	return err
}
