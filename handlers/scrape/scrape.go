// Package scrape writes a site's metrics for Prometheus. They name nodes and GPU models, but no person, job or account.
package scrape

import (
	"maps"
	"runtime"
	"runtime/metrics"
	"slices"
	"syscall"
	"time"

	"allot/cluster"
	"allot/portal"
)

// Server is what the metrics say of the server itself.
type Server struct {
	Version   string
	StartedAt time.Time
	Healthy   bool
}

// Metrics returns them all, as ContentType.
func Metrics(server Server, v portal.Vitals) []byte {
	t := newText()
	t.metric("allot_build_info", "Always 1. Its label is the server's version.").count(1, "version", server.Version)
	t.metric("allot_healthy", "1 while the server accepts jobs.").flag(server.Healthy)
	t.jobs(v)
	t.nodes(v)
	t.gpus(v.Loads)
	t.upkeep(v)
	t.process(server)
	return t.Bytes()
}

func (t *text) jobs(v portal.Vitals) {
	t.metric("allot_scheduling_paused", "1 while techstaff have paused scheduling.").flag(v.Site.Operations.Pause.InForce())
	t.metric("allot_jobs", "Jobs and tasks in the queue.").count(v.Pending, "state", "pending").count(v.Running, "state", "running")
	t.metric("allot_attempts_ended_recently", "Attempts that ended in the last hour.")
	ended := map[cluster.JobState]int{
		cluster.Completed: 0, cluster.Failed: 0, cluster.Cancelled: 0, cluster.Timeout: 0, cluster.OutOfMemory: 0, cluster.Preempted: 0, cluster.NodeFail: 0,
	}
	maps.Copy(ended, v.Ended)
	for _, state := range slices.Sorted(maps.Keys(ended)) {
		t.count(ended[state], "state", string(state))
	}
	t.metric("allot_unknown_jobs", "Running jobs that a restored database has no record of.").count(v.UnknownJobs)
}

func (t *text) nodes(v portal.Vitals) {
	t.metric("allot_node_up", "1 while a node is up.")
	for _, node := range v.Nodes {
		t.flag(node.State == cluster.NodeUp, "node", string(node.Name))
	}
	t.metric("allot_node_drained", "1 while a node takes no new jobs, by techstaff's choice or for a fault.")
	for _, node := range v.Nodes {
		t.flag(node.Drain != "", "node", string(node.Name))
	}
	t.metric("allot_cores", "Cores of the nodes that are not down.").count(v.Totals.Cores)
	t.metric("allot_cores_held", "Cores that jobs hold.").count(v.Totals.CoresHeld)
	t.metric("allot_open_incidents", "Hardware incidents that are open.").count(v.OpenIncidents)
}

func (t *text) gpus(loads []*cluster.NodeLoad) {
	type tally struct{ held, out, unavailable, idle int }
	models := map[cluster.GPUModelName]tally{}
	for _, load := range loads {
		held := load.Held().GPUs
		for _, gpu := range load.Hardware.GPUs {
			n := models[gpu.Model]
			switch {
			case slices.Contains(held, gpu.UUID):
				n.held++
			case slices.Contains(load.GPUsOut, gpu.UUID):
				n.out++
			case load.State != cluster.NodeUp || load.Drain != "":
				n.unavailable++
			default:
				n.idle++
			}
			models[gpu.Model] = n
		}
	}
	t.metric("allot_gpus", "GPUs, each in one state. Unavailable ones are on a node that is drained or not up.")
	for _, model := range slices.Sorted(maps.Keys(models)) {
		n, name := models[model], string(model)
		t.count(n.held, "model", name, "state", "held").count(n.idle, "model", name, "state", "idle")
		t.count(n.out, "model", name, "state", "out_of_service").count(n.unavailable, "model", name, "state", "unavailable")
	}
}

func (t *text) upkeep(v portal.Vitals) {
	t.metric("allot_database_bytes", "The size of allot.db with its write-ahead log.").value(float64(v.DatabaseBytes))
	t.metric("allot_disk_size_bytes", "The size of the data folder's file system.").value(float64(v.Disk.Size))
	t.metric("allot_disk_free_bytes", "What the server may still use of it.").value(float64(v.Disk.Free))
	t.metric("allot_last_backup_timestamp_seconds", "When a backup was last taken whole, or 0.").instant(v.LastBackup)
	t.metric("allot_outbox_messages", "Mails and posts that have not been delivered.").
		count(v.MessagesWaiting, "state", "waiting").count(v.MessagesFailed, "state", "failed")
	t.metric("allot_outbox_oldest_timestamp_seconds", "When the oldest that waits was queued, or 0.").instant(v.OldestMessage)
}

// process uses the names that Prometheus's own library does, so that common dashboards work.
func (t *text) process(server Server) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail with these arguments
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(memory)
	t.metric("process_start_time_seconds", "When the server started.").instant(server.StartedAt)
	t.metric("process_cpu_seconds_total", "The CPU time that it has used.").value(time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds())
	t.metric("go_goroutines", "Its goroutines.").count(runtime.NumGoroutine())
	t.metric("go_memstats_sys_bytes", "The memory that Go has mapped for it.").value(float64(memory[0].Value.Uint64()))
}
