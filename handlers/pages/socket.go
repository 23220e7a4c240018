package pages

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"allot/cluster"
	"allot/views/kit"
)

const (
	// pingEvery keeps a proxy from cutting the connection as idle. Scripts cannot see pings, so they get an empty update each speakEvery.
	pingEvery     = 3 * time.Second
	speakEvery    = 20 * time.Second
	longestSilent = 3 * speakEvery
	writePatience = 10 * time.Second
	// closeAccessChanged tells the page to load again, and so find out what it may now see.
	closeAccessChanged = 4403
	// followParameter is where a socket's log goes on from. It is no part of the page's address.
	followParameter = "follow"
)

// update is one message to a page.
type update struct {
	Now   int64      `json:"now"` // the server's clock, in Unix milliseconds
	Title string     `json:"title,omitempty"`
	Parts []string   `json:"parts,omitempty"`
	Log   *logUpdate `json:"log,omitempty"`
}

// feed sends a socket updates of its own, besides its audience's, until ctx ends.
type feed func(ctx context.Context, updates chan<- update)

func pagePath(v visit) string {
	address := *v.Request().URL
	query := address.Query()
	query.Del(followParameter)
	address.RawQuery = query.Encode()
	return address.RequestURI()
}

// live answers with a page, or with the websocket that follows it: both are at the page's address.
func (s *server) live(v visit, page view) error {
	if v.IsWebSocket() {
		return s.follow(v, page, nil)
	}
	loaded, err := page(v.ctx(), v.actor)
	if err != nil {
		return err
	}
	loaded.Live = pagePath(v)
	return s.render(v, http.StatusOK, loaded)
}

func (s *server) fromOwnPage(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	from, err := url.Parse(origin)
	return origin == "" || strings.EqualFold(origin, s.Origin) || err == nil && strings.EqualFold(from.Host, r.Host)
}

// socket is one open page. Only its run method writes to the connection.
type socket struct {
	*server
	conn        *websocket.Conn
	request     *http.Request
	checkAccess func() error // before every message
	sent        edition
	counted     kit.Parts // the navigation's counts, as last sent
	totals      kit.Parts // the latest, which are newer than those in a page that has waited its turn
}

func (s *server) follow(v visit, page view, own feed) error {
	return s.serveSocket(v, func() error { return s.stillSignedIn(v) }, func(ctx context.Context, open *socket) error {
		editions, leave := s.audiences.join(keyOf(pagePath(v), v.actor), s.editorOf(page, v.actor))
		defer leave()
		counts, leaveCounts := s.audiences.join(keyOf(countsAudience, v.actor), s.countsEditor(v.actor))
		defer leaveCounts()
		totals, leaveTotals := s.audiences.join(audienceKey{path: totalsAudience}, s.editTotals)
		defer leaveTotals()
		updates := make(chan update)
		if own != nil {
			go own(s.frame(ctx, v.actor), updates)
		}
		return open.run(ctx, editions, counts, totals, updates)
	})
}

// serveSocket upgrades a request, and closes it for whatever cause serve returns. The context ends when the browser goes.
func (s *server) serveSocket(v visit, checkAccess func() error, serve func(context.Context, *socket) error) error {
	upgrader := websocket.Upgrader{CheckOrigin: s.fromOwnPage, EnableCompression: true}
	conn, err := upgrader.Upgrade(v.Response(), v.Request(), nil)
	if err != nil {
		return nil // Upgrade has sent the refusal
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(v.ctx())
	defer cancel()
	go func() {
		defer cancel()
		awaitHangUp(conn)
	}()

	open := &socket{server: s, conn: conn, request: v.Request(), checkAccess: checkAccess}
	open.closeFor(serve(ctx, open))
	return nil
}

// awaitHangUp returns once the browser has gone or stopped answering pings. A page sends nothing else.
func awaitHangUp(conn *websocket.Conn) {
	heard := func(string) error { return conn.SetReadDeadline(time.Now().Add(longestSilent)) }
	conn.SetPongHandler(heard)
	if heard("") == nil {
		_, _, _ = conn.NextReader() // whatever it returns, the conversation is over
	}
}

// run returns why the page can no longer be served, or nil if its reader has gone or fallen too far behind.
func (s *socket) run(ctx context.Context, editions, counts, totals <-chan *edition, updates <-chan update) error {
	ping, speak := time.Tick(pingEvery), time.Tick(speakEvery)
	for {
		var next update
		var prepared *websocket.PreparedMessage
		worthSending := true
		select {
		case <-ctx.Done():
			return nil
		case next = <-updates:
		case <-speak:
		case <-ping:
			_ = s.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writePatience)) // a failure fails the next write
			continue
		case e := <-counts:
			next.Parts = e.parts.ChangedSince(s.counted)
			s.counted, worthSending = e.parts, len(next.Parts) > 0
		case e := <-totals:
			if prepared = e.message; !s.takeTotals(e) {
				continue
			}
		case e := <-editions:
			if e.err != nil {
				return e.err
			}
			parts, _ := e.parts.Replace(s.totals)
			next = update{Title: kit.If(e.title != s.sent.title, e.title), Parts: parts.ChangedSince(s.sent.parts)}
			s.sent, worthSending = edition{title: e.title, parts: parts}, next.Title != "" || len(next.Parts) > 0
		}
		if err := s.checkAccess(); err != nil {
			return err
		}
		if worthSending && !s.send(next, prepared) {
			return nil
		}
	}
}

func (s *server) stillSignedIn(v visit) error {
	actor, err := s.authenticate(v.Request())
	if err == nil && keyOf("", actor) != keyOf("", v.actor) {
		return cluster.Forbiddenf("your role has changed")
	}
	return err
}

// send sends the prepared message if there is one.
func (s *socket) send(next update, prepared *websocket.PreparedMessage) bool {
	_ = s.conn.SetWriteDeadline(time.Now().Add(writePatience)) // it only stores the time
	if prepared != nil {
		return s.conn.WritePreparedMessage(prepared) == nil
	}
	next.Now = s.Portal.Now().UnixMilli()
	return s.conn.WriteJSON(next) == nil
}

func (s *socket) closeFor(cause error) {
	code := closeAccessChanged
	switch kind := cluster.KindOf(cause); {
	case s.request.Context().Err() != nil:
		code = websocket.CloseGoingAway // the server is stopping
	case cause == nil:
		return
	case kind == cluster.KindInternal || kind == cluster.KindUnavailable:
		code = websocket.CloseInternalServerErr
		s.Log.Error("live page failed", "path", s.request.URL.Path, "error", cause)
	}
	// The connection closes next, whether or not this gets through.
	_ = s.conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Now().Add(writePatience))
}
