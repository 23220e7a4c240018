package portal

import (
	"context"
	"maps"
	"sync"
	"time"

	"allot/cluster"
)

const (
	probePatience = 2 * time.Second
	// probeMemory spares a node a connection for each render of a page whose JupyterLab has answered.
	probeMemory = time.Minute
)

// jupyterState is what the portal keeps in memory for JupyterLab.
type jupyterState struct {
	hosts JobHosts

	mu       sync.Mutex
	answered map[cluster.AttemptID]time.Time
	tickets  map[cluster.JobID][]jupyterTicket
}

// SetJobHosts is for the program that starts the server, before it serves.
func (p *Portal) SetJobHosts(hosts JobHosts) { p.jupyter.hosts = hosts }

// JobHosts returns where jobs' own pages are served.
func (p *Portal) JobHosts() JobHosts { return p.jupyter.hosts }

// CheckJupyter says what techstaff must do, if the site cannot serve JupyterLab.
func (p *Portal) CheckJupyter() error {
	if err := p.Engine().Need(cluster.PowerEnter); err != nil {
		return err
	}
	if p.jupyter.hosts == (JobHosts{}) {
		return cluster.Conflictf("JupyterLab is not set up on this site. Techstaff must give jobs a domain of their own, " +
			"with a line like `job_url = \"https://*.jobs.example.org\"` in `allot.toml`: the manual's page on JupyterLab has the steps")
	}
	return nil
}

// Jupyter is a job's JupyterLab, as its owner sees it.
type Jupyter struct {
	State cluster.JupyterState
	// URL holds no secret. It has a browser sign in at the portal, and then opens for the owner.
	URL string
}

// Jupyter says whether a job's JupyterLab can be opened, and where.
func (p *Portal) Jupyter(ctx context.Context, actor Actor, ref cluster.JobRef) (Jupyter, error) {
	job, err := p.jupyterJob(ctx, actor, ref)
	if err != nil {
		return Jupyter{}, err
	}
	lab := Jupyter{State: cluster.JupyterStarting, URL: p.jupyter.hosts.URL(job.Job.ID) + "/"}
	attempt, _ := job.LastAttempt()
	switch {
	case job.Job.State == cluster.Pending:
		lab.State = cluster.JupyterWaiting
	case job.Job.State.Ended() || attempt.Stopping != "":
		lab.State = cluster.JupyterEnded
	case !p.isUp(attempt.BatchNode()):
		lab.State = cluster.JupyterUnreachable
	case p.answers(ctx, attempt):
		lab.State = cluster.JupyterReady
	}
	return lab, nil
}

func (p *Portal) isUp(node cluster.NodeName) bool {
	load, found := p.backend.Snapshot().Load(node)
	return found && load.State == cluster.NodeUp
}

func (p *Portal) jupyterJob(ctx context.Context, actor Actor, ref cluster.JobRef) (JobView, error) {
	job, err := p.Job(ctx, actor, ref)
	if err != nil {
		return job, err
	}
	if err := p.authorize(actor, OpenJupyter, scopeOfJob(job.Job)); err != nil {
		return job, err
	}
	if !job.Job.Spec.Jupyter {
		return job, cluster.Conflictf("job %s runs no JupyterLab: start one from the portal, or with `allot jupyter`", ref)
	}
	return job, p.CheckJupyter()
}

func (p *Portal) answers(ctx context.Context, attempt cluster.Attempt) bool {
	j := &p.jupyter
	j.mu.Lock()
	since := j.answered[attempt.ID]
	j.mu.Unlock()
	if p.now().Sub(since) < probeMemory {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	stream, err := p.backend.OpenStream(ctx, attempt.BatchNode(), attempt.ID, cluster.StreamWeb)
	if err != nil {
		return false
	}
	_ = stream.Close() // nothing was written
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.answered == nil {
		j.answered = map[cluster.AttemptID]time.Time{}
	}
	maps.DeleteFunc(j.answered, func(_ cluster.AttemptID, at time.Time) bool { return p.now().Sub(at) >= probeMemory })
	j.answered[attempt.ID] = p.now()
	return true
}
