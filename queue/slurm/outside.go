package slurm

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
)

// outsideSubmission describes a job that was sent straight to Slurm.
func (b *batch) outsideSubmission(r *row) cluster.Submission {
	spec := b.outsideSpec(r)
	if r.array != 0 {
		spec.Array = &cluster.ArraySpec{Tasks: r.tasks, MaxRunning: r.most}
	}
	return cluster.Submission{User: b.userOf(r.user), Spec: spec, Batch: outsideBatch(r)}
}

func outsideBatch(r *row) cluster.Batch {
	batch := cluster.Batch{WorkDir: r.workDir, SubmitDir: r.workDir, Stdout: outputPattern(r, r.stdout)}
	if r.stderr != "" && r.stderr != r.stdout {
		batch.Stderr = outputPattern(r, r.stderr)
	}
	return batch
}

// followPaths gives its output files to a job that sacct, which lacks them, told of first.
func (b *batch) followPaths(f *followed, r *row) error {
	if !f.lacksPaths {
		return nil
	}
	f.lacksPaths = false
	return b.saveEdit(f, cluster.Edit{Job: f.ID, After: f.Spec, Batch: outsideBatch(r)})
}

func (b *batch) outsideSpec(r *row) *cluster.JobSpec {
	footing := b.footing(r)
	nodes := max(1, r.held.nodes)
	ranks := max(nodes, r.ranks)
	spec := &cluster.JobSpec{
		Name: strings.ToValidUTF8(r.name, "?"), Account: footing.Account, QOS: footing.QOS, Reservation: footing.Reservation,
		TimeLimit: r.limit, NoRequeue: r.noRequeue, Nice: r.nice, Dependency: r.dependency, Outside: true,
		Shape: cluster.Shape{
			MinNodes: nodes, MaxNodes: nodes, Tasks: ranks, CoresPerTask: max(1, r.held.cores/ranks),
			Mem: cluster.MemRequest{Size: r.held.mem / cluster.Size(nodes), Per: cluster.PerNode},
		},
	}
	if r.eligible.After(b.now) {
		spec.Begin = r.eligible
	}
	if r.held.gpus > 0 {
		spec.Shape.GPUs = cluster.GPURequest{Count: r.held.gpus, Per: cluster.PerJob}
	}
	if r.held.gpuType != "" {
		spec.Shape.GPUs.Model = b.model(r.held.gpuType)
	}
	terms := r.terms
	for terms.Partition = range strings.SplitSeq(r.terms.Partition, ",") {
		if partition := b.names.Footing(b.site, terms).Partition; !slices.Contains(spec.Partitions, partition) {
			spec.Partitions = append(spec.Partitions, partition)
		}
	}
	return spec
}

// footing reads a row's terms in the first of its partitions.
func (b *batch) footing(r *row) policy.Footing {
	terms := r.terms
	terms.Partition, _, _ = strings.Cut(terms.Partition, ",")
	footing := b.names.Footing(b.site, terms)
	footing.Account = cmp.Or(footing.Account, cluster.FirstFacility.Account()) // a cluster need not have accounts
	return footing
}

// outputPattern undoes squeue's filling in of the default, which it does wrongly for an array. Sacct has no paths in 22.05.
func outputPattern(r *row, listed string) string {
	isDefault := listed == "" || path.Dir(listed) == path.Clean(r.workDir) &&
		(path.Base(listed) == fmt.Sprintf("slurm-%d.out", r.id) || strings.HasPrefix(path.Base(listed), fmt.Sprintf("slurm-%d_", r.topID())))
	switch {
	case !isDefault:
		return withUser(listed, r.user)
	case r.array != 0:
		return "slurm-%A_%a.out"
	}
	return "slurm-%j.out"
}

// withUser fills in %u, which to Slurm is the Unix account and not the person's name in allot.
func withUser(pattern, unixAccount string) string {
	if strings.Contains(pattern, `\`) {
		return pattern
	}
	return strings.NewReplacer("%%", "%%", "%u", unixAccount).Replace(pattern)
}

// followSpec takes in what scontrol has changed of a job or an array that waits.
func (b *batch) followSpec(f *followed, r *row) error {
	after := *f.Spec
	if after.Outside {
		after = *b.outsideSpec(r)
		after.Array = f.Spec.Array
	} else {
		after.Name, after.Account, after.Nice = strings.ToValidUTF8(r.name, "?"), b.footing(r).Account, r.nice
		if r.limit != tool.InMinutes(after.TimeLimit) {
			after.TimeLimit = r.limit
		}
	}
	return b.setSpec(f, &after)
}

func (b *batch) setSpec(f *followed, after *cluster.JobSpec) error {
	if reflect.DeepEqual(f.Spec, after) {
		return nil
	}
	batch, err := b.tx.BatchSettings(f.Job)
	if err != nil {
		return err
	}
	return b.saveEdit(f, cluster.Edit{Job: f.ID, After: after, Batch: batch})
}

func (b *batch) saveEdit(f *followed, edit cluster.Edit) error {
	edit.Before, f.Spec, b.stale.loads = f.Spec, edit.After, true
	if f.array != nil {
		for _, task := range f.array.tasks {
			task.Spec = edit.After
		}
	}
	return b.tx.SaveEdit(edit)
}
