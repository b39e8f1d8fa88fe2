package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/testkit"
)

// everyKind is what testdata/recompute.py knows how to work out.
const everyKind = `"segments":["tier"],"model":{"label":{"outcome":"label","window":"1d"},"segments":["method"]},"metrics":[
	{"name":"revenue","kind":"sum","outcome":"purchase","cuped":"5d","cap":0.9},
	{"name":"orders","kind":"count","outcome":"purchase"},
	{"name":"basket","kind":"ratio","numerator":"revenue","denominator":"orders"},
	{"name":"p90_basket","kind":"quantile","quantile":0.9,"outcome":"purchase"},
	{"name":"rating","kind":"mean","outcome":"rated"},
	{"name":"shoes","kind":"sum","outcome":"purchase","where":"category == \"shoes\" and value > 10"},
	{"name":"gifts","kind":"count","outcome":"purchase","where":"gift == true"},
	{"name":"day2","kind":"conversion","outcome":"purchase","after":"2d","window":"1d"},
	{"name":"checkout","kind":"conversion","outcome":"purchase","given":"cart","window":"3d"},
	{"name":"fees","kind":"sum","outcome":"fee","by":"request"}]`

// shoppers makes the events of visitors with second ids, of which some are shared, and sends a few twice.
func shoppers(key string, count int) (events []M) {
	random, minutes := rand.New(rand.NewPCG(17, 1)), map[int]bool{}
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	// Each event has a minute of its own, so that none depends on how ties are broken.
	add := func(near time.Duration, spread time.Duration, e M) time.Duration {
		minute := int((near + time.Duration(random.Int64N(int64(spread)))).Minutes())
		for minutes[minute] {
			minute++
		}
		minutes[minute] = true
		e["time"], e["id"] = longAgo.Add(time.Duration(minute)*time.Minute), len(events)
		events = append(events, slices.Repeat([]M{e}, 1+random.IntN(20)/19)...)
		return time.Duration(minute) * time.Minute
	}
	for n := range count {
		unit, account, variant := fmt.Sprint("visitor-", n), fmt.Sprint("account-", random.IntN(4*count)), pick("control", "treatment")
		exposed := add(0, 8*day, M{"type": "exposure", "experiment": key, "unit": unit, "variant": variant, "attributes": pick(M{"tier": "gold"}, nil)})
		add(exposed-2*day, 3*day, M{"type": "profile", "unit": unit, "attributes": M{"tier": pick("gold", 2)}})
		ids := []any{unit, pick(account, account, account, account, fmt.Sprint("visitor-", random.IntN(count)))}
		if random.Shuffle(2, func(i, j int) { ids[i], ids[j] = ids[j], ids[i] }); ids[0] != ids[1] {
			add(exposed-day, 6*day, M{"type": "alias", "unit": ids[0], "alias": ids[1]})
		}
		for range 6 {
			add(exposed-2*day, 6*day, M{
				"type": "outcome", "name": pick("purchase", "purchase", "cart", "rated"), "unit": pick(unit, account), "value": random.IntN(6) * (1 + random.IntN(9)),
				"attributes": M{"category": pick("shoes", "hats", nil), "gift": pick(true, false, "true")},
			})
		}
		for i := range 3 {
			request, label := fmt.Sprint("r", i, "-", n-random.IntN(40)/39), random.IntN(2)
			e := M{"type": "prediction", "experiment": key, "unit": unit, "variant": variant, "request": request, "score": float64(random.IntN(70)+20*label) / 100,
				"censored": random.IntN(5) == 0, "attributes": M{"method": pick("card", "ach"), "amount": 1.5 * float64(random.IntN(99))}}
			if random.IntN(8) == 0 {
				e["fallback"], e["variant"] = true, "control"
			}
			asked := add(exposed, day, e)
			add(asked, 30*time.Hour, M{"type": "outcome", "name": "label", "unit": pick(unit, account, nil), "request": pick(request, request, request, "unknown"), "value": label})
			add(asked, day, M{"type": "outcome", "name": "fee", "request": request, "value": 1 + random.IntN(5)})
		}
	}
	return events
}

