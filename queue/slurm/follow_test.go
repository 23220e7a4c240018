package slurm

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/cluster"
	"allot/store"
)

func TestARunIsStoredOnceWhoeverTellsOfIt(t *testing.T) {
	r := newRig(t)
	r.passTo(20)
	r.lists(runningJob(1, 10))
	r.passTo(100)
	r.accounts(run(1, 10, 70), run(2, 30, 40))
	r.ok(r.sweep(t.Context()))
	r.lists(runningJob(1, 10)) // older than what sacct said
	r.lists(runningJob(1, 10).with(cells{"State": "COMPLETED", "EndTime": at(70)}))
	r.restart()
	r.lists(runningJob(1, 10).with(cells{"State": "COMPLETED", "EndTime": at(70)}))
	r.ok(r.sweep(t.Context()))
	r.wantJob("1", "completed", "completed 60")
	r.wantJob("2", "completed", "completed 10")
	spent, err := store.Read(t.Context(), r.store, func(reader *store.Reader) (map[cluster.UsageKey]float64, error) { return reader.Spent(2026) })
	r.ok(err)
	key := cluster.UsageKey{AllocationKey: cluster.AllocationKey{Account: "physics", Partition: "gpu"}, Unit: cluster.RGUHours}
	if got := fmt.Sprintf("%.4f", spent[key]); got != "0.2372" { // 70 s of an H100, at 12.2 an hour
		t.Errorf("spent %v", spent)
	}
}

func TestARequeuedRunWaitsForSacctAndHoldsNothing(t *testing.T) {
	r := newRig(t)
	r.lists(runningJob(1, 0))
	r.passTo(50)
	r.lists(waitingJob(1).with(cells{"RestartCnt": "1", "SubmitTime": at(49)}))
	if running := r.Snapshot().Running; running != 0 {
		t.Errorf("%d run", running)
	}
	r.passTo(300)
	r.lists(runningJob(1, 200).with(cells{"RestartCnt": "1", "SubmitTime": at(49)}))
	r.restart()
	r.lists(runningJob(1, 200).with(cells{"RestartCnt": "1", "SubmitTime": at(49)}))
	r.accounts(run(1, 0, 45).with(cells{"State": "PREEMPTED"}))
	r.ok(r.seek(t.Context()))
	r.wantJob("1", "running", "preempted 45", "running 100")
}

func TestARunThatACrashedControllerRepeatsIsPaidForOnce(t *testing.T) {
	r := newRig(t)
	r.lists(runningJob(1, 0))
	r.passTo(12)
	r.lists(runningJob(1, 9))
	r.passTo(30)
	r.lists(runningJob(1, 9).with(cells{"State": "COMPLETED", "EndTime": at(29)}))
	r.accounts(run(1, 9, 29))
	for _, later := range []int{31, 1000} {
		r.passTo(later)
		r.ok(r.seek(t.Context()))
	}
	r.wantJob("1", "completed", "node_fail 12", "completed 20")
}

func TestAResizedRunCountsWhole(t *testing.T) {
	r := newRig(t)
	r.accounts(run(1, 0, 3).with(cells{"State": "RESIZING"}), run(1, 0, 16).with(cells{"Submit": at(3)}))
	r.ok(r.sweep(t.Context()))
	r.wantJob("1", "completed", "completed 16")
}

func TestACancelledArrayThatIsListedAsAPlainJobIsStillOne(t *testing.T) {
	r := newRig(t)
	r.lists(waitingJob(1).with(cells{"ArrayTaskID": "1-5"}))
	r.lists(waitingJob(1).with(cells{"State": "CANCELLED", "EndTime": at(5)}))
	if _, err := r.storedJob(t.Context(), (1 + cluster.IDLap).Ref()); r.job("1").Array.Cancelled != 5 || err == nil {
		t.Errorf("tasks %+v, and a second job: %t", r.job("1").Array, err == nil)
	}
}

func TestSuspensionIsNotCounted(t *testing.T) {
	r := newRig(t)
	r.lists(runningJob(1, 0).with(cells{"State": "SUSPENDED"}))
	r.passTo(100)
	r.lists(runningJob(1, 0).with(cells{"State": "COMPLETED", "EndTime": at(100)}))
	r.accounts(run(1, 0, 100).with(cells{"Suspended": "00:01:10"}))
	r.ok(r.seek(t.Context()))
	r.wantJob("1", "completed", "completed 30")
}

func TestAnIDThatSlurmUsesAgainIsAnotherJob(t *testing.T) {
	r := newRig(t)
	r.lists(runningJob(7, 0))
	r.passTo(60)
	r.lists(runningJob(7, 55).with(cells{"SubmitTime": at(50)}))
	r.wantJob("7", "node_fail", "node_fail 60")
	r.passTo(100)
	r.accounts(run(7, 55, 90).with(cells{"Submit": at(50)}))
	r.restart()
	r.lists()
	r.wantJob("10000000007", "completed", "completed 35")
	if name := cluster.OutputNamesOf(r.job("10000000007"), "n1").Job; name != "7" {
		t.Errorf("%%j is %s", name)
	}
}

