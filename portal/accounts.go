package portal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

func checkAccountExists(account cluster.Account, site *cluster.Site) error {
	if !site.HasAccount(account) {
		return cluster.NotFoundf("there is no facility or repo %.140q%s", account, didYouMeanAccount(site, account))
	}
	return nil
}

// didYouMeanAccount draws on the accounts that the directory shows to anyone signed in.
func didYouMeanAccount(site *cluster.Site, typed cluster.Account) string {
	var listed []cluster.Account
	for _, listing := range listingsWhere("", site, func(l AccountListing) bool { return !l.Archived }) {
		listed = append(listed, listing.Name)
	}
	return cluster.DidYouMean(string(typed), listed)
}

// checkAccountActive refuses an account that can take no more people or repos.
func checkAccountActive(account cluster.Account, site *cluster.Site) error {
	if site.HasAccount(account) && site.Archived(account) {
		return cluster.Conflictf("%s is archived: it must be restored first", account)
	}
	return checkAccountExists(account, site)
}

// AccountView is a facility or repo, with what the viewer can do about it. It names no members.
type AccountView struct {
	AccountListing
	Repos            []AccountListing // a facility's
	Grants           []GrantView      // that cover it or its repos
	FacilityArchived bool             // of a repo, which cannot then be restored alone
	Asked            *cluster.JoinRequest
	// Gives lists the roles that the viewer may give and take.
	Gives []cluster.AccountRole

	SeesPeople, CanAsk, CanLeave, CanArchive, CanAddRepo bool
}

// Account returns a facility or repo.
func (p *Portal) Account(ctx context.Context, actor Actor, account cluster.Account) (AccountView, error) {
	if err := p.authorize(actor, ViewOwnPages, Scope{}); err != nil {
		return AccountView{}, err
	}
	snapshot := p.backend.Snapshot()
	site, scope := snapshot.Site, Scope{actor.Name, account}
	if err := checkAccountExists(account, site); err != nil {
		return AccountView{}, err
	}
	view := AccountView{
		AccountListing: listingOf(account, actor.Name, site), FacilityArchived: account.IsRepo() && site.Facilities[account.Facility()].Archived,
		Gives: rolesGivenBy(actor, account, site), SeesPeople: may(actor, ViewAccount, scope, site),
		CanAsk:     may(actor, AskToJoin, scope, site) && checkMayAsk(actor.Name, account, site) == nil,
		CanLeave:   may(actor, ChangeOwnMembership, scope, site) && site.RoleIn(actor.Name, account) != "",
		CanArchive: may(actor, permissionToMake(account), scope, site),
		CanAddRepo: !account.IsRepo() && !site.Archived(account) && may(actor, ManageRepos, scope, site),
	}
	for _, repo := range site.ReposOf(cluster.FacilityName(account)) {
		view.Repos = append(view.Repos, listingOf(repo, actor.Name, site))
	}
	for _, grant := range cluster.Sorted(site.Grants) {
		if grant.Covers(account) || grant.Facility.Account() == account {
			view.Grants = append(view.Grants, p.grantView(grant, snapshot))
		}
	}
	own, err := store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.JoinRequest, error) { return p.ownJoins(r, actor, site) })
	if i := slices.IndexFunc(own, func(j cluster.JoinRequest) bool { return j.Account == account }); i >= 0 {
		view.Asked = &own[i]
	}
	return view, err
}

// permissionToMake is what it takes to create, archive or restore an account.
func permissionToMake(account cluster.Account) Permission {
	if account.IsRepo() {
		return ManageRepos
	}
	return ManageFacilities
}

// CreateAccount makes a facility, or a repo if the name is facility:repo.
// Head, if not empty, is the user name or e-mail address of its first manager or lead.
func (p *Portal) CreateAccount(ctx context.Context, actor Actor, account cluster.Account, head string) error {
	if err := p.checkClaimsNoHistory(ctx, actor, account); err != nil {
		return err
	}
	return p.editSiteAs(ctx, actor, permissionToMake(account), Scope{Account: account}, func(tx *store.Tx, site *cluster.Site) error {
		if err := addAccount(account, site); err != nil || strings.TrimSpace(head) == "" {
			return cluster.BlameField(err, "name")
		}
		entry, err := onePerson(head)
		if err == nil {
			roles := account.Roles()
			_, err = p.admit(tx, actor, account, entry, roles[len(roles)-1], site)
		}
		return cluster.BlameField(withoutLine(err), "head")
	})
}

