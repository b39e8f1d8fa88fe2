package document

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// mostClustersShown is for people. Programs get every cluster that the report lists.
const mostClustersShown = 60

func clustersSection(r *report.Report) []Section {
	if r.Design == nil || len(r.Design.Clusters) == 0 {
		return nil
	}
	clusters := r.Design.Clusters
	primary := ownTable(r).headline(r.Task)
	hasUnits := r.Traits().UnitsHeading != ""
	hasValues := slices.ContainsFunc(clusters, func(c report.Cluster) bool { return c.Value != nil })

	s := Section{
		Title: "Clusters",
		Table: NewTable(cmp.Or(r.Design.By, "cluster"), "variant"),
		Notes: unlistedNotes(r.Design, "clusters"),
	}
	if hasUnits {
		s.Table.Header = append(s.Table.Header, "units")
	}
	if hasValues {
		s.Table.Header = append(s.Table.Header, primary.name)
	}
	for _, c := range clusters {
		row := factRow(r, "(cluster)", c.Key, primary.name, c.Variant)
		row.Units = Count(c.Units)
		row.Value = undefined
		if c.Value != nil {
			row.Value = Figure(*c.Value)
		}
		s.Rows = append(s.Rows, row)
	}
	for _, row := range s.Rows[:min(len(clusters), mostClustersShown)] {
		cells := []Cell{Text(row.SegmentValue), Text(row.Variant)}
		if hasUnits {
			cells = append(cells, row.Units)
		}
		if hasValues {
			cells = append(cells, row.Value)
		}
		s.Table.Add(cells...)
	}
	if more := len(clusters) - mostClustersShown; more > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("JSON and CSV list %s more.", Count(more)))
	}
	return []Section{s}
}

// unlistedNotes tells of the clusters or regions that the report counts but does not list.
func unlistedNotes(d *report.Design, plural string) []string {
	if d.Unlisted == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s smaller %s count too, and are not listed.", Count(d.Unlisted), plural)}
}
