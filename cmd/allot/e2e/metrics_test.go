package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"allot/cluster/sharedtest"
)

const alertRules = "../../../docs/examples/alerts.yml"

func (s *site) scrape() (int, string) {
	s.t.Helper()
	request, _ := http.NewRequest(http.MethodGet, s.URL+"/metrics", nil) // both are well formed
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	s := startUp(t, "--simulate-gpus", "h100-80gb:4")
	s.apply("user = [{name = 'tess', roles = ['techstaff']}]")
	scraper := s.withToken(strings.TrimSpace(s.as("tess").must("admin", "metrics-token")))
	s.run("wait", s.wrap("false"))
	s.wrap("touch started; "+s.untilFile("go"), "--gpus=1", "--mem=1G")
	s.wrap("true", "--hold", "--array=1-3")
	s.awaitFile("started")
	s.must("admin", "drain", "n1", "--reason", "Fans")
	s.must("admin", "backup", "copy.db")
	_, metrics := scraper.scrape()
	for _, line := range []string{
		`allot_healthy 1`, `allot_jobs{state="pending"} 3`, `allot_jobs{state="running"} 1`, `allot_attempts_ended_recently{state="failed"} 1`,
		`allot_node_up{node="n1"} 1`, `allot_node_drained{node="n1"} 1`, `allot_cores 8`,
		`allot_gpus{model="h100-80gb",state="held"} 1`, `allot_gpus{model="h100-80gb",state="unavailable"} 3`,
	} {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("no %s in\n%s", line, metrics)
		}
	}
	if strings.Contains(metrics, "allot_last_backup_timestamp_seconds 0") {
		t.Error("the backup is not counted")
	}

	t.Run("the rules and the manual name what there is", func(t *testing.T) {
		rules, manual := succeeds(os.ReadFile(alertRules))(t), succeeds(os.ReadFile("../../../docs/monitoring.md"))(t)
		named := regexp.MustCompile(`\b(?:allot|process|go)_\w+`)
		for _, name := range named.FindAllString(string(rules), -1) {
			if !strings.Contains(metrics, "\n"+name+" ") && !strings.Contains(metrics, "\n"+name+"{") {
				t.Errorf("a rule names %s, which has no sample", name)
			}
		}
		for _, label := range regexp.MustCompile(`state="\w+"`).FindAllString(string(rules), -1) {
			if !strings.Contains(metrics, label) {
				t.Errorf("a rule names %s, which no sample has", label)
			}
		}
		for _, name := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(metrics, -1) {
			if !strings.Contains(string(manual), "`"+name[1]+"`") {
				t.Errorf("the manual lacks %s", name[1])
			}
		}
	})
	t.Run("promtool takes both", func(t *testing.T) {
		if _, err := exec.LookPath("promtool"); err != nil {
			sharedtest.Missing(t, "promtool on PATH")
		}
		lint := exec.Command("promtool", "check", "metrics")
		lint.Stdin = strings.NewReader(metrics)
		for _, check := range []*exec.Cmd{lint, exec.Command("promtool", "check", "rules", alertRules)} {
			if ended := finish(check); ended.Code != 0 {
				t.Errorf("%s: %+v", check, ended)
			}
		}
	})

	if status := scraper.call(http.MethodGet, "/jobs", "").Status; status != http.StatusUnauthorized {
		t.Errorf("the API answers a metrics token with %d", status)
	}
	if status, _ := s.withToken("").scrape(); status != http.StatusUnauthorized {
		t.Errorf("a stranger got %d", status)
	}
	s.apply("user = [{name = 'tess', roles = []}]")
	if status, _ := scraper.scrape(); status != http.StatusForbidden {
		t.Errorf("the token of someone who is no longer techstaff got %d", status)
	}
}
