package sched

import (
	"fmt"
	"slices"

	"allot/cluster"
	"allot/cluster/place"
)

// atLimit explains a job that its QOS holds back.
func (w *waits) atLimit(j *cluster.Job) cluster.Wait {
	qos, pressure := w.layout.site.QOS[j.Spec.QOS], w.pressures[userQOS{j.User, j.Spec.QOS}]
	if pressure.reached {
		return limitf(cluster.LimitUserJobs, "QOS %s lets a user run %s at a time, and its user has reached that.", j.Spec.QOS, cluster.Count(qos.MaxRunningPerUser, "job"))
	}
	if most := qos.MaxGPUsPerUser; pressure.gpus > 0 {
		if asked := place.FloorOf(&j.Spec.Shape).TotalGPUs; asked > 0 && asked <= most && pressure.gpus+asked > most {
			return limitf(cluster.LimitUserGPUs, "QOS %s lets a user hold %s at a time, and its user holds %d.", j.Spec.QOS, cluster.Count(most, "GPU"), pressure.gpus)
		}
	}
	return cluster.Wait{}
}

func limitf(limit cluster.Limit, format string, args ...any) cluster.Wait {
	wait := waitf(cluster.WaitLimit, format, args...)
	wait.Limit = limit
	return wait
}

// outsideReservation explains a job whose reservation is not in force, or lacks nodes.
func (w *waits) outsideReservation(spec *cluster.JobSpec) cluster.Wait {
	r, exists := w.layout.site.Reservations[spec.Reservation]
	switch nodes := len(w.layout.reserved[r.Name]); {
	case !exists:
		return waitf(cluster.WaitImpossible, "Its reservation, %s, no longer exists.", spec.Reservation)
	case !r.Covers(spec.Account):
		return waitf(cluster.WaitImpossible, "Its reservation, %s, is now for account %s.", r.Name, r.Account)
	case !r.Ends.After(w.now):
		return waitf(cluster.WaitImpossible, "Its reservation, %s, ended on %s.", r.Name, w.layout.clock(r.Ends))
	case r.Proposed:
		return waitf(cluster.WaitReservation, "Its reservation, %s, awaits techstaff's approval.", r.Name)
	case r.Starts.After(w.now):
		return waitf(cluster.WaitReservation, "Its reservation, %s, begins on %s.", r.Name, w.layout.clock(r.Starts))
	case nodes < r.NodeCount:
		return waitf(cluster.WaitReservation, "Its reservation, %s, has only %d of its %s for now.", r.Name, nodes, cluster.Count(r.NodeCount, "node"))
	}
	return waitf(cluster.WaitImpossible, "It does not fit on the nodes of its reservation, %s.", r.Name)
}

// closedOut explains a job that could not start now even on idle nodes, because of maintenance or others' reservations.
func (w *waits) closedOut(spec *cluster.JobSpec) cluster.Wait {
	var wait cluster.Wait
	if len(w.layout.windows)+len(w.layout.reservations) == 0 {
		return wait
	}
	for route, r := range w.reaches(spec) {
		request := place.NewRequest(r.Pool, &spec.Shape)
		if !r.fitsIdle(&request, r.up) {
			continue
		}
		found := w.firstClosure(spec, route, r, &request)
		if found.Code == "" {
			return found
		}
		if wait.Code == "" {
			wait = found
		}
	}
	return wait
}

// firstClosure takes closed nodes away from a route, and names the closure that leaves too few.
func (w *waits) firstClosure(spec *cluster.JobSpec, route route, r *reach, request *place.Request) cluster.Wait {
	offers, end := slices.Clone(r.up), w.now.Add(place.Shortest(spec).Duration())
	if route.stance == asReservation {
		end = cluster.Earlier(end, w.layout.reservation(route.reservation).Ends)
	}
	shuts := func(c *closure) bool {
		if !c.overlaps(w.now, end) {
			return false
		}
		offers = slices.DeleteFunc(offers, func(o place.Offer) bool { return c.includes(r.Members[o.Member].Host) })
		return !r.fitsIdle(request, offers)
	}
	for i := range w.layout.windows {
		if window := &w.layout.windows[i]; shuts(&window.closure) {
			return w.closureWait(cluster.WaitMaintenance, "maintenance", &window.closure)
		}
	}
	for _, other := range w.layout.reservations {
		if route.stance.keepsOffReserved() && shuts(&other.closure) {
			return w.closureWait(cluster.WaitReservation, "reservation "+string(other.Name), &other.closure)
		}
	}
	return cluster.Wait{}
}

