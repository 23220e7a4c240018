package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/queue/slurm/slurmtest"
)

// startBefore runs `allot up` in front of a real Slurm.
func startBefore(t testing.TB, slurm *slurmtest.Cluster) *site {
	t.Helper()
	s := newSite(t)
	s.server = &process{t: t, home: s.Home, env: slurm.Env(), args: []string{"up", "--backend", "slurm", "--data", s.DataDir, "--listen", s.address(), "--node", "head"}}
	s.server.run()
	s.admit()
	return s
}

// read returns a job as the API has it, or the zero job while there is none.
func (s *site) read(ref string) (job wire.Job) {
	s.t.Helper()
	if got := s.call("GET", "/jobs/"+ref, ""); got.Status == http.StatusOK {
		job = decode[wire.Job](s.t, got.Body)
	}
	return job
}

// comesTo waits for a job to be in a state, and returns it.
func (s *site) comesTo(ref string, state cluster.JobState) wire.Job {
	s.t.Helper()
	return s.comesToBe(ref, string(state), func(job wire.Job) bool { return job.State == state })
}

func (s *site) comesToBe(ref, what string, is func(wire.Job) bool) (job wire.Job) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("job %s: %+v", ref, job)
		}
	}()
	eventually(s.t, "job "+ref+": "+what, func() bool {
		job = s.read(ref)
		return is(job)
	})
	return job
}

func attemptStates(job wire.Job) (states []cluster.JobState) {
	for _, attempt := range job.Attempts {
		states = append(states, attempt.State)
	}
	return states
}

func TestBothBackEndsKeepTheContract(t *testing.T) {
	t.Parallel()
	backEnds := map[string]func(*testing.T) *site{
		"allot": func(t *testing.T) *site {
			s := startServe(t)
			s.apply(likeSlurmUp)
			for _, name := range []string{"node1", "node2"} {
				s.startAgent(name, "--cores", "32", "--mem", "256000M", "--simulate-gpus", "a100:4")
			}
			return s
		},
		"slurm": func(t *testing.T) *site { return startBefore(t, slurmtest.Start(t)) },
	}
	for name, start := range backEnds {
		t.Run(name, func(t *testing.T) {
			run := sharing(t, start(t))
			run("nodes", contractNodes)
			run("a job as it was written", contractScript)
			run("a chosen environment", contractEnvironment)
			run("a failure", contractFailure)
			run("one job for one key", contractOnce)
			run("hold, edit and release", contractHold)
			run("GPUs, waiting, more time and cancel", contractGPUs)
			run("an array", contractArray)
			run("a dependency", contractDependency)
			run("a signal and a requeue", contractRequeue)
			run("a restart", contractRestart)
		})
	}
}

func contractNodes(t *testing.T, s *site) {
	for _, node := range decode[[]wire.Node](t, s.must("nodes", "--json")) {
		if node.State != cluster.NodeUp || len(node.GPUs) != 4 || cluster.Join(node.Partitions, ",") != "batch,gpu,urgent" {
			t.Errorf("node %+v", node)
		}
	}
	wantFailure(t, s.run("submit", "--gpus=9", "--wrap", "true"), "GPU")
}

func contractScript(t *testing.T, s *site) {
	const name = `a"; ls|$(id) ,x=y`
	script := s.writeFile("job.sh", "#!/bin/sh\r\n#SBATCH --time=2h -c 2\r\n#SBATCH -o logs/%j.out\r\ncat <<END\n#SBATCH stays\nEND\n"+
		`echo "$SLURM_JOB_NAME/$SLURM_CPUS_PER_TASK/$SEED/$1/$(pwd)"`+"\n")
	id := strings.TrimSpace(finish(withEnv(s.command("submit", "--parsable", "-J", name, script, "one two"), "SEED=7\n8")).Stdout)
	job := s.comesTo(id, cluster.Completed)
	if a := job.Attempts[0]; job.Name != name || job.User != "admin" || *job.ExitCode != 0 || a.Cores != 2 || *a.TimeLimit != 2*cluster.Hour || a.State != cluster.Completed {
		t.Errorf("job %+v", job)
	}
	want := "#SBATCH stays\n" + name + "/2/7\n8/one two/" + s.Home + "\n"
	if s.prints(want, "logs", id); s.readFile("logs/"+id+".out") != want {
		t.Error("the log is not in the file that the script named")
	}
}

