package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"allot/agent/cgroup"
	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/cluster"
)

const (
	// settleTime lets what a script leaves behind, such as a tee on its output, finish before it is killed.
	settleTime = 100 * time.Millisecond
	// noticePatience bounds a write to a job's output, which may be a full pipe or a hung mount.
	noticePatience = time.Second
)

// run is one attempt, from its spec to its outcome.
type run struct {
	folder   Folder
	spec     Spec
	launch   *protocol.Launch
	tag      tag
	group    cgroup.Group
	door     *door
	accounts *jobenv.Memory
	inbox
	began  time.Time
	stderr *os.File // the job's, once it has started
	// leftNothing is set if nothing of this job can remain in the supervisor: no relay, helper or child.
	leftNothing bool
}

func newRun(folder Folder, spec Spec, orders inbox, door *door, accounts *jobenv.Memory) *run {
	mark := folder.tag(spec)
	return &run{folder: folder, spec: spec, launch: spec.Launch, tag: mark, group: spec.cgroup(mark), door: door, accounts: accounts, inbox: orders, began: time.Now()}
}

// complete returns when every process of the job is gone, and its cgroup and scratch folder too.
func (r *run) complete() protocol.Outcome {
	script, files, outcome, started := r.startUnlessStopped()
	family := watchFamily(script, r.tag)
	if started {
		r.stderr = files.stderr
		for _, listener := range files.listeners {
			go relay(listener)
		}
		if !r.spec.Joins {
			order := r.startOrder()
			order.Spec.Launch.Script, order.Spec.Launch.Env = "", nil // a visitor needs neither, and they can be large
			r.door.admit(order, files.network)
		}
		outcome = r.follow(family, files.stderr)
	}
	visited := r.door.shut()
	r.killAll(family)
	if visited { // one may have started after the family was found gone
		watchFamily(script, r.tag).kill()
	}
	if started {
		code, signal := exitCode(family.status())
		outcome.ExitCode = &code
		if outcome.Cause == cluster.EndExited && signal != "" {
			outcome.Detail = "the script was killed by " + signal
		}
	}
	if outcome = r.explain(outcome); started {
		outcome = r.stageOut(outcome)
	}
	outcome = r.endedNow(outcome)
	r.folder.release(r.spec, r.tag)
	r.leftNothing = files.plain && outcome.Cause == cluster.EndExited && !visited && !r.spec.Scripts.Any()
	return outcome
}

func (r *run) endedNow(outcome protocol.Outcome) protocol.Outcome {
	outcome.EndedAt, outcome.Ran = time.Now().UTC(), time.Since(r.began)
	return outcome
}

// startOrder has a launch of its own, since the run's time limit can change.
func (r *run) startOrder() startOrder {
	order := startOrder{Spec: r.spec, Tag: r.tag, Folder: r.folder}
	order.Spec.Launch = new(*r.launch)
	return order
}

// startUnlessStopped stays able to stop, since a mount or a login file can hang. If the script did not start, the outcome says why.
func (r *run) startUnlessStopped() (script int, files handover, _ protocol.Outcome, started bool) {
	ctx, cutOff := context.WithCancel(context.Background())
	defer cutOff()
	result := make(chan error, 1)
	order := r.startOrder()
	go func() {
		var err error
		script, files, err = startScript(ctx, order, r.accounts)
		result <- err
	}()
	var why stop
	for why.cause == "" {
		select {
		case err := <-result:
			switch {
			case err == nil:
				return script, files, protocol.Outcome{}, true
			case errors.Is(err, errStarterGone): // its login files can do that, so it earns no free attempt
				return script, handover{}, protocol.Outcome{Cause: cluster.EndBadLaunch, Detail: err.Error()}, false
			default:
				return script, handover{}, failure(r.launch.Node(), err), false
			}
		case r.launch.TimeLimit = <-r.limits: // copying its inputs can take long enough for that
		case why = <-r.stops:
		case <-r.timeLimit():
			why = stop{cause: cluster.EndTimeLimit, detail: "the time ran out before the script could start" + r.folder.whileCopying()}
		}
	}
	if cutOff(); <-result != nil {
		return script, handover{}, protocol.Outcome{Cause: why.cause, Detail: why.detail}, false
	}
	if why.cause != cluster.EndTimeLimit { // the script has just started, and is stopped like any other
		r.stops <- why
	}
	return script, files, protocol.Outcome{}, true
}

