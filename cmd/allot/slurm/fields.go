package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// field is something that a command can say of each of its rows.
type field[Row any] struct {
	name    string // as --Format and sacct's --format take it; empty if it has a letter alone
	alias   string
	letters string // as in "%i"
	title   string // the default is name
	width   int    // in a ruled table; negative is flush left
	text    func(Row) string
	// rank sorts by a number, where the text would sort wrongly.
	rank   func(Row) int64
	traits trait
}

// trait is something about a field that its command must know.
type trait uint

const (
	uncut        trait = 1 << iota // it overflows its width, since part of it would mislead
	optional                       // scontrol leaves it out when it is empty
	needsDetails                   // the server must be asked for more
	needsCluster
	summed      // sinfo adds it up over a row's nodes, which may differ in it
	ranged      // likewise, unless --exact is given
	ofPartition // sinfo keeps partitions apart to show it
)

// number makes a field of a count.
func number[Row any, N ~int | ~int64](f field[Row], count func(Row) N) field[Row] {
	f.rank = func(row Row) int64 { return int64(count(row)) }
	f.text = func(row Row) string { return strconv.FormatInt(int64(count(row)), 10) }
	return f
}

func always[Row any](text string) func(Row) string { return func(Row) string { return text } }

// fields is all that a command can say of its rows.
type fields[Row any] []field[Row]

func (fs fields[Row]) lettered(letter byte) (field[Row], error) {
	if i := slices.IndexFunc(fs, func(f field[Row]) bool { return strings.IndexByte(f.letters, letter) >= 0 }); i >= 0 {
		return fs[i], nil
	}
	return field[Row]{}, fmt.Errorf("allot does not support the field %%%c: see --help", letter)
}

// named ignores letter case. With abbreviated, the first field whose name begins so will do.
func (fs fields[Row]) named(name string, abbreviated bool) (field[Row], bool) {
	i := slices.IndexFunc(fs, func(f field[Row]) bool { return strings.EqualFold(f.name, name) || strings.EqualFold(f.alias, name) })
	if i < 0 && abbreviated {
		i = slices.IndexFunc(fs, func(f field[Row]) bool { return strings.HasPrefix(strings.ToLower(f.name), strings.ToLower(name)) })
	}
	if i < 0 || name == "" {
		return field[Row]{}, false
	}
	return fs[i], true
}

// spellings lists each field as a user would write it: "%i JobArrayID".
func (fs fields[Row]) spellings() (all [][]string) {
	for _, f := range fs {
		var ways []string
		for _, letter := range f.letters {
			ways = append(ways, "%"+string(letter))
		}
		all = append(all, slices.DeleteFunc(append(ways, f.name, f.alias), func(way string) bool { return way == "" }))
	}
	return all
}

func (fs fields[Row]) help() string {
	const columns, columnWidth = 3, 26
	var help strings.Builder
	help.WriteString("\nFields:\n")
	for row := range slices.Chunk(fs.spellings(), columns) {
		var line strings.Builder
		for _, ways := range row {
			fmt.Fprintf(&line, "%-*s ", columnWidth, strings.Join(ways, " "))
		}
		help.WriteString("  " + strings.TrimRight(line.String(), " ") + "\n")
	}
	return help.String()
}

// sorter reads --sort, such as "P,-t", into a function that puts rows in that order and keeps ties in theirs.
func (fs fields[Row]) sorter(list string) (func([]Row), error) {
	if err := checkLength(list); err != nil {
		return nil, err
	}
	var keys []func(a, b Row) int
	sign := 1
	for _, c := range []byte(list) {
		switch c {
		case ',', ' ', '+', '#':
		case '-':
			sign = -1
		default:
			f, err := fs.lettered(c)
			if err != nil {
				return nil, err
			}
			keys, sign = append(keys, f.order(sign)), 1
		}
	}
	return func(rows []Row) {
		slices.SortStableFunc(rows, func(a, b Row) (order int) {
			for i := 0; order == 0 && i < len(keys); i++ {
				order = keys[i](a, b)
			}
			return order
		})
	}, nil
}

func (f field[Row]) order(sign int) func(a, b Row) int {
	if f.rank != nil {
		return func(a, b Row) int { return sign * cmp.Compare(f.rank(a), f.rank(b)) }
	}
	return func(a, b Row) int { return sign * strings.Compare(f.text(a), f.text(b)) }
}
