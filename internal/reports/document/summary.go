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
	// Qualifiers follow the Subject.
	Qualifiers string
	// Drop comes before the Decision, where some of several treatments must be dropped.
	Drop string
	// Alarm is empty unless the verdict has one.
	Alarm string
	// Harm is empty unless the verdict names harmed groups, which HarmedLines tell of.
	Harm        string
	HarmedLines []string
	// Held is set while the checks of HeldBy withhold a deciding metric.
	Held   bool
	HeldBy []string
	// OutOfDate says what has been done to the experiment since the report, if anything.
	OutOfDate string
	// Date is the last day that the report covers. Scope says as much for people, with the phase and version.
	Date, Scope string
	Facts       []Fact
	Notes       []string
	Health      Health
}

// Fact is a figure that is shown large, between a label and a detail.
type Fact struct{ Label, Value, Detail string }

func summarise(r *report.Report) Summary {
	s := Summary{
		Decision:    r.Verdict.Decision,
		Subject:     r.Verdict.Subject(),
		Qualifiers:  Qualifiers(r.Verdict),
		Reason:      r.Verdict.Reason,
		OutOfDate:   r.OutOfDate,
		Date:        r.Date,
		Scope:       "As of " + utcMinute(r.AsOf),
		Notes:       r.Notes,
		Health:      HealthOf(r),
		Drop:        DropOf(r),
		Alarm:       AlarmOf(r.Verdict),
		Harm:        HarmOf(r.Verdict),
		HarmedLines: HarmedLines(r.Verdict),
		Held:        r.Verdict.Held,
		HeldBy:      r.Verdict.HeldBy,
	}
	if r.Phase > 0 {
		s.Scope += fmt.Sprintf(" · phase %d · version %d", r.Phase, r.Version)
	}
	if r.Watch != nil {
		s.Facts = append(watchFacts(r), healthFacts(r, s.Health)...)
		return s
	}
	s.Facts = slices.Concat(
		leadFacts(r), chanceFacts(r), unitFacts(r), dayFacts(r), lookFacts(r), healthFacts(r, s.Health),
	)
	return s
}

// leadFacts gives the primary of the treatment that the verdict is about, or the headline of a lone variant.
func leadFacts(r *report.Report) []Fact {
	deciding := ownTable(r)
	if look, taken := lookTable(r); taken && r.Verdict.DecidedBy == report.ByFinalLook {
		deciding = look
	}
	m := deciding.headline(r.Task)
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
	reading := cmp.Or(row.Signal.String(), "no clear change")
	if r.IsWithheld(m.name) {
		reading = "withheld"
	}
	detail := fmt.Sprintf("%s → %s, %s", row.ControlValue, row.ShownValue(), reading)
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
	m := own.headline(r.Task)
	terms := m.of(leadTreatment(r, own)).PlainTerms
	if m.role != report.Primary || terms.ChanceToBeat.IsBlank() || r.IsWithheld(m.name) {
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
		Label:  capitalised(traits.Drawn),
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

func capitalised(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
