package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/websocket"

	"allot/agent/protocol"
	"allot/cluster"
)

const (
	firstRetry   = 20 * time.Millisecond
	longestRetry = 2 * time.Second
	dialPatience = 10 * time.Second
)

// backoff spaces tries out, with jitter so that a server's nodes do not all return at once.
type backoff struct{ pause time.Duration }

// after waits following a try that began at the given time. It reports false if ctx ended.
func (b *backoff) after(ctx context.Context, began time.Time) bool {
	if time.Since(began) > longestRetry {
		b.pause = 0
	}
	b.pause = min(max(firstRetry, b.pause*3/2), longestRetry)
	select {
	case <-time.After(b.pause/2 + rand.N(b.pause/2)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// stayConnected gives up only on a cluster.Error: another try cannot mend those.
func (a *agent) stayConnected(ctx context.Context) error {
	var retry backoff
	for logged := ""; ; {
		began := time.Now()
		s := &session{agent: a}
		changed, err := a.untilTroubleChanges(ctx, s.run)
		switch {
		case changed && ctx.Err() == nil:
			continue // the next hello reports it
		case cluster.KindOf(err) != cluster.KindInternal:
			return err
		case ctx.Err() == nil && (s.accepted || err.Error() != logged):
			logged = err.Error()
			a.Log.Warn("no connection to the server; trying again", "server", a.Server, "cause", err)
		}
		if !retry.after(ctx, began) {
			return nil
		}
	}
}

// dial opens a link that closes when ctx ends.
func (a *agent) dial(ctx context.Context, query url.Values) (*protocol.Link, error) {
	socket, err := a.dialSocket(ctx, query)
	if err != nil {
		return nil, err
	}
	link := protocol.NewLink(socket, protocol.MaxToAgent, protocol.Heartbeat)
	go func() {
		select {
		case <-ctx.Done():
			link.Leave()
		case <-link.Closed():
		}
	}()
	return link, nil
}

func (a *agent) dialSocket(ctx context.Context, query url.Values) (*websocket.Conn, error) {
	endpoint := a.endpoint
	endpoint.RawQuery = query.Encode()
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: dialPatience, TLSClientConfig: a.trust}
	socket, response, err := dialer.DialContext(ctx, endpoint.String(), http.Header{"Authorization": {"Bearer " + a.Token}})
	if response != nil {
		defer response.Body.Close()
	}
	if errors.Is(err, websocket.ErrBadHandshake) {
		if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
			return nil, cluster.Errorf(cluster.KindUnauthenticated,
				"%s refused this node's token: `allot admin node-token NAME` prints a new one, or delete %s in the data folder to enrol again", a.Server, tokenName)
		}
		return nil, fmt.Errorf("it answered %s: check the address, and that any proxy passes websockets on", response.Status)
	}
	return socket, err
}
