package e2e

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/queue/slurm/slurmtest"
)

// beforeSlurm is a site with the cluster that it follows.
type beforeSlurm struct {
	*site
	slurm *slurmtest.Cluster
}

// sbatch sends a job straight to Slurm.
func (s beforeSlurm) sbatch(command string, options ...string) string {
	s.t.Helper()
	return s.slurm.Must("sbatch", append(options, "--parsable", "--chdir="+s.Home, "--wrap="+command)...)
}

func (s beforeSlurm) slurmComesToList(want string, args ...string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("squeue %q to list %q", args, want), func() bool { return s.slurm.Must("squeue", append(args, "--noheader")...) == want })
}

// runAgain spares a requeued job the two minutes that Slurm has it wait.
func (s beforeSlurm) runAgain(id string) {
	s.t.Helper()
	s.slurmComesToList("PENDING", "--jobs="+id, "--format=%T")
	s.slurm.Must("scontrol", "update", "JobId="+id, "StartTime=now")
}

func TestFollowingARealSlurm(t *testing.T) {
	t.Parallel()
	// Slurm forgets a job soon after its end, so that only sacct knows of those that end while the server is down.
	slurm := slurmtest.Start(t, "MinJobAge=5")
	s := startBefore(t, slurm)
	for _, step := range []struct {
		name string
		test func(*testing.T, beforeSlurm)
	}{
		{"jobs sent straight to it", followsOutsideJobs}, {"a page", followsInTheBrowser}, {"nodes and their agents", followsNodes},
		{"what it cannot do", refusesWhatSlurmCannot}, {"an outage of the server", catchesUp}, {"an outage of Slurm", outlastsSlurm},
		{"a restore", restoresBeforeSlurm}, {"hours equal sacct's", hoursEqualSacct},
	} {
		t.Run(step.name, func(t *testing.T) { step.test(t, beforeSlurm{s.in(t), slurm}) })
	}
}

func followsOutsideJobs(t *testing.T, s beforeSlurm) {
	const name = "a|b\nJobId=1 Nodes=node1 CPU_IDs=0 Mem=1 GRES=gpu:a100:1(IDX:3)"
	id := s.sbatch("echo hello; "+s.untilFile("outside"), "--job-name="+name, "--gpus=1", "--output=%u-%j.txt", "--qos=preemptable")
	job := s.comesTo(id, cluster.Running)
	if a := job.Attempts[0]; job.Name != name || a.Stance != cluster.StancePreemptable || len(a.GPUs) != 1 || !strings.HasSuffix(string(a.GPUs[0]), "-0") {
		t.Errorf("job %+v", job)
	}
	s.comesToPrint("hello\n", "logs", id)
	wantFailure(t, s.run("resubmit", id), "sent straight to")

	array := s.sbatch("echo $SLURM_ARRAY_TASK_ID", "--array=1-3")
	s.comesToBe(array, "complete", func(job wire.Job) bool { return job.State == cluster.Completed && job.Array.Completed == 3 })
	s.prints("3\n", "logs", array+"_3")

	waiting := s.sbatch("true", "--begin=now+1day", "--dependency=afterok:"+id)
	s.comesTo(waiting, cluster.Pending)
	s.must("edit", waiting, "--begin=now", "--dependency=")
	s.comesTo(waiting, cluster.Completed)

	thaw := s.slurm.Freeze("slurmdbd")
	s.crashAndRestart()
	s.comesTo(s.sbatch("true"), cluster.Completed)
	thaw()

	s.slurm.Must("scancel", id)
	wantWords(t, s.comesTo(id, cluster.Cancelled).Reason, "cancelled in Slurm")
}

func followsInTheBrowser(t *testing.T, s beforeSlurm) {
	b := openTab(startChromium(t), t, s.URL)
	b.signIn(s.Token)
	b.open("/jobs")
	b.awaitLive()
	b.mark()
	id := s.sbatch("true", "--job-name=<b>pushed</b>", "--hold")
	b.await("main", "<b>pushed</b>")
	s.slurm.Must("scancel", id)
	b.until(`!document.querySelector("main").innerText.includes("pushed")`)

	thaw := s.slurm.Freeze("slurmctld")
	b.await("#alerts", "Slurm is not answering. Jobs and nodes are shown as they were")
	thaw()
	b.until(`document.querySelector("#alerts").innerText === ""`)
	b.wantNoReload()
}

