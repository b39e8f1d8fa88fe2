package experiments

import (
	"encoding/json"
	"time"

	"github.com/evenhand-ab/evenhand/internal/base/features"
)

// Snapshot holds what is needed to decide, and nothing about analysis. It is
// what GET /v1/snapshot returns. Readers ignore fields that they do not know.
type Snapshot struct {
	// Epoch names the store's history, and Revision counts the changes within it.
	Epoch       string  `json:"epoch"`
	Revision    int64   `json:"revision"`
	Experiments []Entry `json:"experiments"`
}

// Entry is one experiment in a Snapshot.
type Entry struct {
	Key         string            `json:"key"`
	Status      Status            `json:"status"`
	Phase       int               `json:"phase"`
	Start       time.Time         `json:"start,omitzero"`
	Winner      string            `json:"winner,omitempty"`
	Variants    []EntryVariant    `json:"variants"`
	Traffic     float64           `json:"traffic"`
	Eligibility string            `json:"eligibility,omitempty"`
	Layer       *Layer            `json:"layer,omitempty"`
	Holdout     string            `json:"holdout,omitempty"`
	Overrides   map[string]string `json:"overrides,omitempty"`
	Sticky      bool              `json:"sticky,omitempty"`
	Segments    []string          `json:"segments,omitempty"`
	Design      *Design           `json:"design,omitempty"`
	// ListsShadows has an enrolled unit's decision name the other variants that are to score its requests.
	ListsShadows bool `json:"lists_shadows,omitempty"`
	// WatchedShare is that of the units which are enrolled as they get the Winner.
	WatchedShare float64 `json:"watched_share,omitempty"`
	// Period is the phase's latest, counted from 1.
	Period int `json:"period,omitempty"`
	// Ranges is set once the weights have changed, and then says which variant each bucket has. One whose weight is 0 is dropped.
	Ranges []Range `json:"ranges,omitempty"`
	// Requires names the features without which a reader must serve the control and log nothing.
	Requires []string `json:"requires,omitempty"`
	// Portable is set by Published. Compile does not read it.
	Portable *Portable `json:"portable,omitempty"`
}

// Range gives the variant buckets from the end of the one before up to End to the variant at the place Arm.
type Range struct {
	End int `json:"end"`
	Arm int `json:"arm"`
}

// EntryVariant is one variant in a Snapshot.
type EntryVariant struct {
	Key       string          `json:"key"`
	Weight    float64         `json:"weight"`
	Payload   json.RawMessage `json:"payload,omitempty"`
	Threshold *float64        `json:"threshold,omitempty"`
}

// Entry returns the part of e that decisions need.
func (e Experiment) Entry() Entry {
	entry := Entry{
		Key: e.Key, Status: e.Status, Phase: e.Phase, Winner: e.Winner, Traffic: *e.Traffic,
		Eligibility: e.Eligibility, Layer: e.Layer, Holdout: e.Holdout, Overrides: e.Overrides,
		Sticky: e.Sticky, Segments: e.Segments, Design: e.Design.drawn(), ListsShadows: e.NeedsShadows(),
	}
	if e.Phase > 0 {
		entry.Start, entry.Period = e.current().Start, max(1, len(e.current().Periods))
	}
	if e.Status == Stopped && e.current().Watched != nil && e.current().End.IsZero() {
		entry.WatchedShare = e.current().Watched.Share
	}
	if e.Design != nil && e.Status == Running {
		entry.Requires = []string{features.Designs}
	}
	weights := e.Weights()
	if entry.Period > 1 && e.Status == Running {
		entry.Requires = []string{features.Periods}
		for _, r := range e.current().layouts()[entry.Period-1] {
			entry.Ranges = append(entry.Ranges, Range(r))
		}
	}
	for _, v := range e.Variants {
		if e.Model != nil && e.Model.task().HasThreshold {
			fill(&v.Threshold, e.Model.Threshold)
		}
		entry.Variants = append(entry.Variants, EntryVariant{Key: v.Key, Weight: weights[v.Key], Payload: v.Payload, Threshold: v.Threshold})
	}
	return entry
}
