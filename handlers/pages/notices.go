package pages

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
	"allot/views/notices"
)

func (s *server) addNoticePages(get, post func(string, handler)) {
	get(kit.NoticesPath, s.notices)
	post(notices.ReadPath, s.markNoticesRead)
	get(notices.SettingsPath, s.noticeSettings)
	post(notices.SettingsPath, s.chooseNotices)

	get(portal.OutboxPath, s.outbox)
	post(notices.TestMailPath, s.changeDelivery(s.sendTestMail))
	post(notices.WebhookPath, s.changeDelivery(s.setWebhook))
	post(notices.TestPostPath, s.changeDelivery(s.sendTestPost))
	post(notices.RemoveWebhookPath, s.changeDelivery(s.removeWebhook))
	post(notices.RetryPath, s.handleUndelivered(s.Portal.RetryOutgoing))
	post(notices.DiscardPath, s.handleUndelivered(s.Portal.DiscardOutgoing))
}

func noticeFilterOf(v visit) (portal.NoticeFilter, error) {
	after, err := queryNumber[cluster.NoticeID](v, "after", 0)
	return portal.NoticeFilter{UnreadOnly: v.QueryParam("show") == "unread", After: after}, err
}

func (s *server) notices(v visit) error {
	filter, err := noticeFilterOf(v)
	if err != nil {
		return err
	}
	return s.live(v, func(ctx context.Context, actor portal.Actor) (kit.Page, error) {
		page, err := s.Portal.Notices(ctx, actor, filter)
		if err != nil {
			return kit.Page{}, err
		}
		unread, err := s.Portal.Notices(ctx, actor, portal.NoticeFilter{UnreadOnly: true, Limit: 1})
		return notices.List(notices.Listing{NoticePage: page, Filter: filter, AnyUnread: len(unread.Notices) > 0, Kept: s.Portal.Retention().Notices}), err
	})
}

func (s *server) markNoticesRead(v visit) error {
	filter, err := noticeFilterOf(v)
	if err != nil {
		return err
	}
	form, err := readForm(v)
	if err != nil {
		return err
	}
	first, badFirst := strconv.ParseInt(form.Values.Get(notices.First), 10, 64)
	last, badLast := strconv.ParseInt(form.Values.Get(notices.Last), 10, 64)
	if badFirst != nil || badLast != nil {
		return cluster.Invalidf("the form does not say which notifications to mark: go back, and reload the page")
	}
	if err := s.Portal.MarkNoticesRead(v.ctx(), v.actor, cluster.NoticeID(first), cluster.NoticeID(last)); err != nil {
		return err
	}
	return s.redirect(v, notices.ListPath(kit.NoticesPath, filter))
}

func (s *server) noticeSettings(v visit) error {
	return s.showNoticeSettings(v, http.StatusOK, kit.Form{Values: url.Values{}})
}

func (s *server) showNoticeSettings(v visit, status int, form kit.Form, said ...kit.Notice) error {
	settings, err := s.Portal.NoticeSettings(v.ctx(), v.actor)
	if err != nil {
		return err
	}
	for topic, delivery := range settings.Choices {
		if !form.Values.Has(string(topic)) {
			form.Values.Set(string(topic), string(delivery))
		}
	}
	page := notices.Settings(settings, form)
	page.Notices = said
	return s.render(v, status, page)
}

func (s *server) chooseNotices(v visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	choices := map[cluster.Topic]cluster.Delivery{}
	for _, topic := range cluster.Topics {
		if form.Values.Has(string(topic)) {
			choices[topic] = cluster.Delivery(form.Values.Get(string(topic)))
		}
	}
	if err := s.Portal.ChooseNotices(v.ctx(), v.actor, choices); err != nil {
		form.Refusal = s.refusalOf(v, err)
		return s.showNoticeSettings(v, statusOf(form.Refusal), form)
	}
	return s.showNoticeSettings(v, http.StatusOK, form, kit.Notice{Tone: kit.Good, Text: "Saved"})
}
