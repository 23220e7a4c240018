package demo

import (
	"math"
	"math/rand/v2"
	"time"

	"allot/agent/protocol"
	"allot/cluster"
)

// run is one node's part of an attempt. Nothing is executed: how it goes is drawn when it starts.
type run struct {
	attempt cluster.AttemptID
	share   protocol.Share
	nodes   int // that the attempt has, or 0 on those that do not run its script
	habit   *habit
	dice    dice
	load

	started time.Time
	needs   time.Duration // to come to its own end
	limit   time.Duration
	cause   cluster.EndCause // of its own end
	code    int
	stopAt  time.Time // if it has been told to stop
	over    bool      // its outcome has been reported
}

const (
	// spell is how long a node's trouble, such as a stale mount, goes on failing the jobs that start there.
	spell = 6 * time.Hour
	// checkpointing is how long a preempted job takes to save its work.
	checkpointing = 25 * time.Second
	warmUp        = 20 * time.Second
)

func newRun(seed dice, launch *protocol.Launch, leads bool, now time.Time) *run {
	h, jobs := habitNamed(string(launch.Job.Name)), seed.named("job").with(int64(launch.Job.ID))
	r := &run{
		attempt: launch.Attempt, share: launch.Shares[0], habit: h, dice: jobs,
		started: now, limit: launch.TimeLimit.Duration(), cause: cluster.EndExited,
	}
	// One person's jobs of a kind are alike, which is what a suggested size builds on.
	random, own := jobs.stream(), 1+0.15*seed.named(h.name).named(string(launch.Job.User)).swing()
	vary := func(part, sigma float64) float64 { return min(around(random, part*own, sigma), 0.99) }
	r.load = load{vary(h.gpu, 0.12), vary(h.gpuMem, 0.15), vary(h.cpu, 0.15), vary(h.mem, 0.15)}
	switch {
	case !leads:
		r.needs = math.MaxInt64
		return r
	case h == visitors:
		r.needs = time.Duration(around(random, float64(time.Minute), 0.2))
	default:
		// After a preemption, it goes on from its checkpoint.
		r.needs = time.Duration(around(random, h.lasts, 0.55) * float64(min(r.limit, 7*day)) / float64(1+launch.Restarts))
		if random.Float64() < failureChance(seed, h, launch, now) {
			r.fail(random)
		}
	}
	r.nodes, r.needs = len(launch.Shares), max(r.needs, 3*time.Second).Truncate(time.Second)
	return r
}

// failureChance makes failures come together: on someone's bad day, in an array with a bug, and in a node's bad spell.
func failureChance(seed dice, h *habit, launch *protocol.Launch, now time.Time) float64 {
	during := func(what string, length time.Duration) float64 {
		return seed.named(what).with(now.Truncate(length).Unix()).unit()
	}
	switch task := launch.Job.Task; {
	case task != nil && seed.named("array").with(int64(task.Array)).unit() < 0.08:
		return 0.9
	case during(string(launch.Job.User), day) < 0.07, during(string(launch.Node()), spell) < 0.03:
		return 0.65
	}
	return h.fails
}

// fail ends most jobs within minutes, as a mistake in a script does, and some well into their work.
func (r *run) fail(random *rand.Rand) {
	r.code, r.needs = pick(random, []int{1, 1, 1, 1, 2, 127, 134}), time.Duration(random.Float64()*float64(min(r.needs, r.limit)))
	switch chance := random.Float64(); {
	case chance < 0.12:
		r.cause, r.code, r.mem = cluster.EndOutOfMemory, 137, 0.99
	case chance < 0.75:
		r.needs = min(r.needs, time.Duration(around(random, float64(time.Minute), 1.3)))
	}
}

// end returns when and why it ends, as things stand.
func (r *run) end() (at time.Time, cause cluster.EndCause, code int) {
	const terminated = 143
	at, cause, code = r.started.Add(r.needs), r.cause, r.code
	if r.nodes > 0 && r.limit < r.needs {
		at, cause, code = r.started.Add(r.limit), cluster.EndTimeLimit, terminated
	}
	if !r.stopAt.IsZero() && r.stopAt.Before(at) {
		return r.stopAt, cluster.EndKilled, terminated
	}
	return at, cause, code
}

func (r *run) endsAt() time.Time {
	at, _, _ := r.end()
	return at
}

func (r *run) stop(at time.Time) { r.stopAt = cluster.Earlier(r.stopAt, at) }

// loadAt has a job warm up, ripple, and pause its GPUs now and then to save or validate.
func (r *run) loadAt(now time.Time, slot int) load {
	age := now.Sub(r.started)
	warmth, noise := min(1, float64(age)/float64(warmUp)), r.dice.with(int64(slot)).with(now.Unix())
	period := float64(5*time.Minute) * (1 + 8*r.dice.unit())
	at := load{
		gpu: r.gpu * (1 + 0.06*noise.swing()), gpuMem: r.gpuMem,
		cpu: r.cpu * (1 + 0.08*noise.with(1).swing()), mem: r.mem * (0.8 + 0.2*min(1, float64(age)/(3*period))),
	}
	if _, phase := math.Modf(float64(age) / period); phase > 1-pausing {
		at.gpu *= whilePaused
	}
	return load{min(1, at.gpu*warmth), at.gpuMem * warmth, min(1, at.cpu*warmth), at.mem * warmth}
}

// The part of its time for which a job's GPUs pause, and the part of their load that is left then.
const pausing, whilePaused = 0.07, 0.3

// meanLoad is the mean of loadAt up to an instant, with the peaks of memory.
func (r *run) meanLoad(until time.Time) load {
	warmth := 1 - 0.5*float64(warmUp)/float64(max(until.Sub(r.started), warmUp))
	peak := r.loadAt(until, 0)
	return load{r.gpu * warmth * (1 - pausing*(1-whilePaused)), peak.gpuMem, r.cpu * warmth, peak.mem}
}
