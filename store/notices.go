package store

import (
	"math"
	"time"

	"allot/cluster"
)

// AddNotice tells a person something, in the transaction of the change that it is about.
// Unless they have been told before, it also enters the outbox, if they want it by mail.
func (t *Tx) AddNotice(user cluster.UserName, notice cluster.Notice, now time.Time) error {
	_, added, err := queryOne(&t.Reader, single[cluster.NoticeID],
		insertInto("notices", "user, topic, subject, body, path, once_key, created_at")+" ON CONFLICT DO NOTHING RETURNING id",
		user, notice.Topic, notice.Subject, notice.Body, notice.Path, orNull(&notice.Once), instant{&now})
	if !added {
		return err
	}
	choice, _, err := queryOne(&t.Reader, single[cluster.Delivery], "SELECT delivery FROM notice_choices WHERE user = ? AND topic = ?", user, notice.Topic)
	if err != nil || choice == cluster.PortalOnly {
		return err
	}
	return t.post(Bundle{Channel: cluster.ChannelMail, User: user, Digest: choice == cluster.MailInDigest}, notice, now)
}

// WasTold reports whether any of the people has had the notice with a Once key.
func (r *Reader) WasTold(people []cluster.UserName, once string) (bool, error) {
	_, found, err := queryOne(r, single[int], "SELECT 1 FROM notices WHERE user IN (SELECT value FROM json_each(?)) AND once_key = ?", asJSON(&people), once)
	return found, err
}

// NoticeFilter chooses a page of a person's notices.
type NoticeFilter struct {
	UnreadOnly bool
	After      cluster.NoticeID // the last of the page before
	Limit      int
}

// NoticesOf returns a page of a person's notices, newest first.
func (r *Reader) NoticesOf(user cluster.UserName, filter NoticeFilter) ([]cluster.GivenNotice, error) {
	query := "SELECT id, topic, subject, body, path, created_at, read_at FROM notices WHERE user = ? AND id < ?"
	if filter.UnreadOnly {
		query += " AND read_at IS NULL"
	}
	if filter.After == 0 {
		filter.After = math.MaxInt64
	}
	fields := func(n *cluster.GivenNotice) []any {
		return []any{&n.ID, &n.Topic, &n.Subject, &n.Body, &n.Path, instant{&n.At}, instant{&n.ReadAt}}
	}
	return queryAll(r, fields, query+" ORDER BY id DESC LIMIT ?", user, filter.After, filter.Limit)
}

// CountUnread counts the notices that a person has not read, up to a limit.
func (r *Reader) CountUnread(user cluster.UserName, limit int) (int, error) {
	n, _, err := queryOne(r, single[int], "SELECT count(*) FROM (SELECT 1 FROM notices WHERE user = ? AND read_at IS NULL LIMIT ?)", user, limit)
	return n, err
}

// MarkRead marks a batch of a person's notices from first to last as read, and reports whether there may be more.
func (t *Tx) MarkRead(user cluster.UserName, first, last cluster.NoticeID, now time.Time) (more bool, err error) {
	return t.inBatch("UPDATE notices SET read_at = ? WHERE id IN (SELECT id FROM notices WHERE user = ? AND read_at IS NULL AND id BETWEEN ? AND ? LIMIT ?)",
		instant{&now}, user, first, last)
}

// DropOldNotices drops a batch of the notices that have had their time, and reports whether there may be more.
func (t *Tx) DropOldNotices(now time.Time, kept time.Duration) (more bool, err error) {
	const drop = "DELETE FROM notices WHERE id IN (SELECT id FROM notices WHERE (once_key IS NULL) = ? AND created_at < ? LIMIT ?)"
	if more, err = t.inBatch(drop, true, instant{new(now.Add(-kept))}); more || err != nil {
		return more, err
	}
	return t.inBatch(drop, false, instant{new(now.Add(-max(kept, cluster.OnceLifetime)))})
}

// inBatch runs a statement whose last parameter limits its rows, so that it does not hold up the queue's loop.
func (t *Tx) inBatch(query string, args ...any) (full bool, err error) {
	const rows = 500
	changed, err := t.rowsChanged(query, append(args, rows)...)
	return changed == rows, err
}

func (t *Tx) rowsChanged(query string, args ...any) (int, error) {
	result, err := t.tx.Exec(query, args...)
	if err != nil {
		return 0, err
	}
	changed, err := result.RowsAffected()
	return int(changed), err
}

// NoticeChoices returns how a person hears of every topic.
func (r *Reader) NoticeChoices(user cluster.UserName) (map[cluster.Topic]cluster.Delivery, error) {
	type choice struct {
		topic    cluster.Topic
		delivery cluster.Delivery
	}
	stored, err := queryAll(r, func(c *choice) []any { return []any{&c.topic, &c.delivery} }, "SELECT topic, delivery FROM notice_choices WHERE user = ?", user)
	choices := map[cluster.Topic]cluster.Delivery{}
	for _, topic := range cluster.Topics {
		choices[topic] = cluster.MailAtOnce
	}
	for _, c := range stored {
		choices[c.topic] = c.delivery
	}
	return choices, err
}

// SaveNoticeChoice sets how a person hears of a topic from now on.
func (t *Tx) SaveNoticeChoice(user cluster.UserName, topic cluster.Topic, delivery cluster.Delivery) error {
	return t.exec(upsertInto("notice_choices", "user, topic, delivery", "delivery"), user, topic, delivery)
}

// EverSignedIn reports whether a person has ever opened the portal.
func (r *Reader) EverSignedIn(user cluster.UserName) (bool, error) {
	_, found, err := queryOne(r, single[int], "SELECT 1 FROM audit WHERE subject = ? AND action = ? LIMIT 1", "user "+user, cluster.AuditSignedIn)
	return found, err
}
