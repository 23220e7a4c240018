// Package hub is the server's end of its agents' connections.
package hub

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"allot/agent/protocol"
	"allot/cluster"
)

// Path is where agents connect. The caller checks the node's token, then calls Serve whatever the query.
const Path = protocol.Path

// Where an agent enrols, and the fields of its form.
const (
	EnrolPath  = protocol.EnrolPath
	EnrolNode  = protocol.EnrolNode
	EnrolToken = protocol.EnrolToken
)

// Listener hears what nodes report. Calls for one node come in order, and may block briefly.
type Listener interface {
	// NodeUp announces a connection, which already takes Launch and Kill. Known is every attempt
	// that the node holds: running, or ended and not yet acknowledged. An error is
	// told to the agent and closes the connection.
	NodeUp(node cluster.NodeName, report cluster.NodeReport, known []cluster.AttemptID) error
	// NodeGone is not called for a connection that a newer one has replaced, nor after Close.
	NodeGone(node cluster.NodeName)
	// Finished is repeated on every connection until Acknowledge. The attempt may not be this node's.
	Finished(node cluster.NodeName, outcome cluster.Outcome)
}

// Hub holds the connections of every node.
type Hub struct {
	log           *slog.Logger
	listener      Listener
	gpuListener   GPUListener
	drainListener DrainListener
	calls         *switchboard
	clusterID     string
	heartbeat     time.Duration
	serving       sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	links    map[*protocol.Link]struct{}
	sessions map[cluster.NodeName]*session
	turns    map[cluster.NodeName]*sync.Mutex

	loginNodes []cluster.NodeName
}

// New returns a hub without connections.
func New(log *slog.Logger) *Hub {
	return &Hub{
		log: log, calls: newSwitchboard(), heartbeat: protocol.Heartbeat, links: map[*protocol.Link]struct{}{},
		sessions: map[cluster.NodeName]*session{}, turns: map[cluster.NodeName]*sync.Mutex{},
	}
}

// SetListener must be called once, before serving.
func (h *Hub) SetListener(l Listener) { h.listener = l }

// SetClusterID names the database, so that agents keep its attempts apart from any other's. Call it before serving.
func (h *Hub) SetClusterID(id string) { h.clusterID = id }

// Serve runs one connection of a node whose token has been checked, until it or the request's context ends.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, node cluster.NodeName) {
	socket, err := (&websocket.Upgrader{HandshakeTimeout: 10 * time.Second}).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	if key := r.URL.Query().Get(protocol.StreamQuery); key != "" {
		h.takeStream(node, socket, key)
		return
	}
	link := protocol.NewLink(socket, protocol.MaxToServer, h.heartbeat)
	defer link.Close()
	defer context.AfterFunc(r.Context(), link.Close)()
	if !h.track(link) {
		return
	}
	defer h.untrack(link)
	if h.serveCall(node, link, r.URL.Query()) {
		return
	}
	if key := r.URL.Query().Get(protocol.LogsQuery); key != "" {
		if s := h.session(node); s != nil && s.logsKey == key {
			s.logs.serve(link)
		}
		return
	}
	h.serveAgent(node, link)
}

// Launch starts an attempt on its first node. Like Kill and Acknowledge it never blocks, keeps
// its order, and is dropped if the node is not connected: the next NodeUp reconciles.
func (h *Hub) Launch(l cluster.Launch) {
	h.sendInEpoch(l.Attempt.BatchNode(), l.Epoch, protocol.Message{Launch: protocol.LaunchOf(l)})
}

// Join has one of an attempt's other nodes hold its share. The launch's Epoch is that node's.
func (h *Hub) Join(l cluster.Launch, share cluster.Share) {
	h.sendInEpoch(share.Node, l.Epoch, protocol.Message{Join: protocol.JoinOf(l, share)})
}

// sendInEpoch skips a node that has rebooted since the plan: the attempt is about to be given up, and must not run as well.
func (h *Hub) sendInEpoch(node cluster.NodeName, epoch string, message protocol.Message) {
	if s := h.session(node); s != nil && (epoch == "" || epoch == s.report.Epoch) {
		s.link.Send(message)
	}
}

// Kill stops an attempt. The agent always answers with an outcome, also for one that it does not know.
// The state that it ends as, which may be empty, decides what the job's output is told.
func (h *Hub) Kill(node cluster.NodeName, attempt cluster.AttemptID, endsAs cluster.JobState) {
	h.send(node, protocol.Message{Kill: attempt, KillAs: endsAs})
}

// Preempt is Kill with time to save: the attempt gets its own signal or else this one, and SIGKILL after the grace.
func (h *Hub) Preempt(node cluster.NodeName, attempt cluster.AttemptID, signal string, grace cluster.Span) {
	h.send(node, protocol.Message{Preempt: &protocol.Preempt{Attempt: attempt, Signal: signal, Grace: grace}})
}

// Extend tells a running attempt's nodes of its new time limit.
func (h *Hub) Extend(attempt cluster.Attempt) {
	for _, share := range attempt.Shares {
		h.send(share.Node, protocol.Message{Extend: &protocol.Extend{Attempt: attempt.ID, TimeLimit: attempt.TimeLimit}})
	}
}

// Acknowledge lets a node forget an attempt whose outcome is on disk.
func (h *Hub) Acknowledge(node cluster.NodeName, attempt cluster.AttemptID) {
	h.send(node, protocol.Message{Acknowledge: attempt})
}

// Sample returns a connected node's latest readings.
func (h *Hub) Sample(node cluster.NodeName) (cluster.NodeSample, bool) {
	if s := h.session(node); s != nil {
		if sample := s.sample.Load(); sample != nil {
			return *sample, true
		}
	}
	return cluster.NodeSample{}, false
}

// JobsHeld returns the jobs of the attempts that a node held when it connected, as far as it said.
func (h *Hub) JobsHeld(node cluster.NodeName) map[cluster.AttemptID]protocol.HeldJob {
	if s := h.session(node); s != nil {
		return s.jobs
	}
	return nil
}

// Close ends every connection, and waits for calls to the listener that are under way.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	clear(h.sessions)
	for link := range h.links {
		go link.Leave() // it can block
	}
	h.mu.Unlock()
	h.serving.Wait()
}

func (h *Hub) send(node cluster.NodeName, message protocol.Message) {
	if s := h.session(node); s != nil {
		s.link.Send(message)
	}
}

func (h *Hub) session(node cluster.NodeName) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sessions[node]
}

// replace makes next the node's session, or leaves it without one, if old is still its session.
func (h *Hub) replace(node cluster.NodeName, old, next *session) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || h.sessions[node] != old {
		return false
	}
	h.sessions[node] = next
	return true
}

// turn returns the lock that orders a node's arrivals and departures.
func (h *Hub) turn(node cluster.NodeName) *sync.Mutex {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.turns[node] == nil {
		h.turns[node] = new(sync.Mutex)
	}
	return h.turns[node]
}

func (h *Hub) track(link *protocol.Link) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed {
		h.links[link] = struct{}{}
		h.serving.Add(1)
	}
	return !h.closed
}

func (h *Hub) untrack(link *protocol.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.links, link)
	h.serving.Done()
}
