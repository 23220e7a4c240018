package sched_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/cluster"
	"allot/cluster/place"
)

// TestMain fixes the properties' seed. To search further, pass -rapid.seed=0 -rapid.checks=5000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "50", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func number(t *rapid.T, low, high int) int { return rapid.IntRange(low, high).Draw(t, "number") }
func oneIn(t *rapid.T, n int) bool         { return pick(t, slices.Concat(make([]bool, n-1), []bool{true})...) }
func pick[T any](t *rapid.T, from ...T) T  { return rapid.SampledFrom(from).Draw(t, "choice") }

func drawSite(t *rapid.T) *cluster.Site {
	site := siteOf([]string{"g1=h100-80gb:4", "c1", "g2=h100-80gb:4", "m1=a100-40gb:2,h100-80gb:1"}[:number(t, 1, 4)]...)
	for name, node := range site.Nodes {
		node.Scratch = cluster.TiB
		site.Nodes[name] = node
	}
	site.Settings.Policy.PlanDepth = pick(t, 100, 1, 3)
	site.QOS["high"] = cluster.QOS{Name: "high", Priority: 10, MaxRunningPerUser: 2}
	if oneIn(t, 2) {
		grant := labGrant(pick(t, "", "h100-80gb:2"), "g1")
		grant.Ends = pick[cluster.Date](t, "2027-01-01", "2026-03-02")
		site.Grants[grant.Name] = grant
	}
	return site
}

func drawShape(t *rapid.T) option {
	shape := specOf().Shape
	shape.CoresPerTask = pick(t, 1, 2, 3, 8)
	shape.Tasks = pick(t, 0, 0, 1, 3, 10)
	shape.MinNodes = pick(t, 1, 1, 2)
	shape.MaxNodes = pick(t, 0, shape.MinNodes, 3)
	shape.Mem = pick(t, shape.Mem, shape.Mem, cluster.MemRequest{Size: 20 * cluster.GiB, Per: cluster.PerNode}, cluster.MemRequest{Per: cluster.PerNode})
	shape.Exclusive = oneIn(t, 8)
	shape.Scratch, shape.ScratchUpTo = pick(t, 0, 0, 400*cluster.GiB, 700*cluster.GiB), pick(t, 0, 0, 210*cluster.GiB)
	if oneIn(t, 2) {
		shape.GPUs = cluster.GPURequest{
			Count: pick(t, 1, 2, 3, 5), Per: pick(t, cluster.PerNode, cluster.PerJob, cluster.PerTask), Model: pick[cluster.GPUModelName](t, "", "h100"),
		}
		shape.BundleCores, shape.BundleMem = oneIn(t, 3), oneIn(t, 3)
	}
	return func(s *cluster.JobSpec) { s.Shape = shape }
}

func drawLimit(t *rapid.T) option {
	return lasting(pick(t, 10*cluster.Minute, cluster.Hour, 5*cluster.Hour, cluster.Unlimited))
}

func drawOption(t *rapid.T, r *rig) option {
	soon := r.now.Add(time.Duration(number(t, 1, 600)) * time.Minute)
	var on cluster.JobRef
	if len(r.jobs) > 0 {
		on = drawRef(t, r)
	}
	kind := pick(t, cluster.AfterCorr, cluster.AfterOK, cluster.After, cluster.AfterAny, cluster.AfterNotOK, cluster.Singleton)
	return pick(t, array(number(t, 1, 5), number(t, 0, 2)), needs(kind, on), account("lab"), qos("high"), killIfDoomed, held, noRequeue,
		func(s *cluster.JobSpec) { array(3, 0)(s); needs(cluster.AfterCorr, on)(s) },
		func(s *cluster.JobSpec) { s.Account, s.QOS = "lab", cluster.QOSOwner },
		func(s *cluster.JobSpec) { s.TimeMin = 5 * cluster.Minute },
		func(s *cluster.JobSpec) { s.Begin = soon },
		func(s *cluster.JobSpec) { s.Deadline = soon },
		func(s *cluster.JobSpec) { s.Nice = 5 },
		func(s *cluster.JobSpec) { s.Dependency.AnyOf = true },
		func(s *cluster.JobSpec) { s.Exclude = []cluster.NodeName{"c1"} })
}

