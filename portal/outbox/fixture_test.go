package outbox

import (
	"log/slog"
	"net/mail"
	"net/netip"
	"strings"
	"testing"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/portal/outbox/mailtest"
	"allot/queue"
	"allot/store"
)

const (
	ada = "ada@example.edu"
	bo  = "bo@example.edu"
)

// fixture is a sender on a real store and mail server, which works only when the test lets time pass.
type fixture struct {
	*Sender
	t       *testing.T
	dir     string
	queue   *queue.Queue
	mailbox *mailtest.Server
	clock   time.Time
	log     strings.Builder
}

func newFixture(t *testing.T, mailbox *mailtest.Server) *fixture {
	mailbox.Start(t)
	// 14:00 in Chicago, on the day before its clocks go forward.
	f := &fixture{t: t, dir: t.TempDir(), mailbox: mailbox, clock: time.Date(2027, 3, 13, 20, 0, 0, 0, time.UTC)}
	server := netip.MustParseAddrPort(mailbox.Address)
	f.open(Options{
		Retention: cluster.DefaultRetention(),
		URL:       "https://example.edu/hpc", Log: slog.New(slog.NewTextHandler(&f.log, nil)),
		Mail: &Mail{Host: server.Addr().String(), Port: int(server.Port()), Security: NoTLS, From: mail.Address{Address: "cluster@example.edu"}, DigestHour: 7},
	})
	t.Cleanup(f.close)
	zone, err := time.LoadLocation("America/Chicago")
	f.ok(err)
	f.editSite(func(site *cluster.Site) {
		site.Settings.Name, site.Settings.Zone, site.Settings.Contact = "Pines", zone, "help@example.edu"
		for _, user := range []cluster.User{{Name: "ada", Email: ada}, {Name: "bo", Email: bo}, {Name: "gone", Email: "gone@example.edu", Disabled: true}, {Name: "nameless"}} {
			site.Users[user.Name] = user
		}
	})
	return f
}

func (f *fixture) open(options Options) {
	st, err := store.Open(f.t.Context(), f.dir)
	f.ok(err)
	f.queue, err = queue.Start(st, hub.New(options.Log), time.Now, options.Log)
	f.ok(err)
	f.Sender = &Sender{Options: options, store: st, backend: f.queue, now: func() time.Time { return f.clock }}
	f.write(f.prepare)
}

func (f *fixture) close() {
	f.queue.Close()
	f.ok(f.store.Close())
}

func (f *fixture) restart() {
	f.close()
	f.open(f.Options)
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) write(write func(*store.Tx) error) {
	f.t.Helper()
	f.ok(f.store.Write(f.t.Context(), write))
}

func (f *fixture) editSite(edit func(*cluster.Site)) {
	f.ok(f.queue.Change(f.t.Context(), func(_ *store.Tx, site *cluster.Site) (*cluster.Site, error) {
		site = site.Clone()
		edit(site)
		return site, nil
	}))
}

func decision(subject string) cluster.Notice {
	return cluster.Notice{Topic: cluster.TopicDecision, Subject: subject, Path: "/requests/1"}
}

func (f *fixture) tell(notice cluster.Notice, people ...cluster.UserName) {
	for _, user := range people {
		f.write(func(tx *store.Tx) error { return tx.AddNotice(user, notice, f.clock) })
	}
}

// pass lets time go by, and wakes the sender whenever it has asked to be.
func (f *fixture) pass(d time.Duration) {
	f.t.Helper()
	for end := f.clock.Add(d); ; {
		soonest := end.Sub(f.clock)
		for _, l := range f.lanes() {
			var wait time.Duration
			for wait == 0 {
				var err error
				wait, err = l.step(f.t.Context())
				f.ok(err)
			}
			soonest = min(soonest, wait)
		}
		if soonest == 0 {
			return
		}
		f.clock = f.clock.Add(soonest)
	}
}

func read[T any](f *fixture, query func(*store.Reader) (T, error)) T {
	f.t.Helper()
	result, err := store.Read(f.t.Context(), f.store, query)
	f.ok(err)
	return result
}

// messages returns those in a state, newest first, after checking how many there are.
func (f *fixture) messages(state cluster.OutgoingState, want int) []cluster.Outgoing {
	f.t.Helper()
	found := read(f, func(r *store.Reader) ([]cluster.Outgoing, error) {
		return r.Outgoing(store.OutgoingFilter{State: state, Limit: 100})
	})
	if len(found) != want {
		f.t.Fatalf("want %d messages %s, got %+v\n%s", want, state, found, &f.log)
	}
	return found
}

// mails returns what has come for an address, after checking how many there are.
func (f *fixture) mails(address string, want int) []mailtest.Mail {
	f.t.Helper()
	found := f.mailbox.For(address)
	if len(found) != want {
		f.t.Fatalf("want %d mails for %s, got %+v\n%s", want, address, found, &f.log)
	}
	return found
}

func (f *fixture) wantWords(text string, words ...string) {
	f.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			f.t.Errorf("no %q in:\n%s", word, text)
		}
	}
}
