package analysis

import (
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

func marksOf(m plan.Mistake) marks {
	switch m.Change {
	case plan.Mended:
		return markOfError(m.Kind) | mended
	case plan.Broke:
		return markOfError(m.Kind) | broke
	}
	return markOfError(m.Kind)
}

// markOfError takes a plan.Mistake's Kind.
func markOfError(kind int) marks { return [...]marks{0, firstKindOfError, secondKindOfError}[kind] }

// markCounts counts a table's rows by all their marks.
type markCounts accumulate.Counts

func countMarks(t accumulate.Table) markCounts {
	return markCounts(accumulate.Count(t, marksColumn.in(t)))
}

func (c markCounts) with(mark marks) (rows int) {
	for all, n := range c {
		if marks(all)&mark != 0 {
			rows += n
		}
	}
	return rows
}

// answeredBeside returns, by variant, the labelled answers to the requests that the control answered too.
func (s *study) answeredBeside() []accumulate.Table {
	tables := make([]accumulate.Table, len(s.plan.Variants))
	for treatment, pair := range s.shadows {
		if s.plan.ComparesShadows() {
			tables[treatment] = pair[1][labelledTable]
		}
	}
	return tables
}

// errorsOf counts those of some arms. beside is the same part of what answeredBeside returns.
func (s *study) errorsOf(arms arms, beside []accumulate.Table) map[string]report.Errors {
	if s.plan.Task.Errors == nil || s.plan.DecidingOnly {
		return nil
	}
	all := map[string]report.Errors{}
	for arm, v := range s.plan.Variants {
		labelled := arms[arm][labelledTable]
		found, counts := report.Errors{Labelled: labelled.Rows()}, countMarks(labelled)
		for i, kind := range s.plan.Task.Errors {
			found.Counts = append(found.Counts, report.ErrorCount{Kind: kind, Count: counts.with(markOfError(i + 1))})
		}
		compared := beside[arm]
		if arm > 0 && s.plan.Design.Traits().SharesUnits {
			compared = labelled
		}
		if compared.Rows() > 0 {
			counts = countMarks(compared)
			found.Changes = &report.Changes{
				Requests: compared.Rows(), Mended: counts.with(mended), Broke: counts.with(broke),
			}
		}
		all[v.Key] = found
	}
	return all
}
