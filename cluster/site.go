package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Site is everything that techstaff decide about a cluster. A Site that has
// been shared never changes: Clone it and replace whole entries, never writing into their slices.
type Site struct {
	Settings     Settings
	GPUModels    map[GPUModelName]GPUModel
	Racks        map[RackName]Rack
	Nodes        map[NodeName]NodeConfig
	Partitions   map[PartitionName]Partition
	QOS          map[QOSName]QOS
	MachineTypes map[MachineTypeName]MachineType
	Catalogue    map[CatalogueName]CatalogueItem
	Users        map[UserName]User
	Facilities   map[FacilityName]Facility
	Repos        map[Account]Repo
	Allocations  map[AllocationKey]Allocation
	Grants       map[GrantName]Grant
	Reservations map[ReservationName]Reservation
	Maintenance  map[MaintenanceName]Maintenance
	Overrides    map[OverrideName]Override
	Operations   Operations
}

// Clone returns a copy whose entries can be replaced.
func (s *Site) Clone() *Site {
	return &Site{
		Settings: s.Settings, GPUModels: maps.Clone(s.GPUModels), Racks: maps.Clone(s.Racks),
		Nodes: maps.Clone(s.Nodes), Partitions: maps.Clone(s.Partitions), QOS: maps.Clone(s.QOS),
		MachineTypes: maps.Clone(s.MachineTypes), Users: maps.Clone(s.Users), Facilities: maps.Clone(s.Facilities),
		Repos: maps.Clone(s.Repos), Allocations: maps.Clone(s.Allocations), Grants: maps.Clone(s.Grants),
		Reservations: maps.Clone(s.Reservations), Maintenance: maps.Clone(s.Maintenance), Overrides: maps.Clone(s.Overrides),
		Catalogue: maps.Clone(s.Catalogue), Operations: s.Operations,
	}
}

// Sorted returns a map's entries in the order of their keys.
func Sorted[K cmp.Ordered, V any](entries map[K]V) []V {
	values := make([]V, 0, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		values = append(values, entries[key])
	}
	return values
}

// Settings is the part of a site that exists once.
type Settings struct {
	Name     string
	Zone     *time.Location // calendar rules use it
	Contact  string
	Public   bool // the pages of rates and of who holds what open without signing in
	Policy   Policy
	Defaults Defaults
	Limits   Limits
}

// OverQuotaMode is what happens to the jobs of an account that is past its allocation.
type OverQuotaMode string

// The over-quota modes.
const (
	OverQuotaPreemptable   OverQuotaMode = "preemptable"
	OverQuotaLowerPriority OverQuotaMode = "lower-priority"
)

// Policy is the numbers in the scheduling and investment rules.
type Policy struct {
	PlanDepth         int           `json:"plan_depth"` // waiting jobs that get a protected start
	NodeLostAfter     Span          `json:"node_lost_after"`
	KillGrace         Span          `json:"kill_grace"` // between SIGTERM and SIGKILL, on a cancel or at the time limit
	OverQuota         OverQuotaMode `json:"over_quota"`
	PreemptMinRun     Span          `json:"preempt_min_run"`
	PreemptGrace      Span          `json:"preempt_grace"`
	FairShareHalfLife Span          `json:"fair_share_half_life"`
	OverSubscription  float64       `json:"over_subscription"`
	MinimumInvestment Money         `json:"minimum_investment_cents"`

	// Backfill lets a job start before one that is ahead of it. With Weights at 0, off is
	// first come, first served, and on with a PlanDepth of 1 is EASY.
	Backfill      bool            `json:"backfill"`
	Weights       PriorityWeights `json:"priority_weights"`
	MaxAge        Span            `json:"priority_max_age"` // the wait that earns all of Weights.Age
	SharesPerRGU  float64         `json:"shares_per_rgu"`   // what an active grant adds to its facility's shares
	PreemptSignal string          `json:"preempt_signal"`   // without "SIG"; for a job without a --signal of its own
	SemiCap       float64         `json:"semi_cap"`         // the fraction of the common GPUs that semi-priority jobs may hold together
	OverQuotaCaps OverQuotaCaps   `json:"over_quota_caps"`
	DefaultQOS    QOSName         `json:"default_qos"` // for jobs without --qos
	// ManySilent is how many nodes must go silent together for the network to be the likelier cause, so that their jobs wait for techstaff. 0 is never.
	ManySilent int `json:"many_silent"`

	Approvers int        `json:"approvers"` // of a purchase: 1 or 2
	Terms     GrantTerms `json:"grant_terms"`

	Idle IdlePolicy `json:"idle_gpus"`
}

// Defaults is what a job gets unasked.
type Defaults struct {
	Cores      int  `json:"cores"`
	MemPerCore Size `json:"mem_per_core_mib"`
	TimeLimit  Span `json:"time_limit"`
	GPUBundle  bool `json:"gpu_bundle"` // a GPU job gets its GPUs' cores and memory
}

