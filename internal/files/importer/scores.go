package importer

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/events/event"
	"github.com/evenhand-ab/evenhand/internal/files/table"
)

func (f *file) bindClassScores() error {
	for _, header := range f.ClassScores {
		column, err := f.table.Column(header)
		if err != nil {
			return err
		}
		f.classScores, f.used[column.Name()] = append(f.classScores, column), true
	}
	return nil
}

// answers reports whether the file has a field of predictions. Scores give a class.
func (f *file) answers(field string) bool {
	return f.has(field) || field == string(known.Class) && (f.has("scores") || f.classScores != nil)
}

// readScores takes a JSON object in one cell, or else a column for each class. A row may lack them all.
func (f *file) readScores(c *cells, r *record) {
	scores, column := f.scoresByColumn(c, r.target), f.columns.of("scores")
	var err error
	if column != nil && !c.row.Missing(column) {
		scores, err = event.ScoresOf(jx.DecodeStr(c.text("scores")))
	}
	if err == nil && scores != nil {
		err = r.SetScores(scores)
	}
	if err != nil {
		c.keep(c.row.Errorf(column, "the scores %s", event.AsError(err).Message))
	}
}

func (f *file) scoresByColumn(c *cells, t *target) (scores map[string]float64) {
	start := table.SharedStart(f.ClassScores)
	if start != "" && t.Model != nil && slices.Contains(t.Model.Classes, f.ClassScores[0]) {
		start = ""
	}
	for i, column := range f.classScores {
		score, present, err := c.row.Number(column)
		if c.keep(err); present {
			if scores == nil {
				scores = map[string]float64{}
			}
			scores[strings.TrimPrefix(f.ClassScores[i], start)] = score
		}
	}
	return scores
}
