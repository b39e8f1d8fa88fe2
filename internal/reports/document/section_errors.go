package document

import (
	"strings"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// errorsMark stands in the segment's column of the whole report's rows.
const errorsMark = "(errors)"

// errorsSection counts each variant's errors: in all, and in each segment. Without segments or shadows it would only
// repeat the metrics.
func errorsSection(r *report.Report) []Section {
	hasChanges := false
	for _, e := range r.Errors {
		hasChanges = hasChanges || e.Changes != nil
	}
	if r.Errors == nil || r.Segments == nil && !hasChanges {
		return nil
	}
	header := []string{"segment", "variant", "labelled"}
	for _, kind := range r.Errors[r.Control].Counts {
		header = append(header, strings.ReplaceAll(kind.Kind, "_", " "))
	}
	s := Section{Title: "Where it errs", Table: NewTable(append(header, "beside control", "mended", "broke")...)}
	s.addErrors(r, "all", errorsMark, "", r.Errors, true)
	for i, segment := range r.Segments {
		isListed := r.By != nil && (!isSearch(r) || i < mostSearched) || r.By == nil && hasChanges
		s.addErrors(r, segmentName(segment), segment.Attribute, segment.Label(), segment.Errors, isListed)
	}
	if !hasChanges {
		s.Table = s.Table.without("beside control", "mended", "broke")
	} else {
		s.Notes = []string{"Of the requests that the control answered too, a treatment mended those that it answered " +
			"better, and broke those that it answered worse. " + howToListErrors(r)}
	}
	if r.By == nil && !hasChanges {
		s = s.only(Sheet)
	}
	return []Section{s}
}

func howToListErrors(r *report.Report) string {
	if r.Phase == 0 {
		return "--errors FILE lists them."
	}
	return "The export of errors lists them."
}

func (s *Section) addErrors(r *report.Report, name, mark, value string, all map[string]report.Errors, isListed bool) {
	for _, v := range r.Variants {
		e, isCounted := all[v.Key]
		if !isCounted || e.Labelled == 0 && e.Changes == nil {
			continue
		}
		cells := []Cell{Text(name), Text(v.Key)}
		add := func(measure string, count int) {
			row := factRow(r, mark, value, "("+measure+")", v.Key)
			row.Value = Count(count)
			s.Rows = append(s.Rows, row)
			cells = append(cells, row.Value)
		}
		add("labelled", e.Labelled)
		for _, kind := range e.Counts {
			add(kind.Kind, kind.Count)
		}
		if c := e.Changes; c != nil {
			add("beside_control", c.Requests)
			add("mended", c.Mended)
			add("broke", c.Broke)
		} else {
			cells = append(cells, Cell{}, Cell{}, Cell{})
		}
		if isListed {
			s.Table.Add(cells...)
		}
	}
}
