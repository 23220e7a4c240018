package portal

import (
	"context"
	"slices"
	"time"

	"allot/cluster"
	"allot/store"
)

// Limits on text that people write.
const (
	MaxTitleLength = 200
	MaxNoteLength  = 5000
)

// RequestView is a request with what the viewer can do about it.
type RequestView struct {
	cluster.Request
	// Moves are the states that the viewer may take it to.
	Moves               []cluster.RequestState
	CanEdit, CanComment bool
	Wait                RequestWait // zero once it is closed
	ApprovalsNeeded     int
	NewFacility         bool // approval creates the facility, with the requester as its manager
}

// Can reports whether the viewer may take the request to a state.
func (v RequestView) Can(next cluster.RequestState) bool { return slices.Contains(v.Moves, next) }

// RequestWait is who an open request waits on.
type RequestWait struct {
	On    string // a person, "techstaff" or a vendor
	To    string // completes "waiting on them to …"
	Since time.Time
	Late  bool // the delivery is past its expected date
}

// RequestDetail is all that there is to know of one request.
type RequestDetail struct {
	RequestView
	Files []cluster.Attachment
	// Review is the checklist as it stands today. It is nil once the request has been decided.
	Review *cluster.Review
	Grant  *GrantView // set once it is commissioned
}

func (p *Portal) requestView(actor Actor, request cluster.Request, site *cluster.Site) RequestView {
	_, facilityExists := site.Facilities[request.Facility]
	scope, state := scopeOfRequest(request), request.State()
	approvers, needed := approversOf(request, site)
	view := RequestView{
		Request: request, ApprovalsNeeded: needed, NewFacility: !facilityExists && request.Facility != "" && state.Open(),
		CanEdit:    state.Open() && may(actor, EditRequest, scope, site),
		CanComment: state != cluster.RequestDraft && may(actor, CommentOnRequest, scope, site),
		Wait:       waitOf(request, approvers, p.todayIn(site)),
	}
	for _, next := range request.Moves() {
		if checkMove(actor, request, next, site) == nil {
			view.Moves = append(view.Moves, next)
		}
	}
	return view
}

func waitOf(request cluster.Request, approvers []cluster.UserName, today cluster.Date) RequestWait {
	wait := RequestWait{On: "techstaff", Since: request.Entered().At}
	switch state := request.State(); {
	case !state.Open():
		return RequestWait{}
	case state == cluster.RequestDraft:
		wait.On, wait.To = string(request.Requester()), "finish and send it"
	case state == cluster.RequestReturned:
		wait.On, wait.To = string(request.Requester()), "make the changes"
	case state == cluster.RequestSubmitted:
		if wait.To = "decide"; len(request.Approvals()) > 0 {
			wait.To = "give the second approval"
		}
		if left := slices.DeleteFunc(approvers, func(name cluster.UserName) bool { return slices.Contains(request.Approvals(), name) }); len(left) == 1 {
			wait.On = string(left[0])
		}
	case state == cluster.RequestOrdered:
		order := request.Order()
		wait.On, wait.To, wait.Late = order.Vendor, "deliver by "+order.Expected.Words(), order.Expected < today
	case state == cluster.RequestDelivered:
		wait.To = "put it in service"
	case len(request.Lines) == 0:
		wait.To = "start the grant"
	default:
		wait.To = "place the order"
	}
	return wait
}

// Requests returns those that the actor may see, newest first.
func (p *Portal) Requests(ctx context.Context, actor Actor) ([]RequestView, error) {
	if err := p.authorize(actor, ViewOwnPages, Scope{}); err != nil {
		return nil, err
	}
	requests, err := store.Read(ctx, p.store, (*store.Reader).Requests)
	site := p.site()
	var views []RequestView
	for _, request := range requests {
		if checkVisible(actor, request, site) == nil {
			views = append(views, p.requestView(actor, request, site))
		}
	}
	return views, err
}

// Request returns one request. Its sums and files are for its facility, techstaff and auditors, and a draft for its facility alone.
func (p *Portal) Request(ctx context.Context, actor Actor, id cluster.RequestID) (RequestDetail, error) {
	return store.Read(ctx, p.store, func(r *store.Reader) (detail RequestDetail, err error) {
		snapshot := p.backend.Snapshot()
		site := snapshot.Site
		request, err := visibleRequest(r, actor, id, site)
		if err != nil {
			return detail, err
		}
		detail.RequestView = p.requestView(actor, request, site)
		for _, grant := range site.Grants {
			if grant.Request == id {
				detail.Grant = new(p.grantView(grant, snapshot))
			}
		}
		if detail.Files, err = r.Attachments(id.Files()); err != nil || !request.State().Open() || request.State().Promised() {
			return detail, err
		}
		review, err := p.reviewRequest(r, request, site)
		detail.Review = &review
		return detail, err
	})
}

// RequestFile returns one of a request's attachments.
func (p *Portal) RequestFile(ctx context.Context, actor Actor, id cluster.RequestID, file cluster.AttachmentID) (cluster.File, error) {
	return store.Read(ctx, p.store, func(r *store.Reader) (cluster.File, error) {
		if _, err := visibleRequest(r, actor, id, p.site()); err != nil {
			return cluster.File{}, err
		}
		return r.AttachedFile(id.Files(), file)
	})
}

func visibleRequest(r *store.Reader, actor Actor, id cluster.RequestID, site *cluster.Site) (cluster.Request, error) {
	if err := authorizeIn(site, actor, ViewOwnPages, Scope{}); err != nil {
		return cluster.Request{}, err
	}
	request, err := r.Request(id)
	if err == nil {
		err = checkVisible(actor, request, site)
	}
	return request, err
}

// requestFor is visibleRequest for someone who needs another permission too.
func requestFor(r *store.Reader, actor Actor, permission Permission, id cluster.RequestID, site *cluster.Site) (cluster.Request, error) {
	request, err := visibleRequest(r, actor, id, site)
	if err == nil {
		err = authorizeIn(site, actor, permission, scopeOfRequest(request))
	}
	return request, err
}

func checkVisible(actor Actor, request cluster.Request, site *cluster.Site) error {
	const investors = self | inFacility | labAdmin | manager
	scope := scopeOfRequest(request)
	if request.State() == cluster.RequestDraft && standingOf(actor, scope, investors, site)&investors == 0 {
		return cluster.Forbiddenf("request %d is a draft, which only its facility can see", request.ID)
	}
	return authorizeIn(site, actor, ViewRequest, scope)
}

func scopeOfRequest(request cluster.Request) Scope {
	return Scope{request.Requester(), request.Facility.Account()}
}
