package wire

import "allot/cluster"

// Job is a job, an array or one of an array's tasks.
type Job struct {
	ID          cluster.JobID           `json:"id" doc:"Never reused. A task bears its array's id until it starts."`
	Ref         cluster.JobRef          `json:"ref" doc:"What people call it: 12, or 12_3 for a task."`
	Name        string                  `json:"name" doc:"Empty for those outside the job's account."`
	User        cluster.UserName        `json:"user"`
	Account     cluster.Account         `json:"account"`
	Partition   string                  `json:"partition" doc:"Where it ran; before that, those it may run in, with commas between."`
	QOS         cluster.QOSName         `json:"qos"`
	Reservation cluster.ReservationName `json:"reservation,omitempty"`
	Stance      cluster.Stance          `json:"stance,omitempty" doc:"The footing on which it waits, or else that of its last attempt."`
	State       cluster.JobState        `json:"state" enum:"pending,running,completed,failed,cancelled,timeout,out_of_memory,preempted,node_fail"`
	Reason      string                  `json:"reason" doc:"Why it waits, or why it ended, in words. It may be empty."`
	Failure     *Failure                `json:"failure,omitempty" doc:"Present if it failed, or waits again after a fault of the system. Not for those outside its account."`
	WaitsFor    cluster.WaitCode        `json:"waits_for,omitempty" doc:"The kind of reason, while it waits."`
	Hold        cluster.Hold            `json:"hold,omitempty" enum:"user,techstaff,failures,restore"`
	ExitCode    *int                    `json:"exit_code" doc:"128 plus the signal's number if one killed the script. An array's is its tasks' largest."`
	SubmittedAt Time                    `json:"submitted_at" format:"date-time"`
	StartedAt   *Time                   `json:"started_at" format:"date-time"`
	EndedAt     *Time                   `json:"ended_at" format:"date-time"`
	PlannedAt   *Time                   `json:"planned_start,omitempty" format:"date-time" doc:"Its protected start, if it has one."`
	Requested   Resources               `json:"requested"`
	Dependency  string                  `json:"dependency,omitempty"`
	Labels      []cluster.Label         `json:"labels,omitempty" doc:"Absent for those outside the job's account."`
	Array       *Array                  `json:"array,omitempty" doc:"Present on an array."`
	Attempts    []Attempt               `json:"attempts" doc:"Oldest first. An array's belong to its tasks."`
	Simulated   bool                    `json:"simulated" doc:"An attempt held a GPU that is not real."`
	Files       *Files                  `json:"files,omitempty" doc:"Present when its user or techstaff read this job alone."`
	TimeAsk     *TimeAsk                `json:"time_ask,omitempty" doc:"The last ask for more time, when its user or techstaff read this job alone."`
	Outlook     *Outlook                `json:"outlook,omitempty" doc:"Present when it is asked for, while the job takes its turn."`

	Lineage // set when one job is read alone
}

// Failure says whose fault it was, and what to do next.
type Failure struct {
	cluster.Diagnosis
	PeakMem  cluster.Size       `json:"peak_mem_mib,omitempty" doc:"Present if it ran out of memory."`
	Incident cluster.IncidentID `json:"incident,omitempty" doc:"For techstaff who read this job alone."`
}

// Outlook is where a waiting job stands in line.
type Outlook struct {
	Place    int      `json:"place" doc:"1 is the next of those that wait in its partition on the same footing."`
	Priority Priority `json:"priority"`
	Estimate Estimate `json:"estimate"`
	WaysOut  *WaysOut `json:"ways_out,omitempty" doc:"Present if, with an edit, it would start now."`
}

// Priority is what a job's rank within its stance is made of.
type Priority struct {
	Total int64          `json:"total"`
	Parts []PriorityPart `json:"parts" doc:"Those to which the site gives any weight."`
	Nice  int            `json:"nice" doc:"It is taken off."`
}

