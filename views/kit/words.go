package kit

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"allot/cluster"
)

// Unknown stands for a reading that a device did not give.
const Unknown = "unknown"

// Sentence turns a refusal's message into a sentence. A name such as "h01" at its start keeps its case.
func Sentence(message string) string {
	if message == "" {
		return ""
	}
	first, _, _ := strings.Cut(message, " ")
	if first != "" && first != "allot" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" {
		message = Capital(message)
	}
	if strings.HasSuffix(message, ".") || strings.HasSuffix(message, "?") {
		return message
	}
	return message + "."
}

// Number writes a count with commas between thousands.
func Number(n int) string { return cluster.GroupThousands(strconv.Itoa(n)) }

// Count writes a number with its noun: "1 job", "1,200 jobs".
func Count(n int, noun string) string { return Number(n) + " " + noun + If(n != 1, "s") }

// Capital starts our own words, which are not empty, with a capital letter.
func Capital(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

// RoleWords names a person's role on the site.
func RoleWords(user cluster.User) string {
	switch {
	case user.IsTechstaff():
		return "Techstaff"
	case user.IsAuditor():
		return "Auditor"
	}
	return "Member"
}

// Today returns the date of the visit in the site's zone.
func Today(ctx context.Context) cluster.Date {
	frame := FrameOf(ctx)
	return cluster.DateOf(frame.Now, frame.Site.Zone)
}

// Amount writes a quantity to at most two decimals.
func Amount(x float64) string { return strconv.FormatFloat(math.Round(100*x)/100, 'f', -1, 64) }

// Bytes writes the size of a file.
func Bytes(n int64) string {
	switch {
	case n < 1<<10:
		return cluster.Count(int(n), "byte")
	case n < 1<<20:
		return fmt.Sprintf("%.0f KiB", float64(n)/(1<<10))
	case n < 1<<30:
		return strconv.FormatFloat(math.Round(10*float64(n)/(1<<20))/10, 'f', -1, 64) + " MiB"
	}
	return cluster.Size(n >> 20).String()
}

// Duration writes a length of time in its two largest units.
func Duration(d time.Duration) string {
	if d > 0 && d < time.Second {
		return "under 1s"
	}
	return cluster.SpanOf(d).Rough().String()
}

// Dotted joins the facts that are not empty.
func Dotted(facts ...string) string {
	var kept []string
	for _, fact := range facts {
		if fact != "" {
			kept = append(kept, fact)
		}
	}
	return strings.Join(kept, " · ")
}

// If returns the text if the condition holds, and otherwise nothing.
func If(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Percent returns how much of a whole a part is, from 0 to 100. Anything above nothing is at least 1.
func Percent[T ~int | ~int64](part, whole T) int {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return int(min(max(100*part/whole, 1), 100))
}

// Style sets one CSS property to a number, with a unit or none.
func Style(property string, value int, unit string) templ.SafeCSS {
	return templ.SafeCSS(property + ":" + strconv.Itoa(value) + unit)
}

func machineTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// The browser writes a running duration itself. Leaving it out of a live part keeps the part from changing every second.
func runningDuration(ctx context.Context, since time.Time) string {
	return If(!capturing(ctx), cluster.SpanOf(FrameOf(ctx).Now.Sub(since)).Rough().String())
}
