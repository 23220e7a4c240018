package site

import (
	"strings"
	"time"

	"allot/cluster"
)

// How a line of an entry about the site joins a key to its value. A list's line holds only who left or joined it.
const (
	IsSetTo = " = "
	Loses   = " -= "
	Gains   = " += "
)

// Subject is what the audit log calls the entry that has changed.
func (c Change) Subject() string { return strings.TrimSpace(string(c.Kind) + " " + c.Name) }

// Audit records the change, with a line for each key. Without an actor it is the server's.
func (c Change) Audit(actor cluster.UserName, at time.Time) cluster.AuditEntry {
	entry := cluster.AuditEntry{At: at, Actor: actor, Action: cluster.AuditSiteChanged, Subject: c.Subject()}
	if c.Added {
		entry.Action = cluster.AuditEntryAdded
	} else if c.Removed {
		entry.Action = cluster.AuditEntryRemoved
	}
	var before, after []string
	note := func(lines *[]string, key, sign, value string) {
		if value != "" {
			*lines = append(*lines, key+sign+value)
		}
	}
	for _, field := range c.Fields {
		if left, joined, isDelta := field.ListDelta(); isDelta {
			note(&before, field.Key, Loses, left)
			note(&after, field.Key, Gains, joined)
		} else {
			note(&before, field.Key, IsSetTo, field.Before)
			note(&after, field.Key, IsSetTo, field.After)
		}
	}
	entry.Before, entry.After = strings.Join(before, "\n"), strings.Join(after, "\n")
	return entry
}
