package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"allot/agent/protocol"
	"allot/cluster"
	"allot/handlers/api/wire"
)

func TestNodesEnrolOverTLSWithOneToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cert, key, _ := networkCertificate(t)
	authority := s.writeFile("cert.pem", cert)
	s.writeFile("key.pem", key)
	address := s.address()
	config := fmt.Sprintf("listen = %q\ndata = \"data\"\n[tls]\ncert = \"cert.pem\"\nkey = \"key.pem\"\n", address)
	startProcess(t, s.Home, "serve", "--config", s.writeFile("allot.toml", config)).awaitOutput("?code=")
	s.URL, s.Token = "https://"+address, strings.TrimSpace(s.readFile("data/admin.token"))
	join := "ALLOT_JOIN_TOKEN=" + strings.TrimSpace(finish(withEnv(s.command("admin", "join-token", "--nodes", "n[1-2]"), "SSL_CERT_FILE="+authority)).Stdout)
	agent := func(node, folder string, flags ...string) []string {
		return append([]string{"agent", asSelf, "--server", s.URL, "--node", node, "--data", filepath.Join(s.Home, folder)}, flags...)
	}
	enrol := func(args []string) result { return finish(withEnv(s.command(args...), join)) }

	wantFailure(t, enrol(agent("n1", "n1")), "is not trusted", "--ca-file")
	wantFailure(t, enrol(agent("n3", "n3", "--ca-file", authority)), "for n[1-2] alone")
	for _, node := range []string{"n1", "n2"} {
		p := &process{t: t, home: s.Home, args: agent(node, node, "--ca-file", authority), env: []string{join}}
		t.Cleanup(p.kill)
		for range 2 { // the second start has no join token
			p.start()
			p.awaitOutput("msg=connected")
			p.signal(syscall.SIGTERM)
			p.env = nil
		}
		if mode := succeeds(os.Stat(filepath.Join(s.Home, node, "node.token")))(t).Mode(); mode != 0o600 {
			t.Errorf("the token of %s has mode %v", node, mode)
		}
	}
	wantFailure(t, enrol(agent("n1", "another", "--ca-file", authority)), "has a token already")
}

