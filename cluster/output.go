package cluster

import (
	"path"
	"strconv"
	"strings"
)

// noArrayTask is what Slurm writes for %a in a job that is not an array's task.
const noArrayTask = "4294967294"

// maxPatternWidth is the most zero padding that Slurm applies.
const maxPatternWidth = 10

// OutputNames is what the % symbols of a file name pattern stand for.
type OutputNames struct {
	Job      string // %j
	ArrayJob string // %A
	Task     string // %a
	Name     string // %x
	User     string // %u
	Node     string // %N
	Step     string // %s
	Rank     string // %t
}

// OutputNamesOf returns the names for a job's script on a node.
func OutputNamesOf(job Job, node NodeName) OutputNames {
	names := OutputNames{
		Job: job.ID.Native().String(), ArrayJob: job.SubmissionID().Native().String(), Task: noArrayTask,
		Name: job.Spec.Name, User: string(job.User), Node: string(node), Step: "batch", Rank: "0",
	}
	if job.ArrayID != 0 {
		names.Task = strconv.Itoa(int(job.Task))
	}
	return names
}

// OutputPath expands a Slurm file name pattern, relative to workDir. An empty pattern stays empty.
func OutputPath(pattern, workDir string, names OutputNames) string {
	if pattern == "" {
		return ""
	}
	// The pattern decides this, so that a job named "/etc/x" cannot turn "%x.out" into an absolute path.
	if path.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") {
		return names.expand(pattern)
	}
	return strings.TrimSuffix(workDir, "/") + "/" + names.expand(pattern)
}

func (n OutputNames) expand(pattern string) string {
	if strings.Contains(pattern, `\`) { // in Slurm a backslash turns every symbol off
		return strings.ReplaceAll(pattern, `\`, "")
	}
	var out strings.Builder
	for {
		literal, rest, found := strings.Cut(pattern, "%")
		out.WriteString(literal)
		if !found {
			return out.String()
		}
		symbol := strings.TrimLeft(rest, "0123456789")
		value, numeric, known := n.lookup(symbol)
		if !known {
			out.WriteByte('%')
			pattern = rest
			continue
		}
		if width, _ := strconv.Atoi(rest[:len(rest)-len(symbol)]); numeric { // no digits is no padding
			out.WriteString(strings.Repeat("0", max(0, min(width, maxPatternWidth)-len(value))))
		}
		out.WriteString(value)
		pattern = symbol[1:]
	}
}

func (n OutputNames) lookup(symbol string) (value string, numeric, known bool) {
	if symbol == "" {
		return "", false, false
	}
	switch symbol[0] {
	case '%':
		return "%", false, true
	case 'x':
		return n.Name, false, true
	case 'u':
		return n.User, false, true
	case 'N':
		return n.Node, false, true
	case 'J':
		if value = n.Job; n.Step != "batch" {
			value += "." + n.Step
		}
	case 'j':
		value = n.Job
	case 'A':
		value = n.ArrayJob
	case 'a':
		value = n.Task
	case 's':
		value = n.Step
	case 't':
		value = n.Rank
	case 'n':
		value = "0"
	default:
		return "", false, false
	}
	return value, value != "" && value[0] >= '0' && value[0] <= '9', true
}
