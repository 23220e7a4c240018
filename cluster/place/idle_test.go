package place_test

import (
	"fmt"
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/place"
)

// testSite has two nodes of A100s, two of H100s, one of both and one without GPUs.
func testSite() *cluster.Site {
	site := cluster.NewSite()
	add := func(name cluster.NodeName, gpus string, features ...cluster.Feature) {
		counts, _ := cluster.ParseGPUCounts(gpus)
		site.Nodes[name] = cluster.NodeConfig{Name: name, Cores: 32, Mem: 256 * cluster.GiB, GPUs: counts, Features: features, Scratch: cluster.TiB}
	}
	add("a1", "a100-40gb:4", "ib", "rack1")
	add("a2", "a100-40gb:4", "ib", "rack2")
	add("h1", "h100-80gb:4", "ib", "rack1")
	add("h2", "h100-80gb:4", "rack2")
	add("m1", "a100-80gb:1,l40s-48gb:2", "rack2")
	add("z1", "")
	return site
}

type edit = func(*cluster.JobSpec, *cluster.Shape)

func specWith(change edit) *cluster.JobSpec {
	spec := &cluster.JobSpec{
		Partitions: []cluster.PartitionName{cluster.FirstPartition}, TimeLimit: cluster.Hour,
		Shape: cluster.Shape{MinNodes: 1, CoresPerTask: 1, Mem: cluster.MemRequest{Size: cluster.GiB, Per: cluster.PerCore}},
	}
	change(spec, &spec.Shape)
	return spec
}

func gpus(count int, per cluster.Per, model cluster.GPUModelName) cluster.GPURequest {
	return cluster.GPURequest{Count: count, Per: per, Model: model}
}

// describe writes each share as node:tasks/cores/GiB/GPUs.
func describe(shares []cluster.Share) string {
	var parts []string
	for _, s := range shares {
		parts = append(parts, fmt.Sprintf("%s:%d/%d/%.0f/%d", s.Node, s.Tasks, s.Cores, s.Mem.GiB(), len(s.GPUs)))
	}
	return strings.Join(parts, " ")
}

type (
	spec  = cluster.JobSpec
	shape = cluster.Shape
	names = []cluster.NodeName
)

const perJob, perNode, perTask = cluster.PerJob, cluster.PerNode, cluster.PerTask

func TestOnIdlePlaces(t *testing.T) {
	site := testSite()
	for _, c := range []struct {
		name, want string
		change     edit
	}{
		{"CPU job keeps off GPUs", "z1:1/1/1/0", func(*spec, *shape) {}},
		{"tasks share a node", "z1:4/24/24/0", func(_ *spec, s *shape) { s.Tasks, s.CoresPerTask = 4, 6 }},
		{"tasks spread", "m1:20/20/20/0 z1:20/20/20/0", func(_ *spec, s *shape) { s.Tasks = 40 }},
		{"tasks per node", "a1:4/4/4/0 m1:4/4/4/0 z1:4/4/4/0", func(_ *spec, s *shape) { s.Tasks, s.TasksPerNode = 12, 4 }},
		{"a range takes its most", "a1:8/8/8/0 m1:8/8/8/0 z1:8/8/8/0", func(_ *spec, s *shape) { s.Tasks, s.MaxNodes = 24, 3 }},
		{"no node without a task", "m1:1/1/1/0 z1:1/1/1/0", func(_ *spec, s *shape) { s.Tasks, s.MinNodes, s.MaxNodes = 2, 4, 4 }},
		{"GPUs span nodes", "h1:1/1/1/4 h2:1/1/1/4", func(_ *spec, s *shape) { s.GPUs = gpus(8, perJob, "h100-80gb") }},
		{"GPUs per task", "a1:3/3/3/3 a2:3/3/3/3", func(_ *spec, s *shape) { s.Tasks, s.GPUs = 6, gpus(1, perTask, "a100-40gb") }},
		{"cores per GPU", "m1:1/12/12/2", func(_ *spec, s *shape) { s.CoresPerGPU, s.GPUs = 6, gpus(2, perJob, "") }},
		{"mixed models", "m1:1/1/1/3", func(_ *spec, s *shape) { s.GPUs = gpus(3, perNode, "") }},
		{"a family", "m1:1/1/1/1", func(_ *spec, s *shape) { s.GPUs = gpus(1, perNode, "a100") }},
		{"memory per GPU", "h1:1/1/80/2", func(_ *spec, s *shape) {
			s.GPUs, s.Mem = gpus(2, perNode, "h100"), cluster.MemRequest{Size: 40 * cluster.GiB, Per: cluster.PerGPU}
		}},
		{"all memory", "z1:1/1/256/0", func(_ *spec, s *shape) { s.Mem = cluster.MemRequest{Per: perNode} }},
		{"exclusive", "h1:1/32/32/4", func(_ *spec, s *shape) { s.Exclusive, s.GPUs = true, gpus(1, perNode, "h100") }},
		{"exclusive memory is capped", "z1:1/32/256/0", func(_ *spec, s *shape) { s.Exclusive, s.Mem.Size = true, 100*cluster.GiB }},
		{"bundle", "h1:1/8/64/1", func(_ *spec, s *shape) { s.BundleCores, s.BundleMem, s.GPUs = true, true, gpus(1, perNode, "h100") }},
		{"bundle cores yield to memory", "h1:1/2/200/1", func(_ *spec, s *shape) {
			s.BundleCores, s.Mem.Size, s.GPUs = true, 100*cluster.GiB, gpus(1, perNode, "h100")
		}},
		{"node list", "a2:1/1/1/0 h1:1/1/1/0", func(j *spec, _ *shape) { j.NodeList = names{"h1", "a2"} }},
		{"node list and more", "h1:1/1/1/0 z1:1/1/1/0", func(j *spec, s *shape) { j.NodeList, s.MinNodes = names{"h1"}, 2 }},
		{"exclude", "m1:1/1/1/0", func(j *spec, _ *shape) { j.Exclude = names{"z1"} }},
		{"operators bind from the left", "a2:1/1/1/0", func(j *spec, _ *shape) { j.Constraint = "rack1|ib&rack2" }},
		{"all alike", "a2:1/1/1/0 h2:1/1/1/0 m1:1/1/1/0", func(j *spec, s *shape) { j.Constraint, s.MinNodes = "[rack1|rack2]", 3 }},
		{"counts", "a1:1/1/1/0 h1:1/1/1/0 m1:1/1/1/0", func(j *spec, _ *shape) { j.Constraint = "[rack1*2&rack2*1]" }},
		{"second partition", "z1:1/1/1/0", func(j *spec, _ *shape) { j.Partitions = []cluster.PartitionName{"gone", "main"} }},
	} {
		fit, err := new(place.Vacant).For(site, site.JoinNodes(nil)).Fit(specWith(c.change))
		if got := describe(fit.Shares); err != nil || got != c.want || fit.Rate.PerHour <= 0 || fit.Partition != "main" {
			t.Errorf("%s: got %s at %v (%v), want %s", c.name, got, fit.Rate, err, c.want)
		}
	}
}

