package policy_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"allot/cluster"
	"allot/portal"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/slurmtest"
	"allot/queue/slurm/tool"
	"allot/store"
)

func TestPolicyInARealSlurm(t *testing.T) {
	c := slurmtest.Start(t)
	for _, line := range []string{
		"add account physics Fairshare=30 GrpTRES=cpu=500", "add account lhc Parent=physics", "add account bio",
		"add user daemon Account=lhc MaxJobs=50", "add user bin Account=bio",
	} {
		c.Must("sacctmgr", append([]string{"--immediate"}, strings.Fields(line)...)...)
	}
	c.Must("sbatch", "--uid=daemon", "--chdir=/", "--output=/dev/null", "--wrap=true")
	for ended := ""; ended == "" || ended == "Unknown" || ended >= fmt.Sprint(time.Now().Unix()); time.Sleep(200 * time.Millisecond) {
		ended = c.Must("sacct", "--allusers", "--allocations", "--noheader", "--parsable2", "--jobs=1", "--format=End")
	}
	r := newRig(t, c)
	r.step("observing changes nothing", r.observes)
	r.step("adoption", r.adopts)
	r.step("only the difference that was shown is applied", r.appliesWhatWasShown)
	r.step("a second reconcile changes nothing", r.isIdempotent)
	r.step("drift is reported, and what is not managed is left", r.reportsDrift)
	r.step("a command without effect has failed", r.ignoresChanges)
	r.step("user text is never syntax", r.keepsTextAsText)
	r.step("a change that Slurm refuses waits, with the reason", r.reportsRefusal)
	r.step("Slurm's own drains stay", r.drains)
	r.step("a spent allocation and a suspension stop jobs", r.stopsJobs)
	r.step("reservations and maintenance", r.reserves)
	r.step("an approval makes the owner's job preempt a guest", r.ownerPreempts)
	r.step("an override and semi-priority", r.overrides)
	r.step("the taper lowers the limit", r.tapers)
}

func (r *rig) observes() {
	untouched := r.everything()
	r.set("[[facility]]\nname = \"bio\"\nshares = 9\n[[facility]]\nname = \"chem\"")
	view := r.plan()
	r.want(view.Trust, cluster.TrustObserve)
	r.want(commandsOf(view), []string{
		"sacctmgr --immediate add account Name=chem Cluster=testbed Fairshare=1 Parent=root",
		"sacctmgr --immediate add account Name=general Cluster=testbed Fairshare=1 Parent=root",
	})
	r.want(strings.Contains(view.Notes[len(view.Notes)-1], "QOS normal, QOS preemptable, account bio"), true)
	_, err := r.ApplyMirror(r.t.Context(), r.admin, view.Plan)
	r.refused(err, "only observes")
	r.want(r.everything(), untouched)
	r.want(r.inbox(), []string{"Adopt what Slurm already has"})
	r.want(r.reconciler.Names().Footing(r.site(), policy.Terms{Account: "lhc"}).Account, cluster.Account("physics:lhc"))
}

// commandsOf leaves out associations, which depend on whom the back end has met by then.
func commandsOf(view portal.MirrorView) (commands []string) {
	for _, change := range view.Changes {
		if change.Kind != cluster.MirrorAssociation {
			commands = append(commands, change.Commands...)
		}
	}
	return commands
}

func (r *rig) adopts() {
	untouched := r.everything()
	adopted, err := r.Adopt(r.t.Context(), r.admin, 10)
	r.ok(err)
	r.want([]int{adopted.Accounts, adopted.Associations, adopted.QOS}, []int{3, 2, 3})
	site := r.site()
	r.want(site.Repos["physics:lhc"].Members, []cluster.UserName{"daemon"})
	r.want(site.Users["daemon"].DefaultAccount, cluster.Account("physics:lhc"))
	r.want([]int{site.Facilities["physics"].Shares, site.Facilities["bio"].Shares, site.QOS["investor"].Priority}, []int{30, 1, 100})
	r.want(r.everything(), untouched)
	r.want(r.inbox(), []string(nil))
	r.want(r.route("daemon", job("physics:lhc", 1)), policy.Route{Account: "lhc", Partitions: []string{"batch"}})

	var view portal.MirrorView
	r.until("the history", func() bool { view = r.plan(); return !view.History.Running })
	r.want(view.History.Outcome, "Imported 1 run of Slurm's history.")
	r.want(view.Adoptable, cluster.Adoption{})
	r.want(commandsOf(view), []string{
		"sacctmgr --immediate modify qos where Name=preemptable set GraceTime=300 PreemptExemptTime=00:05:00 GrpTRES=gres/gpu=1000000,node=1000000",
		"sacctmgr --immediate add account Name=chem Cluster=testbed Fairshare=1 Parent=root QOS+=preemptable",
	})
}

