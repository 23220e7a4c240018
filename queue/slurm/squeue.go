package slurm

import (
	"context"
	"fmt"
	"hash/maphash"

	"allot/cluster"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/policy"
)

// listedFields is in the order that listedRow reads them. None changes by the second, so most lines are the same in each poll.
var listedFields = []string{
	"JobID", "ArrayJobID", "ArrayTaskID", "Command", "UserName", "Account", "QOS", "Partition", "Reservation", "Name", "tres-alloc", "NumTasks",
	"TimeLimit", "State", "Reason", "PriorityLong", "RestartCnt", "exit_code", "NodeList", "BatchHost",
	"SubmitTime", "EligibleTime", "StartTime", "EndTime", "WorkDir", "STDOUT", "STDERR", "Requeue",
}

func listedRow(cells []string) (*row, error) {
	next := func() (cell string) {
		cell, cells = cells[0], cells[1:]
		return cell
	}
	r := &row{listed: true, id: cluster.JobID(number(next())), array: cluster.JobID(number(next()))}
	if r.setTasks(next()); r.tasks == nil {
		r.array = 0
	}
	r.token, r.user = handover.TokenIn(next()), text(next())
	r.terms = policy.Terms{Account: text(next()), QOS: text(next()), Partition: text(next()), Reservation: text(next())}
	r.name, r.held, r.ranks, r.limit = text(next()), holdingOf(next()), number(next()), timeLimit(next())
	r.state, r.reason, r.priority, r.restarts, r.exit = state(text(next())), text(next()), number(next()), number(next()), exitCode(next())
	r.nodes, r.batchOn = text(next()), cluster.NodeName(text(next()))
	r.submit, r.eligible, r.start, r.end = instant(next()), instant(next()), instant(next()), instant(next())
	r.workDir, r.stdout, r.stderr, r.noRequeue = text(next()), text(next()), text(next()), next() == "0"
	if r.id <= 0 || r.submit.IsZero() || r.user == "" {
		return nil, fmt.Errorf("job %d lacks its id, user or time of submission", r.id)
	}
	return r, nil
}

// listJobs returns every job that Slurm's controller holds, those that have just ended too.
func (b *Backend) listJobs(ctx context.Context) (string, error) {
	// The format goes by the environment, which other accounts cannot read, so the delimiter stays unknown.
	return b.runner.With("SQUEUE_FORMAT2="+formatOf(listedFields, b.delimiter)).Run(ctx, "squeue", "--all", "--local", "--noheader", "--noconvert", "--states=all", "--sort=i")
}

// line is one of squeue's, known by its hash.
type line struct {
	sum uint64
	row *row
}

// changedLines notes that the jobs of unchanged lines are still listed, and reads the others.
func (m *mirror) changedLines(output, delimiter string, poll pollNumber) (changed []line, err error) {
	err = eachRecord(output, delimiter, len(listedFields), func(record string, cells []string) error {
		sum := maphash.String(m.seed, record)
		if known := m.lines[sum]; known != nil {
			known.listIn(poll)
			return nil
		}
		r, err := listedRow(cells)
		changed = append(changed, line{sum, r})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read squeue's answer: %w", err)
	}
	return changed, nil
}

// knownLine is a line that has been applied.
type knownLine struct {
	job      *followed // nil if it ended before allot began to follow Slurm
	listedIn pollNumber
	// waiting is set if the line stands for an array's waiting tasks.
	waiting cluster.TaskSet
}

func (l *knownLine) listIn(poll pollNumber) {
	if l.listedIn = poll; l.job == nil {
		return
	}
	l.job.listedIn = poll
	if l.job.parent != nil {
		l.job.parent.listedIn = poll
	}
}
