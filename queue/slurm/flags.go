package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
)

// flagList is sbatch's options. Each is one argument with its value, so no text can pose as another.
type flagList []string

// add leaves out an option whose value is empty or 0.
func (l *flagList) add(name string, value any) {
	if text := fmt.Sprint(value); text != "" && value != 0 {
		*l = append(*l, "--"+name+"="+text)
	}
}

func (l *flagList) set(name string, on bool) {
	if on {
		*l = append(*l, "--"+name)
	}
}

// minutes is 0 for no limit, which leaves the job its partition's.
func minutes(limit cluster.Span) int {
	if limit == cluster.Unlimited {
		return 0
	}
	return int(tool.InMinutes(limit) / cluster.Minute)
}

func mebibytes(size cluster.Size) string { return strconv.FormatInt(int64(size/cluster.MiB), 10) + "M" }

// flagsFor writes a job as allot has read it, so that Slurm runs what the preview showed.
func (b *Backend) flagsFor(user cluster.UserName, spec *cluster.JobSpec, batch cluster.Batch) (flagList, error) {
	snapshot := b.Snapshot()
	route, err := b.translator.Names().Route(policy.Asked{User: user, Spec: spec, Snapshot: snapshot, Now: b.clock()})
	if err != nil {
		return nil, err
	}
	gpuType, others := b.typeOf(spec, snapshot)
	flags := flagList(slices.Concat([]string{"--parsable", "--ignore-pbs"}, batch.Passed))
	flags.add("job-name", spec.Name)
	flags.add("account", route.Account)
	flags.add("qos", route.QOS)
	flags.add("partition", strings.Join(route.Partitions, ","))
	flags.add("reservation", route.Reservation)
	flags.add("nodelist", cluster.CompressNodes(spec.NodeList))
	flags.add("exclude", cluster.CompressNodes(slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.Exclude, route.Exclude, others))))))
	flags.add("constraint", spec.Constraint)
	flags.addTimes(spec)
	flags.addLayout(spec.Shape, batch.OptionEnv)
	flags.addResources(bundled(spec, snapshot), gpuType)
	flags.add("comment", batch.Comment)
	flags.add("open-mode", cmp.Or(batch.OpenMode, cluster.OpenAppend)) // a requeued job adds to its log
	if signal := batch.Signal; signal != nil {
		flags.add("signal", fmt.Sprintf("%s%s@%d", map[bool]string{true: "B:"}[signal.BatchOnly], signal.Name, signal.Before/cluster.Second))
	}
	return flags, nil
}

func (l *flagList) addTimes(spec *cluster.JobSpec) {
	l.add("time", minutes(spec.TimeLimit))
	l.add("time-min", minutes(spec.TimeMin))
	if !spec.Begin.IsZero() {
		l.add("begin", tool.Instant(spec.Begin))
	}
	if !spec.Deadline.IsZero() {
		l.add("deadline", tool.Instant(spec.Deadline))
	}
	if array := spec.Array; array != nil && array.MaxRunning > 0 {
		l.add("array", fmt.Sprintf("%s%%%d", array.Tasks, array.MaxRunning))
	} else if array != nil {
		l.add("array", array.Tasks)
	}
	l.add("dependency", dependencyOption(spec.Dependency))
	l.set("kill-on-invalid-dep=yes", spec.KillOnInvalidDependency)
	l.set("hold", spec.Hold)
	l.add("nice", spec.Nice)
	l.set("no-requeue", spec.NoRequeue)
	l.set("requeue", !spec.NoRequeue)
}

func dependencyOption(dependency cluster.Dependency) string {
	dependency.Conditions = slices.Clone(dependency.Conditions)
	for i := range dependency.Conditions {
		dependency.Conditions[i].On.Job = dependency.Conditions[i].On.Job.Native()
	}
	return dependency.String()
}

// addLayout also gives an option that only repeats the default, if the script did: Slurm sets a variable for it.
func (l *flagList) addLayout(shape cluster.Shape, optionEnv []string) {
	given := func(variable string) int {
		for _, pair := range optionEnv {
			if value, is := strings.CutPrefix(pair, variable+"="); is {
				return number(value)
			}
		}
		return 0
	}
	if shape.MaxNodes > 0 {
		l.add("nodes", fmt.Sprintf("%d-%d", shape.MinNodes, shape.MaxNodes))
	} else if shape.MinNodes > 1 {
		l.add("nodes", shape.MinNodes)
	}
	l.add("ntasks", cmp.Or(shape.Tasks, given("SLURM_NTASKS")))
	l.add("ntasks-per-node", shape.TasksPerNode)
	l.set("overcommit", given("SLURM_OVERCOMMIT") > 0)
	if shape.CoresPerGPU == 0 && (shape.CoresPerTask > 1 || given("SLURM_CPUS_PER_TASK") > 0) {
		l.add("cpus-per-task", shape.CoresPerTask)
	}
	l.add("mincpus", shape.MinCoresPerNode)
	l.set("exclusive", shape.Exclusive)
}

