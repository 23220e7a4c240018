package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"allot/agent"
	"allot/agent/machine"
	"allot/cluster"
	"allot/store"
)

// packagedAgentDir is where the systemd unit keeps a node's data.
const packagedAgentDir = "/var/lib/allot-agent"

func doctorCommand() *cobra.Command {
	var configFile string
	var asJSON bool
	var node agentFlags
	command := &cobra.Command{
		Use:   "doctor [--config FILE | the agent's flags]",
		Short: "Check a server's settings, or this machine as a node, and say what to mend",
		Long: "Check a server's settings, or this machine as a node, and say what to mend.\n\n" +
			"Run it as the account that runs the server or the agent, which may be running.\nIt changes nothing, and exits with 1 if something does not work.",
		Example: "  allot doctor --config /etc/allot/allot.toml\n  allot doctor --server https://allot.example.org --data " + packagedAgentDir,
		Args:    takes(cobra.NoArgs),
		RunE: runs(func(ctx context.Context, out console, _ []string) error {
			var found cluster.Findings
			if configFile != "" {
				found = examineServer(ctx, configFile)
			} else {
				found = examineNode(ctx, node)
			}
			err := printFindings(found, asJSON, out)
			if err == nil && slices.ContainsFunc(found, func(f cluster.Finding) bool { return f.Severity == cluster.SeverityProblem }) {
				return exitCode(1)
			}
			return err
		}),
	}
	command.Flags().StringVar(&configFile, "config", "", "check the server that runs with this settings `file`")
	jsonFlag(command, &asJSON)
	node.register(command)
	command.MarkFlagsMutuallyExclusive("config", "server")
	command.MarkFlagsMutuallyExclusive("config", "data")
	return command
}

func printFindings(found cluster.Findings, asJSON bool, out console) error {
	if asJSON {
		return out.json(found)
	}
	var text strings.Builder
	for _, f := range found {
		fmt.Fprintf(&text, "%-8s %-11s %s\n", f.Severity, f.Subject, printable(f.Text))
		if f.Advice != "" {
			fmt.Fprintf(&text, "%20s → %s\n", "", printable(f.Advice))
		}
	}
	_, err := fmt.Fprint(out.stdout, text.String())
	return err
}

func examineNode(ctx context.Context, flags agentFlags) (found cluster.Findings) {
	config, err := flags.config()
	if err != nil {
		found.Fail("flags", err.Error(), "Mend that, and run this again.")
		return found
	}
	found = agent.Examine(ctx, withDataDir(config))
	if config.DataDir != "" {
		examineFolder(&found, "data", config.DataDir)
	}
	if config.ScratchDir != "" {
		examineFolder(&found, "scratch", config.ScratchDir)
	}
	return found
}

func withDataDir(config agent.Config) agent.Config {
	config.DataDir = cmp.Or(config.DataDir, packagedAgentDir)
	return config
}

func examineFolder(found *cluster.Findings, subject, dir string) {
	const scarce = cluster.GiB
	existing := machine.NearestFolder(dir)
	disk, err := store.DiskOf(existing)
	free := cluster.Size(disk.Free >> 20)
	switch err = cmp.Or(err, unix.Access(existing+"/.", unix.W_OK)); {
	case err != nil:
		found.Fail(subject, fmt.Sprintf("This account cannot write in %s: %v.", existing, err), "Run this as the service's account, or give that account the folder.")
	case disk.Networked:
		found.Fail(subject, dir+" is on a network file system, where locks cannot be relied on.", "Choose a folder on a local disk.")
	case free < scarce:
		found.Warn(subject, fmt.Sprintf("The disk of %s has only %s free.", dir, free), "Make room on it.")
	default:
		found.OK(subject, "%s has %s free.", dir, free/cluster.GiB*cluster.GiB)
	}
}
