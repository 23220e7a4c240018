package portal

import (
	"context"
	"math"
	"slices"
	"strings"

	"allot/cluster"
	"allot/cluster/site"
	"allot/store"
)

// SettingsFilter chooses a page of one kind's entries.
type SettingsFilter struct {
	Kind   site.Kind
	Search string // a part of the name
	After  string // the last name of the page before
	Limit  int
}

// SettingsPage is some of a kind's entries.
type SettingsPage struct {
	Keys    []site.Key
	Entries []site.Entry
	More    bool
}

// SettingKeys describes the keys of a kind.
func (p *Portal) SettingKeys(actor Actor, kind site.Kind) ([]site.Key, error) {
	if err := p.authorize(actor, ViewSettings, Scope{}); err != nil {
		return nil, err
	}
	return site.Keys(p.site(), kind), nil
}

// NewSettingKeys is SettingKeys for someone who is about to add an entry.
func (p *Portal) NewSettingKeys(actor Actor, kind site.Kind) ([]site.Key, error) {
	if err := p.authorize(actor, ChangeSettings, Scope{}); err != nil {
		return nil, err
	}
	if !kind.Repeats() {
		return nil, cluster.NotFoundf("a site has these settings once, so none can be added")
	}
	return site.Keys(p.site(), kind), nil
}

// SettingEntries lists a kind's entries by name. A single table is one entry.
func (p *Portal) SettingEntries(actor Actor, filter SettingsFilter) (SettingsPage, error) {
	if err := p.authorize(actor, ViewSettings, Scope{}); err != nil {
		return SettingsPage{}, err
	}
	s, search := p.site(), cluster.Fold[string](filter.Search)
	page := SettingsPage{Keys: site.Keys(s, filter.Kind)}
	for _, name := range site.Names(s, filter.Kind) {
		if filter.After != "" && site.CompareNames(filter.Kind, name, filter.After) <= 0 || !strings.Contains(strings.ToLower(name), search) {
			continue
		}
		if page.More = len(page.Entries) == filter.Limit; page.More {
			break
		}
		entry, err := site.Get(s, filter.Kind, name)
		if err != nil {
			return page, err
		}
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}

// SettingEntry returns one entry, or a single table for the empty name.
func (p *Portal) SettingEntry(actor Actor, kind site.Kind, name string) (site.Entry, error) {
	if err := p.authorize(actor, ViewSettings, Scope{}); err != nil {
		return site.Entry{}, err
	}
	return site.Get(p.site(), kind, name)
}

// AddSetting adds an entry, and returns its name.
func (p *Portal) AddSetting(ctx context.Context, actor Actor, kind site.Kind, values site.Values) (name string, err error) {
	err = p.changeSettings(ctx, actor, func(_ *store.Tx, s *cluster.Site) (added *cluster.Site, err error) {
		added, name, err = site.Add(s, kind, values)
		return added, err
	})
	return name, err
}

// EditSetting changes an entry. Was is the values that the editor saw, by which a change made meanwhile is kept.
func (p *Portal) EditSetting(ctx context.Context, actor Actor, kind site.Kind, name string, values, was site.Values) (entry site.Entry, err error) {
	err = p.changeSettings(ctx, actor, func(_ *store.Tx, s *cluster.Site) (*cluster.Site, error) {
		edited, err := site.Edit(s, kind, name, values, was)
		if err == nil {
			entry, err = site.Get(edited, kind, name)
		}
		return edited, err
	})
	return entry, err
}

// RemoveSetting removes an entry that nothing needs. A node's tokens and connection end with it.
func (p *Portal) RemoveSetting(ctx context.Context, actor Actor, kind site.Kind, name string) error {
	// The queue is read outside its loop. A job that arrives in between waits, and says that it no longer fits.
	if err := p.checkRemoval(ctx, actor, kind, name, math.MaxInt); err != nil {
		return err
	}
	var tokens []cluster.CredentialID
	err := p.changeSettings(ctx, actor, func(tx *store.Tx, s *cluster.Site) (_ *cluster.Site, err error) {
		if err := inUseNow(p.backend.Snapshot(), kind, name); err != nil {
			return nil, err
		}
		if kind == site.KindNode {
			if tokens, err = tx.RevokeNodeTokens(cluster.NodeName(name)); err != nil {
				return nil, err
			}
		}
		return site.Remove(s, kind, name)
	})
	if err != nil {
		return err
	}
	for _, token := range tokens {
		p.nodeLines.cut(token)
	}
	return nil
}

// CheckRemoval says why an entry cannot be removed now, if it cannot. It is for a page, so it reads only the
// head of a long queue: the removal itself reads all of it.
func (p *Portal) CheckRemoval(ctx context.Context, actor Actor, kind site.Kind, name string) error {
	const head = 500
	return p.checkRemoval(ctx, actor, kind, name, head)
}

func (p *Portal) checkRemoval(ctx context.Context, actor Actor, kind site.Kind, name string, mostJobs int) error {
	if err := p.authorize(actor, ChangeSettings, Scope{}); err != nil {
		return err
	}
	snapshot := p.backend.Snapshot()
	if _, err := site.Remove(snapshot.Site, kind, name); err != nil {
		return err
	}
	if err := inUseNow(snapshot, kind, name); err != nil {
		return err
	}
	jobs, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.Job, error) { return r.SomeLiveJobs(mostJobs) })
	if i := slices.IndexFunc(jobs, func(job cluster.Job) bool { return asksFor(job.Spec, snapshot.Site, kind, name) }); i >= 0 {
		return stillNeeded(kind, name, "job "+jobs[i].Ref().String()+" asks for it. Cancel the job, or let it end")
	}
	return err
}

