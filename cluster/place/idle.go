package place

import (
	"cmp"
	"errors"
	"strings"

	"allot/cluster"
)

// Fit is where a job would go on an idle cluster.
type Fit struct {
	Partition cluster.PartitionName
	Shares    []cluster.Share
	Rate      cluster.Rate
}

// Fit places spec on the idle nodes, whatever their state, in the first of its partitions
// that can hold it. If none can, the error says which part is impossible, and is a Misfit if that is one need.
func (v *Vacant) Fit(spec *cluster.JobSpec) (Fit, error) {
	var refusals []string
	var misfit *Misfit
	for _, partition := range Partitions(v.site, spec) {
		scope := v.Scope(partition)
		claims, err := v.claimsIn(scope, spec)
		if err != nil {
			refusals = append(refusals, err.Error())
			// A partition without the right GPUs says least about what to change.
			if other, ok := errors.AsType[*Misfit](err); ok && (misfit == nil || misfit.Need == NeedGPUModel) {
				misfit = other
			}
			continue
		}
		fit := Fit{Partition: partition, Rate: Price(scope.Tariff, claims), Shares: make([]cluster.Share, len(claims))}
		for i := range claims {
			fit.Shares[i] = claims[i].Share(nil)
		}
		return fit, nil
	}
	if misfit != nil {
		return Fit{}, misfit.Need.unmet("%s", strings.Join(refusals, "; and "))
	}
	return Fit{}, cluster.Invalidf("%s", strings.Join(refusals, "; and "))
}

// Partitions returns the partitions that a job may run in: the default one if it names none.
func Partitions(site *cluster.Site, spec *cluster.JobSpec) []cluster.PartitionName {
	if len(spec.Partitions) == 0 {
		return []cluster.PartitionName{site.DefaultPartition().Name}
	}
	return spec.Partitions
}

// Shortest returns the least time limit that a job accepts.
func Shortest(spec *cluster.JobSpec) cluster.Span {
	switch {
	case spec.TimeMin > 0:
		return min(spec.TimeMin, spec.TimeLimit)
	case spec.TimeLimit == cluster.Unlimited && !spec.Deadline.IsZero():
		return cluster.Minute // the deadline is its limit
	}
	return spec.TimeLimit
}

// Longest returns the time limit that a job gets in a partition, or an error if the partition does not admit it.
func Longest(site *cluster.Site, name cluster.PartitionName, spec *cluster.JobSpec) (cluster.Span, error) {
	partition, exists := site.Partitions[name]
	if !exists {
		return 0, cluster.Invalidf("there is no partition %s", name)
	}
	most := cmp.Or(partition.MaxTime, cluster.Unlimited)
	if shortest := Shortest(spec); shortest > most {
		return 0, cluster.Invalidf("the job asks for a time limit of %s; the longest in partition %s is %s", shortest, name, most)
	}
	return min(spec.TimeLimit, most), nil
}

// OnIdle places spec on the scope's hosts as if they were idle, or says why it cannot.
func (s Scope) OnIdle(spec *cluster.JobSpec) ([]Claim, error) {
	if _, err := Longest(s.Site, s.Partition, spec); err != nil {
		return nil, err
	}
	pool, err := NewPool(s, spec)
	if err != nil {
		return nil, err
	}
	request := NewRequest(pool, &spec.Shape)
	if claims := request.Place(pool.IdleOffers()); claims != nil {
		return claims, nil
	}
	return nil, request.explain(spec)
}

// IdleOffers offers all of every member, with the GPUs that are out of service.
func (p *Pool) IdleOffers() []Offer {
	offers := make([]Offer, len(p.Members))
	for i := range offers {
		offers[i] = Offer{Member: i, Free: p.Members[i].Whole()}
	}
	return offers
}
