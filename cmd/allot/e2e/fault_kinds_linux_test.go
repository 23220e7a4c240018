package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorilla/websocket"

	"allot/portal/outbox/mailtest"
)

// Each fault begins a run, does its harm, mends it, and says for the table what it did.

func sigkills(r *faultRun) string {
	r.begin()
	release := r.holdAJob("a")
	defer release()
	servers, agents := 0, 0
	for total := rounds(16, 200); servers+agents < total; {
		var victims []*process
		for _, i := range r.dice.Perm(len(r.agents) + 2)[:1+r.dice.IntN(2)] { // the server is drawn twice as often as an agent
			switch {
			case servers+agents == total:
			case i < len(r.agents):
				victims, agents = append(victims, r.agents[i]), agents+1
			case len(victims) == 0 || victims[0] != r.server:
				victims, servers = append(victims, r.server), servers+1
			}
		}
		for _, victim := range victims {
			r.wantAlive(victim)
			victim.kill()
		}
		r.dwell(200 * time.Millisecond)
		for _, victim := range victims {
			victim.start()
		}
		if r.dice.IntN(4) == 0 {
			r.dwell(100 * time.Millisecond) // so that some die as they start and reconcile
		} else {
			r.awaitHealthy()
			r.awaitProgress()
		}
	}
	r.awaitHealthy()
	return fmt.Sprintf("%d of the server, %d of agents", servers, agents)
}

func (r *faultRun) wantAlive(p *process) {
	select {
	case <-p.exited:
		r.t.Fatalf("allot %s ended by itself:\n%s", p.args[0], p.output)
	default:
	}
}

func fullServerDisk(r *faultRun) string {
	disk := mountSmallDisk(r.t, r.DataDir)
	r.begin()
	times := rounds(2, 6)
	for i := range times {
		release, before := r.holdAJob("b"), len(r.load.told().refused)
		eventually(r.t, "submits to be refused", func() bool {
			disk.fill()
			return len(r.load.told().refused) >= before+5
		})
		release() // its result has nowhere to go yet
		r.dwell(time.Second)
		if i%2 == 1 {
			r.server.kill()
		}
		if disk.free(); i%2 == 1 {
			r.server.start()
		}
		r.awaitHealthy()
		r.awaitProgress()
	}
	return fmt.Sprintf("%d times, half of them with a SIGKILL", times)
}

func fullAgentDisk(r *faultRun) string {
	disk := mountSmallDisk(r.t, filepath.Join(r.Home, "agent-a"))
	r.mayRequeue = true // a launch that cannot be written down
	r.begin()
	times := rounds(2, 6)
	for i := range times {
		release := r.holdAJob("a")
		eventually(r.t, "the node to say that its disk is full", func() bool {
			disk.fill()
			return strings.Contains(r.call("GET", "/nodes/a", "").Body, "is full")
		})
		if i%2 == 1 {
			r.agents[0].kill()
			r.agents[0].start()
		}
		release()
		r.awaitProgress()
		disk.free()
		r.wantAlive(r.agents[0])
		r.holdAJob("a")() // it takes jobs again, with nobody's help
	}
	return fmt.Sprintf("%d times, half of them with a SIGKILL", times)
}

func partitions(r *faultRun) string {
	r.begin()
	brief := rounds(8, 40)
	for range brief {
		line := r.cables[r.dice.IntN(len(r.cables))]
		line.set([]cableState{cableSilent, cableNoUp, cableNoDown, cableCut}[r.dice.IntN(4)])
		if r.dwell(600 * time.Millisecond); r.dice.IntN(2) == 0 {
			line.set(cableCut) // what was held up never arrives
		}
		line.set(cableWhole)
		r.awaitProgress()
	}

	// A node is given up while its jobs run on. Silence takes 15 seconds to notice, so the short version resets the connection.
	r.mayRequeue = true
	r.apply("[policy]\nnode_lost_after = \"1s\"\n")
	long := []cableState{cableCut, cableSilent, cableNoDown}[:rounds(1, 3)]
	for i, state := range long {
		release := r.holdAJob(faultNodes[i])
		r.cables[i].set(state)
		r.awaitNode(faultNodes[i], "down")
		r.cables[i].set(cableWhole)
		r.awaitNode(faultNodes[i], "up")
		r.awaitProgress()
		release()
	}
	return fmt.Sprintf("%d brief, %d until a node was given up", brief, len(long))
}

func clockSteps(r *faultRun) string {
	stepped := filepath.Join(r.t.TempDir(), "allot")
	if err := build(stepped, "-tags", "steppedclock"); err != nil {
		r.t.Fatal(err)
	}
	r.begin()
	r.server.program, r.clockStepped = stepped, true
	r.crashAndRestart()
	offsets := []time.Duration{3 * time.Hour, -3 * time.Hour, 0, -30 * time.Second, 26 * time.Hour, 0, -26 * time.Hour, 0}[:rounds(3, 8)]
	for _, offset := range offsets {
		releaseA, releaseB := r.holdAJob("a"), r.holdAJob("b")
		r.cables[0].set(cableCut) // a step must not count as time for which a node was silent
		r.awaitNode("a", "silent")
		r.stepClock(offset)
		r.awaitProgress()
		r.cables[0].set(cableWhole)
		r.awaitNode("a", "up")
		releaseA()
		releaseB()
		r.awaitProgress()
	}
	return fmt.Sprintf("%d steps, forwards and back", len(offsets))
}

