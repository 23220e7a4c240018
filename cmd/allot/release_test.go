package main

import (
	"reflect"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"allot/cmd/allot/compat"
)

func addCommandFacts(facts *compat.Facts, command *cobra.Command) {
	path := command.CommandPath()
	facts.Add(path)
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if facts.Add(path, "--"+flag.Name, flag.Value.Type()); flag.Shorthand != "" {
			facts.Add(path, "-"+flag.Shorthand, "is", "--"+flag.Name)
		}
	})
	for _, child := range command.Commands() {
		addCommandFacts(facts, child)
	}
}

func TestReleasesCommandsAndSettingsStay(t *testing.T) {
	var commands, settings compat.Facts
	addCommandFacts(&commands, rootCommand())
	settings.AddShape("allot.toml", reflect.TypeFor[serverConfig](), "toml", func(reflect.Type) []string { return nil })
	compat.ForEachRelease(t, func(t *testing.T, r compat.Release) {
		r.Hold(t, "commands.txt", commands)
		r.Hold(t, "settings.txt", settings)
	})
}
