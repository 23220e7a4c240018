package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"allot/cluster"
	"allot/cluster/site"
	"allot/queue/slurm/tool"
)

const baseSite = `
node = [{names = "n[1-3]", cores = 32, mem = "256G", gpus = "a100-40gb:4"}, {names = "c1", cores = 64, mem = "256G"}]
partition = [{name = "main", nodes = "n[1-3]"}, {name = "cpu", nodes = "c1"}]
user = [{name = "ann", unix_account = "ann"}, {name = "bob", unix_account = "bob"}]
facility = [{name = "general", open = false}, {name = "lab", members = ["ann"]}, {name = "other", members = ["bob"]}]
`

const labGrant = `grant = [{name = "g", facility = "lab", nodes = "n1", starts = 2027-01-01, ends = 2027-12-31, basis = "A gift"}]`

// model is the pure half of the reconciler, before a Slurm that takes every change as it is meant.
type model struct {
	testing.TB
	site    *cluster.Site
	slurm   *reading
	records records
	now     time.Time
	spent   []cluster.Standing
}

func newModel(t testing.TB, files ...string) *model {
	m := &model{TB: t, site: cluster.NewSite(), slurm: newReading(), records: records{}, now: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)}
	m.slurm.config = tool.Config("ClusterName = test\nAccountingStorageTRES = cpu,mem,node,gres/gpu,gres/gpu:a100-40gb\nAccountingStorageEnforce = none")
	m.slurm.readAssociation("root||||1|normal||||")
	m.slurm.readPartition("PartitionName=main Nodes=n[1-3] PriorityTier=5 AllowGroups=hpc")
	m.slurm.readPartition("PartitionName=cpu Nodes=c1 PriorityTier=1")
	for _, node := range []string{"n1", "n2", "n3", "c1"} {
		m.slurm.readNode(node + "|none")
	}
	for _, file := range append([]string{baseSite}, files...) {
		m.set(file)
	}
	return m
}

func (m *model) set(file string) {
	m.Helper()
	var err error
	if m.site, err = site.Merge(m.site, strings.NewReader(file)); err != nil {
		m.Fatal(err)
	}
}

func (m *model) snapshot() *cluster.Snapshot {
	s := &cluster.Snapshot{Site: m.site, Nodes: m.site.JoinNodes(nil), Standings: m.spent}
	for _, node := range s.Nodes {
		s.Loads = append(s.Loads, &cluster.NodeLoad{Node: node})
	}
	return s
}

func (m *model) names() *Names   { return newNames(m.slurm, m.records) }
func (m *model) wishes() *wishes { return wish(m.names(), m.snapshot(), m.now, nil) }

// apply returns the commands that it took, without their common start.
func (m *model) apply() (commands []string) {
	m.Helper()
	p := m.wishes().plan()
	for _, r := range p.keep {
		m.records[r.MirrorKey] = r
	}
	for _, k := range p.forget {
		delete(m.records, k)
	}
	for _, c := range p.changes {
		for _, command := range c.commands {
			if err := command.check(); err != nil {
				m.Error(err)
			}
			commands = append(commands, strings.TrimPrefix(command.String(), "sacctmgr --immediate "))
		}
		m.take(c)
	}
	return commands
}

func (m *model) take(c change) {
	theirs := settings{}
	if c.User != "" { // an association inherits its account's QOS
		maps.Copy(theirs, m.slurm.things[accountKey(c.Name)])
		maps.DeleteFunc(theirs, func(s setting, _ string) bool { of, _, _ := splitItem(s); return of != qosAccess })
	}
	maps.Copy(theirs, m.slurm.things[c.MirrorKey])
	for _, value := range c.Values {
		theirs[value.Setting] = value.Wanted
	}
	if m.slurm.things[c.MirrorKey] = theirs; c.Action == cluster.MirrorRemove {
		delete(m.slurm.things, c.MirrorKey)
	}
	if delete(m.records, c.MirrorKey); c.after != nil {
		m.records[c.MirrorKey] = *c.after
	}
}

func (m *model) install() {
	for line := range strings.Lines(m.wishes().include().Text) {
		if strings.HasPrefix(line, "PartitionName="+ownPrefix) {
			m.slurm.readPartition(strings.ReplaceAll(line, `"`, ""))
		}
	}
}

func (m *model) want(got, want any) {
	m.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		m.Errorf("(-want +got)\n%s", diff)
	}
}

