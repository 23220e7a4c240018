package portal

import (
	"sync/atomic"

	"allot/cluster"
	"allot/cluster/place"
)

// memo keeps the latest value worked out from something that never changes, so that pages do not each walk every node.
type memo[K, V any] struct {
	last atomic.Pointer[remembered[K, V]]
}

type remembered[K, V any] struct {
	from  *K
	value V
}

// of returns a value that others share.
func (m *memo[K, V]) of(from *K, workOut func() V) V {
	last := m.last.Load()
	if last == nil || last.from != from {
		last = &remembered[K, V]{from, workOut()}
		m.last.Store(last)
	}
	return last.value
}

func (p *Portal) vacantOf(snapshot *cluster.Snapshot) *place.Vacant {
	vacant := p.vacant.Load().For(snapshot.Site, snapshot.Nodes)
	p.vacant.Store(vacant)
	return vacant
}

// firstNode stands for all of a snapshot's Nodes, which are replaced together.
func firstNode(snapshot *cluster.Snapshot) *cluster.Node {
	if len(snapshot.Nodes) == 0 {
		return nil
	}
	return &snapshot.Nodes[0]
}
