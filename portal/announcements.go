package portal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/site"
	"allot/store"
)

// AuditAnnounced is a message from techstaff to those whom some trouble affects.
const AuditAnnounced cluster.AuditAction = "announcement_sent"

// maxAnnouncement is in characters, and is what a mail shows of a notice.
const maxAnnouncement = 4000

// Affected chooses people by their jobs, as typed. Without any field it is everyone who has a job running or waiting.
type Affected struct {
	Nodes string // alone, those whose jobs run there now
	// From makes it those whose jobs ran at some time since then, and To until then.
	From, To string
}

// Recipients is the people that an Affected chooses.
type Recipients struct {
	Who            string // completes "those"
	People         []cluster.UserName
	WithoutAddress int  // they are told in the portal alone
	SendsMail      bool // the site has a mail server
}

// Recipients says whom an announcement would reach now.
func (p *Portal) Recipients(ctx context.Context, actor Actor, affected Affected) (Recipients, error) {
	if err := p.authorize(actor, Intervene, Scope{}); err != nil {
		return Recipients{}, err
	}
	s, to := p.site(), Recipients{SendsMail: p.mail != nil}
	nodes, err := knownNodes(s, affected.Nodes)
	if err != nil {
		return to, err
	}
	from, until, err := affected.period(s.Settings.Zone, p.now())
	if err != nil {
		return to, err
	}
	var where string
	if len(nodes) > 0 {
		where = " on " + nodesInBrief(nodes)
	}
	to.People, err = store.Read(ctx, p.store, func(r *store.Reader) ([]cluster.UserName, error) {
		const layout = "2 Jan 2006 15:04"
		switch {
		case !from.IsZero():
			to.Who = fmt.Sprintf("whose jobs ran%s between %s and %s", where, from.In(s.Settings.Zone).Format(layout), until.In(s.Settings.Zone).Format(layout+" MST"))
			return r.UsersWhoRan(from, until, nodes)
		case len(nodes) > 0:
			to.Who = "whose jobs run" + where + " now"
			return r.UsersWhoRan(until, until, nodes)
		}
		to.Who = "who have jobs running or waiting"
		return r.UsersInQueue()
	})
	to.People = slices.DeleteFunc(to.People, func(name cluster.UserName) bool { return s.Users[name].Disabled })
	for _, name := range to.People {
		if s.Users[name].Email == "" {
			to.WithoutAddress++
		}
	}
	return to, err
}

func knownNodes(s *cluster.Site, list string) ([]cluster.NodeName, error) {
	nodes, err := cluster.ExpandNodes(list)
	for _, node := range nodes {
		if _, exists := s.Nodes[node]; !exists {
			return nil, cluster.Invalidf("there is no node %s", node).InField("nodes")
		}
	}
	return nodes, cluster.BlameField(err, "nodes")
}

// period has a zero start if none was typed, and ends now unasked.
func (a Affected) period(zone *time.Location, now time.Time) (from, to time.Time, err error) {
	a.From, a.To = strings.TrimSpace(a.From), strings.TrimSpace(a.To)
	if a.From+a.To == "" {
		return from, now, nil
	}
	if a.From == "" {
		return from, to, cluster.Invalidf("say when the period began").InField("from")
	}
	if from, err = site.ParseInstant(a.From, cluster.Date.Start, zone); err != nil {
		return from, to, cluster.BlameField(err, "from")
	}
	if to = now; a.To != "" {
		if to, err = site.ParseInstant(a.To, cluster.Date.End, zone); err != nil {
			return from, to, cluster.BlameField(err, "to")
		}
	}
	if to.Before(from) || from.After(now) {
		return from, to, cluster.Invalidf("the period must begin before it ends, and before now").InField("from")
	}
	return from, to, nil
}

// Announce tells those affected, in the portal and through the outbox. Nobody gets the same words twice in a day,
// so it is safe to send again, also to more people.
func (p *Portal) Announce(ctx context.Context, actor Actor, affected Affected, subject, body string) (Recipients, error) {
	to, err := p.Recipients(ctx, actor, affected)
	if err != nil {
		return to, err
	}
	subject, subjectErr := neededLine("subject", subject, "give the message a subject")
	body, bodyErr := neededText("body", body, maxAnnouncement, "write the message")
	if err := cmp.Or(subjectErr, bodyErr); err != nil {
		return to, err
	}
	if len(to.People) == 0 {
		return to, cluster.Conflictf("there is nobody %s, so nothing was sent", to.Who)
	}
	notice := cluster.Notice{
		Topic: cluster.TopicAnnouncement, Subject: subject, Body: body, Path: JobsPath,
		Once: fmt.Sprintf("announcement %x on %s", sha256.Sum256([]byte(subject+"\n"+body)), p.todayIn(p.site())),
	}
	entry := p.entry(actor, AuditAnnounced, siteSubject)
	entry.After = fmt.Sprintf("%q, to %s %s", subject, cluster.Count(len(to.People), "user"), to.Who)
	err = p.changeRecords(ctx, func(tx *store.Tx) error { return tx.Audit(entry) })
	for some := range slices.Chunk(to.People, remindersAtOnce) {
		if err != nil {
			break
		}
		// Once it has begun, a browser that leaves must not cut the list short.
		err = p.changeRecords(context.WithoutCancel(ctx), func(tx *store.Tx) error { return p.notify(tx, Actor{}, notice, some...) })
	}
	return to, err
}
