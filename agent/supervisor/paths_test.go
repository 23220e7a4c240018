package supervisor

import (
	"io/fs"
	"syscall"
	"testing"

	"allot/cluster"
)

func TestADiskThatFillsAsAJobStartsIsTheNodesFault(t *testing.T) {
	for errno, want := range map[syscall.Errno]cluster.EndCause{
		syscall.ENOSPC: cluster.EndNodeFault, syscall.EROFS: cluster.EndNodeFault, syscall.EIO: cluster.EndNodeFault,
		syscall.ENOENT: cluster.EndBadLaunch, syscall.EACCES: cluster.EndBadLaunch,
	} {
		got := failure("n1", cannotSave("in /scratch", &fs.PathError{Op: "write", Path: "/scratch/setting", Err: errno}))
		if got.Cause != want || (got.Fault == cluster.FaultDiskFull) != (errno == syscall.ENOSPC) {
			t.Errorf("%v gives %+v, want %s", errno, got, want)
		}
	}
}
