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
	plan    plan.Plan
	hashes  []uint64
	// armPlaces has, for each of the variants as they were found, its place in the plan.
	armPlaces []int
	// paired is set where each unit has rows in every arm.
	paired      bool
	aboutLabels string

	// withoutValue counts, by metric, the units that have none.
	withoutValue                 []int
	withoutCovariate, wrongModel int
	// unvalued goes by metric, in a paired design.
	unvalued []absences
}

func (s *stream) armAt(row int32) int {
	if s.rowArms == nil {
		return 0
	}
	return s.armPlaces[s.rowArms[row]]
}

// run gives all units to one part.
func (s *stream) run(into *analysis.Part) error {
	s.withoutValue = make([]int, len(s.specs))
	s.unvalued = make([]absences, len(s.specs))
	if s.paired && s.model != nil {
		s.model.answers, s.model.places = len(s.plan.Variants), make([]int32, len(s.units))
	}
	return s.divide(inOnePart, []func(*plan.Unit){into.Add})
}

func inOnePart(int32) int { return 0 }

// divide gives each of some parts the units as its own rows make them.
func (s *stream) divide(partOf func(row int32) int, parts []func(*plan.Unit)) error {
	arms := 1
	if s.paired {
		arms = len(s.plan.Variants)
	}
	allRows, starts := s.rowsByUnit()
	segments := s.segmentsOfUnits()
	control := max(0, slices.Index(s.options.modelNames(), s.plan.Variants[0].Key)) // of several side by side
	u := plan.Unit{Segments: make([]string, len(segments)), Values: make([]plan.Value, arms*len(s.specs))}
	for unit := range s.hashes {
		s.fetchRows(rowsToFetch(unit, allRows, starts))
		for i, segment := range segments {
			u.Segments[i] = segment.texts()[segment.byUnit[unit]]
		}
		rows := allRows[starts[unit]:starts[unit+1]]
		if len(parts) > 1 {
			slices.SortStableFunc(rows, func(a, b int32) int { return partOf(a) - partOf(b) })
		}
		for len(rows) > 0 {
			part, end := partOf(rows[0]), 1
			for end < len(rows) && partOf(rows[end]) == part {
				end++
			}
			if err := s.fill(&u, unit, rows[:end], control); err != nil {
				return err
			}
			parts[part](&u)
			rows = rows[end:]
		}
	}
	return nil
}

// fill makes a unit of some of its rows, which it may reorder.
func (s *stream) fill(u *plan.Unit, unit int, rows []int32, control int) (err error) {
	u.ID = s.hashes[unit]
	u.Day = s.dates.day(slices.MinFunc(rows, s.dates.compare))
	if s.options.askedDesign().HasClusters {
		u.Cluster = s.clusterOf(unit)
	}
	if s.unitWeights != nil {
		u.Weight = s.unitWeights[unit]
	}
	if s.rowArms != nil && !s.paired {
		u.Arm = s.armPlaces[s.arms[unit]]
	}
	s.setCovariates(u, s.covariatesOf(unit))
	s.measure(u, rows)
	if s.model == nil {
		return nil
	}
	if all := len(rows); s.paired {
		rows, err = s.model.gather(rows, s.armAt)
	} else if s.crossed[unit] {
		rows = slices.DeleteFunc(rows, func(row int32) bool { return s.armAt(row) != u.Arm })
		s.wrongModel += all - len(rows)
	}
	if err == nil {
		u.Requests = s.model.requestsOf(rows, control)
	}
	return err
}

// setCovariates takes a missing one as 0.
func (s *stream) setCovariates(u *plan.Unit, read []float64) {
	u.Covariates = append(u.Covariates[:0], read...)
	if slices.ContainsFunc(read, math.IsNaN) {
		s.withoutCovariate++
	}
	for i, x := range read {
		if math.IsNaN(x) {
			u.Covariates[i] = 0
		}
	}
}

