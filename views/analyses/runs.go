package analyses

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/analytics"
	"allot/cluster/statement"
	"allot/portal"
	"allot/views/chart"
	"allot/views/jobs"
	"allot/views/kit"
)

// Runs is what a workload analysis is made from.
type Runs struct {
	*analytics.Selection
	Asked analytics.Asked
	Zone  *time.Location
}

// Content draws an analysis if there are any runs, and says which they are.
func (r Runs) Content(draw func(Runs) Content) Content {
	c := Content{NoRuns: true}
	if r.Submissions > 0 {
		days := statement.Period{First: cluster.DateOf(r.First, r.Zone), Last: cluster.DateOf(r.Last, r.Zone)}
		c = draw(r)
		c.Covers, c.Simulated = kit.Count(r.Submissions, "submission")+", "+days.Words()+". Jobs that still wait or run are left out.", r.Simulated
	}
	c.Readings = true // imports and measurements come without an event
	return c
}

// behind returns the path of the runs that a total is made of, narrowed by names and values given in turn.
func (r Runs) behind(narrowing ...string) string {
	return Filtered(AttemptsTab.Path(), r.Asked, narrowing...)
}

var (
	kindTitles  = analytics.ByKind[string]{"ML jobs", "Generic jobs"}
	kindWords   = analytics.ByKind[string]{"ML", "generic"}
	kindColours = analytics.ByKind[chart.Colour]{chart.ML, chart.Generic}
)

func statusOf(state cluster.JobState) kit.Status {
	return jobs.StatusOf(portal.JobView{Job: cluster.Job{State: state}})
}

func stateName(state int) string { return statusOf(analytics.EndStates[state]).Words }

// percentOf is NaN, which is unknown, for a share of nothing.
func percentOf[Number int | int64 | float64](part, whole Number) float64 {
	return 100 * float64(part) / float64(whole)
}

// percentWords never rounds a part up to the whole, or down to nothing.
func percentWords(percent float64) string {
	switch {
	case percent > 0 && percent < 0.1:
		return "under 0.1%"
	case percent > 99.9 && percent < 100:
		return "over 99.9%"
	}
	return chart.Percent.Format(math.Round(10*percent) / 10)
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

// bothKinds makes a series of n values for each kind.
func bothKinds(n int, value func(kind analytics.Kind, i int) float64) (series []chart.BarSeries) {
	for _, kind := range analytics.Kinds {
		values := make([]float64, n)
		for i := range values {
			values[i] = value(kind, i)
		}
		series = append(series, chart.BarSeries{Name: kindTitles[kind], Colour: kindColours[kind], Values: values})
	}
	return series
}

// ofEachKind joins a sentence about each kind. One that has nothing to say is empty.
func ofEachKind(sentence func(analytics.Kind) string) string {
	return strings.TrimSpace(sentence(analytics.ML) + " " + sentence(analytics.Generic))
}

// ofBothKinds lists a phrase about each kind. One that has nothing to say is empty.
func ofBothKinds(phrase func(analytics.Kind) string) string {
	return listed(slices.DeleteFunc([]string{phrase(analytics.ML), phrase(analytics.Generic)}, func(p string) bool { return p == "" }))
}

func placeOfMax[T int | float64](values []T) int { return slices.Index(values, slices.Max(values)) }

func nameCell(text string) chart.Cell { return chart.Cell{Text: text, Exact: text} }

// addRow adds a name, and a value for each further column.
func (l *List) addRow(name, link string, values ...float64) {
	row := []chart.Cell{nameCell(name)}
	for i, value := range values {
		cell := chart.Cell{Text: l.Columns[i+1].Unit.Format(value)}
		if !math.IsNaN(value) {
			cell.Exact = strconv.FormatFloat(math.Round(value*1e6)/1e6, 'f', -1, 64)
		}
		row = append(row, cell)
	}
	l.Rows, l.Links = append(l.Rows, row), append(l.Links, link)
}

// lower puts a name inside a sentence.
func lower(name string) string { return strings.ReplaceAll(strings.ToLower(name), "gpu", "GPU") }

// listed writes "a, b and c".
func listed(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}
