package portal

import (
	"context"
	"slices"

	"allot/cluster"
	"allot/store"
)

const recentJobsOnNode = 20

// Use is what a GPU is doing, as the cluster map shows it.
type Use string

// The uses of a GPU that no job holds.
const (
	UseIdle     Use = "idle"
	UseReserved Use = "reserved" // set aside for a reservation that is in force
	UseDrained  Use = "drained"  // its node takes no new jobs
	UseOut      Use = "out"      // techstaff have taken it out of service
	UseDown     Use = "down"
)

// The uses of a GPU that a job holds. Each is a stance, but for the ordinary one, which is told apart by its node.
const (
	UseEmergency   = Use(cluster.StanceEmergency)
	UseReservation = Use(cluster.StanceReservation)
	UseOwner       = Use(cluster.StanceOwner)
	UseSemi        = Use(cluster.StanceSemi)
	UseOverQuota   = Use(cluster.StanceOverQuota)
	UsePreemptable = Use(cluster.StancePreemptable)

	UseGuest  Use = "guest"  // an ordinary job on a funded node
	UseCommon Use = "common" // an ordinary job on a node that nobody funded
)

// Uses lists the uses: those of jobs in order of precedence, and then the rest.
var Uses = []Use{
	UseEmergency, UseReservation, UseOwner, UseSemi, UseGuest, UseCommon, UseOverQuota, UsePreemptable,
	UseIdle, UseReserved, UseDrained, UseOut, UseDown,
}

// UseOf returns the use of a job in a stance, on a funded node or another.
func UseOf(stance cluster.Stance, funded bool) Use {
	switch {
	case stance != cluster.StanceAllocation:
		return Use(stance)
	case funded:
		return UseGuest
	}
	return UseCommon
}

// GPUView is a GPU with its latest reading and the job that holds it.
type GPUView struct {
	cluster.GPU
	Use    Use
	Sample cluster.GPUSample
	Job    *JobView // nil if none
}

// NodeView is a node as one person may see it.
type NodeView struct {
	cluster.Node
	Rack   cluster.RackName
	Held   cluster.Share       // the sum of what its jobs hold
	Sample *cluster.NodeSample // nil unless its agent is connected
	GPUs   []GPUView
	Jobs   []JobView       // those that run here, each with its current attempt alone
	Grants []cluster.Grant // those in force here
	// Reservation is the one in force that has the node, if any does.
	Reservation cluster.ReservationName
	CutOff      bool // it went silent with many others, and its jobs wait for techstaff
	Login       bool
}

// UseBy says on what footing an attempt runs on this node.
func (n NodeView) UseBy(attempt cluster.Attempt) Use { return UseOf(attempt.Stance, len(n.Grants) > 0) }

// CoresByUse divides the node's held cores by the footing of the jobs that hold them.
func (n NodeView) CoresByUse() map[Use]int {
	held := map[Use]int{}
	for _, job := range n.Jobs {
		running := cluster.RunningJob{Attempt: job.Attempts[0]}
		held[n.UseBy(running.Attempt)] += running.ShareOn(n.Name).Cores
	}
	return held
}

// Spare returns the use of what no job holds on this node.
func (n NodeView) Spare() Use {
	switch {
	case n.State != cluster.NodeUp:
		return UseDown
	case n.Drain != "":
		return UseDrained
	case n.Reservation != "":
		return UseReserved
	}
	return UseIdle
}

// Totals sums up the cluster. Capacity counts the nodes that are not down.
type Totals struct {
	Nodes, NodesUp   int
	Cores, CoresHeld int
	Mem, MemHeld     cluster.Size
	GPUs, GPUsHeld   int
	Running, Pending int // jobs and tasks
	SimulatedGPUs    bool
}

// Totals sums up the cluster.
func (p *Portal) Totals(actor Actor) (Totals, error) {
	if err := p.authorize(actor, ViewCluster, Scope{}); err != nil {
		return Totals{}, err
	}
	return p.TotalsForAll(), nil
}

// TotalsForAll is Totals for the pages that are open already, and have been allowed them.
func (p *Portal) TotalsForAll() Totals {
	snapshot := p.backend.Snapshot()
	return p.totals.of(snapshot, func() Totals { return totalsOf(snapshot) })
}