// dialNarrowly makes the kernel buffer little, so that the server soon finds that nobody reads.
func dialNarrowly(network, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { // without these the stall only takes longer to show
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 1)
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 256)
		})
	}}
	return dialer.Dial(network, address)
}

func (r *faultRun) openLivePage(dialer websocket.Dialer, path string) *websocket.Conn {
	conn, response, err := dialer.Dial("ws://"+r.address()+path, http.Header{"Authorization": {"Bearer " + r.Token}})
	if err != nil {
		r.t.Fatal(path, err)
	}
	_ = response.Body.Close()
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func stalledBrowsers(r *faultRun) string {
	r.begin()
	var updates atomic.Int64
	healthy := r.openLivePage(websocket.Dialer{}, "/jobs") // it shares its rendering with some that stall
	go func() {
		for _, _, err := healthy.ReadMessage(); err == nil; _, _, err = healthy.ReadMessage() {
			updates.Add(1)
		}
	}()
	var pages []*websocket.Conn
	each := rounds(5, 25)
	for range each {
		for _, path := range []string{"/jobs", "/"} {
			pages = append(pages, r.openLivePage(websocket.Dialer{NetDial: dialNarrowly}, path))
		}
		download := succeeds(dialNarrowly("tcp", r.address()))(r.t)
		r.t.Cleanup(func() { _ = download.Close() })
		for _, path := range []string{"/jobs.csv", "/audit.csv", "/api/v1/jobs?limit=1000", "/api/v1/openapi.json"} {
			fmt.Fprintf(download, "GET %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", path, r.address(), r.Token)
		}
	}
	keepsUp := func() {
		seen := updates.Load()
		r.awaitProgress()
		eventually(r.t, "a page that reads to be updated", func() bool { return updates.Load() > seen+2 })
	}
	keepsUp()
	for _, page := range pages[:rounds(0, len(pages))] { // it takes up to a minute
		eventually(r.t, "a stalled page to be dropped", func() bool {
			time.Sleep(50 * time.Millisecond)
			return page.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second)) != nil
		})
	}
	keepsUp()
	return fmt.Sprintf("%d live pages and %d downloads", len(pages), each)
}

func deadMailServer(r *faultRun) string {
	mailbox := &mailtest.Server{Address: freeAddress(r.t)}
	mailbox.Start(r.t)
	line := layCable(r.t, mailbox.Address)
	line.set(cableSilent)
	r.begin("[mail]", `host = "127.0.0.1"`, fmt.Sprint("port = ", netip.MustParseAddrPort(line.address).Port()), `security = "none"`, `from = "cluster@example.edu"`)
	r.as("bob").wrap("true", "-J", "mailed", "-A", "general", "--mail-type=END")
	eventually(r.t, "a mail to hang", func() bool { return line.connections() > 0 })
	for _, state := range []cableState{cableSilent, cableCut} {
		line.set(state)
		r.awaitProgress()
		r.crashAndRestart()
		r.awaitProgress()
	}
	line.set(cableWhole)
	r.settle()
	eventually(r.t, "the mail to arrive", func() bool {
		r.call("POST", "/outbox/retry", "{}")
		return len(mailbox.For("bob@example.edu")) > 0 && len(mailbox.For("alice@example.edu")) > 0
	})
	if got := mailbox.For("bob@example.edu"); len(got) != 1 || !strings.Contains(got[0].Body, "(mailed) completed") {
		r.t.Errorf("want one mail about bob's job, got %+v", got)
	}
	return "Silent, then hanging up; 2 SIGKILLs"
}

func deadIdentityProvider(r *faultRun) string {
	provider := startSSOProvider(r.t)
	line := layCable(r.t, provider.Server.Addr)
	provider.Server.Addr = line.address // which it takes its issuer from
	r.begin(provider.settings(ssoAnyoneJoins))
	signedIn, _ := provider.visit(r.site, ssoPersonNamed("ada"))
	for _, state := range []cableState{cableSilent, cableCut} {
		line.set(state)
		r.crashAndRestart()
		strangerTo(r.site).get("/sign-in/oidc").want(r.t, http.StatusServiceUnavailable, "not answering")
		signedIn.get("/access").want(r.t, http.StatusOK, "Access for ada")
		r.awaitProgress()
	}
	line.set(cableWhole)
	eventually(r.t, "the provider to be found", func() bool { return !strings.Contains(strangerTo(r.site).get("/sign-in").body, "not answering") })
	_, answer := provider.visit(r.site, ssoPersonNamed("grace"))
	answer.want(r.t, http.StatusSeeOther)
	return "Silent, then hanging up; 2 SIGKILLs"
}
