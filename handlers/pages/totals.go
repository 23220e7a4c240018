package pages

import (
	"context"
	"encoding/json"
	"time"

	"github.com/gorilla/websocket"

	"allot/portal"
	"allot/views/kit"
)

const (
	// totalsAudience is every open page. The cluster's totals are the same for all, so they are rendered and compressed once.
	totalsAudience = "totals"
	totalsRest     = 100 * time.Millisecond
)

func (s *server) editTotals(ctx context.Context, publish func(*edition)) {
	var shown *portal.Totals
	for {
		changed := s.Portal.Changed()
		if totals := s.Portal.TotalsForAll(); shown == nil || *shown != totals {
			if e, err := s.totalsEdition(ctx, totals); err == nil {
				publish(e)
				shown = &totals
			}
		}
		if !rest(ctx, totalsRest, changed, nil) {
			return
		}
	}
}

func (s *server) totalsEdition(ctx context.Context, totals portal.Totals) (*edition, error) {
	parts, err := kit.Capture(s.frame(ctx, portal.Actor{}), kit.Totals(totals))
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(update{Now: s.Portal.Now().UnixMilli(), Parts: parts.ChangedSince(nil)})
	if err != nil {
		return nil, err
	}
	message, err := websocket.NewPreparedMessage(websocket.TextMessage, text)
	return &edition{parts: parts, message: message}, err
}

// takeTotals reports whether the page shows totals, and other ones than these.
func (s *socket) takeTotals(e *edition) (news bool) {
	s.totals = e.parts
	s.sent.parts, news = s.sent.parts.Replace(e.parts)
	return news
}
