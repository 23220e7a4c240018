package portal

import (
	"fmt"
	"slices"

	"allot/cluster"
	"allot/store"
)

// QuotaWarningPercent is how much of an allocation is used when its people are first told.
const QuotaWarningPercent = 80

func (p *Portal) quotaReminders(r *store.Reader) (due []reminder, err error) {
	if len(p.site().Allocations) == 0 {
		return nil, nil
	}
	l, err := p.openLedger(r, 0)
	if err != nil {
		return nil, err
	}
	for _, allocation := range l.allocations {
		key := l.keyOf(allocation.AllocationKey)
		used := l.usage[key].Charged
		i := slices.IndexFunc(quotaPercents[:], func(percent int) bool { return used+cluster.HoursSlack >= allocation.Hours*float64(percent)/100 })
		if i < 0 || used == 0 {
			continue
		}
		notice := quotaNoticeOf(key, l.year, used, allocation.Hours, quotaPercents[i])
		for _, user := range stewardsOf(l.snapshot.Site, key.Account) {
			due = append(due, reminder{notice, user})
		}
	}
	return due, nil
}

// quotaPercents has the higher first, so that passing both at once gives one notice.
var quotaPercents = [...]int{100, QuotaWarningPercent}

func quotaNoticeOf(key cluster.UsageKey, year cluster.Year, used, hours float64, percent int) cluster.Notice {
	part := fmt.Sprintf("%d%%", percent)
	if percent == 100 {
		part = "all"
	}
	return cluster.Notice{
		Topic: cluster.TopicQuota, Path: AllocationPath(key.AllocationKey),
		Subject: fmt.Sprintf("%s has used %s of its hours on %s", key.Account, part, key.Partition),
		Body: fmt.Sprintf("It has used %s of its %s %s for %d. Its jobs still run. You can ask for more hours on the allocation's page.",
			cluster.FormatHours(used), cluster.FormatHours(hours), key.Unit.Words(), year),
		Once: fmt.Sprintf("quota %d%% of %v in %d for %s", percent, hours, year, key.AllocationKey),
	}
}
