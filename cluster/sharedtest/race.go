package sharedtest

import (
	"runtime/debug"
	"slices"
)

// HasRaceDetector reports whether the running test was built with -race.
func HasRaceDetector() bool {
	info, known := debug.ReadBuildInfo()
	return known && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