func TestTheIncludeFile(t *testing.T) {
	m := newModel(t, labGrant)
	if text := m.wishes().include().Text; strings.Contains(text, ownerPrefix) {
		t.Errorf("it names a QOS that Slurm lacks:\n%s", text)
	}
	m.apply()
	const weights = `TRESBillingWeights="CPU=0.5,Mem=0.0625G,GRES/gpu=4,GRES/gpu:a100-40gb=4"`
	m.want(strings.TrimPrefix(m.wishes().include().Text, includeHeader), `
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=cpu,mem,node,gres/gpu,gres/gpu:a100-40gb
PreemptType=preempt/qos
PreemptMode=REQUEUE
PriorityType=priority/multifactor
PriorityFlags=MAX_TRES
PriorityWeightQOS=100000
PriorityWeightFairShare=10000
PriorityWeightAge=1000

PartitionName=allot-owner-g Nodes=n1 AllowAccounts=lab QoS=allot-owner-g PriorityTier=6 TRESBillingWeights="CPU=0"
PartitionName=allot-guest-g Nodes=n1 MaxTime=04:00:00 AllowGroups=hpc PriorityTier=5 `+weights+`
PartitionName=allot-lent-g Nodes=n1 AllowGroups=hpc AllowQos=preemptable PriorityTier=5 `+weights+`

# For the partitions that follow.
PartitionName=DEFAULT `+weights+`
# Add to the line of partition cpu: TRESBillingWeights="CPU=1,Mem=0.25G"
`)
	m.install()
	m.set(`repo = [{name = "lab:new"}]`)
	m.want(m.apply()[1:], []string{"scontrol update PartitionName=allot-owner-g AllowAccounts=lab,lab:new"})
}

func TestAGrantThatGoesLeavesItsQOSClosed(t *testing.T) {
	m := newModel(t, labGrant)
	m.apply()
	delete(m.site.Grants, "g")
	m.want(m.apply(), []string{
		"modify qos where Name=allot-owner-g set GrpJobs=0 GrpTRES=cpu=-1,gres/gpu=-1,mem=-1,node=-1",
		"modify account where Name=lab Cluster=test set Fairshare=1",
		"modify account where Name=lab Cluster=test set QOS-=allot-owner",
		"delete qos where Name=allot-owner",
	})
	m.want(m.apply(), []string(nil))
}

func TestWhatBearsAllotsMarkIsEndedWithoutARecord(t *testing.T) {
	m := newModel(t)
	m.apply()
	m.slurm.things[qosKey("allot-emergency-fire")], m.slurm.things[qosKey("fire")] = settings{}, settings{}
	m.slurm.things[nodeKey("n1")], m.slurm.things[nodeKey("n2")] = settings{reason: "allot: a fan"}, settings{reason: "a fan"}
	commands := strings.Join(m.apply(), "\n")
	m.want([]int{strings.Count(commands, "fire"), strings.Count(commands, "delete qos where Name=allot-emergency-fire"), strings.Count(commands, "=n1"), strings.Count(commands, "=n2")}, []int{1, 1, 1, 0})
}

func TestALiftedLimitIsPutBackAsItWasFound(t *testing.T) {
	m := newModel(t)
	m.slurm.readAssociation("lab|||root|1|normal,preemptable||gres/gpu=12||")
	m.records[accountKey("lab")] = record{MirrorKey: accountKey("lab"), Account: "lab"}
	m.apply()
	m.spent = []cluster.Standing{{Allocation: cluster.Allocation{AllocationKey: cluster.AllocationKey{Account: "lab", Partition: "main"}, Hours: 5}, Used: 5}}
	m.want(m.apply(), []string{"modify account where Name=lab Cluster=test set GrpTRES=gres/gpu=0"})
	m.spent = nil
	m.want(m.apply(), []string{"modify account where Name=lab Cluster=test set GrpTRES=gres/gpu=12"})
}

