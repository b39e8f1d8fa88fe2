package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/app"
	"github.com/evenhand-ab/evenhand/internal/testkit"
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

func sql(t *testing.T, s *testkit.Service, statements ...string) {
	conn := noError[clickhouse.Conn](t)(clickhouse.Open(s.Engine.Options()))
	defer conn.Close()
	for _, statement := range statements {
		require.NoError(t, conn.Exec(t.Context(), statement))
	}
}

func requireLost(t *testing.T, r *report.Report, events int, says string) {
	t.Helper()
	c := r.Check("lost_events")
	require.Equal(t, []any{report.Warn, events}, []any{c.Status, c.Count}, c.Message)
	require.Regexp(t, says, c.Message)
}

func requireWhole(t *testing.T, r *report.Report, units int) {
	t.Helper()
	require.Empty(t, r.Losses)
	require.Equal(t, units, r.Units())
}

func TestDamageToClickHouseIsCounted(t *testing.T) {
	t.Parallel()
	const firstPart = "evenhand/events/*_1_1_0"
	parts := func(t *testing.T, data string) string {
		found := shell(t, fmt.Sprintf("find -L %q -path '*%s' -type d", filepath.Join(data, "clickhouse", "db"), firstPart))
		require.NotEmpty(t, found)
		return strings.Fields(found)[0]
	}
	for name, c := range map[string]struct {
		// Either happens while the service runs, or between two of its lives.
		running func(*testing.T, *testkit.Service)
		stopped func(t *testing.T, data, backup string)
		lost    int
	}{
		"the table is truncated": {running: func(t *testing.T, s *testkit.Service) { sql(t, s, "TRUNCATE TABLE evenhand.events") }, lost: 400},
		"the table is dropped": {running: func(t *testing.T, s *testkit.Service) {
			sql(t, s, "DROP TABLE evenhand.events SYNC")
			require.Equal(t, 503, s.Do("POST", "/v1/experiments/e/reports", nil).Status)
		}, lost: 400},
		"a part is detached": {running: func(t *testing.T, s *testkit.Service) {
			sql(t, s, "ALTER TABLE evenhand.events DETACH PART '"+filepath.Base(parts(t, s.Data))+"'")
		}, lost: 200},
		"a part's file is cut": {stopped: func(t *testing.T, data, _ string) {
			require.NoError(t, os.Truncate(filepath.Join(parts(t, data), "data.bin"), 100))
		}, lost: 200},
		"an older backup is restored": {stopped: func(t *testing.T, data, backup string) {
			shell(t, fmt.Sprintf("rm -r %[1]q/clickhouse && cp -a %[2]q/clickhouse %[1]q", data, backup))
		}, lost: 200},
	} {
		t.Run(name, func(t *testing.T) {
			s, backup := start(t), t.TempDir()
			again := func() { s = testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: s.Data}}) }
			s.Launch("e", revenue)
			enrol(s.Client, 0, time.Now())
			s.Stop()
			shell(t, fmt.Sprintf("cp -a %q/clickhouse %q", s.Data, backup))
			again()
			enrol(s.Client, 100, time.Now())
			requireWhole(t, s.Report("e"), 200)
			if c.running != nil {
				c.running(t, s)
			} else {
				s.Stop()
				c.stopped(t, s.Data, backup)
				again()
			}
			r := s.Report("e")
			requireLost(t, r, c.lost, `embedded ClickHouse lacks \d+ of the \d+ events that the node \S+ stored (at|from) 20`)
			require.Equal(t, 200-c.lost/2, r.Units())
			requireWhole(t, parseReport(t, s.Do("GET", "/v1/experiments/e/reports/latest", nil).Body), 200)
			require.Contains(t, s.Do("GET", "/experiments/e", nil).Body, "This report is not stored")
		})
	}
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
	server, s := testkit.StartShards(t, 1)[0], start(t)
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
	s := start(t)
	s.Launch("e", revenue, time.Now().Add(-2*day))
	enrol(s.Client, 0, time.Now().Add(-20*day)) // from before the start
	for range 2 {
		enrol(s.Client, 100, time.Now().Add(-day))
	}
	testkit.MustRun(t, "analyzer", "erase", "150", "--data", s.Data)
	testkit.MustRun(t, "analyzer", "retain", "5d", "--data", s.Data)
	requireWhole(t, s.Report("e"), 99)
	require.Empty(t, noError[[]ledger.Shortfall](t)(s.Reporter.Shortfalls(t.Context())))

	sql(t, s, "SELECT throwIf(countIf(command LIKE '%\\'150\\'%') > 0 OR count() = 0) FROM system.mutations") // the id is not kept there

	// Nor do they hide a loss.
	sql(t, s, "ALTER TABLE evenhand.events DELETE WHERE unit = '151' SETTINGS mutations_sync = 2")
	requireLost(t, s.Report("e"), 4, "lacks")
}

