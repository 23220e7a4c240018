package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"allot/cluster"
)

// change is a difference, with what ends it.
type change struct {
	cluster.MirrorChange
	stage    stage
	commands []command
	// ahead is recorded before the commands run, so that a crash loses neither a thing that allot made nor a value that it found.
	ahead, after *record
}

// plan is all that stands between Slurm and the wishes. Making it does no I/O.
type plan struct {
	changes []change
	// keep and forget bring the records up to date where Slurm needs no change.
	keep   []record
	forget []key
}

// id is the same for two plans that would do the same.
func (p *plan) id() string {
	sum := sha256.New()
	for _, c := range p.changes {
		fmt.Fprintf(sum, "%q %q\n", c.Values, c.Commands)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func (w *wishes) plan() *plan {
	p := &plan{}
	for _, k := range slices.SortedFunc(maps.Keys(w.things), compareKeys) {
		w.planWanted(p, k)
	}
	slices.SortStableFunc(p.changes, func(a, b change) int { return cmp.Compare(a.stage, b.stage) })
	var unwanted []key
	for k := range w.records {
		if !w.wants(k) {
			unwanted = append(unwanted, k)
		}
	}
	// What names another goes first. A repo's name sorts after its facility's.
	order := []cluster.MirrorKind{cluster.MirrorReservation, cluster.MirrorAssociation, cluster.MirrorAccount, cluster.MirrorQOS}
	slices.SortFunc(unwanted, func(a, b key) int {
		return cmp.Or(slices.Index(order, a.Kind)-slices.Index(order, b.Kind), w.compareRemovals(a, b))
	})
	for _, k := range unwanted {
		w.planUnwanted(p, k)
	}
	// A reservation that goes frees its nodes for one that comes.
	slices.SortStableFunc(p.changes, func(a, b change) int { return a.turn() - b.turn() })
	return p
}

func (c *change) turn() int {
	if c.Kind == cluster.MirrorReservation && c.Action == cluster.MirrorRemove {
		return 0
	}
	return 1
}

// compareRemovals puts a user's default association last, since Slurm lets go of that only with the user.
func (w *wishes) compareRemovals(a, b key) int {
	isDefault := func(k key) int {
		if k.User != "" && w.slurm.things[userKey(k.User)][defaultAccount] == k.Name {
			return 1
		}
		return 0
	}
	return cmp.Or(isDefault(a)-isDefault(b), compareKeys(b, a))
}

func (w *wishes) planWanted(p *plan, k key) {
	wanted, theirs := w.things[k], w.slurm.things[k]
	old, managed := w.records[k]
	ahead := record{MirrorKey: k, Made: old.Made || theirs == nil, Account: wanted.account, Applied: old.Applied, Before: settings{}}
	maps.Copy(ahead.Before, old.Before)
	target := settings{}
	if theirs != nil {
		maps.Copy(target, w.putBack(old))
	}
	for name, value := range wanted.settings {
		if _, isKnown := ahead.Before[name]; !isKnown {
			if ahead.Before[name] = theirs[name]; ahead.Made {
				ahead.Before[name] = ""
			}
		}
		target[name] = value
	}
	after := ahead
	after.Applied, after.Before = settings{}, maps.Clone(ahead.Before)
	maps.Copy(after.Applied, wanted.settings)
	maps.DeleteFunc(after.Before, func(name setting, _ string) bool { _, kept := wanted.settings[name]; return !kept })

	c := change{stage: wanted.stage, ahead: &ahead, after: &after, MirrorChange: cluster.MirrorChange{MirrorKey: k, Action: cluster.MirrorModify}}
	if theirs == nil {
		c.Action, c.Drift = cluster.MirrorAdd, old.Applied != nil
		for name, value := range wanted.atFirst {
			target[name] = cmp.Or(target[name], value)
		}
	}
	c.Values = differences(theirs, target)
	for _, value := range c.Values {
		if applied, wasSet := old.Applied[value.Setting]; wasSet && applied != value.Now {
			c.Drift = true
		}
	}
	if theirs == nil || len(c.Values) > 0 {
		w.add(p, c, wanted.spelling)
	} else if !managed || old.Applied == nil || !maps.Equal(old.Applied, after.Applied) || !maps.Equal(old.Before, after.Before) {
		p.keep = append(p.keep, after)
	}
}

// putBack returns what settings become once allot lets go of them. Only the accounting database has limits to lift.
func (w *wishes) putBack(r record) settings {
	if r.Kind != cluster.MirrorQOS && r.Kind != cluster.MirrorAccount && r.Kind != cluster.MirrorAssociation {
		return nil
	}
	back := maps.Clone(r.Before)
	maps.DeleteFunc(back, func(name setting, value string) bool {
		return value == "" && (name == priority || name == usageFactor || name == fairshare) // Slurm always has these
	})
	if value, isSet := back[graceTime]; isSet {
		back[graceTime] = cmp.Or(value, "0")
	}
	return back
}

func differences(now, wanted settings) (values []cluster.MirrorValue) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if now[name] != wanted[name] {
			values = append(values, cluster.MirrorValue{Setting: name, Now: now[name], Wanted: wanted[name]})
		}
	}
	return values
}

