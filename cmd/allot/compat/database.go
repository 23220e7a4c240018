package compat

import (
	"database/sql"
	"errors"
	"strings"

	_ "github.com/mattn/go-sqlite3" // the driver
)

// RowsLost lists the rows of one database that another lacks, or has with another value in any of the first one's columns.
func RowsLost(thenPath, nowPath string) (lost Facts, err error) {
	tables, err := column(thenPath, `SELECT t.name || ' ' || group_concat('quote("' || c.name || '")', ' || '','' || ')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_stat%' GROUP BY t.name`)
	for _, line := range tables {
		table, row, _ := strings.Cut(line, " ")
		// Qualified, since SQLite takes an unknown name in double quotes for text.
		query := `SELECT 'table ` + table + ` has ' || ` + strings.ReplaceAll(row, `quote("`, `quote(t."`) + ` FROM "` + table + `" t`
		if table == "sqlite_sequence" {
			query += " WHERE name != 'migrations'" // which every migration moves on
		}
		then, err := column(thenPath, query)
		if err != nil {
			return nil, err
		}
		if now, err := column(nowPath, query); err != nil {
			lost.Add("table", table, "has its columns:", err)
		} else {
			lost = append(lost, then.MissingFrom(now)...)
		}
	}
	return lost, err
}

func column(path, query string) (values Facts, err error) {
	db, err := sql.Open("sqlite3", "file:"+path+"?mode=ro")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		values = append(values, "")
		err = rows.Scan(&values[len(values)-1])
	}
	return values, errors.Join(err, rows.Err())
}
