package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Trust is how far a site lets allot change the scheduler that its policy is mirrored to.
type Trust string

// The steps of trust, in order.
const (
	TrustObserve   Trust = "observe"
	TrustPropose   Trust = "propose"
	TrustAutomatic Trust = "automatic"
)

// Trusts lists the steps in order.
var Trusts = []Trust{TrustObserve, TrustPropose, TrustAutomatic}

// ParseTrust reads a step's name in any letter case.
func ParseTrust(text string) (Trust, error) {
	if trust := Fold[Trust](text); slices.Contains(Trusts, trust) {
		return trust, nil
	}
	return "", Invalidf("%.40q is not a step of trust: choose observe, propose or automatic", text).InField("trust")
}

// Explained names the step, and says what it means.
func (t Trust) Explained() (name, meaning string) {
	switch t {
	case TrustPropose:
		return "Propose", "Changes wait until techstaff apply them."
	case TrustAutomatic:
		return "Automatic", "Changes are applied as they arise, and drift is undone."
	default:
		return "Observe", "The difference is shown, and no policy is changed in Slurm."
	}
}

// MirrorKind is a kind of thing in the scheduler that policy is mirrored to.
type MirrorKind string

// The kinds.
const (
	MirrorQOS         MirrorKind = "qos"
	MirrorAccount     MirrorKind = "account"
	MirrorAssociation MirrorKind = "association"
	MirrorUser        MirrorKind = "user"
	MirrorPartition   MirrorKind = "partition"
	MirrorReservation MirrorKind = "reservation"
	MirrorNode        MirrorKind = "node"
)

// MirrorKey names a thing in that scheduler.
type MirrorKey struct {
	Kind MirrorKind `json:"kind" enum:"qos,account,association,user,partition,reservation,node"`
	Name string     `json:"name" doc:"Slurm's name for it. An association's is its account's."`
	User string     `json:"user,omitempty" doc:"Of an association."`
}

func (k MirrorKey) String() string {
	switch {
	case k.Kind == MirrorQOS:
		return "QOS " + k.Name
	case k.User != "":
		return "association of " + k.User + " with " + k.Name
	}
	return string(k.Kind) + " " + k.Name
}

// Title is String as a heading.
func (k MirrorKey) Title() string {
	words := k.String()
	return strings.ToUpper(words[:1]) + words[1:]
}

// MirrorSetting is one setting of such a thing, such as "Priority", or one item of a setting that is a list, such as "GrpTRES cpu".
type MirrorSetting string

// MirrorSettings is values as the scheduler writes them. An empty one is not set.
type MirrorSettings map[MirrorSetting]string

// MirrorRecord says that allot manages a thing, and which of its settings.
type MirrorRecord struct {
	MirrorKey
	Made    bool           // by allot, rather than adopted
	Account Account        // the site's name for an account
	Applied MirrorSettings // as allot last left them; nil until it has seen the thing exist
	Before  MirrorSettings // as allot found them, to put back
}

// MirrorAction is what a change does.
type MirrorAction string

// The actions. A release puts an adopted thing's settings back, and ends allot's management of it.
const (
	MirrorAdd     MirrorAction = "add"
	MirrorModify  MirrorAction = "modify"
	MirrorRemove  MirrorAction = "remove"
	MirrorRelease MirrorAction = "release"
)

// MirrorValue is a setting that differs.
type MirrorValue struct {
	Setting MirrorSetting `json:"setting"`
	Now     string        `json:"now" doc:"Empty if it is not set."`
	Wanted  string        `json:"wanted"`
}

func (v MirrorValue) String() string {
	if v.Now == "" {
		return string(v.Setting) + ": " + v.Wanted
	}
	return string(v.Setting) + ": " + v.Now + " → " + cmp.Or(v.Wanted, "none")
}

// MirrorChange is one thing in which the scheduler differs from the policy.
type MirrorChange struct {
	MirrorKey
	Action   MirrorAction  `json:"action" enum:"add,modify,remove,release"`
	Values   []MirrorValue `json:"values,omitempty"`
	Drift    bool          `json:"drift,omitempty" doc:"It was changed in Slurm after allot had set it."`
	Commands []string      `json:"commands" doc:"What applying it runs."`
	Failure  string        `json:"failure,omitempty" doc:"Why the last try to apply it failed."`
}

// IncludeFile is the part of the policy that only the scheduler's configuration can hold.
type IncludeFile struct {
	Text    string        `json:"text"`
	Missing []MirrorValue `json:"missing,omitempty" doc:"What of it is not in force."`
	Since   time.Time     `json:"since,omitzero" doc:"Since when some of it has been missing."`
}

// Adoption counts what the scheduler has that allot does not manage, or what an adoption took over.
type Adoption struct {
	Accounts     int      `json:"accounts"`
	Users        int      `json:"users" doc:"Who are new to allot."`
	Associations int      `json:"associations"`
	QOS          int      `json:"qos"`
	Skipped      []string `json:"skipped,omitempty" doc:"Names that cannot be managed safely, and stay as they are."`
}

// Any reports whether there is anything to adopt.
func (a Adoption) Any() bool { return a.Accounts+a.Associations+a.QOS > 0 }

// Words writes the counts as a list.
func (a Adoption) Words() string {
	return Count(a.Accounts, "account") + ", " + Count(a.Users, "new user") + ", " + Count(a.Associations, "association") + " and " + strconv.Itoa(a.QOS) + " QOS"
}

// MirrorChoices is what techstaff have decided about the mirror.
type MirrorChoices struct {
	Trust Trust `json:"trust" enum:"observe,propose,automatic"`
	// OfferAnswered says that they have adopted what was there, or declined to.
	OfferAnswered bool `json:"offer_answered" doc:"Whether the first offer to adopt has been taken or declined."`
}

// MirrorState is the scheduler compared with the policy. It never changes.
type MirrorState struct {
	MirrorChoices
	Cluster     string    `json:"cluster"`
	Version     string    `json:"version"`
	ReadAt      time.Time `json:"read_at,omitzero" doc:"Absent until Slurm has been read."`
	FirstReadAt time.Time `json:"-"`
	Trouble     string    `json:"trouble,omitempty" doc:"Why Slurm could not be read since."`

	Plan    string         `json:"plan" doc:"Identifies exactly these changes."`
	Changes []MirrorChange `json:"changes"`
	Since   time.Time      `json:"since,omitzero" doc:"Since when there has been a difference."`
	Notes   []string       `json:"notes,omitempty" doc:"What is left alone, and why."`
	Managed int            `json:"managed" doc:"How many things allot manages."`

	Undone   []MirrorChange `json:"undone,omitempty" doc:"The latest drift that was undone automatically, for a day."`
	UndoneAt time.Time      `json:"undone_at,omitzero"`

	Include   IncludeFile `json:"include"`
	Adoptable Adoption    `json:"adoptable"`
}

// Count returns how many of the changes are drift, and how many have failed.
func (s MirrorState) Count() (drifted, failed int) {
	for _, change := range s.Changes {
		if change.Drift {
			drifted++
		}
		if change.Failure != "" {
			failed++
		}
	}
	return drifted, failed
}

// The audited steps of the mirror.
const (
	AuditTrustChanged AuditAction = "slurm_trust_changed"
	AuditMirrored     AuditAction = "slurm_changed"
	AuditDriftUndone  AuditAction = "slurm_drift_undone"
	AuditAdopted      AuditAction = "slurm_adopted"
	AuditNotAdopted   AuditAction = "slurm_adoption_declined"
)
