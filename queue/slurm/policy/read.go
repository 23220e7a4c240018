package policy

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"allot/cluster"
	"allot/queue/slurm/tool"
)

// reading is Slurm at one time. It never changes.
type reading struct {
	config  map[string]string // by the key in lower case
	things  map[key]settings  // a node is one only while it is out of service for a reason
	nodes   map[cluster.NodeName]bool
	members map[string]map[cluster.NodeName]bool // of each partition
}

func newReading() *reading {
	return &reading{config: map[string]string{}, things: map[key]settings{}, nodes: map[cluster.NodeName]bool{}, members: map[string]map[cluster.NodeName]bool{}}
}

func (r *reading) cluster() string { return r.config["clustername"] }

func (r *reading) has(k key) bool { return r.things[k] != nil }

// tracks reports whether limits and weights can be set on a resource.
func (r *reading) tracks(resource string) bool {
	return slices.Contains(split(r.config["accountingstoragetres"]), resource)
}

// all returns the things of one kind, in order.
func (r *reading) all(kind cluster.MirrorKind) []key {
	var keys []key
	for k := range r.things {
		if k.Kind == kind {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.User, b.User))
}

// The columns that sacctmgr is asked for, after those that name a row.
var (
	associationColumns = []string{"ParentName", string(fairshare), string(qosAccess), string(defaultQOS), string(groupTRES), string(groupJobs), string(groupSubmitted)}
	qosColumns         = []string{
		string(priority), string(usageFactor), string(graceTime), string(exemptTime), string(preempts), string(qosFlags), string(groupTRES), string(groupJobs), string(groupSubmitted),
		string(maxWall), string(tresPerJob), string(tresPerUser), string(runningPerUser), string(submittedPerUser),
	}
)

// read takes seven processes, whatever the size of the cluster.
func read(ctx context.Context, runner tool.Runner) (*reading, error) {
	r := newReading()
	config, err := runner.Run(ctx, "scontrol", "show", "config")
	if err != nil {
		return nil, err
	}
	if r.config = tool.Config(config); !isPlain(r.cluster()) {
		return nil, errors.New("scontrol show config gives no ClusterName")
	}
	show := func(what string, columns ...string) []string {
		return []string{"sacctmgr", "--noheader", "--parsable2", "show", what, "format=" + strings.Join(columns, ",")}
	}
	steps := []struct {
		command []string
		readRow func(string)
	}{
		{append(show("association", append([]string{"Account", "User", "Partition"}, associationColumns...)...), "Cluster="+r.cluster()), r.readAssociation},
		{show("user", "User", string(defaultAccount)), r.readUser},
		{show("qos", append([]string{"Name"}, qosColumns...)...), r.readQOS},
		{[]string{"scontrol", "--oneliner", "--all", "show", "partition"}, r.readPartition},
		{[]string{"scontrol", "--oneliner", "show", "reservation"}, r.readReservation},
		{[]string{"sinfo", "--all", "--noheader", "--Node", "--format=%N|%E"}, r.readNode},
	}
	// Each spends its time waiting for a daemon, and the back end's poll may be waiting for them.
	outs, errs := make([]string, len(steps)), make([]error, len(steps))
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() { outs[i], errs[i] = runner.Run(ctx, step.command[0], step.command[1:]...) })
	}
	running.Wait()
	for i, step := range steps {
		for line := range strings.Lines(outs[i]) {
			step.readRow(strings.TrimRight(line, "\n"))
		}
	}
	return r, cmp.Or(errs...)
}

func (r *reading) readAssociation(line string) {
	cells := strings.Split(strings.ToLower(line), "|")
	if len(cells) != 3+len(associationColumns) {
		return // a name with the delimiter in it is nothing that allot could manage
	}
	k := associationKey(cells[0], cells[1])
	if k.User == "" {
		k = accountKey(k.Name)
	}
	// A user's associations for single partitions count as one, since sacctmgr changes them together.
	if cells[2] == "" || !r.has(k) {
		r.things[k] = settingsOf(associationColumns, cells[3:])
	}
}

