// Package access decides who may call what.
package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Level is how far a caller reaches. Each includes the ones below it.
type Level int

// The levels.
const (
	Nobody Level = iota
	SDK
	Admin
)

// Caller is who sent a request.
type Caller struct {
	Level Level
	// Name says which token it was, by its place among the flags, and never gives it away.
	Name string
}

// Tokens holds digests, so that comparing takes the same time whatever is guessed.
type Tokens struct {
	digests [][sha256.Size]byte
	callers []Caller
}

// NewTokens takes the values of the two flags, each of which may list several tokens with commas.
func NewTokens(admin, sdk []string) (*Tokens, error) {
	t := new(Tokens)
	add := func(values []string, level Level, kind string) (count int) {
		for _, token := range list(values) {
			count++
			t.digests, t.callers = append(t.digests, sha256.Sum256([]byte(token))), append(t.callers, Caller{level, fmt.Sprintf("%s token %d", kind, count)})
		}
		return count
	}
	if admins := add(admin, Admin, "admin"); add(sdk, SDK, "SDK") > 0 && admins == 0 {
		return nil, errors.New("--sdk-token needs --admin-token too, or nothing could manage experiments")
	}
	for i, digest := range t.digests {
		if t.callers[slices.Index(t.digests, digest)].Level != t.callers[i].Level {
			return nil, errors.New("the same token is given as --admin-token and as --sdk-token")
		}
	}
	return t, nil
}

func list(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// FirstToken lets a client take the same flag as the service.
func FirstToken(values []string) string { return append(list(values), "")[0] }

// Open reports whether there are no tokens, so that anyone on this machine is an admin.
func (t *Tokens) Open() bool { return len(t.digests) == 0 }

// Identify returns the caller that a token belongs to.
func (t *Tokens) Identify(token string) (caller Caller) {
	digest := sha256.Sum256([]byte(token))
	for i := range t.digests {
		if subtle.ConstantTimeCompare(digest[:], t.digests[i][:]) == 1 {
			caller = t.callers[i]
		}
	}
	return caller
}

// Presented returns the token in a request's headers. OFREP providers may use X-API-Key.
func Presented(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return r.Header.Get("X-Api-Key")
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}

// Local keeps web pages from reaching a service that has no tokens, whether
// by a cross-origin request or by pointing their own host name at this machine.
func Local(r *http.Request) error {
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

// Signs returns an author for history, given the name that the caller claims.
func (c Caller) Signs(claimed string) string {
	switch {
	case claimed == "":
		return cmp.Or(c.Name, "local")
	case c.Name == "":
		return claimed
	}
	return claimed + " (" + c.Name + ")"
}
