package policy

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"allot/cluster"
	"allot/queue/slurm/tool"
	"allot/store"
)

// historyColumns are those that an import reads. The name comes last, since it may hold the delimiter.
const historyColumns = "JobID,End,Cluster,User,Account,Partition,QOS,State,Submit,Start,ElapsedRaw,Timelimit,NodeList,ReqTRES,AllocTRES,TotalCPU,MaxRSS,ConsumedEnergyRaw,JobName"

// A week of a large cluster's jobs fits in memory, and within the ranges that slurmdbd allows.
const (
	historyWindow  = 7 * 24 * time.Hour
	historyTimeout = 10 * time.Minute
)

// History returns sacct's table of the runs that ended from some time on, as an import takes it. The caller closes it.
// It ends where the back end's own records begin, so that no run counts twice.
func (r *Reconciler) History(ctx context.Context, from time.Time) (io.ReadCloser, error) {
	until, err := store.Read(ctx, r.store, (*store.Reader).SlurmFollowedSince)
	if err != nil {
		return nil, err
	}
	return r.runsEndedIn(ctx, cluster.Period{From: from.Truncate(time.Second), Until: until}), nil
}

func (r *Reconciler) runsEndedIn(ctx context.Context, period cluster.Period) io.ReadCloser {
	runner := r.runner
	runner.Timeout = historyTimeout
	reader, writer := io.Pipe()
	go func() {
		_, err := io.WriteString(writer, strings.ReplaceAll(historyColumns, ",", "|")+"\n")
		for from := period.From; err == nil && from.Before(period.Until); from = from.Add(historyWindow) {
			until := from.Add(min(historyWindow, period.Until.Sub(from)))
			var table string
			// sacct leaves out a run that ended in the very second at which its range starts.
			table, err = runner.Run(ctx, "sacct", "--allusers", "--duplicates", "--parsable2", "--noheader", "--noconvert",
				"--starttime="+tool.Instant(from.Add(-time.Second)), "--endtime="+tool.Instant(until.Add(time.Second)), "--format="+historyColumns)
			if err == nil {
				_, err = io.WriteString(writer, endedWithin(table, from, until))
			}
		}
		writer.CloseWithError(err)
	}()
	return reader
}

// endedWithin keeps the runs that ended in a period, each with the steps below it. sacct also gives those that only ran in it.
func endedWithin(table string, from, until time.Time) string {
	var kept strings.Builder
	keep := false
	for line := range strings.Lines(table) {
		if cells := strings.SplitN(line, "|", 3); len(cells) == 3 && !strings.Contains(cells[0], ".") {
			ended, err := strconv.ParseInt(cells[1], 10, 64)
			keep = err == nil && ended >= from.Unix() && ended < until.Unix()
		}
		if keep {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
