package kit

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/a-h/templ"
)

// Users' text is escaped, so it cannot hold this.
const partMarker = "<!--part-->"

// Parts is the live parts of a page as they were rendered at one moment.
type Parts []*part

type part struct {
	id    string
	html  string // with partMarker in place of each inner part
	inner Parts
}

type partsKey struct{}

// Part marks its child, one element with the given id, as kept current over the page's websocket.
// Parts nest, and a change within an inner one sends that one alone.
func Part(id string) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		children := templ.GetChildren(ctx)
		ctx = templ.ClearChildren(ctx)
		siblings, capturing := ctx.Value(partsKey{}).(*Parts)
		if !capturing {
			return children.Render(ctx, w)
		}
		p := &part{id: id}
		var html strings.Builder
		if err := children.Render(context.WithValue(ctx, partsKey{}, &p.inner), &html); err != nil {
			return err
		}
		p.html, *siblings = html.String(), append(*siblings, p)
		_, err := io.WriteString(w, partMarker)
		return err
	})
}

// Capture renders a component and keeps only its parts.
func Capture(ctx context.Context, component templ.Component) (Parts, error) {
	var parts Parts
	err := component.Render(context.WithValue(ctx, partsKey{}, &parts), io.Discard)
	return parts, err
}

func capturing(ctx context.Context) bool { return ctx.Value(partsKey{}) != nil }

// ChangedSince returns the HTML of the smallest parts that differ from an earlier capture.
func (parts Parts) ChangedSince(earlier Parts) []string {
	var changed []string
	for i, p := range parts {
		if i < len(earlier) && p.sameOutline(earlier[i]) {
			changed = append(changed, p.inner.ChangedSince(earlier[i].inner)...)
			continue
		}
		var html strings.Builder
		p.writeWhole(&html)
		changed = append(changed, html.String())
	}
	return changed
}

// Replace returns a capture with some newer parts in place of those with their ids, and whether that changed it.
func (parts Parts) Replace(newer Parts) (_ Parts, changed bool) {
	for i, p := range parts {
		replacement := p
		if at := slices.IndexFunc(newer, func(n *part) bool { return n.id == p.id }); at >= 0 {
			if len(newer[at:at+1].ChangedSince(parts[i:])) > 0 {
				replacement = newer[at]
			}
		} else if inner, differs := p.inner.Replace(newer); differs {
			replacement = &part{p.id, p.html, inner}
		}
		if replacement == p {
			continue
		}
		if !changed {
			parts, changed = slices.Clone(parts), true
		}
		parts[i] = replacement
	}
	return parts, changed
}

func (p *part) sameOutline(other *part) bool {
	if p.html != other.html {
		return false
	}
	for i, inner := range p.inner {
		if inner.id != other.inner[i].id {
			return false
		}
	}
	return true
}

func (p *part) writeWhole(html *strings.Builder) {
	rest := p.html
	for _, inner := range p.inner {
		var before string
		before, rest, _ = strings.Cut(rest, partMarker)
		html.WriteString(before)
		inner.writeWhole(html)
	}
	html.WriteString(rest)
}
