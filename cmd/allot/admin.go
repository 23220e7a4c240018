package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/cluster/site"
	"allot/cmd/allot/client"
	"allot/handlers/api/wire"
)

func adminCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "admin",
		Short: "Change the site, drain nodes, make credentials and backups",
		// Without this, cobra would answer a misspelt command with the help and status 0.
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			return fmt.Errorf("there is no command `allot admin %s`: see `allot admin --help`", printable(args[0]))
		},
	}
	command.AddCommand(accessCommands()...)
	command.AddCommand(applyCommand(), exportCommand(), joinTokenCommand(), drainCommand(), resumeCommand(), nodeTokenCommand(), adminSlurmCommand())
	command.AddCommand(upkeepCommands()...)
	return command
}

func credentialCommand(use, short string, issue func(context.Context, *client.Client, string) (string, error)) *cobra.Command {
	return &cobra.Command{
		Use:                   use,
		Short:                 short,
		Args:                  takes(cobra.ExactArgs(1)),
		DisableFlagsInUseLine: true,
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			secret, err := issue(ctx, api, args[0])
			if err != nil {
				return err
			}
			return out.line(secret)
		}),
	}
}

func applyCommand() *cobra.Command {
	var dryRun, asJSON bool
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Merge a site file (- is standard input) into the site, all or nothing",
		Args:  takes(cobra.ExactArgs(1)),
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, args []string) error {
			applied, err := applySiteFile(ctx, api, args[0], dryRun, out)
			if err != nil {
				return err
			}
			if asJSON {
				return out.json(applied)
			}
			return printChanges(applied, out)
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes without making them")
	jsonFlag(command, &asJSON)
	return command
}

func applySiteFile(ctx context.Context, api *client.Client, path string, dryRun bool, out console) (wire.Applied, error) {
	if path == "-" {
		path = ""
	}
	name := cmp.Or(path, standardInput)
	text, err := readInput(ctx, path, site.MaxFileBytes, out)
	switch {
	case err != nil:
		return wire.Applied{}, err
	case len(text) > site.MaxFileBytes:
		return wire.Applied{}, fmt.Errorf("%s is too large: a site file has at most %d MiB", name, site.MaxFileBytes>>20)
	case strings.TrimSpace(text) == "":
		return wire.Applied{}, fmt.Errorf("%s is empty: `allot admin export` shows what a site file holds", name)
	}
	applied, err := api.ApplySite(ctx, text, dryRun)
	if problem, ok := errors.AsType[*wire.Problem](err); ok && problem.Status == http.StatusUnprocessableEntity {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return applied, err
}

func printChanges(applied wire.Applied, out console) error {
	for _, change := range applied.Changes {
		if err := out.line(change); err != nil {
			return err
		}
	}
	switch count := cluster.Count(len(applied.Changes), "change"); {
	case len(applied.Changes) == 0:
		out.notef("no changes: the site already matches the file")
	case applied.DryRun:
		out.notef("%s would be made; this was a dry run", count)
	default:
		out.notef("made %s", count)
	}
	return nil
}

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "export",
		Short:                 "Print the site as a site file",
		Args:                  takes(cobra.NoArgs),
		DisableFlagsInUseLine: true,
		RunE: callsServer(func(ctx context.Context, api *client.Client, out console, _ []string) error {
			text, err := api.ExportSite(ctx)
			if err == nil {
				_, err = io.WriteString(out.stdout, text)
			}
			return err
		}),
	}
}