func totalsOf(snapshot *cluster.Snapshot) Totals {
	totals := Totals{Nodes: len(snapshot.Nodes), Running: snapshot.Running, Pending: snapshot.Pending}
	for _, load := range snapshot.Loads {
		totals.SimulatedGPUs = totals.SimulatedGPUs || load.Hardware.Simulated()
		if load.State == cluster.NodeDown {
			continue
		}
		if load.State == cluster.NodeUp {
			totals.NodesUp++
		}
		held := load.Held()
		totals.Cores, totals.CoresHeld = totals.Cores+load.Hardware.Cores, totals.CoresHeld+held.Cores
		totals.Mem, totals.MemHeld = totals.Mem+load.Hardware.Mem, totals.MemHeld+held.Mem
		totals.GPUs, totals.GPUsHeld = totals.GPUs+len(load.Hardware.GPUs), totals.GPUsHeld+len(held.GPUs)
	}
	return totals
}

// Nodes returns every node, in the order that people count them.
func (p *Portal) Nodes(actor Actor) ([]NodeView, error) {
	if err := p.authorize(actor, ViewCluster, Scope{}); err != nil {
		return nil, err
	}
	snapshot := p.backend.Snapshot()
	grants := p.ownerGrantsByNode(snapshot.Site)
	views := make([]NodeView, len(snapshot.Loads))
	for i, load := range snapshot.Loads {
		views[i] = p.nodeView(actor, snapshot, load, grants[load.Name])
	}
	return views, nil
}

// NodeDetail is a node with the jobs that lately ended on it, newest first.
type NodeDetail struct {
	NodeView
	Recent []JobView
}

// Node returns one node.
func (p *Portal) Node(ctx context.Context, actor Actor, name cluster.NodeName) (NodeDetail, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (NodeDetail, error) {
		snapshot := p.backend.Snapshot()
		load, found := anyLoad(snapshot, name)
		if !found {
			return NodeDetail{}, cluster.NotFoundf("there is no node %q", name)
		}
		detail := NodeDetail{NodeView: p.nodeView(actor, snapshot, load, p.ownerGrantsByNode(snapshot.Site)[name])}
		attempts, err := r.LatestAttemptsOn(name, len(load.Running)+recentJobsOnNode)
		if err != nil {
			return detail, err
		}
		var jobs []cluster.Job
		for _, attempt := range slices.Backward(attempts) {
			job, err := r.Job(attempt.Job.Ref())
			if err != nil {
				return detail, err
			}
			if job.State.Ended() && attempt.Number == job.Attempts && len(jobs) < recentJobsOnNode {
				jobs = append(jobs, job)
			}
		}
		detail.Recent, err = p.viewsOf(r, actor, jobs)
		return detail, err
	})
}

func (p *Portal) ownerGrantsByNode(site *cluster.Site) map[cluster.NodeName][]cluster.Grant {
	byNode := map[cluster.NodeName][]cluster.Grant{}
	for _, grant := range cluster.Sorted(site.Grants) {
		if grant.Kind == cluster.GrantOwner && grant.PhaseAt(p.now(), site.Settings.Zone).HasPriority() {
			for _, node := range grant.Nodes {
				byNode[node] = append(byNode[node], grant)
			}
		}
	}
	return byNode
}

func (p *Portal) nodeView(actor Actor, snapshot *cluster.Snapshot, load *cluster.NodeLoad, grants []cluster.Grant) NodeView {
	view := NodeView{Node: load.Node, Rack: snapshot.Site.Nodes[load.Name].Rack, Held: load.Held(), Grants: grants, CutOff: !load.CutOff.NotedAt.IsZero()}
	view.Login = snapshot.Site.Nodes[load.Name].Login
	for name, nodes := range snapshot.Reserved {
		if slices.Contains(nodes, load.Name) && snapshot.Site.Reservations[name].ActiveAt(p.now()) {
			view.Reservation = name
		}
	}
	sample, sampled := p.backend.Sample(load.Name)
	if sampled {
		view.Sample = &sample
	}
	holders := map[cluster.GPUUUID]*JobView{}
	view.Jobs = make([]JobView, len(load.Running))
	for i, running := range load.Running {
		view.Jobs[i] = viewOf(actor, snapshot, running.Job, []cluster.Attempt{running.Attempt})
		for _, uuid := range running.ShareOn(load.Name).GPUs {
			holders[uuid] = &view.Jobs[i]
		}
	}
	for _, gpu := range load.Hardware.GPUs {
		cell := GPUView{GPU: gpu, Use: view.Spare(), Sample: sample.GPU(gpu.UUID), Job: holders[gpu.UUID]}
		switch {
		case cell.Job != nil:
			cell.Use = view.UseBy(cell.Job.Attempts[0])
		case load.State == cluster.NodeUp && slices.Contains(load.GPUsOut, gpu.UUID):
			cell.Use = UseOut
		}
		view.GPUs = append(view.GPUs, cell)
	}
	return view
}
