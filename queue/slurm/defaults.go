package slurm

import (
	"strings"

	"allot/cluster"
)

// takeDefaults starts a new site with Slurm's defaults, so that a script means the same whichever way it is sent.
func (b *batch) takeDefaults(settings string) error {
	fresh, after := cluster.EmptySite().Settings, b.site.Clone()
	s := &after.Settings
	if s.Defaults == fresh.Defaults {
		s.Defaults.GPUBundle, s.Defaults.TimeLimit = false, b.layout.defaultTime
		for _, m := range b.layout.machines {
			s.Defaults.MemPerCore = max(cluster.MiB, min(s.Defaults.MemPerCore, m.mem/cluster.Size(max(1, m.cores))))
		}
		if mem := number(settingIn(settings, "DefMemPerCPU")); mem > 0 {
			s.Defaults.MemPerCore = cluster.Size(mem)
		}
	}
	if size := number(settingIn(settings, "MaxArraySize")); size > 0 && s.Limits == fresh.Limits {
		s.Limits.MaxArrayIndex = cluster.TaskIndex(size - 1)
	}
	if name := settingIn(settings, "ClusterName"); name != "" && s.Name == fresh.Name {
		s.Name = name
	}
	return b.saveSite(after)
}

// settingIn finds a value in what `scontrol show config` prints.
func settingIn(settings, key string) string {
	for line := range strings.Lines(settings) {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
