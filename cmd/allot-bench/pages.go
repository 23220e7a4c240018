package main

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

type pageResult struct {
	Path   string   `json:"path"`
	Viewer string   `json:"viewer"`
	Median quantity `json:"median"`
	P99    quantity `json:"p99"`
}

// page is an address as one person sees it, and how long each load took.
type page struct {
	path, viewer string
	browser      http.Header
	times        []time.Duration
}

// timePages submits a job before each round, so that nothing is served from an unchanged queue.
func (b *bench) timePages(ctx context.Context, c *campus) ([]pageResult, error) {
	pages, err := c.findPages(ctx)
	if err != nil {
		return nil, err
	}
	b.notef("loading %d pages %d times each", len(pages), b.rounds)
	for round := range b.rounds {
		if _, err := c.submitWaiting(ctx, round); err != nil {
			return nil, err
		}
		for _, p := range pages {
			began := time.Now()
			got, err := fetch(ctx, http.MethodGet, c.url+p.path, p.browser, nil)
			if p.times = append(p.times, time.Since(began)); err != nil || got.status != http.StatusOK {
				return nil, cmp.Or(err, fmt.Errorf("%s answered %s with %d", p.path, p.viewer, got.status))
			}
		}
	}
	var results []pageResult
	for _, p := range pages {
		results = append(results, pageResult{p.path, p.viewer, inSeconds(percentile(p.times, 50)), inSeconds(percentile(p.times, 99))})
	}
	slices.SortStableFunc(results, func(a, b pageResult) int { return cmp.Compare(b.P99.Value, a.P99.Value) })
	return results, nil
}

// findPages follows links as techstaff, and as a researcher who manages the lab with a grant.
func (c *campus) findPages(ctx context.Context) (pages []*page, _ error) {
	waiting, err := c.submitWaiting(ctx, 0)
	if err != nil {
		return nil, err
	}
	// The first job is that researcher's, and runs. Theirs that waits goes first as an owner's, and the one before it is far down the queue.
	starts := []string{"/", "/jobs/1", "/jobs/" + waiting.String(), "/jobs/" + (waiting - 1).String()}
	for _, viewer := range []struct{ name, token string }{{"techstaff", c.token}, {"researcher", c.tokens[0]}} {
		browser, err := c.signIn(ctx, viewer.token)
		if err != nil {
			return nil, err
		}
		paths, err := crawl(ctx, c.url, browser, starts)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			pages = append(pages, &page{path: path, viewer: viewer.name, browser: browser})
		}
	}
	return pages, nil
}

var (
	linkPattern   = regexp.MustCompile(`<a [^>]*href="(/[^"#]*)`)
	digitsPattern = regexp.MustCompile(`\d+`)
	entryPattern  = regexp.MustCompile(`^(/settings/[^/]+|/templates/[^/]+)/[^/]+`)
)

// crawl returns the starts, and one page of each kind that can be reached from them.
func crawl(ctx context.Context, serverURL string, browser http.Header, starts []string) (paths []string, _ error) {
	found, seen := slices.Clone(starts), map[string]bool{}
	for _, start := range starts {
		seen[kindOf(start)] = true
	}
	for i := 0; i < len(found); i++ {
		got, err := fetch(ctx, http.MethodGet, serverURL+found[i], browser, nil)
		if err != nil || got.status >= http.StatusInternalServerError {
			return nil, cmp.Or(err, fmt.Errorf("%s answered %d", found[i], got.status))
		}
		if got.status != http.StatusOK || !strings.HasPrefix(got.header.Get("Content-Type"), "text/html") {
			continue
		}
		paths = append(paths, found[i])
		for _, link := range linkPattern.FindAllStringSubmatch(got.body, -1) {
			address := html.UnescapeString(link[1])
			if kind := kindOf(address); kind != "" && !seen[kind] {
				seen[kind], found = true, append(found, address)
			}
		}
	}
	return paths, nil
}

// kindOf is the same for addresses that differ only in whom or what they are about. It is empty for a download.
// Each filter of the list of jobs is a kind of its own, since that is the list which grows with the queue.
func kindOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || path.Ext(parsed.Path) != "" {
		return ""
	}
	kind := entryPattern.ReplaceAllString(parsed.Path, "$1/*")
	if query := parsed.Query(); kind == "/jobs" && len(query) == 1 {
		kind += "?" + strings.Join(slices.Collect(maps.Keys(query)), "") + query.Get("state")
	}
	return digitsPattern.ReplaceAllString(kind, "*")
}
