package place

import (
	"sync"

	"allot/cluster"
)

// What a Vacant remembers is bounded, since users choose the shapes.
const (
	mostRemembered   = 1024
	widestRemembered = 16 // nodes
)

// Vacant is a site's nodes with nothing on them. It remembers what it works out, so that a run of like jobs costs no walk over the nodes.
// Any goroutine may use it.
type Vacant struct {
	site  *cluster.Site
	nodes []cluster.Node
	hosts []Host

	mu      sync.Mutex
	tariffs map[cluster.PartitionName]cluster.Tariff
	claims  map[need][]Claim
}

// need is all that decides where a job goes, if it names no nodes.
type need struct {
	partition  cluster.PartitionName
	shape      cluster.Shape
	constraint cluster.Constraint
}

// For returns v if it was made for this very site and slice of nodes, which never change, or else a new one. V may be nil.
func (v *Vacant) For(site *cluster.Site, nodes []cluster.Node) *Vacant {
	if v != nil && v.site == site && len(v.nodes) == len(nodes) && (len(nodes) == 0 || &v.nodes[0] == &nodes[0]) {
		return v
	}
	return &Vacant{site: site, nodes: nodes, hosts: Hosts(nodes), tariffs: map[cluster.PartitionName]cluster.Tariff{}, claims: map[need][]Claim{}}
}

// Scope returns all of a partition. Its hosts are shared, and must not be changed.
func (v *Vacant) Scope(partition cluster.PartitionName) Scope {
	v.mu.Lock()
	defer v.mu.Unlock()
	tariff, known := v.tariffs[partition]
	if !known {
		tariff = v.site.Tariff(partition, v.nodes)
	}
	if _, exists := v.site.Partitions[partition]; exists {
		v.tariffs[partition] = tariff
	}
	return Scope{Site: v.site, Hosts: v.hosts, Partition: partition, Tariff: tariff}
}

// claimsIn is scope.OnIdle.
func (v *Vacant) claimsIn(scope Scope, spec *cluster.JobSpec) ([]Claim, error) {
	if _, err := Longest(v.site, scope.Partition, spec); err != nil || len(spec.NodeList)+len(spec.Exclude) > 0 {
		return scope.OnIdle(spec)
	}
	key := need{scope.Partition, spec.Shape, spec.Constraint}
	v.mu.Lock()
	claims := v.claims[key]
	v.mu.Unlock()
	if claims != nil {
		return claims, nil
	}
	claims, err := scope.OnIdle(spec)
	if err == nil && len(claims) <= widestRemembered {
		v.mu.Lock()
		defer v.mu.Unlock()
		if len(v.claims) == mostRemembered {
			clear(v.claims)
		}
		v.claims[key] = claims
	}
	return claims, err
}
