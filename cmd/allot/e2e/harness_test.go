package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// site is a running server. Its commands act as techstaff; see as.
type site struct {
	t      testing.TB
	server *process
	// Home is a scratch folder: the home and working folder of the server, its agents, their jobs and commands.
	Home    string
	DataDir string
	URL     string // where the server listens
	Token   string
	Link    string // the one-time sign-in link that the server printed
}

// startUp runs `allot up` with a node "n1" of 8 cores and 32 GiB. Flags add to or override those.
func startUp(t testing.TB, flags ...string) *site {
	t.Helper()
	s := newSite(t)
	s.start(append([]string{"up", "--data", s.DataDir, "--listen", s.address(), "--node", "n1", "--cores", "8", "--mem", "32G"}, flags...)...)
	return s
}

// startServe runs `allot serve` without nodes. Settings are more lines of allot.toml.
func startServe(t testing.TB, settings ...string) *site {
	t.Helper()
	s := newSite(t)
	config := fmt.Sprintf("listen = %q\ndata = %q\n%s\n", s.address(), s.DataDir, strings.Join(settings, "\n"))
	s.start("serve", "--config", s.writeFile("allot.toml", config))
	return s
}

func newSite(t testing.TB) *site {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &site{t: t, Home: home, DataDir: filepath.Join(home, "data"), URL: "http://" + freeAddress(t)}
}

// freeAddress picks a port below the kernel's own range, so that no client takes it while a server restarts.
func freeAddress(t testing.TB) string {
	t.Helper()
	var address string
	eventually(t, "a free port", func() bool {
		address = fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(20000))
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

func (s *site) address() string { return strings.TrimPrefix(s.URL, "http://") }

func (s *site) start(args ...string) {
	s.t.Helper()
	s.server = startProcess(s.t, s.Home, args...)
	s.admit()
}

// admit waits for a new server, and takes its first credentials.
func (s *site) admit() {
	s.t.Helper()
	s.server.awaitOutput("?code=")
	s.awaitHealthy()
	s.Link = regexp.MustCompile(`http\S+\?code=\S+`).FindString(s.server.output.String())
	s.Token = strings.TrimSpace(s.readFile("data/admin.token"))
	s.t.Cleanup(s.cancelJobs)
}

func (s *site) awaitHealthy() {
	s.t.Helper()
	eventually(s.t, "the server to be healthy", func() bool {
		response, err := http.Get(s.URL + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// crashAndRestart kills the server with SIGKILL and starts it again on the same data and address.
func (s *site) crashAndRestart() {
	s.t.Helper()
	s.server.kill()
	s.server.start()
	s.awaitHealthy()
}

// startAgent adds a node of 8 cores and 32 GiB, and returns once it is up. Flags add to or override those.
func (s *site) startAgent(name string, flags ...string) *process {
	s.t.Helper()
	tokenFile := s.writeFile(name+".token", s.must("admin", "node-token", name))
	args := []string{"agent", asSelf, "--server", s.URL, "--token-file", tokenFile, "--data", filepath.Join(s.Home, "agent-"+name), "--cores", "8", "--mem", "32G"}
	agent := startProcess(s.t, s.Home, append(args, flags...)...)
	s.t.Cleanup(s.cancelJobs) // while this agent still runs
	s.awaitNode(name, "up")
	return agent
}

func (s *site) awaitNode(name, state string) {
	s.t.Helper()
	type node struct{ Name, State string }
	eventually(s.t, "node "+name+" to be "+state, func() bool {
		return slices.Contains(decode[[]node](s.t, s.must("nodes", "--json")), node{name, state})
	})
}

// cancelJobs leaves no process behind, since jobs outlive their agent.
func (s *site) cancelJobs() {
	listed := s.run("queue", "--json")
	if listed.Code != 0 {
		return // the test stopped the server
	}
	var ids []string
	for _, job := range decode[[]struct{ ID json.Number }](s.t, listed.Stdout) {
		ids = append(ids, job.ID.String())
	}
	if len(ids) > 0 {
		s.run(append([]string{"cancel"}, ids...)...)
		s.run(append([]string{"wait"}, ids...)...)
	}
}

// as returns the site as another of its users sees it.
func (s *site) as(user string) *site {
	s.t.Helper()
	other := *s
	other.Token = strings.TrimSpace(s.must("admin", "token", user))
	return &other
}

// in returns the site for use in a subtest.
func (s *site) in(t testing.TB) *site {
	other := *s
	other.t = t
	return &other
}

// apply merges a site file's text into the site.
func (s *site) apply(siteFile string) {
	s.t.Helper()
	s.must("admin", "apply", s.writeFile("site.toml", siteFile))
}

// result is how a command ended.
type result struct {
	Stdout, Stderr string
	Code           int
}

// command prepares a client command, for tests that set its input, folder or environment.
func (s *site) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	s.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Env = s.Home, append(isolatedEnv(s.Home), "ALLOT_URL="+s.URL, "ALLOT_TOKEN="+s.Token)
	return command
}

// finish runs a command to its end. It is safe on any goroutine.
func finish(command *exec.Cmd) result {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		return result{Stderr: err.Error(), Code: -1}
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (s *site) run(args ...string) result { return finish(s.command(args...)) }

// must runs a command that has to succeed, and returns its standard output.
func (s *site) must(args ...string) string {
	s.t.Helper()
	ended := s.run(args...)
	if ended.Code != 0 {
		s.t.Fatalf("allot %s: status %d\n%s%s", strings.Join(args, " "), ended.Code, ended.Stdout, ended.Stderr)
	}
	return ended.Stdout
}

// wrap submits a shell command with some sbatch options, and returns the job's id.
func (s *site) wrap(command string, options ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.must(append([]string{"submit", "--parsable", "--wrap", command}, options...)...))
}

// untilFile is a shell command that waits for the test to write a file in Home, or to end.
func (s *site) untilFile(name string) string {
	return fmt.Sprintf("while [ -d '%[1]s' ] && [ ! -e '%[1]s/%s' ]; do sleep 0.05; done", s.Home, name)
}

// writeFile writes a file under Home and returns its path.
func (s *site) writeFile(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.Home, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *site) readFile(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.Home, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(text)
}

func (s *site) awaitFile(name string) {
	s.t.Helper()
	eventually(s.t, "the file "+name, func() bool {
		_, err := os.Stat(filepath.Join(s.Home, name))
		return err == nil
	})
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}
