package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const (
	driftBins     = 10
	histogramBins = 40
	// binSample is about how many predictions place the bins.
	binSample = 200_000
	// maxDriftClasses bounds the bins of a classifier; rarer classes share the last.
	maxDriftClasses = 1000
)

func hasDrift(p *plan.Plan) bool {
	return !p.DecidingOnly && (p.Task.Answer == known.Score || p.Task.Answer == known.Class)
}

// driftBinning puts answers in bins for their divergence, and scores in narrower ones of equal width for a histogram.
type driftBinning struct {
	bins       int
	binsOf     func(b *accumulate.Block, answers []float64) []int32
	low, width float64
}

func (s *study) driftBinning(served accumulate.Table) driftBinning {
	if s.plan.Task.Answer == known.Class {
		ranked, ranks := byFrequency(accumulate.Count(served, accumulate.Answer), s.classes.Texts)
		return driftBinning{bins: min(len(ranked), maxDriftClasses+1), binsOf: func(_ *accumulate.Block, classes []float64) []int32 {
			bins := make([]int32, len(classes))
			for row, class := range classes {
				bins[row] = int32(min(ranks[int(class)], maxDriftClasses))
			}
			return bins
		}}
	}
	sample := accumulate.Sample(served, accumulate.Of(accumulate.Answer), binSample/float64(served.Rows()))
	// A score on a decile belongs to the bin below, so the next begins just above it.
	var edges accumulate.Edges
	for _, decile := range deciles(sample) {
		edges = append(edges, math.Nextafter(decile, math.Inf(1)))
	}
	// The histogram spans all but the outer thousandths, which fall in its end bins.
	low, high := sample[len(sample)/1000], sample[len(sample)-1-len(sample)/1000]
	return driftBinning{len(edges) + 1, edges.Bins, low, (high - low) / histogramBins}
}

// binCounts counts an arm's served predictions, labelled or not.
type binCounts struct {
	byDay     accumulate.Grid
	histogram [histogramBins]float64
}

func (b driftBinning) count(served accumulate.Table) *binCounts {
	return accumulate.Reduce(served, func(c *binCounts, block *accumulate.Block) {
		answers := block.Column(accumulate.Answer)
		days, bins := block.Column(dayColumn.in(served)), b.binsOf(block, answers)
		for row, answer := range answers {
			if c.byDay.Add(int(days[row]), int(bins[row])); b.width > 0 {
				c.histogram[int(max(0, min((answer-b.low)/b.width, histogramBins-1)))]++
			}
		}
	}, func(into, from *binCounts) {
		into.byDay.Merge(&from.byDay)
		floats.Add(into.histogram[:], from.histogram[:])
	})
}

func deciles(sample []float64) (edges []float64) {
	for i := 1; i < driftBins; i++ {
		edge := sample[(len(sample)-1)*i/driftBins]
		// A value that fills a decile gets a bin of its own, or it would hide the values under it.
		if first, _ := slices.BinarySearch(sample, edge); first > 0 && sample[min(first+len(sample)/driftBins, len(sample)-1)] == edge {
			edges = append(edges, sample[first-1])
		}
		if edge < sample[len(sample)-1] {
			edges = append(edges, edge)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

func (s *study) drift() *report.Drift {
	served := make([]accumulate.Table, len(s.arms))
	for i, arm := range s.arms {
		served[i] = accumulate.Concat(arm[labelledTable], arm[unlabelledTable])
	}
	all := accumulate.Concat(served...)
	if !hasDrift(s.plan) || all.Rows() == 0 {
		return nil
	}
	d := &report.Drift{Variants: map[string]report.Divergence{}, Days: map[string][]report.DayDrift{}, Histograms: map[string][]float64{}}
	binning := s.driftBinning(all)
	var control []int
	for arm, v := range s.plan.Variants {
		counts, whole := binning.count(served[arm]), make(accumulate.Counts, binning.bins)
		for day := range counts.byDay {
			if bins := &counts.byDay[day]; *bins != nil {
				bins.Add(binning.bins-1, 0)
				whole.Merge(bins)
			}
		}
		switch {
		case counts.byDay == nil:
			continue
		case arm == 0:
			control = whole
		case control != nil:
			d.Variants[v.Key] = divergence(whole, control)
		}
		if s.plan.Dated() {
			d.Days[v.Key] = dayDrift(s.plan, counts.byDay)
		}
		if histogram := counts.histogram[:]; binning.width > 0 {
			d.Histograms[v.Key] = floats.ScaleTo(histogram, 1/floats.Sum(histogram), histogram)
		}
	}
	if binning.width > 0 {
		d.Edges = floats.Span(make([]float64, histogramBins+1), binning.low, binning.low+binning.width*histogramBins)
	}
	return d
}

func dayDrift(p *plan.Plan, byDay accumulate.Grid) []report.DayDrift {
	var first []int
	days := []report.DayDrift{}
	for day, counts := range byDay {
		if counts == nil {
			continue
		}
		if first == nil {
			first = counts
		}
		d := report.DayDrift{Date: p.Date(day), Divergence: divergence(counts, first)}
		for _, n := range counts {
			d.Predictions += n
		}
		days = append(days, d)
	}
	return days
}

func divergence(counts, reference []int) report.Divergence {
	return report.Divergence{KL: metrics.KL(counts, reference), KLReverse: metrics.KL(reference, counts), PSI: metrics.PSI(counts, reference)}
}