// Limits bounds what a job may ask for.
type Limits struct {
	MaxArrayIndex TaskIndex `json:"max_array_index"`
}

// Purchase says whether investors may buy a GPU model.
type Purchase string

// The purchase rulings. An unlisted model is for techstaff to judge.
const (
	PurchaseUnlisted Purchase = ""
	PurchaseAllowed  Purchase = "allowed"
	PurchaseRefused  Purchase = "refused"
)

// GPUModel is a kind of GPU.
type GPUModel struct {
	Name         GPUModelName
	Aliases      []GPUModelName
	RGU          float64 // reference GPU units; 0 until techstaff set it
	Purchase     Purchase
	PurchaseNote string
	RuledOn      Date  // when techstaff last judged Purchase
	EndOfLife    Date  // the last day of its maker's support
	CloudPrice   Money // of one GPU for an hour, to compare with in statements
}

// FindGPUModel looks a model up by name or alias, in any letter case.
func (s *Site) FindGPUModel(text string) (GPUModel, bool) {
	name := Fold[GPUModelName](text)
	if model, ok := s.GPUModels[name]; ok {
		return model, true
	}
	for _, model := range s.GPUModels { // a valid site gives an alias to one model alone
		if slices.Contains(model.Aliases, name) {
			return model, true
		}
	}
	return GPUModel{}, false
}

// Is reports whether the model answers to a name: its own, or its family's.
func (m GPUModelName) Is(name GPUModelName) bool { return m == name || m.Family() == name }

// Family returns the model's name without its memory size: "h100" for "h100-80gb".
// A slice is a family of its own, so that a job which asks for the card never gets one.
func (m GPUModelName) Family() GPUModelName {
	if m.IsSlice() {
		return m
	}
	family, _, _ := strings.Cut(string(m), "-")
	return GPUModelName(family)
}

// Rack is room and power for nodes.
type Rack struct {
	Name           RackName
	Units          int
	Watts          int
	AmbientCelsius float64
}

// NodeConfig is a node as techstaff declare it. Once its agent connects, the agent's report of hardware counts.
type NodeConfig struct {
	Name     NodeName
	Rack     RackName
	Units    int
	Watts    int
	Cores    int
	Mem      Size
	Scratch  Size
	GPUs     GPUCounts
	Features []Feature
	Login    bool // it runs no jobs, and vouches for its local accounts

	Drain   string    // why it takes no new jobs, if it does not
	GPUsOut []GPUUUID // devices that no job is given
	Retired bool      // it has left the cluster, and is kept for the records that name it
}

// Partition is a set of nodes that jobs are sent to. Partitions may overlap,
// and a node that none names is in the default one.
type Partition struct {
	Name    PartitionName
	Nodes   []NodeName
	Default bool
	MaxTime Span
	// Priority counts towards its jobs' by PriorityWeights.Partition.
	Priority int
	// CoresPerRGU and GiBPerRGU come from the partition's nodes where they are 0.
	CoresPerRGU        float64
	GiBPerRGU          float64
	AllocationRequired bool
	// CoreOvercommit, above 1, is how many times over a node's cores are given out. A node in several partitions has the smallest.
	CoreOvercommit float64
}

// DefaultPartition returns the partition for jobs that name none. A valid site has exactly one.
func (s *Site) DefaultPartition() Partition {
	for _, partition := range s.Partitions {
		if partition.Default {
			return partition
		}
	}
	return Partition{}
}

// The qualities of service that every site has.
const (
	QOSNormal      QOSName = "normal"
	QOSPreemptable QOSName = "preemptable"
	QOSOwner       QOSName = "owner" // runs only under one of the account's grants
)

// QOS is a named quality of service. A limit of 0 jobs or GPUs is no limit.
type QOS struct {
	Name              QOSName
	Priority          int
	UsageFactor       float64
	MaxTime           Span
	MaxRunningPerUser int
	// MaxSubmittedPerUser counts jobs and array tasks that have not ended. Past it, a submission is refused.
	MaxSubmittedPerUser int
	MaxGPUsPerUser      int  // held at once
	Preemptable         bool // QOSPreemptable is, whatever this says
}

// MakesPreemptable reports whether the QOS's jobs run as preemptable where they would have run on an allocation.
func (q QOS) MakesPreemptable() bool { return q.Preemptable || q.Name == QOSPreemptable }

// MachineType is a named shape of cores and memory.
type MachineType struct {
	Name  MachineTypeName
	Cores int
	Mem   Size
}

// AllocationKey identifies an Allocation.
type AllocationKey struct {
	Account   Account
	Partition PartitionName
}

// Allocation is the hours that an account may spend on a partition in a calendar year.
type Allocation struct {
	AllocationKey
	Hours float64
	// Exception is why it may take its partition past Policy.OverSubscription.
	Exception string
}
