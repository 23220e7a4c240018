package policy

import (
	"maps"
	"slices"
	"time"

	"allot/cluster"
)

// stage orders changes, so that what one names exists by then.
type stage int

const (
	stageVictims stage = iota // the QOS that others preempt
	stageQOS
	stageEmergencies
	stageFacilities
	stageRepos
	stageFirstAssociations // a new user's first becomes their default
	stageAssociations
	stageRest
)

// want is a thing as the policy would have it. A setting that it lacks is not allot's concern; an empty one must not be set.
type want struct {
	stage    stage
	settings settings
	atFirst  settings        // given when it is made, and not kept up
	account  cluster.Account // the site's name for an account
	spelling string          // of an association's user
	// claim takes over a thing that exists without a record, since it is part of one that allot manages.
	claim bool
}

// wishes is the policy in Slurm's terms at one time. Making it does no I/O.
type wishes struct {
	*Names
	snapshot *cluster.Snapshot
	site     *cluster.Site
	now      time.Time
	today    cluster.Date
	inForce  map[cluster.GrantName]cluster.Grant
	// picked is the nodes that each reservation was last to have, so that a proposal does not move as jobs come and go.
	picked map[key]string

	things   map[key]want
	accounts map[cluster.Account]string // those that Slurm has or will have, by its names
	access   map[string]func(cluster.Account) bool
	victims  []string // the QOS that may be preempted
	noted    map[string][]string
}

func wish(names *Names, snapshot *cluster.Snapshot, now time.Time, picked map[key]string) *wishes {
	site := snapshot.Site
	w := &wishes{
		Names: names, snapshot: snapshot, site: site, now: now, today: cluster.DateOf(now, site.Settings.Zone), picked: picked,
		inForce: map[cluster.GrantName]cluster.Grant{}, things: map[key]want{}, accounts: map[cluster.Account]string{},
		access: map[string]func(cluster.Account) bool{}, noted: map[string][]string{},
	}
	for _, g := range cluster.GrantsInForce(cluster.Sorted(site.Grants), w.today, cluster.GPUsAmong(snapshot.Nodes)) {
		w.inForce[g.Name] = g
	}
	w.wantQOS()
	w.wantAccounts()
	w.wantPeople()
	w.wantPartitions()
	w.wantMaintenance()
	w.wantReservations()
	w.wantDrains()
	return w
}

// Why a part of the policy is left out. Each is followed by names.
const (
	noteForeign   = "Slurm has these already and allot has not adopted them, so they and their members stay as they are"
	noteName      = "Slurm would read these names as something else, or has them for something else, so they are left out"
	noteNoAccount = "These people have no Unix account, so Slurm cannot know them"
	noteStranger  = "These were added in Slurm to accounts that allot manages, and stay until they are adopted or removed there"
	noteSuspended = "These people are suspended or have left, but can still use associations that allot has not adopted"
	noteShort     = "These reservations have fewer nodes than they ask for"
	noteUntracked = "Slurm does not count GPUs until the include file is in force, so these have no limit on GPUs"
)

func (w *wishes) note(why, name string) { w.noted[why] = append(w.noted[why], name) }

func (w *wishes) notes() (notes []string) {
	for _, why := range slices.Sorted(maps.Keys(w.noted)) {
		notes = append(notes, why+": "+cluster.Some(w.noted[why])+".")
	}
	return notes
}

// put wants a thing, unless Slurm has one of that name that is not allot's.
func (w *wishes) put(k key, wanted want) bool {
	if _, managed := w.records[k]; !managed && !wanted.claim && w.slurm.has(k) {
		w.note(noteForeign, k.String())
		return false
	}
	w.things[k] = wanted
	return true
}

func (w *wishes) wants(k key) bool {
	_, wanted := w.things[k]
	return wanted
}

// covered lists Slurm's names for some of the site's accounts.
func (w *wishes) covered(covers func(cluster.Account) bool) string {
	var names []string
	for account, name := range w.accounts {
		if covers(account) {
			names = append(names, name)
		}
	}
	return inOrder(names)
}

// present returns those of some nodes that Slurm has.
func (w *wishes) present(nodes []cluster.NodeName) []cluster.NodeName {
	return slices.DeleteFunc(slices.Clone(nodes), func(name cluster.NodeName) bool { return !w.slurm.nodes[name] || !isPlain(string(name)) })
}

// lasting returns the grants of a kind that are not closed. What stands for one in Slurm stays until then, since jobs may still name it.
func (w *wishes) lasting(kind cluster.GrantKind) []cluster.Grant {
	return slices.DeleteFunc(cluster.Sorted(w.site.Grants), func(g cluster.Grant) bool {
		return g.Kind != kind || g.StageOn(w.today).Phase == cluster.GrantClosed
	})
}

// nextChange returns when the wishes may next change by the calendar alone. Grants and allocations do so only at midnight.
func nextChange(site *cluster.Site, now time.Time) time.Time {
	next := cluster.DateOf(now, site.Settings.Zone).End(site.Settings.Zone)
	consider := func(times ...time.Time) {
		for _, t := range times {
			if t.After(now) && t.Before(next) {
				next = t
			}
		}
	}
	for _, o := range site.Overrides {
		consider(o.Starts, o.Ends)
	}
	return next
}
