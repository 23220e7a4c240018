package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/portal"
)

// submitPatience is long enough for a server to restart.
const submitPatience = 15 * time.Second

// MaxWait is the longest that AwaitJob can be asked to wait.
const MaxWait = time.Minute

// Submit sends a job once. With a key, sending it again gives the same job.
func (c *Client) Submit(ctx context.Context, submission wire.Submission, idempotencyKey string) (wire.Submitted, error) {
	return postWithKey[wire.Submitted](ctx, c, "/jobs", submission, idempotencyKey)
}

// SubmitReliably sends a job under a new key. If the answer is lost it sends it again for a short
// while, so the job is neither lost nor doubled. A server that is not there, or cannot write, fails at once.
func (c *Client) SubmitReliably(ctx context.Context, submission wire.Submission) (wire.Submitted, error) {
	return submitReliably[wire.Submitted](ctx, c, submission)
}

// SubmitBriefly is SubmitReliably, and gives only the id, the array and the warnings.
// Preparing to decode a whole job takes a command longer than its request does.
func (c *Client) SubmitBriefly(ctx context.Context, submission wire.Submission) (wire.Submitted, error) {
	brief, err := submitReliably[struct {
		ID       cluster.JobID     `json:"id"`
		Array    *wire.Array       `json:"array"`
		Warnings []cluster.Warning `json:"warnings"`
	}](ctx, c, submission)
	return wire.Submitted{Job: wire.Job{ID: brief.ID, Array: brief.Array}, Warnings: brief.Warnings}, err
}

func submitReliably[T any](ctx context.Context, c *Client, submission wire.Submission) (job T, err error) {
	key := rand.Text()
	try := func() (err error) {
		job, err = postWithKey[T](ctx, c, "/jobs", submission, key)
		return err
	}
	if err = try(); Unreachable(err) || notSaved(err) {
		return job, err
	}
	if Transient(err) {
		err = Retry(ctx, submitPatience, try)
	}
	if Transient(err) || err != nil && ctx.Err() != nil {
		return job, fmt.Errorf("%w. The job may have been accepted: look in `allot queue --all --me` before you submit it again", err)
	}
	return job, err
}

// Check says what a job would ask for and cost.
func (c *Client) Check(ctx context.Context, submission wire.Submission) (portal.Quote, error) {
	return post[portal.Quote](ctx, c, "/check", submission)
}

// JobFilter chooses jobs. The zero value is all of them.
type JobFilter = wire.JobFilter

// Jobs lists jobs, oldest first. An array is one row.
func (c *Client) Jobs(ctx context.Context, filter JobFilter) ([]wire.Job, error) {
	return list[wire.Job](ctx, c, "/jobs", url.Values{
		"order": {"oldest"}, "state": {cluster.Join(filter.States, ",")}, "user": {string(filter.User)}, "account": {string(filter.Account)},
		"search": {filter.Search}, "name": {filter.Name}, "partition": {filter.Partition}, "node": {filter.Node},
		"from": {filter.From}, "to": {filter.To}, "label": filter.Labels,
	})
}

// Tasks lists an array's tasks.
func (c *Client) Tasks(ctx context.Context, id cluster.JobID) ([]wire.Job, error) {
	return list[wire.Job](ctx, c, jobPath(id.Ref())+"/tasks", url.Values{})
}

func jobPath(ref cluster.JobRef) string { return "/jobs/" + ref.String() }

// Job reads a job, an array or a task.
func (c *Client) Job(ctx context.Context, ref cluster.JobRef) (wire.Job, error) {
	return get[wire.Job](ctx, c, jobPath(ref), nil)
}

// JobWithOutlook is Job with a waiting job's place, priority and estimated start.
func (c *Client) JobWithOutlook(ctx context.Context, ref cluster.JobRef) (wire.Job, error) {
	return get[wire.Job](ctx, c, jobPath(ref), url.Values{"outlook": {"true"}})
}

// AwaitJob returns a job once it has ended, or as it stands after wait, which is at most MaxWait.
func (c *Client) AwaitJob(ctx context.Context, ref cluster.JobRef, wait time.Duration) (wire.Job, error) {
	return get[wire.Job](ctx, c, jobPath(ref), url.Values{"wait": {strconv.FormatFloat(wait.Seconds(), 'f', -1, 64)}})
}

// Cancel ends a job, an array or a task. One that runs ends once its processes have gone.
func (c *Client) Cancel(ctx context.Context, ref cluster.JobRef) (wire.Job, error) {
	return post[wire.Job](ctx, c, jobPath(ref)+"/cancel", nil)
}

// Hold keeps a pending job from starting.
func (c *Client) Hold(ctx context.Context, ref cluster.JobRef) (wire.Job, error) {
	return post[wire.Job](ctx, c, jobPath(ref)+"/hold", nil)
}

// Release lets a held job start.
func (c *Client) Release(ctx context.Context, ref cluster.JobRef) (wire.Job, error) {
	return post[wire.Job](ctx, c, jobPath(ref)+"/release", nil)
}

// Extend gives a running job a new time limit, or more time after a plus sign.
func (c *Client) Extend(ctx context.Context, ref cluster.JobRef, timeLimit string) (wire.Job, error) {
	return post[wire.Job](ctx, c, jobPath(ref)+"/extend", wire.Extension{TimeLimit: timeLimit})
}

// Script reads a job's script.
func (c *Client) Script(ctx context.Context, ref cluster.JobRef) (string, error) {
	body, _, err := c.send(ctx, request{method: http.MethodGet, path: jobPath(ref) + "/script"})
	return string(body), err
}

// Log reads at most limit bytes of a job's output. A negative offset counts back from the end.
func (c *Client) Log(ctx context.Context, ref cluster.JobRef, stream portal.Stream, offset int64, limit int) (page portal.LogPage, err error) {
	query := url.Values{"stream": {string(stream)}, "offset": {strconv.FormatInt(offset, 10)}, "limit": {strconv.Itoa(limit)}}
	body, header, err := c.send(ctx, request{method: http.MethodGet, path: jobPath(ref) + "/log", query: query})
	if err != nil {
		return page, err
	}
	page.Data = body
	var faults [4]error
	page.Offset, faults[0] = strconv.ParseInt(header.Get(wire.HeaderLogOffset), 10, 64)
	page.Size, faults[1] = strconv.ParseInt(header.Get(wire.HeaderLogSize), 10, 64)
	page.Attempt, faults[2] = strconv.Atoi(header.Get(wire.HeaderLogAttempt))
	page.Final, faults[3] = strconv.ParseBool(header.Get(wire.HeaderLogFinal))
	if errors.Join(faults[:]...) != nil {
		return page, fmt.Errorf("the answer from %s lacks allot's headers: check ALLOT_URL", c.url)
	}
	return page, nil
}
