package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// mostGrowth is what ten times the work may cost: ten times as much, and a fifth more for the noise of two timings.
const mostGrowth = 12

type unit string

const (
	secondsUnit   unit = "seconds"
	bytesUnit     unit = "bytes"
	perSecondUnit unit = "per_second"
)

type quantity struct {
	Value float64 `json:"value"`
	Unit  unit    `json:"unit"`
}

func inSeconds(d time.Duration) quantity { return quantity{d.Seconds(), secondsUnit} }

// String is empty for the zero quantity, which was not measured.
func (q quantity) String() string {
	switch q.Unit {
	case bytesUnit:
		return rounded(q.Value/1e6) + " MB"
	case perSecondUnit:
		return rounded(q.Value) + " a second"
	case secondsUnit:
		if q.Value < 1 {
			return rounded(q.Value*1000) + " ms"
		}
		return rounded(q.Value) + " s"
	}
	return ""
}

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func rounded(value float64) string {
	if value < 100 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0")
	}
	return number(int(math.Round(value)))
}

// percentile is the smallest time that so many in a hundred do not exceed.
func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*percent+99)/100-1]
}

type report struct {
	Machine     machine      `json:"machine"`
	BesideSlurm []comparison `json:"beside_slurm,omitempty"`
	AtScale     []scaling    `json:"at_scale,omitempty"`
	Pages       []pageResult `json:"pages,omitempty"` // at the full size, slowest first
}

type machine struct {
	Cores     int     `json:"cores"`
	Processor string  `json:"processor"`
	Load      float64 `json:"load"` // over the minute before the run
	Allot     string  `json:"allot"`
	Slurm     string  `json:"slurm,omitempty"`
}

// comparison has no Slurm, Lead or Met if Slurm was left out.
type comparison struct {
	Measure string   `json:"measure"`
	Allot   quantity `json:"allot"`
	Slurm   quantity `json:"slurm,omitzero"`
	Profile string   `json:"slurm_profile,omitempty"`
	Bare    quantity `json:"no_scheduler,omitzero"`
	Lead    float64  `json:"lead,omitempty"` // Slurm's time over allot's
	Target  float64  `json:"least_lead"`
	Met     *bool    `json:"met,omitempty"`
}

func (r *report) compare(measure string, target float64, allot time.Duration, slurm slurmResult, bare time.Duration, shown func(time.Duration) quantity) {
	c := comparison{Measure: measure, Allot: shown(allot), Target: target}
	if slurm.profile != "" {
		c.Slurm, c.Profile, c.Lead = shown(slurm.took), slurm.profile, float64(slurm.took)/float64(allot)
		c.Met = new(c.Lead >= target)
	}
	if bare > 0 {
		c.Bare = shown(bare)
	}
	r.BesideSlurm = append(r.BesideSlurm, c)
}

// figure is one result at one scale. Its limit, if it has one, is in the value's unit.
type figure struct {
	measure string
	value   quantity
	limit   float64
}

// scaling meets its target if it stays within its limit, and grows no faster than the work.
type scaling struct {
	Measure string   `json:"measure"`
	Tenth   quantity `json:"tenth"`
	Full    quantity `json:"full"`
	Growth  float64  `json:"growth"`
	Limit   quantity `json:"limit,omitzero"`
	Met     bool     `json:"met"`
}

func scalingOf(tenth, full figure) scaling {
	s := scaling{Measure: full.measure, Tenth: tenth.value, Full: full.value, Growth: full.value.Value / tenth.value.Value}
	if s.Met = s.Growth <= mostGrowth; full.limit > 0 {
		s.Limit, s.Met = quantity{full.limit, full.value.Unit}, s.Met && full.value.Value <= full.limit
	}
	return s
}

// atBothScales runs a test at a tenth of its size, and then at its full size.
func (b *bench) atBothScales(measure func(scale) ([]figure, error)) error {
	tenth, err := measure(b.full.tenth())
	if err != nil {
		return err
	}
	full, err := measure(b.full)
	if err != nil {
		return err
	}
	for i := range full {
		b.report.AtScale = append(b.report.AtScale, scalingOf(tenth[i], full[i]))
	}
	return nil
}

func (r *report) writeMarkdown(out io.Writer) {
	m := r.Machine
	fmt.Fprintf(out, "%s on %d cores of %s, with a load of %.2f beforehand.\n",
		strings.TrimSuffix(m.Allot+" and "+m.Slurm, " and "), m.Cores, m.Processor, m.Load)
	var rows [][]string
	for _, c := range r.BesideSlurm {
		slurm, lead, met := "", "", ""
		if c.Met != nil {
			slurm, lead, met = fmt.Sprintf("%s (%s)", c.Slurm, c.Profile), times(c.Lead), verdict(*c.Met)
		}
		rows = append(rows, []string{c.Measure, c.Allot.String(), slurm, c.Bare.String(), lead, times(c.Target), met})
	}
	writeTable(out, rows, "Measure", "allot", "Slurm (profile)", "No scheduler", "allot's lead", "Target", "Met")
	rows = nil
	for _, s := range r.AtScale {
		rows = append(rows, []string{s.Measure, s.Tenth.String(), s.Full.String(), times(s.Growth), s.Limit.String(), verdict(s.Met)})
	}
	writeTable(out, rows, "Measure", "At a tenth", "At full size", "Growth (at most "+times(mostGrowth)+")", "Limit", "Met")
	rows = nil
	for i, p := range r.Pages {
		if i < 3 || p.P99.Value > slowestPage.Seconds() {
			rows = append(rows, []string{"`" + p.Path + "`", p.Viewer, p.Median.String(), p.P99.String()})
		}
	}
	writeTable(out, rows, "The slowest pages", "Seen by", "Median", "p99")
}

func writeTable(out io.Writer, rows [][]string, header ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(out)
	for _, row := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
	}
}

func times(ratio float64) string { return rounded(ratio) + "×" }

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
