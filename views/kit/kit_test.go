package kit

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"

	"allot/cluster"
)

func region(id string, children ...templ.Component) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		return Region(id).Render(templ.WithChildren(ctx, templ.Join(children...)), w)
	})
}

func capture(t *testing.T, now time.Time, page templ.Component) Parts {
	t.Helper()
	parts, err := Capture(WithFrame(t.Context(), Frame{Site: cluster.NewSite().Settings, Now: now}), page)
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestOnlyTheSmallestChangedPartsAreSent(t *testing.T) {
	start := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	list := func(rows ...string) templ.Component {
		children := []templ.Component{Since(start)}
		for _, row := range rows {
			id, text, _ := strings.Cut(row, "=")
			children = append(children, region(id, Message(text)))
		}
		return templ.Join(Message("not live"), region("list", children...))
	}
	before := capture(t, start, list("a=one", "b=two"))
	for name, c := range map[string]struct {
		page     templ.Component
		ids      []string
		contains string
	}{
		"time passes":           {list("a=one", "b=two"), nil, ""},
		"a row changes":         {list("a=one", "b=three"), []string{"b"}, "Three"},
		"a row arrives":         {list("c=new", "a=one", "b=two"), []string{"list"}, "Two"},
		"rows change places":    {list("b=two", "a=one"), []string{"list"}, "One"},
		"text is like a marker": {list("a=" + partMarker), []string{"list"}, "&lt;!--part--&gt;"},
	} {
		changed := capture(t, start.Add(time.Hour), c.page).ChangedSince(before)
		var ids []string
		for _, html := range changed {
			ids = append(ids, strings.Split(html, `"`)[1])
		}
		if all := strings.Join(changed, ""); !slices.Equal(ids, c.ids) || !strings.Contains(all, c.contains) || strings.Contains(all, partMarker) {
			t.Errorf("%s: sent %q", name, changed)
		}
	}
}

func TestAPartIsReplacedInACopy(t *testing.T) {
	page := func(text string) Parts {
		return capture(t, time.Time{}, region("page", region("a", Message("same")), region("b", Message(text))))
	}
	before, newer := page("old"), capture(t, time.Time{}, region("b", Message("new")))
	after, changed := before.Replace(newer)
	if !changed || after.ChangedSince(page("new")) != nil || before.ChangedSince(page("old")) != nil {
		t.Errorf("changed %v: %q became %q", changed, before.ChangedSince(nil), after.ChangedSince(nil))
	}
	for _, other := range []Parts{newer, nil, capture(t, time.Time{}, region("elsewhere", Message("new")))} {
		if _, changed := after.Replace(other); changed {
			t.Errorf("%q changed the page", other.ChangedSince(nil))
		}
	}
}

func TestSentencesKeepNamesAsTheyAre(t *testing.T) {
	for message, want := range map[string]string{
		"give it a title": "Give it a title.", "h01 is taken": "h01 is taken.", "--mem: too much": "--mem: too much.", "Done.": "Done.", "": "",
	} {
		if got := Sentence(message); got != want {
			t.Errorf("Sentence(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestAFamilyOfSimulatedGPUsIsSimulated(t *testing.T) {
	frame := Frame{SimulatedModels: []cluster.GPUModelName{"h100-80gb"}}
	for model, want := range map[cluster.GPUModelName]bool{"": true, "h100": true, "h100-80gb": true, "h100-94gb": false, "a100": false} {
		if frame.MaySimulate(model) != want {
			t.Errorf("%q: want %v", model, want)
		}
	}
}

func TestBytesRoundsToTheNearest(t *testing.T) {
	for n, want := range map[int64]string{1: "1 byte", 2000: "2 KiB", 3_040_000: "2.9 MiB", 4 << 20: "4 MiB", 3 << 29: "1.5 GiB"} {
		if got := Bytes(n); got != want {
			t.Errorf("%d bytes are %q, want %q", n, got, want)
		}
	}
}

func TestAPageFollowsItselfOrElseTheCounts(t *testing.T) {
	frame := Frame{Site: cluster.NewSite().Settings, Now: time.UnixMilli(7), Viewer: cluster.User{Name: "ada"}}
	for live, want := range map[string]string{
		"":      `<body data-now="7" data-counts="/counts">`,
		"/jobs": `<body data-now="7" data-live="/jobs">`,
	} {
		var html strings.Builder
		if err := Document(Page{Live: live, Body: Message("text")}).Render(WithFrame(t.Context(), frame), &html); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(html.String(), want) {
			t.Errorf("want %s in %s", want, html.String())
		}
	}
}
