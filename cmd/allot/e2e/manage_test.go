package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"allot/handlers/api/wire"
)

func TestAnEditedJobRunsAsEditedAfterARestart(t *testing.T) {
	s := startUp(t)
	id := s.wrap(`echo "$SLURM_JOB_NAME $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE" > seen`, "--hold", "-c1", "--mem=1G")
	wantFailure(t, s.run("edit", id, "-c", "9999"), "cores")
	wantFailure(t, s.run("edit", id, "--output=elsewhere"), "cannot be changed")
	wantWords(t, s.run("edit", id, "-J", "two words", "-c2", "--mem=2G").Stderr, "counts from now")
	s.crashAndRestart()
	s.must("release", id)
	s.must("wait", id)
	wantWords(t, s.readFile("seen"), "two words 2 2048")
	wantFailure(t, s.run("edit", id, "-t5"), "has already ended")
}

func TestAJobRequeuesItselfWithItsOwnToken(t *testing.T) {
	s := startUp(t)
	id := s.wrap(`echo "run ${SLURM_RESTART_COUNT:-0}"; [ -n "$SLURM_RESTART_COUNT" ] || { ` + binary + ` requeue $SLURM_JOB_ID; sleep 600; }`)
	s.must("wait", id)
	s.wantCourse(id, "allocation requeued, allocation completed")
	s.must("requeue", "--hold", id)
	s.crashAndRestart()
	wantFailure(t, s.run("requeue", id), "in the queue already")
	s.must("release", id)
	s.must("wait", id)
	wantWords(t, s.must("logs", id), "run 0", "DUE TO JOB REQUEUE ***", "run 1", "run 2")
}

func TestCancelByFilter(t *testing.T) {
	s := startUp(t)
	s.apply(labSite)
	alice := s.as("alice")
	kept, theirs := s.wrap("true", "--hold", "-J", "keep"), alice.wrap("true", "--hold", "-J", "sweep")
	mine := s.wrap("true", "--hold", "-J", "sweep", "--array=1-3")
	wantFailure(t, s.run("cancel", "--name", ""), "would match every job")
	wantFailure(t, s.run("cancel", "--me", kept), "in place of the ids")
	wantProblem(t, s.call(http.MethodPost, "/jobs/cancel", `{"filter": {"name": " "}}`), http.StatusUnprocessableEntity, "empty filter")
	if would := s.must("cancel", "--name", "sweep", "--dry-run"); strings.TrimSpace(would) != mine {
		t.Errorf("would cancel %q", would)
	}
	wantWords(t, s.run("cancel", "--name", "sweep", "--state", "Pending").Stderr, "1 job now cancelled", "3 waiting")
	wantFailure(t, s.run("cancel", "--user", "alice"), "those of alice", "--yes")
	wantWords(t, alice.must("lab", "vision"), "alice")
	s.must("cancel", "--user", "alice", "--yes")
	if left := decode[[]wire.Job](t, s.must("queue", "--json")); len(left) != 1 || left[0].Ref.String() != kept {
		t.Errorf("left %+v", left)
	}
	if found := decode[[]wire.Job](t, alice.must("queue", "--all", "--search", "WEE", "--json")); len(found) != 1 || found[0].Ref.String() != theirs {
		t.Errorf("alice found %+v", found)
	}
	wantWords(t, s.call(http.MethodPost, "/jobs/cancel", `{"ids": [`+kept+`, "99_1"]}`).Body, `"changed":["`+kept+`"]`, "there is no job 99")
}

func TestAskingForMoreTime(t *testing.T) {
	s := startUp(t)
	s.apply(labSite)
	alice := s.as("alice")
	id := alice.wrap("touch started; "+s.untilFile("release"), "-t", "1:00:00")
	s.awaitFile("started")
	wantFailure(t, alice.run("more-time", "ask", id, "30", "why not"), "already has a time limit of 1h")
	wantWords(t, alice.run("more-time", "ask", id, "+1h", "slow", "epoch").Stderr, "limit of 2h is open")
	alice.must("more-time", "ask", id, "+2h", "slower still")
	wantFailure(t, s.run("more-time", "grant", "1"), "replaced")
	wantFailure(t, alice.run("more-time", "grant", "2"), "only techstaff")
	wantWords(t, s.must("more-time", "list"), "slower still")
	s.must("more-time", "decline", "2", "the queue is full")
	visitorOf(alice).get("/notifications").want(t, http.StatusOK, "gets no more time", "the queue is full")

	alice.must("more-time", "ask", id, "+2h", "please")
	s.must("extend", id, "+1h")
	visitorOf(alice).get("/notifications").want(t, http.StatusOK, "is now 2h. You asked for 3h")

	alice.must("more-time", "ask", id, "+2h", "once more")
	s.writeFile("release", "")
	s.must("wait", id)
	wantWords(t, alice.must("show", id), "is lapsed")
	wantFailure(t, s.run("more-time", "grant", "4"), "has lapsed")
	if open := decode[[]wire.TimeAsk](t, s.must("more-time", "list", "--json")); len(open) > 0 {
		t.Errorf("still open: %+v", open)
	}
}

