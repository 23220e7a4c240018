package portal

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"allot/cluster"
	"allot/store"
)

// InboxOverride is a request for an emergency override to decide on.
const InboxOverride InboxKind = "emergency"

// MaxOverrideReason bounds a reason in characters, since it stands on everyone's home page.
const MaxOverrideReason = 300

// OverrideAsk is a request for an emergency override.
type OverrideAsk struct {
	Account     cluster.Account
	Reason      string
	GPUs, Cores int
	Starts      string // as it was typed; empty is once it is approved
	Length      cluster.Span
}

// AskForOverride asks techstaff to put an account's jobs before all others. Sent again while it is open, it returns the same request.
func (p *Portal) AskForOverride(ctx context.Context, actor Actor, ask OverrideAsk) (name cluster.OverrideName, err error) {
	err = p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		o, err := p.draftOverride(site, actor, ask)
		if err != nil {
			return err
		}
		for _, earlier := range site.Overrides {
			if earlier.Account != o.Account || earlier.StateAt(p.now()) != cluster.BookingAsked {
				continue
			}
			if name = earlier.Name; earlier.RequestedBy == o.RequestedBy && earlier.Reason == o.Reason && earlier.SizeWords() == o.SizeWords() && earlier.Ends.Sub(earlier.Starts) == ask.Length.Duration() {
				return nil
			}
			return cluster.Conflictf("the request %s for %s awaits a decision: wait for that, or cancel it first", earlier.Name, o.Account)
		}
		var readErr error
		base := fmt.Sprintf("%.48s-%s", o.Account.Facility(), o.Starts.In(site.Settings.Zone).Format("060102"))
		o.Name = freeName(base, func(name cluster.OverrideName) bool {
			b, found, err := findBooking(&tx.Reader, store.OverrideSteps, site.Overrides, name, p.now())
			readErr = cmp.Or(readErr, err)
			return found || len(b.steps) > 0
		})
		name = o.Name
		return cmp.Or(readErr, p.stepOverride(tx, actor, site, cluster.StepAsked, o, ""))
	})
	return name, err
}

func (p *Portal) draftOverride(site *cluster.Site, actor Actor, ask OverrideAsk) (cluster.Override, error) {
	o := cluster.Override{Account: cluster.Fold[cluster.Account](string(ask.Account)), GPUs: ask.GPUs, Cores: ask.Cores, RequestedBy: actor.Name}
	var reasonErr, startErr error
	o.Reason, reasonErr = neededText("reason", strings.Join(strings.Fields(ask.Reason), " "), MaxOverrideReason, "say what the emergency is")
	o.Starts, startErr = readStart(ask.Starts, p.present(), site.Settings.Zone)
	o.Ends = o.Starts.Add(ask.Length.Duration())
	if err := cmp.Or(authorizeIn(site, actor, AskOverride, Scope{Account: o.Account}), checkAccount(site, o.Account), p.checkOverrideSize(o), startErr, reasonErr); err != nil {
		return o, err
	}
	switch {
	case ask.Length < cluster.Minute || ask.Length > cluster.MaxOverride:
		return o, cluster.Invalidf("an override lasts from a minute to %d hours", cluster.MaxOverride/cluster.Hour).InField("length")
	case site.Archived(o.Account):
		return o, cluster.Conflictf("%s is archived, so it can run no jobs", o.Account).InField("account")
	}
	return o, nil
}

func (p *Portal) checkOverrideSize(o cluster.Override) error {
	var gpus, cores int
	for _, node := range p.backend.Snapshot().Nodes {
		gpus, cores = gpus+len(node.Hardware.GPUs), cores+node.Hardware.Cores
	}
	switch {
	case o.GPUs < 0 || o.Cores < 0 || o.GPUs == 0 && o.Cores == 0:
		return cluster.Invalidf("say how many GPUs its jobs need at once, or cores if they use none").InField("gpus")
	case o.GPUs > gpus:
		return cluster.Invalidf("the cluster has %s: ask for no more", cluster.Count(gpus, "GPU")).InField("gpus")
	case o.Cores > cores:
		return cluster.Invalidf("the cluster has %s: ask for no more", cluster.Count(cores, "core")).InField("cores")
	}
	return nil
}

