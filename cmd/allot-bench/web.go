package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/websocket"
)

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

// fetch follows no redirect, and reads the whole answer.
func fetch(ctx context.Context, method, address string, header http.Header, body io.Reader) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return answer{}, err
	}
	request.Header = header
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var text strings.Builder
	_, err = io.Copy(&text, response.Body)
	return answer{response.StatusCode, response.Header, text.String()}, err
}

type answer struct {
	status int
	header http.Header
	body   string
}

func postForm(ctx context.Context, address string, form url.Values, header http.Header, want int) (answer, error) {
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	got, err := fetch(ctx, http.MethodPost, address, header, strings.NewReader(form.Encode()))
	if err == nil && got.status != want {
		err = fmt.Errorf("%s answered %d: %.300s", address, got.status, got.body)
	}
	return got, err
}

// dialSocket offers compression, as a browser does. The socket closes when ctx ends.
func dialSocket(ctx context.Context, address string, header http.Header) (*websocket.Conn, error) {
	socket, response, err := (&websocket.Dialer{EnableCompression: true}).DialContext(ctx, "ws"+strings.TrimPrefix(address, "http"), header)
	if response != nil {
		defer response.Body.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return socket, nil
}

// signIn returns the headers of a browser that has a session of the token's holder.
func (s *server) signIn(ctx context.Context, token string) (http.Header, error) {
	got, err := postForm(ctx, s.url+"/sign-in", url.Values{"token": {token}}, http.Header{}, http.StatusSeeOther)
	cookie, _, _ := strings.Cut(got.header.Get("Set-Cookie"), ";")
	return http.Header{"Cookie": {cookie}, "Accept": {"text/html"}}, err
}
