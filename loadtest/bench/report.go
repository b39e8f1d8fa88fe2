package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	product "github.com/evenhand-ab/evenhand/internal/events/warehouse"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const fraudDefinition = `{"variants":[{"key":"control"},{"key":"treatment"}],"model":{"label":{"outcome":"label"}},"decision":{"primary":"auc"},
	"metrics":[{"name":"revenue","kind":"sum","outcome":"purchase"},{"name":"bought","kind":"conversion","outcome":"purchase"}]}`

// The floor joins on hashes, which is the fastest form, and neither drops repeats nor asks who was exposed.
const aucQuery = `
	SELECT variant, arrayAUC(groupArray(p.value), groupArray(toUInt8(l.value)))
	FROM (SELECT unit_hash, request_hash, variant, value FROM evenhand.events WHERE type = 'prediction' AND name = 'fraud') AS p
	JOIN (SELECT unit_hash, request_hash, value FROM evenhand.events WHERE type = 'outcome' AND name = 'label') AS l USING (unit_hash, request_hash)
	GROUP BY variant SETTINGS join_algorithm = 'full_sorting_merge'`

// traffic describes the events of an experiment called fraud. Each unit has five labelled predictions, and three in ten a purchase.
type traffic struct {
	units, phase int
	// The units enter evenly over the span, and each one's events follow within a second.
	from time.Time
	span time.Duration
	// variants is empty for a control and a treatment.
	variants []string
	// experiments, if set, share the units among them.
	experiments []string
	// attributes, if set, is the SQL for those of each prediction.
	attributes string
}

func newLoad(origin product.Origin) product.Load {
	return product.Load{ID: product.NewLoadID(), Origin: origin}
}

// fill inserts the rows of a query, which has so many numbers, as the first batch of a load.
func (w *warehouse) fill(load product.Load, columns, values string, numbers int) {
	w.exec(`INSERT INTO evenhand.events (%s, origin, load, batch) SELECT %s, '%s', %d, 1 FROM numbers(%d)
		SETTINGS max_insert_threads = 2, min_insert_block_size_rows = 4000000, min_insert_block_size_bytes = 1000000000`,
		columns, values, load.Origin, load.ID, numbers)
}

// insert returns the load that it has filled.
func (w *warehouse) insert(t traffic) product.Load {
	load := newLoad(product.FromNode)
	const score = "cityHash64(number, 1) / 2e19"
	if t.variants == nil {
		t.variants = []string{"control", "treatment"}
	}
	unit := fmt.Sprintf("(number %% %d)", t.units)
	for later, stream := range []struct {
		kind, name, value string
		perUnit           float64
	}{
		{"exposure", "fraud", "0", 1}, {"prediction", "fraud", score, 5},
		{"outcome", "label", "cityHash64(number, 2) / 2e19 < pow(" + score + ", 3)", 5}, {"outcome", "purchase", "number % 97 + 1", 0.3},
	} {
		id := fmt.Sprintf("toString(number + %d)", t.phase*5*t.units)
		at := fmt.Sprintf("fromUnixTimestamp64Nano(toInt64(%d + %s * %d + number))", t.from.UnixNano()+int64(later)*2e8, unit, int64(t.span)/int64(t.units))
		variant, request := fmt.Sprintf("['%s'][%s %% %d + 1]", strings.Join(t.variants, "','"), unit, len(t.variants)), id
		name := "'" + stream.name + "'"
		if t.experiments != nil && stream.kind != "outcome" {
			name = fmt.Sprintf("['%s'][intDiv(%s, %d) %% %d + 1]",
				strings.Join(t.experiments, "','"), unit, len(t.variants), len(t.experiments))
		}
		switch stream.kind {
		case "outcome":
			variant = "''"
		case "exposure":
			request = "''"
		}
		values := fmt.Sprintf("'%s', %s, concat('user-', toString(%s)), %s, %s, %s, %s AS at, at, 1, %s",
			stream.kind, name, unit, variant, request, id, at, stream.value)
		columns := "type, name, unit, variant, request, id, time, received, flags, value"
		if stream.kind == "prediction" && t.attributes != "" {
			columns, values = columns+", attributes", values+", "+t.attributes
		}
		w.fill(load, columns, values, int(stream.perUnit*float64(t.units)))
	}
	return load
}

// link gives so many units an account, which then buys something.
func (l *loaded) link(units int) {
	load := newLoad(product.FromNode)
	const unit, account = "concat('user-', toString(number))", "concat('account-', toString(number))"
	at := fmt.Sprintf("fromUnixTimestamp64Nano(toInt64(%d + number)) AS at, at", l.start.Add(time.Second).UnixNano())
	for _, ids := range []string{unit + ", " + account, account + ", " + unit} { // a link is stored under each id
		l.fill(load, "type, unit, alias, id, time, received", "'alias', "+ids+", toString(number), "+at, units)
	}
	l.fill(load, "type, name, unit, id, flags, value, time, received",
		"'outcome', 'purchase', "+account+", concat('linked-', toString(number)), 1, 10, "+at, units)
	l.enterInLedger(l.data, load, time.Now())
	l.awaitMerges()
	l.links = units
}

