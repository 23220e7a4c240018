// Package store keeps a site in SQLite: one writer, a pool of readers, and plain SQL.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"allot/cluster"
	"allot/store/sqlite"
)

// FileName is the database's name in the data folder.
const FileName = "allot.db"

const readerConnections = 4

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open data folder. Only one process at a time can have it.
type Store struct {
	dir      string
	writer   *sql.DB
	readers  *sql.DB
	lock     *os.File
	identity identity
	posted   signal

	backingUp sync.Mutex
}

// Open locks a data folder and brings its database up to date, making both if they are missing.
func Open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	s := &Store{dir: dir}
	if s.lock, err = lockFolder(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, FileName)
	if err := s.open(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, err), s.Close())
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, path string) (err error) {
	// It holds users' environments.
	if err := sqlite.EnsurePrivate(path); err != nil {
		return err
	}
	const shared = "_busy_timeout=5000&_stmt_cache_size=64&"
	if s.writer, err = sqlite.Connect(path, shared+"_journal_mode=WAL&_synchronous=FULL&_foreign_keys=on&_txlock=immediate", 1); err != nil {
		return err
	}
	if err := sqlite.Migrate(ctx, s.writer, migrations); err != nil {
		return err
	}
	if s.readers, err = sqlite.Connect(path, shared+"_query_only=on", readerConnections); err != nil {
		return err
	}
	return s.Write(ctx, func(tx *Tx) (err error) {
		if s.identity, err = tx.ensureIdentity(); err != nil {
			return err
		}
		return tx.ensureUsage()
	})
}

// Close releases the data folder.
func (s *Store) Close() error {
	var errs []error
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	return errors.Join(append(errs, s.lock.Close())...)
}

// Reader sees the database as it was at one commit.
type Reader struct{ tx *sql.Tx }

// Tx is a transaction that writes. It reads its own writes.
type Tx struct {
	Reader
	posted    bool // it leaves something to send
	announced map[[2]string]bool
}

// Read runs read against one consistent state, without waiting for the writer.
func Read[T any](ctx context.Context, s *Store, read func(*Reader) (T, error)) (result T, err error) {
	err = transact(ctx, s.readers, func(tx *sql.Tx) error {
		result, err = read(&Reader{tx})
		return err
	})
	return result, err
}

// Write runs write in a transaction, which is on disk when Write returns nil.
// A failure that is not write's own refusal, such as a full disk, is cluster.NotSaved.
func (s *Store) Write(ctx context.Context, write func(*Tx) error) error {
	var t Tx
	err := transact(ctx, s.writer, func(tx *sql.Tx) error {
		t.tx = tx
		return write(&t)
	})
	if err == nil && t.posted {
		s.posted.raise()
	}
	if err != nil && cluster.KindOf(err) == cluster.KindInternal && !errors.Is(err, ctx.Err()) {
		return cluster.NotSaved(err)
	}
	return err
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Transactions are short, and cancelling one would cost its connection and that one's cached statements.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Savepoint runs work and, if it fails, undoes its writes alone and returns its error.
func (t *Tx) Savepoint(work func() error) error {
	if err := t.exec("SAVEPOINT work"); err != nil {
		return err
	}
	failure := work()
	t.announced = nil // the next work is another event, even in the same words
	if failure != nil {
		if err := t.exec("ROLLBACK TO work"); err != nil && cluster.KindOf(failure) == cluster.KindInternal {
			return failure // SQLite has undone the whole transaction, as on a full disk
		} else if err != nil {
			// Not wrapped: the caller must not take this for work's own refusal, and commit.
			return fmt.Errorf("undo after %s: %w", failure.Error(), err)
		}
	}
	return cmp.Or(t.exec("RELEASE work"), failure)
}
