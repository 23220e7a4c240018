package sbatch

import (
	"slices"
	"strings"
	"sync"

	"allot/cluster"
)

// arity is whether an option takes a value, as getopt_long has it.
type arity int

const (
	needsValue arity = iota
	noValue
	mayHaveValue // only when attached: --nice=5
)

// option is one of sbatch's options.
type option struct {
	name   string
	alias  string
	short  byte
	arity  arity
	env    string // the variables that set it, separated by spaces
	echo   string // the variable that repeats its text to the job
	newer  bool   // added after Slurm 22.05, so it never makes an older abbreviation ambiguous
	action action
}

// optionTable finds options by each of their spellings.
type optionTable struct {
	all        []*option
	byName     map[string]*option
	byShort    map[byte]*option
	byVariable map[string]*option
}

var knownOptions = sync.OnceValue(func() optionTable {
	table := optionTable{
		all:    slices.Concat(resourceOptions(), schedulingOptions(), scriptOptions(), commandOptions(), ignoredOptions(), refusedOptions()),
		byName: map[string]*option{}, byShort: map[byte]*option{}, byVariable: map[string]*option{},
	}
	for _, opt := range table.all {
		table.byName[opt.name] = opt
		if opt.alias != "" {
			table.byName[opt.alias] = opt
		}
		if opt.short != 0 {
			table.byShort[opt.short] = opt
		}
		for variable := range strings.FieldsSeq(opt.env) {
			table.byVariable[variable] = opt
		}
	}
	return table
})

func resourceOptions() []*option {
	type count = choice[int]
	type gpus = choice[gpuCount]
	type size = choice[cluster.Size]
	type nodes = choice[[]cluster.NodeName]
	noSockets := leaveToSlurm("allot does not choose nodes by sockets or threads")
	return []*option{
		{name: "nodes", short: 'N', action: store(parseNodeRange, func(o *options) *choice[nodeRange] { return &o.nodes })},
		{name: "ntasks", short: 'n', action: store(parseCount, func(o *options) *count { return &o.tasks })},
		{name: "ntasks-per-node", alias: "tasks-per-node", action: store(parseCount, func(o *options) *count { return &o.tasksPerNode })},
		{name: "ntasks-per-gpu", alias: "ntasks-per-tres", action: store(parseCount, func(o *options) *count { return &o.tasksPerGPU })},
		{name: "cpus-per-task", short: 'c', action: store(parseCount, func(o *options) *count { return &o.coresPerTask })},
		{name: "cpus-per-gpu", env: "SBATCH_CPUS_PER_GPU", action: store(parseCount, func(o *options) *count { return &o.coresPerGPU })},
		{name: "mincpus", action: store(parseCount, func(o *options) *count { return &o.minCores })},
		{name: "sockets-per-node", action: both(store(parseSocketCount, func(o *options) *count { return &o.sockets }), noSockets)},
		{name: "cores-per-socket", action: both(store(parseSocketCount, func(o *options) *count { return &o.coresPerSocket }), noSockets)},
		{name: "threads-per-core", env: "SBATCH_THREADS_PER_CORE", echo: "SLURM_THREADS_PER_CORE", action: both(store(parseSocketCount, func(o *options) *count { return &o.threadsPerCore }), noSockets)},
		{name: "extra-node-info", short: 'B', action: both((*options).setNodeInfo, noSockets)},
		{name: "overcommit", short: 'O', arity: noValue, env: "SBATCH_OVERCOMMIT", action: store(always(true), func(o *options) *choice[bool] { return &o.overcommit })},

		{name: "gres", env: "SBATCH_GRES", action: store(parseGres, func(o *options) *gpus { return &o.gres })},
		{name: "gpus", short: 'G', env: "SBATCH_GPUS", echo: "SLURM_GPUS", action: store(parseGPUs, func(o *options) *gpus { return &o.gpus })},
		{name: "gpus-per-node", env: "SBATCH_GPUS_PER_NODE", echo: "SLURM_GPUS_PER_NODE", action: store(parseGPUs, func(o *options) *gpus { return &o.gpusPerNode })},
		{name: "gpus-per-task", env: "SBATCH_GPUS_PER_TASK", echo: "SLURM_GPUS_PER_TASK", action: store(parseGPUs, func(o *options) *gpus { return &o.gpusPerTask })},
		{name: "gpus-per-socket", env: "SBATCH_GPUS_PER_SOCKET", echo: "SLURM_GPUS_PER_SOCKET", action: store(parseGPUs, func(o *options) *gpus { return &o.gpusPerSocket })},
		{name: "tres-per-task", newer: true, env: "SBATCH_TRES_PER_TASK", echo: "SLURM_TRES_PER_TASK", action: (*options).setResourcesPerTask},

		{name: "mem", env: "SBATCH_MEM_PER_NODE", action: store(parseSize, func(o *options) *size { return &o.mem })},
		{name: "mem-per-cpu", env: "SBATCH_MEM_PER_CPU", action: store(parseSize, func(o *options) *size { return &o.memPerCore })},
		{name: "mem-per-gpu", env: "SBATCH_MEM_PER_GPU", action: store(parseSize, func(o *options) *size { return &o.memPerGPU })},
		{name: "tmp", action: store(parseSize, func(o *options) *size { return &o.scratch })},

		{name: "exclusive", arity: mayHaveValue, env: "SBATCH_EXCLUSIVE", action: store(parseExclusivity, func(o *options) *choice[Exclusivity] { return &o.exclusive })},
		{name: "oversubscribe", short: 's', arity: noValue, action: both(
			store(always(Shared), func(o *options) *choice[Exclusivity] { return &o.exclusive }), leaveToSlurm("jobs share nodes, but never cores or GPUs"))},
		{name: "nodelist", short: 'w', action: store(parseNodeList, func(o *options) *nodes { return &o.nodeList })},
		{name: "exclude", short: 'x', action: store(parseNodeList, func(o *options) *nodes { return &o.exclude })},
		{name: "constraint", short: 'C', env: "SBATCH_CONSTRAINT", action: store(parseConstraint, func(o *options) *choice[cluster.Constraint] { return &o.constraint })},
	}
}

