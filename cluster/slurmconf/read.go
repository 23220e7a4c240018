// Package slurmconf drafts a site file from Slurm's settings: slurm.conf, gres.conf and the file that `sacctmgr dump` writes.
package slurmconf

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"allot/cluster"
)

// The limits of one draft.
const (
	MaxFileBytes = 4 << 20
	MaxFiles     = 20
)

// File is one of Slurm's files, with the name that messages give it.
type File struct {
	Name string
	Body io.Reader
}

// record is one line's settings. Reading one takes it out, so what is left was not carried over.
type record struct {
	file string
	line int
	kind string // in lower case: the first key of a slurm.conf's line, or the title of a dump's
	name string // that key's value, or what follows the title
	keys map[string]setting
}

type setting struct{ key, value string }

func (r *record) set(key, value string) { r.keys[strings.ToLower(key)] = setting{key, value} }

func (r *record) take(keys ...string) (value string) {
	for _, key := range keys {
		if s, found := r.keys[strings.ToLower(key)]; found {
			value = s.value
			delete(r.keys, strings.ToLower(key))
		}
	}
	return value
}

// left names the keys that have not been taken. Their values stay out of a draft, since some are passwords.
func (r *record) left() (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(r.keys)) {
		keys = append(keys, r.keys[key].key)
	}
	return keys
}

func (r *record) faultf(format string, args ...any) error {
	return cluster.Invalidf("%s, line %d: %s", r.file, r.line, fmt.Sprintf(format, args...))
}

var (
	dumpLine    = cluster.Pattern(`(?i)^(Cluster|Parent|Account|User|QOS)\s+-\s*(.*)$`)
	includeLine = cluster.Pattern(`(?i)^Include\s+(\S.*)$`)
	confPair    = cluster.Pattern(`^(\w+)\s*=\s*("[^"]*"|\S*)\s*`)
	dumpKey     = cluster.Pattern(`^\s*([A-Za-z]\w*)\s*[+-]?=`)
	// dumpPiece is what stands before a colon. A dump does not escape the quote in 'Ada's lab'.
	dumpPiece = cluster.Pattern(`([^:'"]*(?:'.*?'|".*?"|[^:]*))\s*(?::|$)`)
	// openType ends before the colon of "gres/gpu:a100=2", which a dump does not quote.
	openType = cluster.Pattern(`(?i)gres/\w+$`)
)

func decoded(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

func linesOf(text []byte) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text)), "\n")
}

// Recognise reports whether the start of a file is that of one of Slurm's settings.
func Recognise(start io.Reader) bool {
	text, _ := io.ReadAll(decoded(start)) // it may end in half a character
	for _, line := range linesOf(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !strings.HasPrefix(line, "sep=") { // a spreadsheet's
			return dumpLine().MatchString(line) || includeLine().MatchString(line) || confPair().MatchString(line)
		}
	}
	return false
}

// settings is what all the files say.
type settings struct{ conf, dump []*record }

func (s *settings) read(file File) error {
	text, err := io.ReadAll(io.LimitReader(decoded(file.Body), MaxFileBytes+1))
	if err != nil {
		return err
	}
	if len(text) > MaxFileBytes {
		return cluster.Errorf(cluster.KindTooLarge, "%s is over %d MiB, which none of Slurm's settings is", file.Name, MaxFileBytes>>20)
	}
	lines, before := linesOf(text), len(s.conf)+len(s.dump)
	for i := 0; i < len(lines); i++ {
		r := &record{file: file.Name, line: i + 1, keys: map[string]setting{}}
		if title := dumpLine().FindStringSubmatch(strings.TrimSpace(lines[i])); title != nil {
			r.readDump(title[1], title[2])
			s.dump = append(s.dump, r)
			continue
		}
		var line strings.Builder
		for goesOn := true; goesOn && i < len(lines); i++ {
			var part string
			part, goesOn = strings.CutSuffix(strings.TrimRight(uncommented(lines[i]), " \t\x1a"), `\`)
			line.WriteString(part)
		}
		i--
		if err := r.readConf(strings.TrimSpace(line.String())); err != nil {
			return err
		}
		if r.kind != "" {
			s.conf = append(s.conf, r)
		}
	}
	if len(s.conf)+len(s.dump) == before {
		return cluster.Invalidf("%s has no settings", file.Name)
	}
	return nil
}

func uncommented(line string) string {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] != '\\') {
			return line[:i]
		}
	}
	return line
}

func (r *record) readConf(line string) error {
	if include := includeLine().FindStringSubmatch(line); include != nil {
		r.kind, r.name = "include", include[1]
		return nil
	}
	for line != "" {
		pair := confPair().FindStringSubmatch(line)
		if pair == nil {
			return r.faultf("this is neither Key=Value, as in slurm.conf, nor a line of `sacctmgr dump`")
		}
		value := strings.Trim(pair[2], `"`)
		if r.kind == "" {
			r.kind, r.name = strings.ToLower(pair[1]), value
		}
		r.set(pair[1], value)
		line = line[len(pair[0]):]
	}
	return nil
}

func (r *record) readDump(title, rest string) {
	unquote := func(text string) string { return strings.Trim(text, `'" `) }
	r.kind = strings.ToLower(title)
	previous := ""
	for i, match := range dumpPiece().FindAllStringSubmatch(rest, -1) {
		piece := match[1]
		switch key := dumpKey().FindStringSubmatch(piece); {
		case i == 0:
			r.name = unquote(piece)
		case key != nil && !openType().MatchString(previous):
			r.set(key[1], unquote(piece[len(key[0]):]))
		}
		previous = piece
	}
}
