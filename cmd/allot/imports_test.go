package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "allot/"

// rooms says what each room may import besides cluster and its own sub-packages.
// A package belongs to the longest room that its path starts with.
var rooms = map[string][]string{
	"cluster":       {},
	"store":         {},
	"queue/sched":   {},
	"queue/sbatch":  {},
	"queue/sim":     {"queue/sched"},
	"queue":         {"queue/sched", "store", "agent/hub"},
	"queue/slurm":   {"queue", "queue/sched", "store", "agent/hub"},
	"portal":        {"store", "queue/sbatch", "queue/sim", "portal/outbox"},
	"portal/outbox": {"store"},
	"handlers":      {"portal", "views", "static", "agent/hub"},
	"views":         {"portal"},
	"static":        {},
	"agent":         {"agent/hub"},
	"agent/hub":     {"agent"},
}

// homes keeps a library, or the means to do I/O, in the rooms whose job it is.
var homes = map[string][]string{
	"github.com/labstack/echo":      {"handlers"},
	"github.com/danielgtaylor/huma": {"handlers"},
	"github.com/NVIDIA/go-nvml":     {"agent"},
	"github.com/mattn/go-sqlite3":   {"store"},
	"database/sql":                  {"store"},
	"net/http":                      {"handlers", "static", "agent", "agent/hub", "portal/outbox"},
}

var pureRooms = []string{"cluster", "queue/sched", "queue/sbatch", "queue/sim"}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func roomOf(path string) (room string) {
	for candidate := range rooms {
		if within(path, candidate) && len(candidate) > len(room) {
			room = candidate
		}
	}
	return room
}

// objection says why a package may not import another, or nothing if it may.
func objection(importer, imported string) string {
	room := roomOf(importer)
	if ours, isOurs := strings.CutPrefix(imported, module); isOurs {
		target := roomOf(ours)
		switch {
		case importer == "cluster":
			return "cluster imports nothing of ours"
		case target != room && target != "cluster" && !slices.Contains(rooms[room], target):
			return "that room is closed to " + room
		}
		return ""
	}
	for library, allowed := range homes {
		if within(imported, library) && !slices.Contains(allowed, room) {
			return "it belongs in " + strings.Join(allowed, ", ")
		}
	}
	if slices.Contains(pureRooms, room) && (within(imported, "os") || imported == "net") && importer != "cluster/sharedtest" {
		return room + " does no I/O"
	}
	return ""
}

func TestImportsStayInTheirRooms(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		for part := range strings.SplitSeq(importer, "/") {
			if part == "util" || part == "common" || part == "models" {
				t.Errorf("%s: name the package for its job", importer)
			}
		}
		if within(importer, "cmd") {
			continue
		}
		if seen[roomOf(importer)] = true; roomOf(importer) == "" {
			t.Errorf("%s is in no room", importer)
		}
		for _, imported := range paths[1:] {
			if why := objection(importer, imported); why != "" {
				t.Errorf("%s imports %s: %s", importer, imported, why)
			}
		}
	}
	for room := range rooms {
		if !seen[room] {
			t.Errorf("the room %s has no package", room)
		}
	}
}

func TestTheRulesRefuseWhatTheyShould(t *testing.T) {
	for _, pair := range [][2]string{
		{"handlers/pages", "allot/store"}, {"agent/supervisor", "allot/portal"}, {"cluster", "allot/cluster/site"},
		{"portal", "allot/queue"}, {"queue/sched", "os"}, {"views/kit", "github.com/labstack/echo/v4"}, {"store", "allot/cmd/allot/client"},
	} {
		if objection(pair[0], pair[1]) == "" {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}

func TestPureRoomsReadNoClock(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", "{{$dir := .Dir}}{{range .GoFiles}}{{$dir}}/{{.}}\n{{end}}",
		module+"cluster/...", module+"queue/sched/...", module+"queue/sbatch/...", module+"queue/sim/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(listing), "\n\n", "\n")) {
		source, err := os.ReadFile(strings.TrimSpace(line))
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range []string{"time.Now(", "time.Since(", "time.Until("} {
			if strings.Contains(string(source), call) {
				t.Errorf("%s calls %s)", strings.TrimSpace(line), call)
			}
		}
	}
}
