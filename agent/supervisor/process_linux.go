package supervisor

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// adoptsOrphans says that a job's processes never leave their supervisor's tree.
const adoptsOrphans = true

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// exposeToOOMKiller undoes any protection that the agent has, or a job at its memory limit could not be killed.
func exposeToOOMKiller() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("0"), 0) // only lowering it can be refused
}

// sessionState is what a job can change for all of its supervisor's session: the scheduler's weight for it.
func sessionState() string {
	state, _ := os.ReadFile("/proc/self/autogroup") // a kernel may have none
	return string(state)
}

func isStray(process, tag) bool { return false }

// ownProgram stays this very binary when an upgrade replaces the file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// passOn stores the tag in the limit on file locks, which Linux has not enforced since 2.4.
// Unlike the environment, it survives "env -i" and programs that rewrite their title.
func (t tag) passOn() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil {
		limit.Cur = uint64(t)
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &limit) // where this is refused, the environment still has it
	}
}

func (t tag) carriedBy(p process) bool {
	var limit unix.Rlimit
	if unix.Prlimit(p.pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == uint64(t) {
		return true
	}
	return slices.Contains(procStrings(p.pid, "environ"), t.pair())
}

func commandLine(pid int) []string { return procStrings(pid, "cmdline") }

func procStrings(pid int, name string) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name) // it may have just ended, or be someone else's
	return strings.Split(string(data), "\x00")
}

func listProcesses() []process {
	entries, _ := os.ReadDir("/proc") // callers ask again
	var processes []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := readProcess(pid); alive {
				processes = append(processes, p)
			}
		}
	}
	return processes
}

func readProcess(pid int) (p process, alive bool) {
	const state, parent, group, threads = 0, 1, 2, 17 // proc(5)'s fields, counted from after the name
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= threads {
		return p, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	count, _ := strconv.Atoi(fields[threads])
	// A process whose first thread has exited shows as a zombie while the others run.
	return p, fields[state] != "Z" && fields[state] != "X" || count > 1
}
