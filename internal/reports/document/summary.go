package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Summary is all that a hurried reader needs.
type Summary struct {
	Decision report.Decision
	// Subject is what the Decision is about, if anything.
	Subject, Reason string
	// OutOfDate says what has been done to the experiment since the report, if anything.
	OutOfDate string
	// Date is the last day that the report covers. Scope says as much for people, with the phase and version.
	Date, Scope string
	Facts       []Fact
	Notes       []string
	// Health is the worst status of a check. Faults has the checks that fail, and then those that warn.
	Health         report.Status
	Faults, Passed []Check
}

// Fact is a figure that is shown large, between a label and a detail.
type Fact struct{ Label, Value, Detail string }

// Check is a health check. P follows its name, and may be empty.
type Check struct {
	Status           report.Status
	Name, P, Message string
}

func summarise(r *report.Report) Summary {
	s := Summary{
		Decision:  r.Verdict.Decision,
		Subject:   r.Verdict.Subject(),
		Reason:    r.Verdict.Reason,
		OutOfDate: r.OutOfDate,
		Date:      r.Date,
		Scope:     "As of " + utcMinute(r.AsOf),
		Notes:     r.Notes,
		Health:    r.HealthStatus(),
		Faults:    slices.Concat(checksWith(r, report.Fail), checksWith(r, report.Warn)),
		Passed:    checksWith(r, report.OK),
	}
	if r.Phase > 0 {
		s.Scope += fmt.Sprintf(" · phase %d · version %d", r.Phase, r.Version)
	}
	s.Facts = slices.Concat(leadFacts(r), chanceFacts(r), unitFacts(r), dayFacts(r), lookFacts(r), healthFacts(r, s))
	return s
}

func checksWith(r *report.Report, status report.Status) (checks []Check) {
	for _, c := range r.Health {
		if c.Status == status {
			checks = append(checks, Check{Status: status, Name: c.Check, P: pValueAside(c), Message: c.Message})
		}
	}
	return checks
}

// leadFacts gives the primary of the treatment that the verdict is about, or the headline of a lone variant.
func leadFacts(r *report.Report) []Fact {
	deciding := ownTable(r)
	if look, taken := lookTable(r); taken && r.Verdict.DecidedBy == report.ByFinalLook {
		deciding = look
	}
	m, _ := deciding.headline(r.Task)
	control := m.of(r.Control).Value
	if !control.Defined() {
		return nil
	}
	if len(r.Variants) == 1 {
		return []Fact{{Label: m.name, Value: control.String(), Detail: r.Control}}
	}
	row := m.of(leadTreatment(r, deciding))
	// A large figure would be quoted even from a report that says not to trust it.
	if m.role != report.Primary || !row.Diff.Defined() || r.Verdict.Decision == report.Invalid {
		return nil
	}
	change := row.Diff
	if row.Lift.Defined() {
		change = row.Lift
	}
	detail := fmt.Sprintf("%s → %s, %s", row.ControlValue, row.Value, cmp.Or(row.Signal.String(), "no clear change"))
	if r.Traits().MeasuresPreference {
		detail = "for " + row.Variant + ", from -1 to 1"
	}
	return []Fact{{Label: m.name, Value: change.String(), Detail: detail}}
}

// leadTreatment is empty where the table has several, and the verdict names none.
func leadTreatment(r *report.Report, t metricTable) string {
	if len(t.treatments) == 1 {
		return t.treatments[0]
	}
	return r.Verdict.Variant
}

func chanceFacts(r *report.Report) []Fact {
	own := ownTable(r)
	m, _ := own.headline(r.Task)
	terms := m.of(leadTreatment(r, own)).PlainTerms
	if m.role != report.Primary || terms.ChanceToBeat.IsBlank() {
		return nil
	}
	return []Fact{{
		Label:  "Chance to beat " + orIfLong(r.Control, "the control"),
		Value:  terms.ChanceToBeat.String(),
		Detail: "shrunk lift " + terms.ShrunkLift.String(),
	}}
}

// unitFacts counts what was randomised.
func unitFacts(r *report.Report) []Fact {
	if len(r.Variants) == 1 {
		return []Fact{{Label: "Units", Value: Count(r.Units()).String(), Detail: "nothing to compare with"}}
	}
	traits := r.Traits()
	drawn := r.Units()
	if traits.DrawsGroups {
		drawn = 0
		for _, v := range r.Variants {
			drawn += v.Clusters
		}
	}
	return []Fact{{
		Label:  strings.ToUpper(traits.Drawn[:1]) + traits.Drawn[1:],
		Value:  Count(drawn).String(),
		Detail: cmp.Or(traits.UnitsDetail, fmt.Sprintf("in %d variants", len(r.Variants))),
	}}
}

// dayFacts is empty for a file, which has no phase.
func dayFacts(r *report.Report) []Fact {
	if r.Phase == 0 {
		return nil
	}
	days := strings.TrimSuffix(fmt.Sprintf("%.1f", r.Days), ".0")
	return []Fact{{Label: "Days", Value: days, Detail: "with closed windows"}}
}

// lookFacts says where the final look stands, in a report that recommends something.
func lookFacts(r *report.Report) []Fact {
	look := r.FinalLook
	if look == nil || r.Verdict.Decision == report.None {
		return nil
	}
	f := Fact{Label: "Final look", Value: look.Date, Detail: "taken"}
	switch {
	case look.Status == report.Forfeited:
		f.Value = "None"
		f.Detail = look.Reason
	case look.Status == report.Ahead:
		f.Detail = "still ahead; stopping sooner gives it up"
	case r.Verdict.DecidedBy == report.ByFinalLook:
		f.Detail = "it gave this verdict"
	}
	return []Fact{f}
}

func healthFacts(r *report.Report, s Summary) []Fact {
	// With no units the checks pass for want of anything to check.
	if len(s.Faults) == 0 && (len(s.Passed) == 0 || r.Units() == 0) {
		return nil
	}
	value := "Good"
	switch s.Health {
	case report.Fail:
		value = "Failing"
	case report.Warn:
		value = report.Plural(len(s.Faults), "warning")
	}
	detail := fmt.Sprintf("%d of %d checks pass", len(s.Passed), len(s.Passed)+len(s.Faults))
	return []Fact{{Label: "Health", Value: value, Detail: detail}}
}
