package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evenhand-ab/evenhand/internal/analysis/inference"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// metricTable is the rows of some metrics on one set of data: the report's own, a view, a final look, a week or a
// segment.
type metricTable struct {
	control string
	// treatments are those that have a row. A final look may lack some.
	treatments []string
	// intervalName heads the intervals, as in "95% sequential".
	intervalName string
	metrics      []metricRows
}

// metricRows are one metric's rows, with the control's first.
type metricRows struct {
	name, role, better string
	ofModel, neutral   bool
	// leads is set for one that a brief report has.
	leads bool
	rows  []Row
}

// newTable gives each row the segment and segmentValue that tell this table from the others.
func newTable(r *report.Report, metrics []report.Metric, segment, segmentValue string) metricTable {
	t := metricTable{control: r.Control, intervalName: ownIntervalName(r)}
	compared := map[string]bool{}
	for _, m := range metrics {
		var rows []Row
		for _, variant := range r.Variants {
			if _, measured := m.Values[variant.Key]; !measured {
				continue
			}
			row := newRow(r, m, variant)
			row.Segment = segment
			row.SegmentValue = segmentValue
			row.markHarm(r.Verdict)
			rows = append(rows, row)
			compared[variant.Key] = compared[variant.Key] || row.Compared
		}
		t.metrics = append(t.metrics, metricRows{
			name: m.Name, role: m.Role, better: m.Better,
			ofModel: m.Kind == report.ModelKind, neutral: m.Neutral, leads: leads(r, m), rows: rows,
		})
	}
	t.treatments = slices.DeleteFunc(r.Treatments(), func(key string) bool { return !compared[key] })
	return t
}

// leads holds for what decides or was asked for, for the team's own metrics, for a handful of the model's, and for any
// that got worse.
func leads(r *report.Report, m report.Metric) bool {
	for _, c := range m.Comparisons {
		if c != nil && c.Signal == report.Worse {
			return true
		}
	}
	ofTask, found := known.TaskNamed(r.Task).Find(m.Name)
	isChosen := ofTask.Traits.Has(known.Leading|known.OnRequest|known.Volunteered) || slices.Contains(r.Asked, m.Name)
	return m.Role != "" || m.Kind != report.ModelKind || !found || isChosen
}

func ownTable(r *report.Report) metricTable { return newTable(r, r.Metrics, "", "") }

func (t metricTable) rows() (all []Row) {
	for _, m := range t.metrics {
		all = append(all, m.rows...)
	}
	return all
}

// where returns the table with only some of its metrics.
func (t metricTable) where(keep func(metricRows) bool) metricTable {
	t.metrics = slices.DeleteFunc(slices.Clone(t.metrics), func(m metricRows) bool { return !keep(m) })
	return t
}

// brief returns the table as a brief report has it.
func (t metricTable) brief() metricTable {
	return t.where(func(m metricRows) bool { return m.leads }).byRole()
}

// byRole returns the table with the primary first, and then the guardrails.
func (t metricTable) byRole() metricTable {
	rank := map[string]int{report.Primary: -2, report.Guardrail: -1}
	t.metrics = slices.Clone(t.metrics)
	slices.SortStableFunc(t.metrics, func(a, b metricRows) int { return rank[a.role] - rank[b.role] })
	return t
}

// headline returns the metric that stands for the table: the primary, else the usual one for the task, else the first.
func (t metricTable) headline(taskName string) metricRows {
	task := known.TaskNamed(taskName)
	isPrimary := func(m metricRows) bool { return m.role == report.Primary }
	isUsual := func(m metricRows) bool {
		choice, found := task.Find(m.name)
		return found && choice.Name == task.Headline
	}
	if len(t.metrics) == 0 {
		return metricRows{}
	}
	for _, fits := range []func(metricRows) bool{isPrimary, isUsual} {
		if i := slices.IndexFunc(t.metrics, fits); i >= 0 {
			return t.metrics[i]
		}
	}
	return t.metrics[0]
}

func (m metricRows) decides() bool { return m.role != "" }

// of returns a variant's row, which is blank if it has none.
func (m metricRows) of(variant string) Row {
	for _, row := range m.rows {
		if row.Variant == variant {
			return row
		}
	}
	return Row{}
}

// comparisons returns the rows of the treatments.
func (m metricRows) comparisons() []Row {
	return slices.DeleteFunc(slices.Clone(m.rows), func(row Row) bool { return !row.Compared })
}

// ownIntervalName names the intervals of every table but a final look's.
func ownIntervalName(r *report.Report) string {
	if !r.Sequential {
		return levelName(r.Alpha, "interval")
	}
	alpha := r.Alpha
	if r.FinalLook != nil { // the look has the rest of alpha
		alpha, _ = inference.HybridAlphas(r.Alpha)
	}
	return levelName(alpha, "sequential")
}

func lookIntervalName(r *report.Report) string {
	_, alpha := inference.HybridAlphas(r.Alpha)
	return levelName(alpha, "final look")
}

func levelName(alpha float64, kind string) string {
	level := fmt.Sprintf("%.2f", 100*(1-alpha))
	return strings.TrimSuffix(strings.TrimRight(level, "0"), ".") + "% " + kind
}