func TestAJobThatSlurmForgetsIsLostOnlyAfterAWhile(t *testing.T) {
	r := newRig(t)
	r.lists(runningJob(1, 0), waitingJob(2))
	r.passTo(10)
	r.lists()
	r.ok(r.seek(t.Context()))
	r.passTo(600)
	r.ok(r.seek(t.Context()))
	r.wantJob("2", "pending")
	r.passTo(1000)
	r.ok(r.seek(t.Context()))
	r.wantJob("1", "node_fail", "node_fail 10")
	r.wantJob("2", "cancelled")
}

func TestRunsFromBeforeTheFirstConnectionAreLeftToTheImport(t *testing.T) {
	r := newRig(t)
	r.accounts(run(1, -100, -1).with(cells{"Submit": at(-100)}), run(2, -100, 0).with(cells{"Submit": at(-100)}))
	r.ok(r.sweep(t.Context()))
	r.wantJob("2", "completed", "completed 100")
	if _, err := r.storedJob(t.Context(), cluster.JobID(1).Ref()); cluster.KindOf(err) != cluster.KindNotFound {
		t.Errorf("job 1: %v", err)
	}
}

func TestASweepSettlesOnlyWhatSlurmdbdHasHadTimeToGet(t *testing.T) {
	r := newRig(t)
	for _, step := range []struct{ at, settled int }{{9000, 0}, {9001, 0}, {9400, 8701}} {
		r.passTo(step.at)
		r.ok(r.sweep(t.Context()))
		if got := int(r.mirror.Settled.Sub(dawn).Seconds()); got != step.settled {
			t.Errorf("at %d it is settled until %d, want %d", step.at, got, step.settled)
		}
	}
}

func TestAnArrayIsCountedFromItsLines(t *testing.T) {
	r := newRig(t)
	task := func(id int, index string, of cells) cells {
		return of.with(cells{"JobID": strconv.Itoa(id), "ArrayJobID": "10", "ArrayTaskID": index})
	}
	want := func(counts string) {
		t.Helper()
		if p := r.job("10").Array; fmt.Sprint(p.Pending, p.Running, p.Completed, p.Cancelled) != counts {
			t.Errorf("tasks %+v, want %s", p, counts)
		}
	}
	r.lists(task(10, "2-5%2", waitingJob(0)), task(11, "1", runningJob(0, 0)))
	want("4 1 0 0")
	// Task 1 is requeued and folded into the array's line, and task 4 is cancelled.
	r.passTo(20)
	r.lists(task(10, "1-3,5%2", waitingJob(0)))
	want("4 0 0 1")
	r.wantJob("10_4", "cancelled")
	done := runningJob(0, 30).with(cells{"State": "COMPLETED", "EndTime": at(40)})
	r.lists(task(11, "1", done).with(cells{"RestartCnt": "1"}), task(12, "2", done), task(13, "3", done), task(10, "5", waitingJob(0)))
	want("1 0 3 1")
	r.lists(task(10, "5", done))
	want("0 0 4 1")
	r.wantJob("10_5", "completed", "completed 10")
	r.wantJob("10", "cancelled")
}

func TestANewRankNeedsNoMoreThanTheWait(t *testing.T) {
	r := newRig(t)
	r.lists(waitingJob(1), waitingJob(2))
	r.lists(waitingJob(1), waitingJob(2).with(cells{"Reason": "Resources", "PriorityLong": "2000", "StartTime": at(60)}))
	first, err := r.Explain(t.Context(), cluster.JobID(2).Ref())
	r.ok(err)
	second, err := r.Explain(t.Context(), cluster.JobID(1).Ref())
	if r.ok(err); first.Place != 1 || first.Code != cluster.WaitResources || first.Start.Sub(dawn) != time.Minute || second.Place != 2 {
		t.Errorf("the waits are %+v and %+v", first, second)
	}
	r.lists(waitingJob(1), waitingJob(2).with(cells{"Reason": "JobHeldAdmin", "PriorityLong": "0"}))
	if hold := r.job("2").Hold; hold != cluster.HeldByTechstaff {
		t.Errorf("the hold is %q", hold)
	}
	r.lists(waitingJob(1), waitingJob(2))
	if hold := r.job("2").Hold; hold != cluster.NotHeld {
		t.Errorf("the hold is %q", hold)
	}
}

func TestAStrangerGetsAPersonOfTheirOwn(t *testing.T) {
	r := newRig(t)
	r.change(func(s *cluster.Site) { s.Users["ada"] = cluster.User{Name: "ada"} })
	r.lists(waitingJob(1), waitingJob(2).with(cells{"UserName": `CAMPUS\Bob@x`}))
	if first, second := r.job("1").User, r.job("2").User; first != "ada.slurm" || second != "campus-bob-x" || r.Snapshot().Site.Users["ada"].UnixAccount != "" {
		t.Errorf("the jobs are %s's and %s's", first, second)
	}
}