func followsNodes(t *testing.T, s beforeSlurm) {
	node2 := func(what string, is func(wire.Node) bool) {
		t.Helper()
		eventually(t, "node2 to be "+what, func() bool { return is(decode[wire.Node](t, s.call("GET", "/nodes/node2", "").Body)) })
	}
	s.slurm.Must("scontrol", "update", "NodeName=node2", "State=DRAIN", "Reason=a bad fan")
	node2("drained", func(n wire.Node) bool { return strings.HasSuffix(n.Drain, "a bad fan") })
	s.slurm.Must("scontrol", "update", "NodeName=node2", "State=DOWN", "Reason=off")
	node2("down", func(n wire.Node) bool { return n.State == cluster.NodeDown })
	s.slurm.Must("scontrol", "update", "NodeName=node2", "State=RESUME")
	node2("up", func(n wire.Node) bool { return n.State == cluster.NodeUp && n.Drain == "" })

	id := s.sbatch(s.untilFile("watched"), "--nodelist=node2", "--gres=gpu:2")
	s.comesTo(id, cluster.Running)
	token := s.writeFile("node2.token", s.must("admin", "node-token", "node2"))
	args := []string{"agent", asSelf, "--server", s.URL, "--token-file", token, "--data", s.Home + "/node2", "--simulate-gpus", "a100-80gb:4"}
	runner := startProcess(t, s.Home, args...)
	runner.awaitOutput("--telemetry-only")
	runner.signal(syscall.SIGTERM)
	startProcess(t, s.Home, append(args, "--telemetry-only")...)
	node2("reported on", func(n wire.Node) bool {
		gpu := n.GPUs[1]
		return gpu.Model == "a100-80gb" && gpu.Simulated && gpu.UtilisationPercent != nil && gpu.Job != nil && gpu.Job.String() == id && n.GPUs[2].Job == nil
	})
	s.writeFile("watched", "")
	s.comesTo(id, cluster.Completed)

	// Slurm calls both models a100.
	if job := s.comesTo(s.wrap("true", "--gpus=a100-80gb:1"), cluster.Completed); job.Attempts[0].Nodes[0] != "node2" {
		t.Errorf("job %+v", job)
	}
}

func refusesWhatSlurmCannot(t *testing.T, s beforeSlurm) {
	wantFailure(t, s.run("dsub", "--command", "true"), "run in Slurm", "dsub")
	wantFailure(t, s.run("salloc", "true"), "run in Slurm", "salloc")
	wantFailure(t, s.run("admin", "apply", s.writeFile("site.toml", "[[partition]]\nname = \"batch\"\nmax_time = \"1h\"\n")), "slurm.conf")
	if got := s.call("POST", "/operations/pause", `{"reason": "x"}`); !strings.Contains(got.Body, "cannot pause") {
		t.Errorf("a pause: %s", got.Body)
	}
	// Slurm acts on an option that allot's own scheduler only warns of.
	if got := s.run("submit", "--hold", "--job-name=hinted", "--contiguous", "--wrap", "true"); got.Stderr != "" {
		t.Errorf("a submit: %+v", got)
	}
	s.slurmComesToList("1", "--name=hinted", "--format=%O")
	s.slurm.Must("scancel", "--name=hinted")
}

func catchesUp(t *testing.T, s beforeSlurm) {
	guest := s.sbatch(s.untilFile("evicted"), "--qos=preemptable", "--nodes=2", "--gres=gpu:4")
	s.comesToBe(guest, "a second old", func(job wire.Job) bool {
		return job.State == cluster.Running && job.Attempts[0].Elapsed > cluster.Second
	})
	s.server.signal(syscall.SIGTERM)

	owner := s.sbatch("sleep 2; exit 5", "--qos=investor", "--gres=gpu:1")
	array := s.sbatch("sleep 1", "--array=1-3")
	s.slurmComesToList("1", "--jobs="+guest, "--Format=RestartCnt:0")
	s.writeFile("evicted", "")
	s.runAgain(guest)
	s.slurmComesToList("", "--states=all")

	s.server.start()
	s.awaitHealthy()
	if job := s.comesTo(guest, cluster.Completed); !slices.Equal(attemptStates(job), []cluster.JobState{cluster.Preempted, cluster.Completed}) {
		t.Errorf("job %+v", job)
	}
	if job := s.comesTo(owner, cluster.Failed); *job.ExitCode != 5 || len(job.Attempts[0].GPUs) != 1 {
		t.Errorf("job %+v", job)
	}
	if job := s.comesTo(array, cluster.Completed); job.Array.Completed != 3 {
		t.Errorf("job %+v", job)
	}
}

