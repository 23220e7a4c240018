package supervisor

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Name is argv[0] of a supervisor.
const Name = "allot-supervisor"

// refillDelay keeps the start of a new spare from competing with the job that took the last one.
const refillDelay = 10 * time.Millisecond

// Launcher keeps supervisors started ahead of their jobs.
type Launcher struct {
	dir     string
	spares  chan *spare
	closing chan struct{}
}

// spare is a supervisor that waits for a job.
type spare struct {
	folder  Folder
	release *os.File // closing it wakes the supervisor
	exited  chan struct{}
}

// NewLauncher keeps its spares in dir, which it empties. Dir must be on the same file system as the spools.
func NewLauncher(dir string) (*Launcher, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	l := &Launcher{dir: dir, spares: make(chan *spare, 1), closing: make(chan struct{})}
	first, err := l.startSpare()
	if err != nil {
		return nil, err
	}
	l.spares <- first
	go l.refill()
	return l, nil
}

// Launch hands an attempt to a supervisor, in a folder that must not exist yet. After an error nothing runs.
func (l *Launcher) Launch(folder Folder, spec Spec) error {
	spec.Seed = rand.Uint64()
	data, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	s, err := l.take()
	if err != nil {
		return err
	}
	if err = os.WriteFile(s.folder.path(specFile), data, 0o600); err == nil {
		err = os.Rename(string(s.folder), string(folder))
	}
	if err != nil {
		s.discard()
		return err
	}
	_ = s.release.Close() // a pipe has nothing to flush
	return nil
}

// Close ends the spares. Supervisors that have a job carry on.
func (l *Launcher) Close() {
	close(l.closing)
	for s := range l.spares {
		s.discard()
	}
}

func (l *Launcher) take() (*spare, error) {
	for {
		select {
		case s := <-l.spares:
			select {
			case <-s.exited:
				s.discard()
			default:
				return s, nil
			}
		default:
			return l.startSpare()
		}
	}
}

func (l *Launcher) refill() {
	defer close(l.spares)
	for pause := refillDelay; ; {
		select {
		case <-l.closing:
			return
		case <-time.After(pause):
		}
		s, err := l.startSpare()
		if err != nil { // the next Launch meets the same error, and reports it
			pause = time.Second
			continue
		}
		pause = refillDelay
		select {
		case l.spares <- s:
		case <-l.closing:
			s.discard()
			return
		}
	}
}

func (l *Launcher) startSpare() (*spare, error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.dir, "spare-")
	if err != nil {
		return nil, err
	}
	s := &spare{folder: Folder(dir), exited: make(chan struct{})}
	if err := s.start(); err != nil {
		_ = os.RemoveAll(dir) // the next agent empties the folder anyway
		return nil, fmt.Errorf("starting a supervisor: %w", err)
	}
	return s, nil
}

// start passes the lock on already held, so that the folder is never unlocked while its supervisor lives.
func (s *spare) start() error {
	program, err := ownProgram()
	if err != nil {
		return err
	}
	if err := syscall.Mkfifo(s.folder.path(ordersFile), 0o600); err != nil {
		return fmt.Errorf("making a named pipe in %s: %w", s.folder, err)
	}
	var files [3]*os.File
	for i, name := range []string{lockFile, ordersFile, stderrFile} {
		if files[i], err = os.OpenFile(s.folder.path(name), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
			return err
		}
		defer files[i].Close()
	}
	if err := syscall.Flock(int(files[0].Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", files[0].Name(), err)
	}
	waiting, release, err := os.Pipe()
	if err != nil {
		return err
	}
	defer waiting.Close()
	process := &exec.Cmd{
		Path: program, Args: []string{Name}, Dir: string(s.folder), Env: []string{"GOMAXPROCS=1"},
		Stdin: waiting, Stderr: files[2], ExtraFiles: files[:2], SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		_ = release.Close()
		return err
	}
	s.release = release
	go func() {
		_ = process.Wait() // the folder says how it ended
		close(s.exited)
	}()
	return nil
}

func (s *spare) discard() {
	_ = s.release.Close()
	_ = os.RemoveAll(string(s.folder)) // the next agent empties the folder anyway
}
