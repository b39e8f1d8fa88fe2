package analysis

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/dictionary"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const (
	driftBins     = 10
	histogramBins = 40
	// binSample is how many predictions place the bins. Units come in the order
	// of their hashes, so the first are a random sample, and no more need be kept.
	binSample = 200_000
	// maxDriftClasses bounds the bins of a classifier; further classes share the last.
	maxDriftClasses = 1000
)

// served counts every served prediction, labelled or not, in bins.
type served struct {
	byClass bool
	classes dictionary.Dictionary
	// held waits for the bins to be placed.
	held   []prediction
	placed bool
	// edges are the upper ends of all bins but the last. low and width are the histogram's.
	edges      []float64
	low, width float64
	// byDay is indexed by arm, day and bin; histograms by arm and bin.
	byDay      [][][]int
	histograms [][histogramBins]float64
}

type prediction struct {
	score    float64
	arm, day int
}

func newServed(plan *Plan) *served {
	if plan.DecidingOnly || plan.Task != experiments.Binary && plan.Task != experiments.Regression && plan.Task != experiments.Multiclass {
		return nil
	}
	arms := len(plan.Variants)
	return &served{byClass: plan.Task == experiments.Multiclass, byDay: make([][][]int, arms), histograms: make([][histogramBins]float64, arms)}
}

func (s *served) add(arm int, r *Request) {
	p := prediction{r.Outputs[0].Score, arm, r.Day}
	switch {
	case s.byClass:
		class, _ := s.classes.Code(r.Outputs[0].Class)
		s.countIn(p, int(min(class, maxDriftClasses)))
	case s.placed:
		s.count(p)
	default:
		if s.held = append(s.held, p); len(s.held) == binSample {
			s.place()
		}
	}
}

func (s *served) place() {
	sample := make([]float64, len(s.held))
	for i, p := range s.held {
		sample[i] = p.score
	}
	slices.Sort(sample)
	// The histogram spans all but the outer thousandths, which fall in its end bins.
	s.edges, s.low, s.placed = deciles(sample), sample[len(sample)/1000], true
	s.width = (sample[len(sample)-1-len(sample)/1000] - s.low) / histogramBins
	for _, p := range s.held {
		s.count(p)
	}
	s.held = nil
}

func (s *served) count(p prediction) {
	bin := 0
	for _, edge := range s.edges {
		above := 0 // set apart from the sum, so that it compiles without a branch
		if p.score > edge {
			above = 1
		}
		bin += above
	}
	if s.countIn(p, bin); s.width > 0 {
		s.histograms[p.arm][int(max(0, min((p.score-s.low)/s.width, histogramBins-1)))]++
	}
}

func (s *served) countIn(p prediction, bin int) {
	if p.day >= len(s.byDay[p.arm]) {
		s.byDay[p.arm] = padded(s.byDay[p.arm], p.day+1)
	}
	counts := &s.byDay[p.arm][p.day]
	if bin >= len(*counts) {
		*counts = padded(*counts, bin+1)
	}
	(*counts)[bin]++
}

func padded[T any](list []T, length int) []T { return append(list, make([]T, length-len(list))...) }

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

func (s *served) drift(plan *Plan) *report.Drift {
	if len(s.held) > 0 {
		s.place()
	}
	if !s.placed && len(s.classes.Texts) == 0 {
		return nil
	}
	d := &report.Drift{Variants: map[string]report.Divergence{}, Days: map[string][]report.DayDrift{}, Histograms: map[string][]float64{}}
	var control []int
	for arm, v := range plan.Variants {
		byDay, whole := s.byDay[arm], make([]int, max(len(s.edges)+1, min(len(s.classes.Texts), maxDriftClasses+1)))
		for day, counts := range byDay {
			for bin, n := range counts {
				whole[bin] += n
			}
			if counts != nil {
				byDay[day] = padded(counts, len(whole))
			}
		}
		switch {
		case byDay == nil:
			continue
		case arm == 0:
			control = whole
		case control != nil:
			d.Variants[v.Key] = divergence(whole, control)
		}
		if plan.dated() {
			d.Days[v.Key] = dayDrift(byDay, plan.FirstDay)
		}
		if counts := s.histograms[arm][:]; s.width > 0 {
			d.Histograms[v.Key] = floats.ScaleTo(make([]float64, histogramBins), 1/floats.Sum(counts), counts)
		}
	}
	if s.width > 0 {
		d.Edges = floats.Span(make([]float64, histogramBins+1), s.low, s.low+s.width*histogramBins)
	}
	return d
}

func dayDrift(byDay [][]int, firstDay time.Time) []report.DayDrift {
	var first []int
	days := []report.DayDrift{}
	for day, counts := range byDay {
		if counts == nil {
			continue
		}
		if first == nil {
			first = counts
		}
		d := report.DayDrift{Date: firstDay.AddDate(0, 0, day).Format(time.DateOnly), Divergence: divergence(counts, first)}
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
