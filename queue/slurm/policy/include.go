package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
)

// partition is a line of the include file.
type partition struct {
	name     string
	settings settings
}

// partitionSettings is in the order of a line. Those that follow the calendar or the accounts are kept up between two readings of the file.
var (
	partitionSettings = []setting{nodeList, maxTime, "AllowGroups", allowAccounts, "DenyAccounts", allowQOS, partitionQOS, priorityTier, billing}
	keptUp            = []setting{maxTime, allowAccounts, allowQOS}
)

func (w *wishes) wantPartitions() {
	for _, p := range w.partitions() {
		if k := partitionKey(p.name); w.slurm.has(k) {
			s := settings{}
			for _, name := range keptUp {
				if value, isSet := p.settings[name]; isSet {
					s[name] = value
				}
			}
			w.put(k, want{stage: stageRest, settings: s, claim: true})
		}
	}
}

// partitions returns three for each owner's grant: the owner's, the guests', and one for guests that yield, however long they run.
func (w *wishes) partitions() (lines []partition) {
	tier := 1
	for _, k := range w.slurm.all(cluster.MirrorPartition) {
		if theirs, _ := strconv.Atoi(w.slurm.things[k][priorityTier]); !IsOwnPartition(k.Name) {
			tier = max(tier, min(theirs, 65532))
		}
	}
	for _, g := range w.lasting(cluster.GrantOwner) {
		name, nodes, owners := ownName(ownerPrefix, g.Name), hostList(w.present(g.Nodes)), w.covered(g.Covers)
		// slurmctld would not start with a partition whose QOS it lacks.
		if _, managed := w.records[qosKey(name)]; !managed || !w.slurm.has(qosKey(name)) || nodes == "" || owners == "" {
			continue
		}
		home := homeOf(w.site, g)
		longest := cmp.Or(w.site.Partitions[home].MaxTime, cluster.Unlimited)
		lines = append(lines, partition{name, settings{
			nodeList: nodes, maxTime: timeLimit(longest), allowAccounts: owners, partitionQOS: name, priorityTier: strconv.Itoa(tier + 1), billing: "CPU=0",
		}})
		if most := w.guestLimit(g); most >= cluster.Minute {
			lines = append(lines, w.guestPartition(ownName(guestPrefix, g.Name), nodes, home, min(longest, most/cluster.Minute*cluster.Minute)))
		}
		if exempt := w.exemptFromGuestLimit(); exempt != "" {
			lent := w.guestPartition(ownName(lentPrefix, g.Name), nodes, home, longest)
			lent.settings[allowQOS] = exempt
			lines = append(lines, lent)
		}
	}
	return lines
}

// guestLimit returns the smallest in force on any of a grant's nodes.
func (w *wishes) guestLimit(of cluster.Grant) cluster.Span {
	least := cluster.Unlimited
	for _, g := range w.inForce {
		if g.Kind == cluster.GrantOwner && slices.ContainsFunc(g.Nodes, func(node cluster.NodeName) bool { return slices.Contains(of.Nodes, node) }) {
			least = min(least, g.GuestLimit)
		}
	}
	return least
}

// exemptFromGuestLimit lists the QOS in Slurm whose jobs may run on funded nodes for as long as they like.
func (w *wishes) exemptFromGuestLimit() string {
	var names []string
	for _, k := range w.slurm.all(cluster.MirrorQOS) {
		if slices.Contains(w.victims, k.Name) || w.wants(k) && (k.Name == reservationQOS || strings.HasPrefix(k.Name, emergencyPrefix)) {
			names = append(names, k.Name)
		}
	}
	return inOrder(names)
}

// guestPartition is open to nobody whom the site's own partition keeps out.
func (w *wishes) guestPartition(name, nodes string, home cluster.PartitionName, longest cluster.Span) partition {
	s := settings{nodeList: nodes, maxTime: timeLimit(longest), billing: w.weights(home)}
	for _, copied := range []setting{"AllowGroups", allowAccounts, "DenyAccounts", priorityTier} {
		if value := w.slurm.things[partitionKey(string(home))][copied]; value != "" && value != "ALL" {
			s[copied] = cmp.Or(strings.Join(slices.DeleteFunc(split(value), func(name string) bool { return !isPlain(name) }), ","), root)
		}
	}
	return partition{name, s}
}

