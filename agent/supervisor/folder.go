// Package supervisor runs each attempt in a detached process, so that it outlives the agent.
//
// A supervisor is started ahead of its job, in a spare folder whose lock it holds until the job has an outcome. The agent
// writes a Spec there, renames the folder to the attempt's id and closes a pipe. The rename is
// the commit: if the agent dies the pipe closes anyway, and the supervisor runs the job only if
// its folder has been renamed. So at any instant an attempt either has a folder or never starts.
//
// The supervisor's child then becomes the job's script: a starter by the steps in start.go, or for a plain
// job a bare fork. After a plain job that ends by itself, the supervisor asks for another spare folder.
package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"allot/agent/protocol"
	"allot/cluster"
)

// The files in a Folder.
const (
	lockFile    = "lock"    // held until the supervisor has saved the outcome, or died
	ordersFile  = "orders"  // a named pipe of Orders
	stderrFile  = "stderr"  // the supervisor's own
	specFile    = "spec"    // from the agent
	runningFile = "running" // made before anything of the job runs; reserves the space of outcomeFile
	outcomeFile = "outcome"
	killingFile = "killing" // there from the first SIGKILL until the last process has gone
)

// Folder is the path of an attempt's spool folder.
type Folder string

// FolderOf returns the folder that an attempt has in a spool.
func FolderOf(spool string, id cluster.AttemptID) Folder {
	return Folder(filepath.Join(spool, strconv.FormatInt(int64(id), 10)))
}

// Attempt returns the id in the folder's name, if it is an attempt's.
func (f Folder) Attempt() (cluster.AttemptID, bool) {
	id, err := strconv.ParseInt(filepath.Base(string(f)), 10, 64)
	return cluster.AttemptID(id), err == nil
}

// Spec reads what the supervisor was given.
func (f Folder) Spec() (Spec, error) {
	var spec Spec
	err := f.read(specFile, &spec)
	if err == nil && (spec.Launch == nil || len(spec.Launch.Shares) == 0) {
		err = fmt.Errorf("%s names no job", f.path(specFile))
	}
	return spec, err
}

// Outcome returns what the supervisor reported, if it has.
func (f Folder) Outcome() (protocol.Outcome, bool) {
	var outcome protocol.Outcome
	err := f.read(outcomeFile, &outcome)
	return outcome, err == nil
}

// Abandoned reports that the supervisor is gone and ran nothing, so that the attempt can be launched afresh.
func (f Folder) Abandoned() bool {
	return f.lock(syscall.LOCK_NB) == nil && !f.started()
}

// Wait blocks until the attempt's processes are all gone. If its supervisor dies first, Wait kills them.
func (f Folder) Wait() protocol.Outcome {
	// The folder can be deleted under a running job, so read what a sweep needs now.
	spec, err := f.Spec()
	for ; isShortage(err); spec, err = f.Spec() { // that says nothing of the job
		time.Sleep(time.Second)
	}
	if err != nil {
		spec = Spec{}
	}
	return f.WaitFor(spec)
}

// WaitFor is Wait for a caller that has the folder's spec.
func (f Folder) WaitFor(spec Spec) protocol.Outcome {
	mark := f.tag(spec)
	lockErr := f.lock(0)
	for ; isShortage(lockErr); lockErr = f.lock(0) {
		time.Sleep(time.Second)
	}
	if outcome, ok := f.Outcome(); ok {
		return outcome
	}
	if spec.Launch != nil {
		f.markKilling()
		spec.cgroup(mark).Kill()
		killTagged(mark)
		f.release(spec, mark)
	}
	detail := "the job's supervisor was killed, or the node restarted, so the job's result is lost"
	if said := f.complaint(); said != "" {
		detail = "the job's supervisor failed: " + said
	} else if lockErr != nil {
		detail = "the job's spool folder is damaged: " + lockErr.Error()
	}
	id, _ := f.Attempt()
	return spec.afterLoss(protocol.Outcome{Attempt: id, Cause: cluster.EndNodeFault, Detail: detail, EndedAt: time.Now().UTC()})
}

// complaint is the first line that the supervisor or its starter wrote, if any.
func (f Folder) complaint() string {
	said, _ := os.ReadFile(f.path(stderrFile)) // only for a message
	line, _, _ := bytes.Cut(said, []byte("\n"))
	return string(line)
}

func isShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOMEM || errno == syscall.ENOLCK
}

// Remove deletes the folder. It is renamed first, so that a crash cannot leave half an attempt.
func (f Folder) Remove() error {
	doomed := string(f) + ".removed"
	if err := os.Rename(string(f), doomed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(doomed)
}

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) read(name string, into any) error {
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (f Folder) started() bool {
	_, runningErr := os.Lstat(f.path(runningFile))
	_, outcomeErr := os.Lstat(f.path(outcomeFile))
	return !errors.Is(runningErr, fs.ErrNotExist) || !errors.Is(outcomeErr, fs.ErrNotExist)
}

// lock returns nil once the supervisor has let go of the folder.
func (f Folder) lock(flags int) error {
	file, err := os.Open(f.path(lockFile))
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|flags); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// tag depends on the folder's inode, so that an agent on a copy of the spool cannot kill the original's jobs.
func (f Folder) tag(spec Spec) tag {
	var stat syscall.Stat_t
	_ = syscall.Stat(string(f), &stat) // a missing folder gives a tag that nothing carries
	return tag((spec.Seed^stat.Ino)&(1<<62-1) | 1<<62)
}
