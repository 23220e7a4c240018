package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"syscall"

	"allot/agent/protocol"
	"allot/cluster"
)

// Order is what an agent tells a supervisor while its job runs. One field is set.
type Order struct {
	Kill    bool              `json:"kill,omitempty"`
	KillAs  cluster.JobState  `json:"kill_as,omitempty"` // beside Kill
	Preempt *protocol.Preempt `json:"preempt,omitempty"`
	Extend  *protocol.Extend  `json:"extend,omitempty"`
	Signal  *cluster.Signal   `json:"signal,omitempty"`
}

// Send gives the supervisor an order. One that is gone needs none.
func (f Folder) Send(order Order) error {
	message, err := json.Marshal(order)
	if err != nil {
		return err
	}
	pipe, err := syscall.Open(f.path(ordersFile), syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err == nil {
		defer syscall.Close(pipe)
		_, err = syscall.Write(pipe, message) // short enough to arrive whole or not at all
	}
	if errors.Is(err, syscall.ENXIO) || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// stop is a reason to end a job before its script does.
type stop struct {
	cause   cluster.EndCause
	detail  string
	endsAs  cluster.JobState  // for the line in the job's output
	preempt *protocol.Preempt // set if the job gets time to save its work
}

// notice ends the line in the job's output, in Slurm's words.
func (s stop) notice() string {
	return map[cluster.JobState]string{
		cluster.NodeFail: " DUE TO NODE FAILURE", cluster.Preempted: " DUE TO PREEMPTION", cluster.Pending: " DUE TO JOB REQUEUE",
		cluster.OutOfMemory: " DUE TO MEMORY LIMIT", cluster.Timeout: " DUE TO TIME LIMIT",
	}[s.endsAs]
}

// inbox is what a run is told from outside.
type inbox struct {
	stops   chan stop
	limits  <-chan cluster.Span
	signals <-chan cluster.Signal
}

// listen passes on the agent's orders, and a signal to this process. It never waits for the run to take one.
// Closing the pipe ends the first, and the returned function the second.
func listen(told context.Context, pipe *os.File) (inbox, func() bool) {
	stops, limits := make(chan stop, 3), make(chan cluster.Span, 1) // each kind of stop is sent once
	forJob := make(chan cluster.Signal, maxWaitingSignals)
	go readOrders(json.NewDecoder(pipe), stops, limits, forJob)
	return inbox{stops, limits, forJob}, context.AfterFunc(told, func() {
		stops <- stop{
			cause: cluster.EndNodeFault, endsAs: cluster.NodeFail,
			detail: "the job's supervisor was told to stop, as happens when a node shuts down",
		}
	})
}

func readOrders(orders *json.Decoder, stops chan<- stop, limits chan cluster.Span, signals chan<- cluster.Signal) {
	for killed, preempted := false, false; ; {
		var order Order
		switch err := orders.Decode(&order); {
		case err != nil:
			return
		case killed:
		case order.Kill:
			killed = true
			stops <- stop{cause: cluster.EndKilled, endsAs: order.KillAs}
		case order.Preempt != nil && !preempted:
			preempted = true
			stops <- stop{cause: cluster.EndKilled, endsAs: cluster.Preempted, preempt: order.Preempt}
		case order.Extend != nil:
			select {
			case <-limits: // only the latest counts
			default:
			}
			limits <- order.Extend.TimeLimit
		case order.Signal != nil && len(signals) < cap(signals):
			signals <- *order.Signal
		}
	}
}
