// Package api serves the JSON API and its OpenAPI document. Every route calls a use case of the portal.
package api

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"allot/handlers/api/wire"
	"allot/handlers/gate"
	"allot/portal"
)

// Config is what the API needs.
type Config struct {
	Portal *portal.Portal
	// Base is the path that a proxy serves allot under, such as "/hpc". Requests arrive without it.
	Base string
	// Origin is the public "https://host", if one is configured.
	Origin  string
	Version string
	Log     *slog.Logger
}

type server struct {
	Config
	huma huma.API
}

// huma takes these settings as package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.DefaultArrayNullable = false
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		return requestProblem(nil, status, message, causes...)
	}
	huma.NewErrorWithContext = requestProblem
})

// Register adds everything under /api/ to e.
func Register(e *echo.Echo, c Config) {
	configureHuma()
	s := &server{Config: c}
	e.HTTPErrorHandler = s.errorHandler(e.HTTPErrorHandler)
	s.huma = humaecho.NewV4(e, humaConfig(c))
	s.huma.UseMiddleware(s.guardOperation)
	s.addSubmitRoutes()
	s.addJobRoutes()
	s.addEditRoutes()
	s.addControlRoutes()
	s.addOutputRoutes()
	s.addTemplateRoutes()
	s.addFileRoutes()
	s.addNodeRoutes()
	s.addJupyterRoutes()
	s.addRecordRoutes()
	s.addTerminalRoutes()
	s.addAccountRoutes()
	s.addRequestRoutes()
	s.addGrantRoutes()
	s.addSilenceRoutes()
	s.addReservationRoutes()
	s.addOverrideRoutes()
	s.addRateRoutes()
	s.addStatementRoutes()
	s.addHardwareRoutes()
	s.addTransparencyRoutes()
	s.addWhatIfRoutes()
	s.addTelemetryRoutes()
	s.addAnalyticsRoutes()
	s.addEfficiencyRoutes()
	s.addImportRoutes()
	s.addMirrorRoutes()
	s.addWallRoutes()
	s.addNoticeRoutes()
	s.addOutboxRoutes()
	s.addHoursRoutes()
	s.addInboxRoutes()
	s.addSiteRoutes()
	s.addCredentialRoutes()
	s.addLoginRoutes(e)
	s.addSettingsRoutes()
	s.addUpkeepRoutes()

	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(s.huma.OpenAPI()) })
	e.GET(wire.Root+documentPath, func(c echo.Context) error {
		data, err := document()
		if err != nil {
			return s.refuse(c, err)
		}
		return c.JSONBlob(http.StatusOK, data)
	})
	for _, path := range []string{"/api", "/api/*"} {
		e.RouteNotFound(path, s.unknownRoute)
	}
}

const documentPath = "/openapi.json"

func humaConfig(c Config) huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[wire.Text](), reflect.TypeFor[textSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[wire.JobName](), reflect.TypeFor[string]())
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info:     &huma.Info{Title: "allot", Version: c.Version, Description: "Jobs, nodes, requests and grants of a shared GPU cluster."},
			Servers:  []*huma.Server{{URL: cmp.Or(c.Origin+c.Base, "/")}},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats:                      map[string]huma.Format{echo.MIMEApplicationJSON: jsonFormat(), "json": jsonFormat()},
		RejectUnknownQueryParameters: true,
	}
}

// reply is a response that is a JSON body alone.
type reply[T any] struct{ Body T }

// created is a response that names a new resource.
type created[T any] struct {
	Location string `header:"Location"`
	Body     T
}

func (s *server) location(path string) string { return s.Base + wire.Root + path }

func get(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary}
}

func post(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, OperationID: id, Summary: summary}
}

func create(path, id, summary string) huma.Operation {
	op := post(path, id, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

// route adds an operation whose handler is given who is asking, and whose errors become problems.
func route[In, Out any](s *server, op huma.Operation, handle func(context.Context, portal.Actor, *In) (*Out, error)) {
	op.Path = wire.Root + op.Path
	op.BodyReadTimeout = -1 // the gate times bodies
	op.MaxBodyBytes = cmp.Or(op.MaxBodyBytes, gate.OrdinaryBodyBytes)
	// decodeBody checks the shape in the one pass that reads it, and the portal checks the values.
	op.SkipValidateBody = true
	huma.Register(s.huma, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, actorOf(ctx), in)
		if err != nil {
			return nil, s.problemOf(ctx, op.OperationID, err)
		}
		return out, nil
	})
}

// each converts a list. The result is never nil, so it is never written as null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
