package cluster

import (
	"strconv"
	"strings"
	"time"
)

// CredentialKind is what a secret is good for.
type CredentialKind string

// The kinds of credential.
const (
	APIToken     CredentialKind = "api"
	ServerToken  CredentialKind = "server" // the API token that the server keeps in its data folder
	Session      CredentialKind = "session"
	SignInLink   CredentialKind = "link"
	NodeToken    CredentialKind = "node"
	JoinToken    CredentialKind = "join"    // lets nodes enrol, each with a NodeToken of its own
	MetricsToken CredentialKind = "metrics" // reads /metrics and nothing else
)

// Words names the kind for a reader.
func (k CredentialKind) Words() string {
	switch k {
	case Session:
		return "sign-in"
	case SignInLink:
		return "sign-in link"
	case NodeToken:
		return "node token"
	case JoinToken:
		return "join token"
	case MetricsToken:
		return "metrics token"
	case ServerToken:
		return "server token"
	default:
		return "API token"
	}
}

// SecretPrefix starts every secret of the kind.
func (k CredentialKind) SecretPrefix() string { return "allot_" + string(k) + "_" }

// IsSecret reports whether a text has the form of one: the prefix, and at least 130 bits in base 32.
func (k CredentialKind) IsSecret(text string) bool {
	random, found := strings.CutPrefix(text, k.SecretPrefix())
	return found && len(random) >= 26 && len(random) <= 128 && strings.Trim(random, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

// CredentialID numbers a credential. It is no secret, and is never reused.
type CredentialID int64

func (id CredentialID) String() string { return strconv.FormatInt(int64(id), 10) }

// Credential is what a secret stands for: a user or a node.
type Credential struct {
	ID       CredentialID
	Kind     CredentialKind
	User     UserName
	Node     NodeName
	Nodes    []NodeName // that a join token is limited to, if it is
	Name     string     // what a token is for, or a session's browser
	IssuedBy UserName   // who made it, or the link or token that opened it; empty for the server and for single sign-on
	// Parent is the API token of the same person that it comes from, if any. It expires no later, and is revoked with it.
	Parent     CredentialID
	CreatedAt  time.Time
	ExpiresAt  time.Time // zero is never
	LastUsedAt time.Time
}

// Holder names whom it speaks for, as the audit log does.
func (c Credential) Holder() string {
	if c.Node != "" {
		return "node " + string(c.Node)
	}
	return "user " + string(c.User)
}

// Identity is a person as a sign-in provider knows them. Unlike a name or an e-mail, it never passes to someone else.
type Identity struct {
	Issuer  string
	Subject string
}

// LinkedIdentity is the Identity that has claimed an account.
type LinkedIdentity struct {
	Identity
	User     UserName
	LinkedAt time.Time
}
