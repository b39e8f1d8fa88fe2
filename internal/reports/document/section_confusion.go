package document

import "github.com/evenhand-ab/evenhand/internal/reports/report"

// widestConfusion is the most classes whose matrix fits beside its names.
const widestConfusion = 8

// Matrix is a variant's confusion matrix, with a row for each true class and a column for each predicted one.
type Matrix struct {
	Variant string
	Classes []string
	Rows    [][]MatrixEntry
}

// MatrixEntry counts predictions. Share is of its row, and blank where the Count is 0.
type MatrixEntry struct {
	Count, Share Cell
	Correct      bool
}

// confusionSections draws every matrix on a Page. Prose lists those of a multiclass model, if they fit.
func confusionSections(r *report.Report) (sections []Section) {
	drawn := Section{Title: "Confusion matrices", Notes: []string{
		"Rows are the truth and columns the prediction. Percentages are of the row. Correct predictions are in bold.",
	}}
	for variant, model := range eachModel(r) {
		if model.Confusion == nil {
			continue
		}
		matrix := newMatrix(variant, model.Confusion)
		drawn.Matrices = append(drawn.Matrices, matrix)
		if len(matrix.Classes) > widestConfusion {
			drawn.Folded = true
		} else if len(model.Classes) > 0 {
			listed := Section{Title: "Confusion in " + variant, Table: matrix.counts()}
			sections = append(sections, listed.only(Prose))
		}
	}
	return append(sections, drawn)
}

func newMatrix(variant string, c *report.Confusion) Matrix {
	m := Matrix{Variant: variant, Classes: c.Classes}
	for truth, counts := range c.Counts {
		total := 0
		for _, n := range counts {
			total += n
		}
		row := make([]MatrixEntry, len(counts))
		for predicted, n := range counts {
			row[predicted] = MatrixEntry{Count: Count(n), Correct: predicted == truth}
			if n > 0 {
				row[predicted].Share = Percent(float64(n) / float64(total))
			}
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

func (m Matrix) counts() Table {
	table := NewTable(append([]string{`truth \ predicted`}, m.Classes...)...)
	for truth, row := range m.Rows {
		cells := []Cell{Text(m.Classes[truth])}
		for _, entry := range row {
			cells = append(cells, entry.Count)
		}
		table.Add(cells...)
	}
	return table
}
