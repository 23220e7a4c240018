package analyses

import (
	"fmt"
	"time"

	"allot/cluster/analytics"
	"allot/views/chart"
	"allot/views/kit"
)

var weekdays = []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}

func weekdayWords(day int) string { return time.Weekday((day + 1) % 7).String() }

func hoursOfDay() (names []string) {
	for hour := range 24 {
		names = append(names, fmt.Sprintf("%02d", hour))
	}
	return names
}

func hourWords(hour int) string { return fmt.Sprintf("%02d:00 and %02d:00", hour, hour+1) }

// Arrivals shows when jobs were submitted.
func Arrivals(r Runs) Content {
	a := r.Arrivals(r.Zone)
	var byHour analytics.ByKind[[24]int]
	var byDay analytics.ByKind[[7]int]
	for kind, week := range a.Week {
		for day, hours := range week {
			for hour, n := range hours {
				byHour[kind][hour] += n
				byDay[kind][day] += n
			}
		}
	}
	share := func(kind analytics.Kind, n int) float64 { return percentOf(n, sum(byDay[kind][:])) }
	ofKind := func(sentence func(analytics.Kind) string) string {
		return ofEachKind(func(kind analytics.Kind) string {
			if sum(byDay[kind][:]) == 0 {
				return ""
			}
			return sentence(kind)
		})
	}
	axis := chart.Axis{Label: "Share of each kind's jobs", Unit: chart.Percent}
	return Content{Figures: []chart.Figure{
		r.overTime(a),
		r.weekGrid(a),
		{
			ID: "by-hour", Title: "By hour of the day (" + r.Zone.String() + ")",
			Plot: chart.Bars{Of: "Hour", Categories: hoursOfDay(), Value: axis, Series: bothKinds(24, func(k analytics.Kind, hour int) float64 { return share(k, byHour[k][hour]) })},
			Sentence: ofKind(func(k analytics.Kind) string {
				peak := placeOfMax(byHour[k][:])
				return fmt.Sprintf("%s peak between %s, with %s of them.", kindTitles[k], hourWords(peak), percentWords(share(k, byHour[k][peak])))
			}),
		},
		{
			ID: "by-weekday", Title: "By weekday",
			Plot: chart.Bars{Of: "Weekday", Categories: weekdays, Value: axis, Series: bothKinds(7, func(k analytics.Kind, day int) float64 { return share(k, byDay[k][day]) })},
			Sentence: ofKind(func(k analytics.Kind) string {
				return fmt.Sprintf("%s peak on %s, and %s come at the weekend.", kindTitles[k], weekdayWords(placeOfMax(byDay[k][:])), percentWords(share(k, sum(byDay[k][5:]))))
			}),
		},
	}}
}

func (r Runs) overTime(a analytics.Arrivals) chart.Figure {
	plot := chart.Lines{X: chart.Axis{Unit: chart.Instant, Zone: r.Zone}, Y: chart.Axis{Label: "Jobs in each " + string(a.Step)}}
	totals := make([]int, len(a.Starts))
	for _, kind := range analytics.Kinds {
		line := chart.Line{Name: kindTitles[kind], Colour: kindColours[kind]}
		for i, start := range a.Starts {
			line.Points = append(line.Points, chart.Point{X: float64(start.Unix()), Y: float64(a.OverTime[i][kind])})
			totals[i] += a.OverTime[i][kind]
		}
		plot.Series = append(plot.Series, line)
	}
	busiest := placeOfMax(totals)
	layout := map[analytics.Step]string{
		analytics.Hourly: "that from 15:04 on 2 Jan 2006", analytics.Daily: "2 Jan 2006", analytics.Weekly: "that of 2 Jan 2006", analytics.Monthly: "January 2006",
	}[a.Step]
	return chart.Figure{ID: "over-time", Title: "Jobs submitted over time", Plot: plot, Sentence: fmt.Sprintf("The busiest %s was %s, with %s; the mean is %s.",
		a.Step, a.Starts[busiest].In(r.Zone).Format(layout), kit.Count(totals[busiest], "job"), chart.Plain.Format(float64(sum(totals))/float64(len(totals))))}
}

func (r Runs) weekGrid(a analytics.Arrivals) chart.Figure {
	plot := chart.Grid{Of: "Weekday", Rows: weekdays, Columns: hoursOfDay(), Value: chart.Axis{Label: "Jobs"}}
	cells := make([]float64, 0, 7*24)
	for day := range weekdays {
		for hour := range 24 {
			cells = append(cells, float64(a.Week[analytics.ML][day][hour]+a.Week[analytics.Generic][day][hour]))
		}
		plot.Values = append(plot.Values, cells[24*day:])
	}
	peak := placeOfMax(cells)
	day, hour := peak/24, peak%24
	return chart.Figure{ID: "week", Title: "Through the week (" + r.Zone.String() + ")", Plot: plot, Sentence: fmt.Sprintf("Most came on %ss between %s: %s and %s.",
		weekdayWords(day), hourWords(hour), kit.Count(a.Week[analytics.ML][day][hour], "ML job"), kit.Count(a.Week[analytics.Generic][day][hour], "generic job"))}
}

// Failures shows whether jobs that are submitted at some hours go wrong more often.
func Failures(r Runs) Content {
	f := r.Failures(r.Zone)
	hour := "Hour of submission (" + r.Zone.String() + ")"
	failed := bothKinds(24, func(k analytics.Kind, hour int) float64 { return float64(f.Failed[k][hour]) })
	rates := bothKinds(24, func(k analytics.Kind, hour int) float64 { return percentOf(f.Failed[k][hour], f.Submitted[k][hour]) })
	return Content{
		Notes: []string{"A job went wrong if it failed, ran out of time or memory, or lost its node. One that was cancelled or preempted did not."},
		Figures: []chart.Figure{
			{
				ID: "failed", Title: "Failures by hour",
				Plot: chart.Bars{Of: hour, Categories: hoursOfDay(), Value: chart.Axis{Label: "Submissions that went wrong"}, Series: failed, Stacked: true},
				Sentence: ofEachKind(func(k analytics.Kind) string {
					switch total, peak := sum(f.Failed[k][:]), placeOfMax(f.Failed[k][:]); {
					case total > 0:
						return fmt.Sprintf("%s had %s, most often when submitted between %s.", kindTitles[k], kit.Count(total, "failure"), hourWords(peak))
					case sum(f.Submitted[k][:]) > 0:
						return kindTitles[k] + " had no failures."
					}
					return ""
				}),
			},
			{
				ID: "failure-rate", Title: "Failure rate by hour",
				Plot: chart.Bars{Of: hour, Categories: hoursOfDay(), Value: chart.Axis{Label: "Share of that hour's submissions", Unit: chart.Percent}, Series: rates},
				Sentence: "Over the whole day, " + ofBothKinds(func(k analytics.Kind) string {
					total := sum(f.Submitted[k][:])
					return kit.If(total > 0, percentWords(percentOf(sum(f.Failed[k][:]), total))+" of "+kindWords[k]+" submissions")
				}) + " went wrong.",
			},
		},
	}
}
