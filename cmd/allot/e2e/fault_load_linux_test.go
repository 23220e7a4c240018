package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
)

// faultScript logs a run's start and end by the machine's uptime, and has the kernel lock each of its GPUs for as long as any of its processes lives.
const faultScript = `#!/bin/bash
note() { read -r uptime _ </proc/uptime; echo "$1 %s ${SLURM_ARRAY_TASK_ID:--1} $((SLURM_RESTART_COUNT + 1)) $uptime" >>job.log; }
note start
for gpu in ${CUDA_VISIBLE_DEVICES//,/ }; do
	exec {lock}>>"gpu-$SLURMD_NODENAME-$gpu"
	if flock -n $lock; then note gpu; else note clash; fi
done
%s
note end
exit %d
`

// faultJob is a job of the load, and what its client was told.
type faultJob struct {
	name                  string
	gpus, tasks, exitCode int
	wait                  string // a shell command
	options               []string

	id        cluster.JobID
	cancelled bool
}

func (j faultJob) script() string { return fmt.Sprintf(faultScript, j.name, j.wait, j.exitCode) }

// told is what the clients were told.
type told struct {
	jobs     []faultJob
	refused  []string // jobs of which the server said that nothing was done
	requests map[cluster.RequestID]cluster.RequestState
	hours    []float64 // that techstaff set, in turn
}

func (t told) decisions() int { return len(t.requests) + len(t.hours) }

const faultAllocation = "/allocations/physics/main"

// load is researchers who submit and cancel, a manager who asks for hardware, and techstaff who decide.
type load struct {
	home         string
	alice, staff *client.Client
	staffToken   string
	held         atomic.Int64
	stop         func()

	mu sync.Mutex
	is told
}

func startLoad(t *testing.T, s *site, url string) *load {
	l := &load{home: s.Home, alice: client.New(url, s.as("alice").Token), staff: client.New(url, s.Token), staffToken: s.Token}
	l.is.requests = map[cluster.RequestID]cluster.RequestState{}
	var clients sync.WaitGroup
	var stopping atomic.Bool
	l.stop = func() {
		stopping.Store(true)
		clients.Wait()
	}
	t.Cleanup(l.stop)
	type turn func(ctx context.Context, dice *rand.Rand, name string, number int)
	for i, take := range []turn{l.submitOne, l.submitOne, l.submitAndCancel, l.decideARequest, l.setHours} {
		clients.Go(func() {
			for n, dice := 1, dice(uint64(i+1)); !stopping.Load() && t.Context().Err() == nil; n++ {
				take(t.Context(), dice, fmt.Sprintf("c%d-%d", i, n), n)
				time.Sleep(time.Duration(dice.IntN(150)) * time.Millisecond)
			}
		})
	}
	return l
}

func (l *load) told() told {
	l.mu.Lock()
	defer l.mu.Unlock()
	return told{slices.Clone(l.is.jobs), slices.Clone(l.is.refused), maps.Clone(l.is.requests), slices.Clone(l.is.hours)}
}

func (l *load) note(change func(*told)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.is)
}

// submit sends a job as the command line does. If that gives up in doubt, the job is neither acknowledged nor refused.
func (l *load) submit(ctx context.Context, job faultJob) {
	options := append([]string{"-J", job.name, "-A", "physics", "-c1", "--mem=1G", "-o", "/dev/null"}, job.options...)
	if job.gpus > 0 {
		options = append(options, fmt.Sprint("--gpus-per-node=", job.gpus))
	}
	if job.tasks > 0 {
		options = append(options, fmt.Sprint("--array=1-", job.tasks))
	}
	submitted, err := l.alice.SubmitReliably(ctx, wire.Submission{
		Script: wire.Text(job.script()), WorkDir: wire.Text(l.home), Options: wire.Convert[wire.Text](options), Env: []wire.Text{"PATH=/usr/bin:/bin"},
	})
	l.note(func(t *told) {
		if job.id = submitted.ID; err == nil {
			t.jobs = append(t.jobs, job)
		} else if !strings.Contains(err.Error(), "may have been accepted") {
			t.refused = append(t.refused, job.name)
		}
	})
}