func (w *wishes) planUnwanted(p *plan, k key) {
	old := w.records[k]
	c := change{MirrorChange: cluster.MirrorChange{MirrorKey: k, Action: cluster.MirrorRemove}}
	if !w.mayRemove(old) {
		c.Action, c.Values = cluster.MirrorRelease, differences(w.slurm.things[k], w.putBack(old))
	}
	if !w.slurm.has(k) || w.slurm.isOthersDrain(k) || c.Action == cluster.MirrorRelease && len(c.Values) == 0 {
		p.forget = append(p.forget, k)
		return
	}
	w.add(p, c, "")
}

// mayRemove reports whether removing a thing takes nothing with it that is not allot's.
func (w *wishes) mayRemove(r record) bool {
	switch r.Kind {
	case cluster.MirrorUser, cluster.MirrorPartition:
		return false
	case cluster.MirrorAssociation: // an account that is let go keeps its members
		account := w.records[accountKey(r.Name)]
		return w.wants(accountKey(r.Name)) || account.Made
	case cluster.MirrorAccount:
		return r.Made && !w.hasOthersBelow(r.Name)
	case cluster.MirrorQOS, cluster.MirrorReservation, cluster.MirrorNode:
	}
	return r.Made || r.Kind == cluster.MirrorNode
}

func (w *wishes) hasOthersBelow(account string) bool {
	for k, theirs := range w.slurm.things {
		r, managed := w.records[k]
		if k.Kind == cluster.MirrorAssociation && k.Name == account && !managed ||
			k.Kind == cluster.MirrorAccount && theirs[parent] == account && (w.wants(k) || !managed || !w.mayRemove(r)) {
			return true
		}
	}
	return false
}

func (w *wishes) add(p *plan, c change, spelling string) {
	c.commands = commandsFor(c.MirrorChange, w.slurm.cluster(), cmp.Or(spelling, c.User))
	for _, command := range c.commands {
		c.Commands = append(c.Commands, command.String())
	}
	p.changes = append(p.changes, c)
}

// words writes a change's values for the audit log.
func (c *change) words() (before, after string) {
	var was, is []string
	for _, value := range c.Values {
		if value.Now != "" {
			was = append(was, string(value.Setting)+" = "+value.Now)
		}
		if value.Wanted != "" {
			is = append(is, string(value.Setting)+" = "+value.Wanted)
		}
	}
	switch c.Action {
	case cluster.MirrorAdd:
		is = slices.Insert(is, 0, "added")
	case cluster.MirrorRemove:
		is = append(is, "removed")
	case cluster.MirrorModify, cluster.MirrorRelease:
	}
	return strings.Join(was, "\n"), strings.Join(is, "\n")
}
