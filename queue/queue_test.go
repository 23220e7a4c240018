package queue

import (
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/store"
)

// fixture is a queue on a real database with one node, "n", whose agent the test plays.
// Tests run in a synctest bubble, so the clock moves only when they sleep.
type fixture struct {
	*Queue
	t   *testing.T
	dir string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withQueue(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, dir: t.TempDir()}
		f.open()
		defer func() { f.close() }()
		check(t, f.Change(t.Context(), func(_ *store.Tx, site *cluster.Site) (*cluster.Site, error) {
			site = site.Clone()
			site.Users["alice"], site.Nodes["n"] = cluster.User{Name: "alice"}, cluster.NodeConfig{Name: "n"}
			return site, nil
		}))
		f.connect()
		test(f)
	})
}

func (f *fixture) open() {
	s, err := store.Open(f.t.Context(), f.dir)
	check(f.t, err)
	log := slog.New(slog.DiscardHandler)
	f.Queue, err = Start(s, hub.New(log), time.Now, log)
	check(f.t, err)
}

func (f *fixture) close() {
	f.Close()
	check(f.t, f.store.Close())
}

func (f *fixture) connect(known ...cluster.AttemptID) {
	report := cluster.NodeReport{Epoch: "boot", Hardware: cluster.Hardware{Cores: 1, Mem: cluster.GiB}}
	check(f.t, nodeEvents{f.Queue}.NodeUp("n", report, known))
}

func (f *fixture) exit(attempt cluster.AttemptID, code int) {
	nodeEvents{f.Queue}.Finished("n", cluster.Outcome{Attempt: attempt, Cause: cluster.EndExited, ExitCode: &code, EndedAt: time.Now()})
}

func submission(edits ...func(*cluster.Submission)) cluster.Submission {
	s := cluster.Submission{User: "alice", Batch: cluster.Batch{Script: "#!/bin/sh\n"}, Spec: &cluster.JobSpec{
		Name: "job", Account: "general", Partitions: []cluster.PartitionName{"main"}, QOS: cluster.QOSNormal, TimeLimit: cluster.Day,
		Shape: cluster.Shape{MinNodes: 1, CoresPerTask: 1, Mem: cluster.MemRequest{Size: 1, Per: cluster.PerNode}},
	}}
	for _, edit := range edits {
		edit(&s)
	}
	return s
}

func afterOK(id cluster.JobID) func(*cluster.Submission) {
	return func(s *cluster.Submission) {
		s.Spec.Dependency.Conditions = []cluster.Condition{{Kind: cluster.AfterOK, On: id.Ref()}}
	}
}

func (f *fixture) submit(edits ...func(*cluster.Submission)) cluster.JobID {
	f.t.Helper()
	id, err := f.Submit(f.t.Context(), submission(edits...))
	check(f.t, err)
	return id
}

// expect checks a job's state on disk, once the loop has nothing left to do.
func (f *fixture) expect(id cluster.JobID, state cluster.JobState) cluster.Job {
	f.t.Helper()
	synctest.Wait()
	job, err := store.Read(f.t.Context(), f.store, func(r *store.Reader) (cluster.Job, error) { return r.Job(id.Ref()) })
	check(f.t, err)
	if job.State != state {
		f.t.Fatalf("job %d is %s, want %s (%s %s)", id, job.State, state, job.Note, f.Snapshot().Waits.Of(job).Reason)
	}
	return job
}

func TestARestartKeepsJobsAndNeverReusesAnID(t *testing.T) {
	withQueue(t, func(f *fixture) {
		done := f.submit()
		f.exit(1, 0)
		running, waiting := f.submit(), f.submit(afterOK(done))
		f.close()
		f.open()

		if snapshot := f.Snapshot(); snapshot.Running != 1 || snapshot.Pending != 1 {
			f.t.Errorf("%d running and %d pending after the restart", snapshot.Running, snapshot.Pending)
		}
		f.connect(2)
		f.exit(2, 3)
		if job := f.expect(running, cluster.Failed); *job.ExitCode != 3 || job.Attempts != 1 {
			f.t.Errorf("the adopted job ended as %+v", job)
		}
		f.expect(waiting, cluster.Running)
		if next := f.submit(); next != waiting+1 {
			f.t.Errorf("the next id is %d", next)
		}
	})
}

func TestTheLoopSleepsUntilTheNextDeadline(t *testing.T) {
	withQueue(t, func(f *fixture) {
		begin := time.Now().Add(time.Hour)
		id := f.submit(func(s *cluster.Submission) { s.Spec.Begin = begin })
		changed := f.Changed()
		time.Sleep(time.Hour - time.Second)
		f.expect(id, cluster.Pending)
		if changed != f.Changed() {
			f.t.Error("the loop committed with nothing to do")
		}
		<-changed
		if job := f.expect(id, cluster.Running); !job.StartedAt.Equal(begin) {
			f.t.Errorf("it started at %v, want %v", job.StartedAt, begin)
		}
	})
}

