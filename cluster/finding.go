package cluster

import "fmt"

// Severity is how much a Finding matters.
type Severity string

// The severities.
const (
	SeverityOK      Severity = "ok"
	SeverityWarning Severity = "warning"
	SeverityProblem Severity = "problem" // something does not work
)

// Finding is one result of examining a server or a node.
type Finding struct {
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"`
	Text     string   `json:"text"`
	Advice   string   `json:"advice,omitempty"` // what to do, unless all is well
}

// Findings gathers them.
type Findings []Finding

// OK notes that something is well.
func (f *Findings) OK(subject, format string, args ...any) {
	*f = append(*f, Finding{SeverityOK, subject, fmt.Sprintf(format, args...), ""})
}

// Warn notes something unwise.
func (f *Findings) Warn(subject, text, advice string) {
	*f = append(*f, Finding{SeverityWarning, subject, text, advice})
}

// Fail notes something that does not work.
func (f *Findings) Fail(subject, text, advice string) {
	*f = append(*f, Finding{SeverityProblem, subject, text, advice})
}
