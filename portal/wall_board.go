package portal

import (
	"cmp"
	"context"
	"slices"

	"allot/cluster"
	"allot/cluster/wall"
	"allot/store"
)

// WallBoard is all that a display shows. It has no field for a person, a job, a repo or money, and the banner is its only free text.
// An empty Facility in it stands for those that the public is not told by name.
type WallBoard struct {
	wall.Display
	Totals  Totals
	Nodes   []WallNode
	Racks   []cluster.Rack // by name
	Queue   WallQueue      // zero unless the display has that panel
	Owners  []WallOwner
	Guests  []WallGuest
	Notices []WallNotice // the most pressing first, and then by their start
	Banner  string
}

// WallNode is a node on a wall.
type WallNode struct {
	Name      cluster.NodeName
	Rack      cluster.RackName
	Spare     Use
	Funders   []cluster.FacilityName
	GPUs      []WallGPU
	Cores     int
	CoresHeld map[Use]int
	Power     WallPower
	Ambient   *float64 // measured, in °C
}

// WallGPU is a GPU on a wall. A nil reading is unknown.
type WallGPU struct {
	Use           Use
	Load, Celsius *int
}

// WallPower is what some nodes draw, as far as that is known.
type WallPower struct {
	Watts    float64
	Nodes    int
	Whole    int // nodes that measure all that they draw
	GPUsOnly int // nodes of which only GPUs do
}

// Known reports whether any node has a reading.
func (w WallPower) Known() bool { return w.Whole+w.GPUsOnly > 0 }

// Plus adds more nodes.
func (w WallPower) Plus(other WallPower) WallPower {
	return WallPower{w.Watts + other.Watts, w.Nodes + other.Nodes, w.Whole + other.Whole, w.GPUsOnly + other.GPUsOnly}
}

// WallBoard returns what a display shows now. Call it for someone whom OpenWall or Wall has let in.
func (p *Portal) WallBoard(ctx context.Context, id wall.ID) (WallBoard, error) {
	snapshot := p.backend.Snapshot()
	site := snapshot.Site
	shownAs, grants := publicNames(site), p.ownerGrantsByNode(site)
	board := WallBoard{Totals: totalsOf(snapshot), Racks: cluster.Sorted(site.Racks), Banner: cmp.Or(snapshot.Engine.OutageWords(p.now(), site.Settings.Zone), site.Operations.Banner.Text)}
	for _, load := range snapshot.Loads {
		board.Nodes = append(board.Nodes, wallNodeOf(p.nodeView(Actor{}, snapshot, load, grants[load.Name]), shownAs))
	}
	board.Owners, board.Guests = p.wallOwners(snapshot, shownAs)
	board.Notices = wallNotices(snapshot, p.now(), shownAs)
	return store.Read(ctx, p.store, func(r *store.Reader) (_ WallBoard, err error) {
		if board.Display, err = findWall(r, id); err == nil && slices.Contains(board.Panels, wall.Queue) {
			board.Queue, err = p.wallQueue(r, snapshot, shownAs)
		}
		return board, err
	})
}

func wallNodeOf(view NodeView, shownAs facilityNamer) WallNode {
	node := WallNode{Name: view.Name, Rack: view.Rack, Spare: view.Spare(), Cores: view.Hardware.Cores, CoresHeld: view.CoresByUse(), Power: wallPowerOf(view)}
	for _, grant := range view.Grants {
		node.Funders = append(node.Funders, shownAs(grant.Facility))
	}
	slices.SortFunc(node.Funders, unnamedLast)
	node.Funders = slices.Compact(node.Funders)
	for _, gpu := range view.GPUs {
		node.GPUs = append(node.GPUs, WallGPU{gpu.Use, gpu.Sample.UtilisationPercent, gpu.Sample.Celsius})
	}
	if view.Sample != nil {
		node.Ambient = view.Sample.AmbientCelsius
	}
	return node
}

func wallPowerOf(view NodeView) WallPower {
	if view.Sample != nil && view.Sample.PowerWatts != nil {
		return WallPower{Watts: *view.Sample.PowerWatts, Nodes: 1, Whole: 1}
	}
	power, counted := WallPower{Nodes: 1}, map[cluster.GPUUUID]bool{}
	for _, gpu := range view.GPUs {
		if card := cmp.Or(gpu.Parent, gpu.UUID); gpu.Sample.PowerWatts != nil && !counted[card] {
			power.Watts, power.GPUsOnly, counted[card] = power.Watts+*gpu.Sample.PowerWatts, 1, true
		}
	}
	return power
}
