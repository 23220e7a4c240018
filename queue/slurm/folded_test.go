package slurm

import (
	"testing"

	"allot/cluster"
)

// The lines are as Slurm 26.05 prints them.
func TestAHoldOnOneTaskIsFoundInAFoldedLine(t *testing.T) {
	r := newRig(t)
	task := func(index string) cells {
		return waitingJob(1).with(cells{"ArrayTaskID": index, "Reason": "BeginTime"})
	}
	held := task("2").with(cells{"JobID": "2", "Reason": "JobHeldAdmin", "PriorityLong": "0"})
	r.listingIs("squeue-array", task("4"), task("1"), task("3"), held)
	r.lists(task("1-4%2").with(cells{"Reason": "BeginTime,JobHeldAdmin"}), waitingJob(3).with(cells{"Reason": "JobHeldUser", "PriorityLong": "0"}))
	if array := r.job("1"); array.Hold != cluster.NotHeld || array.Array.Pending != 4 || array.Array.Unmade.Len() != 3 || array.Array.Unmade.Contains(2) || array.Spec.Array.MaxRunning != 2 {
		t.Errorf("the array is %+v, with %+v and %+v", array, array.Array, array.Spec.Array)
	}
	if task, other := r.job("1_2"), r.job("3"); task.Hold != cluster.HeldByTechstaff || other.Hold != cluster.HeldByUser {
		t.Errorf("the task's hold is %q, and the other job's %q", task.Hold, other.Hold)
	}
}
