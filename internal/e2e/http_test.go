package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func TestBadInputNamesTheFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", binaryModel)
	before := s.Do("GET", "/v1/experiments", nil).Body
	const variants, exposure = `"variants":[{"key":"control"},{"key":"treatment"}]`, `{"type":"exposure","experiment":"e","unit":"u","variant":"control"}`
	for _, c := range []struct {
		route, body string
		status      int
		field, says string
	}{
		{"PUT /v1/experiments/e", `{` + variants + `,"ramp":1}`, 400, "ramp", "not a known field"},
		{"PUT /v1/experiments/e", `{"variants":[{"key":"a"},{"key":"b","wieght":1}]}`, 400, "variants[1].wieght", "not a known field"},
		{"PUT /v1/experiments/e", `{` + variants + `,"traffic":"20%"}`, 400, "traffic", "must be a number"},
		{"PUT /v1/experiments/e", `{"traffic":1,"traffic":0}`, 400, "traffic", "twice"},
		{"PUT /v1/experiments/e", `{` + variants + `,"model":{"label":{"window":"7 days"}}}`, 400, "model.label.window", "like 30m"},
		{"PUT /v1/experiments/e", `{` + variants + `,"eligibility":"age >= 18 and and x"}`, 400, "eligibility", "column 15"},
		{"PUT /v1/experiments/e", `{` + variants + `,"key":"other"}`, 400, "key", "other"},
		{"PUT /v1/experiments/e", `{"variants":[{"key":"a"},{"key":"b"}]}`, 409, "variants", "restart"},
		{"PUT /v1/experiments/e", `[]`, 400, "", "object"},
		{"PUT /v1/experiments/e", `key: e`, 400, "", "malformed JSON"},
		{"PUT /v1/experiments/New", `{` + variants + `}`, 400, "key", "lower-case"},
		{"POST /v1/experiments/e/start", `{"at":"yesterday"}`, 400, "at", "RFC 3339"},
		{"POST /v1/experiments/e/stop", `{"variant":"other"}`, 400, "variant", "other"},
		{"POST /v1/experiments/nope/stop", ``, 404, "", "nope"},
		{"POST /v1/experiments/e/reports", `{"as_of":"March"}`, 400, "as_of", "2026-03-15"},
		{"POST /v1/experiments/e/reports", `{"as_of":"2020-03-15"}`, 400, "as_of", "before the start"},
		{"GET /v1/experiments/e/reports/2020-01-01", ``, 404, "", "2020-01-01"},
		{"POST /v1/assign", `{"experiment":"e"}`, 400, "unit", "required"},
		{"POST /v1/assign", `{"experiment":"e","unit":"u","attrs":{}}`, 400, "attrs", "not a known field"},
		{"POST /v1/assign", `{"experiment":"nope","unit":"u"}`, 404, "experiment", "nope"},
		{"GET /v1/assign", ``, 405, "", "POST"},
		{"POST /v1/assignments", `{"requests":[{"experiment":"e","unit":"u"},{"experiment":"e","unit":""}]}`, 400, "requests[1].unit", "empty"},
		{"POST /v1/assignments", `{"requests":[{"experiment":"e","unit":"u"},{"experiment":"x","unit":"u"}]}`, 404, "requests[1].experiment", "x"},
		{"POST /v1/events", exposure + "\n" + `{"type":"outcome","unit":"u"}`, 400, "name", "event 1"},
		{"POST /v1/events", exposure + strings.Replace(exposure, "control", "contrl", 1), 400, "variant", "contrl"},
		{"POST /v1/events", exposure + strings.Replace(exposure, `"e"`, `"x"`, 1), 400, "experiment", "event 1"},
		{"POST /v1/events", gzipped(t, exposure), 400, "", "Content-Encoding"},
		{"POST /v1/events", ``, 400, "", "expected an event"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		reply := s.Do(method, path, c.body)
		require.Equal(t, []any{c.status, c.field}, []any{reply.Status, reply.Error.Field}, "%s %s", c.body, reply.Body)
		require.Contains(t, reply.Error.Message, c.says)
	}
	require.Equal(t, before, s.Do("GET", "/v1/experiments", nil).Body)
	require.Zero(t, s.Report("e").Units())
}

