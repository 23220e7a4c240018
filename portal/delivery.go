package portal

import (
	"cmp"
	"context"
	"fmt"
	"net/mail"
	"strings"

	"allot/cluster"
	"allot/portal/outbox"
	"allot/store"
)

const (
	// OutboxPath is techstaff's page of mail and the webhook.
	OutboxPath = "/settings/notifications"
	// InboxDelivery is mail or posts that are not getting through.
	InboxDelivery InboxKind = "delivery"
	// troubleAttempts is how often a message is tried before techstaff hear of it, so that a hiccup goes unseen.
	troubleAttempts = 3
	longestAddress  = 254
)

// StartDelivery sends the portal's notices by mail and webhook until the sender is closed. Call it before serving.
func (p *Portal) StartDelivery(ctx context.Context, options outbox.Options) (*outbox.Sender, error) {
	p.mail, options.Retention = options.Mail, p.retention
	return outbox.Start(ctx, p.store, p.backend, p.now, options)
}

// MailServer is the site's mail settings, without the password.
type MailServer struct {
	Server, From, User string
	Security           outbox.Security
	DigestHour         int
}

// WebhookView is the site's webhook, without the secret part of its address.
type WebhookView struct {
	Format cluster.WebhookFormat
	Host   string
}

// DeliveryState is how notices leave the site.
type DeliveryState struct {
	Mail      *MailServer  // nil if none is set up
	Webhook   *WebhookView // likewise
	Gathering int          // notices that wait for their message or digest
	Troubled  int          // messages that are not getting through
}

// DeliveryState returns the state of the site's mail and webhook.
func (p *Portal) DeliveryState(ctx context.Context, actor Actor) (DeliveryState, error) {
	if err := p.authorize(actor, ViewSettings, Scope{}); err != nil {
		return DeliveryState{}, err
	}
	return store.Read(ctx, p.store, func(r *store.Reader) (state DeliveryState, err error) {
		if m := p.mail; m != nil {
			state.Mail = &MailServer{Server: m.Server(), From: m.From.Address, User: m.User, Security: m.Security, DigestHour: m.DigestHour}
		}
		hook, found, err := r.Webhook()
		if err != nil {
			return state, err
		}
		if found {
			state.Webhook = &WebhookView{hook.Format, outbox.HostOf(hook)}
		}
		if state.Gathering, err = r.CountGathering(); err != nil {
			return state, err
		}
		troubles, err := r.Troubles(troubleAttempts)
		for _, trouble := range troubles {
			state.Troubled += trouble.Messages
		}
		return state, err
	})
}

// OutgoingFilter chooses a page of the outbox.
type OutgoingFilter = store.OutgoingFilter

// OutgoingView is a mail or a post, without the words of a person's own notices.
type OutgoingView struct {
	cluster.Outgoing
	Summary string
}

// OutgoingPage is some of the outbox, newest first.
type OutgoingPage struct {
	Messages []OutgoingView
	Next     cluster.OutgoingID // the next page's After, or 0
}

// Outgoing returns a page of the mails and posts that wait, were sent or failed.
func (p *Portal) Outgoing(ctx context.Context, actor Actor, filter OutgoingFilter) (page OutgoingPage, err error) {
	if err := p.authorize(actor, ViewSettings, Scope{}); err != nil {
		return page, err
	}
	switch filter.State {
	case "", cluster.OutgoingWaiting, cluster.OutgoingSent, cluster.OutgoingFailed:
	default:
		return page, cluster.Invalidf("%.40q is not a state of a message: use waiting, sent or failed", filter.State).InField("state")
	}
	size := cmp.Or(filter.Limit, DefaultPageSize)
	filter.Limit = size + 1
	messages, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.Outgoing, error) { return r.Outgoing(filter) })
	if len(messages) > size {
		messages, page.Next = messages[:size], messages[size-1].ID
	}
	for _, message := range messages {
		page.Messages = append(page.Messages, p.outgoingView(message))
	}
	return page, err
}

func (p *Portal) outgoingView(message cluster.Outgoing) OutgoingView {
	summary := cluster.Count(message.Count(), "notification")
	if message.User == "" || message.Digest {
		summary = outbox.Subject(message)
	}
	if message.User != "" && message.State != cluster.OutgoingSent {
		message.Address = p.site().Users[message.User].Email
	}
	message.Notices, message.More = nil, 0
	return OutgoingView{message, summary}
}

// changeDelivery makes and audits one of techstaff's changes. The write fills in the entry's before and after.
func (p *Portal) changeDelivery(ctx context.Context, actor Actor, action cluster.AuditAction, subject string, write func(*store.Tx, *cluster.AuditEntry) error) error {
	if err := p.authorize(actor, ChangeSettings, Scope{}); err != nil {
		return err
	}
	return p.changeRecords(ctx, func(tx *store.Tx) error {
		entry := p.entry(actor, action, subject)
		if err := write(tx, &entry); err != nil {
			return err
		}
		return tx.Audit(entry)
	})
}

// SetWebhook sets or replaces the site's webhook. Its address is never given out again.
func (p *Portal) SetWebhook(ctx context.Context, actor Actor, hook cluster.Webhook) error {
	hook = cluster.Webhook{Format: cluster.Fold[cluster.WebhookFormat](string(hook.Format)), URL: strings.TrimSpace(hook.URL)}
	return p.changeDelivery(ctx, actor, cluster.AuditWebhookChanged, "webhook", func(tx *store.Tx, entry *cluster.AuditEntry) error {
		if err := outbox.CheckWebhook(hook); err != nil {
			return err
		}
		old, _, err := tx.Webhook()
		if err != nil {
			return err
		}
		entry.Before, entry.After = webhookWords(old), webhookWords(hook)
		return tx.SaveWebhook(hook)
	})
}

