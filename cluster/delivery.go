package cluster

import (
	"strconv"
	"time"
)

// Topics lists every topic.
var Topics = []Topic{TopicInbox, TopicDecision, TopicMembership, TopicQuota, TopicDates, TopicHardware, TopicJob, TopicIdle, TopicAnnouncement}

// NoticeID numbers a notice that one person was given.
type NoticeID int64

func (id NoticeID) String() string { return strconv.FormatInt(int64(id), 10) }

// GivenNotice is a notice in one person's list.
type GivenNotice struct {
	Notice
	ID     NoticeID
	At     time.Time
	ReadAt time.Time // zero while it is unread
}

// OnceLifetime is the least that a notice with a Once key is kept, since it must outlast the year that it is about.
const OnceLifetime = 400 * 24 * time.Hour

// Delivery is how a person hears of a topic, besides in the portal.
type Delivery string

// The deliveries.
const (
	MailAtOnce   Delivery = "mail"
	MailInDigest Delivery = "digest"
	PortalOnly   Delivery = "portal"
)

// Deliveries lists every delivery.
var Deliveries = []Delivery{MailAtOnce, MailInDigest, PortalOnly}

// Channel is a way by which notices leave the server.
type Channel string

// The channels.
const (
	ChannelMail    Channel = "mail"
	ChannelWebhook Channel = "webhook"
)

// WebhookFormat is the chat service that a webhook belongs to.
type WebhookFormat string

// The formats.
const (
	FormatSlack WebhookFormat = "slack"
	FormatTeams WebhookFormat = "teams"
)

// Webhook is where the site's events are posted. Its URL is a secret.
type Webhook struct {
	Format WebhookFormat
	URL    string
}

// OutgoingID numbers a mail or a post.
type OutgoingID int64

func (id OutgoingID) String() string { return strconv.FormatInt(int64(id), 10) }

// OutgoingState is where a mail or a post stands.
type OutgoingState string

// The states of a mail or a post.
const (
	OutgoingWaiting OutgoingState = "waiting"
	OutgoingSent    OutgoingState = "sent"
	OutgoingFailed  OutgoingState = "failed" // until techstaff retry or discard it
)

// Outgoing is one mail or one post. What it says does not change from one attempt to the next.
type Outgoing struct {
	ID      OutgoingID
	Channel Channel
	Token   string   // unique to it, even after a backup is restored
	User    UserName // empty for a post and for a test
	Address string   // where a test mail goes
	Digest  bool
	Notices []Notice
	More    int // notices that did not fit

	CreatedAt time.Time
	State     OutgoingState
	Attempts  int
	Problem   string    // why the last attempt failed
	QueuedAt  time.Time // its time to get through counts from here
	NextAt    time.Time // of the next attempt, while it waits
	EndedAt   time.Time
}

// Count counts the notices that the message stands for.
func (o Outgoing) Count() int { return len(o.Notices) + o.More }

// What the audit log records about delivery.
const (
	AuditWebhookChanged AuditAction = "webhook_changed"
	AuditOutboxChanged  AuditAction = "outbox_changed" // a test, a retry or a discard
)
