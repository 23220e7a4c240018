package tool

import (
	"strconv"
	"strings"

	"allot/cluster"
)

// Span reads "[days-][hours:]minutes:seconds". Any word, such as UNLIMITED or Partition_Limit, is no limit.
func Span(cell string) cluster.Span {
	days, clock, dashed := strings.Cut(cell, "-")
	if !dashed {
		days, clock = "0", cell
	}
	var seconds cluster.Span
	for part := range strings.SplitSeq(clock, ":") {
		n, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return cluster.Unlimited
		}
		seconds = min(60*seconds+cluster.Span(n), cluster.Unlimited)
	}
	n, err := strconv.ParseUint(days, 10, 31)
	if err != nil {
		return cluster.Unlimited
	}
	return min(seconds+cluster.Span(n)*cluster.Day, cluster.Unlimited)
}

// InMinutes rounds a time limit up, as Slurm does.
func InMinutes(limit cluster.Span) cluster.Span {
	return min((limit+cluster.Minute-1)/cluster.Minute*cluster.Minute, cluster.Unlimited)
}

// Config reads what `scontrol show config` prints, by names in lower case.
func Config(text string) map[string]string {
	config := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, isPair := strings.Cut(line, "="); isPair {
			config[strings.ToLower(strings.TrimSpace(name))] = orUnset(strings.TrimSpace(value))
		}
	}
	return config
}

// Pairs reads one of scontrol's lines. The first of a key counts, since free text such as a comment comes last.
func Pairs[Key ~string](line string) map[Key]string {
	pairs := map[Key]string{}
	for word := range strings.FieldsSeq(line) {
		name, value, isPair := strings.Cut(word, "=")
		if _, seen := pairs[Key(name)]; isPair && !seen {
			pairs[Key(name)] = orUnset(value)
		}
	}
	return pairs
}

func orUnset(value string) string {
	if value == "(null)" || value == "N/A" || value == "UNLIMITED" {
		return ""
	}
	return value
}