func (r *rig) appliesWhatWasShown() {
	r.trust("Propose")
	shown, untouched := r.plan(), r.everything()
	r.want(r.inbox(), []string{"Apply 2 changes to Slurm", "Install the include file in slurm.conf"})
	r.set(`
policy = {preempt_min_run = "0", preempt_grace = "0"}
user = [{name = "sys", unix_account = "sys"}, {name = "games", unix_account = "games"}]
facility = [{name = "chem", members = ["sys", "games"]}, {name = "physics", managers = ["daemon"]}]
repo = [{name = "chem:dft", members = ["sys"]}]
qos = [{name = "Debug", priority = 50, max_time = "30m", usage_factor = 8, max_running_per_user = 2, max_gpus_per_user = 1}]`)
	_, err := r.ApplyMirror(r.t.Context(), r.admin, shown.Plan)
	r.refused(err, "has changed since it was shown")
	r.want(r.everything(), untouched)

	r.apply()
	r.want(r.sacctmgr("show association Account=chem,chem:dft format=Account,ParentName,User"), "chem|root|\nchem||games\nchem||sys\nchem:dft|chem|\nchem:dft||sys")
	r.want(r.sacctmgr("show user sys format=DefaultAccount"), "chem:dft")
	r.want(r.sacctmgr("show qos debug format=Priority,MaxWall,UsageFactor,MaxJobsPU,MaxTRESPU,Preempt"), "50|00:30:00|8.000000|2|gres/gpu=1|preemptable")
	trail, err := store.Read(r.t.Context(), r.store, func(s *store.Reader) ([]cluster.AuditEntry, error) { return s.AuditTrail("slurm account chem") })
	r.ok(err)
	r.want(fmt.Sprint(len(trail), trail[0].Actor, " ", trail[0].Action), "1admin slurm_changed")
}

func (r *rig) isIdempotent() {
	untouched := r.everything()
	r.apply()
	r.want(r.everything(), untouched)
}

func (r *rig) reportsDrift() {
	r.sacctmgr("modify account physics set Fairshare=2 GrpTRES=cpu=400")
	r.sacctmgr("delete user games Account=chem")
	r.sacctmgr("add account theirs")
	r.sacctmgr("add user man Account=chem")
	view := r.plan()
	drifted, _ := view.Count()
	r.want([]int{drifted, len(view.Changes)}, []int{2, 2})
	r.want(slices.Contains(r.inbox(), "Slurm has drifted from the policy"), true)
	r.want(strings.Contains(strings.Join(view.Notes, " "), "man in chem"), true)

	r.trust("automatic")
	r.until("the drift to be undone", func() bool { return slices.Contains(r.inbox(), "Drift in Slurm was undone") })
	r.trust("propose")
	r.want(r.plan().Changes, []cluster.MirrorChange{})
	r.want(r.sacctmgr("show association Account=physics User= format=Share,GrpTRES"), "30|cpu=400")
	limits := strings.Fields(r.sacctmgr("show association User=man,games,daemon Account=chem,lhc format=User,MaxJobs"))
	r.want(slices.Sorted(slices.Values(limits)), []string{"daemon|50", "games|", "man|"}) // releases differ in the order

	r.ok(r.RemoveMember(r.t.Context(), r.admin, "chem:dft", "sys"))
	r.apply()
	r.want(r.sacctmgr("show user sys withassoc format=DefaultAccount,Account"), "chem|chem")
	r.want(r.sacctmgr("show account theirs format=Account"), "theirs")
}

func (r *rig) keepsTextAsText() {
	r.set(`
user = [{name = "eve", unix_account = "x'AdminLevel=Admin"}, {name = "mallory", unix_account = "ALL"}, {name = "trent", unix_account = "where"}, {name = "lp", unix_account = "lp"}]
facility = [{name = "set", members = ["eve", "mallory", "trent", "lp"]}, {name = "all", members = ["trent"]}]
qos = [{name = "1"}]`)
	r.ok(r.DrainNode(r.t.Context(), r.admin, "node2", `fan" State=DOWN NodeName=node1 $(id) |x`))
	view := r.plan()
	r.want(strings.Contains(strings.Join(view.Notes, " "), "QOS 1, account all, the Unix account of eve, the Unix account of mallory"), true)
	r.apply()
	r.want(r.sacctmgr("show association Account=set,all format=Account,User"), "set|\nset|lp\nset|where")
	r.want(r.sacctmgr("show user AdminLevel=Admin format=User"), "root")
	r.want(r.slurm.Must("sinfo", "--noheader", "--Node", "--partition=batch", "--format=%N %T %E"), "node1 idle none\nnode2 drained allot: fan State DOWN NodeName node1 $(id) x")
}

