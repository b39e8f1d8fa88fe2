package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Every expected number here is worked out by hand from the rows that the test makes.

func rowsOf(header string, count int, row func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString("\n" + row(i))
	}
	return header + text.String() + "\n"
}

func armOfIndex(i int) string { return []string{"control", "t"}[i%2] }

func TestADecidingColumnMustStateADirectionThatIsAmbiguous(t *testing.T) {
	rows := rowsOf("arm,bought,cost,tokens", 2000, func(i int) string {
		return fmt.Sprintf("%s,%t,%d,%[3]d", armOfIndex(i), i/2%4 <= 2*(i%2), (10+i%3)*(1+i%2))
	})
	o := Options{Variant: "arm", Metrics: []string{"bought", "cost", "tokens"}, Primary: "bought"}
	o.Guardrails = []string{"cost=0.05"}
	_, err := run(t, rows, o)
	require.ErrorContains(t, err, "give --lower-is-better cost, or --higher-is-better cost")

	o.Guardrails = []string{"tokens=0.05"}
	r := requireValues(t, rows, o, "t", nil)
	scene.RequireVerdict(t, r, report.Inconclusive, "Is that good? Give it to --lower-is-better")
	require.True(t, r.Metric("cost").Neutral)
	o.HigherIsBetter = []string{"tokens"}
	scene.RequireVerdict(t, requireValues(t, rows, o, "t", nil), report.Ship, "tokens holds")
}

func TestAQuantileBesideAGapIsAValueThatRowsHave(t *testing.T) {
	rows := rowsOf("arm,ms", 4000, func(i int) string {
		return armOfIndex(i) + "," + map[bool][]string{true: {"5000", "250"}, false: {"100", "250"}}[i < 120][i%2]
	})
	o := Options{Variant: "arm", Metrics: []string{"ms:p95"}, Primary: "ms", LowerIsBetter: []string{"ms"}}
	requireValues(t, rows, o, "control", map[string]float64{"ms": 100})
	r := requireValues(t, rows, o, "t", map[string]float64{"ms": 250})
	require.Equal(t, report.Rollback, r.Verdict.Decision)
}

func TestEqualQuantilesAreNeitherBetterNorWorse(t *testing.T) {
	rows := rowsOf("arm,ms", 8000, func(i int) string {
		return armOfIndex(i) + "," + map[bool]string{true: "5000", false: "100"}[i < 390 && i%2 == 0 || i < 40]
	})
	o := Options{Variant: "arm", Metrics: []string{"ms:p95"}, Primary: "ms", LowerIsBetter: []string{"ms"}}
	require.Equal(t, report.Inconclusive, requireValues(t, rows, o, "t", nil).Verdict.Decision)
}

func TestTiesInARankingFollowNeitherIDsNorRows(t *testing.T) {
	rows := rowsOf("query,doc,gain,flat", 20_000, func(i int) string {
		return fmt.Sprintf("q%d,%d,%t,0.5", i/10, i%10, i%10 < 2)
	})
	o := Options{Task: "ranking", Request: "query", Item: "doc", Label: "gain", Scores: []string{"flat"}}
	// By chance each of the first two places is relevant a fifth of the time.
	require.InDelta(t, 0.2, scene.Value(requireValues(t, rows, o, "flat", nil), "ndcg@2", "flat"), 0.02)
}

func TestARepeatedRequestCountsOnceInAMetric(t *testing.T) {
	const rows = "user,arm,order,x\n1,control,a,1\n1,control,b,2\n1,control,a,4\n1,control,,8\n1,control,,8\n2,t,a,1\n"
	o := Options{Variant: "arm", Unit: "user", Request: "order", Metrics: []string{"x"}}
	r := requireValues(t, rows, o, "control", map[string]float64{"x": 19})
	require.Contains(t, r.Notes, "Rows left out for repeating a unit's request and item: 1.")

	o.Unit = ""
	r = requireValues(t, rows, o, "control", map[string]float64{"x": 19.0 / 4})
	require.Contains(t, r.Notes, "Rows left out for repeating a unit's request and item: 1.")
}

func TestParquetRowsAreIdenticalOnlyIfTheirUnusedColumnsAre(t *testing.T) {
	type row struct {
		User, Arm, URL string
		X              float64
		List           []int32
	}
	long := strings.Repeat("a", 100)
	rows := []row{
		{"1", "control", long, 1, nil}, {"1", "control", long, 1, nil}, {"1", "control", long + "b", 1, nil},
		{"1", "control", long, 1, []int32{1}}, {"1", "control", long, 1, []int32{2}}, {"2", "t", "", 1, nil},
	}
	path := filepath.Join(t.TempDir(), "rows.parquet")
	require.NoError(t, parquet.WriteFile(path, rows))
	r := compareFiles(t, Options{Variant: "arm", Unit: "user", Metrics: []string{"x"}, Repeats: "drop"}, path)
	require.Equal(t, 4.0, scene.Value(r, "x", "control"))
}

