package supervisor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/agent/scratch"
	"allot/cluster"
)

func TestMain(m *testing.M) {
	if os.Args[0] == Name {
		os.Exit(Main())
	}
	if os.Args[0] == StarterName {
		os.Exit(StarterMain())
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func specIn(home, script string) Spec {
	return Spec{
		Launch: &protocol.Launch{
			Shares: []protocol.Share{{Node: "n1"}}, Script: protocol.Raw("#!/bin/bash\n" + script), WorkDir: "~", Stdout: "~/out",
		},
		Host: jobenv.Host{Bin: "/nowhere"}, Scratch: scratch.Root(home),
		Accounts:      jobenv.Accounts{Shared: &jobenv.Account{UID: os.Getuid(), GID: os.Getgid(), Home: protocol.Raw(home), Shell: "/bin/bash"}},
		LoginPatience: time.Second,
	}
}

func outputIn(home string) string {
	text, _ := os.ReadFile(filepath.Join(home, "out"))
	return string(text)
}

// An agent's death closes the pipe, whichever step of Launch it had reached.
func TestTheRenameDecidesWhetherAJobRuns(t *testing.T) {
	t.Parallel()
	for renamed, want := range map[bool]string{false: "", true: "ran\n"} {
		home := t.TempDir()
		gone := make(chan struct{})
		close(gone)
		s, err := (&Launcher{dir: t.TempDir(), closing: gone}).startSpare()
		must(t, err)
		spec, err := json.Marshal(specIn(home, "echo ran"))
		must(t, err)
		must(t, os.WriteFile(s.folder.path(specFile), spec, 0o600))
		folder := s.folder
		if renamed {
			folder = FolderOf(t.TempDir(), 1)
			must(t, os.Rename(string(s.folder), string(folder)))
		}
		if folder.Abandoned() {
			t.Error("a folder with a live supervisor is abandoned")
		}
		must(t, s.release.Close())
		<-s.exited
		if got := outputIn(home); got != want || folder.Abandoned() == renamed {
			t.Errorf("renamed %v: output %q, abandoned %v", renamed, got, folder.Abandoned())
		}
	}
}

func TestLoginFilesThatMisbehave(t *testing.T) {
	t.Parallel()
	const interactiveOnly = "export SEEN=yes; case $- in *i*) ;; *) return ;; esac; "
	for name, c := range map[string]struct{ shell, profile, notice, seen string }{
		"asks a question":      {"/bin/bash", "read -p 'Continue? ' answer; export SEEN=yes", "", "yes"},
		"sets strict options":  {"/bin/bash", "set -uC; export SEEN=yes", "", "yes"},
		"is not bash's":        {"/bin/sh", "export SEEN=yes", "", "yes"},
		"starts another shell": {"/bin/bash", interactiveOnly + "exec sh", "an interactive /bin/bash exited before", "yes"},
		"hangs if interactive": {"/bin/bash", interactiveOnly + "sleep 300", "an interactive /bin/bash did not finish", "yes"},
		"always hangs":         {"/bin/bash", "export SEEN=yes; sleep 300", "runs without its login environment", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			must(t, os.WriteFile(filepath.Join(home, ".profile"), []byte(c.profile), 0o600))
			spec := specIn(home, `echo "[$SEEN]"`)
			spec.Launch.LoginEnv, spec.Accounts.Shared.Shell = true, c.shell
			if !strings.Contains(c.profile, "sleep") {
				spec.LoginPatience = time.Minute
			}
			launcher, err := NewLauncher(t.TempDir())
			must(t, err)
			defer launcher.Close()
			folder := FolderOf(t.TempDir(), 1)
			must(t, launcher.Launch(folder, &spec))
			outcome, out := folder.Wait(), outputIn(home)
			if outcome.Cause != cluster.EndExited || !strings.HasSuffix(out, "["+c.seen+"]\n") ||
				!strings.Contains(out, c.notice) || strings.Contains(out, "allot:") != (c.notice != "") {
				t.Errorf("outcome %+v, output %q", outcome, out)
			}
		})
	}
}
