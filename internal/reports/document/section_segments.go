package document

import (
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// mostSearched is how many of a search's groups people see.
const mostSearched = 20

func isSearch(r *report.Report) bool { return slices.Contains(r.By, report.Search) }

func segmentName(segment report.Segment) string { return segment.Attribute + " " + segment.Label() }

// segmentRows are one metric's rows in one segment.
type segmentRows struct {
	metricRows
	name           string
	byFirstRequest bool
}

// segmentsSections gives each metric that people see a table of its own. Programs get them all.
func segmentsSections(r *report.Report) []Section {
	var sheet Section
	byMetric := map[string][]segmentRows{}
	for _, segment := range r.Segments {
		t := newTable(r, segment.Metrics, segment.Attribute, segment.Label())
		sheet.Rows = append(sheet.Rows, t.rows()...)
		for i, m := range t.metrics {
			byMetric[m.name] = append(byMetric[m.name],
				segmentRows{m, segmentName(segment), segment.Metrics[i].ByFirstRequest})
		}
	}
	sections := []Section{sheet}
	measured := ownTable(r).byRole().where(func(m metricRows) bool { return byMetric[m.name] != nil })
	headline := measured.headline(r.Task)
	for _, m := range measured.metrics {
		leads := m.decides() || m.name == headline.name
		if !leads && r.By == nil {
			continue
		}
		for _, s := range segmentsOfMetric(r, m, byMetric[m.name]) {
			s.Folded = !leads
			sections = append(sections, s)
		}
	}
	return sections
}

func segmentsOfMetric(r *report.Report, m metricRows, segments []segmentRows) []Section {
	title := "Segments: " + m.name
	var notes []string
	if isSearch(r) && len(segments) > mostSearched {
		notes = append(notes, fmt.Sprintf("These are the worst %d of %s. JSON and CSV have them all.",
			mostSearched, report.Plural(len(segments), "group")))
		segments = segments[:mostSearched]
	}
	if slices.ContainsFunc(segments, func(s segmentRows) bool { return s.byFirstRequest }) {
		notes = append(notes, "Under an attribute of requests, a unit goes by its first request.")
	}
	if len(r.Variants) == 1 {
		return []Section{{Title: title, Table: loneSegmentsTable(r, segments), Notes: notes}}
	}
	if m.role == report.Primary || ownTable(r).where(metricRows.decides).metrics == nil {
		notes = append(notes, "Segments decide nothing. A reading also allows for how many there are.")
	}
	table := NewTable("segment", "variant", "units", orIfLong(r.Control, "control"),
		"value", "diff", ownIntervalName(r), "")
	var groups []Group
	var reach float64
	for _, segment := range segments {
		group := newGroup(segment.metricRows)
		group.Name = segment.name
		group.Detail = report.Plural(segment.units(r), "unit")
		groups = append(groups, group)
		reach = max(reach, group.Reach)
		for _, row := range group.Rows {
			table.Add(Text(group.Name), Text(row.Variant), row.Units, row.ControlValue, row.ShownValue(),
				row.Diff, row.Shown.Interval, row.Standing)
		}
	}
	for i := range groups { // on one scale, so that the segments' bars can be compared
		groups[i].Reach = reach
	}
	if len(r.Variants) == 2 {
		table = table.without("variant")
	}
	listed := Section{Title: title, Table: table, Notes: notes}
	drawn := Section{Title: title, Notes: notes}
	drawn.Differences = ownTable(r).differences("segment", groups)
	return []Section{listed.only(Prose), drawn}
}

// units counts those that the metric has in all arms.
func (s segmentRows) units(r *report.Report) (units int) {
	for _, row := range s.rows {
		if row.IsControl || !r.Traits().SharesUnits {
			units += int(row.Units.Number())
		}
	}
	return units
}

// loneSegmentsTable is for a report with one variant, which has nothing to compare.
func loneSegmentsTable(r *report.Report, segments []segmentRows) Table {
	table := NewTable("segment", "units", r.Control, loneIntervalName(r))
	for _, segment := range segments {
		row := segment.of(r.Control)
		table.Add(Text(segment.name), row.Units, row.Value, loneInterval(row))
	}
	return table
}
