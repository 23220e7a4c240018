package trace

import (
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/history"
)

// SacctCommand writes a cluster's last year with every column that an import uses.
const SacctCommand = `SLURM_TIME_FORMAT=%FT%T%z sacct --allusers --duplicates \
  --parsable2 --noconvert --starttime now-365days \
  -o JobID,Cluster,User,Account,Partition,QOS,State \
  -o Submit,Start,End,ElapsedRaw,Timelimit,NodeList,ReqTRES \
  -o AllocTRES,TotalCPU,MaxRSS,ConsumedEnergyRaw,JobName \
  | gzip > history.psv.gz`

// The limits of one import.
const (
	maxSources = 100
	// hopelessRows unreadable ones, before any that can be read, mean that the whole file is of another form.
	hopelessRows = 1000
)

// Origin is what a file of history may not say of itself.
type Origin struct {
	Zone *time.Location // of times that have none
	// Source stands before any name of a cluster in the file.
	Source history.Source
}

// History reads the ended runs in sacct's output or in a trace, in constant memory.
type History struct {
	report  *history.Import
	next    func() (history.Run, error) // an error that names a line is of that row alone
	sources []history.Source
}

// OpenHistory finds out the format from the first lines. What is not a run, it counts or notes in report as it reads.
func OpenHistory(file io.Reader, origin Origin, report *history.Import) (*History, error) {
	in, err := openLines(file)
	if err != nil {
		return nil, err
	}
	h, swf := &History{report: report}, newSWFHeader()
	var others []string
	for len(others) < mostLinesAboveHeader {
		if err = in.advance(); err != nil {
			break
		}
		if jobs, err := recogniseTable(in); err != nil {
			return nil, err
		} else if jobs != nil {
			report.Format, h.next = string(jobs.Format), publishedRuns(jobs, origin, report)
			return h, nil
		}
		if table, isSacct := sacctTableAt(in); isSacct {
			report.Format = string(Sacct)
			h.next, err = sacctRuns(table, origin, report)
			return h, err
		}
		if swf.read(in.text) {
			continue
		}
		if swf.versioned || looksLikeSWF(in.text) {
			in.again, report.Format = true, string(SWF)
			h.next = swfRuns(in, swf, origin, report)
			return h, nil
		}
		others = append(others, in.text)
	}
	switch {
	case in.cut && len(others) == 0:
		return nil, notHistory([]string{in.scanner.Text()})
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(others) == 0:
		return nil, cluster.Invalidf("the file has no jobs")
	}
	return nil, notHistory(others)
}

var slurmSetting = cluster.Pattern(`(?i)^(# *slurm\.conf|(ClusterName|SlurmctldHost|NodeName|PartitionName)=|Cluster - )`)

// notHistory says what some first lines are instead.
func notHistory(first []string) error {
	has := func(test func(string) bool) bool { return slices.ContainsFunc(first, test) }
	switch {
	case has(func(line string) bool { return strings.HasPrefix(line, "---") && strings.Trim(line, "- ") == "" }):
		return cluster.Invalidf("this is sacct's output in fixed columns, which cuts long values short: run sacct again with `--parsable2`")
	case has(slurmSetting().MatchString):
		return cluster.Invalidf("this holds Slurm's settings and not its jobs: draft a site file from it")
	case strings.HasPrefix(first[0], "{"):
		return cluster.Invalidf("this is JSON: run sacct with `--parsable2` in place of `--json`")
	case has(func(line string) bool { return strings.Contains(strings.ToLower(line), "|share|") }):
		return cluster.Invalidf("this lists accounts and not jobs: give the output of `sacct`, or draft a site file from that of `sacctmgr dump`")
	case has(func(line string) bool { return strings.Count(line, "|") > 2 }):
		return cluster.Invalidf("no header row names the columns: run sacct with `--parsable2`, and without `--noheader`")
	}
	return cluster.Invalidf("this is not history that allot imports: give the output of `sacct --parsable2` with its header row, or SWF (18 numbers a line)")
}

// Next returns the next run in the file's order, or io.EOF. Any other error is the end of the file too.
func (h *History) Next() (history.Run, error) {
	for {
		run, err := h.next()
		if err == nil {
			return run, h.admit(run.Source)
		}
		bad, isRefusal := errors.AsType[*cluster.Error](err)
		if !isRefusal || bad.Line == 0 {
			return run, err
		}
		h.report.Refuse(cluster.Warning{Message: bad.Message, Line: bad.Line})
		if len(h.sources) == 0 && h.report.Unreadable >= hopelessRows {
			return run, io.EOF
		}
	}
}

func (h *History) admit(source history.Source) error {
	if !slices.Contains(h.sources, source) {
		if h.sources = append(h.sources, source); len(h.sources) > maxSources {
			return cluster.Errorf(cluster.KindTooLarge, "the file names over %d clusters: check its Cluster column", maxSources)
		}
	}
	return nil
}

// note tells the reader of a report something once.
func note(report *history.Import, sentence string) {
	if !slices.Contains(report.Notes, sentence) {
		report.Notes = append(report.Notes, sentence)
	}
}
