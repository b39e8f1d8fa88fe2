//go:build long

package sdk_test

import (
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// muted is a connection that, once silent is set, loses all that is written to it.
type muted struct {
	net.Conn
	silent *atomic.Bool
}

func (m muted) Write(p []byte) (int, error) {
	if m.silent.Load() {
		return len(p), nil
	}
	return m.Conn.Write(p)
}

// firstMuted is a listener whose first connection can fall silent.
type firstMuted struct {
	net.Listener
	accepted, silent atomic.Bool
}

func (l *firstMuted) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil && !l.accepted.Swap(true) {
		conn = muted{conn, &l.silent}
	}
	return conn, err
}

func TestAnHTTP2ConnectionThatFallsSilentIsReplaced(t *testing.T) {
	s := launch(t, ``)
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		s.Router.ServeHTTP(w, r)
	}))
	listener := &firstMuted{Listener: proxy.Listener}
	proxy.Listener = listener
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	t.Setenv("SSL_CERT_FILE", testkit.File(t, "proxy.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))))
	client := connect(t, proxy.URL)
	listener.silent.Store(true)
	s.Act("e", "pause", nil)
	testkit.Eventually(t, func() bool { return !client.Assign(t.Context(), "e", "u").Enrolled })
}
