package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// section is a heading of the top help, with its commands in the order that people need them.
type section struct{ title, commands string }

func sections() []section {
	return []section{
		{"Run jobs:", "submit check templates resubmit rerun jupyter dsub"},
		{"Watch them:", "queue show logs wait shell lab nodes"},
		{"Change them:", "cancel hold release edit requeue more-time extend"},
		{"Slurm's commands:", "sbatch squeue scancel sinfo sacct srun salloc sshare scontrol"},
		{"Set yourself up:", "login logout completion help"},
		{"Run a site:", "demo up serve agent doctor admin import report simulate"},
	}
}

// organise groups the commands, and gives each its examples.
func organise(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	cobra.EnableCommandSorting = false
	unplaced := slices.Clone(root.Commands())
	root.RemoveCommand(unplaced...)
	for _, s := range sections() {
		for name := range strings.FieldsSeq(s.commands) {
			if i := slices.IndexFunc(unplaced, func(c *cobra.Command) bool { return c.Name() == name }); i >= 0 {
				if unplaced[i].GroupID = s.title; !root.ContainsGroup(s.title) {
					root.AddGroup(&cobra.Group{ID: s.title, Title: s.title})
				}
				root.AddCommand(unplaced[i])
				unplaced = slices.Delete(unplaced, i, i+1)
			}
		}
	}
	root.AddCommand(unplaced...)
	addExamples(root, examples())
	showSwitchesPlainly(root)
	mendFishScript(root)
}

// showSwitchesPlainly keeps "[=true|false]" out of the help. pflag adds that to a value which has the method IsBoolFlag.
func showSwitchesPlainly(root *cobra.Command) {
	usage := root.UsageFunc()
	root.SetUsageFunc(func(command *cobra.Command) error {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value = struct{ pflag.Value }{flag.Value}
			}
		})
		return usage(command)
	})
}

func addExamples(command *cobra.Command, byPath map[string]string) {
	command.Example = cmp.Or(command.Example, strings.ReplaceAll(strings.TrimPrefix(byPath[command.CommandPath()], "\n"), "\t\t\t", "  "))
	for _, child := range command.Commands() {
		addExamples(child, byPath)
	}
}