func schedulingOptions() []*option {
	type text = choice[string]
	type flag = choice[bool]
	return []*option{
		{name: "account", short: 'A', env: "SBATCH_ACCOUNT", action: store(parseText, func(o *options) *text { return &o.account })},
		{name: "partition", short: 'p', env: "SBATCH_PARTITION", action: store(parseList, func(o *options) *choice[[]string] { return &o.partitions })},
		{name: "qos", short: 'q', env: "SBATCH_QOS", action: store(parseText, func(o *options) *text { return &o.qos })},
		{name: "reservation", env: "SBATCH_RESERVATION", action: store(parseText, func(o *options) *text { return &o.reservation })},
		{name: "clusters", alias: "cluster", short: 'M', env: "SBATCH_CLUSTERS SLURM_CLUSTERS", action: store(parseList, func(o *options) *choice[[]string] { return &o.clusters })},
		{name: "time", short: 't', env: "SBATCH_TIMELIMIT", action: store(parseTimeLimit, func(o *options) *choice[cluster.Span] { return &o.timeLimit })},
		{name: "time-min", action: store(parseTimeMin, func(o *options) *choice[cluster.Span] { return &o.timeMin })},
		{name: "begin", short: 'b', action: store(parseMoment, func(o *options) *choice[moment] { return &o.begin })},
		{name: "deadline", action: store(parseMoment, func(o *options) *choice[moment] { return &o.deadline })},
		{name: "array", short: 'a', env: "SBATCH_ARRAY_INX", action: store(parseArray, func(o *options) *choice[*cluster.ArraySpec] { return &o.array })},
		{name: "dependency", short: 'd', echo: "SLURM_JOB_DEPENDENCY", action: store(parseDependency, func(o *options) *choice[cluster.Dependency] { return &o.dependency })},
		{name: "kill-on-invalid-dep", action: store(parseYesNo, func(o *options) *flag { return &o.killOnInvalidDependency })},
		{name: "hold", short: 'H', arity: noValue, action: store(always(true), func(o *options) *flag { return &o.hold })},
		{name: "nice", arity: mayHaveValue, action: store(parseNice, func(o *options) *choice[int] { return &o.nice })},
		{name: "no-requeue", arity: noValue, env: "SBATCH_NO_REQUEUE", action: store(always(false), func(o *options) *flag { return &o.requeue })},
		{name: "requeue", arity: noValue, env: "SBATCH_REQUEUE", action: store(always(true), func(o *options) *flag { return &o.requeue })},
	}
}

