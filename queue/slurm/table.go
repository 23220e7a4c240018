package slurm

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"allot/cluster"
)

// newDelimiter returns one that no job's name can hold, since nobody knows it. Slurm escapes nothing, not even a line's end.
func newDelimiter() string { return "~" + rand.Text()[:8] }

// eachRecord reads output in which every one of some cells ends with the delimiter. The cells are used again for the next record.
func eachRecord(output, delimiter string, width int, read func(record string, cells []string) error) error {
	cells := make([]string, width)
	for output != "" {
		rest := output
		for i := range cells {
			var found bool
			if cells[i], rest, found = strings.Cut(rest, delimiter); !found {
				return fmt.Errorf("a record ends after %d of its %d fields: %.200q", i, width, output)
			}
		}
		record := output[:len(output)-len(rest)]
		if output = strings.TrimPrefix(rest, "\n"); len(output) == len(rest) && rest != "" {
			return fmt.Errorf("a record has over %d fields: %.200q", width, record)
		}
		if err := read(record, cells); err != nil {
			return err
		}
	}
	return nil
}

// formatOf writes fields for --Format of squeue and sinfo. A width of 0 neither pads nor cuts.
func formatOf(fields []string, delimiter string) string {
	return strings.Join(fields, ":0"+delimiter+",") + ":0" + delimiter
}

// text drops Slurm's spellings of nothing, and lets go of the output that the cell is part of.
func text(cell string) string {
	switch cell {
	case "(null)", "N/A", "n/a", "None assigned":
		return ""
	}
	return strings.Clone(cell)
}

// number is 0 for what is none.
func number(cell string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(cell))
	return n
}

// instant is zero for "Unknown", "None" and "N/A".
func instant(cell string) time.Time {
	seconds, err := strconv.ParseInt(cell, 10, 64)
	if err != nil || seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// exitCode reads "code:signal", or the status of wait(2) that squeue gives in 22.05.
func exitCode(cell string) int {
	const killed = 128
	codeText, signalText, paired := strings.Cut(cell, ":")
	code, signal := number(codeText), number(signalText)
	if !paired {
		code, signal = code>>8&0xff, code&0x7f
	}
	if signal > 0 {
		return killed + signal
	}
	return code
}

// holding is what a job asks for or has, on all its nodes.
type holding struct {
	nodes, cores, gpus int
	mem                cluster.Size
	gpuType            string // empty unless all are of one type
}

// holdingOf reads what Slurm calls TRES. That lists a typed GPU twice.
func holdingOf(cell string) (h holding) {
	typed, types := 0, 0
	for item := range strings.SplitSeq(cell, ",") {
		switch kind, amount, _ := strings.Cut(item, "="); kind {
		case "cpu":
			h.cores = number(amount)
		case "node":
			h.nodes = number(amount)
		case "gres/gpu":
			h.gpus = number(amount)
		case "mem":
			h.mem, _ = cluster.ParseSize(amount) // a cluster that does not count memory has none
		default:
			if gpuType, isTyped := strings.CutPrefix(kind, "gres/gpu:"); isTyped {
				typed, types, h.gpuType = typed+number(amount), types+1, text(gpuType)
			}
		}
	}
	if h.gpus = max(h.gpus, typed); types > 1 || typed < h.gpus {
		h.gpuType = ""
	}
	return h
}

// mostIndexes is the largest MaxArraySize that Slurm takes.
const mostIndexes = 4_000_001

// indexesOf reads "1-3,7,10-20:5", whose ranges rise. It is nil for anything else.
func indexesOf(list string) (set cluster.TaskSet) {
	for part := range strings.SplitSeq(list, ",") {
		part, stepText, _ := strings.Cut(part, ":")
		firstText, lastText, _ := strings.Cut(part, "-")
		first, err := strconv.Atoi(firstText)
		last, step := max(first, number(lastText)), max(1, number(stepText))
		if err != nil || last >= mostIndexes || step >= mostIndexes || len(set) > 0 && first <= int(set[len(set)-1].Last) {
			return nil
		}
		set = append(set, cluster.TaskRange{First: cluster.TaskIndex(first), Last: cluster.TaskIndex(last - (last-first)%step), Step: cluster.TaskIndex(step)})
	}
	return set
}

var condition = cluster.Pattern(`(singleton)|(after(?:any|ok|notok|corr)?):(\d+(?:_\d+)?)`)

// dependencyOf reads what a job still waits for: "afterok:12(unfulfilled),afterany:13_*(unfulfilled)".
func dependencyOf(cell string) (dependency cluster.Dependency) {
	if cell == "" {
		return dependency
	}
	for _, match := range condition().FindAllStringSubmatch(cell, -1) {
		on, _ := cluster.ParseJobRef(match[3]) // singleton has none
		dependency.Conditions = append(dependency.Conditions, cluster.Condition{Kind: cluster.DependencyKind(match[1] + match[2]), On: on})
	}
	dependency.AnyOf = strings.Contains(cell, "?")
	return dependency
}
