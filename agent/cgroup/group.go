package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"allot/cluster"
)

// Limits is what a job may use. A zero field sets no limit.
type Limits struct {
	CPUs      []int        `json:"cpus,omitempty"`
	Mem       cluster.Size `json:"mem_mib,omitempty"`
	Processes int          `json:"processes,omitempty"` // threads count too
	Denied    []Device     `json:"denied,omitempty"`
}

// Group is one job's cgroup under each controller.
type Group map[Controller]Place

// Group returns the group of a name, whether or not it exists.
func (t Tree) Group(name string) Group {
	group := Group{}
	for controller, place := range t {
		group[controller] = Place{filepath.Join(place.Dir, "allot-"+name), place.Version}
	}
	return group
}

// places lists each folder once: controllers may share one.
func (g Group) places() []Place {
	return slices.Compact(slices.SortedFunc(maps.Values(g), func(a, b Place) int { return cmp.Compare(a.Dir, b.Dir) }))
}

// Create makes the group and sets its limits.
func (g Group) Create(limits Limits) error {
	for _, place := range g.places() {
		if err := os.MkdirAll(place.Dir, 0o755); err != nil {
			return err
		}
	}
	for controller, place := range g {
		var err error
		switch {
		case controller == CPUSet:
			err = place.pin(limits.CPUs)
		case controller == Memory && limits.Mem > 0:
			err = place.limitMemory(limits.Mem)
		case controller == PIDs && limits.Processes > 0:
			err = write(place.Dir, "pids.max", strconv.Itoa(limits.Processes))
		case controller == Devices && len(limits.Denied) > 0:
			err = place.deny(limits.Denied)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Place) pin(cpus []int) error {
	if p.Version == 1 { // such a group starts with no memory banks, and takes no process
		if err := write(p.Dir, "cpuset.mems", strings.Join(words(filepath.Dir(p.Dir), "cpuset.mems"), "")); err != nil {
			return err
		}
	}
	numbers := make([]string, len(cpus))
	for i, cpu := range cpus {
		numbers[i] = strconv.Itoa(cpu)
	}
	return write(p.Dir, "cpuset.cpus", strings.Join(numbers, ","))
}

func (p Place) limitMemory(mem cluster.Size) error {
	bytes := strconv.FormatInt(int64(mem)<<20, 10)
	settings, swapFile, swapValue := [][2]string{{"memory.max", bytes}}, "memory.swap.max", "0"
	if p.Version == 1 {
		settings, swapFile, swapValue = [][2]string{{"memory.limit_in_bytes", bytes}, {"memory.swappiness", "0"}}, "memory.memsw.limit_in_bytes", bytes
	}
	if len(words(filepath.Dir(p.Dir), swapFile)) > 0 { // a kernel may not count swap
		settings = append(settings, [2]string{swapFile, swapValue})
	}
	for _, setting := range settings {
		if err := write(p.Dir, setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// Join moves the calling thread, and so all that it starts or becomes, into the group.
// In version 1 that is much quicker than moving its whole process, which version 2 must.
func (g Group) Join() error {
	for _, door := range g.Doors() {
		if err := write(filepath.Dir(door), filepath.Base(door), "0"); err != nil {
			return err
		}
	}
	return nil
}

// Doors lists the files to which a thread writes 0 to join the group.
func (g Group) Doors() (doors []string) {
	for _, place := range g.places() {
		file := "cgroup.procs"
		if place.Version == 1 {
			file = "tasks"
		}
		doors = append(doors, filepath.Join(place.Dir, file))
	}
	return doors
}

// MemoryUse is what the kernel has counted for a group.
type MemoryUse struct {
	Peak  cluster.Size // zero if the kernel does not say
	Kills int64        // of processes, for want of memory
}

// MemoryUse is zero without the memory controller.
func (g Group) MemoryUse() (use MemoryUse) {
	place, limited := g[Memory]
	if !limited {
		return use
	}
	peakFile, eventsFile := "memory.peak", "memory.events"
	if place.Version == 1 {
		peakFile, eventsFile = "memory.max_usage_in_bytes", "memory.oom_control"
	}
	peak, _ := strconv.ParseInt(strings.Join(words(place.Dir, peakFile), ""), 10, 64)
	use.Peak = cluster.Size((peak + 1<<20 - 1) >> 20)
	events := words(place.Dir, eventsFile)
	if i := slices.Index(events, "oom_kill"); i >= 0 && i+1 < len(events) {
		use.Kills, _ = strconv.ParseInt(events[i+1], 10, 64)
	}
	return use
}

// Kill sends SIGKILL to every process in the group, which can start no more afterwards.
func (g Group) Kill() {
	if place, limited := g[PIDs]; limited {
		_ = write(place.Dir, "pids.max", "0") // the group may never have been made
	}
	for _, dir := range g.folders() {
		for _, word := range words(dir, "cgroup.procs") {
			if pid, _ := strconv.Atoi(word); pid > 0 { // 0 stands for one in another PID namespace
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
			}
		}
	}
}

// RemoveIfEmpty reports whether the group is gone.
func (g Group) RemoveIfEmpty() bool {
	return !slices.ContainsFunc(g.places(), func(place Place) bool { return errors.Is(syscall.Rmdir(place.Dir), syscall.EBUSY) })
}

// Remove kills what is in the group, and returns once it is gone, however long a process that is stuck in the kernel takes.
func (g Group) Remove() {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		busy := false
		for _, dir := range g.folders() {
			busy = errors.Is(syscall.Rmdir(dir), syscall.EBUSY) || busy
		}
		if !busy {
			return
		}
		g.Kill()
		time.Sleep(pause)
	}
}

// folders lists the group's folders that exist, each after any that a job run as root has made inside it.
func (g Group) folders() (dirs []string) {
	for _, place := range g.places() {
		_ = filepath.WalkDir(place.Dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	slices.Reverse(dirs)
	return dirs
}

func (p Place) deny(devices []Device) error {
	if p.Version == 2 {
		return attachDeviceProgram(p.Dir, devices)
	}
	for _, device := range devices {
		if err := write(p.Dir, "devices.deny", fmt.Sprintf("c %d:%d rwm", device.Major, device.Minor)); err != nil {
			return err
		}
	}
	return nil
}
