package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"
)

func TestStoppingFinishesRequestsTellsSocketsAndLeavesJobs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start("serve", "--log-format", "json", "--log-level", "debug", "--config", s.writeFile("allot.toml", fmt.Sprintf("listen = %q\ndata = 'data'", s.address())))
	agent := s.startAgent("n1", "--log-format=json")
	running := s.wrap("touch started; " + s.untilFile("go") + "; exit 7")
	s.awaitFile("started")
	browser, _ := networkSignIn(t, s)
	page, _ := browser.networkSocket(s.URL)
	defer page.Close()

	// The server asks for the body once the request has reached its handler.
	const body = `{"script": "#!/bin/sh\ntrue", "workdir": "~"}`
	conn := succeeds(net.Dial("tcp", s.address()))(t)
	defer conn.Close()
	replies := bufio.NewReader(conn)
	wantStatus := func(status int) {
		t.Helper()
		response, err := http.ReadResponse(replies, nil)
		noError(t, err)
		if response.Body.Close() != nil || response.StatusCode != status {
			t.Fatalf("got %s, want %d", response.Status, status)
		}
	}
	fmt.Fprintf(conn, "POST /api/v1/jobs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", s.Token, len(body))
	wantStatus(http.StatusContinue)

	if err := s.server.command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	var err error
	for err == nil {
		_, _, err = page.ReadMessage()
	}
	if !websocket.IsCloseError(err, websocket.CloseGoingAway) {
		t.Errorf("the open page was not told: %v", err)
	}
	fmt.Fprint(conn, body)
	wantStatus(http.StatusCreated)
	<-s.server.exited
	agent.awaitOutput("going away")
	if code := s.server.command.ProcessState.ExitCode(); code != 0 {
		t.Errorf("the server ended with status %d", code)
	}
	wantJSONLog(t, s.server, `"path":"/api/v1/jobs","status":201`, s.Token)

	s.server.start()
	s.awaitHealthy()
	s.must("wait", "2")
	agent.signal(syscall.SIGTERM)
	s.server.awaitOutput("going away")
	if code := agent.command.ProcessState.ExitCode(); code != 0 {
		t.Errorf("the agent ended with status %d", code)
	}
	wantJSONLog(t, agent, `"msg":"connected"`, strings.TrimSpace(s.readFile("n1.token")))

	agent.start()
	s.writeFile("go", "")
	s.run("wait", running)
	if job := decode[object](t, s.must("show", "--json", running)); job["exit_code"] != 7.0 || len(job["attempts"].([]any)) != 1 {
		t.Errorf("the job did not carry on: %v", job)
	}
}

func wantJSONLog(t *testing.T, p *process, entry, secret string) {
	t.Helper()
	output := p.output.String()
	if !strings.Contains(output, entry) || strings.Contains(output, secret) || strings.Contains(output, "level=") {
		t.Errorf("want JSON alone, with %s and no token:\n%s", entry, output)
	}
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "{") && decode[object](t, line)["level"] == nil {
			t.Errorf("no level in %s", line)
		}
	}
}
