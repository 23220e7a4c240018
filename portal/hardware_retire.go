package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/store"
)

// AuditNodeRetired is a machine's leaving the cluster, with the reason.
const AuditNodeRetired cluster.AuditAction = "node_retired"

// ordersArriveWithin is how long a retired node keeps its connection, so that it hears the orders to stop its jobs.
const ordersArriveWithin = 10 * time.Second

// RemovalPlan says what will happen if hardware is removed for good.
type RemovalPlan struct {
	Node      cluster.NodeName
	Jobs      int // running on the node
	Grants    []GrantEffect
	Incidents []cluster.Incident // the open ones, which end with it
	// Obstacle says why it cannot be removed as things stand, if it cannot.
	Obstacle string
}

// Retirement is how and why a machine leaves.
type Retirement struct {
	Reason   string           // needed under a grant that has priority
	Disposal cluster.Disposal // its date is today unless given
	Requeue  bool             // stop the jobs that run there; without it, they must end first
}

// removingHardware marks a change whose own notice tells the funders what became of their grants.
func (a Actor) removingHardware(reason string) Actor {
	a.tellsFunders = true
	return a.because(reason)
}

// PlanRetirement says what RetireNode would do.
func (p *Portal) PlanRetirement(ctx context.Context, actor Actor, name cluster.NodeName) (RemovalPlan, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (RemovalPlan, error) {
		load, err := p.presentNode(p.site(), name)
		if err := cmp.Or(p.authorize(actor, ManageNodes, Scope{}), err); err != nil {
			return RemovalPlan{}, err
		}
		plan := p.planRemoval(departure{node: name, had: load.Hardware})
		plan.Jobs = len(load.Running)
		plan.Incidents, err = r.OpenIncidentsOn(name)
		return plan, err
	})
}

func (p *Portal) planRemoval(d departure) RemovalPlan {
	before := p.site()
	after := before.Clone()
	effects, err := p.depart(after, d)
	if err == nil && d.gpus == nil {
		markRetired(after, d.node)
		err = p.checkSite(before, after)
	}
	plan := RemovalPlan{Node: d.node, Grants: effects}
	if err != nil {
		plan.Obstacle = err.Error()
	}
	return plan
}

func markRetired(site *cluster.Site, name cluster.NodeName) {
	config := site.Nodes[name]
	config.Retired, config.Drain, config.GPUsOut = true, "", nil
	site.Nodes[name] = config
}

// RetireNode takes a node out of the cluster for good, and ends its open incidents in removal. Every record of it stays.
func (p *Portal) RetireNode(ctx context.Context, actor Actor, name cluster.NodeName, how Retirement) error {
	var hangUp func()
	actor = actor.removingHardware(how.Reason)
	err := p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		load, err := p.presentNode(site, name)
		if err := cmp.Or(authorizeIn(site, actor, ManageNodes, Scope{}), err, checkLength("reason", how.Reason, MaxNoteLength)); err != nil {
			return err
		}
		old, err := p.registerOf(&tx.Reader, site).find(cluster.PropertyRef(name))
		if err != nil {
			return err
		}
		effects, err := p.depart(site, departure{node: name, had: load.Hardware})
		if err != nil {
			return err
		}
		if how.Reason = strings.TrimSpace(how.Reason); how.Reason == "" && len(effects) > 0 {
			return cluster.Invalidf("%s still has priority on %s: tell its managers why the node is retired", effects[0].Facility, name).InField("reason")
		}
		if hangUp, err = p.retire(tx, actor, site, load, how); err != nil {
			return err
		}
		return p.seeOff(tx, actor, site, farewell{old: old, how: how, state: cluster.IncidentRemoved, effects: effects, headline: fmt.Sprintf("Node %s was retired", name)})
	})
	if err == nil {
		hangUp()
	}
	return err
}

// retire marks a node and revokes its tokens. Call hangUp once that is on disk.
func (p *Portal) retire(tx *store.Tx, actor Actor, site *cluster.Site, load *cluster.NodeLoad, how Retirement) (hangUp func(), err error) {
	running := len(load.Running)
	if running > 0 && !how.Requeue {
		return nil, cluster.Conflictf("%s still has %s running: drain it and wait, or choose to requeue", load.Name, cluster.Count(running, "job")).InField("requeue")
	}
	markRetired(site, load.Name)
	tokens, err := tx.Credentials(CredentialFilter{Node: load.Name}, p.now())
	for _, token := range tokens {
		err = cmp.Or(err, p.revoke(tx, actor, token))
	}
	hangUp = func() {
		for _, token := range tokens {
			p.nodeLines.cut(token.ID)
		}
	}
	if running > 0 {
		return func() { time.AfterFunc(ordersArriveWithin, hangUp) }, err
	}
	return hangUp, err
}

