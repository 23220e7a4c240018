package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// attempt is a run that still holds resources.
type attempt struct {
	cluster.Attempt
	job       *job
	stopsAt   time.Time           // when it should be gone, if it is Stopping
	shareRate float64             // that its association's usage counts it at
	chosenIn  int                 // the last pass that chose it as a victim
	shown     *cluster.RunningJob // nil after a change
	confirmed bool                // a node has listed it since the server started

	// Of a stopping attempt with several nodes. Neither is stored: after a restart, each node says what it still holds.
	left          map[cluster.NodeName]bool // nothing of it runs on these
	scriptEndedAt time.Time
}

func (a *attempt) view() *cluster.RunningJob {
	if a.shown == nil {
		a.shown = &cluster.RunningJob{Job: a.job.Job, Attempt: a.Attempt}
	}
	return a.shown
}

// dueAt returns when the attempt should be gone.
func (a *attempt) dueAt() instant {
	due := instantOf(a.StartedAt) + lengthOf(a.TimeLimit)
	if a.Stopping != "" {
		due = min(due, instantOf(a.stopsAt))
	}
	return due
}

// releaseAt returns when the plan expects the attempt's resources back, always after now.
// One that is overdue is given twice as long each time, so that a stuck one stops holding up the jobs planned after it.
func (a *attempt) releaseAt(now instant) instant {
	due := a.dueAt()
	at := due
	for extra := second; at <= now; extra *= 2 {
		at = due + extra
	}
	return at
}

// start runs a job, or an array's next task, in a slot that begins now.
func (s *Scheduler) start(j *job, at *slot) {
	waited, claims := j.ID, physical(at.claims)
	if j.array != nil {
		j = s.makeNextTask(j)
	}
	s.lastAttempt++
	j.Attempts++
	a := &attempt{job: j, Attempt: cluster.Attempt{
		ID: s.lastAttempt, Job: j.ID, Number: j.Attempts, Partition: at.route.partition,
		Stance: at.route.stance.named(), Grant: at.route.grant, Reservation: at.route.reservation, Override: at.route.override, TimeLimit: at.limit,
		Rate: place.Price(s.layout.tariffs[at.route.partition], claims), State: cluster.Running, StartedAt: s.now,
		QOS: j.Spec.QOS, UsageFactor: s.layout.site.QOS[j.Spec.QOS].UsageFactor,
	}}
	if a.Reservation != "" {
		a.Grant = s.layout.reservation(a.Reservation).Grant
	}
	for i := range claims {
		claim := &claims[i]
		a.Shares = append(a.Shares, claim.Share(s.hosts[claim.Host.Index].busyGPUs()))
	}
	j.StartedAt, j.ExitCode, j.Note, j.Requeued = s.now, nil, "", false
	s.setState(j, cluster.Running)
	s.occupy(a)
	s.attemptChanged(a)
	s.changes.launches = append(s.changes.launches, a)
	s.recordWait(waited, a, at)
}

// physical cuts claims on whole over-committed nodes down to the cores that exist.
func physical(claims []place.Claim) []place.Claim {
	claims = slices.Clone(claims)
	for i := range claims {
		claims[i].Room.Cores = min(claims[i].Room.Cores, claims[i].Host.Node.Hardware.Cores)
	}
	return claims
}

func (s *Scheduler) occupy(a *attempt) {
	s.attempts[a.ID], a.job.attempt = a, a
	s.countRunning(a, 1)
	s.startCharging(a)
	if a.isLoose() {
		s.loose++
	}
	for i := range a.Shares {
		n := s.node(a.Shares[i].Node)
		n.holdings = append(n.holdings, n.holding(a, &a.Shares[i]))
	}
}

// stop asks for an attempt's processes to be killed. It ends in the given state once they are gone.
func (s *Scheduler) stop(a *attempt, state cluster.JobState, note string) {
	if a.Stopping != cluster.Cancelled && a.Stopping != cluster.Completed && a.Stopping != state {
		s.markStopping(a, state, note)
	}
	s.killShares(a)
}

func (s *Scheduler) markStopping(a *attempt, state cluster.JobState, note string) {
	a.Stopping, a.Note, a.job.Note = state, note, note
	a.stopsAt = s.dueToStop(&a.Attempt)
	s.attemptChanged(a)
	s.jobChanged(a.job)
	s.plan.loosen()
}

// Finish takes a report that an attempt's processes are gone from all its nodes; see FinishShare.
// Unless the attempt runs and node is its batch node, it only lets the node take jobs again.
func (s *Scheduler) Finish(now time.Time, node cluster.NodeName, outcome cluster.Outcome) {
	s.now = now
	a := s.attempts[outcome.Attempt]
	if a == nil || a.BatchNode() != node {
		s.forgetStray(node, outcome.Attempt)
		return
	}
	a.takeScriptsEnd(outcome, now)
	a.noteFault(outcome)
	state, note := judgeOutcome(a, node, outcome)
	s.end(a, state, note, a.endOf(outcome, now))
	s.settle()
}

// longestLaunch is how much longer than its run an attempt may last on record: the launch's way to the node.
// It is less than the least step of the clock that the queue notices.
const longestLaunch = 5 * time.Second

