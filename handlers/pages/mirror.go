package pages

import (
	"context"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
	"allot/views/mirror"
)

func (s *server) addMirrorRoutes(get, post func(string, handler)) {
	get(portal.MirrorPath, s.mirror)
	post(mirror.PlanPath, s.actOnMirror(func(v visit, _ kit.Form) error {
		_, err := s.Portal.CompareMirror(v.ctx(), v.actor)
		return err
	}))
	post(mirror.ApplyPath, s.actOnMirror(func(v visit, form kit.Form) error {
		_, err := s.Portal.ApplyMirror(v.ctx(), v.actor, form.Values.Get(mirror.Plan))
		return err
	}))
	post(mirror.TrustPath, s.actOnMirror(func(v visit, form kit.Form) error {
		return s.Portal.SetTrust(v.ctx(), v.actor, form.Values.Get(mirror.Trust))
	}))
	post(mirror.AdoptPath, s.actOnMirror(func(v visit, form kit.Form) error {
		days, err := strconv.Atoi(strings.TrimSpace(form.Values.Get(mirror.HistoryDays)))
		if err != nil {
			days = -1 // the use case says what it takes
		}
		_, err = s.Portal.Adopt(v.ctx(), v.actor, days)
		return err
	}))
	post(mirror.DeclinePath, s.actOnMirror(func(v visit, _ kit.Form) error { return s.Portal.DeclineAdoption(v.ctx(), v.actor) }))
}

func (s *server) mirrorPage(ctx context.Context, actor portal.Actor, skipped int, refusal *cluster.Error) (kit.Page, error) {
	view, err := s.Portal.Mirrored(ctx, actor)
	return mirror.Page(view, skipped, refusal), err
}

func (s *server) mirror(v visit) error {
	skipped, err := queryNumber[int32](v, kit.After, 0)
	if err != nil {
		return err
	}
	return s.live(v, func(ctx context.Context, actor portal.Actor) (kit.Page, error) {
		return s.mirrorPage(ctx, actor, int(skipped), nil)
	})
}

func (s *server) actOnMirror(act func(visit, kit.Form) error) handler {
	page := func(v visit, form kit.Form) (kit.Page, error) { return s.mirrorPage(v.ctx(), v.actor, 0, form.Refusal) }
	return func(v visit) error {
		return s.actOnForm(v, page, func(form kit.Form) (string, error) { return portal.MirrorPath, act(v, form) })
	}
}
