package slurmconf

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"allot/cluster"
	"allot/cluster/site"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func draftOf(texts ...string) (string, error) {
	var files []File
	for i, text := range texts {
		files = append(files, File{fmt.Sprint("file", i+1), strings.NewReader(text)})
	}
	return Draft(files)
}

// applied returns a new site with a draft merged in, and the draft's comments as one line.
func applied(t *testing.T, texts ...string) (*cluster.Site, string) {
	t.Helper()
	text, err := draftOf(texts...)
	if err != nil {
		t.Fatal(err)
	}
	merged, err := site.Merge(cluster.NewSite(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return merged, strings.Join(strings.Fields(strings.ReplaceAll(text, "#", "")), " ")
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in %s", phrase, text)
		}
	}
}

func TestASlurmConfBecomesHardwareAndPolicy(t *testing.T) {
	s, text := applied(t, sample(t, "slurm.conf"), "NodeName=v1 Name=gpu Type=v100 File=/dev/nvidia[0-1]")
	equal(t, cluster.NodeConfig{
		Name: "h02", Cores: 32, Mem: 256 * cluster.GiB, Scratch: cluster.TiB, GPUs: cluster.GPUCounts{{Model: "h100-80gb", Count: 4}}, Features: []cluster.Feature{"hopper", "ib"},
	}, s.Nodes["h02"])
	equal(t, cluster.NodeConfig{Name: "c3", Cores: 64, Mem: 256 * cluster.GiB, Drain: "awaiting a disk"}, s.Nodes["c3"])
	equal(t, "v100:2 unnamed:2 24", fmt.Sprint(s.Nodes["v1"].GPUs, " ", s.Nodes["v2"].GPUs, " ", s.Nodes["v2"].Cores))
	// An H100 is 12.2 RGUs and weighs 24.4, so an RGU weighs 2: two cores, or 8 GiB.
	equal(t, cluster.Partition{
		Name: "gpu", Nodes: []cluster.NodeName{"h01", "h02", "v1", "v2"}, Default: true, MaxTime: 2 * cluster.Day, CoresPerRGU: 2, GiBPerRGU: 8,
	}, s.Partitions["gpu"])
	equal(t, cluster.Partition{Name: "cpu", Nodes: []cluster.NodeName{"c1", "c2", "c3"}, MaxTime: cluster.Unlimited, Priority: 5}, s.Partitions["cpu"])
	equal(t, 7, len(s.Partitions["all"].Nodes))

	want := cluster.NewSite().Settings.Policy
	want.Weights = cluster.PriorityWeights{Age: 1000, FairShare: 20000, Cores: 100, GPUs: 3000}
	want.MaxAge, want.FairShareHalfLife, want.KillGrace, want.PreemptMinRun, want.PreemptGrace = 14*cluster.Day, 7*cluster.Day, cluster.Minute, 10*cluster.Minute, 2*cluster.Minute
	equal(t, want, s.Settings.Policy)
	equal(t, cluster.Defaults{Cores: 1, MemPerCore: 4000, TimeLimit: cluster.Hour, GPUBundle: true}, s.Settings.Defaults)
	equal(t, "campus 10000", fmt.Sprint(s.Settings.Name, " ", s.Settings.Limits.MaxArrayIndex))

	says(t, text, "Include /etc/slurm/old-nodes.conf was not followed", "cpu is without 2 nodes", "preempt/qos", "Slurm charged for their sum",
		"Generic resources: shard", "Of nodes: Weight", "Of partitions: AllowAccounts, PriorityTier", "license/matlab", "AccountingStoragePass")
	if strings.Contains(text, "swordfish") || strings.Contains(text, "time_zone") {
		t.Errorf("it has a password, or a key that Slurm does not set: %s", text)
	}
}

// Slurm 22.05 wrote testbed.cfg.
func TestADumpBecomesPeople(t *testing.T) {
	s, text := applied(t, sample(t, "testbed.cfg"))
	equal(t, []cluster.User{
		{Name: "alice", UnixAccount: "alice", DefaultAccount: "physics:lhc"},
		{Name: "bob", UnixAccount: "bob", DefaultAccount: "bio:cryoem"},
		{Name: "carol", UnixAccount: "carol", DefaultAccount: "physics:atlas"},
	}, cluster.Sorted(s.Users))
	equal(t, cluster.Facility{Name: "physics", Shares: 60, Managers: []cluster.UserName{"alice"}, Members: []cluster.UserName{"alice"}}, s.Facilities["physics"])
	equal(t, []cluster.Repo{
		{Name: "bio:cryoem", Leads: []cluster.UserName{"bob"}, Members: []cluster.UserName{"bob"}},
		{Name: "physics:atlas", Members: []cluster.UserName{"carol"}},
		{Name: "physics:lhc", Members: []cluster.UserName{"alice"}},
	}, cluster.Sorted(s.Repos))
	equal(t, cluster.NewQOS("investor"), s.QOS["investor"])
	says(t, text, "bob has AdminLevel Operator", "two levels", "Of users: MaxTRESPerJob, Partition", "Of accounts: DefaultQOS, Description, GrpTRESMins, MaxJobs, Organization")
}

