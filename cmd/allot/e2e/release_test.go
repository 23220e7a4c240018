package e2e

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"allot/agent/hub"
	"allot/cmd/allot/compat"
	"allot/handlers"
	"allot/handlers/gate"
	"allot/portal"
	"allot/queue"
	"allot/store"
	"allot/store/telemetry"
)

// A release's archive has its server's folder "data", the folder of its node n1, and its readings.
const (
	siteArchive  = "site.tar.gz"
	readingsFile = "readings.json"
)

// readings is what a release's API answered about its site at one instant.
type readings struct {
	At      time.Time
	Answers map[string]any // by path
	// Unreported is a job that had ended with exit code 7, which only n1's spool knew.
	Unreported string
}

func outputOf(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	ended := finish(command)
	if ended.Code != 0 {
		t.Fatalf("%s: status %d\n%s%s", command, ended.Code, ended.Stdout, ended.Stderr)
	}
	return ended.Stdout
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unpackSite(t *testing.T, r compat.Release) (*site, readings) {
	s := newSite(t)
	outputOf(t, s.Home, "tar", "--no-same-owner", "-xzf", r.Path(siteArchive))
	s.Token = strings.TrimSpace(s.readFile("data/admin.token"))
	return s, decode[readings](t, s.readFile(readingsFile))
}

// frozenAt serves a site's data in this process, under a clock that stands still, so that its answers are the same on any day.
func (s *site) frozenAt(t *testing.T, at time.Time) *site {
	clock, log := func() time.Time { return at }, slog.New(slog.DiscardHandler)
	db := succeeds(store.Open(t.Context(), s.DataDir))(t)
	samples := succeeds(telemetry.Open(t.Context(), s.DataDir, telemetry.DefaultMaxSize, clock))(t)
	nodes := hub.New(log)
	jobs := succeeds(queue.Start(db, nodes, clock, log))(t)
	p := portal.New(db, jobs, clock)
	p.SetTelemetry(samples)
	server := httptest.NewServer(succeeds(handlers.New(handlers.Config{
		Portal: p, Hub: nodes, Log: log, Gate: gate.Config{Limits: gate.DefaultLimits(), Now: time.Now},
	}))(t))
	t.Cleanup(func() {
		server.Close()
		p.Close()
		jobs.Close()
		noError(t, cmp.Or(samples.Close(), db.Close()))
	})
	frozen := *s
	frozen.URL = server.URL
	return &frozen
}

// answerAt returns decoded JSON, or else the text.
func (s *site) answerAt(path string) (value any) {
	s.t.Helper()
	got := s.call(http.MethodGet, path, "")
	if got.Status != http.StatusOK {
		s.t.Errorf("GET %s: %d %s", path, got.Status, got.Body)
	}
	if json.Unmarshal([]byte(got.Body), &value) != nil {
		return strings.ToValidUTF8(got.Body, "?")
	}
	return value
}

func TestReleasesSitesOpenWhole(t *testing.T) {
	t.Parallel()
	if r, recording := compat.Recording(); recording {
		recordSite(t, r)
	}
	compat.ForEachRelease(t, func(t *testing.T, r compat.Release) {
		t.Run("every row outlasts migration", func(t *testing.T) { rowsOutlastMigration(t, r) })
		t.Run("the API reads it the same", func(t *testing.T) { apiReadsTheSame(t, r) })
		t.Run("a node's spool is taken up", func(t *testing.T) { spoolIsTakenUp(t, r) })
	})
}

func rowsOutlastMigration(t *testing.T, r compat.Release) {
	old, then := unpackSite(t, r)
	migrated, _ := unpackSite(t, r)
	noError(t, succeeds(store.Open(t.Context(), migrated.DataDir))(t).Close())
	noError(t, succeeds(telemetry.Open(t.Context(), migrated.DataDir, telemetry.DefaultMaxSize, func() time.Time { return then.At }))(t).Close())
	for _, name := range []string{store.FileName, telemetry.FileName} {
		compat.Report(t, succeeds(compat.RowsLost(filepath.Join(old.DataDir, name), filepath.Join(migrated.DataDir, name)))(t))
	}
}

func apiReadsTheSame(t *testing.T, r compat.Release) {
	s, then := unpackSite(t, r)
	s = s.frozenAt(t, then.At)
	var recorded, now compat.Facts
	for path, answer := range then.Answers {
		recorded.AddValues("GET "+path+" ", answer)
		now.AddValues("GET "+path+" ", s.answerAt(path))
	}
	compat.Report(t, recorded.MissingFrom(now))
}

func spoolIsTakenUp(t *testing.T, r compat.Release) {
	s, then := unpackSite(t, r)
	s.server = startProcess(t, s.Home, "serve", "--config", s.writeFile("allot.toml", "data = 'data'\nlisten = '"+s.address()+"'"))
	s.awaitHealthy()
	startProcess(t, s.Home, "agent", asSelf, "--server", s.URL, "--data", "agent-n1", "--cores", "8", "--mem", "32G")
	s.run("wait", then.Unreported)
	if job := decode[object](t, s.must("show", "--json", then.Unreported)); job["exit_code"] != 7.0 || len(job["attempts"].([]any)) != 1 {
		t.Errorf("the job's result was lost: %v", job)
	}
	s.must("wait", s.wrap("true", "--partition=main"))
}

func TestReleasesClientsAndMonitorsStillWork(t *testing.T) {
	t.Parallel()
	s := startUp(t, "--simulate-gpus", "h100-80gb:1")
	document := []byte(s.call(http.MethodGet, "/openapi.json", "").Body)
	var series compat.Facts
	_, metrics := s.scrape()
	for line := range strings.Lines(metrics) {
		if name, _, _ := strings.Cut(line, " "); name != "#" && !strings.HasPrefix(name, "allot_build_info") {
			series.Add(name)
		}
	}
	compat.ForEachRelease(t, func(t *testing.T, r compat.Release) {
		compat.Report(t, succeeds(compat.OpenAPIBreaks(r.File(t, "openapi.json", document), document))(t))
		r.Hold(t, "metrics.txt", series)
	})
}