func TestIdenticalRowsAreAskedAboutWhereOneArmHasMore(t *testing.T) {
	repeating := func(inArms int) string {
		return rowsOf("user,arm,x", 400, func(i int) string {
			row := fmt.Sprintf("%d,%s,1", i, armOfIndex(i))
			if i < 100 && i%2 < inArms {
				row += "\n" + row
			}
			return row
		})
	}
	o := Options{Variant: "arm", Unit: "user", Metrics: []string{"x"}}
	requireValues(t, repeating(2), o, "control", map[string]float64{"x": 1.25})
	_, err := run(t, repeating(1), o)
	require.ErrorContains(t, err,
		"20.0% of the rows of control are identical to an earlier one, and 0.0% of those of t")
	for repeats, want := range map[string]float64{"keep": 1.25, "drop": 1} {
		o.Repeats = repeats
		requireValues(t, repeating(1), o, "control", map[string]float64{"x": want})
	}
}

func TestASegmentThatVariesWithinUnitsIsOfRowsAndWherePicksRows(t *testing.T) {
	const rows = "user,arm,filter,land,size,x\n" +
		"1,control,strict,,1,1\n1,control,loose,DE,2,2\n2,t,loose,DE,3,4\n2,t,Strict,de,4,8\n2,t,strict,DE,,16\n"
	o := Options{Variant: "arm", Unit: "user", Metrics: []string{"x"}, Segments: []string{"filter", "land"}}
	got := map[string]report.Number{}
	for _, s := range requireValues(t, rows, o, "t", map[string]float64{"x": 28}).Segments {
		got[fmt.Sprint(s.Value, " ", s.OfPredictions)] = s.Metrics[0].Comparisons["t"].Diff
	}
	require.Equal(t, map[string]report.Number{"DE false": 25, "strict true": 23, "loose true": 2}, got)

	for rule, want := range map[string]float64{
		`filter == "strict"`: 16, `size < 3.5`: 4, `size in ["1", "4"]`: 8, `x != 4 and land == "DE"`: 16,
	} {
		o.Where = rule
		requireValues(t, rows, o, "t", map[string]float64{"x": want})
	}
	for rule, says := range map[string]string{
		`filter == strict`: `no column "strict"`, `land == "FR"`: "passes --where", `land > 1`: `"DE" is not a number`,
	} {
		o.Where = rule
		_, err := run(t, rows, o)
		require.ErrorContains(t, err, says)
	}
}

func TestNoAnswerIsAWrongClass(t *testing.T) {
	const rows = "label,old,new\nTrue,true,\nTrue,false,TRUE\nFalse,false,false\nFalse,false,\n"
	o := Options{Task: "multiclass", Label: "label", Scores: []string{"old", "new"}}
	requireValues(t, rows, o, "old", map[string]float64{"accuracy": 0.75})
	requireValues(t, rows, o, "new", map[string]float64{"accuracy": 0.5, "macro_recall": 0.5, "macro_precision": 1})
	o.Task, o.Positive = "", "true"
	requireValues(t, rows, o, "new", map[string]float64{"accuracy": 0.5})
}

func TestAMissingScoreWithholdsWhereTheModelsDifferInThat(t *testing.T) {
	unless := func(missing bool, text string) string { return map[bool]string{false: text}[missing] }
	for bothLack, status := range map[bool]report.Status{false: report.Warn, true: ""} {
		rows := rowsOf("label,old,new", 400, func(i int) string {
			return fmt.Sprintf("%d,%s,%s", i%2, unless(bothLack && i < 20, "0.4"), unless(i < 20, "0.6"))
		})
		r := requireValues(t, rows, Options{Label: "label", Scores: []string{"old", "new"}}, "new", nil)
		require.Equal(t, status, scene.Amiss(r)["unequal_gaps"])
	}

	rows := rowsOf("id,arm,grade,label", 800, func(i int) string {
		return fmt.Sprintf("%d,%s,%s,%d", i/2, armOfIndex(i), unless(i < 200 && i%2 == 1, "0.5"), i/2%2)
	})
	paired := Options{Design: "paired", Unit: "id", Variant: "arm", Metrics: []string{"grade"}}
	r := requireValues(t, rows, paired, "t", nil)
	require.Equal(t, []string{"grade"}, r.Check("unequal_gaps").Withholds)
	r = requireValues(t, rows, Options{Variant: "arm", Label: "label", Scores: []string{"grade"}}, "t", nil)
	require.Contains(t, r.Check("prediction_coverage").Withholds, "auc")
}

func TestTheEmptyRowsOfAParquetFileAreUnits(t *testing.T) {
	type row struct {
		Revenue *float64 `parquet:"revenue"`
	}
	var paths []string
	for _, arm := range []string{"control", "t"} {
		paths = append(paths, filepath.Join(t.TempDir(), arm+".parquet"))
		require.NoError(t, parquet.WriteFile(paths[len(paths)-1], []row{{new(8.0)}, {}, {}, {}}))
	}
	r := compareFiles(t, Options{Metrics: []string{"revenue"}, MissingIsZero: true}, paths...)
	require.Equal(t, 2.0, scene.Value(r, "revenue", "t"))
}

