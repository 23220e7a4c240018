package portal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"allot/cluster"
	"allot/cluster/history"
	"allot/cluster/trace"
	"allot/store"
)

// importRun is an import that is under way. One goroutine reads the file while another writes what it has read.
type importRun struct {
	*Portal
	actor  Actor
	file   HistoryFile
	read   int64          // bytes, which only the reader touches
	report history.Import // which only the writer touches
}

// importBatch is some runs, with all that the reader had seen by their end.
type importBatch struct {
	runs  []history.Run
	seen  history.Import
	bytes int64
}

// Read counts what it reads of the file.
func (i *importRun) Read(buffer []byte) (int, error) {
	n, err := i.file.Body.Read(buffer)
	i.read += int64(n)
	return n, err
}

func (i *importRun) copyAll(ctx context.Context, origin trace.Origin) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	batches := make(chan importBatch, 1)
	var writer sync.WaitGroup
	writer.Go(func() {
		for batch := range batches {
			if err := i.save(ctx, batch); err != nil {
				stop(err)
			}
		}
	})
	err := i.readAll(ctx, origin, batches)
	writer.Wait()
	if err = cmp.Or(err, context.Cause(ctx)); err == nil && i.report.ID == 0 {
		return nothingToImport(i.report)
	}
	return err
}

func (i *importRun) readAll(ctx context.Context, origin trace.Origin, batches chan<- importBatch) error {
	defer close(batches)
	var seen history.Import
	in, err := trace.OpenHistory(i, origin, &seen)
	for err == nil && ctx.Err() == nil {
		runs := make([]history.Run, 0, importedAtOnce)
		for len(runs) < importedAtOnce && err == nil {
			var run history.Run
			if run, err = in.Next(); err == nil {
				runs = append(runs, run)
			}
		}
		batches <- importBatch{runs, seen, i.read}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func nothingToImport(report history.Import) error {
	switch {
	case len(report.Problems) > 0:
		return cluster.Invalidf("no job in the file could be read. The first fault is at %s", report.Problems[0])
	case report.Unfinished > 0:
		return cluster.Invalidf("none of the file's jobs has ended, so there is nothing to import")
	case report.Steps > 0:
		return cluster.Invalidf("the file has only steps, and not their jobs")
	}
	return errNoJobs
}

var errNoJobs = cluster.Invalidf("the file has no jobs")

// begin records the import once it has something to add, so that a file which is refused leaves nothing behind.
func (i *importRun) begin(ctx context.Context, source history.Source) error {
	if err := i.checkZone(ctx, source); err != nil {
		return err
	}
	if err := i.purge(ctx); err != nil { // a removal that the server's end cut short
		return err
	}
	begun := i.report
	err := i.recordLive(ctx, func(tx *store.Tx) error {
		if err := tx.AddImport(&begun); err != nil {
			return err
		}
		i.importing.current.Store(&importProgress{id: begun.ID, percent: -1})
		entry := i.entry(i.actor, AuditImported, "import "+begun.ID.String())
		entry.After = begun.File
		return tx.Audit(entry)
	})
	if err == nil {
		i.report = begun
	}
	return err
}

// checkZone refuses to read the same clocks in two zones, since a job in both files would then count twice.
func (i *importRun) checkZone(ctx context.Context, source history.Source) error {
	if i.report.Zone == "" {
		return nil
	}
	others, err := store.Read(ctx, i.store, func(r *store.Reader) ([]history.Import, error) { return r.ImportsNotIn(i.report.Zone) })
	for _, other := range others {
		if source == history.UnnamedSlurm || slices.Contains(other.Sources, source) || slices.Contains(other.Sources, history.UnnamedSlurm) {
			return cluster.Conflictf("import %d read this cluster's times in %s, so in %s a job that is in both would count twice: give the same zone, remove that import, or name each cluster",
				other.ID, other.Zone, i.report.Zone).InField("time_zone")
		}
	}
	return err
}

func (i *importRun) save(ctx context.Context, batch importBatch) error {
	r, seen := &i.report, batch.seen
	r.Format, r.Zone, r.Notes, r.Problems = seen.Format, seen.Zone, seen.Notes, seen.Problems
	if r.Steps, r.Unfinished, r.Unreadable = seen.Steps, seen.Unfinished, seen.Unreadable; len(batch.runs) == 0 {
		return nil
	}
	if i.report.ID == 0 {
		if err := i.begin(ctx, batch.runs[0].Source); err != nil {
			return err
		}
	}
	saved := i.report // it must not count runs that a failed transaction takes back
	if err := i.store.Write(ctx, func(tx *store.Tx) error { return tx.AddImportedRuns(&saved, batch.runs) }); err != nil {
		return err
	}
	if i.report = saved; i.file.Bytes > 0 {
		i.importing.current.Store(&importProgress{saved.ID, int(min(100*batch.bytes/i.file.Bytes, 99))})
	}
	return nil
}

// finish records the end, and words a failure so that it says what was kept.
func (i *importRun) finish(ctx context.Context, failure error) error {
	refusal, isRefusal := errors.AsType[*cluster.Error](failure)
	if i.report.EndedAt = i.now(); failure != nil {
		if i.report.Failure = "the file stopped arriving before its end"; isRefusal {
			i.report.Failure = refusal.Error()
		}
		failure = cluster.Errorf(cmp.Or(cluster.KindOf(failure), cluster.KindInvalid), "import %d stopped: %s. The %s that it had added stay, and another import adds only the rest",
			i.report.ID, i.report.Failure, cluster.Count(i.report.Added, "run"))
	}
	return cmp.Or(failure, i.recordLive(ctx, func(tx *store.Tx) error { return tx.AddImportedRuns(&i.report, nil) }))
}
