package portal

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/site"
	"allot/store"
)

// MaxYearsAhead is how far off a reservation, an override or a maintenance window may end.
const MaxYearsAhead = 2

// present is the time to the second, which is as fine as a booking's period is kept.
func (p *Portal) present() time.Time { return p.now().Truncate(time.Second).UTC() }

// readStart reads a typed start. Nothing, "now" and any earlier time of today are the present.
func readStart(text string, now time.Time, zone *time.Location) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" || strings.EqualFold(text, "now") {
		return now, nil
	}
	starts, err := site.ParseInstant(text, cluster.Date.Start, zone)
	switch day := cluster.DateOf(starts, zone); {
	case err != nil:
		return starts, cluster.BlameField(err, "starts")
	case day < cluster.DateOf(now, zone):
		return starts, cluster.Invalidf("%s is past: leave it empty to start now", day.Words()).InField("starts")
	case starts.After(now.AddDate(MaxYearsAhead, 0, 0)):
		return starts, errTooFarOff().InField("starts")
	}
	return cluster.Later(starts, now), nil
}

// readEnd reads a typed end, which must follow an instant. A day alone counts in full.
func readEnd(text string, after, now time.Time, zone *time.Location) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, cluster.Invalidf("say when it ends, like %s", cluster.DateOf(after, zone).Add(0, 0, 1)).InField("ends")
	}
	ends, err := site.ParseInstant(text, cluster.Date.End, zone)
	switch {
	case err != nil:
		return ends, cluster.BlameField(err, "ends")
	case !ends.After(after):
		return ends, cluster.Invalidf("it must end after %s", clockWords(after, zone)).InField("ends")
	case ends.After(now.AddDate(MaxYearsAhead, 0, 0)):
		return ends, errTooFarOff().InField("ends")
	}
	return ends, nil
}

func errTooFarOff() *cluster.Error {
	return cluster.Invalidf("that is over %d years away, the furthest that can be booked", MaxYearsAhead)
}

func readPeriod(starts, ends string, now time.Time, zone *time.Location) (period cluster.Period, err error) {
	if period.From, err = readStart(starts, now, zone); err == nil {
		period.Until, err = readEnd(ends, period.From, now, zone)
	}
	return period, err
}

func clockWords(t time.Time, zone *time.Location) string {
	return t.In(zone).Format("2 Jan 2006 15:04 MST")
}

// latestFirst is a place in a list of bookings. It sorts as text, with the latest start first.
func latestFirst(starts time.Time, name string) string {
	return fmt.Sprintf("%019d-%s", math.MaxInt64/2-starts.Unix(), name)
}

// freeName returns the base, or else the base with the first number from 2 that makes it free.
func freeName[Name ~string](base string, taken func(Name) bool) Name {
	name := Name(base)
	for n := 2; taken(name); n++ {
		name = Name(base + "-" + strconv.Itoa(n))
	}
	return name
}

// booked is a booking with where it stands and its history.
type booked[T cluster.Booking] struct {
	value T
	state cluster.BookingState
	steps []cluster.Step[T]
}

// findBooking looks among a site's, and then among those that were rejected or cancelled.
func findBooking[Name ~string, T cluster.Booking](r *store.Reader, history store.Steps[Name, T], inSite map[Name]T, name Name, now time.Time) (b booked[T], found bool, err error) {
	b.steps, err = history.Of(r, name)
	if b.value, found = inSite[name]; found {
		b.state = b.value.StateAt(now)
	} else if len(b.steps) > 0 {
		last := b.steps[len(b.steps)-1]
		b.value = last.After
		b.state, found = last.Outcome()
	}
	return b, found, err
}

// askedAt returns when the booking was last asked for, if that was in the portal.
func (b booked[T]) askedAt() (at time.Time) {
	for _, step := range b.steps {
		if step.Kind == cluster.StepAsked {
			at = step.At
		}
	}
	return at
}

// allBookings lists a site's, and those that were rejected or cancelled, without their steps.
func allBookings[Name ~string, T cluster.Booking](r *store.Reader, history store.Steps[Name, T], inSite map[Name]T, nameOf func(T) Name, now time.Time) (all []booked[T], err error) {
	for _, value := range inSite {
		all = append(all, booked[T]{value: value, state: value.StateAt(now)})
	}
	closing, err := history.Closing(r)
	for _, step := range closing {
		if _, madeAgain := inSite[nameOf(step.After)]; !madeAgain {
			state, _ := step.Outcome()
			all = append(all, booked[T]{value: step.After, state: state})
		}
	}
	return all, err
}

// checkState refuses a step that the booking's state does not allow. What names the booking.
func checkState(what string, state cluster.BookingState, allowed bool) error {
	switch {
	case allowed:
		return nil
	case state == cluster.BookingUpcoming || state == cluster.BookingActive:
		return cluster.Conflictf("%s is approved already", what)
	case state == cluster.BookingEnded || state == cluster.BookingLapsed:
		return cluster.Conflictf("%s has %s", what, state)
	}
	return cluster.Conflictf("%s was %s", what, state)
}

// stepNotice tells of a step. Techstaff hear of what enters or leaves their inbox, and the account's people of the rest.
func stepNotice(actor Actor, kind cluster.StepKind, awaited bool, what, path, note string) cluster.Notice {
	notice := cluster.Notice{Topic: cluster.TopicDecision, Subject: fmt.Sprintf("%s %s %s", actor.Name, kind, what), Body: note, Path: path}
	if awaited && kind != cluster.StepRejected {
		notice.Topic = cluster.TopicInbox
	}
	return notice
}

// audienceOf lists those who hear of a step on an account's booking.
func audienceOf(notice cluster.Notice, s *cluster.Site, account cluster.Account, requester cluster.UserName) []cluster.UserName {
	people := stewardsOf(s, account)
	if notice.Topic == cluster.TopicInbox {
		people = techstaffOf(s)
	}
	if user, exists := s.Users[requester]; exists && !user.Disabled {
		people = append(people, requester)
	}
	return people
}

// runningWhere lists the running jobs whose attempts meet a condition, each once.
func runningWhere(snapshot *cluster.Snapshot, wanted func(cluster.Attempt) bool) (jobs []*cluster.RunningJob) {
	for _, load := range snapshot.Loads {
		for _, running := range load.Running {
			if running.Attempt.Shares[0].Node == load.Name && wanted(running.Attempt) {
				jobs = append(jobs, running)
			}
		}
	}
	return jobs
}

func dueAt(attempt cluster.Attempt) time.Time {
	return attempt.StartedAt.Add(attempt.TimeLimit.Duration())
}