// PriorityPart is one term of a job's priority.
type PriorityPart struct {
	Name   string  `json:"name" example:"Fair share"`
	Factor float64 `json:"factor" doc:"From 0 to 1."`
	Weight int     `json:"weight"`
	Points float64 `json:"points"`
}

// Estimate is when a job would start if no other arrived, and every job ran to its time limit.
type Estimate struct {
	Kind string `json:"kind" enum:"planned,starts,starts_later,stuck" doc:"planned is a protected start. The rest are simulated: starts_later is after at, and stuck has no start."`
	At   *Time  `json:"at" format:"date-time"`
}

// EstimatePlanned is the Kind of a protected start.
const EstimatePlanned = "planned"

// WaysOut is the changes with which a waiting job would start at once.
type WaysOut struct {
	TimeLimit   cluster.Span `json:"time_limit_seconds,omitempty" doc:"The longest that would do."`
	Preemptable bool         `json:"preemptable,omitempty"`
}

// Extension gives a running job more time.
type Extension struct {
	TimeLimit string `json:"time_limit" example:"+2h" doc:"The new limit, as --time takes it; or, after a plus sign, the time to add."`
}

// LastAttempt returns the current or final attempt, if the job has ever started.
func (j Job) LastAttempt() (Attempt, bool) {
	if len(j.Attempts) == 0 {
		return Attempt{}, false
	}
	return j.Attempts[len(j.Attempts)-1], true
}

// Resources is what a job asked for, with the site's defaults filled in.
type Resources struct {
	Nodes        int                 `json:"nodes" doc:"The least."`
	Tasks        int                 `json:"tasks,omitempty"`
	TasksPerNode int                 `json:"tasks_per_node,omitempty"`
	CoresPerTask int                 `json:"cores_per_task,omitempty" doc:"Absent where the GPUs decide the cores."`
	CoresPerGPU  int                 `json:"cores_per_gpu,omitempty"`
	GPUs         cluster.GPURequest  `json:"gpus,omitzero"`
	Mem          *cluster.MemRequest `json:"mem,omitempty" doc:"Absent where the GPUs decide it. A size of 0 is all of each node's."`
	Scratch      cluster.Size        `json:"scratch_mib,omitempty" doc:"On each node, at least."`
	Retries      int                 `json:"retries,omitempty"`
	Exclusive    bool                `json:"exclusive,omitempty"`
	TimeLimit    *cluster.Span       `json:"time_limit_seconds" doc:"Null is no limit."`
}

// Array is where an array's tasks stand.
type Array struct {
	Indexes    string `json:"indexes" example:"1-100"`
	MaxRunning int    `json:"max_running,omitempty"`
	Total      int    `json:"total"`
	Pending    int    `json:"pending"`
	Running    int    `json:"running"`
	Completed  int    `json:"completed"`
	Failed     int    `json:"failed" doc:"Ended in any way but completed or cancelled."`
	Cancelled  int    `json:"cancelled"`
}

