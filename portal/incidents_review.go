package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// nodeChangesAtOnce keeps the queue's loop from being held for long.
const nodeChangesAtOnce = 50

// ReviewNodes opens and closes incidents for what has happened to nodes since it last ran.
// It goes by their stored history, so it misses nothing that happened before a restart.
func (p *Portal) ReviewNodes(ctx context.Context) error {
	for {
		due, err := store.Read(ctx, p.store, func(r *store.Reader) (bool, error) {
			changes, changesErr := r.UnreviewedNodeChanges(1)
			lasting, lastingErr := p.failuresPastExcuse(r, p.site())
			return len(changes)+len(lasting) > 0, cmp.Or(changesErr, lastingErr)
		})
		if err != nil || !due {
			return err
		}
		err = p.backend.Change(ctx, func(tx *store.Tx, site *cluster.Site) (*cluster.Site, error) { return site, p.reviewSome(tx, site) })
		if err != nil {
			return err
		}
	}
}

func (p *Portal) reviewSome(tx *store.Tx, site *cluster.Site) error {
	changes, err := tx.UnreviewedNodeChanges(nodeChangesAtOnce)
	for i := 0; err == nil && i < len(changes); i++ {
		review := nodeReview{p, tx, site, changes[i]}
		err = cmp.Or(review.run(), review.followTrouble(), tx.MarkReviewed(changes[i]))
	}
	if err != nil || len(changes) > 0 { // a later step may yet end an excused failure
		return err
	}
	lasting, err := p.failuresPastExcuse(&tx.Reader, site)
	for _, failure := range lasting[:min(len(lasting), nodeChangesAtOnce)] {
		err = cmp.Or(err, tx.ForgetExcused(failure.Node, failure.GPU, failure.Cause), p.openUnlessKnown(tx, site, failure))
	}
	return err
}

func (p *Portal) failuresPastExcuse(r *store.Reader, site *cluster.Site) ([]cluster.Failure, error) {
	failures, err := r.ExcusedFailures()
	return slices.DeleteFunc(failures, func(f cluster.Failure) bool { return isBeingServiced(site, f.Node, p.now()) }), err
}

// isBeingServiced reports whether techstaff may be expected to switch a node off.
func isBeingServiced(site *cluster.Site, node cluster.NodeName, at time.Time) bool {
	for _, window := range site.Maintenance {
		if window.Closes(node) && !at.Before(window.Starts) && at.Before(window.Ends) {
			return true
		}
	}
	return site.Nodes[node].Drain != ""
}

// openUnlessKnown opens no incident on hardware that has left, nor a second on what techstaff are looking at already.
func (p *Portal) openUnlessKnown(tx *store.Tx, site *cluster.Site, failure cluster.Failure) error {
	open, err := tx.OpenIncidentsOn(failure.Node)
	config, exists := site.Nodes[failure.Node]
	if err != nil || !exists || config.Retired || slices.ContainsFunc(open, func(other cluster.Incident) bool {
		return other.GPU == failure.GPU && (failure.GPU != "" || other.Cause == failure.Cause || other.Cause == cluster.IncidentReported)
	}) {
		return err
	}
	_, err = p.openIncident(tx, Actor{}, site, failure)
	return err
}

// nodeReview looks for failures, and their ends, in one step of a node's history.
type nodeReview struct {
	portal *Portal
	tx     *store.Tx
	site   *cluster.Site
	store.NodeChange
}

func (n nodeReview) run() error {
	switch before, after := n.Before.State, n.After.State; {
	case before == "" || after == cluster.NodeSilent:
		return nil
	case after == cluster.NodeUp:
		return n.reported()
	case before != cluster.NodeDown:
		return n.failed("", cluster.IncidentNodeLost, n.orElse("Its agent stopped answering", " has it as down"), n.Before.Report.Hardware)
	}
	return nil
}

// orElse words a change of a node's state by who judges it: its agent, or another scheduler, whose name goes first.
func (n nodeReview) orElse(byAgent, byEngine string) string {
	if engine := n.portal.Engine(); !engine.Can(cluster.PowerWatchNodes) {
		return engine.Name + byEngine
	}
	return byAgent
}

func (n nodeReview) failed(gpu cluster.GPUUUID, cause cluster.IncidentCause, summary string, had cluster.Hardware) error {
	failure := cluster.Failure{Node: n.After.Name, GPU: gpu, Cause: cause, Summary: summary, Since: n.After.Since, Hardware: had}
	if n.Before.State != cluster.NodeUp {
		failure.Since = n.Before.Since
	}
	if isBeingServiced(n.site, failure.Node, failure.Since) || isBeingServiced(n.site, failure.Node, n.After.Since) {
		return n.tx.ExcuseFailure(failure)
	}
	return n.portal.openUnlessKnown(n.tx, n.site, failure)
}

