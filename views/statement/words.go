// Package statement shows what a grant gave its holder, and the rows behind each figure.
package statement

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/statement"
	"allot/portal"
	"allot/views/kit"
)

// The lists under a statement's path, and the parameters of their addresses.
const (
	AttemptsPath = "/attempts"
	OutagesPath  = "/outages"
	WaitsPath    = "/waits"

	Figure  = "figure"
	Account = "account"
	User    = "user"
	Missed  = "missed"
)

// pathOf returns the address of a statement, or of something under it, for a period. Pairs are further names and values.
func pathOf(grant cluster.GrantName, under string, period statement.Period, pairs ...string) string {
	return kit.WithQuery(kit.StatementPath(grant)+under, append(pairs, statement.FirstField, string(period.First), statement.LastField, string(period.Last))...)
}

func filterPairs(f statement.Filter) []string {
	return []string{Figure, string(f.Figure), Account, string(f.Account), User, string(f.User)}
}

// Hours names a unit's hours: "GPU-hours".
func Hours(unit statement.Unit) string { return unit.Noun() + "-hours" }

// Seconds names a unit's seconds: "GPU-seconds".
func Seconds(unit statement.Unit) string { return unit.Noun() + "-seconds" }

func hoursText(seconds statement.Seconds, decimals int) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(seconds.Hours(), 'f', decimals, 64), ".")
	return cluster.GroupThousands(whole) + "." + fraction
}

func exact(seconds statement.Seconds) string { return kit.Number(int(seconds)) }

// price always has its cents, so that prices line up.
func price(m cluster.Money) string { return m.String() + kit.If(m%cluster.Dollar == 0, ".00") }

// moment is in the site's zone, as the statement's days are, wherever the reader is.
func moment(ctx context.Context, t time.Time) string {
	return t.In(kit.FrameOf(ctx).Site.Zone).Format("2 Jan 2006, 15:04")
}

func daysOf(ctx context.Context, p cluster.Period) statement.Period {
	zone := kit.FrameOf(ctx).Site.Zone
	return statement.Period{First: cluster.DateOf(p.From, zone), Last: cluster.DateOf(p.Until.Add(-time.Second), zone)}
}

// during writes a period, without the times of day that it can do without.
func during(ctx context.Context, p cluster.Period) string {
	zone := kit.FrameOf(ctx).Site.Zone
	days := daysOf(ctx, p)
	first, last := days.First, days.Last
	wholeFirst, wholeLast := p.From.Equal(first.Start(zone)), p.Until.Equal(last.End(zone))
	from, until := moment(ctx, p.From), moment(ctx, p.Until)
	switch {
	case wholeFirst && wholeLast:
		return days.Words()
	case first == last && wholeLast:
		until = "24:00"
	case first == last:
		until = p.Until.In(zone).Format("15:04")
	case wholeFirst:
		from = first.Words()
	case wholeLast:
		until = last.Words()
	}
	return from + " to " + until
}

// termNote says how the priority ends, unless that is simply with the term.
func termNote(g cluster.Grant) string {
	switch {
	case g.Revoked != "":
		return "revoked from " + g.Revoked.Words()
	case g.LastDay() < g.Ends:
		return "provisional until " + g.LastDay().Words()
	}
	return kit.If(g.TaperDays > 0, "then tapers until "+g.LastPriorityDay().Words())
}

func monthWords(p statement.Period) string {
	first := p.First.Start(time.UTC)
	if last := p.Last.Start(time.UTC); first.Day() > 1 || last.AddDate(0, 0, 1).Day() > 1 {
		return kit.If(p.First != p.Last, strconv.Itoa(first.Day())+"–") + p.Last.Words()
	}
	return first.Format("Jan 2006")
}

// Entitlement writes what a holding covered.
func Entitlement(h statement.Holding, unit statement.Unit) string {
	if unit == statement.Cores {
		return cluster.Count(h.Entitled.Total(), "core")
	}
	return h.Entitled.Words()
}

// Holders names the accounts that a grant is for.
func Holders(grant cluster.Grant) string {
	if len(grant.Repos) > 0 {
		return cluster.Join(grant.Repos, ", ")
	}
	return string(grant.Facility)
}

// Outcome says how a wait stands against its promise.
func Outcome(wait cluster.Promise, now time.Time) kit.Status {
	switch {
	case wait.Missed(now):
		return kit.Status{Words: "Missed", Tone: kit.Bad, Icon: kit.IconFailed}
	case wait.Until.IsZero():
		return kit.Status{Words: "Waiting", Tone: kit.Busy, Icon: kit.IconWaiting}
	case wait.Attempt == 0:
		return kit.Status{Words: "Stopped waiting", Tone: kit.Neutral, Icon: kit.IconStopped}
	}
	return kit.Status{Words: "Kept", Tone: kit.Good, Icon: kit.IconDone}
}

// CauseOf gives the cause of a miss in words, or nothing for another wait.
func CauseOf(wait cluster.Promise, now time.Time) string {
	return kit.If(wait.Missed(now), kit.Capital(strings.TrimPrefix(wait.Cause.Words(), "of ")))
}

