package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"allot/cluster/sharedtest"
)

// TestInstalling builds the last commit once, in a clone. Go's build cache spares it the modules.
func TestInstalling(t *testing.T) {
	for _, tool := range []string{"git", "make", "dpkg", "systemd-analyze", "systemd-sysusers"} {
		if _, err := exec.LookPath(tool); err != nil || os.Geteuid() != 0 {
			sharedtest.Missing(t, "root, and "+tool)
		}
	}
	t.Parallel()
	const version = "v1.2.3-rc1"
	work := t.TempDir()
	clone, prefix, unpacked, root := filepath.Join(work, "clone"), filepath.Join(work, "prefix"), t.TempDir(), t.TempDir()
	outputOf(t, work, "git", "clone", "--quiet", "--no-tags", "--depth=1", "file://"+succeeds(filepath.Abs("../../.."))(t), clone)
	outputOf(t, clone, "git", "tag", version)
	outputOf(t, clone, "make", "install", "dist", "PREFIX="+prefix)
	outputOf(t, clone, "sh", "-c", `tar --strip-components=1 -C "$0" -xzf dist/allot-1.2.3-rc1-*.tar.gz && mv dist/allot_1.2.3~rc1_*.deb ../allot.deb`, unpacked)
	noError(t, os.RemoveAll(clone))

	// The root has no packages, so what allot depends on is this machine's.
	dpkg := func(args ...string) {
		t.Helper()
		outputOf(t, work, "dpkg", append([]string{"--root=" + root, "--log=" + filepath.Join(work, "dpkg.log"),
			"--force-script-chrootless", "--force-depends", "--force-bad-path", "--path-include=*"}, args...)...)
	}
	outputOf(t, root, "mkdir", "-p", "var/lib/dpkg", "etc")
	dpkg("--install", "allot.deb")

	for way, prefix := range map[string]string{"make install": prefix, "tarball": unpacked, "deb": filepath.Join(root, "usr")} {
		t.Run(way, func(t *testing.T) { installedRunsAJob(t, prefix, version) })
	}
	t.Run("units", func(t *testing.T) { unitsAreSound(t, prefix) })

	account := regexp.MustCompile(`allot:x:(\d+):`).FindStringSubmatch(outputOf(t, root, "cat", "etc/passwd"))
	if owners := outputOf(t, root, "stat", "-c", "%u %a", "var/lib/allot", "etc/allot/agent.env"); account == nil || owners != account[1]+" 700\n0 600\n" {
		t.Errorf("the account is %v, and the data folder and agent.env are\n%s", account, owners)
	}
	settings := filepath.Join(root, "etc/allot/allot.toml")
	uncommented := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(outputOf(t, root, "cat", settings), "$1")
	noError(t, os.WriteFile(settings, []byte(uncommented), 0o644))
	if said := finish(exec.Command(binary, "doctor", "--config", settings)).Stdout; !strings.Contains(said, "oidc.secret") {
		t.Errorf("with all its examples on, allot.toml should lack only the files that they name:\n%s", said)
	}
	dpkg("--install", "allot.deb")
	dpkg("--remove", "allot")
	if outputOf(t, root, "cat", settings) != uncommented || outputOf(t, root, "find", ".", "-name", "allot", "-type", "f") != "" {
		t.Error("an upgrade and a removal should keep the settings, and take the program")
	}
}

func installedRunsAJob(t *testing.T, prefix, version string) {
	program, s := filepath.Join(prefix, "bin/allot"), newSite(t)
	if said := outputOf(t, s.Home, program, "--version"); !strings.Contains(said, version) {
		t.Errorf("its version is %s", said)
	}
	if onPath := outputOf(t, prefix, "ls", "bin"); onPath != "allot\n" {
		t.Errorf("it puts on PATH:\n%s", onPath)
	}
	outputOf(t, prefix, "ls", "share/bash-completion/completions/allot", "share/doc/allot/docs/install.md", "share/doc/allot/licences/xterm/LICENSE")
	if unlicensed := outputOf(t, prefix, "find", "share/doc/allot/licences", "-empty"); unlicensed != "" {
		t.Errorf("no licence was found for\n%s", unlicensed)
	}

	up := exec.Command(program, "up", "--listen", s.address())
	up.Dir, up.Env = s.Home, isolatedEnv(s.Home)
	noError(t, up.Start())
	defer func() {
		noError(t, up.Process.Signal(syscall.SIGTERM))
		noError(t, up.Wait())
	}()
	s.awaitHealthy()
	sbatch := longCommand(t, filepath.Join(prefix, "lib/allot/slurm/sbatch"), "--wait", "--mem=100M", "--output=out", "--wrap", "allot --version")
	sbatch.Dir, sbatch.Env = up.Dir, up.Env
	if ended := finish(sbatch); ended.Code != 0 || !strings.Contains(s.readFile("out"), version) {
		t.Errorf("the job did not run: %+v", ended)
	}
}

func unitsAreSound(t *testing.T, prefix string) {
	units := succeeds(filepath.Glob(filepath.Join(prefix, "lib/systemd/system/*")))(t)
	// systemd looks for a program in /usr/local/bin and /usr/bin alone.
	outputOf(t, prefix, "sed", append([]string{"-i", "s|^ExecStart=allot|ExecStart=" + prefix + "/bin/allot|"}, units...)...)
	ended := finish(exec.Command("systemd-analyze", append([]string{"verify"}, units...)...))
	for line := range strings.Lines(ended.Stdout + ended.Stderr) {
		if strings.Contains(line, "allot") && !strings.Contains(line, "Unknown key 'DelegateSubgroup'") { // as systemd before 254 says
			t.Error(line)
		}
	}
	if ended.Code != 0 || len(units) != 5 {
		t.Errorf("systemd-analyze verify %v: %+v", units, ended)
	}
	outputOf(t, prefix, "systemd-analyze", "security", "--offline=true", "--threshold=20", "lib/systemd/system/allot-server.service")
	outputOf(t, prefix, "grep", "-qx", "KillMode=process", "lib/systemd/system/allot-agent.service")
}
