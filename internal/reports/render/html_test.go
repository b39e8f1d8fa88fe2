package render_test

import (
	"encoding/json"
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/document"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// everyPart has NAME wherever a user's text can go, and DIFFERENCE wherever a comparison does.
const everyPart = `{
	"experiment": NAME, "description": NAME, "phase": 1, "control": "c", "task": "binary", "alpha": 0.05, "sequential": true, "notes": [NAME],
	"variants": [{"key": "c", "units": 5}, {"key": NAME, "units": 5}],
	"health": [{"check": "sample_ratio", "status": "warn", "message": NAME}],
	"verdict": {"decision": "ship", "variant": NAME, "reason": NAME, "broken": {NAME: [NAME]}, "arms": {NAME: {"decision": "drop", "reason": NAME}}},
	"views": [{"name": "served_time", "note": NAME, "metrics": [METRIC]}], "weeks": [{"start": "2026-01-01", "metric": METRIC}],
	"metrics": [METRIC], "segments": [{"attribute": NAME, "value": NAME, "metrics": [METRIC]}],
	"models": {NAME: {
		"roc": [[0, 0], [1, 1]], "precision_recall": [[1, 1]], "calibration": [{"score": 0.5, "positive": 0.5}],
		"confusion": {"classes": [NAME, "b"], "counts": [[0, 0], [1, 2]]}, "classes": [{"class": NAME, "precision": null}]}},
	"drift": {"edges": [0, 1], "histograms": {NAME: [1]}, "days": {NAME: [{"date": "2026-01-01"}, {"date": "2026-01-02"}]}},
	"daily": {"metric": NAME, "days": [{"date": "2026-01-01", "comparisons": {}}, {"date": "2026-01-02", "comparisons": {NAME: DIFFERENCE}}]}}`

const (
	metric    = `{"name": NAME, "role": "guardrail", "values": {"c": {"value": 1, "offline": 2}, NAME: {"value": null}}, "comparisons": {NAME: DIFFERENCE}}`
	measured  = `{"diff": 2, "signal": "worse", "ci": [1, 3], "sequential": {"ci": [-4, 8]}}`
	undefined = `{"diff": null, "se": null, "ci": null, "p": null, "lift": null, "lift_ci": null, "sequential": null}`
)

func reportWith(t *testing.T, name, difference string) *report.Report {
	return parseWith(t, everyPart, name, difference)
}

func parseWith(t *testing.T, pattern, name, difference string) *report.Report {
	quoted, err := json.Marshal(name)
	require.NoError(t, err)
	pattern = strings.ReplaceAll(pattern, "METRIC", metric)
	filled := strings.NewReplacer("NAME", string(quoted), "DIFFERENCE", difference).Replace(pattern)
	r, err := report.Parse([]byte(filled))
	require.NoError(t, err)
	return r
}

func asHTML(t *testing.T, r *report.Report) string {
	format, err := render.ByName("html")
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, format.Write(&page, r))
	require.NotRegexp(t, `NaN|Inf\b|ZgotmplZ|<script|https?:`, page.String())
	return page.String()
}

func TestMarkupStaysTextInHTMLAndSVG(t *testing.T) {
	const markup = `"'></title></svg><marquee>&amp;`
	page, harmless := asHTML(t, reportWith(t, markup, measured)), asHTML(t, reportWith(t, "a harmless name", measured))
	require.Equal(t, strings.Count(harmless, "<"), strings.Count(page, "<"))
	require.Equal(t, strings.Count(harmless, `"`), strings.Count(page, `"`))
	require.Equal(t, strings.Count(harmless, "a harmless name"), strings.Count(html.UnescapeString(page), markup))
}

func TestHTMLShowsTheIntervalThatTheVerdictReads(t *testing.T) {
	for sequential, want := range map[bool][2]string{true: {"-4.000 to +8.000", "+1.000 to"}, false: {"+1.000 to +3.000", "-4.000 to"}} {
		pattern := strings.Replace(everyPart, `"sequential": true`, fmt.Sprintf(`"sequential": %t`, sequential), 1)
		page := html.UnescapeString(asHTML(t, parseWith(t, pattern, "t", measured)))
		require.Contains(t, page, want[0])
		require.NotContains(t, page, want[1])
	}
}

func TestHTMLHasEveryPartInOrder(t *testing.T) {
	require.Regexp(t, `(?s)id="verdict".*Health.*What decides.*broken.*Served time.*day by day.*week by week.*ROC.*Precision and recall.*Calibration.*Score distribution.*Confusion.*Segments.*Offline`,
		asHTML(t, reportWith(t, "t", measured)))
}

func TestHTMLOfSparseReports(t *testing.T) {
	for _, difference := range []string{undefined, `{"diff": 0, "ci": [0, 0]}`, `{"diff": 1e300, "ci": [-1e305, 1e305]}`, `{"diff": 1e-300, "ci": [0, 2e-300]}`} {
		asHTML(t, reportWith(t, "t", difference))
	}
	r := reportWith(t, "t", undefined)
	r.Variants = r.Variants[:1]
	require.Contains(t, asHTML(t, r), "standard error")
	r.Variants[0].Units = 0
	require.Contains(t, asHTML(t, r), "No data yet")
}

func TestSectionsAsHTML(t *testing.T) {
	format, err := render.ByName("html")
	require.NoError(t, err)
	var page strings.Builder
	table := document.NewTable("of", "units")
	table.Add(document.Text("<a>"), document.Count(1000))
	require.NoError(t, format.WriteResult(&page, nil, []document.Section{{Title: "Power", Table: table}}))
	require.Contains(t, page.String(), "<h1>Power</h1>")
	require.Contains(t, page.String(), `<td>&lt;a&gt;</td><td class="number">1,000</td>`)
}
