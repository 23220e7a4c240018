package slurm

import (
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
)

// state is a job's state as Slurm names it.
type state struct{ long, short string }

var (
	pending    = state{"PENDING", "PD"}
	running    = state{"RUNNING", "R"}
	completing = state{"COMPLETING", "CG"}
	requeued   = state{"REQUEUED", "RQ"}
	cancelled  = state{"CANCELLED", "CA"}
)

func stateOf(s cluster.JobState) state {
	switch s {
	case cluster.Pending:
		return pending
	case cluster.Running:
		return running
	case cluster.Requeued:
		return requeued
	case cluster.Cancelled:
		return cancelled
	case cluster.Completed:
		return state{"COMPLETED", "CD"}
	case cluster.Timeout:
		return state{"TIMEOUT", "TO"}
	case cluster.OutOfMemory:
		return state{"OUT_OF_MEMORY", "OOM"}
	case cluster.Preempted:
		return state{"PREEMPTED", "PR"}
	case cluster.NodeFail:
		return state{"NODE_FAIL", "NF"}
	default:
		return state{"FAILED", "F"}
	}
}

func (s state) ended() bool { return s != pending && s != running && s != completing }

// parseStates also takes the states that no job is ever in here, since scripts list those beside the others.
func parseStates(list names) (states []state, err error) {
	all := []state{
		completing, requeued, {"SUSPENDED", "S"}, {"BOOT_FAIL", "BF"}, {"DEADLINE", "DL"}, {"CONFIGURING", "CF"}, {"RESIZING", "RS"},
		{"RESV_DEL_HOLD", "RD"}, {"REQUEUE_FED", "RF"}, {"REQUEUE_HOLD", "RH"}, {"REVOKED", "RV"}, {"SIGNALING", "SI"},
		{"SPECIAL_EXIT", "SE"}, {"STAGE_OUT", "SO"}, {"STOPPED", "ST"},
	}
	for _, s := range cluster.JobStates {
		all = append(all, stateOf(s))
	}
	for _, name := range list {
		i := slices.IndexFunc(all, func(s state) bool { return allows(names{name}, s.long, s.short) })
		switch {
		case strings.EqualFold(name, "all"):
			return all, nil
		case i < 0:
			return nil, fmt.Errorf("Invalid job state specified: %s", name) //nolint:staticcheck // Slurm's words
		}
		states = append(states, all[i])
	}
	return states, nil
}

// reason is Slurm's code for why a job waits, or how it failed.
func (j job) reason() string {
	switch j.State {
	case cluster.Pending:
		return j.waitReason()
	case cluster.Timeout:
		return "TimeLimit"
	case cluster.OutOfMemory:
		return "OutOfMemory"
	case cluster.NodeFail:
		return "NodeDown"
	case cluster.Failed:
		return choose(j.run != nil && j.run.ExitCode != nil && cluster.SignalBehind(*j.run.ExitCode) == 0, "NonZeroExitCode", "JobLaunchFailure")
	default:
		return "None"
	}
}

func (j job) waitReason() string {
	switch j.WaitsFor {
	case cluster.WaitHeld:
		if j.Hold == cluster.HeldAfterFailures {
			return "JobHoldMaxRequeue"
		}
		return choose(j.Hold == cluster.HeldByUser, "JobHeldUser", "JobHeldAdmin")
	case cluster.WaitBegin:
		return "BeginTime"
	case cluster.WaitDependency:
		return "Dependency"
	case cluster.WaitDependencyNever:
		return "DependencyNeverSatisfied"
	case cluster.WaitLimit:
		if j.Limit == cluster.LimitArrayTasks {
			return "JobArrayTaskLimit"
		}
		return choose(j.Limit == cluster.LimitUserGPUs, "QOSMaxGRESPerUser", "QOSMaxJobsPerUserLimit")
	case cluster.WaitResources, cluster.WaitPreempting:
		return "Resources"
	case cluster.WaitPriority:
		return "Priority"
	case cluster.WaitNodesDown:
		return "ReqNodeNotAvail"
	case cluster.WaitImpossible:
		return "BadConstraints"
	case cluster.WaitMaintenance:
		return "ReqNodeNotAvail, Reserved for maintenance"
	case cluster.WaitReservation:
		return "Reservation"
	case cluster.WaitPaused:
		return "PartitionDown"
	case cluster.WaitQuota:
		return "AssocGrpBillingMinutes"
	}
	return "None"
}
