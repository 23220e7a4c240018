package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"allot/agent/jobenv"
	"allot/agent/protocol"
)

// furniture is the open files that come with a spare folder.
type furniture [wakePipe + 1]*os.File

const (
	folderItself = iota
	heldLock
	ordersPipe
	ownStderr
	wakePipe
)

// outcomeSpace is reserved before a job starts, so that one which fills the disk can still be reported.
const outcomeSpace = 4096

// accountMemory is how long a change to an account can take to reach jobs. It spares the user database a burst of them.
const accountMemory = 5 * time.Second

// Main is a supervisor's whole life. It returns the exit code.
func Main() int {
	if err := supervise(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func supervise() error {
	hideDescriptors()
	// Catching these also resets them for the job, should the agent have been started with them ignored.
	told, stopCatching := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stopCatching()
	line, err := connAt(socketDescriptor)
	if err != nil {
		return err
	}
	warmUp()
	accounts, session := &jobenv.Memory{Lasts: accountMemory}, sessionState()
	for {
		_, files, _ := receiveFiles(line, len(furniture{}))
		if len(files) != len(furniture{}) {
			return nil // the agent has gone, or has supervisors enough
		}
		if again, err := occupy(told, furniture(files), accounts); !again || told.Err() != nil || sessionState() != session {
			return err
		}
		closeAll(files)
		_, _ = line.Write([]byte{readyMark}) // the next read finds an agent that has gone
	}
}

// occupy waits in a spare folder, and runs the job that it gets. It reports whether this process is fit for another.
func occupy(told context.Context, files furniture, accounts *jobenv.Memory) (again bool, _ error) {
	if err := errors.Join(unix.Dup2(int(files[ownStderr].Fd()), syscall.Stderr), files[folderItself].Chdir(), adoptOrphans()); err != nil {
		return false, fmt.Errorf("moving into its folder: %w", err)
	}
	door := newDoor()
	woken := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, files[wakePipe]) // any end of the pipe means the same
		close(woken)
	}()
	select {
	case <-woken:
	case <-told.Done():
		return false, nil
	}

	dir, _ := syscall.Getwd() // empty if the agent has removed the folder
	folder := Folder(dir)
	id, claimed := folder.Attempt()
	if !claimed {
		return false, nil // a spare whose agent has gone, or has let it go
	}
	spec, err := folder.Spec()
	if err != nil {
		return false, err
	}
	report, err := os.OpenFile(runningFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = report.Write(bytes.Repeat([]byte(" "), outcomeSpace))
	}
	if err != nil {
		return false, err
	}
	orders, stopListening := listen(told, files[ordersPipe])
	defer stopListening()
	r := newRun(folder, spec, orders, door, accounts)
	outcome := r.betweenScripts()
	outcome.Attempt = id
	if err := publish(report, outcome); err != nil {
		return false, fmt.Errorf("saving the job's result: %w", err)
	}
	defer r.stderr.Close()                        // last, since that can hang on a network mount
	return r.leftNothing, files[heldLock].Close() // the agent need not wait for this process to exit
}

// warmUp pays for the JSON package's first look at a Spec while no job waits.
func warmUp() {
	data, _ := json.Marshal(startOrder{Spec: Spec{Launch: &protocol.Launch{Shares: []protocol.Share{{}}}}})
	_ = json.Unmarshal(data, new(startOrder))
}

func publish(report *os.File, outcome protocol.Outcome) error {
	data, err := json.Marshal(outcome)
	if err != nil {
		return err
	}
	if _, err := report.WriteAt(data, 0); err != nil {
		return err
	}
	if err := report.Close(); err != nil {
		return err
	}
	return os.Rename(runningFile, outcomeFile)
}
