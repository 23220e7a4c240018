package wire

import "allot/cluster"

// UnknownJob is what a node ran that a restored database has no record of.
type UnknownJob struct {
	Job      cluster.JobID    `json:"job" doc:"The id that the job knows itself by, or 0 if its node does not say."`
	User     cluster.UserName `json:"user"`
	Node     cluster.NodeName `json:"node"`
	FoundAt  Time             `json:"found_at" format:"date-time"`
	EndedAt  *Time            `json:"ended_at" format:"date-time" nullable:"true"`
	ExitCode *int             `json:"exit_code"`
}

// UnknownJobs is those that run, and those that ended in the last 30 days.
type UnknownJobs struct {
	Jobs []UnknownJob `json:"jobs"`
}

// MetricsTokenRequest asks for a scraper's token.
type MetricsTokenRequest struct {
	Name string `json:"name,omitempty" doc:"What it is for."`
}
