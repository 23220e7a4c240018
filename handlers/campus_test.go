package handlers

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"allot/agent/hub"
	"allot/cluster"
	"allot/handlers/gate"
	"allot/portal"
	"allot/queue"
	"allot/store"
)

type person struct {
	name cluster.UserName
	who  who
}

var people = []person{
	{"stranger", stranger}, {"removed", removed}, {"outsider", outsider}, {"member", member}, {"lead", lead},
	{"labadmin", labAdmin}, {"manager", manager}, {"auditor", auditor}, {"admin", techstaff},
}

const campusSite = `
user = [{name = "removed"}, {name = "outsider"}, {name = "member"}, {name = "colleague"}, {name = "lead"}, {name = "labadmin"},
        {name = "manager"}, {name = "auditor", roles = ["auditor"]}]
facility = [{name = "vision", managers = ["manager"], admins = ["labadmin"]}]
repo = [{name = "vision:video", leads = ["lead"], members = ["member", "colleague", "removed"]}]
allocation = [{account = "vision", partition = "main", hours = 1000}, {account = "vision:video", partition = "main", hours = 100}]
node = [{names = "n1", cores = 8, mem = "64G"}]
rack = [{name = "r1"}]
`

type payload struct{ contentType, text string }

// campus is a served site with one of everything that a route can name, each with the id 1.
type campus struct {
	area     *area
	config   Config
	payloads map[route]payload
	url      string
	tokens   map[cluster.UserName]string
	sessions map[cluster.UserName]*http.Cookie
	spare    cluster.CredentialID // one of member's
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func newCampus(t *testing.T, a *area) *campus {
	s, err := store.Open(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	log := slog.New(slog.DiscardHandler)
	h := hub.New(log)
	q, err := queue.Start(s, h, time.Now, log)
	check(t, err)
	t.Cleanup(q.Close)

	var seconds atomic.Int64 // the gate's clock runs fast, so that no rate is reached
	c := &campus{area: a, payloads: map[route]payload{}, tokens: map[cluster.UserName]string{}, sessions: map[cluster.UserName]*http.Cookie{}, config: Config{
		Portal: portal.New(s, q, time.Now), Hub: h, Health: func() error { return nil }, Log: log,
		Gate: gate.Config{Limits: gate.DefaultLimits(), Now: func() time.Time { return time.Now().Add(time.Duration(seconds.Add(1)) * time.Second) }},
	}}
	handler, err := New(c.config)
	check(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c.url = server.URL
	if c.populate(t); a.populate != nil {
		a.populate(t, c)
	}
	return c
}

func (c *campus) populate(t *testing.T) {
	p, ctx := c.config.Portal, t.Context()
	admin, err := p.Operator(ctx)
	check(t, err)
	check(t, errorOf(p.ApplySite(ctx, admin, campusSite, false)))
	for _, person := range people[1:] {
		issued, err := p.IssueToken(ctx, admin, portal.TokenRequest{User: person.name})
		check(t, err)
		c.tokens[person.name] = issued.Secret
		response, err := noRedirects.PostForm(c.url+"/sign-in", url.Values{"token": {issued.Secret}})
		check(t, err)
		check(t, response.Body.Close())
		c.sessions[person.name] = response.Cookies()[0]
	}
	spare, err := p.IssueToken(ctx, admin, portal.TokenRequest{User: "member"})
	check(t, err)
	c.spare = spare.ID

	check(t, errorOf(p.ApplySite(ctx, admin, `user = [{name = "removed", disabled = true}]`, false)))
	check(t, errorOf(p.Submit(ctx, as("member"), portal.Draft{Script: "#!/bin/sh\ntrue\n"}, "")))
	check(t, errorOf(p.OpenThread(ctx, as("member"), "", "Help", "Please")))
	check(t, errorOf(p.AskToJoin(ctx, as("outsider"), "vision:video", "")))
	check(t, errorOf(p.AskForHours(ctx, as("lead"), cluster.AllocationKey{Account: "vision:video", Partition: "main"}, 200, "More")))
}

var noRedirects = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// fingerprint changes with any write, since each is audited or makes a job or a notice.
func (c *campus) fingerprint(t *testing.T) string {
	var all strings.Builder
	for _, path := range []string{"/api/audit", "/api/jobs", "/api/threads/:id"} {
		_, text := c.exchange(t, route{http.MethodGet, path}, person{name: "admin"}, false)
		all.WriteString(text)
	}
	return all.String()
}

var parameter = regexp.MustCompile(`:[a-z]+`)

// address fills a route's parameters with the campus's things.
func (c *campus) address(r route) string {
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(r.path, part) {
				return true
			}
		}
		return false
	}
	path := parameter.ReplaceAllStringFunc(r.path, func(name string) string {
		switch {
		case c.area.parameters[name] != "":
			return c.area.parameters[name]
		case name == ":kind":
			return "rack"
		case name == ":partition":
			return "main"
		case name == ":join" || name == ":version":
			return "1"
		case has("/settings/"):
			return "r1"
		case has("/nodes/"):
			return "n1"
		case has("/credentials/"):
			return fmt.Sprint(c.spare)
		case name == ":user" && has("/facilities/"):
			return "colleague"
		case has("/people/"):
			return "member"
		case has("/split", "/repos", ":partition/remove") || r == route{http.MethodPost, "/api/allocations/:account/:partition"}:
			return "vision"
		case name == ":account" || has("/accounts/"):
			return "vision:video"
		}
		return "1"
	})
	return c.url + strings.Replace(path, "/api/", "/api/v1/", 1)
}

// everyField is a sensible value for each field of any form or JSON body, so that a request gets as far as the question of access.
var everyField = map[string]any{
	"script": "#!/bin/sh\ntrue\n", "name": "newcomer", "user": "member", "role": "member", "people": "colleague", "email": "new@example.edu",
	"note": "Because", "reason": "Because", "message": "Hello", "subject": "Help", "code": "BCDF-GHJK", "decision": "allow",
	"facility": "newlab", "title": "A node", "node_count": 1, "gpus_per_node": 0, "amount": "1000", "amount_cents": 1000, "nodes": []string{"n1"},
	"account": "vision:video", "partition": "main", "hours": 150, "parts": map[string]int{"vision:video": 150}, "file": "# nothing",
	"last": 1, "choices": map[string]string{}, "values": map[string]string{}, "format": "slack", "url": "not an address",
}

// body returns what a route takes. The API refuses unknown keys, so its document says which to send.
func (c *campus) body(t *testing.T, r route) (contentType, text string) {
	everyField := maps.Clone(everyField)
	maps.Copy(everyField, c.area.fields)
	if !r.isAPI() {
		form := url.Values{}
		for name, value := range everyField {
			form.Set(name, strings.Trim(fmt.Sprint(value), "[]"))
		}
		return "application/x-www-form-urlencoded", form.Encode()
	}
	type schema struct {
		Ref        string `json:"$ref"`
		Properties map[string]json.RawMessage
	}
	var document struct {
		Paths map[string]map[string]struct {
			RequestBody struct {
				Content map[string]struct{ Schema schema }
			}
		}
		Components struct{ Schemas map[string]schema }
	}
	_, described := c.exchange(t, route{http.MethodGet, "/api/openapi.json"}, person{}, false)
	check(t, json.Unmarshal([]byte(described), &document))
	path := parameter.ReplaceAllStringFunc(strings.Replace(r.path, "/api/", "/api/v1/", 1), func(name string) string { return "{" + name[1:] + "}" })
	for contentType, content := range document.Paths[path]["post"].RequestBody.Content {
		if contentType != "application/json" {
			return contentType, map[bool]string{true: "colleague", false: "# nothing"}[contentType == "text/csv"]
		}
		fields := map[string]any{}
		for name := range document.Components.Schemas[strings.TrimPrefix(content.Schema.Ref, "#/components/schemas/")].Properties {
			if value, known := everyField[name]; known {
				fields[name] = value
			}
		}
		if strings.HasPrefix(r.path, "/api/accounts/") && fields["user"] != nil {
			fields["user"] = "colleague" // naming oneself would be leaving, which anyone may do
		}
		encoded, err := json.Marshal(fields)
		check(t, err)
		return contentType, string(encoded)
	}
	return "", ""
}

// send returns the status, and enough of the answer to explain it.
func (c *campus) send(t *testing.T, r route, p person, asSocket bool) (int, string) {
	status, text := c.exchange(t, r, p, asSocket)
	if _, main, isPage := strings.Cut(text, "<main"); isPage {
		text = strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString("<"+main, " ")), " ")
	}
	return status, text[:min(len(text), 200)]
}

