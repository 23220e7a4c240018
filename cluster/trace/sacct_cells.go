package trace

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"allot/cluster"
	"allot/cluster/history"
)

// slurmState is one of allot's states, with a note if it is only the nearest.
type slurmState struct {
	cluster.JobState
	note string
}

var slurmStates = map[string]slurmState{
	"COMPLETED": {JobState: cluster.Completed}, "FAILED": {JobState: cluster.Failed}, "CANCELLED": {JobState: cluster.Cancelled},
	"TIMEOUT": {JobState: cluster.Timeout}, "OUT_OF_MEMORY": {JobState: cluster.OutOfMemory},
	"PREEMPTED": {JobState: cluster.Preempted}, "NODE_FAIL": {JobState: cluster.NodeFail},
	"PENDING": {JobState: cluster.Pending}, "RUNNING": {JobState: cluster.Running}, "SUSPENDED": {JobState: cluster.Running},
	"COMPLETING": {JobState: cluster.Running}, "CONFIGURING": {JobState: cluster.Running},

	"REQUEUED":     {JobState: cluster.Requeued},
	"RESIZING":     {cluster.Completed, "A job that changed its size has a run for each size. Those that ended as RESIZING count as completed."},
	"BOOT_FAIL":    {cluster.NodeFail, "Runs that ended as BOOT_FAIL count as node failures."},
	"DEADLINE":     {cluster.Cancelled, "Jobs that ended as DEADLINE count as cancelled."},
	"REVOKED":      {cluster.Cancelled, "Jobs that ended as REVOKED count as cancelled."},
	"SPECIAL_EXIT": {cluster.Failed, "Runs that ended as SPECIAL_EXIT count as failed."},
}

func (r *row) state(c column) slurmState {
	word, _, _ := strings.Cut(r.text(c), " ") // "CANCELLED by 1002"
	state, known := slurmStates[strings.ToUpper(word)]
	if !known {
		r.refuse(c, "that is not one of Slurm's states, such as COMPLETED")
	}
	return state
}

const maxLabelBytes = 255

var labelAdvice = "a name is UTF-8 text of at most " + strconv.Itoa(maxLabelBytes) + " bytes"

func isLabel(text string) bool { return len(text) <= maxLabelBytes && utf8.ValidString(text) }

// label reads the name of a user, an account or the like.
func (r *row) label(c column) string {
	text := r.text(c)
	if !isLabel(text) {
		r.refuse(c, labelAdvice)
	}
	return text
}

// scaled reads a number that may end in K, M, G, T or P, each some times the one before.
func scaled(text string, base float64) (float64, bool) {
	scale := 1.0
	if digits := strings.TrimRight(text, "KMGTPkmgtp"); len(digits) == len(text)-1 {
		text, scale = digits, math.Pow(base, float64(1+strings.Index("KMGTP", strings.ToUpper(text[len(digits):]))))
	}
	n, err := strconv.ParseFloat(text, 64)
	return n * scale, err == nil && strings.Trim(text, "0123456789.") == ""
}

// amountOr reads a count, or returns otherwise if that is 0. Sacct rounds a large one to "1.50K", and otherwise is then the exact one.
func (r *row) amountOr(c column, otherwise int) int {
	text, _, _ := strings.Cut(r.text(c), "-") // one that never started may have a range of nodes
	if n, err := strconv.ParseUint(plainDigits(text), 10, 31); err == nil || r.text(c) == "" {
		return cmp.Or(int(n), otherwise)
	}
	n, ok := scaled(text, 1024)
	if !ok || !strings.HasSuffix(text, "K") || n > maxAmount {
		r.refuse(c, "write a whole number")
		return 0
	}
	return cmp.Or(otherwise, int(math.Round(n)))
}

// resources is a list of what Slurm calls TRES.
type resources struct {
	cores, nodes, gpus int
	mem                cluster.Size
	model              cluster.GPUModelName // empty unless all are of one type
}

func (r *row) resources(c column) (held resources) {
	typed, types := 0, 0
	for item := range strings.SplitSeq(strings.ToLower(r.text(c)), ",") {
		kind, text, isPair := strings.Cut(strings.TrimSpace(item), "=")
		model, isTyped := strings.CutPrefix(kind, "gres/gpu:")
		n, ok := scaled(text, 1024)
		ok = ok && n <= maxAmount
		switch {
		case kind == "cpu":
			held.cores = int(math.Round(n))
		case kind == "node":
			held.nodes = int(math.Round(n))
		case kind == "gres/gpu":
			held.gpus = int(math.Round(n))
		case isTyped:
			typed, types, held.model = typed+int(math.Round(n)), types+1, cluster.GPUModelName(model)
			ok = ok && isLabel(model)
		case kind == "mem":
			size, err := cluster.ParseSize(text)
			held.mem, ok = size, err == nil
		default:
			ok = isPair || kind == ""
		}
		if !ok {
			r.refuse(c, "write it like cpu=4,mem=16G,gres/gpu=1")
		}
	}
	// Slurm lists a typed GPU twice.
	if held.gpus = max(held.gpus, typed); types > 1 || typed < held.gpus {
		held.model = ""
	}
	return held
}

