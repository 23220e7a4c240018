package analytics

import (
	"hash/fnv"
	"math"
	"slices"
	"sort"

	"allot/cluster"
	"allot/cluster/history"
)

// RunID names a run: this site's count up from 1 as they end, and imported ones count down from −1.
type RunID int64

// Record is a run with what only its keeper knows of it.
type Record struct {
	ID        RunID
	Attempt   cluster.AttemptID // 0 if it was imported or never started
	Number    int               // the attempt's, likewise
	Simulated bool              // it held GPUs that are not real
	history.Run
}

// Wait returns how long a run that started was in the queue, in whole seconds of the clock.
func (r Record) Wait() cluster.Span {
	return cluster.Span(max(0, r.StartedAt.Unix()-r.SubmittedAt.Unix()))
}

// Kind is one side of the comparison that every analysis makes.
type Kind uint8

// The kinds.
const (
	ML Kind = iota // it held a GPU, or asked for one and never started
	Generic
)

// Kinds lists both.
var Kinds = []Kind{ML, Generic}

// ByKind has a value for each Kind.
type ByKind[T any] [2]T

// KindOf returns a run's kind.
func KindOf(run history.Run) Kind {
	if run.GPUs > 0 {
		return ML
	}
	return Generic
}

// EndStates lists the states that a run can end in. Results by state are in this order.
var EndStates = [...]cluster.JobState{
	cluster.Completed, cluster.Failed, cluster.Cancelled, cluster.Timeout, cluster.OutOfMemory, cluster.Preempted, cluster.NodeFail, cluster.Requeued,
}

// ByState has a value for each of EndStates.
type ByState[T any] [len(EndStates)]T

type traits uint8

const (
	started  traits = 1 << iota
	requeued        // another row stands for its job
	simulated
	metered // its energy is known
	gpusAlone
	waited // it started, and its wait is known
)

// row is a run in 40 bytes, none of them a pointer for the collector to follow. Times are in seconds.
type row struct {
	id                       uint32 // without its sign
	submitted, wait, elapsed uint32
	owner, shape             uint32
	nodes                    uint32 // a place in Table.nodeLists
	software                 uint32 // a place in softwareSets.links
	joules                   float32
	state                    uint8 // a place in EndStates
	kind                     Kind
	traits                   traits
}

func (r *row) is(t traits) bool { return r.traits&t != 0 }

func (r *row) setEnergy(m history.Measured) {
	r.joules, r.traits = 0, r.traits&^(metered|gpusAlone)
	if m.Joules == nil {
		return
	}
	r.joules, r.traits = float32(*m.Joules), r.traits|metered
	if m.Basis == history.GPUsAlone {
		r.traits |= gpusAlone
	}
}

type shape struct{ cores, gpus, nodes int }

type nodeKey struct {
	Source history.Source
	Name   cluster.NodeName
}

// dictionary numbers values as they come.
type dictionary[T comparable] struct {
	values []T
	places map[T]uint32
}

func (d *dictionary[T]) place(value T) uint32 {
	if d.places == nil { // it is new, or was decoded
		d.places = make(map[T]uint32, len(d.values))
		for place, known := range d.values {
			d.places[known] = uint32(place)
		}
	}
	place, known := d.places[value]
	if !known {
		place = uint32(len(d.values))
		d.places[value], d.values = place, append(d.values, value)
	}
	return place
}

const chunkRows = 4096

// rowList grows by chunks, so that it is never in memory twice.
type rowList [][]row

func (l *rowList) add(r row) {
	if len(*l) == 0 || len((*l)[len(*l)-1]) == chunkRows {
		*l = append(*l, make([]row, 0, chunkRows))
	}
	last := &(*l)[len(*l)-1]
	*last = append(*last, r)
}

func (l rowList) find(id RunID) *row {
	at := sort.Search(len(l), func(i int) bool { return RunID(l[i][len(l[i])-1].id) >= id })
	if at == len(l) {
		return nil
	}
	if r := &l[at][sort.Search(len(l[at]), func(i int) bool { return RunID(l[at][i].id) >= id })]; RunID(r.id) == id {
		return r
	}
	return nil
}

