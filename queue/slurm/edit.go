package slurm

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
	"allot/queue/slurm/policy"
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
	changes, err := b.changesFor(ctx, job.User, edit)
	if err != nil {
		return err
	}
	if err := b.command(ctx, "scontrol", append([]string{"update", "JobId=" + slurmRef(job.Ref())}, changes...)...); err != nil && !isOnlyAboutEndedTasks(err) {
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

func (b *Backend) changesFor(ctx context.Context, user cluster.UserName, edit cluster.Edit) ([]string, error) {
	was, is := edit.Before, edit.After
	if was.Shape != is.Shape || !slices.Equal(was.NodeList, is.NodeList) || was.Constraint != is.Constraint || !was.Deadline.Equal(is.Deadline) || was.TimeMin != is.TimeMin {
		return nil, cluster.Invalidf("this site's jobs run in Slurm, so a job's size, nodes and deadline cannot be edited: cancel it, and submit it again with the change")
	}
	changes := []string{"Comment=" + edit.Batch.Comment}
	if was.Outside && edit.Batch.Comment == "" { // its own is not known
		changes[0] = "Nice=" + strconv.Itoa(is.Nice)
	}
	change := func(differs bool, key, value string) {
		if differs {
			changes = append(changes, key+"="+value)
		}
	}
	change(was.Name != is.Name, "JobName", is.Name)
	change(was.TimeLimit != is.TimeLimit, "TimeLimit", limitOption(is.TimeLimit))
	change(was.Nice != is.Nice, "Nice", strconv.Itoa(is.Nice))
	change(was.NoRequeue != is.NoRequeue, "Requeue", map[bool]string{true: "0", false: "1"}[is.NoRequeue])
	change(!was.Begin.Equal(is.Begin), "StartTime", timeOption(later(is.Begin, b.clock())))
	change(was.Dependency.String() != is.Dependency.String(), "Dependency", dependencyOption(is.Dependency))
	if is.Array != nil {
		change(was.Array.MaxRunning != is.Array.MaxRunning, "ArrayTaskThrottle", strconv.Itoa(is.Array.MaxRunning))
	}
	if was.KeepsAge(is) && slices.Equal(was.Partitions, is.Partitions) && slices.Equal(was.Exclude, is.Exclude) {
		return changes, nil
	}
	// The server's role in Slurm passes limits that the job's owner could not, so Slurm first judges it as a new job of theirs.
	flags, err := b.flagsFor(user, is, cluster.Batch{})
	if err == nil {
		_, err = b.tryOut(ctx, user, flags)
	}
	if err != nil && !strings.Contains(err.Error(), "not available") {
		return nil, err
	}
	snapshot := b.Snapshot()
	route, err := b.translator.Names().Route(policy.Asked{User: user, Spec: is, Snapshot: snapshot, Now: b.clock()})
	_, others := b.typeOf(is, snapshot)
	change(route.Account != "", "Account", route.Account)
	change(route.QOS != "", "QOS", route.QOS)
	change(len(route.Partitions) > 0, "Partition", strings.Join(route.Partitions, ","))
	change(was.Reservation != is.Reservation, "ReservationName", route.Reservation)
	change(!was.Outside || len(is.Exclude) > 0, "ExcNodeList", cluster.CompressNodes(slices.Concat(is.Exclude, route.Exclude, others)))
	return changes, err
}
