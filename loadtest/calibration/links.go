package main

import (
	"time"

	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// unequalLinking has a fifth of the control and half of the treatment log in after their exposure, which brings their accounts' past purchases along.
func unequalLinking(runs int) []result {
	const members = `"variants":[{"key":"control"},{"key":"treatment"}],"metrics":[{"name":"spent","kind":"sum","outcome":"o","cuped":"7d"}],"decision":{"primary":"spent"}`
	shares := tally(runs, func(seed uint64, hit func(string, bool)) {
		t := newTown(seed, members)
		t.newcomers(2000, 1, func(int) []scan.Row { return nil })
		for _, v := range t.visitors {
			exposure, habit := v.rows[0], t.random.ExpFloat64()
			logsIn := t.random.Float64() < []float64{0.2, 0.5}[exposure.Variant-1]
			for i, after := range []time.Duration{time.Hour, -3 * day} {
				purchase := row(outcomes, habit+0.5*t.random.ExpFloat64())
				purchase.Key, purchase.Time, purchase.Received = uint64(1+i), exposure.Time+int64(after), exposure.Time+int64(after)
				if logsIn {
					purchase.Extra = 1
				}
				if logsIn || after > 0 {
					v.rows = append(v.rows, purchase)
				}
			}
		}
		for name, linked := range map[string]time.Time{"linked": endOf(1).Add(-time.Hour), "as if before": start.Add(-day)} {
			r := reportOn(t.Experiment, endOf(2), onlyTheVerdict, func(yield func(scan.Unit) bool) {
				for u := range t.units {
					u.Extras = []scan.Extra{{}, {LinkedAt: linked.UnixNano()}}
					yield(u)
				}
			})
			hit(name, comparison(r, "spent").P < 0.05)
		}
	})
	return []result{{name: "revenue under CUPED: p < 0.05", measured: shares["linked"], promised: 0.05, beside: shares["as if before"]}}
}