func (c *campus) exchange(t *testing.T, r route, p person, asSocket bool) (int, string) {
	payload, known := c.payloads[r]
	if !known && r.method == http.MethodPost {
		payload.contentType, payload.text = c.body(t, r)
		c.payloads[r] = payload
	}
	request, err := http.NewRequestWithContext(t.Context(), r.method, c.address(r), strings.NewReader(payload.text))
	check(t, err)
	request.Header.Set("Content-Type", payload.contentType)
	if session := c.sessions[p.name]; session != nil && !r.isAPI() && r.path != hub.Path && r.path != metricsPath {
		request.AddCookie(session)
	} else if token := c.tokens[p.name]; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if asSocket {
		return openSocket(t, request)
	}
	response, err := noRedirects.Do(request)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

// openSocket reads a page's websocket until the page arrives. A browser cannot see why a
// handshake failed, so a page that is not for its reader closes its socket, which counts as 403.
func openSocket(t *testing.T, request *http.Request) (int, string) {
	socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(request.URL.String(), "http"), request.Header)
	if response == nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if socket == nil {
		return response.StatusCode, ""
	}
	defer socket.Close()
	check(t, socket.SetReadDeadline(time.Now().Add(time.Minute)))
	for {
		var update struct{ Title string } // the navigation's counts come without one
		switch err := socket.ReadJSON(&update); {
		case websocket.IsUnexpectedCloseError(err, websocket.CloseInternalServerErr, websocket.CloseAbnormalClosure):
			return http.StatusForbidden, err.Error()
		case err != nil:
			return http.StatusInternalServerError, err.Error()
		case update.Title != "":
			return http.StatusOK, update.Title
		}
	}
}
