package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// closeObjects forbids unlisted fields, so that one missing from the document fails the test.
func closeObjects(node any) {
	switch node := node.(type) {
	case M:
		if node["type"] == "object" && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
		for _, child := range node {
			closeObjects(child)
		}
	case []any:
		for _, child := range node {
			closeObjects(child)
		}
	}
}

func asJSON(t *testing.T, value any) string { return string(noError[[]byte](t)(json.Marshal(value))) }

func TestOpenAPIDescribesRealTraffic(t *testing.T) {
	t.Parallel()
	s := start(t)
	served := s.Do("GET", "/openapi.yaml", nil).Body
	require.NoError(t, noError[*openapi3.T](t)(openapi3.NewLoader().LoadFromData([]byte(served))).Validate(t.Context()))
	var tree M
	require.NoError(t, json.Unmarshal(noError[[][]byte](t)(strict.Documents([]byte(served)))[0], &tree))
	closeObjects(tree)
	document := noError[*openapi3.T](t)(openapi3.NewLoader().LoadFromData([]byte(asJSON(t, tree))))
	router, err := legacy.NewRouter(document)
	require.NoError(t, err)

	exercised := map[string]bool{}
	call := func(status int, line, body string, headers ...string) testkit.Reply {
		t.Helper()
		method, path, _ := strings.Cut(line, " ")
		reply := s.Do(method, path, body, headers...)
		require.Equal(t, status, reply.Status, "%s: %.300s", line, reply.Body)
		request := httptest.NewRequest(method, path, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		if len(headers) > 0 {
			request.Header.Set(headers[0], headers[1])
		}
		route, parameters, err := router.FindRoute(request)
		require.NoError(t, err, line)
		exercised[method+" "+route.Path] = true
		options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true}
		input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route, Options: options}
		if status < 400 {
			require.NoError(t, openapi3filter.ValidateRequest(t.Context(), input), line)
		}
		require.NoError(t, openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: status, Header: reply.Header, Body: io.NopCloser(strings.NewReader(reply.Body)), Options: options,
		}), line)
		return reply
	}

	const e, question = "/v1/experiments/fraud-v2", `{"experiment":"fraud-v2","unit":1,"attributes":{"country":"US","age":30}}`
	documented := block(t, "docs/experiments.md", "The definition", "yaml") + "layer: {name: l, to: 1}\noverrides: {qa: control}\nsticky: true\n"
	call(201, "PUT "+e, string(noError[[][]byte](t)(strict.Documents([]byte(documented)))[0]))
	call(200, "POST "+e+"/start", asJSON(t, M{"at": longAgo}))
	call(200, "PUT "+e, call(200, "GET "+e, "").Body)
	call(200, "POST /v1/assign", question)
	call(404, "POST /v1/assign", `{"experiment":"nope","unit":"u"}`)
	call(200, "POST /v1/assignments", `{"requests":[`+question+`]}`)
	events := traffic("fraud-v2", 300)
	for _, event := range events {
		if event["time"] = longAgo; event["name"] == "label" {
			event["name"] = "chargeback"
		}
	}
	call(200, "POST /v1/events", asJSON(t, events))
	call(400, "POST /v1/events", `[{}]`)
	call(200, "POST /v1/events", `[{"type":"alias","unit":"fraud-v2-1","alias":7,"time":"2025-03-01T00:00:00Z"},{"type":"profile","unit":7,"attributes":{"a":1}}]`)
	call(200, "POST /v1/imports?type=outcome&name=o&time=2025-03-01", "--x\r\n\r\nunit\nu\n\r\n--x--", "Content-Type", "multipart/form-data; boundary=x")
	call(200, "GET "+e+"/export?rows=units", "")
	declare(s, M{"name": "s", "kind": "files", "type": "outcome", "outcome": "chargeback", "path": testkit.File(t, "a.csv", "unit,request,time\nu,,2025-03-01\n,r,2025-03-01")})
	call(200, "POST /v1/sources/s/sync", `{"dry_run":true}`)
	call(200, "POST /v1/sources/s/sync", "")
	s.Syncer.Sources[0].Path += ".gone"
	call(502, "POST /v1/sources/s/sync", "")
	s.Syncer.Sources[0].Path = strings.TrimSuffix(s.Syncer.Sources[0].Path, ".gone")
	call(200, "POST /v1/sources/s/sync", "")
	call(404, "POST /v1/sources/t/sync", "")
	call(200, "GET /v1/sources", "")
	call(200, "POST /v1/batch", `{"batch":[{"type":"page"},{}],"sentAt":"2025-03-01T00:00:00Z"}`)
	call(201, "PUT /v1/metrics/m", `{"kind":"mean","outcome":"o","where":"a > 1","after":"1d","given":"p"}`)
	call(200, "PUT /v1/metrics/m", strings.Replace(call(200, "GET /v1/metrics/m", "").Body, "mean", "sum", 1))
	call(200, "GET /v1/metrics", "")
	call(201, "PUT /v1/metrics/unused", `{"kind":"sum","outcome":"o"}`)
	call(204, "DELETE /v1/metrics/unused", "")
	call(200, "POST "+e+"/reweight", `{"weights":{"treatment":3},"dry_run":true}`)
	call(200, "POST "+e+"/reweight", `{"weights":{"treatment":3}}`)
	call(304, "GET /v1/snapshot?wait=1ms", "", "If-None-Match", call(200, "GET /v1/snapshot", "").Header.Get("ETag"))
	call(200, "POST "+e+"/explain", `{"unit":"u","attributes":{"age":3}}`)
	call(200, "POST "+e+"/reports", `{"as_of":"2025-09-01"}`)
	call(200, "POST "+e+"/reports?format=text", "")
	call(200, "GET "+e+"/reports?phase=1", "")
	call(200, "GET "+e+"/reports/latest", "")
	for _, path := range []string{"/ofrep/v1/evaluate/flags", "/ofrep/v1/evaluate/flags/fraud-v2"} {
		call(200, "POST "+path, `{"context":{"targetingKey":"u","age":3}}`)
		call(400, "POST "+path, `{}`)
	}
	for key, members := range map[string]string{"cluster": byCity, "switchback": byHours, "interleaving": interleaved} {
		call(201, "PUT /v1/experiments/"+key, asJSON(t, testkit.Definition(t, members)))
		call(200, "POST /v1/experiments/"+key+"/start", asJSON(t, M{"at": longAgo}))
		call(200, "POST /v1/assign", `{"experiment":"`+key+`","unit":"u","attributes":{"city":"Oslo"}}`)
		call(200, "POST /v1/events", `[{"type":"exposure","experiment":"`+key+`","unit":"u","variant":"control","cluster":7,"time":"2025-03-01T01:00:00Z"}]`)
		call(200, "POST /v1/experiments/"+key+"/reports", `{"as_of":"2025-03-02"}`)
	}
	call(200, "POST /v1/interleave", `{"experiment":"interleaving","unit":"u","request":1,"rankings":{"control":["a",2,"c"],"treatment":["a","c"]},"length":3}`)
	const tuned = "/v1/experiments/ranker-blend"
	call(201, "PUT "+tuned, string(noError[[][]byte](t)(strict.Documents([]byte(block(t, "docs/tuning.md", "On live traffic", "yaml"))))[0]))
	call(200, "POST "+tuned+"/start", "")
	call(200, "POST "+tuned+"/reports", "")
	call(409, "POST "+tuned+"/advance", "")
	call(200, "POST "+e+"/pause", "")
	call(409, "POST "+e+"/pause", "")
	call(200, "POST "+e+"/restart", `{"traffic":1}`)
	call(200, "POST "+e+"/stop", `{"variant":"treatment"}`)
	call(200, "POST "+e+"/archive", "")
	call(200, "PUT "+e+"/applied", call(200, "GET "+e, "").Body)
	call(200, "GET "+e+"/applied", "")
	require.Contains(t, call(200, "GET /v1/results?metric=positive_rate", "").Body+call(200, "GET /v1/results?metric=auc", "").Body, "fraud-v2")
	for _, path := range []string{e + "/history", "/v1/experiments", "/healthz", "/readyz", "/metrics", "/openapi.yaml"} {
		call(200, "GET "+path, "")
	}

	for _, route := range strings.Fields("b import track t identify i alias a page p screen s group g") {
		call(200, "POST /v1/"+route, `{"batch":[]}`)
	}

	described := 0
	for _, item := range document.Paths.Map() {
		described += len(item.Operations())
	}
	require.Len(t, exercised, described)
	for _, route := range s.Router.Routes() {
		if strings.Contains(route.Handler, "/internal/server/console.") || route.Method == http.MethodOptions {
			continue // pages and preflights are no part of the API
		}
		path := regexp.MustCompile(`:(\w+)`).ReplaceAllString(strings.TrimSuffix(route.Path, "/"), "{$1}")
		require.Contains(t, exercised, route.Method+" "+path)
	}
}
