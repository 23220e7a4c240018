// Package portal holds the use cases. Each one authorizes, validates, changes
// and audits, so pages, the JSON API and the command line all behave alike.
package portal

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"allot/cluster"
	"allot/cluster/place"
	"allot/portal/outbox"
	"allot/queue/sim"
	"allot/store"
	"allot/store/telemetry"
)

// Backend runs jobs. Each call that changes something returns once the change is on disk and in Snapshot.
type Backend interface {
	Snapshot() *cluster.Snapshot
	// Changed returns a channel that is closed at the next change.
	Changed() <-chan struct{}

	Submit(ctx context.Context, submission cluster.Submission) (cluster.JobID, error)
	// Cancel, Hold and Extend write the audit entry in the transaction of the change.
	Cancel(ctx context.Context, ref cluster.JobRef, note string, entry cluster.AuditEntry) error
	Hold(ctx context.Context, ref cluster.JobRef, hold cluster.Hold, entry cluster.AuditEntry) error
	// Extend gives a running job a longer time limit, unless that would pass a guest limit or move a protected start.
	Extend(ctx context.Context, ref cluster.JobRef, limit cluster.Span, entry cluster.AuditEntry) error
	// Edit changes what a pending job or an array's pending tasks ask for, and Requeue runs a job again. They audit likewise.
	Edit(ctx context.Context, edit cluster.Edit, entry cluster.AuditEntry) error
	Requeue(ctx context.Context, asked cluster.Requeue, entry cluster.AuditEntry) error
	// Control cancels, holds or releases many jobs in one commit. It returns, for each in turn, nil or why it was left alone.
	Control(ctx context.Context, control cluster.Control) ([]error, error)
	// CheckExtension refuses a time limit that Extend could never give. It reports whether Extend would give it now.
	CheckExtension(ctx context.Context, ref cluster.JobRef, limit cluster.Span) (fitsNow bool, err error)
	// GiveUp takes those of some nodes that are still cut off as down, audits each, and returns them.
	GiveUp(ctx context.Context, nodes []cluster.NodeName, entryFor func(cluster.NodeName) cluster.AuditEntry) ([]cluster.NodeName, error)
	// Change runs edit alone against the site in force, then stores and enforces the site that it returns.
	Change(ctx context.Context, edit func(*store.Tx, *cluster.Site) (*cluster.Site, error)) error

	// Explain gives a waiting job's Wait with its Place and WaysOut. It changes nothing.
	Explain(ctx context.Context, ref cluster.JobRef) (cluster.Wait, error)
	// Forecast says what would become of each of some jobs, were it alone submitted now. It changes nothing.
	Forecast(ctx context.Context, user cluster.UserName, trials []cluster.Trial) ([]cluster.Prospect, error)
	// Saved reads the state that a simulation starts from: see Portal.EstimateStart.
	Saved(ctx context.Context) (sim.Saved, error)

	// FairShares gives where each account and user stands in fair share, in no order.
	FairShares(ctx context.Context) ([]cluster.FairShare, error)
	// Signal passes a signal on to the nodes of a running attempt. It changes nothing.
	Signal(ctx context.Context, attempt cluster.Attempt, signal cluster.Signal) error

	ReadLog(ctx context.Context, node cluster.NodeName, read cluster.LogRead) (cluster.LogChunk, error)
	// OpenStream joins the caller to something inside a running attempt. Ctx bounds only the opening; the caller closes the stream.
	OpenStream(ctx context.Context, node cluster.NodeName, attempt cluster.AttemptID, purpose cluster.StreamPurpose) (net.Conn, error)
	SearchLog(ctx context.Context, node cluster.NodeName, search cluster.LogSearch) (cluster.LogMatches, error)
	ListFolder(ctx context.Context, node cluster.NodeName, read cluster.FolderRead) (cluster.FolderPage, error)
	Sample(node cluster.NodeName) (cluster.NodeSample, bool)
}

// Portal is the use cases of one site.
type Portal struct {
	store   *store.Store
	backend Backend
	now     func() time.Time
	signInState
	mail      *outbox.Mail // nil if the site sends none
	services  Services
	retention cluster.Retention

	telemetry *telemetry.DB // nil if it could not be opened
	estimator *estimator
	books     statementBooks
	ended     *historyTable
	whatIfs   whatIfQueue
	importing importTurn
	mirror    Mirror // nil unless policy is carried into another scheduler
	adopting  historyAdoption
	idle      idleGPUs
	jupyter   jupyterState
	offer     memo[cluster.Node, offer]
	totals    memo[cluster.Snapshot, Totals]
	vacant    atomic.Pointer[place.Vacant]
}

// New returns the portal over a store and a back end.
func New(s *store.Store, backend Backend, now func() time.Time) *Portal {
	return &Portal{store: s, backend: backend, now: now, estimator: newEstimator(), ended: newHistoryTable(s), retention: cluster.DefaultRetention()}
}

// Now returns the portal's time.
func (p *Portal) Now() time.Time { return p.now() }

// Changed returns a channel that is closed when jobs, nodes, requests or the
// site next change. Take it before reading, so that no change is missed.
func (p *Portal) Changed() <-chan struct{} { return p.backend.Changed() }

// Settings returns the site's name, zone, policy and defaults.
func (p *Portal) Settings() cluster.Settings { return p.site().Settings }

// Engine says what the back end can do, and whether it answers.
func (p *Portal) Engine() cluster.Engine { return p.backend.Snapshot().Engine }

func (p *Portal) site() *cluster.Site { return p.backend.Snapshot().Site }

func (p *Portal) entry(actor Actor, action cluster.AuditAction, subject string) cluster.AuditEntry {
	return cluster.AuditEntry{At: p.now(), Actor: actor.Name, Action: action, Subject: subject}
}

// Close ends the portal's background work. Call it before the back end and the store are closed.
func (p *Portal) Close() {
	p.whatIfs.stop()
	p.adopting.stop()
}
