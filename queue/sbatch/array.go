package sbatch

import (
	"cmp"
	"slices"
	"strings"

	"allot/cluster"
)

// maxArrayIndex is the most that Slurm can be set to allow. A site has its own, lower limit.
const maxArrayIndex = 4_000_000

// parseArray reads "1-3,7,10-20:5%2". Empty text is no array.
func parseArray(text string) (*cluster.ArraySpec, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	list, limit, _ := strings.Cut(strings.NewReplacer("[", "", "]", "").Replace(text), "%")
	maxRunning, ok := number(cmp.Or(limit, "0"), maxArrayIndex)
	if !ok {
		return nil, cluster.Invalidf("in %s, %% is followed by how many tasks may run at once", quote(text))
	}
	var ranges cluster.TaskSet
	for part := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
		r, err := parseTaskRange(part)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, r)
	}
	tasks, err := disjoint(ranges)
	return &cluster.ArraySpec{Tasks: tasks, MaxRunning: maxRunning}, err
}

func parseTaskRange(text string) (cluster.TaskRange, error) {
	span, stepText, hasStep := strings.Cut(text, ":")
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	if !hasStep {
		stepText = "1"
	}
	first, firstOK := number(from, maxArrayIndex)
	last, lastOK := number(to, maxArrayIndex)
	step, stepOK := number(stepText, maxArrayIndex)
	switch {
	case !firstOK || !lastOK || !stepOK || hasStep && !isRange:
		return cluster.TaskRange{}, cluster.Invalidf("%s is not an index up to %d or a range such as 0-9 or 0-20:5", quote(text), maxArrayIndex)
	case last < first:
		return cluster.TaskRange{}, cluster.Invalidf("the range %s runs backwards: write %d-%d", quote(text), last, first)
	case step == 0:
		return cluster.TaskRange{}, cluster.Invalidf("the step in %s must be at least 1", quote(text))
	}
	last -= (last - first) % step
	return cluster.TaskRange{First: cluster.TaskIndex(first), Last: cluster.TaskIndex(last), Step: cluster.TaskIndex(step)}, nil
}

const maxOverlapping = 250_000

// disjoint sorts ranges, and spells their indexes out only if some overlap.
func disjoint(ranges cluster.TaskSet) (cluster.TaskSet, error) {
	slices.SortFunc(ranges, func(a, b cluster.TaskRange) int { return cmp.Compare(a.First, b.First) })
	for i := 1; i < len(ranges); i++ {
		if ranges[i].First > ranges[i-1].Last {
			continue
		}
		if ranges.Len() > maxOverlapping {
			return nil, cluster.Errorf(cluster.KindTooLarge, "ranges that overlap may list at most %d indexes: give each index once", maxOverlapping)
		}
		return cluster.TaskSetOf(slices.Collect(ranges.All)), nil
	}
	return ranges, nil
}
