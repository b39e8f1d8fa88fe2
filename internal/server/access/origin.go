package access

import (
	"cmp"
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
	return foldName(host) == "localhost"
}

// local keeps web pages from reaching a service that has no tokens, whether
// by a cross-origin request or by pointing their own host name at this machine.
func local(r *http.Request) error {
	if !IsLoopback(r.Host) {
		return errors.New("without tokens, the Host header must be localhost or a loopback address")
	}
	return SameOrigin(r)
}

var (
	errCrossOrigin = errors.New("cross-origin browser requests are refused")
	errForeignLink = errors.New("another site cannot link to this, since it makes the service work; " +
		"paste the address into the address bar")
)

// SameOrigin refuses a request that another site's page made, unless it only follows a link.
func SameOrigin(r *http.Request) error {
	if isForeign(r) && !followsLink(r) {
		return errCrossOrigin
	}
	return nil
}

// NoForeignLink guards a GET that is costly. Another site's script can open a window on any address, as if by a link.
func NoForeignLink(r *http.Request) error {
	if isForeign(r) && followsLink(r) {
		return errForeignLink
	}
	return nil
}

// isForeign reports whether the browser says that a page of another origin made the request.
func isForeign(r *http.Request) bool {
	if site := r.Header["Sec-Fetch-Site"]; len(site) > 0 {
		return site[0] != "same-origin" && site[0] != "none"
	}
	if origin := r.Header["Origin"]; len(origin) > 0 {
		_, host, _ := strings.Cut(origin[0], "://")
		return host != r.Host
	}
	return false
}

// followsLink reports whether the answer will fill a window. A frame, an object or an embed navigates too, but unseen.
func followsLink(r *http.Request) bool {
	destination := cmp.Or(r.Header.Get("Sec-Fetch-Dest"), "document") // browsers sent the mode before they sent this
	return r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate" && destination == "document"
}
