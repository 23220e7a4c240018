package portal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"allot/cluster"
	"allot/cluster/history"
	"allot/store"
)

// How far back an adoption imports history, in days.
const (
	DefaultHistoryDays = 365
	MaxHistoryDays     = 3650
)

// AdoptedHistory is how the last adoption's import stands. It is zero if there has been none since the server started.
type AdoptedHistory struct {
	Running bool
	Import  history.ImportID // once it has ended, if it found any run
	Outcome string
}

// historyAdoption is an import that goes on after the request for it has been answered.
type historyAdoption struct {
	mutex   sync.Mutex
	last    AdoptedHistory
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (h *historyAdoption) state() AdoptedHistory {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.last
}

// start runs an import, and then calls ended. While one is under way it does nothing.
func (h *historyAdoption) start(ctx context.Context, run func(context.Context) AdoptedHistory, ended func(context.Context)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.last.Running {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	h.last, h.cancel = AdoptedHistory{Running: true}, cancel
	h.running.Go(func() {
		defer cancel()
		outcome := run(ctx)
		h.mutex.Lock()
		h.last = outcome
		h.mutex.Unlock()
		ended(ctx)
	})
}

func (h *historyAdoption) stop() {
	h.mutex.Lock()
	if h.cancel != nil {
		h.cancel()
	}
	h.mutex.Unlock()
	h.running.Wait()
}

// Adopt takes the scheduler's accounts, users and QOS into the site, and changes nothing in the scheduler.
// It then begins to import some days of its history. Adopting again adds what is new.
func (p *Portal) Adopt(ctx context.Context, actor Actor, historyDays int) (adopted cluster.Adoption, err error) {
	if err := p.authorizeMirror(actor, ChangeSettings); err != nil {
		return adopted, err
	}
	if historyDays < 0 || historyDays > MaxHistoryDays {
		return adopted, cluster.Invalidf("give from 0 to %d days of history", MaxHistoryDays).InField("history_days")
	}
	err = p.mirror.Adopt(ctx, func(edit func(*store.Tx, *cluster.Site) (cluster.Adoption, error)) error {
		return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) (err error) {
			if adopted, err = edit(tx, site); err != nil {
				return err
			}
			entry := p.entry(actor, cluster.AuditAdopted, "slurm")
			entry.After = adopted.Words()
			return answerOffer(tx, entry)
		})
	})
	if err != nil {
		return cluster.Adoption{}, err
	}
	if historyDays > 0 {
		p.adopting.start(ctx, func(ctx context.Context) AdoptedHistory { return p.adoptHistory(ctx, actor, historyDays) }, func(ctx context.Context) {
			_ = p.recordLive(ctx, func(*store.Tx) error { return nil }) // it only wakes open pages
		})
	}
	_, _ = p.mirror.Compare(ctx) // the adoption stands, and the state says why if this fails
	return adopted, nil
}

// DeclineAdoption ends the first offer to adopt. Adopt stays possible.
func (p *Portal) DeclineAdoption(ctx context.Context, actor Actor) error {
	if err := p.authorizeMirror(actor, ChangeSettings); err != nil {
		return err
	}
	return p.recordLive(ctx, func(tx *store.Tx) error { return answerOffer(tx, p.entry(actor, cluster.AuditNotAdopted, "slurm")) })
}

func answerOffer(tx *store.Tx, entry cluster.AuditEntry) error {
	choices, err := tx.MirrorChoices()
	if choices.OfferAnswered = true; err != nil {
		return err
	}
	return cmp.Or(tx.SetMirrorChoices(choices), tx.Audit(entry))
}

func (p *Portal) adoptHistory(ctx context.Context, actor Actor, days int) AdoptedHistory {
	table, err := p.mirror.History(ctx, p.now().AddDate(0, 0, -days))
	var view ImportView
	if err == nil {
		defer table.Close()
		view, err = p.Import(ctx, actor, HistoryFile{Name: fmt.Sprintf("sacct, %s", cluster.Count(days, "day")), Body: table})
	}
	switch {
	case errors.Is(err, errNoJobs):
		return AdoptedHistory{Outcome: "There was no history to import: Slurm has no earlier runs in that time."}
	case err != nil:
		return AdoptedHistory{Import: view.ID, Outcome: "The import of Slurm's history failed: " + err.Error() + "."}
	}
	return AdoptedHistory{Import: view.ID, Outcome: "Imported " + cluster.Count(view.Added, "run") + " of Slurm's history."}
}
