package supervisor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"allot/agent/jobenv"
	"allot/agent/protocol"
)

// StarterName is argv[0] of a starter.
const StarterName = "allot-starter"

// A starter finds its socket at this descriptor. It reads a startOrder there. It answers with loadedMark, later with
// readyMark and the handover's files, and then with nothing if it became the script. A failure is an Outcome.
// A plainScript's child needs no order, and its only failure is declineMark.
const (
	socketDescriptor = 3
	loadedMark       = '.'
	readyMark        = '!'
	declineMark      = '?'
)

// startOrder is what a starter is told.
type startOrder struct {
	Spec   Spec   `json:"spec"`
	Tag    tag    `json:"tag"`
	Folder Folder `json:"folder"`
}

// starter is a supervisor's child that confines itself, gives up root, and becomes the job's script.
// The supervisor keeps the agent's account, so the job can neither signal it nor reach its folder.
type starter struct {
	pid    int
	socket *net.UnixConn
}

// handover is what a starter leaves with its supervisor.
type handover struct {
	stderr    *os.File
	network   *os.File   // the job's private one, if it has one
	listeners []*os.File // in that network
	plain     bool       // the child was a plainScript's
}

// errStarterGone is a starter's end without a word.
var errStarterGone = errors.New("the job was killed before its script could start")

// errDeclined says that a script has not started, and that a starter should try.
var errDeclined = errors.New("the job needs a starter")

// refusal is a starter's own account of why the script did not start.
type refusal struct{ protocol.Outcome }

func (r *refusal) Error() string { return r.Detail }

// startScript returns once the script runs, or has failed to. The id is of the child that became it or tried, or 0.
// When ctx ends it returns soon, and a script that has not yet started never does.
func startScript(ctx context.Context, order startOrder, accounts *jobenv.Memory) (pid int, _ handover, _ error) {
	if s := newStart(order); s.isPlain() {
		if pid, files, err := s.forkPlain(ctx, accounts); !errors.Is(err, errDeclined) {
			files.plain = true
			return pid, files, err
		}
	}
	child, err := newStarter(execStarter)
	if err != nil {
		return 0, handover{}, fmt.Errorf("starting a starter: %w", err)
	}
	if !child.takes(ctx, order) { // nothing of the job's has run, so that is the node's fault
		return child.pid, handover{}, errors.New(strings.TrimSuffix("its starter did not load: "+order.Folder.complaint(), ": "))
	}
	files, err := child.await(ctx)
	return child.pid, files, err
}

func newStarter(spawn func(socket *os.File) (pid int, _ error)) (*starter, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	pid, err := spawn(theirs)
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	return &starter{pid: pid, socket: ours}, nil
}

func execStarter(socket *os.File) (int, error) {
	program, err := ownProgram()
	if err != nil {
		return 0, err
	}
	// Its own process group keeps a script's "kill 0" away from the supervisor.
	nothing := os.Stdout.Fd()
	return syscall.ForkExec(program, []string{StarterName}, &syscall.ProcAttr{
		Dir: "/", Env: os.Environ(), Files: []uintptr{nothing, nothing, os.Stderr.Fd(), socket.Fd()}, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
}

// takes reports whether the starter has read its order.
func (s *starter) takes(ctx context.Context, order startOrder) bool {
	defer context.AfterFunc(ctx, s.cutOff)()
	err := json.NewEncoder(s.socket).Encode(order)
	if err == nil {
		_, err = s.socket.Read(make([]byte, 1))
	}
	return err == nil
}

// await returns once the starter has become the script, or has failed to.
func (s *starter) await(ctx context.Context) (handover, error) {
	defer s.socket.Close()
	defer context.AfterFunc(ctx, s.cutOff)()
	mark, files, err := receiveFiles(s.socket, 2+MaxEndpoints)
	if err != nil {
		return handover{}, errStarterGone
	}
	rest, _ := io.ReadAll(s.socket) // it ends when the starter does, or becomes the script
	if answer := bytes.TrimPrefix(append([]byte{mark}, rest...), []byte{readyMark}); len(answer) > 0 {
		closeAll(files)
		return handover{}, failureIn(answer)
	}
	switch len(files) {
	case 0:
		return handover{}, errors.New("its starter handed over no files")
	case 1:
		return handover{stderr: files[0]}, nil
	}
	return handover{stderr: files[0], network: files[1], listeners: files[2:]}, nil
}

func failureIn(answer []byte) error {
	var refused refusal
	if answer[0] == declineMark {
		return errDeclined
	} else if json.Unmarshal(answer, &refused.Outcome) != nil {
		return errStarterGone
	}
	return &refused
}

// cutOff makes await return at once. A starter that has not yet handed over can no longer, so its script never starts.
func (s *starter) cutOff() {
	_, _ = s.socket.CloseRead(), s.socket.CloseWrite() // await may have closed it
}

// send is the starter's side of await.
func (h handover) send() error {
	files := []*os.File{h.stderr}
	if h.network != nil {
		files = append(files, h.network)
	}
	return syscall.Sendmsg(socketDescriptor, []byte{readyMark}, rightsTo(append(files, h.listeners...)...), nil, 0)
}
