package main

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manual is the text of the README and of each page in docs/, by its path in the repository.
type manual map[string]string

func readManual(t *testing.T) manual {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(repository, "docs/*.md"))
	if err != nil || len(names) == 0 {
		t.Fatalf("found no pages in docs/: %v", err)
	}
	pages := manual{}
	for _, name := range append(names, filepath.Join(repository, "README.md")) {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimPrefix(name, repository+"/")] = string(text)
	}
	return pages
}

func captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// callsOf returns the arguments of each call of a program in a page's indented blocks, or in its spans of code.
func callsOf(program, page string) (inBlocks, inSpans []string) {
	call := `^(?:\$ )?(?:sudo (?:-u \w+ )?)?(?:[A-Z_]+=\S* )*(?:bin/)?` + program + ` ([a-z].*)`
	for _, line := range captured(`(?m)^ {4,}(\S.*)`, strings.ReplaceAll(page, "\\\n", "")) {
		inBlocks = append(inBlocks, captured(call, line)...)
	}
	for _, span := range captured("`([^`\n]+)`", page) {
		inSpans = append(inSpans, captured(call, span)...)
	}
	return inBlocks, inSpans
}

// checkMention checks the names in a command that prose mentions, which may lack its arguments or have placeholders for them.
func checkMention(arguments string) error {
	arguments, _, _ = strings.Cut(arguments, " -- ")
	command, rest, err := rootCommand().Find(strings.Fields(arguments))
	if err != nil {
		return err
	}
	if len(rest) > 0 && command.HasSubCommands() && regexp.MustCompile(`^[a-z][a-z-]*$`).MatchString(rest[0]) {
		return fmt.Errorf("%s has no command %s", command.CommandPath(), rest[0])
	}
	for _, flag := range captured(`(?:^|[ \[])(--?[a-zA-Z][\w-]*)`, arguments) {
		if !hasFlag(command, flag) {
			return fmt.Errorf("%s has no flag %s", command.CommandPath(), flag)
		}
	}
	return nil
}

func hasFlag(command *cobra.Command, spelling string) (has bool) {
	if command.DisableFlagParsing { // it reads its own options, and its help lists them
		return slices.Contains(captured(`(--?[a-zA-Z][\w-]*)`, command.Use+" "+command.Long), spelling) ||
			parseOwnOptions(command.Name(), []string{spelling, "1", "job.sh"}) == nil
	}
	command.InitDefaultHelpFlag()
	match := func(flag *pflag.Flag) { has = has || spelling == "--"+flag.Name || spelling == "-"+flag.Shorthand }
	command.Flags().VisitAll(match)
	command.InheritedFlags().VisitAll(match)
	return has
}

func TestTheManualsCommandsExist(t *testing.T) {
	checked := 0
	for name, page := range readManual(t) {
		lines, mentions := callsOf("allot", page)
		if name == "docs/cli.md" { // its tables leave the program's name out
			for _, cell := range captured("(?m)^\\| (`[a-z].*?) \\| ", page) {
				mentions = append(mentions, captured("`([a-z][^`]*)`", cell)...)
			}
		}
		for _, line := range lines {
			if _, err := parseExample(wordsOf(t, "allot "+line)); err != nil {
				t.Errorf("%s: allot %s: %v", name, line, err)
			}
		}
		for _, mention := range mentions {
			if err := checkMention(mention); err != nil {
				t.Errorf("%s: allot %s: %v", name, mention, err)
			}
		}
		checked += len(lines)
	}
	if checked < 30 {
		t.Errorf("found only %d command lines in the manual", checked)
	}
}

func TestTheManualsMakeTargetsExist(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(repository, "Makefile"))
	if err != nil {
		t.Fatal(err)
	}
	targets := captured(`(?m)^([a-z-]+):`, string(makefile))
	for name, page := range readManual(t) {
		for _, call := range slices.Concat(callsOf("make", page)) {
			if target := strings.Fields(call)[0]; !slices.Contains(targets, target) {
				t.Errorf("%s: the Makefile has no target %s", name, target)
			}
		}
	}
}

// link leads to a file of the repository, and perhaps to a heading in it.
type link struct{ file, anchor string }

func (m manual) linksOf(name string) (links []link) {
	for _, target := range captured(`\]\(([^):\s]+)\)`, m[name]) {
		file, anchor, _ := strings.Cut(target, "#")
		if file == "" {
			file = path.Base(name)
		}
		links = append(links, link{path.Join(path.Dir(name), file), anchor})
	}
	return links
}

// follow fails unless a link's file exists and has its heading, by GitHub's rule for anchors.
func (m manual) follow(l link) error {
	if _, err := os.Stat(filepath.Join(repository, l.file)); err != nil || l.anchor == "" {
		return err
	}
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range captured(`(?m)^#+ (.*)`, m[l.file]) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == l.anchor {
			return nil
		}
	}
	return errors.New(l.file + " has no heading for #" + l.anchor)
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := readManual(t)
	for name := range pages {
		for _, l := range pages.linksOf(name) {
			if err := pages.follow(l); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestEveryPageIsOneLinkFromAReadersManual(t *testing.T) {
	pages := readManual(t)
	reached := map[string]bool{"README.md": true}
	for _, name := range []string{"README.md", "docs/researcher.md", "docs/investor.md", "docs/techstaff.md", "docs/contributor.md"} {
		if !reached[name] {
			t.Errorf("nothing leads to %s", name)
		}
		for _, l := range pages.linksOf(name) {
			reached[l.file] = true
		}
	}
	for name := range pages {
		if !reached[name] {
			t.Errorf("%s needs a place in the table that ends its reader's manual", name)
		}
	}
}

func TestAWrongManualIsFoundOut(t *testing.T) {
	lines, mentions := callsOf("allot", "Run `allot logs -f ID`.\n\n    $ sudo -u allot allot up \\\n--data d\n")
	if !slices.Equal(lines, []string{"up --data d"}) || !slices.Equal(mentions, []string{"logs -f ID"}) {
		t.Errorf("found the lines %q and the mentions %q", lines, mentions)
	}
	for _, mention := range []string{"logz ID", "logs [--nope] ID", "logs -Z", "admin nope", "submit --nope", "dsub --nope"} {
		if checkMention(mention) == nil {
			t.Errorf("allot %s passes", mention)
		}
	}
	pages := manual{"docs/cli.md": "# A job's `id`\n[1](#a-jobs-id) [2](#nope) [3](nope.md) [4](https://example.org)"}
	var resolved []bool
	for _, l := range pages.linksOf("docs/cli.md") {
		resolved = append(resolved, pages.follow(l) == nil)
	}
	if !slices.Equal(resolved, []bool{true, false, false}) {
		t.Errorf("the links resolve as %v", resolved)
	}
}
