package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"allot/agent/jobenv"
)

const (
	loginFile   = "login-env"
	bashEnvFile = "bash-env"
)

// saveEnv writes the environment to the spool. The last entry shows that it is whole.
const (
	saveEnv = `/usr/bin/env -0 ` + savedMark + `=1 >|"$ALLOT_SPOOL/` + loginFile + `"`

	savedMark = "ALLOT_LOGIN_SAVED"
)

// exportTools hands a script the shell functions through which the usual tools change its environment.
// Other functions stay behind, so that an interactive "cd" or "ls" does not change what scripts mean.
const exportTools = `
if ! declare -F conda && [ -r "${CONDA_EXE%/*}/../etc/profile.d/conda.sh" ]; then . "${CONDA_EXE%/*}/../etc/profile.d/conda.sh"; fi
for allot_function in $(compgen -A function); do
	case $allot_function in
	conda | __conda_* | __add_sys_prefix_to_path | mamba | micromamba | __mamba_* | module | ml | _module_raw | spack | _spack_shell_wrapper | pyenv)
		export -f "$allot_function" ;;
	esac
done
` + saveEnv

// login returns the variables that the account's login files leave, or nil with a notice to the job.
//
// The shell is interactive, since "conda init" writes to a part of ~/.bashrc that only those read.
// If that fails, say because it waits for a key or starts another shell, a plain login shell is tried.
func (s *start) login(env jobenv.Env) jobenv.Env {
	saved, err := s.runLoginShell(env, true)
	if err == nil {
		return saved
	}
	saved, plainErr := s.runLoginShell(env, false)
	if plainErr == nil {
		notify(s.stderr, "an interactive %s %v, so this job has only what a non-interactive login sets", s.account.Shell, err)
	} else {
		notify(s.stderr, "the login shell %s %v, so this job runs without its login environment", s.account.Shell, plainErr)
	}
	return saved
}

func (s *start) runLoginShell(env jobenv.Env, interactive bool) (jobenv.Env, error) {
	account := s.account
	name := filepath.Base(account.Shell)
	env = jobenv.Merge(env, jobenv.Env{"ALLOT_LOGIN_SCRIPT": exportTools})
	command := `exec bash -c "$ALLOT_LOGIN_SCRIPT"` // the same in every shell, csh and fish included
	if name == "bash" {
		command = exportTools
		if interactive && !profileReadsBashrc(string(account.Home)) {
			command = "[ -r ~/.bashrc ] && . ~/.bashrc" + command
		}
	} else if _, err := env.FindProgram("bash", "/"); err != nil {
		command = saveEnv
	}

	ctx, cancel := context.WithTimeout(context.Background(), s.spec.LoginPatience)
	defer cancel()
	shell := exec.CommandContext(ctx, account.Shell, "-l", "-c", command)
	if interactive {
		shell.Args = []string{"-" + name, "-i", "-c", command} // the dash makes it a login shell
	}
	shell.Env, shell.SysProcAttr = env.Pairs(), &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	if shell.Dir = string(account.Home); checkWorkDir(shell.Dir) != nil {
		shell.Dir = "/"
	}
	_ = shell.Run() // what counts is whether it got as far as saving
	data, _ := os.ReadFile(s.spoolPath(loginFile))
	saved := jobenv.Inherited(strings.Split(string(data), "\x00"))
	switch {
	case saved[savedMark] != "":
		saved.Drop("ALLOT_LOGIN_")
		for _, name := range []string{"_", "SHLVL", "OLDPWD", "PS1"} {
			delete(saved, name)
		}
		return saved, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("did not finish its start-up files in %v", s.spec.LoginPatience)
	}
	return nil, errors.New("exited before the end of its start-up files")
}

// profileReadsBashrc looks at the one file that a login bash reads. A wrong "no" only reads ~/.bashrc twice.
func profileReadsBashrc(home string) bool {
	for _, name := range []string{".bash_profile", ".bash_login", ".profile"} {
		text, err := os.ReadFile(filepath.Join(home, name))
		if err != nil {
			continue
		}
		for line := range bytes.Lines(text) {
			if code, _, _ := bytes.Cut(line, []byte("#")); bytes.Contains(code, []byte(".bashrc")) {
				return true
			}
		}
		return false
	}
	return false
}

// isLoginBash recognises "#!/bin/bash -l" and its other spellings.
func isLoginBash(interpreter []string) bool {
	bash := false
	for word := range strings.FieldsSeq(strings.Join(interpreter, " ")) {
		short := strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--")
		if bash && (word == "--login" || short && strings.Contains(word, "l")) {
			return true
		}
		bash = bash || filepath.Base(word) == "bash"
	}
	return false
}

// surviveProfile keeps srun on PATH, and the job on its own GPUs, in a script that reads the
// login files itself. Bash reads BASH_ENV after them.
func (s *start) surviveProfile() error {
	env := s.env
	text := fmt.Sprintf("export PATH=%s:\"$PATH\" CUDA_VISIBLE_DEVICES=%s\n", quote(string(s.spec.Host.Bin)), quote(env["CUDA_VISIBLE_DEVICES"]))
	if theirs := env["BASH_ENV"]; theirs != "" {
		text = fmt.Sprintf("BASH_ENV=%s\n[ ! -r \"$BASH_ENV\" ] || . \"$BASH_ENV\"\n", quote(theirs)) + text
	} else {
		text = "unset BASH_ENV\n" + text
	}
	env["BASH_ENV"] = "$" + jobenv.SpoolVariable + "/" + bashEnvFile // bash expands it, so the path cannot be written out
	if err := os.WriteFile(s.spoolPath(bashEnvFile), []byte(text), 0o600); err != nil {
		return cannotSave(s.spoolPath(bashEnvFile), err)
	}
	return nil
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
