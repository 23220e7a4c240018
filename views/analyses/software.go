package analyses

import (
	"fmt"
	"slices"

	"allot/cluster"
	"allot/cluster/analytics"
	"allot/views/chart"
	"allot/views/kit"
)

// mostSoftwareDrawn keeps a chart legible. The list has the rest.
const mostSoftwareDrawn = 12

// Software shows the programs, modules and images that the most attempts ran.
func Software(r Runs) (c Content) {
	uses, known := r.Software()
	if known == 0 {
		c.Notes = []string{"No software is known for these jobs. A node's agent notes the programs, modules and image of each job that it runs; imported history has none."}
		return c
	}
	for _, kind := range []struct {
		kind  cluster.SoftwareKind
		title string
	}{{cluster.SoftwareProgram, "Programs"}, {cluster.SoftwareModule, "Modules"}, {cluster.SoftwareImage, "Container images"}} {
		figure := softwareFigure(kind.kind, slices.DeleteFunc(slices.Clone(uses), func(u analytics.SoftwareUse) bool { return u.Kind != kind.kind }), known)
		figure.Title = kind.title
		c.Figures = append(c.Figures, figure)
	}
	all := List{ID: "software", Title: "All software", Sentence: fmt.Sprintf("Software is known for %s of the %s. An attempt counts once for each thing that it ran.",
		chart.Plain.Format(float64(known)), kit.Count(r.Submissions, "submission"))}
	all.Columns = []chart.Column{{Name: "Name"}, {Name: "Attempts"}, {Name: kindTitles[analytics.ML]}, {Name: kindTitles[analytics.Generic]}, {Name: "Kind"}}
	for i, use := range uses {
		all.addRow(use.Name, "", float64(use.Total()), float64(use.Attempts[analytics.ML]), float64(use.Attempts[analytics.Generic]))
		all.Rows[i] = append(all.Rows[i], nameCell(string(use.Kind)))
	}
	c.Lists = []List{all}
	return c
}

func softwareFigure(kind cluster.SoftwareKind, uses []analytics.SoftwareUse, known int) chart.Figure {
	drawn := uses[:min(len(uses), mostSoftwareDrawn)]
	plot := chart.Bars{Of: "Name", Value: chart.Axis{Label: "Attempts"}, Stacked: true, Horizontal: true}
	plot.Series = bothKinds(len(drawn), func(k analytics.Kind, i int) float64 { return float64(drawn[i].Attempts[k]) })
	for _, use := range drawn {
		plot.Categories = append(plot.Categories, use.Name)
	}
	figure := chart.Figure{ID: string(kind) + "s", Plot: plot, Missing: fmt.Sprintf("None of these jobs is known to have used any %s.", kind)}
	if len(uses) > 0 {
		figure.Sentence = fmt.Sprintf("Of %s, the most used is %s, by %s of the attempts whose software is known.",
			kit.Count(len(uses), string(kind)), uses[0].Name, percentWords(percentOf(uses[0].Total(), known)))
	}
	return figure
}
