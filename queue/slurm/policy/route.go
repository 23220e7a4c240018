package policy

import (
	"slices"
	"strings"
	"time"

	"allot/cluster"
	"allot/queue/slurm/tool"
)

// Route is the terms under which a job goes to Slurm, in Slurm's names. What is empty is left to Slurm.
type Route struct {
	Account     string
	QOS         string
	Partitions  []string
	Reservation string
	Exclude     []cluster.NodeName // besides those that the job excludes itself
}

// Asked is a job on its way to Slurm.
type Asked struct {
	User     cluster.UserName
	Spec     *cluster.JobSpec
	Snapshot *cluster.Snapshot // of the site, the nodes' loads and the accounts' standings
	Now      time.Time
}

// routing is a Route in the making.
type routing struct {
	Asked
	Route
	*Names
	site        *cluster.Site
	association settings        // that the job will run under; nil if Slurm had none
	grants      []cluster.Grant // in force
	usualQOS    bool            // the job names no QOS of its own, so allot may choose
}

// Route chooses the terms that give a job its best stance. It names nothing of allot's that Slurm lacks.
func (n *Names) Route(asked Asked) (Route, error) {
	site, spec := asked.Snapshot.Site, asked.Spec
	r := &routing{Asked: asked, Names: n, site: site, usualQOS: spec.QOS == "" || spec.QOS == site.Settings.Policy.DefaultQOS}
	r.grants = cluster.GrantsInForce(cluster.Sorted(site.Grants), cluster.DateOf(asked.Now, site.Settings.Zone), cluster.GPUsAmong(asked.Snapshot.Nodes))
	for _, partition := range spec.Partitions {
		r.Partitions = append(r.Partitions, string(partition))
	}
	if len(r.Partitions) == 0 {
		r.Partitions = []string{string(site.DefaultPartition().Name)}
	}
	for _, step := range []func() error{r.chooseAccount, r.keepOwnQOS, r.chooseStance} {
		if err := step(); err != nil {
			return Route{}, err
		}
	}
	return r.Route, nil
}

func notInSlurm(field, kind, name string) error {
	return cluster.Conflictf("%s %s is not in Slurm yet: ask techstaff to apply the changes that wait", kind, name).InField(field)
}

func (r *routing) chooseAccount() error {
	account, user := r.Spec.Account, strings.ToLower(r.site.Users[r.User].UnixAccount)
	name := r.accountName(account)
	if r.association = r.slurm.things[associationKey(name, user)]; r.association != nil || account == "" {
		r.Account = name
		return nil
	}
	usual, _ := r.site.DefaultAccount(r.User)
	switch exists := r.slurm.has(accountKey(name)); {
	case account == usual && (!exists || !r.site.IsMember(r.User, account)):
		r.association = r.slurm.things[associationKey(r.slurm.things[userKey(user)][defaultAccount], user)]
	case exists:
		r.Account = name // Slurm judges whether they may
	default:
		return notInSlurm("account", "account", string(account))
	}
	return nil
}

func (r *routing) keepOwnQOS() error {
	if r.usualQOS || r.Spec.QOS == cluster.QOSOwner {
		return nil
	}
	if r.QOS = qosName(r.Spec.QOS); !r.slurm.has(qosKey(r.QOS)) {
		return notInSlurm("qos", "QOS", r.QOS)
	}
	return nil
}

// mayUse reports whether Slurm would take the job with a QOS, and let it start.
func (r *routing) mayUse(qos string, partitions []string) bool {
	return r.association[qosAccess.item(qos)] != "" && r.isOpen(qos) && !slices.ContainsFunc(partitions, func(name string) bool {
		partition := r.slurm.things[partitionKey(name)]
		return !allows(partition[allowQOS], qos) || slices.Contains(split(partition["DenyQos"]), qos)
	})
}

func (r *routing) isOpen(qos string) bool {
	return r.slurm.has(qosKey(qos)) && r.slurm.things[qosKey(qos)][groupJobs] != "0"
}

func allows(names, name string) bool {
	return names == "" || names == "ALL" || slices.Contains(split(names), name)
}

