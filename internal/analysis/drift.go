package analysis

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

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
	sample := sampleOf(served)
	edges := edgesOf(sample)
	// The histogram spans all but the outer thousandths, which fall in its end bins.
	low, high := sample[len(sample)/1000], sample[len(sample)-1-len(sample)/1000]
	return driftBinning{len(edges) + 1, edges.Bins, low, (high - low) / histogramBins}
}

// sampleOf returns some of a table's scores, in order.
func sampleOf(served accumulate.Table) []float64 {
	return accumulate.Sample(served, accumulate.Of(accumulate.Answer), binSample/float64(served.Rows()))
}

// edgesOf puts a score that is on a decile in the bin below, so the next begins just above it.
func edgesOf(sample []float64) (edges accumulate.Edges) {
	for _, decile := range deciles(sample) {
		edges = append(edges, math.Nextafter(decile, math.Inf(1)))
	}
	return edges
}

// binCounts counts an arm's served predictions, labelled or not.
type binCounts struct {
	byDay accumulate.Grid
	// weights goes by bin. It and the histogram are weighted, so that arms with different periods can be compared.
	weights   []float64
	histogram [histogramBins]float64
}

func (b driftBinning) count(served accumulate.Table) *binCounts {
	return accumulate.Reduce(served, func(c *binCounts, block *accumulate.Block) {
		answers := block.Column(accumulate.Answer)
		days, bins := block.Column(dayColumn.in(served)), b.binsOf(block, answers)
		weights := block.Weights()
		c.weights = append(c.weights, make([]float64, b.bins-len(c.weights))...)
		for row, answer := range answers {
			c.weights[bins[row]] += weights[row]
			if c.byDay.Add(int(days[row]), int(bins[row])); b.width > 0 {
				c.histogram[int(max(0, min((answer-b.low)/b.width, histogramBins-1)))] += weights[row]
			}
		}
	}, func(into, from *binCounts) {
		into.byDay.Merge(&from.byDay)
		into.weights = append(into.weights, make([]float64, b.bins-len(into.weights))...)
		floats.Add(into.weights[:len(from.weights)], from.weights)
		floats.Add(into.histogram[:], from.histogram[:])
	})
}

// asRows shares an arm's rows among the bins by weight.
func (c *binCounts) asRows(rows int) (counts []int) {
	whole := floats.Sum(c.weights)
	for _, weight := range c.weights {
		counts = append(counts, int(math.Round(weight/whole*float64(rows))))
	}
	return counts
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
	whole := make([][]int, len(served))
	for arm, rows := range served {
		if rows.Rows() == 0 {
			continue
		}
		counts := binning.count(rows)
		if whole[arm] = counts.asRows(rows.Rows()); arm >= len(s.plan.Variants) {
			continue
		}
		key := s.plan.Variants[arm].Key
		if s.plan.Dated() {
			d.Days[key] = dayDrift(s.plan, counts.byDay, binning.bins)
		}
		if histogram := counts.histogram[:]; binning.width > 0 {
			d.Histograms[key] = floats.ScaleTo(histogram, 1/floats.Sum(histogram), histogram)
		}
	}
	for _, g := range s.groups {
		for _, arm := range g.cohorts[1:] {
			if control := whole[g.cohorts[0]]; control != nil && whole[arm] != nil {
				d.Variants[s.plan.Variants[arm].Key] = divergence(whole[arm], control)
			}
		}
	}
	if binning.width > 0 {
		d.Edges = floats.Span(make([]float64, histogramBins+1), binning.low, binning.low+binning.width*histogramBins)
	}
	return d
}

func dayDrift(p *plan.Plan, byDay accumulate.Grid, bins int) []report.DayDrift {
	var first []int
	days := []report.DayDrift{}
	for day, counts := range byDay {
		if counts == nil {
			continue
		}
		if counts.Add(bins-1, 0); first == nil {
			first = counts
		}
		days = append(days, report.DayDrift{Date: p.Date(day), Predictions: counts.Sum(), Divergence: divergence(counts, first)})
	}
	return days
}

func divergence(counts, reference []int) report.Divergence {
	return report.Divergence{KL: metrics.KL(counts, reference), KLReverse: metrics.KL(reference, counts), PSI: metrics.PSI(counts, reference), ChancePSI: chancePSI(counts, reference)}
}

// chancePSI rests on PSI being near (1/n + 1/m)·χ² without drift, with a degree of freedom for each bin that is used but one.
func chancePSI(counts, reference []int) float64 {
	var n, m, used float64
	for bin := range counts {
		if n, m = n+float64(counts[bin]), m+float64(reference[bin]); counts[bin]+reference[bin] > 0 {
			used++
		}
	}
	if used < 2 || n*m == 0 {
		return 0
	}
	return (1/n + 1/m) * distuv.ChiSquared{K: used - 1}.Quantile(0.95)
}

// byFrequency returns the codes that occur, the commonest first and then by their texts, and each code's place among
// them.
func byFrequency(counts accumulate.Counts, texts []string) (ranked, ranks []int) {
	for code, n := range counts {
		if n > 0 {
			ranked = append(ranked, code)
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(texts[a], texts[b])) })
	ranks = make([]int, len(counts))
	for rank, code := range ranked {
		ranks[code] = rank
	}
	return ranked, ranks
}
