package kit

import (
	"context"
	"net/url"

	"allot/cluster"
	"allot/portal"
)

// The paths of the portal's areas.
const (
	HomePath         = "/"
	SubmitPath       = "/submit"
	TemplatesPath    = "/templates"
	NewTemplatePath  = "/templates/new"
	JupyterPath      = "/jupyter"
	JobsPath         = portal.JobsPath
	ShellPath        = "/shell"
	NodesPath        = portal.NodesPath
	AddNodePath      = "/add-node"
	RequestsPath     = portal.RequestsPath
	NewRequestPath   = "/requests/new"
	GrantsPath       = portal.GrantsPath
	CataloguePath    = "/catalogue"
	ReservationsPath = portal.ReservationsPath
	OverridesPath    = portal.OverridesPath
	RatesPath        = "/rates"
	TransparencyPath = "/transparency"
	HardwarePath     = portal.HardwarePath
	AnalyticsPath    = "/analytics"
	EfficiencyPath   = "/efficiency"
	WallsPath        = "/walls"
	ImportsPath      = "/imports"
	MirrorPath       = portal.MirrorPath
	AccessPath       = "/access"
	PeoplePath       = portal.PeoplePath
	SitePath         = "/site"
	FacilitiesPath   = portal.FacilitiesPath
	AllocationsPath  = portal.AllocationsPath
	InboxPath        = "/inbox"
	ThreadsPath      = portal.ThreadsPath
	NoticesPath      = "/notifications"
	SettingsPath     = "/settings"
	AuditPath        = "/audit"
	SignInPath       = "/sign-in"
	SignOutPath      = "/sign-out"
)

// JobPath returns the path of a job's page.
func JobPath(ref cluster.JobRef) string { return portal.JobPath(ref) }

// TemplatePath returns the path of a template's page.
func TemplatePath(ref cluster.TemplateRef) string { return TemplatesPath + "/" + ref.String() }

// TerminalPath returns the path of a terminal in a job.
func TerminalPath(ref cluster.JobRef) string { return JobPath(ref) + "/terminal" }

// NodePath returns the path of a node's page.
func NodePath(name cluster.NodeName) string { return portal.NodePath(name) }

// RequestPath returns the path of a request's page.
func RequestPath(id cluster.RequestID) string { return portal.RequestPath(id) }

// AccountPath returns the path of a facility's or a repo's page.
func AccountPath(account cluster.Account) string { return portal.AccountPath(account) }

// PersonPath returns the path of a person's page.
func PersonPath(name cluster.UserName) string { return portal.PersonPath(name) }

// GrantPath returns the path of a grant's page.
func GrantPath(name cluster.GrantName) string { return portal.GrantPath(name) }

// StatementPath returns the path of a grant's statement.
func StatementPath(name cluster.GrantName) string { return GrantPath(name) + "/statement" }

// ReservationPath returns the path of a reservation's page.
func ReservationPath(name cluster.ReservationName) string { return portal.ReservationPath(name) }

// OverridePath returns the path of an emergency override's page.
func OverridePath(name cluster.OverrideName) string { return portal.OverridePath(name) }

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

// Asset returns the address of a static file.
func Asset(ctx context.Context, name string) string { return URL(ctx, FrameOf(ctx).Assets+"/"+name) }
