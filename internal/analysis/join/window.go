package join

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/events/scan"
)

// closed reports whether a window that opened at the given time has passed, with the outcome delay.
// Its outcomes are known up to another. Past that, one that is missing may only not have been read yet.
// In a switchback, all of a block's windows close together.
func (j *Joiner) closed(opened, window, known int64) bool {
	if opened = max(opened, j.blockEnd); window == 0 {
		return opened <= known
	}
	return opened+window+j.delay <= min(j.asOf, known)
}

// windowOf returns the first and last time at which an outcome is close enough to its prediction.
// One that names the request may come first, as when a label file gives only the day.
func windowOf(prediction *scan.Row, window int64) (opens, closes int64) {
	opens, closes = math.MinInt64, windowEnd(prediction.Time, window, plan.Forever)
	if window != 0 {
		opens = prediction.Time - window
	}
	if prediction.Request == 0 {
		opens = max(opens, prediction.Time-plan.Skew)
	}
	return opens, closes
}

func windowEnd(opened, window, otherwise int64) int64 {
	if window == 0 {
		return otherwise
	}
	return opened + window
}
