// Package handover is what the server does as a job's owner: it calls sbatch, or scontrol to edit the job.
// The job comes on standard input, so that its environment shows in no list of processes.
package handover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"allot/queue/slurm/tool"

	"allot/cluster"
)

// Command is the argument with which allot does a handover. The sudo rule names it.
const Command = "slurm-handover"

// Job is what the server sends. Text that need not be UTF-8 is bytes.
type Job struct {
	Bin  string // the folder of Slurm's commands
	Conf string
	// Update, if set, is what follows `scontrol update`, and the rest is not read.
	Update [][]byte

	Token  string
	Flags  [][]byte
	Script []byte
	Args   [][]byte
	Env    []byte // NAME=value pairs, each ended by a zero byte
	// LoginEnv puts Env on top of the login environment, which Slurm loads on the node.
	LoginEnv bool
	Umask    *uint32

	// A path may start with "~".
	SubmitDir, WorkDir, Stdout, Stderr, Stdin string
}

// The script's file is named for the submit. Slurm shows that as the job's command, so a job can be found again when sbatch's answer is lost.
const scriptPrefix = "allot-submit-"

var scriptName = cluster.Pattern(`/` + scriptPrefix + `([A-Z2-7]{26})\b`)

// TokenIn finds the submit's token in a job's command or submit line.
func TokenIn(command string) string {
	if !strings.Contains(command, scriptPrefix) {
		return ""
	}
	if match := scriptName().FindStringSubmatch(command); match != nil {
		return strings.Clone(match[1])
	}
	return ""
}

// Main reads a Job, hands it over, and returns the exit status. On success it prints all that Slurm said.
func Main(ctx context.Context, in io.Reader, out, complaints io.Writer) int {
	var job Job
	err := json.NewDecoder(in).Decode(&job)
	if os.Geteuid() == 0 && strings.HasSuffix(os.Getenv("SUDO_COMMAND"), Command) {
		err = errors.New("allot submits no job as root: ask techstaff to set another Unix account on the People page")
	}
	var said []byte
	if err == nil && job.Update != nil {
		said, err = job.command(ctx, "scontrol", append([]string{"update"}, texts(job.Update)...)).CombinedOutput()
	} else if err == nil {
		said, err = job.submit(ctx)
	}
	if err == nil {
		_, _ = out.Write(said)
		return 0
	}
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.Exited() {
		_, _ = complaints.Write(said)
	} else if ran {
		fmt.Fprintln(complaints, "Connection reset: the command was stopped before it answered")
	} else {
		fmt.Fprintln(complaints, err)
	}
	return 1
}

func (j Job) command(ctx context.Context, name string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(j.Bin, name), args...)
	command.Env, command.Dir = tool.Runner{Conf: j.Conf}.Env(), "/"
	return command
}

func (j Job) submit(ctx context.Context) ([]byte, error) {
	account, err := user.Current() // a copy
	if err != nil {
		return nil, err
	}
	account.HomeDir = cmp.Or(os.Getenv("HOME"), account.HomeDir)
	expand := func(path string) string {
		if path == "~" || strings.HasPrefix(path, "~/") {
			return account.HomeDir + path[1:]
		}
		return path
	}
	folder, err := os.MkdirTemp("", "allot")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	script, env := filepath.Join(folder, scriptPrefix+j.Token), filepath.Join(folder, "env")
	if err := errors.Join(os.WriteFile(script, j.Script, 0o600), os.WriteFile(env, j.environment(account), 0o600)); err != nil {
		return nil, err
	}
	if j.Umask != nil {
		syscall.Umask(int(*j.Umask))
	}
	workDir := expand(j.WorkDir)
	// Without --export=ALL, Slurm 26.05 ignores the file. Nothing of this process's environment is added by it.
	args := slices.Concat(texts(j.Flags), []string{"--export=ALL", "--export-file=" + env, "--chdir=" + workDir})
	if j.LoginEnv {
		args = append(args, "--get-user-env")
	}
	for _, file := range [][2]string{{"--output=", j.Stdout}, {"--error=", j.Stderr}, {"--input=", j.Stdin}} {
		if file[1] != "" {
			args = append(args, file[0]+expand(file[1]))
		}
	}
	makeFolderOf(workDir, expand(j.Stdout))
	makeFolderOf(workDir, expand(j.Stderr))
	command := j.command(ctx, "sbatch", slices.Concat(args, []string{script}, texts(j.Args)))
	// The server need not see the cluster's files. SLURM_SUBMIT_DIR is then wrong, and the job still starts in its folder.
	if info, err := os.Stat(expand(cmp.Or(j.SubmitDir, "~"))); err == nil && info.IsDir() {
		command.Dir = expand(cmp.Or(j.SubmitDir, "~"))
	}
	return command.CombinedOutput()
}

// environment puts the job's own variables after those that every job has.
func (j Job) environment(account *user.User) (env []byte) {
	for _, pair := range []string{"HOME=" + account.HomeDir, "USER=" + account.Username, "LOGNAME=" + account.Username} {
		env = append(append(env, pair...), 0)
	}
	if !j.LoginEnv {
		env = append(env, "PATH=/usr/local/bin:/usr/bin:/bin\x00"...)
	}
	return append(env, j.Env...)
}

// makeFolderOf makes a log's folder, without which Slurm fails the job and says nothing. If it cannot, Slurm's way stands.
func makeFolderOf(workDir, pattern string) {
	folder := filepath.Dir(pattern)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(workDir, folder)
	}
	if _, err := os.Stat(workDir); err == nil && !strings.Contains(folder, "%") {
		_ = os.MkdirAll(folder, 0o777)
	}
}

func texts(words [][]byte) []string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = string(word)
	}
	return all
}

// Words is the form in which a Job takes flags and arguments.
func Words(texts []string) [][]byte {
	all := make([][]byte, len(texts))
	for i, text := range texts {
		all[i] = []byte(text)
	}
	return all
}
