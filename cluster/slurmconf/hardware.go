package slurmconf

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"allot/cluster"
)

// machine is what partitions and node sets need to know of a node.
type machine struct {
	features []string
	gpus     []gpus
}

type gpus struct {
	slurmType string
	model     cluster.GPUModel
	count     int
}

type machines struct {
	byName   map[cluster.NodeName]*machine
	names    []cluster.NodeName
	mentions int
}

// maxMentions bounds what all the node lists of a draft expand to.
const maxMentions = 25 * cluster.MaxListedNodes

func (d *draft) mention(r *record, all *machines, n int) {
	if all.mentions += n; all.mentions > maxMentions {
		d.fail(r.faultf("the node lists name over %d nodes in all", maxMentions))
	}
}

func (d *draft) expand(r *record, list string, all *machines) []cluster.NodeName {
	if d.err != nil {
		return nil
	}
	names, err := cluster.ExpandNodes(list)
	if d.mention(r, all, len(names)); err != nil {
		d.fail(r.faultf("%v", err))
	}
	return names
}

func (d *draft) nodes(records, gres []*record) *machines {
	all := &machines{byName: map[cluster.NodeName]*machine{}}
	types := map[cluster.NodeName]string{} // that gres.conf gives; under "" for every node
	for _, r := range gres {
		if kind := r.take("Type"); kind != "" && strings.EqualFold(r.take("Name"), "gpu") {
			if r.kind != "nodename" {
				types[""] = kind
			}
			for _, name := range d.expand(r, r.take("NodeName"), all) {
				types[name] = kind
			}
		}
	}
	for _, r := range records {
		byType := map[string][]cluster.NodeName{}
		for _, name := range d.expand(r, r.name, all) {
			if all.byName[name] != nil {
				d.fail(r.faultf("the node %s is defined twice", name))
			}
			kind := cmp.Or(types[name], types[""])
			byType[kind], all.names = append(byType[kind], name), append(all.names, name)
		}
		for _, kind := range slices.Sorted(maps.Keys(byType)) {
			own := *r
			own.keys = maps.Clone(r.keys)
			m := d.node(&own, byType[kind], kind)
			for _, name := range byType[kind] {
				all.byName[name] = m
			}
		}
	}
	return all
}

func (d *draft) node(r *record, names []cluster.NodeName, gpuType string) *machine {
	t, m := d.add("node", "names", cluster.CompressNodes(names)), &machine{gpus: d.gpus(r, gpuType)}
	threads := d.number(r, "ThreadsPerCore", 1)
	sockets := d.number(r, "Sockets", d.number(r, "Boards", 1)*d.number(r, "SocketsPerBoard", 1))
	t.number("cores", d.number(r, "CPUs", d.number(r, "Procs", sockets*d.number(r, "CoresPerSocket", 1)*threads)))
	if threads > 1 {
		d.checkf("Each of Slurm's CPUs is a core here, threads included. A node's agent reports its real hardware once it connects.")
	}
	if mib := d.number(r, "RealMemory", 0) - d.number(r, "MemSpecLimit", 0); mib > 0 {
		t.text("mem", cluster.Size(mib).Exact())
	}
	if mib := d.number(r, "TmpDisk", 0); mib > 0 {
		t.text("scratch", cluster.Size(mib).Exact())
	}
	var counts cluster.GPUCounts
	for _, g := range m.gpus {
		counts = counts.Plus(g.model.Name, g.count)
	}
	t.text("gpus", counts.String())
	for feature := range strings.FieldsFuncSeq(r.take("Feature", "Features"), func(c rune) bool { return c == ',' }) {
		m.features = append(m.features, d.named("feature", feature))
	}
	t.list("features", m.features)
	if state := strings.ToUpper(r.take("State")); slices.Contains([]string{"DOWN", "DRAIN", "FAIL", "FAILING", "FUTURE"}, state) {
		t.text("drain", cmp.Or(r.take("Reason"), state+" in slurm.conf"))
	}
	d.drop("Of nodes", r.left()...)
	return m
}

// socketsOfGres is the "(S:0-1)" that scontrol adds.
var socketsOfGres = cluster.Pattern(`\(.*?\)`)

