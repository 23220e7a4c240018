package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"allot/cluster"
	sitefile "allot/cluster/site"
	"allot/store"
)

// AuditGrantMoved is a step in a grant's life that leaves its terms as they are.
const AuditGrantMoved cluster.AuditAction = "grant_moved"

// Assignment is a grant that no purchase in allot led to. What it leaves empty follows the site's terms.
type Assignment struct {
	Name        cluster.GrantName
	Facility    cluster.FacilityName
	Repos       []cluster.Account
	Kind        cluster.GrantKind
	Nodes       []cluster.NodeName
	GPUs        cluster.GPUCounts
	Starts      cluster.Date // in the past for a grant that predates allot
	Ends        cluster.Date
	GuestLimit  *cluster.Span
	Provisional bool
	Milestones  cluster.MilestoneRule
	Basis       string
	Exception   string
	Cost        cluster.Money
}

// GrantableFacilities lists those that a grant can be assigned to.
func (p *Portal) GrantableFacilities(actor Actor) (names []cluster.FacilityName, err error) {
	if err := p.authorize(actor, ManageGrants, Scope{}); err != nil {
		return nil, err
	}
	for _, facility := range cluster.Sorted(p.site().Facilities) {
		if !facility.Archived {
			names = append(names, facility.Name)
		}
	}
	return names, nil
}

// AssignGrant gives a facility priority without a purchase, or records priority that it had before allot.
func (p *Portal) AssignGrant(ctx context.Context, actor Actor, a Assignment) (name cluster.GrantName, err error) {
	err = p.editSite(ctx, actor, func(_ *store.Tx, site *cluster.Site) error {
		if err := authorizeIn(site, actor, ManageGrants, Scope{}); err != nil {
			return err
		}
		a.Facility = cluster.Fold[cluster.FacilityName](string(a.Facility))
		if _, exists := site.Facilities[a.Facility]; !exists {
			return cluster.Invalidf("choose one of the site's facilities").InField("facility")
		}
		if _, taken := site.Grants[a.Name]; taken {
			return cluster.Conflictf("there is a priority grant %s already", a.Name).InField("name")
		}
		if a.Basis, err = neededText("basis", a.Basis, MaxNoteLength, "say why the facility has this priority, such as the purchase that it made"); err != nil {
			return err
		}
		name = cmp.Or(a.Name, freeGrantName(a.Facility, site))
		site.Grants[name] = a.grant(name, site, p.todayIn(site))
		return nil
	})
	return name, sitefile.ForForm(err, sitefile.KindGrant, string(name))
}

func (a Assignment) grant(name cluster.GrantName, site *cluster.Site, today cluster.Date) cluster.Grant {
	terms := site.Settings.Policy.Terms
	g := terms.NewGrant(name)
	g.Facility, g.Kind, g.Milestones = a.Facility, cmp.Or(a.Kind, g.Kind), cmp.Or(a.Milestones, g.Milestones)
	g.Nodes = slices.Compact(slices.SortedFunc(slices.Values(a.Nodes), cluster.CompareNodes))
	g.Basis, g.Exception, g.Cost = a.Basis, a.Exception, a.Cost
	g.Starts = cmp.Or(a.Starts, today)
	g.Ends = cmp.Or(a.Ends, terms.End(g.Starts, ""))
	g.Repos = cluster.TidyRepos(a.Repos, a.Facility)
	for _, count := range a.GPUs {
		if model, known := site.FindGPUModel(string(count.Model)); known {
			count.Model = model.Name
		}
		g.GPUs = g.GPUs.Plus(count.Model, count.Count)
	}
	if a.GuestLimit != nil {
		g.GuestLimit = *a.GuestLimit
	}
	if a.Provisional {
		g.ProvisionalUntil = min(terms.TrialEnd(g.Starts), g.Ends)
	}
	return g
}

// changeGrant lets change edit a copy of a grant. followGrants then records the difference, with the note.
func (p *Portal) changeGrant(ctx context.Context, actor Actor, permission Permission, name cluster.GrantName, note string,
	change func(tx *store.Tx, site *cluster.Site, grant *cluster.Grant) error,
) error {
	err := p.editSite(ctx, actor.because(note), func(tx *store.Tx, site *cluster.Site) error {
		grant, err := grantFor(site, actor, permission, name)
		if err = cmp.Or(err, checkLength("note", note, MaxNoteLength)); err != nil {
			return err
		}
		err = change(tx, site, &grant)
		site.Grants[name] = grant
		return err
	})
	return sitefile.ForForm(err, sitefile.KindGrant, string(name))
}

// grantFor finds a grant on which the actor has a permission.
func grantFor(site *cluster.Site, actor Actor, permission Permission, name cluster.GrantName) (cluster.Grant, error) {
	if err := authorizeIn(site, actor, ViewCluster, Scope{}); err != nil {
		return cluster.Grant{}, err
	}
	grant, exists := site.Grants[name]
	if !exists {
		return grant, cluster.NotFoundf("there is no priority grant %.80q", name)
	}
	return grant, authorizeIn(site, actor, permission, scopeOfGrant(grant))
}

