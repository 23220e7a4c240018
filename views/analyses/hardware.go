package analyses

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"allot/cluster"
	"allot/portal"
	"allot/views/chart"
	"allot/views/kit"
)

// build is what alike nodes have in common.
type build struct {
	rack  cluster.RackName
	cores int
	gib   float64 // whole, since alike nodes report slightly different sizes
	gpus  string
}

// WithHardware adds the site's nodes as they are now, or those of a partition if one is named.
func (c Content) WithHardware(nodes []portal.RackedNode, partition cluster.PartitionName) Content {
	nodes = slices.DeleteFunc(nodes, func(n portal.RackedNode) bool {
		return partition != "" && !slices.ContainsFunc(n.Partitions, func(p cluster.PartitionName) bool { return strings.EqualFold(string(p), string(partition)) })
	})
	if len(nodes) > 0 {
		c.Figures, c.Lists = append(c.Figures, nodesByRack(nodes)), append(c.Lists, nodesByBuild(nodes))
	}
	return c
}

func rackWords(name cluster.RackName) string { return cmp.Or(string(name), "No rack") }

func isSimulated(node portal.RackedNode) bool {
	return slices.ContainsFunc(node.Hardware.GPUs, func(gpu cluster.GPU) bool { return gpu.Simulated })
}

func nodesByRack(nodes []portal.RackedNode) chart.Figure {
	var racks []cluster.RackName
	for _, node := range nodes {
		racks = append(racks, node.Rack)
	}
	slices.SortFunc(racks, func(a, b cluster.RackName) int { return cluster.CompareNodes(cluster.NodeName(a), cluster.NodeName(b)) })
	racks = slices.Compact(racks)
	with, without := make([]float64, len(racks)), make([]float64, len(racks))
	var cores, gpus, gpuNodes int
	for _, node := range nodes {
		cores, gpus = cores+node.Hardware.Cores, gpus+len(node.Hardware.GPUs)
		if at := slices.Index(racks, node.Rack); len(node.Hardware.GPUs) > 0 {
			with[at]++
			gpuNodes++
		} else {
			without[at]++
		}
	}
	plot := chart.Bars{Of: "Rack", Value: chart.Axis{Label: "Nodes"}, Stacked: true, Horizontal: len(racks) <= 12, Series: []chart.BarSeries{
		{Name: "Nodes with GPUs", Colour: chart.ML, Values: with}, {Name: "Nodes without", Colour: chart.Generic, Values: without},
	}}
	for _, name := range racks {
		plot.Categories = append(plot.Categories, rackWords(name))
	}
	return chart.Figure{ID: "racks", Title: "This site's nodes by rack", Plot: plot, Sentence: fmt.Sprintf("Today it has %s with %s and %s%s; GPUs are in %s of the nodes.",
		kit.Count(len(nodes), "node"), kit.Count(cores, "core"), kit.Count(gpus, "GPU"), kit.If(slices.ContainsFunc(nodes, isSimulated), " (simulated)"), percentWords(percentOf(gpuNodes, len(nodes))))}
}

func nodesByBuild(nodes []portal.RackedNode) List {
	var builds []build
	names := map[build][]cluster.NodeName{}
	for _, node := range nodes {
		b := build{node.Rack, node.Hardware.Cores, math.Round(node.Hardware.Mem.GiB()), node.Hardware.GPUCounts().Words() + kit.If(isSimulated(node), " (simulated)")}
		if names[b] = append(names[b], node.Name); len(names[b]) == 1 {
			builds = append(builds, b)
		}
	}
	list := List{ID: "hardware", Title: "This site's hardware", Sentence: "Nodes that are alike and in one rack share a row, which gives what each of them has."}
	list.Columns = []chart.Column{{Name: "Names"}, {Name: "Nodes"}, {Name: "Cores"}, {Name: "Memory", Unit: chart.Mebibytes}, {Name: "GPUs"}, {Name: "Rack"}}
	for i, b := range builds {
		list.addRow(cluster.CompressNodes(names[b]), cmp.Or(kit.If(len(names[b]) == 1, kit.NodePath(names[b][0])), kit.NodesPath),
			float64(len(names[b])), float64(b.cores), b.gib*float64(cluster.GiB))
		list.Rows[i] = append(list.Rows[i], nameCell(cmp.Or(b.gpus, "None")), nameCell(rackWords(b.rack)))
	}
	return list
}