func (r *rig) reportsRefusal() {
	ctx := r.t.Context()
	running := r.submit("lp", job("set", 1))
	r.await(running, "%T", "RUNNING")
	r.until("slurmdbd to know the job", func() bool { return r.slurm.Must("sacct", "--allusers", "--noheader", "--jobs="+running) != "" })
	r.set(`facility = [{name = "set", shares = 4, members = ["trent"]}]`)
	done, err := r.ApplyMirror(ctx, r.admin, r.plan().Plan)
	r.ok(err)
	left := r.plan().Changes
	if len(done) != 1 || len(left) != 1 || !strings.Contains(left[0].Failure, "Job(s) active") {
		r.t.Errorf("done: %+v\nleft: %+v", done, left)
	}
	r.want(slices.Contains(r.inbox(), "Slurm refused 1 change"), true)
	r.cancelAll()
	r.until("slurmdbd to know its end", func() bool {
		return strings.Contains(r.slurm.Must("sacct", "--allusers", "--allocations", "--jobs="+running), "CANCELLED")
	})
}

func (r *rig) drains() {
	ctx := r.t.Context()
	r.slurm.Must("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=bad DIMM")
	r.ok(r.DrainNode(ctx, r.admin, "node1", "a fan"))
	r.apply()
	r.ok(r.ResumeNodes(ctx, r.admin, []cluster.NodeName{"node1", "node2"}))
	r.apply()
	r.want(r.slurm.Must("sinfo", "--noheader", "--Node", "--partition=batch", "--format=%N %E"), "node1 bad DIMM\nnode2 none")
	r.slurm.Must("scontrol", "update", "NodeName=node1", "State=RESUME")
}

func (r *rig) stopsJobs() {
	ctx := r.t.Context()
	allocate := func(hours int) {
		for _, partition := range []string{"batch", "gpu", "urgent"} {
			r.set(fmt.Sprintf("[[allocation]]\naccount = \"bio\"\npartition = %q\nhours = %d", partition, hours))
		}
		r.apply()
	}
	allocate(0)
	straight, err := r.sbatch("bin")
	r.ok(err)
	r.await(straight, "%T %r", "PENDING AssocGrpNodeLimit")
	r.await(r.submit("bin", job("bio", 1)), "%T %q", "RUNNING preemptable")
	r.set(`policy = {over_quota = "lower-priority"}`)
	r.apply()
	lower := r.submit("bin", job("bio", 1))
	r.want(r.attempt(lower).Stance, cluster.StanceOverQuota)
	allocate(100)
	r.await(straight, "%T", "RUNNING")

	r.ok(r.Suspend(ctx, r.admin, "games", "Mining", false))
	r.apply()
	_, err = r.sbatch("games")
	r.refused(err, "AssocGrpSubmitJobsLimit")
	r.ok(r.Reinstate(ctx, r.admin, "games"))
	r.apply()
	_, err = r.sbatch("games")
	r.ok(err)
	r.cancelAll()
}

func (r *rig) reserves() {
	ctx, day := r.t.Context(), func(n int) string { return time.Now().UTC().AddDate(0, 0, n).Format("2006-01-02") + " 12:00" }
	name, err := r.Reserve(ctx, r.admin, portal.ReservationAsk{Account: "physics", NodeCount: 1, Ends: day(2), Purpose: "A deadline\" Users=root"})
	r.ok(err)
	if r.site().Reservations[name].Proposed {
		r.ok(r.ApproveReservation(ctx, r.admin, name, ""))
	}
	window, err := r.AddMaintenance(ctx, r.admin, portal.MaintenanceAsk{Starts: day(5), Ends: day(6), Reason: "Power"})
	r.ok(err)
	r.apply()
	shown := r.slurm.Must("scontrol", "--oneliner", "show", "reservation")
	for _, part := range []string{"Nodes=node1 ", "Accounts=lhc,physics ", "Nodes=node[1-2] ", "Flags=MAINT", fmt.Sprint("StartTime=", window.Starts.Unix())} {
		r.want(strings.Contains(shown, part), true)
	}
	r.ok(r.DrainNode(ctx, r.admin, "node1", "A fan"))
	r.apply()
	spec := job("physics:lhc", 1)
	spec.Reservation = name
	attempt := r.attempt(r.submit("daemon", spec))
	r.want(fmt.Sprint(attempt.Stance, " ", attempt.Reservation, " ", attempt.BatchNode()), "reservation "+string(name)+" node2")
	r.cancelAll()
	r.ok(r.ResumeNodes(ctx, r.admin, []cluster.NodeName{"node1"}))
	r.ok(r.EndReservation(ctx, r.admin, name, "Done"))
	r.ok(r.EndMaintenance(ctx, r.admin, window.Name))
	r.apply()
	r.want(r.slurm.Must("scontrol", "show", "reservation"), "No reservations in the system")
}

