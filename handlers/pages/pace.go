package pages

import (
	"context"
	"runtime"
	"sync"
	"time"
)

// longestTurn keeps a page that is slow, or waits for a node, from holding up the others.
const longestTurn = 20 * time.Millisecond

// pacer has open pages take turns to render, on half of the cores. A change wakes every one of them,
// and requests, the queue and the totals must not wait behind a thousand renders.
type pacer chan struct{}

func newPacer() pacer { return make(pacer, max(1, runtime.GOMAXPROCS(0)/2)) }

// inTurn does nothing if ctx ends first.
func (p pacer) inTurn(ctx context.Context, render func()) {
	select {
	case p <- struct{}{}:
	case <-ctx.Done():
		return
	}
	endTurn := sync.OnceFunc(func() { <-p })
	defer endTurn()
	defer time.AfterFunc(longestTurn, endTurn).Stop()
	render()
}
