// Package remote calls an Evenhand service over HTTP.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Client calls one service.
type Client struct {
	base, token string
	http        *http.Client
}

// New checks the service's address. token may be empty.
func New(address, token string, client *http.Client) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("the service's address %q is not a URL such as http://localhost:8080", address)
	}
	own := *client
	own.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		switch {
		case next.Method != via[0].Method: // it would succeed, and do nothing
			return fmt.Errorf("%s redirects there, which would turn %s into %s; give that address instead", u.Redacted(), via[0].Method, next.Method)
		case client.CheckRedirect != nil:
			return client.CheckRedirect(next, via)
		case len(via) >= 10:
			return errors.New("stopped after 10 redirects")
		}
		return nil
	}
	return &Client{base: strings.TrimRight(address, "/"), token: token, http: &own}, nil
}

// Error is the service's refusal.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"message"`
	Field   string `json:"field"`
	// Index is the entry that a batch was refused for, or nil.
	Index *int `json:"index"`

	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// AskedWait returns how long the service asked to be left alone, with an error of Do.
func AskedWait(err error) time.Duration {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.retryAfter
	}
	return 0
}

// RetryAfter reads that header, in seconds. It is capped, so that a proxy's page cannot silence a client for long.
func RetryAfter(header http.Header) time.Duration {
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	return time.Duration(min(max(seconds, 0), 30)) * time.Second
}

// Reply is an answer with a status under 400.
type Reply struct {
	Status int
	ETag   string
	Body   []byte
}

// Do sends a request; headers are names and values in turn. A status of 400 or more is an *Error.
func (c *Client) Do(ctx context.Context, method, path string, body []byte, headers ...string) (Reply, error) {
	return c.Send(ctx, method, path, bytes.NewReader(body), headers...)
}

// Send is Do for a body that is streamed.
func (c *Client) Send(ctx context.Context, method, path string, body io.Reader, headers ...string) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i+1 < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{Status: response.StatusCode, ETag: response.Header.Get("ETag")}
	if reply.Body, err = io.ReadAll(response.Body); err != nil || reply.Status < http.StatusBadRequest {
		return reply, err
	}
	refusal := &Error{Status: reply.Status, Message: "the service answered " + response.Status, retryAfter: RetryAfter(response.Header)}
	_ = json.Unmarshal(reply.Body, &struct{ Error *Error }{refusal}) // a proxy's page keeps the plain message
	return reply, refusal
}

// JSON is Do with the reply decoded into out.
func (c *Client) JSON(ctx context.Context, method, path string, body []byte, out any, headers ...string) error {
	reply, err := c.Do(ctx, method, path, body, headers...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(reply.Body, out); err != nil {
		return fmt.Errorf("%s does not answer like an Evenhand service: %w", c.base, err)
	}
	return nil
}
