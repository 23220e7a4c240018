package supervisor

import (
	"context"
	"errors"
	"path/filepath"

	"allot/agent/jobenv"
	"allot/agent/terminal"
)

// plainScript is a job that needs only system calls between a fork and its script, and so no starter.
type plainScript struct {
	tag         tag
	cgroupDoors []string
	account     jobenv.Account

	umask                      uint32
	dir, stdin, stdout, stderr string
	append                     bool

	candidates   []string // where the program of a "#!/usr/bin/env" line may be
	command, env []string
}

// isPlain leaves out every job that has programs to run, or others to wait for, before its script.
func (s *start) isPlain() bool {
	launch, interpreter := s.launch, interpreterOf(string(s.launch.Script))
	return canFork && !s.spec.Joins && len(launch.Shares) == 1 &&
		launch.Staging == nil && !launch.PrivateNetwork && !launch.LoginEnv && launch.Image == "" &&
		filepath.IsAbs(interpreter[0]) && !isLoginBash(interpreter)
}

// forkPlain returns errDeclined if it has left no trace, so that a starter can try instead. Only a starter explains failures.
func (s *start) forkPlain(ctx context.Context, accounts *jobenv.Memory) (pid int, _ handover, _ error) {
	found := make(chan error, 1)
	go func() { found <- s.findAccountIn(accounts) }()
	select {
	case <-ctx.Done():
		return 0, handover{}, ctx.Err()
	case err := <-found:
		if err != nil {
			return 0, handover{}, err
		}
	}
	if script, err := s.preparePlain(); err == nil {
		if child, err := newStarter(script.fork); err == nil {
			if files, err := child.await(ctx); !errors.Is(err, errDeclined) {
				return child.pid, files, err
			}
			reap(child.pid)
		}
	}
	s.folder.release(s.spec, s.tag)
	return 0, handover{}, errDeclined
}

// preparePlain runs in the supervisor, so it opens no path that the submitter wrote.
func (s *start) preparePlain() (plainScript, error) {
	if s.dir = s.account.Expand(s.launch.WorkDir); !filepath.IsAbs(s.dir) {
		return plainScript{}, errDeclined
	}
	group := s.spec.cgroup(s.tag)
	for _, step := range []func() error{
		s.buildEnvironment, s.scratch.Make, s.writeScript, s.saveSetting,
		func() error { return s.scratch.Give(s.account.UID, s.account.GID, scriptFile, terminal.SettingFile) },
		func() error { return group.Create(s.spec.Limits) },
	} {
		if err := step(); err != nil {
			return plainScript{}, err
		}
	}
	interpreter := interpreterOf(string(s.launch.Script))
	script := plainScript{
		tag: s.tag, cgroupDoors: group.Doors(), account: s.account, umask: s.umask(), dir: s.dir, append: s.launch.Append,
		stdin: s.streamPath(s.launch.Stdin), stdout: s.streamPath(s.launch.Stdout), command: s.commandFor(interpreter),
	}
	if s.launch.Stderr != "" {
		script.stderr = s.streamPath(s.launch.Stderr)
	}
	if programs := programsIn(interpreter); len(programs) == 2 {
		script.candidates = s.env.Candidates(programs[1], s.dir)
	}
	delete(s.env, "SLURM_TASK_PID")
	script.env = s.env.Pairs()
	return script, nil
}
