package hub

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"allot/agent/protocol"
	"allot/cluster"
)

// session is one main connection of one agent.
type session struct {
	node     cluster.NodeName
	link     *protocol.Link
	instance string
	report   cluster.NodeReport
	jobs     map[cluster.AttemptID]protocol.HeldJob
	logsKey  string
	logs     *logReader
	streams  *streamBoard
	sample   atomic.Pointer[cluster.NodeSample]
	drained  chan struct{} // closed once it will report no more outcomes
}

func (h *Hub) serveAgent(node cluster.NodeName, link *protocol.Link) {
	welcome := &protocol.Welcome{Version: protocol.Version, ClusterID: h.clusterID, Node: node}
	if link.Write(protocol.Message{Welcome: welcome}) != nil {
		return
	}
	first, err := link.Receive()
	if err != nil {
		return
	}
	refusal := checkHello(first.Hello)
	if refusal != nil {
		h.refuse(node, link, refusal)
		return
	}
	s := &session{
		node: node, link: link, instance: first.Hello.Instance, report: first.Hello.Report.NodeReport(), jobs: first.Hello.Jobs,
		logsKey: rand.Text(), logs: newLogReader(), streams: newStreamBoard(), drained: make(chan struct{}),
	}
	if refusal = h.admit(s, first.Hello); refusal != nil {
		h.refuse(node, link, refusal)
		return
	}
	h.accept(s)
	err = h.listen(s)
	link.Close()
	s.logs.close()
	close(s.drained)

	turn := h.turn(node)
	turn.Lock()
	defer turn.Unlock()
	if h.replace(node, s, nil) {
		h.log.Warn("node disconnected", "node", node, "cause", err)
		h.listener.NodeGone(node)
	}
}

// admit makes s its node's session, unless another agent still answers for that node.
func (h *Hub) admit(s *session, hello *protocol.Hello) *protocol.Refusal {
	turn := h.turn(s.node)
	turn.Lock()
	defer turn.Unlock()
	old := h.session(s.node)
	if old != nil && old.instance != s.instance && old.link.Answers(2*h.heartbeat) {
		return refusalf(protocol.RefusedDuplicate,
			"another agent is connected as node %s: stop that one first, or give this machine its own token with `allot admin node-token NAME`", s.node)
	}
	if old != nil {
		old.link.Close()
		<-old.drained
	}
	if !h.replace(s.node, old, s) {
		return refusalf(protocol.RefusedForNow, "the server is stopping")
	}
	err := h.catchUp(s, hello)
	if err == nil {
		err = h.listener.NodeUp(s.node, s.report, hello.Known)
	}
	if err != nil {
		if h.replace(s.node, s, nil) && old != nil {
			h.listener.NodeGone(s.node) // nothing has taken the old connection's place after all
		}
		return refusalf(protocol.RefusedForNow, "%v", err)
	}
	return nil
}

// refuse tells the agent why, and lets it hang up first: closing on unread data could discard the message.
func (h *Hub) refuse(node cluster.NodeName, link *protocol.Link, refusal *protocol.Refusal) {
	h.log.Warn("agent refused", "node", node, "cause", refusal.Message)
	defer time.AfterFunc(h.heartbeat, link.Close).Stop()
	for err := link.Write(protocol.Message{Refusal: refusal}); err == nil; {
		_, err = link.Receive()
	}
}

func (h *Hub) listen(s *session) error {
	for {
		message, err := s.link.Receive()
		switch {
		case err != nil:
			return err
		case message.Outcome != nil:
			if err := h.takeOutcome(s, *message.Outcome); err != nil {
				return err
			}
		case message.GPUEvents != nil:
			if err := h.takeGPUEvents(s, message.GPUEvents); err != nil {
				return err // the agent brings them again
			}
		case message.Staged != nil:
			h.takeStaged(s.node, message.Staged)
		case message.Sample != nil:
			s.sample.Store(cleanSample(message.Sample.NodeSample(time.Now()), s.report.Hardware))
		case message.Hello != nil:
			return errors.New("the agent said hello twice")
		}
	}
}

func refusalf(reason protocol.RefusalReason, format string, args ...any) *protocol.Refusal {
	return &protocol.Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
