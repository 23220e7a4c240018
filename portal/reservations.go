package portal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// InboxReservation is a request for common nodes to decide on.
const InboxReservation InboxKind = "reservation"

// MaxOpenReservations bounds those of one facility that have not ended.
const MaxOpenReservations = 100

// ReservationAsk is a new reservation, with its period as it was typed.
type ReservationAsk struct {
	Account   cluster.Account
	Partition cluster.PartitionName // empty is the default one
	Grant     cluster.GrantName     // empty asks for common nodes
	GPUModel  cluster.GPUModelName
	NodeCount int
	Starts    string // empty is now
	Ends      string
	Purpose   string
}

// ReservationQuote is what a reservation would be, and cost.
type ReservationQuote struct {
	cluster.Reservation
	Available int // the most nodes that it could have
	Cost      ReservationCost
	HoursLeft *float64 // the account's, this year; nil if nothing limits it
	Cautions  []string
}

// draftReservation checks an ask, and returns its room. One that was sent before comes back as repeated.
func (p *Portal) draftReservation(site *cluster.Site, actor Actor, ask ReservationAsk) (_ room, repeated bool, err error) {
	r := cluster.Reservation{
		Account: cluster.Fold[cluster.Account](string(ask.Account)), Partition: cmp.Or(ask.Partition, site.DefaultPartition().Name),
		Grant: ask.Grant, NodeCount: ask.NodeCount,
		Purpose: strings.TrimSpace(ask.Purpose), RequestedBy: actor.Name,
	}
	var modelErr error
	r.GPUModel, modelErr = modelNamed(p.backend.Snapshot(), r.Partition, ask.GPUModel)
	period, periodErr := readPeriod(ask.Starts, ask.Ends, p.present(), site.Settings.Zone)
	r.Starts, r.Ends = period.From, period.Until
	if err := cmp.Or(authorizeIn(site, actor, Reserve, Scope{Account: r.Account}), checkKey(site, cluster.AllocationKey{Account: r.Account, Partition: r.Partition}),
		modelErr, checkNodeCount(r.NodeCount), periodErr, checkLength("purpose", r.Purpose, MaxTitleLength), checkGrantOf(site, r)); err != nil {
		return room{}, false, err
	}
	if r.Grant == "" && may(actor, DecideReservation, Scope{}, site) {
		r.ApprovedBy = actor.Name
	}
	r.Name, r.Proposed = r.UsualName(site.Settings.Zone), r.Grant == "" && r.ApprovedBy == ""
	if earlier, exists := site.Reservations[r.Name]; exists {
		if r.Starts.Equal(p.present()) { // "now" has moved on
			r.Starts = earlier.Starts
		}
		if earlier.Starts.Equal(r.Starts) && earlier.Ends.Equal(r.Ends) && earlier.NodeCount == r.NodeCount && earlier.Grant == r.Grant &&
			earlier.Partition == r.Partition && earlier.GPUModel == r.GPUModel && earlier.RequestedBy == r.RequestedBy {
			return p.roomFor(site, earlier), true, nil
		}
		return room{}, false, cluster.Conflictf("the name %s is taken by a reservation with the same first and last days: resize that one, or choose another last day", r.Name).InField("ends")
	}
	m := p.roomFor(site, r)
	return m, false, cmp.Or(p.checkMayAddReservation(site, r), m.check())
}

func checkNodeCount(n int) error {
	if n < 1 {
		return cluster.Invalidf("reserve at least one node").InField("node_count")
	}
	return nil
}

func (p *Portal) checkMayAddReservation(site *cluster.Site, r cluster.Reservation) error {
	open := 0
	for _, other := range site.Reservations {
		if other.Account.Facility() == r.Account.Facility() && other.Ends.After(p.now()) {
			open++
		}
	}
	switch {
	case site.Archived(r.Account):
		return cluster.Conflictf("%s is archived, so it could not use any nodes", r.Account).InField("account")
	case open >= MaxOpenReservations:
		return cluster.Conflictf("%s has %d reservations that have not ended, which is the most", r.Account.Facility(), MaxOpenReservations)
	case r.Proposed && r.Purpose == "":
		return cluster.Invalidf("tell techstaff what the nodes are for").InField("purpose")
	}
	return nil
}

func checkGrantOf(site *cluster.Site, r cluster.Reservation) error {
	switch g, zone := site.Grants[r.Grant], site.Settings.Zone; {
	case r.Grant == "":
	case g.Kind != cluster.GrantOwner || !g.Covers(r.Account):
		return cluster.Invalidf("%s has no nodes of its own under a grant %.80q: choose another, or ask for common nodes", r.Account, r.Grant).InField("grant")
	case r.Starts.Before(g.Starts.Start(zone)):
		return cluster.Invalidf("grant %s begins on %s: start no earlier", g.Name, g.Starts.Words()).InField("starts")
	case r.Ends.After(g.LastDay().End(zone)):
		return cluster.Invalidf("the term of grant %s ends on %s: end by then, or ask for common nodes", g.Name, g.LastDay().Words()).InField("ends")
	}
	return nil
}

