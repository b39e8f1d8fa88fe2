package render

import (
	"slices"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// longestOpenTable is the most rows that a reader has to scroll past.
const longestOpenTable = 30

func curvesBlock(r *report.Report) block {
	return block{Section: Section{Title: "Curves and distributions"}, Charts: modelCharts(r)}
}

// partBlocks shows the metrics of each part that decide or, if none does, all of them.
func partBlocks(parts []part) (blocks []block) {
	for _, p := range parts {
		metrics := slices.DeleteFunc(slices.Clone(p.Metrics), func(m report.Metric) bool { return m.Role == "" })
		if len(metrics) == 0 {
			metrics = p.Metrics
		}
		blocks = append(blocks, metricsBlock(p.Report, p.title, metrics, p.note))
	}
	return blocks
}

func plain(s Section) block { return block{Section: s, Folded: len(s.Table) > longestOpenTable} }

func driftBlock(r *report.Report) block {
	b := plain(driftSection(r))
	b.Charts = drawable(driftChart(r))
	return b
}

// matrix is a variant's confusion matrix, shaded by each cell's share of its true class.
type matrix struct {
	Variant string
	Classes []string
	Rows    [][]matrixCell
}

type matrixCell struct {
	Count, Share string
	// Heat runs from 0 to hottest.
	Heat    int
	Correct bool
}

const hottest = 5

// Wide says that the matrix needs the page's whole width.
func (m matrix) Wide() bool { return len(m.Classes) > 4 }

func confusionBlock(r *report.Report) block {
	b := block{Section: Section{Title: "Confusion matrices", Notes: []string{
		"Rows are the truth and columns the prediction. Percentages are of the row. Correct predictions are in bold.",
	}}}
	for key, m := range eachModel(r) {
		if m.Confusion != nil {
			b.Matrices = append(b.Matrices, newMatrix(key, m.Confusion))
			b.Folded = b.Folded || len(m.Confusion.Classes) > widestConfusion
		}
	}
	return b
}

func newMatrix(variant string, c *report.Confusion) matrix {
	m := matrix{Variant: variant, Classes: c.Classes}
	for truth, counts := range c.Counts {
		row, total := make([]matrixCell, len(counts)), sumOf(counts)
		for predicted, n := range counts {
			row[predicted] = matrixCell{Count: report.Count(n), Correct: predicted == truth}
			if n > 0 {
				row[predicted].Share = report.Percent(float64(n) / float64(total))
				row[predicted].Heat = 1 + n*(hottest-1)/total
			}
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