// gresGPUs reads the AllocGRES of releases before 20.11: "gpu:2" or "gpu:v100:2".
func gresGPUs(text string) (gpus int, model cluster.GPUModelName) {
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		parts := strings.Split(item, ":")
		n, err := strconv.ParseUint(parts[len(parts)-1], 10, 20)
		if parts[0] != "gpu" || err != nil {
			continue
		}
		if model = ""; gpus == 0 && len(parts) == 3 && cluster.CheckName("GPU model", parts[1]) == nil {
			model = cluster.GPUModelName(parts[1])
		}
		gpus += int(n)
	}
	return gpus, model
}

// perCoreFlag is a bit that releases around 17.02 left in a request for memory by the core, which they then printed as by the node.
const perCoreFlag = 1 << 31

// memoryAsked reads ReqMem. Before Slurm 21.08 it ends in c for each core, or n for each node.
func (r *row) memoryAsked(c column, cores, nodes int) cluster.Size {
	text := strings.TrimSuffix(r.text(c), "?")
	if text == "" {
		return 0
	}
	size, err := cluster.ParseSize(strings.TrimRight(text, "cn"))
	times := 1
	switch {
	case size >= perCoreFlag:
		size, times = size-perCoreFlag, cores
	case strings.HasSuffix(text, "c"):
		times = cores
	case strings.HasSuffix(text, "n"):
		times = max(nodes, 1)
	}
	if err != nil || size >= perCoreFlag {
		r.refuse(c, "write it like 4000M")
		return 0
	}
	return size * cluster.Size(times)
}

func (r *row) nodeList(c column) []cluster.NodeName {
	text := r.text(c)
	if cluster.CheckName("node", text) == nil {
		return []cluster.NodeName{cluster.NodeName(text)}
	}
	nodes, err := cluster.ExpandNodes(text)
	if err != nil {
		r.refuse(c, "write at most "+strconv.Itoa(cluster.MaxListedNodes)+" nodes, like gpu[01-04],cpu7")
	}
	return nodes
}

// use is what Slurm measured of a job or a step. It prints 0 for what it did not measure.
type use struct {
	cpuSeconds float64
	rss        cluster.Size
	joules     float64
}

// plus adds a step. Steps overlap, and each has the energy of its whole nodes.
func (u use) plus(step use) use {
	return use{u.cpuSeconds + step.cpuSeconds, max(u.rss, step.rss), max(u.joules, step.joules)}
}

func (u use) or(other use) use {
	return use{cmp.Or(u.cpuSeconds, other.cpuSeconds), cmp.Or(u.rss, other.rss), cmp.Or(u.joules, other.joules)}
}

func (u use) measured(elapsed cluster.Span) (m history.Measured) {
	if elapsed == 0 {
		return m
	}
	if u.cpuSeconds > 0 {
		m.MeanCores = new(u.cpuSeconds / float64(elapsed))
	}
	if u.rss > 0 {
		m.PeakMem = &u.rss
	}
	if u.joules > 0 {
		m.Joules, m.Basis = &u.joules, history.WholeNode
	}
	return m
}

// absurd is less than the marks that Slurm has for no value, and more than any job's seconds, bytes or joules.
const absurd = 1 << 53

// reading reads a measurement. One that Slurm failed to make is 0.
func (r *row) reading(c column, example string, parse func(string) (float64, bool)) float64 {
	text := r.text(c)
	if text == "" || text == "INVALID" || strings.HasSuffix(text, "?") {
		return 0
	}
	n, ok := parse(text)
	if !ok {
		r.refuse(c, "write it like "+example)
	}
	if n >= absurd {
		return 0
	}
	return n
}

func (r *row) cpuSeconds(c column) float64 { return r.reading(c, "01:30:00", slurmSeconds) }

func (r *row) memoryUsed(c column) cluster.Size {
	bytes := r.reading(c, "2796K", func(text string) (float64, bool) { return scaled(text, 1024) })
	return cluster.Size(math.Ceil(bytes / (1 << 20)))
}

func (r *row) joules(c column) float64 {
	return r.reading(c, "1500 or 1.50K", func(text string) (float64, bool) { return scaled(text, 1000) })
}
