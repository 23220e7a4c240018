package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/cluster"
)

const defaultUmask = 0o022

const scriptFile = "script"

func (s *start) spoolPath(name string) string { return filepath.Join(s.scratch.Spool(), name) }

func (s *start) writeScript() error {
	if err := os.WriteFile(s.spoolPath(scriptFile), []byte(s.launch.Script), 0o700); err != nil {
		return fmt.Errorf("it cannot write the script in %s: %w", s.spec.Scratch, jobenv.Cause(err))
	}
	return nil
}

func (s *start) enterWorkDir() error {
	if s.dir = s.account.Expand(s.launch.WorkDir); s.launch.Staging != nil {
		return nil // it runs in scratch, so the node need not see the folder that it was submitted in
	}
	err := checkWorkDir(s.dir)
	if err == nil {
		err = os.Chdir(s.dir)
	}
	if err != nil {
		return s.cannot("enter the working directory", s.dir, err, cluster.FaultFolder)
	}
	return nil
}

func (s *start) buildCommand() error {
	interpreter := interpreterOf(string(s.launch.Script))
	s.command = s.commandFor(interpreter)
	if s.launch.Image != "" {
		return s.enterImage()
	}
	if err := s.checkInterpreter(interpreter); err != nil || !isLoginBash(interpreter) {
		return err
	}
	return s.surviveProfile()
}

// commandFor names the interpreter, where the kernel could find it, so that scratch can be on a noexec mount.
func (s *start) commandFor(interpreter []string) []string {
	return slices.Concat(interpreter, []string{s.spoolPath(scriptFile)}, protocol.Convert[string](s.launch.Args))
}

func checkWorkDir(dir string) error {
	if !filepath.IsAbs(dir) {
		return errors.New("the path must start with / or ~/")
	}
	return unix.Access(dir+"/.", unix.X_OK)
}

func (s *start) umask() uint32 {
	if s.launch.Umask != nil {
		return *s.launch.Umask
	}
	return defaultUmask
}

func (s *start) streamPath(path protocol.Raw) string {
	if path == "" {
		return os.DevNull
	}
	return jobenv.Resolve(s.account.Expand(path), s.dir)
}

func (s *start) openStreams() (err error) {
	syscall.Umask(int(s.umask()))
	if s.stdin, err = jobenv.OpenInput(s.streamPath(s.launch.Stdin)); err != nil {
		return s.cannot("read the input file", s.streamPath(s.launch.Stdin), err, cluster.FaultFile)
	}
	if s.stdout, err = jobenv.OpenOutput(s.streamPath(s.launch.Stdout), s.launch.Append); err != nil {
		return s.cannot("write the output file", s.streamPath(s.launch.Stdout), err, cluster.FaultFile)
	}
	if s.launch.Stderr == "" {
		s.stderr = s.stdout
	} else if s.stderr, err = jobenv.OpenOutput(s.streamPath(s.launch.Stderr), s.launch.Append); err != nil {
		return s.cannot("write the error file", s.streamPath(s.launch.Stderr), err, cluster.FaultFile)
	}
	return nil
}

// ownVariables describe the job, and win over all others.
func (s *start) ownVariables() jobenv.Env {
	own := jobenv.Job(s.launch, s.spec.Host, s.account)
	own["SLURM_SUBMIT_DIR"], own["PWD"], own[tagVariable] = s.account.Expand(s.launch.Job.SubmitDir), s.dir, s.tag.String()
	own["ALLOT_SCRATCH"], own["TMPDIR"], own[jobenv.SpoolVariable] = string(s.scratch), s.scratch.Temp(), s.scratch.Spool()
	return own
}

// buildEnvironment layers the account's variables, the login files', the submitter's and the job's, in that order.
func (s *start) buildEnvironment() error {
	base, own := s.account.Env(), s.ownVariables()
	if s.launch.LoginEnv {
		base = jobenv.Merge(base, s.login(jobenv.Merge(base, own)))
	}
	s.env = jobenv.Merge(base, jobenv.Inherited(s.launch.Env), own)
	s.env.LeadPath(string(s.spec.Host.Bin))
	return nil
}

// interpreterOf reads a "#!" line as Linux does: a program, and at most one argument.
func interpreterOf(text string) []string {
	line, _, _ := strings.Cut(text, "\n")
	line, found := strings.CutPrefix(line, "#!")
	if line = strings.Trim(line, " \t\r"); !found || line == "" {
		return []string{"/bin/sh"}
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}

// programsIn lists an interpreter's program, and the one that it runs if it is env.
func programsIn(interpreter []string) []string {
	if len(interpreter) == 2 && filepath.Base(interpreter[0]) == "env" && !strings.HasPrefix(interpreter[1], "-") && !strings.Contains(interpreter[1], "=") {
		return interpreter
	}
	return interpreter[:1]
}

func (s *start) checkInterpreter(interpreter []string) error {
	for _, name := range programsIn(interpreter) {
		if _, err := s.env.FindProgram(name, s.dir); err != nil {
			return faultf(err, "cannot run the script's interpreter %.300s", name)
		}
	}
	return nil
}
