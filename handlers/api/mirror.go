package api

import (
	"cmp"
	"context"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/portal"
)

func (s *server) addMirrorRoutes() {
	route(s, get("/slurm", "get-slurm-policy", "Read how Slurm differed from the policy when they were last compared"), s.getMirror)
	route(s, post("/slurm/plan", "plan-slurm-policy", "Compare Slurm with the policy now. It changes nothing in Slurm"), s.planMirror)
	route(s, post("/slurm/apply", "apply-slurm-policy", "Apply a plan to Slurm, unless the difference has changed"), s.applyMirror)
	route(s, post("/slurm/trust", "set-slurm-trust", "Choose how far allot may change Slurm"), s.setTrust)
	route(s, post("/slurm/adopt", "adopt-slurm", "Take Slurm's accounts, users and QOS into the site, and begin to import its history"), s.adopt)
	route(s, post("/slurm/adopt/decline", "decline-slurm-adoption", "End the first offer to adopt"), s.declineAdoption)
}

func mirrorReply(view portal.MirrorView, err error) (*reply[wire.SlurmPolicy], error) {
	return &reply[wire.SlurmPolicy]{wire.SlurmPolicy{MirrorState: view.MirrorState, History: wire.SlurmHistory(view.History)}}, err
}

func (s *server) getMirror(ctx context.Context, actor portal.Actor, _ *struct{}) (*reply[wire.SlurmPolicy], error) {
	return mirrorReply(s.Portal.Mirrored(ctx, actor))
}

func (s *server) planMirror(ctx context.Context, actor portal.Actor, _ *struct{}) (*reply[wire.SlurmPolicy], error) {
	return mirrorReply(s.Portal.CompareMirror(ctx, actor))
}

type applyMirrorInput struct{ Body *wire.SlurmPlan }

func (s *server) applyMirror(ctx context.Context, actor portal.Actor, in *applyMirrorInput) (*reply[wire.SlurmApplied], error) {
	done, err := s.Portal.ApplyMirror(ctx, actor, cmp.Or(in.Body, &wire.SlurmPlan{}).Plan)
	if err != nil {
		return nil, err
	}
	view, err := s.Portal.Mirrored(ctx, actor)
	return &reply[wire.SlurmApplied]{wire.SlurmApplied{Done: orEmpty(done), Left: view.Changes}}, err
}

type setTrustInput struct{ Body *wire.SlurmTrust }

func (s *server) setTrust(ctx context.Context, actor portal.Actor, in *setTrustInput) (*reply[wire.SlurmPolicy], error) {
	if err := s.Portal.SetTrust(ctx, actor, cmp.Or(in.Body, &wire.SlurmTrust{}).Trust); err != nil {
		return nil, err
	}
	return mirrorReply(s.Portal.Mirrored(ctx, actor))
}

type adoptInput struct{ Body *wire.SlurmAdopt }

func (s *server) adopt(ctx context.Context, actor portal.Actor, in *adoptInput) (*reply[cluster.Adoption], error) {
	adopted, err := s.Portal.Adopt(ctx, actor, cmp.Or(in.Body, &wire.SlurmAdopt{}).HistoryDays)
	return &reply[cluster.Adoption]{adopted}, err
}

func (s *server) declineAdoption(ctx context.Context, actor portal.Actor, _ *struct{}) (*struct{}, error) {
	return nil, s.Portal.DeclineAdoption(ctx, actor)
}
