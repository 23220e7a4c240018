package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"allot/cluster"
	"allot/store/sqlite"
)

// Restored says what Restore did.
type Restored struct {
	cluster.Restore
	// FollowsSlurm says that Slurm numbers the jobs and knows what became of them, so that NextJob and Held do not apply.
	FollowsSlurm bool
	NextJob      cluster.JobID
	Held         int    // jobs and arrays
	Kept         string // the folder that the replaced database is in, if there was one
}

// Restore makes a backup the database of a data folder that no server is using. Until its last step it changes nothing.
func Restore(ctx context.Context, dir, backup string, now time.Time) (done Restored, err error) {
	dir, dirErr := filepath.Abs(dir)
	backup, backupErr := filepath.Abs(backup)
	if err := cmp.Or(dirErr, backupErr); err != nil {
		return done, err
	}
	switch found, err := Inspect(ctx, backup); {
	case err != nil:
		return done, err
	case found.Format > found.KnownFormat:
		return done, cluster.Conflictf("%s was written by a newer allot: restore it with that version", backup)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return done, fmt.Errorf("cannot make the data folder: %w", err)
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return done, err
	}
	defer lock.Close()

	staging := filepath.Join(dir, "restore.partial")
	defer os.RemoveAll(staging)
	if err := cmp.Or(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return done, err
	}
	if err := copyDatabase(ctx, backup, filepath.Join(staging, FileName), 0); err != nil {
		return done, fmt.Errorf("cannot copy %s into %s: %w", backup, dir, err)
	}
	staged, err := Open(ctx, staging)
	if err != nil {
		return done, err
	}
	replaced := salvageFrom(filepath.Join(dir, FileName))
	err = staged.Write(ctx, func(tx *Tx) (err error) {
		done, err = tx.resume(replaced, now)
		return err
	})
	if err := errors.Join(err, staged.Close()); err != nil {
		return done, err
	}
	done.Kept, err = replaceDatabase(dir, filepath.Join(staging, FileName), now)
	return done, err
}

// sequence is the highest id that a table has given.
type sequence struct {
	table string
	last  int64
}

func (r *Reader) sequences() ([]sequence, error) {
	return queryAll(r, func(s *sequence) []any { return []any{&s.table, &s.last} },
		`SELECT t.name, ifnull(seq, 0) FROM sqlite_schema t LEFT JOIN sqlite_sequence s ON s.name = t.name WHERE type = 'table' AND sql LIKE '%AUTOINCREMENT%'`)
}

// salvage is what the replaced database knows of the world outside it, which a restore does not turn back.
type salvage struct {
	clusterID string
	usedIDs   map[string]int64
	managed   []cluster.MirrorRecord // in Slurm
}

// salvageFrom gives nothing for a database that is lost or damaged, which is why most are restored.
func salvageFrom(path string) salvage {
	found := salvage{usedIDs: map[string]int64{}}
	if db, err := sqlite.Connect(path, "mode=ro", 1); err == nil {
		defer db.Close()
		old := &Store{readers: db}
		sequences, _ := Read(context.Background(), old, (*Reader).sequences)
		for _, s := range sequences {
			found.usedIDs[s.table] = s.last
		}
		found.clusterID, _ = Read(context.Background(), old, (*Reader).clusterID)
		found.managed, _ = Read(context.Background(), old, (*Reader).MirrorRecords)
	}
	return found
}

// resumeSlurm keeps what allot has made in Slurm since the backup in its care. Undoing all that is for techstaff to approve.
func (t *Tx) resumeSlurm(replaced salvage) error {
	choices, err := t.MirrorChoices()
	if err == nil && choices.Trust == cluster.TrustAutomatic {
		choices.Trust = cluster.TrustPropose
		err = t.SetMirrorChoices(choices)
	}
	own, idErr := t.clusterID()
	for i := 0; i < len(replaced.managed) && err == nil && own == replaced.clusterID; i++ {
		err = t.PutMirrorRecord(replaced.managed[i])
	}
	return cmp.Or(err, idErr)
}

// idsToSkip is more than a table can have given since a backup. It grows with time, so restoring one backup twice repeats none.
func idsToSkip(table string, age time.Duration) int64 {
	seconds := max(0, int64(age.Seconds()))
	if slices.Contains([]string{"requests", "threads", "incidents", "milestones", "join_requests", "hours_requests", "time_asks", "imports", "walls"}, table) {
		return 1000 + seconds/600 // people make these one at a time, and read their numbers
	}
	return 1_000_000 + 10*seconds
}

