package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"allot/cluster/sharedtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASmallRunOfEveryTest(t *testing.T) {
	if _, err := os.Stat("/usr/sbin/slurmdbd"); err != nil || os.Geteuid() != 0 {
		sharedtest.Missing(t, "root, and Debian's Slurm with accounting")
	}
	slurmUp, dir := sharedtest.Path(t, "slurm/slurm-up"), t.TempDir()
	binary, results := filepath.Join(dir, "allot"), filepath.Join(dir, "results.json")
	if output, err := exec.Command("go", "build", "-o", binary, "../allot").CombinedOutput(); err != nil {
		t.Fatalf("build allot: %v\n%s", err, output)
	}
	var tables strings.Builder
	sizes := strings.Fields("--samples 2 --jobs 20 --pending 300 --rounds 1 --busy-nodes 20 --nodes 20 --people 20 --changes 2")
	check(t, run(t.Context(), append(sizes, "--allot", binary, "--slurm-up", slurmUp, "--json", results), &tables, t.Output()))

	text, err := os.ReadFile(results)
	check(t, err)
	var got report
	check(t, json.Unmarshal(text, &got))
	if len(got.BesideSlurm) != 3 || len(got.AtScale) != 10 {
		t.Fatalf("some results are missing:\n%s", &tables)
	}
	for _, c := range got.BesideSlurm {
		if c.Allot.Value <= 0 || c.Slurm.Value <= 0 || c.Met == nil || !strings.Contains(tables.String(), "| "+c.Measure+" | "+c.Allot.String()+" | "+c.Slurm.String()) {
			t.Errorf("%+v in\n%s", c, &tables)
		}
	}
	for _, s := range got.AtScale {
		if s.Tenth.Value <= 0 || s.Full.Value <= 0 || !strings.Contains(tables.String(), "| "+s.Measure+" | "+s.Tenth.String()+" | "+s.Full.String()) {
			t.Errorf("%+v in\n%s", s, &tables)
		}
	}
	for viewer, paths := range map[string][]string{
		"techstaff":  {"/", "/jobs", "/jobs?state=waiting", "/nodes", "/audit", "/operations", "/analytics", "/grants/grant000/statement"},
		"researcher": {"/", "/jobs", "/jobs/1", "/submit", "/allocations", "/transparency", "/grants/grant000"},
	} {
		for _, path := range paths {
			if !slices.ContainsFunc(got.Pages, func(p pageResult) bool { return p.Viewer == viewer && p.Path == path }) {
				t.Errorf("%s was not loaded as %s", path, viewer)
			}
		}
	}
}

func TestAMissedTargetIsSaid(t *testing.T) {
	var r report
	r.compare("near", 20, 10*time.Millisecond, slurmResult{199 * time.Millisecond, "eager"}, 0, inSeconds)
	r.compare("far", 20, 10*time.Millisecond, slurmResult{2 * time.Second, "default"}, 0, inSeconds)
	r.compare("alone", 20, 10*time.Millisecond, slurmResult{}, 0, inSeconds)
	scaled := func(measure string, tenth, full time.Duration, limit float64) scaling {
		return scalingOf(figure{value: inSeconds(tenth)}, figure{measure, inSeconds(full), limit})
	}
	r.AtScale = []scaling{
		scaled("within", time.Second, 2*time.Second, 2), scaled("over", time.Second, 3*time.Second, 2), scaled("steep", time.Millisecond, 13*time.Millisecond, 2),
	}
	var tables strings.Builder
	r.writeMarkdown(&tables)
	for _, row := range []string{
		"| near | 10 ms | 199 ms (eager) |  | 19.9× | 20× | **no** |",
		"| far | 10 ms | 2 s (default) |  | 200× | 20× | yes |",
		"| alone | 10 ms |  |  |  | 20× |  |",
		"| within | 1 s | 2 s | 2× | 2 s | yes |",
		"| over | 1 s | 3 s | 3× | 2 s | **no** |",
		"| steep | 1 ms | 13 ms | 13× | 2 s | **no** |",
	} {
		if !strings.Contains(tables.String(), row+"\n") {
			t.Errorf("no row %s in\n%s", row, &tables)
		}
	}
}

func TestPercentiles(t *testing.T) {
	var hundred []time.Duration
	for i := range time.Duration(100) {
		hundred = append(hundred, 100-i)
	}
	if median, p99, only := percentile(hundred, 50), percentile(hundred, 99), percentile(hundred[:1], 99); median != 50 || p99 != 99 || only != 100 {
		t.Errorf("got %d, %d and %d", median, p99, only)
	}
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	for args, want := range map[string]string{
		"--tests queue,speed": `there is no test "speed"`,
		"--tests ,":           "names no test",
		"--jobs 0":            "--jobs must be at least 1",
		"queue":               "choose tests with --tests",
		"--allot nowhere":     "run `make build`",
		"--allot main.go --slurm-up nowhere --tests Latency": "--slurm-up= to measure allot alone",
	} {
		if _, err := parse(strings.Fields(args), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
