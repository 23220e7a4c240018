package pages

import (
	"context"
	"time"

	"github.com/a-h/templ"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

const (
	// countsAudience is no page's path, so all of a person's pages share one count.
	countsAudience = "counts"
	// countsRest bounds what a busy queue costs: one count a second for each person with a page open.
	countsRest = time.Second
)

func (s *server) offers(actor portal.Actor) kit.Offers {
	may := func(permission portal.Permission) bool { return s.Portal.May(actor, permission, portal.Scope{}) }
	return kit.Offers{
		Submit: may(portal.SubmitJobs), Ask: may(portal.AskTechstaff), Hardware: s.Portal.SeesHardware(actor),
		People: may(portal.ViewPeople), Settings: may(portal.ViewSettings), Audit: may(portal.ViewAudit), Operations: may(portal.Intervene),
		Walls: may(portal.ManageWalls), Imports: may(portal.ImportHistory), Mirror: may(portal.ViewSettings) && s.Portal.MirrorsPolicy(),
	}
}

// counts gives none if it fails, since the page is of use without them.
func (s *server) counts(ctx context.Context, actor portal.Actor) kit.Counts {
	counts, err := s.Portal.Counts(ctx, actor)
	if err != nil && cluster.KindOf(err) == cluster.KindInternal && ctx.Err() == nil {
		s.Log.Error("cannot count what waits", "user", actor.Name, "error", err)
	}
	return kit.Counts(counts)
}

func (s *server) countsEditor(actor portal.Actor) editor {
	return func(ctx context.Context, publish func(*edition)) {
		for {
			var changed <-chan struct{}
			s.pacer.inTurn(ctx, func() {
				changed = s.Portal.Changed()
				if parts, err := kit.Capture(ctx, templ.Join(s.counts(ctx, actor).Parts(), kit.Alerts(s.Portal.Alerts(actor)))); err == nil {
					publish(&edition{parts: parts})
				}
			})
			if !rest(ctx, countsRest, changed, nil) {
				return
			}
		}
	}
}

// countsAlone is the socket of a page that has nothing else live. Every socket carries the counts.
func (s *server) countsAlone(v visit) error {
	if !v.IsWebSocket() {
		return s.redirect(v, kit.NoticesPath)
	}
	return s.live(v, func(context.Context, portal.Actor) (kit.Page, error) {
		return kit.Page{Body: templ.NopComponent}, nil
	})
}
