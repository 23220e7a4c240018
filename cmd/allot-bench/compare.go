package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// submitters is how many commands run at once.
	submitters = 8
	// shortJob adds one byte to a file, as proof that it ran, and ran once.
	shortJob = "echo >>done"
	// stampJob writes when its first command ran.
	stampJob = "date +%s%N >stamp.new && mv stamp.new stamp"
)

// scheduler is allot or Slurm. Both get the same command lines, one process for each.
type scheduler struct {
	folder
	prefix []string // what comes before "sbatch"
}

func (s scheduler) sbatch(ctx context.Context, command string, options ...string) error {
	_, err := s.run(ctx, slices.Concat(s.prefix, []string{"sbatch", "--parsable", "-o", "/dev/null", "-t", "60"}, options, []string{"--wrap", command})...)
	return err
}

func (s scheduler) drain(ctx context.Context) error {
	return await(ctx, "the queue to empty", 50*time.Millisecond, func() (bool, error) {
		jobs, err := s.run(ctx, slices.Concat(s.prefix, []string{"squeue", "-h", "-o", "%A"})...)
		return jobs == "", err
	})
}

// timeToStart is from just before sbatch is run to the first command of the job's script.
func (s scheduler) timeToStart(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if err := s.sbatch(ctx, stampJob); err != nil {
		return 0, err
	}
	var stamp []byte
	err := await(ctx, "a job to start", 20*time.Millisecond, func() (_ bool, err error) {
		if stamp, err = os.ReadFile(s.file("stamp")); errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return 0, err
	}
	started, err := strconv.ParseInt(strings.TrimSpace(string(stamp)), 10, 64)
	return time.Unix(0, started).Sub(began), errors.Join(err, os.Remove(s.file("stamp")), s.drain(ctx))
}

func (s scheduler) medianTimeToStart(ctx context.Context, samples int) (_ time.Duration, err error) {
	times := make([]time.Duration, samples)
	for i := range times {
		if err := pause(ctx, rand.N(time.Second)); err != nil { // not to fall into step with Slurm's one-second loop
			return 0, err
		}
		if times[i], err = s.timeToStart(ctx); err != nil {
			return 0, err
		}
	}
	return percentile(times, 50), nil
}

func (b *bench) latency(ctx context.Context) error {
	var allot time.Duration
	err := b.withAllot(ctx, func(s scheduler, _ *server) (err error) {
		allot, err = s.medianTimeToStart(ctx, b.samples)
		return err
	})
	if err != nil {
		return err
	}
	var slurm slurmResult
	err = b.withEachSlurm(ctx, func(s scheduler, p profile) error {
		took, err := s.medianTimeToStart(ctx, b.samples)
		slurm.consider(took, p)
		return err
	})
	if err == nil {
		b.report.compare(fmt.Sprintf("Submit to start, median of %s", number(b.samples)), 20, allot, slurm, 0, inSeconds)
	}
	return err
}

// timeShortJobs lasts from before the first is submitted until all have run and the queue is empty.
func (s scheduler) timeShortJobs(ctx context.Context, count int, asArray bool) (time.Duration, error) {
	if err := os.RemoveAll(s.file("done")); err != nil {
		return 0, err
	}
	commands, options := count, []string(nil)
	if asArray {
		commands, options = 1, []string{"--array=1-" + strconv.Itoa(count)}
	}
	began := time.Now()
	if err := inParallel(ctx, commands, submitters, func(int) error { return s.sbatch(ctx, shortJob, options...) }); err != nil {
		return 0, err
	}
	// Asking the scheduler would slow it, so the file is watched first. A job that failed shows as a file that has stopped growing.
	ran, grewAt := 0, time.Now()
	look := func() (bool, error) {
		proof, err := os.ReadFile(s.file("done"))
		if errors.Is(err, fs.ErrNotExist) { // the first job makes it
			err = nil
		}
		if len(proof) > ran {
			ran, grewAt = len(proof), time.Now()
		}
		return ran >= count || time.Since(grewAt) > time.Minute, err
	}
	if err := errors.Join(await(ctx, "the jobs to run", 10*time.Millisecond, look), s.drain(ctx)); err != nil {
		return 0, err
	}
	took := time.Since(began)
	if _, err := look(); err != nil || ran != count {
		return 0, errors.Join(err, fmt.Errorf("%d jobs were submitted, and %d ran", count, ran))
	}
	return took, nil
}

// shortJobs is the time that they took, submitted both ways.
type shortJobs struct{ singly, asArray time.Duration }

func (s scheduler) timeBothWays(ctx context.Context, count int) (took shortJobs, err error) {
	if took.singly, err = s.timeShortJobs(ctx, count, false); err == nil {
		took.asArray, err = s.timeShortJobs(ctx, count, true)
	}
	return took, err
}

// timeBareScripts starts the same script with no scheduler at all.
func timeBareScripts(ctx context.Context, count int) (took time.Duration, _ error) {
	err := inFolder(func(f folder) (err error) {
		if err := os.WriteFile(f.file("job.sh"), []byte("#!/bin/sh\n"+shortJob+"\n"), 0o755); err != nil {
			return err
		}
		took, err = timed(func() error {
			return inParallel(ctx, count, submitters, func(int) error {
				_, err := f.run(ctx, f.file("job.sh"))
				return err
			})
		})
		return err
	})
	return took, err
}

func (b *bench) throughput(ctx context.Context) error {
	count := b.full.jobs
	bare, err := timeBareScripts(ctx, count)
	if err != nil {
		return err
	}
	var allot shortJobs
	err = b.atBothScales(func(at scale) (figures []figure, _ error) {
		err := b.withAllot(ctx, func(s scheduler, server *server) (err error) {
			if allot, err = s.timeBothWays(ctx, at.jobs); err != nil {
				return err
			}
			memory, err := server.peakMemory()
			figures = []figure{
				{measure: number(at.jobs) + " short jobs, a command each", value: inSeconds(allot.singly)},
				{measure: number(at.jobs) + " short jobs, as an array", value: inSeconds(allot.asArray)},
				{measure: "The server's peak memory over both", value: quantity{memory, bytesUnit}},
			}
			return err
		})
		return figures, err
	})
	if err != nil {
		return err
	}
	var singly, asArray slurmResult
	err = b.withEachSlurm(ctx, func(s scheduler, p profile) error {
		took, err := s.timeBothWays(ctx, count)
		singly.consider(took.singly, p)
		asArray.consider(took.asArray, p)
		return err
	})
	if err == nil {
		rate := func(took time.Duration) quantity { return quantity{float64(count) / took.Seconds(), perSecondUnit} }
		b.report.compare(number(count)+" short jobs, a command each", 4, allot.singly, singly, bare, rate)
		b.report.compare(number(count)+" short jobs, as an array", 6, allot.asArray, asArray, bare, rate)
	}
	return err
}
