package cluster

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Money is a sum in cents.
type Money int64

// Dollar is the unit of Money.
const Dollar Money = 100

var (
	moneyDecoration = strings.NewReplacer("US$", "$", "USD", "$")
	groupMarks      = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'")
	// Whole units, plain or in groups of three, then perhaps a mark and one or two decimals.
	numberPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d{1,12}|[1-9]\d{0,2}(?:(?:,\d{3}){1,3}|(?:\.\d{3}){1,3}|(?: \d{3}){1,3}|(?:'\d{3}){1,3}))(?:([.,])(\d{1,2}))?$`)
	})
)

// ParseMoney reads "$115,000.50", "115000.5", "115 000", "115k" or "115.000,50" exactly.
// It asks about "115.000", which is 115 in one country and 115,000 in another.
func ParseMoney(text string) (Money, error) {
	number, inThousands := strings.CutSuffix(strings.Trim(moneyDecoration.Replace(strings.ToUpper(strings.TrimSpace(text))), "$ \u00a0\u202f"), "K")
	cents, asThousands, ok := parseHundredths(strings.TrimSpace(number))
	if inThousands {
		cents *= 1000
	}
	switch {
	case !ok || Money(cents) >= 1e12*Dollar: // only a k gives more digits than can be read back
		return 0, Invalidf("%q is not a sum in dollars: write it like 115,000 or 115000.50", text)
	case asThousands != "":
		return 0, Invalidf("the point in %q could mark thousands or cents: write %s if you mean thousands", text, asThousands)
	}
	return Money(cents), nil
}

// parseHundredths reads a number as any country writes it. If its one point could mark thousands, asThousands is that reading.
func parseHundredths(number string) (hundredths int64, asThousands string, ok bool) {
	parts := numberPattern().FindStringSubmatch(groupMarks.Replace(number))
	if parts == nil || parts[2] != "" && strings.Contains(parts[1], parts[2]) {
		return 0, "", false
	}
	whole, mark, decimals := parts[1], parts[2], parts[3]
	digits := strings.NewReplacer(",", "", ".", "", " ", "", "'", "").Replace(whole)
	if mark == "" && strings.Count(whole, ".") == 1 {
		return 0, digits, true
	}
	hundredths, err := strconv.ParseInt(digits+(decimals + "00")[:2], 10, 64)
	return hundredths, "", err == nil
}

// GroupThousands puts commas into a run of digits.
func GroupThousands(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// String writes "$115,000" or "$115,000.50".
func (m Money) String() string {
	if m < 0 {
		return "-" + (-m).String()
	}
	text := GroupThousands(strconv.FormatInt(int64(m/Dollar), 10))
	if cents := m % Dollar; cents != 0 {
		text += fmt.Sprintf(".%02d", int64(cents))
	}
	return "$" + text
}
