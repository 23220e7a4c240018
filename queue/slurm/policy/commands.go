package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"allot/cluster"
)

// command is a program and its arguments. A name in it always follows a key and "=", so that none is taken for a keyword.
type command []string

// String writes the command as it would be typed.
func (c command) String() string {
	words := slices.Clone(c)
	for i, word := range words {
		if strings.ContainsAny(word, "[ ") {
			words[i] = "'" + word + "'" // a reason has no quotes
		}
	}
	return strings.Join(words, " ")
}

// check is the last guard: whatever a name or a value came from, it holds nothing that Slurm would read as more.
func (c command) check() error {
	for _, argument := range c {
		if text, isReason := strings.CutPrefix(argument, string(reason)+"="+drainPrefix); isReason && drainReason(text) == drainPrefix+text {
			continue
		}
		if strings.HasSuffix(argument, "=") || strings.ContainsFunc(argument, func(c rune) bool { return !isPlain("a"+string(c)) && !strings.ContainsRune("=,+/[]", c) }) {
			return fmt.Errorf("%q is not safe to give to %s", argument, c[0])
		}
	}
	return nil
}

func commandsFor(c cluster.MirrorChange, clusterName, user string) []command {
	switch c.Kind {
	case cluster.MirrorQOS:
		return sacctmgr(c, "qos", "Name="+c.Name)
	case cluster.MirrorAccount:
		return sacctmgr(c, "account", "Name="+c.Name, "Cluster="+clusterName)
	case cluster.MirrorAssociation:
		return sacctmgr(c, "user", "Name="+user, "Cluster="+clusterName, "Account="+c.Name)
	case cluster.MirrorUser:
		return sacctmgr(c, "user", "Name="+c.Name, "Cluster="+clusterName)
	case cluster.MirrorPartition:
		return []command{scontrol(c, "update", "PartitionName="+c.Name)}
	case cluster.MirrorNode:
		if c.Action == cluster.MirrorRemove { // RESUME would also bring back a node that Slurm has down
			return []command{scontrol(c, "update", "NodeName="+c.Name, "State=UNDRAIN")}
		}
		return []command{scontrol(c, "update", "NodeName="+c.Name, "State=DRAIN")}
	case cluster.MirrorReservation:
	}
	name := "ReservationName=" + c.Name
	switch c.Action {
	case cluster.MirrorAdd:
		return []command{scontrol(c, "create", "reservation", name)}
	case cluster.MirrorRemove:
		return []command{scontrol(c, "delete", name)}
	case cluster.MirrorModify, cluster.MirrorRelease:
	}
	return []command{scontrol(c, "update", name)}
}

func scontrol(c cluster.MirrorChange, head ...string) command {
	for _, value := range c.Values {
		head = append(head, string(value.Setting)+"="+cmp.Or(value.Wanted, "UNLIMITED"))
	}
	return append(command{"scontrol"}, head...)
}

func sacctmgr(c cluster.MirrorChange, entity string, which ...string) (commands []command) {
	start := func(verb string) command { return command{"sacctmgr", "--immediate", verb, entity} }
	removals, others := assignments(c.Values)
	switch c.Action {
	case cluster.MirrorAdd:
		return []command{slices.Concat(start("add"), which, others)}
	case cluster.MirrorRemove:
		return []command{slices.Concat(start("delete"), command{"where"}, which)}
	case cluster.MirrorModify, cluster.MirrorRelease:
	}
	// Not every list takes += and -= at once. A default QOS moves before the old one is taken away.
	for _, set := range [][]string{others, removals} {
		if len(set) > 0 {
			commands = append(commands, slices.Concat(start("modify"), command{"where"}, which, command{"set"}, set))
		}
	}
	return commands
}

// assignments writes values as sacctmgr takes them. Removals are those that take items out of lists.
func assignments(values []cluster.MirrorValue) (removals, others []string) {
	const unset = "-1"
	items := map[string][]string{}
	for _, value := range values {
		switch of, item, isItem := splitItem(value.Setting); {
		case !isItem:
			others = append(others, string(value.Setting)+"="+cmp.Or(value.Wanted, unset))
		case of.hasAmounts():
			items[string(of)] = append(items[string(of)], item+"="+cmp.Or(value.Wanted, unset))
		case value.Wanted == "":
			items[string(of)+"-"] = append(items[string(of)+"-"], item)
		default:
			items[string(of)+"+"] = append(items[string(of)+"+"], item)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		if assignment := name + "=" + strings.Join(items[name], ","); strings.HasSuffix(name, "-") {
			removals = append(removals, assignment)
		} else {
			others = append(others, assignment)
		}
	}
	return removals, others
}

// usersAtOnce bounds the associations that one command adds.
const usersAtOnce = 200

// together returns how many of the first changes one command can make, and the commands that do.
// A new cluster's associations would otherwise cost a process each.
func together(changes []change) (int, []command) {
	const nameAt = 4
	first := changes[0]
	if first.Kind != cluster.MirrorAssociation || first.Action != cluster.MirrorAdd {
		return 1, first.commands
	}
	merged, n := slices.Clone(first.commands[0]), 1
	for ; n < min(len(changes), usersAtOnce); n++ {
		next := changes[n]
		if next.Kind != first.Kind || next.Action != first.Action || !slices.Equal(next.commands[0][nameAt+1:], merged[nameAt+1:]) {
			break
		}
		merged[nameAt] += "," + strings.TrimPrefix(next.commands[0][nameAt], "Name=")
	}
	return n, []command{merged}
}