func TestRemovalTakesOnlyWhatAllotMade(t *testing.T) {
	m := newModel(t, `facility = [{name = "shared"}]`+"\n"+`repo = [{name = "lab:x", members = ["ann"]}]`)
	m.slurm.readAssociation("other|||root|1|normal,preemptable||||")
	m.slurm.readAssociation("other|bob|||1|normal||||")
	for _, r := range m.names().adopt(m.site).adopted {
		m.records[r.MirrorKey] = r
	}
	m.apply()
	m.slurm.readAssociation("shared|zed|||1|normal||||")
	clear(m.site.Facilities)
	clear(m.site.Repos)
	m.want(m.apply(), []string{
		"delete user where Name=ann Cluster=test Account=lab:x", "delete user where Name=ann Cluster=test Account=lab",
		"modify account where Name=shared Cluster=test set QOS-=normal,preemptable",
		"delete account where Name=lab:x Cluster=test", "delete account where Name=lab Cluster=test",
	})
	m.want(m.slurm.has(associationKey("other", "bob")), true)
}

func TestAccountsKeepOneNameEach(t *testing.T) {
	m := newModel(t)
	for _, row := range []string{"physics|||root", "lhc|||physics", "atlas|||lhc", "physics:lhc|||physics", "a b|||root", "bio:em|||root"} {
		m.slurm.readAssociation(row + "|1|||||")
	}
	for there, here := range map[string]cluster.Account{
		"physics": "physics", "physics:lhc": "physics:lhc", "lhc": "physics:lhc-2", "atlas": "physics:atlas", "a b": "a-b", "bio:em": "bio:em", "new": "new",
	} {
		m.want(m.names().Footing(m.site, Terms{Account: there}).Account, here)
	}
	adopted := m.names().adopt(m.site)
	m.want(adopted.Skipped, []string{`"account a b"`})
	for _, r := range adopted.adopted {
		m.records[r.MirrorKey] = r
	}
	m.slurm.things[accountKey("atlas")][parent] = root
	m.want(m.names().Footing(m.site, Terms{Account: "atlas"}).Account, cluster.Account("physics:atlas"))
}

func TestAdoptionGivesNobodyAUnixAccountByName(t *testing.T) {
	m := newModel(t, `user = [{name = "carol"}]`)
	m.slurm.readAssociation("chem|||root|1|||||")
	m.slurm.readAssociation("chem|carol|||1|||||")
	m.names().adopt(m.site)
	m.want([]string{m.site.Users["carol"].UnixAccount, m.site.Users["carol-2"].UnixAccount}, []string{"", "carol"})
	m.want(m.site.Facilities["chem"].Members, []cluster.UserName{"carol-2"})
}

func TestNewAssociationsShareACommand(t *testing.T) {
	m := newModel(t, `facility = [{name = "lab", members = ["ann", "bob"]}, {name = "other", members = []}]`)
	changes := slices.DeleteFunc(m.wishes().plan().changes, func(c change) bool { return c.User == "" })
	n, commands := together(changes)
	m.want(fmt.Sprint(n, commands), "2 [sacctmgr --immediate add user Name=ann,bob Cluster=test Account=lab]")
}

func TestRoutes(t *testing.T) {
	route := func(m *model, account cluster.Account, change func(*cluster.JobSpec)) string {
		spec := &cluster.JobSpec{
			Account: account, QOS: cluster.QOSNormal, Partitions: []cluster.PartitionName{"main"}, TimeLimit: cluster.Hour,
			Shape: cluster.Shape{MinNodes: 1, CoresPerTask: 1, GPUs: cluster.GPURequest{Count: 4, Per: cluster.PerNode}},
		}
		change(spec)
		user := map[cluster.Account]cluster.UserName{"lab": "ann", "other": "bob"}[account]
		got, err := m.names().Route(Asked{User: user, Spec: spec, Snapshot: m.snapshot(), Now: m.now})
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(got.Account, " ", got.QOS, " ", got.Partitions, " ", got.Exclude)
	}
	plain := func(*cluster.JobSpec) {}
	long := func(s *cluster.JobSpec) { s.TimeLimit = cluster.Day }
	wide := func(s *cluster.JobSpec) { s.TimeLimit, s.Shape.MinNodes = cluster.Day, 3 }
	yields := func(s *cluster.JobSpec) { s.TimeLimit, s.QOS = cluster.Day, cluster.QOSPreemptable }
	atHome := func(s *cluster.JobSpec) { s.QOS = cluster.QOSOwner }

	m := newModel(t, labGrant)
	m.want(route(m, "lab", plain), "  [main] []")
	m.want(route(m, "other", wide), "  [main] []")
	m.want(route(m, "other", yields), "QOS preemptable is not in Slurm yet: ask techstaff to apply the changes that wait")
	m.apply()
	m.want(strings.HasPrefix(route(m, "lab", atHome), "Slurm has no priority grant in force"), true)
	m.install()
	m.want(route(m, "lab", long), "lab allot-owner [allot-owner-g main] []")
	m.want(route(m, "lab", atHome), "lab allot-owner [allot-owner-g] []")
	m.want(route(m, "lab", wide), "lab  [main] []")
	m.want(route(m, "lab", yields), "lab preemptable [main] []")
	m.want(route(m, "other", plain), "other  [main] []")
	m.want(route(m, "other", long), "other  [main] [n1]")
	m.want(route(m, "other", wide), "other preemptable [main] []")
	m.want(strings.Contains(route(m, "other", func(s *cluster.JobSpec) { wide(s); s.NoRequeue = true }), "--no-requeue"), true)

	m.slurm.readPartition("PartitionName=main Nodes=n[2-3]")
	m.want(route(m, "other", plain), "other  [main allot-guest-g] []")
	m.want(route(m, "other", yields), "other preemptable [main allot-lent-g] []")

	m.set(`partition = [{name = "main", allocation_required = true}]`)
	m.want(route(m, "lab", plain), "lab allot-owner [allot-owner-g] []")
	m.want(route(m, "other", plain), "other preemptable [main allot-guest-g] []")
}

