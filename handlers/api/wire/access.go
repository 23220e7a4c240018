package wire

import "allot/cluster"

// TokenRequest asks for an API token.
type TokenRequest struct {
	User    cluster.UserName `json:"user,omitempty" doc:"The default is the caller."`
	Name    string           `json:"name,omitempty" doc:"What it is for."`
	Expires string           `json:"expires,omitempty" example:"30d" doc:"How long it lasts: 90d unless given, and 365d at most. One for the caller expires no later than the calling token, and is revoked with it."`
}

// Credential is a sign-in, a link or a token, without its secret.
type Credential struct {
	ID         cluster.CredentialID   `json:"id"`
	Kind       cluster.CredentialKind `json:"kind" enum:"api,server,session,link,node,join,metrics"`
	User       cluster.UserName       `json:"user,omitempty"`
	Node       cluster.NodeName       `json:"node,omitempty"`
	Nodes      []cluster.NodeName     `json:"nodes,omitempty" doc:"Those that a join token is limited to."`
	Name       string                 `json:"name" doc:"What a token is for, or a session's browser."`
	IssuedBy   cluster.UserName       `json:"issued_by,omitempty"`
	Parent     cluster.CredentialID   `json:"parent,omitempty" doc:"The token that it ends with."`
	CreatedAt  Time                   `json:"created_at" format:"date-time"`
	LastUsedAt *Time                  `json:"last_used_at" format:"date-time" doc:"Up to 10 minutes behind."`
	ExpiresAt  *Time                  `json:"expires_at" format:"date-time"`
}

// IssuedToken is a new API token with its secret, which is shown once.
type IssuedToken struct {
	Token string `json:"token"`
	Credential
}

// Identity says who has claimed an account through the sign-in provider.
type Identity struct {
	Claimed  bool   `json:"claimed"`
	Issuer   string `json:"issuer,omitempty"`
	Subject  string `json:"subject,omitempty"`
	LinkedAt *Time  `json:"linked_at,omitempty" format:"date-time"`
}

// The two steps of `allot login`. They take no credentials, so they are not under Root.
const (
	BeginLoginPath   = "/sign-in/terminal"
	CollectLoginPath = "/sign-in/terminal/token"
)

// LoginRequest begins a login.
type LoginRequest struct {
	Machine string `json:"machine"`
}

// Login is what a terminal shows, and the secret with which it collects its token.
type Login struct {
	Code string `json:"code"`
	URL  string `json:"url"`
	LoginSecret
}

// LoginSecret names a login to its terminal.
type LoginSecret struct {
	Secret string `json:"secret"`
}

// LoginResult has no token while nobody has decided.
type LoginResult struct {
	Issued *IssuedToken `json:"issued"`
}

// LoginCode names a login to the person who decides on it.
type LoginCode struct {
	Code string `json:"code" example:"KMXD-TRWC"`
}
