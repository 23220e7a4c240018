// Command allot-bench measures allot beside a real Slurm, and alone at the size of a large site.
// It prints the tables of docs/performance.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is one run: its settings, and what it has measured so far.
type bench struct {
	allot, slurmUp string
	allProfiles    bool
	jsonFile       string
	tests          []test

	samples, rounds, changes int
	full                     scale

	progress io.Writer
	report   report
}

// scale is the sizes that are also tried at a tenth.
type scale struct{ jobs, pending, busyNodes, nodes, people int }

func (s scale) tenth() scale {
	for _, size := range []*int{&s.jobs, &s.pending, &s.busyNodes, &s.nodes, &s.people} {
		*size = max(1, *size/10)
	}
	return s
}

type test struct {
	name string
	run  func(*bench, context.Context) error
}

func allTests() []test {
	return []test{{"latency", (*bench).latency}, {"throughput", (*bench).throughput}, {"queue", (*bench).queue}, {"dashboards", (*bench).dashboards}}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "allot-bench:", err)
		os.Exit(1)
	}
}

// run prints what was measured even if a later test fails. A missed target is a result, and no failure.
func run(ctx context.Context, args []string, out, progress io.Writer) error {
	b, err := parse(args, progress)
	if err != nil {
		return err
	}
	if b.report.Machine, err = b.describeMachine(ctx); err != nil {
		return err
	}
	for _, t := range b.tests {
		began := time.Now()
		if err = t.run(b, ctx); err != nil {
			err = fmt.Errorf("%s: %w", t.name, err)
			break
		}
		b.notef("%s took %.0f s", t.name, time.Since(began).Seconds())
	}
	b.report.writeMarkdown(out)
	if b.jsonFile == "" {
		return err
	}
	text, jsonErr := json.MarshalIndent(b.report, "", "  ")
	return errors.Join(err, jsonErr, os.WriteFile(b.jsonFile, append(text, '\n'), 0o644))
}

func parse(args []string, progress io.Writer) (_ *bench, err error) {
	b := &bench{progress: progress}
	flags := flag.NewFlagSet("allot-bench", flag.ContinueOnError)
	flags.SetOutput(progress)
	flags.StringVar(&b.allot, "allot", "bin/allot", "the `binary` to measure")
	flags.StringVar(&b.slurmUp, "slurm-up", "../shared/slurm/slurm-up", "the `script` that starts a Slurm, which takes root; if empty, allot is measured alone")
	flags.BoolVar(&b.allProfiles, "all-profiles", false, "try each of Slurm's profiles and take its best result, which adds about half an hour")
	flags.StringVar(&b.jsonFile, "json", "", "also write the results, with every page's, to this `file`")
	names := flags.String("tests", "latency,throughput,queue,dashboards", "the `tests` to run")
	sizes := map[string]*int{}
	size := func(into *int, name string, value int, usage string) {
		flags.IntVar(into, name, value, usage)
		sizes[name] = into
	}
	size(&b.samples, "samples", 50, "latency: the `number` of jobs to time")
	size(&b.full.jobs, "jobs", 1000, "throughput: the `number` of short jobs")
	size(&b.full.pending, "pending", 100_000, "queue: the `number` of waiting jobs")
	size(&b.rounds, "rounds", 100, "queue: the `number` of times to load each page")
	size(&b.full.busyNodes, "busy-nodes", 100, "queue: the `number` of simulated agents")
	size(&b.full.nodes, "nodes", 1000, "dashboards: the `number` of simulated agents")
	size(&b.full.people, "people", 1000, "queue and dashboards: the `number` of researchers, each with a dashboard")
	size(&b.changes, "changes", 50, "dashboards: the `number` of changes to time")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("%q is no flag: choose tests with --tests", flags.Arg(0))
	}
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if *sizes[name] < 1 {
			return nil, fmt.Errorf("--%s must be at least 1", name)
		}
	}
	if b.tests, err = chooseTests(*names); err != nil {
		return nil, err
	}
	return b, b.findPrograms()
}

func chooseTests(names string) (chosen []test, _ error) {
	all := allTests()
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(names), ",", " ")) {
		i := slices.IndexFunc(all, func(t test) bool { return t.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no test %q: there are latency, throughput, queue and dashboards", name)
		}
		chosen = append(chosen, all[i])
	}
	if len(chosen) == 0 {
		return nil, errors.New("--tests names no test")
	}
	return chosen, nil
}

// findPrograms makes their paths absolute, since each test runs in a folder of its own.
func (b *bench) findPrograms() (err error) {
	if b.allot, err = existing(b.allot); err != nil {
		return fmt.Errorf("%w: run `make build`, or name the binary with --allot", err)
	}
	if !slices.ContainsFunc(b.tests, func(t test) bool { return t.name == "latency" || t.name == "throughput" }) {
		b.slurmUp = ""
	}
	if b.slurmUp == "" {
		return nil
	}
	if b.slurmUp, err = existing(b.slurmUp); err != nil {
		return fmt.Errorf("%w: name the script with --slurm-up, or give --slurm-up= to measure allot alone", err)
	}
	return nil
}

func existing(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (b *bench) notef(format string, args ...any) { fmt.Fprintf(b.progress, format+"\n", args...) }
