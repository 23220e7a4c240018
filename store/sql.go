package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The column types below wrap a pointer to a field, so that one list of fields serves to read a row and to write it.

// instant is a time in microseconds; the zero time is NULL.
type instant struct{ t *time.Time }

func (c instant) Value() (driver.Value, error) {
	if c.t.IsZero() {
		return nil, nil
	}
	return c.t.UnixMicro(), nil
}

func (c instant) Scan(value any) error {
	switch micros := value.(type) {
	case nil:
		*c.t = time.Time{}
	case int64:
		*c.t = time.UnixMicro(micros).UTC()
	default:
		return fmt.Errorf("want a time in microseconds, got %T", value)
	}
	return nil
}

// nullable is a value whose zero is NULL.
type nullable[T comparable] struct{ v *T }

func orNull[T comparable](v *T) nullable[T] { return nullable[T]{v} }

func (c nullable[T]) Value() (driver.Value, error) {
	var zero T
	if *c.v == zero {
		return nil, nil
	}
	return driver.DefaultParameterConverter.ConvertValue(*c.v)
}

func (c nullable[T]) Scan(value any) error {
	var read sql.Null[T]
	err := read.Scan(value)
	*c.v = read.V
	return err
}

// document is a value kept as JSON text.
type document[T any] struct{ v *T }

func asJSON[T any](v *T) document[T] { return document[T]{v} }

func (c document[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(c.v)
	return string(text), err
}

func (c document[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("want JSON text, got %T", value)
	}
	return json.Unmarshal([]byte(text), c.v)
}

func (t *Tx) exec(query string, args ...any) error {
	_, err := t.tx.Exec(query, args...)
	return err
}

// queryAll reads each row into the fields of a new T.
func queryAll[T any](r *Reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := r.tx.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// queryOne reads the first row, if there is one.
func queryOne[T any](r *Reader, fields func(*T) []any, query string, args ...any) (row T, found bool, err error) {
	err = r.tx.QueryRow(query, args...).Scan(fields(&row)...)
	if errors.Is(err, sql.ErrNoRows) {
		return row, false, nil
	}
	return row, err == nil, err
}

func single[T any](v *T) []any { return []any{v} }

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

// insertInto writes an INSERT of one row with the given comma-separated columns.
func insertInto(table, columns string) string {
	return "INSERT INTO " + table + " (" + columns + ") VALUES (" + placeholders(strings.Count(columns, ",")+1) + ")"
}

// upsertInto is insertInto that, if the row exists, overwrites the changing columns.
func upsertInto(table, columns, changing string) string {
	var sets []string
	for column := range strings.SplitSeq(changing, ",") {
		column = strings.TrimSpace(column)
		sets = append(sets, column+" = excluded."+column)
	}
	return insertInto(table, columns) + " ON CONFLICT DO UPDATE SET " + strings.Join(sets, ", ")
}
