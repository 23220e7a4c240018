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
func startWorker(freed chan<- *worker, closing <-chan struct{}) (*worker, error) {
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
		ExtraFiles: []*os.File{theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		_ = line.Close()
		return nil, fmt.Errorf("starting a supervisor: %w", err)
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
	s := &spare{worker: w}
	if err := s.makeFolder(dir); err != nil {
		s.discard()
		return nil, fmt.Errorf("starting a supervisor: %w", err)
	}
	return s, nil
}

// makeFolder passes the lock on already held, so that the folder is never unlocked while its supervisor lives.
func (s *spare) makeFolder(dir string) error {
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
	var files furniture
	defer closeAll(files[:])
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
	if files[wakePipe], s.release, err = os.Pipe(); err != nil {
		return err
	}
	_, _, err = s.line.WriteMsgUnix([]byte{readyMark}, rightsTo(files[:]...), nil)
	return err
}

func (s *spare) discard() {
	s.dismiss()
	_ = s.release.Close()
	_ = os.RemoveAll(string(s.folder)) // the next agent empties the folder anyway
}