func (r *reading) readUser(line string) {
	// A user without a default account here has no association here.
	if name, account, _ := strings.Cut(strings.ToLower(line), "|"); account != "" {
		r.things[userKey(name)] = settings{defaultAccount: account}
	}
}

func (r *reading) readQOS(line string) {
	if cells := strings.Split(line, "|"); len(cells) == 1+len(qosColumns) {
		r.things[qosKey(strings.ToLower(cells[0]))] = settingsOf(qosColumns, cells[1:])
	}
}

func settingsOf(columns, cells []string) settings {
	s := settings{}
	for i, cell := range cells {
		switch column := columns[i]; {
		case cell == "":
		case column == "ParentName":
			s[parent] = cell
		case column == string(usageFactor):
			factor, _ := strconv.ParseFloat(cell, 64)
			s[usageFactor] = decimal(factor)
		case column == string(graceTime): // it is shown as a time, and set in seconds
			s[graceTime] = strconv.FormatInt(int64(tool.Span(cell)), 10)
		case list(column).hasAmounts() || slices.Contains([]list{qosAccess, preempts, qosFlags}, list(column)):
			for _, item := range split(cell) {
				name, amount, _ := strings.Cut(item, "=")
				s[list(column).item(name)] = cmp.Or(wholeAmount(amount), listed)
			}
		default:
			s[setting(column)] = cell
		}
	}
	return s
}

// wholeAmount turns a size such as "187.50G" into MiB, and leaves a count as it is.
func wholeAmount(text string) string {
	digits := strings.TrimRight(strings.ToUpper(text), "MGTP")
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil || len(text) != len(digits)+1 {
		return text
	}
	power := strings.Index("MGTP", strings.ToUpper(text[len(digits):]))
	return strconv.FormatFloat(number*math.Pow(1024, float64(power)), 'f', 0, 64)
}

func (r *reading) readPartition(line string) {
	pairs := settings(tool.Pairs[setting](line))
	name := pairs[partitionName]
	if name == "" {
		return
	}
	nodes := nodesOf(pairs[nodeList])
	pairs[nodeList], pairs[allowAccounts], pairs[allowQOS] = hostList(nodes), inOrder(split(pairs[allowAccounts])), inOrder(split(pairs[allowQOS]))
	r.things[partitionKey(name)], r.members[name] = pairs, map[cluster.NodeName]bool{}
	for _, node := range nodes {
		r.members[name][node] = true
	}
}

func (r *reading) readReservation(line string) {
	pairs := settings(tool.Pairs[setting](line))
	name := pairs["ReservationName"]
	if name == "" {
		return
	}
	for _, s := range []setting{startTime, endTime} {
		seconds, _ := strconv.ParseInt(pairs[s], 10, 64)
		pairs[s] = tool.Instant(time.Unix(seconds, 0))
	}
	pairs[nodeList], pairs[accountList] = hostList(nodesOf(pairs[nodeList])), inOrder(split(pairs[accountList]))
	r.things[reservationKey(name)] = pairs
}

func (r *reading) readNode(line string) {
	name, why, isRow := strings.Cut(line, "|")
	if !isRow {
		return
	}
	if r.nodes[cluster.NodeName(name)] = true; why != "none" {
		r.things[nodeKey(cluster.NodeName(name))] = settings{reason: why}
	}
}

func nodesOf(hostList string) []cluster.NodeName {
	nodes, _ := cluster.ExpandNodes(hostList) // a list that allot cannot read names none of its nodes
	return nodes
}

func hostList(nodes []cluster.NodeName) string {
	return cluster.CompressNodes(slices.Compact(slices.SortedFunc(slices.Values(nodes), cluster.CompareNodes)))
}

func inOrder(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), ",") }
