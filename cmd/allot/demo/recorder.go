package demo

import (
	"cmp"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/metrics"
	"allot/portal"
)

const observationsAtOnce = 10_000

// stint is a time for which a node ran the same jobs.
type stint struct {
	cluster.Period
	on   *machine
	load *cluster.NodeLoad
	runs []*run
}

// recorder turns stints into samples on a goroutine of its own, since that takes about as long as playing them.
type recorder struct {
	from, today time.Time
	open        map[*machine]stint
	closed      chan stint
	done        chan error
}

func startRecorder(site *portal.Portal, from, today time.Time) *recorder {
	r := &recorder{from: from, today: today, open: map[*machine]stint{}, closed: make(chan stint, 1<<14), done: make(chan error)}
	go func() { r.done <- r.record(site) }()
	return r
}

// note begins a new stint if a node's load has changed, or its last is long. A node without a load leaves a gap.
func (r *recorder) note(m *machine, load *cluster.NodeLoad, now time.Time) {
	last := r.open[m]
	if last.load == load && now.Sub(last.From) < 7*day {
		return
	}
	if last.Until = now; last.load != nil && now.After(last.From) {
		r.closed <- last
	}
	r.open[m] = stint{cluster.Period{From: now}, m, load, slices.Clone(m.runs)}
}

// finish returns once everything is on disk.
func (r *recorder) finish(now time.Time) error {
	for m := range r.open {
		r.note(m, nil, now)
	}
	close(r.closed)
	return <-r.done
}

// stepAt is far coarser than a real site's, so that a year takes seconds to write.
func (r *recorder) stepAt(at time.Time) time.Duration {
	switch age := r.today.Sub(at); {
	case age < 3*time.Hour:
		return 30 * time.Second
	case age < 2*day:
		return 5 * time.Minute
	case age < 30*day:
		return time.Hour
	}
	return 6 * time.Hour
}

func (r *recorder) record(site *portal.Portal) (err error) {
	var observations []metrics.Observation
	for s := range r.closed {
		if s.From.Before(r.from) {
			s.From = r.from
		}
		for from := s.From; from.Before(s.Until); {
			step := r.stepAt(from)
			until := cluster.Earlier(s.Until, from.Truncate(step).Add(step))
			observations = append(observations, metrics.Observation{
				Node: s.on.node, Hardware: s.load.Hardware, Running: s.load.Running,
				Sample: s.on.sampleOf(s.runs, from.Add(until.Sub(from)/2)), During: cluster.Period{From: from, Until: until},
			})
			from = until
		}
		if len(observations) >= observationsAtOnce {
			err, observations = cmp.Or(err, site.RecordSamples(observations)), observations[:0]
		}
	}
	return cmp.Or(err, site.RecordSamples(observations))
}
