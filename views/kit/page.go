// Package kit is the portal's design system: the frame of a page, and the parts that pages share.
package kit

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/a-h/templ"

	"allot/cluster"
	"allot/portal"
)

// Frame is what every component may need to know about the visit that it renders for.
type Frame struct {
	Base    string   // the path that the portal is served under, or ""
	Assets  string   // the path of the static files, below Base
	Sheets  []string // the style sheets among them, in order
	Site    cluster.Settings
	Viewer  cluster.User // zero for a stranger
	Offers  Offers
	Now     time.Time
	Alerts  []cluster.Alert
	Engine  cluster.Engine
	Version string // the server's

	SimulatedModels []cluster.GPUModelName
	DemoRoles       []DemoRole // empty unless the whole site is simulated
}

// MaySimulate reports whether a job that asks for a GPU model, or for any if it is empty, could get simulated ones.
func (f *Frame) MaySimulate(model cluster.GPUModelName) bool {
	return slices.ContainsFunc(f.SimulatedModels, func(m cluster.GPUModelName) bool { return model == "" || model == m || model == m.Family() })
}

type frameKey struct{}

// WithFrame returns a context to render components in.
func WithFrame(ctx context.Context, frame Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, &frame)
}

// FrameOf returns the frame that WithFrame set.
func FrameOf(ctx context.Context) *Frame { return ctx.Value(frameKey{}).(*Frame) }

// Page is one screen of the portal.
type Page struct {
	Title   string
	Section string // the path of the navigation link that it belongs under
	Counts  Counts
	Notices []Notice
	Body    templ.Component
	// Live is the path whose websocket keeps the page's Parts current, if it has any.
	Live string
	// Readings is set while the page shows figures that change without an event.
	Readings bool
}

// FullTitle returns the text of the browser's tab.
func (p Page) FullTitle(ctx context.Context) string { return p.Title + " · " + FrameOf(ctx).Site.Name }

// Notice is a message at the top of a page, about what the reader has just done.
type Notice struct {
	Tone Tone
	Text string
}

// Tone is the meaning that a colour carries.
type Tone string

// The tones.
const (
	Neutral Tone = "tone-neutral"
	Busy    Tone = "tone-busy"
	Good    Tone = "tone-good"
	Warn    Tone = "tone-warn"
	Bad     Tone = "tone-bad"
)

// Link is a named path in the portal.
type Link struct{ Label, Path string }

// The paths of the portal's areas.
const (
	HomePath         = "/"
	SubmitPath       = "/submit"
	TemplatesPath    = "/templates"
	NewTemplatePath  = "/templates/new"
	JupyterPath      = "/jupyter"
	JobsPath         = "/jobs"
	ShellPath        = "/shell"
	NodesPath        = "/nodes"
	AddNodePath      = "/add-node"
	RequestsPath     = "/requests"
	NewRequestPath   = "/requests/new"
	GrantsPath       = "/grants"
	CataloguePath    = "/catalogue"
	ReservationsPath = "/reservations"
	OverridesPath    = "/overrides"
	RatesPath        = "/rates"
	TransparencyPath = "/transparency"
	HardwarePath     = "/hardware"
	AnalyticsPath    = "/analytics"
	EfficiencyPath   = "/efficiency"
	WallsPath        = "/walls"
	ImportsPath      = "/imports"
	MirrorPath       = portal.MirrorPath
	AccessPath       = "/access"
	PeoplePath       = "/people"
	SitePath         = "/site"
	FacilitiesPath   = "/facilities"
	AllocationsPath  = "/allocations"
	InboxPath        = "/inbox"
	ThreadsPath      = "/threads"
	NoticesPath      = "/notifications"
	SettingsPath     = "/settings"
	AuditPath        = "/audit"
	SignInPath       = "/sign-in"
	SignOutPath      = "/sign-out"
)

// JobPath returns the path of a job's page.
func JobPath(ref cluster.JobRef) string { return JobsPath + "/" + ref.String() }

// TemplatePath returns the path of a template's page.
func TemplatePath(ref cluster.TemplateRef) string { return TemplatesPath + "/" + ref.String() }

// TerminalPath returns the path of a terminal in a job.
func TerminalPath(ref cluster.JobRef) string { return JobPath(ref) + "/terminal" }

// NodePath returns the path of a node's page.
func NodePath(name cluster.NodeName) string { return NodesPath + "/" + url.PathEscape(string(name)) }

// RequestPath returns the path of a request's page.
func RequestPath(id cluster.RequestID) string { return RequestsPath + "/" + id.String() }

// AccountPath returns the path of a facility's or a repo's page.
func AccountPath(account cluster.Account) string { return FacilitiesPath + "/" + string(account) }

// PersonPath returns the path of a person's page.
func PersonPath(name cluster.UserName) string { return PeoplePath + "/" + string(name) }

// GrantPath returns the path of a grant's page.
func GrantPath(name cluster.GrantName) string { return GrantsPath + "/" + string(name) }

// StatementPath returns the path of a grant's statement.
func StatementPath(name cluster.GrantName) string { return GrantPath(name) + "/statement" }

// WithQuery adds names and values, given in turn, to a path. Empty values are left out.
func WithQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// URL returns the address of a path in the portal, as the browser must ask for it.
func URL(ctx context.Context, path string) string { return FrameOf(ctx).Base + path }

func asset(ctx context.Context, name string) string { return URL(ctx, FrameOf(ctx).Assets+"/"+name) }

// Asset returns the address of a static file, for a page that alone loads it.
func Asset(ctx context.Context, name string) string { return asset(ctx, name) }
