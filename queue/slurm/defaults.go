package slurm

import (
	"allot/cluster"
	"allot/queue/slurm/tool"
)

// takeDefaults starts a new site with Slurm's defaults, so that a script means the same whichever way it is sent.
func (b *batch) takeDefaults(settings string) error {
	config, fresh, after := tool.Config(settings), cluster.EmptySite().Settings, b.site.Clone()
	s := &after.Settings
	if s.Defaults == fresh.Defaults {
		s.Defaults.GPUBundle, s.Defaults.TimeLimit = false, b.layout.defaultTime
		for _, m := range b.layout.machines {
			s.Defaults.MemPerCore = max(cluster.MiB, min(s.Defaults.MemPerCore, m.mem/cluster.Size(max(1, m.cores))))
		}
		if mem := number(config["defmempercpu"]); mem > 0 {
			s.Defaults.MemPerCore = cluster.Size(mem)
		}
	}
	if size := number(config["maxarraysize"]); size > 0 && s.Limits == fresh.Limits {
		s.Limits.MaxArrayIndex = cluster.TaskIndex(size - 1)
	}
	if name := config["clustername"]; name != "" && s.Name == fresh.Name {
		s.Name = name
	}
	return b.saveSite(after)
}