func (p *Portal) changeSettings(ctx context.Context, actor Actor, change func(*store.Tx, *cluster.Site) (*cluster.Site, error)) error {
	if err := p.authorize(actor, ChangeSettings, Scope{}); err != nil {
		return err
	}
	return p.editSite(ctx, actor, func(tx *store.Tx, s *cluster.Site) error {
		if err := authorizeIn(s, actor, ChangeSettings, Scope{}); err != nil {
			return err
		}
		changed, err := change(tx, s)
		if err == nil {
			*s = *changed
		}
		return err
	})
}

func stillNeeded(kind site.Kind, name, why string) error {
	return cluster.Conflictf("%s %s cannot be removed: %s", kind.Words(), name, why)
}

// inUseNow refuses to remove what a job runs on or under, or a model that an agent reports.
func inUseNow(snapshot *cluster.Snapshot, kind site.Kind, name string) error {
	for _, load := range snapshot.Loads {
		if kind == site.KindGPUModel && slices.ContainsFunc(load.Hardware.GPUs, func(gpu cluster.GPU) bool { return string(gpu.Model) == name }) {
			return stillNeeded(kind, name, "node "+string(load.Name)+" has it")
		}
		for _, running := range load.Running {
			if kind == site.KindNode && string(load.Name) == name || kind == site.KindGrant && string(running.Attempt.Grant) == name {
				return stillNeeded(kind, name, "job "+running.Job.Ref().String()+" runs on it. Cancel the job, or let it end")
			}
		}
	}
	return nil
}

func asksFor(spec *cluster.JobSpec, s *cluster.Site, kind site.Kind, name string) bool {
	switch kind {
	case site.KindNode:
		return slices.Contains(spec.NodeList, cluster.NodeName(name))
	case site.KindPartition:
		return slices.Contains(spec.Partitions, cluster.PartitionName(name))
	case site.KindQOS:
		return string(spec.QOS) == name
	case site.KindGPUModel:
		return string(spec.Shape.GPUs.Model) == name
	case site.KindGrant:
		return spec.QOS == cluster.QOSOwner && s.Grants[cluster.GrantName(name)].Covers(spec.Account)
	default:
		return false
	}
}
