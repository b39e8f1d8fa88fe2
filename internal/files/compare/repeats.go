package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// The values of --repeats.
const keepRepeats, dropRepeats = "keep", "drop"

// bySubject orders rows by what they are about: a request and an item.
func (f *file) bySubject(a, b int32) int {
	return cmp.Or(cmp.Compare(f.requests[a], f.requests[b]), cmp.Compare(f.items[a], f.items[b]))
}

// withoutRepeatedRequests returns some of a unit's rows, with only the first for each request and item. As in live
// events, rows with no request are all distinct.
func (s *stream) withoutRepeatedRequests(rows []int32) []int32 {
	if s.request == nil || len(rows) < 2 {
		return rows
	}
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, s.bySubject)
	return slices.CompactFunc(rows, func(a, b int32) bool { return s.bySubject(a, b) == 0 && s.requests[a] != noID })
}

func (f *file) isDropped(row int) bool { return f.dropped != nil && f.dropped[row] }

// dropRepeatedRequests does the same in each arm, where every row is a unit.
func (f *file) dropRepeatedRequests() {
	if f.unit != nil || f.request == nil {
		return
	}
	rows, _ := f.rowsByUnit()
	bySubjectInArm := func(a, b int32) int {
		return cmp.Or(f.bySubject(a, b), cmp.Compare(f.armOfRow(a), f.armOfRow(b)))
	}
	slices.SortStableFunc(rows, bySubjectInArm)
	if f.dropped == nil {
		f.dropped = make([]bool, len(f.units))
	}
	for i := 1; i < len(rows); i++ {
		if bySubjectInArm(rows[i-1], rows[i]) == 0 && f.requests[rows[i]] != noID {
			f.dropped[rows[i]] = true
			f.repeatedRows++
		}
	}
}

// looksForIdenticalRows is false where a request tells repeats apart, or no column tells units apart.
func looksForIdenticalRows(in *inputs, o *Options) bool {
	hasUnits := o.Unit != "" || in.tables[0].Likely(table.UsualNames["unit"]...) != ""
	return o.Repeats == dropRepeats || o.Repeats == "" && o.Request == "" && hasUnits && !o.Totals
}

// markIdentical finds the rows that equal an earlier one in every cell, and drops them if that is asked for. They may
// be true, as two clicks are. But where one arm has far more, nobody can tell that from rows that were logged twice.
func (f *file) markIdentical(o *Options) error {
	if f.contents == nil {
		return nil
	}
	rows, starts := f.rowsByUnit()
	f.dropped = make([]bool, len(f.units))
	shares := make([]repeatShare, max(1, len(f.variants.Texts)))
	if f.unit == nil { // each row is a unit, so all are set against each other
		starts = []int32{0, int32(len(rows))}
	}
	for i := range len(starts) - 1 {
		coming := rowsToFetch(i, rows, starts)
		fetch(f.contents, 1, coming)
		fetch(f.rowArms, 1, coming)
		own := rows[starts[i]:starts[i+1]]
		slices.SortStableFunc(own, func(a, b int32) int { return cmp.Compare(f.contents[a], f.contents[b]) })
		for from, to := 0, 0; from < len(own); from = to {
			for to++; to < len(own) && f.contents[own[to]] == f.contents[own[from]]; to++ {
				f.dropped[own[to]] = true
				f.identicalRows++
			}
			if f.unit == nil {
				f.tallyRepeats(shares, own[from:to])
			}
		}
		if f.unit != nil {
			f.tallyRepeats(shares, own)
		}
	}
	f.contents = nil
	if o.Repeats == dropRepeats {
		return nil
	}
	f.dropped = nil
	f.identicalRows = 0
	return f.requireEqualRepeats(shares)
}

// repeatShare adds up, over an arm's units, their rows r and how many d of those are identical to an earlier one.
type repeatShare struct{ units, withRepeats, r, d, rr, rd, dd float64 }

// tallyRepeats takes one unit's rows.
func (f *file) tallyRepeats(byArm []repeatShare, rows []int32) {
	var rowsIn, repeatsIn [maxVariants]int32
	for _, row := range rows {
		arm := f.armOfRow(row)
		rowsIn[arm]++
		if f.dropped[row] {
			repeatsIn[arm]++
		}
	}
	for arm := range byArm {
		r, d, s := float64(rowsIn[arm]), float64(repeatsIn[arm]), &byArm[arm]
		s.units += min(1, r)
		s.withRepeats += min(1, d)
		s.r += r
		s.d += d
		s.rr += r * r
		s.rd += r * d
		s.dd += d * d
	}
}

func (f *file) armOfRow(row int32) uint8 {
	if f.rowArms == nil {
		return 0
	}
	return f.rowArms[row]
}

func (f *file) requireEqualRepeats(byArm []repeatShare) error {
	const differP = 0.001
	for a := range byArm {
		for b := range a {
			if pOfEqualShares(byArm[a], byArm[b]) >= differP {
				continue
			}
			share := func(arm int) string { return report.Percent(byArm[arm].d / byArm[arm].r) }
			return fmt.Errorf("%s of the rows of %s are identical to an earlier one, and %s of those of %s; "+
				"give --repeats keep if each is an event of its own, or --repeats drop if they were written twice",
				share(b), f.variants.Texts[b], share(a), f.variants.Texts[a])
		}
	}
	return nil
}

// pOfEqualShares tests two ratios Σd/Σr by unit, with the variance pooled about their common value.
func pOfEqualShares(a, b repeatShare) float64 {
	const leastUnits = 10 // with repeats, below which the test is far from normal
	if a.withRepeats+b.withRepeats < leastUnits || a.units*b.units == 0 {
		return 1
	}
	common := (a.d + b.d) / (a.r + b.r)
	variance := (a.dd + b.dd - 2*common*(a.rd+b.rd) + common*common*(a.rr+b.rr)) / (a.units + b.units)
	gap := math.Abs(a.d/a.r - b.d/b.r)
	if !(variance > 0) || gap == 0 {
		return 1
	}
	return 2 * distuv.UnitNormal.CDF(-gap/math.Sqrt(variance*(a.units/(a.r*a.r)+b.units/(b.r*b.r))))
}
