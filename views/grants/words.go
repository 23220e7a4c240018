// Package grants shows who holds priority on what.
package grants

import (
	"fmt"
	"strings"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

// The paths of this area that are not under one grant.
const (
	AssignPath     = "/assign-grant"
	MilestonesPath = portal.MilestonesPath
	OutputsPath    = "/outputs"
)

// MilestonePath returns the path of a milestone's page.
func MilestonePath(id cluster.MilestoneID) string { return portal.MilestonePath(id) }

// StatusOf says whether a grant gives priority now.
func StatusOf(grant portal.GrantView) kit.Status {
	status := stageStatus(grant.Stage)
	if grant.Revoked != "" && grant.Stage.First >= grant.Revoked {
		status.Words = "Revoked" + kit.If(grant.Phase == cluster.GrantDataGrace, ", in data grace")
	}
	return status
}

func stageStatus(stage cluster.GrantStage) kit.Status {
	switch stage.Phase {
	case cluster.GrantUpcoming:
		return kit.Status{Words: "Not started", Tone: kit.Neutral, Icon: kit.IconWaiting}
	case cluster.GrantProvisional:
		return kit.Status{Words: "Provisional", Tone: kit.Busy, Icon: kit.IconRunning}
	case cluster.GrantActive:
		return kit.Status{Words: "Active", Tone: kit.Good, Icon: kit.IconDone}
	case cluster.GrantTapering:
		return kit.Status{Words: fmt.Sprintf("Tapering, %d%%", stage.Percent), Tone: kit.Warn, Icon: kit.IconWaiting}
	case cluster.GrantDataGrace:
		return kit.Status{Words: "Data grace", Tone: kit.Neutral, Icon: kit.IconHeld}
	default:
		return kit.Status{Words: "Closed", Tone: kit.Neutral, Icon: kit.IconStopped}
	}
}

func inUseBy(grant portal.GrantView) string {
	if grant.Kind == cluster.GrantSemi {
		return " at semi-priority"
	}
	return " by the owner, " + kit.Number(grant.GuestGPUs) + " by guests"
}

// standing says in a sentence or two what the grant gives today, and what comes next.
func standing(d portal.GrantDetail) string {
	last := d.Stage.Last.Words()
	days := d.Today.DaysUntil(d.Stage.Last) + 1
	switch left := kit.Count(days, "day"); d.Phase {
	case cluster.GrantUpcoming:
		return "It starts by itself in " + left + ", on " + d.Starts.Words() + "."
	case cluster.GrantProvisional:
		return "Full priority on trial until " + last + ", " + left + " more. Techstaff then confirm it, extend the trial or let it end."
	case cluster.GrantActive:
		return "Full priority until " + last + ", " + left + " more." + kit.If(d.Revoked != "", " It is revoked from "+d.Revoked.Words()+".")
	case cluster.GrantTapering:
		now := kit.If(d.EntitledNow.Total() > 0, " ("+d.EntitledNow.Words()+")")
		return fmt.Sprintf("The term is over. It keeps %d%% of its entitlement, rounded down%s, until %s. Jobs past that run like anyone's.", d.Stage.Percent, now, last)
	case cluster.GrantDataGrace:
		return "It gives no more priority. Until " + last + " its members can sign in and run ordinary jobs to move their data."
	default:
		return "It closed on " + d.Stage.First.Words() + ". Its statement and reports stay on record."
	}
}

func guestWords(d portal.GrantDetail) string {
	switch {
	case d.GuestLimit == 0:
		return "Only jobs that can be preempted"
	case d.GuestLimit >= cluster.Unlimited:
		return "Jobs of any length"
	}
	return "Jobs of up to " + d.GuestLimit.String() + ", and longer ones that can be preempted"
}

func promiseWords(d portal.GrantDetail) string {
	switch {
	case d.Kind == cluster.GrantSemi:
		return "Its jobs go ahead of ordinary ones on common nodes, up to this size"
	case d.Promise >= cluster.Unlimited:
		return "The owner's jobs go first in the queue for these nodes"
	}
	return "The owner's next job starts within " + d.Promise.String()
}

// MilestoneStatus says where a milestone's report stands.
func MilestoneStatus(m portal.MilestoneView) kit.Status {
	switch {
	case m.State == cluster.MilestoneAccepted:
		return kit.Status{Words: "Accepted", Tone: kit.Good, Icon: kit.IconDone}
	case m.State == cluster.MilestoneReported:
		return kit.Status{Words: "In review", Tone: kit.Busy, Icon: kit.IconWaiting}
	case m.State == cluster.MilestoneReturned:
		return kit.Status{Words: "Returned", Tone: kit.Warn, Icon: kit.IconWarning}
	case m.Overdue && m.Required:
		return kit.Status{Words: "Overdue", Tone: kit.Bad, Icon: kit.IconWarning}
	case m.Overdue:
		return kit.Status{Words: "Not sent", Tone: kit.Warn, Icon: kit.IconWaiting}
	case !m.Untouched():
		return kit.Status{Words: "Draft", Tone: kit.Neutral, Icon: kit.IconFile}
	}
	return kit.Status{Words: "Not yet due", Tone: kit.Neutral, Icon: kit.IconEmpty}
}

// KindWords names a kind of output.
func KindWords(kind cluster.OutputKind) string { return sentenceCase(string(kind)) }

func sentenceCase(word string) string { return strings.TrimSuffix(kit.Sentence(word), ".") }

func periodsStatement(m portal.MilestoneView) string {
	return kit.WithQuery(kit.StatementPath(m.Grant), From, string(m.First), To, string(m.Last))
}

func firstAccount(grant cluster.Grant) cluster.Account {
	if len(grant.Repos) > 0 {
		return grant.Repos[0]
	}
	return grant.Facility.Account()
}
