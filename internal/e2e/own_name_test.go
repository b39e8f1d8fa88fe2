package e2e_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

var platforms = []string{"ios", "web"}

// everyTask has columns for each task, and two business metrics. No two metrics have like values.
func everyTask(t *testing.T) (path string) {
	random := rand.New(rand.NewPCG(32, 32))
	rows := []string{"unit,arm,os,item,score,label,class,truth,eta,took,spent,waited"}
	for row := range 2400 {
		unit, label := row/4, random.IntN(3)/2
		arm, platform := unit%2, unit/2%2
		score := 0.7*random.Float64() + 0.1*float64(label*(1+arm+platform))
		truth := random.IntN(3)
		class := (truth + random.IntN(3+2*arm)/(2+2*arm)) % (2 + platform)
		rows = append(rows, fmt.Sprintf("%d,%s,%s,i%d,%.4f,%d,c%d,c%d,%.1f,%.1f,%d,%d",
			unit, []string{"control", "treatment"}[arm], platforms[platform], row%4, score, label, class, truth,
			30+5*random.NormFloat64(), 30+float64(4*arm+3*platform), random.IntN(40+9*arm+20*platform),
			random.IntN(900-200*arm+300*platform)))
	}
	return testkit.File(t, "rows.csv", strings.Join(rows, "\n"))
}

var (
	htmlTag = regexp.MustCompile(`(?s)<(style|svg).*?</(style|svg)>|<[^>]*>`)
	figure  = regexp.MustCompile(`-?\d[\d,]*(\.\d+)?`)
)

// requireValuesIn looks for a metric's value in each arm, as far as its digits are shown.
func requireValuesIn(t *testing.T, text string, r *report.Report, metric string) {
	t.Helper()
	for variant, want := range r.Metric(metric).Values {
		isIt := func(digits string) bool {
			shown, _ := strconv.ParseFloat(strings.ReplaceAll(digits, ",", ""), 64)
			return math.Abs(shown-float64(want.Value)) <= 6e-4*math.Abs(shown)
		}
		require.True(t, slices.ContainsFunc(figure.FindAllString(text, -1), isIt),
			"%s of %s is %v, which is not in %q", metric, variant, want.Value, text)
	}
}

// requireOwnTables checks each table of segments that people see. It returns the metrics that head them.
func requireOwnTables(t *testing.T, page string, alone map[string]*report.Report) (metrics []string) {
	t.Helper()
	page = strings.ReplaceAll(htmlTag.ReplaceAllString(page, " "), `\`, "")
	for _, table := range strings.Split(page, "Segments: ")[1:] {
		metric := strings.Fields(table)[0]
		metrics = append(metrics, metric)
		for _, row := range strings.Split(table, " os ")[1 : 1+len(platforms)] {
			row, _, _ = strings.Cut(row, "Segments decide") // the note under the table
			requireValuesIn(t, row[:min(len(row), 300)], alone[row[:3]], metric)
		}
	}
	return metrics
}

func requireOwnRows(t *testing.T, sheet string, alone map[string]*report.Report) {
	t.Helper()
	rows := noError[[][]string](t)(csv.NewReader(strings.NewReader(sheet)).ReadAll())
	cell := func(row []string, column string) string { return row[slices.Index(rows[0], column)] }
	checked := 0
	for _, row := range rows[1:] {
		if r := alone[cell(row, "segment_value")]; r != nil && r.Metric(cell(row, "metric")) != nil {
			shown := noError[float64](t)(strconv.ParseFloat(cell(row, "value"), 64))
			require.InDelta(t, value(r, cell(row, "metric"), cell(row, "variant")), shown, 1e-9, row)
			checked++
		}
	}
	require.Greater(t, checked, 10)
}

// The expected figures are those of the whole report on only that platform's rows.
func TestEveryFigureOfASegmentIsUnderItsOwnMetricsName(t *testing.T) {
	t.Parallel()
	file := everyTask(t)
	for task, c := range map[string]struct{ flags, usual, other string }{
		"binary":     {"--score score --label label", "auc", "recall"},
		"multiclass": {"--score class --label truth", "accuracy", "macro_f1"},
		"regression": {"--score eta --label took", "rmse", "mae"},
		"ranking":    {"--score score --label label --request unit --item item --k 2", "ndcg@2", "mrr"},
	} {
		flags := "--variant arm --unit unit --metric spent --metric waited:mean --lower-is-better waited --task " +
			task + " " + c.flags
		alone := map[string]*report.Report{}
		for _, platform := range platforms {
			alone[platform] = compareFile(t, file, fmt.Sprintf("%s --where os==%q", flags, platform))
		}
		for deciding, headed := range map[string][]string{
			"":                     {c.usual},
			"--primary " + c.other: {c.other},
			"--primary spent":      {"spent"},
			"--primary waited --guardrail spent=0.1 --guardrail " + c.other + "=0.1": {"waited", "spent", c.other},
		} {
			r := compareFile(t, file, flags+" --segment os "+deciding)
			for _, segment := range r.Segments {
				for _, m := range segment.Metrics {
					want := value(alone[segment.Value], m.Name, "treatment")
					require.InDelta(t, want, float64(m.Values["treatment"].Value), 1e-9, m.Name)
				}
			}
			for _, format := range render.Formats() {
				var page strings.Builder
				require.NoError(t, format.Write(&page, r))
				switch format.Name {
				case "json":
				case "csv":
					requireOwnRows(t, page.String(), alone)
				default:
					shown := requireOwnTables(t, page.String(), alone)
					require.Subset(t, shown, headed, "%s, %s, %s", task, deciding, format.Name)
				}
			}
		}
	}
}
