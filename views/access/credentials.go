// Package access shows signing in, tokens and the site file.
package access

import (
	"cmp"
	"net/url"
	"slices"

	"allot/cluster"
	"allot/portal"
	"allot/views/kit"
)

// The paths below the Access page.
const (
	ListPath   = kit.AccessPath + "/credentials"
	PeoplePath = kit.AccessPath + "/people"
)

// The fields of the forms about credentials.
const (
	TokenName = "name"
	Expires   = "expires"
	Back      = "back" // the page to return to
)

// PersonPath returns the path of someone's sign-ins and tokens.
func PersonPath(user cluster.UserName) string { return PeoplePath + "/" + string(user) }

// Holdings is a person's Access page.
type Holdings struct {
	portal.Holder
	Own      bool // it is the reader's
	Staff    bool // the reader may see everyone's
	Accounts []cluster.Account
	SignIns  List
	Tokens   List
	Server   string // the portal's address
	HasSSO   bool
	Form     kit.Form
	// Made is a token that has just been made.
	Made *portal.Issued
}

// Path returns the page's own path.
func (h Holdings) Path() string {
	if h.Own {
		return kit.AccessPath
	}
	return PersonPath(h.Name)
}

// Page shows the holdings.
func (h Holdings) Page() kit.Page {
	title := "Access" + kit.If(!h.Own, " for "+string(h.Name))
	return kit.Page{Title: title, Section: kit.AccessPath, Body: holdings(h, title)}
}

// Shelf is the kinds of credential that are listed together.
type Shelf string

// The shelves.
const (
	Tokens     Shelf = "tokens"
	SignIns    Shelf = "sign-ins"
	NodeTokens Shelf = "nodes"
)

// Kinds returns what is on a shelf, or nothing if there is no such shelf.
func (s Shelf) Kinds() []cluster.CredentialKind {
	return map[Shelf][]cluster.CredentialKind{
		Tokens: {cluster.APIToken, cluster.ServerToken, cluster.MetricsToken}, SignIns: {cluster.Session, cluster.SignInLink}, NodeTokens: {cluster.NodeToken, cluster.JoinToken},
	}[s]
}

func (s Shelf) title() string {
	return map[Shelf]string{Tokens: "All tokens", SignIns: "All sign-ins", NodeTokens: "Node tokens"}[s]
}

// List is a page of credentials.
type List struct {
	Shelf  Shelf
	Holder string // the name of a user, or of a node; empty for all
	Before cluster.CredentialID
	Rows   []cluster.Credential
	Next   cluster.CredentialID
	Here   cluster.CredentialID // the reader's own session
}

// Filter returns what chooses the list's rows.
func (l List) Filter() portal.CredentialFilter {
	filter := portal.CredentialFilter{Kinds: l.Shelf.Kinds(), Before: l.Before}
	if l.Shelf == NodeTokens {
		filter.Node = cluster.NodeName(l.Holder)
	} else {
		filter.User = cluster.UserName(l.Holder)
	}
	return filter
}

// Page shows the list by itself. Staff says that the reader may see everyone's.
func (l List) Page(staff bool) kit.Page {
	return kit.Page{Title: l.Shelf.title(), Section: kit.AccessPath, Body: listPage(l, staff)}
}

func (l List) path(suffix string, before cluster.CredentialID) string {
	return kit.WithQuery(ListPath+suffix, "of", string(l.Shelf), "holder", l.Holder, "before", kit.If(before != 0, before.String()))
}

func (l List) search() kit.Form { return kit.Form{Values: url.Values{"holder": {l.Holder}}} }

func (l List) columns(withHolder bool) []string {
	columns := []string{"Name", "Made", "Last used", "Expires", "Action"}
	switch l.Shelf {
	case SignIns:
		columns = []string{"Browser", "Signed in", "Last seen", "Expires", "Action"}
	case NodeTokens:
		return []string{"Node", "Made", "Last connected", "Expires", "Action"}
	default:
	}
	if withHolder {
		return slices.Insert(columns, 1, "Person")
	}
	return columns
}

func tabs() []kit.Link {
	links := []kit.Link{{Label: "Yours", Path: kit.AccessPath}}
	for _, shelf := range []Shelf{SignIns, Tokens, NodeTokens} {
		links = append(links, kit.Link{Label: shelf.title(), Path: List{Shelf: shelf}.path("", 0)})
	}
	return links
}

func credentialTitle(c cluster.Credential) string {
	if c.Kind == cluster.SignInLink {
		return "Unused sign-in link"
	}
	return cmp.Or(string(c.Node), c.Name, "Unnamed")
}

// credentialOrigin says where a credential comes from, so that one which its holder did not make stands out.
func credentialOrigin(c cluster.Credential) string {
	var maker string
	switch {
	case c.Kind == cluster.ServerToken:
		maker = "the server's own"
	case c.IssuedBy != "" && c.IssuedBy != c.User && c.Kind == cluster.Session:
		maker = "let in by " + string(c.IssuedBy)
	case c.IssuedBy != "" && c.IssuedBy != c.User:
		maker = "made by " + string(c.IssuedBy)
	}
	return kit.Dotted("No. "+c.ID.String(), maker, kit.If(c.Parent != 0, "ends with token "+c.Parent.String()))
}

// revocation returns the words of the button that ends a credential, of its question, and of what will happen.
func revocation(c cluster.Credential) (label, question, outcome string) {
	switch c.Kind {
	case cluster.Session:
		return "End", "End the sign-in in " + credentialTitle(c) + "?", "That browser is signed out now, and its open pages close."
	case cluster.SignInLink:
		return "Revoke", "Revoke this link?", "It will sign nobody in."
	case cluster.NodeToken:
		return "Revoke", "Revoke this token of " + string(c.Node) + "?",
			"An agent that uses it is disconnected now and stops. Unless it returns with a new token in time, the node's jobs count as lost."
	case cluster.MetricsToken:
		return "Revoke", "Revoke this metrics token?", "A monitor that uses it gets no more metrics."
	case cluster.JoinToken:
		return "Revoke", "Revoke this join token?", "No more nodes can enrol with it. Those that have keep their own tokens."
	case cluster.ServerToken:
		return "Replace", "Replace the server's token?",
			"Copies of it stop working now, with the sign-ins and tokens that its holder made with it. The server writes a new one to admin.token."
	default:
		return "Revoke", "Revoke " + cmp.Or(c.Name, "this token") + "?",
			"Programs that use it are refused from now on. Sign-ins and tokens that its holder made with it end too."
	}
}

func days(span cluster.Span) string { return cluster.Count(int(span/cluster.Day), "day") }

func lifetimes() []kit.Option {
	options := []kit.Option{{Label: days(portal.DefaultTokenLifetime)}}
	for _, span := range []cluster.Span{cluster.Day, 7 * cluster.Day, 30 * cluster.Day, portal.MaxTokenLifetime} {
		options = append(options, kit.Option{Value: span.String(), Label: days(span)})
	}
	return options
}
