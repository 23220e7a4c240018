package api

import (
	"context"
	"slices"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/portal"
)

func (s *server) addNodeRoutes() {
	route(s, get("/nodes", "list-nodes", "List nodes"), s.listNodes)
	route(s, get("/nodes/{name}", "get-node", "Read a node"), s.getNode)
	route(s, get("/totals", "get-totals", "Sum up the cluster"), s.getTotals)
	route(s, post("/drain", "drain-nodes", "Keep new jobs off a list of nodes"), s.drainNodes)
	route(s, post("/resume", "resume-nodes", "Let a list of nodes take jobs again"), s.resumeNodes)
	s.addOperationRoutes()
	s.addLoginNodeRoutes()
}

func (s *server) listNodes(_ context.Context, actor portal.Actor, in *Paging) (*reply[wire.Page[wire.Node]], error) {
	nodes, err := s.Portal.Nodes(actor)
	return pageOf(nodes, *in, func(n portal.NodeView) cluster.NodeName { return n.Name }, cluster.CompareNodes, s.nodeOf), err
}

// NodePath names a node.
type NodePath struct {
	Name cluster.NodeName `path:"name" example:"node1"`
}

func (s *server) getNode(ctx context.Context, actor portal.Actor, in *NodePath) (*reply[wire.NodeDetail], error) {
	detail, err := s.Portal.Node(ctx, actor, in.Name)
	if cluster.KindOf(err) == cluster.KindNotFound {
		var life portal.NodeLife
		if life, err = s.Portal.NodeLife(ctx, actor, in.Name); life.Retired {
			detail.Name, detail.State = in.Name, wire.NodeRetired
		}
	}
	return &reply[wire.NodeDetail]{wire.NodeDetail{Node: s.nodeOf(detail.NodeView), Recent: each(detail.Recent, s.jobOf)}}, err
}

func (s *server) getTotals(_ context.Context, actor portal.Actor, _ *struct{}) (*reply[wire.Totals], error) {
	t, err := s.Portal.Totals(actor)
	return &reply[wire.Totals]{wire.Totals{
		Nodes: t.Nodes, NodesUp: t.NodesUp, Cores: t.Cores, CoresHeld: t.CoresHeld, Mem: t.Mem, MemHeld: t.MemHeld,
		GPUs: t.GPUs, GPUsHeld: t.GPUsHeld, Running: t.Running, Pending: t.Pending, Simulated: t.SimulatedGPUs,
	}}, err
}

func (s *server) drainNodes(ctx context.Context, actor portal.Actor, in *struct{ Body wire.DrainRequest }) (*reply[wire.Page[wire.Node]], error) {
	return s.changeNodes(actor, in.Body.Nodes, func(names []cluster.NodeName) error { return s.Portal.DrainNodes(ctx, actor, names, in.Body.Reason) })
}

func (s *server) resumeNodes(ctx context.Context, actor portal.Actor, in *struct{ Body wire.NodeList }) (*reply[wire.Page[wire.Node]], error) {
	return s.changeNodes(actor, in.Body.Nodes, func(names []cluster.NodeName) error { return s.Portal.ResumeNodes(ctx, actor, names) })
}

// changeNodes answers with the nodes as they then stand.
func (s *server) changeNodes(actor portal.Actor, list string, change func([]cluster.NodeName) error) (*reply[wire.Page[wire.Node]], error) {
	names, err := cluster.ExpandNodes(list)
	if err != nil {
		return nil, cluster.BlameField(err, "nodes")
	}
	if err := change(names); err != nil {
		return nil, err
	}
	nodes, err := s.Portal.Nodes(actor)
	nodes = slices.DeleteFunc(nodes, func(n portal.NodeView) bool { return !slices.Contains(names, n.Name) })
	return &reply[wire.Page[wire.Node]]{wire.Page[wire.Node]{Items: each(nodes, s.nodeOf)}}, err
}

func (s *server) nodeOf(view portal.NodeView) wire.Node {
	node := wire.Node{
		Name: view.Name, State: view.State, Since: wire.TimeOrNull(view.Since),
		Partitions: orEmpty(view.Partitions), Features: orEmpty(view.Features), Rack: view.Rack, Login: view.Login,
		Drain: view.Drain, GPUsOut: orEmpty(view.GPUsOut), Reservation: view.Reservation,
		Cores: view.Hardware.Cores, CoresHeld: view.Held.Cores, Mem: view.Hardware.Mem, MemHeld: view.Held.Mem, Scratch: view.Scratch,
		GPUs: each(view.GPUs, gpuOf), Simulated: view.Hardware.Simulated(),
		Jobs:   each(view.Jobs, func(job portal.JobView) cluster.JobRef { return job.Job.Ref() }),
		Grants: each(view.Grants, func(grant cluster.Grant) cluster.GrantName { return grant.Name }),
	}
	if sample := view.Sample; sample != nil {
		node.Load, node.MemUsed, node.SampledAt = sample.Load, sample.MemUsed, wire.TimeOrNull(sample.At)
	}
	if report := view.Report; report != nil && report.Platform != "" { // another scheduler's node need have no agent
		node.Agent = &wire.Agent{
			Version: report.AgentVersion, Platform: report.Platform, RunsAs: report.RunsAs, GPUDriver: report.GPUDriver, GPUProblem: report.GPUProblem,
			Isolation: report.Isolation, Differs: report.AgentVersion != s.Version,
		}
	}
	return node
}

func gpuOf(view portal.GPUView) wire.GPU {
	gpu := wire.GPU{
		GPUSample: view.Sample, Index: view.Index, Model: view.Model, Product: view.Product, Mem: view.Mem,
		Simulated: view.Simulated, Use: string(view.Use),
	}
	if view.Job != nil {
		gpu.Job = new(view.Job.Job.Ref())
	}
	return gpu
}
