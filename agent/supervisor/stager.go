package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/agent/staging"
	"allot/cluster"
)

// StagerName is argv[0] of a stager: a process that copies a job's files as the job's account, in its cgroup and
// in the node's own network. It never runs beside the script. It reads a stagerOrder, and writes an Outcome or nothing.
const StagerName = "allot-stager"

// stagingFile, in a Folder, is the stagers' journal.
const stagingFile = "staging"

type stagerOrder struct {
	startOrder
	Copies cluster.StagingKind `json:"copies"` // outputs come with the logs
}

// StagerMain is a stager's whole life. It returns the exit code.
func StagerMain() int {
	runtime.LockOSThread() // a cgroup is entered by one thread
	var order stagerOrder
	if json.NewDecoder(os.Stdin).Decode(&order) != nil {
		return 1
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if json.NewEncoder(os.Stdout).Encode(stage(ctx, order)) != nil {
		return 1
	}
	return 0
}

// stage returns the zero Outcome if the attempt goes on as it was.
func stage(ctx context.Context, order stagerOrder) protocol.Outcome {
	s := newStart(order.startOrder)
	s.tag.passOn()
	journal, err := os.OpenFile(order.Folder.path(stagingFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	steps := []func() error{s.findAccount, s.enterCgroup, s.becomeAccount}
	if order.Copies == cluster.StagingInput { // it was born in the cgroup
		steps = []func() error{s.findAccount, s.becomeAccount}
	}
	for i := 0; err == nil && i < len(steps); i++ {
		err = steps[i]()
	}
	if err != nil {
		return failure(s.launch.Node(), err)
	}
	syscall.Umask(int(s.umask()))
	job := s.stagedJob()
	job.Journal = journal
	job.Skip = job.Skip && s.launch.Restarts == 0 // an earlier attempt may have left only some of its outputs
	logs := []string{s.account.Expand(s.launch.Stdout), s.account.Expand(s.launch.Stderr)}
	switch order.Copies {
	case cluster.StagingInput:
		err = job.CopyInputs(ctx)
	case cluster.StagingOutput:
		if err = errors.Join(job.CopyOutputs(ctx), job.CopyLogs(ctx, logs)); err != nil {
			err = fmt.Errorf("the script succeeded, but %w", err)
		}
	case cluster.StagingLog:
		err = job.CopyLogs(ctx, logs)
	}
	switch {
	case errors.Is(err, staging.ErrOutputsExist):
		return protocol.Outcome{Cause: cluster.EndExited, ExitCode: new(0), Detail: err.Error()}
	case errors.Is(err, syscall.ENOSPC):
		outcome := failedCopy(err.Error())
		outcome.Fault = cluster.FaultDiskFull
		return outcome
	case err != nil:
		return failedCopy(err.Error())
	}
	return protocol.Outcome{}
}

func (s *start) stagedJob() *staging.Job {
	env := jobenv.Merge(jobenv.Parse(s.launch.StorageEnv), jobenv.Parse(s.launch.Env))
	return &staging.Job{Staging: *s.launch.Staging, Scratch: string(s.scratch), Account: s.account, Env: env}
}

// StagingEvents returns the copies that the attempt has begun.
func (f Folder) StagingEvents() []cluster.StagingEvent {
	journal, err := os.Open(f.path(stagingFile))
	if err != nil {
		return nil
	}
	defer journal.Close()
	return staging.ReadJournal(journal)
}

// StagingProgress returns a number that changes whenever StagingEvents does.
func (f Folder) StagingProgress() int64 {
	info, err := os.Stat(f.path(stagingFile))
	if err != nil {
		return 0
	}
	return info.Size()
}
