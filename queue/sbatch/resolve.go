package sbatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// Target is where, when and by whom a job is submitted.
type Target struct {
	Site  *cluster.Site
	Nodes []cluster.Node
	User  cluster.UserName
	Now   time.Time
	// SendsMail says that the site has a mail server.
	SendsMail bool
	// IsArray, if set, lets a Summary mark a dependency on a whole array.
	IsArray func(cluster.JobID) bool
	// HasJob, if set, lets Resolve warn of a dependency on a job that does not exist.
	HasJob func(cluster.JobID) bool
	// Standings says which allocations are spent.
	Standings []cluster.Standing
	Engine    cluster.Engine
	// Vacant, if it is for Site and Nodes, saves working out again what other jobs needed to know.
	Vacant *place.Vacant
}

// Resolved is a job that its site can run.
type Resolved struct {
	Spec     *cluster.JobSpec
	Batch    cluster.Batch
	Fit      place.Fit         // where it would go on the idle cluster
	Warnings []cluster.Warning // Parse's and Resolve's
	Footing  *Footing

	// Recipe and Origin are for the portal to set.
	Recipe cluster.Recipe
	Origin cluster.Origin

	request *Request
	target  Target
}

// Resolve fills in the site's defaults, and refuses a job that could never run there, held or not.
// Whether the jobs that it depends on exist is for the scheduler to check.
func (r *Request) Resolve(t Target) (Resolved, error) {
	t.Now = t.Now.In(t.Site.Settings.Zone)
	o := r.options
	spec := &cluster.JobSpec{
		Name: r.name, Shape: r.shape(t.Site.Settings.Defaults),
		NodeList: r.layout.nodeList, Exclude: o.exclude.value, Constraint: o.constraint.value,
		Array: o.array.value, Dependency: o.dependency.value, KillOnInvalidDependency: o.killOnInvalidDependency.value,
		Hold: o.hold.value, Nice: o.nice.value, NoRequeue: o.requeue.given() && !o.requeue.value, Mail: o.mailTypes.value,
		Jupyter: o.jupyter.value,
	}
	if r.amend != nil {
		r.amend(spec)
	}
	res := resolver{Target: t, options: o, layout: r.layout, spec: spec, warnings: slices.Clone(r.Warnings), mistakes: o.mistakes.clone()}
	// Each step leaves the spec fit for the next, whatever it refuses.
	for _, step := range []func() error{
		res.checkCluster, res.setAccount, res.setPartitions, res.setReservation, res.setQOS, res.setTimeLimit, res.setWindow,
		res.checkArray, res.checkNodes, res.checkFeatures, res.setGPUModel, res.checkMail, res.checkDependency,
	} {
		res.mistakes.add(step())
	}
	fit := res.fit()
	if res.mistakes.any() {
		return Resolved{}, res.mistakes.err()
	}
	footing, err := res.footing(fit.Partition)
	if err != nil {
		return Resolved{}, err
	}
	batch := r.batch
	if batch.OptionEnv = r.optionEnv(spec.Shape); t.Engine.TakesAllOptions {
		batch.Passed = o.passOn(&res.warnings)
	}
	return Resolved{Spec: spec, Batch: batch, Fit: fit, Warnings: res.warnings.inLineOrder(), Footing: footing, request: r, target: t}, nil
}

func (r *Request) shape(defaults cluster.Defaults) cluster.Shape {
	o, l := r.options, r.layout
	shape := cluster.Shape{
		MinNodes: l.minNodes, MaxNodes: l.maxNodes, Tasks: l.tasks, TasksPerNode: l.tasksPerNode,
		CoresPerTask: cmp.Or(o.coresPerTask.value, defaults.Cores, 1), MinCoresPerNode: o.minCores.value,
		GPUs: l.gpus, Scratch: o.scratch.value, Exclusive: o.exclusive.value == ExclusiveNode,
	}
	if l.evenTasks {
		shape.Tasks = 0
	}
	if l.gpus.Count > 0 && o.coresPerGPU.given() {
		shape.CoresPerTask, shape.CoresPerGPU = 1, o.coresPerGPU.value
	}
	if o.overcommit.value && !shape.Exclusive { // each node is booked as if for one task
		shape.Tasks, shape.TasksPerNode = 0, 0
		if l.gpus.Per == cluster.PerTask {
			shape.GPUs = cluster.GPURequest{Count: l.totalGPUs(), Per: cluster.PerJob}
		}
	}
	bundle := defaults.GPUBundle && l.gpus.Count > 0
	shape.BundleCores = bundle && cmp.Or(o.coresPerTask.setting, o.coresPerGPU.setting, o.minCores.setting) == nil
	switch {
	case o.mem.given():
		shape.Mem = cluster.MemRequest{Size: o.mem.value, Per: cluster.PerNode}
	case o.memPerCore.given():
		shape.Mem = cluster.MemRequest{Size: o.memPerCore.value, Per: cluster.PerCore}
	case o.memPerGPU.value > 0:
		shape.Mem = cluster.MemRequest{Size: o.memPerGPU.value, Per: cluster.PerGPU}
	default:
		shape.Mem, shape.BundleMem = cluster.MemRequest{Size: defaults.MemPerCore, Per: cluster.PerCore}, bundle
	}
	return shape
}

