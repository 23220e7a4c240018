package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"allot/cluster"
	"allot/store/sqlite"
)

// backupMark is the SQLite application id of a backup, which tells it from a database in use. It spells "albk".
const backupMark = 0x616c626b

const scratchCopyName = "backup.partial"

// Backup copies the database as it was at one commit, without holding up the writer. The copy has no name: closing it frees its space.
func (s *Store) Backup(ctx context.Context) (*os.File, error) {
	if !s.backingUp.TryLock() {
		return nil, cluster.Conflictf("another backup is being made: try again when it is done")
	}
	defer s.backingUp.Unlock()
	path := filepath.Join(s.dir, scratchCopyName)
	defer os.Remove(path)
	if err := copyDatabase(ctx, filepath.Join(s.dir, FileName), path, backupMark); err != nil {
		return nil, cluster.Errorf(cluster.KindUnavailable, "the server cannot make a copy in its data folder: %v", err)
	}
	return os.Open(path)
}

// copyDatabase leaves free pages out, and with them whatever was deleted.
func copyDatabase(ctx context.Context, from, to string, mark int32) error {
	if err := os.WriteFile(to, nil, 0o600); err != nil { // SQLite would let others read it
		return err
	}
	if err := execIn(ctx, from, "mode=ro&_busy_timeout=5000", "VACUUM INTO ?", to); err != nil {
		return err
	}
	return execIn(ctx, to, "", fmt.Sprint("PRAGMA application_id = ", mark))
}

func execIn(ctx context.Context, path, options, statement string, args ...any) error {
	db, err := sqlite.Connect(path, options, 1)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement, args...)
	return errors.Join(err, db.Close())
}

// IsBackup reports whether a file begins as those of Backup do.
func IsBackup(file io.ReaderAt) bool {
	const applicationIDAt = 68
	var id [4]byte
	_, err := file.ReadAt(id[:], applicationIDAt)
	return err == nil && binary.BigEndian.Uint32(id[:]) == backupMark
}

// LastBackup returns when a backup was last taken whole, or the zero time.
func (r *Reader) LastBackup() (at time.Time, err error) {
	err = r.tx.QueryRow("SELECT max(at) FROM audit WHERE action = ?", cluster.AuditBackedUp).Scan(instant{&at})
	return at, err
}

// Inspection is what can be told of a database without changing it.
type Inspection struct {
	Format, KnownFormat int64 // the last migration that it has had, and that this program has
	LastBackup          time.Time
	ClusterID           string
	FollowsSlurm        bool
}

// Inspect checks that a file is a sound database of allot's. A server may be using it.
func Inspect(ctx context.Context, path string) (found Inspection, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return found, err
	}
	db, err := sqlite.Connect(path, "mode=ro&_busy_timeout=5000", 1)
	if err != nil {
		return found, err
	}
	defer db.Close()
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict != "ok" {
		return found, cluster.Invalidf("%s is damaged, cut short or not a database (%v)", path, cmp.Or(err, errors.New(verdict)))
	}
	if db.QueryRowContext(ctx, "SELECT max(version_id), cluster_id FROM migrations, identity").Scan(&found.Format, &found.ClusterID) != nil {
		return found, cluster.Invalidf("%s is not allot's main database", path)
	}
	provider, err := sqlite.Migrator(db, migrations)
	if err != nil {
		return found, err
	}
	sources := provider.ListSources()
	found.KnownFormat = sources[len(sources)-1].Version
	found.FollowsSlurm = db.QueryRowContext(ctx, "SELECT id FROM slurm_link").Scan(new(int)) == nil
	found.LastBackup, err = Read(ctx, &Store{readers: db}, (*Reader).LastBackup)
	return found, err
}

// Size returns the bytes that the database takes, with its write-ahead log.
func (s *Store) Size() (bytes int64) {
	for _, name := range []string{FileName, FileName + "-wal"} {
		if info, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

// Dir returns the data folder.
func (s *Store) Dir() string { return s.dir }
