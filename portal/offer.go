package portal

import (
	"slices"

	"allot/cluster"
)

// SimulatedModels lists the GPU models that some node only simulates.
func (p *Portal) SimulatedModels() []cluster.GPUModelName {
	return slices.Clone(p.offerOf(p.backend.Snapshot()).simulated)
}

// offer is what the nodes have between them.
type offer struct {
	partitions        []cluster.PartitionName
	models, simulated []cluster.GPUModelName
	runsAs            []string
}

func (p *Portal) offerOf(snapshot *cluster.Snapshot) offer {
	return p.offer.of(firstNode(snapshot), func() (o offer) {
		for _, node := range snapshot.Nodes {
			o.partitions = append(o.partitions, node.Partitions...)
			for _, gpu := range node.Hardware.GPUs {
				if o.models = append(o.models, gpu.Model); gpu.Simulated {
					o.simulated = append(o.simulated, gpu.Model)
				}
			}
			if node.Report != nil && !node.Report.Isolation.OwnAccounts {
				o.runsAs = append(o.runsAs, node.Report.RunsAs)
			}
		}
		return offer{distinct(o.partitions), distinct(o.models), distinct(o.simulated), distinct(o.runsAs)}
	})
}
