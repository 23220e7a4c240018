package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	longFormatWidth = 20
	maxWidth        = 4096
	maxFormatBytes  = 4096
)

func checkLength(format string) error {
	if len(format) > maxFormatBytes {
		return fmt.Errorf("a format has at most %d bytes", maxFormatBytes)
	}
	return nil
}

// column is a field with its place on the line.
type column[Row any] struct {
	field[Row]
	size   int // 0 is as wide as its text
	right  bool
	suffix string
}

// layout is how rows become lines.
type layout[Row any] struct {
	prefix  string
	columns []column[Row]
	// ruled is sacct's manner: a line under the titles, and a plus sign where text is cut.
	ruled bool
}

func (l layout[Row]) has(t trait) bool {
	return slices.ContainsFunc(l.columns, func(c column[Row]) bool { return c.traits&t != 0 })
}

// cutSize reads the ".18" that begins ".18i".
func cutSize(text string) (size int, right bool, rest string, err error) {
	text, right = strings.CutPrefix(text, ".")
	rest = strings.TrimLeft(text, "0123456789")
	if size, err = strconv.Atoi(cmp.Or(text[:len(text)-len(rest)], "0")); err != nil || size > maxWidth {
		return 0, false, "", fmt.Errorf("a field is at most %d wide", maxWidth)
	}
	return size, right, rest, nil
}

// shortFormat reads --format as squeue and sinfo take it: "%.18i %j".
func (fs fields[Row]) shortFormat(format string) (l layout[Row], err error) {
	if err := checkLength(format); err != nil {
		return l, err
	}
	for rest := format; ; {
		literal, after, more := strings.Cut(rest, "%")
		if l.addLiteral(literal); !more {
			return l, nil
		}
		var c column[Row]
		if c.size, c.right, rest, err = cutSize(strings.TrimPrefix(after, "-")); err != nil {
			return l, err
		}
		switch {
		case rest == "" || rest == "all":
			return l, fmt.Errorf("allot does not support the field %%%s: see --help", after)
		case rest[0] == '%':
			l.addLiteral("%")
		default:
			if c.field, err = fs.lettered(rest[0]); err != nil {
				return l, err
			}
			l.columns = append(l.columns, c)
		}
		rest = rest[1:]
	}
}

func (l *layout[Row]) addLiteral(text string) {
	if n := len(l.columns); n > 0 {
		l.columns[n-1].suffix += text
	} else {
		l.prefix += text
	}
}

// longFormat reads --Format: "JobID,Name:.30,State:|".
func (fs fields[Row]) longFormat(format string) (l layout[Row], err error) {
	if err := checkLength(format); err != nil {
		return l, err
	}
	for item := range strings.FieldsFuncSeq(format, func(c rune) bool { return c == ',' }) {
		name, size, sized := strings.Cut(item, ":")
		f, known := fs.named(strings.TrimSpace(name), false)
		if !known {
			return l, fmt.Errorf("allot does not support the field %q: see --help", name)
		}
		c := column[Row]{field: f, size: longFormatWidth}
		if sized {
			if c.size, c.right, c.suffix, err = cutSize(size); err != nil {
				return l, err
			}
		}
		l.columns = append(l.columns, c)
	}
	return l, nil
}

// formats is the options by which squeue and sinfo are given a layout.
type formats struct {
	short, long string
	noHeader    bool
}

func (f *formats) declare(o *options) {
	o.StringVarP(&f.short, "format", "o", "", "the `FIELDS` by letter, like \"%.10i %j\"")
	o.StringVarP(&f.long, "Format", "O", "", "the `FIELDS` by name, like Partition,State:12")
	o.BoolVarP(&f.noHeader, "noheader", "h", false, "leave the titles out")
}

// chosen takes the first that is given of: the options, a layout that another option asks for, the variables, and the usual one.
func (fs fields[Row]) chosen(s *session, f formats, asked, usual string) (layout[Row], error) {
	if variable := strings.ToUpper(s.name) + "_FORMAT"; f.short == "" && f.long == "" && asked == "" {
		f.short, f.long = s.Getenv(variable), s.Getenv(variable+"2")
	}
	if f.short == "" && f.long != "" {
		return fs.longFormat(f.long)
	}
	return fs.shortFormat(cmp.Or(f.short, asked, usual))
}

