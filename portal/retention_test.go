package portal

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"allot/cluster"
	"allot/store"
)

func TestRetentionDropsOnlyWhatHasHadItsTime(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.SetRetention(cluster.Retention{Scripts: 30 * cluster.Day, Environments: 7 * cluster.Day, WhatIfs: cluster.Unlimited})
	alice := f.as("alice")
	submit := func(script, env string) cluster.JobRef {
		job, err := f.Submit(ctx, alice, Draft{Script: "#!/bin/sh\n" + script, Env: []string{env}}, "")
		f.ok(err)
		return job.Job.Ref()
	}
	db, err := sql.Open("sqlite3", filepath.Join(f.dir, store.FileName))
	f.ok(err)
	defer db.Close()
	count := func(query string) (n int) {
		f.ok(db.QueryRow("SELECT count(*) FROM " + query).Scan(&n))
		return n
	}
	holding := func(text string) int { return count("blobs WHERE instr(body, CAST('" + text + "' AS BLOB))") }
	after := func(days time.Duration) {
		f.advance(days * 24 * time.Hour)
		f.ok(f.sweep(ctx))
	}

	waiting, old := submit("shared", "SHARED=1"), submit("shared", "SHARED=1")
	f.ok(f.Cancel(ctx, alice, old))
	for i := range jobsSweptAtOnce + 1 {
		f.ok(f.Cancel(ctx, alice, submit(fmt.Sprint("own ", i), fmt.Sprint("SECRET=", i))))
	}
	f.ok(errorOf(f.IssueSignInLink(ctx, alice, "")))
	records := func() [3]int { return [3]int{count("audit"), count("jobs"), count("submissions")} }
	before := records()

	after(6)
	f.want([]int{holding("SECRET="), count("credentials WHERE kind = 'link'")}, []int{jobsSweptAtOnce + 1, 0})
	after(2)
	f.want([]int{holding("SECRET="), holding("SHARED="), holding("own ")}, []int{0, 1, jobsSweptAtOnce + 1})
	again, err := f.Again(ctx, alice, old, false)
	f.ok(err)
	f.want([]any{again.Env.Variables, again.batch.LoginEnv}, []any{0, true})

	after(23)
	f.want(holding("own "), 0)
	f.refused(errorOf(f.Script(ctx, alice, old)), cluster.KindNotFound, "no longer keeps")
	f.refused(errorOf(f.Again(ctx, alice, old, false)), cluster.KindNotFound, "no longer keeps")
	again, err = f.Again(ctx, alice, waiting, false)
	f.ok(err)
	f.want([]any{again.Recipe.Script, again.batch.Env}, []any{"#!/bin/sh\nshared", []string{"SHARED=1"}})
	f.want(records(), before)
}
