package portal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"allot/cluster"
	"allot/store"
)

// Kinds of inbox item about hardware.
const (
	InboxIncident  InboxKind = "incident"
	InboxProperty  InboxKind = "property_record"
	InboxEndOfLife InboxKind = "end_of_life"
)

const incidentsOnNode = 5

// EndOfLife is the last day of the maker's support for a GPU model.
type EndOfLife struct {
	Model cluster.GPUModelName
	On    cluster.Date
}

func endsOfLife(hardware cluster.Hardware, site *cluster.Site) (ends []EndOfLife) {
	for _, count := range hardware.GPUCounts() {
		if on := site.GPUModels[count.Model].EndOfLife; on != "" {
			ends = append(ends, EndOfLife{count.Model, on})
		}
	}
	return ends
}

// NodeLife is what a node's page says of the machine's upkeep.
type NodeLife struct {
	Retired    bool
	EndsOfLife []EndOfLife
	// Record and the latest Incidents are for those who may see the node's records.
	Record    *PropertyView
	Incidents []cluster.Incident
	CanManage bool
}

// NodeLife returns the upkeep of a node of the site, retired or not.
func (p *Portal) NodeLife(ctx context.Context, actor Actor, name cluster.NodeName) (NodeLife, error) {
	return readAs(ctx, p, actor, func(r *store.Reader) (life NodeLife, err error) {
		site := p.site()
		config, exists := site.Nodes[name]
		if !exists {
			return life, errUnknownNode(name)
		}
		register := p.registerOf(r, site)
		record, err := register.find(cluster.PropertyRef(name))
		if err != nil {
			return life, err
		}
		life = NodeLife{Retired: config.Retired, EndsOfLife: record.EndsOfLife, CanManage: may(actor, ManageNodes, Scope{}, site)}
		if access := hardwareAccessOf(actor, site); access.sees(record.Facilities) {
			if record, err = register.shownTo(access, record); err != nil {
				return life, err
			}
			life.Record = &record
			life.Incidents, err = r.Incidents(access.all, access.facilities, IncidentFilter{Node: name, Limit: incidentsOnNode})
		}
		return life, err
	})
}

func errUnknownNode(name cluster.NodeName) *cluster.Error {
	return cluster.NotFoundf("there is no node %.80q", name)
}

// presentNode finds a node that is in the site and not retired.
func (p *Portal) presentNode(site *cluster.Site, name cluster.NodeName) (*cluster.NodeLoad, error) {
	config, exists := site.Nodes[name]
	if config.Retired {
		return nil, cluster.Conflictf("node %s has been retired", name)
	}
	load, found := anyLoad(p.backend.Snapshot(), name)
	if !exists || !found {
		return nil, errUnknownNode(name)
	}
	return load, nil
}

func (p *Portal) hardwareAwaiting(r *store.Reader, actor Actor, site *cluster.Site) ([]InboxItem, error) {
	if !may(actor, ManageProperty, Scope{}, site) {
		return nil, nil
	}
	incidents, incidentsErr := p.incidentsAwaiting(r)
	records, recordsErr := p.recordsAwaiting(r, site)
	return slices.Concat(incidents, records, p.endsOfLifeAwaiting(site)), cmp.Or(incidentsErr, recordsErr)
}

func (p *Portal) incidentsAwaiting(r *store.Reader) (items []InboxItem, err error) {
	incidents, err := r.OpenIncidents()
	for _, incident := range incidents {
		// A node that is down has an item of its own.
		if load, found := p.backend.Snapshot().Load(incident.Node); found && load.State == cluster.NodeDown && incident.Cause == cluster.IncidentNodeLost {
			continue
		}
		items = append(items, InboxItem{
			Kind: InboxIncident, Title: "Repair, replace or remove " + incident.Subject(), Detail: incident.Summary,
			From: incident.OpenedBy, Since: incident.Since, Path: IncidentPath(incident.ID),
		})
	}
	return items, err
}

// recordsAwaiting finds the funded nodes that lack a serial number or an asset tag.
func (p *Portal) recordsAwaiting(r *store.Reader, site *cluster.Site) (items []InboxItem, err error) {
	unidentified := fundingGrants(site, p.todayIn(site))
	for _, grant := range cluster.Sorted(site.Grants) {
		if grant.Kind != cluster.GrantSemi || grant.Request == 0 {
			continue
		}
		purchase, err := r.Request(grant.Request)
		if err != nil {
			return nil, err
		}
		for _, name := range purchase.CommissionedNodes() { // they are common, so the grant does not name them
			unidentified[name] = append(unidentified[name], grant)
		}
	}
	identified, err := r.IdentifiedNodes()
	for _, name := range identified {
		delete(unidentified, name)
	}
	for _, name := range slices.SortedFunc(maps.Keys(unidentified), cluster.CompareNodes) {
		grants, since := unidentified[name], p.todayIn(site)
		if load, found := p.backend.Snapshot().Load(name); found && load.Report != nil { // until then it may not have been delivered
			items = append(items, InboxItem{
				Kind: InboxProperty, Title: "Record the serial number and asset tag of " + string(name), Detail: "funded by " + cluster.Join(fundersOf(grants), ", "),
				Since: min(since, grants[0].Starts).Start(site.Settings.Zone), Path: RecordPath(cluster.PropertyRef(name)) + "/edit",
			})
		}
	}
	return items, err
}

func (p *Portal) endsOfLifeAwaiting(site *cluster.Site) (items []InboxItem) {
	for _, model := range cluster.Sorted(site.GPUModels) {
		if model.EndOfLife == "" || model.EndOfLife >= p.todayIn(site) {
			continue
		}
		if nodes := nodesWithModel(p.backend.Snapshot(), model.Name); len(nodes) > 0 {
			items = append(items, InboxItem{
				Kind: InboxEndOfLife, Title: fmt.Sprintf("Retire the %s, which is past its end of life", model.Name), Detail: "in " + nodeList(nodes),
				Since: model.EndOfLife.End(site.Settings.Zone), Path: hardwareSearch(string(model.Name)),
			})
		}
	}
	return items
}

func nodesWithModel(snapshot *cluster.Snapshot, model cluster.GPUModelName) (names []cluster.NodeName) {
	for _, node := range snapshot.Nodes {
		if slices.ContainsFunc(node.Hardware.GPUs, func(gpu cluster.GPU) bool { return gpu.Model == model }) {
			names = append(names, node.Name)
		}
	}
	return names
}

// nodeList names some nodes, or counts them if that would not fit in a subject line.
func nodeList(nodes []cluster.NodeName) string {
	const longest = 60
	if list := cluster.CompressNodes(slices.SortedFunc(slices.Values(nodes), cluster.CompareNodes)); len(list) <= longest || len(nodes) == 1 {
		return list
	}
	return cluster.Count(len(nodes), "node")
}