// prefer gives a job that names no QOS this one, if it can.
func (r *routing) prefer(qos string) bool {
	can := r.usualQOS && r.mayUse(qos, r.Partitions)
	if can {
		r.QOS = qos
	}
	return can
}

func (r *routing) chooseStance() error {
	if name := r.Spec.Reservation; name != "" {
		if r.Reservation = string(name); !r.slurm.has(reservationKey(r.Reservation)) {
			return notInSlurm("reservation", "reservation", r.Reservation)
		}
		if _, isOurs := r.site.Reservations[name]; isOurs {
			r.prefer(reservationQOS)
		}
		r.addFundedPartitions(r.slurm.things[reservationKey(r.Reservation)][nodeList])
		return nil
	}
	if r.Spec.QOS == cluster.QOSOwner {
		return r.stayAtHome(r.ownerPartitions())
	}
	if r.Spec.QOS != cluster.QOSPreemptable && slices.ContainsFunc(cluster.Sorted(r.site.Overrides), r.takeOverride) {
		r.addFundedPartitions("")
		return nil
	}
	footing := r.ordinaryFooting()
	if homes := r.ownerPartitions(); len(homes) > 0 && (r.usualQOS || !r.site.QOS[r.Spec.QOS].MakesPreemptable()) {
		if footing != cluster.StanceAllocation { // one QOS cannot serve it both at home and away
			return r.stayAtHome(homes)
		}
		r.prefer(ownerQOS)
		r.Exclude = r.closedToGuest()
		r.addFundedPartitions("")
		r.Partitions = append(homes, r.Partitions...)
		return nil
	}
	return r.visit(footing)
}

func (r *routing) stayAtHome(homes []string) error {
	if len(homes) == 0 {
		return cluster.Conflictf("Slurm has no priority grant in force for %s that this job fits in: leave out --qos owner, or ask techstaff", r.Spec.Account).InField("qos")
	}
	if r.Partitions = homes; r.QOS == "" && r.mayUse(ownerQOS, homes) {
		r.QOS = ownerQOS
	}
	return nil
}

// visit routes a job that is no owner.
func (r *routing) visit(footing cluster.Stance) error {
	switch {
	case slices.ContainsFunc(r.grants, r.takeSemi):
	case footing == cluster.StancePreemptable && (r.site.QOS[r.Spec.QOS].MakesPreemptable() || r.yield()):
		r.addFundedPartitions("")
		return nil
	case footing == cluster.StanceOverQuota && r.mayUse(overQuotaQOS, r.Partitions):
		r.QOS = overQuotaQOS
	}
	switch closed := r.closedToGuest(); {
	case len(closed) == 0 || r.fitsOn(func(node cluster.NodeName) bool { return !slices.Contains(closed, node) }):
		r.Exclude = closed
	case !r.mayUse(string(cluster.QOSPreemptable), r.Partitions): // the site's policy is not in Slurm
	case r.Spec.NoRequeue:
		return cluster.Invalidf("the job fits only on funded nodes, and is too long to be their guest unless it can be preempted: shorten --time, or leave out --no-requeue").InField("time")
	default:
		r.yield()
	}
	r.addFundedPartitions("")
	return nil
}

// yield makes the job preemptable, if Slurm lets it be.
func (r *routing) yield() bool {
	can := r.mayUse(string(cluster.QOSPreemptable), r.Partitions)
	if can {
		r.QOS = string(cluster.QOSPreemptable)
	}
	return can
}

// ordinaryFooting returns the best stance that the job has without a grant, and keeps the partitions that give it.
func (r *routing) ordinaryFooting() cluster.Stance {
	by, spent := map[cluster.Stance][]string{}, spentIn(r.Snapshot, r.Now)
	for _, name := range r.Partitions {
		partition := cluster.PartitionName(name)
		past := slices.ContainsFunc(r.Spec.Account.Payers(), func(payer cluster.Account) bool {
			return spent[cluster.AllocationKey{Account: payer, Partition: partition}]
		})
		stance := r.site.Footing(r.Spec, partition, past)
		by[stance] = append(by[stance], name)
	}
	best := cluster.Stances[slices.IndexFunc(cluster.Stances, func(s cluster.Stance) bool { return by[s] != nil })]
	r.Partitions = by[best]
	return best
}

