package trace

import (
	"cmp"
	"errors"
	"io"
	"reflect"
	"strings"

	"allot/cluster"
	"allot/cluster/history"
)

type sacctColumns struct {
	id, cluster, name, user, account, partition, qos, state column
	submit, start, end, elapsed, limit                      column
	nodes, nodeCount, cores, held, asked, gres, mem         column
	cpu, rss, energy                                        column
}

// sacctReader holds a run back until it has seen its steps, which sacct prints right below it.
type sacctReader struct {
	sacctColumns
	table  *sacctTable
	origin Origin
	report *history.Import
	last   *sacctRow
}

type rowKind int

const (
	endedRun rowKind = iota
	unfinishedRun
	step
)

// sacctRow is one row as it was read. A step's run has only its job's id.
type sacctRow struct {
	kind rowKind
	run  history.Run
	use  use
	// ofSteps is the sum of the steps below it.
	ofSteps use
	note    string
}

func sacctRuns(t *sacctTable, origin Origin, report *history.Import) (func() (history.Run, error), error) {
	s := &sacctReader{table: t, origin: origin, report: report, sacctColumns: sacctColumns{
		id: t.column("JobID", "JobIDRaw"), cluster: t.column("Cluster"), name: t.column("JobName"), user: t.column("User"), account: t.column("Account"),
		partition: t.column("Partition"), qos: t.column("QOS"), state: t.column("State"),
		submit: t.column("Submit"), start: t.column("Start"), end: t.column("End"), elapsed: t.column("ElapsedRaw", "Elapsed"), limit: t.column("TimelimitRaw", "Timelimit"),
		nodes: t.column("NodeList"), nodeCount: t.column("AllocNodes", "NNodes"), cores: t.column("AllocCPUS", "NCPUS"),
		held: t.column("AllocTRES"), asked: t.column("ReqTRES"), gres: t.column("AllocGRES"), mem: t.column("ReqMem"),
		cpu: t.column("TotalCPU"), rss: t.column("MaxRSS"), energy: t.column("ConsumedEnergyRaw", "ConsumedEnergy"),
	}}
	if missing := s.missing(); len(missing) > 0 {
		return nil, cluster.Invalidf("the header lacks %s: add that to sacct's `--format`", strings.Join(missing, "; ")).AtLine(t.in.number)
	}
	for _, c := range []column{s.user, s.account, s.partition} {
		if !c.present() {
			note(report, "The file has no column "+c.name+", so no job has one.")
		}
	}
	if !s.held.present() && !s.gres.present() && !s.asked.present() {
		note(report, "The file has no column AllocTRES, so no job has GPUs.")
	}
	return s.next, nil
}

func (c column) present() bool { return c.index >= 0 }

func (c sacctColumns) missing() (names []string) {
	for _, needed := range []column{c.id, c.state, c.submit} {
		if !needed.present() {
			names = append(names, needed.name)
		}
	}
	var times []string
	for _, t := range []column{c.start, c.end, {"Elapsed", c.elapsed.index}} {
		if !t.present() {
			times = append(times, t.name)
		}
	}
	switch len(times) {
	case 2:
		names = append(names, strings.Join(times, " or "))
	case 3:
		names = append(names, "two of Start, End and Elapsed")
	}
	if !c.cores.present() && !c.held.present() {
		names = append(names, "AllocTRES or AllocCPUS")
	}
	return names
}

func (s *sacctReader) next() (history.Run, error) {
	for {
		read, err := s.nextRow()
		switch {
		case errors.Is(err, io.EOF) && s.last != nil:
			return s.release(nil), nil
		case err != nil:
			return history.Run{}, err
		case read.kind == step:
			if s.report.Steps++; s.last != nil && s.last.run.Job == read.run.Job {
				s.last.ofSteps = s.last.ofSteps.plus(read.use)
			}
			continue
		case read.kind == unfinishedRun:
			s.report.Unfinished++
			read = nil
		}
		if s.last != nil {
			return s.release(read), nil
		}
		s.last = read
	}
}

// release returns the run that was held back, and holds another.
func (s *sacctReader) release(next *sacctRow) history.Run {
	done := s.last
	if s.last = next; done.note != "" {
		note(s.report, done.note)
	}
	if done.run.Measured = done.use.or(done.ofSteps).measured(done.run.Elapsed); done.run.Measured.Joules != nil {
		note(s.report, "Slurm counts a node's whole energy for each job on it, so jobs that shared a node have too much.")
	}
	return done.run
}

