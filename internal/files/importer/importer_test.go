package importer_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/files/importer"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// Every expected figure here is worked out by hand, from the rows in the test.

func TestMain(m *testing.M) { testkit.Main(m) }

const ofPurchases = "--type outcome --name purchase"

// shop is an experiment on revenue, whose unit e1-1 is in the control.
type shop struct{ *testkit.Scene }

func openShop(t *testing.T) shop {
	t.Parallel()
	return openAnother(testkit.Start(t, app.ServiceConfig{}), "e1", scene.Revenue)
}

// openAnother is on the machine's clock, as the commands are.
func openAnother(service *testkit.Service, key, definition string) shop {
	s := shop{(&testkit.Stage{Service: service}).SceneOf(key)}
	s.Launch(key, definition, scene.Start)
	s.Expose(1, 0)
	return s
}

func (s shop) load(content, flags string) (summary importer.Summary) {
	s.T.Helper()
	args := append([]string{"import", testkit.File(s.T, "rows", content), "--format=json"}, strings.Fields(flags)...)
	require.NoError(s.T, json.Unmarshal([]byte(s.Analyzer(args...)), &summary))
	return summary
}

// report sends the events so far first.
func (s shop) report() *report.Report {
	s.Send(s.Take()...)
	return s.Report(s.Key)
}

func (s shop) requireRevenue(want float64) {
	s.T.Helper()
	r := s.report()
	require.Empty(s.T, r.Losses)
	require.Equal(s.T, want, scene.Value(r, "revenue", "control"))
}

func (s shop) requireRows(want int, condition string) {
	s.T.Helper()
	s.SQL(fmt.Sprintf("SELECT throwIf(count() != %d) FROM evenhand.events WHERE %s", want, condition))
}

func TestNoFileOfAnImportCountsIfALaterOneIsBad(t *testing.T) {
	s := openShop(t)
	good := testkit.File(t, "a.csv", "unit,value,time\ne1-1,5,2025-03-02\n")
	bad := testkit.File(t, "b.csv", "unit,value,time\ne1-1,five,2025-03-02\n")
	args := append(s.Command("import", good, bad), strings.Fields(ofPurchases)...)
	require.Contains(t, testkit.Run(t, "analyzer", args...).Err, "nothing was imported")
	s.requireRevenue(0)
	s.requireRows(0, "type = 'outcome'")
}

func TestAnOutcomeThatWasSentWithOnlyItsRequestIsReplaced(t *testing.T) {
	s := openShop(t)
	s.Predict(1, 0, "r1", 0.5)
	s.Outcome("purchase", 1, time.Hour, "r1", 100, testkit.M{"unit": nil, "id": "o1"})
	s.requireRevenue(100)

	summary := s.load("request,id,value,time\nr1,o1,7,2025-03-01 01:00\n", ofPurchases+" --replace --experiment e1")
	require.Equal(t, []int{0, 1}, []int{summary.Imported, summary.Replaced})
	s.requireRevenue(7)
	s.requireRows(1, "type = 'outcome'")
}

func TestAReplacementIsACorrectionOfTheTimeThatItMovesEventsTo(t *testing.T) {
	s := openShop(t)
	s.load("unit,id,value,time\ne1-1,o1,7,2024-03-02\n", ofPurchases)
	s.load("unit,id,value,time\ne1-1,o1,7,2025-03-02\n", ofPurchases+" --replace")
	corrections, err := ledger.Corrections(t.Context(), s.Store, "")
	require.NoError(t, err)
	require.Len(t, corrections, 1)
	require.Equal(t, []int{2024, 2025}, []int{corrections[0].First.Year(), corrections[0].Last.Year()})
	s.requireRevenue(7)
}

func TestAReplacedLinkKeepsOneRowUnderEachID(t *testing.T) {
	s := openShop(t)
	s.load("unit,alias,id,time\ne1-1,account,l1,2025-03-02\n", "--type alias")
	summary := s.load("unit,alias,id,time\ne1-1,account,l1,2025-03-04\n", "--type alias --replace")
	require.Equal(t, 1, summary.Replaced)
	s.requireRows(2, "type = 'alias'")
	s.requireRows(2, "type = 'alias' AND toDate(time) = '2025-03-04'")
}

func TestAnErasedUnitsRowsStayOutWhateverTimeTheFlagGivesThem(t *testing.T) {
	s := openShop(t)
	const undated = "unit,value\ne1-1,5\ne1-2,5\n"
	s.load(undated, ofPurchases+" --time 2025-03-02")
	s.Analyzer("erase", "e1-2")
	later := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	require.Zero(t, s.load(undated, ofPurchases+" --time "+later).Imported)
	s.requireRows(0, "unit = 'e1-2'")
}

func TestInterleavedListsAreImportedAndSynced(t *testing.T) {
	t.Parallel()
	service := testkit.Start(t, app.ServiceConfig{})
	const interleaved = `"design":{"kind":"interleaving","outcome":"click","window":"1h"}`
	const lists = `{"unit":"%[1]s-1","variant":"control","request":"r","time":"2025-03-01T00:10:00Z",` +
		`"items":["a","b"],"teams":["control","treatment"]}`
	for _, way := range []string{"import", "sync"} {
		s := openAnother(service, way, interleaved)
		s.Outcome("click", 1, 20*time.Minute, "r", 1, testkit.M{"item": "b"})
		if way == "import" {
			s.load(fmt.Sprintf(lists, s.Key), "--type prediction --experiment "+s.Key)
		} else {
			path := testkit.File(t, "lists.jsonl", fmt.Sprintf(lists, s.Key))
			const source = "sources: [{name: lists, kind: files, type: prediction, experiment: %s, path: %q}]"
			s.Analyzer("sync", "--sources", testkit.File(t, "sources.yaml", fmt.Sprintf(source, s.Key, path)))
		}
		r := s.report()
		require.Equal(t, map[string]float64{"control": 0, "treatment": 1}, r.Design.Draft.Credit, way)
	}
}

func TestRetractSaysWhatToDoAboutASource(t *testing.T) {
	s := openShop(t)
	path := testkit.File(t, "orders.csv", "unit,value,time\ne1-1,5,2025-03-02\n")
	source := fmt.Sprintf("sources: [{name: orders, kind: files, type: outcome, outcome: purchase, path: %q}]", path)
	s.Analyzer("sync", "--sources", testkit.File(t, "sources.yaml", source))

	const remedy = "analyzer sync orders --full"
	require.Contains(t, testkit.Run(t, "analyzer", s.Command("retract", "--batch", "orders")...).Err, remedy)
	require.Contains(t,
		s.Analyzer("retract", "--outcome=purchase", "--received-from=2000-01-01", "--received-to=2100-01-01"), remedy)
	s.requireRevenue(5)
}
