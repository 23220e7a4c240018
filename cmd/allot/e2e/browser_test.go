package e2e

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const portalPeople = `
[[user]]
name = "alice"

[[user]]
name = "bob"

[[facility]]
name = "vision"
managers = ["alice"]
`

func TestBrowserFromRequestToAFinishedOwnersJob(t *testing.T) {
	browser := startChromium(t)
	s := startUp(t, "--simulate-gpus", "h100-80gb:4")

	techstaff := openTab(browser, t, s.URL)
	techstaff.open(strings.TrimPrefix(s.Link, s.URL))
	techstaff.await("main", "Set up this site")
	techstaff.open("/site")
	techstaff.fill("#file", "[[user]]\nname = \"alice\"\n")
	techstaff.press("#preview")
	techstaff.press("#apply")
	techstaff.open("/people")
	techstaff.press("button[value=alice]")
	link := evaluate[string](techstaff, `document.getElementById("secret").textContent`)
	techstaff.open("/")
	techstaff.awaitLive()

	alice := openTab(browser, t, s.URL)
	alice.open(strings.TrimPrefix(link, s.URL))
	alice.await("main", "You have no jobs yet")
	alice.open("/catalogue")
	alice.press("#item-reference a")
	alice.fill("#facility", "Vision")
	alice.fill(`[name="awards.0.sponsor"]`, "NSF")
	alice.press("#send-request")
	alice.await("main", "Awaiting a decision")
	alice.mark()

	techstaff.await("#needs-you", "$115,000")
	techstaff.press("#needs-you a")
	techstaff.press("#approve")
	techstaff.placeOrder()
	techstaff.press("#record-delivery")
	techstaff.click("#attach-n1")
	techstaff.fill("#note", "A test node, with less memory")
	techstaff.press("#start-grant")
	alice.await("#grant-vision-1", "4 × h100-80gb")
	alice.wantNoReload()

	techstaff.open("/jobs?state=all")
	techstaff.await("#queue", "No jobs match")
	techstaff.mark()

	script := "#!/bin/bash\r\n#SBATCH --gres=gpu:2\r\n#SBATCH --time=24:00\r\necho \"GPUs $CUDA_VISIBLE_DEVICES in $PWD\"\r\n" + s.untilFile("go") + "\r\necho finished\r\n"
	alice.open("/submit")
	act(alice, "upload", chromedp.SetUploadFiles(chromedp.CSS("#upload"), []string{s.writeFile("train.sh", script)}))
	alice.await("#quote", "24.4 RGU-hours an hour")
	alice.press("#submit-job")
	alice.await("main [role=status]:not(#alerts)", "24 minutes")
	alice.want(`location.pathname === "/jobs/1"`)
	alice.mark()
	alice.await("#log", "GPUs 0,1 in "+s.Home)
	alice.await("#job-gpus", "simulated")
	techstaff.await("#job-1", "Running")
	techstaff.await("#job-1", "train.sh")
	cluster := techstaff.another("/nodes")
	cluster.want(`document.querySelectorAll("#node-n1 .cell.use-owner").length === 2`)

	s.writeFile("go", "")
	alice.await("#log", "finished")
	alice.await("#job-head", "Completed")
	alice.await("#stance", "Owner")
	alice.wantNoReload()
	techstaff.await("#job-1", "Completed")
	techstaff.wantNoReload()
	cluster.until(`document.querySelectorAll("#node-n1 .cell.use-idle").length === 4`)
}

func TestBrowserUpdatesLeaveTheReaderAlone(t *testing.T) {
	browser := startChromium(t)
	s := startUp(t, "--simulate-gpus", "h100-80gb:4")
	s.apply(portalPeople)
	for name, check := range map[string]func(*tab, *site){
		"typed text and focus": typedTextSurvivesUpdates, "an open dialog": aDialogSurvivesUpdates,
		"scroll and selection in a log": aLogKeepsScrollAndSelection, "a flood of output": aFloodOfOutputStaysBounded,
		"times": timesAreTheReaders, "signing out": signingOutClosesOtherPages,
	} {
		t.Run(name, func(t *testing.T) {
			b := openTab(browser, t, s.URL)
			b.signIn(s.Token)
			check(b, s.in(t))
		})
	}
}

func typedTextSurvivesUpdates(b *tab, s *site) {
	b.open(visitorOf(s).deliver(visitorOf(s.as("alice")).propose("1").location))
	b.awaitLive()
	b.click("#attach-n1")
	b.fill("#note", "half typed")
	b.do(`note.setSelectionRange(2, 6)`)
	s.must("admin", "node-token", "a-new-node")
	b.await("#attach", "a-new-node")
	b.want(`note.value === "half typed" && document.activeElement === note && note.selectionStart === 2 && note.selectionEnd === 6`)
	b.want(`[...document.querySelectorAll("input:checked")].map((box) => box.value).join() === "n1"`)
}

func aDialogSurvivesUpdates(b *tab, s *site) {
	id := s.wrap(s.untilFile("never"), "--hold")
	b.open("/jobs/" + id)
	b.click("summary")
	b.click("[popovertarget=cancel]")
	b.await("#cancel", "never starts")
	s.must("release", id)
	b.await("#cancel", "SIGTERM")
	b.want(`document.querySelector("#cancel:popover-open") && document.querySelector("details[open]")`)
	b.press("#cancel .destroy")
	b.await("#job-head", "Cancelled by admin")
}

