package slurm

import (
	"time"

	"allot/cluster"
	"allot/queue/notices"
	"allot/queue/sched"
	"allot/store"
)

// pollNumber counts the listings that have been asked for.
type pollNumber uint64

// followed is a job, an array or a task that has not ended, or that Slurm still lists.
type followed struct {
	cluster.Job
	parent *followed
	array  *array
	open   []*attempt // more than one only while sacct has yet to say how an earlier one ended

	listedIn pollNumber
	wait     *waiting
	// cancelNote says who cancelled it through allot.
	cancelNote string
	// unseenRun says that it was requeued after a run that no poll saw.
	unseenRun  bool
	restarts   int
	lacksPaths bool
	endTold    bool // to those who asked for mail
	// soughtSince is when sacct was first asked for its end, in vain.
	soughtSince time.Time
}

// slurmRef is how Slurm's commands name a job.
func slurmRef(ref cluster.JobRef) string {
	return cluster.JobRef{Job: ref.Job.Native(), Task: ref.Task}.String()
}

// parts says what a snapshot must work out again.
type parts struct{ loads, waits, standings bool }

var everything = parts{true, true, true}

// mirror is Slurm as the database has it.
type mirror struct {
	store.SlurmLink
	site       *cluster.Site
	users      map[string]cluster.UserName // by Unix account; nil until it is asked for
	laidOutFor *cluster.Site

	layout   layout // without machines until Slurm has answered
	agents   map[cluster.NodeName]cluster.NodeReport
	statuses map[cluster.NodeName]cluster.NodeStatus
	nodes    []cluster.Node
	tariffs  map[cluster.PartitionName]cluster.Tariff
	models   map[string]cluster.GPUModelName // by Slurm's type

	jobs        map[cluster.JobID]*followed // jobs and arrays, by Slurm's id
	attempts    map[cluster.AttemptID]*attempt
	holders     map[cluster.GPUUUID]int // among those
	lastAttempt cluster.AttemptID
	sought      []*followed              // as of the last listing
	sendings    map[string]*sending      // by token
	arrived     map[string]cluster.JobID // those that the poll found before sbatch answered
	teller      notices.Teller

	clocks      map[cluster.GrantName]*cluster.Promise
	lastPromise cluster.PromiseID
	reserved    map[cluster.ReservationName][]cluster.NodeName
	terms       []cluster.ReservedNode

	lines map[uint64]*knownLine
	// listedAt is when the last listing was asked for. It is zero until one has been applied.
	listedAt time.Time
	listed   pollNumber

	stale parts
	view  cluster.Snapshot
}

// restore reads the mirror from the database, which on its first day gets a new site.
func restore(tx *store.Tx, agents map[cluster.NodeName]cluster.NodeReport, now time.Time) (*mirror, error) {
	site, err := tx.SiteOrNew(now)
	if err != nil {
		return nil, err
	}
	m := &mirror{
		site: site, agents: agents, statuses: map[cluster.NodeName]cluster.NodeStatus{},
		jobs: map[cluster.JobID]*followed{}, attempts: map[cluster.AttemptID]*attempt{}, sendings: map[string]*sending{},
		clocks: map[cluster.GrantName]*cluster.Promise{}, lines: map[uint64]*knownLine{}, arrived: map[string]cluster.JobID{},
		holders: map[cluster.GPUUUID]int{},
	}
	for _, read := range []func(*store.Tx, time.Time) error{m.restoreLink, m.restoreNodes, m.restoreJobs, m.restoreSendings, m.restorePromises} {
		if err := read(tx, now); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *mirror) restoreLink(tx *store.Tx, now time.Time) error {
	link, found, err := tx.SlurmLink()
	if m.SlurmLink = link; found || err != nil {
		return err
	}
	if live, err := tx.LiveJobs(); err != nil {
		return err
	} else if len(live) > 0 {
		return cluster.Conflictf("this site has %s in allot's own queue: let them end, or give Slurm's site another data folder", cluster.Count(len(live), "job"))
	}
	since := now.Truncate(time.Second)
	m.SlurmLink = store.SlurmLink{FollowedSince: since, Settled: since}
	return tx.SaveSlurmLink(m.SlurmLink)
}

func (m *mirror) restoreNodes(tx *store.Tx, _ time.Time) error {
	statuses, err := tx.NodeStatuses()
	if err != nil {
		return err
	}
	for _, status := range statuses {
		m.statuses[status.Name] = status
	}
	m.joinNodes()
	m.terms, err = tx.OpenReservedNodes()
	return err
}

func (m *mirror) restoreJobs(tx *store.Tx, now time.Time) (err error) {
	var saved sched.Saved
	if saved.Jobs, err = tx.LiveJobs(); err != nil {
		return err
	}
	if saved.Attempts, err = tx.RunningAttempts(); err != nil {
		return err
	}
	if _, saved.LastAttempt, err = tx.LastIDs(); err != nil {
		return err
	}
	m.lastAttempt, m.teller = saved.LastAttempt, notices.Restore(saved, now)
	byID := make(map[cluster.JobID]*followed, len(saved.Jobs))
	for _, job := range saved.Jobs {
		if job.ArrayID == 0 {
			byID[job.ID] = m.follow(job, nil)
		}
	}
	for _, job := range saved.Jobs {
		if job.ArrayID != 0 {
			byID[job.ID] = m.follow(job, byID[job.ArrayID])
		}
	}
	for _, open := range saved.Attempts {
		if byID[open.Job] == nil { // the job has ended, and sacct has yet to say how an earlier run did
			if byID[open.Job], err = m.followEnded(tx, open.Job, byID); err != nil {
				return err
			}
		}
		m.opened(byID[open.Job], open)
	}
	return nil
}

func (m *mirror) followEnded(tx *store.Tx, id cluster.JobID, byID map[cluster.JobID]*followed) (*followed, error) {
	job, err := tx.Job(id.Ref())
	if err == nil && job.ArrayID != 0 && byID[job.ArrayID] == nil {
		byID[job.ArrayID], err = m.followEnded(tx, job.ArrayID, byID)
	}
	if err != nil {
		return nil, err
	}
	return m.follow(job, byID[job.ArrayID]), nil
}

func (m *mirror) follow(job cluster.Job, parent *followed) *followed {
	f := &followed{Job: job, parent: parent, endTold: job.State.Ended()}
	if job.Array != nil {
		f.array = &array{tasks: map[cluster.TaskIndex]*followed{}}
	}
	if parent != nil {
		parent.array.tasks[job.Task] = f
	} else if present := m.jobs[job.ID.Native()]; present == nil || present.ID < job.ID {
		m.jobs[job.ID.Native()] = f
	}
	return f
}

// each yields every followed job, a task before its array.
func (m *mirror) each(yield func(*followed) bool) {
	for _, f := range m.jobs {
		if f.array != nil {
			for _, task := range f.array.tasks {
				if !yield(task) {
					return
				}
			}
		}
		if !yield(f) {
			return
		}
	}
}

// find is nil for a job that is not followed, and for a task that has not been made.
func (m *mirror) find(ref cluster.JobRef) *followed {
	f := m.jobs[ref.Job.Native()]
	switch {
	case f == nil || f.ID != ref.Job:
		return nil
	case ref.Task == cluster.NoTask:
		return f
	case f.array == nil:
		return nil
	}
	return f.array.tasks[ref.Task]
}

// isListed reports whether the last listing had the job, or the job is newer than it.
func (m *mirror) isListed(f *followed) bool { return f.listedIn > 0 && f.listedIn >= m.listed }
