package portal

import (
	"context"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/logsearch"
	"allot/store"
)

// One audit entry covers a reader's visits to a job for this long, since an open log is read twice a second.
const readAuditWindow = time.Hour

// Stream is one of a job's two outputs.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// JobFiles is where a job runs and writes. The paths are patterns until the job starts.
type JobFiles struct {
	WorkDir string
	Stdout  string
	Stderr  string // empty if it goes to Stdout
}

func filesOf(view JobView, batch cluster.Batch) JobFiles {
	attempt, started := view.LastAttempt()
	if !started {
		return JobFiles{WorkDir: batch.WorkDir, Stdout: batch.Stdout, Stderr: batch.Stderr}
	}
	names := cluster.OutputNamesOf(view.Job, attempt.BatchNode())
	files := JobFiles{batch.WorkDir, cluster.OutputPath(batch.Stdout, batch.WorkDir, names), cluster.OutputPath(batch.Stderr, batch.WorkDir, names)}
	if files.Stderr == files.Stdout {
		files.Stderr = ""
	}
	return files
}

// Files returns where a job runs and writes.
func (p *Portal) Files(ctx context.Context, actor Actor, ref cluster.JobRef) (JobFiles, error) {
	view, batch, err := p.contents(ctx, actor, ref, (*store.Reader).BatchSettings)
	if err != nil {
		return JobFiles{}, err
	}
	return filesOf(view, batch), nil
}

// Script returns a job's script. Techstaff's reading of someone else's is audited.
func (p *Portal) Script(ctx context.Context, actor Actor, ref cluster.JobRef) (string, error) {
	view, batch, err := p.contents(ctx, actor, ref, keptBatch)
	if err != nil {
		return "", err
	}
	return batch.Script, p.auditRead(ctx, actor, view.Job)
}

// LogPage is part of a job's output.
type LogPage struct {
	cluster.LogChunk
	// Attempt is the number of the attempt that it was read for, or 0 if the job has not started.
	Attempt int
	// Final says that the job had ended before this read, so the file will not grow.
	Final bool
}

// Log reads a job's output through its node's agent. A negative offset counts from the
// end. Before the job has opened the file, the page is empty. It is audited like Script.
func (p *Portal) Log(ctx context.Context, actor Actor, ref cluster.JobRef, stream Stream, offset int64, limit int) (LogPage, error) {
	out, err := p.outputOf(ctx, actor, ref, stream)
	page := LogPage{Attempt: out.attempt, Final: out.final}
	if err != nil || out.attempt == 0 {
		return page, err
	}
	page.LogChunk, err = p.backend.ReadLog(ctx, out.node, cluster.LogRead{Path: out.path, Offset: offset, Limit: limit, UnixAccount: out.unixAccount})
	return page, out.unlessUnopened(err)
}

// SearchLog searches a job's output for a few seconds at most, and says where to go on. It is audited like Script.
func (p *Portal) SearchLog(ctx context.Context, actor Actor, ref cluster.JobRef, stream Stream, query cluster.LogQuery) (cluster.LogMatches, error) {
	out, err := p.outputOf(ctx, actor, ref, stream)
	if err == nil {
		err = logsearch.Check(query)
	}
	if err != nil {
		return cluster.LogMatches{}, err
	}
	if out.attempt == 0 {
		return cluster.LogMatches{}, cluster.Conflictf("job %s has not started, so it has no output to search", ref)
	}
	found, err := p.backend.SearchLog(ctx, out.node, cluster.LogSearch{LogQuery: query, Path: out.path, UnixAccount: out.unixAccount})
	return found, out.unlessUnopened(err)
}

// output is where one of a job's streams is to be read.
type output struct {
	attempt           int // 0 if the job has not started
	final             bool
	node              cluster.NodeName
	path, unixAccount string
}

// unlessUnopened drops the error of a file that a running job has yet to make.
func (o output) unlessUnopened(err error) error {
	if cluster.KindOf(err) == cluster.KindNotFound && !o.final {
		return nil
	}
	return err
}

func (p *Portal) outputOf(ctx context.Context, actor Actor, ref cluster.JobRef, stream Stream) (output, error) {
	view, batch, err := p.contents(ctx, actor, ref, (*store.Reader).BatchSettings)
	if err != nil {
		return output{}, err
	}
	if view.Job.Array != nil {
		return output{}, cluster.Invalidf("job %s is an array, and each task has its own output: name one, such as %s_%d", ref, ref, view.Job.Spec.Array.Tasks[0].First)
	}
	out := output{final: view.Job.State.Ended()}
	attempt, started := view.LastAttempt()
	if !started {
		return out, nil
	}
	if out.final && attempt.State == cluster.Failed && attempt.ExitCode == nil {
		// It never opened the file, so whatever is at that path is not its output.
		return out, cluster.NotFoundf("job %s wrote no output. %s", ref, attempt.Note)
	}
	if err := p.auditRead(ctx, actor, view.Job); err != nil {
		return out, err
	}
	files := filesOf(view, batch)
	out.attempt, out.node, out.path, out.unixAccount = attempt.Number, attempt.BatchNode(), files.Stdout, p.site().Users[view.Job.User].UnixAccount
	if stream == Stderr && files.Stderr != "" {
		out.path = files.Stderr
	}
	return out, nil
}

func (p *Portal) contents(ctx context.Context, actor Actor, ref cluster.JobRef, read func(*store.Reader, cluster.Job) (cluster.Batch, error)) (JobView, cluster.Batch, error) {
	view, err := p.Job(ctx, actor, ref)
	if err == nil {
		err = p.authorize(actor, ViewJobContents, scopeOfJob(view.Job))
	}
	if err != nil {
		return JobView{}, cluster.Batch{}, err
	}
	batch, err := store.Read(ctx, p.store, func(r *store.Reader) (cluster.Batch, error) { return read(r, view.Job) })
	return view, batch, err
}

func (p *Portal) auditRead(ctx context.Context, actor Actor, job cluster.Job) error {
	if actor.Name == job.User {
		return nil
	}
	entry := p.entry(actor, cluster.AuditJobRead, jobSubject(job))
	trail, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.AuditEntry, error) { return r.AuditTrail(entry.Subject) })
	if err != nil || slices.ContainsFunc(trail, func(old cluster.AuditEntry) bool {
		return old.Action == entry.Action && old.Actor == entry.Actor && entry.At.Sub(old.At) < readAuditWindow
	}) {
		return err
	}
	return p.store.Write(ctx, func(tx *store.Tx) error { return tx.Audit(entry) })
}