func TestRetentionNeitherReplacesAReportNorIsForgotten(t *testing.T) {
	s, weekAgo := start(t), time.Now().Add(-7*day).UTC().Format(time.DateOnly)
	s.Launch("e", revenue, time.Now().Add(-10*day))
	enrol(s.Client, 0, time.Now().Add(-9*day))
	requireWhole(t, s.Report("e", weekAgo), 100)
	testkit.MustRun(t, "analyzer", "retain", "5d", "--data", s.Data)
	require.NoError(t, s.Store.Delete(t.Context(), "settings", "retention")) // as in an older backup of the store
	requireLost(t, s.Report("e", weekAgo), 0, "^Retention has deleted[^.]*\\. Read the stored reports instead.$")
	requireWhole(t, parseReport(t, s.Do("GET", "/v1/experiments/e/reports/"+weekAgo, nil).Body), 100)
}

func TestTheFirstReleasesEventsAreAdoptedAsTheyStand(t *testing.T) {
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: unpack(t, "testdata/data-1.tar.gz")}})
	requireWhole(t, s.Report("e1"), 2)
	sql(t, s, "ALTER TABLE evenhand.events DELETE WHERE batch = 0 SETTINGS mutations_sync = 2")
	requireLost(t, s.Report("e1"), 4, "lacks 4 of the 4 events that the first release stored before")
}

func TestDamageToAnIdleSpoolIsNoticed(t *testing.T) {
	for name, damage := range map[string]func(segment string, afterFirstBatch int64) error{
		"deleted":             func(segment string, _ int64) error { return os.Remove(segment) },
		"emptied":             func(segment string, _ int64) error { return os.Truncate(segment, 0) },
		"cut between records": os.Truncate,
		"torn by a kill": func(segment string, _ int64) error {
			whole := testkit.Read(t, segment)
			return os.WriteFile(segment, []byte(whole+whole[16:40]), 0o600)
		},
	} {
		data := t.TempDir()
		p := testkit.Serve(t, "--data", data, "--clickhouse", unreachable(t))
		p.Launch("e", revenue)
		enrol(p.Client, 0, time.Now())
		segment := noError[[]string](t)(filepath.Glob(filepath.Join(data, "spool", "*.seg")))[0]
		afterFirstBatch := int64(len(testkit.Read(t, segment)))
		enrol(p.Client, 100, time.Now())
		require.Error(t, p.Signal(syscall.SIGKILL))
		require.NoError(t, damage(segment, afterFirstBatch))
		if r := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: data}}).Report("e"); name == "torn by a kill" {
			requireWhole(t, r, 200)
		} else {
			requireLost(t, r, 1, "loss of an unknown number of events .* its spool was damaged")
		}
	}
}

func TestADeadNodeIsNotForgotten(t *testing.T) {
	t.Parallel()
	redis, server := testkit.StartRedis(t), testkit.StartShards(t, 1)[0]
	flags := func(data string) []string {
		return []string{"--data", data, "--redis", redis.URL, "--clickhouse", server.DSN}
	}
	data, copied := t.TempDir(), t.TempDir()
	p := testkit.Serve(t, flags(data)...)
	p.Launch("e", revenue)
	requireWhole(t, p.Report("e"), 0)
	require.NoError(t, p.Signal(syscall.SIGTERM))
	shell(t, fmt.Sprintf("cp -a %q/. %q", data, copied))
	name := testkit.Read(t, filepath.Join(data, "spool", "node"))

	// It starts while Redis is away, and dies before Redis is back.
	redis.Kill()
	p = testkit.Serve(t, flags(data)...)
	testkit.Eventually(t, func() bool {
		var rows uint64
		return server.Conn.QueryRow(t.Context(), "SELECT count() FROM evenhand.events WHERE id = 'signed-on'").Scan(&rows) == nil && rows == 2
	})
	server.Kill()
	enrol(p.Client, 0, time.Now())
	require.Error(t, p.Signal(syscall.SIGKILL))
	redis.Revive()
	server.Revive()

	twin := testkit.Serve(t, flags(copied)...)
	requireLost(t, twin.Report("e"), 0, name+` \(ClickHouse knows it`)
	p = testkit.Serve(t, flags(data)...)
	requireWhole(t, p.Report("e"), 100)
}

