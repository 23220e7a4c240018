package e2e

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const labsWithAHead = `
[[user]]
name = "alice"
unix_account = "al"
[[user]]
name = "bob"
[[user]]
name = "head"
[[facility]]
name = "physics"
managers = ["head"]
members = ["alice"]
[[facility]]
name = "bio"
members = ["bob"]
`

func TestSlurmsCommands(t *testing.T) {
	t.Parallel()
	s := startUp(t)
	s.apply(labsWithAHead)
	run := sharing(t, s)
	run("inside a job", commandsWorkInsideAJob)
	run("signals", aSignalGoesWhereItIsSent)
	run("privacy", othersJobsStayPrivate)
	run("sbatch", sbatchSpeaksAsSlurms)
}

func commandsWorkInsideAJob(t *testing.T, s *site) {
	alice := s.as("alice")
	id := alice.wrap(`set -e
		if [ -z "$SLURM_RESTART_COUNT" ]; then trap '' TERM; scontrol requeue $SLURM_JOB_ID; echo requeued; exit; fi
		child=$(sbatch --parsable --hold -J child --wrap true)
		scontrol update JobId=$child Name=kid
		squeue -h -u al -j $child -o '%j %r'
		scancel $child
		sacct -XnP -j $child -o State
		sinfo -h -o %N
		sshare -UnP -o Account,User
		scontrol show job $SLURM_JOB_ID | grep -o 'Restarts=.'`, "-o", "inside.out")
	s.run("wait", id)
	if got, want := s.readFile("inside.out"), "requeued\nkid JobHeldUser\nCANCELLED\nn1\nphysics|alice\nRestarts=1\n"; !strings.HasSuffix(withoutNotices(got), want) {
		t.Errorf("got %q, want %q", got, want)
	}
	alice.prints("REQUEUED\nCOMPLETED\n", "sacct", "-DXnP", "-j", id, "-o", "State")
}

func withoutNotices(output string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(output)), func(line string) bool { return strings.HasPrefix(line, "allot: ") }), "")
}

func aSignalGoesWhereItIsSent(t *testing.T, s *site) {
	s.writeFile("listen.sh", `for signal in USR1 USR2 HUP TERM; do trap "echo $signal >>$1.heard" $signal; done
		trap exit TERM; : >$1.heard; while :; do sleep 0.05 & wait; done 2>/dev/null`)
	id := s.wrap("srun sh listen.sh step & sh listen.sh child & set -- script; . ./listen.sh")
	heard := func(want ...string) {
		t.Helper()
		for i, who := range []string{"script", "child", "step"} {
			s.awaitFile(who + ".heard")
			eventually(t, who+" to hear "+want[i], func() bool { return strings.Join(strings.Fields(s.readFile(who+".heard")), " ") == want[i] })
		}
	}
	heard("", "", "")
	s.must("scancel", "--signal", "SIGUSR1", id)
	heard("", "", "USR1")
	s.must("scancel", id, "-b", "-s", "12")
	heard("USR2", "", "USR1")
	s.must("scancel", "-fs", "hup", id)
	heard("USR2 HUP", "HUP", "USR1 HUP")
	s.prints("R\n", "squeue", "-hj", id, "-o%t")

	held := s.wrap("true", "--hold")
	if got := s.run("scancel", "-s", "USR1", held); got.Code != 228 || !strings.Contains(got.Stderr, "Job can not be altered now") {
		t.Errorf("a signal to a job that waits: %+v", got)
	}
	s.must("scancel", "-s", "KILL", id, held)
	s.comesToPrint("CANCELLED\nCANCELLED\n", "sacct", "-XnP", "-j", id+","+held, "-o", "State")
}

