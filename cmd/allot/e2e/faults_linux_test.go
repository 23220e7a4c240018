package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"allot/cluster"
	"allot/store"
)

var faults = []struct {
	name  string
	bring func(*faultRun) (how string)
}{
	{"SIGKILL", sigkills},
	{"Network partition", partitions},
	{"Clock step", clockSteps},
	{"Stalled browser", stalledBrowsers},
	{"Full disk on the server", fullServerDisk},
	{"Full disk on a node", fullAgentDisk},
	{"Dead mail server", deadMailServer},
	{"Dead identity provider", deadIdentityProvider},
}

// TestFaults brings each fault on a site of its own. `make faults` runs the full version.
func TestFaults(t *testing.T) {
	rows := make([]string, len(faults))
	t.Cleanup(func() {
		if *fullFaults {
			fmt.Printf("\nSeed %d\n\n| Fault | Brought on | Jobs | Cancels | Decisions | Attempts | Requeued | Lost | Ran twice | GPU booked twice | Ledger errors |\n", *faultSeed)
			fmt.Println("| --- | --- |" + strings.Repeat(" ---: |", 9) + "\n" + strings.Join(rows, ""))
		}
	})
	for i, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			r := newFaultRun(t)
			rows[i] = fmt.Sprintf("| %s | It did not run to its end |\n", fault.name)
			how := fault.bring(r)
			r.settle()
			e := r.gather()
			v := r.judge(e)
			for _, broken := range []breaches{v.lost, v.ranTwice, v.bookedTwice, v.ledger} {
				if len(broken) > 0 {
					t.Errorf("with -faults.seed=%d, %d times:\n%s", *faultSeed, len(broken), strings.Join(broken[:min(len(broken), 5)], "\n"))
				}
			}
			rows[i] = fmt.Sprintf("| %s | %s | %s | %d | %d | %d | %d |\n", fault.name, how, e.counts(), len(v.lost), len(v.ranTwice), len(v.bookedTwice), len(v.ledger))
			t.Log(rows[i])
		})
	}
}

func (e evidence) counts() string {
	cancels, requeued := 0, 0
	for _, job := range e.jobs {
		if job.cancelled {
			cancels++
		}
	}
	for _, attempt := range e.attempts {
		if attempt.State == cluster.NodeFail {
			requeued++
		}
	}
	return fmt.Sprintf("%d | %d | %d | %d | %d", len(e.jobs), cancels, e.decisions(), len(e.attempts), requeued)
}

// TestFaultChecksCanFail does real harm of each kind behind the server's back.
func TestFaultChecksCanFail(t *testing.T) {
	t.Parallel()
	r := newFaultRun(t)
	r.begin()
	change := func(statement string, args ...any) {
		db := r.database()
		defer db.Close()
		succeeds(db.Exec(statement, args...))(t)
	}
	backup := filepath.Join(r.Home, "backup.db")
	change("VACUUM INTO ?", backup)
	before := r.load.told()
	r.holdAJob("a")()
	eventually(t, "decisions of both kinds", func() bool {
		now := r.load.told()
		return len(now.hours) > len(before.hours)+1 && len(now.requests) > len(before.requests)+1
	})
	r.awaitProgress()
	r.settle()
	if v := r.judge(r.gather()); len(slices.Concat(v.lost, v.ranTwice, v.bookedTwice, v.ledger)) > 0 {
		t.Fatalf("before any harm: %+v", v)
	}
	want := func(broken breaches, words ...string) {
		t.Helper()
		wantWords(t, strings.Join(broken, "\n"), words...)
	}

	lock := succeeds(os.Create(filepath.Join(r.Home, "gpu-a-0")))(t)
	defer lock.Close()
	again := exec.Command("bash", "-c", faultJob{name: "held-1"}.script())
	again.Dir, again.Env = r.Home, append(isolatedEnv(r.Home), "SLURMD_NODENAME=a", "CUDA_VISIBLE_DEVICES=0")
	if err := errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), again.Run()); err != nil {
		t.Fatal(err)
	}
	change("UPDATE usage_years SET charged = charged * 1.001")
	v := r.judge(r.gather())
	want(v.ranTwice, "started 2 times")
	want(v.bookedTwice, "found its GPU in use")
	want(v.ledger, "the account has used")

	change("UPDATE attempts SET ended_at = started_at")
	want(r.judge(r.gather()).ledger, "paid for 0.00 s")
	change("UPDATE attempts SET ended_at = started_at + 3600e6")
	change("UPDATE jobs SET exit_code = 9, state = 'failed'")
	v = r.judge(r.gather())
	want(v.ledger, "paid for 3600.00 s")
	want(v.bookedTwice, "hold one GPU at one time")
	want(v.lost, "its result is lost", "the cancel of job")

	for _, agent := range r.agents {
		agent.kill() // or they would run the backup's jobs again
	}
	r.server.signal(syscall.SIGTERM)
	if err := os.Rename(backup, filepath.Join(r.DataDir, store.FileName)); err != nil {
		t.Fatal(err)
	}
	r.server.start()
	r.awaitHealthy()
	v = r.judge(r.gather())
	r.server.kill()
	want(v.lost, "(held-1) was acknowledged, and is not on record", "the decision that request", "hours was acknowledged")
	want(v.ranTwice, "ran, and is not on record")
}
