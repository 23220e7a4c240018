// Package pages serves the portal to browsers: pages, their forms, their websockets and static files.
package pages

import (
	"bytes"
	"context"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"allot/cluster"
	"allot/cluster/site"
	"allot/handlers/sso"
	"allot/portal"
	"allot/static"
	"allot/views/kit"
	"allot/views/nodes"
	"allot/views/submit"
)

// Config is what the pages serve.
type Config struct {
	Portal *portal.Portal
	SSO    *sso.Provider // nil on a site without single sign-on
	// Base is the path that the portal is served under, such as "/hpc", or "". Request paths come without it.
	Base string
	// Origin is the public "https://host", or "" if that is whatever a request names.
	Origin  string
	Version string
	Log     *slog.Logger
	// DemoRoles lets anyone sign in as any of them. A real site has none.
	DemoRoles []kit.DemoRole
}

type server struct {
	Config
	audiences audiences
	pacer     pacer
}

// Register adds every page to e, and makes its errors outside /api/ pages too.
func Register(e *echo.Echo, c Config) {
	s := &server{Config: c, pacer: newPacer()}
	e.HTTPErrorHandler = s.errorHandler(e.HTTPErrorHandler)
	read := []string{http.MethodGet, http.MethodHead}
	e.Match(read, "/static/:version/*", serveStatic)
	e.Match(read, kit.SignInPath, s.signInForm)
	e.POST(kit.SignInPath, s.signIn)
	e.Match(read, portal.SignInLinkPath, s.linkForm)
	e.POST(portal.SignInLinkPath, s.signInByLink)
	e.POST(kit.SignOutPath, s.signOut)
	s.addProviderPages(e)
	if len(c.DemoRoles) > 0 {
		e.GET(kit.DemoPath+":role", s.lookAs)
	}

	get := func(path string, h handler) { e.Match(read, path, s.signedIn(h)) }
	post := func(path string, h handler) { e.POST(path, s.signedIn(h)) }
	get(kit.HomePath, s.home)
	get(kit.CountsPath, s.countsAlone)
	s.addNoticePages(get, post)
	get(kit.SubmitPath, s.submitForm)
	post(kit.SubmitPath, s.withFile(portal.SubmitJobs, portal.MaxScriptBytes, s.submit))
	post(submit.QuotePath, s.withFile(portal.SubmitJobs, portal.MaxScriptBytes, s.quote))

	get(kit.JobsPath, s.queue)
	get(kit.JobsPath+".csv", s.exportJobs)
	get(kit.JobsPath+"/:job", s.job)
	s.addFileRoutes(get)
	post(kit.JobsPath+"/:job/cancel", s.controlJob(c.Portal.Cancel))
	post(kit.JobsPath+"/:job/hold", s.controlJob(c.Portal.Hold))
	post(kit.JobsPath+"/:job/release", s.controlJob(c.Portal.Release))
	post(kit.JobsPath+"/:job/extend", s.extendJob)
	s.addControlRoutes(get, post)

	get(kit.NodesPath, s.clusterMap)
	get(kit.NodesPath+"/:node", s.node)
	get(kit.AddNodePath, s.addNodeForm)
	post(kit.AddNodePath, s.addNode)
	post(nodes.JoinTokenPath, s.addJoinToken)
	s.addOperationRoutes(get, post)
	s.addJupyterRoutes(get, post)

	s.addTemplateRoutes(get, post)
	s.addRequestRoutes(get, post)
	s.addTerminalRoutes(get, post)
	s.addGrantRoutes(get, post)
	s.addSilenceRoutes(get, post)
	s.addReservationRoutes(get, post)
	s.addOverrideRoutes(get, post)
	s.addRateRoutes(e)
	s.addStatementRoutes(get, post)
	s.addHardwareRoutes(get, post)
	s.addTransparencyRoutes(e)
	s.addWhatIfRoutes(get, post)
	s.addTelemetryRoutes(get, post)
	s.addAnalyticsRoutes(get, post)
	s.addEfficiencyRoutes(get, post)
	s.addImportRoutes(get, post)
	s.addMirrorRoutes(get, post)
	s.addWallRoutes(e, get, post)
	s.addHoursRoutes(get, post)
	s.addInboxRoutes(get, post)

	s.addAccessPages(get, post)
	s.addAccountPages(get, post)
	s.addPeoplePages(get, post)
	s.addSettingsRoutes(get, post)
	get(kit.SitePath, s.siteForm)
	post(kit.SitePath, s.withFile(portal.ChangeSettings, site.MaxFileBytes, s.applySite))
	get(kit.SitePath+".toml", s.exportSite)
}

// visit is a request, with who made it.
type visit struct {
	echo.Context
	actor portal.Actor
}

func (v visit) ctx() context.Context { return v.Request().Context() }

type handler func(visit) error

func (s *server) frame(ctx context.Context, actor portal.Actor) context.Context {
	return kit.WithFrame(ctx, kit.Frame{
		Base: s.Base, Assets: "/static/" + static.Version(), Sheets: static.Sheets(), Site: s.Portal.Settings(), Viewer: actor.User, Now: s.Portal.Now(),
		Offers:          s.offers(actor),
		SimulatedModels: s.Portal.SimulatedModels(),
		Alerts:          s.Portal.Alerts(actor), Engine: s.Portal.Engine(), Version: s.Version, DemoRoles: s.DemoRoles,
	})
}

func (s *server) render(v visit, status int, page kit.Page) error {
	page.Counts = s.counts(v.ctx(), v.actor)
	return s.renderFragment(v, status, kit.Document(page))
}

func (s *server) renderFragment(v visit, status int, component templ.Component) error {
	var html bytes.Buffer
	if err := component.Render(s.frame(v.ctx(), v.actor), &html); err != nil {
		return err
	}
	// The answer to a form may hold a secret. Other pages may stay in the browser's
	// history, so that going back to a form finds what was typed.
	caching := "private, no-cache"
	if v.Request().Method == http.MethodPost {
		caching = "no-store"
	}
	v.Response().Header().Set(echo.HeaderCacheControl, caching)
	return v.HTMLBlob(status, html.Bytes())
}

func (s *server) redirect(c echo.Context, path string) error {
	return c.Redirect(http.StatusSeeOther, s.Base+path)
}

// origin returns the scheme and host by which people reach the portal.
func (s *server) origin(c echo.Context) string {
	if s.Origin != "" {
		return s.Origin
	}
	return c.Scheme() + "://" + c.Request().Host
}

func serveStatic(c echo.Context) error {
	name := c.Param("*")
	if info, err := fs.Stat(static.Files, name); err != nil || info.IsDir() || c.Param("version") != static.Version() {
		return cluster.NotFoundf("there is no such file: reload the page that asked for it")
	}
	c.Response().Header().Set(echo.HeaderCacheControl, "public, max-age=31536000, immutable")
	http.ServeFileFS(c.Response(), c.Request(), static.Files, name)
	return nil
}
