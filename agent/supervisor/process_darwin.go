package supervisor

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// adoptsOrphans is false: macOS has no subreaper, so orphans are found by their session or their tag.
const adoptsOrphans = false

const zombie = 5 // SZOMB in sys/proc.h

func adoptOrphans() error { return nil }

func exposeToOOMKiller() {}

func sessionState() string { return "" }

func isStray(p process, t tag) bool {
	session, err := unix.Getsid(p.pid)
	return err == nil && session == os.Getpid() || t.carriedBy(p)
}

func ownProgram() (string, error) { return os.Executable() }

// passOn has nothing to add to the environment here.
func (tag) passOn() {}

func (t tag) carriedBy(p process) bool { return slices.Contains(commandLine(p.pid), t.pair()) }

// commandLine returns a process's arguments, followed by its environment.
func commandLine(pid int) []string {
	const countSize = 4 // then comes the program's path, and padding
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < countSize {
		return nil
	}
	_, rest, _ := strings.Cut(string(data[countSize:]), "\x00")
	return strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
}

func listProcesses() []process {
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // callers ask again
	var processes []process
	for _, entry := range table {
		if entry.Proc.P_stat != zombie && entry.Proc.P_pid > 0 {
			processes = append(processes, process{pid: int(entry.Proc.P_pid), parent: int(entry.Eproc.Ppid), group: int(entry.Eproc.Pgid)})
		}
	}
	return processes
}