// QuoteReservation says what Reserve would make, and what that would cost. It changes nothing.
func (p *Portal) QuoteReservation(ctx context.Context, actor Actor, ask ReservationAsk) (ReservationQuote, error) {
	m, _, err := p.draftReservation(p.site(), actor, ask)
	if err != nil {
		return ReservationQuote{}, err
	}
	return store.Read(ctx, p.store, func(r *store.Reader) (ReservationQuote, error) { return p.quoteOf(r, m) })
}

func (p *Portal) quoteOf(r *store.Reader, m room) (ReservationQuote, error) {
	quote := m.quote()
	if m.Grant != "" {
		return quote, nil
	}
	l, err := p.openLedger(r, 0, m.Account.Facility())
	if err != nil {
		return quote, err
	}
	balance := l.balance(l.keyOf(cluster.AllocationKey{Account: m.Account, Partition: m.Partition}))
	if quote.HoursLeft = balance.Left; balance.Left != nil {
		quote.Cautions = append(quote.Cautions, m.overspending(quote.Cost.Least, balance, l.thisYear())...)
	}
	return quote, nil
}

// Reserve makes a reservation out of a grant's entitlement at once. One on common nodes awaits techstaff, unless they make it.
// Sent again, it returns the same one.
func (p *Portal) Reserve(ctx context.Context, actor Actor, ask ReservationAsk) (name cluster.ReservationName, err error) {
	err = p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		m, repeated, err := p.draftReservation(site, actor, ask)
		if name = m.Name; repeated || err != nil {
			return err
		}
		if m.Proposed {
			return p.stepReservation(tx, actor, site, cluster.StepAsked, m.Reservation, "")
		}
		return p.stepReservation(tx, actor, site, cluster.StepMade, m.Reservation, "")
	})
	return name, err
}

// stepReservation puts a reservation in the site or takes it out, records the step, and tells whoever must act or was waiting.
func (p *Portal) stepReservation(tx *store.Tx, actor Actor, site *cluster.Site, kind cluster.StepKind, r cluster.Reservation, note string) error {
	step := cluster.Step[cluster.Reservation]{Kind: kind, By: actor.Name, At: p.now(), Note: note, After: r}
	site.Reservations[r.Name] = r
	if _, closes := step.Outcome(); closes {
		delete(site.Reservations, r.Name)
	}
	what := fmt.Sprintf("the reservation %s, of %s", r.Name, cluster.Count(r.NodeCount, "node"))
	notice := stepNotice(actor, kind, r.Proposed, what, ReservationPath(r.Name), cmp.Or(note, r.Purpose))
	return cmp.Or(store.ReservationSteps.Add(tx, r.Name, step), p.notify(tx, actor, notice, audienceOf(notice, site, r.Account, r.RequestedBy)...))
}

func (p *Portal) findReservation(r *store.Reader, actor Actor, site *cluster.Site, name cluster.ReservationName) (booked[cluster.Reservation], error) {
	b, found, err := findBooking(r, store.ReservationSteps, site.Reservations, cluster.Fold[cluster.ReservationName](string(name)), p.now())
	if err == nil && !found {
		err = cluster.NotFoundf("there is no reservation %.160q", name)
	}
	return b, cmp.Or(authorizeIn(site, actor, ViewCluster, Scope{}), err)
}

// changeReservation runs alone, so of two people who decide at once the second is told of the first.
func (p *Portal) changeReservation(ctx context.Context, actor Actor, name cluster.ReservationName, permission Permission, note string,
	change func(*cluster.Site, *cluster.Reservation) (cluster.StepKind, error),
) error {
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		b, err := p.findReservation(&tx.Reader, actor, site, name)
		if err != nil {
			return err
		}
		r, allowed := b.value, b.state == cluster.BookingAsked || b.state.Open() && permission != DecideReservation
		if err := cmp.Or(authorizeIn(site, actor, permission, Scope{Account: r.Account}), checkState("reservation "+string(r.Name), b.state, allowed),
			checkLength("note", note, MaxNoteLength)); err != nil {
			return err
		}
		kind, err := change(site, &r)
		if err != nil || kind == cluster.StepResized && r.NodeCount == b.value.NodeCount && r.Ends.Equal(b.value.Ends) {
			return err
		}
		return p.stepReservation(tx, actor, site, kind, r, strings.TrimSpace(note))
	})
}

// ApproveReservation sets common nodes aside as they were asked for, if they can still be had.
func (p *Portal) ApproveReservation(ctx context.Context, actor Actor, name cluster.ReservationName, note string) error {
	return p.changeReservation(ctx, actor, name, DecideReservation, note, func(site *cluster.Site, r *cluster.Reservation) (cluster.StepKind, error) {
		r.Proposed, r.ApprovedBy, r.Starts = false, actor.Name, cluster.Later(r.Starts, p.present())
		return cluster.StepApproved, cluster.BlameField(p.roomFor(site, *r).check(), "")
	})
}

