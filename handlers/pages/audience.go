package pages

import (
	"context"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"allot/cluster"
	"allot/cluster/wall"
	"allot/portal"
	"allot/views/kit"
)

const (
	// readingsEvery is how often a page that shows readings looks at them again.
	readingsEvery = 2 * time.Second
	// A burst of changes costs a page one render in each leastRest, and fewer if it is slow to render.
	leastRest     = 200 * time.Millisecond
	restPerRender = 10
)

// view loads a page that stays current.
type view func(context.Context, portal.Actor) (kit.Page, error)

// audienceKey is all that a page's content depends on.
type audienceKey struct {
	path      string
	user      cluster.UserName
	techstaff bool
	wall      wall.ID // alone, for a wall display
}

func keyOf(path string, actor portal.Actor) audienceKey {
	return audienceKey{path: path, user: actor.Name, techstaff: actor.IsTechstaff()}
}

// edition is one render of a page. It never changes.
type edition struct {
	title    string
	parts    kit.Parts
	readings bool
	err      error
	message  *websocket.PreparedMessage // all of it, for an edition of the totals
}

// audience is the sockets that have one page open as one person, or one wall display, and share its renders.
type audience struct {
	stop    context.CancelFunc
	latest  *edition
	readers map[chan *edition]struct{}
}

type audiences struct {
	mu    sync.Mutex
	byKey map[audienceKey]*audience
}

// editor renders a page's editions until its context ends.
type editor func(ctx context.Context, publish func(*edition))

// join returns a channel that holds the newest edition not yet read, so a slow reader misses some and holds up nobody.
// The first reader of an audience starts edit, and the last to leave stops it.
func (all *audiences) join(key audienceKey, edit editor) (editions <-chan *edition, leave func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	a := all.byKey[key]
	if a == nil {
		ctx, stop := context.WithCancel(context.Background())
		a = &audience{stop: stop, readers: map[chan *edition]struct{}{}}
		if all.byKey == nil {
			all.byKey = map[audienceKey]*audience{}
		}
		all.byKey[key] = a
		go edit(ctx, func(e *edition) { all.publish(a, e) })
	}
	reader := make(chan *edition, 1)
	if a.readers[reader] = struct{}{}; a.latest != nil {
		reader <- a.latest
	}
	return reader, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if delete(a.readers, reader); len(a.readers) == 0 {
			a.stop()
			delete(all.byKey, key)
		}
	}
}

func (all *audiences) publish(a *audience, e *edition) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if a.latest = e; e.err != nil {
		a.latest = nil // a newcomer has just been let in, so an old failure says nothing about them
	}
	for reader := range a.readers {
		select {
		case <-reader:
		default:
		}
		reader <- e
	}
}

func (s *server) editorOf(page view, actor portal.Actor) editor {
	return func(ctx context.Context, publish func(*edition)) {
		for {
			var changed <-chan struct{}
			var tick <-chan time.Time
			var took time.Duration
			s.pacer.inTurn(ctx, func() {
				started := time.Now()
				changed = s.Portal.Changed()
				e := renderEdition(s.frame(ctx, actor), page, actor)
				if publish(e); e.readings || e.err != nil {
					tick = time.After(readingsEvery)
				}
				took = time.Since(started)
			})
			if !rest(ctx, min(max(leastRest, restPerRender*took), readingsEvery), changed, tick) {
				return
			}
		}
	}
}

func renderEdition(ctx context.Context, page view, actor portal.Actor) *edition {
	loaded, err := page(ctx, actor)
	if err != nil {
		return &edition{err: err}
	}
	parts, err := kit.Capture(ctx, loaded.Body)
	return &edition{title: loaded.FullTitle(ctx), parts: parts, readings: loaded.Readings, err: err}
}

// rest waits for the least time and then for a change or a tick. It reports whether ctx is still live.
func rest(ctx context.Context, least time.Duration, changed <-chan struct{}, tick <-chan time.Time) bool {
	select {
	case <-time.After(least):
	case <-ctx.Done():
	}
	select {
	case <-changed:
	case <-tick:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
