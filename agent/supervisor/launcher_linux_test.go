package supervisor

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"allot/agent/hooks"
	"allot/agent/protocol"
	"allot/cluster"
)

// lone is one supervisor, whose agent the test plays.
type lone struct {
	t      *testing.T
	home   string
	freed  chan *worker
	worker *worker
	lastID cluster.AttemptID
}

func newLone(t *testing.T) *lone {
	l := &lone{t: t, home: t.TempDir(), freed: make(chan *worker)}
	var err error
	l.worker, err = startWorker(os.Stderr, l.freed, t.Context().Done())
	must(t, err)
	t.Cleanup(l.worker.dismiss)
	return l
}

func (l *lone) launch(spec Spec) Folder {
	s, err := l.worker.furnish(filepath.Join(l.home, "spares"))
	must(l.t, err)
	launcher := &Launcher{spares: make(chan *spare, 1)}
	launcher.spares <- s
	l.lastID++
	folder := FolderOf(l.home, l.lastID)
	must(l.t, launcher.Launch(folder, &spec))
	return folder
}

func (l *lone) asksForMore() bool {
	select {
	case <-l.freed:
		return true
	case <-l.worker.exited:
		return false
	}
}

func TestOneSupervisorRunsJobAfterJobAndKeepsNothing(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	var pid string
	var firstFiles int
	var previous Folder
	for i := range 20 {
		spec := specIn(l.home, fmt.Sprintf(`echo $PPID "$MINE$THEIRS"; (sleep 300 &); exit %d`, i))
		spec.Launch.Env = []protocol.Raw{protocol.Raw([]string{"MINE=", "THEIRS="}[i%2] + strconv.Itoa(i))}
		folder := l.launch(spec)
		if previous != "" {
			must(t, previous.Send(Order{Kill: true})) // a late order is for nobody
		}
		outcome := folder.Wait()
		if !l.asksForMore() {
			t.Fatalf("the supervisor ended after job %d: %+v", i, outcome)
		}
		parent, variables, _ := strings.Cut(strings.TrimSpace(outputIn(l.home)), " ")
		files, err := os.ReadDir("/proc/" + parent + "/fd")
		must(t, err)
		if previous = folder; i == 0 {
			pid, firstFiles = parent, len(files)
		}
		if outcome.Cause != cluster.EndExited || *outcome.ExitCode != i || outcome.Attempt != l.lastID || parent != pid || variables != strconv.Itoa(i) {
			t.Fatalf("job %d under %s, after one under %s, saw %q and ended as %+v", i, parent, pid, variables, outcome)
		}
		if left := findProcesses(func(p process) bool { return strconv.Itoa(p.parent) == pid }); len(left) > 0 || len(files) > firstFiles+2 {
			t.Fatalf("after job %d the supervisor has the children %v, and %d files where it had %d", i, left, len(files), firstFiles)
		}
	}
}

func TestASupervisorThatMayHoldSomethingOfItsJobEnds(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*Spec){
		"a starter":   func(s *Spec) { s.Launch.Stdout = "~/new/out" },
		"a bad start": func(s *Spec) { s.Launch.WorkDir = "/nowhere" },
		"an epilog":   func(s *Spec) { s.Scripts = hooks.Around{Epilog: hooks.Script{Path: "/bin/true"}} },
		"a new weight": func(s *Spec) {
			s.Launch.Script += "; until [ ! -e /proc/self/autogroup ] || echo 5 >/proc/self/autogroup; do sleep .1; done; [ -e /proc/self/autogroup ] || kill $PPID"
		},
		"a stop": func(s *Spec) { s.Launch.Script += "; kill $PPID; sleep 300" },
	} {
		l := newLone(t)
		spec := specIn(l.home, "true")
		change(&spec)
		if outcome := l.launch(spec).Wait(); l.asksForMore() {
			t.Errorf("after %s, which ended as %+v, the supervisor wants another job", name, outcome)
		}
	}
}

// The kill comes at another point of the start each time.
func TestAStopDuringTheStartLeavesNothing(t *testing.T) {
	t.Parallel()
	for i := range 30 {
		l := newLone(t)
		spec := specIn(l.home, "exec sleep 300")
		if i%2 == 1 { // the fork declines, and a starter follows it
			spec.Launch.Stdout = "~/new/out"
		}
		folder := l.launch(spec)
		for i%3 > 0 && !folder.started() {
			runtime.Gosched()
		}
		must(t, folder.Send(Order{Kill: true}))
		outcome := folder.Wait()
		spec, err := folder.Spec()
		must(t, err)
		scratch, _ := spec.Scratch.Leftovers(nil)
		if left := findProcesses(folder.tag(spec).carriedBy); outcome.Cause != cluster.EndKilled || len(left)+len(scratch) > 0 {
			t.Fatalf("ended as %+v, and left %v and %v", outcome, left, scratch)
		}
	}
}

func TestAStarterThatCannotLoadIsTheNodesFault(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	l.launch(specIn(l.home, "echo $PPID")).Wait()
	pid, err := strconv.Atoi(strings.TrimSpace(outputIn(l.home)))
	if err != nil || !l.asksForMore() {
		t.Fatalf("the first job wrote %q", outputIn(l.home))
	}
	must(t, unix.Prlimit(pid, unix.RLIMIT_STACK, &unix.Rlimit{Cur: 4096, Max: 4096}, nil))
	spec := specIn(l.home, "true")
	spec.Launch.LoginEnv = true
	if outcome := l.launch(spec).Wait(); outcome.Cause != cluster.EndNodeFault || !strings.Contains(outcome.Detail, "starter") {
		t.Errorf("ended as %+v", outcome)
	}
}

func TestANamedPipeIsOpenedOnce(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	path := filepath.Join(l.home, "out")
	must(t, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	must(t, err)
	defer pipe.Close()
	opens, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	must(t, err)
	defer unix.Close(opens)
	_, err = unix.InotifyAddWatch(opens, path, unix.IN_OPEN|unix.IN_CLOSE) // closes keep two opens from being merged
	must(t, err)
	spec := specIn(l.home, "echo through")
	spec.Launch.Stderr = "~/new/errors"
	l.launch(spec).Wait()
	size, err := unix.Read(opens, make([]byte, 1024))
	if text, _ := io.ReadAll(pipe); err != nil || size != 2*unix.SizeofInotifyEvent || string(text) != "through\n" {
		t.Errorf("read %q, after %d opens and closes (%v)", text, size/unix.SizeofInotifyEvent, err)
	}
}

func TestSparesBeyondTheFewAreLetGo(t *testing.T) {
	t.Parallel()
	l := &Launcher{dir: t.TempDir(), spares: make(chan *spare, 5)}
	var all []*spare
	for range 6 {
		s, err := l.startSpare()
		l.shelve(s, err)
		must(t, err)
		t.Cleanup(s.discard)
		all = append(all, s)
	}
	<-all[5].exited // there was no room for it
	for _, want := range []int{3, minSpares, minSpares} {
		l.retireHalf()
		if folders, _ := os.ReadDir(l.dir); len(l.spares) != want || len(folders) != want {
			t.Fatalf("%d spares in %d folders, want %d", len(l.spares), len(folders), want)
		}
	}
	for _, s := range all[:3] {
		<-s.exited
	}
}
