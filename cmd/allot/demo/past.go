package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"allot/agent/protocol"
	"allot/cluster"
	"allot/portal"
	"allot/queue"
	"allot/queue/sbatch"
	"allot/queue/sched"
	"allot/store"
)

const (
	// stretch is the most that is played in one transaction. The longer it is, the more jobs are written once, as ended.
	stretch = 14 * day
	// patience is how many of their jobs someone lets wait before they stop submitting more.
	patience = 3
	// secondThoughts is the chance that someone cancels a job.
	secondThoughts = 0.09
	// measuredFromSamples is how far back the portal sums up attempts itself. For a whole year that would take too long.
	measuredFromSamples = 2 * day
)

// past plays the institute's year.
type past struct {
	Options
	Institute
	*portal.Portal
	store    *store.Store
	queue    *queue.Queue
	recorder *recorder
	seed     dice
	clock    atomic.Int64 // the queue's loop reads it too

	resolved map[string]*sbatch.Resolved
	waiting  map[cluster.JobID]cluster.UserName
	batches  map[cluster.JobID]*cluster.Batch
	cancels  []cancellation // by time
	ended    []endedRun     // whose figures are yet to be saved
	played   int
}

type cancellation struct {
	at   time.Time
	job  cluster.JobID
	user cluster.UserName
}

type endedRun struct {
	*run
	on *machine
}

func (p *past) now() time.Time { return time.Unix(p.clock.Load(), 0).UTC() }

func (p *past) setClock(to time.Time) { p.clock.Store(max(p.clock.Load(), to.Unix())) }

func (p *past) playUntil(ctx context.Context, end time.Time) error {
	for p.now().Before(end) {
		until := cluster.Earlier(end, p.now().Add(stretch))
		err := p.queue.Drive(ctx, func(s *sched.Scheduler, tx *store.Tx) error { return p.play(s, tx, until) })
		if err := cmp.Or(err, p.store.Write(ctx, p.saveFigures)); err != nil {
			return err
		}
	}
	return nil
}

// play goes from event to event.
func (p *past) play(s *sched.Scheduler, tx *store.Tx, until time.Time) error {
	s.RankEvery(time.Hour)
	for p.follow(s.Snapshot()); p.now().Before(until); p.follow(s.Snapshot()) {
		p.setClock(cluster.Earlier(until, p.nextEvent(s)))
		now := p.now()
		for _, m := range p.machines {
			for _, r := range m.takeEnded(now) {
				s.FinishShare(now, m.node, cluster.Outcome(m.outcome(r)))
				p.ended = append(p.ended, endedRun{r, m})
			}
		}
		for ; len(p.cancels) > 0 && !p.cancels[0].at.After(now); p.cancels = p.cancels[1:] {
			c := p.cancels[0]
			_ = s.Cancel(now, c.job.Ref(), "Cancelled by "+string(c.user)+".") // it refuses one that has ended
			delete(p.waiting, c.job)
		}
		for !p.workload.nextAt().After(now) {
			if err := p.submit(s, tx, p.workload.take()); err != nil {
				return err
			}
		}
		s.Plan(now)
	}
	return nil
}

func (p *past) nextEvent(s *sched.Scheduler) time.Time {
	next := p.workload.nextAt()
	if deadline, set := s.NextDeadline(); set {
		next = cluster.Earlier(next, deadline.Add(time.Second-1)) // the clock counts whole seconds
	}
	if len(p.cancels) > 0 {
		next = cluster.Earlier(next, p.cancels[0].at)
	}
	for _, m := range p.machines {
		next = cluster.Earlier(next, m.nextEnd())
	}
	return next
}

