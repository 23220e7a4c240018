package agent_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"allot/cluster"
)

// A missing output folder is one thing that only a starter deals with.
func TestAScriptStartsAlikeWithAndWithoutAStarter(t *testing.T) {
	t.Parallel()
	r := rootRig(t, "ulimit -Sn 777", "echo 300 >/proc/self/oom_score_adj", "trap '' HUP", "exec 7<passwd")
	r.startAgent()
	l := r.jobOf("alice", aliceID, `id; pwd; umask; cat; printf '[%s]' "$@"; echo to-stderr >&2
echo "files $(ulimit -Sn), oom $(cat /proc/self/oom_score_adj), tag $(($(ulimit -Sx) == ALLOT_PROCESS_TAG))"
read -ra stat </proc/$$/stat; echo "task $((SLURM_TASK_PID == $$)), group $((stat[4] == $$))"
grep -E '^(Uid|Gid|Groups|Cap...|Sig(Blk|Ign)|NoNewPrivs):' /proc/self/status; grep -h flags /proc/$$/fdinfo/[012]; ls /proc/self/fd
stat -c '%U:%G %a' "$ALLOT_SCRATCH" "$TMPDIR" "$ALLOT_SPOOL" "$ALLOT_SPOOL"/* logs/out; cat /proc/self/cgroup
tr '\0' '\n' </proc/$$/environ | sort`)
	must(t, os.WriteFile(filepath.Join(l.Batch.WorkDir, "in"), []byte("from-stdin\n"), 0o644))
	l.Batch.Script = "#!/usr/bin/env bash\n" + l.Batch.Script
	l.Batch.Stdin, l.Batch.Stdout, l.Batch.Stderr, l.Batch.Umask = "in", "logs/out", "logs/out", new(uint32(0o027))
	l.Batch.Args, l.Batch.Env = []string{"a b", ""}, []string{"PATH=/nowhere:/usr/bin:/bin", "odd.name=1", "SLURM_TASK_PID=1"}
	ownNumbers := regexp.MustCompile(`(job-\d+-|TAG=|PID=|TIME=|ATTEMPT\w*=)[0-9a-f]+`)
	run := func() string {
		l.Attempt.ID++
		r.launch(l)
		r.expect(l, cluster.EndExited, 0)
		return ownNumbers.ReplaceAllString(fileOf(l, "logs/out"), "$1")
	}
	withStarter := run()
	wantParts(t, withStarter, "groups=61001(alice),61100(lab)", "0027\nfrom-stdin\n[a b][]to-stderr\nfiles 777, oom 0, tag 1\ntask 1, group 1\n",
		"CapPrm:\t0000000000000000", "\n0\n1\n2\n3\nalice:alice 700\n", "alice:alice 640\n", "/allot-job-", "odd.name=1\n")
	wantText(t, run(), withStarter)
}
