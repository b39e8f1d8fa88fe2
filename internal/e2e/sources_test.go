//go:build long

package e2e_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/testkit"
	"github.com/evenhand-ab/evenhand/internal/testkit/scene"
)

// logColumns has, by type, the columns that shoppers fills. The last are attributes.
var logColumns = map[string][2]string{
	"exposure":   {"id time unit experiment variant tier"},
	"profile":    {"id time unit", "tier"},
	"alias":      {"id time unit alias"},
	"prediction": {"id time unit experiment variant request score censored fallback", "method amount"},
	"outcome":    {"id time unit name request value", "category gift"},
}

func columnsOf(kind string) []string {
	return strings.Fields(logColumns[kind][0] + " " + logColumns[kind][1])
}

// cellsByType lays events out as rows. NULL is nil.
func cellsByType(events []M) map[string][][]any {
	rows := map[string][][]any{}
	for _, e := range events {
		attributes, _ := e["attributes"].(M)
		var row []any
		for _, column := range columnsOf(e["type"].(string)) {
			row = append(row, with(e, attributes)[column])
		}
		rows[e["type"].(string)] = append(rows[e["type"].(string)], row)
	}
	return rows
}

// holder keeps events where a source can read them.
type holder interface {
	hold(t *testing.T, kind string, rows [][]any) (source M)
}

type inDatabase struct{ *testkit.Database }

func (d inDatabase) hold(_ *testing.T, kind string, rows [][]any) M {
	types := map[string]string{"id": "bigint", "score": "decimal(6,3)", "value": "integer", "amount": "double precision", "gift": "smallint", "censored": "boolean", "fallback": "boolean"}
	instant := map[string][2]string{
		"postgres": {"timestamptz", time.RFC3339}, "mysql": {"timestamp null", time.DateTime}, "clickhouse": {"DateTime('Etc/GMT+5')", time.DateTime},
	}[d.Kind]
	types["time"] = instant[0]
	var columns, values []string
	for _, column := range columnsOf(kind) {
		columns = append(columns, column+" "+cmp.Or(types[column], "varchar(40)")+map[string]string{"clickhouse": " NULL"}[d.Kind])
	}
	for _, row := range rows {
		var literals []string
		for i, cell := range row {
			switch v := cell.(type) {
			case nil:
				cell = "NULL"
			case time.Time:
				cell = v.In(time.FixedZone("", -5*3600)).Format("'" + instant[1] + "'")
			default:
				if types[columnsOf(kind)[i]] == "" {
					cell = fmt.Sprintf("'%v'", v)
				}
			}
			literals = append(literals, fmt.Sprint(cell))
		}
		values = append(values, "("+strings.Join(literals, ",")+")")
	}
	d.Exec("DROP TABLE IF EXISTS log_"+kind, fmt.Sprintf("CREATE TABLE log_%s (%s)%s", kind, strings.Join(columns, ","), map[string]string{"clickhouse": " ENGINE = Memory"}[d.Kind]),
		"INSERT INTO log_"+kind+" VALUES "+strings.Join(values, ","))
	return M{"kind": d.Kind, "dsn_env": d.Variable, "query": "SELECT * FROM log_" + kind}
}

// inFiles writes half the rows as CSV, and half as JSON Lines in a folder below. With an endpoint, its folder is a bucket there.
type inFiles struct{ folder, endpoint string }

func (f inFiles) hold(t *testing.T, kind string, rows [][]any) M {
	var table, lines strings.Builder
	records := [][]string{columnsOf(kind)}
	for i, row := range rows {
		record, object := make([]string, len(row)), M{}
		for j, cell := range row {
			if object[records[0][j]] = cell; cell != nil {
				record[j] = strings.Trim(asJSON(t, cell), `"`)
			}
		}
		if i%2 == 0 {
			records = append(records, record)
		} else {
			lines.WriteString(asJSON(t, object) + "\n")
		}
	}
	require.NoError(t, csv.NewWriter(&table).WriteAll(records))
	for name, content := range map[string]string{"a.csv": table.String(), "day=2/b.jsonl": lines.String(), "_SUCCESS": "", "_temporary/c.csv": "half,written"} {
		put(t, filepath.Join(f.folder, kind, name), content)
	}
	if f.endpoint != "" {
		return M{"kind": "files", "endpoint": f.endpoint, "path": "s3://" + filepath.Base(f.folder) + "/" + kind}
	}
	return M{"kind": "files", "path": filepath.Join(f.folder, kind)}
}

