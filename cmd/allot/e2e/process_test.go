package e2e

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is reached only when a test fails.
const patience = 90 * time.Second

// eventually waits for a condition.
func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// isolatedEnv is an environment that shares no settings with the person who runs the tests.
func isolatedEnv(home string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GORACE=atexit_sleep_ms=0 log_path=" + raceLog}
}

// transcript collects a process's output while a test reads it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *transcript) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a server or an agent. It is stopped when its test ends.
type process struct {
	t       testing.TB
	home    string
	program string // if it is not binary
	args    []string
	env     []string // besides isolatedEnv
	command *exec.Cmd
	output  *transcript // of the latest start
	exited  chan struct{}
}

func startProcess(t testing.TB, home string, args ...string) *process {
	t.Helper()
	p := &process{t: t, home: home, args: args}
	p.run()
	return p
}

// run starts the process for the first time.
func (p *process) run() {
	p.t.Helper()
	p.start()
	p.t.Cleanup(func() {
		p.signal(syscall.SIGTERM)
		if p.t.Failed() {
			p.t.Logf("allot %s:\n%s", strings.Join(p.args, " "), p.output)
		}
	})
}

// start runs the process, or runs it again after kill.
func (p *process) start() {
	p.t.Helper()
	command, exited := exec.Command(cmp.Or(p.program, binary), p.args...), make(chan struct{})
	p.command, p.exited, p.output = command, exited, &transcript{}
	command.Dir, command.Env, command.Stdout, command.Stderr = p.home, append(isolatedEnv(p.home), p.env...), p.output, p.output
	if err := command.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // tests read ProcessState
		close(exited)
	}()
}

// kill ends the process with SIGKILL, as a crash would.
func (p *process) kill() { p.signal(syscall.SIGKILL) }

func (p *process) signal(signal syscall.Signal) {
	_ = p.command.Process.Signal(signal) // it may have ended already
	select {
	case <-p.exited:
	case <-time.After(patience):
		_ = p.command.Process.Kill()
		p.t.Errorf("allot %s did not end on %v", p.args[0], signal)
	}
}

// awaitOutput waits until the process has printed some text.
func (p *process) awaitOutput(text string) {
	p.t.Helper()
	eventually(p.t, "allot "+p.args[0]+" to print "+text, func() bool {
		select {
		case <-p.exited:
			p.t.Fatalf("allot %s ended:\n%s", p.args[0], p.output)
		default:
		}
		return strings.Contains(p.output.String(), text)
	})
}