// RemoveWebhook forgets the site's webhook, and the posts that have not been delivered.
func (p *Portal) RemoveWebhook(ctx context.Context, actor Actor) error {
	return p.changeDelivery(ctx, actor, cluster.AuditWebhookChanged, "webhook", func(tx *store.Tx, entry *cluster.AuditEntry) error {
		old, err := existingWebhook(tx)
		if err != nil {
			return err
		}
		entry.Before = webhookWords(old)
		return tx.CloseChannel(cluster.ChannelWebhook)
	})
}

func existingWebhook(tx *store.Tx) (cluster.Webhook, error) {
	hook, found, err := tx.Webhook()
	if !found && err == nil {
		err = cluster.Conflictf("the site has no webhook")
	}
	return hook, err
}

func webhookWords(hook cluster.Webhook) string {
	if hook.URL == "" {
		return ""
	}
	return fmt.Sprintf("format = %q\nhost = %q", hook.Format, outbox.HostOf(hook))
}

// SendTestMail queues a mail to an address, or to the actor's own if that is empty.
func (p *Portal) SendTestMail(ctx context.Context, actor Actor, to string) (OutgoingView, error) {
	return p.sendTest(ctx, actor, func(*store.Tx) (cluster.Outgoing, error) {
		if p.mail == nil {
			return cluster.Outgoing{}, cluster.Conflictf("the site has no mail server: add `[mail]` to allot.toml, and restart the server")
		}
		address, err := mail.ParseAddress(cmp.Or(strings.TrimSpace(to), actor.Email))
		if err != nil || len(address.Address) > longestAddress {
			return cluster.Outgoing{}, cluster.Invalidf("write one e-mail address, like ada@example.edu").InField("to")
		}
		return cluster.Outgoing{Channel: cluster.ChannelMail, Address: address.Address}, nil
	})
}

// SendTestPost queues a post to the webhook.
func (p *Portal) SendTestPost(ctx context.Context, actor Actor) (OutgoingView, error) {
	return p.sendTest(ctx, actor, func(tx *store.Tx) (cluster.Outgoing, error) {
		_, err := existingWebhook(tx)
		return cluster.Outgoing{Channel: cluster.ChannelWebhook}, err
	})
}

func (p *Portal) sendTest(ctx context.Context, actor Actor, address func(*store.Tx) (cluster.Outgoing, error)) (OutgoingView, error) {
	var message cluster.Outgoing
	err := p.changeDelivery(ctx, actor, cluster.AuditOutboxChanged, "outbox", func(tx *store.Tx, entry *cluster.AuditEntry) (err error) {
		if message, err = address(tx); err != nil {
			return err
		}
		message.Notices = []cluster.Notice{{Subject: "A test from " + string(actor.Name), Body: "It has arrived, so the settings work.", Path: OutboxPath}}
		entry.After = "sent a test to " + cmp.Or(message.Address, "the webhook")
		message, err = tx.AddOutgoing(message, p.now())
		return err
	})
	if err != nil {
		return OutgoingView{}, err
	}
	return p.outgoingView(message), nil
}

// RetryOutgoing tries an undelivered message now, or all of them if id is 0.
func (p *Portal) RetryOutgoing(ctx context.Context, actor Actor, id cluster.OutgoingID) error {
	return p.handleUndelivered(ctx, actor, id, "retried", func(tx *store.Tx) (int, error) { return tx.RetryOutgoing(id, p.now()) })
}

// DiscardOutgoing drops an undelivered message, or all of them if id is 0. Their notices stay in the portal.
func (p *Portal) DiscardOutgoing(ctx context.Context, actor Actor, id cluster.OutgoingID) error {
	return p.handleUndelivered(ctx, actor, id, "discarded", func(tx *store.Tx) (int, error) { return tx.DiscardOutgoing(id) })
}

func (p *Portal) handleUndelivered(ctx context.Context, actor Actor, id cluster.OutgoingID, verb string, handle func(*store.Tx) (int, error)) error {
	return p.changeDelivery(ctx, actor, cluster.AuditOutboxChanged, "outbox", func(tx *store.Tx, entry *cluster.AuditEntry) error {
		n, err := handle(tx)
		if entry.After = verb + " message " + id.String(); id == 0 {
			entry.After = verb + " " + cluster.Count(n, "message")
		}
		if n == 0 && err == nil {
			return cluster.Conflictf("nothing was %s: it has been sent or discarded already", verb)
		}
		return err
	})
}

func deliveriesInTrouble(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, ChangeSettings, Scope{}, site) {
		return nil, nil
	}
	troubles, err := r.Troubles(troubleAttempts)
	for _, trouble := range troubles {
		noun := "mail"
		if trouble.Channel == cluster.ChannelWebhook {
			noun = "webhook post"
		}
		title := cluster.Count(trouble.Messages, noun) + " could not be delivered"
		items = append(items, InboxItem{Kind: InboxDelivery, Title: title, Since: trouble.Since, Path: OutboxPath})
	}
	return items, err
}