func TestThePromiseIsMeasuredFromSlurmsQueue(t *testing.T) {
	r := newRig(t)
	r.change(func(s *cluster.Site) {
		s.Facilities["physics"] = cluster.NewFacility("physics")
		grant := s.Settings.Policy.Terms.NewGrant("g")
		grant.Facility, grant.Nodes, grant.Starts, grant.Ends = "physics", []cluster.NodeName{"n1"}, "2026-01-01", "2026-12-31"
		s.Grants["g"] = grant
	})
	owner := cells{"Partition": "allot-owner-g", "tres-alloc": "cpu=4,mem=1000M,node=1,gres/gpu=4", "SubmitTime": at(100), "EligibleTime": at(100)}
	guest := runningJob(1, 0).with(cells{"Account": "bio", "TimeLimit": "7-00:00:00"})
	r.passTo(101)
	r.lists(guest, waitingJob(2).with(owner), waitingJob(3).with(owner))
	r.passTo(20001)
	r.restart()
	r.lists(guest.with(cells{"State": "COMPLETED", "EndTime": at(20000)}), runningJob(2, 20000).with(owner), waitingJob(3).with(owner))
	// The second waited for the owner's own job, which is not allot's to promise.
	r.passTo(50000)
	r.lists(runningJob(2, 20000).with(owner).with(cells{"State": "COMPLETED", "EndTime": at(49990)}), runningJob(3, 49995).with(owner))

	promises, err := store.Read(t.Context(), r.store, func(reader *store.Reader) ([]cluster.Promise, error) {
		return reader.Promises(store.PromiseFilter{Grant: "g", Now: r.now, Limit: 10})
	})
	r.ok(err)
	var got strings.Builder
	for _, p := range promises {
		fmt.Fprintf(&got, "[%d %.0f %s]", p.Job, p.Waited(r.now).Seconds(), p.Cause)
	}
	if want := "[3 5 ][2 19900 earlier_guest]"; got.String() != want {
		t.Errorf("promises %s, want %s", got.String(), want)
	}
}

func TestAllocationsCountWhatRuns(t *testing.T) {
	r := newRig(t)
	key := cluster.AllocationKey{Account: "physics", Partition: "gpu"}
	r.change(func(s *cluster.Site) {
		s.Facilities["physics"], s.Allocations[key] = cluster.NewFacility("physics"), cluster.Allocation{AllocationKey: key, Hours: 20}
	})
	r.passTo(3600)
	r.lists(runningJob(1, 0), runningJob(2, 0).with(cells{"QOS": "preemptable"}))
	if standing := r.Snapshot().Standings[0]; standing.Used != 12.2 || standing.SpentAt(r.now) || !standing.SpentAt(r.now.Add(time.Hour)) {
		t.Errorf("standing %+v", standing)
	}
}

func TestAnAnswerThatCannotBeReadChangesNothing(t *testing.T) {
	r := newRig(t)
	r.lists(runningJob(1, 0))
	r.says("squeue", "1 gpu train ada R")
	r.passTo(90)
	r.pollAndReport(t.Context())
	if words := r.Snapshot().Engine.OutageWords(r.now, time.UTC); r.Snapshot().Running != 1 || words != "Slurm is not answering. Jobs and nodes are shown as they were 1m 30s ago, at 09:00 UTC on 1 March." {
		t.Errorf("%d run, and pages say %q", r.Snapshot().Running, words)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPoll gives allot's own CPU time for simulated listings of 100,000 jobs: the first, which stores them all,
// one in which 200 jobs have come and gone, and one in which every priority has changed as well.
func BenchmarkPoll(b *testing.B) {
	const jobs, turnover = 100_000, 100
	r := newRig(b)
	first, priority := 1, 1000
	poll := func() float64 {
		queue := make([]cells, jobs)
		for i := range queue {
			switch id := first + i; {
			case i < turnover:
				queue[i] = runningJob(id, 0).with(cells{"State": "COMPLETED", "EndTime": at(60)})
			default:
				queue[i] = waitingJob(id).with(cells{"PriorityLong": strconv.Itoa(priority), "Name": "train-" + strconv.Itoa(id)})
			}
			queue[i]["UserName"] = "u" + strconv.Itoa((first+i)%500)
		}
		r.queueIs(queue...)
		first += turnover
		runtime.GC() // what made the listing is not allot's
		began := cpuTime()
		r.ok(r.poll(b.Context()))
		return (cpuTime() - began).Seconds()
	}
	initial := poll()
	var usual, reranked float64
	for b.Loop() {
		usual += poll()
		priority++
		reranked += poll()
	}
	b.ReportMetric(initial, "cpu-s/first")
	b.ReportMetric(usual/float64(b.N), "cpu-s/poll")
	b.ReportMetric(reranked/float64(b.N), "cpu-s/reranked")
}
