package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// newRedisClient turns on context deadlines, which go-redis otherwise ignores.
func newRedisClient(address string) (redis.UniversalClient, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	scheme, kind, _ := strings.Cut(scheme, "+")
	address = scheme + "://" + rest
	switch kind {
	case "sentinel":
		o, err := redis.ParseFailoverURL(address)
		switch {
		case err != nil || o.MasterName == "":
			return nil, cmp.Or(err, errors.New("master_name is missing"))
		case o.RouteRandomly || o.RouteByLatency || o.ReplicaOnly:
			return nil, errReadsReplicas
		case o.TLSConfig != nil:
			o.Dialer = dialEither(o.TLSConfig)
		}
		o.ContextTimeoutEnabled = true
		return redis.NewFailoverClient(o), nil
	case "cluster":
		o, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		if u, _ := url.Parse(address); strings.Trim(u.Path, "/0") != "" {
			return nil, errors.New("a Cluster has only database 0; take the number out")
		}
		// A replica may lack what was just written.
		o.ContextTimeoutEnabled, o.RouteRandomly, o.RouteByLatency, o.ReadOnly = true, false, false, false
		// A silent master redirects nobody, so its successor is found only by asking. The default is a minute.
		o.ClusterStateReloadInterval = time.Second
		return redis.NewClusterClient(o), nil
	case "":
		if rest == "" {
			return nil, errors.New("it is not a URL")
		}
		o, err := redis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled = true
		return redis.NewClient(o), nil
	}
	return nil, fmt.Errorf("unknown kind %q", kind)
}

var errReadsReplicas = errors.New("route_randomly, route_by_latency and replica_only cannot be used, since every call must reach the master")

// dialEither takes a certificate for the host that it dials, or for the URL's. go-redis would hold the master to the first Sentinel's name.
func dialEither(ofURL *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	ofHost := ofURL.Clone()
	ofHost.ServerName = ""
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&tls.Dialer{Config: ofHost}).DialContext(ctx, network, address)
		if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
			return (&tls.Dialer{Config: ofURL}).DialContext(ctx, network, address)
		}
		return conn, err
	}
}
