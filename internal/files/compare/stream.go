package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// stream feeds the files' units to the analysis.
type stream struct {
	*file
	inputs  *inputs
	options *Options
	specs   []metricSpec
	planned []plan.Variant
	hashes  []uint64
	// paired is set where each unit has rows in every arm.
	paired      bool
	aboutLabels string

	// withoutValue counts, by metric, the units that have none.
	withoutValue                 []int
	withoutCovariate, wrongModel int
}

func (s *stream) run(into *analysis.Part) (err error) {
	places := make([]int, len(s.variants.Texts))
	for code, key := range s.variants.Texts {
		places[code] = armOf(s.planned, key)
	}
	armAt, arms := func(row int32) int { return places[s.rowArms[row]] }, 1
	control := max(0, slices.Index(s.options.modelNames(), s.planned[0].Key)) // of several side by side
	if s.paired {
		if arms = len(s.planned); s.model != nil {
			s.model.answers, s.model.places = arms, make([]int32, len(s.units))
		}
	}
	allRows, starts := s.rowsByUnit()
	u := plan.Unit{Segments: make([]string, len(s.columns.segments)), Values: make([]plan.Value, arms*len(s.specs))}
	s.withoutValue = make([]int, len(s.specs))
	for unit, hash := range s.hashes {
		rows := allRows[starts[unit]:starts[unit+1]]
		u.ID, u.Day = hash, s.dates.day(slices.MinFunc(rows, s.dates.compare))
		if s.options.askedDesign().HasClusters {
			u.Cluster = s.clusterOf(unit)
		}
		for i := range u.Segments {
			u.Segments[i] = s.segmentValues.Texts[s.segments[unit*len(u.Segments)+i]]
		}
		s.measure(&u, rows, s.covariates[unit], armAt)
		if s.rowArms != nil && !s.paired {
			u.Arm = places[s.arms[unit]]
		}
		if all := len(rows); s.model != nil {
			if s.paired {
				rows, err = s.model.gather(rows, armAt)
			} else if s.crossed[unit] {
				rows = slices.DeleteFunc(rows, func(row int32) bool { return armAt(row) != u.Arm })
				s.wrongModel += all - len(rows)
			}
			if err != nil {
				return err
			}
			u.Requests = s.model.requestsOf(rows, control)
		}
		into.Add(&u)
	}
	return nil
}

// measure gives a unit its values. In a paired design it counts only if it has one in every arm.
func (s *stream) measure(u *plan.Unit, rows []int32, covariate float64, armAt func(int32) int) {
	if math.IsNaN(covariate) {
		covariate, s.withoutCovariate = 0, s.withoutCovariate+1
	}
	for i, spec := range s.specs {
		counts := true
		for at := i; at < len(u.Values); at += len(s.specs) {
			own := rows
			if s.paired {
				own = slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return armAt(row) != at/len(s.specs) })
			}
			u.Values[at] = s.reduce(spec, own, covariate, u.Values[at].Rows[:0])
			counts = counts && u.Values[at].Counts
		}
		for at := i; at < len(u.Values); at += len(s.specs) {
			u.Values[at].Counts = counts
		}
		if !counts {
			s.withoutValue[i]++
		}
	}
}

func (s *stream) cell(row int32, place int) float64 {
	x := s.values[int(row)*len(s.metrics)+place]
	if math.IsNaN(x) && s.options.MissingIsZero {
		return 0
	}
	return x
}

func (s *stream) reduce(spec metricSpec, rows []int32, covariate float64, room []plan.Row) plan.Value {
	v, below := plan.Value{Rows: room, X: covariate, PreSum: covariate, PreCount: 1}, 0.0
	for _, row := range rows {
		x, divisor := s.cell(row, spec.place), 1.0
		if spec.denominator != "" {
			divisor = s.cell(row, spec.place+1)
		}
		switch {
		case spec.reduction == byRating:
			v.Rows = append(v.Rows, plan.Row{
				Value: x, Judgement: at(s.judgements, row), Probability: s.probabilityAt(row), Day: s.dates.day(row),
			})
			if !math.IsNaN(x) {
				v.Sample.Add(s.probabilityAt(row))
			}
		case !math.IsNaN(x + divisor):
			v.Y, below, v.Rows = v.Y+x, below+divisor, append(v.Rows, plan.Row{Value: x})
		}
	}
	switch v.Counts = len(v.Rows) > 0; spec.reduction {
	case byRatio:
		v.X = below
	case byMean:
		v.Y /= below
	case byAny:
		v.Y = accumulate.Indicator(slices.ContainsFunc(v.Rows, func(r plan.Row) bool { return r.Value != 0 }))
	}
	return v
}