func (l *flagList) addResources(shape cluster.Shape, gpuType string) {
	if gpus := strings.TrimPrefix(fmt.Sprintf("%s:%d", gpuType, shape.GPUs.Count), ":"); shape.GPUs.Count > 0 {
		switch shape.GPUs.Per {
		case cluster.PerNode:
			l.add("gres", "gpu:"+gpus)
		case cluster.PerTask:
			l.add("gpus-per-task", gpus)
		default:
			l.add("gpus", gpus)
		}
	}
	l.add("cpus-per-gpu", shape.CoresPerGPU)
	switch shape.Mem.Per {
	case cluster.PerCore:
		l.add("mem-per-cpu", mebibytes(shape.Mem.Size))
	case cluster.PerGPU:
		l.add("mem-per-gpu", mebibytes(shape.Mem.Size))
	default:
		l.add("mem", mebibytes(shape.Mem.Size))
	}
	if shape.Scratch > 0 {
		l.add("tmp", mebibytes(shape.Scratch))
	}
}

func takes(wanted, model cluster.GPUModelName) bool {
	return wanted == "" || model.Is(wanted)
}

// bundled puts figures in place of a GPU's bundle, which Slurm does not know: the smallest among the nodes that could take the job.
func bundled(spec *cluster.JobSpec, snapshot *cluster.Snapshot) cluster.Shape {
	shape := spec.Shape
	if !shape.BundleCores && !shape.BundleMem {
		return shape
	}
	tariff := snapshot.Site.Tariff(spec.Partitions[0], snapshot.Nodes)
	var cores int
	var mem cluster.Size
	for _, node := range snapshot.Nodes {
		for _, count := range node.Hardware.GPUCounts() {
			if slices.Contains(node.Partitions, spec.Partitions[0]) && takes(shape.GPUs.Model, count.Model) {
				c, m := tariff.Bundle(node.Hardware, count.Model, 1)
				cores, mem = min(cmp.Or(cores, c), c), min(cmp.Or(mem, m), m)
			}
		}
	}
	if shape.BundleCores && shape.CoresPerTask == 1 && max(shape.Tasks, shape.TasksPerNode) <= cores*shape.GPUs.Count {
		shape.CoresPerGPU = cores
	}
	if shape.BundleMem && mem > 0 {
		shape.Mem = cluster.MemRequest{Size: mem, Per: cluster.PerGPU}
	}
	return shape
}

// typeOf returns Slurm's type for the job's GPU model, and the nodes on which that type is another model.
func (b *Backend) typeOf(spec *cluster.JobSpec, snapshot *cluster.Snapshot) (gpuType string, others []cluster.NodeName) {
	wanted := spec.Shape.GPUs.Model
	if wanted == "" {
		return "", nil
	}
	var machines map[cluster.NodeName]machine
	b.look(func(m *mirror) { machines = m.layout.machines }) // replaced whole, never changed
	var types []string
	for _, node := range snapshot.Nodes {
		theirs := machines[node.Name].gpuTypes
		if i := slices.IndexFunc(node.Hardware.GPUs, func(gpu cluster.GPU) bool { return takes(wanted, gpu.Model) }); i < 0 && len(theirs) > 0 {
			others = append(others, node.Name)
		} else if i >= 0 && i < len(theirs) && !slices.Contains(types, theirs[i]) {
			types = append(types, theirs[i])
		}
	}
	if len(types) != 1 || types[0] == "" {
		return "", others
	}
	return types[0], slices.DeleteFunc(others, func(name cluster.NodeName) bool { return !slices.Contains(machines[name].gpuTypes, types[0]) })
}

var (
	leadingComments = cluster.Pattern(`\A(?:[ \t\r]*(?:#.*)?\n)*(?:#.*)?`)
	directive       = cluster.Pattern(`(?m)^#(SBATCH|SLURM)`)
)

// withoutDirectives turns them into comments, line for line: allot has read them, and takes spellings that sbatch does not.
func withoutDirectives(script string) string {
	head := leadingComments().FindString(script)
	return directive().ReplaceAllString(head, "##$1") + script[len(head):]
}
