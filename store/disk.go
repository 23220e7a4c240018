package store

import (
	"slices"
	"syscall"
)

// Disk is a file system.
type Disk struct {
	Size, Free int64 // in bytes; Free is what an account other than root may still use
	Networked  bool
}

// DiskOf measures the file system that holds a folder.
func DiskOf(dir string) (Disk, error) {
	const nfs, cifs, smb2, ceph, lustre, gpfs = 0x6969, 0xff534d42, 0xfe534d42, 0x00c36400, 0x0bd00bd0, 0x47504653 // Linux's numbers
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	block, kind := int64(stat.Bsize), int64(stat.Type) //nolint:unconvert // their types differ between systems
	return Disk{int64(stat.Blocks) * block, int64(stat.Bavail) * block, slices.Contains([]int64{nfs, cifs, smb2, ceph, lustre, gpfs}, kind)}, err
}
