package api

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"
)

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}

// localOnly keeps web pages from reaching a service that has no tokens, whether
// by a cross-origin request or by pointing their own host name at this machine.
func localOnly(c *gin.Context) error {
	if !IsLoopback(c.Request.Host) {
		return refuse(http.StatusForbidden, "", "without tokens, the Host header must be localhost or a loopback address")
	}
	return sameOrigin(c.Request)
}

func sameOrigin(r *http.Request) error {
	foreign := false
	if site := r.Header["Sec-Fetch-Site"]; len(site) > 0 {
		followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Mode") == "navigate"
		foreign = site[0] != "same-origin" && site[0] != "none" && !followsLink
	} else if origin := r.Header["Origin"]; len(origin) > 0 {
		_, host, _ := strings.Cut(origin[0], "://")
		foreign = host != r.Host
	}
	if foreign {
		return refuse(http.StatusForbidden, "", "cross-origin browser requests are refused")
	}
	return nil
}
