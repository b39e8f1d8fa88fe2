package testkit

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// M is a JSON object.
type M = map[string]any

// Client calls a service over HTTP, and fails the test if it cannot.
type Client struct {
	T     testing.TB
	Base  string
	Token string
}

// Reply is any answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	// Error is filled in from an error's body.
	Error struct {
		Code, Message, Field string
		Index                *int
	}
}

// Do sends a string as it is and anything else as JSON. Headers are names and values in turn.
func (c Client) Do(method, path string, body any, headers ...string) Reply {
	c.T.Helper()
	text, isText := body.(string)
	content := []byte(text)
	if !isText && body != nil {
		var err error
		content, err = json.Marshal(body)
		require.NoError(c.T, err)
	}
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.Base+path, bytes.NewReader(content))
	require.NoError(c.T, err)
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.T, err)
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	require.NoError(c.T, err)
	reply := Reply{Status: response.StatusCode, Header: response.Header, Body: string(content)}
	_ = json.Unmarshal(content, &struct{ Error any }{&reply.Error}) // most bodies are not errors
	return reply
}

// OK is Do for a call that must succeed. It decodes the reply into out, unless that is nil.
func (c Client) OK(method, path string, body, out any, headers ...string) {
	c.T.Helper()
	reply := c.Do(method, path, body, headers...)
	require.Less(c.T, reply.Status, http.StatusMultipleChoices, "%s %s: %.500s", method, path, reply.Body)
	if out != nil {
		require.NoError(c.T, json.Unmarshal([]byte(reply.Body), out))
	}
}

// Put saves an experiment from the members of a JSON object. Variants default to control and treatment.
func (c Client) Put(key, members string) {
	c.T.Helper()
	c.OK(http.MethodPut, "/v1/experiments/"+key, Definition(c.T, members), nil)
}

// Definition returns the body that Put sends.
func Definition(t testing.TB, members string) M {
	t.Helper()
	return scene.Definition(t, members)
}

// Act calls a lifecycle route.
func (c Client) Act(key, action string, body any) (e experiments.Experiment) {
	c.T.Helper()
	c.OK(http.MethodPost, "/v1/experiments/"+key+"/"+action, body, &e)
	return e
}

// Launch saves an experiment and starts it, at the given time or else now.
func (c Client) Launch(key, members string, at ...time.Time) {
	c.T.Helper()
	c.Put(key, members)
	body := M{}
	if len(at) > 0 {
		body["at"] = at[0]
	}
	c.Act(key, "start", body)
}

// Assign asks for one decision.
func (c Client) Assign(key string, unit any, attributes M) (d experiments.Decision) {
	c.T.Helper()
	c.OK(http.MethodPost, "/v1/assign", M{"experiment": key, "unit": unit, "attributes": attributes}, &d)
	return d
}

// Send posts events in one batch.
func (c Client) Send(events ...M) {
	c.T.Helper()
	c.OK(http.MethodPost, "/v1/events", append([]M{}, events...), nil)
}

// Report analyses now, or as of the given date or time.
func (c Client) Report(key string, asOf ...string) *report.Report {
	c.T.Helper()
	body, r := M{}, new(report.Report)
	if len(asOf) > 0 {
		body["as_of"] = asOf[0]
	}
	c.OK(http.MethodPost, "/v1/experiments/"+key+"/reports", body, r)
	return r
}
