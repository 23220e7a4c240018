// Package gate stands before every route. It settles who a request comes from, and bounds what one caller may use.
package gate

import (
	"context"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"allot/cluster"
	"allot/cluster/wall"
)

// Limits bounds what one caller may use. It is the [limits] table of allot.toml.
type Limits struct {
	// StrangerRate is for each address, and counts the requests without a valid credential.
	StrangerRate int `toml:"stranger_requests_per_second"`
	// UserRate and Sockets are for each user, and for each node.
	UserRate int `toml:"user_requests_per_second"`
	Sockets  int `toml:"websockets_per_user"`
	// BodySeconds is how long a body may take, besides the time that its size earns.
	BodySeconds int `toml:"body_seconds"`
}

const (
	defaultStrangerRate = 50
	defaultUserRate     = 10_000
	defaultSockets      = 200
	defaultBodySeconds  = 10
)

// DefaultLimits leaves room for a class that signs in from one address, and for a sweep of jobs on one token.
func DefaultLimits() Limits {
	return Limits{StrangerRate: defaultStrangerRate, UserRate: defaultUserRate, Sockets: defaultSockets, BodySeconds: defaultBodySeconds}
}

// Config is what a Gate enforces.
type Config struct {
	Limits  Limits
	Proxies Proxies
	Now     func() time.Time
}

// Gate holds what callers have used.
type Gate struct {
	Config
	strangers *meter[netip.Prefix]
	callers   *meter[Caller]

	mu      sync.Mutex
	sockets map[Caller]int
}

// New returns a gate at which nobody has used anything.
func New(c Config) *Gate {
	return &Gate{
		Config: c, sockets: map[Caller]int{},
		strangers: newMeter[netip.Prefix](c.Limits.StrangerRate), callers: newMeter[Caller](c.Limits.UserRate),
	}
}

// Caller is the user, the node or the wall display that a credential speaks for.
type Caller struct {
	User cluster.UserName
	Node cluster.NodeName
	Wall wall.ID
}

// passage is one request's way through the gate.
type passage struct {
	gate     *Gate
	header   http.Header // of the response
	network  netip.Prefix
	body     *body
	charged  bool // to its network, as a stranger's
	admitted bool
	socketOf *Caller
}

type passageKey struct{}

func passageOf(r *http.Request) *passage { return r.Context().Value(passageKey{}).(*passage) }

// Handler gives next requests whose address and scheme can be believed, and whose body is a stranger's.
func (g *Gate) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := &passage{gate: g, header: w.Header()}
		r = r.WithContext(context.WithValue(r.Context(), passageKey{}, p))
		p.network = networkOf(g.Proxies.settle(r))
		p.body = limitBody(w, r, time.Duration(g.Limits.BodySeconds)*time.Second)
		defer p.closeSocket()
		next.ServeHTTP(w, r)
	})
}

// networkOf takes an IPv6 /64 as one address, since one machine can have all of it.
func networkOf(address netip.Addr) netip.Prefix {
	network, _ := address.Prefix(min(address.BitLen(), 64)) // no length here is out of range
	return network
}

// Knock counts a request as a stranger's until it is admitted. Once its address has had its share,
// known decides, so that a stranger cannot shut out people at the same address who are signed in.
func Knock(r *http.Request, known func(*http.Request) bool) error {
	p := passageOf(r)
	wait := p.gate.strangers.take(p.network, p.gate.Now())
	if p.charged = wait == 0; p.charged || known(r) {
		return nil
	}
	return p.refuse(wait, "too many requests without a valid credential come from your address")
}

// Admit counts a request as a caller's whose credential has been checked, and lets it have an ordinary body.
func Admit(r *http.Request, caller Caller) error {
	p := passageOf(r)
	if p.admitted {
		return nil
	}
	if p.admitted = true; p.charged {
		p.gate.strangers.giveBack(p.network)
	}
	if wait := p.gate.callers.take(caller, p.gate.Now()); wait > 0 {
		return p.refuse(wait, "you are sending more than "+cluster.Count(p.gate.Limits.UserRate, "request")+" a second")
	}
	// A node has one for each call between the nodes of a job, and the hub bounds those.
	if websocket.IsWebSocketUpgrade(r) && caller.Node == "" && !p.openSocket(caller) {
		return p.refuse(burst, "you have "+cluster.Count(p.gate.Limits.Sockets, "live page")+" open, and must close one")
	}
	p.body.limit = OrdinaryBodyBytes
	return nil
}

// AllowBody sets the size of an admitted request's body, for a route that needs more than the ordinary one.
func AllowBody(r *http.Request, bytes int64) {
	if p := passageOf(r); p.admitted {
		p.body.limit = bytes
	}
}

func (p *passage) refuse(wait time.Duration, why string) error {
	seconds := int((wait + time.Second - 1) / time.Second)
	p.header.Set("Retry-After", strconv.Itoa(seconds))
	return cluster.Errorf(cluster.KindTooMany, "%s: try again in %s", why, cluster.Count(seconds, "second"))
}

func (p *passage) openSocket(caller Caller) bool {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	if p.gate.sockets[caller] >= p.gate.Limits.Sockets {
		return false
	}
	p.gate.sockets[caller]++
	p.socketOf = &caller
	return true
}

func (p *passage) closeSocket() {
	if p.socketOf == nil {
		return
	}
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	if p.gate.sockets[*p.socketOf]--; p.gate.sockets[*p.socketOf] == 0 {
		delete(p.gate.sockets, *p.socketOf)
	}
}
