package sbatch

import (
	"slices"
	"strings"

	"allot/cluster"
)

// options is what a submission asked for, option by option. A later setting replaces an earlier one.
type options struct {
	name, comment, account, qos choice[string]
	reservation                 choice[string]
	partitions, clusters        choice[[]string]

	nodes                                   choice[nodeRange]
	tasks, tasksPerNode, tasksPerGPU        choice[int]
	coresPerTask, coresPerGPU, minCores     choice[int]
	sockets, coresPerSocket, threadsPerCore choice[int]
	gres, gpus, gpusPerNode                 choice[gpuCount]
	gpusPerTask, gpusPerSocket              choice[gpuCount]
	mem, memPerCore, memPerGPU, scratch     choice[cluster.Size]
	exclusive                               choice[Exclusivity]
	overcommit                              choice[bool]
	nodeList, exclude                       choice[[]cluster.NodeName]
	constraint                              choice[cluster.Constraint]

	timeLimit, timeMin                     choice[cluster.Span]
	begin, deadline                        choice[moment]
	array                                  choice[*cluster.ArraySpec]
	dependency                             choice[cluster.Dependency]
	hold, requeue, killOnInvalidDependency choice[bool]
	nice                                   choice[int]

	chdir, stdout, stderr, stdin choice[string]
	openMode                     choice[cluster.OpenMode]
	signal                       choice[*cluster.WarningSignal]
	umask                        choice[*uint32]
	export                       choice[export]
	getUserEnv, jupyter          choice[bool]
	mailTypes                    choice[cluster.MailEvents]
	mailUser                     choice[string]

	parsable, wait, testOnly, quiet choice[bool]

	forSlurm []passable
	echoed   map[string]string // variables that repeat an option's text to the job
	warnings warnings
	mistakes mistakes
}

func (o *options) apply(s *setting) error {
	if len(s.value) >= maxValueBytes {
		return s.blame(cluster.Errorf(cluster.KindTooLarge, "a value must be under %d KiB", maxValueBytes>>10))
	}
	if err := s.option.action(o, s); err != nil {
		if s.slip == "" {
			s.slip = pastedTextAdvice(s.value)
		}
		if s.line > 0 && mentionsVariable(s.value) {
			s.slip = noVariablesAdvice
		}
		return s.blame(err)
	}
	if s.option.echo != "" {
		if o.echoed == nil {
			o.echoed = map[string]string{}
		}
		o.echoed[s.option.echo] = s.value
	}
	o.warnOfSpelling(s)
	return nil
}

// settleConflicts handles options that exclude each other. As in Slurm, a variable gives
// way to a different option from anywhere else, but a directive does not give way to a flag.
func (o *options) settleConflicts() {
	memory := []*choice[cluster.Size]{&o.mem, &o.memPerCore, &o.memPerGPU}
	for i, a := range memory {
		for _, b := range memory[i+1:] {
			o.mistakes.add(keepOne(a, b, &o.warnings))
		}
	}
	if o.memPerCore.given() && o.memPerCore.value == 0 { // all of the node's, as with --mem=0
		o.mem, o.memPerCore = o.memPerCore, choice[cluster.Size]{}
	}
	if o.timeLimit.given() && o.timeMin.value > o.timeLimit.value {
		o.mistakes.add(o.timeMin.refusef("%s is longer than the time limit of %s", o.timeMin.value, o.timeLimit.value))
		o.timeMin = choice[cluster.Span]{}
	}
	o.mistakes.add(o.checkTaskConditions())
	o.mistakes.add(keepOne(&o.coresPerTask, &o.coresPerGPU, &o.warnings))
}

func keepOne[T any](a, b *choice[T], w *warnings) error {
	if !a.given() || !b.given() {
		return nil
	}
	if (a.variable == "") == (b.variable == "") {
		if a.line > b.line {
			a, b = b, a
		}
		err := b.refusef("cannot be used with %s: keep one of them", a.where())
		*b = choice[T]{}
		return err
	}
	if b.variable != "" {
		a, b = b, a
	}
	w.about(a.setting, "not used, because of %s", b.where())
	*a = choice[T]{}
	return nil
}

// An action is what a setting does.
type action func(*options, *setting) error

// store parses a setting's value into one of the options.
func store[T any](parse func(string) (T, error), field func(*options) *choice[T]) action {
	return func(o *options, s *setting) error {
		value, err := parse(s.value)
		*field(o) = choice[T]{value, s}
		return err
	}
}

// always is the parser of an option that has no value of its own.
func always[T any](value T) func(string) (T, error) {
	return func(string) (T, error) { return value, nil }
}

func nothingToDo(*options, *setting) error { return nil }

// ignore accepts an option whose loss does not change what the job computes.
func ignore(why string) action {
	return func(o *options, s *setting) error {
		o.warnings.about(s, "accepted but not acted on: %s", why)
		return nil
	}
}

// passable is a setting that only a real Slurm acts on, with the warning that says so.
type passable struct{ flag, warning string }

// leaveToSlurm is ignore for an option that a real Slurm is given.
func leaveToSlurm(why string) action {
	return func(o *options, s *setting) error {
		var own warnings
		own.about(s, "accepted but not acted on: %s", why)
		flag := "--" + s.option.name
		if s.option.arity != noValue && s.value != "" {
			flag += "=" + s.value
		}
		o.forSlurm = append(o.forSlurm, passable{flag, own[0].Message})
		return ignore(why)(o, s)
	}
}

// passOn returns the flags for a real Slurm, and takes back the warnings of them.
func (o *options) passOn(given *warnings) (flags []string) {
	for _, p := range o.forSlurm {
		flags = append(flags, p.flag)
		*given = slices.DeleteFunc(*given, func(w cluster.Warning) bool { return w.Message == p.warning })
	}
	return flags
}

// refuse rejects an option that the job would be wrong without. An empty value asks for nothing.
func refuse(why string) action {
	return func(_ *options, s *setting) error {
		if strings.TrimSpace(s.value) == "" {
			return nil
		}
		return cluster.Invalidf("%s", why)
	}
}

func both(first, second action) action {
	return func(o *options, s *setting) error {
		if err := first(o, s); err != nil {
			return err
		}
		return second(o, s)
	}
}
