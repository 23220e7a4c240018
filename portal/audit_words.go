package portal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/site"
	"allot/store"
)

// SubjectOf is what the audit log calls an entry of the site.
func SubjectOf(kind site.Kind, name string) string {
	return site.Change{Kind: kind, Name: name}.Subject()
}

// AuditView is an entry of the audit log in words.
type AuditView struct {
	ID      AuditID
	At      time.Time
	Actor   cluster.UserName // empty for the server itself
	Action  cluster.AuditAction
	Subject string // as a filter takes it
	About   string // the subject in words
	Changes []AuditChange
}

// AuditChange is one thing that an action changed. A list has Added and Removed, and anything else Before and After.
type AuditChange struct {
	What    string
	Before  string
	After   string
	Added   string
	Removed string
}

func auditViewOf(row store.AuditRow, zone *time.Location) AuditView {
	view := AuditView{ID: row.ID, At: row.At, Actor: row.Actor, Action: row.Action, Subject: row.Subject}
	noun, name, _ := strings.Cut(row.Subject, " ")
	kind := site.Kind(noun)
	view.About = strings.TrimSpace(kind.Words() + " " + name)
	switch row.Action {
	case cluster.AuditSiteChanged, cluster.AuditEntryAdded, cluster.AuditEntryRemoved:
		view.Changes = siteChanges(kind, row.AuditEntry, zone)
	default:
		if row.Before+row.After != "" {
			view.Changes = []AuditChange{{Before: stateWords(row.Before), After: stateWords(row.After)}}
		}
	}
	return view
}

// stateWords opens up a state's name, such as "timed_out". Anything longer is in words already.
func stateWords(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return text
	}
	return strings.ReplaceAll(text, "_", " ")
}

func siteChanges(kind site.Kind, entry cluster.AuditEntry, zone *time.Location) (changes []AuditChange) {
	for side, lines := range []string{entry.Before, entry.After} {
		for line := range strings.SplitSeq(lines, "\n") {
			name, rest, found := strings.Cut(line, " ")
			if !found {
				continue
			}
			key, _ := kind.Key(name) // a key that is no longer known goes by its name
			what := cmp.Or(key.Label, stateWords(name))
			i := slices.IndexFunc(changes, func(c AuditChange) bool { return c.What == what })
			if i < 0 {
				i, changes = len(changes), append(changes, AuditChange{What: what})
			}
			sign, shown, _ := strings.Cut(rest, " ")
			value := cmp.Or(key.Words(site.Typed(shown, zone)), "none")
			switch sign = " " + sign + " "; {
			case sign == site.Loses:
				changes[i].Removed = value
			case sign == site.Gains:
				changes[i].Added = value
			case side == 0:
				changes[i].Before = value
			default:
				changes[i].After = value
			}
		}
	}
	return changes
}
