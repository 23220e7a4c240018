package policy_test

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"allot/agent/hub"
	"allot/cluster"
	"allot/portal"
	"allot/queue/slurm"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/slurmtest"
	"allot/store"
)

// rig is a site in front of a real Slurm. Its people are accounts that every Debian has.
type rig struct {
	*portal.Portal
	t          *testing.T
	slurm      *slurmtest.Cluster
	store      *store.Store
	backend    *slurm.Backend
	reconciler *policy.Reconciler
	ahead      atomic.Int64 // how far the reconciler's clock is from everyone else's
	admin      portal.Actor
}

func newRig(t *testing.T, c *slurmtest.Cluster) *rig {
	r := &rig{t: t, slurm: c}
	var err error
	r.store, err = store.Open(t.Context(), t.TempDir())
	r.ok(err)
	log := slog.New(slog.DiscardHandler)
	r.reconciler = policy.New(c.Runner, r.store, func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }, log)
	r.backend, err = slurm.Open(slurm.Options{Runner: c.Runner}, r.reconciler, r.store, hub.New(log), time.Now, log)
	r.ok(err)
	r.Portal = portal.New(r.store, r.backend, time.Now)
	r.SetMirror(r.reconciler.Mirror(r.backend))
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	loops.Go(func() { r.backend.Follow(ctx) })
	loops.Go(func() { r.reconciler.Run(ctx, r.backend) })
	t.Cleanup(func() {
		cancel()
		r.Close()
		loops.Wait()
		if err := r.store.Close(); err != nil {
			t.Error(err)
		}
	})
	r.admin, err = r.Operator(ctx)
	r.ok(err)
	r.until("Slurm's nodes", func() bool { return len(r.backend.Snapshot().Nodes) == 2 })
	return r
}

// step runs a part of a story, and ends the story if it is cut short.
func (r *rig) step(name string, run func()) {
	story, finished := r.t, false
	story.Run(name, func(t *testing.T) {
		r.t = t
		run()
		finished = true
	})
	if r.t = story; !finished && story.Failed() {
		story.FailNow()
	}
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) want(got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("(-want +got)\n%s", diff)
	}
}

func (r *rig) refused(err error, words string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.t.Errorf("want a refusal that says %q, got %v", words, err)
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s\n%s\n%+v", what, r.slurm.Must("squeue", "--states=all", "--format=%i %u %P %q %T %R"), r.reconciler.Mirror(r.backend).State().Changes)
		}
	}
}

func (r *rig) site() *cluster.Site { return r.backend.Snapshot().Site }

func (r *rig) as(name cluster.UserName) portal.Actor { return portal.Actor{User: r.site().Users[name]} }

func (r *rig) set(siteFile string) {
	r.t.Helper()
	_, err := r.ApplySite(r.t.Context(), r.admin, siteFile, false)
	r.ok(err)
}

func (r *rig) trust(step string) { r.ok(r.SetTrust(r.t.Context(), r.admin, step)) }

func (r *rig) plan() portal.MirrorView {
	r.t.Helper()
	view, err := r.CompareMirror(r.t.Context(), r.admin)
	r.ok(err)
	return view
}

// apply applies what is shown, and holds that a second reconcile finds nothing to do.
func (r *rig) apply() {
	r.t.Helper()
	shown := r.plan()
	done, err := r.ApplyMirror(r.t.Context(), r.admin, shown.Plan)
	r.ok(err)
	r.want(r.plan().Changes, []cluster.MirrorChange{})
	r.want(len(done), len(shown.Changes))
}

func (r *rig) inbox() (titles []string) {
	items, err := r.Inbox(r.t.Context(), r.admin)
	r.ok(err)
	for _, item := range items {
		if item.Kind == portal.InboxMirror {
			titles = append(titles, item.Title)
		}
	}
	return titles
}

func (r *rig) sacctmgr(line string) string {
	r.t.Helper()
	return r.slurm.Must("sacctmgr", append([]string{"--immediate", "--noheader", "--parsable2"}, strings.Fields(line)...)...)
}