// Table is a site's history. The zero Table is empty. It is not safe for concurrent use. Table.code must list every field.
type Table struct {
	own, imported rowList
	owners        dictionary[Owner]
	shapes        dictionary[shape]
	nodes         dictionary[nodeKey]
	nodeLists     []uint32 // each list is its length, and then places in nodes
	loneNodes     []uint32 // by node, the list of it alone
	software      softwareSets
	// importedJobs is a hash of each, in buckets by its last bits: a third of the memory of a plain set.
	importedJobs [][]uint64
}

func seconds(n int64) uint32 { return uint32(min(max(n, 0), math.MaxUint32)) }

// Add takes in a run. This site's must come in the order of their ids.
func (t *Table) Add(run Record) {
	state := slices.Index(EndStates[:], run.State)
	if state < 0 {
		return
	}
	r := row{
		id: uint32(max(run.ID, -run.ID)), submitted: seconds(run.SubmittedAt.Unix()), state: uint8(state), kind: KindOf(run.Run),
		owner: t.owners.place(Owner{run.Source, run.Partition, run.Account, run.User}),
		shape: t.shapes.place(shape{run.Cores, run.GPUs, run.NodeCount}),
		nodes: t.nodeList(run.Source, run.Nodes), software: t.software.takeEarly(run.Attempt),
	}
	if run.Started() {
		r.wait, r.elapsed, r.traits = seconds(int64(run.Wait())), seconds(int64(run.Elapsed)), started
		r.setEnergy(run.Measured)
	}
	if run.HasWait() {
		r.traits |= waited
	}
	if run.Simulated {
		r.traits |= simulated
	}
	if run.Number > 1 || run.ID < 0 && t.seenBefore(run.Run) {
		r.traits |= requeued
	}
	if run.ID < 0 {
		t.imported.add(r)
	} else {
		t.own.add(r)
	}
}

// seenBefore notes an imported run's job. The user is part of it, since Slurm's ids come round again.
func (t *Table) seenBefore(run history.Run) bool {
	if t.importedJobs == nil {
		t.importedJobs = make([][]uint64, 1<<16)
	}
	sum := fnv.New64a() // the same in every process
	sum.Write([]byte(string(run.Source) + "\x00" + run.Job + "\x00" + string(run.User)))
	hash := sum.Sum64()
	bucket := t.importedJobs[uint16(hash)]
	if slices.Contains(bucket, hash) {
		return true
	}
	t.importedJobs[uint16(hash)] = append(bucket, hash)
	return false
}

func (t *Table) nodeList(source history.Source, names []cluster.NodeName) uint32 {
	if len(t.nodeLists) == 0 {
		t.nodeLists = []uint32{0} // the empty list
	}
	switch len(names) {
	case 0:
		return 0
	case 1:
		node := t.node(source, names[0])
		return t.loneNodes[node]
	}
	list := []uint32{uint32(len(names))}
	for _, name := range names {
		list = append(list, t.node(source, name))
	}
	t.nodeLists = append(t.nodeLists, list...)
	return uint32(len(t.nodeLists) - len(list))
}

func (t *Table) node(source history.Source, name cluster.NodeName) uint32 {
	node := t.nodes.place(nodeKey{source, name})
	if int(node) == len(t.loneNodes) {
		t.loneNodes, t.nodeLists = append(t.loneNodes, uint32(len(t.nodeLists))), append(t.nodeLists, 1, node)
	}
	return node
}

func (t *Table) nodesAt(list uint32) []uint32 { return t.nodeLists[list+1:][:t.nodeLists[list]] }

// SetEnergy replaces the energy of a run of this site, if the table has it.
func (t *Table) SetEnergy(id RunID, m history.Measured) {
	if r := t.own.find(id); r != nil {
		r.setEnergy(m)
	}
}
