package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"allot/agent/srun"
)

const (
	firstSweepPause   = 2 * time.Millisecond
	longestSweepPause = time.Second
)

// tagVariable holds a job's tag in its environment.
const tagVariable = "ALLOT_PROCESS_TAG"

// tag is a random number that every process of an attempt inherits, by which they are found without a supervisor.
type tag uint64

func (t tag) String() string { return strconv.FormatUint(uint64(t), 10) }

func (t tag) pair() string { return tagVariable + "=" + t.String() }

// process is one live entry of the system's process table.
type process struct{ pid, parent, group int }

// findProcesses returns the live processes that match, and their descendants.
func findProcesses(match func(process) bool) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range listProcesses() {
		switch {
		case p.pid == os.Getpid():
		case match(p):
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}

// killTagged returns when no process carries the tag.
func killTagged(t tag) {
	for pause := firstSweepPause; ; pause = min(2*pause, longestSweepPause) {
		left := findProcesses(t.carriedBy)
		if len(left) == 0 {
			return
		}
		signalAll(left, syscall.SIGKILL)
		time.Sleep(pause)
	}
}

// reap waits for a child that has said its last word.
func reap(pid int) {
	if child, err := os.FindProcess(pid); err == nil {
		_, _ = child.Wait()
	}
}

func signalAll(processes []process, signal syscall.Signal) {
	for _, p := range processes {
		_ = syscall.Kill(p.pid, signal) // it may have just ended
	}
}

// family is all the processes of the job that this process supervises.
type family struct {
	script       int // the starter, until it has become the script
	tag          tag
	scriptEnded  chan struct{}
	scriptStatus syscall.WaitStatus
	childless    chan struct{}
}

// watchFamily reaps every child from now on.
func watchFamily(script int, t tag) *family {
	f := &family{script: script, tag: t, scriptEnded: make(chan struct{}), childless: make(chan struct{})}
	go func() {
		defer close(f.childless)
		for waiting := true; ; {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, 0, nil)
			switch {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case pid == script && waiting:
				f.scriptStatus, waiting = status, false
				close(f.scriptEnded)
			}
		}
	}()
	return f
}

func (f *family) status() syscall.WaitStatus {
	<-f.scriptEnded
	return f.scriptStatus
}

func (f *family) members() []process {
	return findProcesses(func(p process) bool { return p.parent == os.Getpid() || isStray(p, f.tag) })
}

// isGone is false where that takes a search to tell.
func (f *family) isGone() bool {
	select {
	case <-f.childless:
		return adoptsOrphans
	default:
		return false
	}
}

// waitUntilGone reports whether every process ended in time.
func (f *family) waitUntilGone(patience time.Duration) bool {
	deadline := time.After(patience)
	select {
	case <-f.childless:
	case <-deadline:
		return false
	}
	for !adoptsOrphans && len(f.members()) > 0 {
		select {
		case <-time.After(10 * firstSweepPause):
		case <-deadline:
			return false
		}
	}
	return true
}

// kill returns when every process is gone, however long one that is stuck in the kernel takes.
func (f *family) kill() {
	for pause := firstSweepPause; !f.waitUntilGone(pause); pause = min(2*pause, longestSweepPause) {
		left := f.members()
		if slices.ContainsFunc(left, func(p process) bool { return p.group == f.script }) {
			_ = syscall.Kill(-f.script, syscall.SIGKILL) // no fork can outrun this
		}
		signalAll(left, syscall.SIGKILL)
	}
}

// terminate sends every process one SIGTERM, and wakes those that are stopped.
func (f *family) terminate() {
	members := f.members()
	inScriptsGroup := func(p process) bool { return p.group == f.script }
	direct := lessForwarded(members)
	if slices.ContainsFunc(direct, inScriptsGroup) {
		_ = syscall.Kill(-f.script, syscall.SIGTERM) // this also reaches a command that began since the list was made
	}
	signalAll(slices.DeleteFunc(direct, inScriptsGroup), syscall.SIGTERM)
	signalAll(members, syscall.SIGCONT)
}

// signalSteps signals the processes below each srun. It goes round srun, which cannot pass every signal on.
// It reports whether there is a step, whose tasks may all be on other nodes.
func (f *family) signalSteps(signal syscall.Signal) bool {
	sruns := slices.DeleteFunc(f.members(), func(p process) bool { return !isSrun(p) })
	steps := findProcesses(func(p process) bool { return slices.Contains(sruns, p) })
	signalAll(slices.DeleteFunc(steps, isSrun), signal)
	return len(sruns) > 0
}

// signalEach gives every process a signal once, and wakes any that is stopped.
func (f *family) signalEach(signal syscall.Signal) {
	if signal == syscall.SIGTERM {
		f.terminate()
		return
	}
	members := f.members()
	signalAll(slices.DeleteFunc(slices.Clone(members), isSrun), signal)
	signalAll(members, syscall.SIGCONT)
}

// lessForwarded leaves out the process groups of srun's tasks, since srun passes its signals on to them.
// Many programs take a second SIGTERM as an order to stop without saving.
func lessForwarded(processes []process) []process {
	sruns, taskGroups := map[int]bool{}, map[int]bool{}
	for _, p := range processes {
		sruns[p.pid] = isSrun(p)
	}
	for _, p := range processes {
		taskGroups[p.pid] = p.pid == p.group && sruns[p.parent]
	}
	return slices.DeleteFunc(slices.Clone(processes), func(p process) bool { return taskGroups[p.group] })
}

// isSrun knows srun by the names of the links on a job's PATH, so "time srun" is not one.
func isSrun(p process) bool {
	argv := commandLine(p.pid)
	_, is := srun.Arguments(argv)
	return is && slices.Contains([]string{"srun", "allot"}, filepath.Base(argv[0]))
}
