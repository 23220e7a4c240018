//go:build !linux || !cgo

package supervisor

import (
	"errors"
	"os"
)

const canFork = false

func (plainScript) fork(*os.File) (int, error) { return 0, errors.ErrUnsupported }
