package sbatch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"allot/cluster"
	"allot/cluster/place"
)

// setReservation also sends the job to the reservation's partition.
func (r *resolver) setReservation() error {
	asked := r.options.reservation
	if asked.value == "" {
		return nil
	}
	found, exists := r.Site.Reservations[cluster.Fold[cluster.ReservationName](asked.value)]
	named := r.spec.Partitions
	if r.spec.Partitions = []cluster.PartitionName{found.Partition}; !exists {
		r.spec.Partitions = slices.Sorted(maps.Keys(r.Site.Partitions))
	}
	switch {
	case r.spec.Account == "": // that mistake hides whose reservations count
	case !exists:
		open := r.openReservations()
		return asked.refusef("there is no reservation %s; %s has %s%s", quote(asked.value), r.spec.Account, listed(open), cluster.DidYouMean(asked.value, open))
	case !found.Covers(r.spec.Account):
		return asked.refusef("%s is for account %s, and this job is for %s: set --account, or remove the option", found.Name, found.Account, r.spec.Account)
	case !found.Ends.After(r.Now):
		return asked.refusef("%s ended at %s: remove the option to queue an ordinary job", found.Name, r.clock(found.Ends))
	case len(r.options.partitions.value) > 0 && !slices.Contains(named, found.Partition):
		return asked.refusef("%s is in partition %s: remove --partition, or name that one", found.Name, found.Partition)
	case found.Proposed:
		r.warnings.about(asked.setting, "%s awaits techstaff's approval, and the job waits for that", found.Name)
	}
	r.spec.Reservation = found.Name
	return nil
}

func (r *resolver) clock(t time.Time) string { return t.In(r.Now.Location()).Format(timeForPeople) }

func (r *resolver) openReservations() (names []cluster.ReservationName) {
	for _, reservation := range cluster.Sorted(r.Site.Reservations) {
		if reservation.Covers(r.spec.Account) && reservation.Ends.After(r.Now) {
			names = append(names, reservation.Name)
		}
	}
	return names
}

// checkWithinReservation refuses a job that is too large or too late for its reservation, and warns of one that is too long.
func (r *resolver) checkWithinReservation() error {
	reservation, reserved := r.Site.Reservations[r.spec.Reservation]
	if !reserved {
		return nil
	}
	asked, within := r.options.reservation, *r.spec
	within.Shape.MaxNodes = min(cmp.Or(within.Shape.MaxNodes, reservation.NodeCount), reservation.NodeCount)
	mayHave := func(h *place.Host) bool {
		return (reservation.GPUModel == "" || slices.Contains(h.Models, reservation.GPUModel)) &&
			(reservation.Grant == "" || slices.Contains(r.Site.Grants[reservation.Grant].Nodes, h.Node.Name))
	}
	if within.Shape.MinNodes > reservation.NodeCount || !r.fitsOn(&within, mayHave) {
		return asked.refusef("the job does not fit on the %s of %s", cluster.Count(reservation.NodeCount, "node"), reservation.Name)
	}
	left := reservation.Ends.Sub(slices.MaxFunc([]time.Time{r.Now, r.spec.Begin, reservation.Starts}, time.Time.Compare))
	if left <= 0 {
		return asked.refusef("%s ends at %s, before the job may begin", reservation.Name, r.clock(reservation.Ends))
	}
	if r.options.timeLimit.given() && r.spec.TimeLimit > cluster.SpanOf(left) {
		r.warnings.about(r.options.timeLimit.setting, "the job is stopped when %s ends, at %s", reservation.Name, r.clock(reservation.Ends))
	}
	return nil
}

// fitsOn reports whether a job would fit on some idle nodes, in any of its partitions.
func (r *resolver) fitsOn(spec *cluster.JobSpec, admits func(*place.Host) bool) bool {
	return slices.ContainsFunc(spec.Partitions, func(partition cluster.PartitionName) bool {
		scope := r.vacant().Scope(partition)
		scope.Admits = admits
		_, err := scope.OnIdle(spec)
		return err == nil
	})
}
