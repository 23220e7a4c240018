package slurm

import (
	"context"
	"strings"
	"time"

	"allot/cluster"
	"allot/queue/slurm/policy"
)

// waiting is why Slurm has not started a job. It never changes.
type waiting struct {
	reason          string
	start, eligible time.Time
	priority        int
	footing         policy.Footing
	cores, gpus     int
}

func (b *batch) waitOf(r *row) *waiting {
	w := &waiting{reason: r.reason, eligible: r.eligible, priority: r.priority, footing: b.footing(r), cores: r.held.cores, gpus: r.held.gpus}
	if r.state == stateConfiguring {
		w.reason = "Prolog"
	} else if r.listed {
		w.start = r.start
	}
	return w
}

func (m *mirror) setWait(f *followed, w *waiting) {
	if f.wait != w && (f.wait == nil || w == nil || *f.wait != *w) {
		f.wait, m.stale.waits = w, true
	}
}

// reasons gives Slurm's codes in words, by how they begin. The first that fits counts.
var reasons = []struct {
	prefix string
	code   cluster.WaitCode
	words  string
}{
	{"Resources", cluster.WaitResources, "It waits for what it needs to be free."},
	{"Priority", cluster.WaitPriority, "Jobs with a higher priority are ahead of it."},
	{"None", cluster.WaitPriority, "Slurm has yet to consider it."},
	{"BeginTime", cluster.WaitBegin, "Its time to begin has not come."},
	{"DependencyNever", cluster.WaitDependencyNever, "What it depends on can never happen: cancel it, or change its dependency."},
	{"Dependency", cluster.WaitDependency, "It waits for other jobs."},
	{"JobArrayTaskLimit", cluster.WaitLimit, "As many of its array's tasks run as the array allows."},
	{"ReqNodeNotAvail, Reserved for maint", cluster.WaitMaintenance, "It would run into a maintenance window."},
	{"ReqNodeNotAvail, May be reserved", cluster.WaitResources, "The nodes that it needs are busy or reserved."},
	{"Nodes required for job are", cluster.WaitResources, "The nodes that it needs are down, drained or kept for jobs with a higher priority."},
	{"ReqNodeNotAvail", cluster.WaitNodesDown, "A node that it needs is down, drained or reserved."},
	{"NodeDown", cluster.WaitNodesDown, "A node that it needs is down."},
	{"Reservation", cluster.WaitReservation, "Its reservation has not begun."},
	{"PartitionDown", cluster.WaitPaused, "Its partition starts no jobs for now."},
	{"PartitionInactive", cluster.WaitPaused, "Its partition starts no jobs for now."},
	{"Partition", cluster.WaitImpossible, "It asks for more than its partition allows."},
	{"BadConstraints", cluster.WaitImpossible, "No nodes meet its constraints."},
	{"Invalid", cluster.WaitImpossible, "Slurm no longer accepts its account or its QOS."},
	{"Prolog", cluster.WaitResources, "Its nodes are being prepared."},
	{"Cleaning", cluster.WaitResources, "Its last run is being cleared away."},
	{"Licenses", cluster.WaitResources, "It waits for a licence."},
	{"Assoc", cluster.WaitLimit, "Its account is at one of its limits."},
	{"QOS", cluster.WaitLimit, "Its QOS is at one of its limits."},
}

func (w *waiting) explain(job cluster.Job) cluster.Wait {
	switch job.Hold {
	case cluster.HeldByUser:
		return cluster.Wait{Code: cluster.WaitHeld, Reason: "It is held until it is released."}
	case cluster.HeldByTechstaff:
		return cluster.Wait{Code: cluster.WaitHeld, Reason: "Techstaff have held it."}
	case cluster.HeldAfterFailures:
		return cluster.Wait{Code: cluster.WaitHeld, Reason: "Slurm has held it, since it could not be started."}
	case cluster.NotHeld, cluster.HeldAfterRestore:
	}
	if w == nil || w.reason == "" {
		w = &waiting{reason: "None"}
	}
	wait := cluster.Wait{Code: cluster.WaitResources, Reason: "Slurm's reason is " + w.reason + ".", Start: w.start, Stance: w.footing.Stance}
	for _, known := range reasons {
		if strings.HasPrefix(w.reason, known.prefix) {
			if wait.Code = known.code; known.prefix == "Assoc" || known.prefix == "QOS" {
				wait.Reason = known.words + " " + wait.Reason
			} else {
				wait.Reason = known.words
			}
			break
		}
	}
	switch {
	case wait.Code != cluster.WaitLimit:
	case strings.Contains(w.reason, "Minutes"):
		wait.Code = cluster.WaitQuota
	case strings.Contains(w.reason, "Array"):
		wait.Limit = cluster.LimitArrayTasks
	case strings.Contains(w.reason, "GRES"):
		wait.Limit = cluster.LimitUserGPUs
	default:
		wait.Limit = cluster.LimitUserJobs
	}
	return wait
}

// takesTurn reports whether only other jobs, or the state of the nodes, keep a job from starting.
func (w *waiting) takesTurn() bool {
	code := w.explain(cluster.Job{}).Code
	return w.priority > 0 && !w.eligible.IsZero() &&
		(code == cluster.WaitResources || code == cluster.WaitPriority || code == cluster.WaitNodesDown || code == cluster.WaitMaintenance)
}

// waits is every pending job's, by its id or its array's. It never changes.
type waits map[cluster.JobID]*waiting

// Of implements cluster.Waits.
func (all waits) Of(job cluster.Job) cluster.Wait { return all[job.ID].explain(job) }

// Explain gives a waiting job's reason with its place among those of its partition and stance, by Slurm's priorities.
func (b *Backend) Explain(ctx context.Context, ref cluster.JobRef) (cluster.Wait, error) {
	job, err := b.storedJob(ctx, ref)
	if err != nil {
		return cluster.Wait{}, err
	}
	if !job.Waiting() {
		return cluster.Wait{}, cluster.Conflictf("job %s is not waiting", ref)
	}
	all, _ := b.Snapshot().Waits.(waits)
	wait, own := all.Of(job), all[job.ID]
	if own == nil || !own.takesTurn() {
		return wait, nil
	}
	wait.Place = 1
	for id, other := range all {
		ahead := other.priority > own.priority || other.priority == own.priority && id < job.ID
		if ahead && other.footing.Partition == own.footing.Partition && other.footing.Stance == own.footing.Stance && other.takesTurn() {
			wait.Place++
		}
	}
	return wait, nil
}
