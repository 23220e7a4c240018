package supervisor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"allot/agent/protocol"
	"allot/cluster"
)

// logPatience is how long the logs of a job that has used up its time may take to copy.
const logPatience = 30 * time.Second

// startStager returns a stager's process id, and a channel for its answer. Its parent's supervisor reaps it.
func startStager(order stagerOrder) (int, <-chan protocol.Outcome, error) {
	program, err := ownProgram()
	if err != nil {
		return 0, nil, err
	}
	text, err := json.Marshal(order)
	if err != nil {
		return 0, nil, err
	}
	stager := &exec.Cmd{Path: program, Args: []string{StagerName}, Dir: "/", Stdin: bytes.NewReader(text)}
	said, err := stager.StdoutPipe()
	if err == nil {
		err = stager.Start()
	}
	if err != nil {
		return 0, nil, fmt.Errorf("it cannot start the process that copies files: %w", err)
	}
	answer := make(chan protocol.Outcome, 1)
	go func() {
		var outcome protocol.Outcome
		if json.NewDecoder(said).Decode(&outcome) != nil {
			outcome = failedCopy("the process that copies the job's files was killed" + order.Folder.whileCopying())
		}
		answer <- outcome
	}()
	return stager.Process.Pid, answer, nil
}

// failedCopy ends an attempt as one that could not be carried out as it was submitted, so it is not requeued for free.
func failedCopy(detail string) protocol.Outcome {
	return protocol.Outcome{Cause: cluster.EndBadLaunch, Fault: cluster.FaultTransfer, Detail: shorten(detail, maxDetail/2)}
}

func (f Folder) whileCopying() string {
	events := f.StagingEvents()
	if i := slices.IndexFunc(events, func(e cluster.StagingEvent) bool { return e.State == cluster.StagingCopying }); i >= 0 {
		return " while it copied " + shorten(string(events[i].Location), maxDetail/4)
	}
	return ""
}

// stageIn comes before the job's private network. A stop kills the stager with the starter.
func (s *start) stageIn() error {
	if s.launch.Staging == nil {
		return nil
	}
	pid, answer, err := startStager(stagerOrder{startOrder{Spec: s.spec, Tag: s.tag, Folder: s.folder}, cluster.StagingInput})
	if err != nil {
		return err
	}
	outcome := <-answer
	reap(pid) // or the script would have a child that it never started
	if outcome.Cause != "" {
		return &refusal{outcome}
	}
	return nil
}

// enterStagedFolder moves a staged job into its scratch folder, and makes its variables its own, so that they win over an image's.
func (s *start) enterStagedFolder() error {
	if s.launch.Staging == nil {
		return nil
	}
	job := s.stagedJob()
	s.dir = job.WorkDir()
	s.launch.OptionEnv = slices.Concat(s.launch.Env, protocol.Convert[protocol.Raw](job.Variables()), s.launch.OptionEnv)
	if err := os.Chdir(s.dir); err != nil {
		return faultf(err, "cannot enter the working directory %s", s.dir)
	}
	return nil
}

// stageOut follows a script whose processes are all gone. Outputs are copied after success alone, and logs unless the job was stopped.
func (r *run) stageOut(outcome protocol.Outcome) protocol.Outcome {
	plan := r.launch.Staging
	succeeded := outcome.Cause == cluster.EndExited && *outcome.ExitCode == 0
	switch {
	case plan == nil || outcome.Cause == cluster.EndKilled || outcome.Cause == cluster.EndNodeFault:
	case succeeded && (len(plan.Outputs) > 0 || plan.Logs != ""):
		if ended := r.copyOut(cluster.StagingOutput, r.timeLimit()); ended.Cause != "" {
			outcome.Cause, outcome.Fault, outcome.Detail = ended.Cause, ended.Fault, ended.Detail
		}
	case plan.Logs != "" && outcome.Cause == cluster.EndTimeLimit:
		r.copyOut(cluster.StagingLog, time.After(logPatience))
	case plan.Logs != "":
		r.copyOut(cluster.StagingLog, r.timeLimit()) // the script's own failure says more than this one's would
	}
	return outcome
}

// copyOut returns when its stager is gone.
func (r *run) copyOut(copies cluster.StagingKind, limit <-chan time.Time) protocol.Outcome {
	r.group.Remove() // once killed it takes no process, so the stager makes it again
	_ = os.Remove(r.folder.path(killingFile))
	pid, answer, err := startStager(stagerOrder{startOrder{Spec: r.spec, Tag: r.tag, Folder: r.folder}, copies})
	if err != nil {
		return failure(r.launch.Node(), err)
	}
	family := watchFamily(pid, r.tag)
	defer r.killAll(family)
	for {
		var why stop
		select {
		case outcome := <-answer:
			return outcome
		case r.launch.TimeLimit = <-r.limits:
			limit = r.timeLimit()
			continue
		case why = <-r.stops:
		case <-limit:
			why = stop{cause: cluster.EndTimeLimit, detail: "the time ran out" + r.folder.whileCopying()}
		}
		family.terminate() // it takes back a copy that is half made
		family.waitUntilGone(r.launch.KillGrace.Duration())
		return protocol.Outcome{Cause: why.cause, Detail: why.detail}
	}
}
