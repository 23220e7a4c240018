package wire

import (
	"allot/cluster"
	"allot/cluster/history"
)

// SlurmPolicy is Slurm compared with the site's policy.
type SlurmPolicy struct {
	cluster.MirrorState
	History SlurmHistory `json:"history,omitzero" doc:"The last adoption's import, since the server started."`
}

// SlurmHistory is how an adoption's import of history stands.
type SlurmHistory struct {
	Running bool             `json:"running"`
	Import  history.ImportID `json:"import,omitempty"`
	Outcome string           `json:"outcome,omitempty"`
}

// SlurmPlan names the difference to apply.
type SlurmPlan struct {
	Plan string `json:"plan" doc:"As it was given with the changes."`
}

// SlurmApplied is what an apply did.
type SlurmApplied struct {
	Done []cluster.MirrorChange `json:"done"`
	Left []cluster.MirrorChange `json:"left" doc:"What still differs. A change that Slurm refused has its failure."`
}

// SlurmTrust is a step of trust.
type SlurmTrust struct {
	Trust string `json:"trust" example:"propose" doc:"observe, propose or automatic."`
}

// SlurmAdopt asks for an adoption.
type SlurmAdopt struct {
	HistoryDays int `json:"history_days,omitempty" doc:"How far back to import ended jobs. 0 imports none."`
}