func TestHistoryEndsWhereTheBackEndBegins(t *testing.T) {
	const table = "1|99|a\n1.batch|99|a\n2|100|two\nlines\n2.batch|200|b\n3|200|c\n3.batch|199|c\n4|Unknown|d\n"
	newModel(t).want(endedWithin(table, time.Unix(100, 0), time.Unix(200, 0)), "2|100|two\nlines\n2.batch|200|b\n")
}

// FuzzUserText puts one text wherever people type, and holds that it reaches Slurm only as a whole name or as a drain's reason.
func FuzzUserText(f *testing.F) {
	for _, seed := range []string{"x'AdminLevel=Admin", "a,b", "ALL", "where", "a\nPartitionName=evil", `"; rm`, "-i", "a#b", "n[1-2]", "é\u202e", "+x", "a=b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := newModel(t, labGrant)
		node, grant := m.site.Nodes["n2"], m.site.Grants["g"]
		node.Drain, grant.Basis = text, text
		m.site.Nodes["n2"], m.site.Grants["g"] = node, grant
		m.site.Users["ann"] = cluster.User{Name: "ann", FullName: text, UnixAccount: text}
		m.slurm.readAssociation(strings.NewReplacer("|", "", "\n", "").Replace(text) + "|||lab|1|||||")
		m.names().adopt(m.site)
		for _, c := range m.wishes().plan().changes {
			if c.Kind == cluster.MirrorAssociation && (strings.ContainsAny(c.User, "=,'\" \n+#[") || c.User == "all") {
				t.Errorf("it would run %s", c.Commands)
			}
		}
		m.apply()
		for line := range strings.Lines(m.wishes().include().Text) {
			if owners, isOwners := strings.CutPrefix(line, "PartitionName=allot-owner-g Nodes=n1 AllowAccounts="); isOwners {
				names, rest, _ := strings.Cut(owners, " ")
				if slices.ContainsFunc(split(names), func(name string) bool { return !isPlain(name) }) || !strings.HasPrefix(rest, "QoS=") {
					t.Errorf("the file has %q", line)
				}
			}
		}
	})
}

// BenchmarkUnchangedPass is the CPU that a pass takes besides reading Slurm, for 5,000 people with two associations each.
func BenchmarkUnchangedPass(b *testing.B) {
	m := newModel(b, `facility = [{name = "general", open = true}]`)
	for i := range 5000 {
		name, account := cluster.UserName(fmt.Sprint("u", i)), cluster.Account(fmt.Sprint("lab:r", i/10))
		m.site.Users[name] = cluster.User{Name: name, UnixAccount: string(name)}
		m.site.Repos[account] = cluster.Repo{Name: account, Members: append(m.site.Repos[account].Members, name)}
	}
	m.apply()
	for b.Loop() {
		if changes := m.wishes().plan().changes; len(changes) > 0 {
			b.Fatal(changes[0].Commands)
		}
	}
}

func BenchmarkFooting(b *testing.B) {
	m := newModel(b, labGrant)
	m.apply()
	names := m.names()
	for b.Loop() {
		names.Footing(m.site, Terms{Account: "lab", QOS: ownerQOS, Partition: "allot-owner-g,main"})
	}
}
