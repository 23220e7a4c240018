package sched

import (
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// note is what a pass recorded of a job with a protected start.
type note struct {
	job              cluster.JobID
	route            route
	start            time.Time // zero if it follows a job without a time limit
	behind           bool      // jobs ahead of it have slots on nodes that it can use
	entitlementInUse bool
	preempting       bool
}

// waits puts the scheduler's records into words when someone asks, so that a snapshot costs nothing for each job.
type waits struct {
	now       time.Time
	layout    *layout
	gates     *gateMap
	pressures map[userQOS]pressure
	spent     spent
	ranking   *ranking
	notes     []note
	known     sync.Map // from poolKey to *reach
}

// Of implements cluster.Waits.
func (w *waits) Of(j cluster.Job) cluster.Wait {
	own := w.gates.get(j.ID)
	if own != nil && own.firstWaiting != nil && j.ArrayID == 0 {
		return w.Of(*own.firstWaiting)
	}
	wait := w.gated(j, own)
	if wait.Code == "" {
		wait = w.queued(j)
	}
	for i, partition := range place.Partitions(w.layout.site, j.Spec) {
		if priority := w.ranking.explain(&j, partition); i == 0 || priority.Total() > wait.Priority.Total() {
			wait.Priority = priority
		}
	}
	return wait
}

// gated explains a job that takes no turn.
func (w *waits) gated(j cluster.Job, own *gate) cluster.Wait {
	if bar := w.layout.bar(&j); bar != "" {
		return waitf(cluster.WaitHeld, "Held for as long as %s. Cancel it if it is no longer wanted.", bar)
	}
	if j.Hold != cluster.NotHeld {
		return cluster.Wait{Code: cluster.WaitHeld, Reason: heldWords(j)}
	}
	if wait := dependencyWait(j, own); wait.Code != "" {
		return wait
	}
	if begin := j.Spec.Begin; begin.After(w.now) {
		return waitf(cluster.WaitBegin, "It asked not to start before %s.", w.layout.clock(begin))
	}
	if again := j.RequeueAt(); again.After(w.now) {
		return waitf(cluster.WaitBegin, "It has run %d times and asked to run again, so it pauses until %s.", j.Attempts, w.layout.clock(again))
	}
	if array := w.gates.get(j.SubmissionID()); array != nil && array.full && j.Spec.Array != nil {
		return limitf(cluster.LimitArrayTasks, "Its array may run %s at a time, and has reached that.", cluster.Count(j.Spec.Array.MaxRunning, "task"))
	}
	if w.layout.paused() {
		return cluster.Wait{Code: cluster.WaitPaused, Reason: w.layout.site.Operations.PauseWords()}
	}
	return w.atLimit(&j)
}

// queued explains a job that takes its turns. One that is planned on silent nodes, and fits on no others, waits for those.
func (w *waits) queued(j cluster.Job) cluster.Wait {
	var wait cluster.Wait
	var by route
	n := w.firstNote(j.ID)
	if n == nil || len(w.layout.awaited) > 0 {
		if wait, by = w.unplanned(j.Spec); wait.Code != cluster.WaitPriority {
			return wait
		}
	}
	if n != nil {
		wait, by = w.planned(j, n), n.route
	}
	if closed := w.closedOut(j.Spec); closed.Code != "" && wait.Code != cluster.WaitPreempting {
		wait.Code, wait.Reason = closed.Code, closed.Reason
	}
	wait.Stance = by.stance.named()
	wait.Reason += w.footingWords(j.Spec, by)
	return wait
}

// planned explains a protected start. One that its override or grant will not last to keeps room in case jobs end early, but is no promise.
func (w *waits) planned(j cluster.Job, n *note) cluster.Wait {
	wait, e := n.wait(j), w.layout.entitlement(n.route)
	if e == nil || n.preempting {
		return wait
	}
	what, ends := "override", e.override.Ends
	if e.stance != asEmergency {
		what, ends = "grant's priority", e.LastPriorityDay().End(w.layout.site.Settings.Zone)
	}
	if !n.start.Before(ends) {
		wait.Start = time.Time{}
		wait.Reason += fmt.Sprintf(" Unless jobs end early, it will still be waiting when the %s ends on %s.", what, w.layout.clock(ends))
	}
	return wait
}

// firstNote returns the note of a job's first protected start: it can have one in each of its stances.
func (w *waits) firstNote(id cluster.JobID) *note {
	var first *note
	for i := range w.notes {
		if n := &w.notes[i]; n.job == id && (first == nil || cluster.Earlier(first.start, n.start) != first.start) {
			first = n
		}
	}
	return first
}

func waitf(code cluster.WaitCode, format string, args ...any) cluster.Wait {
	return cluster.Wait{Code: code, Reason: fmt.Sprintf(format, args...)}
}

func isUnmade(j cluster.Job) bool { return j.ID == j.ArrayID }

func heldWords(j cluster.Job) string {
	switch j.Hold {
	case cluster.HeldByTechstaff:
		return "Held by techstaff, who alone can release it."
	case cluster.HeldAfterFailures:
		return fmt.Sprintf("Held after the system failed it %d times. Release it to try again.", cluster.MaxSystemFailures)
	case cluster.HeldAfterRestore:
		return "Held because the records were restored from a backup, and it may have run since. Release it if it has not."
	default:
		return "Held by its user. Release it to let it start."
	}
}

func dependencyWait(j cluster.Job, g *gate) cluster.Wait {
	switch {
	case g == nil:
		return cluster.Wait{}
	case !isUnmade(j) || !g.byTask:
		return g.wait
	case g.ready.has(j.Task):
		return cluster.Wait{}
	case g.doomed.has(j.Task):
		return waitf(cluster.WaitDependencyNever, "Its dependency can never be met: a job or task that it waits for did not end as it needs.")
	}
	return taskWait(j.Spec)
}

func (n *note) wait(j cluster.Job) cluster.Wait {
	where := "in partition " + string(n.route.partition)
	switch {
	case n.route.grant != "":
		where = "on the nodes of priority grant " + string(n.route.grant)
	case n.route.reservation != "":
		where = "in reservation " + string(n.route.reservation)
	case n.route.longGuest:
		where = "on the funded nodes of partition " + string(n.route.partition)
	}
	var wait cluster.Wait
	switch {
	case n.preempting:
		wait = waitf(cluster.WaitPreempting, "Jobs %s have been told to make room for it. It starts when they have stopped.", where)
	case n.entitlementInUse && n.route.override != "":
		wait = waitf(cluster.WaitResources, "Waiting for room in emergency override %s, whose size is in use.", n.route.override)
	case n.entitlementInUse:
		wait = waitf(cluster.WaitResources, "Waiting for room in priority grant %s, whose entitlement is in use.", n.route.grant)
	case n.behind:
		wait = waitf(cluster.WaitPriority, "Other jobs are ahead of it %s.", where)
	default:
		wait = waitf(cluster.WaitResources, "Next %s: waiting for %s to be free.", where, needWords(&j.Spec.Shape))
	}
	if n.start.IsZero() {
		wait.Reason += " Its start is not known, because a job before it has no time limit."
	}
	if !isUnmade(j) { // the start is that of the array's next task
		wait.Start = n.start
	}
	return wait
}

func needWords(shape *cluster.Shape) string {
	floor := place.FloorOf(shape)
	if shape.Exclusive {
		return cluster.Count(floor.Nodes, "whole node")
	}
	var parts []string
	if floor.TotalGPUs > 0 {
		parts = append(parts, cluster.Count(floor.TotalGPUs, strings.TrimSpace(string(shape.GPUs.Model)+" GPU")))
	}
	if !shape.BundleCores || floor.TotalGPUs == 0 {
		parts = append(parts, cluster.Count(floor.TotalCores, "core"))
	}
	if floor.TotalMem > 0 && floor.Nodes == 1 {
		parts = append(parts, floor.TotalMem.String()+" of memory")
	} else if floor.TotalMem == 0 && !shape.BundleMem {
		parts = append(parts, "all of a node's memory")
	}
	if shape.Scratch > 0 {
		parts = append(parts, shape.Scratch.String()+" of scratch space")
	} else if shape.ScratchUpTo > 0 {
		parts = append(parts, "its share of scratch space")
	}
	words := parts[len(parts)-1]
	if len(parts) > 1 {
		words = strings.Join(parts[:len(parts)-1], ", ") + " and " + words
	}
	if floor.Nodes > 1 {
		words += " on " + cluster.Count(floor.Nodes, "node")
	}
	return words
}

// unplanned explains a queued job that has no protected start: passes skip those that cannot fit, by this same test.
func (w *waits) unplanned(spec *cluster.JobSpec) (cluster.Wait, route) {
	var onAll *reach
	for route, r := range w.reaches(spec) {
		request := place.NewRequest(r.Pool, &spec.Shape)
		if r.fitsIdle(&request, r.up) {
			if !w.layout.site.Settings.Policy.Backfill {
				return waitf(cluster.WaitPriority, "Other jobs are ahead of it in the queue."), route
			}
			return waitf(cluster.WaitPriority, "Other jobs are ahead of it in the queue. It starts sooner if it fits in a gap between them."), route
		}
		if onAll == nil && r.fitsIdle(&request, r.IdleOffers()) {
			onAll = r
		}
	}
	switch {
	case onAll != nil:
		return w.nodesDown(onAll, spec.Shape.GPUs.Count > 0), route{}
	case spec.Reservation != "":
		return w.outsideReservation(spec), route{}
	}
	return w.impossible(spec), route{}
}

// reaches yields the routes that admit a job and have nodes for it.
func (w *waits) reaches(spec *cluster.JobSpec) iter.Seq2[route, *reach] {
	return func(yield func(route, *reach) bool) {
		for _, route := range w.layout.routes(spec, w.spent) {
			if _, admitted := w.layout.longest(route, spec); !admitted {
				continue
			}
			if r := w.reach(route, spec); r.Pool != nil && !yield(route, r) {
				return
			}
		}
	}
}

func (w *waits) reach(r route, spec *cluster.JobSpec) *reach {
	key := w.layout.poolKey(r, spec)
	found, known := w.known.Load(key)
	if !known {
		found, _ = w.known.LoadOrStore(key, new(w.layout.reach(r, spec)))
	}
	return found.(*reach)
}

// nodesDown names the nodes that a job could use if they were in service, by what is amiss with each.
func (w *waits) nodesDown(r *reach, gpus bool) cluster.Wait {
	var drained, down, stopping, diminished []cluster.NodeName
	for _, member := range r.Members {
		switch node := member.Node; {
		case node.Drain != "":
			drained = append(drained, node.Name)
		case node.State != cluster.NodeUp:
			down = append(down, node.Name)
		case !w.layout.usable[member.Index]:
			stopping = append(stopping, node.Name)
		case gpus && member.GPUsIn(&member.Out) > 0:
			diminished = append(diminished, node.Name)
		}
	}
	var causes []string
	add := func(what string, nodes []cluster.NodeName) {
		if len(nodes) > 0 {
			causes = append(causes, what+": "+someNodes(nodes))
		}
	}
	add("nodes that are not up", down)
	add("nodes that are drained", drained)
	add("nodes that are still stopping jobs from before they reconnected, or finishing ones from before a restore", stopping)
	add("GPUs that are out of service", diminished)
	return waitf(cluster.WaitNodesDown, "It needs %s.", strings.Join(causes, "; or "))
}

func someNodes(nodes []cluster.NodeName) string {
	const mostNamed = 8
	names := cluster.CompressNodes(nodes[:min(len(nodes), mostNamed)])
	if len(nodes) > mostNamed {
		names += fmt.Sprintf(" and %d more", len(nodes)-mostNamed)
	}
	return names
}

func (w *waits) impossible(spec *cluster.JobSpec) cluster.Wait {
	var causes []string
	for _, partition := range place.Partitions(w.layout.site, spec) {
		claims, err := w.layout.scope(partition).OnIdle(spec)
		if err == nil {
			return w.barred(spec, partition, claims)
		}
		causes = append(causes, err.Error())
	}
	return waitf(cluster.WaitImpossible, "It cannot run on the cluster as it is now: %s.", strings.Join(causes, "; and "))
}