// checkAlive refuses to lengthen a grant that is over for good.
func checkAlive(grant cluster.Grant, today cluster.Date) error {
	switch {
	case grant.Revoked != "":
		return cluster.Conflictf("the priority grant %s was revoked from %s: techstaff can assign a new one", grant.Name, grant.Revoked.Words())
	case grant.StageOn(today).Phase == cluster.GrantClosed:
		return cluster.Conflictf("the priority grant %s has closed: techstaff can assign a new one", grant.Name)
	}
	return nil
}

// ConfirmGrant ends a trial, so that the grant runs for its whole term.
func (p *Portal) ConfirmGrant(ctx context.Context, actor Actor, name cluster.GrantName, note string) error {
	return p.changeGrant(ctx, actor, ManageGrants, name, note, func(_ *store.Tx, site *cluster.Site, grant *cluster.Grant) error {
		if grant.ProvisionalUntil == "" {
			return cluster.Conflictf("the priority grant %s is not provisional", name)
		}
		err := checkAlive(*grant, p.todayIn(site))
		grant.ProvisionalUntil = ""
		return err
	})
}

// ExtendGrant moves the last day of the term, or of the trial if the grant is provisional, and answers any open request.
// Without a day it gives what was asked for. An exception is needed to pass the longest term.
func (p *Portal) ExtendGrant(ctx context.Context, actor Actor, name cluster.GrantName, ends cluster.Date, note, exception string) error {
	return p.changeGrant(ctx, actor, ManageGrants, name, note, func(tx *store.Tx, site *cluster.Site, grant *cluster.Grant) error {
		asked, open, err := tx.Extension(name)
		ends := cmp.Or(ends, asked.Ends)
		if err = cmp.Or(err, checkExtension(*grant, ends, p.todayIn(site))); err != nil {
			return err
		}
		if open && asked.By == actor.Name && len(techstaffOf(site)) > 1 {
			return cluster.Forbiddenf("you asked for this extension, so another of techstaff must decide on it")
		}
		if ends != asked.Ends {
			if _, err := neededText("note", note, MaxNoteLength, "say why the grant is extended to this day"); err != nil {
				return err
			}
		}
		terms := site.Settings.Policy.Terms
		if latest := terms.LatestEnd(grant.Starts); ends > latest && ends > grant.Ends {
			advice := fmt.Sprintf("a term is at most %s, to %s: say why this one is an exception", cluster.Count(terms.MaxYears, "year"), latest.Words())
			if grant.Exception, err = neededText("exception", exception, MaxNoteLength, advice); err != nil {
				return err
			}
		}
		if grant.Ends = max(grant.Ends, ends); grant.ProvisionalUntil != "" {
			grant.ProvisionalUntil = ends
		}
		return tx.CloseExtension(name)
	})
}

func checkExtension(grant cluster.Grant, ends, today cluster.Date) error {
	switch err := checkAlive(grant, today); {
	case err != nil:
		return err
	case ends == "":
		return cluster.Invalidf("give the new last day").InField("ends")
	case ends <= grant.LastDay():
		return cluster.Invalidf("it runs to %s already: give a later day", grant.LastDay().Words()).InField("ends")
	case ends < today:
		return cluster.Invalidf("%s has passed: give a later day", ends.Words()).InField("ends")
	}
	return nil
}

// AskExtension asks techstaff to move the grant's last day. Sent again while it is open, it changes nothing.
func (p *Portal) AskExtension(ctx context.Context, actor Actor, name cluster.GrantName, ends cluster.Date, reason string) error {
	return p.changeGrant(ctx, actor, AskExtension, name, "", func(tx *store.Tx, site *cluster.Site, grant *cluster.Grant) error {
		reason, reasonErr := neededText("reason", reason, MaxNoteLength, "say why you need longer, such as a renewed award")
		earlier, open, err := tx.Extension(name)
		today := p.todayIn(site)
		switch err = cmp.Or(err, checkExtension(*grant, ends, today), reasonErr, checkNoneOverdue(&tx.Reader, *grant, today)); {
		case err != nil || open && earlier.Ends == ends && earlier.Reason == reason:
			return err
		case open:
			return cluster.Conflictf("%s has already asked to extend it to %s: wait for the decision, or withdraw that request", earlier.By, earlier.Ends.Words())
		}
		if err := tx.AddExtension(cluster.Extension{Grant: name, Ends: ends, Reason: reason, By: actor.Name, At: p.now()}); err != nil {
			return err
		}
		event := cluster.GrantEvent{Grant: name, Kind: cluster.GrantExtensionAsked, Title: "Extension to " + ends.Words() + " asked for", Note: reason}
		return p.tellOfGrant(tx, actor, event, cluster.TopicInbox, techstaffOf(site))
	})
}

