// Package hardware shows property records, incidents, and the forms that take hardware out of service.
package hardware

import (
	"context"
	"strings"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

// The paths of the area's pages.
const (
	RecordsPath     = portal.RecordsPath
	IncidentsPath   = portal.IncidentsPath
	NewIncidentPath = IncidentsPath + "/new"
)

// The fields of its forms and filters. A refusal blames them by these names.
const (
	Description  = "description"
	Serial       = "serial"
	AssetTag     = "asset_tag"
	TitleHolder  = "title_holder"
	Acquired     = "acquired"
	Cost         = "cost"
	Location     = "location"
	Use          = "use"
	Condition    = "condition"
	Inventoried  = "inventoried"
	WarrantyEnds = "warranty_ends"
	Disposed     = "disposed"
	Method       = "disposal_method"
	Proceeds     = "proceeds"

	Node    = "node"
	GPU     = "gpu"
	Summary = "summary"
	TakeOut = "take_out"
	Note    = "note"
	Reason  = "reason"
	Requeue = "requeue"

	Facility = "facility"
	Award    = "award"
	State    = "state"
	Records  = "records"
)

// Values of the filters Records and State.
const (
	Incomplete = "incomplete"
	OpenOnly   = "open"
)

// RecordPath returns the path of a property record.
func RecordPath(ref cluster.PropertyRef) string { return portal.RecordPath(ref) }

// IncidentPath returns the path of an incident.
func IncidentPath(id cluster.IncidentID) string { return portal.IncidentPath(id) }

func capitalised(text string) string { return strings.TrimSuffix(kit.Sentence(text), ".") }

// StatusOf says where a machine stands.
func StatusOf(state portal.PropertyState) kit.Status {
	switch state {
	case portal.PropertyInService:
		return kit.Status{Words: "In service", Tone: kit.Good, Icon: kit.IconDone}
	case portal.PropertyOutOfService:
		return kit.Status{Words: "Out of service", Tone: kit.Warn, Icon: kit.IconHeld}
	default:
		return kit.Status{Words: "Retired", Tone: kit.Neutral, Icon: kit.IconStopped}
	}
}

// IncidentStatus says whether an incident is open, or how it ended.
func IncidentStatus(state cluster.IncidentState) kit.Status {
	switch state {
	case cluster.IncidentOpen:
		return kit.Status{Words: "Open", Tone: kit.Bad, Icon: kit.IconWarning}
	case cluster.IncidentRecovered:
		return kit.Status{Words: "Came back by itself", Tone: kit.Neutral, Icon: kit.IconDone}
	case cluster.IncidentRemoved:
		return kit.Status{Words: "Removed", Tone: kit.Neutral, Icon: kit.IconStopped}
	default:
		return kit.Status{Words: capitalised(string(state)), Tone: kit.Good, Icon: kit.IconDone}
	}
}

// Opener names who opened an incident.
func Opener(incident cluster.Incident) string { return author(incident.OpenedBy) }

func author(user cluster.UserName) string {
	if user == "" {
		return "allot"
	}
	return string(user)
}

// countdown marks a last day that has passed, or is within a year.
func countdown(ctx context.Context, day cluster.Date) (_ kit.Status, near bool) {
	switch left := kit.Today(ctx).DaysUntil(day); {
	case left < 0:
		return kit.Status{Words: "Passed", Tone: kit.Bad, Icon: kit.IconWarning}, true
	case left == 0:
		return kit.Status{Words: "Today", Tone: kit.Warn, Icon: kit.IconWaiting}, true
	default:
		return kit.Status{Words: "In " + cluster.Count(left, "day"), Tone: kit.Warn, Icon: kit.IconWaiting}, day.Add(-1, 0, 0) <= kit.Today(ctx)
	}
}

func machineWords(record cluster.Property) string {
	return kit.If(record.Machine > 1, "machine "+kit.Number(record.Machine)+" of this name")
}

// RefWords names a record for people: "h1 (machine 2)".
func RefWords(ref cluster.PropertyRef) string {
	node, machine := ref.Split()
	return string(node) + kit.If(machine > 1, " (machine "+kit.Number(machine)+")")
}

func methodOptions() []kit.Option {
	options := []kit.Option{{Label: "Choose"}}
	for _, method := range cluster.DisposalMethods {
		options = append(options, kit.Option{Value: string(method), Label: capitalised(method.Words())})
	}
	return options
}

// GPUOptions offers the whole node, and each GPU that its agent reports.
func GPUOptions(node cluster.Node) []kit.Option {
	options := []kit.Option{{Label: "The whole node"}}
	if node.Report == nil {
		return options
	}
	for _, gpu := range node.Hardware.GPUs {
		options = append(options, kit.Option{Value: string(gpu.UUID), Label: "GPU " + kit.Number(gpu.Index) + " (" + string(gpu.Model) + ")"})
	}
	return options
}
