package slurm

import (
	"strings"
	"time"

	"allot/cluster"
	"allot/queue/slurm/policy"
)

// state is one of Slurm's job states.
type state string

// Those that need more care than jobState gives.
const (
	statePending     state = "PENDING"
	stateCompleting  state = "COMPLETING"
	stateConfiguring state = "CONFIGURING"
	stateSuspended   state = "SUSPENDED"
	stateRequeued    state = "REQUEUED"
	stateDeadline    state = "DEADLINE"
)

// jobState takes a state that is new to us as pending, which ends nothing and charges nothing.
func (s state) jobState() cluster.JobState {
	switch s {
	case "RUNNING", "SIGNALING", "STOPPED", "STAGE_OUT", stateSuspended, "RESIZING":
		return cluster.Running
	case "COMPLETED":
		return cluster.Completed
	case "FAILED":
		return cluster.Failed
	case "CANCELLED", "REVOKED", stateDeadline:
		return cluster.Cancelled
	case "TIMEOUT":
		return cluster.Timeout
	case "OUT_OF_MEMORY":
		return cluster.OutOfMemory
	case "PREEMPTED":
		return cluster.Preempted
	case "NODE_FAIL", "BOOT_FAIL":
		return cluster.NodeFail
	default:
		return cluster.Pending
	}
}

// row is a job as squeue lists it, or one run of it as sacct has it. Its ids are Slurm's.
type row struct {
	listed bool // it is from squeue
	id     cluster.JobID
	array  cluster.JobID   // 0 unless it is of one
	tasks  cluster.TaskSet // one task, or those of the array that wait
	most   int             // of the array's tasks that run at once
	token  string          // of the submit, if that came through allot

	user  string
	terms policy.Terms
	name  string
	held  holding
	ranks int
	limit cluster.Span

	state    state
	reason   string
	priority int
	restarts int
	exit     int
	nodes    string
	batchOn  cluster.NodeName

	submit, eligible, start, end time.Time

	workDir, stdout, stderr string
	noRequeue               bool
	nice                    int
	dependency              cluster.Dependency

	shares []placement // where scontrol has said
}

// ran reports whether the row tells of a run. A job that is cancelled while it waits has a start too, but no nodes.
func (r *row) ran() bool {
	return r.nodes != "" && !r.start.IsZero() && (r.state.jobState() != cluster.Pending || !r.listed)
}

// runState is how the row's run stands or ended. Sacct's record of a resize counts as running, since the job's last has the whole run.
func (r *row) runState() cluster.JobState {
	if !r.listed && r.state == stateRequeued {
		return cluster.Requeued
	}
	return r.state.jobState()
}

// exitCode is nil where Slurm stopped the job, and recorded 0 for it.
func (r *row) exitCode() *int {
	if r.exit == 0 && r.runState() != cluster.Completed {
		return nil
	}
	return &r.exit
}

func (r *row) setTasks(list string) {
	list, most, _ := strings.Cut(strings.Trim(list, "[]"), "%")
	r.tasks, r.most = indexesOf(list), number(most)
}

// topID is the id of the job, or of its array.
func (r *row) topID() cluster.JobID {
	if r.array != 0 {
		return r.array
	}
	return r.id
}

func namesHold(reason string) bool {
	reason = strings.ToLower(reason)
	return strings.Contains(reason, "held") || strings.Contains(reason, "hold")
}

func (r *row) hold() cluster.Hold {
	switch reason := strings.ToLower(r.reason); {
	case r.state.jobState() != cluster.Pending || !namesHold(reason) || r.priority != 0:
		return cluster.NotHeld
	case strings.Contains(reason, "admin"):
		return cluster.HeldByTechstaff
	case strings.Contains(reason, "fail") || strings.Contains(reason, "maxrequeue"):
		return cluster.HeldAfterFailures
	}
	return cluster.HeldByUser
}
