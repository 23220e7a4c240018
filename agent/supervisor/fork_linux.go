package supervisor

// #include "fork_linux.h"
import "C"

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"
)

const canFork = true

// fork returns the id of a child that speaks at the socket as a starter does.
func (p plainScript) fork(socket *os.File) (int, error) {
	var memory cMemory
	defer memory.Unpin()
	groups := make([]C.gid_t, len(p.account.Groups)+1) // never empty, so that it has an address
	for i, group := range p.account.Groups {
		groups[i] = C.gid_t(group)
	}
	memory.Pin(&groups[0])
	script := &C.struct_script{
		socket: C.int(socket.Fd()), tag: C.rlim_t(p.tag), cgroup_doors: memory.list(p.cgroupDoors),
		changes_account: cBool(!p.account.IsSelf()), uid: C.uid_t(p.account.UID), gid: C.gid_t(p.account.GID),
		groups: &groups[0], group_count: C.int(len(p.account.Groups)),
		umask: C.mode_t(p.umask), dir: memory.text(p.dir), append: cBool(p.append),
		input: memory.text(p.stdin), output: memory.text(p.stdout), errors: memory.text(p.stderr),
		candidates: memory.list(p.candidates), argv: memory.list(p.command), env: memory.list(slices.Concat([]string{""}, p.env)),
	}
	if memory.err != nil {
		return 0, memory.err
	}
	pid, err := C.fork_script(script)
	if pid < 0 {
		return 0, err
	}
	return int(pid), nil
}

// cMemory holds what C is shown. Its error is that of the first text with a zero byte.
type cMemory struct {
	runtime.Pinner
	err error
}

func (m *cMemory) text(text string) *C.char {
	first, err := syscall.BytePtrFromString(text)
	if m.err = cmp.Or(m.err, err); err == nil {
		m.Pin(first)
	}
	return (*C.char)(unsafe.Pointer(first))
}

func (m *cMemory) list(texts []string) **C.char {
	list := make([]*C.char, len(texts)+1)
	for i, text := range texts {
		list[i] = m.text(text)
	}
	m.Pin(&list[0])
	return &list[0]
}

func cBool(is bool) C.int {
	if is {
		return 1
	}
	return 0
}
