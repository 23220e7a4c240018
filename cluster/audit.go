package cluster

import (
	"strings"
	"time"
)

// AuditAction is a kind of thing that the audit log records.
type AuditAction string

// The audited actions.
const (
	AuditSiteChanged  AuditAction = "site_changed"
	AuditRequestMoved AuditAction = "request_moved"
	AuditThreadMoved  AuditAction = "thread_moved"
	AuditJoinMoved    AuditAction = "join_request_moved"
	AuditTokenIssued  AuditAction = "token_issued"
	AuditRevoked      AuditAction = "credential_revoked"
	AuditLinked       AuditAction = "identity_linked"
	AuditUnlinked     AuditAction = "identity_unlinked"
	AuditSignedIn     AuditAction = "signed_in"
	AuditJobCancelled AuditAction = "job_cancelled"
	AuditJobHeld      AuditAction = "job_held"
	AuditJobReleased  AuditAction = "job_released"
	AuditJobEdited    AuditAction = "job_edited"
	AuditJobRequeued  AuditAction = "job_requeued"
	AuditJobExtended  AuditAction = "job_extended"
	AuditJobRead      AuditAction = "job_read" // techstaff opened someone's script or output

	AuditTerminalOpened AuditAction = "terminal_opened"
)

// AuditEntry is who did what to which thing, and when.
type AuditEntry struct {
	At      time.Time
	Actor   UserName // empty for the server itself
	Action  AuditAction
	Subject string // such as "job 12" or "node h01"
	Before  string
	After   string
}

// Words names the action for people. It is derived from the action's own name, so a new one needs nothing here.
func (a AuditAction) Words() string {
	words := strings.NewReplacer("_moved", " updated", "_", " ").Replace(string(a))
	if words == "" {
		return ""
	}
	return strings.ToUpper(words[:1]) + words[1:]
}

// The actions that add an entry to the site and take one out. AuditSiteChanged changes one.
const (
	AuditEntryAdded   AuditAction = "entry_added"
	AuditEntryRemoved AuditAction = "entry_removed"
)