func othersJobsStayPrivate(t *testing.T, s *site) {
	alice, bob, head := s.as("alice"), s.as("bob"), s.as("head")
	id := alice.wrap("true", "--hold", "-J", "secret", "--comment", "hush", "-o", "/dev/\u202eout")
	look := []string{"squeue", "-hj", id, "-O", "UserName: ,Name: ,Comment: ,StdOut:"}
	alice.prints(`alice secret hush /dev/\u202eout`+"\n", look...)
	head.prints("alice secret (null) (null)\n", look...)
	bob.prints("alice (null) (null) (null)\n", look...)
	bob.prints("", "squeue", "-h", "-n", "secret")
	bob.prints("alice||\n", "sacct", "-nP", "-j", id, "-o", "User,JobName,WorkDir")
	if shown := bob.must("scontrol", "show", "job", id); strings.Contains(shown, "secret") || strings.Contains(shown, s.Home) {
		t.Errorf("bob was shown\n%s", shown)
	}
	for _, words := range [][]string{{"scancel", id}, {"scancel", "-u", "alice"}, {"scontrol", "release", id}, {"scontrol", "update", "job=" + id, "name=x"}} {
		if got := bob.run(words...); got.Code != 1 || !strings.Contains(got.Stderr, "Access/permission denied") {
			t.Errorf("%q by bob: %+v", words, got)
		}
	}
	head.must("scancel", "-t", "PD")
	alice.prints("PD\n", "squeue", "-hj", id, "-o%t")
	head.must("scancel", "-u", "alice", "-t", "PD")
	alice.prints("", "squeue", "-hj", id)
}

func sbatchSpeaksAsSlurms(t *testing.T, s *site) {
	got := finish(s.workflow("bash", "-c", `sbatch -V; sbatch -p nope --wrap true; echo $?; sbatch -QW --wrap 'exit 7'; echo $?; USER=al0 squeue -h -u al0; squeue -u al0; echo $?`))
	if !strings.HasPrefix(got.Stdout, "slurm 22.05") || !strings.HasSuffix(got.Stdout, ")\n1\n7\n1\n") ||
		!strings.HasPrefix(got.Stderr, "sbatch: error: Batch job submission failed: ") || !strings.HasSuffix(got.Stderr, "squeue: error: there is no user \"al0\"\n") {
		t.Errorf("got %+v", got)
	}
}

// BenchmarkSqueue times the whole process of `squeue --me` for a user with five jobs, while 100,000 of another's wait.
func BenchmarkSqueue(b *testing.B) {
	const clients, waiting, own = 64, 100_000, 5
	s := startUp(b)
	s.apply(labsWithAHead)
	alice := s.as("alice")
	s.wrap("touch started; "+s.untilFile("never"), "--exclusive")
	s.awaitFile("started")
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	var sent atomic.Int64
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for n := sent.Add(1); n <= waiting && !b.Failed(); n = sent.Add(1) {
				postJob(b, web, s, `{"script": "#!/bin/sh\n#SBATCH -J job`+strconv.FormatInt(n, 10)+` --time=10\ntrue\n"}`)
			}
		})
	}
	running.Wait()
	for range own {
		alice.wrap("true")
	}

	var times []time.Duration
	var cpu time.Duration
	for b.Loop() {
		command, began := alice.command("squeue", "--me"), time.Now()
		listed := finish(command)
		times, cpu = append(times, time.Since(began)), cpu+command.ProcessState.UserTime()+command.ProcessState.SystemTime()
		if strings.Count(listed.Stdout, "\n") != 1+own {
			b.Fatalf("got %+v", listed)
		}
	}
	began := time.Now()
	if lines := strings.Count(s.must("squeue", "-h"), "\n"); lines != 1+waiting+own {
		b.Errorf("squeue listed %d jobs", lines)
	}
	b.ReportMetric(time.Since(began).Seconds(), "s-for-everyones")
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1000, "p95-ms")
	b.ReportMetric(cpu.Seconds()*1000/float64(len(times)), "client-cpu-ms")
	s.server.kill() // quicker than cancelling each
}

func postJob(b *testing.B, web *http.Client, s *site, body string) {
	request, err := http.NewRequest(http.MethodPost, s.URL+"/api/v1/jobs", strings.NewReader(body))
	if err != nil {
		b.Error(err)
		return
	}
	request.Header.Set("Authorization", "Bearer "+s.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := web.Do(request)
	if err != nil {
		b.Error(err)
		return
	}
	defer response.Body.Close()
	if answer, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusCreated {
		b.Errorf("status %d: %s %v", response.StatusCode, answer, err)
	}
}
