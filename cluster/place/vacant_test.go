package place

import (
	"reflect"
	"slices"
	"testing"

	"allot/cluster"
)

func TestWhatAVacantRemembersChangesNoAnswer(t *testing.T) {
	site := cluster.NewSite()
	home := site.DefaultPartition()
	home.MaxTime = cluster.Hour
	site.Partitions[home.Name] = home
	site.Nodes["a"] = cluster.NodeConfig{Name: "a", Cores: 4, Mem: cluster.GiB}
	site.Nodes["b"] = cluster.NodeConfig{Name: "b", Cores: 8, Mem: cluster.GiB, Features: []cluster.Feature{"big"}}
	nodes := site.JoinNodes(nil)
	vacant := (*Vacant)(nil).For(site, nodes)
	for _, change := range []func(*cluster.JobSpec){
		func(*cluster.JobSpec) {},
		func(s *cluster.JobSpec) { s.Shape.CoresPerTask = 6 },
		func(s *cluster.JobSpec) { s.Shape.CoresPerTask = 9 },
		func(s *cluster.JobSpec) { s.Constraint = "big" },
		func(s *cluster.JobSpec) { s.NodeList = []cluster.NodeName{"b"} },
		func(s *cluster.JobSpec) { s.Exclude = []cluster.NodeName{"a"} },
		func(s *cluster.JobSpec) { s.TimeLimit = cluster.Day },
		func(*cluster.JobSpec) {},
	} {
		spec := &cluster.JobSpec{TimeLimit: cluster.Minute, Shape: cluster.Shape{MinNodes: 1, CoresPerTask: 1, Mem: cluster.MemRequest{Size: cluster.MiB, Per: cluster.PerNode}}}
		change(spec)
		want, wantErr := new(Vacant).For(site, nodes).Fit(spec)
		if got, err := vacant.Fit(spec); !reflect.DeepEqual(got, want) || !reflect.DeepEqual(err, wantErr) {
			t.Errorf("%+v: got %+v, %v; want %+v, %v", spec, got, err, want, wantErr)
		}
	}
	if vacant.For(site, nodes) != vacant || vacant.For(site, slices.Clone(nodes)) == vacant || vacant.For(site.Clone(), nodes) == vacant {
		t.Error("it must be kept for the very same site and nodes, and for no others")
	}
}
