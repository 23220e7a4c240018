package e2e

import (
	"net"
	"sync"
	"testing"
)

// cable is a TCP relay on loopback that a test can break.
type cable struct {
	address string

	mu      sync.Mutex
	changed *sync.Cond
	state   cableState
	open    map[net.Conn]bool
}

type cableState string

const (
	cableWhole  cableState = "whole"
	cableSilent cableState = "silent"  // nothing passes, and neither end is told
	cableNoUp   cableState = "no up"   // only what the server sends passes
	cableNoDown cableState = "no down" // requests arrive, and answers do not
	cableCut    cableState = "cut"     // connections are reset, and what they held is lost
)

func layCable(t *testing.T, to string) *cable {
	listener := succeeds(net.Listen("tcp", "127.0.0.1:0"))(t)
	c := &cable{address: listener.Addr().String(), state: cableWhole, open: map[net.Conn]bool{}}
	c.changed = sync.NewCond(&c.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		c.set(cableCut)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.connect(near, to)
		}
	}()
	return c
}

func (c *cable) url() string { return "http://" + c.address }

func (c *cable) set(state cableState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state = state; state == cableCut {
		for conn := range c.open {
			_ = conn.Close()
		}
		clear(c.open)
	}
	c.changed.Broadcast()
}

func (c *cable) connections() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open) / 2
}

func (c *cable) connect(near net.Conn, to string) {
	far, err := net.Dial("tcp", to)
	if err != nil {
		_ = near.Close()
		return
	}
	c.mu.Lock()
	if c.open[near], c.open[far] = true, true; c.state == cableCut {
		_, _ = near.Close(), far.Close()
	}
	c.mu.Unlock()
	go c.carry(near, far, cableNoUp)
	c.carry(far, near, cableNoDown)
}

// carry holds data, and the news of a hang-up too, for as long as its direction is blocked.
func (c *cable) carry(from, to net.Conn, blockedBy cableState) {
	buffer := make([]byte, 32<<10)
	for err := error(nil); err == nil; {
		var n int
		n, err = from.Read(buffer)
		c.mu.Lock()
		for c.state == cableSilent || c.state == blockedBy {
			c.changed.Wait()
		}
		c.mu.Unlock()
		if err == nil {
			_, err = to.Write(buffer[:n])
		}
	}
	_ = to.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, to)
}
