package sched

import (
	"cmp"
	"slices"
	"time"

	"allot/cluster"
)

// FinishShare takes one node's report that its part of an attempt is gone. An attempt
// of several nodes is stopped by the first report, and holds all its shares until the last.
func (s *Scheduler) FinishShare(now time.Time, node cluster.NodeName, outcome cluster.Outcome) {
	a := s.attempts[outcome.Attempt]
	if a == nil || len(a.Shares) == 1 {
		s.Finish(now, node, outcome)
		return
	}
	if s.now = now; !a.isOn(node) {
		s.forgetStray(node, a.ID)
		return
	}
	if node == a.BatchNode() && outcome.ExitCode != nil {
		a.takeScriptsEnd(outcome, now)
		a.scriptEndedAt = a.endOf(outcome, now)
		s.attemptChanged(a)
	}
	state, note := judgeOutcome(a, node, outcome)
	if a.givesWayTo(state, node, outcome, now) {
		a.Stopping = ""
	}
	if a.noteFault(outcome); a.Stopping == "" {
		s.markStopping(a, state, note)
	}
	s.leave(a, node)
	s.settle()
}

// givesWayTo reports whether an outcome explains an attempt's end better than what is known. Reports come in any
// order, and a script usually fails first when another of its nodes does.
func (a *attempt) givesWayTo(state cluster.JobState, node cluster.NodeName, outcome cluster.Outcome, now time.Time) bool {
	switch {
	case a.Stopping == cluster.Cancelled || a.Stopping == cluster.Preempted || a.Stopping == cluster.NodeFail:
		return false
	case state == cluster.NodeFail: // only a faulty GPU casts doubt on a script that completed
		return a.Stopping != cluster.Completed || outcome.Fault == cluster.FaultGPU
	case state == cluster.OutOfMemory:
		return a.Stopping != cluster.OutOfMemory
	}
	// While the server was away, another node ran on to the limit after the script had ended.
	return a.Stopping == cluster.Timeout && node == a.BatchNode() && outcome.Cause == cluster.EndExited &&
		a.endOf(outcome, now).Before(a.StartedAt.Add(a.TimeLimit.Duration()))
}

// isOn reports whether a node may still run a part of the attempt.
func (a *attempt) isOn(node cluster.NodeName) bool {
	return !a.left[node] && slices.ContainsFunc(a.Shares, func(share cluster.Share) bool { return share.Node == node })
}

// leave notes that nothing of a stopping attempt runs on a node any more, and ends it if that was the last.
func (s *Scheduler) leave(a *attempt, node cluster.NodeName) {
	if a.left == nil {
		a.left = map[cluster.NodeName]bool{}
	}
	if a.left[node] = true; len(a.left) == len(a.Shares) {
		s.end(a, a.Stopping, a.Note, cmp.Or(a.scriptEndedAt, s.now))
	} else if node == a.BatchNode() || len(a.left) == 1 {
		s.killShares(a)
	}
}

func (s *Scheduler) killShares(a *attempt) {
	for _, share := range a.Shares {
		s.killShare(a, share.Node)
	}
}

// killShare stops the script's node first, whose srun passes the signal on, so that tasks everywhere have their grace.
// Only a preemption goes to all nodes at once, since each sends the job's own signal.
func (s *Scheduler) killShare(a *attempt, node cluster.NodeName) {
	switch {
	case a.left[node]:
	case node == a.BatchNode():
		s.kill(a)
	case a.left[a.BatchNode()]:
		s.changes.kills = append(s.changes.kills, Kill{Node: node, Attempt: a.ID})
	case a.Stopping == cluster.Preempted:
		s.changes.kills = append(s.changes.kills, Kill{
			Node: node, Attempt: a.ID, Signal: s.layout.site.Settings.Policy.PreemptSignal, Grace: max(0, cluster.SpanOf(a.stopsAt.Sub(s.now))),
		})
	}
}