func drawRef(t *rapid.T, r *rig) cluster.JobRef {
	j := r.jobs[cluster.JobID(len(r.jobs)-number(t, 0, len(r.jobs)-1))]
	if j.Array != nil && oneIn(t, 2) {
		return task(j.Ref(), cluster.TaskIndex(number(t, 0, 4)))
	}
	return j.ID.Ref()
}

// drawEvent returns something that can happen to r, in a form that can happen to its twin too.
func drawEvent(t *rapid.T, r *rig) func(*rig) {
	running := r.running()
	switch kind := pick(t, "submit", "end", "submit", "wait", "submit", "end", "change", "node", "submit"); {
	case kind == "end" && len(running) > 0:
		a, code := pick(t, running...), pick(t, 0, 0, 1, 99)
		cause := pick(t, cluster.EndExited, cluster.EndExited, cluster.EndNodeFault, cluster.EndTimeLimit, cluster.EndBadLaunch)
		return func(r *rig) { r.report(a, cause, &code) }
	case kind == "wait":
		span := pick(t, cluster.Second, 6*cluster.Minute, 2*cluster.Hour, cluster.Day)
		return func(r *rig) { r.pass(span); r.step() }
	case kind == "change" && len(r.jobs) > 0:
		ref, hold, cancel := drawRef(t, r), pick(t, cluster.NotHeld, cluster.HeldByUser), oneIn(t, 2)
		return func(r *rig) {
			if cancel {
				r.maybeRefused(r.s.Cancel(r.now, ref, "Cancelled."))
			} else {
				r.maybeRefused(r.s.Hold(r.now, ref, hold))
			}
		}
	case kind == "node":
		return drawNodeEvent(t, r)
	}
	options := []option{drawShape(t), drawLimit(t)}
	for range number(t, 0, 3) {
		options = append(options, drawOption(t, r))
	}
	user, spec := pick[cluster.UserName](t, "alice", "bob"), specOf(options...)
	return func(r *rig) {
		_, err := r.s.Submit(r.now, user, spec, r.ended())
		r.maybeRefused(err)
	}
}

func drawNodeEvent(t *rapid.T, r *rig) func(*rig) {
	name := pick(t, cluster.Sorted(r.site.Nodes)...).Name
	report, known := r.declared(name), r.known(name)
	switch pick(t, "restart", "gone", "up", "reboot", "shrink", "site") {
	case "restart":
		return (*rig).restart
	case "gone":
		return func(r *rig) { r.disconnect(name) }
	case "reboot":
		report.Epoch, known = fmt.Sprint(len(r.all)), nil
	case "shrink":
		report.Hardware.Cores, report.Hardware.GPUs = 4, report.Hardware.GPUs[len(report.Hardware.GPUs)/2:]
	case "site":
		most := number(t, 1, 3)
		return func(r *rig) {
			r.changeSite(func(s *cluster.Site) {
				s.QOS["high"] = cluster.QOS{Name: "high", Priority: 10, MaxRunningPerUser: most}
			})
		}
	}
	return func(r *rig) { r.connect(name, report, known...) }
}

// maybeRefused checks that a refused event has a message and changes nothing.
func (r *rig) maybeRefused(err error) {
	if err != nil {
		if changes := r.s.TakeChanges(); cluster.KindOf(err) == cluster.KindInternal || !reflect.ValueOf(changes).IsZero() {
			r.t.Fatalf("%v, with %+v", err, changes)
		}
	}
	r.step()
}

// drain mends the nodes, releases the holds and lets every job complete.
func (r *rig) drain() {
	for _, node := range cluster.Sorted(r.site.Nodes) {
		r.connect(node.Name, r.declared(node.Name), r.known(node.Name)...)
	}
	for _, j := range r.live() {
		r.maybeRefused(r.s.Hold(r.now, j.ID.Ref(), cluster.NotHeld))
	}
	for {
		live := r.live()
		if at := slices.IndexFunc(live, func(j cluster.Job) bool { return j.Hold != cluster.NotHeld && j.Array == nil }); at >= 0 {
			r.must(r.s.Hold(r.now, live[at].ID.Ref(), cluster.NotHeld))
		} else if running := r.running(); len(running) > 0 {
			r.report(running[0], cluster.EndExited, new(0))
		} else if next, set := r.s.NextDeadline(); set {
			r.now = next
			r.step()
		} else {
			return
		}
	}
}

