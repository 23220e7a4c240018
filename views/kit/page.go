// Package kit is the portal's design system: the frame of a page, and the parts that pages share.
package kit

import (
	"context"
	"slices"
	"time"

	"github.com/a-h/templ"

	"allot/cluster"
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
	return slices.ContainsFunc(f.SimulatedModels, func(m cluster.GPUModelName) bool { return model == "" || m.Is(model) })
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
