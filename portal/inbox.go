package portal

import (
	"context"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// InboxKind is a kind of thing that waits for a person.
type InboxKind string

// InboxItem is one thing that waits for a person to act.
type InboxItem struct {
	Kind   InboxKind
	Title  string
	Detail string // a few more words, if there are any
	From   cluster.UserName
	Since  time.Time
	Path   string // the page on which to act
	// Decide, if set, is the path below which "grant" and "decline" settle it in one click.
	Decide string
}

// inboxSource finds the items of one kind that wait for the actor.
type inboxSource func(r *store.Reader, actor Actor, site *cluster.Site) ([]InboxItem, error)

func (p *Portal) inboxSources() []inboxSource {
	return []inboxSource{
		deliveriesInTrouble, purchasesAwaiting, p.deliveriesDue, hoursAwaiting, threadsAwaiting, joinsAwaiting, p.nodesAwaiting,
		p.silenceAwaiting, p.reservationsAwaiting, p.overridesAwaiting, p.grantsAwaiting, p.hardwareAwaiting, p.timeAsksAwaiting,
		p.mirrorAwaiting,
	}
}

// Inbox returns everything that waits for the actor, oldest first.
func (p *Portal) Inbox(ctx context.Context, actor Actor) ([]InboxItem, error) {
	if err := p.authorize(actor, ViewOwnPages, Scope{}); err != nil {
		return nil, err
	}
	return store.Read(ctx, p.store, func(r *store.Reader) (items []InboxItem, err error) {
		for _, source := range p.inboxSources() {
			found, err := source(r, actor, p.site())
			if err != nil {
				return nil, err
			}
			items = append(items, found...)
		}
		slices.SortStableFunc(items, func(a, b InboxItem) int { return a.Since.Compare(b.Since) })
		return items, nil
	})
}
