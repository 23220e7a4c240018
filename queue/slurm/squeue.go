package slurm

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
)

// listedFields is in the order that listedRow reads them. None changes by the second, so most lines are the same in each poll.
var listedFields = []string{
	"JobID", "ArrayJobID", "ArrayTaskID", "Command", "UserName", "Account", "QOS", "Partition", "Reservation", "Name", "tres-alloc", "NumTasks",
	"TimeLimit", "State", "RestartCnt", "exit_code", "NodeList", "BatchHost", "SubmitTime", "EligibleTime", "WorkDir", "STDOUT", "STDERR", "Requeue",
	"Nice", "Dependency",
	"Reason", "PriorityLong", "StartTime", "EndTime",
}

// rankFields is how many of the last fields Slurm changes for all waiting jobs at once, whenever it ranks them.
const rankFields = 4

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
	r.name, r.held, r.ranks, r.limit = text(next()), holdingOf(next()), number(next()), tool.Span(next())
	r.state, r.restarts, r.exit = state(text(next())), number(next()), exitCode(next())
	r.nodes, r.batchOn, r.submit, r.eligible = text(next()), cluster.NodeName(text(next())), instant(next()), instant(next())
	r.workDir, r.stdout, r.stderr, r.noRequeue = text(next()), text(next()), text(next()), next() == "0"
	r.nice, r.dependency = number(next()), dependencyOf(text(next()))
	r.reason, r.priority, r.start, r.end = text(next()), number(next()), instant(next()), instant(next())
	if r.id <= 0 || r.submit.IsZero() || r.user == "" {
		return nil, fmt.Errorf("job %d lacks its id, user or time of submission", r.id)
	}
	return r, nil
}

// listJobs returns every job that Slurm's controller holds, those that have just ended too.
func (b *Backend) listJobs(ctx context.Context) (string, error) {
	// The format goes by the environment, which other accounts cannot read, so the delimiter stays unknown.
	// The other variable keeps 22.05 from folding a held task into its array's line. Later releases lack its option.
	runner := b.options.Runner.With("SQUEUE_FORMAT2="+formatOf(listedFields, b.delimiter), "SQUEUE_ARRAY_UNIQUE=1").Expecting(b.listingBytes)
	options := []string{"--all", "--local", "--noheader", "--noconvert", "--states=all", "--sort=i"}
	output, err := runner.Run(ctx, "squeue", options...)
	if b.listingBytes = len(output); err != nil {
		return output, err
	}
	return unfoldHolds(output, b.delimiter, func(arrays []string) (string, error) {
		return runner.Expecting(0).Run(ctx, "squeue", append(options, "--array", "--jobs="+strings.Join(arrays, ","))...)
	})
}

// line is one of squeue's, known by the hash of all but its rank.
type line struct {
	sum          uint64
	record, rank string
	row          *row // once it has been read
}

func linesOf(output, delimiter string, seed maphash.Seed) ([]line, error) {
	lines := make([]line, 0, strings.Count(output, "\n"))
	err := eachRecord(output, delimiter, len(listedFields), func(record string, cells []string) error {
		end := len(record)
		for _, cell := range cells[len(cells)-rankFields:] {
			end -= len(cell) + len(delimiter)
		}
		lines = append(lines, line{sum: maphash.String(seed, record[:end]), record: record, rank: record[end:]})
		return nil
	})
	return lines, err
}

func readLines(lines []line, delimiter string) (err error) {
	for i := 0; i < len(lines) && err == nil; i++ {
		err = eachRecord(lines[i].record, delimiter, len(listedFields), func(_ string, cells []string) (err error) {
			lines[i].row, err = listedRow(cells)
			return err
		})
	}
	return err
}

// dropKnown notes that the jobs of some lines are still listed, and returns the lines that say something new.
func (m *mirror) dropKnown(lines []line, delimiter string, poll pollNumber) []line {
	return slices.DeleteFunc(lines, func(l line) bool {
		known := m.lines[l.sum]
		if known == nil || known.rank != l.rank && !m.rerank(known, l.rank, delimiter) {
			return false
		}
		known.listIn(poll)
		return true
	})
}

// rerank takes in a waiting job's new reason, priority and expected start, which are not stored. It leaves a hold to applyLine.
func (m *mirror) rerank(known *knownLine, rank, delimiter string) bool {
	if !known.pending || known.job.wait == nil || known.job.wait.priority == 0 {
		return false
	}
	rank = strings.Clone(rank)
	w := *known.job.wait
	reason, rest, _ := strings.Cut(rank, delimiter)
	priority, rest, _ := strings.Cut(rest, delimiter)
	start, _, _ := strings.Cut(rest, delimiter)
	if w.reason, w.priority, w.start = reason, number(priority), instant(start); w.priority == 0 {
		return false
	}
	known.rank = rank
	m.setWait(known.job, &w)
	return true
}

// knownLine is a line that has been applied.
type knownLine struct {
	job      *followed // nil if it ended before allot began to follow Slurm
	listedIn pollNumber
	rank     string
	pending  bool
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