func (s *stream) notes() (notes []string) {
	counted := func(n int, what string) {
		if n > 0 {
			notes = append(notes, what+": "+report.Count(n)+".")
		}
	}
	if o := s.options; o.Input == trecInput {
		notes = append(notes, "Values are trec_eval's, over the judged queries that any run has. A run that lacks one of those scores 0 for it, as under trec_eval -c.")
	} else if o.Unit == "" && o.askedDesign().HasClusters {
		notes = append(notes, "Each row is taken as a cluster. If one can have several, give its column as --unit, or the intervals are too narrow.")
	} else if o.Unit == "" {
		what := "row"
		if s.unit != nil {
			what = "request"
		}
		notes = append(notes, fmt.Sprintf("Each %s is taken as a unit. If one user can have several, give --unit, or the intervals are too narrow.", what))
	}
	if s.paired && s.options.Design == "" {
		notes = append(notes, "The files have the same units, so they are compared pair by pair.")
	}
	for _, note := range []string{s.fewUnitsHint(), s.aboutLabels} {
		if note != "" {
			notes = append(notes, note)
		}
	}
	for _, spec := range s.specs {
		if s.options.askedDesign().HasClusters && spec.reduction == bySum && len(s.units) > len(s.arms) {
			notes = append(notes, fmt.Sprintf("%s is a cluster's total, which its size sways. For the mean of a row, give --metric %s.", spec.column, typed(spec.column+"/"+rowsName)))
		}
	}
	for place, column := range s.metrics {
		missing := 0
		for at := place; at < len(s.values) && (place > 0 || !s.options.rates()); at += len(s.metrics) {
			if math.IsNaN(s.values[at]) {
				missing++
			}
		}
		counted(missing, "Empty or NA cells in "+column.Name())
	}
	if s.covariate != nil {
		counted(s.withoutCovariate, "Units whose covariate is missing and taken as 0")
	}
	if s.model != nil {
		counted(s.model.repeated, "Rows left out for repeating a unit's request and item")
	}
	return slices.Compact(notes)
}

// facts returns what the checks need to know of the files, once they have been read.
func (s *stream) facts() (file analysis.File, err error) {
	if s.model != nil && s.model.partlyLabelled > 0 {
		return file, fmt.Errorf("in a ranking, --probability is the chance that a whole list was labelled, but %s "+
			"such lists have ranked items with no label; if those were seen and not relevant, give them 0",
			report.Count(s.model.partlyLabelled))
	}
	if s.unit != nil && s.rowArms != nil && !s.paired {
		file.Crossed = &analysis.Crossed{Units: s.crossedUnits(), All: len(s.arms), Predictions: s.wrongModel}
	}
	file.SharedVariant = s.nesting.describe(len(s.arms))
	warnings := s.inputs.warnings(s.options)
	file.Misread = &analysis.Gaps{Count: len(warnings), Sentences: warnings}
	file.Missing = s.missingValues()
	if o := s.options; s.truth != nil {
		file.Unmatched, err = s.truth.unmatchedIDs(o.Probability+o.Judge != "" || o.DefaultLabel != nil)
	}
	return file, err
}

func (s *stream) missingValues() *analysis.Gaps {
	gaps := new(analysis.Gaps)
	gaps.Add(s.unplaced, "Rows left out for having no unit or no variant")
	if s.model != nil {
		gaps.Add(s.model.withoutScore, "Predictions left out for a missing score")
	}
	for i, spec := range s.specs {
		gaps.Add(s.withoutValue[i],
			"Units left out of "+spec.name()+" for having no value (if an empty cell means 0, give --missing-is-zero)")
	}
	return gaps
}
