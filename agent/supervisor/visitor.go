package supervisor

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/agent/terminal"
)

// VisitorName is argv[0] of the process that serves a visitor.
const VisitorName = "allot-terminal"

// A visitor's process reads a startOrder at socketDescriptor, and inherits these too.
const (
	streamDescriptor  = 4
	networkDescriptor = 5
)

// VisitorMain is that process's whole life. Like a starter it confines one thread and gives up root.
// It then starts again with the job's spool folder as its argument, and only then reads what the client sends.
func VisitorMain(args []string) int {
	runtime.LockOSThread()
	var refusal error
	if len(args) == 0 {
		refusal = enterJob()
	}
	conn, err := connAt(streamDescriptor)
	if err != nil {
		return 1
	}
	if refusal != nil {
		terminal.Refuse(conn, fmt.Errorf("cannot enter the job: %w", refusal))
		return 1
	}
	terminal.Serve(conn, args[0], func(pid int) {
		signalAll(findProcesses(func(p process) bool { return p.pid == pid }), syscall.SIGKILL)
	})
	return 0
}

// enterJob returns only if it fails.
func enterJob() error {
	hideDescriptors()
	var order startOrder
	if err := json.NewDecoder(os.NewFile(socketDescriptor, "order")).Decode(&order); err != nil {
		return err
	}
	s := newStart(order)
	s.tag.passOn()
	for _, step := range []func() error{s.findAccount, s.spec.cgroup(s.tag).Join, s.joinNetwork, s.becomeAccount} {
		if err := step(); err != nil {
			return err
		}
	}
	program, err := ownProgram()
	if err != nil {
		return err
	}
	if _, err := unix.FcntlInt(streamDescriptor, unix.F_SETFD, 0); err != nil {
		return err
	}
	env := jobenv.Env{tagVariable: s.tag.String(), "GOMAXPROCS": "2"} // its threads count against the job's limit
	return syscall.Exec(program, []string{VisitorName, s.scratch.Spool()}, env.Pairs())
}

func (s *start) joinNetwork() error {
	if !s.launch.PrivateNetwork {
		return nil
	}
	return joinPrivateNetwork(networkDescriptor)
}

// saveSetting keeps how the script starts, for visitors.
func (s *start) saveSetting() error {
	setting := terminal.Setting{
		Env: protocol.Convert[protocol.Raw](s.env.Pairs()), Own: protocol.Convert[protocol.Raw](s.ownVariables().Pairs()),
		Bin: s.spec.Host.Bin, Dir: protocol.Raw(s.dir), Umask: s.umask(), Wrapper: protocol.Convert[protocol.Raw](s.wrapper),
	}
	if err := setting.Save(s.scratch.Spool()); err != nil {
		return cannotSave("in "+s.scratch.Spool(), err)
	}
	return nil
}
