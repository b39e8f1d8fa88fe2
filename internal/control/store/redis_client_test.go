package store

import (
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

func TestRedisAddressesThatCannotWorkAreRefused(t *testing.T) {
	for address, says := range map[string]string{
		"redis+cluster://127.0.0.1:1/2":                                  "only database 0",
		"redis+sentinel://127.0.0.1:1?master_name=m&route_randomly=true": "must reach the master",
		"redis://:12/s3cret@127.0.0.1:1":                                 "percent-encode", "redis://:?s3cret@127.0.0.1:1": "percent-encode", "redis:/:a+s3cret@127.0.0.1:1": "percent-encode",
	} {
		_, err := OpenRedis(address)
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

// The fault run shows what that is for.
func TestAClusterIsAskedOftenWhoItsMastersAre(t *testing.T) {
	client, err := newRedisClient("redis+cluster://127.0.0.1:1")
	require.NoError(t, err)
	defer client.Close()
	require.Less(t, client.(*redis.ClusterClient).Options().ClusterStateReloadInterval, 5*time.Second)
}

func TestAMastersCertificateNeedNotNameASentinel(t *testing.T) {
	master := httptest.NewTLSServer(nil) // its certificate names 127.0.0.1
	defer master.Close()
	roots := x509.NewCertPool()
	_, err := dialEither(&tls.Config{ServerName: "sentinel", RootCAs: roots})(t.Context(), "tcp", master.Listener.Addr().String())
	require.ErrorContains(t, err, "certificate")
	roots.AddCert(master.Certificate())
	conn, err := dialEither(&tls.Config{ServerName: "sentinel", RootCAs: roots})(t.Context(), "tcp", master.Listener.Addr().String())
	require.NoError(t, err)
	require.NoError(t, conn.Close())
}