func contractEnvironment(t *testing.T, s *site) {
	for export, want := range map[string]string{"ALL,GIVEN=2": "1/2/\n", "GIVEN=2": "/2/\n", "NONE": "//\n"} {
		submit := s.command("submit", "--parsable", "--export="+export, "--wrap", `echo "$SEED/$GIVEN/$SLURM_TIME_FORMAT"; printenv HOME USER PATH >/dev/null`)
		id := strings.TrimSpace(finish(withEnv(submit, "SEED=1")).Stdout)
		s.comesTo(id, cluster.Completed)
		if got := s.must("logs", id); !strings.HasSuffix("\n"+got, "\n"+want) {
			t.Errorf("with --export=%s the job saw %q, want %q", export, got, want)
		}
	}
}

func contractFailure(t *testing.T, s *site) {
	id := s.wrap("exit 3", "--mail-type=FAIL")
	if job := s.comesTo(id, cluster.Failed); *job.ExitCode != 3 || job.Failure == nil || s.run("wait", id).Code == 0 {
		t.Errorf("job %+v", job)
	}
	if told := s.call("GET", "/notifications", "").Body; strings.Count(told, "Job "+id+" (wrap) failed") != 1 {
		t.Errorf("notifications: %s", told)
	}
	wantFailure(t, s.run("cancel", id), "already")
	wantFailure(t, s.run("cancel", "999"), "no job 999")
}

func contractOnce(t *testing.T, s *site) {
	body := toJSON(t, object{"script": "#!/bin/sh\n#SBATCH --hold -J once\n", "workdir": s.Home})
	answers := make(chan answer)
	for range 4 {
		go func() { answers <- s.call("POST", "/jobs", body, "Idempotency-Key", "k") }()
	}
	var ids []cluster.JobID
	for range 4 {
		ids = append(ids, decode[wire.Job](t, (<-answers).Body).ID)
	}
	if len(slices.Compact(ids)) != 1 || ids[0] == 0 || strings.Count(s.must("queue"), "once") != 1 {
		t.Errorf("one key gave the jobs %v", ids)
	}
	s.must("cancel", ids[0].String())
	if job := s.read(ids[0].String()); job.State != cluster.Cancelled || len(job.Attempts) != 0 || !strings.Contains(job.Reason, "admin") {
		t.Errorf("job %+v", job)
	}
}

func contractHold(t *testing.T, s *site) {
	id := s.wrap("true", "--begin=now+1hour", "--time=10")
	s.comesToBe(id, "before its time", func(job wire.Job) bool { return job.WaitsFor == cluster.WaitBegin })
	s.must("hold", id)
	if job := s.read(id); job.Hold != cluster.HeldByUser || job.WaitsFor != cluster.WaitHeld {
		t.Errorf("job %+v", job)
	}
	s.must("edit", id, "--job-name=new name Nice=5", "--time=20", "--begin=now")
	s.must("release", id)
	if job := s.comesTo(id, cluster.Completed); job.Name != "new name Nice=5" || *job.Attempts[0].TimeLimit != 20*cluster.Minute {
		t.Errorf("job %+v", job)
	}
	wantWords(t, s.call("GET", "/audit", "").Body, "job_held", "job_edited", "job_released")
}

