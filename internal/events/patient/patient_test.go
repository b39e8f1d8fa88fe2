package patient

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"
)

// The package warehouse has the tests against ClickHouse. Here any server that listens in silence will do.

func TestTLSIsVerifiedAndMeetsSilenceToo(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	address := server.Listener.Addr().String()
	_, err := Options(clickhouse.Options{TLS: new(tls.Config)}, time.Minute).DialContext(t.Context(), address)
	require.ErrorAs(t, err, new(*tls.CertificateVerificationError))

	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AddCert(server.Certificate())
	given := clickhouse.Options{TLS: trusted, DialTimeout: time.Minute}
	secure, err := Options(given, time.Minute).DialContext(t.Context(), address)
	require.NoError(t, err)
	defer secure.Close()
	secure.(*tls.Conn).NetConn().(*conn).patience = time.Millisecond
	_, err = io.ReadAll(secure)
	require.ErrorContains(t, err, "silent for 1ms")
}

func TestAnEarlierDeadlineOfTheCallerHolds(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	plain, err := Options(clickhouse.Options{}, time.Hour).DialContext(t.Context(), server.Listener.Addr().String())
	require.NoError(t, err)
	defer plain.Close()
	require.NoError(t, plain.SetDeadline(time.Now().Add(time.Millisecond)))
	_, err = io.ReadAll(plain)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