func gpusNotIn(other cluster.Hardware, gpus []cluster.GPU) []cluster.GPU {
	return slices.DeleteFunc(slices.Clone(gpus), func(gpu cluster.GPU) bool {
		_, found := other.FindGPU(gpu.UUID)
		return found
	})
}

// reported compares an agent's report with the one before.
func (n nodeReview) reported() (err error) {
	had, has := n.Before.Report.Hardware, n.After.Report.Hardware
	if len(had.GPUs) == 0 && len(has.GPUs) > 0 {
		if had, err = n.tx.HardwareWithGPUsBefore(n.NodeChange); err != nil {
			return err
		}
	}
	vanished, arrived := gpusNotIn(has, had.GPUs), gpusNotIn(had, has.GPUs)
	anotherMachine := len(had.GPUs) > 0 && len(vanished) == len(had.GPUs) && len(arrived) > 0
	if err := n.endFailures(arrived, anotherMachine); err != nil || anotherMachine {
		return err
	}
	out := n.site.Nodes[n.After.Name].GPUsOut // techstaff may pull a card that they took out
	vanished = slices.DeleteFunc(vanished, func(gpu cluster.GPU) bool { return slices.Contains(out, gpu.UUID) })
	if len(has.GPUs) == 0 && len(vanished) > 1 { // that is the driver, and not each card
		return n.failed("", cluster.IncidentGPUMissing, cmp.Or(n.After.Report.GPUProblem, "It reports none of its GPUs"), had)
	}
	for _, gpu := range vanished[min(len(arrived), len(vanished)):] { // a card that was swapped is not missing
		err = cmp.Or(err, n.failed(gpu.UUID, cluster.IncidentGPUMissing, "The node no longer reports this "+string(gpu.Model), had))
	}
	return err
}

// endFailures deals with what the report shows to be over.
func (n nodeReview) endFailures(arrived []cluster.GPU, anotherMachine bool) error {
	open, openErr := n.tx.OpenIncidentsOn(n.After.Name)
	excused, excusedErr := n.tx.ExcusedFailuresOn(n.After.Name)
	has, err := n.After.Report.Hardware, cmp.Or(openErr, excusedErr)
	for _, failure := range excused {
		_, isThere := has.FindGPU(failure.GPU)
		madeGood := len(has.GPUs) >= len(failure.Hardware.GPUs) || len(has.GPUs) > 0 && failure.GPU == ""
		if failure.Cause == cluster.IncidentNodeLost || isThere || madeGood || anotherMachine {
			err = cmp.Or(err, n.tx.ForgetExcused(failure.Node, failure.GPU, failure.Cause))
		}
	}
	for _, incident := range open {
		err = cmp.Or(err, n.follow(incident, arrived, anotherMachine))
	}
	return err
}

func (n nodeReview) follow(incident cluster.Incident, arrived []cluster.GPU, anotherMachine bool) error {
	had, has := n.Before.Report.Hardware, n.After.Report.Hardware
	_, wasThere := had.FindGPU(incident.GPU)
	_, isThere := has.FindGPU(incident.GPU)
	missing := incident.Cause == cluster.IncidentGPUMissing
	switch {
	case n.After.Since.Before(incident.Since):
		return nil
	case anotherMachine:
		return n.note(incident, "The node reports other GPUs than it had. It now has "+has.Describe()+".")
	case incident.Cause == cluster.IncidentNodeLost && n.Before.State == cluster.NodeDown:
		return n.cameBack(incident, n.orElse("Its agent connected again.", " has it in service again."))
	case missing && incident.GPU == "" && len(had.GPUs) == 0 && len(has.GPUs) > 0:
		return n.cameBack(incident, "The node reports GPUs again.")
	case missing && isThere && !wasThere:
		return n.cameBack(incident, "The node reports the GPU again.")
	case incident.GPU != "" && !isThere && len(gpusNotIn(incident.Hardware, arrived)) > 0:
		return n.note(incident, fmt.Sprintf("The node reports a new GPU, %s.", gpusNotIn(incident.Hardware, arrived)[0].UUID))
	}
	return nil
}

// cameBack closes an incident, unless techstaff have written in it: then how it ends is theirs to say.
func (n nodeReview) cameBack(incident cluster.Incident, news string) error {
	notes, err := n.tx.IncidentNotes(incident.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(notes, func(note cluster.IncidentNote) bool { return note.By != "" }) {
		return n.note(incident, news)
	}
	incident.State, incident.ClosedAt, incident.Outcome = cluster.IncidentRecovered, n.After.Since, news
	_, err = n.portal.recordIncident(n.tx, Actor{}, n.site, incident)
	return err
}

func (n nodeReview) note(incident cluster.Incident, text string) error {
	notes, err := n.tx.IncidentNotes(incident.ID)
	if err != nil || len(notes) >= maxIncidentNotes {
		return err
	}
	return n.tx.AddIncidentNote(incident.ID, cluster.IncidentNote{At: n.After.Since, Text: text})
}
