package e2e

import (
	"fmt"
	"testing"
)

// record is what the crash tests need of a job's JSON, read by the names that users rely on.
type record struct {
	ID       int
	Name     string
	State    string
	Reason   string
	ExitCode *int `json:"exit_code"`
	Attempts []struct {
		State, Stance string
		Nodes, GPUs   []string
	}
}

func (s *site) record(id string) record {
	s.t.Helper()
	return decode[record](s.t, s.must("show", id, "--json"))
}

func (s *site) awaitState(id, state string) record {
	s.t.Helper()
	var job record
	eventually(s.t, "job "+id+" to be "+state, func() bool {
		job = s.record(id)
		return job.State == state
	})
	return job
}

func checkEnded(t *testing.T, job record, id string, exitCode int) {
	t.Helper()
	state := "failed"
	if exitCode == 0 {
		state = "completed"
	}
	if fmt.Sprint(job.ID) != id || job.State != state || job.ExitCode == nil || *job.ExitCode != exitCode {
		t.Errorf("job %s should be %s with exit code %d: %+v", id, state, exitCode, job)
	}
}

func TestAJobThatEndsWhileEverythingIsDownKeepsItsExitCode(t *testing.T) {
	s := startUp(t)
	id := s.wrap("touch started; " + s.untilFile("release") + "; echo finished; touch ended; exit 7")
	dependent := s.wrap("true", "--dependency=afternotok:"+id)
	s.awaitFile("started")

	s.server.kill()
	s.writeFile("release", "")
	s.awaitFile("ended")
	s.server.start()
	s.awaitHealthy()

	s.must("wait", dependent)
	checkEnded(t, s.record(id), id, 7)
	if output := s.must("logs", id); output != "finished\n" {
		t.Errorf("output is %q", output)
	}
}

func TestALostNodesJobRunsElsewhereAndIsKilledWhenItReturns(t *testing.T) {
	s := startServe(t)
	s.apply("[policy]\nnode_lost_after = \"1s\"\n")
	first := s.startAgent("a")
	id := s.wrap("trap 'touch killed-$SLURMD_NODENAME; exit 1' TERM; touch started-$SLURMD_NODENAME; " + s.untilFile("release"))
	s.awaitFile("started-a")
	s.startAgent("b")

	first.kill()
	s.awaitFile("started-b")
	first.start()
	s.awaitFile("killed-a")
	s.writeFile("release", "")

	job := s.awaitState(id, "completed")
	if len(job.Attempts) != 2 || job.Attempts[0].State != "node_fail" || job.Attempts[1].Nodes[0] != "b" {
		t.Errorf("want one attempt lost on a and one completed on b: %+v", job)
	}
}
