package portal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// MaxRequestSteps bounds a request's timeline. Past it, comments and edits are refused, and decisions are not.
const MaxRequestSteps = 500

// InboxPurchase is an investor's request that needs a decision, a change, an order or commissioning.
const InboxPurchase InboxKind = "purchase"

// recordStep adds a step to a request, audits it, and tells whoever must act or was waiting.
func (p *Portal) recordStep(tx *store.Tx, actor Actor, request cluster.Request, step cluster.RequestStep, site *cluster.Site) error {
	if len(request.Steps) >= MaxRequestSteps && (step.Kind == cluster.StepComment || step.Kind == cluster.StepEdit) {
		return cluster.Conflictf("this request's timeline is full, at %d entries: go on in a thread with techstaff", MaxRequestSteps)
	}
	entry := p.entry(actor, cluster.AuditRequestMoved, auditSubjectOf(request.ID.Files()))
	step.By, step.At, step.Version = actor.Name, entry.At, request.Version
	if entry.After = auditWordsOf(step); len(request.Steps) > 0 {
		entry.Before = request.State().Deed()
	}
	request.Steps = append(slices.Clip(request.Steps), step)
	return cmp.Or(tx.Audit(entry), tx.AddRequestStep(request.ID, step), p.tellOfStep(tx, actor, request, site))
}

func auditWordsOf(step cluster.RequestStep) string {
	words := step.State.Deed()
	if step.Kind != cluster.StepMove {
		words += fmt.Sprintf(" (%s, version %d)", step.Kind, step.Version)
	}
	if step.Waived > 0 {
		words += ", waiving the minimum: " + step.Note
	}
	return words
}

// deedOf goes between who took a step and "the request".
func deedOf(step cluster.RequestStep) string {
	switch {
	case step.Kind == cluster.StepComment:
		return "commented on"
	case step.Kind == cluster.StepEdit:
		return "edited"
	case step.Kind == cluster.StepApproval && step.State == cluster.RequestSubmitted:
		return "gave the first of two approvals to"
	case step.State == cluster.RequestReturned:
		return "asked for changes to"
	case step.State == cluster.RequestOrdered:
		return "recorded the order for"
	case step.State == cluster.RequestDelivered:
		return "recorded the delivery for"
	}
	return step.State.Deed()
}

// tellOfStep tells both sides of a request's last step. No notice has a sum, since mail and the webhook reach further than the page.
func (p *Portal) tellOfStep(tx *store.Tx, actor Actor, request cluster.Request, site *cluster.Site) error {
	step := request.LastStep()
	if step.State == cluster.RequestDraft || step.Kind == cluster.StepEdit && step.State.WithInvestor() {
		return nil
	}
	notice := cluster.Notice{
		Topic: cluster.TopicInbox, Path: RequestPath(request.ID), Body: step.Note,
		Subject: fmt.Sprintf("%s %s the request “%s” for %s", actor.Name, deedOf(step), request.Title, request.Facility),
	}
	if order := step.Order; order != nil {
		notice.Body = strings.TrimSpace(fmt.Sprintf("It is expected from %s on %s.\n\n%s", order.Vendor, order.Expected.Words(), step.Note))
	}
	people := append([]cluster.UserName{request.Requester()}, site.Facilities[request.Facility].Managers...)
	if step.State == cluster.RequestCommissioned && step.Kind == cluster.StepMove {
		people = append(people, holdersOf(site, cluster.Grant{Facility: request.Facility, Repos: request.Repos})...)
	}
	for _, earlier := range request.Steps {
		people = append(people, earlier.By)
	}
	people = slices.DeleteFunc(distinct(people), func(name cluster.UserName) bool {
		return !may(Actor{User: cluster.User{Name: name}}, ViewRequest, scopeOfRequest(request), site)
	})
	awaitsApproval := step.State == cluster.RequestSubmitted && step.Kind != cluster.StepComment
	if awaitsApproval || step.State == cluster.RequestWithdrawn || !site.Users[actor.Name].IsTechstaff() {
		people = append(people, techstaffOf(site)...)
	} else {
		notice.Topic = cluster.TopicDecision
	}
	return p.notify(tx, actor, notice, people...)
}

func purchasesAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	requests, err := r.OpenRequests()
	for _, request := range requests {
		can := func(next cluster.RequestState) bool { return checkMove(actor, request, next, site) == nil }
		switch state := request.State(); {
		case state == cluster.RequestReturned && can(cluster.RequestSubmitted):
			item := purchaseItem(request, "Make the changes to")
			item.From = request.Entered().By
			items = append(items, item)
		case can(cluster.RequestApproved):
			items = append(items, purchaseItem(request, "Decide on"))
		case state == cluster.RequestApproved && can(cluster.RequestOrdered):
			items = append(items, purchaseItem(request, "Order"))
		case can(cluster.RequestCommissioned):
			items = append(items, purchaseItem(request, "Commission"))
		}
	}
	return items, err
}

// deliveriesDue reminds techstaff of an order from the day that it is expected.
func (p *Portal) deliveriesDue(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, DecideRequest, Scope{}, site) {
		return nil, nil
	}
	requests, err := r.OpenRequests()
	for _, request := range requests {
		order := request.Order()
		if due := order.Expected.Start(site.Settings.Zone); request.State() == cluster.RequestOrdered && !p.now().Before(due) {
			item := purchaseItem(request, "Record the delivery of")
			item.Detail, item.Since = fmt.Sprintf("expected from %s on %s", order.Vendor, order.Expected.Words()), due
			items = append(items, item)
		}
	}
	return items, err
}

func purchaseItem(request cluster.Request, task string) InboxItem {
	return InboxItem{
		Kind: InboxPurchase, Title: fmt.Sprintf("%s “%s” for %s", task, request.Title, request.Facility),
		Detail: request.Total().String(), From: request.Requester(), Since: request.Entered().At, Path: RequestPath(request.ID),
	}
}
