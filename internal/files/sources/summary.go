package sources

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Summary accounts for one sync or dry run.
type Summary struct {
	Source string `json:"source"`
	Type   string `json:"type"`
	DryRun bool   `json:"dry_run,omitempty"`
	// Read counts the events that were read, and Events those that reports now have. Under a look-back, only those since Since are read.
	Read   int       `json:"read"`
	Events int       `json:"events"`
	Since  time.Time `json:"since,omitzero"`
	// First and Last are the earliest and latest time of those that were read.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// LeftOut counts the other rows, by a phrase that says why.
	LeftOut map[string]int `json:"left_out"`
	// Units and Requests are nil where there were none to look for.
	Units    *Match `json:"units,omitempty"`
	Requests *Match `json:"requests,omitempty"`
	// FirstEvents is set in a dry run.
	FirstEvents []json.RawMessage `json:"first_events,omitempty"`
	Notes       []string          `json:"notes"`
	Warnings    []string          `json:"warnings"`
}

func (p *pass) summary() *Summary {
	s := &Summary{Source: p.Name, Type: p.Type, Read: p.events, Events: p.events, Since: p.from, LeftOut: p.LeftOut(), Notes: []string{}, Warnings: []string{}}
	if p.events > 0 {
		s.First, s.Last = time.Unix(0, p.first).UTC(), time.Unix(0, p.last).UTC()
	}
	s.LeftOut["as older than the retention"], s.LeftOut["for a unit that was erased"] = p.tooOld, p.ofErased
	maps.DeleteFunc(s.LeftOut, func(_ string, rows int) bool { return rows == 0 })
	s.Notes = append(s.Notes, p.Notes...)
	if p.emptyFiles > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Empty files passed over: %d.", p.emptyFiles))
	}
	return s
}

// String writes the summary for a person.
func (s *Summary) String() string {
	var out strings.Builder
	say := func(format string, args ...any) { fmt.Fprintf(&out, "  "+format+"\n", args...) }
	events := report.Count(s.Events) + " " + english.PluralWord(s.Events, s.Type, "")
	if s.DryRun {
		fmt.Fprintf(&out, "%s would give %s. This was a dry run.\n", s.Source, events)
	} else {
		fmt.Fprintf(&out, "Synced %s: %s.\n", s.Source, events)
	}
	for _, e := range s.FirstEvents {
		say("  %s", e)
	}
	if !s.Since.IsZero() {
		say("%s were read, from %s on. The rest are those of the last sync.", report.Count(s.Read), s.Since.Format(time.DateOnly))
	}
	if !s.First.IsZero() {
		say("Times run from %s to %s.", s.First.Format(time.RFC3339), s.Last.Format(time.RFC3339))
	}
	for _, why := range slices.Sorted(maps.Keys(s.LeftOut)) {
		say("%s %s left out %s.", report.Count(s.LeftOut[why]), english.PluralWord(s.LeftOut[why], "row", ""), why)
	}
	if m := s.Units; m != nil && m.Found == 0 && m.Exposed == "" {
		say("No exposure is stored yet to match its units with.")
	} else if m != nil {
		say("%s", m.sentence("units", "an exposure"))
	}
	if s.Requests != nil {
		say("%s", s.Requests.sentence("requests", "a prediction"))
	}
	for _, note := range s.Notes {
		say("%s", note)
	}
	for _, warning := range s.Warnings {
		say("Warning: %s", warning)
	}
	return out.String()
}

func (m *Match) sentence(ids, match string) string {
	if m.Sampled {
		ids = "sampled " + ids
	}
	sentence := fmt.Sprintf("%s of its %s match %s (%s of %s).", report.Percent(float64(m.Found)/float64(m.Tried)), ids, match, report.Count(m.Found), report.Count(m.Tried))
	if m.Exposed != "" {
		return sentence + fmt.Sprintf(" It writes an id as %q, and exposures have such as %q.", m.Own, m.Exposed)
	}
	return sentence
}