func TestANewerDumpHasQOS(t *testing.T) {
	s, _ := applied(t, "QOS - 'scavenge':UsageFactor=0.000000\n"+
		"QOS - 'high':Description='it: is':MaxTRESPerUser=gres/gpu=8:MaxWallDurationPerJob=1440:Preempt='scavenge':Priority=100:MaxJobsPerUser=4\n"+
		"Cluster - 'c':DefaultQOS='high'")
	equal(t, cluster.QOS{Name: "high", Priority: 100, UsageFactor: 1, MaxTime: cluster.Day, MaxRunningPerUser: 4, MaxGPUsPerUser: 8}, s.QOS["high"])
	equal(t, cluster.QOS{Name: "scavenge", MaxTime: cluster.Unlimited, Preemptable: true}, s.QOS["scavenge"])
	equal(t, "high", s.Settings.Policy.DefaultQOS)
}

func TestFilesMayComeInAnyOrderOrJoined(t *testing.T) {
	conf, dump := sample(t, "slurm.conf"), sample(t, "testbed.cfg")
	want, _ := applied(t, conf, dump)
	for _, texts := range [][]string{{dump, conf}, {conf + dump}, {"\ufeff" + strings.ReplaceAll(conf, "\n", " \r\n"), dump}} {
		got, _ := applied(t, texts...)
		equal(t, 0, len(site.Diff(want, got)))
		equal(t, true, Recognise(strings.NewReader(texts[0])))
	}
	equal(t, false, slices.ContainsFunc([]string{"JobID|State", "sep=;\nJobID;State", "; Version: 2", "[site]\nname = 1", ""}, func(text string) bool { return Recognise(strings.NewReader(text)) }))
}

func TestTextStaysText(t *testing.T) {
	s, text := applied(t, "Account - 'a\" b'\nParent - 'a\" b'\nUser - 'Ada@example.edu'\nInclude x\x0b[site]")
	equal(t, []cluster.UserName{"ada-example.edu"}, s.Facilities["a--b"].Members)
	says(t, text, "is named a--b here", "x?[site]")
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, cause := range map[string]string{
		"# nothing":                            "file1 has no settings",
		"A=1\nhello":                           "file1, line 2: this is neither",
		"A=1\n\nKillWait=soon":                 `line 3: KillWait is "soon"`,
		"NodeName=n[1-2]\nNodeName=n2":         "line 2: the node n2 is defined twice",
		"NodeName= CPUs=2":                     "line 1: a name must follow",
		"NodeName=n[1-999999]":                 "line 1: a node list names at most",
		"NodeName=n Gres=gpu:a100:many":        "line 1: Gres has",
		"PartitionName=p MaxTime=1h":           `line 1: MaxTime is "1h"`,
		"Parent - 'lab'":                       `no Account line above defines "lab"`,
		"NodeName=n CPUs=9999999":              "do not make a site",
		strings.Repeat("#", MaxFileBytes+1):    "over 4 MiB",
		"Cluster - 'one'\nCluster - 'another'": "line 2: this is a second cluster",
	} {
		if _, err := draftOf(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestAGresConfMayDetectGPUsNodeByNode(t *testing.T) {
	s, _ := applied(t, "NodeName=n[1-2] CPUs=8 Gres=gpu:h100:4", "NodeName=n[1-2] AutoDetect=nvml")
	equal(t, "8 h100-80gb:4", fmt.Sprint(s.Nodes["n2"].Cores, " ", s.Nodes["n2"].GPUs))
}

func TestAnApostropheLosesNoShares(t *testing.T) {
	s, _ := applied(t, "Account - 'ada':Description='Ada's lab':Organization='x':Fairshare=7:QOS='normal'")
	equal(t, 7.0, s.Facilities["ada"].Shares)
}

func TestNothingIsToCheckThatWasCarriedOver(t *testing.T) {
	_, text := applied(t, "Include /etc/slurm/file2\nPartitionName=p Nodes=n AllowGroups=ALL AllowAccounts=all Default=YES", "NodeName=n")
	if strings.Contains(text, "To check") || strings.Contains(text, "Allow") {
		t.Error(text)
	}
}