func TestAssign(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("fraud-v2", binaryModel+`,"eligibility":"tier in [1, 2] and device.os == 'ios'","segments":["device.os"],
		"variants":[{"key":"control"},{"key":"treatment","payload":{"model":"gbdt-1"},"threshold":0.42}]`)
	const attributes = `"attributes":{"tier":1.0,"device":{"os":"ios"},"email":"not@stored"}`
	// The bucketing vectors put user-42 in the upper half and 9007199254740993 in the lower.
	require.JSONEq(t, `{"experiment":"fraud-v2","phase":1,"period":1,"variant":"treatment","payload":{"model":"gbdt-1"},"threshold":0.42,"enrolled":true,"reason":"assigned"}`,
		s.Do("POST", "/v1/assign", `{"experiment":"fraud-v2","unit":"user-42","log":false,`+attributes+`}`).Body)
	require.JSONEq(t, `{"experiment":"fraud-v2","phase":1,"period":1,"variant":"control","payload":null,"threshold":0.5,"enrolled":true,"reason":"assigned"}`,
		s.Do("POST", "/v1/assign", `{"experiment":"fraud-v2","unit":9007199254740993,`+attributes+`}`).Body)
	require.Equal(t, experiments.Ineligible, s.Assign("fraud-v2", "user-42", nil).Reason)

	s.OK("POST", "/v1/events", gzipped(t, `{"type":"prediction","experiment":"fraud-v2","unit":"9007199254740993","variant":"control","score":0.1}`), nil, "Content-Encoding", "gzip")
	r := s.Report("fraud-v2")
	require.Equal(t, []int{1, 1, 0}, []int{r.Variants[0].Units, r.Variants[0].Predictions, r.Variants[1].Units})
	require.Equal(t, "ios", r.Segments[0].Value)
	require.JSONEq(t, s.Do("GET", "/v1/experiments/fraud-v2/reports/"+r.Date, nil).Body, s.Do("GET", "/v1/experiments/fraud-v2/reports/latest", nil).Body)
	require.Contains(t, s.Do("GET", "/v1/experiments/fraud-v2/reports", nil).Body, r.Date)
}

func TestWhatGetReturnsCanBeSentBack(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e", trafficAnalysis+`,"outcome_delay":"36h"`)
	var document M
	s.OK("GET", "/v1/experiments/e", nil, &document)
	var e experiments.Experiment
	s.OK("PUT", "/v1/experiments/e", document, &e)
	require.Equal(t, 2, e.Version)

	document["traffic"], document["status"] = 0.5, "stopped"
	s.OK("PUT", "/v1/experiments/e", document, &e, "If-Match", `"2"`)
	require.Equal(t, []any{3, 0.5, experiments.Running}, []any{e.Version, *e.Traffic, e.Status})
	require.Equal(t, 412, s.Do("PUT", "/v1/experiments/e", document, "If-Match", `"2"`).Status)
}

func TestSnapshotWaitsForAChange(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Put("e", trafficAnalysis)
	first := s.Do("GET", "/v1/snapshot", nil)
	require.NotContains(t, first.Body, "revenue")
	require.Equal(t, 304, s.Do("GET", "/v1/snapshot?wait=10ms", nil, "If-None-Match", first.Header.Get("ETag")).Status)
	var starting sync.WaitGroup
	defer starting.Wait()
	starting.Go(func() {
		time.Sleep(50 * time.Millisecond)
		s.Act("e", "start", nil)
	})
	var snapshot experiments.Snapshot
	s.OK("GET", "/v1/snapshot?wait=1m", nil, &snapshot, "If-None-Match", first.Header.Get("ETag"))
	require.Equal(t, experiments.Running, snapshot.Experiments[0].Status)
}

