package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
)

// accountedFields is in the order that accountedRow reads them.
var accountedFields = []string{
	"JobIDRaw", "JobID", "SubmitLine", "User", "Account", "QOS", "Partition", "Reservation", "JobName", "AllocTRES", "ReqTRES", "Timelimit",
	"State", "ExitCode", "NodeList", "Submit", "Eligible", "Start", "End", "Suspended", "WorkDir",
}

// endStates makes sacct choose runs by their end, and so leave out all that still waits.
const endStates = "BF,CA,CD,DL,F,NF,OOM,PR,RQ,TO"

func accountedRow(cells []string) *row {
	next := func() (cell string) {
		cell, cells = cells[0], cells[1:]
		return cell
	}
	r := &row{id: cluster.JobID(number(next()))}
	if array, tasks, isTask := strings.Cut(next(), "_"); isTask {
		if r.setTasks(tasks); r.tasks != nil {
			r.array = cluster.JobID(number(array))
		}
	}
	r.token, r.user = handover.TokenIn(next()), text(next())
	r.terms = policy.Terms{Account: text(next()), QOS: text(next()), Partition: text(next()), Reservation: text(next())}
	r.name, r.held, r.limit = text(next()), holdingOf(cmp.Or(next(), next())), tool.Span(next())
	word, _, _ := strings.Cut(next(), " ") // "CANCELLED by 1002"
	r.state, r.exit, r.nodes = state(text(word)), exitCode(next()), text(next())
	r.submit, r.eligible, r.start, r.end = instant(next()), instant(next()), instant(next()), instant(next())
	if suspended := tool.Span(next()); suspended != cluster.Unlimited && r.ran() && !r.end.IsZero() { // which is not charged
		r.end = cluster.Later(r.start, r.end.Add(-suspended.Duration()))
	}
	r.workDir = text(next())
	return r
}

// account returns the runs that have ended, of those that some options choose, in the order of their ends.
func (b *Backend) account(ctx context.Context, choice ...string) (runs []*row, err error) {
	delimiter := newDelimiter()
	output, err := b.options.Runner.Run(ctx, "sacct", append(choice, "--allusers", "--local", "--allocations", "--duplicates", "--noheader", "--noconvert",
		"--parsable", "--delimiter="+delimiter, "--format="+strings.Join(accountedFields, ","))...)
	if err != nil {
		return nil, err
	}
	err = eachRecord(output, delimiter, len(accountedFields), func(_ string, cells []string) error {
		if r := accountedRow(cells); r.id > 0 && r.user != "" && r.runState().Ended() && !r.end.IsZero() {
			runs = append(runs, r)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read sacct's answer: %w", err)
	}
	slices.SortStableFunc(runs, func(a, b *row) int { return cmp.Or(a.end.Compare(b.end), a.submit.Compare(b.submit)) })
	return runs, nil
}

func (b *Backend) runsEndedIn(ctx context.Context, period cluster.Period) ([]*row, error) {
	return b.account(ctx, "--state="+endStates, "--starttime="+tool.Instant(period.From), "--endtime="+tool.Instant(period.Until))
}
