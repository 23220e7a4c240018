package slurmtest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Include puts allot's include file in force, as its header asks of techstaff.
func (c *Cluster) Include(text string) {
	c.t.Helper()
	include := filepath.Join(filepath.Dir(c.Runner.Conf), "allot.conf")
	conf, err := os.ReadFile(c.Runner.Conf)
	if err != nil {
		c.t.Fatal(err)
	}
	lines := slices.DeleteFunc(strings.Split(string(conf), "\n"), func(line string) bool {
		key, _, _ := strings.Cut(strings.ToLower(line), "=")
		return key != "partitionname" && strings.Contains(strings.ToLower(text), "\n"+key+"=") || strings.HasPrefix(line, "Include")
	})
	lines = slices.Insert(lines, slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "PartitionName") }), "Include "+include)
	if err := errors.Join(os.WriteFile(include, []byte(text+"\n"), 0o644), os.WriteFile(c.Runner.Conf, []byte(strings.Join(lines, "\n")), 0o644)); err != nil {
		c.t.Fatal(err)
	}
	c.Must("scontrol", "reconfigure")
}
