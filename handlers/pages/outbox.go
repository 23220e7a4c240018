package pages

import (
	"context"
	"net/url"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
	"allot/views/notices"
)

func (s *server) outboxPage(ctx context.Context, actor portal.Actor, filter portal.OutgoingFilter, form kit.Form) (page kit.Page, err error) {
	d := notices.Delivery{Filter: filter, Form: form, MayChange: s.Portal.May(actor, portal.ChangeSettings, portal.Scope{})}
	if d.DeliveryState, err = s.Portal.DeliveryState(ctx, actor); err != nil {
		return page, err
	}
	if !form.Values.Has(notices.To) {
		form.Values.Set(notices.To, actor.Email)
	}
	if d.Webhook != nil && !form.Values.Has(notices.Format) {
		form.Values.Set(notices.Format, string(d.Webhook.Format))
	}
	d.OutgoingPage, err = s.Portal.Outgoing(ctx, actor, filter)
	d.Kept = s.Portal.Retention().Outbox
	return notices.Outbox(d), err
}

func (s *server) outbox(v visit) error {
	after, err := queryNumber[cluster.OutgoingID](v, "after", 0)
	if err != nil {
		return err
	}
	filter := portal.OutgoingFilter{State: cluster.OutgoingState(v.QueryParam("state")), After: after}
	return s.live(v, func(ctx context.Context, actor portal.Actor) (kit.Page, error) {
		return s.outboxPage(ctx, actor, filter, kit.Form{Values: url.Values{}})
	})
}

// changeDelivery makes the handler of one of the outbox page's forms.
func (s *server) changeDelivery(change func(visit, url.Values) error) handler {
	return func(v visit) error {
		form, err := readForm(v)
		if err != nil {
			return err
		}
		if err = change(v, form.Values); err == nil {
			return s.redirect(v, portal.OutboxPath)
		}
		form.Refusal = s.refusalOf(v, err)
		page, err := s.outboxPage(v.ctx(), v.actor, portal.OutgoingFilter{}, form)
		if err != nil {
			return err
		}
		return s.render(v, statusOf(form.Refusal), page)
	}
}

func (s *server) sendTestMail(v visit, typed url.Values) error {
	_, err := s.Portal.SendTestMail(v.ctx(), v.actor, typed.Get(notices.To))
	return err
}

func (s *server) sendTestPost(v visit, _ url.Values) error {
	_, err := s.Portal.SendTestPost(v.ctx(), v.actor)
	return err
}

func (s *server) setWebhook(v visit, typed url.Values) error {
	return s.Portal.SetWebhook(v.ctx(), v.actor, cluster.Webhook{Format: cluster.WebhookFormat(typed.Get(notices.Format)), URL: typed.Get(notices.URL)})
}

func (s *server) removeWebhook(v visit, _ url.Values) error {
	return s.Portal.RemoveWebhook(v.ctx(), v.actor)
}

func (s *server) handleUndelivered(handle func(context.Context, portal.Actor, cluster.OutgoingID) error) handler {
	return s.changeDelivery(func(v visit, _ url.Values) error {
		id, err := queryNumber[cluster.OutgoingID](v, notices.Message, 0)
		if err != nil {
			return err
		}
		return handle(v.ctx(), v.actor, id)
	})
}
