package supervisor

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// socketPair returns this process's end of a new connection, and the end for a child.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock() // no other child may start before both ends close on exec
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(ends[1]), "socket")
	ours, err := connAt(ends[0])
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// connAt takes over a socket's descriptor.
func connAt(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// receiveFiles reads one byte, and the files that were sent with it.
func receiveFiles(socket *net.UnixConn, most int) (mark byte, files []*os.File, err error) {
	first, control := make([]byte, 1), make([]byte, syscall.CmsgSpace(4*most))
	n, controlSize, _, _, err := socket.ReadMsgUnix(first, control)
	if n != 1 {
		return 0, nil, errors.Join(errors.New("the other end has gone"), err)
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:controlSize]) // callers count the files
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message)
		for _, descriptor := range descriptors {
			files = append(files, os.NewFile(uintptr(descriptor), "received"))
		}
	}
	return first[0], files, nil
}

func rightsTo(files ...*os.File) []byte {
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	return syscall.UnixRights(descriptors...)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // none was written through
	}
}
