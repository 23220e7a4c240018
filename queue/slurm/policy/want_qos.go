package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
)

// unbounded is a limit that no cluster reaches. Any limit of a QOS stands in place of the account's, so this frees its jobs from a spent quota.
const unbounded = "1000000"

// ladder is the priorities of the stances. Slurm has none below 0, so the site's are lifted if one needs a step beneath it.
type ladder struct{ lift, lowest, highest int }

func (w *wishes) ladder() ladder {
	var ordinary []int
	for _, q := range w.site.QOS {
		if !q.MakesPreemptable() && q.Name != cluster.QOSOwner {
			ordinary = append(ordinary, q.Priority)
		}
	}
	if ordinary == nil {
		ordinary = []int{0}
	}
	l := ladder{lowest: slices.Min(ordinary), highest: slices.Max(ordinary)}
	if l.lowest == 0 {
		l = ladder{lift: 10, lowest: 10, highest: l.highest + 10}
	}
	for _, k := range w.slurm.all(cluster.MirrorQOS) {
		if _, managed := w.records[k]; !managed {
			theirs, _ := strconv.Atoi(w.slurm.things[k][priority])
			l.highest = max(l.highest, min(theirs, 1<<29))
		}
	}
	return l
}

func everyone(cluster.Account) bool { return true }

func (w *wishes) wantQOS() {
	l := w.ladder()
	var site []cluster.QOS
	for _, q := range cluster.Sorted(w.site.QOS) {
		switch name := qosName(q.Name); {
		case q.Name == cluster.QOSOwner: // it is the owner partitions
		case !isPlainQOS(name) || strings.HasPrefix(name, ownPrefix):
			w.note(noteName, qosKey(name).String())
		default:
			if site = append(site, q); q.MakesPreemptable() {
				w.victims = append(w.victims, name)
			}
		}
	}
	var forced []string // what an override with force preempts besides
	for _, q := range site {
		if w.wantSiteQOS(q, l); !q.MakesPreemptable() {
			forced = append(forced, qosName(q.Name))
		}
	}
	forced = append(forced, w.wantOverQuota(l)...)
	forced = append(forced, w.wantSemis(l)...)
	w.wantOwners(l)
	w.wantEmergencies(l, forced)
	if w.hasBeenWanted(reservationQOS) || len(w.site.Reservations) > 0 {
		s := w.pastQuota(w.preempting(settings{priority: strconv.Itoa(l.highest), usageFactor: "0", qosFlags.item("RequiresReservation"): listed}))
		w.putOwnQOS(reservationQOS, stageQOS, s, everyone)
	}
}

// hasBeenWanted reports whether allot manages a QOS. One that jobs may wait under is not taken away from them.
func (w *wishes) hasBeenWanted(name string) bool {
	_, managed := w.records[qosKey(name)]
	return managed
}

func (w *wishes) putOwnQOS(name string, at stage, s settings, open func(cluster.Account) bool) bool {
	wanted := w.put(qosKey(name), want{stage: at, settings: s})
	if wanted && open != nil {
		w.access[name] = open
	}
	return wanted
}

func (w *wishes) termsOf(q cluster.QOS, l ladder) settings {
	if q.Name != cluster.QOSPreemptable {
		q.Priority += l.lift
	}
	s := settings{
		priority: strconv.Itoa(q.Priority), usageFactor: decimal(q.UsageFactor), maxWall: timeLimit(q.MaxTime),
		runningPerUser: limit(q.MaxRunningPerUser), submittedPerUser: limit(q.MaxSubmittedPerUser),
	}
	w.limitGPUs(s, tresPerUser, limit(q.MaxGPUsPerUser), qosKey(qosName(q.Name)))
	return s
}

func (w *wishes) limitGPUs(s settings, in list, amount string, of key) {
	if w.slurm.tracks(tresGPU) {
		s[in.item(tresGPU)] = amount
	} else if amount != "" {
		w.note(noteUntracked, of.String())
	}
}