func TestNamesStayTextInQueries(t *testing.T) {
	t.Parallel()
	s := start(t)
	for i, name := range []string{`it's \ "odd" ? $1 @low {x:String} -- 用户`, `\`, `%[1]s\n'`} {
		key := string(rune('a' + i))
		definition, err := json.Marshal(M{
			"variants": []M{{"key": name}, {"key": "b"}}, "segments": []string{name}, "overrides": M{name: "b"},
			"metrics": []M{{"name": name, "kind": "sum", "outcome": name}},
		})
		require.NoError(t, err)
		s.Launch(key, string(definition[1:len(definition)-1]))
		s.Send(M{"type": "exposure", "experiment": key, "unit": "u", "variant": name, "attributes": M{name: name}},
			M{"type": "exposure", "experiment": key, "unit": name, "variant": "b"},
			M{"type": "outcome", "name": name, "unit": "u", "value": 7})
		r := s.Report(key)
		require.Equal(t, []any{1, 7.0, name}, []any{r.Units(), value(r, name, name), r.Segments[0].Value})
	}
}

func TestApply(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	file := testkit.File(t, "e.yaml", "\uFEFFkey: e\r\nvariants:\r\n  - {key: off}\r\n  - {key: on, payload: {id: 9007199254740993}}\r\noverrides: {123: on}\r\noutcome_delay: 0\r\n")
	require.Equal(t, "e: created (version 2, running)\n", testkit.MustRun(t, "assign", "apply", file, "--url", s.URL, "--start"))
	require.Equal(t, "e: unchanged (version 2, running)\n", testkit.MustRun(t, "assign", "apply", file, "--url", s.URL, "--start"))
	require.Equal(t, `{"id":9007199254740993}`, string(s.Assign("e", 123, nil).Payload))

	two := testkit.File(t, "two.yaml", "key: good\nvariants: [{key: a}, {key: b}]\n---\nkey: bad\nvariants: [{key: a}, {key: b, weight: -1}]\n")
	result := testkit.Run(t, "assign", "apply", two, "--url", s.URL)
	require.True(t, result.Failed)
	require.Contains(t, result.Err, "document 2: variants[1].weight")
	require.Equal(t, 404, s.Do("GET", "/v1/experiments/good", nil).Status)
}

func TestApplyDoesNotFollowARedirectThatDropsItsPut(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Put("e", `"traffic":0.5`)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.URL+r.URL.Path, http.StatusMovedPermanently)
	}))
	defer proxy.Close()
	result := testkit.Run(t, "assign", "apply", testkit.File(t, "e.yaml", "key: e\nvariants: [{key: control}, {key: treatment}]"), "--url", proxy.URL)
	require.True(t, result.Failed)
	require.Contains(t, result.Err, "would turn PUT into GET")
}

// The expected sums are worked out by hand. The day ends in Shanghai at 16:00 UTC.
func TestAReportIsAsOfATimeOrTheEndOfADayInTheExperimentsZone(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(revenue + `,"timezone":"Asia/Shanghai"`)
	c.Expose(1, 0)
	c.Outcome("purchase", 1, 16*time.Hour-time.Millisecond, nil, 1)
	c.Outcome("purchase", 1, 16*time.Hour, nil, 2)
	c.Outcome("purchase", 1, 16*time.Hour+2*time.Millisecond, nil, 4)
	for asOf, want := range map[string]float64{
		"2025-03-01":                    1,
		"2025-03-01T16:00:00.001Z":      3,
		"2025-03-02T00:00:00.003+08:00": 7,
	} {
		require.InDelta(t, want, value(c.ReportAt(9*day, asOf), "revenue", "control"), 0, asOf)
	}
	require.Equal(t, "2025-03-01", c.ReportAt(9*day, "2025-03-01").Date)
}