// gpus reads a Gres such as "gpu:a100:4,shard:64".
func (d *draft) gpus(r *record, otherwise string) (all []gpus) {
	for item := range strings.FieldsFuncSeq(socketsOfGres().ReplaceAllString(strings.ToLower(r.take("Gres")), ""), func(c rune) bool { return c == ',' }) {
		parts := slices.DeleteFunc(strings.Split(item, ":"), func(part string) bool { return part == "no_consume" })
		if len(parts) == 0 || parts[0] != "gpu" {
			name, _, _ := strings.Cut(item, ":")
			d.drop("Generic resources", name)
			continue
		}
		g := gpus{slurmType: strings.ToLower(otherwise), count: 1}
		if count, err := strconv.ParseUint(parts[len(parts)-1], 10, 31); err == nil {
			g.count, parts = int(count), parts[:len(parts)-1]
		}
		if len(parts) == 2 {
			g.slurmType = parts[1]
		}
		if len(parts) > 2 || g.count > cluster.MaxGPUsInCount || len(all) == cluster.MaxGPUsInCount {
			d.fail(r.faultf("Gres has %.40q: write it like gpu:a100:4", item))
			return nil
		}
		if g.count > 0 {
			g.model = d.model(g.slurmType)
			all = append(all, g)
		}
	}
	return all
}

var knownModels = sync.OnceValue(func() []cluster.GPUModel { return cluster.Sorted(cluster.NewSite().GPUModels) })

// model finds the one model of a new site that a type of GPU can be.
func (d *draft) model(slurmType string) cluster.GPUModel {
	if slurmType == "" {
		d.checkf("Some GPUs have no type, and are of the model unnamed here. Name them, or give gres.conf too.")
		return cluster.GPUModel{Name: "unnamed"}
	}
	bare := cluster.GPUModelName(strings.ReplaceAll(strings.TrimPrefix(slurmType, "nvidia_"), "_", "-"))
	matches := slices.DeleteFunc(slices.Clone(knownModels()), func(m cluster.GPUModel) bool { return m.Name != bare && m.Name.Family() != bare })
	if len(matches) == 1 {
		d.checkf("The GPU type %s is taken to be the model %s.", slurmType, matches[0].Name)
		return matches[0]
	}
	name := d.named("GPU type", slurmType)
	d.checkf("The GPU type %s is charged as 1 RGU until you rate it, or name its model in full, like a100-80gb.", name)
	return cluster.GPUModel{Name: cluster.GPUModelName(name)}
}

func (d *draft) nodeSets(records []*record, all *machines) map[string][]cluster.NodeName {
	sets := map[string][]cluster.NodeName{"ALL": all.names}
	for _, r := range records {
		sets[r.name] = d.expand(r, r.take("Nodes"), all)
		feature := r.take("Feature")
		if d.mention(r, all, len(all.names)); d.err != nil {
			break
		}
		for _, name := range all.names {
			if slices.Contains(all.byName[name].features, feature) {
				sets[r.name] = append(sets[r.name], name)
			}
		}
	}
	return sets
}

func (d *draft) partitions(records []*record, sets map[string][]cluster.NodeName, all *machines, global *record) {
	var chosen *table
	var grace, defaultTime = 0.0, cluster.Span(0)
	for _, r := range records {
		t := d.add("partition", "name", d.named("partition", r.name))
		members := d.members(r, sets, all)
		t.text("nodes", cluster.CompressNodes(members))
		if limit := d.span(r, "MaxTime"); limit > 0 {
			t.text("max_time", limit.String())
		}
		if priority := d.number(r, "PriorityJobFactor", d.number(r, "Priority", 0)); priority > 0 {
			t.number("priority", priority)
		}
		if isDefault := strings.ToUpper(r.take("Default")); isDefault == "YES" || isDefault == "TRUE" {
			chosen, defaultTime = t, d.span(r, "DefaultTime") // as in Slurm, the last one is
		}
		if state := strings.ToUpper(r.take("State")); state != "" && state != "UP" {
			d.checkf("The partition %.80s was %.20s in Slurm, and takes jobs here.", r.name, state)
		}
		if r.restricts("AllowAccounts") || r.restricts("AllowGroups") {
			d.checkf("Every account may use every partition here. In place of AllowAccounts and AllowGroups, write a [[grant]] or set allocation_required.")
		}
		grace = max(grace, d.number(r, "GraceTime", 0))
		d.billing(r, t, members, all, strings.Contains(strings.ToUpper(global.keys["priorityflags"].value), "MAX_TRES"))
		d.drop("Of partitions", r.left()...)
	}
	if chosen != nil {
		chosen.flag("default", true)
	} else if len(records) > 0 {
		d.checkf("No partition is the default, so the site's present one stays so.")
	}
	if defaultTime > 0 {
		d.single("defaults").text("time_limit", defaultTime.String())
	}
	if grace > 0 {
		d.single("policy").text("preempt_grace", cluster.Span(grace).String())
	}
}

