package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/queue/slurm/slurmtest"
)

func TestTechstaffCarryThePolicyIntoSlurm(t *testing.T) {
	t.Parallel()
	slurm := slurmtest.Start(t)
	slurm.Must("sacctmgr", "--immediate", "add", "account", "physics")
	slurm.Must("sacctmgr", "--immediate", "add", "user", "daemon", "Account=physics")
	s := startBefore(t, slurm)
	axe := string(succeeds(os.ReadFile("testdata/axe-core/axe.min.js"))(t))
	b := openTab(startChromium(t), t, s.URL)
	b.signIn(s.Token)
	b.open("/slurm")
	b.await("main", "1 account, 1 new user, 1 association and 3 QOS")
	b.inspect(axe)
	b.press("form[action$='/slurm/adopt'] .primary")
	b.await("main", "Slurm has no earlier runs in that time.")

	s.apply(`
facility = [{name = "physics", members = ["admin", "daemon"]}]
grant = [{name = "physics-1", facility = "physics", nodes = "node1", starts = 2020-01-01, ends = 2099-01-01, basis = "A gift", exception = "A test"}]`)
	plan := s.run("admin", "slurm", "plan")
	wantWords(t, plan.Stdout, "add QOS allot-owner-physics-1", "GrpTRES gres/gpu: 4", "add association of root with physics")
	id := decode[wire.SlurmPolicy](t, s.must("admin", "slurm", "plan", "--json")).Plan
	wantWords(t, plan.Stderr, "allot admin slurm apply "+id)
	wantFailure(t, s.run("admin", "slurm", "apply", id), "only observes")
	wantFailure(t, s.run("admin", "slurm", "trust", "blind"), "choose observe, propose or automatic")
	s.must("admin", "slurm", "trust", "propose")
	if got := s.call("POST", "/slurm/apply", `{"plan": "0"}`); got.Status != http.StatusConflict {
		t.Errorf("another plan: %+v", got)
	}

	b.await("main", "Apply to Slurm")
	b.want(`document.querySelector("[name=trust]:checked").value === "propose"`)
	b.inspect(axe)
	b.click("[popovertarget=apply-" + id + "]")
	b.press("#apply-" + id + " .destroy")
	b.await("main", "Slurm matches the policy")
	b.await("main", "Not in force")

	slurm.Include(s.must("admin", "slurm", "include"))
	b.press("form[action$='/slurm/plan'] button")
	b.await("main", "Slurm has all of it in force.")

	job := s.comesTo(s.wrap("true", "--gpus=4"), cluster.Completed)
	if a := job.Attempts[0]; a.Stance != cluster.StanceOwner || a.Nodes[0] != "node1" || job.Account != "physics" {
		t.Errorf("a job without flags ran as %+v", job)
	}
	if got := s.run("admin", "slurm", "adopt", "--history-days=1"); got.Code != 0 || !strings.Contains(got.Stderr, "no earlier runs") {
		t.Errorf("a job that allot has followed is no history: %+v", got)
	}
}
