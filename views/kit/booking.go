package kit

import (
	"cmp"
	"slices"

	"allot/cluster"
)

// IconCalendar stands for reservations.
const IconCalendar Icon = "M2.5 3.5h11v10h-11zM2.5 6.75h11M5.5 2v2.5M10.5 2v2.5"

// BookingStatus says where a reservation, an override or a maintenance window stands.
func BookingStatus(state cluster.BookingState) Status {
	switch state {
	case cluster.BookingAsked:
		return Status{"Awaiting a decision", Warn, IconWaiting}
	case cluster.BookingUpcoming:
		return Status{"Upcoming", Busy, IconCalendar}
	case cluster.BookingActive:
		return Status{"In force", Good, IconRunning}
	case cluster.BookingEnded:
		return Status{"Ended", Neutral, IconDone}
	case cluster.BookingLapsed:
		return Status{"Lapsed undecided", Neutral, IconStopped}
	case cluster.BookingRejected:
		return Status{"Rejected", Bad, IconFailed}
	default:
		return Status{"Cancelled", Neutral, IconStopped}
	}
}

// StepMoment is a step in a booking's timeline.
func StepMoment[T cluster.Booking](step cluster.Step[T]) Moment {
	moment := Moment{Note: step.Note, At: step.At, Tone: Neutral}
	switch step.Kind {
	case cluster.StepAsked:
		moment.Title = "Requested"
	case cluster.StepMade:
		moment.Title, moment.Tone = "Made", Good
	case cluster.StepApproved:
		moment.Title, moment.Tone = "Approved", Good
	case cluster.StepResized:
		moment.Title, moment.Tone = "Resized", Busy
	case cluster.StepEnded:
		moment.Title = "Ended early"
	case cluster.StepRejected:
		moment.Title, moment.Tone = "Rejected", Bad
	case cluster.StepCancelled:
		moment.Title = "Cancelled"
	}
	moment.Title += " by " + string(step.By)
	return moment
}

// PeriodMoments is what is left of a booking's timeline once its steps are told: its start and end, past or ahead.
func PeriodMoments(state cluster.BookingState, period cluster.Period, endedEarly bool) []Moment {
	begins := Moment{Title: "Began", Tone: Busy, At: period.From}
	ends := Moment{Title: "Ends", Tone: Neutral, At: period.Until, Ahead: true}
	switch state {
	case cluster.BookingAsked:
		return []Moment{{Title: "Techstaff decide", Tone: Neutral, Ahead: true}}
	case cluster.BookingUpcoming:
		begins.Title, begins.Ahead = "Begins", true
	case cluster.BookingActive:
	case cluster.BookingEnded:
		if ends.Title, ends.Ahead = "Ended", false; endedEarly {
			return []Moment{begins}
		}
	case cluster.BookingLapsed:
		return []Moment{{Title: "Its period passed with no decision", Tone: Neutral, At: period.Until}}
	default:
		return nil
	}
	return []Moment{begins, ends}
}

// InOrder puts moments oldest first, to the second, with those that are ahead last.
func InOrder(moments []Moment) []Moment {
	slices.SortStableFunc(moments, func(a, b Moment) int {
		if a.Ahead || b.Ahead {
			return cmp.Compare(If(a.Ahead, "ahead"), If(b.Ahead, "ahead"))
		}
		return cmp.Compare(a.At.Unix(), b.At.Unix())
	})
	return moments
}

// Suggestions turns names into a Field's.
func Suggestions[T ~string](names []T) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return texts
}
