package slurm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
)

// machine is a node as Slurm has it.
type machine struct {
	name     cluster.NodeName
	cores    int
	mem      cluster.Size
	scratch  cluster.Size
	gpuTypes []string // of each GPU, by Slurm's index; empty where it has none
	features []cluster.Feature
	state    cluster.NodeState
	drain    string
}

// layout is Slurm's nodes, and its partitions less those that allot has made.
type layout struct {
	machines    map[cluster.NodeName]machine
	partitions  map[cluster.PartitionName]cluster.Partition
	defaultTime cluster.Span // of the default partition
}

var nodeFields = []string{"NodeList", "Partition", "Time", "DefaultTime", "CPUs", "Memory", "Disk", "Gres", "Features", "StateComplete", "Reason"}

func (b *Backend) readLayout(ctx context.Context) (layout, error) {
	output, err := b.options.Runner.Run(ctx, "sinfo", "--all", "--local", "--noheader", "--noconvert", "--Node", "--Format="+formatOf(nodeFields, b.nodeDelimiter))
	if err != nil {
		return layout{}, err
	}
	return layoutOf(output, b.nodeDelimiter)
}

// layoutOf reads a line for each node in each of its partitions.
func layoutOf(output, delimiter string) (layout, error) {
	l := layout{machines: map[cluster.NodeName]machine{}, partitions: map[cluster.PartitionName]cluster.Partition{}, defaultTime: cluster.Unlimited}
	err := eachRecord(output, delimiter, len(nodeFields), func(_ string, cells []string) error {
		node := cluster.NodeName(text(cells[0]))
		if !isName(string(node)) {
			return nil // a partition without nodes
		}
		if _, known := l.machines[node]; !known {
			l.machines[node] = machineOf(node, cells[4:])
		}
		name, isDefault := strings.CutSuffix(text(cells[1]), "*")
		if policy.IsOwnPartition(name) || !isName(name) {
			return nil
		}
		partition := l.partitions[cluster.PartitionName(name)]
		partition.Name, partition.Default, partition.MaxTime = cluster.PartitionName(name), isDefault, max(cluster.Minute, tool.Span(cells[2]))
		partition.Nodes = append(partition.Nodes, node)
		if l.partitions[partition.Name] = partition; isDefault {
			l.defaultTime = max(cluster.Minute, tool.Span(cells[3]))
		}
		return nil
	})
	if err != nil {
		return layout{}, fmt.Errorf("cannot read sinfo's answer: %w", err)
	}
	for _, partition := range l.partitions {
		slices.SortFunc(partition.Nodes, cluster.CompareNodes)
	}
	return l, nil
}

func isName(text string) bool { return cluster.CheckName("thing", text) == nil }

// gresGPUs matches "gpu:4", "gpu:a100:4" and "gpu:a100:4(S:0-1)" in a list.
var gresGPUs = cluster.Pattern(`(?:^|,)gpu:(?:([^:,()]+):)?(\d+)`)

func machineOf(name cluster.NodeName, cells []string) machine {
	m := machine{name: name, cores: number(cells[0]), mem: cluster.Size(number(cells[1])), scratch: cluster.Size(number(cells[2])), state: cluster.NodeUp}
	for _, match := range gresGPUs().FindAllStringSubmatch(strings.ReplaceAll(cells[3], "(null):", ""), -1) {
		m.gpuTypes = append(m.gpuTypes, slices.Repeat([]string{text(match[1])}, min(number(match[2]), cluster.MaxGPUsInCount-len(m.gpuTypes)))...)
	}
	for feature := range strings.SplitSeq(text(cells[4]), ",") {
		if isName(feature) && !slices.Contains(m.features, cluster.Feature(feature)) {
			m.features = append(m.features, cluster.Feature(feature))
		}
	}
	flags := strings.Split(strings.ToLower(cells[5]), "+")
	has := func(words ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(words, strings.TrimRight(flag, "*~#!%$@^-")) })
	}
	switch {
	case has("down", "future", "error", "invalid_reg"):
		m.state = cluster.NodeDown
	case has("powered_down", "powering_up", "powering_down"): // Slurm wakes it for a job
	case has("not_responding", "unknown") || strings.HasSuffix(cells[5], "*"):
		m.state = cluster.NodeSilent
	}
	if has("drain", "fail") {
		m.drain = "Slurm has drained it: " + strings.ToValidUTF8(cells[6], "?")
	}
	return m
}

// modelOf names a type of Slurm's as the site does: by its name, by an alias, or as the one model of that family.
func modelOf(site *cluster.Site, gpuType string) cluster.GPUModelName {
	bare := cluster.GPUModelName(strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(gpuType), "nvidia_"), "_", "-"))
	for _, name := range []string{gpuType, string(bare)} {
		if model, known := site.FindGPUModel(name); known {
			return model.Name
		}
	}
	family := slices.DeleteFunc(cluster.Sorted(site.GPUModels), func(m cluster.GPUModel) bool { return m.Name.Family() != bare })
	switch {
	case len(family) == 1:
		return family[0].Name
	case cluster.CheckName("GPU model", bare) != nil:
		return "unnamed"
	}
	return bare
}
