package sched_test

import (
	"testing"
	"time"

	"allot/cluster"
)

func TestAnAttemptLastsAsLongAsItRanWhateverTheClocksSay(t *testing.T) {
	const ran, launch = 10 * time.Minute, time.Second
	for name, c := range map[string]struct{ server, node, want time.Duration }{
		"the clocks agree":      {0, 0, ran + launch},
		"the node's is behind":  {0, -time.Hour, ran},
		"the node's is ahead":   {0, time.Hour, ran + launch},
		"the server's set back": {-time.Hour, 0, ran},
		"both are set back":     {-time.Hour, -time.Hour, ran},
		"both gain ten seconds": {10 * time.Second, 10 * time.Second, ran},
		"both are set forward":  {time.Hour, time.Hour, ran},
	} {
		for _, hosts := range [][]string{{"n1"}, {"n1", "n2"}} {
			r := newRig(t, siteOf(hosts...))
			a := r.attempt(r.submit(onNodes(len(hosts))))
			end := a.StartedAt.Add(launch + ran)
			for _, share := range a.Shares {
				r.s.FinishShare(end.Add(c.server), share.Node, cluster.Outcome{Attempt: a.ID, Cause: cluster.EndExited, ExitCode: new(0), EndedAt: end.Add(c.node), Ran: ran})
			}
			if got := r.s.TakeChanges().Attempts[0]; got.State != cluster.Completed || got.EndedAt.Sub(got.StartedAt) != c.want {
				t.Errorf("%s, on %v: it is %s after %s, want %s", name, hosts, got.State, got.EndedAt.Sub(got.StartedAt), c.want)
			}
		}
	}
}

func TestAnAttemptThatNeverReachedItsNodeCostsNothing(t *testing.T) {
	r := newRig(t, siteOf("n1"))
	job := r.submit()
	r.disconnect("n1")
	r.pass(minute)
	r.cancel(job)
	r.step()
	r.connect("n1", r.declared("n1"))
	r.expect(cluster.Cancelled, job)
	r.equal(r.attempt(job).Elapsed(r.now), time.Duration(0))
}
