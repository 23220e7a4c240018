// Package handlers is allot's HTTP face: pages, the JSON API and the agents' websocket.
package handlers

import (
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"allot/agent/hub"
	"allot/cluster"
	"allot/handlers/api"
	"allot/handlers/gate"
	"allot/handlers/jobhost"
	"allot/handlers/pages"
	"allot/handlers/sso"
	"allot/portal"
	"allot/views/kit"
)

// Style attributes carry the widths of meters. With every other source closed, one can load nothing from elsewhere.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; " +
	"img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

const healthPath = "/healthz"

// Config is what the handlers serve.
type Config struct {
	Portal *portal.Portal
	Hub    *hub.Hub
	// Health says why jobs cannot be accepted now, in words that anyone may read.
	Health func() error
	// PublicURL is where users reach the site, such as https://example.edu/hpc, or nil if that is the listening address.
	PublicURL *url.URL
	// URL is PublicURL, or else the listening address.
	URL string
	// SSO is the provider that people sign in with, or nil.
	SSO     *sso.Provider
	Gate    gate.Config
	Version string
	Log     *slog.Logger
	Demo    Demo
}

// Demo is what a simulated site adds. A real one has the zero Demo.
type Demo struct {
	Roles []kit.DemoRole
	// NodeTokens are those of its simulated nodes. No other node is let in, since a real one would run the made-up jobs.
	NodeTokens []string
}

// New returns the handler of every route.
func New(c Config) (http.Handler, error) {
	var base, origin string
	if c.PublicURL != nil {
		base, origin = strings.TrimSuffix(c.PublicURL.Path, "/"), c.PublicURL.Scheme+"://"+c.PublicURL.Host
	}
	e, err := c.router(base, origin)
	if err != nil {
		return nil, err
	}
	jobs := jobhost.Config{Portal: c.Portal, PortalURL: c.URL, Log: c.Log}
	return gate.New(c.Gate).Handler(jobhost.Handler(jobs, secureHeaders(origin, stripBase(base, e)))), nil
}

func (c Config) router(base, origin string) (*echo.Echo, error) {
	crossOrigin := http.NewCrossOriginProtection()
	crossOrigin.AddInsecureBypassPattern("/api/") // it takes no cookies, so another site cannot act as the user there
	if origin != "" {
		if err := crossOrigin.AddTrustedOrigin(origin); err != nil {
			return nil, err
		}
	}
	e := echo.New()
	e.IPExtractor, e.SchemeExtractor = echo.ExtractIPDirect(), gate.Scheme // the gate has settled both
	portalPages := pages.Config{Portal: c.Portal, SSO: c.SSO, Base: base, Origin: origin, Version: c.Version, Log: c.Log, DemoRoles: c.Demo.Roles}
	e.Use(c.logRequest, c.guard(crossOrigin, portalPages))
	e.Match([]string{http.MethodGet, http.MethodHead}, healthPath, c.health)
	e.GET(metricsPath, c.metrics(c.Portal.Now()))
	e.GET(hub.Path, c.agent)
	e.POST(hub.EnrolPath, c.enrol)
	api.Register(e, api.Config{Portal: c.Portal, Base: base, Origin: origin, Version: c.Version, Log: c.Log})
	pages.Register(e, portalPages)
	return e, nil
}

// guard refuses a stranger who asks too often, and a change that another site's page asks for.
func (c Config) guard(crossOrigin *http.CrossOriginProtection, portalPages pages.Config) echo.MiddlewareFunc {
	known := func(r *http.Request) bool {
		if r.URL.Path == hub.Path {
			_, err := c.Portal.AuthenticateNode(r.Context(), bearer(r))
			return err == nil
		}
		if r.URL.Path == hub.EnrolPath {
			return c.Portal.CheckJoinToken(r.Context(), bearer(r)) == nil
		}
		if r.URL.Path == metricsPath {
			_, err := c.Portal.AuthenticateScraper(r.Context(), bearer(r))
			return err == nil
		}
		if strings.HasPrefix(r.URL.Path, "/api/") {
			_, err := c.Portal.AuthenticateToken(r.Context(), bearer(r))
			return err == nil
		}
		return portalPages.SignedIn(r)
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(request echo.Context) error {
			r := request.Request()
			// These two are answered from memory, and one page needs a dozen static files.
			if r.URL.Path != healthPath && !strings.HasPrefix(r.URL.Path, "/static/") {
				if err := gate.Knock(r, known); err != nil {
					return err
				}
			}
			if crossOrigin.Check(r) != nil {
				return cluster.Forbiddenf("nothing was changed, because this form came from another site: open the portal, and send it from there")
			}
			return next(request)
		}
	}
}

func bearer(r *http.Request) string {
	_, token, _ := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	return strings.TrimSpace(token)
}

func (c Config) health(request echo.Context) error {
	if err := c.Health(); err != nil {
		return request.String(http.StatusServiceUnavailable, err.Error()+"\n")
	}
	return request.String(http.StatusOK, "ok\n")
}

func (c Config) agent(request echo.Context) error {
	if len(c.Demo.Roles) > 0 && !slices.Contains(c.Demo.NodeTokens, bearer(request.Request())) {
		return request.String(http.StatusForbidden, "a demo takes no real nodes")
	}
	node, admitted, release, err := c.Portal.AdmitNode(request.Request().Context(), bearer(request.Request()))
	defer release()
	if cluster.KindOf(err) == cluster.KindUnauthenticated {
		return request.String(http.StatusUnauthorized, err.Error())
	}
	if err == nil {
		err = gate.Admit(request.Request(), gate.Caller{Node: node})
	}
	if err == nil {
		c.Hub.Serve(request.Response(), request.Request().WithContext(admitted), node)
	}
	return err
}

func secureHeaders(origin string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		if gate.Secure(r) || strings.HasPrefix(origin, "https:") {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}
		next.ServeHTTP(w, r)
	})
}

// stripBase takes the public path off requests that have it, since some proxies pass it on and some do not.
func stripBase(base string, next http.Handler) http.Handler {
	if base == "" {
		return next
	}
	stripped := http.StripPrefix(base, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == base:
			http.Redirect(w, r, base+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, base+"/"):
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
