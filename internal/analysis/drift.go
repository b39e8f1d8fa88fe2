package analysis

import (
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/dictionary"
	"github.com/evenhand-ab/evenhand/internal/report"
	"github.com/evenhand-ab/evenhand/metrics"
)

const (
	driftBins     = 10
	histogramBins = 40
	// edgeSample is how many scores are enough to place the bins.
	edgeSample = 100_000
	// maxDriftClasses bounds the bins of a classifier; further classes share the last.
	maxDriftClasses = 1000
)

// served holds every served prediction, labelled or not, in six bytes. Single
// precision is enough for binning, once the first score is taken off a regression's.
type served struct {
	task    experiments.Task
	origin  float64
	classes dictionary.Dictionary
	scores  [][]float32
	days    [][]uint16
}

func newServed(plan *Plan) *served {
	if plan.Task != experiments.Binary && plan.Task != experiments.Regression && plan.Task != experiments.Multiclass {
		return nil
	}
	return &served{task: plan.Task, origin: math.NaN(), scores: make([][]float32, len(plan.Variants)), days: make([][]uint16, len(plan.Variants))}
}

func (s *served) add(arm int, r *Request) {
	score := r.Outputs[0].Score
	if math.IsNaN(s.origin) {
		if s.origin = 0; s.task == experiments.Regression && math.Abs(score) > 1e6 {
			s.origin = score
		}
	}
	if s.task == experiments.Multiclass {
		class, _ := s.classes.Code(r.Outputs[0].Class)
		score = float64(min(class, maxDriftClasses))
	}
	s.scores[arm] = append(s.scores[arm], float32(max(-1e38, min(score-s.origin, 1e38))))
	s.days[arm] = append(s.days[arm], uint16(min(r.Day, math.MaxUint16)))
}

// sample returns evenly spaced scores of all arms, sorted.
func (s *served) sample() (sample []float32) {
	total := 0
	for _, scores := range s.scores {
		total += len(scores)
	}
	for _, scores := range s.scores {
		for i := 0; i < len(scores); i += total/edgeSample + 1 {
			sample = append(sample, scores[i])
		}
	}
	slices.Sort(sample)
	return sample
}

// edges returns the upper ends of all bins but the last: pooled deciles, or one bin a class.
func (s *served) edges(sample []float32) (edges []float32) {
	if s.task == experiments.Multiclass {
		for class := range min(len(s.classes.Texts)-1, maxDriftClasses) {
			edges = append(edges, float32(class))
		}
		return edges
	}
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
	sample := s.sample()
	if len(sample) == 0 {
		return nil
	}
	d := &report.Drift{Variants: map[string]report.Divergence{}, Days: map[string][]report.DayDrift{}}
	edges := s.edges(sample)
	var control []int
	for arm, v := range plan.Variants {
		whole, byDay := s.count(arm, edges)
		switch {
		case byDay == nil:
			continue
		case arm == 0:
			control = whole
		case control != nil:
			d.Variants[v.Key] = divergence(whole, control)
		}
		if plan.Schedule != nil {
			d.Days[v.Key] = dayDrift(byDay, plan.Schedule.FirstDay)
		}
	}
	if s.task != experiments.Multiclass {
		s.histograms(d, plan, sample)
	}
	return d
}

func (s *served) count(arm int, edges []float32) (whole []int, byDay [][]int) {
	whole = make([]int, len(edges)+1)
	for i, score := range s.scores[arm] {
		bin, day := sort.Search(len(edges), func(e int) bool { return score <= edges[e] }), int(s.days[arm][i])
		if day >= len(byDay) {
			byDay = append(byDay, make([][]int, day+1-len(byDay))...)
		}
		if byDay[day] == nil {
			byDay[day] = make([]int, len(whole))
		}
		whole[bin]++
		byDay[day][bin]++
	}
	return whole, byDay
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

// histograms spans all but the outer thousandths, which fall in the end bins.
func (s *served) histograms(d *report.Drift, plan *Plan, sample []float32) {
	low, high := float64(sample[len(sample)/1000]), float64(sample[len(sample)-1-len(sample)/1000])
	if low == high {
		return
	}
	width := (high - low) / histogramBins
	for i := range histogramBins + 1 {
		d.Edges = append(d.Edges, s.origin+low+width*float64(i))
	}
	d.Histograms = map[string][]float64{}
	for arm, scores := range s.scores {
		shares := make([]float64, histogramBins)
		for _, score := range scores {
			shares[int(max(0, min((float64(score)-low)/width, histogramBins-1)))]++
		}
		if len(scores) > 0 {
			floats.Scale(1/float64(len(scores)), shares)
			d.Histograms[plan.Variants[arm].Key] = shares
		}
	}
}
