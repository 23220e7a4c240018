package analyses

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"allot/cluster"
	"allot/cluster/analytics"
	"allot/views/chart"
	"allot/views/kit"
)

// measure is one thing that totals count.
type measure struct {
	name string
	unit chart.Unit
	of   func(analytics.Totals) float64
}

var (
	jobCount    = measure{"Jobs", chart.Plain, func(t analytics.Totals) float64 { return float64(t.Jobs) }}
	attempts    = measure{"Attempts", chart.Plain, func(t analytics.Totals) float64 { return float64(t.Attempts) }}
	submissions = measure{"Submissions", chart.Plain, func(t analytics.Totals) float64 { return float64(t.Submissions()) }}
	runTime     = measure{"Run time", chart.Hours, func(t analytics.Totals) float64 { return analytics.Hours(t.Seconds) }}
	coreHours   = measure{"Core-hours", chart.Plain, func(t analytics.Totals) float64 { return analytics.Hours(t.CoreSeconds) }}
	gpuHours    = measure{"GPU-hours", chart.Plain, func(t analytics.Totals) float64 { return analytics.Hours(t.GPUSeconds) }}
	energy      = measure{"Energy", chart.KilowattHours, func(t analytics.Totals) float64 {
		if t.Metered == 0 && t.Attempts > 0 {
			return math.NaN()
		}
		return t.KilowattHours()
	}}
)

// totalsList has a column for each measure, and returns the way to add a row.
func totalsList(id, title, of string, measures ...measure) (*List, func(name, link string, t analytics.Totals)) {
	list := &List{ID: id, Title: title, Table: chart.Table{Columns: []chart.Column{{Name: of}}}}
	for _, m := range measures {
		list.Columns = append(list.Columns, chart.Column{Name: m.name, Unit: m.unit})
	}
	return list, func(name, link string, t analytics.Totals) {
		var values []float64
		for _, m := range measures {
			values = append(values, m.of(t))
		}
		list.addRow(name, link, values...)
	}
}

// energyNotes says what the energy of some totals leaves out.
func energyNotes(t analytics.Totals) []string {
	var note string
	if missing := t.Attempts - t.Metered; missing > 0 && t.Metered > 0 {
		note = fmt.Sprintf("Energy leaves out %s of the %s, which had no power readings.", kit.Number(missing), kit.Count(t.Attempts, "attempt"))
	}
	switch t.GPUsAlone {
	case 0:
	case t.Metered:
		note += " Only GPU power is known, so energy is that of the jobs' GPUs, without their cores and memory."
	default:
		note += fmt.Sprintf(" For %s only GPU power is known, so energy leaves out cores and memory there.", kit.Count(t.GPUsAlone, "attempt"))
	}
	if note == "" {
		return nil
	}
	return []string{strings.TrimSpace(note)}
}

// Overview compares how much of the cluster each kind of job took.
func Overview(r Runs) Content {
	outcomes := r.Outcomes()
	all := outcomes.All()
	c := Content{Notes: energyNotes(all), Figures: []chart.Figure{shares(&outcomes)}}
	measures := []measure{jobCount, attempts, runTime, coreHours, gpuHours, energy}
	for _, m := range measures {
		c.Stats = append(c.Stats, kit.Stat{Link: kit.Link{Label: m.name, Path: r.behind()}, Value: m.unit.Format(m.of(all))})
	}

	kinds, addKind := totalsList("totals", "Totals", "Kind", measures...)
	kinds.Sentence = fmt.Sprintf("%s made %s; %s ended without starting.", kit.Count(all.Jobs, "job"), kit.Count(all.Attempts, "attempt"), cmp.Or(kit.If(all.NeverStarted == 0, "none"), kit.Number(all.NeverStarted)))
	for _, kind := range analytics.Kinds {
		addKind(kindTitles[kind], r.behind(analytics.KindField, kind.Key()), outcomes.OfKind(kind))
	}
	addKind("All", r.behind(), all)
	c.Lists = []List{*kinds, r.byAccount(all, measures)}
	return c
}

func shares(outcomes *analytics.Outcomes) chart.Figure {
	all, ml := outcomes.All(), outcomes.OfKind(analytics.ML)
	measures := slices.DeleteFunc([]measure{jobCount, runTime, coreHours, energy}, func(m measure) bool { return m.of(all) == 0 || math.IsNaN(m.of(all)) })
	plot := chart.Bars{Of: "Share of", Value: chart.Axis{Unit: chart.Percent, Max: 100}, Stacked: true, Horizontal: true}
	plot.Series = bothKinds(len(measures), func(kind analytics.Kind, i int) float64 {
		return percentOf(measures[i].of(outcomes.OfKind(kind)), measures[i].of(all))
	})
	var parts []string
	for i, m := range measures {
		plot.Categories = append(plot.Categories, m.name)
		if share := plot.Series[analytics.ML].Values[i]; !math.IsNaN(share) {
			parts = append(parts, percentWords(share)+" of "+lower(m.name))
		}
	}
	sentence := "ML jobs account for " + listed(parts) + "."
	if ml.Submissions() == 0 {
		sentence = "All of these jobs are generic: none held a GPU."
	}
	return chart.Figure{ID: "shares", Title: "ML and generic jobs' shares", Sentence: sentence, Plot: plot}
}

func (r Runs) byAccount(all analytics.Totals, measures []measure) List {
	accounts, _ := r.ByHolder()
	names := slices.SortedFunc(maps.Keys(accounts), func(a, b cluster.Account) int {
		return cmp.Or(cmp.Compare(accounts[b].GPUSeconds, accounts[a].GPUSeconds), cmp.Compare(accounts[b].CoreSeconds, accounts[a].CoreSeconds), cmp.Compare(a, b))
	})
	words := func(name cluster.Account) string { return cmp.Or(string(name), "No account") }
	list, add := totalsList("accounts", "By account", "Account", measures...)
	hasRepos := map[cluster.Account]bool{}
	for _, name := range names {
		if name.IsRepo() {
			hasRepos[name.Facility().Account()] = true
		}
	}
	for _, name := range names {
		add(words(name), kit.If(name != "", r.behind(analytics.AccountField, string(name)+kit.If(hasRepos[name], analytics.Alone))), accounts[name])
	}
	list.Sentence = "None of these jobs ran for as long as a second."
	for _, m := range []measure{coreHours, gpuHours} {
		if m.of(all) > 0 {
			list.Sentence = fmt.Sprintf("Of %s, the largest is %s, with %s of the %s.", kit.Count(len(names), "account"), words(names[0]),
				percentWords(percentOf(m.of(accounts[names[0]]), m.of(all))), lower(m.name))
		}
	}
	return *list
}
