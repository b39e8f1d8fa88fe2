package join

import (
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// watchStrategy measures the one variant in some days of a longer phase.
type watchStrategy struct{ strategy }

func newWatchStrategy(j *Joiner) strategy {
	j.query.PredictionsEnrol = true
	return watchStrategy{newABStrategy(j)}
}

func (watchStrategy) counts() DesignCounts { return watchCounts{} }

type watchCounts struct{ abCounts }

func (watchCounts) describe(r *report.Report) { r.Design = &report.Design{Kind: "watch"} }

// enrolByFirstEvent leaves the unit one exposure, at its first sign of having the variant within these days. A unit
// that was exposed long before them still counts by its requests.
func (j *Joiner) enrolByFirstEvent() {
	var first *scan.Row
	var latestExposure int32
	for _, stream := range []int{scan.Exposures, scan.Predictions} {
		for _, r := range j.streams[stream] {
			if j.armOf(r) == unknownArm || r.Flags.Has(event.Shadow) {
				continue
			}
			if stream == scan.Exposures && first == nil && r.Time < j.timeline.Until {
				latestExposure = r.Extra // which has the segments
			}
			if !j.inPhase(r) {
				continue
			}
			j.faults.LastSign = max(j.faults.LastSign, r.Time)
			if stream == scan.Predictions {
				j.faults.LastAnswer = max(j.faults.LastAnswer, r.Time)
			}
			if first == nil || r.Time < first.Time {
				first = r
			}
		}
	}
	j.streams[scan.Exposures] = j.streams[scan.Exposures][:0]
	if first != nil {
		j.standIn = *first
		j.standIn.Stream, j.standIn.Period, j.standIn.Extra = scan.Exposures, 0, latestExposure
		j.streams[scan.Exposures] = append(j.streams[scan.Exposures], &j.standIn)
	}
}
