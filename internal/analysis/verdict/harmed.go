package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Segment is one as the report shows it, with what it takes to judge it.
type Segment struct {
	report.Segment
	Findings Findings
	// Unlike has the comparisons in which the arms hold different kinds of case.
	Unlike []Subject
	// Rule is as in report.HarmedGroup.
	Rule string
	// Candidates counts the tests that share alpha with this segment's, for each treatment.
	Candidates int
	// IsShown is unset for a declared segment in a report that is broken down by others.
	IsShown bool
}

// Subject is one metric of one treatment.
type Subject struct {
	Metric string
	Arm    int
}

// harm is a report.HarmedGroup, with what ranks it.
type harm struct {
	report.HarmedGroup
	segment *Segment
	// role is the metric's place among those that decide, and mostGain the best that the data allow.
	role     int
	mostGain float64
}

// concludeSegments writes the segments into a report that has its verdict, and names those that are harmed.
func (e Evidence) concludeSegments(r *report.Report) {
	var harms []harm
	var shown []*Segment
	for i := range e.Segments {
		s := &e.Segments[i]
		harms = append(harms, e.harmsIn(s)...)
		if s.IsShown {
			shown = append(shown, s)
		}
	}
	slices.SortStableFunc(harms, func(a, b harm) int {
		return cmp.Or(a.role-b.role, cmp.Compare(a.mostGain, b.mostGain))
	})
	for _, h := range harms {
		isNamed := func(named report.HarmedGroup) bool {
			named.Reason = h.Reason // which has the interval, and one attribute may be listed in two ways
			return named == h.HarmedGroup
		}
		if !slices.ContainsFunc(r.Verdict.Harmed, isNamed) && r.Verdict.Arms != nil {
			r.Verdict.Harmed = append(r.Verdict.Harmed, h.HarmedGroup)
		}
	}
	if e.Breakdown.IsSearch {
		e.rank(shown, harms)
	}
	for _, s := range shown {
		s.Metrics = s.Findings.Shown()
		r.Segments = append(r.Segments, s.Segment)
	}
}

// harmsIn also marks the segment's comparisons with how they stand.
func (e Evidence) harmsIn(s *Segment) (harms []harm) {
	within := e.sharedAmong(s.Candidates)
	for _, f := range s.Findings {
		for arm := 1; arm < len(e.Variants); arm++ {
			shown := f.Comparisons[e.Variants[arm].Key]
			if e.Withholds(f.Name) || slices.Contains(s.Unlike, Subject{f.Name, arm}) {
				shown.Signal = ""
				continue
			}
			if f.Role == "" {
				continue
			}
			r := View{Finding: f, Place: arm}.reading()
			r.gain = f.signed(deciding(within.Plan, r.Difference).CI)
			role, isHarmed := within.weighSegment(r, arm, shown, e)
			if !isHarmed || e.Variants[arm].Dropped != "" {
				continue
			}
			says := sentences{within.Plan, arm, r}
			harms = append(harms, harm{segment: s, role: role, mostGain: r.gain[1], HarmedGroup: report.HarmedGroup{
				Variant: says.treatment(), Metric: f.Name, Attribute: s.Attribute, Value: s.Label(),
				Reason: says.harmed(s, role > 0), Rule: s.Rule,
			}})
		}
	}
	return harms
}

// sharedAmong returns the evidence with alpha divided among so many tests. Those are on the sequence, where the data
// are read daily, and are never laxer than the intervals that the report shows.
func (e Evidence) sharedAmong(tests int) Evidence {
	p := *e.Plan
	p.Alpha = min(e.Alpha/float64(max(1, tests)), e.DecidingAlpha()*float64(e.AlphaShares()))
	if p.IsLive() {
		p.Method = plan.Sequential
	}
	e.Plan = &p
	return e
}

// weighSegment returns the first role in which a segment's metric shows harm: 0 as the primary, and from 1 as a
// guardrail. Harm that cannot count for the whole, such as one that may be a delay, does not count for a part.
func (e Evidence) weighSegment(r reading, arm int, shown *report.Comparison, whole Evidence) (role int, isHarmed bool) {
	isDisputed := func(t test) bool { return whole.weigh(whole.Findings.Named(r.Name), arm, t).disputed != nil }
	for i, g := range e.Guardrails {
		if g.Metric != r.Name {
			continue
		}
		standing := open("")
		if r.Undecided == "" && !isDisputed(whole.needsNoHarm(arm, g)) {
			standing = e.needsNoHarm(arm, g).put(r)
		}
		mark(shown, g, r.Control.Value, standing)
		if standing.lost() && !isHarmed {
			role, isHarmed = i+1, true
		}
	}
	isWorse := r.Undecided == "" && r.gain[1] < 0
	if r.Name == e.Primary && isWorse && !whole.isUnsettled(arm) && !isDisputed(whole.needsGain(arm)) {
		shown.Signal = report.Worse
		return 0, true
	}
	return role, isHarmed
}

// rank puts the harmed segments first. The others follow by the most that a treatment may gain there, so that a small
// group does not lead by luck.
func (e Evidence) rank(segments []*Segment, harms []harm) {
	lead := LeadMetric(e.Plan)
	placeAmongHarmed := func(s *Segment) uint {
		return uint(slices.IndexFunc(harms, func(h harm) bool { return h.segment == s })) // so that -1 comes last
	}
	mostGain := func(s *Segment) float64 {
		least := math.Inf(1)
		f := s.Findings.Named(lead)
		for arm := 1; f != nil && arm < len(f.Results); arm++ {
			if result := f.Results[arm]; result.Undecided == "" && !slices.Contains(s.Unlike, Subject{lead, arm}) {
				least = min(least, result.gain[1])
			}
		}
		if f != nil && len(f.Results) == 1 && f.Estimates[0].Units >= e.Design.Traits().Least {
			if own := *f.Values[e.Variants[0].Key].CI; own.Defined() {
				return f.signed(own)[1]
			}
		}
		return least
	}
	slices.SortStableFunc(segments, func(a, b *Segment) int {
		return cmp.Or(cmp.Compare(placeAmongHarmed(a), placeAmongHarmed(b)), cmp.Compare(mostGain(a), mostGain(b)))
	})
}

// LeadMetric is the primary or, for want of one, the usual metric of the task, or else the first.
func LeadMetric(p *plan.Plan) string {
	for _, m := range p.ModelMetrics {
		if m.Name == p.Task.Headline {
			return cmp.Or(p.Primary, m.String())
		}
	}
	return cmp.Or(append([]string{p.Primary}, p.MayDecide()...)...)
}

func (s sentences) harmed(in *Segment, isGuardrail bool) string {
	harm := "is worse on"
	if isGuardrail {
		harm = "breaks the guardrail"
	}
	value := "is " + in.Label()
	switch {
	case in.Other:
		value = "has a rare value"
	case in.Value == "":
		value = "is not set"
	}
	return fmt.Sprintf("Where %s %s, %s %s %s (%s against %s; %s).", in.Attribute, value, s.treatment(), harm, s.name,
		report.Figure(s.Control.Value+s.Value), report.Figure(s.Control.Value), s.figures())
}
