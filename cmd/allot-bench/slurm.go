package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"
)

// profile is a way to tune Slurm, as lines of slurm.conf.
type profile struct {
	name  string
	lines []string
}

// profiles begins with the one that is best at both comparisons: it schedules as soon as Slurm can.
// The default starts jobs on a timer, and "throughput", which follows Slurm's guide for busy sites, on a slower one.
func profiles() []profile {
	lean := []string{"JobAcctGatherType=jobacct_gather/none", "SlurmctldDebug=error", "SlurmdDebug=error", "MinJobAge=10"}
	return []profile{
		{"eager", slices.Concat(lean, []string{"SchedulerParameters=batch_sched_delay=0,sched_min_interval=0"})},
		{"default", nil},
		{"throughput", slices.Concat(lean, []string{"SchedulerParameters=defer,batch_sched_delay=20,sched_min_interval=2000000," +
			"sched_max_job_start=200,partition_job_depth=500,max_rpc_cnt=150,bf_continue,bf_interval=300,bf_resolution=600"})},
	}
}

// slurmResult is the shortest time that Slurm took, and in which profile. It is zero if Slurm was left out.
type slurmResult struct {
	took    time.Duration
	profile string
}

func (best *slurmResult) consider(took time.Duration, p profile) {
	if best.profile == "" || took < best.took {
		*best = slurmResult{took, p.name}
	}
}

// withEachSlurm calls use with a new cluster for each profile that the run tries.
func (b *bench) withEachSlurm(ctx context.Context, use func(scheduler, profile) error) error {
	if b.slurmUp == "" {
		return nil
	}
	tried := profiles()
	if !b.allProfiles {
		tried = tried[:1]
	}
	for _, p := range tried {
		b.notef("starting Slurm, profile %s", p.name)
		if err := inFolder(func(f folder) error { return b.withSlurm(ctx, f, p, use) }); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) withSlurm(ctx context.Context, f folder, p profile, use func(scheduler, profile) error) (err error) {
	settings := strings.Join(append(p.lines, "MaxJobCount=200000", "MaxArraySize=100001", ""), "\n")
	if err := os.WriteFile(f.file("profile.conf"), []byte(settings), 0o644); err != nil {
		return err
	}
	// The script cleans up after a start that fails, but not after one that is killed.
	steady, state := context.WithoutCancel(ctx), f.file("slurm")
	if _, err := f.run(steady, "bash", b.slurmUp, "start", state, "--accounting", "--conf", "profile.conf"); err != nil {
		return err
	}
	defer func() {
		_, stopErr := f.run(steady, "bash", b.slurmUp, "stop", state)
		err = errors.Join(err, stopErr)
	}()
	f.env = append(f.env, "SLURM_CONF="+state+"/etc/slurm.conf")
	if b.report.Machine.Slurm, err = f.run(ctx, "sinfo", "-V"); err != nil {
		return err
	}
	return use(scheduler{folder: f}, p)
}
