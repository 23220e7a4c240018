package portal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"reflect"
	"strings"

	"allot/cluster"
	"allot/cluster/site"
	"allot/store"
)

// FirstTechstaff is the account that a new site starts with.
const FirstTechstaff cluster.UserName = "admin"

// editSite lets edit change a copy of the site in force, then checks, audits and enforces the result.
func (p *Portal) editSite(ctx context.Context, actor Actor, edit func(*store.Tx, *cluster.Site) error) error {
	return p.backend.Change(ctx, func(tx *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		return p.edited(tx, actor, before, edit)
	})
}

// edited is editSite inside a change, for one that seldom touches the site and should not always pay for a copy.
func (p *Portal) edited(tx *store.Tx, actor Actor, before *cluster.Site, edit func(*store.Tx, *cluster.Site) error) (*cluster.Site, error) {
	after := before.Clone()
	if err := edit(tx, after); err != nil {
		return nil, err
	}
	changes := site.Diff(before, after)
	if len(changes) == 0 {
		return before, nil
	}
	if err := p.checkChanges(before, after, changes); err != nil {
		return nil, err
	}
	for _, change := range changes {
		if err := tx.Audit(change.Audit(actor.Name, p.now())); err != nil {
			return nil, err
		}
	}
	if err := p.followGrants(tx, actor, before, after); err != nil {
		return nil, err
	}
	return after, p.recordOtherResizes(tx, actor, before, after)
}

func (p *Portal) checkSite(before, after *cluster.Site) error {
	return p.checkChanges(before, after, site.Diff(before, after))
}

func (p *Portal) checkChanges(before, after *cluster.Site, changes []site.Change) error {
	if len(techstaffOf(after)) == 0 {
		return cluster.Invalidf("this would leave the site without techstaff: give someone that role first")
	}
	if err := cmp.Or(site.ValidateChanges(after, changes), p.checkLoginNodes(after)); err != nil {
		return err
	}
	// A GPU that has since failed must not block changes that leave the grants alone.
	if err := p.checkSubscription(before, after); err != nil || reflect.DeepEqual(before.Grants, after.Grants) {
		return err
	}
	return site.CheckPromises(after, p.nodesIn(after))
}

// nodesIn joins the nodes of a site that is being changed with what their agents have reported.
func (p *Portal) nodesIn(s *cluster.Site) []cluster.Node {
	statuses := map[cluster.NodeName]cluster.NodeStatus{}
	for _, node := range p.backend.Snapshot().Nodes {
		if node.Report != nil {
			statuses[node.Name] = cluster.NodeStatus{Report: *node.Report}
		}
	}
	return s.JoinNodes(statuses)
}

// Applied is what a site file changed, or would change.
type Applied struct {
	Changes []site.Change
}

// ApplySite merges a site file into the site, all or nothing. With dryRun it only reports.
func (p *Portal) ApplySite(ctx context.Context, actor Actor, file string, dryRun bool) (Applied, error) {
	if err := p.authorize(actor, ChangeSettings, Scope{}); err != nil {
		return Applied{}, err
	}
	var applied Applied
	merge := func(_ *store.Tx, s *cluster.Site) error {
		merged, err := site.Merge(s, strings.NewReader(file))
		if err != nil {
			return err
		}
		applied = Applied{Changes: site.Diff(s, merged)}
		err = p.checkSite(s, merged)
		*s = *merged
		return err
	}
	// A trial outside the queue's loop refuses a bad file without holding up any job.
	if err := merge(nil, p.site().Clone()); err != nil || len(applied.Changes) == 0 {
		return applied, err
	}
	commit := p.editSite
	if dryRun {
		commit = p.rehearse
	}
	err := commit(ctx, actor, merge)
	return applied, err
}

// rehearse is editSite that undoes itself, so it meets the rules that need the records too.
func (p *Portal) rehearse(ctx context.Context, actor Actor, edit func(*store.Tx, *cluster.Site) error) error {
	undo := cluster.Conflictf("this was a rehearsal")
	err := p.backend.Change(ctx, func(tx *store.Tx, before *cluster.Site) (*cluster.Site, error) {
		_, err := p.edited(tx, actor, before, edit)
		return nil, cmp.Or[error](err, undo)
	})
	if errors.Is(err, undo) {
		return nil
	}
	return err
}

// ExportSite writes the site as a site file.
func (p *Portal) ExportSite(actor Actor, w io.Writer) error {
	if err := p.authorize(actor, ViewSettings, Scope{}); err != nil {
		return err
	}
	return site.Write(w, p.site())
}

// Operator returns the techstaff member that whoever started the server acts as,
// and gives a new site its first. Call it for nobody else.
func (p *Portal) Operator(ctx context.Context) (Actor, error) {
	users := p.site().Users
	for _, user := range append([]cluster.User{users[FirstTechstaff]}, cluster.Sorted(users)...) {
		if user.IsTechstaff() && !user.Disabled {
			return Actor{User: user}, nil
		}
	}
	first := cluster.User{Name: FirstTechstaff, Roles: []cluster.Role{cluster.RoleTechstaff}}
	err := p.editSite(ctx, Actor{}, func(_ *store.Tx, s *cluster.Site) error {
		s.Users[first.Name] = first
		return nil
	})
	return Actor{User: first}, err
}
