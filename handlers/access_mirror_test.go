package handlers

import (
	"context"
	"io"
	"testing"
	"time"

	"allot/cluster"
	"allot/store"
)

var _ = addArea(area{access: map[who]string{
	overseers: `GET /slurm; GET /api/slurm`,
	techstaff: `
		POST /slurm/plan; POST /slurm/apply; POST /slurm/trust; POST /slurm/adopt; POST /slurm/adopt/decline
		POST /api/slurm/plan; POST /api/slurm/apply; POST /api/slurm/trust; POST /api/slurm/adopt; POST /api/slurm/adopt/decline`,
}, populate: func(_ *testing.T, c *campus) { c.config.Portal.SetMirror(absentSlurm{}) }})

// absentSlurm gives a campus the Slurm page, which a site that schedules its own jobs lacks.
type absentSlurm struct{}

var errNoSlurm = cluster.Conflictf("Slurm does not answer")

func (absentSlurm) State() cluster.MirrorState { return cluster.MirrorState{} }

func (absentSlurm) Wake() {}

func (absentSlurm) Compare(context.Context) (cluster.MirrorState, error) {
	return cluster.MirrorState{}, errNoSlurm
}

func (absentSlurm) Apply(context.Context, string, cluster.UserName) ([]cluster.MirrorChange, error) {
	return nil, errNoSlurm
}

func (absentSlurm) Adopt(context.Context, func(func(*store.Tx, *cluster.Site) (cluster.Adoption, error)) error) error {
	return errNoSlurm
}

func (absentSlurm) History(context.Context, time.Time) (io.ReadCloser, error) { return nil, errNoSlurm }
