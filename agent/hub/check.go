package hub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"allot/agent/protocol"
	"allot/cluster"
)

// What a node may report. Each is far beyond any real machine.
const (
	maxCores  = 1 << 16
	maxMem    = 1024 * cluster.TiB
	maxKnown  = 1 << 17
	maxLabel  = 256
	maxDetail = 4096
	maxWatts  = 100_000

	maxSampled = 4096 // attempts in one sample
)

func checkHello(hello *protocol.Hello) *protocol.Refusal {
	if hello == nil {
		return refusalf(protocol.RefusedVersion, "the agent did not start with hello: run the same version of allot on both")
	}
	if hello.Version != protocol.Version {
		return refusalf(protocol.RefusedVersion,
			"the agent speaks protocol %d and the server %d: run the same version of allot on both", hello.Version, protocol.Version)
	}
	err := checkReport(hello.Report)
	if len(hello.Known) > maxKnown {
		err = fmt.Errorf("it holds %d attempts, and the limit is %d", len(hello.Known), maxKnown)
	}
	if err != nil {
		return refusalf(protocol.RefusedReport, "the server cannot use this node's report: %v", err)
	}
	return nil
}

func checkReport(r protocol.Report) error {
	switch {
	case r.Cores < 1 || r.Cores > maxCores:
		return fmt.Errorf("it has %d cores, and a node has from 1 to %d", r.Cores, maxCores)
	case r.Mem < 1 || r.Mem > maxMem:
		return fmt.Errorf("it has %s of memory, and a node has from 1 MiB to %s", r.Mem, maxMem)
	case r.Scratch < 0 || r.Scratch > maxMem:
		return fmt.Errorf("it has %s of scratch space, and a node has at most %s", r.Scratch, maxMem)
	case len(r.GPUs) > cluster.MaxGPUsInCount:
		return fmt.Errorf("it has %d GPUs, and a node has at most %d", len(r.GPUs), cluster.MaxGPUsInCount)
	case r.Epoch == "":
		return errors.New("it has no epoch")
	case max(len(r.Epoch), len(r.RunsAs), len(r.Platform), len(r.AgentVersion), len(r.GPUDriver)) > maxLabel:
		return fmt.Errorf("it has a label of over %d bytes", maxLabel)
	case len(r.GPUProblem) > maxDetail:
		return fmt.Errorf("it describes its GPU problem in over %d bytes", maxDetail)
	}
	for i, gpu := range r.GPUs {
		if err := checkGPU(gpu, r.GPUs[:i]); err != nil {
			return err
		}
	}
	return nil
}

func checkGPU(gpu protocol.GPU, earlier []protocol.GPU) error {
	breaksList := func(c rune) bool { return c == ',' || c > unicode.MaxASCII || c <= ' ' }
	switch {
	case gpu.UUID == "" || len(gpu.UUID) > maxLabel || strings.ContainsFunc(string(gpu.UUID), breaksList):
		return fmt.Errorf("GPU %d has no usable UUID", gpu.Index)
	case gpu.Index < 0 || gpu.Mem < 0 || gpu.Mem > maxMem || max(len(gpu.Product), len(gpu.Parent)) > maxLabel:
		return fmt.Errorf("the index, memory or product name of %s is out of range", gpu.UUID)
	case slices.ContainsFunc(earlier, func(other protocol.GPU) bool { return other.UUID == gpu.UUID }):
		return fmt.Errorf("two GPUs have the UUID %s", gpu.UUID)
	case slices.ContainsFunc(earlier, func(other protocol.GPU) bool { return other.Index == gpu.Index }):
		return fmt.Errorf("two GPUs have the index %d", gpu.Index)
	}
	return cluster.CheckName("GPU model", gpu.Model)
}

// cleanOutcome mends what it cannot accept: refusing an outcome would leave its job running for ever.
func cleanOutcome(o protocol.Outcome) cluster.Outcome {
	switch o.Cause {
	case cluster.EndExited, cluster.EndTimeLimit, cluster.EndOutOfMemory, cluster.EndKilled, cluster.EndBadLaunch, cluster.EndNodeFault:
	default:
		o.Cause, o.Detail = cluster.EndNodeFault, fmt.Sprintf("the node reported an unknown cause, %q", o.Cause)
	}
	o.ExitCode = within(o.ExitCode, 0, 255)
	if o.Cause == cluster.EndExited && o.ExitCode == nil {
		o.Cause, o.Detail = cluster.EndNodeFault, "the node reported no usable exit code"
	}
	o.Detail, o.GPUUsage, o.Software = shorten(o.Detail), cleanUsage(o.GPUUsage), cluster.CleanSoftware(o.Software)
	if o.Drain, o.PeakMem = shorten(o.Drain), min(max(0, o.PeakMem), maxMem); !o.Fault.Known() {
		o.Fault = ""
	}
	// The database keeps microseconds, and sums made now must equal those made from it later.
	o.EndedAt, o.Ran = o.EndedAt.Truncate(time.Microsecond), min(max(0, o.Ran), cluster.MaxSpan.Duration()).Truncate(time.Microsecond)
	return cluster.Outcome(o)
}

// cleanSample keeps one reading for each GPU that the node has, and makes impossible values unknown.
func cleanSample(s cluster.NodeSample, hardware cluster.Hardware) *cluster.NodeSample {
	clean := &cluster.NodeSample{
		At: s.At, Load: within(s.Load, 0, 1e7), MemUsed: within(s.MemUsed, 0, maxMem), GPUUsage: cleanUsage(s.GPUUsage),
		CPUPercent: within(s.CPUPercent, 0, 100), PowerWatts: within(s.PowerWatts, 0, maxWatts), AmbientCelsius: within(s.AmbientCelsius, -50, 80),
	}
	for _, a := range s.Attempts[:min(len(s.Attempts), maxSampled)] {
		clean.Attempts = append(clean.Attempts, cluster.AttemptSample{
			Attempt: a.Attempt, BusyCores: within(a.BusyCores, 0, maxCores), MemUsed: within(a.MemUsed, 0, maxMem),
		})
	}
	s.GPUs = s.GPUs[:min(len(s.GPUs), len(hardware.GPUs))]
	for _, gpu := range hardware.GPUs {
		r := s.GPU(gpu.UUID)
		if r.Trouble.Words() == "" {
			r.Trouble = ""
		}
		clean.GPUs = append(clean.GPUs, cluster.GPUSample{
			UUID: gpu.UUID, UtilisationPercent: within(r.UtilisationPercent, 0, 100), MemUsed: within(r.MemUsed, 0, maxMem),
			PowerWatts: within(r.PowerWatts, 0, maxWatts), PowerLimitWatts: within(r.PowerLimitWatts, 0, maxWatts),
			Celsius: within(r.Celsius, -100, 200), LimitCelsius: within(r.LimitCelsius, 1, 200), Trouble: r.Trouble,
		})
	}
	return clean
}

func within[T cmp.Ordered](value *T, least, most T) *T {
	if value == nil || *value < least || *value > most {
		return nil
	}
	return value
}

func shorten(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxDetail)], "")
}