// awaitRoom keeps the queue short, so that a slow machine can empty it in the end. It does not wait for ever, nor for a server that is down.
func (l *load) awaitRoom(ctx context.Context) {
	for range 20 {
		waiting, _ := l.alice.Jobs(ctx, client.JobFilter{States: []cluster.JobState{cluster.Pending}})
		if len(waiting) < 15 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (l *load) submitOne(ctx context.Context, dice *rand.Rand, name string, _ int) {
	job := faultJob{name: name, gpus: []int{0, 1, 1, 2}[dice.IntN(4)], exitCode: dice.IntN(5), wait: fmt.Sprintf("sleep 0.%02d", dice.IntN(25))}
	if dice.IntN(8) == 0 {
		job.tasks = 3
	}
	l.awaitRoom(ctx)
	l.submit(ctx, job)
}

// submitAndCancel cancels a job while it waits, starts or runs. Only a cancel ends it within a test's patience.
func (l *load) submitAndCancel(ctx context.Context, dice *rand.Rand, name string, _ int) {
	pause := time.Duration(dice.IntN(400)) * time.Millisecond
	l.submit(ctx, faultJob{name: name, gpus: dice.IntN(2), wait: "sleep 300"})
	time.Sleep(pause)
	_ = client.Retry(ctx, patience, func() error { // the checks find what is left
		jobs, err := l.alice.Jobs(ctx, client.JobFilter{Name: name})
		if err != nil || len(jobs) == 0 {
			return err
		}
		if _, err = l.alice.Cancel(ctx, jobs[0].Ref); err == nil || isConflict(err) { // an earlier try may have got through
			l.note(func(t *told) {
				if i := slices.IndexFunc(t.jobs, func(job faultJob) bool { return job.name == name }); i >= 0 {
					t.jobs[i].cancelled = true
				}
			})
		}
		return err
	})
}

func isConflict(err error) bool {
	problem, ok := errors.AsType[*wire.Problem](err)
	return ok && problem.Status == http.StatusConflict
}

func (l *load) decideARequest(ctx context.Context, dice *rand.Rand, name string, _ int) {
	approve := dice.IntN(2) == 0
	request, err := l.alice.Propose(ctx, referenceProposal(name))
	if err == nil {
		err = l.decide(ctx, request.ID, approve)
	}
	if err != nil { // one may be left open, and a person can have only so many
		requests, _ := l.staff.Requests(ctx)
		for _, request := range requests {
			if request.State == cluster.RequestSubmitted {
				_ = l.decide(ctx, request.ID, false)
			}
		}
	}
	time.Sleep(100 * time.Millisecond)
}

func (l *load) decide(ctx context.Context, id cluster.RequestID, approve bool) (err error) {
	var decided wire.Request
	if approve {
		decided, err = l.staff.Approve(ctx, id, wire.RequestApproval{Version: 1})
	} else {
		decided, err = l.staff.Reject(ctx, id, "No room")
	}
	if err == nil {
		l.note(func(t *told) { t.requests[id] = decided.State })
	}
	return err
}

// setHours is a decision that the scheduler reads, and so goes through the queue's loop.
func (l *load) setHours(ctx context.Context, _ *rand.Rand, name string, number int) {
	hours := float64(10_000 + number)
	body := strings.NewReader(fmt.Sprintf(`{"hours": %g, "reason": %q}`, hours, name))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.staff.URL()+wire.Root+faultAllocation, body)
	if err != nil {
		panic(err)
	}
	request.Header.Set("Authorization", "Bearer "+l.staffToken)
	if response, err := http.DefaultClient.Do(request); err == nil {
		if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
			l.note(func(t *told) { t.hours = append(t.hours, hours) })
		}
	}
	time.Sleep(200 * time.Millisecond)
}
