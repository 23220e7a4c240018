package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"allot/cluster/sharedtest"
)

// binary is the allot under test, and raceLog is where its processes report data races.
var binary, raceLog string

func TestMain(m *testing.M) {
	if err := runWithBinary(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBinary(m *testing.M) error {
	dir, err := os.MkdirTemp("", "allot-e2e")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, raceLog = filepath.Join(dir, "allot"), filepath.Join(dir, "race")

	if err := build(binary); err != nil {
		return err
	}
	code := m.Run()
	if reports, _ := filepath.Glob(raceLog + ".*"); len(reports) > 0 {
		report, _ := os.ReadFile(reports[0])
		return fmt.Errorf("%d processes of allot reported data races; the first:\n%s", len(reports), report)
	}
	if code != 0 {
		return fmt.Errorf("tests failed with status %d", code)
	}
	return nil
}

// build compiles allot, with the race detector if the tests have it.
func build(path string, flags ...string) error {
	if sharedtest.HasRaceDetector() {
		flags = append(flags, "-race")
	}
	if output, err := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{".."})...).CombinedOutput(); err != nil {
		return fmt.Errorf("build allot: %w\n%s", err, output)
	}
	return nil
}
