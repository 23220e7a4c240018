package sched_test

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"allot/cluster"
	"allot/queue/sched"
)

func (r *rig) forecast(user cluster.UserName, spec *cluster.JobSpec) (found cluster.Prospect) {
	r.t.Helper()
	if err := r.s.Look(r.now, func() error {
		found = r.s.Forecast(user, []cluster.Trial{{Spec: spec, FindGap: true}})[0]
		return nil
	}); err != nil {
		r.t.Fatalf("%v", err)
	}
	return found
}

// movesOthers reports whether the jobs that one pushes back in its first stance may take the nodes that it was forecast in a later one.
func (r *rig) movesOthers(id cluster.JobID, spec *cluster.JobSpec, berth *cluster.Berth) bool {
	if berth == nil || berth.Stance == cluster.StanceOwner {
		return false
	}
	borrows := berth.Stance == cluster.StancePreemptable && spec.QOS != cluster.QOSPreemptable
	return borrows || slices.ContainsFunc(r.plan, func(b sched.Booking) bool { return b.Job == id && b.Stance == cluster.StanceOwner })
}

// submitAsForecast checks that a job starts, or is planned, just as its forecast said.
func (r *rig) submitAsForecast(user cluster.UserName, spec *cluster.JobSpec) cluster.Prospect {
	r.t.Helper()
	forecast, before := r.forecast(user, spec), r.plan
	id, err := r.s.Submit(r.now, user, spec, r.ended())
	r.must(err)
	if r.movesOthers(id, spec, forecast.Berth) {
		return forecast
	}
	switch ref := id.Ref(); forecast.Kind {
	case cluster.StartNow:
		if r.job(ref).State != cluster.Running {
			r.t.Fatalf("job %s did not start as %s: the plan went from %v to %v", ref, forecast.Berth.Stance, before, r.plan)
		}
		r.equal(r.attempt(ref).Stance, forecast.Berth.Stance)
	case cluster.StartPreempting:
		if r.job(ref).State == cluster.Pending && !slices.ContainsFunc(r.plan, func(b sched.Booking) bool { return b.Job == id && b.Held }) {
			r.t.Fatalf("job %s made no room: the plan went from %v to %v", ref, before, r.plan)
		}
	case cluster.StartPlanned:
		// Just past the plan's depth a job is given no start. By moving others in one stance, it can open an earlier slot in the next.
		start, isExact := r.wait(ref).Start, len(r.site.Grants) == 0
		if len(r.jobs) < r.site.Settings.Policy.PlanDepth && (start.After(forecast.Start) || isExact && !start.Equal(forecast.Start)) {
			r.t.Fatalf("at %s job %s was forecast for %s, but the plan went from %v to %v", r.now, ref, forecast.Start, before, r.plan)
		}
	case cluster.StartRough, cluster.StartUnknown:
		mayMove := forecast.Berth != nil && forecast.Berth.Stance == cluster.StanceOwner // as above, however far off its slot is
		if r.job(ref).State != cluster.Pending && !mayMove {
			r.t.Fatalf("at %s job %s was forecast to wait (%s), but the plan went from %v to %v", r.now, ref, forecast.Reason, before, r.plan)
		}
	}
	return forecast
}

func TestAForecastIsWhatSubmittingDoes(t *testing.T) {
	kinds := map[cluster.StartKind]int{}
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, drawSite(t))
		for range number(t, 1, 25) {
			extra := pick(t, account("general"), account("lab"), qos("high"), preemptable, noRequeue)
			kinds[r.submitAsForecast(pick[cluster.UserName](t, "alice", "bob"), specOf(drawShape(t), drawLimit(t), extra)).Kind]++
			r.pass(pick(t, cluster.Second, 6*cluster.Minute))
			r.step()
		}
	})
	if len(kinds) != 5 {
		t.Errorf("some kinds of start were never tried: %v", kinds)
	}
}