// stepOverride puts an override in the site or takes it out, records the step, and tells whoever must act or was waiting.
func (p *Portal) stepOverride(tx *store.Tx, actor Actor, site *cluster.Site, kind cluster.StepKind, o cluster.Override, note string) error {
	step := cluster.Step[cluster.Override]{Kind: kind, By: actor.Name, At: p.now(), Note: note, After: o}
	site.Overrides[o.Name] = o
	if _, closes := step.Outcome(); closes {
		delete(site.Overrides, o.Name)
	}
	what := fmt.Sprintf("an emergency override of %s for %s", o.SizeWords(), o.Account)
	notice := stepNotice(actor, kind, o.ApprovedBy == "", what, OverridePath(o.Name), cmp.Or(note, o.Reason))
	return cmp.Or(store.OverrideSteps.Add(tx, o.Name, step), p.notify(tx, actor, notice, audienceOf(notice, site, o.Account, o.RequestedBy)...))
}

func (p *Portal) findOverride(r *store.Reader, actor Actor, site *cluster.Site, name cluster.OverrideName) (booked[cluster.Override], error) {
	b, found, err := findBooking(r, store.OverrideSteps, site.Overrides, name, p.now())
	if err == nil && !found {
		err = cluster.NotFoundf("there is no override %.80q", name)
	}
	return b, cmp.Or(authorizeIn(site, actor, ViewCluster, Scope{}), err)
}

func (p *Portal) changeOverride(ctx context.Context, actor Actor, name cluster.OverrideName, permission Permission, note string,
	change func(*cluster.Site, *cluster.Override) (cluster.StepKind, error),
) error {
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		b, err := p.findOverride(&tx.Reader, actor, site, name)
		if err != nil {
			return err
		}
		o, allowed := b.value, b.state == cluster.BookingAsked || b.state.Open() && permission != DecideOverride
		if err := cmp.Or(authorizeIn(site, actor, permission, Scope{Account: o.Account}), checkState("override "+string(name), b.state, allowed),
			checkLength("note", note, MaxNoteLength)); err != nil {
			return err
		}
		kind, err := change(site, &o)
		if err != nil {
			return err
		}
		return p.stepOverride(tx, actor, site, kind, o, strings.TrimSpace(note))
	})
}

// needsAnother reports whether a request is the actor's own, on a site where someone else could decide.
func needsAnother(actor Actor, o cluster.Override, site *cluster.Site) bool {
	return o.RequestedBy == actor.Name && len(techstaffOf(site)) > 1
}

// ApproveOverride puts a request in force. If its start has passed, its whole length runs from now.
// With force, its jobs may also evict those that are not preemptable.
func (p *Portal) ApproveOverride(ctx context.Context, actor Actor, name cluster.OverrideName, force bool, note string) error {
	return p.changeOverride(ctx, actor, name, DecideOverride, note, func(site *cluster.Site, o *cluster.Override) (cluster.StepKind, error) {
		if needsAnother(actor, *o, site) {
			return "", cluster.Forbiddenf("this is your own request, so another member of techstaff must approve it")
		}
		starts := cluster.Later(o.Starts, p.present())
		o.ApprovedBy, o.Force, o.Starts, o.Ends = actor.Name, force, starts, starts.Add(o.Ends.Sub(o.Starts))
		return cluster.StepApproved, nil
	})
}

// RejectOverride turns a request down, with a reason.
func (p *Portal) RejectOverride(ctx context.Context, actor Actor, name cluster.OverrideName, note string) error {
	return p.changeOverride(ctx, actor, name, DecideOverride, note, func(*cluster.Site, *cluster.Override) (cluster.StepKind, error) {
		_, err := neededText("note", note, MaxNoteLength, "tell them why")
		return cluster.StepRejected, err
	})
}

// EndOverride ends an override now; jobs that started under it run on. One that has not begun is cancelled.
func (p *Portal) EndOverride(ctx context.Context, actor Actor, name cluster.OverrideName, note string) error {
	return p.changeOverride(ctx, actor, name, AskOverride, note, func(_ *cluster.Site, o *cluster.Override) (cluster.StepKind, error) {
		if o.ApprovedBy == "" || !p.present().After(o.Starts) {
			return cluster.StepCancelled, nil
		}
		o.Ends = p.present()
		return cluster.StepEnded, nil
	})
}

func (p *Portal) overridesAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, DecideOverride, Scope{}, site) {
		return nil, nil
	}
	for _, o := range site.Overrides {
		if o.StateAt(p.now()) != cluster.BookingAsked || needsAnother(actor, o, site) {
			continue
		}
		b, err := p.findOverride(r, actor, site, o.Name)
		if err != nil {
			return nil, err
		}
		items = append(items, InboxItem{
			Kind: InboxOverride, Title: fmt.Sprintf("Decide on an emergency override of %s for %s", o.SizeWords(), o.Account),
			Detail: o.Reason, From: o.RequestedBy, Since: b.askedAt(), Path: OverridePath(o.Name),
		})
	}
	return items, nil
}
