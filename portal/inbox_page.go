package portal

import (
	"context"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strings"

	"allot/cluster"
	"allot/store"
)

// InboxNode is something that a node needs from techstaff.
const InboxNode InboxKind = "node"

// Cursor is the item's place in the inbox. Cursors sort as text, oldest first.
func (i InboxItem) Cursor() string {
	return fmt.Sprintf("%019d-%08x", max(i.Since.UnixMicro(), 0), crc32.ChecksumIEEE([]byte(i.Path+i.Title+string(i.From))))
}

// InboxFilter chooses a page of the inbox.
type InboxFilter struct {
	Kind  InboxKind // empty is all
	After string    // the Cursor of the last item of the page before
	Limit int
}

// InboxPage is one page of what waits for a person, oldest first.
type InboxPage struct {
	Items  []InboxItem
	More   bool
	Total  int // of every kind and page
	Counts map[InboxKind]int
}

// InboxPage returns a page of the actor's inbox.
func (p *Portal) InboxPage(ctx context.Context, actor Actor, filter InboxFilter) (InboxPage, error) {
	items, err := p.Inbox(ctx, actor)
	if err != nil {
		return InboxPage{}, err
	}
	size, err := checkPageSize(filter.Limit)
	page := InboxPage{Total: len(items), Counts: map[InboxKind]int{}}
	type placed struct {
		cursor string
		item   *InboxItem
	}
	var shown []placed
	for i, item := range items {
		page.Counts[item.Kind]++
		if cursor := item.Cursor(); (filter.Kind == "" || filter.Kind == item.Kind) && cursor > filter.After {
			shown = append(shown, placed{cursor, &items[i]})
		}
	}
	slices.SortFunc(shown, func(a, b placed) int { return strings.Compare(a.cursor, b.cursor) })
	shown, page.More = cutPage(shown, size)
	for _, one := range shown {
		page.Items = append(page.Items, *one.item)
	}
	return page, err
}

// nodesAwaiting finds the nodes that were up and are down, and the GPU models that have no price.
func (p *Portal) nodesAwaiting(r *store.Reader, actor Actor, site *cluster.Site) (items []InboxItem, err error) {
	if !may(actor, ChangeSettings, Scope{}, site) {
		return nil, nil
	}
	var unrated []cluster.GPUModelName
	for _, node := range p.backend.Snapshot().Nodes {
		if node.State == cluster.NodeDown && node.Report != nil {
			items = append(items, InboxItem{
				Kind: InboxNode, Title: "Look at node " + string(node.Name) + ", which is down", Detail: "its agent has stopped answering",
				Since: node.Since, Path: NodePath(node.Name),
			})
		}
		for _, gpu := range node.Hardware.GPUs {
			if site.GPUModels[gpu.Model].RGU == 0 {
				unrated = append(unrated, gpu.Model)
			}
		}
	}
	for _, model := range distinct(unrated) {
		since, err := r.GPUModelFirstSeen(model)
		if err != nil {
			return nil, err
		}
		items = append(items, InboxItem{
			Kind: InboxNode, Title: "Give the " + string(model) + " a price", Detail: "until then it counts as 1 reference GPU unit (RGU)",
			Since: since, Path: gpuModelPath(model, site),
		})
	}
	return items, nil
}

func gpuModelPath(model cluster.GPUModelName, site *cluster.Site) string {
	if _, listed := site.GPUModels[model]; listed {
		return "/settings/gpu_model/" + string(model)
	}
	return "/settings/add/gpu_model?name=" + url.QueryEscape(string(model))
}
