package power

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Way is one of those to an answer with fewer units.
type Way string

// The ways.
const (
	Adjustment Way = "adjustment"
	Trigger    Way = "trigger"
	ShadowTest Way = "shadow"
)

// Saving is what a way does for one metric.
type Saving struct {
	Way Way `json:"way"`
	// Share is of the units that the metric needs without it.
	Share float64 `json:"share"`
	// InUse is set where the baseline's variance has it already.
	InUse bool `json:"in_use"`
	// Assumes is empty where the Share was measured or given.
	Assumes string `json:"assumes,omitempty"`
}

// Sooner is the size that finds the effect of the hybrid plan, with a way and without it.
type Sooner struct {
	Saving
	With    Size `json:"with"`
	Without Size `json:"without"`
}

// Size counts the units of all arms, and the days that those take.
type Size struct {
	Units report.Number `json:"units"`
	Days  report.Number `json:"days"`
}

// Correlations are what a user knows of the ways. Each is 0 where it is unknown.
type Correlations struct {
	// History is between a unit's value and its past, and Models between two models' errors on the same request.
	History, Models float64
	// Disagreement is the share of units, or of requests, on which the models disagree.
	Disagreement float64
}

// These stand in for what nothing has measured. Two models of the census have about them.
const (
	usualDisagreement = 0.1
	usualCorrelation  = 0.65
)

// Check refuses what is no share.
func (c Correlations) Check() error {
	if slices.ContainsFunc([]float64{c.History, c.Models}, func(r float64) bool { return !(r >= 0 && r < 1) }) {
		return errors.New("--history-correlation and --model-correlation must be from 0 to under 1")
	}
	if !(c.Disagreement >= 0 && c.Disagreement <= 1) {
		return errors.New("--disagreement must be a share from 0 to 1, such as 0.1 for 10%")
	}
	return nil
}

// Given lists the savings that follow from what is known, as in use.
func (c Correlations) Given() (savings []Saving) {
	if c.History > 0 {
		savings = append(savings, Saving{Way: Adjustment, Share: 1 - c.History*c.History})
	}
	if c.Disagreement > 0 {
		savings = append(savings, c.trigger(nil, false))
	}
	if c.Models > 0 {
		savings = append(savings, c.shadowTest())
	}
	for i := range savings {
		savings[i].InUse = true
	}
	return savings
}

// trigger takes the noise to be spread evenly over units, or requests. measured may be nil.
func (c Correlations) trigger(measured *report.Disagreement, byRequest bool) Saving {
	s := Saving{Way: Trigger, Share: c.Disagreement}
	switch {
	case s.Share > 0 || measured == nil:
	case byRequest:
		s.Share = measured.OfRequests
	case measured.OfUnits != nil:
		s.Share = *measured.OfUnits
	}
	if s.Share == 0 {
		s.Share = usualDisagreement
		of := "for %g%% of units"
		if byRequest {
			of = "on %g%% of requests"
		}
		s.Assumes = "the models disagree " + fmt.Sprintf(of, 100*s.Share) + " (--disagreement)"
	}
	return s
}

// shadowTest has each unit count in both arms, and takes out what the models' errors share.
func (c Correlations) shadowTest() Saving {
	s := Saving{Way: ShadowTest, Share: (1 - cmp.Or(c.Models, usualCorrelation)) / 2}
	if c.Models == 0 {
		s.Assumes = fmt.Sprintf("the models' errors have a correlation of %g (--model-correlation)", usualCorrelation)
	}
	return s
}

// Use adds a saving and, if that is in use, narrows the variance by it.
func (b *Baseline) Use(s Saving) {
	b.Savings = append(b.Savings, s)
	if without := b.Variance; s.InUse {
		b.Variance = func(effect float64) float64 { return without(effect) * s.Share }
	}
}

// saving returns the zero one for a way that the baseline lacks.
func (b Baseline) saving(way Way) Saving {
	if at := slices.IndexFunc(b.Savings, func(s Saving) bool { return s.Way == way }); at >= 0 {
		return b.Savings[at]
	}
	return Saving{}
}

// sooner scales a plan's units, which follow the variance.
func (b Baseline) sooner(planned Plan) (all []Sooner) {
	sized := func(factor float64) Size {
		units := math.Ceil(float64(planned.Units) * factor)
		return Size{report.Number(units), report.Number(math.Ceil(units/b.UnitsPerDay - 1e-9))}
	}
	asPlanned := Size{planned.Units, planned.Days}
	for _, s := range b.Savings {
		if s.InUse {
			all = append(all, Sooner{s, asPlanned, sized(1 / s.Share)})
		} else {
			all = append(all, Sooner{s, sized(s.Share), asPlanned})
		}
	}
	return all
}
