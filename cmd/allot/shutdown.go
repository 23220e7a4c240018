package main

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"allot/agent/hub"
)

// shutdownGrace is how long requests that are under way get to finish.
const shutdownGrace = 10 * time.Second

// serveGracefully answers requests until ctx ends. Those under way then finish, while long polls and sockets end at once.
func (s *server) serveGracefully(ctx context.Context, web *http.Server, listener net.Listener) error {
	var sockets sync.WaitGroup // Shutdown does not wait for these
	handler := web.Handler
	web.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The hub closes the nodes' sockets later, since a request may still be reading a log through one.
		isSocket := websocket.IsWebSocketUpgrade(r) && !strings.HasSuffix(r.URL.Path, hub.Path)
		if isSocket {
			sockets.Add(1)
			defer sockets.Done()
		}
		if isSocket || r.URL.RawQuery != "" && r.URL.Query().Has("wait") {
			waiting, end := context.WithCancel(r.Context())
			defer end()
			defer context.AfterFunc(ctx, end)()
			r = r.WithContext(waiting)
		}
		handler.ServeHTTP(w, r)
	})
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	s.log.Info("stopping; running jobs carry on")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		s.log.Warn("some requests were cut short", "after", shutdownGrace)
		return web.Close()
	}
	go func() {
		sockets.Wait()
		cancel()
	}()
	<-grace.Done()
	return nil
}
