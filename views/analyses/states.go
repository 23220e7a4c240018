package analyses

import (
	"fmt"
	"math"

	"allot/cluster/analytics"
	"allot/views/chart"
	"allot/views/kit"
)

// EndStates shows how much went into jobs by how they ended.
func EndStates(r Runs) Content {
	outcomes := r.Outcomes()
	var states []int // those that occur
	list, add := totalsList("end-states", "Totals by end state", "End state", submissions, attempts, runTime, coreHours, gpuHours, energy)
	for i, state := range analytics.EndStates {
		if totals := outcomes.OfState(i); totals.Submissions() > 0 {
			states = append(states, i)
			add(stateName(i), r.behind(analytics.StateField, string(state)), totals)
		}
	}
	list.Sentence = "A job that was requeued counts again for each attempt. One that never started is a submission without an attempt."
	c := Content{Notes: energyNotes(outcomes.All()), Lists: []List{*list}, Figures: []chart.Figure{
		byState("submissions", submissions, &outcomes, states), byState("run-time", runTime, &outcomes, states), byState("energy", energy, &outcomes, states),
	}}
	c.Figures[1].Missing = "None of these jobs ran for as long as a second."
	c.Figures[2].Missing = "No energy is known for these jobs. It comes from nodes that report their power or their GPUs', and a node's power is split among the jobs on it."
	return c
}

func byState(id string, m measure, outcomes *analytics.Outcomes, states []int) chart.Figure {
	share := func(kind analytics.Kind, state int) float64 {
		return percentOf(m.of(outcomes[kind][state]), m.of(outcomes.OfKind(kind)))
	}
	plot := chart.Bars{Of: "End state", Value: chart.Axis{Label: "Share of each kind's " + lower(m.name), Unit: chart.Percent, Max: 100}, Horizontal: true}
	plot.Series = bothKinds(len(states), func(kind analytics.Kind, i int) float64 { return share(kind, states[i]) })
	for _, state := range states {
		plot.Categories = append(plot.Categories, stateName(state))
	}
	parts := ofBothKinds(func(kind analytics.Kind) string {
		const completed = 0
		whole := m.of(outcomes.OfKind(kind))
		if whole == 0 || math.IsNaN(whole) {
			return ""
		}
		var rest float64
		for _, totals := range outcomes[kind][completed+1:] {
			if part := m.of(totals); !math.IsNaN(part) {
				rest += part
			}
		}
		return fmt.Sprintf("%s of %s jobs' %s", percentWords(percentOf(rest, whole)), kindWords[kind], lower(m.name))
	})
	return chart.Figure{ID: id, Title: m.name + " by end state", Sentence: kit.If(parts != "", "What did not complete accounts for "+parts+"."), Plot: plot}
}

// Neighbours shows whether jobs that shared a node ended alike.
func Neighbours(r Runs) Content {
	pairs := r.Neighbours()
	c := Content{Notes: []string{
		"Two of these attempts are neighbours if they held the same node at the same time. Each cell is the correlation, over all such pairs, " +
			"of one ending as its row says with its neighbour ending as its column says: 1 is always together, 0 is chance, and −1 is never. " +
			"The tasks of one array often share both a node and a fate.",
	}}
	for _, kind := range analytics.Kinds {
		c.Figures = append(c.Figures, correlation(kind, &pairs[kind]))
	}
	return c
}

// slightCorrelation is the usual bound of a negligible one.
const slightCorrelation = 0.1

func correlation(kind analytics.Kind, pairs *analytics.Pairs) chart.Figure {
	figure := chart.Figure{ID: "neighbours-" + kind.Key(), Title: kindTitles[kind] + " (rows) and their neighbours (columns)"}
	var states []int // those that occur on either side
	for state := range pairs {
		for other := range pairs {
			if pairs[state][other]+pairs[other][state] > 0 {
				states = append(states, state)
				break
			}
		}
	}
	plot := chart.Grid{Of: "End state", Value: chart.Axis{Label: "Correlation", Max: 1}}
	strongest := -1.0
	for _, own := range states {
		var row []float64
		for _, other := range states {
			phi := pairs.Phi(own, other)
			if row = append(row, phi); math.Abs(phi) > strongest {
				strongest = math.Abs(phi)
				figure.Sentence = fmt.Sprintf("Over %s, the strongest link is between “%s” and a neighbour's “%s”, at %s%s.",
					kit.Count(int(pairs.Total()), "pair"), stateName(own), stateName(other), chart.Plain.Format(math.Round(100*phi)/100),
					kit.If(strongest < slightCorrelation, ", so how one ended says little about the other"))
			}
		}
		plot.Rows, plot.Values = append(plot.Rows, stateName(own)), append(plot.Values, row)
	}
	plot.Columns = plot.Rows
	figure.Plot, figure.Missing = plot, "These jobs, or their neighbours, all ended alike, so there is nothing to correlate."
	if pairs.Total() == 0 {
		figure.Missing = fmt.Sprintf("No %s job is known to have shared a node with another of these jobs.", kindWords[kind])
	}
	return figure
}