func (w *wishes) preempting(s settings) settings {
	for _, victim := range w.victims {
		s[preempts.item(victim)] = listed
	}
	return s
}

// pastQuota lets a QOS's jobs start where an account's are stopped.
func (w *wishes) pastQuota(s settings) settings {
	for _, resource := range []string{tresNode, tresGPU} {
		if item := groupTRES.item(resource); s[item] == "" && w.slurm.tracks(resource) {
			s[item] = unbounded
		}
	}
	return s
}

func (w *wishes) wantSiteQOS(q cluster.QOS, l ladder) {
	k := qosKey(qosName(q.Name))
	wanted := want{stage: stageQOS, settings: w.termsOf(q, l)}
	if q.MakesPreemptable() {
		wanted.stage = stageVictims
		wanted.settings[graceTime] = strconv.FormatInt(int64(w.site.Settings.Policy.PreemptGrace), 10)
		wanted.settings[exemptTime] = clockTime(w.minRun())
		for item, amount := range w.pastQuota(settings{}) { // a limit that it was adopted with does as well
			found, isManaged := w.records[k].Before[item]
			if !isManaged {
				found = w.slurm.things[k][item]
			}
			wanted.settings[item] = cmp.Or(found, amount)
		}
	} else {
		w.preempting(wanted.settings)
	}
	// Who may use an adopted QOS stays Slurm's to say, but for the one that every job may fall back to.
	isOpen := q.Name == cluster.QOSPreemptable || !w.slurm.has(k) || w.records[k].Made
	if w.put(k, wanted) && isOpen {
		w.access[k.Name] = everyone
	}
}

// minRun is how long a victim runs first. Slurm makes an owner wait for it too, so it is never past a guest limit.
func (w *wishes) minRun() cluster.Span {
	least := min(w.site.Settings.Policy.PreemptMinRun, cluster.MaxSpan)
	for _, g := range w.inForce {
		if g.Kind == cluster.GrantOwner {
			least = min(least, g.GuestLimit)
		}
	}
	return least
}

// usualTerms returns the default QOS's, for one that stands in for it.
func (w *wishes) usualTerms(l ladder) settings {
	usual := w.site.QOS[w.site.Settings.Policy.DefaultQOS]
	if usual.MakesPreemptable() {
		usual = w.site.QOS[cluster.QOSOwner]
	}
	return w.termsOf(usual, l)
}

func (w *wishes) wantOverQuota(l ladder) (names []string) {
	policy := w.site.Settings.Policy
	if policy.OverQuota != cluster.OverQuotaLowerPriority && !w.hasBeenWanted(overQuotaQOS) {
		return nil
	}
	caps, s := policy.OverQuotaCaps, w.pastQuota(w.usualTerms(l))
	s[priority], s[maxWall] = strconv.Itoa(l.lowest/2), cmp.Or(timeLimit(caps.MaxTime), s[maxWall])
	s[tresPerJob.item(tresCPU)], s[tresPerJob.item(tresMem)] = limit(caps.Cores), limit(caps.Mem/cluster.MiB)
	w.limitGPUs(s, tresPerJob, limit(caps.GPUs), qosKey(overQuotaQOS))
	if s[groupSubmitted] = ""; policy.OverQuota != cluster.OverQuotaLowerPriority {
		s[groupSubmitted] = "0" // the jobs that wait under it still run
	}
	if w.putOwnQOS(overQuotaQOS, stageQOS, s, everyone) {
		names = append(names, overQuotaQOS)
	}
	return names
}