// checkClaimsNoHistory leaves to techstaff a repo that is named as an imported account, since history.Repos would
// show that account's jobs to its people, or take them from the repo that has them.
func (p *Portal) checkClaimsNoHistory(ctx context.Context, actor Actor, repo cluster.Account) error {
	site := p.site()
	if err := authorizeIn(site, actor, permissionToMake(repo), Scope{Account: repo}); err != nil {
		return err
	}
	_, own, isRepo := strings.Cut(string(repo), ":")
	if !isRepo || site.HasAccount(repo) || site.HasAccount(cluster.Account(own)) || may(actor, ImportHistory, Scope{}, site) {
		return nil
	}
	claims, err := store.Read(ctx, p.store, func(r *store.Reader) (bool, error) { return r.HasImportedAccount(cluster.Account(own)) })
	if err != nil || !claims || own == "" {
		return err
	}
	return cluster.Conflictf("imported history has an account %s, whose jobs a repo of that name would show: choose another name, or ask techstaff to make it", own).InField("name")
}

func addAccount(account cluster.Account, site *cluster.Site) error {
	if site.HasAccount(account) {
		if site.Archived(account) {
			return cluster.Conflictf("%s exists, and is archived: restore it, or choose another name", account)
		}
		return cluster.Conflictf("%s exists already: choose another name", account)
	}
	facility := account.Facility()
	if !account.IsRepo() {
		site.Facilities[facility] = cluster.NewFacility(facility)
		return cluster.CheckName("facility", facility)
	}
	if err := checkAccountActive(facility.Account(), site); err != nil {
		return err
	}
	if len(site.ReposOf(facility)) >= MaxReposInFacility {
		return cluster.Conflictf("%s has %d repos, which is the most: restore an archived one, or ask techstaff for another facility", facility, MaxReposInFacility)
	}
	site.Repos[account] = cluster.Repo{Name: account}
	return cluster.CheckName("repo", account[len(facility)+1:])
}

// MaxReposInFacility bounds what a manager can add to the site.
const MaxReposInFacility = 200

// Archive stops an account, and a facility's repos with it, from taking jobs and people.
// Its waiting jobs are held until it is restored, and its running ones carry on.
func (p *Portal) Archive(ctx context.Context, actor Actor, account cluster.Account) error {
	return p.setArchived(ctx, actor, account, true)
}

// Restore undoes Archive.
func (p *Portal) Restore(ctx context.Context, actor Actor, account cluster.Account) error {
	return p.setArchived(ctx, actor, account, false)
}

func (p *Portal) setArchived(ctx context.Context, actor Actor, account cluster.Account, archived bool) error {
	return p.editSiteAs(ctx, actor, permissionToMake(account), Scope{Account: account}, func(tx *store.Tx, site *cluster.Site) error {
		if err := checkAccountExists(account, site); err != nil || site.Archived(account) == archived {
			return err
		}
		people := everyoneIn(account, site)
		if facility, repo := site.Facilities[account.Facility()], site.Repos[account]; !account.IsRepo() {
			facility.Archived = archived
			site.Facilities[facility.Name] = facility
			for _, repo := range site.ReposOf(facility.Name) {
				people = append(people, everyoneIn(repo, site)...)
			}
		} else if facility.Archived {
			return cluster.Conflictf("all of %s is archived: techstaff must restore it first", facility.Name)
		} else {
			repo.Archived = archived
			site.Repos[account] = repo
		}
		what, body := "restored", "Its waiting jobs can start again."
		if archived {
			what, body = "archived", "It takes no new jobs. Its waiting jobs are held until it is restored, and its running jobs carry on."
		}
		return p.tellMembers(tx, actor, account, fmt.Sprintf("%s %s", what, account), body, present(people, site)...)
	})
}

// tellMembers tells people what the actor did about an account.
func (p *Portal) tellMembers(tx *store.Tx, actor Actor, account cluster.Account, did, body string, people ...cluster.UserName) error {
	notice := cluster.Notice{Topic: cluster.TopicMembership, Subject: string(actor.Name) + " " + did, Body: body, Path: AccountPath(account)}
	return p.notify(tx, actor, notice, people...)
}
