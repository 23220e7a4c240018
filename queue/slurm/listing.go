package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"allot/cluster"
)

// applyListing takes in squeue's answer, in commits so short that other writers hardly wait.
func (b *Backend) applyListing(ctx context.Context, said answers) error {
	lines, err := linesOf(said.jobs, b.delimiter, b.seed)
	listed := len(lines)
	var from *mirror
	if err == nil {
		from = b.look(func(m *mirror) { lines = m.dropKnown(lines, b.delimiter, said.poll) })
		err = readLines(lines, b.delimiter)
	}
	if err != nil {
		return fmt.Errorf("cannot read squeue's answer: %w", err)
	}
	var started []*row
	b.look(func(m *mirror) { started = m.unplaced(lines) })
	if b.hasStrangers(rowsOf(lines)) {
		b.briefly(func() { b.introduce(ctx) })
	}
	b.findPlacements(ctx, started, listed)
	// A mirror that was read afresh in between knows none of the unchanged lines, and would take their jobs as gone.
	whole := func(apply func(*batch) error) error {
		return b.commit(func(c *batch) error {
			if c.mirror != from {
				return refusal{errors.New("the database could not be written")}
			}
			return apply(c)
		})
	}
	for some := range slices.Chunk(lines, rowsPerCommit) {
		if err := cmp.Or(ctx.Err(), whole(func(c *batch) error { return c.applyLines(some, said.poll) })); err != nil {
			return err
		}
	}
	return whole(func(c *batch) error {
		c.wake = !b.hasPolled.Swap(true)
		return c.endPoll(said)
	})
}

func rowsOf(lines []line) []*row {
	rows := make([]*row, len(lines))
	for i, l := range lines {
		rows[i] = l.row
	}
	return rows
}

func (b *batch) applyLines(lines []line, poll pollNumber) error {
	b.quiet = true
	err := b.meetUsers(slices.DeleteFunc(rowsOf(lines), b.isHistory))
	for i := 0; i < len(lines) && err == nil; i++ {
		err = b.applyLine(lines[i], poll)
	}
	return err
}

// unplaced returns the runs that are new, and whose place on their nodes is not plain.
func (m *mirror) unplaced(lines []line) (started []*row) {
	for _, l := range lines {
		r := l.row
		if r.runState() != cluster.Running || r.held.nodes == 1 && r.held.gpus == 0 {
			continue
		}
		f := m.jobs[r.topID()]
		if f != nil && f.array != nil && r.array != 0 {
			f = f.array.tasks[r.tasks[0].First]
		}
		if f == nil || !f.StartedAt.Equal(r.start) {
			started = append(started, r)
		}
	}
	return started
}

// heardEvery is how often the time of Slurm's last answer is written down, for pages to show after a restart.
const heardEvery = time.Minute

func (b *batch) endPoll(said answers) error {
	if err := cmp.Or(b.endListing(said.poll, said.askedAt), b.followBookings(said.bookings)); err != nil {
		return err
	}
	before := b.Heard
	if b.Heard = said.askedAt; before.Truncate(heardEvery).Equal(b.Heard.Truncate(heardEvery)) {
		return nil
	}
	return b.tx.SaveSlurmLink(b.SlurmLink)
}
