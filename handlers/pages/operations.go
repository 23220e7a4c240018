package pages

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
	"allot/views/operations"
)

func (s *server) addOperationRoutes(get, post func(string, handler)) {
	measure := func(path string, change func(context.Context, portal.Actor, kit.Form) error) {
		post(path, func(v visit) error {
			page := func(v visit, form kit.Form) (kit.Page, error) { return s.operationsPage(v.ctx(), v.actor, form, nil) }
			return s.actOnForm(v, page, func(form kit.Form) (string, error) { return kit.OperationsPath, change(v.ctx(), v.actor, form) })
		})
	}
	get(kit.OperationsPath, s.operations)
	measure(operations.PausePath, func(ctx context.Context, actor portal.Actor, form kit.Form) error {
		return s.Portal.PauseScheduling(ctx, actor, form.Values.Get(operations.Reason))
	})
	measure(operations.ResumePath, func(ctx context.Context, actor portal.Actor, _ kit.Form) error {
		return s.Portal.ResumeScheduling(ctx, actor)
	})
	measure(operations.BannerPath, func(ctx context.Context, actor portal.Actor, form kit.Form) error {
		return s.Portal.PostBanner(ctx, actor, form.Values.Get(operations.Text))
	})
	measure(operations.RemoveBannerPath, func(ctx context.Context, actor portal.Actor, _ kit.Form) error {
		return s.Portal.RemoveBanner(ctx, actor)
	})
	measure(operations.SuspendPath, s.suspend)
	measure(operations.ReinstatePath, func(ctx context.Context, actor portal.Actor, form kit.Form) error {
		return s.Portal.Reinstate(ctx, actor, cluster.UserName(form.Values.Get(operations.User)))
	})
	post(operations.AnnouncePath, s.announce)
}

func (s *server) operationsPage(ctx context.Context, actor portal.Actor, form kit.Form, counted *portal.Recipients) (kit.Page, error) {
	inForce, err := s.Portal.Operations(actor)
	totals, totalsErr := s.Portal.Totals(actor)
	unknown, unknownErr := s.Portal.UnknownJobs(ctx, actor)
	return operations.Page(operations.Shown{Operations: inForce, Totals: totals, Unknown: unknown, Form: form, Counted: counted}), cmp.Or(err, totalsErr, unknownErr)
}

func (s *server) operations(v visit) error {
	sent, err := queryNumber(v, operations.Sent, int32(0))
	if err != nil {
		return err
	}
	form := kit.Form{Values: v.QueryParams()} // a link can fill in the nodes or the person
	return s.live(v, func(ctx context.Context, actor portal.Actor) (kit.Page, error) {
		page, err := s.operationsPage(ctx, actor, form, nil)
		if sent > 0 {
			page.Notices = []kit.Notice{{Tone: kit.Good, Text: "The message is on its way to " + operations.People(int(sent))}}
		}
		return page, err
	})
}

func (s *server) suspend(ctx context.Context, actor portal.Actor, form kit.Form) error {
	typed := form.Values.Get
	err := s.Portal.Suspend(ctx, actor, cluster.UserName(typed(operations.User)), typed(operations.Why), typed(operations.Running) == operations.Requeue)
	if refusal, is := errors.AsType[*cluster.Error](err); is && refusal.Field == operations.Reason { // on this page, that is the pause's
		return refusal.InField(operations.Why)
	}
	return err
}

// announce sends only to a choice of people whose count the page has shown.
func (s *server) announce(v visit) error {
	form, err := readForm(v)
	if err != nil {
		return err
	}
	typed := form.Values.Get
	affected := portal.Affected{Nodes: typed(operations.Nodes), From: typed(operations.From), To: typed(operations.To)}
	var counted *portal.Recipients
	to, err := s.Portal.Recipients(v.ctx(), v.actor, affected)
	if err == nil {
		counted = &to
	}
	if err == nil && typed(operations.Counted) == operations.Choice(form) {
		if to, err = s.Portal.Announce(v.ctx(), v.actor, affected, typed(operations.Subject), typed(operations.Body)); err == nil {
			return s.redirect(v, kit.WithQuery(kit.OperationsPath, operations.Sent, strconv.Itoa(len(to.People)))+"#main")
		}
	}
	status := http.StatusOK
	if err != nil {
		form.Refusal = s.refusalOf(v, err)
		status = statusOf(form.Refusal)
	}
	return s.showForm(v, status, func(v visit, form kit.Form) (kit.Page, error) {
		return s.operationsPage(v.ctx(), v.actor, form, counted)
	}, form)
}
