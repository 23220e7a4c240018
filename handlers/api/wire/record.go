package wire

import "allot/cluster"

// JobRecord is a job, a task, or all those tasks of an array that have never been made.
type JobRecord struct {
	ID          cluster.JobID           `json:"id" doc:"A task bears its array's id until it starts."`
	Ref         cluster.JobRef          `json:"ref"`
	Tasks       cluster.TaskSet         `json:"tasks,omitempty" doc:"Present if it stands for the rest of an array."`
	MaxRunning  int                     `json:"max_running,omitempty" doc:"Of its array."`
	Name        string                  `json:"name" doc:"Empty for those outside the job's account."`
	User        cluster.UserName        `json:"user"`
	Account     cluster.Account         `json:"account"`
	Partitions  []cluster.PartitionName `json:"partitions" doc:"Those it may run in."`
	QOS         cluster.QOSName         `json:"qos"`
	Reservation cluster.ReservationName `json:"reservation,omitempty"`

	State    cluster.JobState `json:"state" enum:"pending,running,completed,failed,cancelled,timeout,out_of_memory,preempted,node_fail"`
	WaitsFor cluster.WaitCode `json:"waits_for,omitempty"`
	Limit    cluster.Limit    `json:"limit,omitempty" enum:"array_tasks,user_jobs,user_gpus" doc:"The one that it waits for."`
	Hold     cluster.Hold     `json:"hold,omitempty" enum:"user,techstaff,failures,restore"`
	Priority int64            `json:"priority,omitempty" doc:"While it waits."`

	SubmittedAt Time `json:"submitted_at" format:"date-time"`
	QueuedAt    Time `json:"queued_at" format:"date-time" doc:"Its age in the queue counts from here."`
	Begin       Time `json:"begin,omitzero" format:"date-time"`
	Deadline    Time `json:"deadline,omitzero" format:"date-time"`
	PlannedAt   Time `json:"planned_start,omitzero" format:"date-time"`
	EndedAt     Time `json:"ended_at,omitzero" format:"date-time"`

	Shape      cluster.Shape      `json:"shape" doc:"What it asked for."`
	TimeLimit  *cluster.Span      `json:"time_limit_seconds" doc:"Null is no limit."`
	TimeMin    cluster.Span       `json:"time_min_seconds,omitempty"`
	Nice       int                `json:"nice,omitempty"`
	NoRequeue  bool               `json:"no_requeue,omitempty"`
	Dependency string             `json:"dependency,omitempty" doc:"While it waits for that."`
	Constraint cluster.Constraint `json:"constraint,omitempty"`
	NodeList   []cluster.NodeName `json:"node_list,omitempty"`
	Exclude    []cluster.NodeName `json:"exclude,omitempty"`

	Runs  []RecordRun  `json:"runs,omitempty" doc:"Its attempts, oldest first."`
	Files *RecordFiles `json:"files,omitempty" doc:"With details, for its user and techstaff."`
}

// RecordRun is one attempt of a JobRecord.
type RecordRun struct {
	State     cluster.JobState      `json:"state" enum:"running,completed,failed,cancelled,timeout,out_of_memory,preempted,node_fail,requeued"`
	Stopping  bool                  `json:"stopping,omitempty" doc:"It has been told to stop, and still holds its nodes."`
	Partition cluster.PartitionName `json:"partition"`
	Shares    []RecordShare         `json:"shares" doc:"The script runs on the first."`
	StartedAt Time                  `json:"started_at" format:"date-time"`
	EndedAt   Time                  `json:"ended_at,omitzero" format:"date-time"`
	Elapsed   cluster.Span          `json:"elapsed_seconds"`
	TimeLimit *cluster.Span         `json:"time_limit_seconds" doc:"Null is no limit."`
	ExitCode  *int                  `json:"exit_code"`
	MeanCores *float64              `json:"mean_cores,omitempty" doc:"Busy. With details, for its account, if it has ended and was measured."`
	PeakMem   *cluster.Size         `json:"peak_mem_mib,omitempty" doc:"On its fullest node. Present as mean_cores is."`
}

// RecordShare is what a run held on one node.
type RecordShare struct {
	Node  cluster.NodeName  `json:"node"`
	Tasks int               `json:"tasks"`
	Cores int               `json:"cores"`
	Mem   cluster.Size      `json:"mem_mib"`
	GPUs  cluster.GPUCounts `json:"gpus,omitempty" doc:"One that the node no longer has is of no model."`
}

// RecordFiles is what a job's user and techstaff alone may see of its record.
type RecordFiles struct {
	WorkDir string `json:"workdir"`
	Stdin   string `json:"stdin,omitempty"`
	Stdout  string `json:"stdout"`
	Stderr  string `json:"stderr,omitempty" doc:"Absent if it goes to stdout."`
	Comment string `json:"comment,omitempty"`
}

// JobSignal is a signal for a running job.
type JobSignal struct {
	Signal string               `json:"signal" example:"USR1" doc:"A name or a number."`
	To     cluster.SignalTarget `json:"to,omitempty" enum:"steps,script,all" doc:"The default is steps: what srun started."`
}

// PartitionLimits is a partition. Each node says which it is in.
type PartitionLimits struct {
	Name        cluster.PartitionName `json:"name"`
	Default     bool                  `json:"default"`
	Paused      bool                  `json:"paused" doc:"Techstaff have paused scheduling."`
	MaxTime     *cluster.Span         `json:"max_time_seconds" doc:"Null is no limit."`
	DefaultTime *cluster.Span         `json:"default_time_seconds" doc:"Null is no limit."`
	MemPerCore  cluster.Size          `json:"default_mem_per_core_mib"`
	Priority    int                   `json:"priority"`
}
