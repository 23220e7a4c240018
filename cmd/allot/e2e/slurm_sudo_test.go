package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/sharedtest"
	"allot/handlers/api/wire"
	"allot/queue/slurm/slurmtest"
)

// unprivilegedServer runs the server as the account "backup", under a sudoers file of its own.
const unprivilegedServer = `
touch allot; mount --bind "$0" allot; mount --bind sudoers /etc/sudoers
install -d -m 700 -o backup data; install -d -o games games
as="setpriv --reuid=backup --regid=backup --clear-groups"
$as ./allot doctor --config allot.toml >doctor.txt || true
exec $as ./allot serve --config allot.toml`

func TestAServerThatIsNotRootSubmitsAsEachUser(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sudo"); err != nil {
		sharedtest.Missing(t, "sudo")
	}
	slurm := slurmtest.Start(t)
	slurm.Must("sacctmgr", "--immediate", "add", "account", "general")
	slurm.Must("sacctmgr", "--immediate", "add", "user", "games,news,backup", "Account=general")
	s := newSite(t)
	// The manual's rule, with names that every Debian has.
	rule := regexp.MustCompile(`(?m)^allot ALL=.*$`).Find(succeeds(os.ReadFile("../../../docs/slurm-backend.md"))(t))
	s.writeFile("sudoers", strings.NewReplacer("allot ALL", "backup ALL", "%cluster-users", "%games", "/usr/bin/allot", s.Home+"/allot").Replace(string(rule))+"\n")
	config := s.writeFile("allot.toml", fmt.Sprintf("listen = %q\ndata = \"data\"\nbackend = \"slurm\"\n[slurm]\nbin = \"/usr/bin\"\nconf = %q\n", s.address(), slurm.Runner.Conf))
	for path, mode := range map[string]os.FileMode{s.Home + "/..": 0o755, config: 0o644} {
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
	}
	s.startUnshared(unprivilegedServer)
	s.awaitHealthy()
	wantWords(t, s.readFile("doctor.txt"), "The cluster testbed answers", "backup has no role", "A rule lets it submit as others")
	s.Token = strings.TrimSpace(s.readFile("data/admin.token"))
	s.apply("[[user]]\nname = \"gail\"\nunix_account = \"games\"\n[[user]]\nname = \"ned\"\nunix_account = \"news\"\n[[user]]\nname = \"rex\"\nunix_account = \"root\"\n")
	startProcess(t, s.Home, "agent", "--telemetry-only", "--min-uid=1", "--server", s.URL, "--data", s.Home+"/reader",
		"--token-file", s.writeFile("reader.token", s.must("admin", "node-token", "reader")))

	gail := s.as("gail")
	id := gail.atHome("games", "id -un")
	gail.comesTo(id, cluster.Completed)
	gail.comesToPrint("games\n", "logs", id)
	wantFailure(t, s.run("submit", "--wrap", "true"), "no Unix account")
	wantFailure(t, s.as("ned").run("submit", "--wrap", "true"), "may not submit as news", "sudo rule")
	wantFailure(t, s.as("rex").run("submit", "--wrap", "true"), "may not submit as root")

	held := gail.atHome("games", "true", "--hold")
	wantFailure(t, gail.run("cancel", held), "denied")
	slurm.Must("sacctmgr", "--immediate", "modify", "user", "backup", "set", "AdminLevel=Operator")
	eventually(t, "the role to count", func() bool { return gail.run("cancel", held).Code == 0 })
	gail.comesTo(held, cluster.Cancelled)

	// An Operator's changes would pass these limits, and the owner's do not.
	slurm.Must("sacctmgr", "--immediate", "add", "qos", "closed")
	slurm.Must("sacctmgr", "--immediate", "modify", "user", "games", "set", "MaxWall=30")
	eventually(t, "the limit to count", func() bool {
		return strings.Contains(slurm.Must("scontrol", "show", "assoc_mgr", "users=games"), "MaxWallPJ=30")
	})
	s.apply("[[qos]]\nname = \"closed\"\n")
	long := gail.atHome("games", "true", "--hold", "--time=5")
	gail.must("hold", long) // which returns once allot has seen the job in Slurm
	if gail.run("edit", long, "--time=600").Code == 0 {
		gail.must("release", long)
		gail.comesToBe(long, "at the limit", func(job wire.Job) bool { return strings.Contains(job.Reason, "MaxWall") })
	}
	held = gail.atHome("games", "true", "--hold", "--time=5", "--array=1-3")
	slurm.Must("scontrol", "update", "JobId="+held, "Nice=5000")
	gail.must("hold", held)
	gail.must("edit", held, "--time=4", "--job-name=shorter")
	eventually(t, "Slurm to refuse the QOS", func() bool { return strings.Contains(gail.run("edit", held, "--qos=closed").Stderr, "Invalid qos") })
	slurm.Must("scontrol", "hold", held+"_2")
	gail.comesToBe(held+"_2", "held by techstaff", func(job wire.Job) bool { return job.Hold == cluster.HeldByTechstaff })
	wantFailure(t, gail.run("release", held), "techstaff have held task")
	if got := slurm.Must("squeue", "--noheader", "--jobs="+held+"_1", "--format=%j %l %y"); got != "shorter 4:00 5000" {
		t.Errorf("Slurm has %q", got)
	}

	stranger := slurm.Must("sbatch", "--parsable", "--hold", "--uid=backup", "--gid=backup", "--wrap=true")
	if job := s.comesTo(stranger, cluster.Pending); job.User != "backup" {
		t.Errorf("job %+v", job)
	}
}
