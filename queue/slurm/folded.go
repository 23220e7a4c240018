package slurm

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"allot/cluster"
)

// Releases after 22.05 fold all of an array's waiting tasks into one line, with commas between their reasons.
// That hides whose a hold is, so such an array is listed again with a line for each task.

var (
	idCell     = slices.Index(listedFields, "JobID")
	arrayCell  = slices.Index(listedFields, "ArrayJobID")
	tasksCell  = slices.Index(listedFields, "ArrayTaskID")
	reasonCell = slices.Index(listedFields, "Reason")
)

// unfoldHolds replaces the lines of arrays that are held in part, by what listTasks says of those arrays.
func unfoldHolds(output, delimiter string, listTasks func(arrays []string) (string, error)) (string, error) {
	throttles := map[string]string{} // by array, since a task's own line lacks it
	err := eachRecord(output, delimiter, len(listedFields), func(_ string, cells []string) error {
		if reason := cells[reasonCell]; strings.Contains(reason, ",") && namesHold(reason) && strings.ContainsAny(cells[tasksCell], ",-") {
			_, throttles[cells[arrayCell]], _ = strings.Cut(cells[tasksCell], "%")
		}
		return nil
	})
	if err != nil || len(throttles) == 0 {
		return output, nil //nolint:nilerr // linesOf reports it
	}
	tasks, err := listTasks(slices.Sorted(maps.Keys(throttles)))
	if err != nil {
		return "", err
	}
	var unfolded, own strings.Builder
	_ = eachRecord(output, delimiter, len(listedFields), func(record string, cells []string) error { // it has been read once
		if _, replaced := throttles[cells[arrayCell]]; !replaced {
			unfolded.WriteString(record + "\n")
		}
		return nil
	})
	// The tasks that have no record of their own in Slurm bear the array's id, and go back on one line.
	shared, indexes := map[string][]string{}, map[string][]cluster.TaskIndex{}
	err = eachRecord(tasks, delimiter, len(listedFields), func(record string, cells []string) error {
		array := cells[arrayCell]
		if index, err := strconv.Atoi(cells[tasksCell]); err != nil || cells[idCell] != array {
			own.WriteString(record + "\n")
		} else if indexes[array] = append(indexes[array], cluster.TaskIndex(index)); shared[array] == nil {
			shared[array] = slices.Clone(cells)
		}
		return nil
	})
	for _, array := range slices.Sorted(maps.Keys(shared)) {
		shared[array][tasksCell] = strings.TrimSuffix(cluster.TaskSetOf(indexes[array]).String()+"%"+throttles[array], "%")
		unfolded.WriteString(strings.Join(shared[array], delimiter) + delimiter + "\n")
	}
	return unfolded.String() + own.String(), err // an array is best first met by its own line
}