// measure gives a unit its values. In a paired design it counts only if it has one in every arm.
func (s *stream) measure(u *plan.Unit, rows []int32) {
	if len(s.specs) == 0 {
		return
	}
	arms := len(u.Values) / len(s.specs)
	valueOf := func(arm, metric int) *plan.Value { return &u.Values[arm*len(s.specs)+metric] }
	for arm := range arms {
		own := rows
		if s.paired {
			own = slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return s.armAt(row) != arm })
		}
		distinct := s.withoutRepeatedRequests(own)
		s.repeatedRows += len(own) - len(distinct)
		for i, spec := range s.specs {
			*valueOf(arm, i) = s.reduce(spec, distinct, valueOf(arm, i).Rows[:0])
		}
	}
	for i := range s.specs {
		counts := true
		for arm := range arms {
			counts = counts && valueOf(arm, i).Counts
		}
		if counts {
			continue
		}
		s.withoutValue[i]++
		s.unvalued[i].add(arms, func(arm int) bool { return !valueOf(arm, i).Counts })
		for arm := range arms {
			valueOf(arm, i).Counts = false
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

func (s *stream) reduce(spec metricSpec, rows []int32, room []plan.Row) plan.Value {
	v, below := plan.Value{Rows: room}, 0.0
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
		v.Y = accumulate.Indicator(slices.ContainsFunc(v.Rows, func(r plan.Row) bool { return r.Value > 0 }))
	}
	return v
}

func (s *stream) notes() (notes []string) {
	counted := func(n int, what string) {
		if n > 0 {
			notes = append(notes, what+": "+report.Count(n)+".")
		}
	}
	switch o := s.options; {
	case o.Input == trecInput:
		notes = append(notes, "Values are trec_eval's, over the judged queries that any run has. A run that lacks one of those scores 0 for it, as under trec_eval -c.")
	case o.Totals:
		notes = append(notes, "Each one of a denominator is taken as a unit. If one user can have several, "+
			"the intervals are too narrow.")
	case o.Unit == "" && o.askedDesign().HasClusters:
		notes = append(notes, "Each row is taken as a cluster. If one can have several, give its column as --unit, or the intervals are too narrow.")
	case o.Unit == "":
		what := "row"
		if s.unit != nil {
			what = "request"
		}
		notes = append(notes, fmt.Sprintf("Each %s is taken as a unit. If one user can have several, give --unit, or the intervals are too narrow.", what))
	}
	if s.paired && s.options.Design == "" {
		notes = append(notes, "The files have the same units, so they are compared pair by pair.")
	}
	for _, note := range []string{s.fewUnitsHint(), s.totalsHint(), s.aboutLabels} {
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
	counted(s.withoutCovariate, "Units whose covariate is missing and taken as 0")
	repeated := s.repeatedRows
	if s.model != nil {
		repeated = max(repeated, s.model.repeated)
	}
	counted(repeated, "Rows left out for repeating a unit's request and item")
	counted(s.where.failed, "Rows left out by --where")
	counted(s.identicalRows, "Rows left out for being identical to an earlier one")
	for _, segment := range s.segments {
		if segment.isOfRows {
			notes = append(notes, segment.name+" varies within units, so its segments are of rows.")
		}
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
	file.RecurringUnits = s.unitNesting.describeAsUnits(float64(len(s.units)) / float64(len(s.arms)))
	warnings := s.inputs.warnings(s.options)
	file.Misread = &analysis.Gaps{Count: len(warnings), Sentences: warnings}
	file.Missing = s.missingValues()
	file.UnequalGaps = s.unequalGaps()
	if o := s.options; s.truth != nil {
		file.Unmatched, err = s.truth.unmatchedIDs(o.Probability+o.Judge != "" || o.DefaultLabel != nil)
	}
	return file, err
}

// requireOccurrences refuses to ask whether something happened that is only ever written as a negative amount.
func (s *stream) requireOccurrences() error {
	for _, spec := range s.specs {
		var hasNegative, hasPositive bool
		for row := int32(0); spec.reduction == byAny && int(row) < len(s.units) && !hasPositive; row++ {
			hasNegative = hasNegative || s.cell(row, spec.place) < 0
			hasPositive = s.cell(row, spec.place) > 0
		}
		if hasNegative && !hasPositive {
			return fmt.Errorf("%s:any asks whether a value is over 0, and that column has only negative ones; "+
				"take their sum, or write them without the sign", spec.column)
		}
	}
	return nil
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
