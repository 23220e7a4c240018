package portal

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"allot/cluster"
	"allot/store"
)

// MirrorPath is the page on which techstaff see how Slurm differs from the policy.
const MirrorPath = "/slurm"

// InboxMirror is a difference between Slurm and the policy, or the offer to adopt what Slurm has.
const InboxMirror InboxKind = "slurm"

// Mirror carries the site's policy into another scheduler.
type Mirror interface {
	// State returns the last comparison at once, and Compare makes another.
	State() cluster.MirrorState
	Compare(ctx context.Context) (cluster.MirrorState, error)
	// Wake has it act soon on the trust that is stored.
	Wake()
	// Apply makes and audits the changes of a plan, unless the difference is another by now. It returns those that were made.
	Apply(ctx context.Context, plan string, by cluster.UserName) ([]cluster.MirrorChange, error)
	// Adopt hands commit an edit that takes the scheduler's accounts into the site.
	Adopt(ctx context.Context, commit func(edit func(*store.Tx, *cluster.Site) (cluster.Adoption, error)) error) error
	// History reads the runs that ended from some time until the back end began to follow them, for Import.
	History(ctx context.Context, from time.Time) (io.ReadCloser, error)
}

// SetMirror is for the program that starts the server, before it serves.
func (p *Portal) SetMirror(mirror Mirror) { p.mirror = mirror }

// MirrorsPolicy reports whether the policy is carried into another scheduler.
func (p *Portal) MirrorsPolicy() bool { return p.mirror != nil }

func (p *Portal) authorizeMirror(actor Actor, permission Permission) error {
	if err := p.authorize(actor, permission, Scope{}); err != nil || p.MirrorsPolicy() {
		return err
	}
	return cluster.NotFoundf("this site schedules its own jobs, so there is no Slurm to carry its policy into")
}

// MirrorView is the scheduler compared with the policy.
type MirrorView struct {
	cluster.MirrorState
	History   AdoptedHistory
	CanChange bool
}

// Mirrored returns the last comparison.
func (p *Portal) Mirrored(ctx context.Context, actor Actor) (MirrorView, error) {
	if err := p.authorizeMirror(actor, ViewSettings); err != nil {
		return MirrorView{}, err
	}
	view := MirrorView{MirrorState: p.mirror.State(), History: p.adopting.state(), CanChange: p.May(actor, ChangeSettings, Scope{})}
	var err error
	view.MirrorChoices, err = store.Read(ctx, p.store, (*store.Reader).MirrorChoices)
	return view, err
}

// CompareMirror reads the scheduler now, and changes nothing in it.
func (p *Portal) CompareMirror(ctx context.Context, actor Actor) (MirrorView, error) {
	if err := p.authorizeMirror(actor, ChangeSettings); err != nil {
		return MirrorView{}, err
	}
	if _, err := p.mirror.Compare(ctx); err != nil {
		return MirrorView{}, err
	}
	return p.Mirrored(ctx, actor)
}

// ApplyMirror applies the difference that was shown, and returns the changes that the scheduler took. Those that it refused stay, each with its reason.
func (p *Portal) ApplyMirror(ctx context.Context, actor Actor, plan string) ([]cluster.MirrorChange, error) {
	if err := p.authorizeMirror(actor, ChangeSettings); err != nil {
		return nil, err
	}
	if plan = cluster.Fold[string](plan); plan == "" {
		return nil, cluster.Invalidf("name the plan that you have read").InField("plan")
	}
	return p.mirror.Apply(ctx, plan, actor.Name)
}

// SetTrust chooses how far allot may change the scheduler.
func (p *Portal) SetTrust(ctx context.Context, actor Actor, text string) error {
	trust, err := cluster.ParseTrust(text)
	if err = cmp.Or(p.authorizeMirror(actor, ChangeSettings), err); err != nil {
		return err
	}
	defer p.mirror.Wake()
	return p.recordLive(ctx, func(tx *store.Tx) error {
		choices, err := tx.MirrorChoices()
		if err != nil || choices.Trust == trust {
			return err
		}
		entry := p.entry(actor, cluster.AuditTrustChanged, "slurm")
		entry.Before, entry.After, choices.Trust = string(choices.Trust), string(trust), trust
		return cmp.Or(tx.SetMirrorChoices(choices), tx.Audit(entry))
	})
}

func (p *Portal) mirrorAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !p.MirrorsPolicy() || !may(actor, ChangeSettings, Scope{}, site) {
		return nil, nil
	}
	choices, err := r.MirrorChoices()
	state := p.mirror.State()
	add := func(since time.Time, title, detail string) {
		items = append(items, InboxItem{Kind: InboxMirror, Title: title, Detail: detail, Since: since, Path: MirrorPath})
	}
	if !choices.OfferAnswered && state.Adoptable.Any() {
		add(state.FirstReadAt, "Adopt what Slurm already has", state.Adoptable.Words())
	}
	switch drifted, failed := state.Count(); {
	case failed > 0:
		add(state.Since, "Slurm refused "+cluster.Count(failed, "change"), "")
	case drifted > 0 && choices.Trust != cluster.TrustAutomatic:
		add(state.Since, "Slurm has drifted from the policy", cluster.Count(drifted, "thing")+" that allot manages changed there.")
	case len(state.Changes) > 0 && choices.Trust == cluster.TrustPropose:
		add(state.Since, fmt.Sprintf("Apply %s to Slurm", cluster.Count(len(state.Changes), "change")), "")
	}
	if len(state.Undone) > 0 {
		add(state.UndoneAt, "Drift in Slurm was undone", cluster.Count(len(state.Undone), "thing")+" that allot manages had changed there.")
	}
	if len(state.Include.Missing) > 0 && choices.Trust != cluster.TrustObserve {
		add(state.Include.Since, "Install the include file in slurm.conf", "Slurm lacks "+cluster.Count(len(state.Include.Missing), "setting")+" of it.")
	}
	return items, err
}
