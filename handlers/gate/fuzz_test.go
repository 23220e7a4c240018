package gate

import (
	"net/netip"
	"strings"
	"testing"

	"allot/cluster/fuzztest"
)

func FuzzForwardedFor(f *testing.F) {
	proxies, err := ParseProxies([]string{"10.0.0.0/8"})
	if err != nil {
		f.Fatal(err)
	}
	proxy, visitor := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("192.0.2.7")
	fuzztest.Text(f, func(t *testing.T, header string) {
		if got := proxies.client(proxy, header+", "+visitor.String()); got != visitor {
			t.Errorf("a visitor who sends %.200q is taken for %s", header, got)
		}
		if !proxies.client(proxy, header).IsValid() {
			t.Errorf("%.200q names nobody", header)
		}
		if listed, err := ParseProxies(strings.Fields(header)); err == nil && len(listed) != len(strings.Fields(header)) {
			t.Errorf("%.200q gives the proxies %v", header, listed)
		}
	}, "10.1.2.3, ", "[2001:db8::1]:443, unknown", "::ffff:10.0.0.0/104")
}
