package machine

import (
	"os"
	"path/filepath"
)

// NearestFolder returns a path if it exists, and otherwise the folder that it would be made in.
func NearestFolder(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
	}
	return path
}