func TestARepeatedSubmissionIsOneJob(t *testing.T) {
	withQueue(t, func(f *fixture) {
		keyed := func(s *cluster.Submission) { s.Once.Key = "k" }
		first := f.submit(keyed)
		f.close()
		f.open()
		if again := f.submit(keyed); again != first {
			f.t.Errorf("the repeat made job %d", again)
		}
		_, err := f.Submit(f.t.Context(), submission(keyed, func(s *cluster.Submission) { s.Once.Fingerprint[0] = 1 }))
		if cluster.KindOf(err) != cluster.KindConflict {
			f.t.Errorf("another job under the same key gave %v", err)
		}
	})
}

func TestOneBatchKeepsItsEventsApart(t *testing.T) {
	withQueue(t, func(f *fixture) {
		first := f.submit()
		// Stall the loop, so that the next three events share a transaction.
		resume := make(chan struct{})
		nodeEvents{f.Queue}.post(func(*batch) error {
			<-resume
			return nil
		})
		synctest.Wait()
		f.exit(1, 0)
		results := make([]error, 2)
		for i, on := range []cluster.JobID{99, first} {
			go func() { _, results[i] = f.Submit(f.t.Context(), submission(afterOK(on))) }()
			synctest.Wait()
		}
		close(resume)

		f.expect(first+1, cluster.Running)
		if results[0] == nil || !strings.Contains(results[0].Error(), "99") || results[1] != nil {
			f.t.Errorf("want the dependency on job 99 alone refused: %v", results)
		}
	})
}

func TestMemoryNeverRunsAheadOfTheDisk(t *testing.T) {
	withQueue(t, func(f *fixture) {
		running := f.submit()
		db, err := sql.Open("sqlite3", filepath.Join(f.dir, store.FileName))
		check(f.t, err)
		defer db.Close()
		_, err = db.Exec("CREATE TRIGGER full BEFORE INSERT ON jobs BEGIN SELECT RAISE(ROLLBACK, 'disk is full'); END")
		check(f.t, err)

		_, err = f.Submit(f.t.Context(), submission())
		if cluster.KindOf(err) != cluster.KindUnavailable || !strings.Contains(err.Error(), "disk is full") {
			f.t.Fatalf("Submit gave %v", err)
		}
		f.exit(1, 0)
		f.expect(running, cluster.Running)
		if snapshot := f.Snapshot(); snapshot.Running != 1 || snapshot.Pending != 0 || f.Health() == nil {
			f.t.Errorf("after failed commits: %d running, %d pending, accepting %v", snapshot.Running, snapshot.Pending, f.Health() == nil)
		}

		_, err = db.Exec("DROP TRIGGER full")
		check(f.t, err)
		<-f.Changed() // it recovers by itself
		f.connect(1)
		f.exit(1, 0)
		f.expect(running, cluster.Completed)
		if next := f.submit(); next != running+1 || f.Health() != nil {
			f.t.Errorf("the next job is %d, accepting %v", next, f.Health() == nil)
		}
	})
}

func TestAFaultyChangeLeavesNoTrace(t *testing.T) {
	withQueue(t, func(f *fixture) {
		for kind, fail := range map[cluster.ErrorKind]func() error{
			cluster.KindInvalid:     func() error { return cluster.Invalidf("no") },
			cluster.KindUnavailable: func() error { panic("a bug") },
		} {
			err := f.Change(f.t.Context(), func(tx *store.Tx, _ *cluster.Site) (*cluster.Site, error) {
				check(f.t, tx.Audit(cluster.AuditEntry{At: time.Now(), Subject: "half done"}))
				return nil, fail()
			})
			trail, readErr := store.Read(f.t.Context(), f.store, func(r *store.Reader) ([]cluster.AuditEntry, error) { return r.AuditTrail("half done") })
			if check(f.t, readErr); cluster.KindOf(err) != kind || len(trail) > 0 {
				f.t.Errorf("Change gave %v and left %v", err, trail)
			}
		}
		f.connect()
		f.expect(f.submit(), cluster.Running)
	})
}

func TestExplainingAWaitWakesNobody(t *testing.T) {
	withQueue(t, func(f *fixture) {
		running, _, second := f.submit(), f.submit(), f.submit()
		synctest.Wait()
		changed := f.Changed()
		wait, err := f.Explain(f.t.Context(), second.Ref())
		if err != nil || wait.Place != 2 {
			t.Errorf("got %+v, %v", wait, err)
		}
		if _, err := f.Explain(f.t.Context(), running.Ref()); cluster.KindOf(err) != cluster.KindConflict {
			t.Errorf("a running job gave %v", err)
		}
		if synctest.Wait(); f.Changed() != changed {
			t.Error("it published a snapshot")
		}
	})
}

func TestAnExtensionOutlivesARestart(t *testing.T) {
	withQueue(t, func(f *fixture) {
		id, entry := f.submit(), cluster.AuditEntry{At: time.Now(), Action: cluster.AuditJobExtended}
		check(f.t, f.Extend(f.t.Context(), id.Ref(), 2*cluster.Day, entry))
		f.close()
		f.open()
		if err := f.Extend(f.t.Context(), id.Ref(), 2*cluster.Day, entry); err == nil || !strings.Contains(err.Error(), "already has a time limit of 2d") {
			t.Errorf("got %v", err)
		}
	})
}
