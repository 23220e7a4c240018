package portal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/store"
)

// AuditGPUTakenOut records why a GPU is out of service, which the site does not keep.
const AuditGPUTakenOut cluster.AuditAction = "gpu_taken_out"

// serviceChange edits a node's settings, and returns what its owners are told.
type serviceChange func(*store.Tx, *cluster.NodeConfig, cluster.Hardware) (cluster.Notice, error)

// changeService changes some nodes, all or none.
func (p *Portal) changeService(ctx context.Context, actor Actor, change serviceChange, names ...cluster.NodeName) error {
	return p.editSite(ctx, actor, func(tx *store.Tx, site *cluster.Site) error {
		if err := authorizeIn(site, actor, ManageNodes, Scope{}); err != nil {
			return err
		}
		if len(names) == 0 {
			return cluster.Invalidf("name the nodes, like gpu-01 or gpu-[01-08]").InField("nodes")
		}
		register := p.registerOf(&tx.Reader, site)
		for _, name := range names {
			load, err := p.presentNode(site, name)
			if err != nil {
				return err
			}
			before, config := site.Nodes[name], site.Nodes[name]
			notice, err := change(tx, &config, load.Hardware)
			if err != nil {
				return err
			}
			// The owners are told only of a difference, so a form that is sent twice does no harm.
			if config.Drain == before.Drain && slices.Equal(config.GPUsOut, before.GPUsOut) {
				continue
			}
			site.Nodes[name] = config
			notice.Topic, notice.Path = cluster.TopicHardware, NodePath(name)
			funders, err := register.funders(name)
			if err = cmp.Or(err, p.notify(tx, actor, notice, headsOf(site, funders)...)); err != nil {
				return err
			}
		}
		return nil
	})
}

// DrainNode is DrainNodes for one.
func (p *Portal) DrainNode(ctx context.Context, actor Actor, name cluster.NodeName, reason string) error {
	return p.DrainNodes(ctx, actor, []cluster.NodeName{name}, reason)
}

// DrainNodes keeps new jobs off some nodes. Those that run there finish. Everyone who is signed in can read the reason.
func (p *Portal) DrainNodes(ctx context.Context, actor Actor, names []cluster.NodeName, reason string) error {
	return p.changeService(ctx, actor, func(_ *store.Tx, config *cluster.NodeConfig, _ cluster.Hardware) (notice cluster.Notice, err error) {
		config.Drain, err = neededLine("reason", reason, "say why the node is taken out of service")
		return cluster.Notice{Subject: fmt.Sprintf("Node %s takes no new jobs for now", config.Name), Body: config.Drain}, err
	}, names...)
}

// ResumeNode is ResumeNodes for one, but refuses if only the node's own agent holds it out, since nothing would change.
func (p *Portal) ResumeNode(ctx context.Context, actor Actor, name cluster.NodeName) error {
	snapshot := p.backend.Snapshot()
	if load, found := snapshot.Load(name); found && load.Drain != "" && snapshot.Site.Nodes[name].Drain == "" {
		return cmp.Or[error](p.authorize(actor, ManageNodes, Scope{}), cluster.Conflictf("node %s took itself out, and returns by itself once the cause has gone", name))
	}
	return p.ResumeNodes(ctx, actor, []cluster.NodeName{name})
}

// ResumeNodes lets drained nodes take jobs again.
func (p *Portal) ResumeNodes(ctx context.Context, actor Actor, names []cluster.NodeName) error {
	return p.changeService(ctx, actor, func(tx *store.Tx, config *cluster.NodeConfig, _ cluster.Hardware) (cluster.Notice, error) {
		config.Drain = ""
		return cluster.Notice{Subject: fmt.Sprintf("Node %s is back in service", config.Name)}, p.endScriptIncidents(tx, actor, p.site(), config.Name)
	}, names...)
}

// TakeGPUOut keeps jobs off one GPU, named by its UUID or index. A job that holds it is requeued, as after a fault.
func (p *Portal) TakeGPUOut(ctx context.Context, actor Actor, name cluster.NodeName, which, reason string) error {
	return p.changeService(ctx, actor, func(tx *store.Tx, config *cluster.NodeConfig, hardware cluster.Hardware) (cluster.Notice, error) {
		gpu, gpuErr := p.reportedGPU(name, hardware, which)
		reason, reasonErr := neededLine("reason", reason, "say why the GPU is taken out of service")
		if err := cmp.Or(gpuErr, reasonErr); err != nil || slices.Contains(config.GPUsOut, gpu.UUID) {
			return cluster.Notice{}, err
		}
		config.GPUsOut = withGPU(config.GPUsOut, gpu.UUID)
		entry := p.entry(actor, AuditGPUTakenOut, "node "+string(name))
		entry.After = fmt.Sprintf("GPU %d: %s", gpu.Index, reason)
		return cluster.Notice{Subject: fmt.Sprintf("GPU %d of %s takes no new jobs for now", gpu.Index, name), Body: reason}, tx.Audit(entry)
	}, name)
}

// PutGPUBack lets jobs have a GPU again. One that the node no longer reports goes by its UUID.
func (p *Portal) PutGPUBack(ctx context.Context, actor Actor, name cluster.NodeName, which string) error {
	return p.changeService(ctx, actor, func(_ *store.Tx, config *cluster.NodeConfig, hardware cluster.Hardware) (cluster.Notice, error) {
		uuid := cluster.GPUUUID(strings.TrimSpace(which))
		if !slices.Contains(config.GPUsOut, uuid) {
			gpu, err := p.reportedGPU(name, hardware, which)
			if uuid = gpu.UUID; err != nil {
				return cluster.Notice{}, err
			}
		}
		config.GPUsOut = withoutGPU(config.GPUsOut, uuid)
		return cluster.Notice{Subject: fmt.Sprintf("A GPU of %s is back in service", name)}, nil
	}, name)
}

// reportedGPU finds a GPU by its UUID or its index.
func (p *Portal) reportedGPU(name cluster.NodeName, hardware cluster.Hardware, which string) (cluster.GPU, error) {
	if load, found := p.backend.Snapshot().Load(name); found && load.Report == nil {
		return cluster.GPU{}, cluster.Conflictf("the agent of %s has never connected, so its GPUs cannot be told apart yet", name).InField("gpu")
	}
	which = strings.TrimSpace(which)
	for _, gpu := range hardware.GPUs {
		if strings.EqualFold(string(gpu.UUID), which) || strconv.Itoa(gpu.Index) == which {
			return gpu, nil
		}
	}
	return cluster.GPU{}, cluster.Invalidf("node %s has no GPU %.80q: give the index or the UUID of one that it reports", name, which).InField("gpu")
}

func withGPU(out []cluster.GPUUUID, uuid cluster.GPUUUID) []cluster.GPUUUID {
	return distinct(append(slices.Clone(out), uuid))
}

func withoutGPU(out []cluster.GPUUUID, uuid cluster.GPUUUID) []cluster.GPUUUID {
	if out = slices.DeleteFunc(slices.Clone(out), func(other cluster.GPUUUID) bool { return other == uuid }); len(out) == 0 {
		return nil
	}
	return out
}

func neededLine(field, text, advice string) (string, error) {
	if err := tidyLine(field, &text); err != nil {
		return "", err
	}
	return neededText(field, text, maxPropertyText, advice)
}
