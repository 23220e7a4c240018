package sbatch

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"allot/cluster"
)

// Editable is a job as it stands, to be changed with sbatch's options.
type Editable struct {
	Spec  *cluster.JobSpec
	Batch cluster.Batch
}

// Edited is a job with some options changed, which its site can still run.
type Edited struct {
	Editable
	Warnings []cluster.Warning
}

// editGroup is options that say the same thing in different ways, so that one of them replaces what the job had of any.
type editGroup struct {
	names     string
	resources bool
	// keep puts what the job has into the options.
	keep func(*keeper)
}

// Edit applies options to a job, and admits the result as Resolve does a new one. What they do not name stays as it is.
// An option with an empty value goes back to the site's default, and --array=%N sets an array's limit alone.
func (e Editable) Edit(words []string, t Target) (Edited, error) {
	if err := (Input{Options: words, SubmitDir: "~"}).Check(); err != nil {
		return Edited{}, err
	}
	flags, err := scanFlags(words)
	if err != nil {
		return Edited{}, err
	}
	k := &keeper{options: &options{}, Editable: e, target: t, env: variablesOf(e.Batch.OptionEnv)}
	resized, err := k.takeFlags(flags)
	if err != nil {
		return Edited{}, err
	}
	request := &Request{options: k.options, name: cmp.Or(k.name.value, e.Spec.Name), batch: e.Batch}
	request.batch.Comment = k.comment.value
	request.layout = k.layOut()
	k.warnOfSlips(script{})
	request.Warnings = k.warnings.inLineOrder()
	request.amend = func(spec *cluster.JobSpec) {
		spec.Hold, spec.Retries, spec.Dsub, spec.Labels = e.Spec.Hold, e.Spec.Retries, e.Spec.Dsub, e.Spec.Labels
		spec.Outside = e.Spec.Outside
		if spec.Shape.ScratchUpTo = e.Spec.Shape.ScratchUpTo; !resized {
			spec.Shape = e.Spec.Shape
		}
	}
	resolved, err := request.Resolve(t)
	if err != nil {
		return Edited{}, err
	}
	if findSetting("begin", flags) == nil {
		resolved.Spec.Begin = e.Spec.Begin // Resolve forgets one that has passed
	}
	resolved.Batch.OptionEnv = k.optionEnv(resolved.Batch.OptionEnv, resized)
	return Edited{Editable{resolved.Spec, resolved.Batch}, resolved.Warnings}, nil
}

// keeper fills in options from a job.
type keeper struct {
	*options
	Editable
	target Target
	env    map[string]string // the job's OptionEnv
}

func variablesOf(pairs []string) map[string]string {
	variables := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return variables
}

// takeFlags applies an edit's flags on top of the job, and reports whether any is about resources.
func (k *keeper) takeFlags(flags []*setting) (resized bool, err error) {
	groups := editGroups()
	replaced := make([]bool, len(groups))
	if len(flags) == 0 {
		return false, cluster.Invalidf("name at least one option to change, like --time=2:00:00").InField("options")
	}
	uses := map[string]int{}
	for _, s := range flags {
		at := slices.IndexFunc(groups, func(g editGroup) bool { return slices.Contains(strings.Fields(g.names), s.option.name) })
		if uses[s.option.name]++; uses[s.option.name] > maxRepeats {
			return false, s.blame(cluster.Errorf(cluster.KindTooLarge, "an option may be given at most %d times", maxRepeats))
		}
		if at < 0 {
			return false, s.refusef("cannot be changed once the job is in the queue: submit it again")
		}
		replaced[at], resized = true, resized || groups[at].resources
	}
	for i, group := range groups {
		if !replaced[i] {
			group.keep(k)
			continue
		}
		for name := range strings.FieldsSeq(group.names) {
			delete(k.env, knownOptions().byName[name].echo)
		}
	}
	for _, s := range flags {
		if err := k.applyEdit(s); err != nil {
			return false, err
		}
	}
	k.giveWay(flags)
	k.settleConflicts()
	return resized, nil
}

func (k *keeper) applyEdit(s *setting) error {
	switch {
	case s.option.name == "array":
		return k.throttle(s)
	case s.option.arity == needsValue && strings.TrimSpace(s.value) == "":
		return nil
	}
	return k.apply(s)
}

func (k *keeper) throttle(s *setting) error {
	had := k.Spec.Array
	if had == nil {
		return s.refusef("the job is not an array, and cannot become one: submit it again")
	}
	indexes, most, _ := strings.Cut(strings.TrimSpace(s.value), "%")
	asked, err := parseArray(cmp.Or(indexes, "0") + "%" + most)
	switch {
	case err != nil:
		return s.blame(err)
	case indexes != "" && !reflect.DeepEqual(asked.Tasks, had.Tasks):
		return s.refusef("an array keeps its indexes: write %%4 to let 4 tasks run at once, or cancel those that you do not want")
	}
	k.array = choice[*cluster.ArraySpec]{&cluster.ArraySpec{Tasks: had.Tasks, MaxRunning: asked.MaxRunning, PartOf: had.PartOf}, s}
	return nil
}

// giveWay drops what the job had where it only contradicts a flag.
func (k *keeper) giveWay(flags []*setting) {
	kept := func(name string) bool { return findSetting(name, flags) == nil }
	lostDeadline := !k.Spec.Deadline.IsZero() && !k.deadline.given() && k.timeMin.value == cluster.Minute // which setWindow gave it
	if kept("time-min") && (lostDeadline || k.timeLimit.given() && k.timeMin.value > k.timeLimit.value) {
		k.timeMin = choice[cluster.Span]{}
	}
	if kept("partition") && !kept("reservation") && k.reservation.value != "" {
		k.partitions = choice[[]string]{}
	}
}

// optionEnv is the job's SLURM_* variables after the edit. Those that count resources change only with the resources.
func (k *keeper) optionEnv(resolved []string, resized bool) []string {
	if resized {
		maps.DeleteFunc(k.env, func(name, _ string) bool {
			return slices.ContainsFunc([]string{"SLURM_NPROCS", "SLURM_CPUS_PER_", "SLURM_MEM_PER_"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
				slices.Contains([]string{"SLURM_NTASKS", "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_GPU"}, name)
		})
	}
	for name, value := range variablesOf(resolved) {
		if _, echoed := k.echoed[name]; resized || echoed {
			k.env[name] = value
		}
	}
	var pairs []string
	for name, value := range k.env {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}
