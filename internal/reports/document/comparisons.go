package document

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// A metricTable has two layouts, which take the same cells from the same rows. Prose is narrow, so it has a section
// for each treatment. A Page has one table of Differences, which groups the treatments under each metric.

var roleMarks = map[string]string{report.Primary: " (P)", report.Guardrail: " (G)"}

// byTreatment lays the table out for Prose. Each section gets the title's prefix and the notes.
func (t metricTable) byTreatment(titlePrefix string, notes ...string) (sections []Section) {
	for _, treatment := range t.treatments {
		table := NewTable(
			"metric", orIfLong(t.control, "control"), orIfLong(treatment, "treatment"),
			"diff", t.intervalName, "lift", "p", "",
		)
		var guardrails []string
		var caveats sharedNotes
		var dropped string
		for _, m := range t.metrics {
			row := m.of(treatment)
			if !row.Compared { // a view may be of some treatments only
				continue
			}
			table.Add(
				Text(m.name+roleMarks[m.role]), row.ControlValue, row.ShownValue(),
				row.Diff, row.Shown.Interval, row.Lift, row.Shown.P, row.Signal,
			)
			if !row.Guardrail.Margin.IsBlank() {
				guardrails = append(guardrails, guardrailSentence(row))
			}
			caveats.add(row.Caveat, m.name)
			caveats.add(triggerNote(row), m.name)
			dropped = row.Dropped
		}
		s := Section{
			Title: titlePrefix + treatment + " against " + t.control,
			Table: table,
			Notes: slices.Concat(guardrails, notes, caveats.sentences()),
		}
		if dropped != "" {
			s.Title += ", until it was dropped on " + dropped
		}
		sections = append(sections, s.only(Prose))
	}
	return sections
}

// triggerNote says what a triggered metric is over, and what that comes to for all units. It is empty for any other.
func triggerNote(row Row) string {
	const over = "only where the models disagreed"
	switch overall := row.Overall; {
	case row.Trigger == "":
		return ""
	case overall.Diff.IsBlank():
		return over
	default:
		return fmt.Sprintf("%s; per exposed unit, the difference of %s is %s (%s), interval %s",
			over, row.Variant, overall.Diff, overall.Lift, overall.Shown.Interval)
	}
}

func guardrailSentence(row Row) string {
	subject := row.Metric
	if margin := row.Guardrail.GivenMargin; !margin.IsBlank() {
		subject += ", margin " + margin.String()
	}
	return fmt.Sprintf("Guardrail %s: %s.", subject, cmp.Or(row.Guardrail.State.String(), "not read"))
}

// byMetric lays the table out for a Page.
func (t metricTable) byMetric(title, caption string) Section {
	var groups []Group
	var caveats sharedNotes
	for _, m := range t.metrics {
		group := newGroup(m)
		if len(group.Rows) == 0 {
			continue
		}
		group.Role = m.role
		if m.neutral {
			group.Detail = "no better direction"
		} else if m.better == string(experiments.Lower) {
			group.Detail = "lower is better"
		}
		groups = append(groups, group)
		for _, row := range group.Rows {
			caveats.add(row.Caveat, m.name)
			caveats.add(triggerNote(row), m.name)
		}
	}
	s := Section{Title: title, Notes: append([]string{caption}, caveats.sentences()...)}
	s.Differences = t.differences("metric", groups)
	return s
}

// Differences sets treatments against the control, with a bar for each interval.
type Differences struct {
	// These head the columns. Subject says what a Group is.
	Subject, Control, Treatment, Interval string
	// Several is set where there is more than one treatment, so that each row must name its own.
	Several bool
	Groups  []Group
}

// Group is the treatments' rows of one metric, or of one segment.
type Group struct {
	Name, Role, Detail string
	// Margin is blank unless the metric is a guardrail.
	Margin Cell
	// Reach is how far the bars' scale goes on each side of zero.
	Reach float64
	Rows  []Row
}

// differences returns nil where there is nothing to compare.
func (t metricTable) differences(subject string, groups []Group) *Differences {
	if len(groups) == 0 || len(t.treatments) == 0 {
		return nil
	}
	d := &Differences{
		Subject:   subject,
		Control:   orIfLong(t.control, "control"),
		Treatment: "value",
		Interval:  t.intervalName,
		Several:   len(t.treatments) > 1,
		Groups:    groups,
	}
	if !d.Several {
		d.Treatment = orIfLong(t.treatments[0], "treatment")
	}
	return d
}

func (d *Differences) rowCount() (count int) {
	for _, group := range d.Groups {
		count += len(group.Rows)
	}
	return count
}

func newGroup(m metricRows) Group {
	group := Group{Name: m.name, Rows: m.comparisons()}
	for _, row := range group.Rows {
		for _, mark := range []Cell{row.Shown.Interval.Low(), row.Shown.Interval.High(), row.Guardrail.Margin} {
			if mark.Defined() {
				group.Reach = max(group.Reach, math.Abs(mark.Number()))
			}
		}
		if !row.Guardrail.GivenMargin.IsBlank() {
			group.Margin = row.Guardrail.GivenMargin
		}
	}
	return group
}

// sharedNotes says each note once, for all the metrics that share it.
type sharedNotes struct {
	order   []string
	metrics map[string][]string
}

func (n *sharedNotes) add(note, metric string) {
	if note == "" || slices.Contains(n.metrics[note], metric) {
		return
	}
	if n.metrics == nil {
		n.metrics = map[string][]string{}
	}
	if n.metrics[note] == nil {
		n.order = append(n.order, note)
	}
	n.metrics[note] = append(n.metrics[note], metric)
}

func (n *sharedNotes) sentences() (sentences []string) {
	for _, note := range n.order {
		sentences = append(sentences, strings.Join(n.metrics[note], ", ")+": "+note+".")
	}
	return sentences
}
