// Package sqlite opens and migrates a database, in the way that the site's and the samples' both need.
package sqlite

import (
	"context"
	"database/sql"
	"io/fs"
	"net/url"
	"os"

	_ "github.com/mattn/go-sqlite3" // the driver
	"github.com/pressly/goose/v3"

	"allot/cluster"
)

// EnsurePrivate makes a missing database a file that only its owner can read. SQLite gives its side files the same mode.
func EnsurePrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Connect returns a pool of connections to a file, with the driver's options in the form of a query.
func Connect(path, options string, connections int) (*sql.DB, error) {
	db, err := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// Migrator knows the migrations in the folder of that name in files.
func Migrator(db *sql.DB, files fs.FS) (*goose.Provider, error) {
	migrations, err := fs.Sub(files, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectSQLite3, db, migrations, goose.WithTableName("migrations"), goose.WithDisableGlobalRegistry(true))
}

// Migrate brings a database up to date, and refuses one that a newer version wrote.
func Migrate(ctx context.Context, db *sql.DB, files fs.FS) error {
	provider, err := Migrator(db, files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return cluster.Conflictf("it was written by a newer allot (data format %d; this one knows up to %d) and has not been changed: run the newer version", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}
