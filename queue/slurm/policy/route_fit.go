package policy

import (
	"cmp"
	"slices"

	"allot/cluster"
)

// Slurm places jobs. These are only the bounds that keep a job from being sent where it could never start.

// needOf returns the fewest GPUs and cores that one job of a shape holds.
func needOf(s cluster.Shape) (gpus, cores int) {
	nodes := max(s.MinNodes, 1)
	tasks := cmp.Or(s.Tasks, nodes*max(s.TasksPerNode, 1))
	switch gpus = s.GPUs.Count; s.GPUs.Per {
	case cluster.PerNode:
		gpus *= nodes
	case cluster.PerTask:
		gpus *= tasks
	case cluster.PerJob, cluster.PerCore, cluster.PerGPU:
	}
	return gpus, max(tasks*s.CoresPerTask, gpus*s.CoresPerGPU, nodes*s.MinCoresPerNode)
}

// needWith returns what the job, with all the tasks that may run at once, and some running attempts hold together.
func (r *routing) needWith(counts func(*cluster.Attempt) bool) (gpus, cores int) {
	gpus, cores = needOf(r.Spec.Shape)
	if array := r.Spec.Array; array != nil {
		tasks := min(array.Tasks.Len(), cmp.Or(array.MaxRunning, array.Tasks.Len()))
		gpus, cores = gpus*tasks, cores*tasks
	}
	for _, load := range r.Snapshot.Loads {
		for _, running := range load.Running {
			if counts(&running.Attempt) {
				share := running.ShareOn(load.Name)
				gpus, cores = gpus+len(share.GPUs), cores+share.Cores
			}
		}
	}
	return gpus, cores
}

// reaches reports whether a node is in one of the job's partitions.
func (r *routing) reaches(node *cluster.Node) bool {
	return slices.ContainsFunc(node.Partitions, func(name cluster.PartitionName) bool { return slices.Contains(r.Partitions, string(name)) })
}

// fitsOn reports whether some of the nodes in the job's partitions have enough for it between them.
func (r *routing) fitsOn(admits func(cluster.NodeName) bool) bool {
	shape := r.Spec.Shape
	gpus, cores := needOf(shape)
	nodes, named := max(shape.MinNodes, 1), len(r.Spec.NodeList)
	for i := range r.Snapshot.Nodes {
		node := &r.Snapshot.Nodes[i]
		if !admits(node.Name) || !r.reaches(node) || slices.Contains(r.Spec.Exclude, node.Name) {
			continue
		}
		if slices.Contains(r.Spec.NodeList, node.Name) {
			named--
		}
		own := 0
		for _, gpu := range node.Hardware.GPUs {
			if shape.GPUs.Model == "" || gpu.Model.Is(shape.GPUs.Model) {
				own++
			}
		}
		if (shape.GPUs.Per != cluster.PerNode || own >= shape.GPUs.Count) && (shape.Mem.Per != cluster.PerNode || shape.BundleMem || node.Hardware.Mem >= shape.Mem.Size) {
			nodes, gpus, cores = nodes-1, gpus-own, cores-node.Hardware.Cores
		}
	}
	return max(nodes, named, gpus, cores) <= 0
}
