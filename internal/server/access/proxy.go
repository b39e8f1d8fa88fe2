package access

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"golang.org/x/net/http/httpguts"
)

// proxy signs people in, and names them in a header.
type proxy struct {
	header    string
	addresses []netip.Prefix
	// role is that of someone whom the file of users does not list. It may be empty.
	role Role
}

// newProxy returns nil if there is none.
func newProxy(c Config) (p *proxy, err error) {
	addresses := list(c.TrustedProxies)
	switch {
	case c.TrustedHeader+c.TrustedRole == "" && len(addresses) == 0:
		return nil, nil
	case c.TrustedHeader == "" || len(addresses) == 0 || c.Users == "":
		return nil, errors.New("single sign-on needs all of --trusted-header, --trusted-proxy and --users")
	case !httpguts.ValidHeaderFieldName(c.TrustedHeader):
		return nil, fmt.Errorf("--trusted-header: %.60q is not the name of a header, such as X-Forwarded-Email", c.TrustedHeader)
	}
	p = &proxy{header: c.TrustedHeader}
	if p.addresses, err = parseRanges(addresses); err != nil {
		return nil, fmt.Errorf("--trusted-proxy: %w", err)
	}
	if c.TrustedRole != "" {
		if p.role, err = ParseRole(c.TrustedRole); err != nil {
			return nil, fmt.Errorf("--trusted-role: %w", err)
		}
	}
	return p, nil
}

// parseRanges reads the values of a flag. An address is a range of one.
func parseRanges(flags []string) (ranges []netip.Prefix, err error) {
	for _, text := range list(flags) {
		prefix, err := netip.ParsePrefix(text)
		if one, notOne := netip.ParseAddr(text); notOne == nil {
			prefix, err = one.Prefix(one.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%.60q is not an address or a range such as 10.0.1.0/24", text)
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

// vouchesFor goes by the connection's own address, since anyone can write X-Forwarded-For. Of two names, one is the client's.
func (p *proxy) vouchesFor(r *http.Request) (name string) {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // no range contains the zero address
	trusted := slices.ContainsFunc(p.addresses, func(prefix netip.Prefix) bool { return prefix.Contains(peer.Addr().Unmap().WithZone("")) })
	if names := r.Header.Values(p.header); trusted && len(names) == 1 && checkName(names[0]) == nil {
		return names[0]
	}
	return ""
}
