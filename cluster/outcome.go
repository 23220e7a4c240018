package cluster

import "time"

// EndCause is why a node says that an attempt ended.
type EndCause string

// The causes.
const (
	// EndExited: the script ended by itself, or by a signal that allot did not send.
	EndExited EndCause = "exited"
	// EndTimeLimit: the supervisor stopped it at its time limit.
	EndTimeLimit EndCause = "time_limit"
	// EndOutOfMemory: the kernel killed it at its memory limit. The outcome's Detail gives the peak.
	EndOutOfMemory EndCause = "out_of_memory"
	// EndKilled: the server asked for it to be stopped.
	EndKilled EndCause = "killed"
	// EndBadLaunch: the job's own fault kept it from starting, such as a missing working folder.
	EndBadLaunch EndCause = "bad_launch"
	// EndNodeFault: the node could not start it, or lost it.
	EndNodeFault EndCause = "node_fault"
)

// Outcome is a node's report that an attempt's processes are all gone.
type Outcome struct {
	Attempt  AttemptID
	Cause    EndCause
	ExitCode *int          // nil if the script never ran or was lost
	Detail   string        // the cause in words, where the exit code does not say it
	EndedAt  time.Time     // by the node's clock
	Ran      time.Duration // from its arrival on the node, by a clock that nobody can set; 0 if unknown
	GPUUsage []GPUUsage    // of each of its GPUs on the node
	Software []Software    // that it ran there

	Fault   Fault  // where Cause does not say it
	PeakMem Size   // if it ran out of memory
	Drain   string // why the node should be taken out of service: its prolog or epilog failed
}

// Launch is all that goes to a node to start an attempt.
type Launch struct {
	Job         Job
	Attempt     Attempt
	Batch       Batch
	ClusterName string
	Epoch       string // if set, the node must still be in this NodeReport.Epoch
	KillGrace   Span   // between SIGTERM and SIGKILL
	UnixAccount string // the submitter's, if they have one
	Token       string // the attempt's own ALLOT_TOKEN
}
