package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"allot/cluster"
)

// wantFindings runs the doctor. Each finding is a severity, a subject and some of its words.
func (s *site) wantFindings(args []string, want ...[3]string) {
	s.t.Helper()
	ended := s.run(append([]string{"doctor", "--json"}, args...)...)
	found, status := decode[cluster.Findings](s.t, ended.Stdout), 0
	var lines strings.Builder
	for _, f := range found {
		if fmt.Fprintln(&lines, f.Severity, f.Subject, f.Text); (f.Advice == "") != (f.Severity == cluster.SeverityOK) {
			s.t.Errorf("advice belongs with every fault, and nothing else: %+v", f)
		}
		if f.Severity == cluster.SeverityProblem {
			status = 1
		}
	}
	if ended.Code != status {
		s.t.Errorf("status %d after\n%s", ended.Code, &lines)
	}
	for _, w := range want {
		_, rest, listed := strings.Cut(lines.String(), w[0]+" "+w[1]+" ")
		if text, _, _ := strings.Cut(rest, "\n"); !listed || !strings.Contains(text, w[2]) {
			s.t.Errorf("no %q in\n%s", w, &lines)
		}
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	s := startServe(t)
	s.startAgent("n1")
	config := []string{"--config", "allot.toml"}
	s.wantFindings(config, [3]string{"ok", "address", "accepts jobs"}, [3]string{"ok", "database", "sound"}, [3]string{"warning", "backup", "None"})
	s.must("admin", "backup", "copy.db")
	s.wantFindings(config, [3]string{"ok", "backup", "taken at"})

	node := func(tokenFile string) []string {
		return []string{asSelf, "--server", s.URL, "--data", "agent-n1", "--token-file", tokenFile, "--cores", "100000"}
	}
	s.wantFindings(node("n1.token"), [3]string{"ok", "token", "takes it"}, [3]string{"warning", "machine", "more than"}, [3]string{"ok", "data", "agent-n1"})
	s.wantFindings(node(s.writeFile("bad.token", "wrong")), [3]string{"problem", "token", "401"})
	s.wantFindings([]string{asSelf, "--server", s.URL, "--data", "new"}, [3]string{"problem", "token", "no token"})
	s.must("wait", s.wrap("true")) // the node has kept its place
	if _, err := os.Stat(filepath.Join(s.Home, "new")); err == nil {
		t.Error("the doctor made a folder")
	}

	closed := freeAddress(t)
	_, port, _ := strings.Cut(closed, ":")
	other := s.writeFile("other.toml", fmt.Sprintf("listen = %q\ndata = 'other'\n[mail]\nhost = '127.0.0.1'\nport = %s\nfrom = 'a@example.org'\nuser = 'a'\npassword = 'hunter2'\n"+
		"[oidc]\nissuer = 'http://%s'\nclient_id = 'allot'\nclient_secret = 'secret'", s.address(), port, closed))
	if err := os.Chmod(other, 0o644); err != nil {
		t.Fatal(err)
	}
	s.wantFindings([]string{"--config", other}, [3]string{"problem", "address", "in use"}, [3]string{"problem", "mail", "refused"},
		[3]string{"problem", "sign-in", "not answering"}, [3]string{"warning", "secrets", "other.toml"})
	s.wantFindings([]string{"--config", s.writeFile("bad.toml", "[retention]\nscripts = '6m'")}, [3]string{"problem", "settings", "retention.scripts"})

	s.server.signal(syscall.SIGTERM)
	s.wantFindings(node("n1.token"), [3]string{"problem", "server", "refused"})
	s.writeFile("data/allot.db", s.readFile("data/allot.db")[:8192])
	s.wantFindings(config, [3]string{"ok", "address", "not running"}, [3]string{"problem", "database", "damaged"})
}
