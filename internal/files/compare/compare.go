package compare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/files/table"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Run reads the file at path, or standard input for "-", and reports on it.
func Run(ctx context.Context, path string, o Options) (*report.Report, error) {
	p, specs, err := o.plan()
	if err != nil {
		return nil, err
	}
	o.Table.Expect = o.headers(specs)
	t, err := table.Open(path, o.Table)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	f := new(file)
	if f.columns, err = o.columns(t, specs); err != nil {
		return nil, err
	}
	if p.Task.Name != "" {
		f.model = &model{columns: &f.columns, taskReader: readers[p.Task.Answer](&o), grouped: o.ranks(), fallback: o.DefaultLabel, dates: &f.dates}
	}
	if err := t.Each(ctx, f.add); err != nil {
		return nil, err
	}
	if len(f.units) == 0 {
		return nil, fmt.Errorf("%s has no rows to compare", path)
	}
	if p.Variants, err = o.variants(f.variants.Texts); err != nil {
		return nil, err
	}
	s := stream{file: f, options: &o, specs: specs, variants: p.Variants, hashes: f.unitHashes(), withoutValue: make([]int, len(specs))}
	if p.FirstDay = f.dates.firstDay(); f.unit != nil {
		p.FindUnit = func(hash uint64) string {
			return fmt.Sprintf("Its id is %q.", f.unitIDs.Texts[slices.Index(s.hashes, hash)])
		}
	}
	units := analysis.NewCollection(ctx, p, accumulate.Limits{})
	defer units.Close()
	s.run(units.Part(0))
	r := &report.Report{Experiment: filepath.Base(path), AsOf: time.Now().UTC().Truncate(time.Second), Notes: slices.Concat(t.Notes(), s.notes())}
	if err := units.Report(r, analysis.Origin{Checks: s.checks}); err != nil {
		return nil, err
	}
	return r, nil
}

// stream feeds a file's units to the analysis.
type stream struct {
	*file
	options  *Options
	specs    []metricSpec
	variants []plan.Variant
	hashes   []uint64

	// withoutValue counts, by metric, the units whose every cell is missing.
	withoutValue     []int
	withoutCovariate int
}

func (s *stream) run(into *analysis.Part) {
	controlColumn := max(0, slices.Index(s.options.Scores, s.variants[0].Key)) // of several
	allRows, starts := s.rowsByUnit()
	u := plan.Unit{Segments: make([]string, len(s.columns.segments)), Values: make([]plan.Value, len(s.specs))}
	for unit, hash := range s.hashes {
		rows := allRows[starts[unit]:starts[unit+1]]
		u.ID, u.Day = hash, s.dates.day(slices.MinFunc(rows, s.dates.compare))
		for i := range u.Segments {
			u.Segments[i] = s.segmentValues.Texts[s.segments[unit*len(u.Segments)+i]]
		}
		covariate := s.covariates[unit]
		if math.IsNaN(covariate) {
			covariate, s.withoutCovariate = 0, s.withoutCovariate+1
		}
		for i := range u.Values {
			s.reduce(i, rows, &u.Values[i])
			u.Values[i].X = covariate
		}
		if s.model != nil {
			u.Requests = s.model.requestsOf(rows, controlColumn)
		}
		if s.variant != nil {
			u.Arm = armOf(s.variants, s.file.variants.Texts[s.arms[unit]])
		}
		into.Add(&u)
	}
}

func (s *stream) reduce(metric int, rows []int32, v *plan.Value) {
	*v = plan.Value{Rows: v.Rows[:0]}
	for _, row := range rows {
		x := s.values[int(row)*len(s.specs)+metric]
		if math.IsNaN(x) && s.options.MissingIsZero {
			x = 0
		}
		if !math.IsNaN(x) {
			v.Y, v.Rows = v.Y+x, append(v.Rows, x)
		}
	}
	switch v.Counts = len(v.Rows) > 0; {
	case !v.Counts:
		s.withoutValue[metric]++
	case s.specs[metric].reduction == byMean:
		v.Y /= float64(len(v.Rows))
	case s.specs[metric].reduction == byAny:
		if v.Y = 0; slices.ContainsFunc(v.Rows, func(x float64) bool { return x != 0 }) {
			v.Y = 1
		}
	}
}

func (s *stream) notes() (notes []string) {
	counted := func(n int, what string) {
		if n > 0 {
			notes = append(notes, what+": "+report.Count(n)+".")
		}
	}
	if s.options.Unit == "" {
		what := "row"
		if s.unit != nil {
			what = "request"
		}
		notes = append(notes, fmt.Sprintf("Each %s is taken as a unit. If one user can have several, give --unit, or the intervals are too narrow.", what))
	}
	for i, spec := range s.specs {
		missing := 0
		for at := i; at < len(s.values); at += len(s.specs) {
			if math.IsNaN(s.values[at]) {
				missing++
			}
		}
		counted(missing, "Empty or NA cells in "+spec.column)
	}
	if s.covariate != nil {
		counted(s.withoutCovariate, "Units whose covariate is missing and taken as 0")
	}
	if s.model != nil {
		counted(s.model.repeated, "Rows left out for repeating a unit's request and item")
	}
	return slices.Compact(notes)
}

func (s *stream) checks(answers plan.Answers) (checks []report.Check, err error) {
	if answers.ClassMismatch != "" {
		return nil, errors.New(answers.ClassMismatch + " With --task multiclass, --score is the predicted class, spelled as in --label; probabilities of a 0 or 1 label need --task binary")
	}
	if s.unit != nil && s.variant != nil {
		crossed := len(slices.DeleteFunc(slices.Clone(s.crossed), func(crossed bool) bool { return !crossed }))
		checks = append(checks, report.Counted("multiple_exposures", crossed, len(s.arms), "No unit has two variants.", fmt.Sprintf(
			"%s of %s units have rows in more than one variant; they stay in their first, and %s predictions from other variants are left out. If every model scored every row, put the scores in columns and give --score for each.",
			report.Count(crossed), report.Count(len(s.arms)), report.Count(s.wrongModel))))
	}
	var gaps []string
	total := 0
	gap := func(n int, what string) {
		if total += n; n > 0 {
			gaps = append(gaps, what+": "+report.Count(n)+".")
		}
	}
	gap(s.unplaced, "Rows left out for having no unit or no variant")
	if s.model != nil {
		gap(s.model.withoutScore, "Predictions left out for a missing score")
	}
	total, gaps = total+answers.EmptyRankings, append(gaps, answers.AboutEmpty...)
	for i, spec := range s.specs {
		gap(s.withoutValue[i], "Units left out of "+spec.column+" for having no value (if an empty cell means 0, give --missing-is-zero)")
	}
	return append(checks, report.Counted("missing_values", total, 0, "No value is missing.",
		strings.Join(gaps, " ")+" If values are missing for a reason that the variant affects, the comparison is biased.")), nil
}
