package document

import (
	"fmt"
	"math"
	"strconv"

	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

const (
	plainTermsNote = "The verdict reads none of this. A lift that is noticed for being large is partly luck, so it " +
		"is shrunk. The expected loss is the average cost of choosing the treatment, with gains counted as 0."
	yearlyNote = "A yearly figure is not shrunk, and has the interval of one look. It assumes that every eligible " +
		"unit gets the treatment, and that new units keep coming, and behave, as in this phase."
)

// plainTermsSection has the deciding metrics, and any other with a yearly value.
func plainTermsSection(r *report.Report) []Section {
	s := Section{
		Title: "In plain terms",
		Table: NewTable("metric", "variant", "chance to beat", "shrunk lift", "95% range", "expected loss"),
	}
	var priors sharedNotes
	for _, row := range ownTable(r).byRole().rows() {
		terms := row.PlainTerms
		hasYearly := !terms.Yearly.IsBlank()
		if terms.ChanceToBeat.IsBlank() || row.Role == "" && !hasYearly {
			continue
		}
		s.Table.Add(
			Text(row.Metric), Text(row.Variant),
			terms.ChanceToBeat, terms.ShrunkLift, terms.ShrunkInterval, terms.ExpectedLoss,
		)
		priors.add(priorNote(terms.Prior), row.Metric)
		if hasYearly {
			s.Lines = append(s.Lines, fmt.Sprintf("%s with %s: about %s a year (%s to %s).", row.Metric, row.Variant,
				roughly(terms.Yearly), roughly(terms.YearlyInterval.Low()), roughly(terms.YearlyInterval.High())))
		}
	}
	s.Notes = append([]string{plainTermsNote}, priors.sentences()...)
	if len(s.Lines) > 0 {
		s.Notes = append(s.Notes, yearlyNote)
	}
	return []Section{s}
}

func priorNote(p report.Prior) string {
	if p.Experiments > 0 {
		return "shrunk by the lifts of " + report.Plural(p.Experiments, "past experiment")
	}
	return fmt.Sprintf("shrunk as if a usual lift were about %s, for want of 20 past experiments", Percent(p.Scale))
}

// roughly writes a difference to three significant digits.
func roughly(diff Cell) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(diff.Number(), 'g', 3, 64), 64) // it was just written
	if size := math.Abs(rounded); size >= 1 && size < 1000 {
		return fmt.Sprintf("%+g", rounded)
	}
	return Diff(rounded).String()
}
