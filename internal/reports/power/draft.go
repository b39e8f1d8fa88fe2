package power

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/events/ledger"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/metrics"
)

// assumedAUC stands in for the control's, where the definition has no offline figure.
const assumedAUC = 0.8

// fromStoredOutcomes returns the baselines of some metrics that the experiment has not measured. Of all but the first,
// it leaves out those that stored outcomes cannot tell of.
func (b *Basis) fromStoredOutcomes(
	ctx context.Context, reporter *reporting.Reporter, e experiments.Experiment, wanted []experiments.Guardrail,
) error {
	if design := e.Design; design != nil && !design.Is(experiments.Shadow) {
		return cannotPlan(fmt.Sprintf("stored outcomes do not tell how a %s design would vary; "+
			"plan from numbers, such as --mean, --sd and --clusters", design.Kind))
	}
	d := experiments.Definition{
		Key: e.Key + ".rehearsal", Variants: []experiments.Variant{{Key: "a"}, {Key: "b"}},
		Decision: experiments.Policy{MinDays: new(0), MaxDays: e.Decision.MaxDays},
	}
	var planned []experiments.Guardrail
	for i, g := range wanted {
		standIns := standInsFor(e.Definition, g.Metric)
		if standIns == nil && i == 0 {
			return cannotPlan(g.Metric + " is no metric that stored outcomes can tell of; plan from numbers")
		}
		if standIns == nil {
			b.Notes = append(b.Notes, g.Metric+" is left out, since it needs the experiment's own predictions.")
			continue
		}
		planned = append(planned, g)
		for _, m := range standIns {
			if _, listed := d.BusinessMetric(m.Name); !listed {
				d.Metrics = append(d.Metrics, m)
			}
		}
	}
	if _, err := reporter.Settle(ctx, reporter.Now()); err != nil {
		return err
	}
	var played *rehearsal
	err := reporter.Ledger.Read(ctx, func(events *ledger.Snapshot) (err error) {
		played, err = rehearse(ctx, events.Reader, d, reporter.Now())
		return err
	})
	if err != nil {
		return err
	}
	b.Notes = append(b.Notes, played.notes(e)...)
	for _, g := range planned {
		baseline, err := played.baseline(e, g.Metric)
		if err != nil {
			return err
		}
		b.add(baseline, g)
	}
	return nil
}

// standInsFor returns business metrics that need no predictions, the first of which stands for a metric of d. It
// returns nil if there are none. An AUC's is the share of positive labels.
func standInsFor(d experiments.Definition, name string) (standIns []experiments.Metric) {
	m, isBusiness := d.BusinessMetric(name)
	switch {
	case name == "auc" && !isBusiness && d.Model != nil && d.Model.Label.Outcome != "" && d.Model.Label.Default == nil:
		labels := experiments.Metric{Name: name, Kind: experiments.Mean, Outcome: d.Model.Label.Outcome}
		labels.CUPED = experiments.NoHistory
		return []experiments.Metric{labels}
	case !isBusiness || m.Numerator == experiments.Requests || m.Denominator == experiments.Requests:
		return nil
	}
	for _, part := range slices.Concat([]experiments.Metric{m}, d.Operands(m)) {
		if part.By == experiments.ByRequest { // all of a unit's requests together
			part.By, part.Window, part.After = "", 0, 0
		}
		part.Trigger, part.Judge = "", ""
		part.CUPED = max(0, part.CUPED) // to say what a history would save, even where it is off
		standIns = append(standIns, part)
	}
	return standIns
}

func (r *rehearsal) notes(e experiments.Experiment) []string {
	notes := []string{fmt.Sprintf("This is from the stored events of the %.0f days from %s. Each unit is taken to "+
		"enter at its first, of any name. A longer test gains fewer new units a day, as more of them return.",
		r.days, r.from.Format(time.DateOnly))}
	if r.seesOnlyBuyers {
		notes = append(notes, "Few events but those outcomes are stored, so the baseline and the units are of all "+
			"who had one lately. The lift and the days hold if many more are exposed; give --units-per-day.")
	}
	if e.Eligibility != "" {
		notes = append(notes, "The eligibility rule is not applied. Give its traffic with --units-per-day.")
	}
	return notes
}

func (r *rehearsal) baseline(e experiments.Experiment, name string) (Baseline, error) {
	measured := r.Metric(name)
	b, err := Observed(r.Report, measured, r.days)
	if err != nil {
		return b, err
	}
	b.Value = pooledValue(measured)
	b.UnitsPerDay *= *e.Traffic / r.share
	if e.Layer != nil {
		b.UnitsPerDay *= e.Layer.To - e.Layer.From
	}
	m, isBusiness := e.BusinessMetric(name)
	if !isBusiness {
		return b.asAUC(e)
	}
	adjusted := b.Variance(0)
	unadjusted := adjusted / cmp.Or(b.saving(Adjustment).Share, 1)
	isTotal := m.Kind == experiments.Sum || m.Kind == experiments.Count || m.Kind == experiments.Conversion
	if isTotal && m.Given == "" && r.seesOnlyBuyers {
		// Among many unseen units the mean is near 0, and so is what a history predicts of a newcomer.
		ofVisitor := b.Value * r.units / r.visitors
		adjusted += r.newcomers / r.units * ofVisitor * ofVisitor
		unadjusted += b.Value * b.Value
		b.ofActiveUnits = true
	}
	const leastSaving = 0.05 // as in a report
	if adjusted > (1-leastSaving)*unadjusted {
		adjusted = unadjusted
	}
	b.Variance = constant(adjusted)
	if m.CUPED == experiments.NoHistory {
		b.Variance = constant(unadjusted)
	}
	b.Savings = nil
	if adjusted < unadjusted {
		b.Savings = []Saving{{Way: Adjustment, Share: adjusted / unadjusted, InUse: m.CUPED != experiments.NoHistory}}
	} else if name == e.Decision.Primary && m.Kind != experiments.Quantile {
		b.Note = "The stored history predicts too little of " + name + " for an adjustment to shorten the test."
	}
	return b, nil
}

// pooledValue is over both arms, which are alike.
func pooledValue(m *report.Metric) float64 {
	var total, units float64
	for _, v := range m.Values {
		total += float64(v.Value) * float64(v.Units)
		units += float64(v.Units)
	}
	return total / units
}

// asAUC turns the baseline of the mean label into that of the model's AUC.
func (b Baseline) asAUC(e experiments.Experiment) (Baseline, error) {
	prevalence := b.Value
	if !(prevalence > 0 && prevalence < 1) {
		return b, cannotPlan("the stored labels are not both 0 and 1; plan with --auc and --prevalence")
	}
	rowsPerUnit := prevalence * (1 - prevalence) / b.Variance(0) // as many independent ones as tell the same
	auc, isKnown := e.Variants[0].Offline["auc"]
	if !isKnown {
		auc = assumedAUC
		b.Note = fmt.Sprintf("The control's AUC is taken as %g. Give its own as offline.auc.", auc)
	}
	ofRow := metrics.AUCVariance(auc, prevalence)
	if math.IsNaN(ofRow(0)) {
		return b, cannotPlan("the control's offline auc must be over 0 and under 1")
	}
	b.Value, b.Bounded = auc, true
	b.Variance = func(effect float64) float64 { return ofRow(effect) / rowsPerUnit }
	return b, nil
}

func constant(variance float64) func(float64) float64 {
	return func(float64) float64 { return variance }
}