func (s *sacctReader) nextRow() (*sacctRow, error) {
	r, err := s.table.next()
	if err != nil {
		return nil, err
	}
	if len(r.cells) <= len(s.table.names) {
		return s.read(r), r.err
	}
	// A cell holds the delimiter. The row is taken if every way to read it that makes sense gives the same job.
	var chosen *sacctRow
	for _, cells := range s.table.readings(r) {
		tried := &row{line: r.line, cells: cells}
		read := s.read(tried)
		if tried.err != nil {
			continue
		}
		if chosen = cmp.Or(chosen, read); !chosen.sameButForName(*read) {
			return nil, cluster.Invalidf("a cell holds %q, and it is unclear which: run sacct with another `--delimiter`", s.table.delimiter).AtLine(r.line)
		}
	}
	if chosen == nil {
		return nil, s.table.miscounted(r)
	}
	return chosen, nil
}

func (a *sacctRow) sameButForName(b sacctRow) bool {
	b.run.Name = a.run.Name
	return reflect.DeepEqual(*a, b)
}

// jobID is a job, an array's task or its tasks that never started, or a part of a heterogeneous job.
var jobID = cluster.Pattern(`^\d{1,19}(_\d{1,10}|_\[[\d,:%.-]{1,1000}\]?|\+\d{1,10})?$`)

const maxJobNameRunes = 200

func (s *sacctReader) read(r *row) *sacctRow {
	job, isStep := s.jobOf(r)
	state := r.state(s.state)
	read := &sacctRow{run: history.Run{Job: job}, use: use{r.cpuSeconds(s.cpu), r.memoryUsed(s.rss), r.joules(s.energy)}}
	if isStep {
		read.kind = step
		return read
	}
	if !state.Ended() || isNoTime(r.text(s.end)) {
		read.kind = unfinishedRun
		return read
	}
	partition, _, _ := strings.Cut(r.label(s.partition), ",") // one that never started has all that it asked for
	name := []rune(r.text(s.name))
	read.note = state.note
	read.run = history.Run{
		Source: s.sourceOf(r), Job: job, Name: string(name[:min(len(name), maxJobNameRunes)]), State: state.JobState,
		User: cluster.Fold[cluster.UserName](r.label(s.user)), Account: cluster.Fold[cluster.Account](r.label(s.account)),
		Partition: cluster.PartitionName(partition), QOS: cluster.QOSName(r.label(s.qos)), TimeLimit: r.timeLimit(s.limit),
	}
	s.readTimes(r, &read.run)
	s.readResources(r, &read.run)
	return read
}

func (s *sacctReader) jobOf(r *row) (job string, isStep bool) {
	job, stepName, isStep := strings.Cut(r.text(s.id), ".")
	if strings.Contains(job, "[") { // a long range is cut short with dots
		job, isStep = r.text(s.id), false
	}
	if !jobID().MatchString(job) || strings.Contains(strings.ToUpper(stepName), "E+") {
		r.refuse(s.id, "a job's id looks like 12, 12_3 or 12+1")
	}
	// A data frame makes 12.0 of 12. A step has no user.
	if stepName == "0" && r.text(s.user) != "" && (s.last == nil || s.last.run.Job != job) {
		return job, false
	}
	return job, isStep
}

func (s *sacctReader) sourceOf(r *row) history.Source {
	return cmp.Or(s.origin.Source, cluster.Fold[history.Source](r.label(s.cluster)), history.UnnamedSlurm)
}

func (s *sacctReader) readResources(r *row, run *history.Run) {
	held := r.resources(s.held)
	if r.text(s.held) == "" {
		held = r.resources(s.asked)
	}
	if held.gpus == 0 && s.gres.present() {
		held.gpus, held.model = gresGPUs(r.text(s.gres))
	}
	if run.Started() {
		run.Nodes = r.nodeList(s.nodes)
	}
	run.Cores = r.amountOr(s.cores, held.cores)
	run.NodeCount = cmp.Or(len(run.Nodes), r.amountOr(s.nodeCount, held.nodes))
	if run.Mem, run.GPUs, run.GPUModel = held.mem, held.gpus, held.model; run.Mem == 0 {
		run.Mem = r.memoryAsked(s.mem, run.Cores, run.NodeCount)
	}
}
