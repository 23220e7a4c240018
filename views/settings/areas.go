// Package settings is the pages on which techstaff change what a site file holds.
package settings

import (
	"net/url"
	"slices"
	"strings"

	"allot/cluster"
	"allot/cluster/site"
	"allot/portal"
	"allot/views/kit"
)

// topic is how one kind is presented.
type topic struct {
	kind         site.Kind
	area         string
	title, about string
	columns      []string // the keys that its list shows
	elsewhere    kit.Link // the page that does more with it
	onceRemoved  string   // what a removal does, if an entry can be removed at all
}

func topics() []topic {
	return []topic{
		{kind: site.KindSite, area: "General", title: "Site", about: "What the cluster is called, and where it is."},
		{kind: site.KindPolicy, area: "General", title: "Policy", about: "The numbers in the rules for scheduling and investment."},
		{kind: site.KindDefaults, area: "General", title: "Defaults", about: "What a job gets when it does not ask."},
		{kind: site.KindLimits, area: "General", title: "Limits", about: "The most that a job may ask for."},
		{kind: site.KindIdleGPUs, area: "General", title: "Idle GPUs", about: "What happens when a job holds GPUs and does not use them."},
		{site.KindNode, "Hardware", "Nodes", "Nodes as they are declared. Once an agent connects, its report of the hardware counts.", []string{"cores", "mem", "gpus", "features", "rack"},
			kit.Link{Label: "Connect a node", Path: kit.AddNodePath}, "Its tokens stop working and its agent is disconnected. The jobs that ran on it keep their records."},
		{site.KindGPUModel, "Hardware", "GPU models", "What each kind of GPU costs, and whether investors may buy it.", []string{"aliases", "rgu", "purchase"},
			kit.Link{Label: "See the rates", Path: kit.RatesPath}, "A GPU of this model that turns up later is unrated."},
		{site.KindRack, "Hardware", "Racks", "Room and power for nodes.", []string{"units", "watts", "ambient_celsius"}, kit.Link{}, "No node is in it."},
		{site.KindCatalogue, "Hardware", "Catalogue", "The nodes that investors can order.", []string{"title", "gpus", "price", "priced_on", "hidden"},
			kit.Link{Label: "As investors see it", Path: kit.CataloguePath}, "Requests that were made from it keep what they asked for."},
		{site.KindPartition, "Scheduling", "Partitions", "The sets of nodes that jobs are sent to. They may overlap.", []string{"nodes", "default", "max_time"},
			kit.Link{}, "Scripts that name it will be refused. Its nodes go to the default partition, unless another names them."},
		{site.KindQOS, "Scheduling", "QOS", "The qualities of service that a job can ask for with --qos.", []string{"priority", "max_time", "max_running_per_user"},
			kit.Link{}, "Scripts that name it will be refused."},
		{site.KindMachineType, "Scheduling", "Machine types", "Named shapes of cores and memory. A job asks for one with allot dsub --machine-type.", []string{"cores", "mem"}, kit.Link{}, "No job depends on it."},
		{site.KindMaintenance, "Scheduling", "Maintenance", "Periods in which nodes take no jobs. None starts that would run into one.", []string{"nodes", "starts", "ends", "reason"},
			kit.Link{Label: "On the calendar", Path: kit.ReservationsPath}, "Its nodes take jobs for that period again."},
		{site.KindGrant, "Priority", "Grants", "Priority for a facility on named nodes, for a term.", []string{"facility", "kind", "nodes", "gpus", "starts", "ends"},
			kit.Link{Label: "See who uses them", Path: kit.GrantsPath}, "Its facility loses this priority at once."},
		{site.KindReservation, "Priority", "Reservations", "Nodes for one account over a period.", []string{"partition", "node_count", "starts", "ends"},
			kit.Link{Label: "On the calendar", Path: kit.ReservationsPath}, "Its account no longer has it."},
		{site.KindOverride, "Priority", "Overrides", "Emergencies: one account's jobs go before all others, for 72 hours at most.", []string{"account", "gpus", "starts", "ends", "approved_by"},
			kit.Link{Label: "Requests and decisions", Path: kit.OverridesPath}, "Jobs that started under it run on."},
		{site.KindAllocation, "Priority", "Allocations", "The hours that an account may spend on a partition in a year.", []string{"hours"},
			kit.Link{Label: "Requests and hours used", Path: kit.AllocationsPath}, "Its account then has no hours on this partition."},
		{site.KindUser, "Accounts", "People", "Everyone who has an account.", []string{"full_name", "email", "roles", "disabled"},
			kit.Link{Label: "Sign-ins and membership", Path: kit.PeoplePath}, ""},
		{site.KindFacility, "Accounts", "Facilities", "Labs, departments and programmes.", []string{"shares", "open", "archived"},
			kit.Link{Label: "Members and invitations", Path: kit.FacilitiesPath}, ""},
		{site.KindRepo, "Accounts", "Repos", "The projects in each facility.", []string{"leads", "archived"},
			kit.Link{Label: "Members and invitations", Path: kit.FacilitiesPath}, ""},
	}
}

