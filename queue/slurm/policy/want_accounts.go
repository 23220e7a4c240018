package policy

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
)

func (w *wishes) wantAccounts() {
	repos := map[cluster.FacilityName][]cluster.Account{}
	for _, repo := range cluster.Sorted(w.site.Repos) {
		repos[repo.Name.Facility()] = append(repos[repo.Name.Facility()], repo.Name)
	}
	q := w.quotas()
	for _, f := range cluster.Sorted(w.site.Facilities) {
		account := f.Name.Account()
		if isUnused(f) && repos[f.Name] == nil && w.there[account] == "" {
			continue
		}
		isOurs := w.wantAccount(account, want{stage: stageFacilities, settings: w.facilityTerms(f), atFirst: settings{parent: root}}, q.stop(account, repos[f.Name]))
		for _, repo := range repos[f.Name] {
			if isOurs {
				w.wantAccount(repo, want{stage: stageRepos, settings: settings{}, atFirst: settings{parent: w.accounts[account]}}, q.stop(repo, nil))
			} else if name := w.there[repo]; isPlain(name) && w.slurm.has(accountKey(name)) {
				w.accounts[repo] = name
			}
		}
	}
}

// isUnused reports whether a facility is the one that a site starts with, and nobody can charge it.
func isUnused(f cluster.Facility) bool {
	return f.Name == cluster.FirstFacility && !f.Open && len(f.Members)+len(f.Managers) == 0
}

func (w *wishes) wantAccount(account cluster.Account, wanted want, stopped string) bool {
	name := w.accountName(account)
	if name == root {
		return false
	}
	if name == "" {
		w.note(noteName, "account "+string(account))
		return false
	}
	k := accountKey(name)
	maps.Copy(wanted.settings, w.accessOf(account))
	if stopped != "" {
		wanted.settings[groupTRES.item(stopped)] = "0"
	}
	if w.site.Archived(account) {
		wanted.settings[groupSubmitted] = "0"
	}
	w.accounts[account], wanted.account = name, account
	return w.put(k, wanted)
}

func (w *wishes) facilityTerms(f cluster.Facility) settings {
	policy, s := w.site.Settings.Policy, settings{}
	shares := float64(f.Shares)
	for _, g := range cluster.Sorted(w.inForce) {
		if g.Facility == f.Name {
			for _, count := range g.Entitled(cluster.GPUsAmong(w.snapshot.Nodes)) {
				shares += policy.SharesPerRGU * float64(count.Count) * w.site.RGU(count.Model)
			}
		}
	}
	if w.slurm.things[accountKey(w.there[f.Name.Account()])][fairshare] != "parent" {
		s[fairshare] = strconv.Itoa(int(min(math.Round(shares), 1<<30)))
	}
	usual, theirs := qosName(policy.DefaultQOS), w.slurm.things[accountKey(root)][defaultQOS]
	if usual != theirs && (theirs != "" || policy.DefaultQOS != cluster.QOSNormal) && w.wants(qosKey(usual)) {
		s[defaultQOS], s[qosAccess.item(usual)] = usual, listed
	}
	return s
}

// quotas says where accounts have no hours. allot counts them: Slurm's own count decays, and kills jobs at its limit.
type quotas struct {
	site      *cluster.Site
	spent     map[cluster.AllocationKey]bool
	all, gpus []cluster.PartitionName
}

func (w *wishes) quotas() quotas {
	q := quotas{site: w.site, spent: spentIn(w.snapshot, w.now)}
	for _, p := range cluster.Sorted(w.site.Partitions) {
		if !w.slurm.has(partitionKey(string(p.Name))) {
			continue
		}
		if q.all = append(q.all, p.Name); w.slurm.tracks(tresGPU) && w.site.Tariff(p.Name, w.snapshot.Nodes).Unit == cluster.RGUHours {
			q.gpus = append(q.gpus, p.Name)
		}
	}
	return q
}

// stop returns the resource that an account may have none of, if there is one. An account's limit holds in every partition, and for its repos too.
func (q quotas) stop(account cluster.Account, repos []cluster.Account) string {
	hasHours := func(partition cluster.PartitionName) bool {
		mayRun := func(a cluster.Account) bool { return !q.site.LacksAllocation(a, partition) }
		return !q.spent[cluster.AllocationKey{Account: account, Partition: partition}] && (mayRun(account) || slices.ContainsFunc(repos, mayRun))
	}
	switch {
	case len(q.all) > 0 && !slices.ContainsFunc(q.all, hasHours):
		return tresNode
	case len(q.gpus) > 0 && !slices.ContainsFunc(q.gpus, hasHours):
		return tresGPU
	}
	return ""
}

