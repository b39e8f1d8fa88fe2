package e2e_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// After each accident here, a report must be whole, say what it lacks, or be refused.

// enrol sends 100 more units, each with an exposure and a purchase, and has them shipped.
func enrol(s testkit.Client, first int, at time.Time) {
	var events []M
	for unit := first; unit < first+100; unit++ {
		events = append(events, M{"type": "exposure", "experiment": "e", "unit": unit, "variant": arm(unit)["variant"], "time": at},
			M{"type": "outcome", "name": "purchase", "unit": unit, "value": 5 + unit%3 + 4*(unit%2), "time": at})
	}
	s.Send(events...)
}

func requireLost(t *testing.T, r *report.Report, events int, says string) {
	t.Helper()
	c := r.Check("lost_events")
	require.True(t, c.Status == report.Warn || c.Note, c.Message)
	require.Equal(t, events, c.Count, c.Message)
	require.Regexp(t, says, c.Message)
}

func requireWhole(t *testing.T, r *report.Report, units int) {
	t.Helper()
	require.Empty(t, r.Losses)
	require.Equal(t, units, r.Units())
}

func TestAnotherWarehouseIsRefusedUntilItIsAdopted(t *testing.T) {
	t.Parallel()
	server := testkit.StartShards(t, 1)[0]
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{ClickHouse: server.DSN + "/prod"}})
	s.Launch("e", revenue)
	enrol(s.Client, 0, time.Now())
	other := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{ClickHouse: server.DSN + "/staging"}})
	require.NoError(t, other.Node.Ship(t.Context()))
	s.Stop()
	analyzer := func(dsn string, args ...string) testkit.Result {
		return testkit.Run(t, "analyzer", append(args, "--data", s.Data, "--clickhouse", dsn)...)
	}
	for dsn, says := range map[string]string{
		"":                      "give the --clickhouse",
		server.DSN + "/prdo":    "events went to the database prod at .* holds none of them.*adopt-warehouse",
		server.DSN + "/staging": "holds another installation's",
	} {
		require.Regexp(t, says, analyzer(dsn, "report", "e").Err)
	}
	var created uint8
	require.NoError(t, server.Conn.QueryRow(t.Context(), "EXISTS DATABASE prdo").Scan(&created))
	require.Zero(t, created)
	requireWhole(t, parseReport(t, analyzer(server.DSN+"/prod", "report", "e", "--format", "json").Out), 100)

	// A service keeps what it cannot ship, and goes on deciding.
	wrong := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: s.Data}})
	enrol(wrong.Client, 100, time.Now())
	require.Contains(t, wrong.Do("POST", "/v1/experiments/e/reports", nil).Error.Message, "adopt-warehouse")
	require.Contains(t, analyzer("", "adopt-warehouse").Out, "now uses the embedded")
	r := wrong.Report("e")
	requireLost(t, r, 200, "lacks 200 of the 200")
	require.Equal(t, 100, r.Units())
}

func TestSomeoneElsesTableIsLeftAlone(t *testing.T) {
	t.Parallel()
	server := testkit.StartShards(t, 1)[0]
	s := testkit.StartEmbedded(t)
	s.Stop()
	for _, table := range []string{"events", "migrations"} {
		for _, statement := range []string{"CREATE DATABASE theirs_%[1]s", "CREATE TABLE theirs_%[1]s.%[1]s ENGINE = MergeTree ORDER BY time AS SELECT now() - number * 8640 AS time, 'u' AS unit FROM numbers(1000)"} {
			require.NoError(t, server.Conn.Exec(t.Context(), fmt.Sprintf(statement, table)))
		}
		for _, command := range []string{"retain 30d", "erase u", "adopt-warehouse"} {
			result := testkit.Run(t, "analyzer", append(strings.Fields(command), "--data", s.Data, "--clickhouse", server.DSN+"/theirs_"+table)...)
			require.Contains(t, result.Err, "is not Evenhand's")
		}
		var rows, tables uint64
		require.NoError(t, server.Conn.QueryRow(t.Context(), fmt.Sprintf("SELECT sum(total_rows), count() FROM system.tables WHERE database = 'theirs_%s'", table)).Scan(&rows, &tables))
		require.Equal(t, []uint64{1000, 1}, []uint64{rows, tables})
	}
}

func TestAProfileCannotCutAReportShort(t *testing.T) {
	t.Parallel()
	server := testkit.StartShards(t, 1)[0]
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{ClickHouse: server.DSN}})
	s.Launch("e", revenue)
	enrol(s.Client, 0, time.Now())
	s.Stop()
	for profile, refused := range map[string]bool{
		"limit=10": false, "offset=10": false, "aggregate_functions_null_for_empty=1": false, "max_rows_to_read_leaf=50&read_overflow_mode_leaf=break": true,
	} {
		result := testkit.Run(t, "analyzer", "report", "e", "--format", "json", "--data", s.Data, "--clickhouse", server.DSN+"?"+profile)
		if require.Equal(t, refused, result.Failed, "%s: %s", profile, result.Err); !refused {
			requireWhole(t, parseReport(t, result.Out), 100)
		}
	}
}

func TestErasingRetentionAndRepeatsRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", revenue, time.Now().Add(-2*day))
	enrol(s.Client, 0, time.Now().Add(-20*day)) // from before the start
	for range 2 {
		enrol(s.Client, 100, time.Now().Add(-day))
	}
	s.Analyzer("erase", "150")
	s.Analyzer("retain", "5d")
	requireWhole(t, s.Report("e"), 99)
	require.Empty(t, noError[ledger.Proof](t)(s.Ledger.ProveAll(t.Context())).Shortfalls)

	// The id is not kept there.
	s.SQL("SELECT throwIf(countIf(command LIKE '%\\'150\\'%') > 0 OR count() = 0) FROM system.mutations " +
		"WHERE database = currentDatabase()")

	// Nor do they hide a loss.
	s.SQL("ALTER TABLE evenhand.events DELETE WHERE unit = '151' SETTINGS mutations_sync = 2")
	requireLost(t, s.Report("e"), 4, "lacks")
}

func TestRetentionNeitherReplacesAReportNorIsForgotten(t *testing.T) {
	t.Parallel()
	s, weekAgo := start(t), time.Now().Add(-7*day).UTC().Format(time.DateOnly)
	s.Launch("e", revenue, time.Now().Add(-10*day))
	enrol(s.Client, 0, time.Now().Add(-9*day))
	requireWhole(t, s.Report("e", weekAgo), 100)
	s.Analyzer("retain", "5d")
	require.NoError(t, s.Store.Delete(t.Context(), "settings", "retention")) // as in an older backup of the store
	requireLost(t, s.Report("e", weekAgo), 0, "^Retention has deleted[^.]*\\. Read the stored reports instead\\. Get")
	requireWhole(t, parseReport(t, s.Do("GET", "/v1/experiments/e/reports/"+weekAgo, nil).Body), 100)
}

func TestTheFirstReleasesEventsAreAdoptedAsTheyStand(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: testkit.Unpack(t, "testdata/data-1.tar.gz")}})
	requireWhole(t, s.Report("e1"), 2)
	s.SQL("ALTER TABLE evenhand.events DELETE WHERE load = 0 SETTINGS mutations_sync = 2")
	requireLost(t, s.Report("e1"), 4, "lacks 4 of the 4 events that the first release stored before")
}

func TestALossHoldsTheVerdictBackUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	in := testkit.NewInbox(t)
	notice := func(c *testkit.Scene, events int) M { return M{"type": "loss", "experiment": c.Key, "value": events} }
	winner := s.Scene(scene.FourDays(""))
	loser := s.Scene(scene.FourDays("") + `,"auto_pause":true`)
	winner.Spend(0, 2, 1)
	loser.Spend(0, 2, -1)
	// By hand: 500 units an arm give a count an error of 22, and a tenth of that is 2.2.
	winner.Send(notice(winner, 2))
	requireVerdict(t, winner.ReportAt(2*day), report.Ship, "")
	s.Set(day)
	winner.Send(notice(winner, 1), notice(loser, 3))
	r := winner.ReportAt(2 * day)
	requireVerdict(t, r, report.Continue, "analyzer accept-loss e1")
	require.Equal(t, []any{true, report.Continue}, []any{r.Verdict.Held, r.Verdict.Arms["treatment"].Decision})
	require.NoError(t, loser.RunDaily(2*day, in))
	requireVerdict(t, loser.Stored()[1], report.Continue, "accept-loss")
	require.Equal(t, experiments.Running, s.Catalog.View().Find(loser.Key).Status)

	for _, c := range []*testkit.Scene{winner, loser} {
		require.NoError(t, s.Reporter.Archive.Accept(t.Context(), c.ReportAt(2*day)))
	}
	r = winner.ReportAt(2 * day)
	requireVerdict(t, r, report.Ship, "")
	requireLost(t, r, 3, "Accepted")
	require.NoError(t, loser.RunDaily(3*day, in))
	require.Equal(t, experiments.Paused, s.Catalog.View().Find(loser.Key).Status)
	winner.Send(notice(winner, 3))
	requireVerdict(t, winner.ReportAt(3*day+1), report.Continue, "accept-loss")
}

func TestAcceptLossSaysWhatItGivesUp(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", decidesOnRevenue)
	accept := func() string { return s.Analyzer("accept-loss", "e") }
	require.Contains(t, accept(), "nothing to accept")
	s.Send(M{"type": "loss", "value": 40})
	require.True(t, s.Report("e").Verdict.Held)
	require.Contains(t, accept(), "the loss of 40 events")
	require.False(t, s.Report("e").Verdict.Held)
}

func TestAnUpgradeDoesNotTakeAMistypedDatabase(t *testing.T) {
	t.Parallel()
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{
		Data: testkit.Unpack(t, "testdata/data-1.tar.gz"), ClickHouse: testkit.StartShards(t, 1)[0].DSN + "/mistyped",
	}})
	require.Contains(t, s.Do("POST", "/v1/experiments/e1/reports", nil).Error.Message, "has no events, and this store has experiments")
	s.Stop()
	requireWhole(t, testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: s.Data}}).Report("e1"), 2)
}

