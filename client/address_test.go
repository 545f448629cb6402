package client

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestANameStandsForItsAddressesAndKeepsThemWhenLookupFails(t *testing.T) {
	f, err := newFinder("gateways.example:1, 192.0.2.9:2", nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ ips, want string }{
		{"192.0.2.1 2001:db8::1 ::ffff:192.0.2.2", "[gateways.example:1 (192.0.2.1:1) gateways.example:1 (192.0.2.2:1) 192.0.2.9:2] false"},
		{"2001:db8::1", "[gateways.example:1 ([2001:db8::1]:1) 192.0.2.9:2] false"},
		{"", "[gateways.example:1 ([2001:db8::1]:1) 192.0.2.9:2] true"},
	} {
		f.lookUpIPs = func(context.Context, string, string) (ips []netip.Addr, _ error) {
			if step.ips == "" {
				return nil, errors.New("DNS is down")
			}
			for ip := range strings.FieldsSeq(step.ips) {
				ips = append(ips, netip.MustParseAddr(ip))
			}
			return ips, nil
		}
		if targets, err := f.find(t.Context()); fmt.Sprint(targets, err != nil) != step.want {
			t.Errorf("%q gave %v and %v", step.ips, targets, err)
		}
	}
}
