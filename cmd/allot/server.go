package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"allot/agent/hub"
	"allot/cluster"
	"allot/handlers"
	"allot/handlers/gate"
	"allot/handlers/sso"
	"allot/portal"
	"allot/portal/outbox"
	"allot/queue/slurm"
	"allot/queue/slurm/policy"
	"allot/store"
	"allot/store/telemetry"
)

const (
	defaultListen  = "127.0.0.1:8420"
	defaultDataDir = "allot-data"
)

// serverOptions says how the server runs.
type serverOptions struct {
	dataDir   string
	listen    string
	publicURL *url.URL
	jobHosts  portal.JobHosts
	tls       *tls.Config
	oidc      *sso.Config
	mail      *outbox.Mail
	proxies   gate.Proxies
	slurm     *slurm.Options // nil for allot's own scheduler
	limits    gate.Limits    // zero for the defaults

	telemetrySize cluster.Size      // zero for the default
	retention     cluster.Retention // likewise
}

// server is the wired parts of a site, listening but not yet serving.
type server struct {
	serverOptions
	log      *slog.Logger
	store    *store.Store
	hub      *hub.Hub
	queue    backend
	portal   *portal.Portal
	listener net.Listener
	// ready is set once jobs can run: `allot up` has no node until its own agent connects.
	ready atomic.Bool
	demo  handlers.Demo

	// These are set in front of Slurm alone.
	reconciler *policy.Reconciler
	follow     []func(context.Context)
}

// withServer opens a site, hands it to use, and closes it.
func withServer(ctx context.Context, options serverOptions, use func(*server) error) (err error) {
	collectSooner()
	s := &server{serverOptions: options, log: newLog()}
	if s.store, err = store.Open(ctx, options.dataDir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()

	if s.listener, err = net.Listen("tcp", options.listen); err != nil {
		return fmt.Errorf("cannot listen on %s (%w): choose another address", options.listen, err)
	}
	defer s.listener.Close()

	s.hub = hub.New(s.log)
	closeBackend, err := s.openBackend()
	if err != nil {
		return err
	}
	defer closeBackend()
	defer s.hub.Close()

	s.portal = portal.New(s.store, s.queue, serverClock)
	defer s.portal.Close()
	s.portal.SetJobHosts(s.jobHosts)
	if s.reconciler != nil {
		s.portal.SetMirror(s.reconciler.Mirror(s.queue))
	}
	s.portal.SetRetention(cmp.Or(s.retention, cluster.DefaultRetention()))
	defer s.openTelemetry(ctx)()
	s.hub.SetDrainListener(func(node cluster.NodeName, outcome cluster.Outcome) error {
		return s.portal.DrainForScript(ctx, node, outcome)
	})
	s.hub.SetGPUListener(func(node cluster.NodeName, hardware cluster.Hardware, events []cluster.GPUEvent) error {
		return s.portal.RecordGPUEvents(ctx, node, hardware, events)
	})
	sender, err := s.portal.StartDelivery(ctx, outbox.Options{Mail: s.mail, URL: s.url(), SingleSignOn: s.oidc != nil, Log: s.log})
	if err != nil {
		return fmt.Errorf("cannot start the outbox: %w", err)
	}
	defer sender.Close()
	s.portal.SetServices(portal.Services{SignInProvider: s.oidc != nil, Mail: s.mail != nil})
	defer s.watchReminders(ctx)()
	return use(s)
}

// openTelemetry only logs a failure, since jobs run without samples.
func (s *server) openTelemetry(ctx context.Context) (closeIt func()) {
	db, err := telemetry.Open(ctx, s.dataDir, cmp.Or(s.telemetrySize, telemetry.DefaultMaxSize), time.Now)
	if err != nil {
		s.log.Error("no samples will be kept; jobs are not affected. To start afresh, stop the server and delete telemetry.db", "error", err)
		return func() {}
	}
	s.portal.SetTelemetry(db)
	return func() {
		if err := db.Close(); err != nil {
			s.log.Error("the last samples were lost", "error", err)
		}
	}
}

// serve answers requests until ctx ends.
func (s *server) serve(ctx context.Context) error {
	for _, warning := range s.networkWarnings(s.listener.Addr().(*net.TCPAddr)) {
		s.log.Warn(warning)
	}
	handler, err := handlers.New(handlers.Config{
		Portal: s.portal, Hub: s.hub, Health: s.health, PublicURL: s.publicURL, URL: s.url(), Version: version, Log: s.log, Demo: s.demo,
		SSO:  s.signInProvider(),
		Gate: gate.Config{Limits: cmp.Or(s.limits, gate.DefaultLimits()), Proxies: s.proxies, Now: serverClock},
	})
	if err != nil {
		return err
	}
	defer s.keepWayIn(ctx)()
	defer s.followBackend(ctx)()
	web := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerPatience,
		MaxHeaderBytes:    maxHeaderBytes,
		IdleTimeout:       idlePatience,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	listener := s.listener
	if s.tls != nil {
		listener = tls.NewListener(listener, s.tls)
	}
	return s.serveGracefully(ctx, web, listener)
}

func (s *server) health() error {
	if !s.ready.Load() {
		return errors.New("starting")
	}
	return s.queue.Health()
}

// url returns where users reach the site.
func (s *server) url() string {
	if s.publicURL != nil {
		return strings.TrimSuffix(s.publicURL.String(), "/")
	}
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.tls != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}
