package sched

import (
	"time"

	"allot/cluster"
	"allot/queue/sched/fairshare"
)

// Saved is the state that a scheduler resumes from.
type Saved struct {
	Site     *cluster.Site
	Nodes    []cluster.NodeStatus
	CutOff   []cluster.CutOff
	Jobs     []cluster.Job     // every job, array and made task that has not ended, by id
	Attempts []cluster.Attempt // the running ones, by id
	// Ended is the ended jobs that the dependencies of Jobs name. For a named array
	// it has the record, and the ended tasks that a task's name or aftercorr needs.
	Ended    []cluster.Job
	Promises []cluster.Promise      // those whose clocks run
	Reserved []cluster.ReservedNode // those without an Until

	// Spent and Usage sum up what has ended; the scheduler adds what still runs. They are what
	// CountAttempt and CountReserved make of every record that ended after HistoryFrom.
	// Spent is this year's hours by the account that was charged: a repo's are not in its facility's entry.
	Spent map[cluster.UsageKey]float64
	Usage map[cluster.Association]fairshare.Usage

	Restores cluster.Restores

	// New ids come after these.
	LastJob     cluster.JobID
	LastAttempt cluster.AttemptID
	LastPromise cluster.PromiseID
}

// fadedAfter is the number of half-lives after which usage is too small to matter.
const fadedAfter = 20

// HistoryFrom returns the instant before which an ended record adds nothing to Spent or Usage. Site must be set.
func (s *Saved) HistoryFrom(now time.Time) time.Time {
	faded := now.Add(-min(fadedAfter*s.Site.Settings.Policy.FairShareHalfLife, cluster.MaxSpan).Duration())
	return cluster.Earlier(faded, yearOf(now, s.Site).starts)
}

// CountAttempt adds an ended attempt to Spent and Usage.
func (s *Saved) CountAttempt(now time.Time, who cluster.Association, a cluster.Attempt) {
	s.spend(usageKey(who.Account, a.Partition, a.Rate), a.Taken(yearOf(now, s.Site).starts, now))
	if s.Usage == nil {
		s.Usage = map[cluster.Association]fairshare.Usage{}
	}
	usage := s.Usage[who]
	usage.Add(a.StartedAt, a.EndedAt, a.ShareRate(), s.Site.Settings.Policy.FairShareHalfLife.Duration())
	s.Usage[who] = usage
}

// CountReserved adds a reservation's ended period on a node to Spent.
func (s *Saved) CountReserved(now time.Time, r cluster.ReservedNode) {
	s.spend(payerOf(r), r.Taken(yearOf(now, s.Site).starts, now))
}

func (s *Saved) spend(key cluster.UsageKey, hours float64) {
	if s.Spent == nil {
		s.Spent = map[cluster.UsageKey]float64{}
	}
	s.Spent[key] += hours
}