// resume readies a backup for a cluster that has moved on since.
func (t *Tx) resume(replaced salvage, now time.Time) (done Restored, err error) {
	done.At = now
	if err := t.tx.QueryRow("SELECT ifnull(max(at), ?) FROM audit", instant{&now}).Scan(instant{&done.BackedUpAt}); err != nil {
		return done, err
	}
	if _, done.LastAttempt, err = t.LastIDs(); err != nil {
		return done, err
	}
	sequences, err := t.sequences()
	for _, s := range sequences {
		last := max(s.last+idsToSkip(s.table, now.Sub(done.BackedUpAt)), replaced.usedIDs[s.table])
		err = cmp.Or(err, t.exec("DELETE FROM sqlite_sequence WHERE name = ?", s.table), t.exec("INSERT INTO sqlite_sequence VALUES (?, ?)", s.table, last))
	}
	if err != nil {
		return done, err
	}
	if done.NextJob, done.SkippedTo, err = t.LastIDs(); err != nil {
		return done, err
	}
	done.NextJob++
	if _, done.FollowsSlurm, err = t.SlurmLink(); err == nil && !done.FollowsSlurm {
		done.Held, err = t.holdWaiting(done.BackedUpAt, now)
	} else if err == nil {
		err = t.resumeSlurm(replaced)
	}
	if err != nil {
		return done, err
	}
	return done, cmp.Or(
		t.exec(insertInto("restores", restoreColumns), restoreFields(&done.Restore)...),
		// A link may have been used since, and a sign-in ended.
		t.exec("DELETE FROM credentials WHERE kind IN (?, ?)", cluster.Session, cluster.SignInLink),
		t.Audit(cluster.AuditEntry{
			At: now, Action: cluster.AuditRestored, Subject: cluster.DatabaseSubject,
			After: "as it was at " + done.BackedUpAt.Format(minuteLayout),
		}))
}

const minuteLayout = "2006-01-02 15:04 MST"

// holdWaiting keeps the jobs that waited from running a second time, and tells everyone who had one in the queue.
func (t *Tx) holdWaiting(backedUpAt, now time.Time) (held int, err error) {
	users, err := t.UsersInQueue()
	for _, user := range users {
		err = cmp.Or(err, t.AddNotice(user, cluster.Notice{
			Topic: cluster.TopicAnnouncement, Subject: "The cluster's records were restored from a backup", Path: "/jobs",
			Body: "The records go up to " + backedUpAt.Format(minuteLayout) + ". Your jobs that waited then are held, since they may have run meanwhile: " +
				"look at their output, then release or cancel them. Jobs that you submitted later are not in the queue.",
		}, now))
	}
	if err != nil {
		return 0, err
	}
	return t.rowsChanged("UPDATE jobs SET hold = ? WHERE hold = '' AND (state = 'pending' OR state = 'running' AND array_progress ->> 'pending' > 0)", cluster.HeldAfterRestore)
}

// replaceDatabase keeps the old files, since they may hold what the backup lacks.
func replaceDatabase(dir, staged string, now time.Time) (kept string, err error) {
	for _, name := range []string{FileName, FileName + "-wal", FileName + "-shm"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if kept == "" {
			if kept, err = os.MkdirTemp(dir, now.Format("replaced-2006-01-02-")); err != nil {
				return "", err
			}
		}
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(kept, name)); err != nil {
			return kept, err
		}
	}
	if err := os.Rename(staged, filepath.Join(dir, FileName)); err != nil {
		return kept, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return kept, err
	}
	return kept, errors.Join(folder.Sync(), folder.Close())
}

const restoreColumns = "at, backed_up_at, last_attempt, skipped_to"

func restoreFields(r *cluster.Restore) []any {
	return []any{instant{&r.At}, instant{&r.BackedUpAt}, &r.LastAttempt, &r.SkippedTo}
}

// Restores lists the restores that the database has been through.
func (r *Reader) Restores() (cluster.Restores, error) {
	return queryAll(r, restoreFields, "SELECT "+restoreColumns+" FROM restores ORDER BY id")
}
