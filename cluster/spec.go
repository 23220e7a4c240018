package cluster

import "time"

// Per is what an amount in a Shape is counted for.
type Per string

// What amounts are counted for.
const (
	PerJob  Per = "job"
	PerNode Per = "node"
	PerTask Per = "task"
	PerCore Per = "core"
	PerGPU  Per = "gpu"
)

// GPURequest is the GPUs that a job asks for. A zero Count is none.
type GPURequest struct {
	Count int          `json:"count,omitempty"`
	Per   Per          `json:"per,omitempty"`   // PerJob, PerNode or PerTask
	Model GPUModelName `json:"model,omitempty"` // a model's own name, never an alias; empty takes any
}

// MemRequest is the memory that a job asks for.
type MemRequest struct {
	Size Size `json:"size_mib"` // 0 with PerNode is all of each node's
	Per  Per  `json:"per"`      // PerNode, PerCore or PerGPU
}

// Shape is the resources that a job needs, with the site's defaults filled in.
// It is comparable: jobs of one shape fit or fail alike.
type Shape struct {
	MinNodes int `json:"min_nodes"`           // at least 1
	MaxNodes int `json:"max_nodes,omitempty"` // 0 is as many as it needs
	// Tasks is the total. With 0, each node gets TasksPerNode of them, or one.
	Tasks int `json:"tasks,omitempty"`
	// TasksPerNode is the most on one node when Tasks is set.
	TasksPerNode    int `json:"tasks_per_node,omitempty"`
	CoresPerTask    int `json:"cores_per_task"` // at least 1
	CoresPerGPU     int `json:"cores_per_gpu,omitempty"`
	MinCoresPerNode int `json:"min_cores_per_node,omitempty"`

	GPUs    GPURequest `json:"gpus,omitzero"`
	Mem     MemRequest `json:"mem"`
	Scratch Size       `json:"scratch_mib,omitempty"` // held on each node
	// ScratchUpTo raises Scratch to this, or to the share of the node's that goes with the job's cores if that is less.
	ScratchUpTo Size `json:"scratch_up_to_mib,omitempty"`

	// BundleCores raises the cores on each node to its GPUs' bundle, and BundleMem
	// replaces Mem with it. The bundle depends on the GPUs that the job lands on.
	BundleCores bool `json:"bundle_cores,omitempty"`
	BundleMem   bool `json:"bundle_mem,omitempty"`
	// Exclusive takes every core and GPU of each node.
	Exclusive bool `json:"exclusive,omitempty"`
}

// ScratchWords says how much scratch space a shape holds on a node, or nothing if it holds none.
func (s Shape) ScratchWords() string {
	switch {
	case s.ScratchUpTo > 0 && s.Scratch > 0:
		return s.Scratch.String() + ", and up to " + s.ScratchUpTo.String() + " within its share of the node"
	case s.ScratchUpTo > 0:
		return s.ScratchUpTo.String() + ", or its share of the node if that is less"
	case s.Scratch > 0:
		return s.Scratch.String() + " a node"
	}
	return ""
}

// Constraint is a --constraint expression over node features, such as "ib&(a100|h100)".
type Constraint string

