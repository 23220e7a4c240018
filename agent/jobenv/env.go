// Package jobenv builds the environment that a job's processes start in.
package jobenv

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Env is environment variables by name.
type Env map[string]string

// Parse reads NAME=value pairs. A later one wins.
func Parse[T ~string](pairs []T) Env {
	env := make(Env, len(pairs))
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(string(pair), "="); ok && name != "" {
			env[name] = value
		}
	}
	return env
}

// Merge returns the layers as one. A later one wins.
func Merge(layers ...Env) Env {
	env := Env{}
	for _, layer := range layers {
		maps.Copy(env, layer)
	}
	return env
}

// Pairs lists NAME=value in order.
func (e Env) Pairs() []string {
	pairs := make([]string, 0, len(e))
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// Drop removes the variables whose names start with any of the prefixes.
func (e Env) Drop(prefixes ...string) {
	maps.DeleteFunc(e, func(name, _ string) bool { return HasPrefix(name, prefixes...) })
}

// LeadPath makes a folder the first on PATH.
func (e Env) LeadPath(folder string) {
	if !strings.HasPrefix(e["PATH"], folder+":") {
		e["PATH"] = strings.TrimSuffix(folder+":"+e["PATH"], ":")
	}
}

// HasPrefix reports whether a name starts with any of the prefixes.
func HasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// ErrNotOnPath is FindProgram's error for a bare name that no folder on PATH has.
var ErrNotOnPath = errors.New("not found on PATH")

// FindProgram looks for a program as a process with this environment would from dir.
// Unlike exec.LookPath it does not use this process's own PATH.
func (e Env) FindProgram(name, dir string) (string, error) {
	paths := e.Candidates(name, dir)
	if strings.Contains(name, "/") {
		return paths[0], CheckProgram(paths[0])
	}
	for _, path := range paths {
		if CheckProgram(path) == nil {
			return path, nil
		}
	}
	return "", ErrNotOnPath
}

// Candidates lists where FindProgram looks. It touches no file.
func (e Env) Candidates(name, dir string) (paths []string) {
	if strings.Contains(name, "/") {
		return []string{Resolve(name, dir)}
	}
	for folder := range strings.SplitSeq(e["PATH"], ":") {
		paths = append(paths, Resolve(filepath.Join(folder, name), dir))
	}
	return paths
}

// CheckProgram says why a file cannot be run, if it cannot.
func CheckProgram(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return syscall.EISDIR
	}
	return unix.Access(path, unix.X_OK)
}

// Resolve returns a path as it reads from dir. It does not tidy "..", which may follow a link.
func Resolve(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// Cause strips an error of its path and operation, for a message that names them itself.
func Cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// Task returns the arguments and environment that run a command with SLURM_TASK_PID set to its own id.
// Go cannot change the environment between fork and exec, so a shell does it and then becomes the command.
func (e Env) Task(command []string) (argv, pairs []string) {
	// A shell may drop variables that it cannot name, such as bash's exported functions: env puts them back.
	var odd []string
	for _, pair := range e.Pairs() {
		if name, _, _ := strings.Cut(pair, "="); isShellName(name) {
			pairs = append(pairs, pair)
		} else {
			odd = append(odd, pair)
		}
	}
	argv = []string{"/bin/sh", "-c", `export SLURM_TASK_PID=$$; exec "$@"`, "allot"}
	switch {
	case len(odd) == 0:
		return append(argv, command...), pairs
	case strings.Contains(command[0], "="): // env would take it for a variable, so an idle nice goes between
		return slices.Concat(argv, []string{"/usr/bin/env", "--"}, odd, []string{"nice", "-n0", "--"}, command), pairs
	}
	return slices.Concat(argv, []string{"/usr/bin/env", "--"}, odd, command), pairs
}

func isShellName(name string) bool {
	for i, c := range name {
		letter := c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return true
}
