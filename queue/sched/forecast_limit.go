package sched

import "slices"

// limitedStart is a protected start of a job whose user has a limit.
type limitedStart struct {
	job    *job
	at     *slot
	counts bool // against the limit
}

// pushOut takes away the starts for which a user's limit has no place once a trial has a protected start before theirs.
// A job keeps that place in its later stances, where it may start at once. Call restore after its turn.
func (f *forecaster) pushOut(t *trial) (restore func()) {
	l, later := *t.job.limit, f.limited[t.limitedAhead:]
	all, out := f.planned[t.job.limit], map[*job]bool{}
	l.planned, l.plannedGPUs = all.jobs, all.gpus
	for _, start := range slices.Backward(later) {
		if start.counts && start.job.limit == t.job.limit && (l.room() < 1 || l.gpusLeft() < gpusOf(t.best.claims)) {
			out[start.job], l.planned, l.plannedGPUs = true, l.planned-1, l.plannedGPUs-gpusOf(start.at.claims)
		}
	}
	each := func(change func(*slot)) {
		for _, start := range later {
			if out[start.job] && start.at.booked && start.at.layout == f.layout {
				change(start.at)
			}
		}
	}
	each(f.unbook)
	f.planned[t.job.limit] = tally{l.planned, l.plannedGPUs}
	return func() {
		each(f.book)
		f.planned[t.job.limit] = all
	}
}
