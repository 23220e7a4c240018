package supervisor

import (
	"context"
	"errors"
	"syscall"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/cluster"
)

// betweenScripts runs a job after its prolog and before its epilog. No outcome is published until both have ended,
// so the job's cores and GPUs are not offered meanwhile.
func (r *run) betweenScripts() protocol.Outcome {
	if !r.spec.Scripts.Any() {
		return r.complete()
	}
	owner := newStart(r.startOrder())
	if err := owner.findAccountIn(r.accounts); err != nil { // a script that cleans up after nobody could harm anybody
		return r.endedNow(failure(r.launch.Node(), err))
	}
	outcome, ready := r.prolog(owner.account)
	if outcome = r.endedNow(outcome); ready {
		outcome = r.complete()
	} else { // without waiting, since a prolog can be stuck on a hung mount
		signalAll((&family{tag: r.tag}).members(), syscall.SIGKILL)
	}
	told := outcome
	if r.spec.Joins {
		told.ExitCode = nil // it is that of the script's stand-in, which is always killed
	}
	outcome.Drain = r.spec.Scripts.After(r.launch, owner.account, told).Drain
	return outcome
}

// prolog gives way to a stop, which is no failure of the node's. The epilog never does, since it tidies up for the next job.
func (r *run) prolog(account jobenv.Account) (outcome protocol.Outcome, ready bool) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		outcome, ready = r.spec.Scripts.Before(ctx, r.launch, account)
	}()
	select {
	case <-ended:
		return outcome, ready
	case why := <-r.stops:
		cancel()
		<-ended
		return protocol.Outcome{Cause: why.cause, Detail: why.detail}, false
	}
}

// afterLoss runs the epilog in place of a supervisor that has died.
func (s Spec) afterLoss(outcome protocol.Outcome) protocol.Outcome {
	if s.Launch == nil || !s.Scripts.Any() {
		return outcome
	}
	account, err := s.Accounts.For(s.Launch.UnixAccount)
	if err != nil {
		return outcome
	}
	return s.Scripts.After(s.Launch, account, outcome)
}

// of names what kind of fault this is.
func (f *jobFault) of(fault cluster.Fault) error {
	f.fault = fault
	return f
}

// faultIn is empty where the outcome's cause says enough.
func faultIn(err error) cluster.Fault {
	own, isOwn := errors.AsType[*jobFault](err)
	switch {
	case errors.Is(err, syscall.ENOSPC), isOwn && errors.Is(own.cause, syscall.ENOSPC):
		return cluster.FaultDiskFull
	case isOwn:
		return own.fault
	}
	return ""
}
