// Package scratch gives each attempt a folder of its own on the node's local disk.
package scratch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"allot/cluster"
)

// Root is the folder that holds the attempts' folders. Only the agent may write to it.
type Root string

// Folder is one attempt's folder.
type Folder string

// Name names an attempt's folder. It is short, since a socket's path in TMPDIR has 107 bytes.
func Name(job cluster.JobID, unique uint32) string { return fmt.Sprintf("job-%d-%08x", job, unique) }

// Folder returns the folder of a Name, whether or not it exists.
func (r Root) Folder(name string) Folder { return Folder(filepath.Join(string(r), name)) }

// Exchange is the socket at which a job's processes ask the agent for its other nodes.
func (r Root) Exchange() string { return filepath.Join(string(r), "srun.sock") }

// Leftovers lists the attempts' folders, less those named. Nothing else in the root is ever touched.
func (r Root) Leftovers(inUse []string) ([]Folder, error) {
	isName := regexp.MustCompile(`^job-\d+-[0-9a-f]{8}$`).MatchString
	entries, err := os.ReadDir(string(r))
	var left []Folder
	for _, entry := range entries {
		if isName(entry.Name()) && !slices.Contains(inUse, entry.Name()) {
			left = append(left, r.Folder(entry.Name()))
		}
	}
	return left, err
}

// Space is a disk's room, less what it keeps for root.
type Space struct{ Size, Free cluster.Size }

// Full reports that the disk has too little room to start a job on.
func (s Space) Full() bool { return s.Free == 0 }

// SpaceAt measures the disk that holds a path. A disk with no inode left has no room.
func SpaceAt(path string) (Space, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(path, &disk)
	size := func(blocks uint64) cluster.Size { return cluster.Size(blocks * uint64(disk.Bsize) >> 20) }
	space := Space{Size: size(disk.Blocks - disk.Bfree + disk.Bavail), Free: size(disk.Bavail)}
	if disk.Files > 0 && disk.Ffree == 0 {
		space.Free = 0
	}
	return space, err
}

// Temp is the job's TMPDIR.
func (f Folder) Temp() string { return filepath.Join(string(f), "tmp") }

// Spool holds the job's script, and the other files that allot keeps for it.
func (f Folder) Spool() string { return filepath.Join(string(f), ".allot") }

// Create makes the folder for one account alone.
func (f Folder) Create(uid, gid int) error {
	if err := f.Make(); err != nil {
		return err
	}
	return f.Give(uid, gid)
}

func (f Folder) dirs() []string { return []string{string(f), f.Temp(), f.Spool()} }

// Make makes the folder, for the agent alone until Give.
func (f Folder) Make() error {
	for _, dir := range f.dirs() {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Give hands the folder to an account, with these files in its spool. The top goes last, so that the account cannot swap a part meanwhile.
func (f Folder) Give(uid, gid int, spooled ...string) error {
	paths := f.dirs()
	for _, name := range spooled {
		paths = append(paths, filepath.Join(f.Spool(), name))
	}
	for _, path := range slices.Backward(paths) {
		if err := os.Lchown(path, uid, gid); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes the folder and all in it. It follows no link out of it.
func (f Folder) Remove() error {
	// Root needs no mode changed, and must change none here: the account could swap a folder for a link meanwhile.
	if err := os.RemoveAll(string(f)); err == nil || os.Geteuid() == 0 {
		return err
	}
	// An agent that is not root must first open up what the job made read-only.
	_ = os.Chmod(string(f), 0o700)
	if root, err := os.OpenRoot(string(f)); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700) // the second try says what is still in the way
			}
			return nil
		})
	}
	return os.RemoveAll(string(f))
}
