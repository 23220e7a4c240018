package supervisor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"allot/agent/jobenv"
	"allot/agent/protocol"
	"allot/cluster"
)

// cannot reports a path that the job names and cannot use. The fault is the given one, unless no slip of its user's explains it.
func (s *start) cannot(action, path string, cause error, fault cluster.Fault) error {
	home := filepath.Clean(string(s.account.Home))
	homeless := strings.HasPrefix(filepath.Clean(path)+"/", home+"/") && isMissing(home)
	switch {
	case homeless && isEmpty(filepath.Dir(home)):
		cause = fmt.Errorf("the node has no home folders in %s, so their file system is probably not mounted", filepath.Dir(home))
	case homeless:
		return faultf(fmt.Errorf("the home folder of %s does not exist", s.account.Name), "cannot %s %s", action, path).of(cluster.FaultAccount)
	case !errors.Is(cause, syscall.EIO) && !errors.Is(cause, syscall.ESTALE):
		return faultf(cause, "cannot %s %s", action, path).of(fault)
	}
	detail := fmt.Sprintf("the job cannot %s %s: %v", action, shorten(path, maxDetail/2), jobenv.Cause(cause))
	return &refusal{protocol.Outcome{Cause: cluster.EndNodeFault, Fault: cluster.FaultMount, Detail: shorten(detail, maxDetail)}}
}

// cannotSave reports a write to the job's spool after its login files have run. They may have had their way with the folder,
// but a disk that is full or broken is the node's fault.
func cannotSave(where string, cause error) error {
	if errors.Is(cause, syscall.ENOSPC) || errors.Is(cause, syscall.EROFS) || errors.Is(cause, syscall.EIO) {
		return fmt.Errorf("it cannot write %s: %w", where, jobenv.Cause(cause))
	}
	return faultf(cause, "cannot write %s", where)
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func isEmpty(dir string) bool {
	folder, err := os.Open(dir)
	if err == nil {
		defer folder.Close()
		_, err = folder.Readdirnames(1)
	}
	return errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist)
}
