package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"allot/agent/gpu"
	"allot/agent/protocol"
	"allot/cluster"
)

const (
	sampleEvery = 2 * time.Second
	// A real agent soon waits from one to two of these between tries.
	redialAfter = time.Second
)

// node is a simulated agent. It keeps a real one's two connections, heartbeats and readings, and its jobs never end.
type node struct {
	serverURL, token string
	report           cluster.NodeReport
	running          []cluster.AttemptID
	connected        *atomic.Int64 // how many nodes have both connections
}

func newNode(name cluster.NodeName, serverURL string, connected *atomic.Int64) *node {
	gpus := gpu.Simulate(name, cluster.GPUCounts{{Model: "h100-80gb", Count: 4}}, 0).GPUs
	return &node{serverURL: serverURL, connected: connected, token: protocol.NewNodeToken(), report: cluster.NodeReport{
		Hardware: cluster.Hardware{Cores: 64, Mem: 512 * cluster.GiB, GPUs: gpus}, Epoch: "simulated", Platform: "simulated", RunsAs: "simulated",
	}}
}

func (n *node) enrol(ctx context.Context, name cluster.NodeName, joinToken string) error {
	form := url.Values{protocol.EnrolNode: {string(name)}, protocol.EnrolToken: {n.token}}
	_, err := postForm(ctx, n.serverURL+protocol.EnrolPath, form, bearer(joinToken), http.StatusNoContent)
	return err
}

// stayConnected returns nil when ctx ends, or else the server's refusal.
func (n *node) stayConnected(ctx context.Context) error {
	for {
		if refusal := n.connect(ctx); refusal != nil && refusal.Reason != protocol.RefusedForNow {
			return fmt.Errorf("a simulated agent was refused: %w", refusal)
		}
		if pause(ctx, redialAfter+rand.N(redialAfter)) != nil {
			return nil //nolint:nilerr // the test is over
		}
	}
}

// dial opens a link that closes when ctx ends.
func (n *node) dial(ctx context.Context, query url.Values) (*protocol.Link, error) {
	socket, err := dialSocket(ctx, n.serverURL+protocol.Path+"?"+query.Encode(), bearer(n.token))
	if err != nil {
		return nil, err
	}
	return protocol.NewLink(socket, protocol.MaxToAgent, protocol.Heartbeat), nil
}

// connect lasts as long as one connection does.
func (n *node) connect(ctx context.Context) *protocol.Refusal {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	link, err := n.dial(ctx, nil)
	if err != nil {
		return nil
	}
	link.Send(protocol.Message{Hello: &protocol.Hello{
		Version: protocol.Version, Instance: "simulated", Report: protocol.ReportOf(n.report), Known: slices.Clone(n.running),
	}})
	for message, err := link.Receive(); err == nil; message, err = link.Receive() {
		switch {
		case message.Refusal != nil:
			return message.Refusal
		case message.Accepted != nil:
			go n.sendSamples(ctx, link)
			go n.answerLogs(ctx, message.Accepted.LogsKey)
		case message.Launch != nil:
			n.running = append(n.running, message.Launch.Attempt)
		}
	}
	return nil
}

func (n *node) sendSamples(ctx context.Context, link *protocol.Link) {
	for wait := rand.N(sampleEvery); pause(ctx, wait) == nil; wait = sampleEvery {
		sample := &protocol.Sample{Load: new(64 * rand.Float64()), CPUPercent: new(100 * rand.Float64()), MemUsed: new(200 * cluster.GiB)}
		for _, card := range n.report.Hardware.GPUs {
			sample.GPUs = append(sample.GPUs, protocol.GPUSample{
				UUID: card.UUID, UtilisationPercent: new(50 + rand.N(50)), MemUsed: new(card.Mem / 2), PowerWatts: new(300 + 300*rand.Float64()), Celsius: new(50 + rand.N(20)),
			})
		}
		link.Send(protocol.Message{Sample: sample})
	}
}

// answerLogs says that every file and folder is empty.
func (n *node) answerLogs(ctx context.Context, key string) {
	link, err := n.dial(ctx, url.Values{protocol.LogsQuery: {key}})
	if err != nil {
		return
	}
	n.connected.Add(1)
	defer n.connected.Add(-1)
	for message, err := link.Receive(); err == nil; message, err = link.Receive() {
		if asked := message.LogRequest; asked != nil {
			link.Send(protocol.Message{LogReply: &protocol.LogReply{ID: asked.ID, Listing: &protocol.Listing{}, Found: &cluster.LogMatches{}}})
		}
	}
}
