package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// Maintenance lists the windows by name.
func (p *Portal) Maintenance(actor Actor) ([]cluster.Maintenance, error) {
	if err := p.authorize(actor, ViewCluster, Scope{}); err != nil {
		return nil, err
	}
	return cluster.Sorted(p.site().Maintenance), nil
}

// MaintenanceAsk is a new maintenance window, as it was typed.
type MaintenanceAsk struct {
	Nodes  string // such as "gpu[01-04]"; empty is all
	Starts string // empty is now
	Ends   string
	Reason string
}

// AddMaintenance closes nodes for a period, and tells those whose reservations have one of them. Sent again, it returns the same window.
func (p *Portal) AddMaintenance(ctx context.Context, actor Actor, ask MaintenanceAsk) (window cluster.Maintenance, err error) {
	err = p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		zone := site.Settings.Zone
		nodes, nodesErr := readNodes(site, ask.Nodes)
		period, periodErr := readPeriod(ask.Starts, ask.Ends, p.present(), zone)
		reason, reasonErr := neededText("reason", ask.Reason, MaxTitleLength, "say what the work is")
		if err := cmp.Or(authorizeIn(site, actor, ManageNodes, Scope{}), nodesErr, periodErr, reasonErr); err != nil {
			return err
		}
		for _, window = range site.Maintenance {
			if cluster.Later(window.Starts, p.present()).Equal(period.From) && window.Ends.Equal(period.Until) && slices.Equal(window.Nodes, nodes) && window.Reason == reason {
				return nil
			}
		}
		name := freeName(string(cluster.DateOf(period.From, zone)), func(name cluster.MaintenanceName) bool { return site.Maintenance[name].Name != "" })
		window = cluster.Maintenance{Name: name, Nodes: nodes, Starts: period.From, Ends: period.Until, Reason: reason}
		site.Maintenance[name] = window
		return p.warnReservations(tx, actor, site, window)
	})
	return window, err
}

func readNodes(site *cluster.Site, text string) ([]cluster.NodeName, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	nodes, err := cluster.ExpandNodes(text)
	if at := slices.IndexFunc(nodes, func(name cluster.NodeName) bool { return site.Nodes[name].Name == "" }); at >= 0 {
		err = cluster.Invalidf("there is no node %.80q: leave it empty to close them all", nodes[at])
	}
	slices.SortFunc(nodes, cluster.CompareNodes)
	return slices.Compact(nodes), cluster.BlameField(err, "nodes")
}

func (p *Portal) warnReservations(tx *store.Tx, actor Actor, site *cluster.Site, window cluster.Maintenance) error {
	held, zone := p.backend.Snapshot().Reserved, site.Settings.Zone
	for _, r := range cluster.Sorted(site.Reservations) {
		if !r.Overlaps(cluster.Period{From: window.Starts, Until: window.Ends}) || !slices.ContainsFunc(held[r.Name], window.Closes) {
			continue
		}
		notice := cluster.Notice{
			Topic: cluster.TopicDates, Subject: "Maintenance falls in the reservation " + string(r.Name), Path: ReservationPath(r.Name),
			Body: fmt.Sprintf("%s, from %s to %s. The reservation moves to equal nodes if there are any.", window.Reason, clockWords(window.Starts, zone), clockWords(window.Ends, zone)),
		}
		if err := p.notify(tx, actor, notice, audienceOf(notice, site, r.Account, r.RequestedBy)...); err != nil {
			return err
		}
	}
	return nil
}

// EndMaintenance opens a window's nodes now. One that has not begun is removed.
func (p *Portal) EndMaintenance(ctx context.Context, actor Actor, name cluster.MaintenanceName) error {
	return p.editSite(ctx, actor, func(_ *store.Tx, site *cluster.Site) error {
		if err := authorizeIn(site, actor, ManageNodes, Scope{}); err != nil {
			return err
		}
		switch window, exists := site.Maintenance[name]; {
		case !exists:
			return cluster.NotFoundf("there is no maintenance window %.80q", name)
		case !window.Ends.After(p.now()):
			return cluster.Conflictf("maintenance window %s has ended", name)
		case p.present().After(window.Starts):
			window.Ends = p.present()
			site.Maintenance[name] = window
		default:
			delete(site.Maintenance, name)
		}
		return nil
	})
}
