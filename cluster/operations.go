package cluster

import (
	"strings"
	"time"
)

// TopicAnnouncement is what techstaff write to the people whom some trouble affects.
const TopicAnnouncement Topic = "announcement"

// Measure is something that techstaff have put in force until they lift it. The zero Measure is none.
type Measure struct {
	Text string    `json:"text"` // the reason, or a banner's words
	By   UserName  `json:"by"`
	At   time.Time `json:"at"`
}

// InForce reports whether there is a measure.
func (m Measure) InForce() bool { return m.Text != "" }

// Sentence returns the text with a full stop, unless it has its own end.
func (m Measure) Sentence() string {
	if strings.TrimRight(m.Text, ".!?") != m.Text {
		return m.Text
	}
	return m.Text + "."
}

// Suspension keeps a person's jobs from starting, and refuses their new ones.
type Suspension struct {
	Measure
	User    UserName `json:"user"`
	Requeue bool     `json:"requeue"` // their running jobs are stopped too
}

// Operations is the measures in force. No site file holds them, so applying one neither takes nor lifts any.
type Operations struct {
	Pause     Measure                 `json:"pause,omitzero"`
	Banner    Measure                 `json:"banner,omitzero"`
	Suspended map[UserName]Suspension `json:"suspended,omitempty"`
}

// CheckSubmitter refuses a person who is suspended.
func (o *Operations) CheckSubmitter(user UserName) error {
	if suspension := o.Suspended[user]; suspension.InForce() {
		return Forbiddenf("techstaff have suspended you, so you cannot submit jobs: %s", suspension.Text)
	}
	return nil
}

// AlertKind is what an Alert is about.
type AlertKind string

// The kinds of alert.
const (
	AlertBanner    AlertKind = "banner"
	AlertPause     AlertKind = "pause"
	AlertSuspended AlertKind = "suspended"
	AlertOutage    AlertKind = "outage"
)

// Alert is a measure, in words for someone whom it concerns.
type Alert struct {
	Kind AlertKind `json:"kind" enum:"banner,pause,suspended,outage"`
	Text string    `json:"text"`
}

// AlertsFor returns what a person should know wherever they look. A stranger, who has no name, is told the banner alone.
func (o *Operations) AlertsFor(user UserName) (alerts []Alert) {
	if o.Banner.InForce() {
		alerts = append(alerts, Alert{AlertBanner, o.Banner.Text})
	}
	if o.Pause.InForce() && user != "" {
		alerts = append(alerts, Alert{AlertPause, o.PauseWords() + " Running jobs carry on, and new ones wait."})
	}
	if suspension := o.Suspended[user]; suspension.InForce() {
		alerts = append(alerts, Alert{AlertSuspended, "Techstaff have suspended you: " + suspension.Sentence() + " Your jobs do not start, and you cannot submit new ones."})
	}
	return alerts
}

// PauseWords says why no job starts.
func (o *Operations) PauseWords() string {
	return "Techstaff have paused scheduling: " + o.Pause.Sentence()
}
