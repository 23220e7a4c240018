package cluster_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"allot/cluster"
	"allot/cluster/fuzztest"
)

func FuzzHostList(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ExpandNodes, cluster.CompressNodes, "gpu-[01-04,9].rack2", "r[1-2]n[008-011] a,b", "n9,n10,n010", "n[1-20000]", "n[1]")
}

func FuzzSize(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseSize, cluster.Size.Exact, "512", "1.5T", " 64 GiB", "100k", "1024p")
}

func FuzzNodeMemory(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseNodeMemory, cluster.Size.Exact, "512", "1,024 GB", "1.5T")
}

func FuzzSpan(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseSpan, cluster.Span.String, "90s", "1d 2h3m", "1.5 Hours", "unlimited", "0")
}

func FuzzMoney(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseMoney, cluster.Money.String, "$115,000.50", "115 000", "115.000,5", "USD 115k", "999999999k")
}

func FuzzHours(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseHours, cluster.FormatHours, "200,000", "1500.5 hours", "999999999999.99")
}

func FuzzPercentage(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParsePercentage, cluster.Percentage.String, "33.33", "100 %", "0,5")
}

func FuzzQuantity(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseQuantity, strconv.Itoa, "4", "2 ×", "1,000")
}

func FuzzWatts(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseWatts, strconv.Itoa, "3200", "3,200 W", "3.2 kW")
}

func FuzzFigure(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		if figure, err := cluster.ParseFigure(text, 100); !fuzztest.Refused(t, err) && !(figure > 0 && figure <= 100) {
			t.Errorf("%q is %g", text, figure)
		}
	}, "19.49", "3/7", "0/0")
}

func FuzzDate(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseDate, cluster.Date.Words, "2027-03-31", "31.3.2027", "March 31, 2027", "3/31/2027", "20280229")
}

func FuzzGPUCounts(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseGPUCounts, cluster.GPUCounts.String, "h100-80gb:4", "A100, a100:2,l4,")
}

func FuzzJobRef(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseJobRef, cluster.JobRef.String, "12", " 012_3")
}

func FuzzLabels(f *testing.F) {
	parse := func(text string) ([]cluster.Label, error) {
		return cluster.ParseLabels(strings.Fields(strings.ReplaceAll(text, ",", " ")))
	}
	fuzztest.RoundTrip(f, parse, cluster.LabelWords, "batch=Run-7, a", "x=")
}

func FuzzTemplateRef(f *testing.F) {
	fuzztest.RoundTrip(f, cluster.ParseTemplateRef, func(ref cluster.TemplateRef) string { return fmt.Sprint(ref) }, "train", "site/Train")
}

func FuzzOutputPattern(f *testing.F) {
	names := cluster.OutputNames{Job: "12", ArrayJob: "10", Task: "2", Name: "%j", User: "ann", Node: "n1", Step: "batch", Rank: "0"}
	fuzztest.Text(f, func(t *testing.T, pattern string) {
		path := cluster.OutputPath("/"+pattern, "/w", names)
		if len(path) > 1+4*len(pattern) || !strings.ContainsAny(pattern, `%\`) && path != "/"+pattern {
			t.Errorf("%.200q becomes %.200q", pattern, path)
		}
		if escaped := "/" + strings.ReplaceAll(pattern, "%", "%%"); !strings.Contains(pattern, `\`) && cluster.OutputPath(escaped, "/w", names) != "/"+pattern {
			t.Errorf("%.200q does not stand for itself", escaped)
		}
	}, "slurm-%A_%4a.out", "%x-%999j%", `a\%j`)
}

func FuzzVouch(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		if vouch, is := cluster.ParseVouch(text); is {
			if again, _ := cluster.ParseVouch(vouch.Token()); again != vouch || vouch.UnixAccount == "" {
				t.Errorf("%.200q reads as %+v, and then as %+v", text, vouch, again)
			}
		}
	}, cluster.Vouch{NodeToken: "a.b", UnixAccount: "alice"}.Token(), "allot_vouch_.x")
}
