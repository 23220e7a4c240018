// Package demo makes up an institute. Its past goes through the portal's use cases and the scheduler on a virtual
// clock, and its simulated nodes then connect to an ordinary server as agents do.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/portal"
	"allot/queue"
	"allot/queue/sbatch"
	"allot/store"
	"allot/store/telemetry"
	"allot/views/kit"
)

// MaxDays is the length of the institute's past.
const MaxDays = 365

const day = 24 * time.Hour

// Options says what to make up. The same options give the same past.
type Options struct {
	Seed     uint64
	Days     int // with jobs, counted back from Now. The investors' stories always take the whole year
	Now      time.Time
	Version  string // that the nodes' agents report
	Progress io.Writer
}

// Institute is the simulated nodes and people of a site whose past has been written.
type Institute struct {
	machines []*machine
	workload *workload
	wallPath string
}

// Build writes the past into a new data folder.
func Build(ctx context.Context, dir string, options Options) (_ *Institute, err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(300)) // both cores have better things to do
	options.Now = options.Now.UTC().Truncate(time.Second)
	p := &past{
		Options: options, seed: dice(options.Seed),
		resolved: map[string]*sbatch.Resolved{}, waiting: map[cluster.JobID]cluster.UserName{}, batches: map[cluster.JobID]*cluster.Batch{},
	}
	p.setClock(options.Now.Add(-MaxDays * day))
	if p.store, err = store.Open(ctx, dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.store.Close()) }()
	quiet := slog.New(slog.DiscardHandler) // a failure comes back as an error
	if p.queue, err = queue.Start(p.store, hub.New(quiet), p.now, quiet); err != nil {
		return nil, err
	}
	defer p.queue.Close()
	p.Portal = portal.New(p.store, p.queue, p.now)
	defer p.Close()
	samples, err := telemetry.Open(ctx, dir, telemetry.DefaultMaxSize, func() time.Time { return options.Now })
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, samples.Close()) }()
	p.SetTelemetry(samples)

	p.recorder = startRecorder(p.Portal, p.firstJobAt(), options.Now)
	err = p.playScenes(ctx)
	if err = errors.Join(err, p.recorder.finish(p.now())); err != nil {
		return nil, err
	}
	return &p.Institute, p.MeasureEnded(ctx)
}

func (o Options) firstJobAt() time.Time { return o.Now.Add(-time.Duration(o.Days) * day) }

func (p *past) playScenes(ctx context.Context) error {
	err := p.found(ctx)
	if err != nil {
		return fmt.Errorf("cannot set up the demo's site: %w", err)
	}
	scenes := slices.Concat(p.investors(), p.holders(), p.upkeep(), p.everyday(), p.progress())
	slices.SortStableFunc(scenes, func(a, b scene) int { return cmp.Compare(b.daysAgo, a.daysAgo) })
	for _, s := range scenes {
		at := p.timeOf(s)
		if err = p.playUntil(ctx, at); err == nil {
			err = errors.Join(p.ReviewNodes(ctx), s.play(ctx))
		}
		if err != nil {
			return fmt.Errorf("cannot make up the demo's past at %s: %w", at, err)
		}
	}
	return nil
}

// scene is something that people do.
type scene struct {
	daysAgo float64
	play    func(context.Context) error
}

// timeOf puts a scene that is some whole days ago into that day's office hours.
func (p *past) timeOf(s scene) time.Time {
	if s.daysAgo < 2 {
		return p.Options.Now.Add(-time.Duration(s.daysAgo * float64(day))).Truncate(time.Second)
	}
	minutes := 9*60 + 7*60*p.seed.with(int64(s.daysAgo)).unit()
	return p.date(-int(s.daysAgo)).Start(p.Settings().Zone).Add(time.Duration(minutes) * time.Minute).UTC()
}

// date counts days from today.
func (p *past) date(days int) cluster.Date {
	return cluster.DateOf(p.Options.Now, p.Settings().Zone).Add(0, 0, days)
}

// progress ends with the present.
func (p *past) progress() (scenes []scene) {
	const every = 61
	for daysAgo := 0; daysAgo <= p.Days; daysAgo += every {
		scenes = append(scenes, scene{float64(daysAgo), func(context.Context) error {
			_, err := fmt.Fprintf(p.Progress, "  to %11s: %d nodes, %d runs of jobs\n", p.date(-daysAgo).Words(), len(p.machines), p.played)
			return err
		}})
	}
	return scenes
}

// Roles lists the ways to look at the institute.
func (i *Institute) Roles() []kit.DemoRole {
	return []kit.DemoRole{
		{Name: "researcher", Label: "Researcher", User: researcher, Path: kit.HomePath, About: "Submit a job, follow its output, and see why another one waits."},
		{Name: "investor", Label: "Investor", User: headOf("vision"), Path: kit.HomePath, About: "See what three H100 nodes gave your lab, report on the year, and ask for more."},
		{Name: "techstaff", Label: "Techstaff", User: techstaff, Path: kit.HomePath, About: "Decide on requests, commission a delivery, mend a GPU, and study the year."},
		{Name: "auditor", Label: "Auditor", User: "auditor", Path: kit.AuditPath, About: "Read every record, and change none."},
		{Name: "public", Label: "The public", Path: kit.TransparencyPath, About: "See who holds priority on what, without signing in."},
		{Name: "wall", Label: "Wall display", Path: i.wallPath, About: "See what a monitor in the corridor shows."},
	}
}

// NodeTokens lists what the simulated nodes connect with.
func (i *Institute) NodeTokens() (tokens []string) {
	for _, m := range i.machines {
		tokens = append(tokens, m.token)
	}
	return tokens
}