// follow has the nodes do what the scheduler has decided.
func (p *past) follow(snapshot *cluster.Snapshot) {
	now := p.now()
	for _, m := range p.machines {
		load, found := snapshot.Load(m.node)
		if !found || m.off {
			p.recorder.note(m, nil, now)
			continue
		}
		m.runs = slices.DeleteFunc(m.runs, func(r *run) bool {
			return r.over && !slices.ContainsFunc(load.Running, func(j *cluster.RunningJob) bool { return j.Attempt.ID == r.attempt })
		})
		for _, running := range load.Running {
			if m.find(running.Attempt.ID) == nil {
				p.launch(m, running)
			}
			if stopping := running.Attempt.Stopping; stopping == cluster.Preempted {
				m.find(running.Attempt.ID).stop(now.Add(checkpointing))
			} else if stopping != "" {
				m.find(running.Attempt.ID).stop(now)
			}
		}
		p.recorder.note(m, load, now)
	}
}

func (p *past) launch(m *machine, running *cluster.RunningJob) {
	id := running.Job.SubmissionID()
	delete(p.waiting, id)
	launch := cluster.Launch{Job: running.Job, Attempt: running.Attempt, Batch: *p.batches[id]}
	if running.Attempt.BatchNode() == m.node {
		m.start(protocol.LaunchOf(launch), true, running.Attempt.StartedAt)
		p.played++
	} else {
		m.start(protocol.JoinOf(launch, running.ShareOn(m.node)), false, running.Attempt.StartedAt)
	}
}

func (p *past) submit(s *sched.Scheduler, tx *store.Tx, a arrival) error {
	waiting := 0
	for _, user := range p.waiting {
		if user == a.user {
			waiting++
		}
	}
	if waiting >= patience {
		return nil
	}
	now := p.now()
	resolved, err := p.resolve(s, a)
	if cluster.KindOf(err) == cluster.KindInvalid {
		return nil // it asks for more nodes of a kind than the institute has yet
	} else if err != nil {
		return err
	}
	id, err := s.Submit(now, a.user, resolved.Spec, nil)
	if err != nil {
		return err
	}
	p.waiting[id], p.batches[id] = a.user, &resolved.Batch
	if mind := p.seed.named("cancel").with(int64(id)).stream(); mind.Float64() < secondThoughts {
		c := cancellation{now.Add(time.Duration(around(mind, float64(40*time.Minute), 1.8))).Truncate(time.Second), id, a.user}
		i, _ := slices.BinarySearchFunc(p.cancels, c, func(a, b cancellation) int { return a.at.Compare(b.at) })
		p.cancels = slices.Insert(p.cancels, i, c)
	}
	return tx.AddSubmission(id, cluster.Submission{User: a.user, Spec: resolved.Spec, Batch: resolved.Batch, Recipe: resolved.Recipe})
}

// resolve reads a script and its options once for each person, since people repeat themselves.
func (p *past) resolve(s *sched.Scheduler, a arrival) (*sbatch.Resolved, error) {
	key := fmt.Sprint(a.user, a.ScriptName, a.Options)
	if resolved, known := p.resolved[key]; known {
		return resolved, nil
	}
	request, err := sbatch.Parse(a.Draft)
	if err != nil {
		return nil, err
	}
	snapshot := s.Snapshot()
	resolved, err := request.Resolve(sbatch.Target{Site: snapshot.Site, Nodes: snapshot.Nodes, User: a.user, Now: p.now(), Standings: snapshot.Standings})
	if err == nil {
		resolved.Recipe, err = sbatch.RecipeOf(a.Draft)
		p.resolved[key] = &resolved
	}
	return &resolved, err
}

// saveFigures follows the transaction that wrote their attempts.
func (p *past) saveFigures(tx *store.Tx) (err error) {
	for _, e := range p.ended {
		for _, usage := range e.on.gpuUsage(e.run, e.endsAt()) {
			err = cmp.Or(err, tx.SaveGPUUsage(e.on.node, usage))
		}
		if e.nodes == 0 {
			continue
		}
		if err = cmp.Or(err, tx.AddSoftware(e.attempt, e.habit.software)); p.Options.Now.Sub(e.endsAt()) > measuredFromSamples {
			err = cmp.Or(err, tx.SaveMeasured(e.attempt, e.on.measured(e.run)))
		}
	}
	p.ended = nil
	return err
}