// restricts takes out a key that allows all, since nothing is lost with it.
func (r *record) restricts(key string) bool {
	s, found := r.keys[strings.ToLower(key)]
	if found && strings.EqualFold(s.value, "ALL") {
		r.take(key)
		return false
	}
	return found
}

// listItem is one name or pattern of a node list.
var listItem = cluster.Pattern(`(?:\[[^\]]*\]|[^,\s])+`)

func (d *draft) members(r *record, sets map[string][]cluster.NodeName, all *machines) (members []cluster.NodeName) {
	for _, item := range listItem().FindAllString(r.take("Nodes"), -1) {
		names, isSet := sets[item]
		if strings.EqualFold(item, "ALL") {
			names, isSet = all.names, true
		}
		if isSet {
			d.mention(r, all, len(names))
		} else {
			names = d.expand(r, item, all)
		}
		if d.err != nil {
			return nil
		}
		members = append(members, names...)
	}
	slices.SortFunc(members, cluster.CompareNodes)
	named := slices.Compact(members)
	count := len(named)
	if members = slices.DeleteFunc(named, func(name cluster.NodeName) bool { return all.byName[name] == nil }); len(members) < count {
		d.checkf("The partition %.80s is without %s that no NodeName line defines.", r.name, cluster.Count(count-len(members), "node"))
	}
	return members
}

// billing turns weights into how many cores and GiB cost as much as an RGU of the partition's first GPU.
func (d *draft) billing(r *record, t *table, members []cluster.NodeName, all *machines, byLargest bool) {
	weights := pairsOf(r.keys["tresbillingweights"].value)
	at := slices.IndexFunc(members, func(name cluster.NodeName) bool { return len(all.byName[name].gpus) > 0 })
	if at < 0 {
		return
	}
	gpu := all.byName[members[at]].gpus[0]
	perGPU := billingWeight(weights["gres/gpu:"+gpu.slurmType]) + billingWeight(weights["gres/gpu"])
	if byLargest {
		perGPU = max(billingWeight(weights["gres/gpu:"+gpu.slurmType]), billingWeight(weights["gres/gpu"]))
	}
	if perGPU == 0 {
		return
	}
	r.take("TRESBillingWeights")
	perRGU := perGPU / cmp.Or(gpu.model.RGU, 1)
	for _, ratio := range []struct {
		key    string
		weight float64
	}{{"cores_per_rgu", billingWeight(weights["cpu"])}, {"gib_per_rgu", billingWeight(weights["mem"]) * float64(cluster.GiB)}} {
		if ratio.weight > 0 {
			t.number(ratio.key, min(max(math.Round(1000*perRGU/ratio.weight)/1000, 0.001), 1e6))
		}
	}
	d.checkf("The partition %.80s keeps the ratio of its TRESBillingWeights, for a GPU of the model %s at %g RGU.", r.name, gpu.model.Name, cmp.Or(gpu.model.RGU, 1))
	if !byLargest {
		d.checkf("A job is charged here for the largest of its GPUs, cores and memory. Slurm charged for their sum.")
	}
}

// billingWeight reads "2.5", or "0.25g" as the weight of one MiB. What it cannot read weighs nothing.
func billingWeight(text string) float64 {
	number, per := strings.TrimRight(text, "kmgtp"), 1.0
	if unit := text[len(number):]; len(unit) == 1 {
		per = math.Pow(1024, float64(strings.Index("kmgtp", unit)-1))
	}
	weight, err := strconv.ParseFloat(number, 64)
	if err != nil || !(weight > 0 && weight < 1e12) {
		return 0
	}
	return weight / per
}
