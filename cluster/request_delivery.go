package cluster

import (
	"cmp"
	"fmt"
	"slices"
)

// memoryTolerance is the percentage by which memory may differ: the kernel keeps some, and vendors count in powers of ten.
const memoryTolerance = 10

// Differences says how a node's hardware differs from the line, in what the line states.
func (l Line) Differences(has Hardware) (differences []string) {
	gpus := has.GPUCounts()
	sameGPUs := len(gpus) == 0 && l.GPUs == 0 ||
		len(gpus) == 1 && gpus[0].Count == l.GPUs && gpus[0].Model.Is(l.GPUModel)
	if !sameGPUs {
		differences = append(differences, cmp.Or(gpus.Words(), "no GPUs")+", not "+cmp.Or(l.NodeGPUs().Words(), "none"))
	}
	// An agent counts both threads of a core.
	if l.Cores > 0 && has.Cores != l.Cores && has.Cores != 2*l.Cores {
		differences = append(differences, fmt.Sprintf("%s, not %d", Count(has.Cores, "core"), l.Cores))
	}
	if l.Mem > 0 && 100*max(has.Mem-l.Mem, l.Mem-has.Mem) > memoryTolerance*l.Mem {
		differences = append(differences, fmt.Sprintf("%s of memory, not %s", has.Mem, l.Mem))
	}
	return differences
}

// Delivered is a node beside the line of the order that it is nearest to.
type Delivered struct {
	Node
	Line Line
	// Mismatch says how it differs from that line. It is empty if its agent reports what was ordered.
	Mismatch string
}

// Compare holds a node against the nearest of some lines, and returns that line's index too.
func Compare(node Node, lines []Line) (Delivered, int) {
	// Of the lines that fit, the one that states most goes first, since fewer nodes will fit it.
	distance := func(l Line) int { return 3*len(l.Differences(node.Hardware)) - min(l.Cores, 1) - min(int(l.Mem), 1) }
	nearest := slices.MinFunc(lines, func(a, b Line) int { return distance(a) - distance(b) })
	delivered := Delivered{Node: node, Line: nearest}
	if differences := nearest.Differences(node.Hardware); node.Report == nil {
		delivered.Mismatch = fmt.Sprintf("the agent of %s has never connected, so nothing confirms its hardware", node.Name)
	} else if len(differences) > 0 {
		delivered.Mismatch = fmt.Sprintf("node %s reports %s", node.Name, Join(differences, "; "))
	}
	return delivered, slices.Index(lines, nearest)
}

// CompareDelivery pairs nodes with the ordered ones, and lists every way in which they differ. The proposal must have nodes.
func (p Proposal) CompareDelivery(nodes []Node) (paired []Delivered, differences []string) {
	if len(nodes) != p.NodeCount() {
		differences = append(differences, fmt.Sprintf("the order is for %s, not %d", Count(p.NodeCount(), "node"), len(nodes)))
	}
	wanted := p.NodeLines()
	pair := func(node Node, exactly bool) bool {
		if len(wanted) == 0 {
			wanted = p.NodeLines()
		}
		delivered, i := Compare(node, wanted)
		if exactly && delivered.Mismatch != "" {
			return false
		}
		if wanted[i].Count--; wanted[i].Count == 0 {
			wanted = slices.Delete(wanted, i, i+1)
		}
		if paired = append(paired, delivered); delivered.Mismatch != "" {
			differences = append(differences, delivered.Mismatch)
		}
		return true
	}
	// Those that match go first, so that an odd one takes no line from them.
	for _, node := range slices.DeleteFunc(slices.Clone(nodes), func(node Node) bool { return pair(node, true) }) {
		pair(node, false)
	}
	return paired, differences
}
