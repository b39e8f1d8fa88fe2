package e2e_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/sdk"
)

// reviewed has three requests a unit. A sample has labels, and a judge has seen all.
func reviewed(key string) (events []M, csv string) {
	random := rand.New(rand.NewPCG(19, 19))
	rows := bytes.NewBufferString("unit,variant,request,time,score,amount,method,judge,label,chance,p_0,p_1,class\n")
	for i := range 3000 {
		unit, variant, request, label := fmt.Sprint(key, i/3), []string{"control", "treatment"}[i/3%2], fmt.Sprint(key, "-", i), random.IntN(3)/2
		score, amount, judge := float64(1+random.IntN(60)+(20+15*(i/3%2))*label)/100, 1+random.IntN(50), float64(random.IntN(40)+55*label)/100
		chance, cell, at := 0.4+0.4*math.Round(score), "", longAgo.Add(time.Duration(i%3)*time.Second)
		of := M{"unit": unit, "request": request, "time": at}
		events = append(events, with(of, M{"type": "exposure", "experiment": key, "variant": variant}), with(of, M{"type": "outcome", "name": "judge", "value": judge}),
			with(of, M{"type": "prediction", "experiment": key, "variant": variant, "score": score, "scores": M{"0": 1 - score, "1": score}, "attributes": M{"amount": amount, "method": i % 2}}))
		if random.Float64() < chance {
			events, cell = append(events, with(of, M{"type": "outcome", "name": "label", "value": label, "class": label, "probability": chance})), fmt.Sprint(label)
			if i%2 == 0 {
				delete(events[len(events)-1], "unit")
			}
		}
		fmt.Fprintf(rows, "%s,%s,%s,%s,%v,%d,%d,%v,%s,%v,%v,%[5]v,%[9]s\n", unit, variant, request,
			at.Format(time.RFC3339), score, amount, i%2, judge, cell, chance, 1-score)
	}
	return events, rows.String()
}

// The files' values are held to scikit-learn's in package compare.
func TestJudgingLiveIsAsFromAFile(t *testing.T) {
	t.Parallel()
	s := start(t)
	const sampled, points = "--variant variant --unit unit --probability chance ", "recall_at_fpr@0.1"
	for key, c := range map[string]struct{ members, flags string }{
		"fraud": {`"model":{"label":{"outcome":"label"},"judge":"judge","amount":"amount","costs":{"fp":5,"fn":100},"segments":["method"]},"decision":{"primary":"` + points + `"}`,
			"--score score --label label --judge judge --amount amount --costs fp=5,fn=100 --primary " + points},
		"classes": {`"model":{"task":"multiclass","classes":["1","0"],"label":{"outcome":"label"},"metrics":["accuracy@1"]}`, "--class-scores p_0,p_1 --label label --model-metric accuracy@1"},
		"rated":   {`"metrics":[{"name":"label","kind":"mean","outcome":"label","judge":"judge","by":"request"}]`, "--metric label --judge judge"},
		"mean":    {`"metrics":[{"name":"label","kind":"mean","outcome":"label"}]`, "--metric label"},
	} {
		events, csv := reviewed(key)
		s.Launch(key, c.members, longAgo)
		s.Send(events...)
		live := s.Report(key)
		requireSameNumbers(t, compareFile(t, testkit.File(t, "rows.csv", csv), sampled+c.flags).Metrics, live.Metrics)
		require.Equal(t, report.OK, live.Check("label_sampling").Status)
	}

	r := s.Report("fraud")
	require.Equal(t, report.Ship, r.Verdict.Decision, r.Verdict.Reason)
	require.NotNil(t, r.Metric("cost").Values["control"].Judge)
	require.Contains(t, asJSON(t, r.Segments[0]), `"operating_point"`)
	for _, format := range render.Formats() {
		page := s.Do("GET", "/v1/experiments/fraud/reports/latest?full=true&format="+format.Name, nil).Body
		require.Regexp(t, `(?s)Operating points.*labels worth|threshold,judge_raw|operating_point.*label_factor`, page,
			format.Name)
		require.Equal(t, format.Name == "html", strings.Contains(page, `class="ring`), format.Name)
	}
	require.Regexp(t, `(?s)^unit,.*,weight,judge,scores,.*,labelled,0,2.5,`, s.Do("GET", "/v1/experiments/fraud/export?rows=predictions", nil).Body)
	require.Contains(t, s.Do("GET", "/v1/experiments/rated/export?rows=units", nil).Body, "label.values,label.weights,label.judge")

	_, csv := reviewed("imported")
	file := testkit.File(t, "rows.csv", csv)
	s.Launch("imported", `"model":{"task":"multiclass","classes":["0","1"],"label":{"outcome":"label"},"metrics":["accuracy@1"]}`, longAgo)
	for _, flags := range []string{"--type exposure", "--type prediction --class-scores p_0,p_1 --column class= --column score=", "--type outcome --name label --column probability=chance"} {
		s.Analyzer(append([]string{"import", file, "--experiment", "imported"}, strings.Fields(flags)...)...)
	}
	requireSameNumbers(t, s.Report("classes").Metrics, s.Report("imported").Metrics)
}

