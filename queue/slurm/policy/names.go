// Package policy carries the site's policy into Slurm, and translates between their names.
package policy

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"allot/cluster"
)

// Names translates between the site and Slurm as it was last read. It never changes.
type Names struct {
	slurm     *reading
	records   records
	here      map[string]cluster.Account // by Slurm's name
	there     map[cluster.Account]string
	preempted map[string]bool // the QOS that one of the site's own preempts
	index     atomic.Pointer[siteIndex]
}

func newNames(slurm *reading, managed records) *Names {
	n := &Names{slurm: slurm, records: withStrays(slurm, managed), here: map[string]cluster.Account{}, there: map[cluster.Account]string{}, preempted: map[string]bool{}}
	for k, r := range managed {
		if k.Kind == cluster.MirrorAccount {
			n.here[k.Name], n.there[r.Account] = r.Account, k.Name
		}
	}
	// An account that already has its name here comes first, so that no other takes it.
	accounts := slurm.all(cluster.MirrorAccount)
	for _, k := range accounts {
		if n.usualName(k.Name) == cluster.Account(k.Name) {
			n.nameAccount(k.Name)
		}
	}
	for _, k := range accounts {
		n.nameAccount(k.Name)
	}
	for _, k := range slurm.all(cluster.MirrorQOS) {
		for s := range slurm.things[k] {
			if of, victim, _ := splitItem(s); of == preempts && !strings.HasPrefix(k.Name, ownPrefix) {
				n.preempted[victim] = true
			}
		}
	}
	return n
}

// withStrays adds records for the passing things that bear allot's mark and have none, as after a restore. Left alone, an emergency would never end.
func withStrays(slurm *reading, managed records) records {
	all := records{}
	for k, theirs := range slurm.things {
		if k.Kind == cluster.MirrorQOS && (strings.HasPrefix(k.Name, emergencyPrefix) || strings.HasPrefix(k.Name, semiPrefix)) ||
			k.Kind == cluster.MirrorReservation && strings.HasPrefix(k.Name, maintenancePrefix) ||
			k.Kind == cluster.MirrorNode && strings.HasPrefix(theirs[reason], drainPrefix) {
			all[k] = record{MirrorKey: k, Made: true}
		}
	}
	maps.Copy(all, managed)
	return all
}

func (n *Names) nameAccount(name string) {
	if n.here[name] != "" {
		return
	}
	usual := n.usualName(name)
	account := usual
	for i := 2; n.there[account] != ""; i++ {
		account = usual + cluster.Account("-"+strconv.Itoa(i))
	}
	n.here[name], n.there[account] = account, name
}

// usualName puts an account of any depth under its topmost one, since a site has two levels.
func (n *Names) usualName(name string) cluster.Account {
	if facility, repo, isRepo := strings.Cut(name, ":"); isRepo {
		return cluster.Account(tidyName(facility) + ":" + tidyName(repo))
	}
	top := name
	for range len(n.slurm.things) { // no tree is deeper
		above := n.slurm.things[accountKey(top)][parent]
		if above == "" || above == root {
			break
		}
		top = above
	}
	if top == name {
		return cluster.Account(tidyName(name))
	}
	facility, _, _ := strings.Cut(cmp.Or(string(n.here[top]), top), ":")
	return cluster.Account(tidyName(facility) + ":" + tidyName(name))
}

// tidyName makes a name that a site takes, with room for a number after it.
func tidyName(name string) string {
	tidy := strings.TrimLeft(strings.Map(func(c rune) rune {
		if !isPlain("a"+string(c)) || c == ':' || c == '@' {
			return '-'
		}
		return c
	}, strings.ToLower(name)), "._-")
	return cmp.Or(tidy[:min(len(tidy), cluster.MaxNameLength-4)], "unnamed")
}

// accountName returns Slurm's name for an account, or the one that allot would give it. It is empty if there can be none.
func (n *Names) accountName(account cluster.Account) string {
	name, known := n.there[account]
	if !known && n.here[string(account)] == "" {
		name = string(account)
	}
	if !isPlain(name) {
		return ""
	}
	return name
}

// Terms is what Slurm says of a job, in its own names. A job that has started has one partition.
type Terms struct {
	Account     string
	QOS         string
	Partition   string
	Reservation string
}

