package protocol

import (
	"time"

	"allot/cluster"
)

// GPU is the wire form of cluster.GPU.
type GPU struct {
	UUID      cluster.GPUUUID      `json:"uuid"`
	Index     int                  `json:"index"`
	Model     cluster.GPUModelName `json:"model"`
	Product   string               `json:"product"`
	Mem       cluster.Size         `json:"mem_mib"`
	Simulated bool                 `json:"simulated,omitempty"`
	Parent    cluster.GPUUUID      `json:"parent,omitempty"`
	ByUUID    bool                 `json:"by_uuid,omitempty"`
}

// Report is the wire form of cluster.NodeReport.
type Report struct {
	Cores        int          `json:"cores"`
	Mem          cluster.Size `json:"mem_mib"`
	GPUs         []GPU        `json:"gpus,omitempty"`
	Epoch        string       `json:"epoch"`
	RunsAs       string       `json:"runs_as"`
	Platform     string       `json:"platform"`
	AgentVersion string       `json:"agent_version"`
	GPUDriver    string       `json:"gpu_driver,omitempty"`
	GPUProblem   string       `json:"gpu_problem,omitempty"`

	TelemetryOnly bool `json:"telemetry_only,omitempty"`

	Isolation cluster.Isolation `json:"isolation,omitzero"`
	Scratch   cluster.Size      `json:"scratch_mib,omitempty"`
}

// ReportOf returns a report's wire form.
func ReportOf(r cluster.NodeReport) Report {
	report := Report{
		Cores: r.Hardware.Cores, Mem: r.Hardware.Mem, Epoch: r.Epoch, RunsAs: r.RunsAs,
		Platform: r.Platform, AgentVersion: r.AgentVersion, GPUDriver: r.GPUDriver, GPUProblem: r.GPUProblem,
		Isolation: r.Isolation, Scratch: r.Scratch, TelemetryOnly: r.TelemetryOnly,
	}
	for _, gpu := range r.Hardware.GPUs {
		report.GPUs = append(report.GPUs, GPU(gpu))
	}
	return report
}

// NodeReport undoes ReportOf.
func (r Report) NodeReport() cluster.NodeReport {
	report := cluster.NodeReport{
		Hardware: cluster.Hardware{Cores: r.Cores, Mem: r.Mem}, Epoch: r.Epoch, RunsAs: r.RunsAs,
		Platform: r.Platform, AgentVersion: r.AgentVersion, GPUDriver: r.GPUDriver, GPUProblem: r.GPUProblem,
		Isolation: r.Isolation, Scratch: r.Scratch, TelemetryOnly: r.TelemetryOnly,
	}
	for _, gpu := range r.GPUs {
		report.Hardware.GPUs = append(report.Hardware.GPUs, cluster.GPU(gpu))
	}
	return report
}

// GPUSample is the wire form of cluster.GPUSample.
type GPUSample struct {
	UUID               cluster.GPUUUID    `json:"uuid"`
	UtilisationPercent *int               `json:"utilisation_percent,omitempty"`
	MemUsed            *cluster.Size      `json:"mem_used_mib,omitempty"`
	PowerWatts         *float64           `json:"power_watts,omitempty"`
	PowerLimitWatts    *float64           `json:"power_limit_watts,omitempty"`
	Celsius            *int               `json:"celsius,omitempty"`
	LimitCelsius       *int               `json:"limit_celsius,omitempty"`
	Trouble            cluster.GPUTrouble `json:"trouble,omitempty"`
}

// Sample is the wire form of cluster.NodeSample. The server dates it, so a node's wrong clock does not matter.
type Sample struct {
	Load     *float64           `json:"load,omitempty"`
	MemUsed  *cluster.Size      `json:"mem_used_mib,omitempty"`
	GPUs     []GPUSample        `json:"gpus,omitempty"`
	GPUUsage []cluster.GPUUsage `json:"gpu_usage,omitempty"`

	CPUPercent     *float64                `json:"cpu_percent,omitempty"`
	PowerWatts     *float64                `json:"power_watts,omitempty"`
	AmbientCelsius *float64                `json:"ambient_celsius,omitempty"`
	Attempts       []cluster.AttemptSample `json:"attempts,omitempty"`
}

// SampleOf returns a sample's wire form.
func SampleOf(s cluster.NodeSample) *Sample {
	sample := &Sample{
		Load: s.Load, MemUsed: s.MemUsed, GPUUsage: s.GPUUsage,
		CPUPercent: s.CPUPercent, PowerWatts: s.PowerWatts, AmbientCelsius: s.AmbientCelsius, Attempts: s.Attempts,
	}
	for _, gpu := range s.GPUs {
		sample.GPUs = append(sample.GPUs, GPUSample(gpu))
	}
	return sample
}

// NodeSample undoes SampleOf.
func (s Sample) NodeSample(at time.Time) cluster.NodeSample {
	sample := cluster.NodeSample{
		At: at, Load: s.Load, MemUsed: s.MemUsed, GPUUsage: s.GPUUsage,
		CPUPercent: s.CPUPercent, PowerWatts: s.PowerWatts, AmbientCelsius: s.AmbientCelsius, Attempts: s.Attempts,
	}
	for _, gpu := range s.GPUs {
		sample.GPUs = append(sample.GPUs, cluster.GPUSample(gpu))
	}
	return sample
}