func outlastsSlurm(t *testing.T, s beforeSlurm) {
	running := s.wrap(s.untilFile("thawed"))
	s.comesTo(running, cluster.Running)
	submit := func(key string) answer {
		return s.call("POST", "/jobs", toJSON(t, object{"script": "#!/bin/sh\n#SBATCH --hold -J " + key + "\n", "workdir": s.Home}), "Idempotency-Key", key)
	}
	// The controller has the first submit in its socket, and acts on it when it wakes.
	thaw := s.slurm.Freeze("slurmctld")
	wantProblem(t, submit("doubted"), http.StatusServiceUnavailable, "not known whether Slurm took this job")
	eventually(t, "the outage to show", func() bool { return strings.Contains(s.call("GET", "/alerts", "").Body, "not answering") })
	wantProblem(t, submit("doubted"), http.StatusServiceUnavailable, "not known whether Slurm took this job")
	wantProblem(t, submit("refused"), http.StatusServiceUnavailable, "nothing was submitted")
	wantFailure(t, s.run("cancel", running), "nothing was changed")

	s.server.kill()
	s.server.start()
	s.server.awaitOutput("keeps trying")
	if job := s.read(running); job.State != cluster.Running {
		t.Errorf("after a restart in the outage: %+v", job)
	}
	thaw()
	var found answer
	eventually(t, "the job to be found", func() bool {
		found = submit("doubted")
		return found.Status == http.StatusCreated
	})
	id := decode[wire.Job](t, found.Body).ID.String()
	s.slurmComesToList(id, "--name=doubted,refused", "--format=%i")
	wantWords(t, s.call("GET", "/jobs/"+id+"/script", "").Body, "#SBATCH --hold")
	s.awaitHealthy()
	s.must("cancel", id)
	s.writeFile("thawed", "")
	s.comesTo(running, cluster.Completed)
}

func restoresBeforeSlurm(t *testing.T, s beforeSlurm) {
	s.must("admin", "slurm", "trust", "automatic")
	s.must("admin", "backup", "night.db")
	s.apply("[[facility]]\nname = \"since\"\n")
	eventually(t, "the account to be made", func() bool { return s.slurm.Must("sacctmgr", "--noheader", "show", "account", "since") != "" })
	id := s.wrap("sleep 1", "--gpus=1")
	s.comesTo(id, cluster.Completed)

	s.server.signal(syscall.SIGTERM)
	s.must("admin", "restore", "night.db", "--data", s.DataDir)
	wantWords(t, s.run("doctor", "--config", s.writeFile("own.toml", `data = "data"`)).Stdout, "follows a Slurm cluster")
	s.server.start()
	s.awaitHealthy()
	s.comesTo(id, cluster.Completed)
	wantWords(t, s.must("admin", "slurm", "plan", "--commands"), "delete account", "since")
	if s.slurm.Must("sacctmgr", "--noheader", "show", "account", "since") == "" {
		t.Error("the account was removed unasked")
	}
}

// hoursEqualSacct sums every run that the steps before it have left.
func hoursEqualSacct(t *testing.T, s beforeSlurm) {
	gpusIn := regexp.MustCompile(`gres/gpu=(\d+)`)
	var want, got wire.ReportTotals
	defer func() { t.Logf("sacct: %+v\nallot: %+v", want, got) }()
	eventually(t, "the totals to be equal", func() bool {
		want = wire.ReportTotals{}
		for line := range strings.Lines(s.slurm.Must("sacct", "-aXDnP", "--starttime=now-1hour", "--format=ElapsedRaw,CPUTimeRAW,NodeList,AllocTRES")) {
			cells := strings.Split(line, "|")
			if cells[2] == "None assigned" {
				continue
			}
			want.Attempts++
			want.CoreHours += float64(succeeds(strconv.Atoi(cells[1]))(t)) / 3600
			if gpus := gpusIn.FindStringSubmatch(cells[3]); gpus != nil {
				want.GPUHours += float64(succeeds(strconv.Atoi(cells[0]))(t)*succeeds(strconv.Atoi(gpus[1]))(t)) / 3600
			}
		}
		got = decode[wire.Report](t, s.must("report", "--json")).ReportTotals
		return want.GPUHours > 0 && got.Attempts == want.Attempts && math.Abs(got.CoreHours-want.CoreHours)+math.Abs(got.GPUHours-want.GPUHours) < 1e-9
	})
}

// BenchmarkAChangeInSlurmShows times a hold or a release made with scontrol, among 1,000 jobs, until the API has it.
func BenchmarkAChangeInSlurmShows(b *testing.B) {
	slurm := slurmtest.Start(b)
	s := beforeSlurm{startBefore(b, slurm), slurm}
	var id string
	for range 1000 {
		id = s.sbatch("true", "--begin=now+1day")
	}
	s.comesTo(id, cluster.Pending)
	var took []time.Duration
	for held := true; b.Loop(); held = !held {
		time.Sleep(time.Duration(len(took)) * 137 * time.Millisecond % time.Second) // anywhere between two polls
		began := time.Now()
		slurm.Must("scontrol", map[bool]string{true: "uhold", false: "release"}[held], id)
		s.comesToBe(id, "changed", func(job wire.Job) bool { return (job.Hold != "") == held })
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds(), "s-median")
	b.ReportMetric(took[len(took)-1].Seconds(), "s-longest")
}
