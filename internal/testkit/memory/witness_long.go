//go:build long

package memory

import (
	"regexp"
	"testing"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// witness is a service on ClickHouse that is told all that a scene does.
// It holds the source in memory and the scan's SQL to the same reports.
type witness struct{ stage *testkit.Stage }

func newWitness(t testing.TB) witness { return witness{stage: testkit.NewStage(t)} }

func (w witness) call(now time.Time, method, path string, body any) {
	w.stage.T.Helper()
	w.stage.Set(now.Sub(scene.Start))
	w.stage.OK(method, path, body, nil)
}

// fromTheStore matches what a service takes from there: the series by day, and the report's inputs.
var fromTheStore = regexp.MustCompile(`^\.(daily|inputs)\b`)

func (w witness) confirm(now time.Time, inMemory *report.Report) {
	w.stage.T.Helper()
	w.stage.Set(now.Sub(scene.Start))
	served := new(report.Report)
	w.stage.OK("POST", "/v1/experiments/e1/reports", scene.M{"phase": inMemory.Phase}, served)
	testkit.RequireClose(w.stage.T, served, inMemory, 1e-12, fromTheStore)
}