func TestALossHoldsTheVerdictBackUntilItIsAccepted(t *testing.T) {
	s, in := newStage(t), newInbox(t)
	notice := func(c *scene, events int) M { return M{"type": "loss", "experiment": c.key, "value": events} }
	winner, loser := s.scene(fourDays("")), s.scene(fourDays("")+`,"auto_pause":true`)
	winner.spend(0, 2, 1)
	loser.spend(0, 2, -1)
	// By hand: 500 units an arm give a count an error of 22, and a tenth of that is 2.2.
	winner.Send(notice(winner, 2))
	requireVerdict(t, winner.reportAt(2*day), report.Ship, "")
	s.set(day)
	winner.Send(notice(winner, 1), notice(loser, 3))
	r := winner.reportAt(2 * day)
	requireVerdict(t, r, report.Continue, "analyzer accept-loss e1")
	require.Equal(t, []any{true, report.Continue}, []any{r.Verdict.Held, r.Verdict.Arms["treatment"].Decision})
	require.NoError(t, loser.runDaily(2*day, in))
	requireVerdict(t, loser.stored()[1], report.Rollback, "accept-loss")
	require.Equal(t, experiments.Running, s.Catalog.View().Find(loser.key).Status)

	for _, c := range []*scene{winner, loser} {
		require.NoError(t, s.Reporter.Accept(t.Context(), c.reportAt(2*day)))
	}
	r = winner.reportAt(2 * day)
	requireVerdict(t, r, report.Ship, "")
	requireLost(t, r, 3, "Accepted")
	require.NoError(t, loser.runDaily(3*day, in))
	require.Equal(t, experiments.Paused, s.Catalog.View().Find(loser.key).Status)
	winner.Send(notice(winner, 3))
	requireVerdict(t, winner.reportAt(3*day+1), report.Continue, "accept-loss")
}

func TestAcceptLossSaysWhatItGivesUp(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Launch("e", decidesOnRevenue)
	accept := func() string { return testkit.MustRun(t, "analyzer", "accept-loss", "e", "--data", s.Data) }
	require.Contains(t, accept(), "nothing to accept")
	s.Send(M{"type": "loss", "value": 40})
	require.True(t, s.Report("e").Verdict.Held)
	require.Contains(t, accept(), "the loss of 40 events")
	require.False(t, s.Report("e").Verdict.Held)
}

func TestWrongClocksAndDifferingRepeatsAreCounted(t *testing.T) {
	c := newStage(t).scene(revenue)
	for unit := range 3 {
		c.expose(unit, time.Hour)
	}
	c.outcome("purchase", 0, time.Hour, nil, 1, M{"id": "same"})
	c.outcome("purchase", 0, time.Hour, nil, 1, M{"id": "same"})
	require.Empty(t, amiss(c.reportAt(time.Hour)))

	c.outcome("purchase", 0, time.Hour, nil, 2, M{"id": "same"})
	c.outcome("purchase", 1, time.Hour-6*time.Second, nil, 1)
	c.outcome("purchase", 2, 2*time.Hour, nil, 1)
	c.expose("from a fast clock", 2*time.Hour)
	c.set(time.Hour + time.Second)
	c.Send(c.events...)
	c.events = nil
	r := c.reportAt(time.Hour + time.Minute)
	require.Equal(t, []int{3, 1, 3}, []int{r.Units(), r.Check("differing_repeats").Count, r.Check("wrong_clocks").Count})
	require.Regexp(t, `^2 events came in before their own time, by up to 59m59s.* 1 outcome came`, r.Check("wrong_clocks").Message)
}

func TestAnUpgradeDoesNotTakeAMistypedDatabase(t *testing.T) {
	s := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: unpack(t, "testdata/data-1.tar.gz"), ClickHouse: testkit.StartShards(t, 1)[0].DSN + "/mistyped"}})
	require.Contains(t, s.Do("POST", "/v1/experiments/e1/reports", nil).Error.Message, "has no events, and this store has experiments")
	s.Stop()
	requireWhole(t, testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Data: s.Data}}).Report("e1"), 2)
}

