package sbatch

import (
	"cmp"
	"errors"
	"slices"

	"allot/cluster"
	"allot/cluster/place"
)

var modestMemory = cluster.MemRequest{Size: cluster.MiB, Per: cluster.PerNode}

func (r *resolver) vacant() *place.Vacant {
	r.Vacant = r.Vacant.For(r.Site, r.Nodes)
	return r.Vacant
}

// fit places the job on the idle cluster. If it cannot, it blames each option that asks for too much, by asking for less and trying again.
func (r *resolver) fit() place.Fit {
	fit, refusal := r.vacant().Fit(r.spec)
	if refusal == nil {
		return fit
	}
	less, err := *r.spec, refusal
	if r.options.memorySetting() == nil {
		less.Shape.Mem, less.Shape.BundleMem = modestMemory, false
		if _, err = r.vacant().Fit(&less); err == nil && !r.mistakes.doubts("mem", "mem-per-cpu", "mem-per-gpu") {
			r.mistakes.add(cluster.Invalidf("%s. That memory is the site's default: ask for less with --mem", refusal).InField("mem"))
		}
	}
	for blamed := []*setting{}; err != nil; _, err = r.vacant().Fit(&less) {
		misfit, _ := errors.AsType[*place.Misfit](err)
		culprit := r.giveUp(misfit, &less)
		if slices.Contains(blamed, culprit) || culprit == nil && r.mistakes.any() {
			break
		}
		if misfit != nil && misfit.Need == place.NeedGPUModel {
			err = cluster.Invalidf("%s%s", err, r.modelAdvice())
		}
		r.mistakes.add(culprit.blame(err))
		blamed = append(blamed, culprit)
	}
	return fit
}

func (o *options) memorySetting() *setting {
	return cmp.Or(o.mem.setting, o.memPerCore.setting, o.memPerGPU.setting)
}

func (r *resolver) gpusSetting() *setting {
	return cmp.Or(r.layout.gpusPerNode.setting, r.options.gpusPerTask.setting, r.options.gpus.setting)
}

// giveUp takes from a spec what the cluster lacks, and returns the setting that asked for it, if one did.
func (r *resolver) giveUp(misfit *place.Misfit, spec *cluster.JobSpec) *setting {
	if misfit == nil {
		return nil
	}
	o, shape := r.options, &spec.Shape
	switch misfit.Need {
	case place.NeedGPUModel:
		shape.GPUs = cluster.GPURequest{}
		return cmp.Or(r.layout.gpuModel.setting, r.gpusSetting())
	case place.NeedGPUs:
		shape.GPUs.Count, shape.GPUs.Per = 1, cluster.PerNode
		return r.gpusSetting()
	case place.NeedCores:
		shape.CoresPerTask, shape.CoresPerGPU, shape.MinCoresPerNode, shape.Tasks, shape.TasksPerNode = 1, 0, 0, 0, 0
		return cmp.Or(o.coresPerTask.setting, o.coresPerGPU.setting, o.minCores.setting, o.tasksPerNode.setting, o.tasks.setting)
	case place.NeedTasks:
		shape.Tasks, shape.TasksPerNode = 0, 0
		return cmp.Or(o.tasks.setting, o.tasksPerNode.setting)
	case place.NeedMemory:
		shape.Mem = modestMemory
		return o.memorySetting()
	case place.NeedNodes:
		shape.MinNodes, shape.MaxNodes, shape.Tasks = 1, 0, 0
		return cmp.Or(o.nodes.setting, o.tasks.setting, o.gpus.setting)
	case place.NeedScratch:
		shape.Scratch = 0
		return o.scratch.setting
	case place.NeedFeatures:
		spec.Constraint = ""
		return o.constraint.setting
	case place.NeedNamedNodes:
		spec.NodeList = nil
		return o.nodeList.setting
	case place.NeedOtherNodes:
		spec.Exclude = nil
		return o.exclude.setting
	}
	return nil
}

// modelAdvice says where the GPUs that a partition lacks are, or what was meant if no node has them.
func (r *resolver) modelAdvice() string {
	wanted := r.spec.Shape.GPUs.Model
	var known []cluster.GPUModelName
	var homes []cluster.PartitionName
	for i := range r.Nodes {
		for _, count := range r.Nodes[i].Hardware.GPUCounts() {
			if !slices.Contains(known, count.Model) {
				known = append(known, count.Model, count.Model.Family())
			}
			if wanted == "" || count.Model.Is(wanted) {
				homes = append(homes, r.Nodes[i].Partitions...)
			}
		}
	}
	if homes == nil {
		return cluster.DidYouMean(string(wanted), known)
	}
	slices.Sort(homes)
	homes = slices.DeleteFunc(slices.Compact(homes), func(name cluster.PartitionName) bool { return slices.Contains(r.spec.Partitions, name) })
	return when(len(homes) > 0, "; with --partition you can have them in "+listed(homes))
}
