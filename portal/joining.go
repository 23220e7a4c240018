package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/store"
)

// Limits on asking to join.
const (
	MaxJoinMessageLength = 1000
	// MaxJoinRequests bounds a person's open requests together with those closed in the last 24 hours.
	MaxJoinRequests = 20
)

// InboxJoin is a request to join a facility or repo.
const InboxJoin InboxKind = "join"

// JoinView is a request to join, for someone who may decide on it.
type JoinView struct {
	cluster.JoinRequest
	FullName, Email string
}

func checkMayAsk(user cluster.UserName, account cluster.Account, site *cluster.Site) error {
	switch {
	case site.Users[user].Disabled:
		return cluster.Conflictf("%s has been removed from the site", user)
	case site.IsMember(user, account):
		return cluster.Conflictf("%s is in %s already", user, account)
	case site.MayCharge(user, account):
		return cluster.Conflictf("everyone may use %s, so there is no need to join it", account)
	}
	return checkAccountActive(account, site)
}

// isMoot reports whether the site has changed so that a request has no point.
func isMoot(request cluster.JoinRequest, site *cluster.Site) bool {
	return checkMayAsk(request.User, request.Account, site) != nil
}

// ownJoins returns the actor's latest request for each account, where it is open or was lately declined.
func (p *Portal) ownJoins(r *store.Reader, actor Actor, site *cluster.Site) (shown []cluster.JoinRequest, err error) {
	requests, err := r.JoinRequestsOf(actor.Name, p.now().Add(-declinedShownFor))
	seen := map[cluster.Account]bool{}
	for _, request := range slices.Backward(requests) {
		if !seen[request.Account] && (request.State == cluster.JoinOpen || request.State == cluster.JoinDeclined) && !isMoot(request, site) {
			shown = append(shown, request)
		}
		seen[request.Account] = true
	}
	return shown, err
}

// ownDeciders lists those who run an account and could decide now. Where there are none, it falls to techstaff.
func ownDeciders(account cluster.Account, site *cluster.Site) []cluster.UserName {
	facility := site.Facilities[account.Facility()]
	return slices.DeleteFunc(slices.Concat(site.Repos[account].Leads, facility.Admins, facility.Managers), func(name cluster.UserName) bool {
		return !may(Actor{User: site.Users[name]}, ManageMembers, Scope{Account: account}, site)
	})
}

func joinsAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	requests, err := r.OpenJoinRequests()
	for _, request := range requests {
		if !may(actor, ManageMembers, Scope{Account: request.Account}, site) || isMoot(request, site) {
			continue
		}
		if deciders := ownDeciders(request.Account, site); len(deciders) == 0 || slices.Contains(deciders, actor.Name) {
			items = append(items, InboxItem{
				Kind: InboxJoin, Title: fmt.Sprintf("%s asks to join %s", profileOf(request.User, site), request.Account),
				From: request.User, Since: request.AskedAt, Path: AccountPath(request.Account),
			})
		}
	}
	return items, err
}

// JoinRequests returns those that await a decision for an account, oldest first.
func (p *Portal) JoinRequests(ctx context.Context, actor Actor, account cluster.Account) (views []JoinView, err error) {
	site := p.site()
	if err := cmp.Or(authorizeIn(site, actor, ManageMembers, Scope{Account: account}), checkAccountExists(account, site)); err != nil {
		return nil, err
	}
	requests, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.JoinRequest, error) { return r.OpenJoinRequestsFor(account) })
	for _, request := range requests {
		if user := site.Users[request.User]; !isMoot(request, site) {
			views = append(views, JoinView{request, user.FullName, user.Email})
		}
	}
	return views, err
}

// AskToJoin asks those who run an account for membership. Asking again while a request is open returns that one.
func (p *Portal) AskToJoin(ctx context.Context, actor Actor, account cluster.Account, message string) (request cluster.JoinRequest, err error) {
	message = strings.TrimSpace(message)
	if err := cmp.Or(p.authorize(actor, AskToJoin, Scope{}), checkLength("message", message, MaxJoinMessageLength)); err != nil {
		return request, err
	}
	err = p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		recent, err := tx.JoinRequestsOf(actor.Name, p.now().Add(-24*time.Hour))
		if err := cmp.Or(err, checkMayAsk(actor.Name, account, site)); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(recent, func(j cluster.JoinRequest) bool { return j.Account == account && j.State == cluster.JoinOpen }); i >= 0 {
			request = recent[i]
			return site, nil
		}
		recent = slices.DeleteFunc(recent, func(j cluster.JoinRequest) bool { return j.State == cluster.JoinOpen && isMoot(j, site) })
		if len(recent) >= MaxJoinRequests {
			return nil, cluster.Conflictf("you have %d requests to join that are open or ended in the last day, which is the most: try again tomorrow", len(recent))
		}
		request = cluster.JoinRequest{User: actor.Name, Account: account, Message: message, AskedAt: p.now(), State: cluster.JoinOpen}
		if request.ID, err = tx.AddJoinRequest(request); err != nil {
			return nil, err
		}
		return site, p.announceJoin(tx, actor, request, site)
	})
	return request, err
}

