package reporting

import (
	"context"
	"fmt"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/base/features"
	"github.com/evenhand-ab/evenhand/internal/control/readers"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	// lately is how long an SDK that has been seen is taken to be still about, before a change.
	lately = 24 * time.Hour
	// sureToAsk is how long a running SDK can go without being noted.
	sureToAsk = 10 * time.Minute
)

var abilities = map[string]string{features.Periods: "follow a change of weights", features.Designs: "run this design"}

func outdatedSDKs(feature string, seen readers.Seen) string {
	return fmt.Sprintf("An SDK that cannot %s fetched the snapshot at %s. It serves the control to all its units and logs nothing, "+
		"which takes enrolled units out of their treatment and dilutes any effect or harm. Upgrade every Go SDK.", abilities[feature], seen.Last.UTC().Format(time.DateOnly+" 15:04 UTC"))
}

// reweightedHere returns when a phase first required features.Periods of those who decide, or zero.
func reweightedHere(p experiments.Phase) time.Time {
	for _, period := range p.Periods {
		if period.Period > 1 && !period.Elsewhere {
			return period.Start
		}
	}
	return time.Time{}
}

// checkSDKs applies to a phase with a design, or once it has been reweighted, or its holdout has.
func (r *Reporter) checkSDKs(ctx context.Context, e experiments.Experiment, made *report.Report) error {
	own := e.Phases[made.Phase-1]
	phases := []experiments.Phase{own}
	if holdout := r.holdoutOf(e, made.Phase); holdout != nil {
		phases = append(phases, holdout.Phases...)
	}
	var check *report.Check
	for i, p := range phases {
		feature, from, until := features.Periods, reweightedHere(p), made.AsOf
		if i == 0 && e.Design != nil {
			feature, from = features.Designs, p.Start
		}
		for _, end := range []time.Time{own.End, p.End} {
			if !end.IsZero() && end.Before(until) {
				until = end
			}
		}
		if from.IsZero() || !from.Before(until) || !own.Start.Before(until) {
			continue
		}
		seen, err := readers.Of(ctx, r.Store, feature)
		if err != nil {
			return err
		}
		if stillThere := seen.Last.Add(sureToAsk); stillThere.After(from) && stillThere.After(own.Start) && seen.First.Before(until) {
			check = &report.Check{Status: report.Warn, Message: outdatedSDKs(feature, seen)}
		} else if check == nil {
			check = &report.Check{Status: report.OK, Message: "Every SDK that has fetched the snapshot can " + abilities[feature] + "."}
		}
	}
	if check != nil {
		check.Check = "outdated_sdks"
		made.Health = append(made.Health, *check)
	}
	return nil
}
