// Package imports is the pages that take in another cluster's history and settings.
package imports

import (
	"context"
	"math"

	"allot/cluster"
	"allot/cluster/analytics"
	"allot/cluster/history"
	"allot/portal"
	"allot/views/kit"
)

// DraftPath takes Slurm's settings.
const DraftPath = kit.ImportsPath + "/site"

// The fields of the two forms.
const (
	ClusterField  = "cluster"
	ZoneField     = "time_zone"
	HistoryField  = "history"
	SettingsField = "settings"
	Download      = "download"
)

// Path returns the path of an import's page.
func Path(id history.ImportID) string { return kit.ImportsPath + "/" + id.String() }

func analyticsPath(v portal.ImportView) string {
	return kit.WithQuery(kit.AnalyticsPath, analytics.SourceField, kit.If(len(v.Sources) == 1, string(v.Sources[0])))
}

// List is a page of imports.
type List struct {
	Imports     []portal.ImportView
	Later, More bool // there are pages before it, and after it
}

// running returns the import that is under way, which is always the latest.
func (l List) running() *portal.ImportView {
	if len(l.Imports) > 0 && l.Imports[0].Running {
		return &l.Imports[0]
	}
	return nil
}

func (l List) nextPath() string {
	if !l.More {
		return ""
	}
	return kit.WithQuery(kit.ImportsPath, kit.After, l.Imports[len(l.Imports)-1].ID.String())
}

func statusOf(v portal.ImportView) kit.Status {
	switch {
	case v.Running:
		return kit.Status{Words: "Importing", Tone: kit.Busy, Icon: kit.IconRunning}
	case v.Failure != "":
		return kit.Status{Words: "Stopped", Tone: kit.Bad, Icon: kit.IconFailed}
	case v.Unreadable > 0:
		return kit.Status{Words: kit.Count(v.Unreadable, "unreadable row"), Tone: kit.Warn, Icon: kit.IconWarning}
	case v.Added == 0:
		return kit.Status{Words: "Nothing new", Tone: kit.Neutral, Icon: kit.IconDone}
	}
	return kit.Status{Words: "Imported", Tone: kit.Good, Icon: kit.IconDone}
}

func progressWords(v portal.ImportView) string {
	words := kit.Count(v.Added+v.Known, "run") + " read"
	if v.Percent != nil {
		return kit.Number(*v.Percent) + "% · " + words
	}
	return words
}

func periodWords(ctx context.Context, v portal.ImportView) string {
	if v.Added == 0 {
		return ""
	}
	zone := kit.FrameOf(ctx).Site.Zone
	first, last := cluster.DateOf(v.From, zone), cluster.DateOf(v.Until, zone)
	return first.Words() + kit.If(last != first, " to "+last.Words())
}

func hoursWords(seconds float64) string {
	if hours := seconds / float64(cluster.Hour); hours < 100 {
		return kit.Amount(hours)
	}
	return kit.Number(int(math.Round(seconds / float64(cluster.Hour))))
}

var formatWords = map[string]string{"sacct": "sacct's output", "swf": "Standard Workload Format", "helios": "SenseTime's Helios trace", "openb": "Alibaba's openb trace"}
