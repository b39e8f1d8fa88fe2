package main

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// truth is what shipping a life's treatment would bring in the long run.
type truth struct {
	// gain is the effect on the primary: negative for harm, and exactly 0 for none.
	gain            float64
	guardrailBroken bool
}

// truthOn is of the treatment as it stands when a day's report is read.
func (l life) truthOn(day int) truth {
	t := truth{gain: l.gain, guardrailBroken: l.harm > l.margin}
	for _, h := range l.hazards {
		if h.trueGain != nil {
			t.gain = h.trueGain(t.gain, l, h, day)
		}
	}
	return t
}

func (t truth) deservesToShip() bool { return t.gain > 0 && !t.guardrailBroken }
func (t truth) isHarmful() bool      { return t.gain < 0 || t.guardrailBroken }

func (t truth) contradicts(decision report.Decision) bool {
	return decision == report.Ship && !t.deservesToShip() || decision == report.Rollback && !t.isHarmful()
}

func (t truth) kind() string {
	switch {
	case t.guardrailBroken:
		return "a broken guardrail"
	case t.gain > 0:
		return "a gain"
	case t.gain < 0:
		return "harm"
	}
	return "no effect"
}

func (t truth) String() string { return fmt.Sprintf("%s, with %+.3g on the primary", t.kind(), t.gain) }
