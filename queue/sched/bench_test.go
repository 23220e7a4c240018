package sched_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"allot/cluster"
	"allot/cluster/place"
	"allot/cluster/sharedtest"
	sitefile "allot/cluster/site"
	"allot/queue/sched"
)

const deepQueue = 100_000

func largeSite(b *testing.B) *cluster.Site {
	file, err := os.Open(sharedtest.Path(b, "sites/s3df.toml"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	site, err := sitefile.Merge(cluster.NewSite(), file)
	if err != nil {
		b.Fatal(err)
	}
	return site
}

type workload func(*rand.Rand) *cluster.JobSpec

func in(partitions ...cluster.PartitionName) option {
	return func(s *cluster.JobSpec) { s.Partitions = partitions }
}

func anyLimit(random *rand.Rand) option {
	return lasting(10*minute + cluster.Span(random.IntN(200_000)))
}

// anyShape draws one-node jobs for every partition of the large site, nearly all different.
func anyShape(random *rand.Rand) *cluster.JobSpec {
	partition := []cluster.PartitionName{"roma", "milano", "ampere", "turing", "ada"}[random.IntN(5)]
	spec := specOf(in(partition), cores(1+random.IntN(40)), anyLimit(random))
	spec.Shape.Mem = cluster.MemRequest{Size: cluster.Size(500 + random.IntN(150_000)), Per: cluster.PerNode}
	if partition != "roma" && partition != "milano" {
		gpus(1 + random.IntN(4))(spec)
	}
	return spec
}

// anyWidth is anyShape with one job in five on several nodes.
func anyWidth(random *rand.Rand) *cluster.JobSpec {
	spec := anyShape(random)
	switch random.IntN(10) {
	case 0:
		onNodes(2 + random.IntN(5))(spec)
	case 1:
		*spec = *specOf(in("milano"), anyLimit(random))
		spec.Shape.Tasks = 2 + random.IntN(1000)
	}
	return spec
}

// BenchmarkDeepQueue times one event, its Plan, TakeChanges and Snapshot, on a full cluster with 100,000 jobs waiting.
func BenchmarkDeepQueue(b *testing.B) {
	oneNode := func(*testing.B) *cluster.Site { return siteOf("n1") }
	for _, c := range []struct {
		name string
		site func(*testing.B) *cluster.Site
		draw workload
	}{
		{"alike", largeSite, func(*rand.Rand) *cluster.JobSpec { return specOf(in("milano", "roma")) }},
		{"limits", largeSite, func(r *rand.Rand) *cluster.JobSpec { return specOf(in("milano"), cores(7), anyLimit(r)) }},
		{"shapes", largeSite, anyShape},
		{"wide", largeSite, anyWidth},
		{"one-node-alike", oneNode, func(*rand.Rand) *cluster.JobSpec { return specOf() }},
		{"one-node-shapes", oneNode, func(r *rand.Rand) *cluster.JobSpec { return specOf(cores(1+r.IntN(8)), anyLimit(r)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := newLoad(b, c.site(b), c.draw, deepQueue)
			b.Run("submit", func(b *testing.B) { l.measure(b, l.submit, l.finish) })
			b.Run("finish", func(b *testing.B) { l.measure(b, l.finish, l.submit) })
			b.Run("reconnect", func(b *testing.B) { l.measure(b, l.reconnect, l.disconnect) })
			b.Run("reason", l.askReasons)
		})
	}
}

// load is a cluster in a steady state.
type load struct {
	b       *testing.B
	s       *sched.Scheduler
	now     time.Time
	random  *rand.Rand
	draw    workload
	running []cluster.Attempt
}

func newLoad(b *testing.B, site *cluster.Site, draw workload, depth int) *load {
	l := &load{b: b, s: sched.New(sched.Saved{Site: site}, morning), now: morning, random: rand.New(rand.NewPCG(1, 2)), draw: draw}
	for _, node := range site.JoinNodes(nil) {
		if err := l.s.NodeUp(l.now, node.Name, cluster.NodeReport{Hardware: node.Hardware}, nil); err != nil {
			b.Fatal(err)
		}
	}
	for l.s.Snapshot().Pending < depth {
		for range 500 {
			l.submit()
		}
		l.plan()
	}
	return l
}

func (l *load) submit() {
	if _, err := l.s.Submit(l.now, "alice", l.draw(l.random), nil); err != nil {
		l.b.Fatal(err)
	}
}

// finish ends any attempt, well before its limit, which upsets the plan the most.
func (l *load) finish() {
	i, last := l.random.IntN(len(l.running)), len(l.running)-1
	a := l.running[i]
	l.running[i], l.running = l.running[last], l.running[:last]
	l.s.Finish(l.now, a.BatchNode(), cluster.Outcome{Attempt: a.ID, Cause: cluster.EndExited, ExitCode: new(0)})
}

func (l *load) disconnect() { l.s.NodeGone(l.now, l.running[0].BatchNode()) }

func (l *load) reconnect() {
	node, _ := l.s.Snapshot().Load(l.running[0].BatchNode())
	var known []cluster.AttemptID
	for _, running := range node.Running {
		if running.Attempt.BatchNode() == node.Name {
			known = append(known, running.Attempt.ID)
		}
	}
	if err := l.s.NodeUp(l.now, node.Name, *node.Report, known); err != nil {
		l.b.Fatal(err)
	}
}

func (l *load) askReasons(b *testing.B) {
	waits := l.s.Snapshot().Waits
	for b.Loop() {
		waits.Of(cluster.Job{ID: 2 * deepQueue, Spec: l.draw(l.random)})
	}
}

func (l *load) plan() {
	l.s.Plan(l.now)
	for _, launch := range l.s.TakeChanges().Launches {
		l.running = append(l.running, launch.Attempt)
	}
	l.s.Snapshot()
	l.now = l.now.Add(10 * time.Millisecond)
}

// measure times an event. The opposite one follows each, untimed, so that the queue stays as deep.
func (l *load) measure(b *testing.B, event, opposite func()) {
	var times []time.Duration
	var total, cpu time.Duration
	for b.Loop() {
		began, used := time.Now(), cpuTime(b)
		event()
		l.plan()
		took := time.Since(began)
		times, total, cpu = append(times, took), total+took, cpu+cpuTime(b)-used
		opposite()
		l.plan()
	}
	slices.Sort(times)
	b.ReportMetric(float64(total)/float64(len(times)), "ns/op")
	b.ReportMetric(float64(times[len(times)/2]), "median-ns")
	b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
	b.ReportMetric(float64(cpu)/float64(len(times)), "cpu-ns/op")
}

// cpuTime returns what the process has used, which other work on the machine does not inflate.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func BenchmarkOnIdle(b *testing.B) {
	site := largeSite(b)
	nodes, random := site.JoinNodes(nil), rand.New(rand.NewPCG(1, 2))
	for b.Loop() {
		if _, err := new(place.Vacant).For(site, nodes).Fit(anyWidth(random)); err != nil {
			b.Fatal(err)
		}
	}
}
