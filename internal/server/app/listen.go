package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/evenhand-ab/evenhand/internal/server/access"
)

// listen also returns the URL by which this machine reaches the listener.
func listen(ctx context.Context, c ServiceConfig, gate *access.Gate) (net.Listener, string, error) {
	if gate.Open() && !access.IsLoopback(c.Listen) {
		return nil, "", fmt.Errorf("--listen %s can be reached from other machines; set --admin-token or --users, or use a loopback address such as 127.0.0.1:8080", c.Listen)
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return nil, "", errors.New("give both --tls-cert and --tls-key")
	}
	var secure *tls.Config
	if c.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("load --tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + address.String(), nil
	}
	return listener, "http://" + address.String(), nil
}
