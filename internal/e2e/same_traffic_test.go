//go:build long

package e2e_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

// visit is one request of a shopper. The programs in testdata/clients read it too.
type visit struct {
	Unit, Account, Request, Country string
	Age                             int
	Member, Label, Gift             bool
	Scores                          map[string]float64
	Spent                           float64
}

func randomVisits() (visits []visit) {
	random := rand.New(rand.NewPCG(3, 3))
	for request := range 6000 {
		shopper, risk := random.IntN(2000), random.Float64()
		v := visit{
			Unit: fmt.Sprint("käufer \"", shopper), Account: fmt.Sprint(shopper), Request: fmt.Sprint("r", request),
			Country: []string{"US", "CA", "日本"}[shopper%3], Age: 10 + shopper%50, Member: shopper%7 == 0,
			Label: random.Float64() < risk, Gift: random.IntN(2) == 0,
			Scores: map[string]float64{"control": (risk + random.Float64()) / 2, "treatment": risk},
		}
		if random.IntN(4) == 0 {
			v.Spent = 20 * random.ExpFloat64()
		}
		visits = append(visits, v)
	}
	return visits
}

func playInGo(t *testing.T, url string, visits []visit) {
	client := must(sdk.New(t.Context(), url))
	for _, v := range visits {
		d := client.Assign(t.Context(), "e", v.Unit, eligibility.String("country", v.Country),
			eligibility.Int("age", v.Age), eligibility.Bool("member", v.Member))
		client.PredictedAll(d, v.Request, v.Scores)
		client.Track(sdk.Outcome{Name: "label", Request: v.Request, Value: v.Label})
		if v.Spent != 0 {
			client.Alias(v.Unit, v.Account)
			purchase := sdk.Outcome{Name: "purchase", Unit: v.Account, Value: v.Spent, ID: v.Request}
			client.TrackWith(purchase, eligibility.Bool("gift", v.Gift))
		}
	}
	require.NoError(t, client.Close(t.Context()))
}

func TestEveryClientGivesTheSameReportForTheSameTraffic(t *testing.T) {
	t.Parallel()
	visits := randomVisits()
	figuresAfter := func(t *testing.T, play func(url string)) *report.Report {
		s := start(t)
		s.Launch("e", binaryModel+`,"eligibility":"age >= 18","traffic":0.8,"segments":["country","age","member"],
			"metrics":[{"name":"gifts","kind":"sum","outcome":"purchase","where":"gift == true"}]`)
		play(s.URL)
		r := s.Report("e")
		require.Empty(t, amiss(r))
		return &report.Report{
			Variants: r.Variants, Metrics: r.Metrics, Segments: r.Segments, Disagreement: r.Disagreement,
		}
	}
	fromGo := figuresAfter(t, func(url string) { playInGo(t, url, visits) })
	require.Positive(t, value(fromGo, "gifts", "treatment"))
	require.NotNil(t, fromGo.Disagreement)

	python := cmp.Or(os.Getenv("EVENHAND_PYTHON"), "python3")
	for _, client := range []struct{ program, file, needs string }{
		{python, "play.py", "EVENHAND_PYTHON to name a Python with xxhash"},
		{"node", "play.mjs", "npm ci"},
	} {
		t.Run(client.file, func(t *testing.T) {
			figures := figuresAfter(t, func(url string) {
				command := exec.CommandContext(t.Context(), testkit.Program(t, client.program),
					"testdata/clients/"+client.file, url)
				command.Env = append(os.Environ(), "PYTHONPATH=../../sdk/python")
				command.Stdin = bytes.NewReader(must(json.Marshal(visits)))
				output, err := command.CombinedOutput()
				require.NoError(t, err, "this test needs %s\n%s", client.needs, output)
			})
			require.JSONEq(t, string(must(json.Marshal(fromGo))), string(must(json.Marshal(figures))))
		})
	}
}
