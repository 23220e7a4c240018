package portal

import (
	"net/url"

	"allot/cluster"
)

// The paths of the areas that notices and the inbox lead to. Pages link by the same names.
const (
	NodesPath         = "/nodes"
	RequestsPath      = "/requests"
	GrantsPath        = "/grants"
	MilestonesPath    = "/milestones"
	ReservationsPath  = "/reservations"
	OverridesPath     = "/overrides"
	HardwarePath      = "/hardware"
	RecordsPath       = HardwarePath + "/records"
	IncidentsPath     = HardwarePath + "/incidents"
	PeoplePath        = "/people"
	FacilitiesPath    = "/facilities"
	AllocationsPath   = "/allocations"
	HoursRequestsPath = "/hours-requests"
	ThreadsPath       = "/threads"
	JobsPath          = "/jobs"
)

// JobPath returns the path of a job's page.
func JobPath(ref cluster.JobRef) string { return JobsPath + "/" + ref.String() }

// TimeAskPath returns the path below which an ask for more time is granted and declined.
func TimeAskPath(id cluster.TimeAskID) string { return "/time-asks/" + id.String() }

// NodePath returns the path of a node's page.
func NodePath(name cluster.NodeName) string { return NodesPath + "/" + url.PathEscape(string(name)) }

// RequestPath returns the path of the page of a request to invest.
func RequestPath(id cluster.RequestID) string { return RequestsPath + "/" + id.String() }

// GrantPath returns the path of a grant's page.
func GrantPath(name cluster.GrantName) string { return GrantsPath + "/" + string(name) }

// MilestonePath returns the path of a milestone's page.
func MilestonePath(id cluster.MilestoneID) string { return MilestonesPath + "/" + id.String() }

// ReservationPath returns the path of a reservation's page.
func ReservationPath(name cluster.ReservationName) string {
	return ReservationsPath + "/" + string(name)
}

// OverridePath returns the path of an emergency override's page.
func OverridePath(name cluster.OverrideName) string {
	return OverridesPath + "/" + url.PathEscape(string(name))
}

// RecordPath returns the path of a property record's page.
func RecordPath(ref cluster.PropertyRef) string { return RecordsPath + "/" + string(ref) }

// IncidentPath returns the path of an incident's page.
func IncidentPath(id cluster.IncidentID) string { return IncidentsPath + "/" + id.String() }

// PersonPath returns the path of a person's page.
func PersonPath(name cluster.UserName) string { return PeoplePath + "/" + string(name) }

// AccountPath returns the path of a facility's or a repo's page.
func AccountPath(account cluster.Account) string { return FacilitiesPath + "/" + string(account) }

// AllocationPath returns the path of an allocation's page.
func AllocationPath(key cluster.AllocationKey) string {
	return AllocationsPath + "/" + string(key.Account) + "/" + url.PathEscape(string(key.Partition))
}

// HoursRequestPath returns the path of the page of a request for hours.
func HoursRequestPath(id cluster.HoursRequestID) string { return HoursRequestsPath + "/" + id.String() }

// ThreadPath returns the path of a question's page.
func ThreadPath(id cluster.ThreadID) string { return ThreadsPath + "/" + id.String() }