// corrected deletes one event in nine, and changes one outcome in five.
func corrected(events []M) (after []M) {
	for _, e := range events {
		if id := e["id"].(int); id%5 == 0 && e["type"] == "outcome" {
			after = append(after, with(e, M{"value": 1 - min(1, e["value"].(int))}))
		} else if id%9 != 0 || e["type"] == "exposure" {
			after = append(after, e)
		}
	}
	return after
}

// The expected reports are those of the same events sent over HTTP, which the export's test holds to plain Python.
func TestSourcesGiveTheReportOfTheSameEventsOverHTTP(t *testing.T) {
	t.Parallel()
	before := scene.Shoppers("e", 150)
	for _, e := range before {
		if attributes, _ := e["attributes"].(M); attributes["gift"] != nil { // a column has one type
			attributes["gift"] = map[bool]int{true: 1}[attributes["gift"] != false && attributes["gift"] != 0]
		}
	}
	versions := [][]M{before, corrected(before)}
	members := strings.Replace(scene.EveryKind, "gift == true", "gift == 1", 1)
	reportOf := func(s *testkit.Service) *report.Report {
		r := s.Report("e", "2025-03-12")
		// Events that are sent a year late are late, and these are the checks of sources.
		ofArrival := []string{"late_outcomes", "wrong_clocks"}
		for _, check := range ofArrival {
			r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return note == r.Check(check).Message })
		}
		r.Health = slices.DeleteFunc(r.Health, func(c report.Check) bool {
			return slices.Contains(ofArrival, c.Check) || strings.Contains(c.Check, "source") && c.Status == report.OK
		})
		return r
	}
	var want []*report.Report
	for _, events := range versions {
		s := start(t)
		s.Launch("e", members, longAgo)
		s.Send(events...)
		want = append(want, reportOf(s))
		s.Stop()
	}
	require.NotEqual(t, numbers(t, want[0]), numbers(t, want[1]))

	ofSources := regexp.MustCompile(`^(\.inputs)?\.sources`)
	c := testkit.StartCluster(t, 2)
	installations := []*testkit.Service{start(t), c.Node(t, 1, "")}
	for _, s := range installations {
		s.Launch("e", members, longAgo)
	}
	for name, open := range map[string]func(*testing.T) holder{
		"postgres":   func(t *testing.T) holder { return inDatabase{testkit.StartPostgres(t)} },
		"mysql":      func(t *testing.T) holder { return inDatabase{testkit.StartMariaDB(t)} },
		"clickhouse": func(t *testing.T) holder { return inDatabase{testkit.StartShards(t, 1)[0].Database()} },
		"folder":     func(t *testing.T) holder { return inFiles{folder: t.TempDir()} },
		"s3": func(t *testing.T) holder {
			buckets := t.TempDir()
			return inFiles{filepath.Join(buckets, "exports"), testkit.StartS3(t, buckets)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := open(t)
			for version, events := range versions {
				var list []M
				for kind, rows := range cellsByType(events) {
					list = append(list, with(h.hold(t, kind, rows), M{"name": kind, "type": kind, "attributes": strings.Fields(logColumns[kind][1])}))
				}
				for _, s := range installations {
					s.T = t
					declare(s, list...)
					syncAll(s)
					testkit.RequireClose(t, want[version], reportOf(s), 1e-12, ofSources)
				}
			}
		})
	}
}

func TestDocumentedWayFromPostgresToADailyReport(t *testing.T) {
	t.Parallel()
	postgres, psql := testkit.StartPostgres(t), testkit.Program(t, "psql")
	page, _, _ := strings.Cut(testkit.Read(t, filepath.Join(testkit.Root(), "docs/sources.md")), "## Declaring")
	script := fmt.Sprintf("cd %q; export SHOP_DSN=%q PATH=$PATH:%q; trap 'kill $(jobs -p); wait' EXIT\n", t.TempDir(), postgres.DSN, filepath.Dir(psql))
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1) {
		script += match[1]
	}
	output := shell(t, strings.ReplaceAll(script, "localhost:8080", testkit.FreeAddress(t)))
	// By hand: 30% of 10,000 users order, and 36% of the others.
	for _, want := range []string{"Synced assignments: 20,000 exposures.", "orders would give 6,600 outcomes", "100.0% of its units match an exposure (6,600 of 6,600)", "Verdict: ship treatment"} {
		require.Contains(t, output, want)
	}
	require.NotContains(t, output, "WARN")
}