func TestAnyEventsKeepTheInvariantsAndEveryJobThatFitsRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		site := drawSite(t)
		r, twin := newRig(t, site), newRig(t, site)
		for range pick(t, 60, 10, 30) {
			event := drawEvent(t, r)
			event(r)
			event(twin)
		}
		if !reflect.DeepEqual(r.all, twin.all) {
			t.Fatalf("the same events gave different changes")
		}
		r.drain()
		twin.restart()
		twin.drain()
		r.checkNothingIsStuck()
		twin.checkNothingIsStuck()
	})
}

func (r *rig) checkNothingIsStuck() {
	for _, j := range r.live() {
		wait := r.wait(j.Ref())
		_, err := new(place.Vacant).For(r.site, r.s.Snapshot().Nodes).Fit(j.Spec)
		switch {
		case wait.Code == cluster.WaitImpossible && (err != nil || j.Spec.QOS == cluster.QOSOwner):
		case wait.Code == cluster.WaitDependencyNever && !j.Spec.KillOnInvalidDependency:
		case wait.Code == cluster.WaitDependency && slices.ContainsFunc(j.Spec.Dependency.Conditions, func(c cluster.Condition) bool {
			return c.Kind == cluster.Singleton && r.live()[0].ID < j.ID || c.Kind != cluster.Singleton && !r.jobs[c.On.Job].State.Ended()
		}):
		default:
			r.t.Fatalf("job %d is stuck on an idle cluster: %+v", j.ID, wait)
		}
	}
}

// With first come, first served and jobs that run to their limits, nothing may move a protected start later.
// When jobs end early, that still holds for the first in the queue.
func TestProtectedStartsAreKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		site := drawSite(t)
		clear(site.Grants)
		r, early := newRig(t, site), oneIn(t, 2)
		promised := map[cluster.JobID]time.Time{}
		for arrivals := 25; arrivals > 0 || len(r.running()) > 0; {
			switch running := r.running(); {
			case arrivals > 0 && (len(running) == 0 || !oneIn(t, 4)):
				arrivals--
				r.submit(drawShape(t), lasting(cluster.Span(number(t, 1, 300))*cluster.Minute))
			case early && oneIn(t, 2):
				r.report(pick(t, running...), cluster.EndExited, new(0))
			default:
				r.runToNextLimit()
			}
			r.checkPromises(promised, early)
			// A new site, even an equal one, makes the scheduler forget what it found could not start.
			if r.changeSite(func(*cluster.Site) {}); len(r.last.Launches) > 0 {
				t.Fatalf("job %d could have started in the pass before", r.last.Launches[0].Job.ID)
			}
			r.checkPromises(promised, false)
		}
		r.checkNothingIsStuck()
	})
}

func (r *rig) runToNextLimit() {
	end := func(a cluster.Attempt) time.Time { return a.StartedAt.Add(a.TimeLimit.Duration()) }
	r.now = end(slices.MinFunc(r.running(), func(a, b cluster.Attempt) int { return end(a).Compare(end(b)) }))
	for _, a := range r.running() {
		if end(a).Equal(r.now) {
			r.s.Finish(r.now, a.BatchNode(), cluster.Outcome{Attempt: a.ID, Cause: cluster.EndTimeLimit, EndedAt: r.now})
		}
	}
	r.step()
}

// checkPromises allows a start to move later only when that of a job ahead has just moved.
func (r *rig) checkPromises(promised map[cluster.JobID]time.Time, early bool) {
	moved, ahead := false, false
	for _, j := range r.live() {
		before, known := promised[j.ID]
		start := j.StartedAt
		if j.State == cluster.Pending {
			start = r.wait(j.Ref()).Start
		}
		if known && (start.IsZero() || start.After(before)) && !moved && (!early || !ahead) {
			r.t.Fatalf("job %d was to start at %s, and now at %s", j.ID, before, start)
		}
		moved = moved || known && !start.Equal(before)
		ahead = ahead || known
		if delete(promised, j.ID); j.State == cluster.Pending && !start.IsZero() {
			promised[j.ID] = start
		}
	}
}
