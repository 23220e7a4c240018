package portal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

func scopeOfGrant(grant cluster.Grant) Scope { return Scope{Account: grant.Facility.Account()} }

// holdersOf lists those who are told about a grant: its facility's managers and lab administrators, and its repos' leads.
func holdersOf(site *cluster.Site, grant cluster.Grant) []cluster.UserName {
	people := stewardsOf(site, grant.Facility.Account())
	for _, repo := range grant.Repos {
		people = append(people, stewardsOf(site, repo)...)
	}
	return distinct(people)
}

func (p *Portal) todayIn(site *cluster.Site) cluster.Date {
	return cluster.DateOf(p.now(), site.Settings.Zone)
}

// followGrants holds every change to the site, from a form or a file, to the rules that need a grant's records.
// It keeps the timelines and schedules in step, and tells the holders.
func (p *Portal) followGrants(tx *store.Tx, actor Actor, before, after *cluster.Site) error {
	for _, name := range slices.Sorted(slices.Values(cluster.ChangedKeys(before.Grants, after.Grants))) {
		was, existed := before.Grants[name]
		grant, exists := after.Grants[name]
		var err error
		switch {
		case !existed:
			err = p.followNewGrant(tx, actor, after, grant)
		case !exists:
			err = forgetGrant(tx, was)
		default:
			err = p.followChangedGrant(tx, actor, after, was, grant)
		}
		if err != nil {
			return err
		}
	}
	for _, grant := range cluster.Sorted(after.Grants) {
		if err := checkNotStranded(grant, before, after, p.todayIn(after)); err != nil {
			return err
		}
	}
	return nil
}

// checkNotStranded refuses a change that takes a grant's facility or a node of its away unannounced.
func checkNotStranded(grant cluster.Grant, before, after *cluster.Site, today cluster.Date) error {
	if after.Facilities[grant.Facility].Archived && !before.Facilities[grant.Facility].Archived {
		if stages := grant.Stages(); stages[len(stages)-1].First > today {
			return cluster.Conflictf("%s may run jobs until the data grace of its priority grant %s is over: archive it from %s, or end the grant sooner",
				grant.Facility, grant.Name, stages[len(stages)-1].First.Words())
		}
	}
	for _, node := range grant.Nodes {
		if was, existed := before.Nodes[node]; existed && !was.Retired && after.Nodes[node].Retired && grant.LastPriorityDay() >= today {
			return cluster.Conflictf("node %s is in the priority grant %s: retire it on the node's page, which changes the grant and tells %s", node, grant.Name, grant.Facility)
		}
	}
	return nil
}

func (p *Portal) followNewGrant(tx *store.Tx, actor Actor, site *cluster.Site, grant cluster.Grant) error {
	today := p.todayIn(site)
	given := cluster.GrantEvent{Grant: grant.Name, Kind: cluster.GrantGiven, Title: "Assigned", Note: grant.Basis}
	if grant.Request != 0 {
		given.Title = "Commissioned"
	} else if grant.Starts < today {
		given.Title = "Recorded"
	}
	if grant.ProvisionalUntil != "" {
		given.Title += ", on trial until " + grant.ProvisionalUntil.Words()
	}
	if err := cmp.Or(p.addGrantEvent(tx, actor, given), addMilestones(tx, grant.Schedule(today))); err != nil {
		return err
	}
	if grant.Request != 0 || grant.LastDay() < today { // the request tells of its own commissioning
		return nil
	}
	return p.notify(tx, actor, cluster.Notice{
		Topic: cluster.TopicDecision, Path: GrantPath(grant.Name), Body: grant.Basis,
		Subject: fmt.Sprintf("%s has the priority grant %s, from %s to %s", grant.Facility, grant.Name, grant.Starts.Words(), grant.LastDay().Words()),
	}, holdersOf(site, grant)...)
}

func forgetGrant(tx *store.Tx, grant cluster.Grant) error {
	if err := checkNoRecords(&tx.Reader, grant, "revoke it on its page instead, which keeps them"); err != nil {
		return err
	}
	return tx.ForgetGrant(grant.Name)
}