func TestExportedRowsGiveTheReportAndFollowFromTheEvents(t *testing.T) {
	t.Parallel()
	const asOf = "2025-03-08"
	s, events, dir := start(t), shoppers("e", 400), t.TempDir()
	s.Launch("e", everyKind, longAgo)
	s.Send(events...)
	r := s.Report("e", asOf)
	for name, content := range map[string]string{"events.json": asJSON(t, events), "report.json": asJSON(t, r), "units.csv": s.Do("GET", "/v1/experiments/e/export?rows=units&as_of="+asOf, nil).Body} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for _, name := range []string{"predictions.csv", "predictions.parquet"} {
		testkit.MustRun(t, "analyzer", "export", "e", "--rows", "predictions", "--as-of", asOf, "--out", filepath.Join(dir, name), "--data", s.Data)
	}
	require.Equal(t, cellsOf(t, filepath.Join(dir, "predictions.csv")), cellsOf(t, filepath.Join(dir, "predictions.parquet")))

	t.Run("plain Python", func(t *testing.T) {
		if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
			t.Skip("this test needs python3")
		}
		out, err := exec.Command("python3", "testdata/recompute.py", dir).CombinedOutput()
		require.NoError(t, err, string(out))
		require.Regexp(t, `^\d{5} values agree`, string(out))
	})

	t.Run("two shards", func(t *testing.T) {
		c := newCluster(t, 2)
		node := c.node(t, 1, "")
		node.Launch("e", everyKind, longAgo)
		node.Send(events...)
		sharded := node.Report("e", asOf)
		require.Equal(t, []any{numbers(t, r), r.Ownership}, []any{numbers(t, sharded), sharded.Ownership})
		require.Equal(t, testkit.Read(t, filepath.Join(dir, "predictions.csv")), node.Do("GET", "/v1/experiments/e/export?rows=predictions&as_of="+asOf, nil).Body)
		for _, shard := range c.shards {
			var auc *float64
			require.NoError(t, shard.Conn.QueryRow(t.Context(), "SELECT value FROM evenhand.results WHERE metric = 'auc' AND is_control").Scan(&auc))
			require.InDelta(t, value(r, "auc", "control"), *auc, 0)
		}
		require.Contains(t, testkit.MustRun(t, "analyzer", c.command("erase", "visitor-3")...), "the linked ids")
		require.Empty(t, node.Report("e").Losses)
	})
}

// cellsOf has some of a file's columns, whose texts do not depend on its format.
func cellsOf(t *testing.T, path string) (rows []string) {
	file := noError[*table.Table](t)(table.Open(path, table.Options{}))
	defer file.Close()
	var columns []*table.Column
	for _, name := range []string{"unit", "request", "score", "label", "state", "method", "amount"} {
		columns = append(columns, noError[*table.Column](t)(file.Column(name)))
	}
	require.NoError(t, file.Each(t.Context(), func(row *table.Row) error {
		var cells []string
		for _, c := range columns {
			cells = append(cells, row.Text(c))
		}
		rows = append(rows, strings.Join(cells, "|"))
		return nil
	}))
	return rows
}

func TestExportKeepsNamesAndTextApart(t *testing.T) {
	c := newStage(t).scene(`"segments":["weight"],"metrics":[{"name":"unit","kind":"count","outcome":"label"}],"model":{"task":"ranking","label":{"outcome":"label"}}`)
	c.expose(1, 0, M{"attributes": M{"weight": "=1+1"}})
	c.predict(1, 0, "r", 0, M{"items": []string{"a", "b"}, "attributes": M{"label": -1, "sku": 12345678901234567}})
	c.outcome("label", 1, 0, "r", 2, M{"item": "b"})
	c.outcome("label", 1, 0, "r", 3, M{"item": "c"})
	c.reportAt(day)
	path := "/v1/experiments/" + c.key + "/export?rows="
	require.Equal(t, "unit,variant,exposed,weight,segment.weight,metric.unit\ne1-1,control,2025-03-01T00:00:00Z,1,'=1+1,2\n", c.Do("GET", path+"units", nil).Body)
	require.Equal(t, "unit,variant,request,item,time,items,label,missed,missed.count,state,fallback,weight,attribute.label,sku\n"+
		`e1-1,control,r,,2025-03-01T00:00:00Z,"[""a"",""b""]","[0,2]",[3],1,labelled,0,1,-1,12345678901234567`+"\n", c.Do("GET", path+"predictions", nil).Body)
	for _, query := range []string{"", "rows", "units&format=xml", "units&phase=2"} {
		require.Equal(t, 400, c.Do("GET", path+query, nil).Status, query)
	}
}