func TestARefundIsNoPurchase(t *testing.T) {
	o := Options{Variant: "arm", Metrics: []string{"x:any"}}
	requireValues(t, "arm,x\ncontrol,5\ncontrol,-5\nt,1\n", o, "control", map[string]float64{"x": 0.5})
	_, err := run(t, "arm,x\ncontrol,0\ncontrol,-5\nt,-1\n", o)
	require.ErrorContains(t, err, "only negative ones")
}

func TestOneModelHasItsRate(t *testing.T) {
	const rows = "id,model,passed\n1,m,true\n2,m,false\n3,m,true\n4,m,true\n"
	want := map[string]float64{"passed": 0.75}
	requireValues(t, rows, Options{Metrics: []string{"passed"}}, "rows", want)
	requireValues(t, rows, Options{Variant: "model", Metrics: []string{"passed"}}, "m", want)
}

func TestTotalsGiveWhatTheirUnitsWould(t *testing.T) {
	const totals = "arm,views,clicks\ncontrol,1000,50\nt,3000,105\ncontrol,2000,100\n"
	o := Options{Variant: "arm", Metrics: []string{"clicks/views"}, Primary: "clicks/views", Totals: true}
	got := requireValues(t, totals, o, "t", map[string]float64{"clicks/views": 0.035})
	require.Equal(t, report.Rollback, got.Verdict.Decision)

	units := rowsOf("arm,x", 6000, func(i int) string { return fmt.Sprint(armOfIndex(i), ",", i/2 < 150-45*(i%2)) })
	want := requireValues(t, units, Options{Variant: "arm", Metrics: []string{"x:any"}, Primary: "x"}, "t", nil)
	require.InEpsilon(t, float64(want.Metrics[0].Comparisons["t"].Deciding.P),
		float64(got.Metrics[0].Comparisons["t"].Deciding.P), 1e-9)

	uneven := requireValues(t, strings.Replace(totals, "3000", "2000", 1), o, "t", nil)
	require.Equal(t, report.Warn, uneven.Check("sample_ratio").Status)
	o.Repeats = "drop"
	requireValues(t, totals+"t,10,10\nt,10,10\n", o, "t", map[string]float64{"clicks/views": 115.0 / 3010})
	_, err := run(t, "arm,views,clicks\ncontrol,10,50\nt,10,5\n", o)
	require.ErrorContains(t, err, "the first a part of the second")
	_, err = run(t, "arm,views,clicks\ncontrol,,5\nt,10,5\n", o)
	require.ErrorContains(t, err, "control has a row with an empty cell")
}

func TestAFileWithNoHeaderIsToldSoAndTakesItsColumns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte("control,1\nt,2\ncontrol,5\n"), 0o600))
	o := withDefaults(Options{Variant: "arm", Metrics: []string{"x"}})
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	o.Table.ColumnsFlag(flags)
	_, err := Run(t.Context(), []string{path}, o)
	require.ErrorContains(t, err, "seems to have no header; name its columns, as with --columns")

	require.NoError(t, flags.Set("columns", "arm,x"))
	require.Equal(t, 3.0, scene.Value(compareFiles(t, o, path), "x", "control"))
}

func TestTheDefaultThresholdDecidesNothingOnScoresThatAreNoProbabilities(t *testing.T) {
	const rows = "label,old,new\n1,80,90\n0,20,10\n"
	o := Options{Label: "label", Scores: []string{"old", "new"}, ThresholdAssumed: true, Primary: "auc"}
	requireValues(t, rows, o, "new", map[string]float64{"auc": 1})
	o.Primary = "accuracy"
	_, err := run(t, rows, o)
	require.ErrorContains(t, err, "give --threshold")
}

func TestRowsAreNoUnitsWhereAUserHasSeveral(t *testing.T) {
	for each, status := range map[int]report.Status{1: "", 3: report.Warn} {
		rows := rowsOf("user_id,arm,x", 600, func(i int) string {
			return fmt.Sprint(i/each, ",", armOfIndex(i/each), ",", i)
		})
		r := requireValues(t, rows, Options{Variant: "arm", Metrics: []string{"x"}, Primary: "x"}, "t", nil)
		require.Equal(t, status, scene.Amiss(r)["shared_variant"])
	}
}

func TestASegmentsNumbersAreCutIntoQuartilesHoweverTheyAreWritten(t *testing.T) {
	for _, format := range []string{"1%03d.5", "1.%03d,5", "1 %03d,5", "1,%03d.5"} {
		rows := "arm;amount;spent\n"
		for row := range 400 {
			rows += fmt.Sprintf("%s;"+format+";%d\n", []string{"control", "b"}[row%2], row, row%7)
		}
		r, err := run(t, rows, Options{Variant: "arm", Metrics: []string{"spent"}, Segments: []string{"amount"}})
		require.NoError(t, err)
		require.Len(t, r.Segments, 4, format)
		require.Equal(t, "up to 1100", r.Segments[0].Value, format)
	}
}
