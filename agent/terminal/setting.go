package terminal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/cluster"
)

// SettingFile is where in a spool folder Save leaves a Setting.
const SettingFile = "setting"

// imageShell finds a shell in an image, which need not have the account's.
const imageShell = `command -v bash >/dev/null && exec bash; exec sh`

// Setting is how a job's script started, and so how a command in that job starts.
type Setting struct {
	Env     []protocol.Raw `json:"env"`
	Own     []protocol.Raw `json:"own"` // the variables that describe the job
	Bin     protocol.Raw   `json:"bin"`
	Dir     protocol.Raw   `json:"dir"`
	Umask   uint32         `json:"umask"`
	Wrapper []protocol.Raw `json:"wrapper,omitempty"` // a command that enters the job's image
}

// Save leaves it in a job's spool folder.
func (s Setting) Save(spool string) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(spool, SettingFile), data, 0o600)
}

func loadSetting(spool string) (s Setting, err error) {
	data, err := os.ReadFile(filepath.Join(spool, SettingFile))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		return s, fmt.Errorf("cannot read the job's environment: %w", err)
	}
	return s, nil
}

// command prepares a request's process, and sets this one's umask for it.
func (s Setting) command(request Request, notes io.Writer) (*exec.Cmd, error) {
	syscall.Umask(int(*cmp.Or(request.Umask, &s.Umask)))
	env, dir := s.environment(request), cmp.Or(string(request.Dir), string(s.Dir))
	if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
		wanted := dir
		dir = env["TMPDIR"]
		notef(notes, "cannot enter %s on %s (%v), so this starts in %s", wanted, env["SLURMD_NODENAME"], err, dir)
	}
	env["PWD"] = dir
	words, err := s.words(request, env)
	if err != nil {
		return nil, err
	}
	program, err := env.FindProgram(words[0], dir)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", words[0], err)
	}
	argv, pairs := env.Task(slices.Concat([]string{program}, words[1:]))
	return &exec.Cmd{Path: argv[0], Args: argv, Env: pairs, Dir: dir}, nil
}

func (s Setting) environment(request Request) jobenv.Env {
	env := jobenv.Parse(s.Env)
	if request.Env != nil && s.Wrapper == nil {
		env = jobenv.Merge(jobenv.Inherited(request.Env), jobenv.Parse(s.Own))
		env.LeadPath(string(s.Bin))
	}
	if request.Size != nil {
		env["TERM"] = cmp.Or(request.Term, "xterm")
		if request.Env == nil { // without a locale, a shell drops each letter typed that is not ASCII
			env["LANG"] = cmp.Or(env["LANG"], "C.UTF-8")
		}
	}
	return env
}

// words reaches another node through srun, which brings the job's whole environment along.
func (s Setting) words(request Request, env jobenv.Env) ([]string, error) {
	words, wrapper := protocol.Convert[string](request.Command), protocol.Convert[string](s.Wrapper)
	elsewhere := request.Node != "" && request.Node != cluster.NodeName(env["SLURMD_NODENAME"])
	switch {
	case wrapper != nil && elsewhere:
		return nil, errors.New("a job with an image uses only its first node")
	case wrapper != nil && words == nil:
		return append(wrapper, "/bin/sh", "-c", imageShell), nil
	case words == nil:
		words = []string{cmp.Or(env["SHELL"], "/bin/sh")}
		if jobenv.CheckProgram(words[0]) != nil { // it is the submitter's, on another machine
			words[0] = "/bin/sh"
		}
	}
	if elsewhere {
		wrapper = []string{"srun", "--overlap", "--preserve-env", "--export=ALL", "--mpi=none", "--ntasks=1", "--nodelist=" + string(request.Node)}
		if request.Size != nil {
			wrapper = append(wrapper, "--pty")
		}
		wrapper = append(wrapper, "--")
	}
	return slices.Concat(wrapper, words), nil
}

// notef ends its line for a raw terminal, which does no harm in a file.
func notef(to io.Writer, format string, args ...any) {
	fmt.Fprintf(to, "allot: "+format+"\r\n", args...)
}
