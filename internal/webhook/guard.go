package webhook

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"github.com/orbit-tasks/orbit"
)

// Guard keeps webhooks out of the node's own networks, apart from those that it lists.
type Guard []netip.Prefix

// ParseGuard reads the networks that the operator allows, each an address or a CIDR range.
func ParseGuard(allowed []string) (guard Guard, err error) {
	for _, text := range allowed {
		prefix, err := netip.ParsePrefix(text)
		if address, notOne := netip.ParseAddr(text); notOne == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--webhook-allow: %q must be an address or a range, like 10.1.0.0/16", text)
		}
		guard = append(guard, prefix)
	}
	return guard, nil
}

// special lists what is not the public internet, beyond what netip knows: "this network", carrier
// NAT (where one cloud keeps its metadata), reserved ranges, and IPv6 ranges that embed an IPv4 address.
var special = func() (prefixes []netip.Prefix) {
	for text := range strings.FieldsSeq("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 ::/96 64:ff9b::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10") {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return prefixes
}()

func (g Guard) permit(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
	if slices.ContainsFunc(g, holds) || address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(special, holds) {
		return nil
	}
	return fmt.Errorf("%s is a loopback, private or link-local address; the operator can allow it with --webhook-allow", address)
}

// Check refuses at once a URL whose host is plainly out of bounds. Names are judged when they are dialled.
func (g Guard) Check(target string) error {
	parsed, err := url.Parse(target)
	if err == nil {
		host := parsed.Hostname()
		if strings.EqualFold(host, "localhost") {
			host = "127.0.0.1"
		}
		if address, notOne := netip.ParseAddr(host); notOne == nil {
			err = g.permit(address)
		}
	}
	if err != nil {
		return orbit.CodeInvalid.Errorf("webhook.url: %v", err)
	}
	return nil
}

// dialer judges each address after it is resolved and before it is connected, so no DNS answer gets past it.
func (g Guard) dialer() *net.Dialer {
	return &net.Dialer{ControlContext: func(_ context.Context, _, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.permit(target.Addr())
	}}
}