func scriptOptions() []*option {
	type text = choice[string]
	return []*option{
		{name: "job-name", short: 'J', env: "SBATCH_JOB_NAME", action: store(parseText, func(o *options) *text { return &o.name })},
		{name: "comment", action: store(parseText, func(o *options) *text { return &o.comment })},
		{name: "chdir", short: 'D', action: store(parsePath, func(o *options) *text { return &o.chdir })},
		{name: "output", short: 'o', env: "SBATCH_OUTPUT", action: store(parseFilePattern, func(o *options) *text { return &o.stdout })},
		{name: "error", short: 'e', env: "SBATCH_ERROR", action: store(parseFilePattern, func(o *options) *text { return &o.stderr })},
		{name: "input", short: 'i', env: "SBATCH_INPUT", action: store(parseFilePattern, func(o *options) *text { return &o.stdin })},
		{name: "open-mode", env: "SBATCH_OPEN_MODE", action: store(parseOpenMode, func(o *options) *choice[cluster.OpenMode] { return &o.openMode })},
		{name: "signal", env: "SBATCH_SIGNAL", action: store(parseSignal, func(o *options) *choice[*cluster.WarningSignal] { return &o.signal })},
		{name: "export", env: "SBATCH_EXPORT", action: store(parseExport, func(o *options) *choice[export] { return &o.export })},
		{name: "get-user-env", arity: mayHaveValue, env: "SBATCH_GET_USER_ENV", action: store(always(true), func(o *options) *choice[bool] { return &o.getUserEnv })},
		{name: "jupyter", newer: true, arity: noValue, action: store(always(true), func(o *options) *choice[bool] { return &o.jupyter })},
		{name: "mail-type", action: (*options).addMailTypes},
		{name: "mail-user", action: store(parseText, func(o *options) *text { return &o.mailUser })},
	}
}

func commandOptions() []*option {
	type flag = choice[bool]
	notHere := ignore("it works only on the command line")
	return []*option{
		{name: "parsable", arity: noValue, action: store(always(true), func(o *options) *flag { return &o.parsable })},
		{name: "wait", short: 'W', arity: noValue, env: "SBATCH_WAIT", action: store(always(true), func(o *options) *flag { return &o.wait })},
		{name: "test-only", arity: noValue, action: store(always(true), func(o *options) *flag { return &o.testOnly })},
		{name: "quiet", short: 'Q', arity: noValue, action: store(always(true), func(o *options) *flag { return &o.quiet })},
		// These two are looked for before any setting is applied.
		{name: "ignore-pbs", arity: noValue, env: "SBATCH_IGNORE_PBS", action: nothingToDo},
		{name: "wrap", action: func(o *options, s *setting) error {
			if s.line > 0 {
				return notHere(o, s)
			}
			return nil
		}},
		{name: "help", short: 'h', arity: noValue, action: notHere},
		{name: "usage", arity: noValue, action: notHere},
		{name: "version", short: 'V', arity: noValue, action: notHere},
	}
}

