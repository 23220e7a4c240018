package policy

import (
	"cmp"
	"context"
	"slices"

	"allot/cluster"
	"allot/queue/slurm/tool"
	"allot/store"
)

// failure is why Slurm refused some commands.
type failure struct {
	commands []string
	why      string
	// futile says that they ran, and changed nothing. Only techstaff try those again.
	futile bool
}

func (f failure) isOf(c cluster.MirrorChange) bool { return slices.Equal(f.commands, c.Commands) }

// recordsAtOnce keeps a transaction short, since jobs wait for the same writer.
const recordsAtOnce = 200

func writeEach[T any](ctx context.Context, s *store.Store, all []T, write func(*store.Tx, T) error) error {
	for chunk := range slices.Chunk(all, recordsAtOnce) {
		err := s.Write(ctx, func(tx *store.Tx) error {
			for _, one := range chunk {
				if err := write(tx, one); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m Mirror) tidyRecords(ctx context.Context, p *plan) error {
	return cmp.Or(writeEach(ctx, m.store, p.keep, (*store.Tx).PutMirrorRecord), writeEach(ctx, m.store, p.forget, (*store.Tx).DropMirrorRecord))
}

// apply goes on past a change that Slurm refuses, and stops when it does not answer.
func (m Mirror) apply(ctx context.Context, c comparison, by cluster.UserName) (done []cluster.MirrorChange, err error) {
	earlier := m.failures
	m.failures = map[key]failure{}
	rest := slices.DeleteFunc(slices.Clone(c.changes), func(c change) bool {
		last := earlier[c.MirrorKey]
		skip := by == "" && last.futile
		if skip {
			m.failures[c.MirrorKey] = last
		}
		return skip
	})
	for len(rest) > 0 {
		n, commands := together(rest)
		batch := rest[:n]
		if rest = rest[n:]; batch[0].ahead != nil {
			if err := writeEach(ctx, m.store, batch, func(tx *store.Tx, c change) error { return tx.PutMirrorRecord(*c.ahead) }); err != nil {
				return done, err
			}
		}
		refusal := m.run(ctx, commands)
		if refusal != nil && (tool.IsUnanswered(refusal) || ctx.Err() != nil) {
			return done, refusal
		}
		err := writeEach(context.WithoutCancel(ctx), m.store, batch, func(tx *store.Tx, change change) error {
			if refusal == nil {
				return m.recordDone(tx, change, by)
			}
			if _, wasManaged := c.records[change.MirrorKey]; !wasManaged { // the name is still anyone's to take
				return tx.DropMirrorRecord(change.MirrorKey)
			}
			return nil
		})
		if err != nil {
			return done, err
		}
		for _, change := range batch {
			if refusal == nil {
				done = append(done, change.MirrorChange)
			} else if m.failures[change.MirrorKey] = (failure{commands: change.Commands, why: refusal.Error()}); earlier[change.MirrorKey].why != refusal.Error() {
				m.log.Warn("cannot change Slurm", "what", change.String(), "error", refusal)
			}
		}
	}
	return done, nil
}

func (m Mirror) run(ctx context.Context, commands []command) error {
	for _, c := range commands {
		if err := c.check(); err != nil {
			return err
		}
		if _, err := m.runner.Run(ctx, c[0], c[1:]...); err != nil {
			return err
		}
	}
	return nil
}

func (m Mirror) recordDone(tx *store.Tx, c change, by cluster.UserName) error {
	entry := cluster.AuditEntry{At: m.clock(), Actor: by, Action: cluster.AuditMirrored, Subject: "slurm " + c.String()}
	if entry.Before, entry.After = c.words(); c.Drift {
		entry.Action = cluster.AuditDriftUndone
	}
	if c.after == nil {
		return cmp.Or(tx.DropMirrorRecord(c.MirrorKey), tx.Audit(entry))
	}
	return cmp.Or(tx.PutMirrorRecord(*c.after), tx.Audit(entry))
}
