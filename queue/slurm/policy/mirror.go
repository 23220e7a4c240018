package policy

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// Mirror is the reconciler over one back end, as the portal uses it.
type Mirror struct {
	*Reconciler
	backend Backend
}

// Mirror joins the reconciler to the back end that it runs with.
func (r *Reconciler) Mirror(backend Backend) Mirror { return Mirror{r, backend} }

// State returns the outcome of the last pass.
func (m Mirror) State() cluster.MirrorState { return *m.state.Load() }

// undoneShown is how long drift that was undone stays in view.
const undoneShown = 24 * time.Hour

// comparison is Slurm and the policy at one time.
type comparison struct {
	*wishes
	*plan
	choices cluster.MirrorChoices
}

func (m Mirror) inTurn(ctx context.Context, do func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// compare reads Slurm, and publishes how it differs. It changes nothing there.
func (m Mirror) compare(ctx context.Context) (c comparison, err error) {
	state := m.State()
	if c.choices, err = store.Read(ctx, m.store, (*store.Reader).MirrorChoices); err != nil {
		return c, err
	}
	state.MirrorChoices = c.choices
	names, err := m.refresh(ctx)
	if err != nil {
		if ctx.Err() == nil {
			state.Trouble = err.Error()
			m.publish(ctx, state)
		}
		return c, err
	}
	c.wishes = wish(names, m.backend.Snapshot(), m.clock(), m.picked)
	c.plan, m.picked = c.wishes.plan(), map[key]string{}
	for k, wanted := range c.things {
		if k.Kind == cluster.MirrorReservation {
			m.picked[k] = wanted.settings[nodeList]
		}
	}
	m.keepFailuresOf(c.plan)
	if err := m.tidyRecords(ctx, c.plan); err != nil {
		return c, err
	}
	m.publish(ctx, m.describe(c, state))
	return c, nil
}

func (m Mirror) describe(c comparison, last cluster.MirrorState) cluster.MirrorState {
	state := cluster.MirrorState{
		MirrorChoices: c.choices, Cluster: c.slurm.cluster(), Version: c.slurm.config["slurm_version"], ReadAt: c.now, FirstReadAt: cmp.Or(last.FirstReadAt, c.now),
		Plan: c.id(), Changes: make([]cluster.MirrorChange, len(c.changes)), Notes: c.notes(), Include: c.include(), Adoptable: c.adopt(c.site.Clone()).Adoption,
	}
	for k := range c.things {
		if k.Kind != cluster.MirrorUser && c.slurm.has(k) {
			state.Managed++
		}
	}
	for i, change := range c.changes {
		state.Changes[i], state.Since = change.MirrorChange, cmp.Or(last.Since, c.now)
		state.Changes[i].Failure = m.failures[change.MirrorKey].why
	}
	if len(state.Include.Missing) > 0 {
		state.Include.Since = cmp.Or(last.Include.Since, c.now)
	}
	if c.now.Sub(last.UndoneAt) < undoneShown {
		state.Undone, state.UndoneAt = last.Undone, last.UndoneAt
	}
	return state
}

// publish has open pages look again, if more has changed than the time.
func (m Mirror) publish(ctx context.Context, state cluster.MirrorState) {
	last := *m.state.Swap(&state)
	if last.ReadAt = state.ReadAt; reflect.DeepEqual(last, state) {
		return
	}
	if err := m.backend.Change(ctx, func(_ *store.Tx, site *cluster.Site) (*cluster.Site, error) { return site, nil }); err != nil && ctx.Err() == nil {
		m.log.Warn("cannot tell open pages how Slurm differs", "error", err)
	}
}

// reconcile is one pass of the loop.
func (m Mirror) reconcile(ctx context.Context) error {
	return m.inTurn(ctx, func() error {
		c, err := m.compare(ctx)
		if err != nil || c.choices.Trust != cluster.TrustAutomatic || len(c.changes) == 0 {
			return err
		}
		done, err := m.apply(ctx, c, "")
		done, readErr := m.settle(ctx, done)
		if undone := slices.DeleteFunc(done, func(c cluster.MirrorChange) bool { return !c.Drift }); len(undone) > 0 {
			state := m.State()
			state.Undone, state.UndoneAt = undone, c.now
			m.publish(ctx, state)
		}
		return cmp.Or(err, readErr)
	})
}

// settle compares again after changes, and returns those that have held. One that is still to do has failed, whatever its command said.
// They may allow others, as a new QOS does in a partition, so the loop is woken for those.
func (m Mirror) settle(ctx context.Context, done []cluster.MirrorChange) ([]cluster.MirrorChange, error) {
	for _, c := range done {
		m.failures[c.MirrorKey] = failure{commands: c.Commands, why: "Slurm took the command, and is as it was", futile: true}
	}
	c, err := m.compare(ctx)
	if err != nil {
		clear(m.failures)
	} else if len(done) > 0 && len(c.changes) > len(m.failures) {
		m.Wake()
	}
	return slices.DeleteFunc(done, func(c cluster.MirrorChange) bool { return m.failures[c.MirrorKey].futile }), err
}

// keepFailuresOf forgets the failures of changes that are no longer wanted.
func (m Mirror) keepFailuresOf(p *plan) {
	kept := map[key]failure{}
	for _, c := range p.changes {
		if failed := m.failures[c.MirrorKey]; failed.isOf(c.MirrorChange) {
			kept[c.MirrorKey] = failed
		}
	}
	m.failures = kept
}

// Wake has the loop make a pass soon.
func (m Mirror) Wake() {
	select {
	case m.woken <- struct{}{}:
	default:
	}
}

// Compare reads Slurm now, and changes nothing there.
func (m Mirror) Compare(ctx context.Context) (cluster.MirrorState, error) {
	err := m.inTurn(ctx, func() error {
		_, err := m.compare(ctx)
		return err
	})
	return m.State(), err
}

// Apply makes exactly the changes of a plan that was shown, and returns those that Slurm took. It refuses if the difference is another by now.
func (m Mirror) Apply(ctx context.Context, planID string, by cluster.UserName) (done []cluster.MirrorChange, err error) {
	err = m.inTurn(ctx, func() error {
		c, err := m.compare(ctx)
		switch {
		case err != nil:
			return err
		case c.choices.Trust == cluster.TrustObserve:
			return cluster.Conflictf("allot only observes Slurm: raise the trust to propose before applying anything")
		case c.id() != planID:
			return cluster.Conflictf("the difference has changed since it was shown, so nothing was applied: read it again").InField("plan")
		}
		ctx := context.WithoutCancel(ctx) // a closed tab must not leave it half done
		ran, applyErr := m.apply(ctx, c, by)
		done, err = m.settle(ctx, ran)
		return cmp.Or(applyErr, err)
	})
	return done, err
}

// Adopt takes over what Slurm has. Commit must run its argument in one change of the site, on a copy that may be written to.
func (m Mirror) Adopt(ctx context.Context, commit func(func(*store.Tx, *cluster.Site) (cluster.Adoption, error)) error) error {
	return m.inTurn(ctx, func() error {
		names, err := m.refresh(ctx)
		if err != nil {
			return err
		}
		return commit(func(tx *store.Tx, site *cluster.Site) (cluster.Adoption, error) {
			a := names.adopt(site)
			for _, r := range a.adopted {
				if err := tx.PutMirrorRecord(r); err != nil {
					return cluster.Adoption{}, err
				}
			}
			return a.Adoption, nil
		})
	})
}
