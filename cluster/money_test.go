package cluster

import (
	"testing"

	"pgregory.net/rapid"
)

func TestParseMoney(t *testing.T) {
	reads(t, ParseMoney, 115_000_50, "$115,000.50", "115000.5", "115.000,50", "115 000,5", "115'000.50", "US$ 115,000.50")
	reads(t, ParseMoney, 115_000*Dollar, "115 000", "115\u00a0000", "115\u202f000 $", "115,000", "115000 usd", " $115000.00 ")
	reads(t, ParseMoney, 1_150_000*Dollar, "1.150.000", "1,150,000")
	reads(t, ParseMoney, 29, "0.29")
	refuses(t, ParseMoney, "write 115000 if you mean thousands", "115.000", "$115.000")
	refuses(t, ParseMoney, "is not a sum in dollars", "", "$", "-5", "115kk", "1000000000k", "€115,000", "1,15,000", "115,000,50", "115000.505",
		"1e5", "9999999999999", "100$50", "$100 $500")
}

func TestMoneyWords(t *testing.T) {
	for sum, want := range map[Money]string{0: "$0", 5: "$0.05", 999_00: "$999", 115_000_50: "$115,000.50", -1_000_000_00: "-$1,000,000"} {
		equal(t, sum.String(), want)
	}
}

func TestMoneyReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sum := Money(rapid.Int64Range(0, 1e14-1).Draw(t, "cents"))
		reads(t, ParseMoney, sum, sum.String())
	})
}

func TestASumInThousands(t *testing.T) {
	for text, want := range map[string]Money{"115k": 115_000 * Dollar, "$96.4 K": 96_400 * Dollar} {
		if got, err := ParseMoney(text); got != want {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
}