// everything is all that policy can change in Slurm.
func (r *rig) everything() string {
	return strings.Join([]string{
		r.sacctmgr("show association"), r.sacctmgr("show qos"), r.sacctmgr("show user"), r.sacctmgr("show transactions format=Action,Where,Info"),
		r.slurm.Must("scontrol", "show", "reservation"), r.slurm.Must("sinfo", "--list-reasons"),
	}, "\n")
}

// job is an hour on some GPUs of one node, as the portal would resolve it.
func job(account cluster.Account, gpus int) *cluster.JobSpec {
	return &cluster.JobSpec{
		Account: account, QOS: cluster.QOSNormal, Partitions: []cluster.PartitionName{"batch"}, TimeLimit: cluster.Hour,
		Shape: cluster.Shape{MinNodes: 1, CoresPerTask: 1, GPUs: cluster.GPURequest{Count: gpus, Per: cluster.PerNode}},
	}
}

func (r *rig) route(user cluster.UserName, spec *cluster.JobSpec) policy.Route {
	r.t.Helper()
	route, err := r.reconciler.Names().Route(policy.Asked{User: user, Spec: spec, Snapshot: r.backend.Snapshot(), Now: time.Now().Add(time.Duration(r.ahead.Load()))})
	r.ok(err)
	return route
}

// submit sends a job on the route that allot chooses for it.
func (r *rig) submit(user cluster.UserName, spec *cluster.JobSpec) string {
	r.t.Helper()
	route := r.route(user, spec)
	flags := []string{"--time=" + cluster.TimeOption(spec.TimeLimit), "--gres=gpu:" + strconv.Itoa(spec.Shape.GPUs.Count)}
	for flag, value := range map[string]string{
		"account": route.Account, "qos": route.QOS, "partition": strings.Join(route.Partitions, ","), "reservation": route.Reservation,
		"exclude": cluster.CompressNodes(route.Exclude), "nodelist": cluster.CompressNodes(spec.NodeList),
	} {
		if value != "" {
			flags = append(flags, "--"+flag+"="+value)
		}
	}
	id, err := r.sbatch(string(user), flags...)
	r.ok(err)
	return id
}

func (r *rig) sbatch(user string, flags ...string) (string, error) {
	id, err := r.slurm.Runner.Run(r.t.Context(), "sbatch", slices.Concat([]string{"--parsable", "--uid=" + user, "--chdir=/", "--output=/dev/null", "--wrap=sleep 600"}, flags)...)
	return strings.TrimSpace(id), err
}

// await waits until squeue shows a job so, in a format such as "%T %N".
func (r *rig) await(id, format, want string) {
	r.t.Helper()
	r.until("job "+id+" to be "+want, func() bool {
		return r.slurm.Must("squeue", "--noheader", "--states=all", "--jobs="+id, "--format="+format) == want
	})
}

// attempt returns a running job's attempt as allot has recorded it.
func (r *rig) attempt(id string) (found cluster.Attempt) {
	r.t.Helper()
	r.until("allot to see job "+id+" run", func() bool {
		for _, load := range r.backend.Snapshot().Loads {
			for _, running := range load.Running {
				if running.Job.ID.Native().Ref().String() == id {
					found = running.Attempt
				}
			}
		}
		return found.ID != 0
	})
	return found
}

func (r *rig) cancelAll() {
	r.slurm.Must("scancel", "--state=pending")
	r.slurm.Must("scancel", "--state=running")
	r.until("an empty queue", func() bool { return r.slurm.Must("squeue", "--noheader") == "" && r.backend.Snapshot().Running == 0 })
}

// passTo moves the reconciler's clock to a day's start, and lets its loop notice as it would on a busy cluster.
func (r *rig) passTo(day cluster.Date) {
	r.ahead.Store(int64(time.Until(day.Start(time.UTC)) + time.Minute))
	r.ok(r.backend.Change(r.t.Context(), func(_ *store.Tx, site *cluster.Site) (*cluster.Site, error) { return site, nil }))
}
