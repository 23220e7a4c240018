package client

import (
	"context"
	"io"
	"net/http"

	"allot/handlers/api/wire"
)

// Backup writes a copy of the server's database, however long that takes to make.
func (c *Client) Backup(ctx context.Context, to io.Writer) error {
	transport := c.http.Transport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 0
	patient, web := *c, *c.http
	patient.http, web.Transport = &web, transport
	_, _, err := patient.send(ctx, request{method: http.MethodPost, path: "/backups", into: to})
	return err
}

// UnknownJobs lists the jobs on nodes that a restored database has no record of.
func (c *Client) UnknownJobs(ctx context.Context) ([]wire.UnknownJob, error) {
	all, err := get[wire.UnknownJobs](ctx, c, "/operations/unknown-jobs", nil)
	return all.Jobs, err
}

// IssueMetricsToken makes a token that reads /metrics.
func (c *Client) IssueMetricsToken(ctx context.Context, request wire.MetricsTokenRequest) (wire.IssuedToken, error) {
	return post[wire.IssuedToken](ctx, c, "/metrics-tokens", request)
}

// Health says why the server accepts no jobs, if it does not.
func (c *Client) Health(ctx context.Context) error {
	_, _, err := c.send(ctx, request{method: http.MethodGet, path: "/healthz", open: true})
	return err
}