const logAtEnd = `log.scrollHeight - log.scrollTop - log.clientHeight < 8`

func aLogKeepsScrollAndSelection(b *tab, s *site) {
	id := s.wrap(fmt.Sprintf(`seq 200; printf '10%%%%'; %s; printf '\r99%%%%\n\033[31mred\033[0m <b>x</b> \377\n'; %s; seq 1000 1100`, s.untilFile("more"), s.untilFile("most")))
	b.open("/jobs/" + id)
	b.await("#log", "200\n10%")
	b.want(logAtEnd)
	b.do(`log.scrollTop = 100; getSelection().selectAllChildren([...log.children].find((block) => block.textContent))`)
	s.writeFile("more", "")
	b.await("#log", "200\n99%\nred <b>x</b> \ufffd")
	b.want(`log.scrollTop === 100 && getSelection().toString().startsWith("1\n2\n") && log.querySelector(".fg-red").textContent === "red"`)
	b.click("#log-resume")
	s.writeFile("most", "")
	b.await("#log", "1100")
	b.want(logAtEnd)
}

func aFloodOfOutputStaysBounded(b *tab, s *site) {
	id := s.wrap(s.untilFile("flood") + "; seq 2000000; echo the end")
	b.open("/jobs/" + id)
	b.awaitLive()
	s.writeFile("flood", "")
	b.await("#log", "2000000\nthe end")
	b.want(`log.textContent.length < 1_000_000 && log.querySelector(".gap")`)
}

func timesAreTheReaders(b *tab, s *site) {
	if _, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kolkata"}); err != nil {
		b.t.Fatal(err)
	}
	b.open("/jobs/" + s.wrap("true", "--hold"))
	b.awaitLive()
	b.do(`window.instant = document.querySelector(".timeline time"); window.waited = document.querySelector("time[data-since]").textContent`)
	b.want(`instant.textContent.endsWith(", " + new Date(instant.dateTime).toLocaleTimeString("en-GB", {hour: "2-digit", minute: "2-digit", timeZone: "Asia/Kolkata"}))`)
	b.want(`/^\d\d? [A-Z][a-z]{2}\b/.test(instant.textContent)`)
	b.until(`waited && document.querySelector("time[data-since]").textContent !== waited`)
}

func signingOutClosesOtherPages(b *tab, _ *site) {
	other := b.another("/jobs")
	other.awaitLive()
	b.press(".viewer button")
	other.await("h1", "Sign in")
}

func TestBrowserSaysWhenItIsCutOffAndCatchesUp(t *testing.T) {
	browser := startChromium(t)
	s := startUp(t)
	id := s.wrap("echo before; " + s.untilFile("go") + "; echo after; touch done")
	b := openTab(browser, t, s.URL)
	b.expectErrors("net::ERR_", "WebSocket connection")
	b.signIn(s.Token)
	b.open("/jobs/" + id)
	b.awaitLive()
	b.await("#log", "before")
	b.mark()

	s.server.kill()
	b.await("#connection-lost:not([hidden])", "No connection since")
	s.writeFile("go", "")
	s.awaitFile("done")
	s.server.start()
	b.await("#job-head", "Completed")
	b.until(`log.textContent === "before\nafter\n" && document.getElementById("connection-lost").hidden`)
	b.wantNoReload()
}

func TestBrowserBehindAProxyUnderAPath(t *testing.T) {
	browser := startChromium(t)
	proxy := httptest.NewUnstartedServer(nil)
	base := "http://" + proxy.Listener.Addr().String() + "/hpc"
	s := startServe(t, fmt.Sprintf("url = %q", base))
	s.startAgent("n1")
	target := succeeds(url.Parse(s.URL))(t)
	// As nginx does by default, it takes the path off and names the server as the host.
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		path, under := strings.CutPrefix(r.In.URL.Path, "/hpc/")
		if !under {
			t.Errorf("the browser asked for %s", r.In.URL)
		}
		r.SetURL(target)
		r.Out.URL.Path = "/" + path
	}}
	proxy.Start()
	t.Cleanup(proxy.Close)

	b := openTab(browser, t, base)
	b.open("/nodes?tiles=small")
	b.fill("#token", s.Token)
	b.press("main button")
	b.want(`location.pathname + location.search === "/hpc/nodes?tiles=small"`)
	queue := b.another("/jobs?state=all")
	queue.awaitLive()
	b.open("/")
	b.press("#run-sample")
	b.await("#log", "Hello from job 1 on n1")
	queue.await("#job-1", "hello")
	for _, path := range []string{"/", "/jobs", "/jobs/1", "/submit", "/nodes", "/nodes/n1", "/add-node", "/requests", "/requests/new", "/grants", "/people", "/site", "/access"} {
		b.open(path)
		b.want(`[...document.querySelectorAll("[href], [src], [action], [formaction]")].every((e) => (e.href ?? e.src ?? e.action ?? e.formAction).includes("/hpc/"))`)
	}
	b.press(".viewer button")
	b.want(`location.pathname === "/hpc/sign-in"`)
}