func TestAnAskThatCouldNeverBeGrantedIsRefusedAtOnce(t *testing.T) {
	s := startUp(t)
	s.apply(labSite + "[[user]]\nname = \"bob\"\n[[grant]]\nname = \"vision-1\"\nfacility = \"vision\"\nkind = \"owner\"\nnodes = \"n1\"\nguest_limit = \"4h\"\nstarts = 2020-01-01\nends = 2999-12-31\nexception = \"It outlasts any test\"\n")
	bob := s.as("bob")
	id := bob.wrap("touch started; "+s.untilFile("never"), "-t", "1:00:00", "-c4", "--mem=1G")
	s.awaitFile("started")
	wantFailure(t, bob.run("more-time", "ask", id, "5h", "a long run"), "guest limit is 4h")
	s.as("alice").wrap("true", "-c8", "--mem=1G")
	wantWords(t, bob.run("more-time", "ask", id, "3h", "a long run").Stderr, "would run into a protected start")
	wantFailure(t, s.run("more-time", "grant", "1"), "would run into a protected start")
	wantWords(t, s.must("more-time", "list"), "a long run")
}

func TestBrowserManagesJobs(t *testing.T) {
	browser := startChromium(t)
	axe := string(succeeds(os.ReadFile("testdata/axe-core/axe.min.js"))(t))
	s := startUp(t)
	s.apply(labSite)
	alice := s.as("alice")
	running := alice.wrap("touch started; "+s.untilFile("never"), "-c4", "--mem=1G", "-t", "2:00:00")
	s.awaitFile("started")
	wide := alice.wrap("true", "-c8", "--mem=1G", "-t", "1:00:00", "-J", markup)
	tooLong := alice.wrap(s.untilFile("never"), "-c4", "--mem=1G", "-t", "8:00:00")
	b := openTab(browser, t, s.URL)
	b.expectErrors("status of 422")
	b.signIn(alice.Token)

	b.open("/jobs/" + tooLong)
	b.press("#shorten")
	b.await("main", "The job is changed")
	b.await("#job-head", "Running")

	b.open("/jobs/" + wide + "/edit")
	b.do(`time.value = "soon"; comment.value = "kept"`)
	b.press("#save")
	b.await("#time-error", "is not a time limit")
	b.inspect(axe)
	b.do(`time.value = "30"`)
	b.press("#save")
	b.await("main", "30m limit")

	b.open("/jobs?account=vision")
	b.await("#member-alice", "8 cores")
	b.inspect(axe)
	b.click("#tick-" + wide)
	b.press("#cancel-many")
	b.await("main", "1 waiting job or task will leave the queue")
	b.inspect(axe)
	b.press("#confirm")
	b.await("main", "1 job cancelled")

	b.open("/jobs/" + running)
	b.fill("#time_limit", "+1h")
	b.fill("#ask-for-time #reason", markup)
	b.press("#ask")
	b.await("#time-ask", markup)
	b.inspect(axe)
	techstaff := openTab(browser, t, s.URL)
	techstaff.signIn(s.Token)
	techstaff.open("/inbox")
	techstaff.await("#inbox", markup)
	techstaff.press(".decide button")
	b.await("#time-ask", "the limit is 3h")

	b.open("/jobs?state=all&search=%3Cb%3E&from=last+week")
	b.await("#from-error", "is not a date")
	b.do(`from.value = ""`)
	b.press("#find")
	b.want(`document.querySelectorAll("#queue tbody tr").length === 1`)

	b.open("/jobs")
	b.do(`which.value = "matching"`)
	b.press("#cancel-many")
	b.press("#confirm")
	b.await("main", "2 jobs cancelled")
}
