package document

import (
	"fmt"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func agesSection(r *report.Report) []Section {
	if len(r.Ages) == 0 {
		return nil
	}
	control := orIfLong(r.Control, "control")
	origin := "exposure"
	if r.Ages[0].Metric.Trigger != "" {
		origin = "the first disagreement"
	}
	s := Section{
		Title: r.Ages[0].Metric.Name + ", by days since " + origin,
		Table: NewTable("days", "variant", control, "value", "diff", ownIntervalName(r)),
		Notes: []string{"Each line holds the outcomes of those days, over the units that are that old."},
	}
	for _, age := range r.Ages {
		days := ageLabel(age)
		for _, row := range newTable(r, []report.Metric{age.Metric}, "(age)", days).rows() {
			s.Rows = append(s.Rows, row)
			if row.Compared {
				s.Table.Add(Text(days), Text(row.Variant),
					row.ControlValue, row.ShownValue(), row.Diff, row.Shown.Interval)
			}
		}
	}
	return []Section{s}
}

func ageLabel(age report.Age) string {
	switch {
	case age.Through == nil:
		return fmt.Sprintf("%d on", age.From)
	case *age.Through == age.From:
		return fmt.Sprint(age.From)
	}
	return fmt.Sprintf("%d to %d", age.From, *age.Through)
}
