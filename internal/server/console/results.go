package console

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/archive"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

type resultsView struct {
	// Subject is empty on the page that lists the Metrics.
	archive.Subject
	Metrics []choice
	Rows    []resultRow
	Pager   pager
	Summary string
}

type resultRow struct {
	archive.PastResult
	Verdict        report.Verdict
	Text, Interval string
	// Tone is empty where the interval holds zero.
	Tone string
	// From, Width and At are in percent of a width that has zero in the middle.
	From, Width, At float64
}

// margin95 is the half width of a 95% interval, in standard errors.
const margin95 = 1.96

func (s *console) showResults(c *gin.Context) error {
	past, err := s.Reporter.Archive.PastResults(c.Request.Context())
	if err != nil {
		return err
	}
	view := resultsView{Subject: archive.Subject{Metric: c.Query("metric"), Use: c.Query("use")}}
	for subject, results := range past {
		row := choice{Label: subject.Metric, Address: "/results?metric=" + url.QueryEscape(subject.Metric)}
		if subject.Use != "" {
			row.Label = subject.Use + ", of the library"
			row.Address = "/results?use=" + url.QueryEscape(subject.Use)
		}
		row.Count = len(results)
		view.Metrics = append(view.Metrics, row)
	}
	slices.SortFunc(view.Metrics, func(a, b choice) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Label, b.Label))
	})
	if results := past[view.Subject]; results != nil {
		rows := resultRows(results)
		view.Summary = summaryOf(rows)
		view.Rows, view.Pager = paged(c, rows)
	}
	return s.show(c, "results", page{Title: "Past results", Data: view})
}

// resultRows share one scale.
func resultRows(results []archive.PastResult) (rows []resultRow) {
	far := 0.0
	for _, r := range results {
		far = max(far, math.Abs(r.Lift.Lift)+margin95*r.SE)
	}
	place := func(x float64) float64 { return math.Round(5000+4700*x/far) / 100 }
	for _, r := range results {
		lift, low, high := r.Lift.Lift, r.Lift.Lift-margin95*r.SE, r.Lift.Lift+margin95*r.SE
		row := resultRow{
			PastResult: r, Verdict: report.Verdict{Decision: r.Decision}, Text: report.SignedPercent(lift), Interval: report.SignedPercent(low) + " to " + report.SignedPercent(high),
			From: place(low), Width: place(high) - place(low), At: place(lift),
		}
		if low*high > 0 {
			row.Tone = map[bool]string{true: report.Better, false: report.Worse}[lift > 0 == (r.Better != string(experiments.Lower))]
		}
		rows = append(rows, row)
	}
	return rows
}

func summaryOf(rows []resultRow) string {
	tones, sizes := map[string]int{}, make([]float64, len(rows))
	for i, row := range rows {
		tones[row.Tone]++
		sizes[i] = math.Abs(row.Lift.Lift)
	}
	slices.Sort(sizes)
	return fmt.Sprintf("Of %s, %d made it better and %d worse; the rest could not tell. Half of the measured lifts are within %s of zero.",
		report.Plural(len(rows), "treatment"), tones[report.Better], tones[report.Worse],
		report.Percent(sizes[len(sizes)/2]))
}
