package portal

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// passedNewsDays is how long after a date its passing is still news.
const passedNewsDays = 90

// nearness names the last of a date's notices that has fallen due, if any has. After an outage it stands for those that were missed.
func nearness(day, today cluster.Date) string {
	switch {
	case day == "" || day.Add(0, 0, passedNewsDays) < today:
		return ""
	case day < today:
		return "passed"
	case day.Add(0, 0, -30) <= today:
		return "30 days"
	case day.Add(0, 0, -90) <= today:
		return "90 days"
	case day.Add(-1, 0, 0) <= today:
		return "a year"
	}
	return ""
}

func hardwareSearch(text string) string { return HardwarePath + "?search=" + url.QueryEscape(text) }

// nodesByPerson is who must hear of a date, each with the nodes that concern them.
type nodesByPerson map[cluster.UserName][]cluster.NodeName

func (n nodesByPerson) add(node cluster.NodeName, people ...[]cluster.UserName) {
	for _, person := range distinct(slices.Concat(people...)) {
		n[person] = append(n[person], node)
	}
}

func (p *Portal) hardwareReminders(r *store.Reader) ([]reminder, error) {
	register := p.registerOf(r, p.site())
	warranties, err := warrantyReminders(register)
	ends, endsErr := endOfLifeReminders(register)
	return append(warranties, ends...), cmp.Or(err, endsErr)
}

func endOfLifeReminders(register *propertyRegister) (due []reminder, _ error) {
	site, today := register.site, register.today
	for _, model := range cluster.Sorted(site.GPUModels) {
		near := nearness(model.EndOfLife, today)
		if near == "" {
			continue
		}
		concerned, staff := nodesByPerson{}, techstaffOf(site)
		for _, node := range nodesWithModel(register.snapshot, model.Name) {
			funders, err := register.funders(node)
			if err != nil {
				return nil, err
			}
			concerned.add(node, staff, headsOf(site, funders))
		}
		verb := "reaches"
		if model.EndOfLife < today {
			verb = "reached"
		}
		for person, nodes := range concerned {
			due = append(due, reminder{cluster.Notice{
				Topic: cluster.TopicDates, Subject: fmt.Sprintf("The %s %s its end of life on %s", model.Name, verb, model.EndOfLife.Words()),
				Body: fmt.Sprintf("That is the last day of its maker's support, after which techstaff retire it. It is in %s.", nodeList(nodes)),
				Path: hardwareSearch(string(model.Name)), Once: fmt.Sprintf("end of life of %s on %s, %s", model.Name, model.EndOfLife, near),
			}, person})
		}
	}
	return due, nil
}

// warrantyReminders gives each person one notice for all of their nodes whose warranty ends on the same day.
func warrantyReminders(register *propertyRegister) (due []reminder, err error) {
	site, today := register.site, register.today
	records, err := register.r.PropertyWithWarrantyEnding(today.Add(0, 0, -passedNewsDays), today.Add(1, 0, 1))
	if len(records) == 0 {
		return nil, err
	}
	staff := techstaffOf(site)
	byDay, setAt := map[cluster.Date]nodesByPerson{}, map[cluster.NodeName]time.Time{}
	for _, record := range records {
		if _, present := register.snapshot.Load(record.Node); !present || nearness(record.WarrantyEnds, today) == "" {
			continue
		}
		if byDay[record.WarrantyEnds] == nil {
			byDay[record.WarrantyEnds] = nodesByPerson{}
		}
		funders, err := register.funders(record.Node)
		if err != nil {
			return nil, err
		}
		setAt[record.Node] = record.WarrantySetAt
		byDay[record.WarrantyEnds].add(record.Node, staff, headsOf(site, funders))
	}
	for _, day := range slices.Sorted(maps.Keys(byDay)) {
		for person, nodes := range byDay[day] {
			lastSet := setAt[slices.MaxFunc(nodes, func(a, b cluster.NodeName) int { return setAt[a].Compare(setAt[b]) })]
			notice := warrantyNotice(nodes, day, today)
			notice.Once = fmt.Sprintf("warranty to %s as set at %d, %s", day, lastSet.UnixMicro(), nearness(day, today))
			due = append(due, reminder{notice, person})
		}
	}
	return due, nil
}

func warrantyNotice(nodes []cluster.NodeName, day, today cluster.Date) cluster.Notice {
	verb, body := "ends", "Have any fault seen to before then. If the warranty is extended, techstaff record the new date."
	if day < today {
		verb, body = "ended", "The hardware runs on, but the vendor no longer pays for repairs."
	}
	path := hardwareSearch(string(day))
	if len(nodes) == 1 {
		path = RecordPath(cluster.PropertyRef(nodes[0]))
	}
	return cluster.Notice{Topic: cluster.TopicDates, Subject: fmt.Sprintf("The warranty of %s %s on %s", nodeList(nodes), verb, day.Words()), Body: body, Path: path}
}
