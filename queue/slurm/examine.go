package slurm

import (
	"context"
	"os"
	"os/user"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/tool"
)

// Examine checks what the back end needs of Slurm and of sudo, for the account that runs it. It changes nothing.
func (o Options) Examine(ctx context.Context, found *cluster.Findings) {
	settings, err := o.Runner.Run(ctx, "scontrol", "show", "config")
	if err != nil {
		found.Fail("slurm", err.Error(), "See that `sinfo` works for this account, or set bin and conf under [slurm].")
		return
	}
	config := tool.Config(settings)
	found.OK("slurm", "The cluster %s answers, with Slurm %s.", config["clustername"], config["slurm_version"])
	if strings.Contains(config["grestypes"], "gpu") && !strings.Contains(config["accountingstoragetres"], "gres/gpu") {
		found.Fail("slurm", "It does not account for GPUs, so jobs will seem to have none.", "Add gres/gpu to AccountingStorageTRES in slurm.conf.")
	}
	self, err := user.Current()
	if err != nil {
		found.Fail("slurm", err.Error(), "Run this as an account that has a name.")
		return
	}
	switch role, err := o.Runner.Run(ctx, "sacctmgr", "--noheader", "--parsable2", "show", "user", "where", "Names="+self.Username, "format=AdminLevel"); {
	case err != nil:
		found.Fail("slurm", err.Error(), "allot needs Slurm's accounting: see that slurmdbd runs, and that slurm.conf names it.")
	case strings.HasPrefix(role, "Admin") || strings.HasPrefix(role, "Operator"):
		found.OK("slurm", "%s has the role %s.", self.Username, strings.TrimSpace(role))
	default:
		found.Fail("slurm", self.Username+" has no role, so it cannot cancel or hold jobs.", "Run `sacctmgr add user "+self.Username+" Account=root AdminLevel=Operator`.")
	}
	program, _ := os.Executable() // without it no rule fits
	if rules, _ := o.Runner.Feed(ctx, "sudo", nil, "sudo", "--non-interactive", "--list"); strings.Contains(rules, program+" "+handover.Command) {
		found.OK("sudo", "A rule lets it submit as others.")
	} else {
		found.Fail("sudo", "No rule lets it run `"+program+" "+handover.Command+"`, so nobody can submit through allot.", "docs/slurm-backend.md has the rule.")
	}
}
