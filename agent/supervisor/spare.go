package supervisor

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// Name is argv[0] of a supervisor.
const Name = "allot-supervisor"

// worker is a supervisor's process, as its agent sees it.
type worker struct {
	line   *net.UnixConn // takes it a furnished folder, and brings back a byte when it wants another
	exited chan struct{}
}

// spare is a supervisor that waits for a job.
type spare struct {
	*worker
	folder  Folder
	release *os.File // closing it wakes the supervisor
}

// startWorker sends the worker to freed whenever it is done with a job and can take another.
func startWorker(stderr *os.File, freed chan<- *worker, closing <-chan struct{}) (*worker, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	line, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	process := &exec.Cmd{
		Path: program, Args: []string{Name}, Dir: "/", Env: []string{"GOMAXPROCS=1"},
		Stderr: stderr, ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		_ = line.Close()
		return nil, err
	}
	w := &worker{line: line, exited: make(chan struct{})}
	go func() {
		for w.asksForMore() {
			select {
			case freed <- w:
			case <-closing:
				w.dismiss()
			}
		}
		w.dismiss()
		_ = process.Wait() // its folder says how it ended
		close(w.exited)
	}()
	return w, nil
}

func (w *worker) asksForMore() bool {
	_, err := w.line.Read(make([]byte, 1))
	return err == nil
}

func (w *worker) dismiss() { _ = w.line.Close() }

// furnish gives the worker a new spare folder in dir, or dismisses it.
func (w *worker) furnish(dir string) (*spare, error) {
	s, err := newSpare(dir, func(*os.File) (*worker, error) { return w, nil })
	if err != nil {
		w.dismiss()
	}
	return s, err
}

// newSpare makes a folder in dir, for a worker that may be started with that folder's stderr.
func newSpare(dir string, occupant func(stderr *os.File) (*worker, error)) (*spare, error) {
	var s spare
	var files furniture
	defer closeAll(files[:])
	err := s.makeFolder(dir, &files)
	if err == nil {
		s.worker, err = occupant(files[ownStderr])
	}
	if err == nil {
		_, _, err = s.line.WriteMsgUnix([]byte{readyMark}, rightsTo(files[:]...), nil)
	}
	if err != nil {
		s.discard()
		return nil, fmt.Errorf("starting a supervisor: %w", err)
	}
	return &s, nil
}

// makeFolder takes the lock that is passed on, so that the folder is never unlocked before its supervisor lets go.
func (s *spare) makeFolder(dir string, files *furniture) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path, err := os.MkdirTemp(dir, "spare-")
	if err != nil {
		return err
	}
	s.folder = Folder(path)
	if err := syscall.Mkfifo(s.folder.path(ordersFile), 0o600); err != nil {
		return fmt.Errorf("making a named pipe in %s: %w", s.folder, err)
	}
	if files[folderItself], err = os.Open(path); err != nil {
		return err
	}
	for i, name := range map[int]string{heldLock: lockFile, ordersPipe: ordersFile, ownStderr: stderrFile} {
		// Without O_NONBLOCK, closing the pipe would not end the supervisor's read of it.
		if files[i], err = os.OpenFile(s.folder.path(name), os.O_RDWR|os.O_CREATE|syscall.O_NONBLOCK, 0o600); err != nil {
			return err
		}
	}
	if err := syscall.Flock(int(files[heldLock].Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", files[heldLock].Name(), err)
	}
	files[wakePipe], s.release, err = os.Pipe()
	return err
}

func (s *spare) discard() {
	if s.worker != nil {
		s.dismiss()
	}
	_ = s.release.Close()
	_ = os.RemoveAll(string(s.folder)) // the next agent empties the folder anyway
}
