// Package client calls allot's JSON API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"allot/handlers/api/wire"
)

const (
	dialTimeout = 5 * time.Second
	// replyTimeout is longer than the longest long poll.
	replyTimeout    = 90 * time.Second
	keptConnections = 128
	maxReplyBytes   = 256 << 20
	pageSize        = 1000
)

// Client calls one server as one user. It is safe for concurrent use, and keeps its connections alive.
// A method's error is a *wire.Problem if the server refused, and a *ConnectionError if it did not answer.
type Client struct {
	url, token string
	local      bool
	http       *http.Client
}

// New returns a client of the server at url, such as "https://example.org/hpc".
func New(url, token string) *Client {
	return &Client{url: strings.TrimRight(url, "/"), token: token, http: &http.Client{
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSHandshakeTimeout:   dialTimeout,
			ResponseHeaderTimeout: replyTimeout,
			MaxIdleConnsPerHost:   keptConnections,
			IdleConnTimeout:       time.Minute,
		},
		// A redirect would turn a POST into a GET, or take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// As returns a client that acts with another token, over the same connections.
func (c *Client) As(token string) *Client { return &Client{url: c.url, token: token, http: c.http} }

// URL returns the server's address.
func (c *Client) URL() string { return c.url }

// IsLocal reports whether the server is the `allot up` that was found without settings.
func (c *Client) IsLocal() bool { return c.local }

type request struct {
	method, path   string
	query          url.Values
	body           []byte
	stream         io.Reader // in place of body, for a request that is sent once
	streamBytes    int64     // or -1 if unknown
	into           io.Writer // takes a successful reply, in place of memory
	contentType    string
	idempotencyKey string
	open           bool // it is for strangers, and its path is not under the API's
}

func (c *Client) sendOnce(ctx context.Context, r request) ([]byte, http.Header, error) {
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	root := wire.Root
	if r.open {
		root = ""
	}
	outgoing, err := http.NewRequestWithContext(traced, r.method, c.url+root+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, nil, err
	}
	if r.stream != nil {
		outgoing.Body, outgoing.GetBody, outgoing.ContentLength = io.NopCloser(r.stream), nil, r.streamBytes
	}
	outgoing.URL.RawQuery = r.query.Encode()
	if !r.open {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.contentType != "" {
		outgoing.Header.Set("Content-Type", r.contentType)
	}
	if r.idempotencyKey != "" {
		outgoing.Header.Set(wire.HeaderIdempotencyKey, r.idempotencyKey)
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return nil, nil, c.connectionError(ctx, err, connected.Load())
	}
	defer response.Body.Close()
	if r.into != nil && response.StatusCode == http.StatusOK {
		_, err := io.Copy(r.into, response.Body)
		return nil, response.Header, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, nil, c.connectionError(ctx, err, true)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, response.Header, c.problemOf(response, body)
	}
	return body, response.Header, nil
}

func call[T any](ctx context.Context, c *Client, r request) (result T, err error) {
	body, _, err := c.send(ctx, r)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(body, &result); err != nil {
		return result, fmt.Errorf("%s does not answer as allot does (%w): check ALLOT_URL", c.url, err)
	}
	return result, nil
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

func post[T any](ctx context.Context, c *Client, path string, body any) (T, error) {
	return postWithKey[T](ctx, c, path, body, "")
}

func postWithKey[T any](ctx context.Context, c *Client, path string, body any, key string) (result T, err error) {
	r := request{method: http.MethodPost, path: path, idempotencyKey: key}
	if body != nil {
		r.contentType = "application/json"
		if r.body, err = json.Marshal(body); err != nil {
			return result, err
		}
	}
	return call[T](ctx, c, r)
}

// list follows a list's pages to its end. The result is never nil.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	query.Set("limit", strconv.Itoa(pageSize))
	for items := []T{}; ; {
		page, err := get[wire.Page[T]](ctx, c, path, query)
		if items = append(items, page.Items...); err != nil || page.NextCursor == "" {
			return items, err
		}
		query.Set("cursor", page.NextCursor)
	}
}
