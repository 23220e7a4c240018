package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// patience bounds any one wait. Slurm's slowest profile takes five minutes over a thousand jobs.
const patience = 15 * time.Minute

// folder is where one test's commands run, with the little environment that they get.
type folder struct {
	path string
	env  []string
}

// inFolder hands use a new folder, and removes it.
func inFolder(use func(folder) error) error {
	path, err := os.MkdirTemp("", "allot-bench")
	if err != nil {
		return err
	}
	if err = os.Chmod(path, 0o755); err == nil { // Slurm's daemons are not all root
		err = use(folder{path, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + path}})
	}
	return errors.Join(err, os.RemoveAll(path))
}

func (f folder) file(name string) string { return filepath.Join(f.path, name) }

// run returns the standard output of a command that has to succeed.
func (f folder) run(ctx context.Context, argv ...string) (string, error) {
	var problems bytes.Buffer
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stderr = f.path, f.env, &problems
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &problems)
	}
	return strings.TrimSpace(string(output)), nil
}

// daemon is a process that runs until it is stopped.
type daemon struct {
	*os.Process
	log    string
	exited chan struct{}
}

func (f folder) start(name string, argv ...string) (*daemon, error) {
	log, err := os.Create(f.file(name + ".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = f.path, f.env, log, log
	if err := command.Start(); err != nil {
		return nil, err
	}
	d := &daemon{command.Process, log.Name(), make(chan struct{})}
	go func() {
		_ = command.Wait() // its log says why
		close(d.exited)
	}()
	return d, nil
}

func (d *daemon) stop() {
	_ = d.Signal(syscall.SIGTERM) // it may have ended
	defer time.AfterFunc(time.Minute, func() { _ = d.Kill() }).Stop()
	<-d.exited
}

// checkAlive gives the end of the log of a daemon that has exited.
func (d *daemon) checkAlive() error {
	select {
	case <-d.exited:
		log, _ := os.ReadFile(d.log) // only for the message
		return fmt.Errorf("a process ended early; from its %s:\n%s", filepath.Base(d.log), log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

// peakMemory is the most that the process has had resident, in bytes.
func (d *daemon) peakMemory() (float64, error) {
	text, err := fieldOf(fmt.Sprintf("/proc/%d/status", d.Pid), `VmHWM:\s*(\d+) kB`)
	if err != nil {
		return 0, err
	}
	kib, err := strconv.ParseFloat(text, 64)
	return kib * 1024, err
}

func fieldOf(file, pattern string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		return "", fmt.Errorf("%s has nothing like %s", file, pattern)
	}
	return string(found[1]), nil
}

func (b *bench) describeMachine(ctx context.Context) (machine, error) {
	m := machine{Cores: runtime.NumCPU(), Processor: runtime.GOARCH}
	if model, err := fieldOf("/proc/cpuinfo", `model name\s*: (.*)`); err == nil { // not every kind of processor has one
		m.Processor = model
	}
	load, err := fieldOf("/proc/loadavg", `(\S+)`)
	if err != nil {
		return m, fmt.Errorf("the benchmark needs Linux: %w", err)
	}
	if m.Load, err = strconv.ParseFloat(load, 64); err != nil {
		return m, err
	}
	version, err := folder{}.run(ctx, b.allot, "--version")
	m.Allot = strings.Replace(version, " version", "", 1)
	return m, err
}

// await asks at intervals until a condition holds.
func await(ctx context.Context, what string, every time.Duration, holds func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if done, err := holds(); done || err != nil {
			return err
		}
		if err := pause(ctx, every); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// inParallel calls do with each number below count, so many at a time, until one fails.
func inParallel(ctx context.Context, count, atOnce int, do func(i int) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for n := int(taken.Add(1)); n <= count && ctx.Err() == nil; n = int(taken.Add(1)) {
				if err := do(n - 1); err != nil {
					fail(err)
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func timed(do func() error) (time.Duration, error) {
	began := time.Now()
	err := do()
	return time.Since(began), err
}
