package cluster

import (
	"strconv"
	"strings"
	"time"
)

// JobID numbers a job, an array or a task that has been made. Ids are never reused.
type JobID int64

func (id JobID) String() string { return strconv.FormatInt(int64(id), 10) }

// IDLap is added to another scheduler's id, as often as it takes, for a job whose own is taken: Slurm uses ids
// again, and gives an array's to its last task. It is above all of Slurm's, and leaves them legible.
const IDLap JobID = 10_000_000_000

// Native returns the id that the job's scheduler knows it by.
func (id JobID) Native() JobID { return id % IDLap }

// Ref names the whole job or array.
func (id JobID) Ref() JobRef { return JobRef{Job: id, Task: NoTask} }

// JobRef is how people name a job: "12", or "12_3" for a task of array 12.
type JobRef struct {
	Job  JobID
	Task TaskIndex
}

// ParseJobRef reads "12" or "12_3".
func ParseJobRef(text string) (JobRef, error) {
	idText, taskText, isTask := strings.Cut(strings.TrimSpace(text), "_")
	id, err := strconv.ParseUint(idText, 10, 63)
	ref := JobID(id).Ref()
	if err == nil && isTask {
		var task uint64
		task, err = strconv.ParseUint(taskText, 10, 31)
		ref.Task = TaskIndex(task)
	}
	if err != nil || id == 0 {
		return JobRef{}, Invalidf("%q is not a job id: write it like 12, or 12_3 for an array's task", text)
	}
	return ref, nil
}

func (r JobRef) String() string {
	if r.Task == NoTask {
		return r.Job.String()
	}
	return r.Job.String() + "_" + strconv.Itoa(int(r.Task))
}

// MarshalText implements encoding.TextMarshaler.
func (r JobRef) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *JobRef) UnmarshalText(text []byte) (err error) {
	*r, err = ParseJobRef(string(text))
	return err
}

// JobState is where a job or an attempt stands.
type JobState string

// The states of a job. An attempt is never Pending.
const (
	Pending     JobState = "pending"
	Running     JobState = "running"
	Completed   JobState = "completed"
	Failed      JobState = "failed"
	Cancelled   JobState = "cancelled"
	Timeout     JobState = "timeout"
	OutOfMemory JobState = "out_of_memory"
	Preempted   JobState = "preempted"
	NodeFail    JobState = "node_fail"
	// Requeued is for an attempt alone: someone stopped it so that its job would run again.
	Requeued JobState = "requeued"
)

// JobStates lists every state that a job can be in.
var JobStates = []JobState{Pending, Running, Completed, Failed, Cancelled, Timeout, OutOfMemory, Preempted, NodeFail}

// Ended reports whether the state is final.
func (s JobState) Ended() bool { return s != Pending && s != Running }

// Hold says who keeps a job from starting.
type Hold string

// The holds.
const (
	NotHeld           Hold = ""
	HeldByUser        Hold = "user"
	HeldByTechstaff   Hold = "techstaff" // only techstaff release it
	HeldAfterFailures Hold = "failures"
	HeldAfterRestore  Hold = "restore" // it may have run since the backup
)

// RequeueExitCode is the exit code by which a job asks to run again.
const RequeueExitCode = 99

// longestRequeuePause is the most that RequeueAt puts between two starts.
const longestRequeuePause = 2 * Minute

// MaxSystemFailures is how many attempts a job may lose to the system before it is held.
const MaxSystemFailures = 3

// Job is what was submitted, an array of those, or one task of an array. It is
// a value: whoever changes one makes a new one, and never writes through its pointers.
type Job struct {
	ID      JobID
	ArrayID JobID     // the array that this is a task of, or 0
	Task    TaskIndex // NoTask unless ArrayID is set
	User    UserName
	Spec    *JobSpec       // tasks share their array's
	Array   *ArrayProgress // set on an array's own record alone

	// An array is Pending until a task starts, and Running until the last one ends.
	State JobState
	Hold  Hold
	// Note says in words why the job ended, is being stopped, or was requeued or held.
	Note string
	// ExitCode is the last attempt's, or the largest among an array's tasks.
	ExitCode       *int
	Attempts       int
	SystemFailures int
	Retried        int // how many of Spec.Retries it has used
	// Requeued says that someone asked for it to run again, until it starts or is cancelled.
	Requeued bool

	SubmittedAt time.Time
	QueuedAt    time.Time // its age in the queue counts from here
	StartedAt   time.Time // of the latest attempt, or of an array's first task
	EndedAt     time.Time
}

// Ref returns the name that people know the job by.
func (j Job) Ref() JobRef {
	if j.ArrayID != 0 {
		return JobRef{Job: j.ArrayID, Task: j.Task}
	}
	return j.ID.Ref()
}

// SubmissionID returns the id under which the job's script is kept.
func (j Job) SubmissionID() JobID { return j.Ref().Job }

// RequeueAt returns the earliest next start of a job that has asked to run again, or zero if that can be at once.
// The pause grows, so that a script that always requeues itself cannot flood the queue and the database.
func (j Job) RequeueAt() time.Time {
	if j.Attempts < 2 || !j.Requeued && (j.ExitCode == nil || *j.ExitCode != RequeueExitCode) {
		return time.Time{}
	}
	repeats := Span(j.Attempts - 1)
	return j.StartedAt.Add(min(repeats*repeats*Second, longestRequeuePause).Duration())
}
