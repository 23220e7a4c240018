package trace

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"allot/cluster"
)

// sacctTable is sacct's parsable output from its header row on. Sacct escapes nothing, so a cell can hold the delimiter or a line's end.
type sacctTable struct {
	in        *lines
	delimiter string
	header    string
	names     []string // in lower case, with letters and digits alone
	quoted    bool     // a spreadsheet or a data frame wrote it
	loose     []int    // the columns that can hold the delimiter
}

var (
	// typedColumns hold what people type, and listColumns hold commas.
	typedColumns = strings.Fields("jobname constraints submitline comment admincomment systemcomment workdir extra wckey stdout stderr stdin")
	listColumns  = strings.Fields("alloctres reqtres allocgres reqgres nodelist partition jobid flags")
	// telltaleColumns mark a header as sacct's.
	telltaleColumns = strings.Fields("jobid jobidraw jobname state submit elapsed elapsedraw alloccpus ncpus alloctres")

	betweenNames = cluster.Pattern(`[^\w "]+`)
	notInNames   = strings.NewReplacer(" ", "", "_", "", `"`, "")
)

// sacctTableAt takes the present line as a header, if it is one. The delimiter is whatever stands between the names.
func sacctTableAt(in *lines) (*sacctTable, bool) {
	between := betweenNames().FindAllString(in.text, -1)
	if len(between) == 0 {
		return nil, false
	}
	t := &sacctTable{in: in, header: in.text, delimiter: slices.MinFunc(between, func(a, b string) int { return len(a) - len(b) })}
	t.quoted = strings.Contains(in.text, `"`)
	t.names = strings.Split(strings.ToLower(notInNames.Replace(in.text)), t.delimiter)
	telltales := 0
	for i, name := range t.names {
		if slices.Contains(telltaleColumns, name) {
			telltales++
		}
		if slices.Contains(typedColumns, name) || t.delimiter == "," && slices.Contains(listColumns, name) {
			t.loose = append(t.loose, i)
		}
	}
	return t, telltales >= 2 && !strings.Contains(in.text, "sacct ") // the command, pasted above its output
}

// column finds the first of some columns that the table has.
func (t *sacctTable) column(names ...string) column {
	for _, name := range names {
		if at := slices.Index(t.names, strings.ToLower(name)); at >= 0 {
			return column{name, at}
		}
	}
	return column{names[0], -1}
}

func (t *sacctTable) split(text string) []string {
	cells := strings.Split(text, t.delimiter)
	asSacctWrote := t.delimiter == "|" && !t.quoted && len(cells) == len(t.names)
	if asSacctWrote || len(t.delimiter) > 1 || !strings.Contains(text, `"`) {
		return cells
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.TrimLeadingSpace = rune(t.delimiter[0]), t.delimiter != "\t"
	if unquoted, err := reader.Read(); err == nil && len(unquoted) == len(t.names) {
		return unquoted
	}
	return cells
}

// next returns the next row, which may have more cells than the header. It passes over empty ones, and the header's repeats in files that were joined.
func (t *sacctTable) next() (*row, error) {
	for {
		if err := t.in.advance(); err != nil {
			return nil, err
		}
		r := &row{line: t.in.number, cells: t.split(t.in.text)}
		if filled(r.cells) == 0 || strings.EqualFold(t.in.text, t.header) {
			continue
		}
		if err := t.mend(r); err != nil {
			return nil, err
		}
		if len(r.cells) < filled(t.names) {
			return nil, t.miscounted(r)
		}
		return r, nil
	}
}

// mend adds the next lines to a row that breaks off in a typed column, as a script given to --wrap makes it.
func (t *sacctTable) mend(r *row) error {
	for bytes := 0; len(r.cells) < filled(t.names) && slices.Contains(t.loose, len(r.cells)-1) && bytes < maxLineBytes; bytes += len(t.in.text) {
		if err := t.in.advance(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		more := t.split(t.in.text)
		if t.in.again = len(more) >= filled(t.names); t.in.again {
			return nil
		}
		r.cells[len(r.cells)-1] += " " + more[0]
		r.cells = append(r.cells, more[1:]...)
	}
	return nil
}

func (t *sacctTable) miscounted(r *row) error {
	return cluster.Invalidf("the row has %s, and the header has %d", cluster.Count(len(r.cells), "cell"), filled(t.names)).AtLine(r.line)
}

// maxReadings bounds the ways in which one row is tried.
const maxReadings = 500

// readings returns each way to give a row's surplus cells to the columns that can hold the delimiter, or none if there are too many.
func (t *sacctTable) readings(r *row) (all [][]string) {
	var share func(done, rest []string, loose []int)
	share = func(done, rest []string, loose []int) {
		surplus := len(done) + len(rest) - len(t.names)
		if surplus == 0 {
			all = append(all, slices.Concat(done, rest))
			return
		}
		if len(loose) == 0 {
			return
		}
		at, least := loose[0]-len(done), 0
		if len(loose) == 1 {
			least = surplus
		}
		for extra := surplus; extra >= least && len(all) <= maxReadings; extra-- {
			share(slices.Concat(done, rest[:at], []string{strings.Join(rest[at:at+extra+1], t.delimiter)}), rest[at+extra+1:], loose[1:])
		}
	}
	if share(nil, r.cells, t.loose); len(all) > maxReadings {
		return nil
	}
	return all
}
