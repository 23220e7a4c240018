package pages

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"allot/cluster"
	"allot/cluster/wall"
	"allot/handlers/gate"
	"allot/portal"
	"allot/views/kit"
	screen "allot/views/wall"
)

const (
	// wallHeader tells a display's script that an answer is allot's and not a proxy's, so that a reload is safe.
	wallHeader = "Allot-Wall"
	// wallRest is the least time between two renders of a display, which nobody reads faster.
	wallRest = time.Second
)

// openWall serves a display to whoever has its link. It reads no session, so everyone sees the same.
func (s *server) openWall(c echo.Context) error {
	v, secret := visit{Context: c}, c.QueryParam(portal.WallKey)
	display, err := s.Portal.OpenWall(v.ctx(), secret)
	if cluster.KindOf(err) == cluster.KindNotFound {
		c.Response().Header().Set(wallHeader, "ended")
		return s.renderFragment(v, http.StatusNotFound, screen.Ended())
	}
	if err == nil {
		err = gate.Admit(c.Request(), gate.Caller{Wall: display.ID})
	}
	if err != nil {
		return err
	}
	return s.showWall(v, display.ID, func() error {
		_, err := s.Portal.OpenWall(v.ctx(), secret)
		return err
	})
}

// reloadableWhenRefused lets a preview leave for the page that says why its reader may no longer see it.
func reloadableWhenRefused(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set(wallHeader, "preview")
		return next(c)
	}
}

// previewWall shows techstaff a display without its link.
func (s *server) previewWall(v visit, display wall.Display) error {
	return s.showWall(v, display.ID, func() error { return s.stillSignedIn(v) })
}

func (s *server) showWall(v visit, id wall.ID, checkAccess func() error) error {
	if v.IsWebSocket() {
		// Every screen that has the display open shares its renders.
		return s.serveSocket(v, checkAccess, func(ctx context.Context, open *socket) error {
			editions, leave := s.audiences.join(audienceKey{wall: id}, s.wallEditor(id))
			defer leave()
			return open.run(ctx, editions, nil, nil, nil)
		})
	}
	board, err := s.Portal.WallBoard(v.ctx(), id)
	if err != nil {
		return err
	}
	v.Response().Header().Set(wallHeader, "on")
	return s.renderFragment(v, http.StatusOK, screen.Document(board, pagePath(v)))
}

func (s *server) wallEditor(id wall.ID) editor {
	return func(ctx context.Context, publish func(*edition)) {
		for {
			changed, started, tick := s.Portal.Changed(), time.Now(), time.After(readingsEvery)
			publish(s.wallEdition(s.frame(ctx, portal.Actor{}), id))
			if !rest(ctx, min(max(wallRest, restPerRender*time.Since(started)), speakEvery), changed, tick) {
				return
			}
		}
	}
}

func (s *server) wallEdition(ctx context.Context, id wall.ID) *edition {
	board, err := s.Portal.WallBoard(ctx, id)
	if err != nil {
		return &edition{err: err}
	}
	parts, err := kit.Capture(ctx, screen.Screen(board))
	return &edition{title: screen.Title(ctx), parts: parts, err: err}
}
