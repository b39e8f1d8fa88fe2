package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/evenhand-ab/evenhand/bucketing"
	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/layout"
)

// Allocation is how a phase has shared its units among the arms, and how they are weighted to make up for
// changes. If the weights changed, one arm holds more early units than another, and time would pass for an effect.
// It is empty while the weights have not changed.
type Allocation struct {
	Periods []Period
	// Cohorts has each variant's own, and then the further ones of the control, latest end first.
	Cohorts []Cohort
	// Groups lists cohorts, each time a control's and then those of the treatments that are set against it. The first has cohort 0.
	Groups [][]int

	// byBucket is set where a unit changes variant with its bucket.
	byBucket bool
	scope    bucketing.Scope
}

// Period is a time with one set of weights.
type Period struct {
	From int64
	// Shares follows the variants, and sums to 1.
	Shares    []float64
	Elsewhere bool
	ranges    layout.Layout
}

// Cohort is the units of one arm, as they are counted in some comparisons.
type Cohort struct {
	Arm int
	// Until is the time that it is measured as of.
	Until int64
	// weights and stayed go by the period in which a unit entered. stayed has the buckets that have kept their arm since.
	weights []float64
	stayed  []layout.Layout
}

func weightsOf(p experiments.Phase, period int) (weights []float64) {
	for _, v := range p.Variants[:len(p.Periods[period].Weights)] {
		weights = append(weights, p.Periods[period].Weights[v.Key])
	}
	return weights
}

// allWeights has those of a phase's first periods.
func allWeights(p experiments.Phase, periods int) (weights [][]float64) {
	for i := range periods {
		weights = append(weights, weightsOf(p, i))
	}
	return weights
}

// periodsBefore counts those that began before a time, and the first in any case.
func periodsBefore(p experiments.Phase, until int64) int {
	return max(1, sort.Search(len(p.Periods), func(i int) bool { return p.Periods[i].Start.UnixNano() >= until }))
}

func newAllocation(key string, t *Timeline, audience *Audience, assignedElsewhere bool) (a Allocation) {
	count := periodsBefore(t.Phase, t.AsOf)
	if count == 1 {
		return a
	}
	weights := allWeights(t.Phase, count)
	for i, ranges := range layout.Replay(weights) {
		shares := make([]float64, len(t.Variants))
		floats.ScaleTo(shares[:len(weights[i])], 1/floats.Sum(weights[i]), weights[i])
		a.Periods = append(a.Periods, Period{t.Periods[i].Start.UnixNano(), shares, t.Periods[i].Elsewhere, ranges})
	}
	a.scope = bucketing.NewScope(fmt.Sprintf("variant/%s/%d", key, t.Phase.Phase))
	a.byBucket = !audience.stickyUntil(t.AsOf) && !a.Elsewhere() && !assignedElsewhere
	a.pairCohorts(len(t.Variants), t.AsOf)
	return a
}

// Elsewhere reports whether something other than Evenhand assigned the units.
func (a *Allocation) Elsewhere() bool {
	return slices.ContainsFunc(a.Periods, func(p Period) bool { return p.Elsewhere })
}

// Open returns from when an arm took units, and when it was dropped, or Forever.
func (a *Allocation) Open(arm int) TimeRange {
	open := TimeRange{Forever, Forever}
	for _, p := range a.Periods {
		if p.Shares[arm] > 0 {
			open.From = min(open.From, p.From)
		} else if open.From != Forever {
			return TimeRange{open.From, p.From}
		}
	}
	return open
}

// counted gives, by period of entry, each arm's share of the units that count as of a time, and the buckets that they lie in.
func (a *Allocation) counted(until int64) (shares [][]float64, stayed []layout.Layout) {
	shares = make([][]float64, len(a.Periods))
	if a.byBucket {
		stayed = make([]layout.Layout, len(a.Periods))
	}
	var since layout.Layout
	for i, p := range slices.Backward(a.Periods) {
		if shares[i] = make([]float64, len(p.Shares)); p.From >= until {
			continue
		}
		if copy(shares[i], p.Shares); !a.byBucket {
			continue
		}
		if since == nil {
			since = p.ranges
		}
		since = since.Common(p.ranges)
		stayed[i] = since
		for arm, held := range since.Held(len(p.Shares)) {
			shares[i][arm] = math.Ceil(p.Shares[arm]) * float64(held) / bucketing.Buckets // a dropped arm's buckets enrol nobody
		}
	}
	return shares, stayed
}

// cohortsOf weighs some arms alike over the periods in which all were open. With p an arm's share of a
// period, that period gets h = 1/sqrt(Σ 1/p) in each arm, which is in step with what it can tell, and a unit h/p.
func (a *Allocation) cohortsOf(until int64, arms ...int) (cohorts []Cohort) {
	shares, stayed := a.counted(until)
	for _, arm := range arms {
		c := Cohort{arm, until, make([]float64, len(shares)), stayed}
		for period, p := range shares {
			inverses := 0.0
			for _, other := range arms {
				inverses += 1 / p[other]
			}
			if !math.IsInf(inverses, 1) {
				c.weights[period] = 1 / math.Sqrt(inverses) / p[arm]
			}
		}
		cohorts = append(cohorts, c)
	}
	return cohorts
}