// memberships returns the accounts that name each person or are open to them, archived or not.
func memberships(site *cluster.Site) map[cluster.UserName][]cluster.Account {
	of := map[cluster.UserName][]cluster.Account{}
	join := func(account cluster.Account, people ...cluster.UserName) {
		for _, name := range people {
			if accounts := of[name]; len(accounts) == 0 || accounts[len(accounts)-1] != account {
				of[name] = append(accounts, account)
			}
		}
	}
	for _, f := range cluster.Sorted(site.Facilities) {
		if join(f.Name.Account(), slices.Concat(f.Members, f.Managers)...); f.Open {
			for name := range site.Users {
				join(f.Name.Account(), name)
			}
		}
	}
	for _, r := range cluster.Sorted(site.Repos) {
		join(r.Name, slices.Concat(r.Members, r.Leads, site.Facilities[r.Name.Facility()].Managers)...)
	}
	return of
}

// usualAccount is Site.DefaultAccount at the cost of one person's accounts.
func usualAccount(site *cluster.Site, user cluster.UserName, accounts []cluster.Account) cluster.Account {
	part := cluster.Site{Users: site.Users, Facilities: map[cluster.FacilityName]cluster.Facility{}, Repos: map[cluster.Account]cluster.Repo{}}
	for _, account := range accounts {
		if part.Facilities[account.Facility()] = site.Facilities[account.Facility()]; account.IsRepo() {
			part.Repos[account] = site.Repos[account]
		}
	}
	usual, _ := part.DefaultAccount(user)
	return usual
}

func (w *wishes) wantPeople() {
	barred := map[string]cluster.UserName{}
	of := memberships(w.site)
	for _, user := range cluster.Sorted(w.site.Users) {
		name, isBarred := strings.ToLower(user.UnixAccount), user.Disabled || w.site.Operations.Suspended[user.Name].InForce()
		switch {
		case name == root: // it has an account of its own, and must never be barred
			w.wantPerson(user, slices.DeleteFunc(of[user.Name], func(a cluster.Account) bool { return !w.site.IsMember(user.Name, a) }), false)
		case name == "":
			if slices.ContainsFunc(of[user.Name], func(a cluster.Account) bool { return w.site.IsMember(user.Name, a) }) {
				w.note(noteNoAccount, string(user.Name))
			}
		case !isPlain(name):
			w.note(noteName, "the Unix account of "+string(user.Name))
		default:
			if w.wantPerson(user, of[user.Name], isBarred); isBarred {
				barred[name] = user.Name
			}
		}
	}
	for _, k := range w.slurm.all(cluster.MirrorAssociation) {
		if _, managed := w.records[k]; managed || w.wants(k) {
			continue
		}
		if w.wants(accountKey(k.Name)) && k.User != root {
			w.note(noteStranger, k.User+" in "+k.Name)
		}
		if user := barred[k.User]; user != "" {
			w.note(noteSuspended, string(user))
		}
	}
}

func (w *wishes) wantPerson(user cluster.User, accounts []cluster.Account, isBarred bool) {
	name, usual := strings.ToLower(user.UnixAccount), usualAccount(w.site, user.Name, accounts)
	var theirs []string
	for _, account := range accounts {
		if k := accountKey(w.accounts[account]); w.wants(k) {
			wanted := want{stage: stageAssociations, spelling: user.UnixAccount, claim: true}
			if account == usual {
				wanted.stage = stageFirstAssociations
			}
			if isBarred {
				wanted.settings = settings{groupJobs: "0", groupSubmitted: "0"}
			}
			w.put(associationKey(k.Name, name), wanted)
			theirs = append(theirs, k.Name)
		}
	}
	// A default that is one of allot's associations is allot's to move.
	now := w.slurm.things[userKey(name)][defaultAccount]
	if _, managed := w.records[associationKey(now, name)]; len(theirs) == 0 || !managed && !slices.Contains(theirs, now) {
		return
	}
	for _, choice := range []string{w.accounts[usual], now, theirs[0]} {
		if slices.Contains(theirs, choice) {
			w.put(userKey(name), want{stage: stageRest, settings: settings{defaultAccount: choice}, claim: true})
			return
		}
	}
}