// farewell is what is recorded and told when a machine leaves.
type farewell struct {
	old       PropertyView
	how       Retirement
	state     cluster.IncidentState // that its open incidents end in
	successor cluster.NodeName
	effects   []GrantEffect
	headline  string
}

// seeOff records a machine's disposal, ends its incidents and tells its funders.
func (p *Portal) seeOff(tx *store.Tx, actor Actor, site *cluster.Site, f farewell) error {
	record := f.old.Property
	record.Disposal = f.how.Disposal
	record.Disposal.On = cmp.Or(cluster.Date(strings.TrimSpace(string(record.Disposal.On))), p.todayIn(site))
	if err := p.saveProperty(tx, actor, f.old.PropertyDetails, record); err != nil {
		return err
	}
	incidents, err := tx.OpenIncidentsOn(record.Node)
	untold := record.Facilities
	for _, incident := range incidents {
		incident.Successor = f.successor
		err = cmp.Or(err, p.endIncident(tx, actor, site, incident, f.state, outcomeOf(f.headline+".", f.how.Reason, f.effects, incident.Facilities)))
		untold = slices.DeleteFunc(slices.Clone(untold), func(name cluster.FacilityName) bool { return slices.Contains(incident.Facilities, name) })
	}
	for _, facility := range untold {
		own := []cluster.FacilityName{facility}
		notice := cluster.Notice{Topic: cluster.TopicHardware, Subject: f.headline, Body: outcomeOf("", f.how.Reason, f.effects, own), Path: RecordPath(record.Ref())}
		err = cmp.Or(err, p.notify(tx, actor, notice, headsOf(site, own)...))
	}
	entry := p.entry(actor, AuditNodeRetired, "node "+string(record.Node))
	entry.After = outcomeOf(f.headline+".", f.how.Reason, nil, nil)
	return cmp.Or(err, tx.Audit(entry))
}

// outcomeOf gives a line each to what was done, why, and what it does to the grants of some facilities.
func outcomeOf(done, reason string, effects []GrantEffect, facilities []cluster.FacilityName) string {
	lines := []string{done, reason}
	for _, effect := range effects {
		if slices.Contains(facilities, effect.Facility) {
			lines = append(lines, effect.Words())
		}
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func departureOfGPU(r *store.Reader, incident cluster.Incident) (departure, error) {
	removed, err := r.RemovedGPUs(incident.Node)
	had := incident.Hardware
	had.GPUs = slices.DeleteFunc(slices.Clone(had.GPUs), func(gpu cluster.GPU) bool { return gpu.UUID != incident.GPU && slices.Contains(removed, gpu.UUID) })
	return departure{node: incident.Node, had: had, gpus: append(removed, incident.GPU)}, err
}

// PlanGPURemoval says what RemoveGPU would do.
func (p *Portal) PlanGPURemoval(ctx context.Context, actor Actor, id cluster.IncidentID) (RemovalPlan, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (RemovalPlan, error) {
		incident, err := openIncidentFor(r, actor, p.site(), id)
		if err := cmp.Or(err, checkIsOfAGPU(incident)); err != nil {
			return RemovalPlan{}, err
		}
		leaving, err := departureOfGPU(r, incident)
		return p.planRemoval(leaving), err
	})
}

// RemoveGPU ends the incident of one GPU with the node running on without it.
func (p *Portal) RemoveGPU(ctx context.Context, actor Actor, id cluster.IncidentID, note string) error {
	note, noteErr := neededText("note", note, MaxNoteLength, "say why the GPU is not repaired or replaced")
	actor = actor.removingHardware(note)
	return p.changeOpenIncident(ctx, actor, id, func(tx *store.Tx, site *cluster.Site, incident cluster.Incident) error {
		load, err := p.presentNode(site, incident.Node)
		leaving, readErr := departureOfGPU(&tx.Reader, incident)
		if err := cmp.Or(checkIsOfAGPU(incident), err, readErr, noteErr); err != nil {
			return err
		}
		effects, err := p.depart(site, leaving)
		if err != nil {
			return err
		}
		config := site.Nodes[incident.Node]
		config.GPUsOut = withoutGPU(config.GPUsOut, incident.GPU)
		if _, installed := load.Hardware.FindGPU(incident.GPU); installed {
			config.GPUsOut = withGPU(config.GPUsOut, incident.GPU)
		}
		site.Nodes[incident.Node] = config
		for _, effect := range effects { // its grant may have begun after the incident did
			incident.Facilities = distinct(append(incident.Facilities, effect.Facility))
		}
		return p.endIncident(tx, actor, site, incident, cluster.IncidentRemoved, outcomeOf("", note, effects, incident.Facilities))
	})
}
