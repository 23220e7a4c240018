package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
	"allot/portal"
)

func adminSlurmCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "slurm",
		Short: "Carry the site's policy into the Slurm that runs its jobs",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			return fmt.Errorf("there is no command `allot admin slurm %s`: see `allot admin slurm --help`", printable(args[0]))
		},
	}
	command.AddCommand(slurmPlanCommand(), slurmApplyCommand(), slurmTrustCommand(), slurmIncludeCommand(), slurmAdoptCommand())
	return command
}

func slurmPlanCommand() *cobra.Command {
	var asCommands, asJSON bool
	command := &cobra.Command{
		Use:   "plan",
		Short: "Show how Slurm differs from the policy, and change nothing",
		Args:  takes(cobra.NoArgs),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, _ []string) error {
			policy, err := api.PlanSlurm(ctx)
			switch {
			case err != nil:
				return err
			case asJSON:
				return out.json(policy)
			}
			err = printMirrorChanges(out, policy.Changes, asCommands)
			explainPlan(out, policy)
			return err
		}),
	}
	command.Flags().BoolVar(&asCommands, "commands", false, "print the commands that would be run")
	jsonFlag(command, &asJSON)
	return command
}

func printMirrorChanges(out console, changes []cluster.MirrorChange, asCommands bool) error {
	for _, change := range changes {
		lines := change.Commands
		if !asCommands {
			lines = mirrorChangeLines(change)
		}
		for _, line := range lines {
			if err := out.line(printable(line)); err != nil {
				return err
			}
		}
	}
	return nil
}

func mirrorChangeLines(change cluster.MirrorChange) []string {
	lines := []string{string(change.Action) + " " + change.String()}
	if change.Drift {
		lines[0] += " (drift)"
	}
	for _, value := range change.Values {
		lines = append(lines, "    "+value.String())
	}
	if change.Failure != "" {
		lines = append(lines, "    "+change.Failure)
	}
	return lines
}

func explainPlan(out console, policy wire.SlurmPolicy) {
	for _, note := range policy.Notes {
		out.notef("%s", note)
	}
	if policy.Adoptable.Any() {
		out.notef("`allot admin slurm adopt` would take over %s", policy.Adoptable.Words())
	}
	if len(policy.Include.Missing) > 0 {
		out.notef("the include file is not in force: see `allot admin slurm include`")
	}
	switch count := cluster.Count(len(policy.Changes), "change"); {
	case len(policy.Changes) == 0:
		out.notef("no changes: Slurm matches the policy")
	case policy.Trust == cluster.TrustObserve:
		out.notef("%s. To make them: `allot admin slurm trust propose`, then `allot admin slurm apply %s`", count, policy.Plan)
	default:
		out.notef("%s. To make them: `allot admin slurm apply %s`", count, policy.Plan)
	}
}

func slurmApplyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "apply PLAN",
		Short: "Make the changes that plan showed, unless the difference has changed",
		Args:  takes(cobra.ExactArgs(1)),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			applied, err := api.ApplySlurm(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				err = out.json(applied)
			} else {
				err = printMirrorChanges(out, applied.Left, false)
			}
			out.notef("made %s", cluster.Count(len(applied.Done), "change"))
			if _, failed := (cluster.MirrorState{Changes: applied.Left}).Count(); failed > 0 {
				return fmt.Errorf("%s failed", cluster.Count(failed, "change"))
			}
			if len(applied.Left) > 0 {
				out.notef("that allows %s: see `allot admin slurm plan`", cluster.Count(len(applied.Left), "further change"))
			}
			return err
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func slurmTrustCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "trust [observe|propose|automatic]",
		Short:                 "Print or choose how far allot may change Slurm",
		Args:                  takes(cobra.MaximumNArgs(1)),
		ValidArgs:             []string{string(cluster.TrustObserve), string(cluster.TrustPropose), string(cluster.TrustAutomatic)},
		DisableFlagsInUseLine: true,
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			policy, err := api.SlurmPolicy(ctx)
			if err == nil && len(args) == 1 {
				policy, err = api.TrustSlurm(ctx, args[0])
			}
			if err != nil {
				return err
			}
			_, meaning := policy.Trust.Explained()
			out.notef("%s", meaning)
			return out.line(policy.Trust)
		}),
	}
}

func slurmIncludeCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "include",
		Short:                 "Print the file for slurm.conf to include, and say whether it is in force",
		Args:                  takes(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, _ []string) error {
			policy, err := api.PlanSlurm(ctx)
			if err != nil {
				return err
			}
			for _, value := range policy.Include.Missing {
				out.notef("not in force: %s", value)
			}
			if len(policy.Include.Missing) == 0 {
				out.notef("Slurm has all of this in force")
			}
			_, err = io.WriteString(out.stdout, policy.Include.Text)
			return err
		}),
	}
}

func slurmAdoptCommand() *cobra.Command {
	var days int
	command := &cobra.Command{
		Use:   "adopt",
		Short: "Take Slurm's accounts, users, QOS and history into the site",
		Args:  takes(cobra.NoArgs),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, _ []string) error {
			adopted, err := api.AdoptSlurm(ctx, days)
			if err != nil {
				return err
			}
			if out.notef("adopted %s; nothing in Slurm has changed", adopted.Words()); len(adopted.Skipped) > 0 {
				out.notef("left out because of their names: %s", cluster.Some(adopted.Skipped))
			}
			for days > 0 {
				policy, err := api.SlurmPolicy(ctx)
				if err == nil && !policy.History.Running {
					out.notef("%s", policy.History.Outcome)
					break
				}
				if err = cmp.Or(err, client.Pause(ctx, time.Second/2)); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	command.Flags().IntVar(&days, "history-days", portal.DefaultHistoryDays, "import the jobs that ended in this many `days`; 0 imports none")
	return command
}
