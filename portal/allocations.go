package portal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// reasonOfSettings is what the history says of a change that came with no reason.
const reasonOfSettings = "From a site file or the settings"

// permissionToSet says who sizes an allocation: a facility divides the hours that it has, and techstaff give all others.
func permissionToSet(site *cluster.Site, key cluster.AllocationKey) Permission {
	if site.IsPart(key) {
		return SplitHours
	}
	return GrantHours
}

// stewardsOf lists those who look after an account's hours: its leads, and its facility's managers and lab administrators.
func stewardsOf(site *cluster.Site, account cluster.Account) []cluster.UserName {
	facility := site.Facilities[account.Facility()]
	people := slices.Concat(site.Repos[account].Leads, facility.Managers, facility.Admins)
	return distinct(slices.DeleteFunc(people, func(user cluster.UserName) bool { return site.Users[user].Disabled }))
}

func checkAccount(site *cluster.Site, account cluster.Account) error {
	_, isFacility := site.Facilities[cluster.FacilityName(account)]
	if _, isRepo := site.Repos[account]; !isFacility && !isRepo {
		return cluster.Invalidf("there is no account %.80q: write a facility, or facility:repo%s", account, didYouMeanAccount(site, account)).InField("account")
	}
	return nil
}

func checkKey(site *cluster.Site, key cluster.AllocationKey) error {
	return cmp.Or(checkAccount(site, key.Account), checkPartition(site, key.Partition))
}

func checkHours(hours float64) error {
	if hours >= 0 && hours <= cluster.MaxHours {
		return nil
	}
	return cluster.Invalidf("hours run from 0 to %s", cluster.FormatHours(cluster.MaxHours)).InField("hours")
}

// neededText returns prose without the space around it, or refuses it with the advice if it is missing.
func neededText(field, text string, most int, advice string) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", cluster.Invalidf("%s", advice).InField(field)
	}
	return text, checkLength(field, text, most)
}

// HoursChoices is what a form about hours can name.
type HoursChoices struct {
	Accounts         []cluster.Account // those that the actor may ask for
	Units            map[cluster.PartitionName]cluster.ChargeUnit
	DefaultPartition cluster.PartitionName
}

// HoursChoices returns what the actor can ask for hours on.
func (p *Portal) HoursChoices(actor Actor) (HoursChoices, error) {
	if err := p.authorize(actor, ViewOwnPages, Scope{}); err != nil {
		return HoursChoices{}, err
	}
	snapshot := p.backend.Snapshot()
	return HoursChoices{usableAccounts(actor, RequestHours, snapshot.Site), p.unitsOf(snapshot), snapshot.Site.DefaultPartition().Name}, nil
}

// SetHours gives an account hours on a partition without a request or a purchase. Nil hours remove its allocation.
// An exception says why they may take the partition past its over-subscription limit.
func (p *Portal) SetHours(ctx context.Context, actor Actor, key cluster.AllocationKey, hours *float64, reason, exception string) error {
	key.Account = cluster.Fold[cluster.Account](string(key.Account))
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		if err := cmp.Or(authorizeIn(site, actor, permissionToSet(site, key), Scope{Account: key.Account}), checkKey(site, key)); err != nil {
			return err
		}
		return p.resize(tx, actor, site, reason, exception, cluster.AllocationChange{AllocationKey: key, After: hours})
	})
}

// Split sets the parts of a facility's hours that some of its repos get, all or nothing. A nil part is removed, and other repos keep theirs.
func (p *Portal) Split(ctx context.Context, actor Actor, key cluster.AllocationKey, parts map[cluster.Account]*float64, reason string) error {
	key.Account = cluster.Fold[cluster.Account](string(key.Account))
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		if err := cmp.Or(authorizeIn(site, actor, SplitHours, Scope{Account: key.Account}), checkKey(site, key)); err != nil {
			return err
		}
		if key.Account.IsRepo() || site.Hours(key) == nil {
			return cluster.Conflictf("only a facility that has hours can split them, and %s is none: ask techstaff for hours first", key)
		}
		var changes []cluster.AllocationChange
		for _, repo := range slices.Sorted(maps.Keys(parts)) {
			if _, exists := site.Repos[repo]; !exists || repo.Facility() != key.Account.Facility() {
				return cluster.Invalidf("%.80q is not a repo of %s", repo, key.Account).InField("parts")
			}
			changes = append(changes, cluster.AllocationChange{AllocationKey: cluster.AllocationKey{Account: repo, Partition: key.Partition}, After: parts[repo]})
		}
		return p.resize(tx, actor, site, reason, "", changes...)
	})
}