func (p *Portal) announceJoin(tx *store.Tx, actor Actor, request cluster.JoinRequest, site *cluster.Site) error {
	deciders := ownDeciders(request.Account, site)
	if len(deciders) == 0 {
		deciders = techstaffOf(site)
	}
	if err := p.auditJoin(tx, actor, request); err != nil {
		return err
	}
	return p.notify(tx, actor, cluster.Notice{
		Topic: cluster.TopicInbox, Subject: fmt.Sprintf("%s asks to join %s", actor.Name, request.Account), Body: request.Message, Path: AccountPath(request.Account),
	}, deciders...)
}

func (p *Portal) auditJoin(tx *store.Tx, actor Actor, request cluster.JoinRequest) error {
	entry := p.entry(actor, cluster.AuditJoinMoved, fmt.Sprintf("request of %s to join %s", request.User, request.Account))
	if entry.After = string(request.State); request.State != cluster.JoinOpen {
		entry.Before = string(cluster.JoinOpen)
	}
	return tx.Audit(entry)
}

// CloseJoinRequest approves, declines or withdraws a request to join, with a note for whoever asked.
// Of two people who decide at once, the second is told of the first.
func (p *Portal) CloseJoinRequest(ctx context.Context, actor Actor, id cluster.JoinID, as cluster.JoinState, note string) (request cluster.JoinRequest, err error) {
	note = strings.TrimSpace(note)
	if err := checkLength("note", note, MaxJoinMessageLength); err != nil {
		return request, err
	}
	permission := ManageMembers
	if as == cluster.JoinWithdrawn {
		permission = ChangeOwnMembership
	}
	err = p.editSiteAs(ctx, actor, AskToJoin, Scope{}, func(tx *store.Tx, site *cluster.Site) (err error) {
		if request, err = tx.JoinRequest(id); err != nil {
			return err
		}
		if !may(actor, permission, Scope{request.User, request.Account}, site) { // the usual refusal would say who asked, and for what
			return cluster.Forbiddenf("this request is not yours to decide or withdraw")
		}
		if request.State != cluster.JoinOpen {
			return cluster.Conflictf("this request was already %s by %s", request.State, request.ClosedBy)
		}
		if as == cluster.JoinApproved {
			if err := checkMayAsk(request.User, request.Account, site); err != nil {
				return err
			}
			site.SetRole(request.User, request.Account, cmp.Or(site.RoleIn(request.User, request.Account), cluster.AsMember))
		}
		request.Note = note
		if err := p.closeJoin(tx, actor, &request, as); err != nil {
			return err
		}
		return p.notify(tx, actor, cluster.Notice{
			Topic: cluster.TopicDecision, Subject: fmt.Sprintf("%s %s your request to join %s", actor.Name, as, request.Account), Body: note, Path: AccountPath(request.Account),
		}, request.User)
	})
	return request, err
}

func (p *Portal) closeJoin(tx *store.Tx, actor Actor, request *cluster.JoinRequest, as cluster.JoinState) error {
	request.State, request.ClosedBy, request.ClosedAt = as, actor.Name, p.now()
	if err := tx.CloseJoinRequest(*request); err != nil {
		return err
	}
	return p.auditJoin(tx, actor, *request)
}

// approveMetJoins closes the requests of people who have just been added another way.
func (p *Portal) approveMetJoins(tx *store.Tx, actor Actor, account cluster.Account, site *cluster.Site) error {
	requests, err := tx.OpenJoinRequestsFor(account)
	for _, request := range requests {
		if err == nil && site.IsMember(request.User, account) {
			err = p.closeJoin(tx, actor, &request, cluster.JoinApproved)
		}
	}
	return err
}