// ruling is the options by which sacct and sshare are given a layout.
type ruling struct {
	format               names
	parsable, parsable2  bool
	delimiter            string
	noHeader, helpFormat bool
}

func (r *ruling) declare(o *options) {
	r.delimiter = "|"
	o.list(&r.format, "format", "o", "the fields, each with any width, like User,Account%30", "fields")
	o.BoolVarP(&r.parsable, "parsable", "p", false, "end each field with |")
	o.BoolVarP(&r.parsable2, "parsable2", "P", false, "put | between fields")
	o.BoolVarP(&r.noHeader, "noheader", "n", false, "leave the titles out")
	o.BoolVarP(&r.helpFormat, "helpformat", "e", false, "list the fields")
}

func (fs fields[Row]) ruledFormat(r ruling, usual string) (layout[Row], error) {
	l := layout[Row]{ruled: !r.parsable && !r.parsable2}
	if err := checkLength(r.format.String()); err != nil {
		return l, err
	}
	for item := range strings.FieldsFuncSeq(cmp.Or(r.format.String(), usual), func(c rune) bool { return c == ',' || c == ' ' }) {
		name, typed, sized := strings.Cut(item, "%")
		f, known := fs.named(name, true)
		if !known {
			return l, fmt.Errorf("Invalid field requested: %q is not one that allot supports: see --helpformat", name) //nolint:staticcheck // it begins as Slurm's does
		}
		if sized {
			var err error
			if f.width, err = strconv.Atoi(typed); err != nil || max(f.width, -f.width) > maxWidth {
				return l, fmt.Errorf("%q has no width from -%d to %[2]d after its %%", item, maxWidth)
			}
		}
		c := column[Row]{field: f, suffix: r.delimiter}
		if l.ruled {
			c.size, c.right, c.suffix = max(f.width, -f.width), f.width > 0, " "
		}
		l.columns = append(l.columns, c)
	}
	if n := len(l.columns); r.parsable2 && n > 0 {
		l.columns[n-1].suffix = ""
	}
	return l, nil
}

func (l layout[Row]) print(s *session, rows []Row, noHeader bool) {
	if !noHeader {
		l.line(s, func(c column[Row]) string { return c.fit(cmp.Or(c.title, c.name), "") })
	}
	cutMark := ""
	if l.ruled {
		if cutMark = "+"; !noHeader {
			l.line(s, func(c column[Row]) string { return strings.Repeat("-", c.size) })
		}
	}
	for _, row := range rows {
		l.line(s, func(c column[Row]) string {
			text := s.Printable(c.text(row))
			if c.traits&uncut != 0 && text != unlimited && text != "infinite" {
				c.size = max(c.size, len(text))
			}
			return c.fit(text, cutMark)
		})
	}
}

func (l layout[Row]) line(s *session, cell func(column[Row]) string) {
	parts := append(make([]string, 0, 1+2*len(l.columns)), l.prefix)
	for _, c := range l.columns {
		parts = append(parts, cell(c), c.suffix)
	}
	s.println(strings.Join(parts, ""))
}

func (c column[Row]) fit(text, cutMark string) string {
	switch spare := c.size - utf8.RuneCountInString(text); {
	case c.size == 0:
		return text
	case spare < 0:
		return string([]rune(text)[:c.size-len(cutMark)]) + cutMark
	case c.right:
		return strings.Repeat(" ", spare) + text
	default:
		return text + strings.Repeat(" ", spare)
	}
}

// printPairs writes a row as scontrol does: lines of Name=value, all but the first indented.
func printPairs[Row any](s *session, lines []fields[Row], row Row, oneLine bool) {
	var written []string
	for _, line := range lines {
		var pairs []string
		for _, f := range line {
			if text := f.text(row); text != "" || f.traits&optional == 0 {
				pairs = append(pairs, f.name+"="+s.Printable(text))
			}
		}
		if len(pairs) > 0 {
			written = append(written, strings.Join(pairs, " "))
		}
	}
	if oneLine {
		s.println(strings.Join(written, " "))
	} else {
		s.println(strings.Join(written, "\n   ") + "\n")
	}
}