// JobSpec is all that the scheduler needs to know of a job. It never changes: an edit makes a new one.
type JobSpec struct {
	Name       string          `json:"name"`
	Account    Account         `json:"account"`
	Partitions []PartitionName `json:"partitions"` // it runs in whichever starts it first
	QOS        QOSName         `json:"qos"`
	Shape      Shape           `json:"shape"`
	TimeLimit  Span            `json:"time_limit"`
	// TimeMin lets the scheduler shorten TimeLimit down to this, to start the job sooner.
	TimeMin Span `json:"time_min,omitempty"`

	// Reservation keeps the job on that reservation's nodes, and cuts its time limit to the reservation's end.
	Reservation ReservationName `json:"reservation,omitempty"`

	NodeList   []NodeName `json:"node_list,omitempty"` // it runs on all of these, and perhaps more
	Exclude    []NodeName `json:"exclude,omitempty"`
	Constraint Constraint `json:"constraint,omitempty"`

	Array      *ArraySpec `json:"array,omitempty"`
	Dependency Dependency `json:"dependency,omitzero"`
	Begin      time.Time  `json:"begin,omitzero"`
	// Deadline cancels the job once it can no longer end by then.
	Deadline time.Time `json:"deadline,omitzero"`
	Nice     int       `json:"nice,omitempty"`

	// Retries is how many times a job that fails by its own fault runs again.
	Retries int `json:"retries,omitempty"`

	// The small fields stand together, since a long queue has a spec for each job.

	Hold      bool `json:"hold,omitempty"`
	NoRequeue bool `json:"no_requeue,omitempty"`
	// KillOnInvalidDependency cancels the job once its dependency can never be met.
	KillOnInvalidDependency bool `json:"kill_on_invalid_dependency,omitempty"`

	// Dsub says that it was submitted in dsub's spelling, so that advice names those options.
	Dsub bool `json:"dsub,omitempty"`

	// Jupyter says that its script serves JupyterLab, for its owner to open from the portal.
	Jupyter bool `json:"jupyter,omitempty"`

	// Outside says that it was sent straight to another scheduler, so that its script is not known and its shape is rough.
	Outside bool `json:"outside,omitempty"`

	Mail   MailEvents `json:"mail,omitempty"`
	Labels []Label    `json:"labels,omitempty"` // in order of name
}

// WarningSignal is what --signal asked for.
type WarningSignal struct {
	Name      string `json:"name"` // without "SIG": numbers differ between systems
	Before    Span   `json:"before"`
	BatchOnly bool   `json:"batch_only,omitempty"` // "B:" signals the script alone; otherwise its srun steps
}

// OpenMode is how a job's output files are opened.
type OpenMode string

// The open modes. The default truncates for a first attempt and appends for later ones.
const (
	OpenDefault  OpenMode = ""
	OpenAppend   OpenMode = "append"
	OpenTruncate OpenMode = "truncate"
)

// Batch is what a node needs to run a job. It stays on disk until then.
// A path may start with "~", the home folder of the account that runs the job.
type Batch struct {
	Script string   `json:"-"` // starts with "#!"
	Args   []string `json:"args,omitempty"`
	// Env is NAME=value pairs exported from the submitter. With LoginEnv they
	// go on top of the user's login environment on the node.
	Env      []string `json:"-"`
	LoginEnv bool     `json:"login_env,omitempty"`
	// OptionEnv is the SLURM_* pairs that sbatch sets only when their option is given, such as SLURM_NTASKS.
	OptionEnv []string `json:"option_env,omitempty"`
	Umask     *uint32  `json:"umask,omitempty"`

	WorkDir    string `json:"workdir"`
	SubmitDir  string `json:"submit_dir"`
	SubmitHost string `json:"submit_host,omitempty"`
	// Stdout, Stderr and Stdin are patterns for OutputPath. An empty Stderr joins Stdout.
	Stdout   string         `json:"stdout"`
	Stderr   string         `json:"stderr,omitempty"`
	Stdin    string         `json:"stdin,omitempty"`
	OpenMode OpenMode       `json:"open_mode,omitempty"`
	Signal   *WarningSignal `json:"signal,omitempty"`

	// Image is a container image to run the script in: a path on the node, or a URI that Apptainer knows.
	Image string `json:"image,omitempty"`
	// PrivateNetwork leaves the job only loopback and the endpoints that its node lists.
	PrivateNetwork bool `json:"private_network,omitempty"`

	// Staging, if set, runs the script in its scratch folder, between the copies that it lists.
	Staging *Staging `json:"staging,omitempty"`
	// StorageEnv is the submitter's AWS_* pairs. They are for staging, and the script does not get them.
	StorageEnv []string `json:"-"`
	// Tasks is set while an array from a tasks file is submitted. Later, each task's row is read alone.
	Tasks []TaskRow `json:"-"`

	Comment string `json:"comment,omitempty"`
	// Passed is flags that only a real Slurm acts on.
	Passed []string `json:"passed,omitempty"`
}
