// Package protocol is what a node's agent and the server say to each other: JSON
// messages on websockets that the agent dials.
//
// On the main connection the server sends Welcome, the agent answers Hello, and the
// server ends the handshake with Accepted or Refusal. Launch and Kill may come before
// either. The agent then dials a second connection, for LogRequest and LogReply alone,
// and one more for each call between the nodes of an attempt, for Frame alone.
// A stream from the server into an attempt has a connection of its own too: see StreamQuery.
package protocol

import (
	"encoding/base64"
	"encoding/json"
	"time"

	"allot/cluster"
)

// Version changes when an older peer would misread a message. Unknown fields are ignored,
// so an addition that is safe to ignore keeps it.
const Version = 1

// Path is where agents connect, below the server's base URL.
const Path = "/agent/v1"

// LogsQuery names the query parameter that marks a log connection and holds Accepted.LogsKey.
const LogsQuery = "logs"

// The largest messages that each side reads, in bytes.
const (
	MaxToAgent  = 64 << 20
	MaxToServer = 4 << 20
)

// Raw is text that need not be UTF-8, such as a script or a path. It travels as base64.
type Raw string

// MarshalText implements encoding.TextMarshaler.
func (r Raw) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(r)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Raw) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	*r = Raw(decoded)
	return err
}

// Convert turns strings into Raw ones, or back.
func Convert[To, From ~string](texts []From) []To {
	var converted []To
	for _, text := range texts {
		converted = append(converted, To(text))
	}
	return converted
}

// Message is one websocket message. One field is set.
type Message struct {
	// From the server.
	Welcome     *Welcome          `json:"welcome,omitempty"`
	Accepted    *Accepted         `json:"accepted,omitempty"`
	Refusal     *Refusal          `json:"refusal,omitempty"`
	Launch      *Launch           `json:"launch,omitempty"`
	Join        *Launch           `json:"join,omitempty"` // a share of an attempt whose script runs elsewhere
	Ring        *Ring             `json:"ring,omitempty"`
	Stream      *StreamRing       `json:"stream,omitempty"`
	Kill        cluster.AttemptID `json:"kill,omitempty"`
	KillAs      cluster.JobState  `json:"kill_as,omitempty"` // beside Kill: how the attempt will end, if that is known
	Preempt     *Preempt          `json:"preempt,omitempty"`
	Extend      *Extend           `json:"extend,omitempty"`
	Signal      *SignalOrder      `json:"signal,omitempty"`
	Acknowledge cluster.AttemptID `json:"acknowledge,omitempty"`
	LogRequest  *LogRequest       `json:"log_request,omitempty"`
	// GPUEventsStored lets the agent forget these.
	GPUEventsStored []cluster.GPUEventID `json:"gpu_events_stored,omitempty"`
	// Login replaces Accepted.Login.
	Login *bool `json:"login,omitempty"`

	// From the agent.
	Hello    *Hello    `json:"hello,omitempty"`
	Outcome  *Outcome  `json:"outcome,omitempty"`
	Sample   *Sample   `json:"sample,omitempty"`
	LogReply *LogReply `json:"log_reply,omitempty"`
	Staged   *Staged   `json:"staged,omitempty"`
	// GPUEvents come before the outcomes of the attempts that they struck.
	GPUEvents []cluster.GPUEvent `json:"gpu_events,omitempty"`

	// Frame goes either way on a call. The server and the agents pass it on unread.
	Frame json.RawMessage `json:"frame,omitempty"`
}

// Welcome tells an agent whom it has reached, and which node its token stands for.
type Welcome struct {
	Version   int              `json:"version"`
	ClusterID string           `json:"cluster_id"` // names the database that numbers the attempts
	Node      cluster.NodeName `json:"node"`
}

// Hello describes a node and what it holds.
type Hello struct {
	Version  int                 `json:"version"`
	Instance string              `json:"instance"` // new each time an agent starts
	Report   Report              `json:"report"`
	Known    []cluster.AttemptID `json:"known"` // running, or ended and not yet acknowledged
	// Jobs says whose those attempts are, for a server that was restored from before they began.
	Jobs map[cluster.AttemptID]HeldJob `json:"jobs,omitempty"`

	GPUEvents []cluster.GPUEvent `json:"gpu_events,omitempty"` // not yet stored
	Ended     []Outcome          `json:"ended,omitempty"`      // with GPUEvents, the attempts on GPUs that have ended
}

// HeldJob is the job of an attempt that a node holds.
type HeldJob struct {
	ID   cluster.JobID    `json:"id"`
	User cluster.UserName `json:"user"`
}

// Preempt asks an attempt to save its work and end. Sent again, it does not restart the grace.
type Preempt struct {
	Attempt cluster.AttemptID `json:"attempt"`
	Signal  string            `json:"signal"` // without "SIG"; for a job that has no signal of its own
	Grace   cluster.Span      `json:"grace"`
}

// Extend replaces a running attempt's time limit, which still counts from its start.
type Extend struct {
	Attempt   cluster.AttemptID `json:"attempt"`
	TimeLimit cluster.Span      `json:"time_limit"`
}

// SignalOrder has a node signal its part of a running attempt. It is sent once, and is lost if the attempt has ended.
type SignalOrder struct {
	Attempt cluster.AttemptID `json:"attempt"`
	cluster.Signal
}

// Accepted says that the node is up.
type Accepted struct {
	LogsKey string `json:"logs_key"`        // ties the log connection to this one
	Login   bool   `json:"login,omitempty"` // it is a login node
}

// RefusalReason says whether trying again can help.
type RefusalReason string

// The reasons. Only RefusedForNow is worth another try.
const (
	RefusedVersion   RefusalReason = "version"
	RefusedDuplicate RefusalReason = "duplicate"
	RefusedReport    RefusalReason = "report"
	RefusedForNow    RefusalReason = "for_now"
)

// Refusal is the server's last message to an agent that it does not take.
type Refusal struct {
	Reason  RefusalReason `json:"reason"`
	Message string        `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

// Outcome is the wire form of cluster.Outcome.
type Outcome struct {
	Attempt  cluster.AttemptID  `json:"attempt"`
	Cause    cluster.EndCause   `json:"cause"`
	ExitCode *int               `json:"exit_code"`
	Detail   string             `json:"detail,omitempty"`
	EndedAt  time.Time          `json:"ended_at"`
	Ran      time.Duration      `json:"ran_ns,omitempty"`
	GPUUsage []cluster.GPUUsage `json:"gpu_usage,omitempty"`
	Software []cluster.Software `json:"software,omitempty"`

	Fault   cluster.Fault `json:"fault,omitempty"`
	PeakMem cluster.Size  `json:"peak_mem_mib,omitempty"`
	Drain   string        `json:"drain,omitempty"`
}