func TestAJoinTokenThatCameOverPlainHTTPIsRefused(t *testing.T) {
	t.Parallel()
	s := startServe(t, `trusted_proxies = ["127.0.0.1"]`)
	join := strings.TrimSpace(s.must("admin", "join-token"))
	for scheme, want := range map[string]int{"http": http.StatusConflict, "https": http.StatusNoContent} {
		form := url.Values{protocol.EnrolNode: {scheme}, protocol.EnrolToken: {protocol.NewNodeToken()}}
		request := succeeds(http.NewRequest(http.MethodPost, s.URL+protocol.EnrolPath, strings.NewReader(form.Encode())))(t)
		request.Header = http.Header{
			"Authorization": {"Bearer " + join}, "Content-Type": {"application/x-www-form-urlencoded"},
			"X-Forwarded-For": {"192.0.2.7"}, "X-Forwarded-Proto": {scheme},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.Body.Close() != nil || response.StatusCode != want {
			t.Errorf("through a proxy by %s: %v, %v", scheme, response, err)
		}
	}
}

func TestUpServesWithoutItsRetiredNode(t *testing.T) {
	t.Parallel()
	s := startUp(t)
	s.operate("/nodes/n1/retire", object{"reason": "Too old", "disposal_method": "sold"})
	s.crashAndRestart()
	s.server.awaitOutput("Node n1 has been retired")
	wantFailure(t, s.run("admin", "node-token", "n1"), "retired")
	s.apply("[[node]]\nnames = \"n1\"\nretired = false")
	s.awaitNode("n1", "up")
}

// nodeScript fails while Home has a file NAME.fails, and otherwise does something.
func (s *site) nodeScript(name, otherwise string) string {
	path := s.writeFile(name, fmt.Sprintf("#!/bin/sh\ncd '%s'\nif cat %s.fails; then exit 1; fi\n%s\n", s.Home, name, otherwise))
	if err := os.Chmod(path, 0o700); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func TestNodeScripts(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	s.startAgent("n1", "--cores", "1", "--health-check", s.nodeScript("health", ""), "--health-check-every", "1s",
		"--prolog", s.nodeScript("prolog", "echo prolog $SLURM_JOB_ID >> order"),
		"--epilog", s.nodeScript("epilog", "echo epilog $SLURM_JOB_ID $SLURM_JOB_EXIT_CODE2 >> order; touch tidying; "+s.untilFile("tidy")))
	drain := func() string { return decode[[]wire.Node](t, s.must("nodes", "--json"))[0].Drain }
	mend := func(name string) { succeeds(0, os.Remove(filepath.Join(s.Home, name+".fails")))(t) }

	first, second := s.wrap("echo job >> order; exit 3"), s.wrap("echo job >> order")
	s.awaitFile("tidying")
	if state := s.shown(second).State; state != cluster.Pending {
		t.Errorf("during the epilog the next job is %s", state)
	}
	s.writeFile("tidy", "")
	s.must("wait", second)
	if got, want := s.readFile("order"), fmt.Sprintf("prolog %s\njob\nepilog %[1]s 3:0\nprolog %[2]s\njob\nepilog %[2]s 0:0\n", first, second); got != want {
		t.Errorf("they ran in the order\n%s", got)
	}

	s.writeFile("prolog.fails", "checking\n/data is not mounted\n")
	id := s.wrap("true")
	s.comesToBe(id, "to be requeued", func(job wire.Job) bool { return job.Failure != nil })
	if job := s.shown(id); job.Failure.Fault != cluster.FaultProlog || job.Failure.Incident != 1 || len(job.Attempts) != 1 || job.Attempts[0].Charge != 0 {
		t.Errorf("after a failed prolog: %+v, %+v", job.Failure, job.Attempts)
	}
	wantWords(t, drain(), "The prolog of job "+id, ": /data is not mounted")
	wantWords(t, s.must("show", id), "The cluster was at fault", "Incident")

	mend("prolog")
	s.writeFile("epilog.fails", "GPU reset failed")
	s.must("admin", "resume", "n1")
	s.must("wait", id)
	wantWords(t, drain(), "The epilog of job "+id, ": GPU reset failed")
	mend("epilog")
	s.must("admin", "resume", "n1")

	s.writeFile("health.fails", "fan 2 has stopped")
	eventually(t, "the health check to fail", func() bool { return strings.HasSuffix(drain(), ": fan 2 has stopped") })
	wantWords(t, s.run("admin", "resume", "n1").Stderr, "n1 stays out")
	id = s.wrap("true")
	if job := s.shown(id); job.WaitsFor != cluster.WaitNodesDown {
		t.Errorf("on a sick node a job is %s: %s", job.State, job.Reason)
	}
	mend("health")
	s.must("wait", id)
	eventually(t, "the three incidents to end", func() bool {
		listed := s.call(http.MethodGet, "/incidents", "").Body
		return strings.Count(listed, `"state":"repaired"`) == 2 && strings.Count(listed, `"state":"recovered"`) == 1
	})

	wantFailure(t, s.run("admin", "drain", "n[1-2]", "--reason", "New driver"), "n2")
	wantFailure(t, s.run("admin", "drain", "n1"), "say why")
	s.must("admin", "node-token", "n2")
	wantWords(t, drain()+s.run("admin", "drain", "n[1-2]", "--reason", "New driver").Stderr+drain(), "drained 2 nodes", "New driver")
}

func TestAnAgentIsUpgradedUnderARunningJob(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	installed := filepath.Join(s.Home, "allot")
	if err := build(installed, "-ldflags", "-w -X main.version=older"); err != nil {
		t.Fatal(err)
	}
	old := succeeds(os.Stat(installed))(t)
	token := s.writeFile("n1.token", s.must("admin", "node-token", "n1"))
	start := func() (stop func()) {
		agent := exec.Command(installed, "agent", asSelf, "--server", s.URL, "--token-file", token, "--data", filepath.Join(s.Home, "agent"))
		agent.Env = isolatedEnv(s.Home)
		succeeds(0, agent.Start())(t)
		stop = func() { _, _ = agent.Process.Signal(syscall.SIGTERM), agent.Wait() } // it may have been stopped before
		t.Cleanup(stop)
		s.awaitNode("n1", "up")
		return stop
	}
	stop := start()
	wantWords(t, s.run("nodes").Stderr, "agent version older, which is not the server's, runs on n1")
	id := s.wrap("echo $PPID > pid; mv pid supervisor; " + s.untilFile("go") + "; allot --version > version; exit 7")
	s.awaitFile("supervisor")

	succeeds(0, os.Link(binary, installed+".new"))(t)
	succeeds(0, os.Rename(installed+".new", installed))(t)
	stop()
	s.awaitNode("n1", "silent")
	start()
	if said := s.run("nodes").Stderr; said != "" {
		t.Errorf("after the upgrade: %s", said)
	}
	if program, err := os.Stat("/proc/" + strings.TrimSpace(s.readFile("supervisor")) + "/exe"); runtime.GOOS == "linux" && (err != nil || !os.SameFile(program, old)) {
		t.Errorf("the supervisor is not the old file: %v", err)
	}
	s.writeFile("go", "")
	s.run("wait", id)
	if job := s.shown(id); len(job.Attempts) != 1 || *job.ExitCode != 7 || !strings.Contains(s.readFile("version"), "version dev") {
		t.Errorf("the job ended as %+v", job)
	}
	s.must("wait", s.wrap("true"))
}

func TestAPrologThatFailsOnTheSecondNodeStopsTheWholeJob(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	s.startAgent("n1")
	s.startAgent("n2", "--prolog", s.nodeScript("prolog", ""))
	s.writeFile("prolog.fails", "no network")
	id := s.wrap("echo ran >> runs", "--nodes=2")
	s.comesToBe(id, "to be requeued", func(job wire.Job) bool { return job.Failure != nil })
	nodes := decode[[]wire.Node](t, s.must("nodes", "--json"))
	if failure := s.shown(id).Failure; failure.Fault != cluster.FaultProlog || nodes[0].Drain != "" || nodes[1].Drain == "" {
		t.Errorf("the job has %+v, and the nodes are drained for %q and %q", failure, nodes[0].Drain, nodes[1].Drain)
	}
	succeeds(0, os.Remove(filepath.Join(s.Home, "prolog.fails")))(t)
	s.must("admin", "resume", "n2")
	if s.must("wait", id); s.readFile("runs") != "ran\n" {
		t.Errorf("the script ran so: %q", s.readFile("runs"))
	}
}
