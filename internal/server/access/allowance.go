package access

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	// DefaultBrowserRate leaves room for an office behind one address.
	DefaultBrowserRate = 100
	// burstSeconds is how much of its rate an address can save up.
	burstSeconds = 20
	// mostAddresses bounds memory. An address that is forgotten starts afresh.
	mostAddresses = 100_000
	// ipv6Network is what one subscriber gets, and can pick any address from.
	ipv6Network = 64
)

// Allowances limits the requests and events of the role browser, for each address. It is safe for concurrent use.
type Allowances struct {
	// Proxies are the ranges whose X-Forwarded-For gives the address.
	Proxies []string

	perSecond int
	byNetwork *lru.Cache[netip.Prefix, *rate.Limiter]
}

func newAllowances(c Config) (*Allowances, error) {
	if c.BrowserRate < 0 || c.BrowserRate > 1e6 {
		return nil, errors.New("--browser-rate must be from 1 to 1000000")
	}
	proxies, err := parseRanges(c.BrowserProxies)
	if err != nil {
		return nil, fmt.Errorf("--browser-proxy: %w", err)
	}
	a := &Allowances{perSecond: cmp.Or(c.BrowserRate, DefaultBrowserRate)}
	for _, proxy := range proxies {
		a.Proxies = append(a.Proxies, proxy.String())
	}
	a.byNetwork, err = lru.New[netip.Prefix, *rate.Limiter](mostAddresses)
	return a, err
}

// Allowance is what one address may still do.
type Allowance struct{ limiter *rate.Limiter }

// Of returns the allowance of an address.
func (a *Allowances) Of(address string) Allowance {
	parsed, _ := netip.ParseAddr(address) // those that are none share one allowance
	parsed = parsed.Unmap()
	network, _ := parsed.Prefix(min(parsed.BitLen(), ipv6Network))
	if limiter, found := a.byNetwork.Get(network); found {
		return Allowance{limiter}
	}
	fresh := rate.NewLimiter(rate.Limit(a.perSecond), burstSeconds*a.perSecond)
	raced, _, _ := a.byNetwork.PeekOrAdd(network, fresh)
	return Allowance{cmp.Or(raced, fresh)}
}

// TakeRequest reports whether there was room for one more.
func (a Allowance) TakeRequest(now time.Time) bool { return a.limiter.AllowN(now, 1) }

// ChargeEvents counts those that a request held. What the address lacks, it must wait for.
func (a Allowance) ChargeEvents(now time.Time, events int) {
	for ; events > 0; events -= a.limiter.Burst() {
		a.limiter.ReserveN(now, min(events, a.limiter.Burst()))
	}
}
