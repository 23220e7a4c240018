package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"allot/cluster"
	"allot/queue/slurm/tool"
)

// period returns a reservation's times. Slurm takes no start in the past, and moves none that has come.
func (w *wishes) period(k key, starts, ends time.Time) want {
	wanted := want{stage: stageRest, settings: settings{endTime: tool.Instant(ends)}, atFirst: settings{startTime: "now", flagList: "IGNORE_JOBS"}}
	switch theirs := w.slurm.things[k][startTime]; {
	case starts.After(w.now):
		wanted.settings[startTime] = tool.Instant(starts)
	case theirs > tool.Instant(w.now.Add(time.Minute)): // allowing for Slurm's clock
		wanted.settings[startTime] = "now"
	}
	return wanted
}

func (w *wishes) wantMaintenance() {
	var every []cluster.NodeName
	for name := range w.slurm.nodes {
		every = append(every, name)
	}
	for _, m := range cluster.Sorted(w.site.Maintenance) {
		k, nodes := reservationKey(ownName(maintenancePrefix, m.Name)), w.present(m.Nodes)
		if len(m.Nodes) == 0 {
			nodes = w.present(every)
		}
		if m.Ends.After(w.now) && len(nodes) > 0 {
			wanted := w.period(k, m.Starts, m.Ends)
			wanted.settings[nodeList], wanted.atFirst[userList], wanted.atFirst[flagList] = hostList(nodes), root, "MAINT,IGNORE_JOBS"
			w.put(k, wanted)
		}
	}
}

func (w *wishes) wantReservations() {
	reservations := cluster.Sorted(w.site.Reservations)
	slices.SortStableFunc(reservations, func(a, b cluster.Reservation) int { return a.Starts.Compare(b.Starts) })
	for _, r := range reservations {
		k, accounts := reservationKey(string(r.Name)), w.covered(r.Covers)
		if r.Proposed || !r.Ends.After(w.now) {
			continue
		}
		if !isPlain(k.Name) || strings.HasPrefix(k.Name, ownPrefix) || accounts == "" {
			w.note(noteName, k.String())
			continue
		}
		nodes := w.pickNodes(k, r)
		if len(nodes) < r.NodeCount {
			w.note(noteShort, k.Name)
		}
		if len(nodes) > 0 {
			wanted := w.period(k, r.Starts, r.Ends)
			wanted.settings[nodeList], wanted.settings[accountList] = hostList(nodes), accounts
			w.put(k, wanted)
		}
	}
}

// pickNodes keeps the nodes that a reservation has while they serve, and fills up with those that are free soonest.
// Slurm cannot be left to pick, since it knows nothing of who has funded which.
func (w *wishes) pickNodes(k key, r cluster.Reservation) []cluster.NodeName {
	taken, has := w.takenDuring(k, r), map[cluster.NodeName]bool{}
	for _, node := range nodesOf(cmp.Or(w.slurm.things[k][nodeList], w.picked[k])) {
		has[node] = true
	}
	type candidate struct {
		name   cluster.NodeName
		rank   int
		freeAt time.Time
	}
	var candidates []candidate
	for _, load := range w.snapshot.Loads {
		if taken[load.Name] || !w.mayReserve(r, &load.Node) {
			continue
		}
		c := candidate{name: load.Name, freeAt: r.Starts}
		if !has[load.Name] {
			c.rank++
		}
		if load.Drain != "" || w.slurm.has(nodeKey(load.Name)) {
			c.rank += 2
		}
		for _, job := range load.Running {
			if ends := job.Attempt.StartedAt.Add(job.Attempt.TimeLimit.Duration()); ends.After(c.freeAt) && !has[load.Name] {
				c.freeAt = ends
			}
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.rank-b.rank, a.freeAt.Compare(b.freeAt)) })
	var nodes []cluster.NodeName
	for _, c := range candidates[:min(len(candidates), r.NodeCount)] {
		nodes = append(nodes, c.name)
	}
	return nodes
}

// takenDuring returns the nodes that any other reservation has or is to have in a reservation's time, and those that are another's to use.
func (w *wishes) takenDuring(k key, r cluster.Reservation) map[cluster.NodeName]bool {
	taken := map[cluster.NodeName]bool{}
	take := func(other key, s settings) {
		overlaps := (s[startTime] == "now" || s[startTime] < tool.Instant(r.Ends)) && s[endTime] > tool.Instant(r.Starts)
		// Maintenance may lie over a reservation, and one of every node leaves none to move to.
		if other.Kind == cluster.MirrorReservation && other != k && overlaps && !strings.HasPrefix(other.Name, maintenancePrefix) {
			for _, node := range nodesOf(s[nodeList]) {
				taken[node] = true
			}
		}
	}
	for _, other := range w.slurm.all(cluster.MirrorReservation) {
		take(other, w.slurm.things[other])
	}
	for other, wanted := range w.things {
		take(other, wanted.settings)
	}
	for _, m := range w.site.Maintenance {
		for _, node := range m.Nodes {
			taken[node] = taken[node] || m.Ends.After(w.now) && m.Overlaps(cluster.Period{From: r.Starts, Until: r.Ends})
		}
	}
	zone := w.site.Settings.Zone
	for _, g := range w.site.Grants {
		if r.Grant == "" && g.Kind == cluster.GrantOwner && g.Starts.Start(zone).Before(r.Ends) && g.LastPriorityDay().End(zone).After(r.Starts) {
			for _, node := range g.Nodes {
				taken[node] = true
			}
		}
	}
	return taken
}

func (w *wishes) mayReserve(r cluster.Reservation, node *cluster.Node) bool {
	return w.slurm.nodes[node.Name] && isPlain(string(node.Name)) && slices.Contains(node.Partitions, r.Partition) &&
		(r.Grant == "" || slices.Contains(w.site.Grants[r.Grant].Nodes, node.Name)) &&
		(r.GPUModel == "" || slices.ContainsFunc(node.Hardware.GPUs, func(gpu cluster.GPU) bool { return gpu.Model.Is(r.GPUModel) }))
}

// wantDrains leaves a node that Slurm has out for a reason of its own, and drains it once that has gone.
func (w *wishes) wantDrains() {
	for _, node := range w.site.Nodes {
		if k := nodeKey(node.Name); node.Drain != "" && len(w.present([]cluster.NodeName{node.Name})) == 1 && !w.slurm.isOthersDrain(k) {
			w.put(k, want{stage: stageRest, settings: settings{reason: drainReason(node.Drain)}, claim: true})
		}
	}
}

func (r *reading) isOthersDrain(k key) bool {
	return k.Kind == cluster.MirrorNode && r.has(k) && !strings.HasPrefix(r.things[k][reason], drainPrefix)
}

// drainReason is the one place where people's own words go to Slurm. They are one argument, and lose what could mislead a reader of scontrol's output.
func drainReason(text string) string {
	const most = 200
	words := []rune(strings.Join(strings.FieldsFunc(text, func(c rune) bool {
		return !unicode.IsGraphic(c) || unicode.IsSpace(c) || strings.ContainsRune("\"'`\\|=", c)
	}), " "))
	return drainPrefix + cmp.Or(strings.TrimSpace(string(words[:min(len(words), most)])), "drained")
}
