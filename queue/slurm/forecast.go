package slurm

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/queue/slurm/handover"
)

const (
	// forecastLife is how long Slurm's answer is given out again, since a preview is asked for as a script is typed.
	forecastLife = 15 * time.Second
	// soon is the furthest start that counts as now.
	soon = 5 * time.Second
)

// forecaster asks Slurm about one job at a time: each question holds up its scheduler.
type forecaster struct {
	forecasting chan struct{} // its holder may use recent
	recent      map[string]datedProspect
}

type datedProspect struct {
	cluster.Prospect
	made time.Time
}

func newForecaster() forecaster {
	return forecaster{make(chan struct{}, 1), map[string]datedProspect{}}
}

var wouldStart = cluster.Pattern(`to start at (\d+)`)

// Forecast asks `sbatch --test-only` about the job itself. It does not ask about the alternatives to it, which are many.
func (b *Backend) Forecast(ctx context.Context, user cluster.UserName, trials []cluster.Trial) ([]cluster.Prospect, error) {
	prospects := slices.Repeat([]cluster.Prospect{{Kind: cluster.StartUnknown, Reason: "Slurm gives no estimate."}}, len(trials))
	if len(trials) != 1 || !trials[0].FindGap || b.Snapshot().Engine.Outage.Cause != "" {
		return prospects, nil
	}
	flags, err := b.flagsFor(user, trials[0].Spec, cluster.Batch{})
	if err != nil {
		return []cluster.Prospect{{Refusal: err}}, nil
	}
	select {
	case b.forecasting <- struct{}{}:
		defer func() { <-b.forecasting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	maps.DeleteFunc(b.recent, func(_ string, old datedProspect) bool { return b.clock().Sub(old.made) >= forecastLife })
	flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "--parsable" || strings.HasPrefix(flag, "--job-name=") })
	key := string(user) + " " + strings.Join(flags, " ")
	if known, found := b.recent[key]; found {
		return []cluster.Prospect{known.Prospect}, nil
	}
	said, err := b.handOver(ctx, user, handover.Job{Flags: handover.Words(append(flags, "--test-only")), Script: []byte("#!/bin/sh\n"), WorkDir: "/"})
	prospect := prospectOf(said, err, b.clock())
	if cluster.KindOf(err) != cluster.KindUnavailable {
		b.recent[key] = datedProspect{prospect, b.clock()}
	}
	return []cluster.Prospect{prospect}, nil
}

// prospectOf takes a refusal as one of the job only if it is about its owner. Slurm's test also fails for a job that would wait.
func prospectOf(said string, err error, now time.Time) cluster.Prospect {
	match := wouldStart().FindStringSubmatch(said)
	switch {
	case cluster.KindOf(err) == cluster.KindForbidden, err != nil && strings.Contains(err.Error(), "Invalid "):
		return cluster.Prospect{Refusal: err}
	case cluster.KindOf(err) == cluster.KindInvalid:
		return cluster.Prospect{Kind: cluster.StartUnknown, Reason: strings.Replace(err.Error(), "Slurm refuses the job", "Slurm could not start it now", 1) + "."}
	case match == nil:
		return cluster.Prospect{Kind: cluster.StartUnknown, Reason: "Slurm gives no estimate."}
	case instant(match[1]).Sub(now) < soon:
		return cluster.Prospect{Kind: cluster.StartNow, Start: now}
	}
	return cluster.Prospect{Kind: cluster.StartRough, Start: instant(match[1])}
}
