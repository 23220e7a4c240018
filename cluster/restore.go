package cluster

import (
	"slices"
	"time"
)

// What the audit log calls backing up and restoring.
const (
	AuditBackedUp AuditAction = "database_backed_up"
	AuditRestored AuditAction = "database_restored"
)

// DatabaseSubject is the subject of those entries.
const DatabaseSubject = "database"

// Restore is one return to a backup. The attempts that began after the backup have ids above LastAttempt, up to SkippedTo.
type Restore struct {
	At, BackedUpAt         time.Time
	LastAttempt, SkippedTo AttemptID
}

// Restores is all that a database has been through, oldest first.
type Restores []Restore

// Forgot reports whether a restore lost the record of an attempt.
func (all Restores) Forgot(id AttemptID) bool {
	return slices.ContainsFunc(all, func(r Restore) bool { return id > r.LastAttempt && id <= r.SkippedTo })
}

// CameFromBackup reports whether an attempt's record did, so that it may be out of date.
func (all Restores) CameFromBackup(id AttemptID) bool {
	return len(all) > 0 && id <= all[len(all)-1].LastAttempt
}

// UnknownJob is what a node ran that a restored database has no record of.
type UnknownJob struct {
	Attempt  AttemptID
	Node     NodeName
	Job      JobID // 0 if the node does not say
	User     UserName
	FoundAt  time.Time
	EndedAt  time.Time // zero while it runs
	ExitCode *int      // nil if it is not known
}
