package agent

import (
	"slices"

	"allot/agent/machine"
	"allot/agent/meter"
	"allot/agent/protocol"
	"allot/agent/supervisor"
	"allot/cluster"
)

func (a *agent) runningFolders() (folders []supervisor.Folder) {
	if s := a.latestSpool.Load(); s != nil {
		for _, id := range slices.Sorted(slices.Values(s.running())) {
			folders = append(folders, supervisor.FolderOf(s.path, id))
		}
	}
	return folders
}

func (s *session) sample() cluster.NodeSample {
	sample := machine.Sample()
	sample.GPUs, sample.GPUUsage = s.data.gpus.Latest()
	if s.meter.Fill(&sample); len(s.SimulateGPUs) > 0 {
		sample.PowerWatts = nil // the meter does not include what simulated GPUs claim to draw
	}
	return sample
}

// withSoftware adds what an attempt ran, if its script started.
func withSoftware(outcome protocol.Outcome, folder supervisor.Folder, launch *protocol.Launch) protocol.Outcome {
	if outcome.ExitCode != nil {
		outcome.Software = meter.SoftwareOf(folder, launch)
	}
	return outcome
}
