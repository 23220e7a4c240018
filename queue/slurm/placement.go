package slurm

import (
	"context"
	"slices"
	"strings"

	"allot/cluster"
)

// placement is what a job holds on one node.
type placement struct {
	node  cluster.NodeName
	cores int
	mem   cluster.Size
	gpus  []int // by Slurm's index
}

const (
	// askedSingly bounds the calls of scontrol in one poll, so that a burst of starts does not hold it up.
	askedSingly = 32
	// askedTogether is the longest queue that scontrol is asked for whole, in place of many single jobs.
	askedTogether = 10_000
)

var (
	detailJob   = cluster.Pattern(`(?m)^JobId=(\d+) `)
	detailNodes = cluster.Pattern(` Nodes=(\S+) CPU_IDs=(\S+) Mem=(\d+) GRES=(\S*)`)
	detailGPUs  = cluster.Pattern(`(?:^|,)gpu(?::[^(,]*|:\(null\):\d+)?\(IDX:([\d,-]+)\)`)
)

// findPlacements asks scontrol which cores and GPUs some jobs have on each node, which squeue cannot say. A job without an answer is spread evenly.
func (b *Backend) findPlacements(ctx context.Context, started []*row, listed int) {
	show := func(job ...string) map[cluster.JobID][]placement {
		output, _ := b.options.Runner.Run(ctx, "scontrol", append([]string{"--all", "--details", "--oneliner", "show", "job"}, job...)...) // it may have gone since
		return placementsIn(output)
	}
	var all map[cluster.JobID][]placement
	if len(started) > askedSingly/4 && listed <= askedTogether {
		all = show()
	}
	for i, r := range started {
		found := all
		if all == nil && i < askedSingly {
			ref := r.id.String()
			if r.array != 0 {
				ref = cluster.JobRef{Job: r.array, Task: r.tasks[0].First}.String()
			}
			found = show(ref)
		}
		if r.addsUpTo(found[r.id]) {
			r.shares = found[r.id]
		}
	}
}

func placementsIn(output string) map[cluster.JobID][]placement {
	all := map[cluster.JobID][]placement{}
	starts := detailJob().FindAllStringSubmatchIndex(output, -1)
	for i, at := range starts {
		id, record := cluster.JobID(number(output[at[2]:at[3]])), output[at[0]:]
		if i+1 < len(starts) {
			record = output[at[0]:starts[i+1][0]]
		}
		if !strings.Contains(record, " CPU_IDs=") {
			continue
		}
		for _, match := range detailNodes().FindAllStringSubmatch(record, -1) {
			each := placement{cores: indexesOf(match[2]).Len(), mem: cluster.Size(number(match[3]))}
			for _, gpus := range detailGPUs().FindAllStringSubmatch(match[4], -1) {
				if set := indexesOf(gpus[1]); set.Len() <= cluster.MaxGPUsInCount {
					for index := range set.All {
						each.gpus = append(each.gpus, int(index))
					}
				}
			}
			nodes, _ := cluster.ExpandNodes(match[1]) // without them it does not add up
			for _, each.node = range nodes {
				all[id] = append(all[id], each)
			}
		}
	}
	return all
}

// addsUpTo holds scontrol's answer to squeue's, since a job's name or comment can pose as part of it.
func (r *row) addsUpTo(shares []placement) bool {
	var sum holding
	names := make([]cluster.NodeName, len(shares))
	for i, share := range shares {
		names[i], sum.cores, sum.gpus, sum.mem = share.node, sum.cores+share.cores, sum.gpus+len(share.gpus), sum.mem+share.mem
	}
	nodes, _ := cluster.ExpandNodes(r.nodes)
	return len(shares) > 0 && slices.Equal(names, nodes) && sum.cores == r.held.cores && sum.mem <= r.held.mem && sum.gpus == r.held.gpus
}

// sharesOf returns what a run holds, with the script's node first, and its GPUs by model.
func (m *mirror) sharesOf(r *row) (shares []cluster.Share, counts cluster.GPUCounts) {
	placements := r.shares
	if placements == nil {
		placements = m.spread(r)
	}
	for _, p := range placements {
		share, present := cluster.Share{Node: p.node, Tasks: max(1, r.ranks/len(placements)), Cores: p.cores, Mem: p.mem}, m.gpusOf(p.node)
		for _, index := range p.gpus {
			gpu := cluster.GPU{UUID: placeOf(p.node, index)}
			if index < len(present) {
				gpu = present[index]
			} else {
				gpu.Model = m.model(r.held.gpuType)
			}
			share.GPUs, counts = append(share.GPUs, gpu.UUID), counts.Plus(gpu.Model, 1)
		}
		if shares = append(shares, share); p.node == r.batchOn {
			shares[0], shares[len(shares)-1] = share, shares[0]
		}
	}
	return shares, counts
}

// spread divides a run evenly among its nodes. The totals are exact, and which GPUs it had is a guess.
func (m *mirror) spread(r *row) []placement {
	nodes, err := cluster.ExpandNodes(r.nodes)
	if err != nil || len(nodes) == 0 {
		nodes = []cluster.NodeName{"unknown"}
	}
	placements := make([]placement, len(nodes))
	for i, node := range nodes {
		part := func(total int) int { return (total + len(nodes) - 1 - i) / len(nodes) }
		placements[i] = placement{node, part(r.held.cores), cluster.Size(part(int(r.held.mem))), m.likelyGPUs(node, r.held.gpuType, part(r.held.gpus))}
	}
	return placements
}

// likelyGPUs prefers those of the right type that no known attempt holds.
func (m *mirror) likelyGPUs(node cluster.NodeName, gpuType string, count int) []int {
	if count == 0 {
		return nil
	}
	present, types := m.gpusOf(node), m.layout.machines[node].gpuTypes
	unlikely, indexes := make([]int, max(min(count, cluster.MaxGPUsInCount), len(present))), []int{}
	for i := range unlikely {
		if indexes = append(indexes, i); i >= len(types) || gpuType != "" && types[i] != gpuType {
			unlikely[i] = 2
		}
		if i < len(present) {
			unlikely[i] += min(1, m.holders[present[i].UUID])
		}
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return unlikely[a] - unlikely[b] })
	return indexes[:min(count, len(indexes))]
}
