package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"allot/agent/gpu"
	"allot/agent/protocol"
	"allot/agent/supervisor"
	"allot/cluster"
)

// session is one connection to the server.
type session struct {
	*agent
	link     *protocol.Link
	node     cluster.NodeName
	spool    *spool
	gpus     gpu.Set
	accepted bool
	exchange exchange
}

// run returns why the connection ended.
func (s *session) run(ctx context.Context) (err error) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.link, err = s.dial(ctx, nil); err != nil {
		return err
	}
	defer s.link.Close()
	if err := s.greet(); err != nil {
		return err
	}
	defer s.openExchange(ctx)()
	for {
		switch message, err := s.link.Receive(); {
		case err != nil:
			return err
		case s.TelemetryOnly && (message.Launch != nil || message.Join != nil):
			return errors.New("the server sent a job to an agent that only reports")
		case message.Launch != nil:
			s.launch(message.Launch, false)
		case message.Join != nil:
			s.launch(message.Join, true)
		case message.Ring != nil:
			go s.answerCall(ctx, *message.Ring)
		case message.Stream != nil:
			go s.answerStream(ctx, *message.Stream)
		case message.GPUEventsStored != nil:
			s.data.gpus.Acknowledge(message.GPUEventsStored)
		case message.Login != nil:
			s.serveLogins(*message.Login)
		case message.Refusal != nil:
			return s.refused(message.Refusal)
		case message.Accepted != nil && !s.accepted:
			s.accepted = true
			s.Log.Info("connected", "server", s.Server, "node", s.node)
			s.serveLogins(message.Accepted.Login)
			helpers.Go(func() { s.sendSamples(ctx) })
			go s.serveLogs(ctx, s.node, message.Accepted.LogsKey)
		default:
			s.steer(message)
		}
	}
}

// steer acts on a message about an attempt that the node already has.
func (s *session) steer(message protocol.Message) {
	switch {
	case message.Kill != 0:
		s.spool.kill(message.Kill, message.KillAs)
	case message.Preempt != nil:
		s.spool.stop(message.Preempt.Attempt, supervisor.Order{Preempt: message.Preempt})
	case message.Extend != nil:
		s.spool.tell(message.Extend.Attempt, supervisor.Order{Extend: message.Extend})
	case message.Signal != nil:
		s.spool.tell(message.Signal.Attempt, supervisor.Order{Signal: &message.Signal.Signal})
	case message.Acknowledge != 0:
		s.spool.forget(message.Acknowledge)
		s.data.gpus.Forget(s.spool.folderOf(message.Acknowledge))
	}
}

func (s *session) greet() error {
	first, err := s.link.Receive()
	if err != nil {
		return err
	}
	welcome := first.Welcome
	switch {
	case welcome == nil:
		return cluster.Conflictf("%s does not speak this agent's protocol: run the same version of allot on both", s.Server)
	case welcome.Version != protocol.Version:
		return cluster.Conflictf("the agent speaks protocol %d and the server %d: run the same version of allot on both", protocol.Version, welcome.Version)
	case s.Node != "" && s.Node != welcome.Node:
		return cluster.Invalidf("this token is for node %s, not %s: leave out --node, or use the token from `allot admin node-token %[2]s`", welcome.Node, s.Node)
	}
	if s.spool, err = s.data.spoolFor(welcome.ClusterID, welcome.Node); err != nil {
		return err
	}
	s.node, s.gpus = welcome.Node, s.gpusOf(welcome.Node)
	s.sayHello(protocol.Hello{Version: protocol.Version, Instance: s.instance, Report: s.report(s.spool, s.gpus)})
	return nil
}

func (s *session) refused(refusal *protocol.Refusal) error {
	if refusal.Reason == protocol.RefusedForNow {
		return refusal
	}
	if refusal.Reason == protocol.RefusedDuplicate {
		// The server gave these up when the other agent connected, and may be running them again.
		for _, id := range s.spool.running() {
			s.spool.kill(id, cluster.NodeFail)
		}
	}
	return cluster.Conflictf("%s", refusal.Message)
}

func (s *session) launch(launch *protocol.Launch, joins bool) {
	if s.spool.knows(launch.Attempt) {
		return
	}
	gpus, err := s.gpusFor(launch)
	if err == nil && (joins || len(launch.Shares) > 1) {
		err = s.exchange.broken
	}
	if err == nil {
		spec := s.specFor(launch, gpus, s.gpus)
		spec.Joins, spec.Address = joins, s.link.LocalIP()
		err = s.spool.launch(spec)
	}
	if err != nil {
		s.Log.Error("cannot start an attempt", "attempt", launch.Attempt, "cause", err)
		s.spool.end(launch.Attempt, cluster.EndNodeFault, fmt.Sprintf("node %s could not start the job: %v", s.node, err))
	}
}

// gpusFor finds a launch's GPUs by UUID, since their indexes can change.
func (s *session) gpusFor(launch *protocol.Launch) ([]cluster.GPU, error) {
	if len(launch.Shares) == 0 || launch.Node() != s.node {
		return nil, errors.New("it was meant for another node")
	}
	var gpus []cluster.GPU
	for _, uuid := range launch.Shares[0].GPUs {
		i := slices.IndexFunc(s.gpus.GPUs, func(gpu cluster.GPU) bool { return gpu.UUID == uuid })
		if i < 0 {
			return nil, fmt.Errorf("it has no GPU %s", uuid)
		}
		gpu := s.gpus.GPUs[i]
		gpu.ByUUID = gpu.ByUUID || s.data.gpus.HasLostGPU()
		gpus = append(gpus, gpu)
	}
	slices.SortFunc(gpus, func(a, b cluster.GPU) int { return a.Index - b.Index })
	return gpus, nil
}