// entitle limits a QOS to what a grant covers today, which may be nothing.
func (w *wishes) entitle(s settings, name cluster.GrantName, qos string) settings {
	g, inForce := w.inForce[name]
	if s[groupJobs] = ""; !inForce {
		s[groupJobs] = "0"
		return s
	}
	var gpus, cores int
	var mem cluster.Size
	for _, name := range g.Nodes {
		if load, exists := w.snapshot.Load(name); exists {
			gpus, cores, mem = gpus+len(load.Hardware.GPUs), cores+load.Hardware.Cores, mem+load.Hardware.Mem
		}
	}
	entitled := g.Entitled(cluster.GPUsAmong(w.snapshot.Nodes)).Total()
	if entitled < gpus {
		cores, mem = cores*entitled/gpus, mem*cluster.Size(entitled)/cluster.Size(gpus)
	}
	s[groupTRES.item(tresCPU)], s[groupTRES.item(tresMem)] = limit(cores), limit(mem/cluster.MiB)
	w.limitGPUs(s, groupTRES, limit(entitled), qosKey(qos))
	return w.pastQuota(s)
}

func (w *wishes) wantSemis(l ladder) (names []string) {
	for _, g := range w.lasting(cluster.GrantSemi) {
		name, s := ownName(semiPrefix, g.Name), w.preempting(w.usualTerms(l))
		s[priority] = strconv.Itoa(2 * l.highest)
		if w.putOwnQOS(name, stageQOS, w.entitle(s, g.Name, name), g.Covers) {
			names = append(names, name)
		}
	}
	return names
}

// wantOwners makes the QOS that owners' jobs carry, which nothing preempts, and for each grant the one that limits its partition.
func (w *wishes) wantOwners(l ladder) {
	grants := w.lasting(cluster.GrantOwner)
	// slurmctld does not start if its files name a QOS that is gone, so a partition's is closed and never removed.
	for k := range w.records {
		if k.Kind == cluster.MirrorQOS && strings.HasPrefix(k.Name, ownerPrefix) {
			w.things[k] = want{stage: stageQOS, settings: settings{groupJobs: "0"}}
		}
	}
	for _, g := range grants {
		name := ownName(ownerPrefix, g.Name)
		w.putOwnQOS(name, stageQOS, w.entitle(settings{}, g.Name, name), nil)
	}
	if len(grants) > 0 {
		w.putOwnQOS(ownerQOS, stageQOS, w.preempting(w.usualTerms(l)), func(account cluster.Account) bool {
			return slices.ContainsFunc(grants, func(g cluster.Grant) bool { return g.Covers(account) })
		})
	}
}

// emergencyLingers is how long an override's QOS outlasts it, closed, if no job runs under it.
const emergencyLingers = cluster.Day

func (w *wishes) wantEmergencies(l ladder, forced []string) {
	running := map[cluster.OverrideName]bool{}
	for _, load := range w.snapshot.Loads {
		for _, job := range load.Running {
			running[job.Attempt.Override] = true
		}
	}
	for _, o := range cluster.Sorted(w.site.Overrides) {
		name := ownName(emergencyPrefix, o.Name)
		lingers := w.hasBeenWanted(name) && (running[o.Name] || w.now.Before(o.Ends.Add(emergencyLingers.Duration())))
		if o.ApprovedBy == "" || !w.now.Before(o.Ends) && !lingers {
			continue
		}
		s := w.preempting(settings{priority: strconv.Itoa(4 * l.highest), groupJobs: "0", groupTRES.item(tresCPU): limit(o.Cores)})
		if w.limitGPUs(s, groupTRES, strconv.Itoa(o.GPUs), qosKey(name)); o.ActiveAt(w.now) {
			s[groupJobs] = ""
		}
		if o.Force {
			for _, victim := range forced {
				s[preempts.item(victim)] = listed
			}
		}
		w.putOwnQOS(name, stageEmergencies, w.pastQuota(s), o.Account.Includes)
	}
}

// accessOf returns the QOS that an account is given.
func (w *wishes) accessOf(account cluster.Account) settings {
	s := settings{}
	for name, isOpen := range w.access {
		if isOpen(account) {
			s[qosAccess.item(name)] = listed
		}
	}
	return s
}
