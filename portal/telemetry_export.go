package portal

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/cluster/analytics"
	"allot/cluster/metrics"
	"allot/store"
	"allot/store/telemetry"
)

// mostOwnersKept bounds the memory of an export, however many attempts it meets.
const mostOwnersKept = 50_000

// SamplesAsked chooses samples to export. Without a step, it is the finest that is kept for the whole period.
type SamplesAsked struct {
	analytics.Asked
	Job, Node, Step string
}

// Sample is one subject during one step, with the attempt that it was or that held it, if any.
type Sample struct {
	Node cluster.NodeName
	metrics.Subject
	metrics.Point
	Owner     store.AttemptOwner
	Simulated bool // the node's GPUs are not real
}

// sampleExport is a download under way.
type sampleExport struct {
	portal *Portal
	scope  analytics.Scope
	window telemetry.Window
	nodes  []cluster.NodeName  // nil for all
	only   []cluster.AttemptID // nil for all
	owners map[cluster.AttemptID]store.AttemptOwner
}

// ExportSamples returns samples in parts, roughly in order of time. Those that are no job's are for the site's overseers.
func (p *Portal) ExportSamples(ctx context.Context, actor Actor, asked SamplesAsked) (iter.Seq2[[]Sample, error], error) {
	e := &sampleExport{portal: p, owners: map[cluster.AttemptID]store.AttemptOwner{}}
	var err error
	if e.scope, err = p.AnalyticsScope(actor, asked.Asked); err != nil {
		return nil, err
	}
	if p.telemetry == nil {
		return nil, ErrNoTelemetry
	}
	e.scope.Period = p.upToNow(e.scope.Period)
	if err := e.narrowToJob(ctx, actor, strings.TrimSpace(asked.Job)); err != nil {
		return nil, cluster.BlameField(err, "job")
	}
	if node := cluster.NodeName(strings.TrimSpace(asked.Node)); node != "" {
		if _, known := p.site().Nodes[node]; !known {
			return nil, cluster.NotFoundf("there is no node %q", node).InField("node")
		}
		e.nodes = []cluster.NodeName{node}
	}
	if text := strings.ToLower(strings.TrimSpace(asked.Step)); text == "" {
		e.window, err = p.telemetry.Window(e.scope.Period, 0)
	} else {
		step, _ := time.ParseDuration(text) // WindowAt refuses the zero of an unreadable one, and says which there are
		e.window, err = p.telemetry.WindowAt(e.scope.Period, step)
	}
	return func(yield func([]Sample, error) bool) { e.run(ctx, yield) }, err
}

func (e *sampleExport) narrowToJob(ctx context.Context, actor Actor, job string) error {
	if job == "" {
		return nil
	}
	ref, err := cluster.ParseJobRef(job)
	if err != nil {
		return err
	}
	view, err := e.portal.Job(ctx, actor, ref)
	if err != nil {
		return err
	}
	last, err := e.portal.chartedAttempt(actor, view, 0)
	if err != nil {
		return err
	}
	for _, attempt := range view.Attempts {
		e.only, e.nodes = append(e.only, attempt.ID), append(e.nodes, attempt.Nodes()...)
	}
	slices.SortFunc(e.nodes, cluster.CompareNodes)
	e.nodes = slices.Compact(e.nodes)
	e.scope.From = cluster.Later(e.scope.From, view.Attempts[0].StartedAt)
	e.scope.Until = slices.MinFunc([]time.Time{e.scope.Until, runOf(last, e.portal.now()).Until}, time.Time.Compare)
	return nil
}

var errReaderLeft = errors.New("the reader wants no more")

func (e *sampleExport) run(ctx context.Context, yield func([]Sample, error) bool) {
	s := e.scope
	unowned := s.Sees == nil && s.IncludesThisSite() && s.Partition == "" && s.Account == "" && s.User == ""
	wanted := func(subject metrics.Subject) bool {
		return (unowned || subject.Attempt != 0) && (e.only == nil || slices.Contains(e.only, subject.Attempt))
	}
	err := e.portal.telemetry.EachBlock(e.window, e.nodes, wanted, func(node cluster.NodeName, tracks metrics.Tracks) error {
		if err := cmp.Or(ctx.Err(), e.findOwners(ctx, tracks)); err != nil {
			return err
		}
		if samples := e.samplesOf(node, tracks); samples != nil && !yield(samples, nil) {
			return errReaderLeft
		}
		return nil
	})
	if err != nil && !errors.Is(err, errReaderLeft) {
		yield(nil, err)
	}
}

func (e *sampleExport) findOwners(ctx context.Context, tracks metrics.Tracks) error {
	if len(e.owners) > mostOwnersKept {
		clear(e.owners)
	}
	var missing []cluster.AttemptID
	for subject := range tracks {
		if _, known := e.owners[subject.Attempt]; !known {
			missing, e.owners[subject.Attempt] = append(missing, subject.Attempt), store.AttemptOwner{}
		}
	}
	if missing == nil {
		return nil
	}
	found, err := store.Read(ctx, e.portal.store, func(r *store.Reader) ([]store.AttemptOwner, error) { return r.AttemptOwners(missing) })
	for _, owner := range found {
		e.owners[owner.ID] = owner
	}
	return err
}

func (e *sampleExport) samplesOf(node cluster.NodeName, tracks metrics.Tracks) (samples []Sample) {
	load, present := e.portal.backend.Snapshot().Load(node)
	simulated := present && load.Hardware.Simulated()
	for _, subject := range tracks.Subjects() {
		owner := e.owners[subject.Attempt]
		if subject.Attempt != 0 && !e.scope.Covers(analytics.Owner{Partition: owner.Partition, Account: owner.Account, User: owner.User}) {
			continue
		}
		for _, point := range tracks[subject] {
			samples = append(samples, Sample{node, subject, point, owner, simulated})
		}
	}
	slices.SortStableFunc(samples, func(a, b Sample) int { return cmp.Compare(a.Start, b.Start) })
	return samples
}