func ignoredOptions() []*option {
	var (
		noBinding  = leaveToSlurm("allot does not bind tasks to particular cores, memory or GPUs")
		noTopology = leaveToSlurm("allot does not choose nodes by their place in the network")
		noClocks   = leaveToSlurm("allot does not change clock speeds or power limits")
		noProfiles = leaveToSlurm("allot has no profiling settings for one job")
		noReboots  = leaveToSlurm("allot does not reboot nodes")
		noSpecial  = leaveToSlurm("allot sets no cores aside for the system")
		noSteps    = leaveToSlurm("allot has no such setting for a job's steps")
		noLabels   = leaveToSlurm("allot keeps no such label; --comment is kept")
		ownChoice  = leaveToSlurm("allot chooses how many nodes to use, within --nodes")
	)
	return []*option{
		{name: "acctg-freq", env: "SBATCH_ACCTG_FREQ", action: noProfiles},
		{name: "batch", env: "SBATCH_BATCH", action: leaveToSlurm("the script runs on the job's first node")},
		{name: "cluster-constraint", action: leaveToSlurm("there is one cluster")},
		{name: "consolidate-segments", newer: true, arity: noValue, action: noTopology},
		{name: "contiguous", arity: noValue, action: noTopology},
		{name: "core-spec", short: 'S', env: "SBATCH_CORE_SPEC", action: noSpecial},
		{name: "cpu-freq", env: "SBATCH_CPU_FREQ_REQ", action: noClocks},
		{name: "delay-boot", env: "SBATCH_DELAY_BOOT", action: noReboots},
		{name: "distribution", short: 'm', env: "SBATCH_DISTRIBUTION", echo: "SLURM_DISTRIBUTION", action: both(checkDistribution, leaveToSlurm("tasks are numbered node by node"))},
		{name: "extra", newer: true, action: noLabels},
		{name: "gpu-bind", env: "SBATCH_GPU_BIND", echo: "SLURM_GPU_BIND", action: noBinding},
		{name: "gpu-freq", env: "SBATCH_GPU_FREQ", echo: "SLURM_GPU_FREQ", action: noClocks},
		{name: "gres-flags", env: "SBATCH_GRES_FLAGS", action: noBinding},
		{name: "hint", env: "SBATCH_HINT SLURM_HINT", action: noBinding},
		{name: "mcs-label", action: noLabels},
		{name: "mem-bind", env: "SBATCH_MEM_BIND", action: noBinding},
		{name: "network", env: "SBATCH_NETWORK", action: noTopology},
		{name: "no-kill", short: 'k', arity: mayHaveValue, env: "SBATCH_NO_KILL", action: leaveToSlurm("a job is stopped when any of its nodes is lost")},
		{name: "ntasks-per-core", echo: "SLURM_NTASKS_PER_CORE", action: both(checkCount, noBinding)},
		{name: "ntasks-per-socket", echo: "SLURM_NTASKS_PER_SOCKET", action: both(checkCount, noBinding)},
		{name: "oom-kill-step", newer: true, arity: mayHaveValue, action: noSteps},
		{name: "power", env: "SBATCH_POWER", action: noClocks},
		{name: "prefer", action: leaveToSlurm("use --constraint for features that the job needs")},
		{name: "priority", action: leaveToSlurm("priority follows the site's policy; --nice lowers it")},
		{name: "profile", env: "SBATCH_PROFILE", echo: "SLURM_PROFILE", action: noProfiles},
		{name: "propagate", arity: mayHaveValue, action: leaveToSlurm("the job has its node's resource limits; use ulimit in the script")},
		{name: "reboot", arity: noValue, action: noReboots},
		{name: "resv-ports", newer: true, arity: mayHaveValue, action: noSteps},
		{name: "segment", newer: true, env: "SBATCH_SEGMENT_SIZE", action: noTopology},
		{name: "spread-job", arity: noValue, env: "SBATCH_SPREAD_JOB", action: ownChoice},
		{name: "spread-segments", newer: true, arity: noValue, action: noTopology},
		{name: "stepmgr", newer: true, arity: noValue, action: noSteps},
		{name: "switches", env: "SBATCH_REQ_SWITCH SBATCH_WAIT4SWITCH", action: noTopology},
		{name: "thread-spec", env: "SBATCH_THREAD_SPEC", action: noSpecial},
		{name: "tres-bind", newer: true, env: "SBATCH_TRES_BIND", action: noBinding},
		{name: "use-min-nodes", arity: noValue, env: "SBATCH_USE_MIN_NODES", action: ownChoice},
		{name: "verbose", short: 'v', arity: noValue, env: "SBATCH_DEBUG", action: ignore("allot check shows what a job asks for")},
		{name: "wait-all-nodes", env: "SBATCH_WAIT_ALL_NODES", action: leaveToSlurm("a job starts only on nodes that are up")},
		{name: "wckey", env: "SBATCH_WCKEY", action: noLabels},
	}
}

func refusedOptions() []*option {
	var (
		noBuffers    = refuse("allot has no burst buffers: copy the data in the script")
		noContainers = refuse("allot does not start OCI bundles: use `allot dsub --image`, or apptainer exec in the script")
		noOtherUser  = refuse("a job runs as the person who submits it")
	)
	return []*option{
		{name: "bb", env: "SBATCH_BURST_BUFFER", action: noBuffers},
		{name: "bbf", action: noBuffers},
		{name: "container", env: "SBATCH_CONTAINER", action: noContainers},
		{name: "container-id", newer: true, env: "SBATCH_CONTAINER_ID", action: noContainers},
		{name: "context", action: refuse("allot does not set SELinux contexts")},
		{name: "export-file", action: refuse("allot does not read variables from a file: use --export, or set them in the script")},
		{name: "gid", action: noOtherUser},
		{name: "licenses", short: 'L', action: refuse("allot does not count licences, so the job could start without one: remove the option to run it anyway")},
		{name: "nodefile", short: 'F', action: refuse(noNodeFiles)},
		{name: "uid", action: noOtherUser},
	}
}
