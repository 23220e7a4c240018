package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/cmd/allot/compat"
	"allot/portal/outbox/mailtest"
)

// recordSite makes a release's site with the product alone: the demo's simulated year, restored under a real server and agent, and then used.
func recordSite(t *testing.T, r compat.Release) {
	s := newSite(t)
	demo := &process{t: t, home: s.Home, args: []string{"demo", "--days", "1", "--port", "0"}, env: []string{"TMPDIR=" + s.Home}}
	demo.start()
	defer demo.signal(syscall.SIGTERM)
	demo.awaitOutput("admin.token")
	s.must("admin", "backup", "demo.db", "--data", regexp.MustCompile(`\(cat (\S+)/admin.token`).FindStringSubmatch(demo.output.String())[1])
	demo.signal(syscall.SIGTERM)
	s.must("admin", "restore", "demo.db", "--data", s.DataDir)

	provider, post := startSSOProvider(t), &mailtest.Server{}
	post.Start(t)
	s.start("serve", "--config", s.writeFile("allot.toml", fmt.Sprintf(
		"listen = %q\ndata = 'data'\n[mail]\nhost = '127.0.0.1'\nport = %s\nsecurity = 'none'\nfrom = 'cluster@example.edu'\n%s",
		s.address(), strings.TrimPrefix(post.Address, "127.0.0.1:"), provider.settings(ssoAnyoneJoins))))
	defer s.server.signal(syscall.SIGTERM) // before the clean-up, which would wait for the demo's jobs
	provider.visit(s, ssoPersonNamed("newcomer"))
	agent := &process{
		t: t, home: s.Home, env: []string{"ALLOT_JOIN_TOKEN=" + s.must("admin", "join-token")},
		args: []string{"agent", asSelf, "--server", s.URL, "--data", "agent-n1", "--node", "n1", "--cores", "8", "--mem", "32G", "--simulate-gpus", "h100-80gb:2"},
	}
	agent.start()
	defer agent.signal(syscall.SIGTERM)
	s.awaitNode("n1", "up")
	s.apply("partition = [{name = 'main', nodes = 'n1'}]")

	unreported := s.useEverything(t)
	s.server.signal(syscall.SIGTERM)
	s.writeFile("go", "")
	eventually(t, "the job's outcome", func() bool {
		outcomes, _ := filepath.Glob(filepath.Join(s.Home, "agent-n1/spool/*/*/outcome"))
		return len(outcomes) > 0
	})
	agent.signal(syscall.SIGTERM)

	copied := newSite(t) // since reading can write
	outputOf(t, s.Home, "cp", "-r", "data", copied.Home)
	copied.Token = s.Token
	at := time.Now().UTC()
	s.writeFile(readingsFile, toJSON(t, readings{at, copied.frozenAt(t, at).readEverything(t, unreported), unreported}))
	outputOf(t, s.Home, "tar", "--owner=0", "--group=0", "-czf", r.Path(siteArchive),
		readingsFile, "data/allot.db", "data/telemetry.db", "data/admin.token", "agent-n1/spool", "agent-n1/node.token", "agent-n1/gpus.json")
}

// useEverything fills the tables that the demo leaves empty. It returns a job that runs until there is a file "go".
func (s *site) useEverything(t *testing.T) string {
	post := func(as *site, path, body string) object {
		t.Helper()
		got := as.call(http.MethodPost, path, body)
		if got.Status >= http.StatusBadRequest {
			t.Fatalf("POST %s: %d %s", path, got.Status, got.Body)
		}
		return decode[object](t, got.Body)
	}
	const options = `"workdir": "~", "options": ["--partition=main", "--mem=1G", "--time=30"`
	job := post(s, "/jobs", `{"script": `+toJSON(t, "#!/bin/sh\n"+s.untilFile("go")+"; exit 7")+`, "env": ["PATH=/usr/bin:/bin", "A=é"], `+options+`, "--gpus=1"]}`)
	running := fmt.Sprintf("%.0f", job["id"])
	s.call(http.MethodGet, "/jobs/"+running+"?until=started&wait=60", "")
	post(s, "/jobs/"+running+"/time-asks", `{"time_limit": "2h", "reason": "One more epoch"}`)

	s.apply("machine_type = [{name = 'small', cores = 1, mem = '1G'}]")
	post(s, "/operations/banner", `{"text": "Everything here is simulated"}`)
	post(s, "/templates", `{"name": "hello", "job": {"script": "#!/bin/sh\necho hello", `+options+`]}}`)
	investor := s.as("vision-pi")
	post(investor, "/notifications/settings", `{"choices": {"announcement": "digest"}}`)
	post(investor, "/requests/10/attachments?name=quote.txt", "A simulated quote\x00\xff")
	post(investor, "/requests/10/what-if", "")
	post(investor, "/accounts/vision:video/members", "invited@example.edu")
	post(s.as("newcomer"), "/accounts/vision:video/join-requests", `{"message": "May I?"}`)
	post(s, "/outbox/test-mail", `{"to": "someone@example.edu"}`)
	s.must("import", s.writeFile("old.sacct", "JobID|State|Submit|Start|Elapsed|NCPUS\n1|COMPLETED|2026-01-05T09:00:00|2026-01-05T09:10:00|01:00:00|4\n"))

	s.writeFile("in.txt", "input")
	tasks := s.writeFile("tasks.tsv", "--env N\t--input IN\n1\tin.txt\n2\tin.txt\n")
	s.must("dsub", "--partition", "main", "--min-ram", "1", "--label", "run=7", "--tasks", tasks, "--command", `cat "$IN"`, "--wait")
	eventually(t, "samples of the job", func() bool {
		return strings.Count(s.call(http.MethodGet, "/samples.csv?node=n1", "").Body, "\n") > 2
	})
	return running
}

// readEverything reads the site's records through the API: its lists, and the things in the main ones.
func (s *site) readEverything(t *testing.T, running string) map[string]any {
	answers := map[string]any{}
	read := func(paths string, key any) {
		for path := range strings.FieldsSeq(strings.ReplaceAll(paths, "*", fmt.Sprint(key))) {
			answers[path] = s.answerAt(path)
		}
	}
	read(`/accounts /allocations /audit?limit=200 /catalogue /credentials?user=vision-pi /grants /hours-requests /imports /incidents /jobs?limit=200
		/maintenance /nodes /operations /outbox/messages /outputs /overrides /partitions /people /people/newcomer/identity /property /report /requests
		/reservations /templates/mine/hello /threads /time-asks /walls /accounts/vision:video/members /accounts/vision:video/join-requests
		/jobs/* /jobs/*/script /jobs/*/recipe /jobs/*/history /nodes/n1/history`, running)
	for list, each := range map[string][2]string{
		"/requests": {"id", "/requests/*"}, "/grants": {"name", "/grants/* /grants/*/statement"},
		"/incidents": {"id", "/incidents/*"}, "/threads": {"id", "/threads/*"},
	} {
		for _, item := range decode[struct{ Items []object }](t, toJSON(t, answers[list])).Items {
			read(each[1], item[each[0]])
		}
	}
	attached := decode[struct{ Attachments []struct{ ID int } }](t, toJSON(t, answers["/requests/10"])).Attachments
	read("/requests/10/attachments/*", attached[0].ID)
	return answers
}
