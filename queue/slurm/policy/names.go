// Package policy carries the site's policy into Slurm, and translates between their names.
package policy

import (
	"cmp"
	"strings"
	"time"

	"allot/cluster"
)

// Names translates between the site and Slurm as it was last read. It never changes.
type Names struct{}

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

// Route chooses the terms that give a job its best stance.
func (n *Names) Route(asked Asked) (Route, error) {
	route := Route{Account: string(asked.Spec.Account), QOS: string(asked.Spec.QOS), Reservation: string(asked.Spec.Reservation)}
	for _, partition := range asked.Spec.Partitions {
		route.Partitions = append(route.Partitions, string(partition))
	}
	return route, nil
}

// Terms is what Slurm says of a job, in its own names. A job that has started has one partition.
type Terms struct {
	Account     string
	QOS         string
	Partition   string
	Reservation string
}

// Footing is Terms in the site's names.
type Footing struct {
	Account     cluster.Account
	Partition   cluster.PartitionName
	QOS         cluster.QOSName
	Stance      cluster.Stance
	Grant       cluster.GrantName
	Reservation cluster.ReservationName
	Override    cluster.OverrideName
}

// Footing reads the terms of any job, also one that was sent straight to Slurm.
func (n *Names) Footing(site *cluster.Site, terms Terms) Footing {
	footing := Footing{
		Account: cluster.Fold[cluster.Account](terms.Account), Partition: cluster.PartitionName(terms.Partition),
		QOS: cluster.QOSName(cmp.Or(terms.QOS, string(cluster.QOSNormal))), Stance: cluster.StanceAllocation, Reservation: cluster.ReservationName(terms.Reservation),
	}
	if site.QOS[footing.QOS].MakesPreemptable() {
		footing.Stance = cluster.StancePreemptable
	}
	return footing
}

// IsOwnPartition reports whether a partition of Slurm's is one that allot's include file makes, and so none of the site's.
func IsOwnPartition(name string) bool { return strings.HasPrefix(name, "allot-") }
