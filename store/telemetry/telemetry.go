// Package telemetry keeps nodes' samples and their roll-ups in a database of its own, which the site can do without.
package telemetry

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"allot/cluster"
	"allot/cluster/metrics"
	"allot/store/sqlite"
)

// FileName is the database's name in the data folder.
const FileName = "telemetry.db"

// DefaultMaxSize is the size that the database is kept under unless the site chooses another.
const DefaultMaxSize = 8 * cluster.GiB

const readerConnections = 4

//go:embed migrations/*.sql
var migrations embed.FS

// DB is an open telemetry database.
type DB struct {
	writer, readers *sql.DB
	maxSize         cluster.Size
	now             func() time.Time

	writing sync.Mutex // guards frames and tallies
	frames  int
	tallies map[ownerDay]metrics.Tally

	// moving keeps a reader from seeing a frame both in waiting and on disk, or in neither.
	moving  sync.RWMutex
	waiting map[cluster.NodeName][]metrics.Frame
}

// Open brings the database in a data folder up to date, making it if it is missing.
func Open(ctx context.Context, dir string, maxSize cluster.Size, now func() time.Time) (*DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	db := &DB{maxSize: maxSize, now: now, tallies: map[ownerDay]metrics.Tally{}, waiting: map[cluster.NodeName][]metrics.Frame{}}
	const shared = "_busy_timeout=5000&_stmt_cache_size=16&"
	// With auto_vacuum, the file shrinks as rows go. A power cut may cost the last commits, but not the file.
	if db.writer, err = sqlite.Connect(path, shared+"_auto_vacuum=full&_journal_mode=WAL&_synchronous=NORMAL&_txlock=immediate", 1); err != nil {
		return nil, err
	}
	if db.readers, err = sqlite.Connect(path, shared+"_query_only=on", readerConnections); err != nil {
		return nil, errors.Join(err, db.writer.Close())
	}
	if err := db.prepare(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, err), db.readers.Close(), db.writer.Close())
	}
	return db, nil
}

func (db *DB) prepare(ctx context.Context, path string) error {
	if err := sqlite.EnsurePrivate(path); err != nil {
		return err
	}
	if err := sqlite.Migrate(ctx, db.writer, migrations); err != nil {
		return err
	}
	_, err := db.writer.ExecContext(ctx, "PRAGMA journal_size_limit = 4194304")
	return err
}

// Close writes what waits, and closes the database.
func (db *DB) Close() error {
	return errors.Join(db.Flush(), db.readers.Close(), db.writer.Close())
}

func transact(db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func eachRow(tx *sql.Tx, use func(*sql.Rows) error, query string, args ...any) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := use(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// ignoreAbsence lets a query find no row.
func ignoreAbsence(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}
