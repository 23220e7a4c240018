// Package hours shows allocations, the usage behind them and requests for them.
package hours

import (
	"fmt"
	"math"
	"strconv"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

// The fields of the forms and addresses, named as the portal's refusals blame them.
const (
	Account   = "account"
	Partition = "partition"
	Hours     = "hours"
	Reason    = "reason"
	Note      = "note"
	Exception = "exception"
	Year      = "year"
	Unit      = "unit"
	User      = "user"
	Footing   = "footing"
	After     = "after"
	// OlderThan pages an allocation's history, beside After, which pages its people.
	OlderThan = "older"
	// Part and Was go before a repo's account in the form that splits hours: what is typed, and what the form first showed.
	Part = "part-"
	Was  = "was-"
)

// The paths of the pages that belong to no one allocation.
const (
	SetPath      = kit.AllocationsPath + "/set"
	RequestsPath = portal.HoursRequestsPath
	AskPath      = RequestsPath + "/new"
)

// Path returns the path of an allocation's page.
func Path(key cluster.AllocationKey) string { return portal.AllocationPath(key) }

// RequestPath returns the path of a request's page.
func RequestPath(id cluster.HoursRequestID) string { return portal.HoursRequestPath(id) }

func formPath(path string, key cluster.AllocationKey) string {
	return kit.WithQuery(path, Account, string(key.Account), Partition, string(key.Partition))
}

// totalPath returns an address under an allocation's page that is about one of its totals.
func totalPath(key cluster.UsageKey, year cluster.Year, below string, pairs ...string) string {
	return kit.WithQuery(Path(key.AllocationKey)+below, append(pairs, Year, yearText(year), Unit, string(key.Unit))...)
}

func attemptsPath(key cluster.UsageKey, year cluster.Year, user cluster.UserName, footing portal.Footing) string {
	return totalPath(key, year, "/attempts", User, string(user), Footing, string(footing))
}

func yearText(year cluster.Year) string { return kit.If(year != 0, strconv.Itoa(int(year))) }

// figure writes measured hours, with decimals only where they tell something.
func figure(hours float64) string {
	switch {
	case hours >= 1000:
		return cluster.FormatHours(math.Round(hours))
	case hours > cluster.HoursSlack && hours < 0.005:
		return "under 0.01"
	}
	return cluster.FormatHours(hours)
}

// Size writes an allocation's hours as they would be typed, or nothing if there is none.
func Size(hours *float64) string {
	if hours == nil {
		return ""
	}
	return cluster.FormatHours(*hours)
}

func percentOf(part, whole float64) int {
	if part >= whole {
		return 100
	}
	return int(100 * part / whole)
}

// gauge draws how much is left of whichever hours limit the account.
func gauge(b portal.Balance) kit.Slice {
	whole := b.Hours
	if b.FacilityIsShorter {
		whole = b.FacilityHours
	}
	used, tone := percentOf(*whole-*b.Left, *whole), kit.Busy
	if used >= portal.QuotaWarningPercent {
		tone = kit.Warn
	}
	return kit.Slice{Class: string(tone), Percent: 100 - used}
}

func sizeWords(b portal.Balance) string {
	switch {
	case b.Hours != nil:
		return Size(b.Hours)
	case b.FacilityHours != nil:
		return "Shares " + string(b.Account.Facility()) + "'s"
	}
	return "None"
}

// outlook says when the hours run out, or nothing if that has no meaning.
func outlook(b portal.Balance, thisYear bool) string {
	switch {
	case b.UsedUp():
		return "Used up"
	case b.Left == nil || !thisYear:
		return ""
	case b.RunsOut != "":
		return b.RunsOut.Words()
	}
	return "Not this year"
}

func paceWords(b portal.Balance) string { return kit.If(b.PerDay > 0, figure(b.PerDay)+" a day") }

func paceRule() string {
	return fmt.Sprintf("The pace is the daily average over today and the %d days before, or since an account's first day if that is later.", cluster.PaceDays)
}

func changeMoment(c cluster.AllocationChange) kit.Moment {
	moment := kit.Moment{Note: c.Reason, At: c.At, Tone: kit.Busy}
	switch {
	case c.After == nil:
		moment.Title, moment.Tone = "Removed", kit.Neutral
	case c.Before == nil:
		moment.Title = "Set to " + Size(c.After)
	default:
		moment.Title = Size(c.Before) + " → " + Size(c.After)
	}
	moment.Title += kit.If(c.By != "", " by "+string(c.By)) + kit.If(c.Request != 0, ", on request "+c.Request.String())
	return moment
}

// StatusOf says where a request stands.
func StatusOf(state cluster.HoursRequestState) kit.Status {
	switch state {
	case cluster.HoursAsked:
		return kit.Status{Words: "Awaiting a decision", Tone: kit.Warn, Icon: kit.IconWaiting}
	case cluster.HoursApproved:
		return kit.Status{Words: "Approved", Tone: kit.Good, Icon: kit.IconDone}
	case cluster.HoursDeclined:
		return kit.Status{Words: "Declined", Tone: kit.Bad, Icon: kit.IconFailed}
	default:
		return kit.Status{Words: "Withdrawn", Tone: kit.Neutral, Icon: kit.IconStopped}
	}
}

// FootingWords says how an attempt counts.
func FootingWords(a portal.AttemptUsage) string {
	switch {
	case a.State == cluster.NodeFail:
		return "Free: lost to a node failure"
	case a.Stance.Taken():
		return "Charged"
	}
	return "Free: " + a.Stance.Words()
}
