package e2e

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
)

// twoLabs is a site in which alice and bob share nothing.
const twoLabs = `
[[user]]
name = "alice"
[[user]]
name = "bob"
[[facility]]
name = "physics"
managers = ["alice"]
[[facility]]
name = "bio"
members = ["bob"]
`

// answer is an HTTP response that has been read.
type answer struct {
	Status int
	Header http.Header
	Body   string
}

// object is JSON read without the product's own types, so that a test sees the keys as they are sent.
type object = map[string]any

// call sends a request to the API, as curl would. Headers are names and values in turn.
func (s *site) call(method, path, body string, headers ...string) answer {
	s.t.Helper()
	request, err := http.NewRequest(method, s.URL+wire.Root+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func (s *site) apiClient() *client.Client { return client.New(s.URL, s.Token) }

func (s *site) withToken(token string) *site {
	other := *s
	other.Token = token
	return &other
}

// wantProblem checks that an answer is an RFC 9457 problem whose detail has some words.
func wantProblem(t *testing.T, got answer, status int, detail string) wire.Problem {
	t.Helper()
	if got.Status != status || got.Header.Get("Content-Type") != "application/problem+json" {
		t.Fatalf("got %d %s, want a problem of %d: %.300s", got.Status, got.Header.Get("Content-Type"), status, got.Body)
	}
	problem := decode[wire.Problem](t, got.Body)
	if problem.Status != status || problem.Title != http.StatusText(status) || !strings.Contains(problem.Detail, detail) {
		t.Errorf("got %+v, want %q in its detail", problem, detail)
	}
	return problem
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// succeeds returns a function that takes the results of a call that must not fail.
func succeeds[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// sharing runs subtests against one site, in order.
func sharing(t *testing.T, s *site) func(string, func(*testing.T, *site)) {
	return func(name string, test func(*testing.T, *site)) {
		t.Run(name, func(t *testing.T) { test(t, s.in(t)) })
	}
}

func TestAPI(t *testing.T) {
	t.Parallel()
	s := startUp(t, "--simulate-gpus", "h100-80gb:4")
	s.apply(twoLabs)
	run := sharing(t, s)
	run("unknown paths and methods", unknownPathsAndMethods)
	run("the shape of a job", shapeOfAJob)
	run("the shape of a node", shapeOfANode)
	run("bad requests", badRequests)
	run("the largest script", largestScript)
	run("an idempotency key", idempotencyKey)
	run("the login environment", loginEnvironmentByDefault)
	run("pages of jobs and tasks", pagesOfJobsAndTasks)
	run("output by offset", outputByOffset)
	run("other people's jobs", otherPeoplesJobs)
	run("from request to grant", fromRequestToGrant)
	run("pages of other lists", pagesOfOtherLists)
	run("every operation needs a token", everyOperationNeedsAToken) // last, since it uses up a stranger's allowance
}

func everyOperationNeedsAToken(t *testing.T, s *site) {
	stranger := s.withToken("")
	published := stranger.call("GET", "/openapi.json", "")
	document := decode[struct {
		OpenAPI string
		Paths   map[string]object
	}](t, published.Body)
	if published.Status != http.StatusOK || !strings.HasPrefix(document.OpenAPI, "3.") || document.Paths["/api/v1/jobs"]["post"] == nil {
		t.Fatalf("the document does not describe submitting: %d %.200s", published.Status, published.Body)
	}
	nodeToken := strings.TrimSpace(s.readFile("data/node.token"))
	parameter := regexp.MustCompile(`\{\w+\}`)
	for _, template := range slices.Sorted(maps.Keys(document.Paths)) {
		path := parameter.ReplaceAllString(strings.TrimPrefix(template, wire.Root), "1")
		for method := range document.Paths[template] {
			method = strings.ToUpper(method)
			t.Run(method+" "+template, func(t *testing.T) {
				for _, token := range []string{"", "not-a-token", nodeToken} {
					var got answer
					eventually(t, "a stranger's turn", func() bool {
						got = s.in(t).withToken(token).call(method, path, "{}")
						return got.Status != http.StatusTooManyRequests
					})
					wantProblem(t, got, http.StatusUnauthorized, "allot admin token")
					if !strings.HasPrefix(got.Header.Get("WWW-Authenticate"), "Bearer") {
						t.Errorf("no challenge in %v", got.Header)
					}
				}
			})
		}
	}
}

func unknownPathsAndMethods(t *testing.T, s *site) {
	for _, path := range []string{"/nothing", "/docs", "/openapi.yaml", "/schemas/Job.json", "/jobs/", "/", ""} {
		wantProblem(t, s.withToken("").call("GET", path, ""), http.StatusUnauthorized, "Bearer")
		wantProblem(t, s.call("GET", path, ""), http.StatusNotFound, "/api/v1/openapi.json")
	}
	for path, allowed := range map[string]string{"/jobs": "GET, POST", "/jobs/1": "GET", "/jobs/1/cancel": "POST", "/openapi.json": "GET"} {
		got := s.call("DELETE", path, "")
		if wantProblem(t, got, http.StatusMethodNotAllowed, allowed); got.Header.Get("Allow") != allowed {
			t.Errorf("%s allows %q, want %q", path, got.Header.Get("Allow"), allowed)
		}
	}
	wantProblem(t, s.call("GET", "/jobs/1/cancel", ""), http.StatusMethodNotAllowed, "POST")
}

func badRequests(t *testing.T, s *site) {
	before := s.must("queue", "--all", "--json")
	for _, c := range []struct {
		method, path, body string
		status             int
		detail, field      string
		line               int
	}{
		{"POST", "/jobs", ``, 400, "body is required", "", 0},
		{"POST", "/jobs", `{"script": "true"`, 400, "ends too soon", "", 0},
		{"POST", "/jobs", `script=true`, 400, "not JSON", "", 0},
		{"POST", "/jobs", `{"script": "true"} {}`, 400, "follows", "", 0},
		{"POST", "/jobs", "{\"script\": \"echo \xff\"}", 400, "base64", "", 0},
		{"POST", "/jobs", `{"args": ` + strings.Repeat("[", 100_000), 400, "depth", "", 0},
		{"POST", "/jobs", `[]`, 422, "object", "", 0},
		{"POST", "/jobs", `{}`, 422, "empty", "script", 0},
		{"POST", "/jobs", `{"command": "true"}`, 422, "unknown", "command", 0},
		{"POST", "/jobs", `{"script": 7}`, 422, "takes text", "script", 0},
		{"POST", "/allocations/physics/main", `{"hours": "200"}`, 422, `"hours" takes a number`, "hours", 0},
		{"POST", "/jobs", `{"script": {"base64": "!"}}`, 422, "base64", "", 0},
		{"POST", "/jobs", `{"script": "true", "env": {"A": "b"}}`, 422, "an array", "env", 0},
		{"POST", "/jobs", `{"script": "true", "umask": 4096}`, 422, "511", "umask", 0},
		{"POST", "/jobs", `{"script": "true", "workdir": "runs"}`, 422, "full path", "workdir", 0},
		{"POST", "/jobs", `{"script": "#!/bin/sh\n#SBATCH --time=soon\ntrue"}`, 422, "line 2", "script", 2},
		{"POST", "/check", `{"script": "#!/bin/sh\n\n#SBATCH --nonsense\ntrue"}`, 422, "--nonsense", "script", 3},
		{"GET", "/jobs/twelve", "", 422, "not a job id", "id", 0},
		{"GET", "/jobs/999999", "", 404, "no job 999999", "", 0},
		{"GET", "/jobs/1?wait=3600", "", 422, "60", "wait", 0},
		{"GET", "/jobs?limit=0", "", 422, "1", "limit", 0},
		{"GET", "/jobs?limit=many", "", 422, "integer", "limit", 0},
		{"GET", "/jobs?cursor=x", "", 422, "next_cursor", "cursor", 0},
		{"GET", "/jobs?state=done", "", 422, "completed", "state", 0},
		{"GET", "/jobs?usr=bob", "", 422, "unknown", "usr", 0},
		{"GET", "/nodes/n9", "", 404, "no node", "", 0},
		{"POST", "/site", "[[user]]\nnaem = \"x\"\n", 422, "naem", "", 2},
		{"POST", "/site", strings.Repeat("#", 4<<20+1), 413, "4 MiB", "", 0},
		{"POST", "/tokens", `{"user": "nobody"}`, 404, "no user", "user", 0},
		{"POST", "/node-tokens", `{"name": "a b"}`, 422, "cannot name a node", "name", 0},
		{"POST", "/requests", `{"facility": "lab", "title": "x", "lines": [{"cores": 8}]}`, 422, "give the price", "lines.0.price_cents", 0},
		{"POST", "/requests", `{"facility": "lab", "awards": [{"ends": "3/4/2031"}]}`, 422, "could be", "awards.0.ends", 0},
	} {
		t.Run(c.path+" "+c.detail, func(t *testing.T) {
			problem := wantProblem(t, s.in(t).call(c.method, c.path, c.body), c.status, c.detail)
			if problem.Field != c.field || problem.Line != c.line {
				t.Errorf("it blames %q, line %d; want %q, line %d", problem.Field, problem.Line, c.field, c.line)
			}
		})
	}
	if after := s.must("queue", "--all", "--json"); after != before {
		t.Errorf("refused requests changed the queue to %s", after)
	}
}

func TestLinksAndLocationsUseThePublicAddress(t *testing.T) {
	t.Parallel()
	s := startServe(t, `url = "https://allot.example/hpc"`)
	if link := s.must("admin", "link", "admin"); !strings.HasPrefix(link, "https://allot.example/hpc/sign-in/link?code=") {
		t.Errorf("the link is %q", link)
	}
	created := s.call("POST", "/requests", `{"facility": "lab", "title": "One node", "draft": true}`)
	if got := created.Header.Get("Location"); got != "/hpc/api/v1/requests/1" {
		t.Errorf("Location is %q: %s", got, created.Body)
	}
	document := decode[struct{ Servers []struct{ URL string } }](t, s.call("GET", "/openapi.json", "").Body)
	if len(document.Servers) != 1 || document.Servers[0].URL != "https://allot.example/hpc" {
		t.Errorf("the document's servers are %v", document.Servers)
	}
}
