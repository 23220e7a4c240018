package main

import (
	"os"
	"runtime/debug"
)

// serverGCPercent trades some time for memory. Most of a server's heap is waiting jobs, and Go's default would double that.
const serverGCPercent = 25

func collectSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(serverGCPercent)
	}
}
