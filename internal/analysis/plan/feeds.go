package plan

import "slices"

// Feed is what one source gives a phase.
type Feed struct {
	Outcomes []string
	// DecidesWho is set if it has exposures, predictions or aliases.
	DecidesWho bool
	// Read is when it was last read, in Unix nanoseconds. Nothing is known of what it has had since.
	Read  int64
	Stale bool
}

func (f Feed) hasAny(outcomes []string) bool {
	return slices.ContainsFunc(outcomes, func(outcome string) bool { return slices.Contains(f.Outcomes, outcome) })
}

// KnownUntil returns the time up to which all of some outcomes have been read from their sources, or Forever.
func (p *Phase) KnownUntil(outcomes []string) int64 {
	until := int64(Forever)
	for _, f := range p.Feeds {
		if f.hasAny(outcomes) {
			until = min(until, f.Read)
		}
	}
	return until
}

// RestsOnStaleSource reports whether a metric does.
func (p *Phase) RestsOnStaleSource(metric string) bool {
	outcomes := p.Experiment.OutcomesOf(metric)
	return slices.ContainsFunc(p.Feeds, func(f Feed) bool { return f.Stale && (f.DecidesWho || f.hasAny(outcomes)) })
}
