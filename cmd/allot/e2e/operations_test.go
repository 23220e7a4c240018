package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"allot/cluster"
	"allot/handlers/api/wire"
)

func (s *site) operate(path string, body object) string {
	s.t.Helper()
	got := s.call(http.MethodPost, path, toJSON(s.t.(*testing.T), body))
	if got.Status != http.StatusOK {
		s.t.Fatalf("%s: %d %s", path, got.Status, got.Body)
	}
	return got.Body
}

func (s *site) shown(id string) wire.Job { return decode[wire.Job](s.t, s.must("show", id, "--json")) }

const badDayPeople = `
[[user]]
name = "alice"
email = "alice@example.edu"
[[user]]
name = "bob"
[[facility]]
name = "lab"
members = ["alice", "bob"]
`

func TestABadDay(t *testing.T) {
	t.Parallel()
	s, mailbox := noticesStart(t)
	s.apply(badDayPeople)
	s.startAgent("n1")
	alice, bob := s.as("alice"), s.as("bob")
	running := alice.wrap("touch began; "+s.untilFile("go"), "-A", "lab")
	s.awaitFile("began")

	s.operate("/operations/pause", object{"reason": "Storage is down"})
	s.operate("/operations/banner", object{"text": "Back by noon"})
	s.apply(s.must("admin", "export"))
	s.crashAndRestart()
	s.awaitNode("n1", "up")
	submitted := bob.run("submit", "--parsable", "-A", "lab", "--wrap", "true")
	waiting := strings.TrimSpace(submitted.Stdout)
	wantWords(t, submitted.Stderr, "Back by noon", "paused scheduling: Storage is down.")
	wantWords(t, bob.run("queue").Stderr, "Back by noon")
	if job := s.shown(waiting); job.WaitsFor != cluster.WaitPaused || s.shown(running).State != cluster.Running {
		t.Errorf("in a pause a new job is %s: %s", job.State, job.Reason)
	}

	stamp := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }
	for _, c := range []struct {
		whom object
		want string
	}{
		{object{}, "[alice bob]"}, {object{"nodes": "n1"}, "[alice]"},
		{object{"from": stamp(-time.Hour)}, "[alice]"}, {object{"from": stamp(-2 * time.Hour), "to": stamp(-time.Hour)}, "[]"},
	} {
		if got := decode[wire.Recipients](t, s.operate("/operations/announcements?dry_run=true", c.whom)); fmt.Sprint(got.People) != c.want {
			t.Errorf("%v chooses %v, want %s", c.whom, got.People, c.want)
		}
	}
	for range 2 {
		s.operate("/operations/announcements", object{"subject": "Check your output", "body": "Writes may have been lost."})
	}
	if told := bob.call(http.MethodGet, "/notifications", "").Body; strings.Count(told, "Check your output") != 1 {
		t.Errorf("bob is told %s", told)
	}
	eventually(t, "the mail", func() bool {
		return strings.Contains(fmt.Sprint(mailbox.For("alice@example.edu")), "Writes may have been lost.")
	})

	s.operate("/people/alice/suspend", object{"reason": "Filling /data", "requeue": true})
	s.operate("/operations/resume", object{})
	bob.must("wait", waiting)
	wantFailure(t, alice.run("submit", "-A", "lab", "--wrap", "true"), "suspended you", "Filling /data")
	alice.comesToBe(running, "to be requeued", func(job wire.Job) bool { return job.WaitsFor == cluster.WaitHeld })
	if seen := bob.run("queue"); strings.Contains(seen.Stdout+seen.Stderr, "Filling") {
		t.Errorf("bob reads the reason: %+v", seen)
	}
	s.writeFile("go", "")
	s.operate("/people/alice/reinstate", object{})
	alice.must("wait", running)

	failing := alice.wrap("no-such-command", "-A", "lab", "--mail-type=FAIL")
	wantWords(t, alice.run("wait", failing).Stderr, "The job was at fault", "command was not found")
	wantWords(t, alice.call(http.MethodGet, "/notifications", "").Body, "The job was at fault", "command was not found")
	for fault, option := range map[cluster.Fault]string{cluster.FaultFolder: "--chdir=" + s.Home + "/none", cluster.FaultFile: "--input=missing"} {
		id := alice.wrap("true", "-A", "lab", option)
		if alice.run("wait", id); s.shown(id).Failure.Fault != fault {
			t.Errorf("%s gives %+v", option, s.shown(id).Failure)
		}
	}
}

func TestTheOperationsPage(t *testing.T) {
	browser := startChromium(t)
	axe := string(succeeds(os.ReadFile("testdata/axe-core/axe.min.js"))(t))
	s := startUp(t)
	s.apply(badDayPeople)
	b := openTab(browser, t, s.URL)
	b.expectErrors("status of 422")
	b.signIn(s.Token)
	b.open("/add-node")
	b.mark()
	s.operate("/operations/banner", object{"text": markup})
	b.await("#alerts", markup)
	b.wantNoReload()

	b.open("/operations")
	b.fill("#reason", "Storage is down")
	b.press("#pause")
	b.await("#alerts", "paused scheduling: Storage is down.")
	s.as("alice").wrap("true", "-A", "lab")
	b.await("#pause-state", "1 waiting")
	b.fill("#user", "Alice")
	b.fill("#why", "Filling /data")
	b.press("#suspend")
	b.await("#suspended", "Filling /data")

	b.fill("#subject", "Storage")
	b.want(`!document.querySelector("#send")`)
	b.press("#count")
	b.await("#recipients", "1 person")
	b.press("#send")
	b.await("#body-error", "Write the message")
	b.inspect(axe)
	b.fill("#body", "It is being repaired.")
	b.press("#send")
	b.await("main", "on its way to 1 person")
	for _, state := range []string{"#pause-state", "#banner-state", "#suspended"} {
		b.press(state + " button")
	}
	b.want(`document.querySelector("#alerts").matches(":empty") && !document.querySelector("#suspended button")`)
}
