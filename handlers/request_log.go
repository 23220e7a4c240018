package handlers

import (
	"log/slog"
	"time"

	"github.com/labstack/echo/v4"
)

// logRequest leaves out the query and the headers, which is where secrets travel.
func (c Config) logRequest(next echo.HandlerFunc) echo.HandlerFunc {
	return func(request echo.Context) error {
		r := request.Request()
		if !c.Log.Enabled(r.Context(), slog.LevelDebug) {
			return next(request)
		}
		began := time.Now()
		if err := next(request); err != nil {
			request.Error(err) // which settles the status
		}
		c.Log.Debug("request", "method", r.Method, "path", r.URL.Path, "status", request.Response().Status,
			"seconds", time.Since(began).Seconds(), "from", request.RealIP())
		return nil
	}
}
