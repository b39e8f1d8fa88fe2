package access

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}

// local keeps web pages from reaching a service that has no tokens, whether
// by a cross-origin request or by pointing their own host name at this machine.
func local(r *http.Request) error {
	if !IsLoopback(r.Host) {
		return errors.New("without tokens, the Host header must be localhost or a loopback address")
	}
	return SameOrigin(r)
}

// SameOrigin refuses a request that another site's page made, unless it only follows a link.
func SameOrigin(r *http.Request) error {
	foreign := false
	if site := r.Header["Sec-Fetch-Site"]; len(site) > 0 {
		followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate"
		foreign = site[0] != "same-origin" && site[0] != "none" && !followsLink
	} else if origin := r.Header["Origin"]; len(origin) > 0 {
		_, host, _ := strings.Cut(origin[0], "://")
		foreign = host != r.Host
	}
	if foreign {
		return errors.New("cross-origin browser requests are refused")
	}
	return nil
}
