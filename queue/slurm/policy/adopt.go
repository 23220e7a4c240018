package policy

import (
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/tool"
)

// adoption takes what Slurm has into a site. It does no I/O, and changes nothing in Slurm.
type adoption struct {
	*Names
	cluster.Adoption
	site    *cluster.Site
	people  map[string]cluster.UserName // by their Unix account in lower case
	joining map[cluster.Account][]cluster.UserName
	adopted []record
}

// adopt changes site, which must be the caller's own copy.
func (n *Names) adopt(site *cluster.Site) *adoption {
	a := &adoption{Names: n, site: site, people: map[string]cluster.UserName{}, joining: map[cluster.Account][]cluster.UserName{}}
	for _, user := range site.Users {
		a.people[strings.ToLower(user.UnixAccount)] = user.Name
	}
	for _, kind := range []struct {
		cluster.MirrorKind
		adopt func(key, settings) bool
		count *int
	}{{cluster.MirrorQOS, a.qos, &a.QOS}, {cluster.MirrorAccount, a.account, &a.Accounts}, {cluster.MirrorAssociation, a.association, &a.Associations}} {
		for _, k := range n.slurm.all(kind.MirrorKind) {
			if _, managed := n.records[k]; managed || k.Name == root || k.User == root {
				continue
			}
			if !kind.adopt(k, n.slurm.things[k]) {
				a.Skipped = append(a.Skipped, strconv.Quote(k.String()))
				continue
			}
			r := record{MirrorKey: k}
			if *kind.count++; k.Kind == cluster.MirrorAccount {
				r.Account = n.here[k.Name]
			}
			a.adopted = append(a.adopted, r)
		}
	}
	a.join()
	// Left open, the first facility would give everyone an account that Slurm's administrators never made.
	if first, exists := site.Facilities[cluster.FirstFacility]; exists && a.Accounts > 0 && n.there[first.Name.Account()] == "" {
		first.Open = false
		site.Facilities[first.Name] = first
	}
	return a
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return min(n, 1_000_000_000)
}

func (a *adoption) qos(k key, theirs settings) bool {
	name := cluster.QOSName(k.Name)
	for known := range a.site.QOS {
		if qosName(known) == k.Name {
			name = known
		}
	}
	if strings.HasPrefix(k.Name, ownPrefix) || name == cluster.QOSOwner || !isPlainQOS(k.Name) || cluster.CheckName("QOS", name) != nil {
		return false
	}
	factor, _ := strconv.ParseFloat(theirs[usageFactor], 64)
	a.site.QOS[name] = cluster.QOS{
		Name: name, Priority: number(theirs[priority]), UsageFactor: factor, MaxTime: max(tool.Span(theirs[maxWall]), cluster.Minute),
		MaxRunningPerUser: number(theirs[runningPerUser]), MaxSubmittedPerUser: number(theirs[submittedPerUser]),
		MaxGPUsPerUser: number(theirs[tresPerUser.item(tresGPU)]),
		Preemptable:    name != cluster.QOSPreemptable && (a.preempted[k.Name] || a.site.QOS[name].Preemptable),
	}
	if k.Name == a.slurm.things[accountKey(root)][defaultQOS] {
		a.site.Settings.Policy.DefaultQOS = name
	}
	return true
}

func (a *adoption) account(k key, theirs settings) bool {
	if !isPlain(k.Name) {
		return false
	}
	account := a.here[k.Name]
	facility, exists := a.site.Facilities[account.Facility()]
	if !exists {
		facility = cluster.NewFacility(account.Facility())
	}
	if account.IsRepo() {
		repo := a.site.Repos[account]
		repo.Name = account
		a.site.Repos[account] = repo
	} else if facility.Open = false; theirs[fairshare] != "parent" {
		facility.Shares = number(theirs[fairshare])
	}
	a.site.Facilities[facility.Name] = facility
	return true
}

func (a *adoption) association(k key, _ settings) bool {
	account := a.here[k.Name]
	_, isFacility := a.site.Facilities[cluster.FacilityName(account)]
	if _, isRepo := a.site.Repos[account]; !isPlain(k.Name) || !isPlain(k.User) || strings.Contains(k.User, ":") || !isFacility && !isRepo {
		return false
	}
	user := a.person(k.User)
	if a.slurm.things[userKey(k.User)][defaultAccount] == k.Name && user.DefaultAccount == "" {
		user.DefaultAccount = account
	}
	a.site.Users[user.Name], a.joining[account] = user, append(a.joining[account], user.Name)
	return true
}

// join adds each account's people at once. A lead or a manager is a member already.
func (a *adoption) join() {
	for account, people := range a.joining {
		facility, repo := a.site.Facilities[account.Facility()], a.site.Repos[account]
		people = slices.DeleteFunc(people, func(name cluster.UserName) bool {
			return slices.Contains(facility.Managers, name) || slices.Contains(repo.Leads, name)
		})
		with := func(members []cluster.UserName) []cluster.UserName {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(members, people))))
		}
		if account.IsRepo() {
			repo.Members = with(repo.Members)
			a.site.Repos[account] = repo
		} else {
			facility.Members = with(facility.Members)
			a.site.Facilities[facility.Name] = facility
		}
	}
}

// person finds or makes the holder of a Unix account. Someone who only has the same name is not given it: that is for techstaff to say.
func (a *adoption) person(unixAccount string) cluster.User {
	if name, known := a.people[unixAccount]; known {
		return a.site.Users[name]
	}
	name := cluster.UserName(tidyName(unixAccount))
	for i := 2; a.site.Users[name].Name != ""; i++ {
		name = cluster.UserName(tidyName(unixAccount) + "-" + strconv.Itoa(i))
	}
	a.people[unixAccount] = name
	a.Users++
	return cluster.User{Name: name, UnixAccount: unixAccount}
}