// resolver completes a spec, a step at a time.
type resolver struct {
	Target
	options  *options
	layout   layout
	spec     *cluster.JobSpec
	warnings warnings
	mistakes mistakes
}

// listed writes the choices that a user has, up to a screen line or two.
func listed[T ~string](names []T) string {
	const most = 12
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", cluster.Join(names[:most], ", "), len(names)-most)
	}
	return cluster.Join(names, ", ")
}

// lookUp finds a name as it was typed, or else in lower case.
func lookUp[K ~string, V any](entries map[K]V, what, text string) (K, error) {
	for _, name := range []K{K(text), cluster.Fold[K](text)} {
		if _, exists := entries[name]; exists {
			return name, nil
		}
	}
	known := slices.Sorted(maps.Keys(entries))
	return "", cluster.Invalidf("there is no %s %s; this site has %s%s", what, quote(text), listed(known), cluster.DidYouMean(text, known))
}

func (r *resolver) checkCluster() error {
	names, here := r.options.clusters, r.Site.Settings.Name
	isHere := func(name string) bool { return strings.EqualFold(name, here) || strings.EqualFold(name, "all") }
	if len(names.value) > 0 && !slices.ContainsFunc(names.value, isHere) {
		return names.refusef("this cluster is %s, and allot cannot send a job to another", quote(here))
	}
	return nil
}

// setAccount leaves the account empty if it is not known.
func (r *resolver) setAccount() (err error) {
	asked := r.options.account
	switch account := cluster.Fold[cluster.Account](asked.value); {
	case account == "" && r.mistakes.doubts("account"):
	case account == "":
		r.spec.Account, err = r.Site.DefaultAccount(r.User)
	case r.Site.HasAccount(account) && r.Site.Archived(account):
		err = asked.refusef("%s is archived, so it takes no new jobs: choose another account, or ask for it to be restored", quote(asked.value))
	case !r.Site.MayCharge(r.User, account):
		own := r.Site.AccountsOf(r.User)
		err = asked.refusef("%s is not one of the accounts that %s may charge: %s%s", quote(asked.value), r.User, listed(own), cluster.DidYouMean(asked.value, own))
	default:
		r.spec.Account = account
	}
	return err
}

// setPartitions puts the likely ones in place of one that is not known, so that the job is not also blamed for missing the default.
func (r *resolver) setPartitions() error {
	all := func() []cluster.PartitionName { return slices.Sorted(maps.Keys(r.Site.Partitions)) }
	for _, text := range r.options.partitions.value {
		name, unknown := lookUp(r.Site.Partitions, "partition", text)
		if unknown != nil {
			if r.spec.Partitions = cluster.Nearest(text, all()); r.spec.Partitions == nil {
				r.spec.Partitions = all()
			}
			return r.options.partitions.blame(unknown)
		}
		if !slices.Contains(r.spec.Partitions, name) {
			r.spec.Partitions = append(r.spec.Partitions, name)
		}
	}
	if r.spec.Partitions == nil && r.mistakes.doubts("partition", "reservation") {
		r.spec.Partitions = all()
	}
	r.spec.Partitions = place.Partitions(r.Site, r.spec)
	return nil
}

func (r *resolver) setQOS() (err error) {
	if !r.options.qos.given() && r.mistakes.doubts("qos") {
		return nil
	}
	r.spec.QOS, err = lookUp(r.Site.QOS, "QOS", cmp.Or(r.options.qos.value, string(r.Site.Settings.Policy.DefaultQOS)))
	if r.spec.QOS == cluster.QOSOwner && r.spec.Account != "" && len(r.ownGrants()) == 0 {
		return r.options.qos.refusef("owner runs only under a priority grant, and %s has none", r.spec.Account)
	}
	return cmp.Or(r.options.qos.blame(err), r.checkQOSLimits())
}