// DeclineExtension turns the open request down, with a reason.
func (p *Portal) DeclineExtension(ctx context.Context, actor Actor, name cluster.GrantName, note string) error {
	return p.changeGrant(ctx, actor, ManageGrants, name, note, func(tx *store.Tx, site *cluster.Site, grant *cluster.Grant) error {
		asked, err := closeExtension(tx, name)
		note, noteErr := neededText("note", note, MaxNoteLength, "tell "+string(asked.By)+" why")
		if err = cmp.Or(err, noteErr); err != nil {
			return err
		}
		event := cluster.GrantEvent{Grant: name, Kind: cluster.GrantExtensionDeclined, Title: "Extension to " + asked.Ends.Words() + " declined", Note: note}
		return p.tellOfGrant(tx, actor, event, cluster.TopicDecision, append(holdersOf(site, *grant), asked.By))
	})
}

// WithdrawExtension takes the open request back.
func (p *Portal) WithdrawExtension(ctx context.Context, actor Actor, name cluster.GrantName, note string) error {
	return p.changeGrant(ctx, actor, AskExtension, name, note, func(tx *store.Tx, site *cluster.Site, _ *cluster.Grant) error {
		asked, err := closeExtension(tx, name)
		if err != nil {
			return err
		}
		event := cluster.GrantEvent{Grant: name, Kind: cluster.GrantExtensionWithdrawn, Title: "Extension to " + asked.Ends.Words() + " withdrawn", Note: note}
		return p.tellOfGrant(tx, actor, event, cluster.TopicInbox, techstaffOf(site))
	})
}

func closeExtension(tx *store.Tx, name cluster.GrantName) (cluster.Extension, error) {
	asked, open, err := tx.Extension(name)
	if err == nil && !open {
		return asked, cluster.Conflictf("no extension of %s awaits a decision: its timeline says what became of the last", name)
	}
	return asked, cmp.Or(err, tx.CloseExtension(name))
}

// RevokeGrant ends the priority from a day, or from today, without a taper. Running jobs finish, and the data grace follows.
func (p *Portal) RevokeGrant(ctx context.Context, actor Actor, name cluster.GrantName, from cluster.Date, note string) error {
	return p.changeGrant(ctx, actor, ManageGrants, name, note, func(_ *store.Tx, site *cluster.Site, grant *cluster.Grant) error {
		today := p.todayIn(site)
		switch from = cmp.Or(from, today); {
		case from < today:
			return cluster.Invalidf("%s has passed: give today or a later day", from.Words()).InField("from")
		case grant.Revoked != "" && grant.Revoked <= from:
			return cluster.Conflictf("the priority grant %s was already revoked from %s", name, grant.Revoked.Words())
		case from > grant.LastPriorityDay():
			return cluster.Invalidf("its priority ends by itself on %s", grant.LastPriorityDay().Words()).InField("from")
		}
		grant.Revoked = from
		_, err := neededText("note", note, MaxNoteLength, "tell "+string(grant.Facility)+" why")
		return err
	})
}

// SettleGrantData records what became of the holder's data once the grant has closed. allot itself deletes nothing.
func (p *Portal) SettleGrantData(ctx context.Context, actor Actor, name cluster.GrantName, note string) error {
	return p.changeGrant(ctx, actor, ManageGrants, name, note, func(tx *store.Tx, site *cluster.Site, grant *cluster.Grant) error {
		events, err := tx.GrantEvents(name)
		if err == nil && !awaitsSettling(*grant, events, p.now(), site) {
			return cluster.Conflictf("the data of %s is settled once, after its data grace has ended", name)
		}
		note, noteErr := neededText("note", note, MaxNoteLength, "say what was agreed about the data")
		if err = cmp.Or(err, noteErr); err != nil {
			return err
		}
		event := cluster.GrantEvent{Grant: name, Kind: cluster.GrantDataSettled, Title: "Data settled", Note: note}
		return p.tellOfGrant(tx, actor, event, cluster.TopicDecision, holdersOf(site, *grant))
	})
}

// tellOfGrant puts an event that changes no terms on the timeline and in the audit log, and tells people of it.
func (p *Portal) tellOfGrant(tx *store.Tx, actor Actor, event cluster.GrantEvent, topic cluster.Topic, people []cluster.UserName) error {
	entry := p.entry(actor, AuditGrantMoved, "grant "+string(event.Grant))
	entry.After = event.Title
	notice := cluster.Notice{Topic: topic, Path: GrantPath(event.Grant), Subject: fmt.Sprintf("Priority grant %s: %s", event.Grant, event.Title), Body: event.Note}
	if event.Milestone != 0 {
		notice.Path = MilestonePath(event.Milestone)
	}
	return cmp.Or(p.addGrantEvent(tx, actor, event), tx.Audit(entry), p.notify(tx, actor, notice, people...))
}
