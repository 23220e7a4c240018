package supervisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/agent/scratch"
	"allot/cluster"
)

// start is a job on its way to running. Each step fills in a little more.
type start struct {
	spec    Spec
	launch  *protocol.Launch
	tag     tag
	folder  Folder
	scratch scratch.Folder

	account       jobenv.Account
	dir           string
	stdin, stdout *os.File
	handover
	env     jobenv.Env
	command []string
	wrapper []string // the start of command, if that enters an image
}

func newStart(order startOrder) *start {
	return &start{spec: order.Spec, launch: order.Spec.Launch, tag: order.Tag, folder: order.Folder, scratch: order.Spec.scratchFolder(order.Tag)}
}

// steps lead from an order to the script. Nothing that the submitter wrote, such as a path or
// a variable, is used before becomeAccount. A plainScript has the same steps, less those that it does not need.
func (s *start) steps() []func() error {
	return []func() error{
		s.findAccount, s.makeScratch, s.enterCgroup, s.stageIn, s.enterNetwork,
		s.becomeAccount, s.joinNodes,
		s.writeScript, s.enterWorkDir, s.openStreams, s.enterStagedFolder, s.buildEnvironment, s.buildCommand, s.saveSetting, s.becomeScript,
	}
}

// StarterMain is a starter's whole life. It returns an exit code only if it did not become a script.
func StarterMain() int {
	runtime.LockOSThread() // cgroups and namespaces are entered by one thread
	hideDescriptors()
	socket := os.NewFile(socketDescriptor, "socket")
	var order startOrder
	if json.NewDecoder(socket).Decode(&order) != nil {
		return 0 // its supervisor has given up
	}
	if _, err := socket.Write([]byte{loadedMark}); err != nil {
		return 0
	}
	s := newStart(order)
	s.tag.passOn()
	for _, step := range s.steps() {
		if err := step(); err != nil {
			_ = json.NewEncoder(socket).Encode(failure(s.launch.Node(), err)) // the supervisor may have given up
			break
		}
	}
	return 1
}

// hideDescriptors keeps the socket from the job, and any file that whoever started the agent left open.
func hideDescriptors() {
	syscall.CloseOnExec(socketDescriptor)
	entries, _ := os.ReadDir("/dev/fd") // a system without it gives no way to find them
	for _, entry := range entries {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor > socketDescriptor {
			syscall.CloseOnExec(descriptor)
		}
	}
}

// jobFault is a failure to start that another try would meet again, so the job is not requeued.
type jobFault struct {
	action string // "cannot …", with the path
	cause  error
	fault  cluster.Fault
}

func (f *jobFault) Error() string { return f.action + ": " + f.cause.Error() }

func faultf(cause error, format string, args ...any) *jobFault {
	return &jobFault{action: fmt.Sprintf(format, args...), cause: jobenv.Cause(cause)}
}

func failure(node cluster.NodeName, err error) protocol.Outcome {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.Outcome
	}
	if own, ok := errors.AsType[*jobFault](err); ok {
		return protocol.Outcome{Cause: cluster.EndBadLaunch, Fault: faultIn(err), Detail: shorten(fmt.Sprintf("%s on node %s: %v", shorten(own.action, maxDetail/2), node, own.cause), maxDetail)}
	}
	return protocol.Outcome{Cause: cluster.EndNodeFault, Fault: cmp.Or(faultIn(err), cluster.FaultAgent), Detail: shorten(fmt.Sprintf("node %s could not start the job: %v", node, err), maxDetail)}
}

// maxDetail keeps an outcome inside outcomeSpace.
const maxDetail = 2000

func shorten(text string, limit int) string { return text[:min(len(text), limit)] }

func (s *start) findAccount() error { return s.findAccountIn(new(jobenv.Memory)) }

func (s *start) findAccountIn(memory *jobenv.Memory) (err error) {
	s.account, err = memory.For(s.spec.Accounts, s.launch.UnixAccount, time.Now())
	if err != nil && cluster.KindOf(err) != cluster.KindInternal {
		return faultf(err, "cannot run a job for %s", s.launch.Job.User).of(cluster.FaultAccount)
	}
	return err
}

func (s *start) makeScratch() error {
	if err := s.scratch.Create(s.account.UID, s.account.GID); err != nil {
		return fmt.Errorf("it cannot make a scratch folder in %s: %w", s.spec.Scratch, jobenv.Cause(err))
	}
	return nil
}

func (s *start) enterCgroup() error {
	group := s.spec.cgroup(s.tag)
	err := group.Create(s.spec.Limits)
	if err == nil {
		err = group.Join()
	}
	if err != nil {
		return fmt.Errorf("it cannot set the job's limits: %w", err)
	}
	return nil
}

func (s *start) enterNetwork() (err error) {
	if !s.launch.PrivateNetwork {
		return nil
	}
	if s.listeners, err = enterPrivateNetwork(s.spec.Endpoints); err == nil {
		s.network, err = os.Open("/proc/thread-self/ns/net")
	}
	if err != nil {
		return &jobFault{action: "cannot give the job a private network", cause: err, fault: cluster.FaultSetup}
	}
	return nil
}

func (s *start) becomeAccount() error {
	exposeToOOMKiller()
	return s.account.Become()
}

func (s *start) becomeScript() error {
	if err := s.send(); err != nil {
		return err
	}
	for descriptor, file := range []*os.File{s.stdin, s.stdout, s.stderr} {
		if err := unix.Dup2(int(file.Fd()), descriptor); err != nil {
			return err
		}
	}
	argv, env := s.env.Task(s.command)
	err := syscall.Exec(argv[0], argv, env)
	switch {
	case errors.Is(err, syscall.E2BIG):
		err = errors.New("its arguments or environment are too large")
	case errors.Is(err, syscall.EINVAL):
		err = errors.New("an argument or a variable holds a zero byte")
	}
	return faultf(err, "cannot start the script")
}
