package cluster

import (
	"fmt"
	"slices"
	"time"
)

// Power is something that not every back end can do.
type Power string

// The powers. Each completes "This site cannot".
const (
	PowerEnter    Power = "open a terminal, JupyterLab, srun or salloc through allot"
	PowerDsub     Power = "run jobs in dsub's spelling"
	PowerPause    Power = "pause scheduling from allot"
	PowerSimulate Power = "simulate when a waiting job will start"
	// PowerWatchNodes is to judge a node, and confine its jobs, by its agent.
	PowerWatchNodes Power = "have its agents run jobs"
)

// Engine describes what runs a site's jobs. The zero value is allot's own scheduler, which has every power.
type Engine struct {
	Name  string // of another scheduler
	Lacks []Power
	// TakesAllOptions says that it acts on those of sbatch's options that allot's own only warns of.
	TakesAllOptions bool
	Outage          Outage
	// Unaccounted is why its accounting cannot be read, if it cannot.
	Unaccounted string
}

// Outage is a time in which another scheduler does not answer. The zero value is none.
type Outage struct {
	Heard time.Time // when it last did, if ever
	Cause string
}

// Can reports whether the engine has a power.
func (e Engine) Can(power Power) bool { return !slices.Contains(e.Lacks, power) }

// Need refuses what the engine cannot do.
func (e Engine) Need(power Power) error {
	if e.Can(power) {
		return nil
	}
	return Invalidf("this site's jobs run in %s, so it cannot %s", e.Name, power)
}

// Admit refuses a job that needs a power which the engine lacks.
func (e Engine) Admit(spec *JobSpec, batch Batch) error {
	switch {
	case spec.Dsub:
		return e.Need(PowerDsub)
	case spec.Jupyter || IsAllocationScript(batch.Script):
		return e.Need(PowerEnter)
	}
	return nil
}

// OutageWords says how old the jobs and nodes on show are, or nothing if they are current.
func (e Engine) OutageWords(now time.Time, zone *time.Location) string {
	switch heard := e.Outage.Heard; {
	case e.Outage.Cause == "":
		return ""
	case heard.IsZero():
		return e.Name + " has not answered yet, so no jobs or nodes are shown."
	default:
		return fmt.Sprintf("%s is not answering. Jobs and nodes are shown as they were %s ago, at %s.",
			e.Name, max(Second, SpanOf(now.Sub(heard))).Rough(), heard.In(zone).Format("15:04 MST on 2 January"))
	}
}
