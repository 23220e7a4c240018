package slurm

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"allot/cluster"
	"allot/cluster/site"
)

// followLayout makes the site's nodes and partitions Slurm's. What techstaff have added to them, such as racks and prices, stays.
func (b *batch) followLayout() error {
	if b.layout.machines == nil || b.laidOutFor == b.site {
		return nil
	}
	after := b.site.Clone()
	for name, m := range b.layout.machines {
		config := after.Nodes[name]
		config.Name, config.Cores, config.Mem, config.Scratch, config.Features = name, m.cores, m.mem, m.scratch, m.features
		config.GPUs, config.Login = b.hardwareOf(m).GPUCounts(), false
		after.Nodes[name] = config
	}
	b.followPartitions(after)
	if err := b.saveSite(after); err != nil {
		return err
	}
	b.laidOutFor = b.site
	return b.followStates()
}

func (b *batch) followPartitions(after *cluster.Site) {
	if len(b.layout.partitions) == 0 {
		return
	}
	for name, partition := range after.Partitions {
		if _, inSlurm := b.layout.partitions[name]; !inSlurm {
			partition.Nodes, partition.Default = nil, false
			after.Partitions[name] = partition
		}
	}
	theirs := cluster.Sorted(b.layout.partitions)
	first := max(0, slices.IndexFunc(theirs, func(p cluster.Partition) bool { return p.Default }))
	for i, their := range theirs {
		partition := after.Partitions[their.Name]
		partition.Name, partition.Nodes, partition.MaxTime, partition.Default = their.Name, their.Nodes, their.MaxTime, i == first
		after.Partitions[their.Name] = partition
	}
	for _, name := range slices.Sorted(maps.Keys(after.Partitions)) {
		if _, inSlurm := b.layout.partitions[name]; inSlurm {
			continue
		}
		// One that an allocation or a reservation names is kept, without nodes.
		if without, err := site.Remove(after, site.KindPartition, string(name)); err == nil && site.Validate(without) == nil {
			after.Partitions = without.Partitions
		}
	}
}

// saveSite stores and audits what Slurm has shown of the site.
func (b *batch) saveSite(after *cluster.Site) error {
	changes := site.Diff(b.site, after)
	if len(changes) == 0 {
		return nil
	}
	if err := site.ValidateChanges(after, changes); err != nil {
		return fmt.Errorf("the site cannot take what Slurm reports: %w", err)
	}
	for _, change := range changes {
		if err := b.tx.Audit(change.Audit("", b.now)); err != nil {
			return err
		}
	}
	return b.setSite(after)
}

func (b *batch) setSite(after *cluster.Site) error {
	if err := b.tx.SaveSite(b.site, after, b.now); err != nil {
		return err
	}
	b.site, b.users = after, nil
	b.joinNodes()
	return nil
}

// followStates starts a new interval in the history of each node whose state or hardware has changed.
func (b *batch) followStates() error {
	changed := false
	for name, config := range b.site.Nodes {
		before, known := b.statuses[name]
		status := before
		if m, inSlurm := b.layout.machines[name]; inSlurm {
			status.Name, status.State, status.Report = name, m.state, b.reportOf(m, config)
		} else if status.State = cluster.NodeDown; !known {
			continue
		}
		if reflect.DeepEqual(status, before) {
			continue
		}
		status.Since = b.now
		if err := b.tx.SaveNodeStatus(status); err != nil {
			return err
		}
		b.statuses[name], changed = status, true
	}
	if changed {
		b.joinNodes()
	}
	return nil
}

// reportOf keeps what a node's agent last said of itself.
func (m *mirror) reportOf(of machine, config cluster.NodeConfig) cluster.NodeReport {
	report, connected := m.agents[of.name]
	if !connected {
		report = m.statuses[of.name].Report
	}
	report.Hardware, report.Scratch, report.Epoch, report.RunsAs = m.hardwareOf(of), of.scratch, "", ""
	if report.Isolation = (cluster.Isolation{OwnAccounts: true}); config.Drain == "" {
		report.Isolation.Trouble = of.drain
	}
	return report
}

// hardwareOf names a node's GPUs as its agent does, if that has seen as many as Slurm has. Otherwise they go by their place.
func (m *mirror) hardwareOf(of machine) cluster.Hardware {
	hardware := cluster.Hardware{Cores: of.cores, Mem: of.mem}
	for _, report := range []cluster.NodeReport{m.agents[of.name], m.statuses[of.name].Report} {
		if seen := report.Hardware.GPUs; len(seen) == len(of.gpuTypes) && len(seen) > 0 && seen[0].UUID != placeOf(of.name, 0) {
			hardware.GPUs = seen
			return hardware
		}
	}
	for i, gpuType := range of.gpuTypes {
		hardware.GPUs = append(hardware.GPUs, cluster.GPU{UUID: placeOf(of.name, i), Index: i, Model: m.model(gpuType)})
	}
	return hardware
}

func placeOf(node cluster.NodeName, index int) cluster.GPUUUID {
	return cluster.GPUUUID(fmt.Sprintf("slurm-%s-%d", node, index))
}

// joinNodes leaves out a machine that is there only to read logs.
func (m *mirror) joinNodes() {
	m.nodes = slices.DeleteFunc(m.site.JoinNodes(m.statuses), func(node cluster.Node) bool {
		_, hasAgent := m.agents[node.Name]
		return node.Report == nil && hasAgent
	})
	m.tariffs, m.models, m.stale = map[cluster.PartitionName]cluster.Tariff{}, map[string]cluster.GPUModelName{}, everything
}

func (m *mirror) node(name cluster.NodeName) (int, bool) {
	return slices.BinarySearchFunc(m.nodes, name, func(n cluster.Node, name cluster.NodeName) int { return cluster.CompareNodes(n.Name, name) })
}

func (m *mirror) gpusOf(name cluster.NodeName) []cluster.GPU {
	if i, found := m.node(name); found {
		return m.nodes[i].Hardware.GPUs
	}
	return nil
}

func (m *mirror) model(gpuType string) cluster.GPUModelName {
	if m.models[gpuType] == "" {
		m.models[gpuType] = modelOf(m.site, gpuType)
	}
	return m.models[gpuType]
}

func (m *mirror) tariff(partition cluster.PartitionName) cluster.Tariff {
	tariff, known := m.tariffs[partition]
	if !known {
		tariff = m.site.Tariff(partition, m.nodes)
		m.tariffs[partition] = tariff
	}
	return tariff
}

// keepsLayout refuses a change to what slurm.conf decides, which the next poll would undo.
func (m *mirror) keepsLayout(after *cluster.Site) error {
	for name := range m.layout.machines {
		was, is := m.site.Nodes[name], after.Nodes[name]
		if is.Name == "" || is.Login || is.Cores != was.Cores || is.Mem != was.Mem || !slices.Equal(is.GPUs, was.GPUs) || !slices.Equal(is.Features, was.Features) {
			return cluster.Conflictf("Slurm has the node %s, so its hardware and features are set in slurm.conf", name)
		}
	}
	for _, name := range cluster.ChangedKeys(m.site.Partitions, after.Partitions) {
		was, is := m.site.Partitions[name], after.Partitions[name]
		_, inSlurm := m.layout.partitions[name]
		if m.layout.machines != nil && (inSlurm || is.Name != "") && (is.Name != was.Name || is.Default != was.Default || is.MaxTime != was.MaxTime || !slices.Equal(is.Nodes, was.Nodes)) {
			return cluster.Conflictf("this site's partitions are Slurm's: the nodes and the time limit of %s, and which is the default, are set in slurm.conf", name)
		}
	}
	return nil
}
