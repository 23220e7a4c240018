package supervisor

import (
	"fmt"
	"os"
	"strings"
	"time"

	"allot/agent/protocol"
	"allot/agent/scratch"
	"allot/cluster"
)

// memoryCheckEvery is how soon a job is stopped after the kernel has killed one of its processes.
const memoryCheckEvery = time.Second

// killAll returns when every process of the job is gone.
func (r *run) killAll(family *family) {
	if family.isGone() { // release kills any stranger in the cgroup
		return
	}
	r.folder.markKilling()
	r.group.Kill()
	family.kill()
}

// explain completes the outcome of a job whose processes are gone, while its cgroup and scratch folder still stand.
func (r *run) explain(outcome protocol.Outcome) protocol.Outcome {
	failed := outcome.Cause == cluster.EndExited && *outcome.ExitCode != 0
	if detail, ranOut := r.outOfMemory(); ranOut && (outcome.Cause == cluster.EndExited || outcome.Cause == cluster.EndBadLaunch || outcome.Cause == cluster.EndOutOfMemory) {
		outcome.Cause, outcome.Detail, outcome.PeakMem = cluster.EndOutOfMemory, detail, r.group.MemoryUse().Peak
	} else if space, err := scratch.SpaceAt(string(r.spec.Scratch)); failed && err == nil && space.Full() {
		full := fmt.Sprintf("the scratch disk of node %s, which holds TMPDIR, was full (%s in all)", r.launch.Node(), space.Size)
		outcome.Fault, outcome.Detail = cluster.FaultDiskFull, strings.TrimPrefix(outcome.Detail+", and "+full, ", and ")
	} else if failed && r.launch.Image != "" && *outcome.ExitCode == apptainerFailed {
		outcome.Detail = "that is also Apptainer's code when it cannot fetch or start the image " + shorten(string(r.launch.Image), maxDetail/2)
	}
	return outcome
}

// outOfMemory reports whether the kernel killed a process for the job's own limit, and not because the whole node ran short.
func (r *run) outOfMemory() (detail string, ranOut bool) {
	use, limit := r.group.MemoryUse(), r.spec.Limits.Mem
	if use.Peak == 0 {
		return fmt.Sprintf("it reached its limit of %s on node %s", limit, r.launch.Node()), use.Kills > 0
	}
	return fmt.Sprintf("its peak on node %s was %s, against a limit of %s", r.launch.Node(), use.Peak, limit), use.Kills > 0 && use.Peak >= limit*9/10
}

// release takes away an attempt's cgroup, with any process still in it, and its scratch folder.
func (f Folder) release(spec Spec, t tag) {
	if group := spec.cgroup(t); !group.RemoveIfEmpty() {
		f.markKilling()
		group.Remove()
	}
	_ = os.Remove(f.path(killingFile)) // it may never have been made
	_ = spec.scratchFolder(t).Remove() // the next agent to start tries again, and logs the cause
}

func (f Folder) markKilling() {
	_ = os.WriteFile(f.path(killingFile), nil, 0o600) // an empty file fits on a full disk
}

// Unkillable reports whether a process of the attempt has outlived SIGKILL by this long, as on a hung driver or mount.
func (f Folder) Unkillable(patience time.Duration) bool {
	mark, err := os.Stat(f.path(killingFile))
	return err == nil && time.Since(mark.ModTime()) > patience
}