// loaded is a service whose engine holds an experiment of that many units.
type loaded struct {
	*server
	*warehouse
	analyzer string
	start    time.Time
	// links counts the units that have an account.
	units, links int
	// peakMiB is the most memory that any report has taken, with its engine.
	peakMiB float64
}

func (b *bench) load(units int) *loaded {
	return b.loadTraffic(traffic{units: units, from: time.Now().Add(-time.Minute)})
}

func (b *bench) loadTraffic(t traffic) *loaded {
	l := &loaded{
		server: b.serve(fmt.Sprint("report-", time.Now().UnixNano())), analyzer: filepath.Join(b.dir, "analyzer"),
		start: t.from, units: t.units,
	}
	l.call(http.MethodPut, "/v1/experiments/fraud", fraudDefinition)
	l.call(http.MethodPost, "/v1/experiments/fraud/start", fmt.Sprintf(`{"at":%q}`, l.start.Format(time.RFC3339)))
	l.warehouse = attach(l.data)
	l.enterInLedger(l.data, l.insert(t), time.Now())
	l.awaitMerges()
	return l
}

func (l *loaded) close() {
	l.stop()
	l.warehouse.close()
}

// fresh starts the engine anew, so that the memory which loading or the floor took is not counted against a report.
func (l *loaded) fresh() {
	l.close()
	l.warehouse = attach(l.data)
	l.awaitMerges()
}

// timeReport runs analyzer report, and returns its seconds.
func (l *loaded) timeReport() float64 { return l.timeReportWith() }

func (l *loaded) timeReportWith(flags ...string) float64 {
	l.fresh()
	var out bytes.Buffer
	args := append([]string{"report", "fraud", "--data", l.data, "--format", "json"}, flags...)
	cmd, began := exec.Command(l.analyzer, args...), time.Now()
	cmd.Stdout = &out
	watch(cmd, func() { l.peakMiB = max(l.peakMiB, residentMiB(cmd.Process.Pid)+residentMiB(l.pid)) })
	seconds := time.Since(began).Seconds()
	r := must(report.Parse(out.Bytes()))
	check(r.Units() == l.units && r.Variants[0].Labelled+r.Variants[1].Labelled == 5*l.units, "the report must count every unit and label")
	check(len(r.Losses) == 0, "the report must be whole")
	check(l.links == 0 || r.Ownership.LinkedIDs == l.links, "the report must follow every link")
	return seconds
}

func (b *bench) report() {
	l := b.load(*units)
	defer l.close()
	finished, answered := make(chan *report.Report), 0
	go func() {
		finished <- must(report.Parse([]byte(l.call(http.MethodPost, "/v1/experiments/fraud/reports", ""))))
	}()
	var r *report.Report
	for r == nil {
		answered += len(atRate(l.server, 1000, time.Second))
		select {
		case r = <-finished:
		default:
		}
	}
	seconds := interleave(*rounds, l.timeReport, func() float64 {
		began := time.Now()
		rows := must(l.conn.Query(context.Background(), aucQuery))
		defer rows.Close()
		for rows.Next() {
			var variant string
			var auc float64
			do(rows.Scan(&variant, &auc))
			check(math.Abs(auc-float64(r.Metric("auc").Values[variant].Value)) < 1e-9, "the AUCs of %s differ", variant)
		}
		do(rows.Err())
		return time.Since(began).Seconds()
	}, l.timeProof)
	row("one query: join and arrayAUC", "%5.1f s", seconds[1])
	row(fmt.Sprintf("the whole report, %d predictions", 5**units), "%5.1f s  %.2f× the query  %.0f MiB with the engine", seconds[0], seconds[0]/seconds[1], l.peakMiB)
	row("its proof of completeness", "%5.2f s  %.1f%% of the report", seconds[2], 100*seconds[2]/seconds[0])
	row("a report inside the service", "%d decisions meanwhile, none failed", answered)
	l.pandas(r, seconds[0])
}

// links sets the report beside the same one in which half of the units also buy under a linked id.
func (b *bench) links() {
	plain, linked := b.load(*units), b.load(*units)
	defer plain.close()
	defer linked.close()
	linked.link(*units / 2)
	seconds := interleave(*rounds, plain.timeReport, linked.timeReport)
	row(fmt.Sprintf("the whole report, %d predictions", 5**units), "%5.1f s  %.0f MiB", seconds[0], plain.peakMiB)
	row(fmt.Sprintf("  with %d links", linked.links), "%5.1f s  %.2f×  %.0f MiB",
		seconds[1], seconds[1]/seconds[0], linked.peakMiB)
}

func (b *bench) scale() {
	small, large := b.load(*units), b.load(10**units)
	defer small.close()
	defer large.close()
	seconds := interleave(min(*rounds, 3), small.timeReport, large.timeReport)
	for i, l := range []*loaded{small, large} {
		row(fmt.Sprintf("the whole report, %d predictions", 5*l.units), "%5.1f s  %.1f× the first  %.0f MiB with the engine", seconds[i], seconds[i]/seconds[0], l.peakMiB)
	}
}
