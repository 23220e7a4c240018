// Package tool runs Slurm's commands. Arguments go to them as a list, never through a shell.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"allot/cluster"
)

// DefaultTimeout is how long a command may take before Slurm counts as not answering.
const DefaultTimeout = 30 * time.Second

// Runner runs the commands of one Slurm cluster. The zero value takes them from PATH, and the cluster from the environment.
type Runner struct {
	Bin     string // the folder of the commands
	Conf    string // slurm.conf
	Timeout time.Duration

	variables []string
	expected  int
}

// Expecting returns a runner that makes room for about so many bytes of output at once.
func (r Runner) Expecting(bytes int) Runner {
	r.expected = bytes + bytes/8
	return r
}

// With returns a runner whose commands also get some NAME=value pairs.
func (r Runner) With(pairs ...string) Runner {
	r.variables = pairs
	return r
}

// Failure is a command that did not succeed.
type Failure struct {
	Command string
	Said    string // without Slurm's prefixes
	// Unanswered says that Slurm was not reached, or not in time. A change may have been made all the same.
	Unanswered bool
}

func (f *Failure) Error() string {
	if f.Unanswered {
		return fmt.Sprintf("Slurm does not answer (%s: %s)", f.Command, f.Said)
	}
	return fmt.Sprintf("Slurm refuses (%s: %s)", f.Command, f.Said)
}

// Unwrap makes the failure fit to show.
func (f *Failure) Unwrap() error {
	if f.Unanswered {
		return cluster.Errorf(cluster.KindUnavailable, "%s", f.Error())
	}
	return cluster.Conflictf("%s", f.Error())
}

// IsUnanswered reports whether err is a Failure to reach Slurm.
func IsUnanswered(err error) bool {
	failure, failed := errors.AsType[*Failure](err)
	return failed && failure.Unanswered
}

// Path finds a command.
func (r Runner) Path(name string) (string, error) {
	path, err := exec.LookPath(filepath.Join(r.Bin, name))
	if err != nil {
		return "", fmt.Errorf("cannot find Slurm's %s: install Slurm's client, or name its folder as bin under [slurm] (%w)", name, err)
	}
	// allot answers to Slurm's names too, and would ask itself.
	found, _ := os.Stat(path)
	if self, err := os.Stat("/proc/self/exe"); err == nil && os.SameFile(found, self) {
		return "", fmt.Errorf("%s is a link to allot, not Slurm's command: take its folder off PATH, or name Slurm's as bin under [slurm]", path)
	}
	return filepath.Abs(path)
}

// Run returns what a command prints. Instants come as seconds since 1970, and are read as UTC.
func (r Runner) Run(ctx context.Context, name string, args ...string) (string, error) {
	path, err := r.Path(name)
	if err != nil {
		return "", err
	}
	return r.Feed(ctx, name, nil, path, args...)
}

// Feed runs any program with an input, and reads its failure as one of Slurm's command of that name.
func (r Runner) Feed(ctx context.Context, name string, input io.Reader, program string, args ...string) (string, error) {
	timeout := cmp.Or(r.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var out strings.Builder
	out.Grow(r.expected)
	var complaints bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = r.Env(), input, &out, &complaints
	// sudo passes this on, which it cannot do for SIGKILL.
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, time.Second
	err := command.Run()
	said := tidy(name, complaints.String())
	switch {
	case err != nil && ctx.Err() != nil:
		return "", &Failure{Command: name, Said: "nothing in " + timeout.String(), Unanswered: true}
	case err != nil: // sacctmgr gives some of its reasons on standard output
		said = cmp.Or(said, tidy(name, out.String()), err.Error())
		return out.String(), &Failure{Command: name, Said: said, Unanswered: isSilence(said)}
	case isSilence(said) && out.Len() == 0: // scancel and sacctmgr can exit 0 without having reached anyone
		return "", &Failure{Command: name, Said: said, Unanswered: true}
	}
	return out.String(), nil
}

// Env returns the commands' environment: ours, less the variables that stand for their options.
func (r Runner) Env() []string {
	env := slices.DeleteFunc(os.Environ(), IsOptionVariable)
	if r.Conf != "" {
		env = append(env, "SLURM_CONF="+r.Conf)
	}
	env = append(env, r.variables...)
	return append(env, "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "TZ=UTC", "LC_ALL=C")
}

// Instant writes a time as a Runner's commands read it. Instants so written sort as text.
func Instant(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05") }

// IsOptionVariable reports whether a NAME=value pair would change what one of Slurm's commands does.
func IsOptionVariable(pair string) bool {
	prefix, _, _ := strings.Cut(pair, "_")
	return slices.Contains([]string{"SLURM", "SBATCH", "SQUEUE", "SINFO", "SACCT", "SCANCEL", "SCONTROL", "SSHARE"}, prefix) &&
		!strings.HasPrefix(pair, "SLURM_CONF=") && !strings.HasPrefix(pair, "SLURM_CONF_SERVER=")
}

// silences are Slurm's words for a daemon that it cannot talk to.
var silences = []string{
	"Unable to contact slurm controller", "Socket timed out", "Zero Bytes were transmitted", "Connection refused", "Connection reset",
	"Problem talking to the database", "Sending PersistInit msg", "Transport endpoint is not connected", "Munge encode failed",
	"Communication connection failure", "Slurm backup controller in standby mode", "Resource temporarily unavailable", "Unexpected missing socket",
}

func isSilence(said string) bool {
	return slices.ContainsFunc(silences, func(words string) bool { return strings.Contains(said, words) })
}

// mostSaid bounds a message: a command for many jobs complains of each.
const mostSaid = 500

func tidy(name, text string) string {
	var lines []string
	length := 0
	for line := range strings.Lines(strings.ToValidUTF8(text, "?")) {
		line = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(line), name+": "), "error: ")
		if line != "" && length < mostSaid && !slices.Contains(lines, line) {
			lines, length = append(lines, line), length+len(line)
		}
	}
	return strings.Join(lines, "; ")
}