// checkNoRecords refuses to lose a grant's purchase and reports, or to hand them to another facility.
func checkNoRecords(r *store.Reader, grant cluster.Grant, advice string) error {
	milestones, err := r.Milestones(grant.Name)
	if grant.Request != 0 || slices.ContainsFunc(milestones, func(m cluster.Milestone) bool { return !m.Untouched() }) {
		return cluster.Conflictf("the priority grant %s has a purchase or reports on record: %s", grant.Name, advice)
	}
	return err
}

func (p *Portal) followChangedGrant(tx *store.Tx, actor Actor, site *cluster.Site, was, grant cluster.Grant) error {
	events := grant.ChangesSince(was)
	if len(events) == 0 {
		return nil
	}
	if grant.Facility != was.Facility {
		if err := checkNoRecords(&tx.Reader, was, "they are for "+string(was.Facility)+" alone, so revoke it and assign a new one"); err != nil {
			return err
		}
	}
	titles := make([]string, len(events))
	for i, event := range events {
		if event.Kind == cluster.GrantExtended || event.Kind == cluster.GrantConfirmed {
			if err := checkNoneOverdue(&tx.Reader, grant, p.todayIn(site)); err != nil {
				return err
			}
		}
		if titles[i] = event.Title; i == 0 {
			event.Note = actor.reason
		}
		if err := p.addGrantEvent(tx, actor, event); err != nil {
			return err
		}
	}
	if err := cmp.Or(reschedule(tx, was, grant, p.todayIn(site)), closeMootExtension(tx, grant)); err != nil {
		return err
	}
	people := slices.Concat(holdersOf(site, was), holdersOf(site, grant))
	if actor.tellsFunders {
		heads := stewardsOf(site, grant.Facility.Account())
		people = slices.DeleteFunc(people, func(name cluster.UserName) bool { return slices.Contains(heads, name) })
	}
	return p.notify(tx, actor, cluster.Notice{
		Topic: cluster.TopicDecision, Path: GrantPath(grant.Name), Subject: fmt.Sprintf("Priority grant %s: %s", grant.Name, titles[0]),
		Body: strings.TrimSpace(strings.Join(append(titles[1:], actor.reason), "\n")),
	}, people...)
}

// checkNoneOverdue is what makes a milestone required.
func checkNoneOverdue(r *store.Reader, grant cluster.Grant, today cluster.Date) error {
	if grant.Milestones != cluster.MilestonesRequired {
		return nil
	}
	milestones, err := r.Milestones(grant.Name)
	for _, m := range milestones {
		if m.Overdue(today) {
			return cluster.Conflictf("the priority grant %s cannot be made longer until its required milestone “%s”, due on %s, has a report", grant.Name, m.Title, m.Due.Words())
		}
	}
	return err
}

// reschedule drops the milestones that a shorter term leaves behind, and adds those of a longer one.
func reschedule(tx *store.Tx, was, grant cluster.Grant, today cluster.Date) error {
	if was.Ends == grant.Ends && was.Revoked == grant.Revoked {
		return nil
	}
	milestones, err := tx.Milestones(grant.Name)
	if err != nil {
		return err
	}
	latest := today
	for _, m := range milestones {
		revoked := grant.Revoked != "" && m.Due >= grant.Revoked
		// The report at the end of the term moves with it.
		if m.Untouched() && (revoked || m.Due > grant.Ends && grant.Ends < was.Ends || m.Due == was.Ends && m.Due >= today && was.Ends != grant.Ends) {
			err = cmp.Or(err, tx.RemoveMilestone(m.ID))
		} else {
			latest = max(latest, m.Due)
		}
	}
	return cmp.Or(err, addMilestones(tx, grant.Schedule(latest)))
}

func addMilestones(tx *store.Tx, milestones []cluster.Milestone) error {
	for _, m := range milestones {
		if _, err := tx.SaveMilestone(m); err != nil {
			return err
		}
	}
	return nil
}

func closeMootExtension(tx *store.Tx, grant cluster.Grant) error {
	asked, open, err := tx.Extension(grant.Name)
	if open && (grant.Revoked != "" || grant.LastDay() >= asked.Ends) {
		return tx.CloseExtension(grant.Name)
	}
	return err
}

func (p *Portal) addGrantEvent(tx *store.Tx, actor Actor, event cluster.GrantEvent) error {
	event.By, event.At = actor.Name, p.now()
	return tx.AddGrantEvent(event)
}
