package slurm

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/handover"
	"allot/queue/slurm/policy"
	"allot/queue/slurm/tool"
	"allot/store"
)

// Edit changes a waiting job through scontrol, which can change its terms and times but not reliably its size.
func (b *Backend) Edit(ctx context.Context, edit cluster.Edit, entry cluster.AuditEntry) error {
	job, err := b.storedJob(ctx, edit.Job.Ref())
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(job.Spec, edit.Before) {
		return cluster.Conflictf("job %d was edited meanwhile: look at it, and try again", edit.Job)
	}
	changes, err := b.changesFor(ctx, job, edit)
	if err == nil && len(changes) > 0 {
		err = b.update(ctx, job, entry.Actor, changes)
	}
	if err != nil {
		return err
	}
	if err := b.confirm(ctx, entry); err != nil {
		return err
	}
	return b.commit(func(c *batch) error {
		if f := c.find(job.Ref()); f != nil {
			return c.saveEdit(f, edit)
		}
		return nil
	})
}

// update acts as the job's owner unless techstaff ask, since the server's role would pass every limit that Slurm sets them.
func (b *Backend) update(ctx context.Context, job cluster.Job, actor cluster.UserName, changes []string) (err error) {
	changes = append([]string{"JobId=" + slurmRef(job.Ref())}, changes...)
	switch {
	case b.isTechstaff(actor):
		err = b.command(ctx, "scontrol", append([]string{"update"}, changes...)...)
	case b.Snapshot().Engine.Outage.Cause != "":
		return errOutage("changed")
	default:
		_, err = b.handOver(context.WithoutCancel(ctx), job.User, handover.Job{Update: handover.Words(changes)})
	}
	switch {
	case job.Array != nil && isOnlyAboutEndedTasks(err):
		return nil
	case err != nil && strings.Contains(err.Error(), "denied"):
		return cluster.Forbiddenf("Slurm keeps this change to its operators: ask techstaff, or submit the job again")
	}
	return err
}

func (b *Backend) isTechstaff(user cluster.UserName) bool {
	return b.Snapshot().Site.Users[user].IsTechstaff()
}

func (b *Backend) changesFor(ctx context.Context, job cluster.Job, edit cluster.Edit) (changes []string, err error) {
	was, is := edit.Before, edit.After
	if was.Shape != is.Shape || !slices.Equal(was.NodeList, is.NodeList) || was.Constraint != is.Constraint || !was.Deadline.Equal(is.Deadline) || was.TimeMin != is.TimeMin {
		return nil, cluster.Invalidf("this site's jobs run in Slurm, so a job's size, nodes and deadline cannot be edited: cancel it, and submit it again with the change")
	}
	had, err := store.Read(ctx, b.store, func(r *store.Reader) (cluster.Batch, error) { return r.BatchSettings(job) })
	if err != nil {
		return nil, err
	}
	change := func(differs bool, key, value string) {
		if differs {
			changes = append(changes, key+"="+value)
		}
	}
	change(had.Comment != edit.Batch.Comment, "Comment", edit.Batch.Comment)
	change(was.Name != is.Name, "JobName", is.Name)
	change(was.TimeLimit != is.TimeLimit, "TimeLimit", limitOption(is.TimeLimit))
	change(was.Nice != is.Nice, "Nice", strconv.Itoa(is.Nice))
	change(was.NoRequeue != is.NoRequeue, "Requeue", map[bool]string{true: "0", false: "1"}[is.NoRequeue])
	change(!was.Begin.Equal(is.Begin), "StartTime", tool.Instant(cluster.Later(is.Begin, b.clock())))
	change(was.Dependency.String() != is.Dependency.String(), "Dependency", dependencyOption(is.Dependency))
	if is.Array != nil {
		change(was.Array.MaxRunning != is.Array.MaxRunning, "ArrayTaskThrottle", strconv.Itoa(is.Array.MaxRunning))
	}
	if was.KeepsAge(is) && slices.Equal(was.Partitions, is.Partitions) && slices.Equal(was.Exclude, is.Exclude) {
		return changes, nil
	}
	snapshot := b.Snapshot()
	route, err := b.translator.Names().Route(policy.Asked{User: job.User, Spec: is, Snapshot: snapshot, Now: b.clock()})
	_, others := b.typeOf(is, snapshot)
	change(route.Account != "", "Account", route.Account)
	change(route.QOS != "", "QOS", route.QOS)
	change(route.QOS != "" && was.TimeLimit == is.TimeLimit && is.TimeLimit != cluster.Unlimited, "TimeLimit", limitOption(is.TimeLimit)) // a new QOS can bring its own
	change(len(route.Partitions) > 0, "Partition", strings.Join(route.Partitions, ","))
	change(was.Reservation != is.Reservation, "ReservationName", route.Reservation)
	change(!was.Outside || len(is.Exclude) > 0, "ExcNodeList", cluster.CompressNodes(slices.Concat(is.Exclude, route.Exclude, others)))
	return changes, err
}
