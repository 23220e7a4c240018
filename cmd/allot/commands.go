package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/queue/sbatch"
)

// The exit statuses of a command that was interrupted or ran out of time, as a shell and timeout(1) give them.
const (
	exitInterrupted exitCode = 130
	exitTimedOut    exitCode = 124
)

// clientCommands returns the commands that call a server's API.
func clientCommands() []*cobra.Command {
	return []*cobra.Command{
		submitCommand(), dsubCommand(), checkCommand(), queueCommand(), showCommand(), nodesCommand(), logsCommand(), waitCommand(),
		cancelCommand(), holdCommand(), releaseCommand(), extendCommand(), adminCommand(), loginCommand(), logoutCommand(),
		resubmitCommand(), rerunCommand(), templatesCommand(),
		jupyterCommand(),
		editCommand(), requeueCommand(), moreTimeCommand(), labCommand(),
		importCommand(), reportCommand(),
		shellCommand(), srunCommand(), sallocCommand(),
	}
}

// action is the body of a command.
type action func(ctx context.Context, out console, args []string) error

// serverAction is the body of a command that needs a server.
type serverAction func(ctx context.Context, api *client.Client, out console, args []string) error

func runs(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := do(command.Context(), console{command.OutOrStdout(), command.ErrOrStderr()}, args)
		if _, silent := errors.AsType[exitCode](err); silent || err == nil {
			return err
		}
		if err == context.Canceled { //nolint:errorlint // once wrapped, it has something to say
			return exitInterrupted
		}
		if listed, ok := errors.AsType[mistakesError](err); ok {
			return listed // its lines are printable already
		}
		return errors.New(printable(err.Error())) // a message can quote another user's text
	}
}

func callsServer(do serverAction) func(*cobra.Command, []string) error {
	return runs(func(ctx context.Context, out console, args []string) error {
		api, err := client.Find()
		if err != nil {
			return err
		}
		return do(ctx, api, out, args)
	})
}

// takes checks the number of arguments, and shows the command's form if it is wrong.
func takes(count cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if count(command, args) != nil {
			return fmt.Errorf("write it as `%s`", command.UseLine())
		}
		return nil
	}
}

func jsonFlag(command *cobra.Command, asJSON *bool) {
	command.Flags().BoolVar(asJSON, "json", false, "print one JSON value")
}

const (
	// maxTasksInRange bounds "12_[1-3]", since each task gets a record of its own.
	maxTasksInRange = 10_000
	// maxNamedJobs bounds what all of a command's ids and ranges come to.
	maxNamedJobs = 100_000
)

// parseJobRefs reads ids and ranges of tasks with spaces or commas between them, and drops repeats.
func parseJobRefs(args []string) ([]cluster.JobRef, error) {
	var refs []cluster.JobRef
	seen, count := map[cluster.JobRef]bool{}, 0
	for _, rest := range args {
		for more := true; more; more = rest != "" {
			var text string
			text, rest = cutJobRef(rest)
			named, err := expandJobRef(text)
			if err != nil {
				return nil, err
			}
			if count += len(named); count > maxNamedJobs {
				return nil, cluster.Errorf(cluster.KindTooLarge, "a command names at most %d jobs and tasks: name fewer, or whole arrays", maxNamedJobs)
			}
			for _, ref := range named {
				if !seen[ref] {
					seen[ref], refs = true, append(refs, ref)
				}
			}
		}
	}
	return refs, nil
}

// cutJobRef splits a list at its first comma outside brackets.
func cutJobRef(list string) (first, rest string) {
	inBrackets := false
	for i, c := range list {
		if inBrackets = c == '[' || inBrackets && c != ']'; c == ',' && !inBrackets {
			return list[:i], list[i+1:]
		}
	}
	return list, ""
}

func expandJobRef(text string) (refs []cluster.JobRef, err error) {
	id, indexes, isRange := strings.Cut(strings.TrimSpace(text), "_[")
	ref, err := cluster.ParseJobRef(id)
	if !isRange || err != nil {
		return []cluster.JobRef{ref}, err
	}
	indexes, closed := strings.CutSuffix(indexes, "]")
	tasks, err := sbatch.ParseTasks(indexes)
	switch {
	case err != nil:
		return nil, err
	case !closed || tasks == nil || ref.Task != cluster.NoTask:
		return nil, cluster.Invalidf("%q is not a range of tasks: write it like 12_[1-3,7]", text)
	case tasks.Len() > maxTasksInRange:
		return nil, cluster.Invalidf("%q names over %d tasks: name fewer, or the whole array as %s", text, maxTasksInRange, ref)
	}
	for ref.Task = range tasks.All {
		refs = append(refs, ref)
	}
	return refs, nil
}