func TestAForecastChangesNoDecision(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		site := drawSite(t)
		asked, left := newRig(t, site), newRig(t, site)
		for range number(t, 1, 40) {
			event := drawEvent(t, asked)
			idle := pick(t, 0, 7*cluster.Minute+13*cluster.Second)
			for _, r := range []*rig{left, asked} {
				event(r)
				r.pass(idle)
			}
			asked.forecast(pick[cluster.UserName](t, "alice", "newcomer"), specOf(drawShape(t), drawLimit(t), drawOption(t, asked)))
		}
		if !reflect.DeepEqual(asked.all, left.all) {
			t.Fatalf("the changes differ")
		}
	})
}

func TestAGapShrinksWhileNothingHappens(t *testing.T) {
	r := newRig(t, siteOf("n1"))
	r.submit(cores(4), lasting(2*hour))
	r.submit(cores(8))
	long := specOf(lasting(9 * hour))
	forecast := r.forecast("alice", long)
	r.equal([]any{forecast.Kind, forecast.Start.Sub(r.now), forecast.Ahead, forecast.Gap}, "[planned 3h0m0s 1 2h]")
	r.pass(31 * minute)
	gap := r.forecast("alice", long).Gap
	r.equal(gap, "1h 25m")
	r.expect(cluster.Running, r.submit(lasting(gap)))
}

func TestPastThePlansDepthAStartGoesByTheWorkAhead(t *testing.T) {
	site := siteOf("n1", "n2")
	site.Settings.Policy.PlanDepth = 2
	r := newRig(t, site)
	r.submit(cores(8), array(30, 0))
	for range 10 {
		r.submit(cores(4), lasting(2*hour))
	}
	forecast := r.forecast("alice", specOf(cores(8)))
	r.equal([]any{forecast.Kind, forecast.Start.Sub(r.now), forecast.Ahead}, []any{cluster.StartRough, 20 * time.Hour, 11})
	r.equal(r.forecast("alice", specOf(cores(8), func(s *cluster.JobSpec) { s.Nice = -10 })).Start.Sub(r.now), time.Hour)
}

func TestAForecastSaysWhyItHasNoStart(t *testing.T) {
	r := newRig(t, siteOf("n1"))
	r.changeSite(func(s *cluster.Site) { s.QOS["one"] = cluster.QOS{Name: "one", MaxSubmittedPerUser: 1} })
	r.submit(qos("one"), cores(8), lasting(cluster.Unlimited))
	r.equal(r.forecast("alice", specOf()).Reason, "A job before it has no time limit.")
	r.equal(r.forecast("alice", specOf(held)).Reason, "It is held, and takes its turn once it is released.")
	r.equal(cluster.KindOf(r.forecast("alice", specOf(qos("one"))).Refusal), cluster.KindInvalid)
}

func TestADeepQueuesSampleIsTakenAgainOnceTheQueueHasGrown(t *testing.T) {
	r := newRig(t, siteOf("n1"))
	for _, total := range []int{3000, 6000} {
		for range 3000 {
			_, err := r.s.Submit(r.now, "alice", specOf(cores(8)), nil)
			r.equal(err, nil)
		}
		r.s.Plan(r.now)
		if hours := r.forecast("alice", specOf(cores(8))).Start.Sub(r.now).Hours(); math.Abs(hours/float64(total)-1) > 0.02 {
			t.Errorf("behind %d jobs of an hour, it would start in %v hours", total, hours)
		}
	}
}

func TestAForecastKeepsItsPlaceInALimitWhenItBorrows(t *testing.T) {
	site := siteOf("g1=h100-80gb:4", "c1")
	site.QOS["one"] = cluster.QOS{Name: "one", MaxRunningPerUser: 1}
	grant := labGrant("", "g1")
	site.Grants[grant.Name] = grant
	r := newRig(t, site)
	r.submit(cores(8), lasting(9*hour), on("c1"))
	r.submit(cores(4), account("lab"), lasting(hour))
	r.submit(cores(8), qos("one"), lasting(5*hour), on("g1")) // too long for a guest, so its only start is as preemptable
	spec := specOf(qos("one"), lasting(5*hour))
	r.equal(r.forecast("alice", spec).Kind, cluster.StartNow)
	r.expect(cluster.Running, r.submit(qos("one"), lasting(5*hour)))
}
