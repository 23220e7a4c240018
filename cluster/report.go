package cluster

import (
	"slices"
	"strconv"
)

// GPU is one device as its node's agent reports it.
type GPU struct {
	UUID      GPUUUID      `json:"uuid"`
	Index     int          `json:"index"`   // in PCI bus order, as nvidia-smi counts; MIG slices follow
	Model     GPUModelName `json:"model"`   // such as "h100-80gb"
	Product   string       `json:"product"` // the driver's name, such as "NVIDIA H100 80GB HBM3"
	Mem       Size         `json:"mem_mib"`
	Simulated bool         `json:"simulated,omitempty"`
	Parent    GPUUUID      `json:"parent,omitempty"`  // the card that a MIG slice is cut from
	ByUUID    bool         `json:"by_uuid,omitempty"` // CUDA does not know it by Index
}

// VisibleName is what names the GPU in CUDA_VISIBLE_DEVICES.
func (g GPU) VisibleName() string {
	if g.ByUUID {
		return string(g.UUID)
	}
	return strconv.Itoa(g.Index)
}

// Hardware is what a node has for jobs.
type Hardware struct {
	Cores int   `json:"cores"`
	Mem   Size  `json:"mem_mib"`
	GPUs  []GPU `json:"gpus,omitempty"`
}

// GPUCounts counts the GPUs by model.
func (h Hardware) GPUCounts() GPUCounts {
	var counts GPUCounts
	for _, gpu := range h.GPUs {
		counts = counts.Plus(gpu.Model, 1)
	}
	return counts
}

// Simulated reports whether any of the GPUs is not real.
func (h Hardware) Simulated() bool {
	return slices.ContainsFunc(h.GPUs, func(gpu GPU) bool { return gpu.Simulated })
}

// NodeReport is what an agent says of its node when it connects.
type NodeReport struct {
	Hardware Hardware `json:"hardware"`
	// Epoch changes when the node reboots or loses its spool. An attempt that
	// the agent does not know was never received if it is unchanged, and is lost if not.
	Epoch        string `json:"epoch"`
	RunsAs       string `json:"runs_as"` // the Unix account that runs every job
	Platform     string `json:"platform"`
	AgentVersion string `json:"agent_version"`
	GPUDriver    string `json:"gpu_driver,omitempty"`
	GPUProblem   string `json:"gpu_problem,omitempty"` // why a driver that is present did not give all its GPUs

	// TelemetryOnly says that the agent runs no jobs: it reports readings and reads logs beside another scheduler's daemon.
	TelemetryOnly bool `json:"telemetry_only,omitempty"`

	Isolation Isolation `json:"isolation,omitzero"`
	Scratch   Size      `json:"scratch_mib,omitempty"` // local disk for jobs
}