// resize gives allocations of one facility and partition their new sizes, records why, and tells those who look after them.
func (p *Portal) resize(tx *store.Tx, actor Actor, site *cluster.Site, reason, exception string, changes ...cluster.AllocationChange) error {
	reason, reasonErr := neededText("reason", reason, MaxNoteLength, "say why, for the allocation's history")
	exception = strings.TrimSpace(exception)
	var made []cluster.AllocationChange
	for _, change := range changes {
		change.Before, change.By, change.At, change.Reason = site.Hours(change.AllocationKey), actor.Name, p.now(), withException(reason, exception)
		if cluster.SameHours(change.Before, change.After) {
			continue
		}
		if delete(site.Allocations, change.AllocationKey); change.After != nil {
			if err := checkHours(*change.After); err != nil {
				return err
			}
			site.Allocations[change.AllocationKey] = cluster.Allocation{AllocationKey: change.AllocationKey, Hours: *change.After, Exception: exception}
		}
		made = append(made, change)
	}
	if len(made) == 0 {
		return nil
	}
	if err := cmp.Or(checkParts(site, made[0].Facility()), reasonErr, checkLength("exception", exception, MaxNoteLength)); err != nil {
		return err
	}
	for _, change := range made {
		if err := tx.AddAllocationChange(change); err != nil {
			return err
		}
		if change.Request != 0 { // the decision has its own notice
			continue
		}
		if err := p.notify(tx, actor, p.changeNotice(change), stewardsOf(site, change.Account)...); err != nil {
			return err
		}
	}
	return nil
}

func checkParts(site *cluster.Site, facility cluster.AllocationKey) error {
	whole, parts := site.Hours(facility), site.RepoHours()[facility]
	if whole == nil || parts <= *whole+cluster.HoursSlack {
		return nil
	}
	return cluster.Invalidf("the repos of %s would have %s hours between them, which is %s more than its %s: give the repos less, or the facility more",
		facility.Account, cluster.FormatHours(parts), cluster.FormatHours(parts-*whole), cluster.FormatHours(*whole)).InField("hours")
}

// hoursWords writes hours with their partition's unit.
func (p *Portal) hoursWords(hours float64, partition cluster.PartitionName) string {
	snapshot := p.backend.Snapshot()
	return cluster.FormatHours(hours) + " " + snapshot.Site.Tariff(partition, snapshot.Nodes).Unit.Words()
}

func (p *Portal) changeNotice(change cluster.AllocationChange) cluster.Notice {
	subject := fmt.Sprintf("%s removed the allocation of %s", change.By, change.AllocationKey)
	if change.After != nil {
		subject = fmt.Sprintf("%s set %s to %s a year", change.By, change.AllocationKey, p.hoursWords(*change.After, change.Partition))
	}
	return cluster.Notice{Topic: cluster.TopicDecision, Subject: subject, Body: change.Reason, Path: AllocationPath(change.AllocationKey)}
}

// recordOtherResizes completes the history with the changes between two sites that did not go through resize.
func (p *Portal) recordOtherResizes(tx *store.Tx, actor Actor, before, after *cluster.Site) error {
	if maps.Equal(before.Allocations, after.Allocations) {
		return nil
	}
	either := maps.Clone(before.Allocations)
	maps.Copy(either, after.Allocations)
	for key := range either {
		change := cluster.AllocationChange{
			AllocationKey: key, Before: before.Hours(key), After: after.Hours(key), By: actor.Name, At: p.now(),
			Reason: withException(reasonOfSettings, after.Allocations[key].Exception),
		}
		if cluster.SameHours(change.Before, change.After) {
			continue
		}
		latest, err := tx.AllocationHistory(key, 0, 1)
		if err == nil && (len(latest) == 0 || !cluster.SameHours(latest[0].After, change.After)) {
			err = tx.AddAllocationChange(change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