// purchase takes a request for node1 from its proposal to its grant.
func (r *rig) purchase() {
	ctx := r.t.Context()
	id, err := r.SaveRequest(ctx, r.as("daemon"), portal.RequestEdit{Proposal: cluster.Proposal{
		Facility: "physics", Title: "A node\nPartitionName=evil Nodes=ALL", Lines: []cluster.Line{{Item: "reference"}}, Awards: []cluster.Award{{Sponsor: "NSF"}},
	}})
	r.ok(err)
	request, err := r.Request(ctx, r.admin, id)
	r.ok(err)
	approval := portal.Approval{Version: request.Version, Note: "Agreed"}
	for _, check := range request.Review.ToJudge() {
		approval.Accept = append(approval.Accept, check.Key)
	}
	r.ok(r.Approve(ctx, r.admin, id, approval))
	r.ok(r.RecordOrder(ctx, r.admin, id, cluster.PurchaseOrder{Number: "PO-1", Vendor: "A vendor", Expected: cluster.DateOf(time.Now(), time.UTC)}, ""))
	r.ok(r.RecordDelivery(ctx, r.admin, id, ""))
	r.ok(r.Commission(ctx, r.admin, id, portal.Commissioning{
		Nodes: []cluster.NodeName{"node1"}, GPUs: r.backend.Snapshot().Nodes[0].Hardware.GPUCounts(), Note: "Another model came",
	}))
}

const ownerLimits = "show qos allot-owner-physics-1 format=GrpTRES,GrpJobs"

func (r *rig) ownerPreempts() {
	r.trust("automatic")
	guestJob := job("bio", 4)
	guestJob.QOS, guestJob.NodeList = cluster.QOSPreemptable, []cluster.NodeName{"node1"}
	guest := r.submit("bin", guestJob)
	r.await(guest, "%T %N", "RUNNING node1")
	r.await(r.submit("sys", job("chem", 4)), "%T %N", "RUNNING node2")
	r.want(r.route("daemon", job("physics:lhc", 4)).Partitions, []string{"batch"})

	r.purchase()
	r.until("the grant's QOS", func() bool { return r.sacctmgr(ownerLimits) == "cpu=32,gres/gpu=4,mem=250G,node=1000000|" })
	r.want(strings.Contains(r.plan().Include.Text, "evil"), false)
	r.slurm.Include(r.plan().Include.Text)
	r.want(r.plan().Include.Missing, []cluster.MirrorValue(nil))
	r.want(r.route("daemon", job("physics:lhc", 4)), policy.Route{Account: "lhc", QOS: "allot-owner", Partitions: []string{"allot-owner-physics-1", "batch"}})
	owner := r.submit("daemon", job("physics:lhc", 4))
	r.await(owner, "%T %N %P", "RUNNING node1 allot-owner-physics-1")
	r.await(guest, "%T", "PENDING")
	r.until("sacct to show the preemption", func() bool {
		return strings.Contains(r.slurm.Must("sacct", "--duplicates", "--allocations", "--jobs="+guest, "--format=State"), "PREEMPTED")
	})
	attempt := r.attempt(owner)
	r.want(fmt.Sprint(attempt.Stance, " ", attempt.Grant, " ", attempt.Partition), "owner physics-1 batch")

	long := job("chem", 1)
	long.TimeLimit = cluster.Day
	r.want(r.route("sys", long).Exclude, []cluster.NodeName{"node1"})
	r.cancelAll()
}

