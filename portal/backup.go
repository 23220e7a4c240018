package portal

import (
	"context"
	"errors"
	"os"

	"allot/cluster"
	"allot/store"
)

// AuditBackupBegun is written first, so that no copy leaves without a trace. cluster.AuditBackedUp follows once all of it has left.
const AuditBackupBegun cluster.AuditAction = "database_backup_begun"

// unknownJobsListedFor is how long one stays listed after it has ended.
const unknownJobsListedFor = 30 * cluster.Day

// Backup hands send a consistent copy of the database. That holds people's environments, which not even techstaff may read,
// so it takes the server's own token: whoever has that from the data folder could read the database there.
func (p *Portal) Backup(ctx context.Context, actor Actor, send func(*os.File) error) error {
	if err := p.authorize(actor, BackUp, Scope{}); err != nil {
		return err
	}
	if actor.Via.Kind != cluster.ServerToken {
		return cluster.Forbiddenf("a backup holds everyone's secrets, so it takes the server's own admin.token: on the server's machine, add --config or --data")
	}
	audit := func(action cluster.AuditAction) error {
		return p.changeRecords(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.Audit(p.entry(actor, action, cluster.DatabaseSubject)) })
	}
	if err := audit(AuditBackupBegun); err != nil {
		return err
	}
	file, err := p.store.Backup(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(send(file), file.Close()); err != nil {
		return err
	}
	return audit(cluster.AuditBackedUp)
}

// UnknownJobs lists what nodes run, or lately ran, that a restored database has no record of.
func (p *Portal) UnknownJobs(ctx context.Context, actor Actor) ([]cluster.UnknownJob, error) {
	if err := p.authorize(actor, Intervene, Scope{}); err != nil {
		return nil, err
	}
	return store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.UnknownJob, error) {
		return r.UnknownJobs(p.now().Add(-unknownJobsListedFor.Duration()))
	})
}
