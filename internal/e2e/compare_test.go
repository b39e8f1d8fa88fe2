package e2e_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

func compareFile(t *testing.T, file, flags string) *report.Report {
	t.Helper()
	return parseReport(t, testkit.MustRun(t, "analyzer", append([]string{"compare", file, "--format", "json"}, strings.Fields(flags)...)...))
}

// The expected values are SciPy's, checked against R.
func TestCookieCats(t *testing.T) {
	t.Parallel()
	file, want := testkit.SharedData(t, "cookie_cats.csv"), testkit.Expected(t, testkit.SharedData(t, "cookie_cats.expected.json"))
	r := compareFile(t, file, "--variant version --control gate_30 --unit userid --metric sum_gamerounds --metric retention_1 --metric retention_7 --primary retention_7")
	require.Len(t, r.Metrics, 3)
	for _, m := range r.Metrics {
		c := m.Comparisons["gate_40"]
		require.InDelta(t, want("arms", "gate_30", m.Name, "mean"), value(r, m.Name, "gate_30"), 1e-9)
		require.InDelta(t, want("vs_control", "gate_40", m.Name, "diff"), float64(c.Diff), 1e-9)
		require.InDelta(t, want("vs_control", "gate_40", m.Name, "se"), float64(c.SE), 1e-9)
		require.InDelta(t, want("vs_control", "gate_40", m.Name, "p"), float64(c.P), 1e-9)
		require.InDelta(t, 1.959963984540054*want("vs_control", "gate_40", m.Name, "relative", "se"), c.LiftCI[1]-float64(c.Lift), 1e-9)
	}
	require.True(t, r.Check("sample_ratio").Note)
	require.InDelta(t, want("srm", "p"), *r.Check("sample_ratio").P, 1e-9)
	require.Equal(t, report.Rollback, r.Verdict.Decision)
}

// In theory the interval narrows by 1 - sqrt(1 - 0.7²), which is 28.6%.
func TestCUPEDNarrowsTheInterval(t *testing.T) {
	t.Parallel()
	random, rows := rand.New(rand.NewPCG(1, 1)), []string{"arm,before,spend"}
	for i := range 20_000 {
		before := random.NormFloat64()
		rows = append(rows, fmt.Sprintf("%s,%f,%f", []string{"control", "b"}[i%2], before, 10+0.7*before+math.Sqrt(0.51)*random.NormFloat64()))
	}
	file := testkit.File(t, "spend.csv", strings.Join(rows, "\n"))
	plain, adjusted := compareFile(t, file, "--variant arm --metric spend").Metrics[0], compareFile(t, file, "--variant arm --metric spend --covariate before").Metrics[0]
	width := func(m report.Metric) float64 { return m.Comparisons["b"].CI[1] - m.Comparisons["b"].CI[0] }
	t.Logf("narrower by %.1f%%", 100*(1-width(adjusted)/width(plain)))
	require.InDelta(t, 0.286, 1-width(adjusted)/width(plain), 0.01)
	require.Equal(t, plain.Values["b"].Value, adjusted.Values["b"].Value)
	require.Equal(t, adjusted.Values["control"].Value+adjusted.Comparisons["b"].Diff, *adjusted.Values["b"].Adjusted)
}

// asMeasured is what a file gives, which knows nothing of its units beforehand.
func asMeasured(c *report.Comparison) *report.Difference { return cmp.Or(c.Unadjusted, &c.Difference) }

func requireSameNumbers(t *testing.T, want, got []report.Metric) {
	t.Helper()
	require.Len(t, got, len(want))
	flat := func(m report.Metric) (numbers []float64) {
		for _, key := range []string{"control", "treatment"} {
			numbers = append(numbers, float64(m.Values[key].Value), float64(m.Values[key].SE), float64(m.Values[key].Units))
		}
		c := asMeasured(m.Comparisons["treatment"])
		return append(numbers, float64(c.Diff), float64(c.SE), float64(c.P), c.CI[0], c.LiftCI[1])
	}
	for i, m := range want {
		require.InDeltaSlice(t, flat(m), flat(got[i]), 1e-9, m.Name)
	}
}

func TestSeveralCovariatesAdjustARatioTogether(t *testing.T) {
	t.Parallel()
	random, rows := rand.New(rand.NewPCG(1, 1)), "arm,a,b,clicks,views\n"
	for i := range 4000 { // a rate that the two covariates give exactly, but for a gain of 0.05
		a, b := random.IntN(10), 1_000_000+random.IntN(10)
		rows += fmt.Sprintf("%s,%d,%d,%d,100\n", []string{"control", "t"}[i%2], a, b, a+3*(b%100)+5*(i%2))
	}
	file := testkit.File(t, "clicks.csv", rows)
	constant := testkit.File(t, "constant.csv",
		"arm,y,x\n"+strings.Repeat("control,1,7\ncontrol,2,7\nt,1,7\nt,3,7\n", 9))
	unadjusted := compareFile(t, constant, "--variant arm --metric y --covariate x").Metrics[0].Comparisons["t"]
	require.Contains(t, unadjusted.Note, "no covariate varies")
	got := compareFile(t, file, "--variant arm --metric clicks/views --covariate a --covariate b").Metrics[0]
	require.InDelta(t, 0.05, float64(got.Comparisons["t"].Diff), 1e-4)
	require.Less(t, float64(got.Comparisons["t"].SE), float64(got.Comparisons["t"].Unadjusted.SE)/50)
}

