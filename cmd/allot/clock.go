//go:build !steppedclock

package main

import "time"

// serverClock is the time as the server sees it. The fault tests build the program with one that they can step.
func serverClock() time.Time { return time.Now() }