// follow waits until the script ends, or until a stopped job has had its grace.
func (r *run) follow(family *family, stderr *os.File) protocol.Outcome {
	if r.spec.Joins {
		return r.holdShare(family, stderr)
	}
	memoryCheck := time.Tick(memoryCheckEvery)
	for limit, warning := r.timeLimit(), r.warningTime(); ; {
		var why stop
		select {
		case <-family.scriptEnded:
			family.waitUntilGone(settleTime)
			return protocol.Outcome{Cause: cluster.EndExited}
		case <-warning:
			r.warn(family, stderr)
			continue
		case signal := <-r.signals:
			r.deliver(family, signal)
			continue
		case span := <-r.limits:
			if span != r.launch.TimeLimit { // a repeat must not bring a second warning
				r.launch.TimeLimit = span
				limit, warning = r.timeLimit(), r.warningTime()
			}
			continue
		case <-memoryCheck:
			if _, ranOut := r.outOfMemory(); !ranOut {
				continue
			}
			why = stop{cause: cluster.EndOutOfMemory, endsAs: cluster.OutOfMemory}
		case why = <-r.stops:
		case <-limit:
			why = stop{cause: cluster.EndTimeLimit, endsAs: cluster.Timeout}
		}
		notify(stderr, "*** JOB %d ON %s CANCELLED AT %s%s ***", r.launch.Job.ID, r.launch.Node(), time.Now().Format("2006-01-02T15:04:05"), why.notice())
		if why.preempt != nil {
			r.makeRoom(family, why.preempt, limit)
		} else {
			family.terminate()
			family.waitUntilGone(r.launch.KillGrace.Duration())
		}
		return protocol.Outcome{Cause: why.cause, Detail: why.detail}
	}
}

func (r *run) limited() bool {
	return r.launch.TimeLimit > 0 && r.launch.TimeLimit != cluster.Unlimited
}

func (r *run) timeLimit() <-chan time.Time {
	if !r.limited() {
		return nil
	}
	left := r.launch.TimeLimit.Duration() - time.Since(r.began)
	if r.spec.Joins {
		left += scriptsLead
	}
	return time.After(left)
}

// warningTime is never at once, so that a script has time to set its trap.
func (r *run) warningTime() <-chan time.Time {
	if r.launch.Signal == nil || !r.limited() {
		return nil
	}
	return time.After(max(time.Second, r.launch.TimeLimit.Duration()-r.launch.Signal.Before.Duration()-time.Since(r.began)))
}

func (r *run) warn(family *family, stderr *os.File) {
	switch signal := unix.SignalNum("SIG" + r.launch.Signal.Name); {
	case signal == 0:
		notify(stderr, "--signal was not sent: node %s has no signal called %s", r.launch.Node(), r.launch.Signal.Name)
	case r.launch.Signal.BatchOnly:
		r.signalScript(family, signal)
	default:
		family.signalSteps(signal)
	}
}

func (r *run) signalScript(family *family, signal syscall.Signal) {
	if !r.spec.Joins {
		_ = syscall.Kill(family.script, signal) // it may have just ended
	}
}

// notify adds a line to the job's standard error, if that can be done soon.
func notify(stderr *os.File, format string, args ...any) {
	written := make(chan struct{})
	go func() {
		fmt.Fprintf(stderr, "allot: "+format+"\n", args...)
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(noticePatience):
	}
}

func exitCode(status syscall.WaitStatus) (code int, signal string) {
	if status.Signaled() {
		return 128 + int(status.Signal()), unix.SignalName(status.Signal())
	}
	return status.ExitStatus(), ""
}
