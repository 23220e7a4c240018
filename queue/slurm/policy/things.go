package policy

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/tool"
)

type (
	key      = cluster.MirrorKey
	setting  = cluster.MirrorSetting
	settings = cluster.MirrorSettings
	record   = cluster.MirrorRecord
	records  map[key]record
)

func qosKey(name string) key         { return key{Kind: cluster.MirrorQOS, Name: name} }
func accountKey(name string) key     { return key{Kind: cluster.MirrorAccount, Name: name} }
func userKey(name string) key        { return key{Kind: cluster.MirrorUser, Name: name} }
func partitionKey(name string) key   { return key{Kind: cluster.MirrorPartition, Name: name} }
func reservationKey(name string) key { return key{Kind: cluster.MirrorReservation, Name: name} }
func nodeKey(name cluster.NodeName) key {
	return key{Kind: cluster.MirrorNode, Name: string(name)}
}

func associationKey(account, user string) key {
	return key{Kind: cluster.MirrorAssociation, Name: account, User: user}
}

// Settings go by the names that sacctmgr and scontrol take.
const (
	parent         setting = "Parent"
	fairshare      setting = "Fairshare"
	defaultQOS     setting = "DefaultQOS"
	defaultAccount setting = "DefaultAccount"
	groupJobs      setting = "GrpJobs"
	groupSubmitted setting = "GrpSubmitJobs"

	priority         setting = "Priority"
	usageFactor      setting = "UsageFactor"
	graceTime        setting = "GraceTime"
	exemptTime       setting = "PreemptExemptTime"
	maxWall          setting = "MaxWall"
	runningPerUser   setting = "MaxJobsPerUser"
	submittedPerUser setting = "MaxSubmitJobsPerUser"

	nodeList      setting = "Nodes"
	maxTime       setting = "MaxTime"
	allowAccounts setting = "AllowAccounts"
	allowQOS      setting = "AllowQos"
	partitionQOS  setting = "QoS"
	priorityTier  setting = "PriorityTier"
	billing       setting = "TRESBillingWeights"

	startTime     setting = "StartTime"
	endTime       setting = "EndTime"
	accountList   setting = "Accounts"
	userList      setting = "Users"
	flagList      setting = "Flags"
	partitionName setting = "PartitionName"
	reason        setting = "Reason"
)

// list is a setting whose items allot manages one by one, so that the others stay as they are.
type list string

// The items of the first three are there or not. Those of the others are amounts of a resource.
const (
	qosAccess   list = "QOS"
	preempts    list = "Preempt"
	qosFlags    list = "Flags"
	groupTRES   list = "GrpTRES"
	tresPerJob  list = "MaxTRESPerJob"
	tresPerUser list = "MaxTRESPerUser"
)

// listed is the value of an item that is there.
const listed = "yes"

func (l list) item(name string) setting { return setting(string(l) + " " + name) }

func (l list) hasAmounts() bool { return strings.Contains(string(l), "TRES") }

func splitItem(s setting) (_ list, item string, isItem bool) {
	name, item, isItem := strings.Cut(string(s), " ")
	return list(name), item, isItem
}

// The resources that limits are in.
const (
	tresCPU  = "cpu"
	tresMem  = "mem" // in MiB
	tresNode = "node"
	tresGPU  = "gres/gpu"
)

// The names of what allot adds to Slurm for ends of its own. Some go on with a grant's, an override's or a window's name.
const (
	ownPrefix         = "allot-"
	ownerQOS          = "allot-owner"
	overQuotaQOS      = "allot-over-quota"
	reservationQOS    = "allot-reservation"
	ownerPrefix       = "allot-owner-" // of a partition, and of the QOS that limits it
	guestPrefix       = "allot-guest-"
	lentPrefix        = "allot-lent-"
	semiPrefix        = "allot-semi-"
	emergencyPrefix   = "allot-emergency-"
	maintenancePrefix = "allot-maintenance-"
	drainPrefix       = "allot: "
)

// root is the top of Slurm's accounts, and its first user.
const root = "root"

// IsOwnPartition reports whether a partition of Slurm's is one that allot's include file makes, and so none of the site's.
func IsOwnPartition(name string) bool { return strings.HasPrefix(name, ownPrefix) }

// ownName joins a prefix and a name of the site's. Slurm keeps a QOS's name in lower case, so a sum tells "A" from "a".
func ownName[T ~string](prefix string, name T) string {
	lower := strings.ToLower(string(name))
	if lower != string(name) {
		return fmt.Sprintf("%s%s-%04x", prefix, lower, crc32.ChecksumIEEE([]byte(name))>>16)
	}
	return prefix + lower
}

// isPlain reports whether Slurm takes a name as that name alone, wherever it stands. It has no way to quote one.
func isPlain(name string) bool {
	for i, c := range name {
		word := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_'
		if !word && (i == 0 || !strings.ContainsRune(".:@-", c)) {
			return false
		}
	}
	return name != "" && !strings.EqualFold(name, "all")
}

// isPlainQOS also refuses a number, which Slurm may take for the id of another QOS.
func isPlainQOS(name string) bool { return isPlain(name) && strings.Trim(name, "0123456789") != "" }

// clockTime writes a span as Slurm shows one.
func clockTime(s cluster.Span) string {
	text := fmt.Sprintf("%02d:%02d:%02d", s%cluster.Day/cluster.Hour, s%cluster.Hour/cluster.Minute, s%cluster.Minute)
	if s >= cluster.Day {
		return fmt.Sprintf("%d-%s", s/cluster.Day, text)
	}
	return text
}

// timeLimit writes a limit, which Slurm keeps in whole minutes, or nothing if there is none.
func timeLimit(s cluster.Span) string {
	if s <= 0 || s >= cluster.MaxSpan {
		return ""
	}
	return clockTime(tool.InMinutes(s))
}

// limit writes a count of which 0 is no limit.
func limit[T ~int | ~int64](n T) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

// decimal writes a number to the six places that Slurm shows.
func decimal(x float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', 6, 64), "0"), ".")
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
}
