package accumulate

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// Judged is one thing three times over: by people's labels, by a judge on all rows, and by the judge on the labelled rows.
type Judged[T any] struct{ Labels, Judge, JudgeOnLabelled T }

// JudgedRows derives those from a table of all predictions. After a task's own columns it has the judge's value,
// and the label's weight, each NaN where there is none. A binary judge makes a row positive with that share of its weight.
func JudgedRows(t Table, own int, binary bool) Judged[Table] {
	judge, labelWeights := Of(Column(own)), Of(Column(own+1)).With((*Block).Weights, times)
	byJudge := func(weight Values) Table {
		return derive(t, own, func(b *Block) func(*deriver, int, int) {
			judgements, weights, values := judge(b), weight(b), make([]float64, own)
			return func(d *deriver, unit, row int) {
				as := func(label, weight float64) {
					values[Truth] = label
					d.row(unit, weight, values...)
				}
				q, w := judgements[row], weights[row]
				switch b.row(row, values); {
				case math.IsNaN(q + w):
				case binary:
					as(1, w*q)
					as(0, w*(1-q))
				default:
					as(q, w)
				}
			}
		})
	}
	return Judged[Table]{rowsWhere(t, labelWeights, labelWeights), byJudge((*Block).Weights), byJudge(labelWeights)}
}

// Corrected is prediction-powered inference. To the labels' value it adds what the judge says of all rows less what it
// says of the labelled ones, which is 0 on average however wrong the judge is, as far as that lowers the variance.
// The fits are on t, or on tables that are derived from it.
func Corrected(t Table, fits Judged[Fit]) Fit {
	f := fits.Labels.On(t)
	if f.terms == nil || f.bootstrap != nil {
		return fits.Labels
	}
	judged := &inference.Judged{Judge: fits.Judge.Value, Labels: f.Value, LabelsSE: fits.Labels.Estimate().SE}
	if f.remarks.Judged = judged; fits.Judge.terms == nil || fits.JudgeOnLabelled.terms == nil {
		return f
	}
	onAll, onLabelled, byLabels := partOf(fits.Judge), partOf(fits.JudgeOnLabelled), f.terms
	gaps := func(b *Block) []float64 {
		gaps := onAll.termsIn(b).influence
		floats.Sub(gaps, onLabelled.termsIn(b).influence)
		return gaps
	}
	const products, squares = 0, 1
	totals := Reduce(t, func(totals *sums, b *Block) {
		own, gap := f.rawTerms(b).influence, gaps(b)
		totals.add(products, floats.Dot(own, gap))
		totals.add(squares, floats.Dot(gap, gap))
	}, (*sums).merge)
	// With every row labelled, the gaps are rounding errors.
	if totals.at(squares) > 1e-20*judged.LabelsSE*judged.LabelsSE {
		judged.Trust = min(max(-totals.at(products)/totals.at(squares), 0), 1)
	}
	f.Value += judged.Trust * (fits.Judge.Value - fits.JudgeOnLabelled.Value)
	f.terms = func(b *Block, terms *unitTerms) {
		byLabels(b, terms)
		floats.AddScaled(terms.influence, judged.Trust, gaps(b))
	}
	return f
}

// SampleP tests whether the labelled rows, with their weights, are like all rows in the judge's eyes. The fits are of its mean value.
func SampleP(t Table, fits Judged[Fit]) float64 {
	if fits.Judge.terms == nil || fits.JudgeOnLabelled.terms == nil {
		return math.NaN()
	}
	gap := fits.JudgeOnLabelled.On(t).less(fits.Judge, 1)
	if gap.Value -= fits.Judge.Value; math.Abs(gap.Value) <= 1e-12*math.Abs(fits.Judge.Value) {
		return 1
	}
	return inference.AloneP(gap.Estimate())
}

// Remarked adds a doubt, a caution or both.
func (f Fit) Remarked(r inference.Remarks) Fit {
	f.remarks.Doubt, f.remarks.Caution = cmp.Or(r.Doubt, f.remarks.Doubt), cmp.Or(r.Caution, f.remarks.Caution)
	return f
}
