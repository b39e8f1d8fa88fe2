package access

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"
)

// preflightSeconds is the longest that Chromium keeps an answer.
const preflightSeconds = 7200

// newOrigins returns nil if no other site's pages are let in.
func newOrigins(flags []string) (*cors.Cors, error) {
	origins := list(flags)
	if len(origins) == 0 {
		return nil, nil
	}
	for i, text := range origins {
		u, err := url.Parse(foldName(strings.TrimSuffix(text, "/")))
		if err != nil || !isOrigin(u) {
			return nil, fmt.Errorf("--allow-origin: %.60q is not an origin such as https://shop.example.com, "+
				"or https://*.example.com", text)
		}
		// A browser leaves out the scheme's own port.
		ownPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		origins[i] = strings.TrimSuffix(u.String(), ownPort)
	}
	return cors.New(cors.Options{
		AllowedOrigins: origins,
		AllowedMethods: []string{http.MethodPost},
		AllowedHeaders: []string{"Authorization", "Content-Type", "Idempotency-Key", "X-Api-Key"},
		ExposedHeaders: []string{"Retry-After"},
		MaxAge:         preflightSeconds,
	}), nil
}

// isOrigin takes a star only for a whole subdomain: in *example.com it would let in another's domain.
func isOrigin(u *url.URL) bool {
	host := strings.TrimPrefix(u.Hostname(), "*.")
	return u.Scheme != "" && host != "" && !strings.Contains(host, "*") && u.String() == u.Scheme+"://"+u.Host
}

// AnswerPreflight tells a browser whether the page that asks may post to the route.
func (g *Gate) AnswerPreflight(w http.ResponseWriter, r *http.Request) error {
	if !g.allowsOriginOf(r) {
		return errOriginNotAllowed
	}
	g.origins.HandlerFunc(w, r)
	return nil
}

func (g *Gate) allowsOriginOf(r *http.Request) bool {
	return g.origins != nil && isForeign(r) && g.origins.OriginAllowed(r)
}

var (
	errOriginNotAllowed = errors.New("this page's origin is not one of the service's --allow-origin")
	errSecretInPage     = errors.New("anyone can read the token of a page, or one in an address, so it must have " +
		"the role browser; replace this one, which may have been seen")
)

// AdmitPage is Admit for the routes that a page may call. It lets an allowed origin read the answer. The token may be
// in the query, since a header would cost each page a preflight.
func (g *Gate) AdmitPage(w http.ResponseWriter, r *http.Request) (Caller, error) {
	isAllowed := g.allowsOriginOf(r)
	if isAllowed {
		g.origins.HandlerFunc(w, r)
	}
	if isAllowed && g.Open() && IsLoopback(r.Host) {
		return Caller{Name: "a page", Role: Browser}, nil
	}
	caller, err := g.Admit(r)
	isPublic := isAllowed
	if r.URL.RawQuery != "" && !g.Open() && r.URL.Query().Has("token") {
		caller, err, isPublic = g.Identify(r.URL.Query().Get("token")), nil, true
	}
	switch {
	case err != nil || caller.Role == "":
		return caller, err
	case isPublic && caller.Role != Browser:
		return caller, errSecretInPage
	case caller.Role == Browser && isForeign(r) && !isAllowed:
		return caller, errOriginNotAllowed
	}
	return caller, nil
}
