// Package gpu lists a node's GPUs and watches them, through NVML or by simulation.
package gpu

import (
	"fmt"
	"path/filepath"
	"time"

	"allot/cluster"
)

const (
	driverLibrary = "libnvidia-ml.so.1"
	deviceFolder  = "/dev"
)

// Set is a node's GPUs. The zero Set is a CPU node's.
type Set struct {
	GPUs    []cluster.GPU // in order of index
	Driver  string
	Problem string // why a driver that is present did not give all its GPUs
	// Outdated is closed when a driver that was slow to start has answered. It is nil if none is awaited.
	Outdated <-chan struct{}

	devices string // the folder of device files
	files   map[cluster.GPUUUID][]string
	cards   []*card
	xids    *xidFeed // nil if the driver reports none
}

// card is a physical GPU. It is offered whole, or as its MIG slices.
type card struct {
	uuid  cluster.GPUUUID
	parts []part
	read  func(question) reading // it can hang

	call         call[reading]
	limitCelsius *int // for read alone, from its last thorough one
}

// part is a GPU as jobs get it.
type part struct {
	gpu                          cluster.GPU
	files                        []string
	gpuInstance, computeInstance uint32 // of a slice
}

// question says what a reading is for.
type question struct {
	thorough bool // also ask for the counters, which cost the driver more
	held     bool // a job has the card
}

// reading is a card's answer.
type reading struct {
	samples  []cluster.GPUSample // one for each part
	lost     bool
	thorough bool

	uncorrected *uint64 // memory errors since the driver was loaded
	remapFailed bool
	millijoules *uint64 // since the driver was loaded
}

// noInstance stands for the instance of an Xid that the driver does not tie to one.
const noInstance = 0xFFFFFFFF

// xid is an error that the driver announced.
type xid struct {
	card                         *card
	code                         int
	gpuInstance, computeInstance uint32
}

// concerns reports whether the Xid came from this part, as far as the driver says.
func (x xid) concerns(p part) bool {
	return p.gpu.Parent == "" || (x.gpuInstance == noInstance || x.gpuInstance == p.gpuInstance) &&
		(x.computeInstance == noInstance || x.computeInstance == p.computeInstance)
}

// xidFeed gives the Xids since it was last drained.
type xidFeed struct {
	drain func() []xid // it can hang

	call call[[]xid]
}

// detection is the start of NVIDIA's driver, which can take minutes or never end.
type detection struct {
	answered chan struct{}
	found    Set
	patience time.Duration
}

// Detect returns the machine's real GPUs, without watching them.
func Detect() Set { return detect(driverLibrary, usualPace.start).set() }

// detect asks the driver, if there is one, and waits no longer than patience.
func detect(library string, patience time.Duration) *detection {
	d := &detection{answered: make(chan struct{}), patience: patience}
	go func() {
		d.found = askDriver(library)
		close(d.answered)
	}()
	select {
	case <-d.answered:
	case <-time.After(patience):
	}
	return d
}

func (d *detection) set() Set {
	select {
	case <-d.answered:
		return d.found
	default:
		return Set{
			Problem:  fmt.Sprintf("the NVIDIA driver did not answer within %v, and its GPUs are offered once it does", d.patience),
			Outdated: d.answered, devices: deviceFolder,
		}
	}
}

// FirstFreeIndex returns an index above that of any real GPU in this machine, whether or not its driver works.
func FirstFreeIndex(found Set) int {
	free := len(found.GPUs)
	for _, gpu := range found.GPUs {
		free = max(free, gpu.Index+1)
	}
	// The last is AMD's, whose runtime also reads CUDA_VISIBLE_DEVICES.
	for _, pattern := range []string{"/dev/nvidia[0-9]*", "/proc/driver/nvidia/gpus/*", "/sys/class/kfd/kfd/topology/nodes/*"} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		free = max(free, len(matches))
	}
	return free
}
