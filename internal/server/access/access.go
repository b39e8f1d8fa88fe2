// Package access decides who may call what.
package access

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/rs/cors"
)

// Config is what the service's flags say of its callers.
type Config struct {
	// AdminTokens and SDKTokens may each list several in one value, with commas.
	AdminTokens, SDKTokens []string
	// Users is the path of the file of named users.
	Users string
	// TrustedHeader names a user, in a request that comes straight from one of the TrustedProxies.
	TrustedHeader  string
	TrustedProxies []string
	// TrustedRole, if set, is that of a name in the header that Users lacks.
	TrustedRole string
	// AllowOrigins are those of other sites whose pages may call as the role browser.
	AllowOrigins []string
	// BrowserRate is the requests and events a second that one address may send in that role; 0 for the default.
	BrowserRate int
	// BrowserProxies name that address in X-Forwarded-For.
	BrowserProxies []string
}

// digest is the SHA-256 of a token. How long a look-up by it takes tells nothing of the token.
type digest = [sha256.Size]byte

// Gate knows the service's callers. It is safe for concurrent use.
type Gate struct {
	Allowances *Allowances

	flagged map[digest]Caller
	// users, proxy and origins are nil without their flags.
	users   *usersFile
	proxy   *proxy
	origins *cors.Cors
}

// New checks the flags, and reads the file of users.
func New(c Config) (g *Gate, err error) {
	g = &Gate{flagged: map[digest]Caller{}}
	for i, token := range list(c.AdminTokens) {
		g.flagged[sha256.Sum256([]byte(token))] = Caller{Name: fmt.Sprint("admin token ", i+1), Role: Admin}
	}
	if len(list(c.SDKTokens)) > 0 && len(g.flagged) == 0 && c.Users == "" {
		return nil, errors.New("--sdk-token needs --admin-token or --users too, or nothing could manage experiments")
	}
	for i, token := range list(c.SDKTokens) {
		if g.Identify(token).Role == Admin {
			return nil, errors.New("the same token is given as --admin-token and as --sdk-token")
		}
		g.flagged[sha256.Sum256([]byte(token))] = Caller{Name: fmt.Sprint("SDK token ", i+1), Role: SDK}
	}
	if g.origins, err = newOrigins(c.AllowOrigins); err != nil {
		return nil, err
	}
	if g.Allowances, err = newAllowances(c); err != nil {
		return nil, err
	}
	if g.proxy, err = newProxy(c); err == nil && c.Users != "" {
		g.users = &usersFile{path: c.Users}
		err = g.users.reload()
	}
	return g, err
}

func list(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// FirstToken lets a client take the same flag as the service.
func FirstToken(values []string) string { return append(list(values), "")[0] }

// Open reports whether no callers were declared, so that anyone on this machine is an admin.
func (g *Gate) Open() bool { return len(g.flagged) == 0 && g.users == nil }

// HasUsers reports whether there is a file of them.
func (g *Gate) HasUsers() bool { return g.users != nil }

// Identify returns the caller that a token belongs to, or the zero one.
func (g *Gate) Identify(token string) Caller {
	sum := sha256.Sum256([]byte(token))
	if caller, found := g.flagged[sum]; found || g.users == nil || token == "" {
		return caller
	}
	return g.users.find(func(u *users) Caller { return u.byToken[sum] })
}

// Admit returns who sent a request, by its token or else by the proxy's word. The error says why a browser's request is refused.
func (g *Gate) Admit(r *http.Request) (Caller, error) {
	if g.Open() {
		return Caller{Role: Admin}, local(r)
	}
	caller := g.Identify(Presented(r))
	if caller.Role != "" || g.proxy == nil {
		return caller, nil
	}
	name := g.proxy.vouchesFor(r)
	if name == "" {
		return caller, nil
	}
	caller = g.users.find(func(u *users) Caller { return u.byName[foldName(name)] })
	// The proxy goes by a cookie of its own, which a browser also sends for another site's page.
	return cmp.Or(caller, Caller{Name: name, Role: g.proxy.role, Verified: true}), SameOrigin(r)
}

// Presented returns the token in a request's headers. OFREP providers may use X-API-Key.
func Presented(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return r.Header.Get("X-Api-Key")
}
