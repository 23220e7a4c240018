package slurm

import (
	"context"
	"maps"
	"slices"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
)

// booking is a reservation as Slurm has it.
type booking struct {
	name   string
	nodes  []cluster.NodeName
	active bool
}

func (b *Backend) readBookings(ctx context.Context) (bookings []booking, err error) {
	if len(b.Snapshot().Site.Reservations) == 0 {
		return nil, nil
	}
	output, err := b.options.Runner.Run(ctx, "scontrol", "--oneliner", "show", "reservation")
	for line := range strings.Lines(output) {
		pairs := tool.Pairs[string](line)
		nodes, _ := cluster.ExpandNodes(pairs["Nodes"]) // one of licences has none
		bookings = append(bookings, booking{pairs["ReservationName"], nodes, pairs["State"] == "ACTIVE"})
	}
	return bookings, err
}

// followBookings records which nodes the site's reservations have in Slurm. Those periods are their bill.
func (b *batch) followBookings(bookings []booking) error {
	reserved := map[cluster.ReservationName][]cluster.NodeName{}
	var held []cluster.ReservedNode
	for _, their := range bookings {
		ours, exists := b.site.Reservations[b.names.Footing(b.site, policy.Terms{Reservation: their.name}).Reservation]
		if !exists {
			continue
		}
		reserved[ours.Name] = their.nodes
		for _, name := range their.nodes {
			if i, found := b.node(name); found && their.active && b.nodes[i].State == cluster.NodeUp {
				held = append(held, b.termOf(ours, b.nodes[i]))
			}
		}
	}
	if !maps.EqualFunc(reserved, b.reserved, slices.Equal) {
		b.reserved, b.stale.loads = reserved, true
	}
	return b.replaceTerms(held)
}

func (b *batch) termOf(reservation cluster.Reservation, node cluster.Node) cluster.ReservedNode {
	term := cluster.ReservedNode{
		Reservation: reservation.Name, Node: node.Name, From: b.now, Account: reservation.Account, Partition: reservation.Partition,
		Rate: b.tariff(reservation.Partition).Rate(node.Hardware.Cores, node.Hardware.Mem, node.Hardware.GPUCounts()),
	}
	if reservation.Grant != "" {
		term.Rate.PerHour = 0
	}
	return term
}

func (b *batch) replaceTerms(held []cluster.ReservedNode) error {
	var changed []cluster.ReservedNode
	for _, open := range b.terms {
		if i := slices.IndexFunc(held, func(t cluster.ReservedNode) bool { return t.Reservation == open.Reservation && t.Node == open.Node }); i >= 0 {
			held[i] = open
			continue
		}
		// It may have ended while the server was down.
		if open.Until = b.now; b.site.Reservations[open.Reservation].Ends.After(open.From) && b.site.Reservations[open.Reservation].Ends.Before(b.now) {
			open.Until = b.site.Reservations[open.Reservation].Ends
		}
		changed = append(changed, open)
	}
	for _, term := range held {
		if !slices.Contains(b.terms, term) {
			changed = append(changed, term)
		}
	}
	for _, term := range changed {
		if err := b.tx.SaveReservedNode(term); err != nil {
			return err
		}
		b.stale.standings = true
	}
	b.terms = held
	return nil
}
