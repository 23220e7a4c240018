package analyses

import (
	"fmt"

	"allot/cluster"
	"allot/cluster/analytics"
	"allot/views/chart"
	"allot/views/kit"
)

const noneStarted = "None of these jobs started."

// marks returns round lengths of time, about evenly spaced on a logarithmic scale, up to one that is no shorter than longest.
func marks(longest cluster.Span) (spans []cluster.Span) {
	sixty := []cluster.Span{1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 45}
	for _, scale := range []struct {
		unit   cluster.Span
		counts []cluster.Span
	}{
		{cluster.Second, sixty}, {cluster.Minute, sixty}, {30 * cluster.Minute, []cluster.Span{2, 3, 4, 6, 8, 10, 12, 16, 24, 36}},
		{12 * cluster.Hour, []cluster.Span{2, 3, 4, 6, 8, 10, 14, 20, 28, 42, 60, 120, 240, 730}},
	} {
		for _, n := range scale.counts {
			if spans = append(spans, n*scale.unit); n*scale.unit >= max(longest, 10) {
				return spans
			}
		}
	}
	return append(spans, longest)
}

// Times shows how long attempts waited and ran.
func Times(r Runs) Content {
	waits, runs := r.Waits(), r.RunTimes()
	c := Content{Figures: []chart.Figure{cumulative("waits", "Wait", "waited", waits), cumulative("run-times", "Run time", "ran", runs)}}
	switch unknown := runs.All.Len() - waits.All.Len(); {
	case unknown > 0 && waits.All.Len() == 0:
		c.Figures[0].Missing = "Their log does not say how long these jobs waited."
	case unknown > 0:
		c.Notes = []string{"Waits leave out " + kit.Count(unknown, "attempt") + " whose log does not record them."}
	}
	if waits.All.Len() > 0 {
		c.Lists = append(c.Lists, r.percentiles("wait-percentiles", "Wait", waits))
	}
	if runs.All.Len() > 0 {
		c.Lists = append(c.Lists, r.percentiles("run-percentiles", "Run time", runs))
	}
	return c
}

func cumulative(id, title, verb string, d analytics.Distributions) chart.Figure {
	plot := chart.Lines{X: chart.Axis{Label: title, Unit: chart.Seconds, Log: true}, Y: chart.Axis{Label: "Attempts that " + verb + " this long or less", Unit: chart.Percent, Max: 100}}
	sentence := ofEachKind(func(kind analytics.Kind) string {
		of := d.ByKind[kind]
		if of.Len() == 0 {
			return ""
		}
		line := chart.Line{Name: kindTitles[kind], Colour: kindColours[kind]}
		for _, mark := range marks(d.All.Percentile(100)) {
			line.Points = append(line.Points, chart.Point{X: float64(mark), Y: percentOf(of.UpTo(mark), of.Len())})
		}
		plot.Series = append(plot.Series, line)
		return fmt.Sprintf("%s %s a median of %s, and nine in ten at most %s.", kindTitles[kind], verb, of.Percentile(50), of.Percentile(90))
	})
	return chart.Figure{ID: id, Title: title, Sentence: sentence, Plot: plot, Missing: noneStarted}
}

func (r Runs) percentiles(id, title string, d analytics.Distributions) List {
	list := List{ID: id, Title: title + " by percentile", Sentence: fmt.Sprintf("The median %s of all %s is %s. Each percentile is an attempt's own time, by nearest rank.",
		lower(title), kit.Count(d.All.Len(), "attempt"), d.All.Percentile(50))}
	list.Columns = []chart.Column{{Name: "Kind"}, {Name: "Attempts"}}
	for _, name := range []string{"Shortest", "Median", "90th", "99th", "Longest", "Mean"} {
		list.Columns = append(list.Columns, chart.Column{Name: name, Unit: chart.Seconds})
	}
	add := func(name, kind string, of analytics.Distribution) {
		if at := func(p int) float64 { return float64(of.Percentile(p)) }; of.Len() > 0 {
			list.addRow(name, r.behind(analytics.KindField, kind), float64(of.Len()), at(0), at(50), at(90), at(99), at(100), of.Mean())
		}
	}
	for _, kind := range analytics.Kinds {
		add(kindTitles[kind], kind.Key(), d.ByKind[kind])
	}
	add("All", "", d.All)
	return list
}
