//go:build steppedclock

package main

import (
	"os"
	"time"
	"unsafe"
)

// serverClock, in the fault tests' build alone, is off by the duration that the link clock-offset in the home folder points to.
// As when a machine's clock is set, the wall reading moves and the monotonic one does not.
func serverClock() time.Time {
	text, _ := os.Readlink(os.Getenv("HOME") + "/clock-offset")
	offset, _ := time.ParseDuration(text) // without the link it is 0
	now := time.Now()
	stepped := now.Add(offset)
	const monotonic = 1 // the word of a time.Time that holds it
	(*[2]int64)(unsafe.Pointer(&stepped))[monotonic] = (*[2]int64)(unsafe.Pointer(&now))[monotonic]
	if stepped.Sub(now) != 0 || stepped.Round(0).Sub(now.Round(0)) != offset {
		panic("time.Time is laid out differently in this version of Go")
	}
	return stepped
}
