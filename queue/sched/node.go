package sched

import (
	"fmt"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// node is a machine and what runs on it.
type node struct {
	line             timeline
	outdated         bool // line does not show holdings yet
	youngIn, looseIn int  // the last passes that put its young, and all its loose, attempts on the line

	name     cluster.NodeName
	status   *cluster.NodeStatus // nil until its agent first connects
	host     *place.Host         // nil unless it is in the site, and runs jobs
	holdings []holding           // oldest first
	// strays is attempts that the agent has and the server has given up. They could be using anything.
	strays []cluster.AttemptID
	cutOff cluster.CutOff
	load   *cluster.NodeLoad // nil after a change
}

// holding is an attempt's part of a node.
type holding struct {
	attempt *attempt
	share   *cluster.Share
	room    place.Room
	counted bool // it is in the timeline's loose room, and not in its steps
	// The last pass that booked it while too young to be a victim, and until when.
	shownIn    int
	shownUntil instant
}

func (s *Scheduler) node(name cluster.NodeName) *node {
	n := s.nodes[name]
	if n == nil {
		n = &node{name: name}
		s.nodes[name] = n
	}
	return n
}

func (n *node) state() cluster.NodeState {
	if n.status == nil {
		return cluster.NodeDown
	}
	return n.status.State
}

// holding measures a share against the node's hardware as it is now.
func (n *node) holding(a *attempt, share *cluster.Share) holding {
	h := holding{attempt: a, share: share, room: place.Room{Cores: share.Cores, Mem: share.Mem}}
	if n.host == nil {
		return h
	}
	if a.job.Spec.Shape.Exclusive {
		h.room.Cores, h.room.GPUs = max(share.Cores, n.host.Idle.Cores), n.host.Idle.GPUs
	}
	if h.room.Scratch = n.host.ScratchFor(&a.job.Spec.Shape, h.room.Cores); a.job.Spec.Shape.Exclusive {
		return h
	}
	gpus := n.host.Node.Hardware.GPUs
	for _, uuid := range share.GPUs {
		at := slices.IndexFunc(gpus, func(gpu cluster.GPU) bool { return gpu.UUID == uuid })
		if at < 0 {
			// Its GPU is gone or has a new identity, so there is no telling which one it uses.
			h.room.GPUs = n.host.Idle.GPUs
			break
		}
		if model := slices.Index(n.host.Models, gpus[at].Model); model >= 0 && !slices.Contains(n.host.Node.GPUsOut, uuid) {
			h.room.GPUs[model]++
		}
	}
	return h
}

// busyGPUs lists those that no new attempt may have.
func (n *node) busyGPUs() []cluster.GPUUUID {
	busy := slices.Clone(n.host.Node.GPUsOut)
	for i := range n.holdings {
		busy = append(busy, n.holdings[i].share.GPUs...)
	}
	return busy
}

func (s *Scheduler) setNodeState(n *node, state cluster.NodeState) {
	if n.isCutOff() && state != cluster.NodeSilent {
		s.setCutOff(n, time.Time{}, time.Time{})
	}
	n.status.State, n.status.Since = state, s.now
	s.changes.nodes = append(s.changes.nodes, n)
}

// NodeUp takes an agent's report on connecting, and reconciles what runs there. Known is the attempts in its spool.
func (s *Scheduler) NodeUp(now time.Time, name cluster.NodeName, report cluster.NodeReport, known []cluster.AttemptID) error {
	if _, exists := s.layout.site.Nodes[name]; !exists {
		return cluster.NotFoundf("node %s is not in the site: techstaff must add it first", name)
	}
	if err := checkHardware(name, report.Hardware); err != nil {
		return err
	}
	s.now = now
	n := s.node(name)
	if n.status == nil {
		n.status = &cluster.NodeStatus{Name: name}
	}
	restarted := n.status.Report.Epoch != report.Epoch
	n.status.Report = report
	s.setNodeState(n, cluster.NodeUp)
	s.reconcile(n, slices.Compact(slices.Sorted(slices.Values(known))), restarted)
	s.layoutBehind = true
	s.settle()
	return nil
}

func checkHardware(name cluster.NodeName, hardware cluster.Hardware) error {
	if hardware.Cores < 0 || hardware.Mem < 0 || len(hardware.GPUs) > cluster.MaxGPUsInCount {
		return cluster.Invalidf("node %s reports %d cores, %s and %d GPUs, which cannot be right", name, hardware.Cores, hardware.Mem, len(hardware.GPUs))
	}
	seen := map[cluster.GPUUUID]bool{}
	for _, gpu := range hardware.GPUs {
		if seen[gpu.UUID] {
			return cluster.Invalidf("node %s reports two GPUs with the UUID %q", name, gpu.UUID)
		}
		seen[gpu.UUID] = true
	}
	return nil
}

func (s *Scheduler) reconcile(n *node, known []cluster.AttemptID, restarted bool) {
	n.strays = nil
	for _, id := range known {
		a := s.attempts[id]
		stray := a == nil || !a.isOn(n.name)
		if !stray {
			a.confirmed = true
		}
		switch {
		case s.restores.Forgot(id):
			n.strays = append(n.strays, id) // it is someone's work, so it runs on
		case stray:
			n.strays = append(n.strays, id)
			s.changes.kills = append(s.changes.kills, Kill{Node: n.name, Attempt: id})
		case a.Stopping != "":
			s.killShare(a, n.name)
		case a.TimeLimit > place.Shortest(a.job.Spec) || a.Reservation != "" || a.predatesEdit():
			s.changes.extensions = append(s.changes.extensions, a) // the node may have missed one
		}
	}
	for _, h := range slices.Clone(n.holdings) {
		a := h.attempt
		_, isKnown := slices.BinarySearch(known, a.ID)
		switch {
		case isKnown || a.left[n.name]:
		case s.restores.CameFromBackup(a.ID):
			s.loseToRestore(a, n)
		case restarted:
			s.lose(a, n, "restarted")
		case a.Stopping != "":
			if len(a.Shares) == 1 { // its launch never arrived, so it has used nothing
				a.scriptEndedAt = a.StartedAt
			}
			s.leave(a, n.name)
		default:
			s.changes.launches = append(s.changes.launches, a)
		}
	}
}

func (s *Scheduler) forgetStray(name cluster.NodeName, id cluster.AttemptID) {
	if n := s.nodes[name]; n != nil && slices.Contains(n.strays, id) {
		if n.strays = slices.DeleteFunc(n.strays, func(stray cluster.AttemptID) bool { return stray == id }); len(n.strays) == 0 {
			s.relayOut()
		}
	}
}

// NodeGone notes that a node's connection is lost. It is silent, and then down or cut off after Policy.NodeLostAfter.
func (s *Scheduler) NodeGone(now time.Time, name cluster.NodeName) {
	s.now = now
	if n := s.nodes[name]; n != nil && n.state() == cluster.NodeUp {
		s.setNodeState(n, cluster.NodeSilent)
		s.layoutBehind = true
	}
}

// loseAbsentNodes gives up the nodes that have left the site, and whatever is recorded as running on one that is down.
func (s *Scheduler) loseAbsentNodes() {
	for _, n := range cluster.Sorted(s.nodes) {
		switch {
		case s.layout.site.Nodes[n.name].Retired:
			s.retire(n)
		case s.layout.site.Nodes[n.name].Login:
			s.loseAttempts(n, "became a login node")
		case n.host == nil:
			s.loseNode(n, "was removed from the site")
		case n.state() == cluster.NodeDown:
			s.loseNode(n, "went down")
		}
	}
}

// retire leaves a node up for as long as its agent stays connected, so that it takes jobs at once if it is brought back.
func (s *Scheduler) retire(n *node) {
	if n.state() == cluster.NodeUp {
		s.loseAttempts(n, "was retired")
	} else {
		s.loseNode(n, "was retired")
	}
}

func (s *Scheduler) loseNode(n *node, how string) {
	s.loseAttempts(n, how)
	if n.state() != cluster.NodeDown {
		s.setNodeState(n, cluster.NodeDown)
	}
}

func (s *Scheduler) loseAttempts(n *node, how string) {
	for _, h := range slices.Clone(n.holdings) {
		if h.attempt.left[n.name] {
			continue
		}
		if n.state() == cluster.NodeUp {
			n.strays = append(n.strays, h.attempt.ID)
			s.changes.kills = append(s.changes.kills, Kill{Node: n.name, Attempt: h.attempt.ID})
		}
		s.lose(h.attempt, n, how)
	}
}

// leaveWithdrawnGPUs stops the attempts that hold a GPU which is out of service.
func (s *Scheduler) leaveWithdrawnGPUs() {
	for _, n := range s.hosts {
		out := n.host.Node.GPUsOut
		for i := 0; len(out) > 0 && i < len(n.holdings); i++ {
			h := &n.holdings[i]
			if h.attempt.Stopping == "" && slices.ContainsFunc(h.share.GPUs, func(uuid cluster.GPUUUID) bool { return slices.Contains(out, uuid) }) {
				h.attempt.Fault = cluster.FaultGPU
				s.stop(h.attempt, cluster.NodeFail, systemFault(fmt.Sprintf("One of the job's GPUs on node %s was taken out of service while it ran.", n.name)))
			}
		}
	}
}

// lose gives up an attempt for the loss of one of its nodes. What it runs on the others is killed first.
func (s *Scheduler) lose(a *attempt, n *node, how string) {
	// A script fails when one of its other nodes does, long before that node is given up.
	if a.Stopping == "" || a.Stopping == cluster.Failed && a.BatchNode() != n.name {
		a.Fault = ""
		s.markStopping(a, cluster.NodeFail, systemFault(fmt.Sprintf("Node %s %s while the job ran.", n.name, how)))
	}
	s.leave(a, n.name)
}

// loseToRestore gives up an attempt that ended after the backup was taken. Launching it again would run it twice.
func (s *Scheduler) loseToRestore(a *attempt, n *node) {
	if a.Stopping == "" {
		s.markStopping(a, cluster.NodeFail, systemFault("The job ended after the backup that the records were restored from, so its result is lost."))
	}
	s.leave(a, n.name)
}

// holdIfOutdated holds a job that is requeued on the word of a backup alone, since it may have run again meanwhile.
func (s *Scheduler) holdIfOutdated(a *attempt, next cluster.JobState) {
	if next == cluster.Pending && a.job.Hold == cluster.NotHeld && !a.confirmed && s.restores.CameFromBackup(a.ID) {
		a.job.Hold = cluster.HeldAfterRestore
	}
}
