package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/cluster/sharedtest"
)

var (
	fullFaults = flag.Bool("faults.full", false, "run the full version of TestFaults, and print its table")
	faultSeed  = flag.Uint64("faults.seed", 1, "the seed of TestFaults's jobs, decisions and faults")
)

// rounds is how often a fault is brought on, in the short and in the full version.
func rounds(short, full int) int {
	if *fullFaults {
		return full
	}
	return short
}

// dice returns one of the run's independent streams of random numbers.
func dice(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*faultSeed, stream)) }

var faultNodes = []string{"a", "b", "gpu-01.rack2"}

const faultPeople = `
[[user]]
name = "alice"
email = "alice@example.edu"
[[user]]
name = "bob"
email = "bob@example.edu"
[[facility]]
name = "physics"
managers = ["alice"]
members = ["bob"]
`

// faultRun is a server and three nodes of two GPUs each, under load.
type faultRun struct {
	*site
	t      *testing.T
	dice   *rand.Rand
	began  time.Time
	agents []*process
	cables []*cable // one for each agent, and last the users'
	load   *load

	// What a fault excuses.
	mayRequeue, clockStepped bool
}

func newFaultRun(t *testing.T) *faultRun {
	return &faultRun{site: newSite(t), t: t, dice: dice(0), began: time.Now()}
}

// begin starts the processes and the load. Settings are more lines of allot.toml.
func (r *faultRun) begin(settings ...string) {
	config := fmt.Sprintf("listen = %q\ndata = %q\n%s\n", r.address(), r.DataDir, strings.Join(settings, "\n"))
	r.start("serve", "--config", r.writeFile("allot.toml", config))
	r.apply(faultPeople)
	for _, node := range faultNodes {
		line := layCable(r.t, r.address())
		r.cables = append(r.cables, line)
		r.agents = append(r.agents, r.startAgent(node, "--server", line.url(), "--simulate-gpus", "h100-80gb:2"))
	}
	users := layCable(r.t, r.address())
	r.cables = append(r.cables, users)
	r.load = startLoad(r.t, r.site, users.url())
	r.awaitProgress()
}

// awaitProgress waits until more jobs have been accepted and have run, and more has been decided.
func (r *faultRun) awaitProgress() {
	r.t.Helper()
	const more = 10
	before, ran := r.load.told(), len(r.jobLog())
	eventually(r.t, "work to go on", func() bool {
		now := r.load.told()
		return len(now.jobs) >= len(before.jobs)+more && now.decisions() > before.decisions() && len(r.jobLog()) >= ran+more
	})
}

// dwell lets a random time pass, so that the next fault finds the processes at another step.
func (r *faultRun) dwell(most time.Duration) { time.Sleep(time.Duration(r.dice.Int64N(int64(most)))) }

// holdAJob starts a job that stays on a node until the returned function is called.
func (r *faultRun) holdAJob(node string) (release func()) {
	r.t.Helper()
	name := fmt.Sprint("held-", r.load.held.Add(1))
	r.load.submit(r.t.Context(), faultJob{name: name, gpus: 1, wait: "touch " + name + "; " + r.untilFile(name+".release"), options: []string{"-w", node}})
	r.awaitFile(name)
	return func() { r.writeFile(name+".release", "") }
}

// stepClock sets how far off the server's wall clock is, if it was built with the tag steppedclock.
func (r *faultRun) stepClock(offset time.Duration) {
	link := filepath.Join(r.Home, "clock-offset")
	if err := errors.Join(os.Symlink(offset.String(), link+".new"), os.Rename(link+".new", link)); err != nil {
		r.t.Fatal(err)
	}
}

// smallDisk is a tmpfs inside a test's own folder.
type smallDisk struct {
	t    *testing.T
	path string
}

func mountSmallDisk(t *testing.T, path string) smallDisk {
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("tmpfs", path, "tmpfs", 0, "size=64m,mode=700"); err != nil {
		sharedtest.Missing(t, "the right to mount a tmpfs: "+err.Error())
	}
	t.Cleanup(func() { _ = syscall.Unmount(path, syscall.MNT_DETACH) }) // a failure shows when the folder is removed
	return smallDisk{t, path}
}

// fill takes whatever room there is. Files come and go, so staying full takes calling it again.
func (d smallDisk) fill() {
	ballast := succeeds(os.OpenFile(filepath.Join(d.path, "ballast"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))(d.t)
	defer ballast.Close()
	for block := make([]byte, 1<<20); ; {
		if _, err := ballast.Write(block); errors.Is(err, syscall.ENOSPC) {
			return
		} else if err != nil {
			d.t.Fatal(err)
		}
	}
}

func (d smallDisk) free() {
	if err := os.Remove(filepath.Join(d.path, "ballast")); err != nil {
		d.t.Fatal(err)
	}
}