// Footing is Terms in the site's names.
type Footing struct {
	Account     cluster.Account
	Partition   cluster.PartitionName
	QOS         cluster.QOSName
	Stance      cluster.Stance
	Grant       cluster.GrantName
	Reservation cluster.ReservationName
	Override    cluster.OverrideName
}

// siteIndex finds the parts of one site by Slurm's names.
type siteIndex struct {
	site       *cluster.Site
	qos        map[string]Footing
	partitions map[string]Footing
	fallback   cluster.PartitionName
}

func (n *Names) indexOf(site *cluster.Site) *siteIndex {
	if index := n.index.Load(); index != nil && index.site == site {
		return index
	}
	usual := site.Settings.Policy.DefaultQOS
	index := &siteIndex{site: site, fallback: site.DefaultPartition().Name, partitions: map[string]Footing{}, qos: map[string]Footing{
		ownerQOS:       {QOS: usual, Stance: cluster.StanceAllocation},
		reservationQOS: {QOS: usual, Stance: cluster.StanceAllocation},
		overQuotaQOS:   {QOS: usual, Stance: cluster.StanceOverQuota},
	}}
	for name, qos := range site.QOS {
		footing := Footing{QOS: name, Stance: cluster.StanceAllocation}
		if qos.MakesPreemptable() {
			footing.Stance = cluster.StancePreemptable
		}
		index.qos[qosName(name)] = footing
	}
	for name := range site.Overrides {
		index.qos[ownName(emergencyPrefix, name)] = Footing{QOS: usual, Stance: cluster.StanceEmergency, Override: name}
	}
	for name, grant := range site.Grants {
		home := homeOf(site, grant)
		index.qos[ownName(semiPrefix, name)] = Footing{QOS: usual, Stance: cluster.StanceSemi, Grant: name}
		index.partitions[ownName(ownerPrefix, name)] = Footing{Partition: home, Grant: name}
		index.partitions[ownName(guestPrefix, name)], index.partitions[ownName(lentPrefix, name)] = Footing{Partition: home}, Footing{Partition: home}
	}
	n.index.Store(index)
	return index
}

func qosName(name cluster.QOSName) string { return strings.ToLower(string(name)) }

// homeOf returns the site's partition that a grant's nodes count in: the default one, unless only others have them.
func homeOf(site *cluster.Site, grant cluster.Grant) cluster.PartitionName {
	fallback := site.DefaultPartition()
	for _, partition := range append([]cluster.Partition{fallback}, cluster.Sorted(site.Partitions)...) {
		if len(grant.Nodes) > 0 && slices.Contains(partition.Nodes, grant.Nodes[0]) {
			return partition.Name
		}
	}
	return fallback.Name
}

// Footing reads the terms of any job, also one that was sent straight to Slurm.
func (n *Names) Footing(site *cluster.Site, terms Terms) Footing {
	index := n.indexOf(site)
	footing, known := index.qos[cmp.Or(terms.QOS, string(cluster.QOSNormal))]
	if !known {
		if footing = (Footing{QOS: cluster.QOSName(terms.QOS), Stance: cluster.StanceAllocation}); n.preempted[terms.QOS] {
			footing.Stance = cluster.StancePreemptable
		}
	}
	if footing.Account = n.here[terms.Account]; footing.Account == "" && terms.Account != "" {
		footing.Account = n.usualName(terms.Account)
	}
	first, _, _ := strings.Cut(terms.Partition, ",")
	if footing.Partition = cluster.PartitionName(first); IsOwnPartition(first) {
		own := index.partitions[first]
		// A job that Slurm may preempt is no owner's, wherever it runs.
		if footing.Partition = cmp.Or(own.Partition, index.fallback); own.Grant != "" && footing.Stance != cluster.StancePreemptable {
			footing.Stance, footing.Grant, footing.Override = cluster.StanceOwner, own.Grant, ""
		}
	}
	// A reservation that the site does not know bills nobody, so its jobs pay as they would outside it.
	if footing.Reservation = cluster.ReservationName(terms.Reservation); terms.Reservation != "" {
		if reservation, exists := site.Reservations[footing.Reservation]; exists {
			footing.Stance, footing.Grant, footing.Override = cluster.StanceReservation, reservation.Grant, ""
		}
	}
	return footing
}
