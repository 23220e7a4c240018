package portal

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// DefaultJoinLifetime is how long a join token lasts unasked.
const DefaultJoinLifetime = cluster.Day

// JoinRequest asks for a join token. Every field may be empty.
type JoinRequest struct {
	Nodes    string // such as "gpu-[01-16]"
	Lifetime string
}

// IssueJoinToken makes a token with which nodes enrol themselves. It works for as long as its maker is techstaff.
func (p *Portal) IssueJoinToken(ctx context.Context, actor Actor, request JoinRequest) (Issued, error) {
	if err := p.authorize(actor, IssueCredentials, Scope{}); err != nil {
		return Issued{}, err
	}
	lifetime, err := tokenLifetime(cmp.Or(strings.TrimSpace(request.Lifetime), DefaultJoinLifetime.String()))
	if err != nil {
		return Issued{}, cluster.BlameField(err, "expires")
	}
	token := cluster.Credential{Kind: cluster.JoinToken, User: actor.Name, Name: "Join token for any new node"}
	if token.Nodes, err = cluster.ExpandNodes(request.Nodes); err != nil {
		return Issued{}, cluster.BlameField(err, "nodes")
	}
	site := p.site()
	for _, node := range token.Nodes {
		if site.Nodes[node].Retired {
			return Issued{}, errRetired(node).InField("nodes")
		}
	}
	if len(token.Nodes) > 0 {
		token.Name = "Join token for " + nodesInBrief(token.Nodes)
	}
	return p.issue(ctx, actor, token, lifetime.Duration(), roomForAToken)
}

func nodesInBrief(nodes []cluster.NodeName) string {
	const longest = 60
	if list := cluster.CompressNodes(nodes); len(list) <= longest {
		return list
	}
	return cluster.Count(len(nodes), "node")
}

func errRetired(node cluster.NodeName) *cluster.Error {
	return cluster.Conflictf("node %s has been retired, so it gets no token: bring it back first, or use another name", node)
}

// addNode makes sure that a site has a node which may be given a token.
func addNode(site *cluster.Site, node cluster.NodeName) error {
	if err := cluster.CheckName("node", node); err != nil {
		return cluster.BlameField(err, "name")
	}
	if config, exists := site.Nodes[node]; config.Retired {
		return errRetired(node).InField("name")
	} else if exists {
		return nil
	}
	for other := range site.Nodes {
		if strings.EqualFold(string(other), string(node)) {
			return cluster.Invalidf("there is a node %s already, and letter case counts: use that spelling", other).InField("name")
		}
	}
	site.Nodes[node] = cluster.NodeConfig{Name: node}
	return nil
}

// joiner returns the maker of a join token, with the token as Via.
func (p *Portal) joiner(r *store.Reader, joinToken string) (Actor, error) {
	actor, err := p.actorFor(p.credential(r, joinToken, cluster.JoinToken))
	if cluster.KindOf(err) == cluster.KindUnauthenticated || err == nil && !p.May(actor, IssueCredentials, Scope{}) {
		err = cluster.Errorf(cluster.KindUnauthenticated, "the join token is unknown, revoked or expired: make another with `allot admin join-token`")
	}
	return actor, err
}

// CheckJoinToken says why a join token would enrol no node.
func (p *Portal) CheckJoinToken(ctx context.Context, joinToken string) error {
	_, err := store.Read(ctx, p.store, func(r *store.Reader) (Actor, error) { return p.joiner(r, joinToken) })
	return err
}

// Enrol makes a secret that an agent has chosen its node's token, and adds the node if it is new. A repeat changes nothing.
func (p *Portal) Enrol(ctx context.Context, joinToken string, node cluster.NodeName, secret string) error {
	if err := p.CheckJoinToken(ctx, joinToken); err != nil { // a stranger's guesses stay out of the queue's loop
		return err
	}
	if !cluster.NodeToken.IsSecret(secret) {
		return cluster.Invalidf("the agent offered no usable token: run the same version of allot on both")
	}
	return p.backend.Change(ctx, func(tx *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		actor, err := p.joiner(&tx.Reader, joinToken)
		if err != nil {
			return nil, err
		}
		switch known, found, err := tx.Credential(secret, p.now()); {
		case err != nil || found && known.Node == node:
			return before, err
		case found:
			return nil, cluster.Conflictf("this data folder is that of node %s: give each machine an empty one", known.Node)
		}
		if config, declared := before.Nodes[node]; declared && !config.Retired { // which spares a copy of the site for each of its nodes
			return before, p.enrol(tx, actor, node, secret)
		}
		return p.edited(tx, actor, before, func(tx *store.Tx, site *cluster.Site) error {
			if err := addNode(site, node); err != nil {
				return err
			}
			return p.enrol(tx, actor, node, secret)
		})
	})
}

func (p *Portal) enrol(tx *store.Tx, actor Actor, node cluster.NodeName, secret string) error {
	join := actor.Via
	if err := cmp.Or(p.checkLoginEnrolment(join, node), p.checkEnrolment(tx, join, node)); err != nil {
		return err
	}
	if err := tx.DeferReferences(); err != nil { // a new node is saved at the end of the change
		return err
	}
	token := cluster.Credential{Kind: cluster.NodeToken, Node: node, Name: "from join token " + join.ID.String(), IssuedBy: actor.Name, CreatedAt: p.now()}
	if err := cmp.Or(tx.AddCredential(&token, secret), tx.NoteCredentialUse(join.ID, p.now())); err != nil {
		return err
	}
	return p.auditIssue(tx, actor, token)
}

// checkEnrolment also keeps a node whose token was revoked from simply enrolling again.
func (p *Portal) checkEnrolment(tx *store.Tx, join cluster.Credential, node cluster.NodeName) error {
	named := slices.Contains(join.Nodes, node)
	if len(join.Nodes) > 0 && !named {
		return cluster.Conflictf("this join token is for %s alone: give the agent one of those names with --node", nodesInBrief(join.Nodes))
	}
	tokens, err := tx.Credentials(CredentialFilter{Node: node, Limit: 1}, p.now())
	if err != nil {
		return err
	}
	if len(tokens) > 0 {
		return cluster.Conflictf("a node of that name has a token already: choose another name with --node, or revoke token %d first", tokens[0].ID)
	}
	first, err := tx.NoteEnrolment(join.ID, node)
	load, listed := p.backend.Snapshot().Load(node)
	if err == nil && (!first || !named && listed && load.Report != nil) {
		return cluster.Conflictf("it has been enrolled before, so it needs a new join token that names it: `allot admin join-token --nodes %s`", node)
	}
	return err
}