func TestCompareAgreesWithImportAndReport(t *testing.T) {
	t.Parallel()
	random, rows := rand.New(rand.NewPCG(2, 2)), []string{"unit,variant,country,request,score,label,spend,before"}
	for i := range 3000 {
		unit, score, label := random.IntN(700), random.Float64(), ""
		if i%10 > 0 {
			label = fmt.Sprint(random.Float64() < score)
		}
		rows = append(rows, fmt.Sprintf("%d,%s,%s,r%d,%.3f,%s,%d,%d", unit, []string{"control", "treatment"}[unit%2], []string{"US", "NA", "DE"}[unit%3], i, score, label, random.IntN(3)*(unit%9), unit%9))
	}
	file := testkit.File(t, "rows.csv", strings.Join(rows, "\n"))
	want := compareFile(t, file, "--variant variant --unit unit --request request --score score --label label --segment country --metric spend --metric spend:any --metric spend:p90")

	s := start(t)
	s.Launch("e", binaryModel+`,"segments":["country"],"metrics":[{"name":"sum","kind":"sum","outcome":"spend"},
		{"name":"any","kind":"conversion","outcome":"spend"},{"name":"p90","kind":"quantile","quantile":0.9,"outcome":"spend"}]`, longAgo)
	for range 2 {
		for _, flags := range []string{
			"--type exposure --experiment e", "--type prediction --experiment e",
			"--type outcome --name label --column value=label", "--type outcome --name spend --column value=spend",
		} {
			s.Analyzer(append([]string{"import", file, "--time", "2025-03-02"}, strings.Fields(flags)...)...)
		}
	}
	got := parseReport(t, s.Analyzer("report", "e", "--format", "json"))
	for i := range got.Variants {
		got.Variants[i].States = nil
	}
	require.Equal(t, want.Variants, got.Variants)
	requireSameNumbers(t, want.Metrics, got.Metrics)
	require.Len(t, got.Segments, 3)
	for i, segment := range want.Segments {
		require.Equal(t, segment.Units, got.Segments[i].Units)
		requireSameNumbers(t, segment.Metrics, got.Segments[i].Metrics)
	}
}

func TestCompareReducesAndCounts(t *testing.T) {
	t.Parallel()
	file := testkit.File(t, "rows.csv", "user,arm,x\n007,A,1\n7,A,2\n7,A,4\n8,A,NA\n9,B,0\n10,B,5\n7,B,3\n11,NA,1\nNULL,A,9\n")
	r := compareFile(t, file, "--variant arm --control A --unit user --metric x --metric x:mean --metric x:any --weights A=1,B=1,C=1")
	// By hand: in A, unit 007 has 1, unit 7 has 2, 4 and 3, and unit 8 has nothing.
	require.Equal(t, []float64{5, 2, 0.5}, []float64{value(r, "x:sum", "A"), value(r, "x:mean", "A"), value(r, "x:any", "B")})
	require.Equal(t, map[string]report.Status{"multiple_exposures": "fail", "missing_values": scene.Noted}, amiss(r))
	require.Contains(t, r.Check("missing_values").Message, "no variant: 2")
	require.NotEmpty(t, r.Metrics[0].Values["C"].Note)
	require.InDelta(t, 10.0/3, value(compareFile(t, file, "--variant arm --control A --unit user --metric x --missing-is-zero"), "x", "A"), 1e-12)
	require.Contains(t, compareFile(t, file, "--variant arm --control A --metric x").Notes[0], "Each row is taken as a unit")
}

func TestCompareRefusalsNameTheCause(t *testing.T) {
	t.Parallel()
	file := testkit.File(t, "rows.csv", "user,arm,x,y,text\n1,A,1,0,a\n1,A,2,2,b\n2,B,3,1,A\n")
	for flags, says := range map[string]string{
		"--variant arm --metric x":                                       "--control",
		"--variant arm --control Z --metric x":                           `"A", "B"`,
		"--variant arm --control A --metric z":                           "user",
		"--variant arm --control A --metric text":                        "line 2",
		"--variant text --metric x":                                      "differ only in case",
		"--variant arm --control A --metric x --weights A=1":             `"B"`,
		"--variant arm --control A --metric x --primary y":               "those are: x",
		"--variant arm --control A --unit user --metric y --covariate x": "constant within a unit",
		"--variant arm --control A --score x --label y":                  "line 3",
		"--variant arm --control A --score x":                            "--label",
		"--variant arm":                                                  "nothing to compare",
	} {
		result := testkit.Run(t, "analyzer", append([]string{"compare", file}, strings.Fields(flags)...)...)
		require.True(t, result.Failed, flags)
		require.Contains(t, result.Err, says, flags)
		require.Empty(t, result.Out)
	}
}