// pairCohorts gives each treatment a control that is weighted to match it. Cohort 0 is the one that all
// live treatments share, if they do, and otherwise the control as it is.
func (a *Allocation) pairCohorts(arms int, asOf int64) {
	var controls []Cohort
	var treatments [][]int
	a.Cohorts = make([]Cohort, arms)
	byEnd := make([]int, arms-1)
	for i := range byEnd {
		byEnd[i] = i + 1
	}
	slices.SortStableFunc(byEnd, func(x, y int) int { return cmp.Compare(a.Open(y).Until, a.Open(x).Until) })
	for _, arm := range byEnd {
		pair := a.cohortsOf(min(asOf, a.Open(arm).Until), 0, arm)
		at := slices.IndexFunc(controls, func(c Cohort) bool { return c.Until == pair[0].Until && slices.Equal(c.weights, pair[0].weights) })
		if at < 0 {
			at, controls, treatments = len(controls), append(controls, pair[0]), append(treatments, nil)
		}
		a.Cohorts[arm], treatments[at] = pair[1], append(treatments[at], arm)
	}
	if len(controls) > 1 && controls[1].Until == asOf {
		whole := Cohort{0, asOf, slices.Repeat([]float64{1}, len(a.Periods)), controls[0].stayed}
		controls, treatments = slices.Insert(controls, 0, whole), slices.Insert(treatments, 0, nil)
	}
	a.Cohorts[0], a.Groups = controls[0], [][]int{append([]int{0}, treatments[0]...)}
	for i, control := range controls[1:] {
		a.Cohorts, a.Groups = append(a.Cohorts, control), append(a.Groups, append([]int{len(a.Cohorts)}, treatments[1+i]...))
	}
}

// Together returns the phase with all its live arms weighted alike, so that any two can be set side by side.
func (p *Phase) Together() *Phase {
	together := *p
	a := &together.Allocation
	if a.Periods == nil {
		return p
	}
	var live []int
	a.Cohorts = slices.Clone(a.Cohorts[:len(p.Timeline.Variants)])
	for arm := range a.Cohorts {
		if a.Cohorts[arm].weights = make([]float64, len(a.Periods)); a.Open(arm).Until == Forever {
			live = append(live, arm)
		}
	}
	for _, c := range a.cohortsOf(p.Timeline.AsOf, live...) {
		a.Cohorts[c.Arm] = c
	}
	a.Groups = nil
	return &together
}

// PeriodAt returns the place of the period that holds an instant.
func (a *Allocation) PeriodAt(at int64) int {
	return max(0, sort.Search(len(a.Periods), func(i int) bool { return a.Periods[i].From > at })-1)
}

// Bucket is a unit's, or -1 where its bucket does not say which variant it has.
func (a *Allocation) Bucket(unit uint64) int {
	if !a.byBucket {
		return -1
	}
	return a.scope.Bucket(bucketing.Unit(unit))
}

// Arm returns a bucket's.
func (p *Period) Arm(bucket int) int { return p.ranges.Arm(bucket) }

// Weight is that of a unit which entered in a period. It is 0 where the unit does not count. Going by
// the bucket treats every arm alike; leaving out those who were seen in two would drop the regulars of one.
func (c *Cohort) Weight(period, bucket int) float64 {
	if c.weights[period] == 0 || bucket >= 0 && c.stayed[period].Arm(bucket) != c.Arm {
		return 0
	}
	return c.weights[period]
}

// ReopensBuckets reports whether a phase ever gave out buckets again that had lain unused with a dropped arm.
func ReopensBuckets(p experiments.Phase) bool {
	for i := 1; i+1 < len(p.Periods); i++ {
		if layout.OnlyDrops(weightsOf(p, i-1), weightsOf(p, i)) {
			return true
		}
	}
	return false
}

// wholeBuckets allows, where shares are compared, for their being rounded to buckets.
const wholeBuckets = 0.999

// information is in step with what a treatment's comparison learns from each unit that comes in the period.
func (p *Period) information(arm int) float64 {
	held := p.ranges.Held(len(p.Shares))
	return 1 / (1/float64(held[0]) + 1/float64(held[arm]))
}

// narrowed returns when a treatment's comparison first got under half the information a day that it once had, or Forever.
func (a *Allocation) narrowed(arm int) int64 {
	most := 0.0
	for _, p := range a.Periods {
		if p.Shares[arm] == 0 {
			continue
		}
		most = max(most, p.information(arm))
		if p.information(arm) < most/2*wholeBuckets {
			return p.From
		}
	}
	return Forever
}