func contractGPUs(t *testing.T, s *site) {
	whole := s.wrap(s.untilFile("never"), "--nodes=2", "--gpus-per-node=a100:3", "--time=10")
	attempt := s.comesTo(whole, cluster.Running).Attempts[0]
	held := 0
	for _, node := range decode[[]wire.Node](t, s.must("nodes", "--json")) {
		for _, gpu := range node.GPUs {
			if gpu.Job != nil && gpu.Job.String() == whole && slices.Contains(attempt.GPUs, gpu.UUID) {
				held++
			}
		}
	}
	if held != 6 || len(attempt.Nodes) != 2 {
		t.Errorf("the nodes show %d of the GPUs of %+v", held, attempt)
	}
	s.must("extend", whole, "30m")
	if limit := *s.read(whole).Attempts[0].TimeLimit; limit != 30*cluster.Minute {
		t.Errorf("the limit is %s", limit)
	}
	next := s.wrap("true", "--gres=gpu:2")
	s.comesToBe(next, "waiting for GPUs", func(job wire.Job) bool { return job.WaitsFor == cluster.WaitResources })
	wantFailure(t, s.run("hold", whole), "already")
	s.must("cancel", whole)
	if job := s.comesTo(whole, cluster.Cancelled); job.Attempts[0].State != cluster.Cancelled || job.Attempts[0].EndedAt == nil {
		t.Errorf("job %+v", job)
	}
	s.comesTo(next, cluster.Completed)
}

func contractArray(t *testing.T, s *site) {
	id := s.wrap(s.untilFile("go")+"; echo $SLURM_ARRAY_TASK_ID; exit $((SLURM_ARRAY_TASK_ID == 3))", "--array=1-9:2%2")
	s.comesToBe(id, "at its limit", func(job wire.Job) bool {
		return job.Array.Running == 2 && job.Array.Pending == 3 && job.WaitsFor == cluster.WaitLimit
	})
	s.must("cancel", id+"_7")
	s.comesTo(id+"_7", cluster.Cancelled)
	s.must("edit", id, "--array=%3")
	s.writeFile("go", "")
	if tasks := s.comesTo(id, cluster.Failed).Array; fmt.Sprint(tasks.Completed, tasks.Failed, tasks.Cancelled) != "3 1 1" {
		t.Errorf("tasks %+v", tasks)
	}
	s.prints("9\n", "logs", id+"_9")

	id = s.wrap("true", "--array=1-50", "--hold")
	s.must("cancel", id)
	if tasks := s.comesTo(id, cluster.Cancelled).Array; tasks.Cancelled != 50 {
		t.Errorf("tasks %+v", tasks)
	}
}

func contractDependency(_ *testing.T, s *site) {
	first := s.wrap("true", "--hold")
	second := s.wrap("true", "--dependency=afterok:"+first)
	s.comesToBe(second, "waiting for the first", func(job wire.Job) bool { return job.WaitsFor == cluster.WaitDependency })
	s.must("release", first)
	s.comesTo(second, cluster.Completed)
}

func contractRequeue(t *testing.T, s *site) {
	id := s.wrap("trap 'touch signalled' USR1; touch trapped; " + s.untilFile("never"))
	s.awaitFile("trapped")
	s.comesTo(id, cluster.Running)
	s.must("scancel", "--signal=USR1", "--batch", id)
	s.awaitFile("signalled")
	s.must("requeue", "--hold", id)
	s.comesToBe(id, "held after a requeue", func(job wire.Job) bool {
		return job.State == cluster.Pending && job.Hold == cluster.HeldByUser && slices.Equal(attemptStates(job), []cluster.JobState{cluster.Requeued})
	})
	s.must("cancel", id)
	if job := s.comesTo(id, cluster.Cancelled); !slices.Equal(attemptStates(job), []cluster.JobState{cluster.Requeued}) {
		t.Errorf("job %+v", job)
	}
}

func contractRestart(t *testing.T, s *site) {
	running, held := s.wrap(s.untilFile("restarted")+"; exit 4"), s.wrap("true", "--hold")
	s.comesTo(running, cluster.Running)
	s.crashAndRestart()
	s.writeFile("restarted", "")
	if job := s.comesTo(running, cluster.Failed); *job.ExitCode != 4 || len(job.Attempts) != 1 || s.read(held).Hold != cluster.HeldByUser {
		t.Errorf("job %+v", job)
	}
}
