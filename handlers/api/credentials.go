package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"allot/cluster"
	"allot/handlers/api/wire"
	"allot/portal"
)

func (s *server) addCredentialRoutes() {
	bodiless := func(op huma.Operation) huma.Operation {
		op.DefaultStatus = http.StatusNoContent
		return op
	}
	route(s, create("/tokens", "create-token", "Make an API token"), s.createToken)
	route(s, create("/join-tokens", "create-join-token", "Make a token with which nodes enrol themselves"), s.createJoinToken)
	route(s, get("/credentials", "list-credentials", "List sign-ins, links and tokens, newest first"), s.listCredentials)
	route(s, post("/credentials/{id}/revoke", "revoke-credential", "End a sign-in, a link or a token"), s.revokeCredential)
	route(s, bodiless(post("/people/{name}/sign-out", "sign-out-everywhere", "End all of a person's sign-ins")), changeAccess(s.Portal.SignOutEverywhere))
	route(s, get("/people/{name}/identity", "get-identity", "Say who has claimed an account by single sign-on"), s.getIdentity)
	route(s, bodiless(post("/people/{name}/unlink", "unlink-identity", "Let an account be claimed again, ending its sign-ins and tokens")), changeAccess(s.Portal.Unlink))
	route(s, bodiless(post("/logins/allow", "allow-login", "Give the terminal that shows a code a token of the caller's")), s.decideLogin(true))
	route(s, bodiless(post("/logins/refuse", "refuse-login", "Turn away the terminal that shows a code")), s.decideLogin(false))
}

func credentialOf(c cluster.Credential) wire.Credential {
	return wire.Credential{
		ID: c.ID, Kind: c.Kind, User: c.User, Node: c.Node, Nodes: c.Nodes, Name: c.Name, IssuedBy: c.IssuedBy, Parent: c.Parent,
		CreatedAt: wire.Time{Time: c.CreatedAt}, LastUsedAt: wire.TimeOrNull(c.LastUsedAt), ExpiresAt: wire.TimeOrNull(c.ExpiresAt),
	}
}

func issuedTokenOf(issued portal.Issued) wire.IssuedToken {
	return wire.IssuedToken{Token: issued.Secret, Credential: credentialOf(issued.Credential)}
}

func (s *server) createToken(ctx context.Context, actor portal.Actor, in *struct{ Body wire.TokenRequest }) (*reply[wire.IssuedToken], error) {
	issued, err := s.Portal.IssueToken(ctx, actor, portal.TokenRequest{User: in.Body.User, Name: in.Body.Name, Lifetime: in.Body.Expires})
	return &reply[wire.IssuedToken]{issuedTokenOf(issued)}, err
}

func (s *server) createJoinToken(ctx context.Context, actor portal.Actor, in *struct{ Body wire.JoinTokenRequest }) (*reply[wire.IssuedToken], error) {
	issued, err := s.Portal.IssueJoinToken(ctx, actor, portal.JoinRequest{Nodes: in.Body.Nodes, Lifetime: in.Body.Expires})
	return &reply[wire.IssuedToken]{issuedTokenOf(issued)}, err
}

type listCredentialsInput struct {
	Paging
	User cluster.UserName       `query:"user" doc:"The default is everyone and every node for techstaff, and otherwise the caller."`
	Node cluster.NodeName       `query:"node"`
	Kind cluster.CredentialKind `query:"kind" enum:"api,server,session,link,node,join,metrics"`
}

func (s *server) listCredentials(ctx context.Context, actor portal.Actor, in *listCredentialsInput) (*reply[wire.Page[wire.Credential]], error) {
	before, err := in.numberAfter(0, 64)
	if err != nil {
		return nil, err
	}
	filter := portal.CredentialFilter{User: in.User, Node: in.Node, Before: cluster.CredentialID(before), Limit: in.Limit}
	if in.Kind != "" {
		filter.Kinds = []cluster.CredentialKind{in.Kind}
	}
	if filter.User == "" && !s.Portal.May(actor, portal.ManageOwnAccess, portal.Scope{}) {
		filter.User = actor.Name
	}
	rows, next, err := s.Portal.Credentials(ctx, actor, filter)
	page := wire.Page[wire.Credential]{Items: each(rows, credentialOf)}
	if next != 0 {
		page.NextCursor = next.String()
	}
	return &reply[wire.Page[wire.Credential]]{page}, err
}

type credentialPath struct {
	ID cluster.CredentialID `path:"id"`
}

func (s *server) revokeCredential(ctx context.Context, actor portal.Actor, in *credentialPath) (*reply[wire.Credential], error) {
	revoked, err := s.Portal.Revoke(ctx, actor, in.ID)
	return &reply[wire.Credential]{credentialOf(revoked)}, err
}

type holderPath struct {
	Name cluster.UserName `path:"name" example:"alice"`
}

func changeAccess(change func(context.Context, portal.Actor, cluster.UserName) error) func(context.Context, portal.Actor, *holderPath) (*struct{}, error) {
	return func(ctx context.Context, actor portal.Actor, in *holderPath) (*struct{}, error) {
		return &struct{}{}, change(ctx, actor, in.Name)
	}
}

func (s *server) getIdentity(ctx context.Context, actor portal.Actor, in *holderPath) (*reply[wire.Identity], error) {
	holder, err := s.Portal.Holder(ctx, actor, in.Name)
	var identity wire.Identity
	if linked := holder.Identity; linked != nil {
		identity = wire.Identity{Claimed: true, Issuer: linked.Issuer, Subject: linked.Subject, LinkedAt: wire.TimeOrNull(linked.LinkedAt)}
	}
	return &reply[wire.Identity]{identity}, err
}

type loginCodeInput struct{ Body wire.LoginCode }

func (s *server) decideLogin(allow bool) func(context.Context, portal.Actor, *loginCodeInput) (*struct{}, error) {
	return func(ctx context.Context, actor portal.Actor, in *loginCodeInput) (*struct{}, error) {
		_, err := s.Portal.DecideLogin(ctx, actor, in.Body.Code, allow)
		return &struct{}{}, err
	}
}
