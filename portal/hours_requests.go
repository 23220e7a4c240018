package portal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// InboxHours is a request for hours to decide on.
const InboxHours InboxKind = "hours"

// HoursRequestView is a request for hours with what the viewer can do about it.
type HoursRequestView struct {
	cluster.HoursRequest
	Unit cluster.ChargeUnit
	// ToFacility says that the facility's managers decide, out of its hours, and not techstaff.
	ToFacility             bool
	CanDecide, CanWithdraw bool
}

// facilityDeciders lists those in a facility who decide on a request. If there are none, techstaff do.
func facilityDeciders(site *cluster.Site, key cluster.AllocationKey) []cluster.UserName {
	if !site.IsPart(key) {
		return nil
	}
	facility := key.Facility().Account
	return slices.DeleteFunc(stewardsOf(site, facility), func(user cluster.UserName) bool {
		return !may(Actor{User: site.Users[user]}, SplitHours, Scope{Account: facility}, site)
	})
}

func decidersOf(site *cluster.Site, key cluster.AllocationKey) []cluster.UserName {
	if people := facilityDeciders(site, key); len(people) > 0 {
		return people
	}
	return techstaffOf(site)
}

func (p *Portal) hoursRequestViews(actor Actor, requests ...cluster.HoursRequest) []HoursRequestView {
	snapshot := p.backend.Snapshot()
	site, units := snapshot.Site, p.unitsOf(snapshot)
	views := make([]HoursRequestView, len(requests))
	for i, request := range requests {
		open, scope := request.State == cluster.HoursAsked, Scope{request.By, request.Account}
		views[i] = HoursRequestView{
			HoursRequest: request, Unit: cmp.Or(units[request.Partition], cluster.CoreHours), ToFacility: len(facilityDeciders(site, request.AllocationKey)) > 0,
			CanDecide:   open && may(actor, permissionToSet(site, request.AllocationKey), scope, site),
			CanWithdraw: open && may(actor, WithdrawRequest, scope, site),
		}
	}
	return views
}

// AskForHours asks that an allocation be given a size. Sent again while it is open, it returns the same request.
func (p *Portal) AskForHours(ctx context.Context, actor Actor, key cluster.AllocationKey, hours float64, reason string) (id cluster.HoursRequestID, err error) {
	key.Account = cluster.Fold[cluster.Account](string(key.Account))
	reason, reasonErr := neededText("reason", reason, MaxNoteLength, "say what the hours are for")
	request := cluster.HoursRequest{AllocationKey: key, Hours: hours, Reason: reason, By: actor.Name, At: p.now(), State: cluster.HoursAsked}
	err = p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		if err := cmp.Or(authorizeIn(site, actor, RequestHours, Scope{Account: key.Account}), checkKey(site, key), checkHours(hours), reasonErr); err != nil {
			return nil, err
		}
		earlier, open, err := tx.OpenHoursRequest(key)
		switch {
		case err != nil || open && earlier.By == actor.Name && earlier.Hours == hours && earlier.Reason == reason:
			id = earlier.ID
			return site, err
		case open:
			return nil, cluster.Conflictf("%s has already asked for hours for %s: wait for the decision on request %d, or have it withdrawn", earlier.By, key, earlier.ID)
		case site.Archived(key.Account):
			return nil, cluster.Conflictf("%s is archived, so it could not use any hours", key.Account).InField("account")
		case cluster.SameHours(site.Hours(key), &hours):
			return nil, cluster.Invalidf("%s has that many already: give the whole that it needs for a year", key).InField("hours")
		}
		id, err = p.recordHoursRequest(tx, actor, site, request)
		return site, err
	})
	return id, err
}

// recordHoursRequest stores a new request or its outcome, audits it, and tells whoever must act or was waiting.
func (p *Portal) recordHoursRequest(tx *store.Tx, actor Actor, site *cluster.Site, request cluster.HoursRequest) (cluster.HoursRequestID, error) {
	id, err := tx.SaveHoursRequest(request)
	if err != nil {
		return 0, err
	}
	entry := p.entry(actor, cluster.AuditRequestMoved, "hours request "+id.String())
	entry.Before, entry.After = string(cluster.HoursAsked), string(request.State)
	asked := p.hoursWords(request.Hours, request.Partition) + " for " + request.String()
	notice := cluster.Notice{Topic: cluster.TopicDecision, Path: HoursRequestPath(id), Body: request.Note}
	people := append(stewardsOf(site, request.Account), request.By)
	switch request.State {
	case cluster.HoursAsked:
		entry.Before, people = "", decidersOf(site, request.AllocationKey)
		notice.Topic, notice.Subject, notice.Body = cluster.TopicInbox, "asks for "+asked, request.Reason
	case cluster.HoursWithdrawn:
		people = append(decidersOf(site, request.AllocationKey), request.By)
		notice.Topic, notice.Subject = cluster.TopicInbox, "withdrew the request of "+asked
	case cluster.HoursDeclined:
		notice.Subject = "declined " + asked
	case cluster.HoursApproved:
		if notice.Subject = "approved " + asked; *request.Granted != request.Hours {
			notice.Subject = "approved " + cluster.FormatHours(*request.Granted) + " in place of " + asked
		}
	}
	notice.Subject = string(actor.Name) + " " + notice.Subject
	return id, cmp.Or(tx.Audit(entry), p.notify(tx, actor, notice, people...))
}