func TestFurtherExpiryIsAFurtherLoss(t *testing.T) {
	s, date := start(t), time.Now().Add(-6*day).UTC().Format(time.DateOnly)
	s.Launch("e", decidesOnRevenue, time.Now().Add(-10*day))
	enrol(s.Client, 0, time.Now().Add(-8*day))
	testkit.MustRun(t, "analyzer", "retain", "9d", "--data", s.Data)
	require.True(t, s.Report("e", date).Verdict.Held)
	testkit.MustRun(t, "analyzer", "accept-loss", "e", "--data", s.Data)
	testkit.MustRun(t, "analyzer", "retain", "5d", "--data", s.Data)
	require.True(t, s.Report("e", date).Verdict.Held)
	require.Equal(t, 100, parseReport(t, s.Do("GET", "/v1/experiments/e/reports/"+date, nil).Body).Units())
}

func TestASearchWaitsOnALossInAnEarlierRound(t *testing.T) {
	s := newStage(t)
	definition := strings.NewReplacer("days: 7 ", "days: 1 ", "auto: false", "auto: true").Replace(block(t, "docs/tuning.md", "On live traffic", "yaml"))
	testkit.MustRun(t, "assign", "apply", testkit.File(t, "e.yaml", definition), "--url", s.URL, "--start")
	c := &scene{stage: s, key: "ranker-blend"}
	for today := range 2 {
		var requests []M
		for unit := range 500 {
			requests = append(requests, M{"experiment": c.key, "unit": fmt.Sprint(c.key, "-", today, "-", unit)})
			c.outcome("purchase", fmt.Sprint(today, "-", unit), time.Duration(today)*day+time.Hour, nil, float64(20+unit%7))
		}
		s.OK("POST", "/v1/assignments", M{"requests": requests}, nil)
		if today == 1 {
			sql(t, s.Service, "ALTER TABLE evenhand.events DELETE WHERE unit LIKE 'ranker-blend-0-%' SETTINGS mutations_sync = 2")
		}
		require.NoError(t, c.runDaily(time.Duration(today+1)*day, newInbox(t)))
		require.Equal(t, 2, s.Catalog.View().Find(c.key).Phase)
	}
	r := s.Report(c.key)
	requireLost(t, r, 1000, "lacks")
	require.Contains(t, r.Verdict.Reason, "accept-loss")
}

func TestNodesCannotSplitEventsBetweenWarehouses(t *testing.T) {
	c := newCluster(t, 2)
	node := func(dsn string) *testkit.Service {
		return testkit.Start(t, app.ServiceConfig{Storage: app.Storage{Redis: c.redis.URL, ClickHouse: dsn}})
	}
	// The driver takes the first of a DSN's hosts that answers.
	_, spare, _ := strings.Cut(c.shards[1].DSN, "@")
	right := node(c.shards[0].DSN + "," + spare + "/prod")
	right.Launch("e", revenue)
	enrol(right.Client, 0, time.Now())
	requireWhole(t, right.Report("e"), 100)

	wrong := node(c.shards[0].DSN + "/other")
	enrol(wrong.Client, 100, time.Now())
	require.ErrorContains(t, wrong.Node.Ship(t.Context()), "events went to the database prod")
	require.Positive(t, wrong.Node.Backlog())

	c.shards[0].Kill()
	enrol(right.Client, 200, time.Now())
	testkit.Eventually(t, func() bool {
		reply := right.Do("POST", "/v1/experiments/e/reports", nil)
		require.Equal(t, 503, reply.Status)
		return strings.Contains(reply.Error.Message, "holds none of them")
	})
	var created uint8
	require.NoError(t, c.shards[1].Conn.QueryRow(t.Context(), "EXISTS DATABASE prod").Scan(&created))
	require.Zero(t, created)
}

func TestAnAnalyzerBesideARunningEngineNeedsNoLibrary(t *testing.T) {
	s := start(t)
	s.Launch("e", revenue)
	enrol(s.Client, 0, time.Now())
	requireWhole(t, s.Report("e"), 100)
	t.Setenv("CHDB_LIB_PATH", filepath.Join(t.TempDir(), "none.so"))
	requireWhole(t, parseReport(t, testkit.MustRun(t, "analyzer", "report", "e", "--data", s.Data, "--format", "json")), 100)
}

func TestAReportWaitsForANodeWhoseClockIsFast(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	s := c.node(t, 0, "")
	s.Launch("e", revenue)
	fast := testkit.Start(t, app.ServiceConfig{Storage: app.Storage{
		Redis: c.redis.URL, ClickHouse: c.shards[0].DSN, Cluster: testkit.Cluster, Now: func() time.Time { return time.Now().Add(time.Hour) },
	}})
	require.NoError(t, fast.Node.Ship(t.Context()))
	enrol(fast.Client, 0, time.Now())
	require.Equal(t, 100, s.Report("e").Units())
}