// RejectReservation turns a request for common nodes down, with a reason.
func (p *Portal) RejectReservation(ctx context.Context, actor Actor, name cluster.ReservationName, note string) error {
	return p.changeReservation(ctx, actor, name, DecideReservation, note, func(*cluster.Site, *cluster.Reservation) (cluster.StepKind, error) {
		_, err := neededText("note", note, MaxNoteLength, "tell them why")
		return cluster.StepRejected, err
	})
}

// Resize is a change to a reservation's size. What is empty stays.
type Resize struct {
	NodeCount *int
	Ends      string // as it was typed
}

// ResizeReservation changes a reservation's size, and keeps its name. Only techstaff can enlarge one that they approved.
func (p *Portal) ResizeReservation(ctx context.Context, actor Actor, name cluster.ReservationName, to Resize) error {
	return p.changeReservation(ctx, actor, name, Reserve, "", func(site *cluster.Site, r *cluster.Reservation) (_ cluster.StepKind, err error) {
		before := *r
		if r.NodeCount = *cmp.Or(to.NodeCount, &r.NodeCount); strings.TrimSpace(to.Ends) != "" {
			r.Ends, err = readEnd(to.Ends, cluster.Later(r.Starts, p.present()), p.present(), site.Settings.Zone)
		}
		if err := cmp.Or(checkNodeCount(r.NodeCount), err, p.checkJobsStillFit(before, *r)); err != nil || r.NodeCount <= before.NodeCount && !r.Ends.After(before.Ends) {
			return cluster.StepResized, err
		}
		if r.Grant == "" && !r.Proposed && !may(actor, DecideReservation, Scope{}, site) {
			return "", cluster.Forbiddenf("more common nodes or more time needs techstaff: ask them, or ask for a second reservation")
		}
		return cluster.StepResized, cmp.Or(checkGrantOf(site, *r), p.roomFor(site, *r).check())
	})
}

func (p *Portal) runningIn(name cluster.ReservationName) []*cluster.RunningJob {
	return runningWhere(p.backend.Snapshot(), func(a cluster.Attempt) bool { return a.Reservation == name })
}

// checkJobsStillFit keeps a smaller reservation from leaving jobs on nodes that nobody pays for.
func (p *Portal) checkJobsStillFit(before, after cluster.Reservation) error {
	var busy []cluster.NodeName
	for _, running := range p.runningIn(after.Name) {
		if due := dueAt(running.Attempt); due.After(after.Ends) && after.Ends.Before(before.Ends) {
			return cluster.Conflictf("job %s may run in it until %s: end no earlier, or cancel the job", running.Job.Ref(), clockWords(due, p.Settings().Zone)).InField("ends")
		}
		busy = append(busy, running.Attempt.Nodes()...)
	}
	if busy = distinct(busy); len(busy) > after.NodeCount && after.NodeCount < before.NodeCount {
		return cluster.Conflictf("its jobs run on %s: keep that many, or cancel some", cluster.Count(len(busy), "node")).InField("node_count")
	}
	return nil
}

// EndReservation ends an active reservation now, with the jobs that run in it. One that has not begun is cancelled.
func (p *Portal) EndReservation(ctx context.Context, actor Actor, name cluster.ReservationName, note string) error {
	err := p.changeReservation(ctx, actor, name, Reserve, note, func(_ *cluster.Site, r *cluster.Reservation) (cluster.StepKind, error) {
		if name = r.Name; r.Proposed || !p.present().After(r.Starts) {
			return cluster.StepCancelled, nil
		}
		r.Ends = p.present()
		return cluster.StepEnded, nil
	})
	if err != nil {
		return err
	}
	var failures []error
	for _, running := range p.runningIn(name) {
		why := fmt.Sprintf("Cancelled when %s ended its reservation.", actor.Name)
		err := p.backend.Cancel(context.WithoutCancel(ctx), running.Job.Ref(), why, p.entry(actor, cluster.AuditJobCancelled, jobSubject(running.Job)))
		if !slices.Contains([]cluster.ErrorKind{cluster.KindConflict, cluster.KindNotFound}, cluster.KindOf(err)) { // it has not just ended by itself
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (p *Portal) reservationsAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, DecideReservation, Scope{}, site) {
		return nil, nil
	}
	for _, asked := range site.Reservations {
		if asked.StateAt(p.now()) != cluster.BookingAsked {
			continue
		}
		b, err := p.findReservation(r, actor, site, asked.Name)
		if err != nil {
			return nil, err
		}
		items = append(items, InboxItem{
			Kind: InboxReservation, Title: fmt.Sprintf("Decide on reserving %s for %s", cluster.Count(asked.NodeCount, "node"), asked.Account),
			Detail: "from " + clockWords(asked.Starts, site.Settings.Zone), From: asked.RequestedBy, Since: b.askedAt(), Path: ReservationPath(asked.Name),
		})
	}
	return items, nil
}