// Attempt is one run of a job.
type Attempt struct {
	Number        int                     `json:"number"`
	State         cluster.JobState        `json:"state" enum:"running,completed,failed,cancelled,timeout,out_of_memory,preempted,node_fail,requeued"`
	Stance        cluster.Stance          `json:"stance"`
	Grant         cluster.GrantName       `json:"grant,omitempty"`
	Reservation   cluster.ReservationName `json:"reservation,omitempty"`
	Override      cluster.OverrideName    `json:"override,omitempty"`
	QOS           cluster.QOSName         `json:"qos"`
	Preemption    *Preemption             `json:"preemption,omitempty" doc:"Present if it was told to make room."`
	Partition     cluster.PartitionName   `json:"partition"`
	Nodes         []cluster.NodeName      `json:"nodes"`
	GPUs          []cluster.GPUUUID       `json:"gpus"`
	GPUUse        *GPUUse                 `json:"gpu_use,omitempty" doc:"Only when one job is read, and the attempt held GPUs."`
	Staging       []cluster.StagingEvent  `json:"staging,omitempty" doc:"Its copies of inputs, outputs and logs, when its user or techstaff read this job alone."`
	Cores         int                     `json:"cores"`
	Mem           cluster.Size            `json:"mem_mib"`
	StartedAt     Time                    `json:"started_at" format:"date-time"`
	EndedAt       *Time                   `json:"ended_at" format:"date-time"`
	Elapsed       cluster.Span            `json:"elapsed_seconds"`
	TimeLimit     *cluster.Span           `json:"time_limit_seconds" doc:"Null is no limit."`
	ExitCode      *int                    `json:"exit_code"`
	Reason        string                  `json:"reason"`
	ChargePerHour float64                 `json:"charge_per_hour"`
	Charge        float64                 `json:"charge" doc:"So far, while it runs."`
	ChargeUnit    cluster.ChargeUnit      `json:"charge_unit" enum:"rgu_hours,core_hours"`
	ChargeTaken   bool                    `json:"charge_taken" doc:"In its stance, the charge counts against the account's allocation, if there is one."`
	Simulated     bool                    `json:"simulated"`
}

// Preemption is when an attempt was signalled to make room, and for which job.
type Preemption struct {
	By cluster.JobID `json:"by,omitempty" doc:"Absent if its user was suspended."`
	At Time          `json:"at" format:"date-time"`
}

// Files is where a job runs and writes. The paths are patterns until it starts.
type Files struct {
	WorkDir string `json:"workdir"`
	Stdout  string `json:"stdout"`
	Stderr  string `json:"stderr,omitempty" doc:"Absent if it goes to stdout."`
}

// Submission is a job script with all that goes with it.
type Submission struct {
	Script     Text    `json:"script" doc:"With its #SBATCH lines. It may be empty if options has --wrap."`
	WorkDir    Text    `json:"workdir,omitempty" doc:"The folder that it is submitted from: an absolute path, or one that starts with ~, which is the default."`
	ScriptName Text    `json:"script_name,omitempty" doc:"Names the job unless --job-name does."`
	Options    []Text  `json:"options,omitempty" doc:"sbatch's options, a word each. They override #SBATCH lines."`
	Args       []Text  `json:"args,omitzero" doc:"The script's arguments."`
	Env        []Text  `json:"env,omitzero" doc:"The submitter's environment, as NAME=value."`
	LoginEnv   *bool   `json:"login_env,omitempty" doc:"Start from the user's login environment on the node. The default is true without env, and false with it."`
	Dsub       bool    `json:"dsub,omitempty" doc:"The options are dsub's. Then script is the text of its --script, and of env only AWS_* is read, for staging."`
	Tasks      Text    `json:"tasks,omitempty" doc:"With dsub, the text of the tasks file."`
	SubmitHost string  `json:"submit_host,omitempty"`
	Umask      *uint32 `json:"umask,omitempty" maximum:"511" doc:"In decimal: 18 is 022."`

	Template string `json:"template,omitempty" doc:"Start from this template, NAME or SHELF/NAME. The other keys are then changes to it, but its own folder wins."`
	Again    string `json:"again,omitempty" doc:"Start from this job or task of yours. The other keys are then changes to it, and it keeps its environment unless env or login_env is given."`
	Rerun    string `json:"rerun,omitempty" doc:"As again, for those tasks of this array that failed and have not been rerun."`
}

// Submitted is a job that is on disk.
type Submitted struct {
	Job
	Warnings []cluster.Warning `json:"warnings"`
}

// Headers of a submission and of a part of a job's output.
const (
	HeaderIdempotencyKey = "Idempotency-Key"
	HeaderLogOffset      = "Allot-Log-Offset"
	HeaderLogSize        = "Allot-Log-Size"
	HeaderLogAttempt     = "Allot-Log-Attempt"
	HeaderLogFinal       = "Allot-Log-Final"
)
