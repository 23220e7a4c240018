// Command allot runs a shared GPU cluster: it is the server, the node agent and the command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // a site's zone must not depend on the host's files

	"github.com/spf13/cobra"

	"allot/agent"
)

// version is set by the Makefile.
var version = "dev"

// exitCode is an error that ends the program with that status and prints nothing.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	agent.Reexec()
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once

	args := argumentsOf(os.Args)
	root := rootFor(args)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, painterFor(os.Stderr).paint(alarming, "allot:"), err)
		return 1
	}
	return 0
}

// rootFor spares the commands that scripts run by the thousand from building all the others.
func rootFor(args []string) *cobra.Command {
	often := map[string]func() *cobra.Command{"sbatch": sbatchCommand, "submit": submitCommand}
	if len(args) == 0 || often[args[0]] == nil {
		return rootCommand()
	}
	root := bareRoot()
	root.AddCommand(often[args[0]]())
	addExamples(root, examples())
	showSwitchesPlainly(root)
	root.CompletionOptions.DisableDefaultCmd = true
	return root
}

func bareRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "allot",
		Short:         "Run a shared GPU cluster from the browser",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(command *cobra.Command, _ []string) {
			if command.Name() == cobra.ShellCompRequestCmd {
				teachCompletion(command.Root())
			}
		},
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, command.CommandPath())
	})
	return root
}

func rootCommand() *cobra.Command {
	root := bareRoot()
	root.AddCommand(withLogFlags(upCommand()), withLogFlags(demoCommand()), withLogFlags(serveCommand()), withLogFlags(agentCommand()), doctorCommand(), simulateCommand())
	root.AddCommand(clientCommands()...)
	root.AddCommand(slurmCommands()...)
	organise(root)
	root.AddCommand(handoverCommand())
	return root
}