func (r *rig) overrides() {
	ctx := r.t.Context()
	r.trust("propose")
	_, err := r.AssignGrant(ctx, r.admin, portal.Assignment{
		Name: "Small", Facility: "chem", Kind: cluster.GrantSemi, Basis: "A gift", GPUs: cluster.GPUCounts{{Model: r.backend.Snapshot().Nodes[1].Hardware.GPUs[0].Model, Count: 1}},
	})
	r.ok(err)
	r.apply()
	semi := r.attempt(r.submit("sys", job("chem", 1)))
	r.want(fmt.Sprint(semi.Stance, " ", semi.Grant), "semi Small")
	r.want(r.route("sys", job("chem", 1)).QOS, "")
	r.cancelAll()

	owner, ordinary := r.submit("daemon", job("physics:lhc", 4)), r.submit("sys", job("chem", 4))
	r.await(owner, "%T", "RUNNING")
	r.await(ordinary, "%T", "RUNNING")
	name, err := r.AskForOverride(ctx, r.admin, portal.OverrideAsk{Account: "bio", Reason: "An outbreak", GPUs: 4, Length: cluster.Hour})
	r.ok(err)
	r.ok(r.ApproveOverride(ctx, r.admin, name, true, "Go"))
	r.trust("automatic") // the new QOS is then added to the partition of guests that yield
	r.until("the override's QOS", func() bool { return len(r.plan().Changes) == 0 })
	urgent := r.attempt(r.submit("bin", job("bio", 4)))
	r.want(fmt.Sprint(urgent.Stance, " ", urgent.Override, " ", urgent.BatchNode()), "emergency "+string(name)+" node2")
	r.await(ordinary, "%T", "PENDING")
	r.await(owner, "%T", "RUNNING")
	r.cancelAll()

	r.passTo(cluster.DateOf(time.Now(), time.UTC).Add(0, 0, 4))
	r.until("the override to go", func() bool { return !strings.Contains(r.sacctmgr("show qos format=Name"), "emergency") })
}

func (r *rig) tapers() {
	ends := r.site().Grants["physics-1"].Ends
	r.passTo(ends.Add(0, 0, 1))
	r.until("three quarters", func() bool { return r.sacctmgr(ownerLimits) == "cpu=24,gres/gpu=3,mem=187.50G,node=1000000|" })
	r.passTo(ends.Add(0, 0, 31))
	r.until("a half", func() bool { return r.sacctmgr(ownerLimits) == "cpu=16,gres/gpu=2,mem=125G,node=1000000|" })

	r.await(r.submit("daemon", job("physics:lhc", 2)), "%T %P", "RUNNING allot-owner-physics-1")
	r.await(r.submit("daemon", job("physics:lhc", 1)), "%T %P", "RUNNING batch")
	atHome, err := r.sbatch("daemon", "--partition=allot-owner-physics-1", "--gres=gpu:1")
	r.ok(err)
	r.await(atHome, "%T %r", "PENDING QOSGrpGRES")

	r.passTo(ends.Add(0, 0, 91))
	r.until("no priority", func() bool { return r.sacctmgr(ownerLimits) == "|0" })
	r.until("no guest limit", func() bool { return len(r.plan().Changes) == 0 })
	r.want(r.slurm.Must("sinfo", "--noheader", "--partition=allot-guest-physics-1", "--format=%l"), "infinite")
	r.want(r.route("daemon", job("physics:lhc", 1)), policy.Route{Account: "lhc", Partitions: []string{"batch"}})
}

// ignoresChanges puts a sacctmgr before Slurm's that says it has modified an account, and has not.
func (r *rig) ignoresChanges() {
	bin := r.t.TempDir()
	r.ok(os.WriteFile(bin+"/sacctmgr", []byte("#!/bin/sh\n[ \"$2\" = modify ] || exec /usr/bin/sacctmgr \"$@\"\n"), 0o700))
	r.ok(errors.Join(os.Symlink("/usr/bin/scontrol", bin+"/scontrol"), os.Symlink("/usr/bin/sinfo", bin+"/sinfo")))
	deaf := policy.New(tool.Runner{Bin: bin, Conf: r.slurm.Runner.Conf}, r.store, time.Now, slog.New(slog.DiscardHandler)).Mirror(r.backend)
	r.set(`facility = [{name = "chem", shares = 2}]`)
	state, err := deaf.Compare(r.t.Context())
	r.ok(err)
	done, err := deaf.Apply(r.t.Context(), state.Plan, "admin")
	r.ok(err)
	r.want(fmt.Sprint(len(done), " ", deaf.State().Changes[0].Failure), "0 Slurm took the command, and is as it was")
}
