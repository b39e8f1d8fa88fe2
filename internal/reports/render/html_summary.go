package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// summary is the top of an HTML report: all that a hurried reader needs.
type summary struct {
	report.Verdict
	// Subject is what the decision is about. OutOfDate is the report's.
	Subject, OutOfDate string
	Facts              []fact
	Notes              []string
	// Scope says what the report covers.
	Scope          string
	Faults, Passed []checkView
}

type fact struct{ Label, Value, Detail string }

type checkView struct {
	Status           report.Status
	Name, P, Message string
}

var decisionLabels = map[report.Decision]string{
	report.Invalid: "Invalid", report.None: "No verdict", report.Rollback: "Roll back",
	report.Ship: "Ship", report.Inconclusive: "Inconclusive", report.Continue: "Continue", report.Prefer: "Prefer",
}

// DecisionLabel is a decision as a heading.
func DecisionLabel(d report.Decision) string { return cmp.Or(decisionLabels[d], string(d)) }

var signs = map[string]string{
	string(report.Ship): "✓", string(report.Rollback): "✕", string(report.Invalid): "!", string(report.Continue): "→",
	string(report.Inconclusive): "≈", string(report.OK): "✓", string(report.Warn): "!", string(report.Fail): "✕",
	string(report.Prefer): "★", report.Better: "✓", report.Worse: "✕", string(report.Holds): "✓", string(report.Open): "?", string(report.Broken): "✕",
}

// Sign is the mark that goes with the colour of a decision, a check's status or a signal.
func Sign(state any) string { return cmp.Or(signs[fmt.Sprint(state)], "–") }

func summarise(r *report.Report) summary {
	s := summary{Verdict: r.Verdict, Subject: r.Verdict.Subject(), OutOfDate: r.OutOfDate, Notes: r.Notes, Scope: "As of " + r.AsOf.UTC().Format(time.DateOnly+" 15:04 UTC")}
	if r.Phase > 0 {
		s.Scope += fmt.Sprintf(" · phase %d · version %d", r.Phase, r.Version)
	}
	for _, status := range []report.Status{report.Fail, report.Warn, report.OK} {
		list := &s.Faults
		if status == report.OK {
			list = &s.Passed
		}
		for _, c := range r.Health {
			if c.Status == status {
				*list = append(*list, checkView{status, c.Check, checkP(c), c.Message})
			}
		}
	}
	s.Facts = slices.Concat(leadFacts(r), chanceFacts(r), []fact{unitsFact(r)})
	if r.Phase > 0 {
		s.Facts = append(s.Facts, fact{"Days", strings.TrimSuffix(fmt.Sprintf("%.1f", r.Days), ".0"), "with closed windows"})
	}
	if look, found := lookFact(r); found {
		s.Facts = append(s.Facts, look)
	}
	// With no units the checks pass for want of anything to check.
	if len(s.Faults) > 0 || len(s.Passed) > 0 && r.Units() > 0 {
		s.Facts = append(s.Facts, healthFact(s))
	}
	return s
}

// leadFacts gives the primary of the treatment that the verdict is about, or the first metric of a lone variant.
func leadFacts(r *report.Report) []fact {
	if decided := decidingParts(r); len(decided) > 0 {
		r = decided[0].Report
	}
	m, found := headline(r, r.Metrics)
	treatments, control := r.Treatments(), m.Values[r.Control].Value
	if !found || !control.Defined() {
		return nil
	}
	if len(treatments) == 0 {
		return []fact{{m.Name, figure(control), r.Control}}
	}
	treatment := leadTreatment(r)
	c := m.Comparisons[treatment]
	// A large figure would be quoted even from a report that says not to trust it.
	if m.Role != report.Primary || c == nil || !c.Diff.Defined() || r.Verdict.Decision == report.Invalid {
		return nil
	}
	change := report.Signed(float64(c.Diff))
	if c.Lift.Defined() {
		change = report.SignedPercent(float64(c.Lift))
	}
	detail := figure(r.ControlValue(m, treatment)) + " → " + figure(m.Values[treatment].Value) + ", " + cmp.Or(c.Signal, "no clear change")
	if r.IsInterleaving() {
		detail = "for " + treatment + ", from -1 to 1"
	}
	return []fact{{m.Name, change, detail}}
}

// leadTreatment is empty where there are several, and the verdict names none.
func leadTreatment(r *report.Report) string {
	if len(r.Variants) == 2 {
		return r.Variants[1].Key
	}
	return r.Verdict.Variant
}

func chanceFacts(r *report.Report) []fact {
	m, _ := headline(r, r.Metrics)
	if c := m.Comparisons[leadTreatment(r)]; m.Role == report.Primary && c != nil && c.Bayes != nil {
		return []fact{{"Chance to beat " + orIfLong(r.Control, "the control"), chanceText(c.Bayes.ChanceToBeat), "shrunk lift " + report.SignedPercent(c.Bayes.Lift)}}
	}
	return nil
}

func unitsFact(r *report.Report) fact {
	f := fact{"Units", report.Count(r.Units()), fmt.Sprintf("in %d variants", len(r.Variants))}
	switch {
	case len(r.Variants) == 1:
		f.Detail = "nothing to compare with"
	case r.IsInterleaving():
		f.Detail = "each saw both rankers"
	case r.Design != nil:
		drawn := 0
		for _, v := range r.Variants {
			drawn += v.Clusters
		}
		f = fact{strings.ToUpper(r.Drawn()[:1]) + r.Drawn()[1:], report.Count(drawn), f.Detail}
	case r.Paired:
		f.Detail = "paired: the same in each variant"
	}
	return f
}

func healthFact(s summary) fact {
	f := fact{"Health", "Good", fmt.Sprintf("%d of %d checks pass", len(s.Passed), len(s.Passed)+len(s.Faults))}
	switch {
	case slices.ContainsFunc(s.Faults, func(c checkView) bool { return c.Status == report.Fail }):
		f.Value = "Failing"
	case len(s.Faults) == 1:
		f.Value = "1 warning"
	case len(s.Faults) > 1:
		f.Value = fmt.Sprintf("%d warnings", len(s.Faults))
	}
	return f
}
