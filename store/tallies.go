package store

import (
	"cmp"
	"time"

	"allot/cluster"
)

// Tallies is the counts that a monitor watches. Each is read from an index.
type Tallies struct {
	Ended                           map[cluster.JobState]int // attempts, lately
	OpenIncidents, UnknownJobs      int
	MessagesWaiting, MessagesFailed int
	OldestMessage, LastBackup       time.Time // zero if there is none
}

// Tallies counts the attempts that ended after a time, and the rest as it is now.
func (r *Reader) Tallies(since time.Time) (t Tallies, err error) {
	type count struct {
		state cluster.JobState
		n     int
	}
	counts, endedErr := queryAll(r, func(c *count) []any { return []any{&c.state, &c.n} },
		"SELECT state, count(*) FROM attempts INDEXED BY attempts_ended WHERE ended_at > ? GROUP BY state", instant{&since})
	t.Ended = map[cluster.JobState]int{}
	for _, c := range counts {
		t.Ended[c.state] = c.n
	}
	t.LastBackup, err = r.LastBackup()
	countErr := r.tx.QueryRow(`SELECT
		(SELECT count(*) FROM incidents WHERE state = 'open'), (SELECT count(*) FROM unknown_jobs WHERE ended_at IS NULL),
		(SELECT count(*) FROM outbox_messages WHERE state = 'failed'), count(*), min(queued_at) FROM outbox_messages WHERE state = 'waiting'`).
		Scan(&t.OpenIncidents, &t.UnknownJobs, &t.MessagesFailed, &t.MessagesWaiting, instant{&t.OldestMessage})
	return t, cmp.Or(endedErr, err, countErr)
}