// endOf takes the node's word for when an attempt ended, unless its running time shows that a clock is off or has been set.
// After the server's was set back, the end can be later than now.
func (a *attempt) endOf(outcome cluster.Outcome, now time.Time) time.Time {
	said, timed := cluster.Earlier(outcome.EndedAt, now), a.StartedAt.Add(outcome.Ran)
	if outcome.Ran > 0 && (said.Before(timed) || said.Sub(timed) > longestLaunch) {
		return timed
	}
	return said
}

func (a *attempt) takeScriptsEnd(outcome cluster.Outcome, now time.Time) {
	a.ExitCode = outcome.ExitCode
	if a.Stopping == cluster.Preempted && a.endOf(outcome, now).Before(a.Preemption.At) && outcome.Cause == cluster.EndExited {
		a.Stopping = "" // it had ended by itself before the signal
	}
}

func judgeOutcome(a *attempt, node cluster.NodeName, outcome cluster.Outcome) (cluster.JobState, string) {
	detail := sentence(outcome.Detail)
	switch code := outcome.ExitCode; {
	case outcome.Cause == cluster.EndTimeLimit:
		return cluster.Timeout, strings.TrimSpace(fmt.Sprintf("The job reached its time limit of %s. %s", a.TimeLimit, detail))
	case outcome.Cause == cluster.EndOutOfMemory:
		return cluster.OutOfMemory, strings.TrimSpace("The job ran out of memory. " + detail)
	case outcome.Cause == cluster.EndKilled:
		return cluster.Cancelled, fmt.Sprintf("The job was stopped on node %s.", node)
	case outcome.Cause == cluster.EndBadLaunch:
		return cluster.Failed, cmp.Or(detail, "The job could not start as it was submitted.")
	case outcome.Cause != cluster.EndExited:
		return cluster.NodeFail, systemFault(fmt.Sprintf("Node %s could not run the job. %s", node, detail))
	case code == nil:
		return cluster.Failed, strings.TrimSpace("The job's script ended without an exit code. " + detail)
	case *code == 0:
		return cluster.Completed, detail
	default:
		return cluster.Failed, strings.TrimSpace(fmt.Sprintf("The job's script exited with code %d. %s", *code, detail))
	}
}

func sentence(text string) string {
	if text = strings.TrimRight(text, ". \n"); text == "" {
		return ""
	}
	letters := []rune(text)
	return strings.ToUpper(string(letters[0])) + string(letters[1:]) + "."
}

func systemFault(what string) string {
	return strings.TrimSpace(what) + " This is the system's problem, and the attempt is free."
}

// end frees what an attempt holds, and ends or requeues its job. One that was told to stop ends as it was told.
func (s *Scheduler) end(a *attempt, state cluster.JobState, note string, at time.Time) {
	if a.Stopping != "" {
		state, note = a.Stopping, a.Note
	}
	if at.Before(a.StartedAt) {
		at = a.StartedAt
	}
	j := a.job
	askedAgain := state == cluster.Failed && a.ExitCode != nil && *a.ExitCode == cluster.RequeueExitCode && !j.Spec.NoRequeue
	if askedAgain {
		note = fmt.Sprintf("The job asked to run again, by exiting with code %d.", cluster.RequeueExitCode)
	}
	if a.State, a.Stopping, a.Note, a.EndedAt = state, "", note, at; j.Requeued && state == cluster.Cancelled {
		a.State = cluster.Requeued
	}
	s.vacate(a)

	j.ExitCode, j.Note = a.ExitCode, note
	if state == cluster.NodeFail {
		j.SystemFailures++
	}
	state = s.afterAttempt(j, state, askedAgain, at)
	s.holdIfOutdated(a, state)
	s.setState(j, state)
}

// afterAttempt returns the state that a job goes to once an attempt has ended in one.
func (s *Scheduler) afterAttempt(j *job, state cluster.JobState, askedAgain bool, at time.Time) cluster.JobState {
	switch {
	case askedAgain || j.Requeued && state != cluster.Preempted && state != cluster.NodeFail:
		state, j.QueuedAt = cluster.Pending, s.now
	case j.mayRetry(state):
		state = j.retry(s.now)
	case state != cluster.NodeFail && state != cluster.Preempted || j.Spec.NoRequeue:
		j.EndedAt = at
	case state == cluster.NodeFail && j.SystemFailures >= cluster.MaxSystemFailures:
		state, j.Hold = cluster.Pending, cluster.HeldAfterFailures
		j.Note += fmt.Sprintf(" The job is held after %d such failures.", j.SystemFailures)
	default:
		state = cluster.Pending
		j.Note += " The job is back in the queue, in its old place."
	}
	return state
}

func (s *Scheduler) vacate(a *attempt) {
	delete(s.attempts, a.ID)
	a.job.attempt = nil
	s.countRunning(a, -1)
	s.stopCharging(a)
	if a.isLoose() {
		s.loose--
	}
	for _, share := range a.Shares {
		n := s.node(share.Node)
		n.holdings = slices.DeleteFunc(n.holdings, func(h holding) bool { return h.attempt == a })
	}
	s.attemptChanged(a)
	s.plan.loosen()
}
