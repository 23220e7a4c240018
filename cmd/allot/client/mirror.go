package client

import (
	"context"

	"allot/cluster"
	"allot/handlers/api/wire"
)

// SlurmPolicy returns how Slurm differed from the policy when they were last compared.
func (c *Client) SlurmPolicy(ctx context.Context) (wire.SlurmPolicy, error) {
	return get[wire.SlurmPolicy](ctx, c, "/slurm", nil)
}

// PlanSlurm compares them now.
func (c *Client) PlanSlurm(ctx context.Context) (wire.SlurmPolicy, error) {
	return post[wire.SlurmPolicy](ctx, c, "/slurm/plan", struct{}{})
}

// ApplySlurm applies a plan.
func (c *Client) ApplySlurm(ctx context.Context, plan string) (wire.SlurmApplied, error) {
	return post[wire.SlurmApplied](ctx, c, "/slurm/apply", wire.SlurmPlan{Plan: plan})
}

// TrustSlurm chooses how far allot may change Slurm.
func (c *Client) TrustSlurm(ctx context.Context, trust string) (wire.SlurmPolicy, error) {
	return post[wire.SlurmPolicy](ctx, c, "/slurm/trust", wire.SlurmTrust{Trust: trust})
}

// AdoptSlurm takes Slurm's accounts into the site, and has the server begin to import its history.
func (c *Client) AdoptSlurm(ctx context.Context, historyDays int) (cluster.Adoption, error) {
	return post[cluster.Adoption](ctx, c, "/slurm/adopt", wire.SlurmAdopt{HistoryDays: historyDays})
}
