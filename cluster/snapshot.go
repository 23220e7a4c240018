package cluster

import (
	"slices"
	"strings"
	"time"
)

// WaitCode is the kind of thing that a pending job waits for.
type WaitCode string

// What jobs wait for.
const (
	WaitHeld            WaitCode = "held"
	WaitBegin           WaitCode = "begin" // its own time, or its grant's first day
	WaitDependency      WaitCode = "dependency"
	WaitDependencyNever WaitCode = "dependency_never"
	WaitLimit           WaitCode = "limit"       // an array's or a QOS's limit on what runs at once
	WaitResources       WaitCode = "resources"   // what it needs is busy
	WaitPriority        WaitCode = "priority"    // it is behind other jobs
	WaitNodesDown       WaitCode = "nodes_down"  // it fits only with nodes or GPUs that are down, drained or out of service
	WaitImpossible      WaitCode = "impossible"  // the cluster has changed, and it no longer fits at all
	WaitPreempting      WaitCode = "preempting"  // jobs have been told to make room for it
	WaitMaintenance     WaitCode = "maintenance" // it would run into a maintenance window
	WaitReservation     WaitCode = "reservation" // its own has not begun, or it would run into another's
	WaitPaused          WaitCode = "paused"      // techstaff have paused scheduling
	WaitQuota           WaitCode = "quota"       // its account is past its allocation, and the job is over a cap
)

// Limit says which limit is behind a WaitLimit.
type Limit string

// The limits on what runs at once.
const (
	LimitArrayTasks Limit = "array_tasks"
	LimitUserJobs   Limit = "user_jobs"
	LimitUserGPUs   Limit = "user_gpus"
)

// Wait is the scheduler's own record of why a job has not started.
type Wait struct {
	Code  WaitCode
	Limit Limit // with WaitLimit
	// Reason is a sentence for anyone who may see the queue: it names no other job's name or user.
	Reason string
	// Start is the job's protected start, if it has one and the jobs ahead have time limits.
	Start time.Time
	// Stance is the footing of that start, or else the best on which the job waits. It is empty while the job takes no turn.
	Stance   Stance
	Priority Priority

	// Place and WaysOut need the live queue, so Waits leaves them out: the scheduler's Explain gives them.
	// Place is 1 for the next of the jobs that wait in its partition in that stance. An array counts once. It is 0 while the job takes no turn.
	Place   int
	WaysOut WaysOut
}

// WaysOut is the changes with which a waiting job would start at once.
type WaysOut struct {
	TimeLimit   Span // the longest --time that would do, or 0
	Preemptable bool // --qos preemptable would do
}

// Words writes a sentence such as "It would start now with --time 4:00:00, or as preemptable.", or nothing.
func (w WaysOut) Words() string {
	var ways []string
	if w.TimeLimit > 0 {
		ways = append(ways, "with --time "+TimeOption(w.TimeLimit))
	}
	if w.Preemptable {
		ways = append(ways, "as preemptable")
	}
	if ways == nil {
		return ""
	}
	return "It would start now " + strings.Join(ways, ", or ") + "."
}

// Waits gives the reason for any pending job, or any array with pending tasks. It never changes.
type Waits interface {
	Of(job Job) Wait
}

// RunningJob is a job with its current attempt.
type RunningJob struct {
	Job     Job
	Attempt Attempt
}

// NodeLoad is a node with what runs on it, oldest first.
type NodeLoad struct {
	Node
	Running []*RunningJob
	CutOff  CutOff // its NotedAt is zero unless the node is
}

// Held returns the sum of what the node's attempts hold.
func (n *NodeLoad) Held() Share {
	sum := Share{Node: n.Name}
	for _, running := range n.Running {
		share := running.ShareOn(n.Name)
		sum.Tasks += share.Tasks
		sum.Cores += share.Cores
		sum.Mem += share.Mem
		sum.GPUs = append(sum.GPUs, share.GPUs...)
	}
	return sum
}

// ShareOn returns what the job holds on a node.
func (r *RunningJob) ShareOn(node NodeName) Share {
	for _, share := range r.Attempt.Shares {
		if share.Node == node {
			return share
		}
	}
	return Share{Node: node}
}

// Snapshot is the cluster at one commit. Nothing in it ever changes, and it
// shares with the one before whatever did not.
type Snapshot struct {
	Site *Site
	// Nodes is Site.JoinNodes: the same slice until the site or a node's status changes.
	Nodes   []Node
	Loads   []*NodeLoad // one for each of Nodes, in the same order
	Running int         // jobs and tasks
	Pending int         // jobs and tasks, made or not
	Waits   Waits
	// Reserved is the nodes that each reservation has now, or is to have. One that is short of nodes has fewer than it asked for.
	Reserved map[ReservationName][]NodeName
	// Standings has one entry for each of Site.Allocations, by account and then partition.
	Standings []Standing
	// LoginNodes is Site.JoinLoginNodes.
	LoginNodes []Node
	Engine     Engine
}

// Load finds a node.
func (s *Snapshot) Load(name NodeName) (*NodeLoad, bool) {
	i, found := slices.BinarySearchFunc(s.Loads, name, func(n *NodeLoad, name NodeName) int { return CompareNodes(n.Name, name) })
	if !found {
		return nil, false
	}
	return s.Loads[i], true
}
