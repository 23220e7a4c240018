package demo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"allot/cluster"
	"allot/portal"
)

// How busy people are, against the average, in each hour of the day and on each day from Sunday.
var (
	hourly = [24]float64{0.5, 0.35, 0.2, 0.15, 0.1, 0.1, 0.2, 0.4, 0.8, 1.4, 1.8, 1.9, 1.4, 1.6, 2, 2, 1.9, 1.6, 1.1, 0.8, 0.8, 0.85, 0.8, 0.65}
	weekly = [7]float64{0.5, 1.2, 1.25, 1.2, 1.2, 1.15, 0.5}
)

const (
	// busiest bounds workload.pace.
	busiest = 2 * 1.25 * deadlineRush
	// deadlineRush is the pace in the week before a conference's deadline, which comes every quarter.
	deadlineRush = 1.6
	// classEvery is the mean time between the class's jobs, which keep the queue moving while someone watches.
	classEvery = 14 * time.Second
	classLead  = 10 * time.Minute
)

// arrival is a job that someone submits.
type arrival struct {
	at   time.Time
	user cluster.UserName
	portal.Draft
}

// workload makes up arrivals, in order and without end.
type workload struct {
	random  *rand.Rand
	zone    *time.Location
	today   time.Time
	daily   float64 // of all the labs' routines
	class   cluster.ReservationName
	labsAt  time.Time
	classAt time.Time
}

func newWorkload(d dice, zone *time.Location, from, today time.Time) *workload {
	w := &workload{random: d.named("workload").stream(), zone: zone, today: today, labsAt: from, classAt: today.Add(-classLead)}
	for _, l := range labs {
		for _, r := range l.work {
			w.daily += r.daily
		}
	}
	return w
}

func (w *workload) nextAt() time.Time { return cluster.Earlier(w.labsAt, w.classAt) }

// take returns the arrival at nextAt.
func (w *workload) take() arrival {
	if at := w.classAt; at.Before(w.labsAt) {
		w.classAt = at.Add(w.gap(classEvery))
		a := w.submission(at, classroom, w.random.IntN(classroom.students), exercise)
		a.Options = append(a.Options, "--reservation="+string(w.class))
		return a
	}
	at := w.labsAt
	// Thinning a Poisson process at the busiest pace gives one whose rate follows the clock.
	for kept := false; !kept; kept = w.random.Float64()*busiest < w.pace(w.labsAt) {
		w.labsAt = w.labsAt.Add(w.gap(time.Duration(float64(day) / w.daily / busiest)))
	}
	l, h := w.routine()
	keenness := w.random.Float64()
	return w.submission(at, l, int(keenness*keenness*float64(l.students+1)), h)
}

func (w *workload) gap(mean time.Duration) time.Duration {
	return time.Duration(w.random.ExpFloat64() * float64(mean)).Truncate(time.Second)
}

// pace grows through the year, as the institute does.
func (w *workload) pace(at time.Time) float64 {
	local, daysAgo := at.In(w.zone), max(0, int(w.today.Sub(at)/day))
	pace := hourly[local.Hour()] * weekly[local.Weekday()] * (1 - 0.4*float64(daysAgo)/MaxDays)
	if (daysAgo+45)%91 < 7 {
		pace *= deadlineRush
	}
	return pace
}

func (w *workload) routine() (lab, *habit) {
	for left := w.random.Float64() * w.daily; ; {
		for _, l := range labs {
			for _, r := range l.work {
				if left -= r.daily; left <= 0 {
					return l, r.habit
				}
			}
		}
	}
}

func (w *workload) submission(at time.Time, l lab, member int, h *habit) arrival {
	r := w.random
	options := append(strings.Fields(h.options), "--time="+pick(r, h.limits))
	if h.nodes != nil {
		options = append(options, fmt.Sprint("--nodes=", pick(r, h.nodes)))
	}
	if h.tasks != nil {
		options = append(options, fmt.Sprint("--array=1-", pick(r, h.tasks), "%12"))
	}
	switch {
	case h.gpus == nil:
		options = append(options, "--partition=cpu", fmt.Sprint("--cpus-per-task=", h.cores))
	case r.Float64() < h.picky:
		options = append(options, fmt.Sprint("--gpus-per-node=", l.model, ":", pick(r, h.gpus)))
	default:
		options = append(options, fmt.Sprint("--gpus-per-node=", pick(r, h.gpus)))
	}
	return arrival{at, l.members()[member], portal.Draft{Script: h.script(), ScriptName: h.name + ".sh", Options: options}}
}
