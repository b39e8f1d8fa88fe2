package compare

import (
	"encoding/csv"
	"path/filepath"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

// origin is where a row was read.
type origin struct {
	table *table.Table
	line  int
}

// listErrors writes a row for each answer to a request on which some model errs, if that is asked for. It points to the
// request's first row, which has all the rest.
func (s *stream) listErrors() error {
	if s.options.Errors == nil {
		return nil
	}
	w := csv.NewWriter(s.options.Errors)
	write := func(cells ...string) { _ = w.Write(render.InertRow(cells...)) } // Error has any fault
	write("file", "line", "unit", "request", "variant", "error", "change")
	listUnit := func(u *plan.Unit) {
		for i := range u.Requests {
			r, row := &u.Requests[i], s.model.firstRows[i]
			if !s.plan.IsMistaken(r) {
				continue
			}
			for answer := range r.Outputs {
				m, at := s.plan.MistakeOf(&r.Outputs[answer], r), s.origins[row]
				write(filepath.Base(at.table.Name()), strconv.Itoa(at.line), s.unitOfRow(row), s.requestOfRow(row),
					s.plan.Variants[u.Arm+answer].Key, m.Name(s.plan.Task), string(m.Change))
			}
		}
	}
	if err := s.divide(inOnePart, []func(*plan.Unit){listUnit}); err != nil {
		return err
	}
	w.Flush()
	return w.Error()
}

func (s *stream) unitOfRow(row int32) string {
	if s.unit == nil {
		return ""
	}
	return s.unitIDs.Texts[s.units[row]]
}

func (s *stream) requestOfRow(row int32) string {
	if s.request == nil {
		return ""
	}
	return s.requestIDs.Texts[s.requests[row]]
}
