// Package compat lets tests hold this version to what earlier releases promised.
//
// Whatever a release promised is turned into facts, one a line. A later version may add to them, and may lose none.
// `make record-release` writes a release's folder in testdata.
package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Facts is lines that must stay true.
type Facts []string

// Add appends one, made of some words.
func (f *Facts) Add(words ...any) { *f = append(*f, strings.TrimSpace(fmt.Sprintln(words...))) }

// MissingFrom returns those that now lacks. One that is there twice is needed twice.
func (f Facts) MissingFrom(now Facts) (missing Facts) {
	left := map[string]int{}
	for _, fact := range now {
		left[fact]++
	}
	for _, fact := range f {
		if left[fact]--; left[fact] < 0 {
			missing = append(missing, fact)
		}
	}
	return missing
}

func (f Facts) distinct() Facts { return slices.Compact(slices.Sorted(slices.Values(f))) }

// Release is the folder of one release's records.
type Release string

// testdata is found from the folder of any package below cmd/allot, which is where its tests run.
func testdata() string {
	dir, _ := os.Getwd() // without it, no file is found
	for dir != filepath.Dir(dir) && filepath.Base(filepath.Dir(dir)) != "cmd" {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, "compat", "testdata")
}

// Recording returns the release that `make record-release` is writing, if it is.
func Recording() (Release, bool) {
	dir := os.Getenv("ALLOT_RECORD_RELEASE")
	return Release(dir), dir != ""
}

// ForEachRelease runs a test against every recorded release, or against the one being recorded alone.
func ForEachRelease(t *testing.T, test func(*testing.T, Release)) {
	t.Helper()
	if r, recording := Recording(); recording {
		test(t, r)
		return
	}
	dirs, _ := filepath.Glob(filepath.Join(testdata(), "v*")) // the pattern is well formed
	if len(dirs) == 0 {
		t.Fatal("no release has been recorded: run `make record-release`")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, Release(dir)) })
	}
}

// Path returns where one of the release's files is.
func (r Release) Path(name string) string { return filepath.Join(string(r), name) }

// File returns what the release recorded under a name. While it is being recorded, that becomes now.
func (r Release) File(t *testing.T, name string, now []byte) []byte {
	t.Helper()
	if _, recording := Recording(); recording {
		if err := os.WriteFile(r.Path(name), now, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	then, err := os.ReadFile(r.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	return then
}

// Hold fails a test unless the facts that the release recorded under a name are all among now's.
func (r Release) Hold(t *testing.T, name string, now Facts) {
	t.Helper()
	now = now.distinct()
	then := r.File(t, name, []byte(strings.Join(now, "\n")+"\n"))
	Report(t, Facts(strings.Split(strings.TrimSpace(string(then)), "\n")).MissingFrom(now))
}

// Report fails a test for the broken facts, less those that testdata/waived.txt gives up on purpose.
func Report(t *testing.T, broken Facts) {
	t.Helper()
	waived, err := os.ReadFile(filepath.Join(testdata(), "waived.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(waived)) {
		if start := strings.TrimSpace(line); start != "" && start[0] != '#' {
			broken = slices.DeleteFunc(broken, func(fact string) bool { return strings.HasPrefix(fact, start) })
		}
	}
	const mostShown = 20
	for _, fact := range broken[:min(len(broken), mostShown)] {
		t.Errorf("no longer true: %.300s", fact)
	}
	if len(broken) > mostShown {
		t.Errorf("and %d more", len(broken)-mostShown)
	}
}
