package cluster

import (
	"slices"
	"strconv"
	"strings"
)

// Names identify the parts of a site. They never change once given.
type (
	// UserName is a person's name in allot, in lower case.
	UserName string
	// FacilityName names a lab, department or programme, in lower case.
	FacilityName string
	// NodeName names a machine, such as "gpu-01.rack2".
	NodeName string
	// PartitionName names a set of nodes that jobs are sent to.
	PartitionName string
	// QOSName names a quality of service.
	QOSName string
	// GPUModelName names a kind of GPU, such as "h100-80gb", in lower case.
	GPUModelName string
	// GPUUUID is a GPU's identity; its index can change with any reboot.
	GPUUUID string
	// GrantName names a priority grant.
	GrantName string
	// RackName names a rack.
	RackName string
	// MachineTypeName names a shape of cores and memory.
	MachineTypeName string
	// ReservationName is "facility:repo-YYMMDD-YYMMDD".
	ReservationName string
	// Feature is a label on a node that --constraint can ask for.
	Feature string
)

// Account is who a job is charged to: "facility:repo", or "facility" alone.
type Account string

// Facility returns the facility that the account belongs to.
func (a Account) Facility() FacilityName {
	facility, _, _ := strings.Cut(string(a), ":")
	return FacilityName(facility)
}

// IsRepo reports whether the account names a repo and not a facility alone.
func (a Account) IsRepo() bool { return strings.Contains(string(a), ":") }

// Account returns the facility's default account.
func (f FacilityName) Account() Account { return Account(f) }

// MaxNameLength bounds every name in a site.
const MaxNameLength = 64

// CheckName refuses a name that would need quoting in a URL, a node list or a shell.
// What says which kind of name it is, for the message.
func CheckName[T ~string](what string, name T) error {
	if name == "" {
		return Invalidf("a %s needs a name", what)
	}
	if len(name) > MaxNameLength {
		return Invalidf("a %s name has at most %d characters", what, MaxNameLength)
	}
	for i, c := range name {
		plain := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9'
		if !plain && (i == 0 || !strings.ContainsRune("._-", c)) {
			return Invalidf("%q cannot name a %s: use letters, digits, dots, underscores and hyphens, and start with a letter or digit", name, what)
		}
	}
	return nil
}

// Fold returns typed text as a name of a kind that ignores letter case.
func Fold[T ~string](text string) T { return T(strings.ToLower(strings.TrimSpace(text))) }

// Join lists names with a separator.
func Join[T ~string](names []T, separator string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, separator)
}

// Some lists the first few of many names in order, and counts the rest.
func Some(names []string) string {
	const most = 8
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return strings.Join(names, ", ")
}

// Count writes a number with its noun: "1 GPU", "4 GPUs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