func TestWhatCannotBeAnalysedIsRefused(t *testing.T) {
	t.Parallel()
	s := testkit.StartEmbedded(t)
	s.Launch("e1", `"model":{"task":"multiclass"}`)
	for _, c := range []struct{ members, says string }{
		{members: `"model":{},"decision":{"primary":"cost"}`, says: "model.costs: is needed for the metric cost"},
		{members: `"model":{"costs":{"fp":1}}`, says: "needs both fp and fn"},
		{members: `"model":{},"decision":{"primary":"partial_auc@1"}`, says: "where C is a share over 0 and under 1"},
		{members: `"model":{"task":"regression","amount":"a"}`, says: "does not apply to a regression task"},
		{members: `"model":{"task":"regression"},"decision":{"primary":"bias"}`, says: "descriptive"},
		{members: `"model":{"task":"multiclass","metrics":["macro_auc"]}`, says: "model.classes: is needed"},
		{members: `"model":{"label":{"gains":{"click":1}}}`, says: "is for a ranking task"},
		{
			members: `"model":{"judge":"j","label":{"outcome":"l","window":"1d","default":0}}`,
			says:    "cannot go with model.label.default",
		},
		{members: `"metrics":[{"name":"m","kind":"mean","outcome":"o","judge":"j"}]`, says: "needs by: request"},
		{
			members: `"metrics":[{"name":"m","kind":"sum","outcome":"o","judge":"j","by":"request"}]`,
			says:    "does not apply to a sum",
		},
	} {
		reply := s.Do(http.MethodPut, "/v1/experiments/bad", testkit.Definition(t, c.members))
		require.Contains(t, reply.Error.Message, c.says)
	}
	const prediction = `{"type":"prediction","experiment":"e1","unit":"u","variant":"control","scores":`
	for event, says := range map[string]string{
		`{"type":"outcome","name":"o","unit":"u","probability":0}`: "probability: must be over 0 and at most 1",
		prediction + `{"a":0.5,"b":0.498}}`:                        "add up to 1, not to 0.998",
		prediction + `{"a":1.5,"b":-0.5}}`:                         "one is -0.5",
		prediction + `{}}`:                                         "not to 0",
		prediction + `[1]}`:                                        "scores: must be an object",
	} {
		require.Contains(t, s.Do(http.MethodPost, "/v1/events", event).Error.Message, says)
	}
}

func TestJudgingThroughTheSDK(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", `"model":{"task":"multiclass","classes":["cat","dog"],"label":{"outcome":"label"}}`)
	client := noError[*sdk.Client](t)(sdk.New(t.Context(), s.URL))
	d := client.Assign(t.Context(), "e", "u")
	for label, chance := range map[string]float64{"cat": 1, "dog": 0.25} {
		client.Record(d, sdk.Prediction{Request: label, Scores: map[string]float64{"cat": 0.8, "dog": 0.2}, Attributes: []sdk.Attribute{sdk.Int("n", 1)}})
		client.Track(sdk.Outcome{Name: "label", Unit: "u", Request: label, Class: label, Probability: chance})
	}
	require.NoError(t, client.Close(t.Context()))
	requireValues(t, s.Report("e"), d.Variant, map[string]float64{"accuracy": 0.2, "log_loss": -(math.Log(0.8) + 4*math.Log(0.2)) / 5})
}

// The treatment misses by less on the whole, and is over ten minutes short three times as often.
func TestAModelThatTriplesLateDeliveriesIsRolledBack(t *testing.T) {
	t.Parallel()
	file := rowsFile(t, "arm,said,took", 4000, func(i int) []any {
		return []any{armName(i), 30 + map[bool]int{true: -11, false: 9 - 8*(i%2)}[i/2%100 < 4+8*(i%2)], 30}
	})
	const flags = "--variant arm --task regression --score said --label took --primary mae"
	require.Equal(t, report.Ship, compareFile(t, file, flags).Verdict.Decision)
	r := compareFile(t, file, flags+" --guardrail under_rate@10=0.5")
	requireVerdict(t, r, report.Rollback, "under_rate@10")
	requireValues(t, r, "t", map[string]float64{"under_rate@10": 0.12, "bias": 0.88 - 0.12*11})
}
