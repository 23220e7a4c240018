package handlers

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"allot/cluster"
	"allot/handlers/gate"
	"allot/handlers/scrape"
)

const metricsPath = "/metrics"

func (c Config) metrics(startedAt time.Time) echo.HandlerFunc {
	return func(request echo.Context) error {
		r := request.Request()
		request.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		actor, err := c.Portal.AuthenticateScraper(r.Context(), bearer(r))
		if cluster.KindOf(err) == cluster.KindUnauthenticated {
			request.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
			return request.String(http.StatusUnauthorized, "send the header \"Authorization: Bearer TOKEN\", with a token from `allot admin metrics-token`\n")
		}
		if err == nil {
			err = gate.Admit(r, gate.Caller{User: actor.Name})
		}
		if err != nil {
			return err
		}
		vitals, err := c.Portal.Vitals(r.Context(), actor)
		if err != nil {
			return err
		}
		return request.Blob(http.StatusOK, scrape.ContentType, scrape.Metrics(scrape.Server{Version: c.Version, StartedAt: startedAt, Healthy: c.Health() == nil}, vitals))
	}
}