func topicOf(kind site.Kind) topic {
	all := topics()
	return all[slices.IndexFunc(all, func(t topic) bool { return t.kind == kind })]
}

// areaTabs links to the first kind of each area, and returns the link of the given kind's.
func areaTabs(kind site.Kind) (tabs []kit.Link, current string) {
	current = kit.SitePath
	for _, t := range topics() {
		if len(tabs) == 0 || tabs[len(tabs)-1].Label != t.area {
			tabs = append(tabs, kit.Link{Label: t.area, Path: KindPath(t.kind)})
		}
		if t.kind == kind {
			current = tabs[len(tabs)-1].Path
		}
	}
	return append(tabs, kit.Link{Label: "Mail and webhook", Path: portal.OutboxPath}, kit.Link{Label: "Site file", Path: kit.SitePath}), current
}

func (t topic) siblings() (tabs []kit.Link) {
	for _, other := range topics() {
		if other.area == t.area {
			tabs = append(tabs, kit.Link{Label: other.title, Path: KindPath(other.kind)})
		}
	}
	return tabs
}

// AddPath is followed by a kind, for the form that adds an entry.
const AddPath = kit.SettingsPath + "/add/"

// KindPath returns the path of a kind's list, or of a single table's form.
func KindPath(kind site.Kind) string { return kit.SettingsPath + "/" + string(kind) }

// EntryPath returns the path of an entry's form.
func EntryPath(kind site.Kind, name string) string {
	return strings.TrimSuffix(KindPath(kind)+"/"+url.PathEscape(name), "/")
}

// ownPage returns the page that shows more of an entry, if it has one.
func ownPage(kind site.Kind, name string) kit.Link {
	switch kind {
	case site.KindNode:
		return kit.Link{Label: "Jobs and readings", Path: kit.NodePath(cluster.NodeName(name))}
	case site.KindReservation:
		return kit.Link{Label: "Its page", Path: kit.ReservationPath(cluster.ReservationName(name))}
	case site.KindOverride:
		return kit.Link{Label: "Its page", Path: kit.OverridePath(cluster.OverrideName(name))}
	case site.KindUser:
		return kit.Link{Label: "Their page", Path: kit.PersonPath(cluster.UserName(name))}
	case site.KindFacility, site.KindRepo:
		return kit.Link{Label: "Its page", Path: kit.AccountPath(cluster.Account(name))}
	default:
		return topicOf(kind).elsewhere
	}
}

// historyPath searches for a node by the start of its name, since nodes that change alike are audited together, as "gpu[01-04]".
func historyPath(kind site.Kind, name string) string {
	if kind == site.KindNode {
		return kit.WithQuery(kit.AuditPath, "text", "node "+name[:strings.IndexAny(name+"0", "0123456789")])
	}
	return kit.WithQuery(kit.AuditPath, "subject", portal.SubjectOf(kind, name))
}

// Title names an entry, or a single table.
func Title(kind site.Kind, name string) string {
	return strings.TrimSpace(kit.Capital(kind.Words()) + " " + name)
}

// ExportPath is followed by a kind, for its entries as CSV.
const ExportPath = kit.SettingsPath + "/export/"
