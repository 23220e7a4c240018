package sched_test

import "testing"

func TestAFullQueueRefusesJobsUntilOneEnds(t *testing.T) {
	r := newRig(t, siteOf("n1"))
	r.s.HoldAtMost(2)
	running, _ := r.submit(cores(8)), r.submit(cores(8))
	_, err := r.s.Submit(r.now, "alice", r.job(running).Spec, nil)
	r.expectRefusal(err, "holds 2 jobs that have not ended")
	r.exit(running, 0)
	r.submit()
}