func TestOnIdleSaysWhatIsImpossible(t *testing.T) {
	site := testSite()
	partition := site.Partitions["main"]
	partition.MaxTime = cluster.Day
	site.Partitions["main"] = partition
	for want, change := range map[string]edit{
		"8 GPUs on a node; the most in partition main is 4":            func(_ *spec, s *shape) { s.GPUs = gpus(8, perNode, "") },
		"33 cores on a node; the most in partition main is 32":         func(_ *spec, s *shape) { s.CoresPerTask = 33 },
		"1 TiB of memory on a node (1 TiB for each core); the most in": func(_ *spec, s *shape) { s.Mem.Size = cluster.TiB },
		"262145M of memory": func(_ *spec, s *shape) { s.Mem.Size = 256*cluster.GiB + 1 },
		"2 TiB of scratch on a node; the most in partition main is 1 TiB":          func(_ *spec, s *shape) { s.Scratch = 2 * cluster.TiB },
		"7 nodes; the most in partition main that suit it is 6":                    func(_ *spec, s *shape) { s.MinNodes = 7 },
		"9 h100 GPUs; the most that it can have on 2 nodes of partition main is 8": func(_ *spec, s *shape) { s.GPUs = gpus(9, perJob, "h100") },
		"on 6 nodes of partition main is 192":                                      func(_ *spec, s *shape) { s.Tasks = 1 << 31 },
		"10 tasks, but 2 nodes with 4 on each can hold 8":                          func(_ *spec, s *shape) { s.Tasks, s.TasksPerNode, s.MaxNodes = 10, 4, 2 },
		"1 GPU on 2 nodes; each node needs at least one":                           func(_ *spec, s *shape) { s.MinNodes, s.GPUs = 2, gpus(1, perJob, "") },
		"h200-141gb GPUs; partition main has only a100-40gb, a100-80gb":            func(_ *spec, s *shape) { s.GPUs = gpus(1, perJob, "h200-141gb") },
		"GPUs; node z1 has no GPUs":                                                func(j *spec, s *shape) { j.NodeList, s.GPUs = names{"z1"}, gpus(1, perJob, "") },
		"node x9, which is not in partition main":                                  func(j *spec, _ *shape) { j.NodeList = names{"x9"} },
		`"rack1&rack2"; partition main has no match among ib, rack1, rack2`:        func(j *spec, _ *shape) { j.Constraint = "rack1&rack2" },
		`meets the constraint "rack1*3"`:                                           func(j *spec, _ *shape) { j.Constraint = "rack1*3" },
		"time limit of 2d; the longest in partition main is 1d":                    func(j *spec, _ *shape) { j.TimeLimit = 2 * cluster.Day },
	} {
		_, err := new(place.Vacant).For(site, site.JoinNodes(nil)).Fit(specWith(change))
		if cluster.KindOf(err) != cluster.KindInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCheckConstraint(t *testing.T) {
	for text, want := range map[cluster.Constraint]string{
		"": "", "a": "a", "a,b": "a b", "a & (b | a)": "a b", "[a|b]&c": "a b c", "[(a|b)*1&(c)*2]": "a b c", "a*2&b": "a b",
	} {
		if got, err := place.CheckConstraint(text); err != nil || cluster.Join(got, " ") != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	deep := cluster.Constraint(strings.Repeat("(", 20) + "a" + strings.Repeat(")", 20))
	long := cluster.Constraint(strings.Repeat("(", 1<<20))
	for _, text := range []cluster.Constraint{
		"a&", "|a", "(a", "a)", "[a", "a b", "()", "[]", "a*", "a*0", "a*x", "[a&b]", "[a*1|b*1]", "[a|b]&[c|d]", "(a*2)", "a|b*2", "[a|b]*2", deep, long,
	} {
		if _, err := place.CheckConstraint(text); err == nil || cluster.KindOf(err) == cluster.KindInternal {
			t.Errorf("%.30q: got %v, want a refusal", text, err)
		}
	}
}
