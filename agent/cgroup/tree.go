// Package cgroup confines a job with Linux's control groups, version 1 or 2.
// It makes groups only below the one that the agent was started in.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Controller is one kind of limit.
type Controller string

// The controllers that jobs are put under.
const (
	CPUSet  Controller = "cpuset"
	Memory  Controller = "memory"
	PIDs    Controller = "pids"
	Devices Controller = "devices"
)

// Controllers lists them all.
var Controllers = []Controller{CPUSet, Memory, PIDs, Devices}

// agentLeaf holds the agent and its supervisors in version 2, where a group with limited children can hold no process.
const agentLeaf = "agent"

// Place is a cgroup's folder.
type Place struct {
	Dir     string `json:"dir"`
	Version int    `json:"version"`
}

// Tree is where jobs' groups are made, for each controller that works. The zero value confines nothing.
type Tree map[Controller]Place

// Gaps says why each other controller does not.
type Gaps map[Controller]error

// Open finds and tries this process's cgroups. Call it before starting any other process.
func Open() (Tree, Gaps) {
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // both are missing where there are no cgroups
	membership, _ := os.ReadFile("/proc/self/cgroup")
	tree, gaps := find(string(mounts), string(membership))
	for controller, place := range tree {
		if err := try(controller, place); err != nil {
			gaps[controller] = err
			delete(tree, controller)
		}
	}
	return tree, gaps
}

// Missing lists the controllers that this machine does not have at all. Unlike Open, it changes nothing.
func Missing() (missing []Controller) {
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // as in Open
	membership, _ := os.ReadFile("/proc/self/cgroup")
	unified := words("/sys/fs/cgroup", "cgroup.controllers")
	for _, controller := range Controllers {
		inUnified := slices.Contains(unified, string(controller)) || controller == Devices && len(unified) > 0
		if !inUnified && ownFolder(string(mounts), string(membership), controller) == "" {
			missing = append(missing, controller)
		}
	}
	return missing
}

// find prefers version 1, since a controller that is mounted there is missing from version 2.
func find(mounts, membership string) (Tree, Gaps) {
	tree, gaps := Tree{}, Gaps{}
	unified := ownFolder(mounts, membership, "")
	if filepath.Base(unified) == agentLeaf {
		unified = filepath.Dir(unified)
	}
	for _, controller := range Controllers {
		if dir := ownFolder(mounts, membership, controller); dir != "" {
			tree[controller] = Place{dir, 1}
		} else if err := delegate(unified, controller); err != nil {
			gaps[controller] = err
		} else {
			tree[controller] = Place{unified, 2}
		}
	}
	return tree, gaps
}

// ownFolder returns this process's cgroup in a version 1 controller's tree, or for "" in version 2. It is empty if there is none.
func ownFolder(mounts, membership string, controller Controller) string {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), string(controller)) }
	var own string
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && lists(fields[1]) {
			own = fields[2]
		}
	}
	for line := range strings.Lines(mounts) {
		const root, point, kind, options = 3, 4, 0, 2 // proc_pid_mountinfo(5), before and after the dash
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) <= point || len(system) <= options {
			continue
		}
		if system[kind] == "cgroup" && lists(system[options]) || system[kind] == "cgroup2" && controller == "" {
			if below, err := filepath.Rel(mount[root], own); err == nil && filepath.IsLocal(below) {
				return filepath.Join(mount[point], below)
			}
		}
	}
	return ""
}

// delegate lets the children of a version 2 group use a controller.
func delegate(dir string, controller Controller) error {
	switch self := strconv.Itoa(os.Getpid()); {
	case dir == "":
		return errors.New("this machine has no cgroups")
	case controller == Devices: // a program, which any group can carry
		return nil
	case !slices.Contains(words(dir, "cgroup.controllers"), string(controller)):
		return fmt.Errorf("the agent's cgroup %s has no %s controller: under systemd, set Delegate=yes", dir, controller)
	case slices.ContainsFunc(words(dir, "cgroup.procs"), func(pid string) bool { return pid != self }):
		return fmt.Errorf("the agent shares its cgroup %s with other processes: start it as a systemd service with Delegate=yes", dir)
	}
	leaf := filepath.Join(dir, agentLeaf)
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return err
	}
	if err := write(leaf, "cgroup.procs", "0"); err != nil {
		return err
	}
	return write(dir, "cgroup.subtree_control", "+"+string(controller))
}

// try makes a group as for a job, since a tree may be read-only, or a container may forbid device rules.
func try(controller Controller, place Place) error {
	group := Tree{controller: place}.Group("probe-" + rand.Text())
	defer group.Remove()
	const unassigned = 60 // a major number that Linux leaves to local use
	return group.Create(Limits{CPUs: UsableCPUs(), Mem: 1024, Processes: 1, Denied: []Device{{Major: unassigned}}})
}

func words(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file)) // a file that this kernel lacks has none
	return strings.Fields(string(text))
}

func write(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}
