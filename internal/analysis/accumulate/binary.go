package accumulate

import (
	"math"
	"sync"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
)

// The first columns of a table of labelled predictions. Only a binary task has a Decision, which is 0 or 1, as its Truth is, and perhaps an Amount.
const (
	Answer Column = iota
	Truth
	Decision
	Amount
)

// Binary measures a binary classifier. Its metrics share their totals and one sort, and may run side by side.
type Binary struct {
	// Costs are those of a true negative, a false positive, a false negative and a true positive.
	Costs [4]float64

	table       Table
	confusion   func() *confusion
	sweep       func() *Sweep
	envelope    func() (elevenPoint, area Fit)
	calibration func() []Bin
}

// NewBinary takes a table with scores as its Answer.
func NewBinary(t Table) *Binary {
	m := &Binary{table: t}
	m.confusion, m.calibration = sync.OnceValue(func() *confusion { return newConfusion(t) }), sync.OnceValue(m.calibrate)
	m.sweep = sync.OnceValue(func() *Sweep { return newSweep(t, m.confusion()) })
	m.envelope = sync.OnceValues(func() (Fit, Fit) { return m.sweep().interpolatedAP() })
	return m
}

// Fit works out a metric, by its name and the number that it takes.
func (m *Binary) Fit(name string, at float64) Fit {
	if ofDecisions, found := decisionMetrics[name]; found {
		return ofDecisions(m.confusion())
	}
	return scoreMetrics[name](m, at)
}

var scoreMetrics = map[string]func(m *Binary, at float64) Fit{
	"auc":               func(m *Binary, _ float64) Fit { return m.sweep().auc() },
	"average_precision": func(m *Binary, _ float64) Fit { return m.sweep().averagePrecision() },
	"ap_11point":        func(m *Binary, _ float64) Fit { elevenPoint, _ := m.envelope(); return elevenPoint },
	"ap_interpolated":   func(m *Binary, _ float64) Fit { _, area := m.envelope(); return area },
	"log_loss":          func(m *Binary, _ float64) Fit { return m.meanLoss(logLoss) },
	"brier": func(m *Binary, _ float64) Fit {
		return m.meanLoss(func(p, label float64) float64 { return (p - label) * (p - label) })
	},
	"ece": func(m *Binary, _ float64) Fit { return m.calibrationError() },

	"recall_at_fpr@C":          fixing(byFPR, recallOf),
	"precision_at_recall@C":    fixing(byRecall, precisionOf),
	"precision_at_budget@C":    fixing(byBudget, precisionOf),
	"recall_at_budget@C":       fixing(byBudget, recallOf),
	"partial_auc@C":            (*Binary).partialAUC,
	"value_recall":             func(m *Binary, _ float64) Fit { return valueRecallOf(m, Of(Decision)) },
	"value_recall_at_fpr@C":    fixing(byFPR, valueRecallOf),
	"value_recall_at_budget@C": fixing(byBudget, valueRecallOf),
	"cost":                     func(m *Binary, _ float64) Fit { return m.confusion().cost(m.Costs) },
}

// Confusion counts rows by label and then by decision, negative first.
func (m *Binary) Confusion() [2][2]int {
	rows := m.confusion().rows
	return [2][2]int{{int(rows[tn]), int(rows[fp])}, {int(rows[fn]), int(rows[tp])}}
}

// Sweep returns the rows in the order of their scores.
func (m *Binary) Sweep() *Sweep { return m.sweep() }

// logLoss keeps that of a confident mistake finite, as scikit-learn does.
func logLoss(p, label float64) float64 {
	const epsilon = 0x1p-52
	return -math.Log(math.Abs(1 - label - min(max(p, epsilon), 1-epsilon)))
}

func (m *Binary) meanLoss(loss func(p, label float64) float64) Fit {
	if m.calibration() == nil {
		return m.withoutProbabilities()
	}
	const losses, weight = 0, 1
	rows, byUnit := m.confusion().rows, perUnit(m.table, 2, func(b *Block, sums [][]float64) {
		scores, labels, weights := b.Column(Answer), b.Column(Truth), b.Weights()
		for unit, rows := range b.units() {
			var lost, weighed float64
			for row := rows.from; row < rows.to; row++ {
				lost, weighed = lost+weights[row]*loss(scores[row], labels[row]), weighed+weights[row]
			}
			sums[losses][unit], sums[weight][unit] = lost, weighed
		}
	})
	return Ratio(byUnit, Of(losses), Of(weight), NoRows).
		WithEvents(inference.HitsAndMisses(rows.dot(&positives), rows.dot(&negatives), rows.dot(&everyCell))...)
}

func (m *Binary) withoutProbabilities() Fit {
	if m.table.Rows() == 0 {
		return undefined(0, NoRows)
	}
	return undefined(m.table.Units(), "some scores lie outside 0 to 1, so they are not probabilities")
}

// Bin is the rows whose scores fall in one tenth of 0 to 1.
type Bin struct {
	Rows                             int
	Weight, MeanScore, PositiveShare float64
}

// Calibration returns the bins that hold rows, or nil if the scores are not
// probabilities. A score on an edge goes in the lower bin, as in scikit-learn.
func (m *Binary) Calibration() []Bin { return m.calibration() }

func (m *Binary) calibrate() (filled []Bin) {
	// The last is for scores that are no probabilities.
	type totals [11]struct {
		rows                     int
		weight, score, positives sum
	}
	bins := Reduce(m.table, func(bins *totals, b *Block) {
		labels, weights := b.Column(Truth), b.Weights()
		for row, p := range b.Column(Answer) {
			at := int(p * 10)
			if at -= bit(at > 0 && p <= float64(at)/10); p < 0 || p > 1 {
				at = 10
			}
			bin := &bins[at]
			bin.rows++
			bin.weight.add(weights[row])
			bin.score.add(weights[row] * p)
			bin.positives.add(weights[row] * labels[row])
		}
	}, func(into, from *totals) {
		for i, bin := range from {
			into[i].rows += bin.rows
			into[i].weight.merge(bin.weight)
			into[i].score.merge(bin.score)
			into[i].positives.merge(bin.positives)
		}
	})
	if bins[10].rows > 0 {
		return nil
	}
	for _, b := range bins {
		if weight := b.weight.value(); b.rows > 0 {
			filled = append(filled, Bin{b.rows, weight, b.score.value() / weight, b.positives.value() / weight})
		}
	}
	return filled
}

// calibrationError is the mean gap between score and share of positives. Small samples inflate it, so it has no standard error.
func (m *Binary) calibrationError() Fit {
	if m.calibration() == nil {
		return m.withoutProbabilities()
	}
	var gap, weight float64
	for _, b := range m.calibration() {
		gap, weight = gap+b.Weight*math.Abs(b.MeanScore-b.PositiveShare), weight+b.Weight
	}
	return descriptive(m.table, gap/weight)
}
