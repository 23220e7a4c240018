package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"allot/cluster"
	"allot/handlers/api/wire"
)

func (s *site) wantRefused(words string, args ...string) {
	s.t.Helper()
	if ended := s.run(args...); ended.Code == 0 || !strings.Contains(ended.Stderr, words) {
		s.t.Errorf("allot %s: want a refusal that says %q, got %+v", strings.Join(args, " "), words, ended)
	}
}

func TestABackupUnderLoadIsWholePrivateAndAudited(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	s.apply("node = [{names = 'n1', cores = 8, mem = '8G'}]\nuser = [{name = 'tess', roles = ['techstaff']}]")
	before := s.wrap("true")
	var submitting sync.WaitGroup
	submitting.Go(func() {
		for range 100 {
			s.call(http.MethodPost, "/jobs", `{"script": "#!/bin/sh\ntrue", "workdir": "/"}`)
		}
	})
	s.must("admin", "backup", "copy.db")
	s.withToken("").must("admin", "backup", "copy.db", "--config", "allot.toml")
	submitting.Wait()
	if mode := succeeds(os.Stat(filepath.Join(s.Home, "copy.db")))(t).Mode(); mode != 0o600 {
		t.Errorf("its mode is %v", mode)
	}
	if audit := s.call(http.MethodGet, "/audit?action=database_backed_up", "").Body; strings.Count(audit, `"database_backed_up"`) != 2 {
		t.Errorf("the audit log has %s", audit)
	}

	s.as("tess").wantRefused("admin.token", "admin", "backup", "hers.db")
	s.wantRefused("is not a backup", "admin", "backup", "data/allot.db")
	startServe(t).wantRefused("another site", "admin", "backup", filepath.Join(s.Home, "copy.db"))
	s.wantRefused("cannot write in", "admin", "backup", "nowhere/copy.db")
	s.wantRefused("already using", "admin", "restore", "copy.db", "--data", s.DataDir)
	whole := s.readFile("copy.db")
	s.wantRefused("cut short", "admin", "restore", s.writeFile("half.db", whole[:len(whole)/2]), "--data", "new")
	s.wantRefused("not a database", "admin", "restore", "allot.toml", "--data", "new")
	s.wantRefused("not allot's main", "admin", "restore", "data/telemetry.db", "--data", "new")
	for _, pattern := range []string{"hers.db", ".allot-backup*", "data/*.partial", "new"} {
		if left, _ := filepath.Glob(filepath.Join(s.Home, pattern)); left != nil {
			t.Errorf("%s was left", left)
		}
	}

	last, _ := strconv.Atoi(s.wrap("true"))
	s.server.signal(syscall.SIGTERM)
	s.must("admin", "restore", "copy.db", "--config", "allot.toml")
	if kept, _ := filepath.Glob(filepath.Join(s.DataDir, "replaced-*", "allot.db")); len(kept) != 1 {
		t.Errorf("the old database is in %v", kept)
	}
	s.server.start()
	s.awaitHealthy()
	if script := s.call(http.MethodGet, "/jobs/"+before+"/script", "").Body; !strings.Contains(script, "true") {
		t.Errorf("the first job's script is %q", script)
	}
	if next, _ := strconv.Atoi(s.wrap("true")); next <= last {
		t.Errorf("job %d came after job %d", next, last)
	}
}

func TestLastNightsBackupRestoredUnderRunningJobs(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	agent := s.startAgent("n1", "--simulate-gpus", "h100-80gb:4")
	// Each job notes every run of its own, then waits for its cue.
	submit := func(name string, options ...string) string {
		return s.wrap(fmt.Sprintf("echo run >>%s.runs; %s; exit 3", name, s.untilFile(name+".go")), append(options, "--mem=1G", "--gpus=1")...)
	}
	job := func(id string) wire.Job { return decode[wire.Job](t, s.must("show", "--json", id)) }
	long, short := submit("long"), submit("short")
	waiting := submit("waiting", "--dependency=afterany:"+short)
	array := submit("array", "--dependency=afterany:"+short, "--array=1-2")
	s.awaitFile("long.runs")
	s.awaitFile("short.runs")
	s.must("admin", "backup", "night.db")

	// In the morning one job and the array have ended, the one that waited runs, and so does a new one.
	s.writeFile("short.go", "")
	s.writeFile("array.go", "")
	s.run("wait", short, array)
	later := submit("later")
	s.awaitFile("waiting.runs")
	s.awaitFile("later.runs")
	s.server.kill()
	if err := os.RemoveAll(s.DataDir); err != nil {
		t.Fatal(err)
	}
	s.must("admin", "restore", "night.db", "--data", s.DataDir)
	s.server.start()
	s.awaitHealthy()
	s.Token = strings.TrimSpace(s.readFile("data/admin.token"))
	s.awaitNode("n1", "up")

	unknown := func() (lines string) {
		for _, u := range decode[[]wire.UnknownJob](t, s.must("admin", "unknown-jobs", "--json")) {
			lines += fmt.Sprintln(u.Job, u.User, u.Node, toJSON(t, u.ExitCode))
		}
		return lines
	}
	if got, want := unknown(), waiting+" admin n1 null\n"+later+" admin n1 null\n"; got != want {
		t.Fatalf("the unknown jobs are\n%swant\n%s", got, want)
	}
	browser, _ := networkSignIn(t, s)
	if page := browser.networkAsk(http.MethodGet, "/operations", ""); !strings.Contains(fmt.Sprint(page), "Still runs") {
		t.Error("the Operations page does not list them")
	}
	for _, id := range []string{short, waiting, array} {
		if held := job(id); held.State != cluster.Pending || held.Hold != cluster.HeldAfterRestore {
			t.Errorf("job %s is %s with hold %q: %s", id, held.State, held.Hold, held.Reason)
		}
	}

	// Nothing is booked beside jobs whose GPUs are unknown, also after another restart of both ends.
	fresh := submit("fresh")
	agent.kill()
	s.crashAndRestart()
	agent.start()
	s.awaitNode("n1", "up")
	if blocked := job(fresh); blocked.State != cluster.Pending || !strings.Contains(blocked.Reason, "restore") || len(fresh) <= len(later) {
		t.Errorf("job %s is %s: %s", fresh, blocked.State, blocked.Reason)
	}
	for _, name := range []string{"waiting", "later", "long", "fresh"} {
		s.writeFile(name+".go", "")
	}
	s.run("wait", fresh, long)
	if got, want := unknown(), waiting+" admin n1 3\n"+later+" admin n1 3\n"; got != want {
		t.Errorf("they did not end by themselves:\n%s", got)
	}
	if adopted := job(long); len(adopted.Attempts) != 1 || toJSON(t, adopted.ExitCode) != "3" {
		t.Errorf("the job that ran throughout is %+v", adopted)
	}
	for name, want := range map[string]int{"long": 1, "short": 1, "waiting": 1, "array": 2, "later": 1, "fresh": 1} {
		if runs := strings.Count(s.readFile(name+".runs"), "run"); runs != want {
			t.Errorf("%s ran %d times", name, runs)
		}
	}
	s.wantRefused("started on n1 after the backup", "release", waiting)
	s.must("cancel", waiting, array)
	s.must("release", short)
	if s.run("wait", short); s.readFile("short.runs") != "run\nrun\n" {
		t.Error("a held job did not run when it was released")
	}
	s.must("report")
}