func TestFurtherExpiryIsAFurtherLoss(t *testing.T) {
	t.Parallel()
	s, date := start(t), time.Now().Add(-6*day).UTC().Format(time.DateOnly)
	s.Launch("e", decidesOnRevenue, time.Now().Add(-10*day))
	enrol(s.Client, 0, time.Now().Add(-8*day))
	s.Analyzer("retain", "9d")
	require.True(t, s.Report("e", date).Verdict.Held)
	s.Analyzer("accept-loss", "e")
	s.Analyzer("retain", "5d")
	require.True(t, s.Report("e", date).Verdict.Held)
	require.Equal(t, 100, parseReport(t, s.Do("GET", "/v1/experiments/e/reports/"+date, nil).Body).Units())
}

func TestASearchWaitsOnALossInAnEarlierRound(t *testing.T) {
	t.Parallel()
	s := testkit.NewStage(t)
	definition := strings.NewReplacer("days: 7 ", "days: 1 ", "auto: false", "auto: true").Replace(block(t, "docs/tuning.md", "On live traffic", "yaml"))
	testkit.MustRun(t, "assign", "apply", testkit.File(t, "e.yaml", definition), "--url", s.URL, "--start")
	c := s.SceneOf("ranker-blend")
	c.Outcome("complaint", "a test", 0, nil, 1)
	for today := range 2 {
		var requests []M
		for unit := range 500 {
			requests = append(requests, M{"experiment": c.Key, "unit": fmt.Sprint(c.Key, "-", today, "-", unit)})
			c.Outcome("purchase", fmt.Sprint(today, "-", unit), time.Duration(today)*day+time.Hour, nil,
				float64(20+unit%7))
		}
		s.OK("POST", "/v1/assignments", M{"requests": requests}, nil)
		if today == 1 {
			s.SQL("ALTER TABLE evenhand.events DELETE WHERE unit LIKE 'ranker-blend-0-%' SETTINGS mutations_sync = 2")
		}
		require.NoError(t, c.RunDaily(time.Duration(today+1)*day, testkit.NewInbox(t)))
		require.Equal(t, 2, s.Catalog.View().Find(c.Key).Phase)
	}
	r := s.Report(c.Key)
	requireLost(t, r, 1000, "lacks")
	require.Contains(t, r.Verdict.Reason, "accept-loss")
}

func TestAnAnalyzerBesideARunningEngineNeedsNoLibrary(t *testing.T) {
	s := testkit.StartEmbedded(t)
	s.Launch("e", revenue)
	enrol(s.Client, 0, time.Now())
	requireWhole(t, s.Report("e"), 100)
	t.Setenv("CHDB_LIB_PATH", filepath.Join(t.TempDir(), "none.so"))
	requireWhole(t, parseReport(t, s.Analyzer("report", "e", "--format", "json")), 100)
}

func TestAnalyzerWithRedisButNoEventsIsRefused(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "new")
	result := testkit.Run(t, "analyzer", "report", "e", "--data", data, "--redis", "redis://"+testkit.FreeAddress(t))
	require.Contains(t, result.Err, "give the --clickhouse")
	require.NoDirExists(t, data)
}

func TestALossIsTheOnlyWarningOfAHealthyExperiment(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(decidesOnRevenue)
	c.Send(M{"type": "loss", "experiment": c.Key, "value": 3})
	c.Spenders(time.Hour, 1)
	require.Equal(t, map[string]report.Status{"lost_events": report.Warn}, amiss(c.ReportAt(day)))
}

func TestANodeThatIsBehindIsNamedInReportsOfEarlierTimes(t *testing.T) {
	t.Parallel()
	c := testkit.NewStage(t).Scene(decidesOnRevenue)
	require.NoError(t, c.Store.Put(t.Context(), "nodes", "dead-node", []byte(`{"through":"2025-03-02T12:00:00Z"}`)))
	// What the node has taken in since may be about any earlier time.
	require.Contains(t, c.ReportAt(3*day, "2025-03-01").Check("lost_events").Message, "dead-node")
}

func TestErasedEventsThatARestoreBringsBackAreNamed(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", revenue, longAgo)
	enrol(s.Client, 0, longAgo)
	s.Report("e")
	s.SQL("CREATE TABLE evenhand.backup ENGINE = Memory AS SELECT * FROM evenhand.events WHERE unit = '7'")
	s.Analyzer("erase", "7")
	s.SQL("INSERT INTO evenhand.events SELECT * FROM evenhand.backup")
	requireLost(t, s.Report("e"), 2, "has 2 events again")
	require.Contains(t, testkit.Run(t, "assign", s.Command("doctor")...).Out, "got 2 events back")

	s.Analyzer("erase", "7")
	require.Equal(t, 99, s.Report("e").Units())
}
