package compat

import (
	"database/sql"
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// wantBreak wants none if words is empty.
func wantBreak(t *testing.T, change string, broken Facts, words string) {
	t.Helper()
	if all := strings.Join(broken, "\n"); (all == "") != (words == "") || !strings.Contains(all, words) {
		t.Errorf("%s: want %q, got\n%s", change, words, all)
	}
}

func TestWhatBreaksAnAPI(t *testing.T) {
	const then = `{"paths": {"/jobs": {"post": {
		"parameters": [{"name": "dry", "in": "query", "schema": {"type": "boolean"}}],
		"requestBody": {"content": {"json": {"schema": {"required": ["script"], "properties": {"script": {"type": "string"}, "umask": {"type": "number"}}}}}},
		"responses": {"201": {"content": {"json": {"schema": {"$ref": "#/components/schemas/Job"}}}}}}}},
		"components": {"schemas": {"Job": {"required": ["id"], "properties": {
			"id": {"type": "integer"}, "state": {"enum": ["pending", "running"]}, "tasks": {"items": {"$ref": "#/components/schemas/Job"}}}}}}}`
	for _, c := range [][3]string{
		{`"paths": {`, `"paths": {"/new": {"get": {"parameters": [{"name": "q", "required": true}]}}, `, ""},
		{`"id": {`, `"note": {"type": "string"}, "id": {`, ""},
		{`"umask": {`, `"extra": {"required": ["a"]}, "umask": {`, ""},
		{`"running"`, `"running", "held"`, ""},
		{`["script"]`, `[]`, ""},
		{`Job`, `Work`, ""},
		{`"/jobs"`, `"/work"`, "POST /jobs exists"},
		{`"201"`, `"200"`, "201 exists"},
		{`"state"`, `"phase"`, "answer.state exists"},
		{`"umask"`, `"mask"`, "body.umask exists"},
		{`"dry"`, `"wet"`, "query dry exists"},
		{`"pending", `, ``, "state may be pending"},
		{`"integer"`, `"string"`, "id is integer"},
		{`"integer"`, `["integer", "null"]`, "id is integer"},
		{`["id"]`, `[]`, "id is always there"},
		{`"number"`, `"number", "enum": [0]`, "umask takes any value"},
		{`["script"]`, `["script", "umask"]`, "body.umask can be left out"},
		{`["script"]`, `["script", "new"]`, "body.new can be left out"},
		{`"in": "query"`, `"in": "query", "required": true`, "query dry can be left out"},
	} {
		broken, err := OpenAPIBreaks([]byte(then), []byte(strings.ReplaceAll(then, c[0], c[1])))
		check(t, err)
		wantBreak(t, c[1], broken, c[2])
	}
}

func TestWhatBreaksADatabase(t *testing.T) {
	after := func(migration string) string {
		path := filepath.Join(t.TempDir(), "db")
		db, err := sql.Open("sqlite3", path+"?_synchronous=off")
		check(t, err)
		_, err = db.Exec("CREATE TABLE migrations (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO migrations VALUES (1);" +
			"CREATE TABLE jobs (id, note); INSERT INTO jobs VALUES (1, 'a'), (2, NULL), (2, NULL);" + migration)
		check(t, err)
		check(t, db.Close())
		return path
	}
	for migration, words := range map[string]string{
		"ALTER TABLE jobs ADD more; CREATE TABLE new (a); INSERT INTO jobs (id) VALUES (3)": "",
		"INSERT INTO migrations VALUES (2)":                                                 "",
		"DELETE FROM jobs WHERE rowid = 3":                                                  "has 2,NULL",
		"UPDATE jobs SET note = '' WHERE id = 2":                                            "has 2,NULL",
		"UPDATE jobs SET id = '1' WHERE id = 1":                                             "has 1,'a'",
		"ALTER TABLE jobs DROP note":                                                        "no such column",
		"DROP TABLE jobs":                                                                   "no such table",
	} {
		lost, err := RowsLost(after(""), after(migration))
		check(t, err)
		wantBreak(t, migration, lost, words)
	}
}

func TestWhatBreaksAValueOrAShape(t *testing.T) {
	values := func(text string) (facts Facts) {
		var value any
		check(t, json.Unmarshal([]byte(text), &value))
		facts.AddValues("", value)
		return facts
	}
	for now, words := range map[string]string{`{"a": [1], "b": 2}`: "", `{"a": [2]}`: ".a[0] = 1", `{"a": ["1"]}`: ".a[0] = 1", `{"a": [1, 1]}`: "has 1 items"} {
		wantBreak(t, now, values(`{"a": [1]}`).MissingFrom(values(now)), words)
	}

	shape := func(value any, enumeration ...string) (facts Facts) {
		facts.AddShape("", reflect.TypeOf(value), "json", func(reflect.Type) []string { return enumeration })
		return facts
	}
	then := shape(struct{ A string }{}, "x")
	wantBreak(t, "additions", then.MissingFrom(shape(struct{ A, B *string }{}, "x", "y")), "")
	wantBreak(t, "another key", then.MissingFrom(shape(struct{ B string }{}, "x")), ".A is string")
	wantBreak(t, "another type", then.MissingFrom(shape(struct{ A int }{}, "x")), ".A is string")
	wantBreak(t, "another value", then.MissingFrom(shape(struct{ A string }{}, "y")), ".A may be x")
}
