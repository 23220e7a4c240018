// Package mirror shows how Slurm differs from the site's policy, and lets techstaff act on it.
package mirror

import (
	"slices"
	"strconv"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

// The paths that the forms go to.
const (
	PlanPath    = portal.MirrorPath + "/plan"
	ApplyPath   = portal.MirrorPath + "/apply"
	TrustPath   = portal.MirrorPath + "/trust"
	AdoptPath   = portal.MirrorPath + "/adopt"
	DeclinePath = AdoptPath + "/decline"
)

// The names in forms.
const (
	Plan        = "plan"
	Trust       = "trust"
	HistoryDays = "history_days"
)

// shown is the comparison, and a page of its changes.
type shown struct {
	portal.MirrorView
	skipped int
}

// Page shows the changes after some. Refusal is why the last action did nothing, if there was one.
func Page(view portal.MirrorView, skipped int, refusal *cluster.Error) kit.Page {
	s := shown{view, min(max(skipped, 0), len(view.Changes))}
	page := kit.Page{Title: "Slurm", Section: portal.MirrorPath, Body: mirror(s), Live: pathAfter(skipped)}
	if refusal != nil {
		page.Notices = []kit.Notice{{Tone: kit.Warn, Text: refusal.Error()}}
	}
	return page
}

func pathAfter(skipped int) string {
	return kit.WithQuery(portal.MirrorPath, kit.After, kit.If(skipped > 0, strconv.Itoa(skipped)))
}

func (s shown) rows() []cluster.MirrorChange {
	return s.Changes[s.skipped:min(len(s.Changes), s.skipped+portal.DefaultPageSize)]
}

func (s shown) nextPage() string {
	next := s.skipped + portal.DefaultPageSize
	return kit.If(next < len(s.Changes), pathAfter(next))
}

func (s shown) isRead() bool { return !s.ReadAt.IsZero() }

func (s shown) offersFirst() bool { return s.CanChange && !s.OfferAnswered && s.Adoptable.Any() }

func (s shown) differenceTitle() string {
	if len(s.Changes) == 0 {
		return "Difference"
	}
	drifted, _ := s.Count()
	return cluster.Count(len(s.Changes), "change") + kit.If(drifted > 0, ", "+kit.Number(drifted)+" of them drift")
}

func (s shown) includeStatus() kit.Status {
	if len(s.Include.Missing) == 0 {
		return kit.Status{Words: "In force", Tone: kit.Good, Icon: kit.IconDone}
	}
	return kit.Status{Words: "Not in force", Tone: kit.Warn, Icon: kit.IconWarning}
}

func statusOf(change cluster.MirrorChange) kit.Status {
	switch {
	case change.Failure != "":
		return kit.Status{Words: "Refused", Tone: kit.Bad, Icon: kit.IconFailed}
	case change.Drift:
		return kit.Status{Words: "Drift", Tone: kit.Warn, Icon: kit.IconWarning}
	case change.Action == cluster.MirrorAdd:
		return kit.Status{Words: "Add", Tone: kit.Good, Icon: kit.IconPlus}
	case change.Action == cluster.MirrorRemove:
		return kit.Status{Words: "Remove", Tone: kit.Bad, Icon: kit.IconStopped}
	case change.Action == cluster.MirrorRelease:
		return kit.Status{Words: "Let go", Tone: kit.Neutral, Icon: kit.IconLeave}
	}
	return kit.Status{Words: "Change", Tone: kit.Busy, Icon: kit.IconNote}
}

func trustName(trust cluster.Trust) string {
	name, _ := trust.Explained()
	return name
}

func trustMeaning(trust cluster.Trust) string {
	_, meaning := trust.Explained()
	return meaning
}

var historyChoices = []kit.Option{
	{Value: strconv.Itoa(portal.DefaultHistoryDays), Label: "The last year"}, {Value: "90", Label: "The last 90 days"},
	{Value: strconv.Itoa(portal.MaxHistoryDays), Label: "The last ten years"}, {Value: "0", Label: "None"},
}

func (s shown) removes() bool {
	return slices.ContainsFunc(s.Changes, func(c cluster.MirrorChange) bool {
		return c.Kind == cluster.MirrorAssociation && c.Action == cluster.MirrorRemove
	})
}
