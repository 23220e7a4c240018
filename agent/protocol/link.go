package protocol

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// Heartbeat is how often each side of a link sends a ping.
const Heartbeat = 3 * time.Second

// silentBeats is how many heartbeats may pass in silence before a link is dead.
const silentBeats = 5

// maxQueued bounds the messages that wait for a peer which does not read.
const maxQueued = 1 << 16

// Link is a websocket that carries Messages, and ends when its peer falls silent.
// One goroutine may call Receive; any number may call the rest.
type Link struct {
	socket   *websocket.Conn
	patience time.Duration
	writing  sync.Mutex
	queued   chan struct{}
	closed   chan struct{}
	close    func()

	mu     sync.Mutex
	queue  []Message
	probes map[string]chan struct{} // by the payload of their ping
}

// NewLink takes over a socket. A received message may be up to limit bytes.
func NewLink(socket *websocket.Conn, limit int64, heartbeat time.Duration) *Link {
	l := &Link{
		socket: socket, patience: silentBeats * heartbeat,
		queued: make(chan struct{}, 1), closed: make(chan struct{}), probes: map[string]chan struct{}{},
	}
	l.close = sync.OnceFunc(func() {
		close(l.closed)
		_ = socket.Close()
	})
	socket.SetReadLimit(limit)
	answer := socket.PingHandler()
	socket.SetPingHandler(func(payload string) error {
		_ = l.extendDeadline() // a failure shows at the next read
		return answer(payload)
	})
	socket.SetPongHandler(l.onPong)
	go l.beat(heartbeat)
	go l.drain()
	return l
}

// Receive waits for the next message. After an error the link is closed.
func (l *Link) Receive() (message Message, err error) {
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	if err := l.extendDeadline(); err != nil {
		return Message{}, err
	}
	_, data, err := l.socket.ReadMessage()
	if err != nil {
		return Message{}, err
	}
	if err := json.Unmarshal(data, &message); err != nil {
		return Message{}, fmt.Errorf("unreadable message: %w", err)
	}
	return message, nil
}

// Send queues a message and returns at once. Queued messages keep their order;
// if one cannot be delivered, the link closes.
func (l *Link) Send(message Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) >= maxQueued {
		go l.Close() // closing TLS can block
		return
	}
	l.queue = append(l.queue, message)
	select {
	case l.queued <- struct{}{}:
	default:
	}
}

// Write sends a message ahead of the queue, and waits until it has left. After an error the link is closed.
func (l *Link) Write(message Message) error {
	data, err := json.Marshal(message)
	if err == nil {
		l.writing.Lock()
		_ = l.socket.SetWriteDeadline(time.Now().Add(l.patience)) // it only stores the time
		err = l.socket.WriteMessage(websocket.TextMessage, data)
		l.writing.Unlock()
	}
	if err != nil {
		l.Close()
	}
	return err
}

// Answers reports whether the peer replies to a fresh ping in time. Someone must be in Receive.
func (l *Link) Answers(within time.Duration) bool {
	payload, answered := rand.Text(), make(chan struct{})
	l.mu.Lock()
	l.probes[payload] = answered
	l.mu.Unlock()
	deadline := time.Now().Add(within)
	if l.socket.WriteControl(websocket.PingMessage, []byte(payload), deadline) != nil {
		return false
	}
	select {
	case <-answered:
		return true
	case <-l.closed:
	case <-time.After(time.Until(deadline)):
	}
	return false
}

// LocalIP returns the address that this machine has on the link.
func (l *Link) LocalIP() string {
	ip, _, _ := net.SplitHostPort(l.socket.LocalAddr().String()) // a TCP address has both parts
	return ip
}

// Close ends the link and drops what is queued.
func (l *Link) Close() { l.close() }

// Leave is Close for a side that is stopping. It says so, so that the peer's log does not blame the network.
func (l *Link) Leave() {
	_ = l.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""), time.Now().Add(time.Second))
	l.Close()
}

// Closed is closed when the link is.
func (l *Link) Closed() <-chan struct{} { return l.closed }

func (l *Link) extendDeadline() error { return l.socket.SetReadDeadline(time.Now().Add(l.patience)) }

func (l *Link) onPong(payload string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if answered, ok := l.probes[payload]; ok {
		close(answered)
		delete(l.probes, payload)
	}
	return l.extendDeadline()
}

func (l *Link) beat(every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-l.closed:
			return
		case <-ticker.C:
			if l.socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(l.patience)) != nil {
				l.Close()
			}
		}
	}
}

func (l *Link) drain() {
	for {
		select {
		case <-l.closed:
			return
		case <-l.queued:
		}
		l.mu.Lock()
		batch := l.queue
		l.queue = nil
		l.mu.Unlock()
		for _, message := range batch {
			if l.Write(message) != nil {
				return
			}
		}
	}
}