func (r *resolver) setTimeLimit() error {
	asked, least := r.options.timeLimit, r.options.timeMin
	shortest, longest := cluster.Unlimited, cluster.Span(0)
	var roomiest cluster.PartitionName
	for _, name := range r.spec.Partitions {
		most := cmp.Or(r.Site.Partitions[name].MaxTime, cluster.Unlimited)
		if shortest = min(shortest, most); most > longest {
			longest, roomiest = most, name
		}
	}
	limiter := "partition " + string(roomiest)
	if most := cmp.Or(r.Site.QOS[r.spec.QOS].MaxTime, cluster.Unlimited); most < longest {
		longest, limiter = most, "QOS "+string(r.spec.QOS)
	}
	needed := asked
	if least.value > 0 {
		needed = least
	}
	if needed.value > longest {
		r.spec.TimeLimit = cluster.Minute
		return needed.refusef("%s is more than %s allows, which is %s", needed.value, limiter, longest)
	}
	// Unasked, the job gets a limit that every one of its partitions admits.
	unasked := max(min(r.Site.Settings.Defaults.TimeLimit, shortest), least.value)
	r.spec.TimeLimit, r.spec.TimeMin = min(cmp.Or(asked.value, unasked), longest), least.value
	return nil
}

func (r *resolver) setWindow() error {
	begin, deadline := r.options.begin, r.options.deadline
	start := r.Now
	if begin.given() {
		if at := begin.value.at(r.Now); at.After(r.Now) {
			start, r.spec.Begin = at, at.UTC()
		} else if !begin.value.relative {
			r.warnings.about(begin.setting, "%s has passed, so the job can start at once", at.Format(timeForPeople))
		}
	}
	if !deadline.given() {
		return nil
	}
	if !r.options.timeLimit.given() && r.spec.TimeMin == 0 { // as in Slurm, it runs for whatever time is left
		r.spec.TimeMin = min(cluster.Minute, r.spec.TimeLimit)
	}
	end := deadline.value.at(r.Now)
	r.spec.Deadline = end.UTC()
	if needed := place.Shortest(r.spec); start.Add(needed.Duration()).After(end) {
		return deadline.refusef("a job that needs %s from %s cannot end by %s", needed, start.Format(timeForPeople), end.Format(timeForPeople))
	}
	return nil
}

func (r *resolver) checkDependency() error {
	const mostLookedUp = 16
	conditions := r.spec.Dependency.Conditions
	for _, c := range conditions[:min(len(conditions), mostLookedUp)] {
		if c.Kind != cluster.Singleton && r.HasJob != nil && !r.HasJob(c.On.Job) {
			r.warnings.about(r.options.dependency.setting, "there is no job %d, so the queue would refuse this one", c.On.Job)
		}
	}
	return nil
}

func (r *resolver) checkArray() error {
	if r.spec.Array == nil {
		return nil
	}
	if r.spec.Jupyter {
		return r.options.array.refusef("JupyterLab is one job, and cannot be an array")
	}
	tasks, most := r.spec.Array.Tasks, r.Site.Settings.Limits.MaxArrayIndex
	if last := tasks[len(tasks)-1].Last; last > most {
		return r.options.array.refusef("the index %d is over this site's largest, %d", last, most)
	}
	return nil
}

func (r *resolver) checkNodes() error {
	for _, name := range r.options.nodeList.value {
		if r.Site.Nodes[name].Login {
			return r.options.nodeList.refusef("%s is a login node, and runs no jobs; allot nodes lists those that do", name)
		}
	}
	for _, list := range []choice[[]cluster.NodeName]{r.options.nodeList, r.options.exclude} {
		for _, name := range list.value {
			if _, exists := r.Site.Nodes[name]; !exists && !slices.ContainsFunc(r.Nodes, func(node cluster.Node) bool { return node.Name == name }) {
				r.spec.NodeList, r.spec.Exclude = nil, nil
				return list.refusef("there is no node %s; allot nodes lists them", name)
			}
		}
	}
	return nil
}

func (r *resolver) checkFeatures() error {
	if r.spec.Constraint == "" {
		return nil
	}
	named, err := place.CheckConstraint(r.spec.Constraint)
	known := map[cluster.Feature]bool{}
	for i := range r.Nodes {
		for _, feature := range r.Nodes[i].Features {
			known[feature] = true
		}
	}
	if at := slices.IndexFunc(named, func(feature cluster.Feature) bool { return !known[feature] }); at >= 0 && err == nil {
		all, typed := slices.Sorted(maps.Keys(known)), string(named[at])
		err = cluster.Invalidf("no node has the feature %s; this site has %s%s", quote(typed), listed(all), cluster.DidYouMean(typed, all))
	}
	if err != nil {
		r.spec.Constraint = ""
	}
	return r.options.constraint.blame(err)
}

func (r *resolver) setGPUModel() error {
	asked := r.layout.gpuModel
	if !asked.given() {
		return nil
	}
	model := cluster.Fold[cluster.GPUModelName](asked.value)
	if known, exists := r.Site.FindGPUModel(asked.value); exists {
		model = known.Name
	}
	r.spec.Shape.GPUs.Model = model
	return nil
}
