// Package slurmtest starts a real Slurm, with accounting, for a test.
package slurmtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"allot/cluster/sharedtest"
	"allot/queue/slurm/tool"
)

// Cluster is a throwaway Slurm on loopback. Its nodes have 32 CPUs, 256000 MiB and 4 pretend GPUs each.
type Cluster struct {
	t      testing.TB
	script string
	Dir    string
	Runner tool.Runner
}

// eager has Slurm start jobs at once, and give up soon on a daemon that is away.
const eager = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1\n" +
	"MessageTimeout=5\nKillWait=2\n"

// Start starts a cluster of two nodes, which ends with the test. Conf is lines for slurm.conf.
func Start(t testing.TB, conf ...string) *Cluster {
	t.Helper()
	if _, err := os.Stat("/usr/sbin/slurmdbd"); err != nil || os.Geteuid() != 0 {
		sharedtest.Missing(t, "root, and Debian's Slurm with accounting")
	}
	script := sharedtest.Path(t, "slurm/slurm-up")
	dir, err := os.MkdirTemp("", "slurm") //nolint:usetesting // its sockets need a short path, which others can reach
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{t: t, script: script, Dir: dir, Runner: tool.Runner{Bin: "/usr/bin", Conf: filepath.Join(dir, "etc", "slurm.conf")}}
	t.Cleanup(func() {
		if output, err := exec.Command("bash", script, "stop", dir).CombinedOutput(); err != nil {
			t.Errorf("stop Slurm: %v\n%s", err, output)
		}
		_ = os.RemoveAll(dir)
	})
	extra := filepath.Join(t.TempDir(), "extra.conf")
	if err := os.WriteFile(extra, []byte(eager+strings.Join(conf, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.up("start", dir, "--accounting", "--conf", extra)
	return c
}

func (c *Cluster) up(args ...string) {
	c.t.Helper()
	if output, err := exec.Command("bash", append([]string{c.script}, args...)...).CombinedOutput(); err != nil {
		c.t.Fatalf("slurm-up %s: %v\n%s", args[0], err, output)
	}
}

// Env is the environment in which Debian's commands reach the cluster.
func (c *Cluster) Env() []string {
	return []string{"PATH=/usr/bin:/bin", "SLURM_CONF=" + c.Runner.Conf}
}

// Must runs one of Slurm's commands as root, and returns what it prints without the space around it.
func (c *Cluster) Must(name string, args ...string) string {
	c.t.Helper()
	out, err := c.Runner.Run(c.t.Context(), name, args...)
	if err != nil {
		c.t.Fatalf("%s %q: %v", name, args, err)
	}
	return strings.TrimSpace(out)
}

// RestartController stops slurmctld with a signal, such as "TERM", and starts it again.
func (c *Cluster) RestartController(signal string) {
	c.t.Helper()
	c.up("restart-controller", c.Dir, signal)
}

// Freeze stops a daemon, such as "slurmctld", until thaw is called or the test ends. It still takes connections, and answers none.
func (c *Cluster) Freeze(daemon string) (thaw func()) {
	c.t.Helper()
	record, err := os.ReadFile(filepath.Join(c.Dir, "pids", daemon))
	var pid int
	if _, scanErr := fmt.Sscan(string(record), &pid); err != nil || scanErr != nil || syscall.Kill(pid, syscall.SIGSTOP) != nil {
		c.t.Fatalf("cannot stop %s: %v", daemon, errors.Join(err, scanErr))
	}
	thaw = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	c.t.Cleanup(thaw)
	return thaw
}
