package document

import "github.com/evenhand-ab/evenhand/internal/reports/report"

func segmentTable(r *report.Report, segment report.Segment) metricTable {
	return newTable(r, segment.Metrics, segment.Attribute, segment.Label())
}

func segmentName(segment report.Segment) string { return segment.Attribute + " " + segment.Label() }

// segmentsSections shows people one metric of each segment. Programs get them all.
func segmentsSections(r *report.Report) []Section {
	var (
		title  string
		table  = NewTable("segment", "variant", "units", "diff", ownIntervalName(r), "p", "")
		groups []Group
		rows   []Row
		reach  float64
	)
	for _, segment := range r.Segments {
		t := segmentTable(r, segment)
		rows = append(rows, t.rows()...)
		m, found := t.headline(r.Task)
		if !found {
			continue
		}
		title = "Segments: " + m.name
		group := newGroup(m)
		group.Name = segmentName(segment)
		group.Detail = report.Plural(segmentUnits(r, segment), "unit")
		groups = append(groups, group)
		reach = max(reach, group.Reach)
		for _, row := range group.Rows {
			units := Count(segment.Units[row.Variant])
			table.Add(Text(group.Name), Text(row.Variant), units, row.Diff, row.Shown.Interval, row.Shown.P, row.Signal)
		}
	}
	for i := range groups { // on one scale, so that the segments' bars can be compared
		groups[i].Reach = reach
	}
	notes := []string{
		"Segments decide nothing. A reading also allows for how many there are. " +
			"The JSON report has their other metrics.",
	}
	listed := Section{Title: title, Table: table, Notes: notes, Rows: rows}
	drawn := Section{Title: title, Notes: notes}
	drawn.Differences = ownTable(r).differences("segment", groups)
	return []Section{listed.only(Prose | Sheet), drawn}
}

// segmentUnits counts a segment's units in all arms.
func segmentUnits(r *report.Report, segment report.Segment) (units int) {
	if r.Traits().SharesUnits {
		return segment.Units[r.Control]
	}
	for _, v := range r.Variants {
		units += segment.Units[v.Key]
	}
	return units
}

// loneSegmentsSection is for a report with one variant, which has nothing to compare.
func loneSegmentsSection(r *report.Report) []Section {
	if len(r.Variants) > 1 {
		return nil
	}
	s := Section{Table: NewTable("segment", "units", r.Control, loneIntervalName(r))}
	for _, segment := range r.Segments {
		if m, found := segmentTable(r, segment).headline(r.Task); found {
			row := m.of(r.Control)
			s.Title = "Segments: " + m.name
			s.Table.Add(Text(segmentName(segment)), Count(segment.Units[r.Control]), row.Value, loneInterval(row))
		}
	}
	return []Section{s}
}