// MilestoneStatus says where a milestone stands on a day.
func MilestoneStatus(m cluster.Milestone, today cluster.Date) kit.Status {
	switch {
	case m.Overdue(today):
		return kit.Status{Words: "Overdue", Tone: kit.Warn, Icon: kit.IconWarning}
	case m.Owed():
		return kit.Status{Words: "Not yet reported", Tone: kit.Neutral, Icon: kit.IconWaiting}
	case m.State == cluster.MilestoneAccepted:
		return kit.Status{Words: "Accepted", Tone: kit.Good, Icon: kit.IconDone}
	}
	return kit.Status{Words: "Reported", Tone: kit.Busy, Icon: kit.IconDone}
}

// sheet is a statement as it is printed, with its hours rounded.
type sheet struct {
	portal.Statement
	decimals int
	percents [4]int
	exact    statement.Figures
}

func sheetOf(s portal.Statement) *sheet {
	printed := &sheet{s, s.Decimals(), s.Percents(), s.Figures}
	printed.Sum = s.Rounded()
	return printed
}

func (s *sheet) hours(seconds statement.Seconds) string { return hoursText(seconds, s.decimals) }

func (s *sheet) isSemi() bool { return s.Grant.Kind == cluster.GrantSemi }

func (s *sheet) path(under string, pairs ...string) string {
	return pathOf(s.Grant.Name, under, s.Period, pairs...)
}

func (s *sheet) attemptsPath(period statement.Period, filter statement.Filter) string {
	return pathOf(s.Grant.Name, AttemptsPath, period, filterPairs(filter)...)
}

// figure is one of the figures of some days, with the address of what explains it.
type figure struct {
	label, meaning, class, path string
	seconds                     statement.Seconds
}

// parts returns the four figures that add up to what was owned.
func (s *sheet) parts(period statement.Period, f statement.Figures) []figure {
	idle := figure{"Idle", "Ready, with no job", "use-idle", pathOf(s.Grant.Name, "", period) + "#method", f.Idle()}
	if s.isSemi() {
		idle.meaning = "Not called on"
	}
	return []figure{
		{"Used", "By the grant's own jobs", "use-owner", s.attemptsPath(period, statement.Filter{Figure: statement.Used}), f.Used},
		{"Lent", "To other groups' jobs", "use-guest", s.attemptsPath(period, statement.Filter{Figure: statement.Lent}), f.Lent},
		{"Down", "Faults and maintenance", "use-down", pathOf(s.Grant.Name, OutagesPath, period), f.Down},
		idle,
	}
}

// columns returns all six figures.
func (s *sheet) columns(period statement.Period, f statement.Figures) []figure {
	return append(append([]figure{{label: "Owned", path: pathOf(s.Grant.Name, "", period) + "#owned", seconds: f.Owned}}, s.parts(period, f)...),
		figure{label: "Borrowed", path: s.attemptsPath(period, statement.Filter{Figure: statement.Borrowed}), seconds: f.Borrowed})
}

func (s *sheet) promiseWords() string {
	switch {
	case s.isSemi():
		return "A semi-priority grant goes ahead of ordinary jobs, and has no promised start."
	case s.Promise == cluster.Unlimited:
		return "The grant puts no limit on guests, so its jobs go first and have no promised start."
	}
	return fmt.Sprintf("The grant's next job starts within %s.", s.Promise)
}

// CostMethod says how the cost per hour is reckoned.
func CostMethod(s portal.Statement) string {
	if s.Cost.Paid == 0 {
		return "No cost is recorded for this grant."
	}
	return fmt.Sprintf("The %s paid is spread evenly over the term, %s. The part that falls on the time counted is divided by the hours used. Lent and borrowed hours, power and staff do not enter into it.",
		s.Cost.Paid, statement.Period{First: s.Grant.Starts, Last: s.Grant.Ends}.Words())
}

// The longest tables end in one row for the rest. The exports have every row.
const (
	partsShown  = 40
	causesShown = 10
)

// downtime is the outages that have one cause and reason.
type downtime struct {
	statement.Outage // from the start of the first to the end of the last
	nodes            []cluster.NodeName
	count            int
}

// downtimes returns those that cost most, and what the others cost.
func (s *sheet) downtimes() (shown []*downtime, rest statement.Seconds) {
	byFault := map[statement.Fault]*downtime{}
	for _, outage := range s.Outages {
		key := statement.Fault{Cause: outage.Cause, Reason: outage.Reason}
		d := byFault[key]
		if d == nil {
			d = &downtime{Outage: statement.Outage{Fault: key, Period: outage.Period}}
			byFault[key], shown = d, append(shown, d)
		}
		if d.count, d.Down = d.count+1, d.Down+outage.Down; outage.Until.After(d.Until) {
			d.Until = outage.Until
		}
		if at, listed := slices.BinarySearchFunc(d.nodes, outage.Node, cluster.CompareNodes); !listed {
			d.nodes = slices.Insert(d.nodes, at, outage.Node)
		}
	}
	slices.SortStableFunc(shown, func(a, b *downtime) int { return cmp.Compare(b.Down, a.Down) })
	kept := min(len(shown), causesShown)
	for _, d := range shown[kept:] {
		rest += d.Down
	}
	return shown[:kept], rest
}

func restOf[Name ~string](parts []statement.Part[Name]) (shown []statement.Part[Name], rest statement.Part[Name]) {
	if len(parts) <= partsShown+1 {
		return parts, rest
	}
	for _, part := range parts[partsShown:] {
		rest.Used, rest.Borrowed = rest.Used+part.Used, rest.Borrowed+part.Borrowed
	}
	rest.Name = Name(kit.Count(len(parts)-partsShown, "other"))
	return parts[:partsShown], rest
}
