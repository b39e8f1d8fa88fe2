package console_test

import (
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

type M = testkit.M

func TestMain(m *testing.M) { testkit.Main(m) }

// reply is an answer whose redirect was not followed. Text is Body with its entities read.
type reply struct {
	*http.Response
	Body, Text string
}

// visit posts the form, or gets the page if there is none. Headers are names and values in turn.
func visit(s *testkit.Service, path string, form url.Values, headers ...string) reply {
	s.T.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.T.Context(), method, s.URL+path, strings.NewReader(form.Encode()))
	require.NoError(s.T, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.T, err)
	return reply{response, string(body), html.UnescapeString(string(body))}
}

func values(pairs ...string) url.Values {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func saved(s *testkit.Service, key string) (e experiments.Experiment) {
	s.T.Helper()
	s.OK(http.MethodGet, "/v1/experiments/"+key, nil, &e)
	return e
}

// traffic gives each unit one labelled prediction. Every variant's model but the first can tell the labels apart.
func traffic(key, label, segment string, units int, variants ...string) (events []M) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range units {
		unit, arm, truth := fmt.Sprint("u", i), i%len(variants), random.IntN(2)
		score := 0.6*random.Float64() + 0.4*float64(truth*min(arm, 1))
		events = append(events,
			M{"type": "exposure", "experiment": key, "unit": unit, "variant": variants[arm], "attributes": M{"country": segment}},
			M{"type": "prediction", "experiment": key, "unit": unit, "variant": variants[arm], "request": "r", "score": score},
			M{"type": "outcome", "name": label, "unit": unit, "request": "r", "value": truth, "id": "1"})
	}
	return events
}