// weights writes a partition's tariff. With MAX_TRES, Slurm too bills the largest dimension.
func (w *wishes) weights(name cluster.PartitionName) string {
	tariff := w.site.Tariff(name, w.snapshot.Nodes)
	weights := []string{
		"CPU=" + decimal(tariff.Rate(1, 0, nil).PerHour),
		"Mem=" + decimal(tariff.Rate(0, cluster.GiB, nil).PerHour) + "G",
	}
	if tariff.Unit == cluster.CoreHours {
		return strings.Join(weights, ",")
	}
	// Any GPU costs what the cheapest does, and one of a type that Slurm counts costs its own.
	var rgus []float64
	for _, node := range w.snapshot.Nodes {
		for _, gpu := range node.Hardware.GPUs {
			if slices.Contains(node.Partitions, name) {
				rgus = append(rgus, w.site.RGU(gpu.Model))
			}
		}
	}
	weights = append(weights, "GRES/gpu="+decimal(slices.Min(rgus)))
	for _, resource := range split(w.slurm.config["accountingstoragetres"]) {
		if kind, isTyped := strings.CutPrefix(resource, tresGPU+":"); isTyped && isPlain(kind) {
			if model, known := w.site.FindGPUModel(kind); known && slices.Contains(rgus, w.site.RGU(model.Name)) {
				weights = append(weights, "GRES/gpu:"+kind+"="+decimal(w.site.RGU(model.Name)))
			}
		}
	}
	return strings.Join(weights, ",")
}

// clusterSettings returns the lines that are for the whole cluster, each with what Slurm has now.
func (w *wishes) clusterSettings() []cluster.MirrorValue {
	var lines []cluster.MirrorValue
	set := func(name, wanted string) {
		lines = append(lines, cluster.MirrorValue{Setting: setting(name), Now: w.slurm.config[strings.ToLower(name)], Wanted: wanted})
	}
	extend := func(name string, items ...string) { // keeping what the site has there
		wanted := slices.DeleteFunc(split(w.slurm.config[strings.ToLower(name)]), func(item string) bool { return item == "none" })
		for _, item := range items {
			if !slices.Contains(wanted, item) {
				wanted = append(wanted, item)
			}
		}
		set(name, strings.Join(wanted, ","))
	}
	extend("AccountingStorageEnforce", "associations", "limits", "qos")
	if slices.ContainsFunc(w.snapshot.Nodes, func(node cluster.Node) bool { return len(node.Hardware.GPUs) > 0 }) {
		extend("AccountingStorageTRES", tresGPU)
	}
	set("PreemptType", "preempt/qos")
	set("PreemptMode", "REQUEUE")
	set("PriorityType", "priority/multifactor")
	extend("PriorityFlags", "MAX_TRES")
	weights := w.site.Settings.Policy.Weights
	set("PriorityWeightQOS", strconv.Itoa(weights.QOS))
	set("PriorityWeightFairShare", strconv.Itoa(weights.FairShare))
	set("PriorityWeightAge", strconv.Itoa(weights.Age))
	return lines
}

const includeHeader = `# The site's policy, as far as it needs slurm.conf. Written by allot: allot admin slurm include
# Include this file above slurm.conf's first PartitionName line, and remove slurm.conf's own lines for the settings below.
# Then run "scontrol reconfigure", or restart slurmctld if a ...Type or AccountingStorage... line has changed.
`

// include writes the file, and says what of it Slurm lacks.
func (w *wishes) include() cluster.IncludeFile {
	var text strings.Builder
	var missing []cluster.MirrorValue
	check := func(name setting, now, wanted string) {
		if !strings.EqualFold(now, wanted) {
			missing = append(missing, cluster.MirrorValue{Setting: name, Now: now, Wanted: wanted})
		}
	}
	text.WriteString(includeHeader + "\n")
	for _, line := range w.clusterSettings() {
		fmt.Fprintf(&text, "%s=%s\n", line.Setting, line.Wanted)
		check(line.Setting, line.Now, line.Wanted)
	}
	for _, p := range w.partitions() {
		theirs := w.slurm.things[partitionKey(p.name)]
		if strings.HasPrefix(p.name, ownerPrefix) {
			text.WriteString("\n")
		}
		if text.WriteString(p.line()); theirs == nil {
			check(setting("Partition "+p.name), "", p.settings[nodeList])
			continue
		}
		for _, name := range partitionSettings {
			if wanted, isSet := p.settings[name]; isSet {
				check(name+setting(" of "+p.name), theirs[name], wanted)
			}
		}
	}
	// Slurm takes one line for a partition, so the site's own can only be given a default.
	usual := w.weights(w.site.DefaultPartition().Name)
	fmt.Fprintf(&text, "\n# For the partitions that follow.\nPartitionName=DEFAULT %s=%q\n", billing, usual)
	for _, p := range cluster.Sorted(w.site.Partitions) {
		if theirs := w.slurm.things[partitionKey(string(p.Name))]; theirs != nil && isPlain(string(p.Name)) {
			weights := w.weights(p.Name)
			if check(billing+setting(" of "+p.Name), theirs[billing], weights); weights != usual {
				fmt.Fprintf(&text, "# Add to the line of partition %s: %s=%q\n", p.Name, billing, weights)
			}
		}
	}
	return cluster.IncludeFile{Text: text.String(), Missing: missing}
}

func (p partition) line() string {
	words := []string{"PartitionName=" + p.name}
	for _, name := range partitionSettings {
		switch value := p.settings[name]; {
		case value == "":
		case name == billing:
			words = append(words, fmt.Sprintf("%s=%q", name, value))
		default:
			words = append(words, string(name)+"="+value)
		}
	}
	return strings.Join(words, " ") + "\n"
}
