package api

import (
	"context"
	"io"
	"net/http"
	"os"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/portal"
)

const sqliteType = "application/vnd.sqlite3"

func (s *server) addUpkeepRoutes() {
	route(s, returning(sqliteType, post("/backups", "back-up", "Download a consistent copy of the database, with the server's own token")), s.backUp)
	route(s, get("/operations/unknown-jobs", "list-unknown-jobs", "List the jobs on nodes that a restored database has no record of"), s.listUnknownJobs)
	route(s, create("/metrics-tokens", "create-metrics-token", "Make a token that reads /metrics and nothing else"), s.createMetricsToken)
}

// backUp sends no Content-Length, so that a body which ends cleanly is both whole and on record.
func (s *server) backUp(ctx context.Context, actor portal.Actor, _ *noInput) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(out huma.Context) {
		c := humaecho.UnwrapV4(out)
		err := s.Portal.Backup(ctx, actor, func(file *os.File) error {
			out.SetHeader(echo.HeaderContentType, sqliteType)
			_, err := io.Copy(c.Response(), file)
			return err
		})
		if err != nil && c.Response().Committed {
			s.Log.Warn("a backup was not sent in full", "error", err)
			panic(http.ErrAbortHandler)
		} else if err != nil {
			_ = s.refuse(c, err) // it fails only if the client has gone
		}
	}}, nil
}

func (s *server) listUnknownJobs(ctx context.Context, actor portal.Actor, _ *noInput) (*reply[wire.UnknownJobs], error) {
	jobs, err := s.Portal.UnknownJobs(ctx, actor)
	return &reply[wire.UnknownJobs]{wire.UnknownJobs{Jobs: each(jobs, func(u cluster.UnknownJob) wire.UnknownJob {
		return wire.UnknownJob{Job: u.Job, User: u.User, Node: u.Node, FoundAt: wire.Time{Time: u.FoundAt}, EndedAt: wire.TimeOrNull(u.EndedAt), ExitCode: u.ExitCode}
	})}}, err
}

func (s *server) createMetricsToken(ctx context.Context, actor portal.Actor, in *struct{ Body wire.MetricsTokenRequest }) (*reply[wire.IssuedToken], error) {
	issued, err := s.Portal.IssueMetricsToken(ctx, actor, in.Body.Name)
	return &reply[wire.IssuedToken]{issuedTokenOf(issued)}, err
}
