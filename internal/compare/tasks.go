package compare

import (
	"math"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/table"
)

type binaryReader struct{ threshold float64 }

func (binaryReader) score(row *table.Row, c *table.Column) (float64, error) { return number(row, c) }

func (binaryReader) label(row *table.Row, c *table.Column) (float64, error) {
	label, err := number(row, c)
	if err == nil && label != 0 && label != 1 && !math.IsNaN(label) {
		err = row.Errorf(c, "%q is not 0 or 1, as a label in a binary task must be; for another kind of model, give --task", row.Text(c))
	}
	return label, err
}

func (b binaryReader) fill(m *model, rows []int32, r *analysis.Request) {
	r.Truth.Value = m.labelAt(rows[0])
	for i := range r.Outputs {
		score := m.scoreAt(rows[0], i)
		r.Outputs[i] = analysis.Output{Score: score, Positive: score >= b.threshold}
	}
}