func spentIn(snapshot *cluster.Snapshot, now time.Time) map[cluster.AllocationKey]bool {
	spent := map[cluster.AllocationKey]bool{}
	for _, standing := range snapshot.Standings {
		if standing.SpentAt(now) {
			spent[standing.AllocationKey] = true
		}
	}
	return spent
}

func (r *routing) takeOverride(o cluster.Override) bool {
	if !o.ActiveAt(r.Now) || !o.Account.Includes(r.Spec.Account) {
		return false
	}
	gpus, cores := r.needWith(func(a *cluster.Attempt) bool { return a.Override == o.Name })
	return gpus <= o.GPUs && (o.Cores == 0 || cores <= o.Cores) && r.prefer(ownName(emergencyPrefix, o.Name))
}

func (r *routing) takeSemi(g cluster.Grant) bool {
	if g.Kind != cluster.GrantSemi || !g.Covers(r.Spec.Account) {
		return false
	}
	gpus, _ := r.needWith(func(a *cluster.Attempt) bool { return a.Grant == g.Name })
	size, model := g.Entitled(cluster.GPUsAmong(r.Snapshot.Nodes)), r.Spec.Shape.GPUs.Model
	hasModel := model == "" || slices.ContainsFunc(size, func(c cluster.GPUCount) bool { return c.Model.Is(model) })
	return hasModel && gpus <= size.Total() && r.prefer(ownName(semiPrefix, g.Name))
}

// ownerPartitions returns those that Slurm has open to the job, and that it could fit in.
func (r *routing) ownerPartitions() (homes []string) {
	gpus, _ := needOf(r.Spec.Shape)
	for _, g := range r.grants {
		name := ownName(ownerPrefix, g.Name)
		partition := r.slurm.things[partitionKey(name)]
		if g.Kind == cluster.GrantOwner && g.Covers(r.Spec.Account) && partition != nil && r.isOpen(name) && allows(partition[allowAccounts], r.Account) &&
			gpus <= g.Entitled(cluster.GPUsAmong(r.Snapshot.Nodes)).Total() && r.fitsOn(func(node cluster.NodeName) bool { return r.slurm.members[name][node] }) {
			homes = append(homes, name)
		}
	}
	return homes
}

// closedToGuest returns the funded nodes of others whose guest limit the job passes.
func (r *routing) closedToGuest() []cluster.NodeName {
	closed := map[cluster.NodeName]bool{}
	for _, own := range []bool{false, true} { // its own grants come last, and open their nodes again
		for _, g := range r.grants {
			if g.Kind == cluster.GrantOwner && g.Covers(r.Spec.Account) == own && (own || r.Spec.TimeLimit > g.GuestLimit) {
				for _, node := range g.Nodes {
					closed[node] = !own
				}
			}
		}
	}
	var names []cluster.NodeName
	for i := range r.Snapshot.Nodes {
		if node := &r.Snapshot.Nodes[i]; closed[node.Name] && r.slurm.nodes[node.Name] && r.reaches(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// addFundedPartitions opens funded nodes to the job where the site has taken them out of its own partitions.
// A job in a reservation gives its nodes, and needs no others.
func (r *routing) addFundedPartitions(reserved string) {
	asked, only := slices.Clone(r.Partitions), nodesOf(reserved)
	for _, g := range cluster.Sorted(r.site.Grants) {
		if !slices.ContainsFunc(g.Nodes, func(name cluster.NodeName) bool {
			load, exists := r.Snapshot.Load(name)
			return exists && r.reaches(&load.Node) && (only == nil || slices.Contains(only, name)) &&
				!slices.ContainsFunc(asked, func(partition string) bool { return r.slurm.members[partition][name] })
		}) {
			continue
		}
		for _, name := range []string{ownName(guestPrefix, g.Name), ownName(lentPrefix, g.Name)} {
			if p := r.slurm.things[partitionKey(name)]; p != nil && r.Spec.TimeLimit <= tool.Span(p[maxTime]) && allows(p[allowQOS], r.QOS) {
				r.Partitions = append(r.Partitions, name)
				break
			}
		}
	}
}