// ApproveHours gives the allocation the size that was asked for, or another if hours is not nil. An exception is as for SetHours.
func (p *Portal) ApproveHours(ctx context.Context, actor Actor, id cluster.HoursRequestID, hours *float64, note, exception string) error {
	return p.closeHoursRequest(ctx, actor, id, cluster.HoursApproved, note, func(tx *store.Tx, site *cluster.Site, request *cluster.HoursRequest) error {
		if err := checkKey(site, request.AllocationKey); err != nil {
			return cluster.Conflictf("this can only be declined now, since %s", err)
		}
		if request.Granted = cmp.Or(hours, &request.Hours); *request.Granted != request.Hours && request.Note == "" {
			return cluster.Invalidf("tell %s why the number differs from the one they asked for", request.By).InField("note")
		}
		return p.resize(tx, actor, site, cmp.Or(request.Note, request.Reason), exception, cluster.AllocationChange{AllocationKey: request.AllocationKey, After: request.Granted, Request: id})
	})
}

// DeclineHours turns a request down, with a reason.
func (p *Portal) DeclineHours(ctx context.Context, actor Actor, id cluster.HoursRequestID, note string) error {
	return p.closeHoursRequest(ctx, actor, id, cluster.HoursDeclined, note, func(_ *store.Tx, _ *cluster.Site, request *cluster.HoursRequest) error {
		_, err := neededText("note", note, MaxNoteLength, "tell "+string(request.By)+" why")
		return err
	})
}

// WithdrawHours takes a request back.
func (p *Portal) WithdrawHours(ctx context.Context, actor Actor, id cluster.HoursRequestID, note string) error {
	return p.closeHoursRequest(ctx, actor, id, cluster.HoursWithdrawn, note, func(*store.Tx, *cluster.Site, *cluster.HoursRequest) error { return nil })
}

// closeHoursRequest runs alone, so of two people who decide at once the second is told of the first.
func (p *Portal) closeHoursRequest(ctx context.Context, actor Actor, id cluster.HoursRequestID, outcome cluster.HoursRequestState, note string,
	effect func(*store.Tx, *cluster.Site, *cluster.HoursRequest) error,
) error {
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		request, err := visibleHoursRequest(&tx.Reader, actor, id, site)
		if err != nil {
			return err
		}
		permission := permissionToSet(site, request.AllocationKey)
		if outcome == cluster.HoursWithdrawn {
			permission = WithdrawRequest
		}
		if err := cmp.Or(authorizeIn(site, actor, permission, Scope{request.By, request.Account}), checkLength("note", note, MaxNoteLength)); err != nil {
			return err
		}
		if request.State != cluster.HoursAsked {
			return cluster.Conflictf("request %d was already %s by %s", id, request.State, request.ClosedBy)
		}
		request.State, request.ClosedBy, request.ClosedAt, request.Note = outcome, actor.Name, p.now(), strings.TrimSpace(note)
		if err := effect(tx, site, &request); err != nil {
			return err
		}
		_, err = p.recordHoursRequest(tx, actor, site, request)
		return err
	})
}

func visibleHoursRequest(r *store.Reader, actor Actor, id cluster.HoursRequestID, site *cluster.Site) (cluster.HoursRequest, error) {
	if err := authorizeIn(site, actor, ViewOwnPages, Scope{}); err != nil {
		return cluster.HoursRequest{}, err
	}
	request, err := r.HoursRequest(id)
	if err == nil {
		err = authorizeIn(site, actor, ViewAccount, Scope{Account: request.Account})
	}
	return request, err
}

// HoursRequest returns one request for hours.
func (p *Portal) HoursRequest(ctx context.Context, actor Actor, id cluster.HoursRequestID) (HoursRequestView, error) {
	request, err := store.Read(ctx, p.store, func(r *store.Reader) (cluster.HoursRequest, error) {
		return visibleHoursRequest(r, actor, id, p.site())
	})
	if err != nil {
		return HoursRequestView{}, err
	}
	return p.hoursRequestViews(actor, request)[0], nil
}

// HoursRequestFilter chooses a page of requests for hours; a Limit of 0 is DefaultPageSize.
type HoursRequestFilter = store.HoursRequestFilter

// HoursRequests returns a page of those that the actor may see, newest first, and whether more follow.
func (p *Portal) HoursRequests(ctx context.Context, actor Actor, filter HoursRequestFilter) ([]HoursRequestView, bool, error) {
	size, sizeErr := checkPageSize(filter.Limit)
	if err := cmp.Or(p.authorize(actor, ViewOwnPages, Scope{}), sizeErr); err != nil {
		return nil, false, err
	}
	filter.Limit = size + 1
	accounts := slices.Collect(maps.Keys(accountsWith(actor, ViewAccount, p.site())))
	requests, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.HoursRequest, error) { return r.HoursRequests(accounts, filter) })
	requests, more := cutPage(requests, size)
	return p.hoursRequestViews(actor, requests...), more, err
}

// hoursAwaiting leaves what a facility decides for itself out of techstaff's inbox, though they may decide that too.
func hoursAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	requests, err := r.OpenHoursRequests()
	for _, request := range requests {
		if !may(actor, permissionToSet(site, request.AllocationKey), Scope{Account: request.Account}, site) {
			continue
		}
		if deciders := facilityDeciders(site, request.AllocationKey); len(deciders) == 0 || slices.Contains(deciders, actor.Name) {
			items = append(items, InboxItem{
				Kind: InboxHours, Title: fmt.Sprintf("Decide on %s hours for %s", cluster.FormatHours(request.Hours), request.AllocationKey),
				From: request.By, Since: request.At, Path: HoursRequestPath(request.ID),
			})
		}
	}
	return items, err
}
