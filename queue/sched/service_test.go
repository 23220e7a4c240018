package sched_test

import (
	"testing"

	"allot/cluster"
	"allot/cluster/place"
	"allot/queue/sched"
)

func (r *rig) changeNode(name cluster.NodeName, change func(*cluster.NodeConfig)) {
	r.changeSite(func(s *cluster.Site) {
		config := s.Nodes[name]
		change(&config)
		s.Nodes[name] = config
	})
}

func drained(n *cluster.NodeConfig)   { n.Drain = "a fan rattles" }
func retired(n *cluster.NodeConfig)   { n.Retired = true }
func inService(n *cluster.NodeConfig) { n.Drain, n.GPUsOut, n.Retired = "", nil, false }

func firstGPUOut(n *cluster.NodeConfig) {
	n.GPUsOut = []cluster.GPUUUID{cluster.GPUUUID("declared-" + n.Name + "-0")}
}

func TestADrainedNodeFinishesItsJobsAndTakesNoMore(t *testing.T) {
	r := newRig(t, siteOf("n1"))
	running := r.submit()
	r.changeNode("n1", drained)
	waiting := r.submit()
	r.restart()
	r.expect(cluster.Running, running)
	r.exit(running, 0)
	r.expectWait(waiting, cluster.WaitNodesDown, "It needs nodes that are drained: n1.")
	r.changeNode("n1", inService)
	r.expect(cluster.Running, waiting)
}

func TestAGPUThatIsTakenOutRequeuesItsJobAndGoesToNobody(t *testing.T) {
	r := newRig(t, siteOf("g1=h100-80gb:4"))
	holder, neighbour := r.submit(gpus(1)), r.submit(gpus(1))
	r.pass(10 * minute)
	r.changeNode("g1", firstGPUOut)
	lost := r.attempt(holder)
	r.equal(r.last.Kills, []sched.Kill{{Node: "g1", Attempt: lost.ID}})
	r.restart()
	r.report(lost, cluster.EndKilled, nil)
	lost = r.attempts[lost.ID]
	r.equal([]any{lost.State, lost.Charge(r.now), r.job(holder).SystemFailures}, []any{cluster.NodeFail, 0, 1})
	r.equal(lost.Note, "One of the job's GPUs on node g1 was taken out of service while it ran. This is the system's problem, and the attempt is free.")
	r.equal([]any{r.attempt(holder).GPUs(), r.attempt(neighbour).Number}, "[[declared-g1-2] 1]")

	all := r.submit(gpus(4))
	r.expectWait(all, cluster.WaitNodesDown, "It needs GPUs that are out of service: g1.")
	r.exit(holder, 0)
	r.exit(neighbour, 0)
	whole := r.submit(gpus(1), func(s *cluster.JobSpec) { s.Shape.Exclusive = true })
	r.equal(len(r.attempt(whole).GPUs()), 3)
	r.changeNode("g1", inService)
	r.expect(cluster.Pending, all)
	r.exit(whole, 0)
	r.expect(cluster.Running, all)
}

func TestAJobThatFitsOnlyHardwareOutOfServiceIsNotRefused(t *testing.T) {
	for _, takeOut := range []func(*cluster.NodeConfig){drained, firstGPUOut} {
		r := newRig(t, siteOf("g1=h100-80gb:1"))
		r.changeNode("g1", takeOut)
		_, err := new(place.Vacant).For(r.site, r.s.Snapshot().Nodes).Fit(specOf(gpus(1)))
		r.equal(err, nil)
		r.expectWait(r.submit(gpus(1)), cluster.WaitNodesDown, "g1")
	}
}

func TestARetiredNodeLosesItsJobsAndItsAgentHarmsNothing(t *testing.T) {
	site := siteOf("n1", "n2")
	site.Grants["lab-1"] = labGrant("", "n1")
	site.Partitions["main"] = cluster.Partition{Name: "main", Default: true, Nodes: []cluster.NodeName{"n1", "n2"}}
	r := newRig(t, site)
	job, report := r.submit(account("lab"), cores(8)), r.declared("n1")
	first := r.attempt(job)
	r.changeNode("n1", retired)
	r.equal(r.last.Kills, []sched.Kill{{Node: "n1", Attempt: first.ID}})
	r.equal([]any{r.attempts[first.ID].State, r.attempt(job).Nodes(), len(r.s.Snapshot().Loads)}, "[node_fail [n2] 1]")

	waiting := r.submit(cores(8))
	r.disconnect("n1")
	r.restart()
	r.connect("n1", report, first.ID)
	r.equal(r.last.Kills, []sched.Kill{{Node: "n1", Attempt: first.ID}})
	r.changeNode("n1", inService)
	r.expect(cluster.Pending, waiting)
	r.report(first, cluster.EndKilled, nil)
	r.expect(cluster.Running, job, waiting)
}

func TestAReservationLeavesANodeThatIsOutOfService(t *testing.T) {
	for _, takeOut := range []func(*cluster.NodeConfig){drained, firstGPUOut, retired} {
		r := newRig(t, siteOf("a1=h100-80gb:4", "a2=a100-40gb:4", "a3=h100-80gb:4"))
		r.reserve(beamTime(1))
		r.pass(3 * hour)
		r.changeNode("a1", takeOut)
		r.equal([]any{r.reserved(), r.terms[0].Until}, []any{"[a3]", r.now})
		r.equal(r.attempt(r.submit(inBeamTime, gpus(4))).Nodes(), "[a3]")
	}
}

func TestAnOwnersMissThroughHardwareOutOfServiceIsPutDownToTheNode(t *testing.T) {
	for _, takeOut := range []func(*cluster.NodeConfig){drained, firstGPUOut, retired} {
		site := siteOf("g1=h100-80gb:4", "g2=h100-80gb:4")
		site.Grants["lab-1"] = labGrant("", "g1", "g2")
		r := newRig(t, site)
		r.submit(gpus(4), lasting(3*hour))
		r.submit(gpus(1), lasting(4*hour))
		owner := r.submit(account("lab"), gpus(4))
		r.pass(2 * hour)
		r.equal(r.attempt(r.submit(gpus(1), lasting(4*hour))).Nodes(), "[g2]") // it may, since the owner is to have g1
		r.changeNode("g1", takeOut)
		r.pass(3 * hour)
		r.cancel(owner)
		r.equal([]any{r.promises[1].Job, r.promises[1].Missed(r.now), r.promises[1].Cause}, []any{owner.Job, true, cluster.MissNodeDown})
	}
}

func TestASliceGoesOnlyToAJobThatNamesIt(t *testing.T) {
	r := newRig(t, siteOf("g1=h100-3g.40gb:2,h100-80gb:1"))
	r.equal(r.attempt(r.submit(gpus(1))).GPUs(), "[declared-g1-2]")
	r.expect(cluster.Pending, r.submit(gpus(1)))
	r.equal(r.attempt(r.submit(gpus(1), func(s *cluster.JobSpec) { s.Shape.GPUs.Model = "h100-3g.40gb" })).GPUs(), "[declared-g1-0]")
}