func (w *waits) closureWait(code cluster.WaitCode, what string, c *closure) cluster.Wait {
	if c.starts.After(w.now) {
		return waitf(code, "Its time limit would run into %s, from %s to %s.", what, w.layout.clock(c.starts), w.layout.clock(c.ends))
	}
	return waitf(code, "The nodes that it needs are closed for %s until %s.", what, w.layout.clock(c.ends))
}

// footingWords says why a job waits on a lower footing than it asked for, if it does.
func (w *waits) footingWords(spec *cluster.JobSpec, r route) string {
	switch payer := w.spent.by(spec.Account, r.partition); {
	case r.longGuest:
		return " It is too long for the guest limit there, so it would run as preemptable, free of charge."
	case r.stance < asOverQuota || w.layout.site.QOS[spec.QOS].MakesPreemptable():
		return ""
	case payer == "":
		return fmt.Sprintf(" Account %s has no allocation in partition %s, so it would run as preemptable.", spec.Account, r.partition)
	case r.stance == asOverQuota:
		return fmt.Sprintf(" Account %s is past its allocation in partition %s, so it waits behind those that are not.", payer, r.partition)
	default:
		return fmt.Sprintf(" Account %s is past its allocation in partition %s, so it would run as preemptable.", payer, r.partition)
	}
}

// homeless explains a job that is kept at home, and that no grant in force can hold.
func (w *waits) homeless(spec *cluster.JobSpec) cluster.Wait {
	if upcoming := w.layout.site.UpcomingOwnerGrants(spec.Account, w.now); len(upcoming) > 0 {
		begins := upcoming[0].Starts.Start(w.layout.site.Settings.Zone)
		return waitf(cluster.WaitBegin, "With QOS owner it runs only under a priority grant, and %s begins on %s.", upcoming[0].Name, w.layout.clock(begins))
	}
	return waitf(cluster.WaitImpossible, "With QOS owner it runs only under a priority grant, and account %s has no active one that can hold it. "+
		"Submit it again without --qos owner to run it as an ordinary job.", spec.Account)
}

// barred explains a job that a partition's hardware could hold, but that no route admits there.
func (w *waits) barred(spec *cluster.JobSpec, partition cluster.PartitionName, claims []place.Claim) cluster.Wait {
	r := route{partition: partition, stance: w.layout.footing(partition, spec, w.spent)}
	_, shortEnough := w.layout.longest(r, spec)
	most := w.layout.site.QOS[spec.QOS].MaxGPUsPerUser
	switch {
	case spec.QOS == cluster.QOSOwner:
		return w.homeless(spec)
	case most > 0 && gpusOf(claims) > most:
		return waitf(cluster.WaitImpossible, "It needs %s, and QOS %s lets a user hold %d.", cluster.Count(gpusOf(claims), "GPU"), spec.QOS, most)
	case r.stance == asOverQuota && (!shortEnough || !w.layout.capsOn(r, spec).allow(claims)):
		return waitf(cluster.WaitQuota, "Account %s is past its allocation in partition %s, and the job is larger or longer than such a job may be. "+
			"Ask for less or for more hours, or use --qos preemptable.", w.spent.by(spec.Account, partition), partition)
	case w.layout.limitsPassed(partition, spec) > 0:
		return waitf(cluster.WaitImpossible, "It needs funded nodes, and is too long for a guest there. Give it a time limit of at most %s, or use --qos preemptable.",
			w.layout.guestLimitsIn[partition][0])
	}
	return waitf(cluster.WaitImpossible, "It does not fit in partition %s within the limits of QOS %s.", partition, spec.QOS)
}
