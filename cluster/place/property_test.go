package place_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"allot/cluster"
	"allot/cluster/place"
)

// fitsSomehow tries every division of the remaining tasks and GPUs among nodes.
func fitsSomehow(s *shape, nodes []cluster.Node, tasks, gpus, used int) bool {
	if len(nodes) == 0 {
		return tasks == 0 && gpus == 0 && used >= s.MinNodes && (s.MaxNodes == 0 || used <= s.MaxNodes)
	}
	has := nodes[0].Hardware
	for t := 1; t <= tasks && t*s.CoresPerTask <= has.Cores && cluster.Size(t*s.CoresPerTask)*s.Mem.Size <= has.Mem; t++ {
		for g := min(1, s.GPUs.Count); g <= min(gpus, len(has.GPUs)); g++ {
			if fitsSomehow(s, nodes[1:], tasks-t, gpus-g, used+1) {
				return true
			}
		}
	}
	return fitsSomehow(s, nodes[1:], tasks, gpus, used)
}

func TestOnIdleAgreesWithAnExhaustiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		site := cluster.NewSite()
		for i := range 1 + random.IntN(4) {
			name := cluster.NodeName(fmt.Sprint("n", i))
			site.Nodes[name] = cluster.NodeConfig{
				Name: name, Cores: 1 + random.IntN(8), Mem: cluster.Size(1+random.IntN(8)) * cluster.GiB,
				GPUs: cluster.GPUCounts{{Model: "h100-80gb", Count: random.IntN(4)}},
			}
		}
		job := specWith(func(_ *spec, s *shape) {
			s.Tasks, s.CoresPerTask, s.GPUs = 1+random.IntN(10), 1+random.IntN(2), gpus(random.IntN(6), perJob, "")
			s.MinNodes = 1 + random.IntN(min(2, s.Tasks))
			s.MaxNodes = []int{0, s.MinNodes, 3}[random.IntN(3)]
		})
		nodes := site.JoinNodes(nil)
		fit, err := new(place.Vacant).For(site, nodes).Fit(job)
		if want := fitsSomehow(&job.Shape, nodes, job.Shape.Tasks, job.Shape.GPUs.Count, 0); want != (err == nil) {
			t.Fatalf("%+v on %+v: got %s (%v), but fitting is %v", job.Shape, site.Nodes, describe(fit.Shares), err, want)
		}
	}
}
