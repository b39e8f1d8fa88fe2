package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
	"github.com/evenhand-ab/evenhand/internal/base/known"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
)

// Run reads the files at some paths, or standard input for "-", and reports on them.
func Run(ctx context.Context, paths []string, o Options) (*report.Report, error) {
	if err := o.applyInput(); err != nil {
		return nil, err
	}
	in, err := openInputs(paths, &o)
	if err != nil {
		return nil, err
	}
	defer in.close()
	s := &stream{inputs: in, options: &o}
	if err := s.prepare(ctx); err != nil {
		return nil, in.advise(ctx, err, &o)
	}
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	r := &report.Report{Experiment: strings.Join(names, ", "), AsOf: time.Now().UTC().Truncate(time.Second)}
	err = guard.Run(func() error { return s.report(ctx, r) })
	if errors.As(err, new(analysis.ClassMismatchError)) {
		return nil, fmt.Errorf("%w With --task multiclass, --score is the predicted class, spelled as in --label; "+
			"probabilities of a 0 or 1 label need --task binary, and those of each class --class-scores", err)
	}
	if err != nil {
		return nil, err
	}
	r.Paired = r.Paired && len(r.Variants) > 1
	return r, nil
}

func (s *stream) report(ctx context.Context, r *report.Report) error {
	units := analysis.NewCollection(ctx, s.plan, accumulate.Limits{})
	defer units.Close()
	if err := s.run(units.Part(0)); err != nil {
		return err
	}
	// These come before the segments of rows, which would count what is left out once more.
	r.Notes = slices.Concat(s.inputs.assumptions(), s.notes())
	file, err := s.facts()
	if err != nil {
		return err
	}
	if s.options.Totals {
		return s.reportOnTotals(r, file)
	}
	if err := s.collectRowSegments(ctx, s.plan, units); err != nil {
		return err
	}
	if err := units.Report(r, file); err != nil {
		return err
	}
	return s.listErrors()
}

// prepare reads all rows, and makes the plan that they complete.
func (s *stream) prepare(ctx context.Context) (err error) {
	o, p := s.options, &s.plan
	if *p, s.specs, err = o.plan(s.inputs); err != nil {
		return err
	}
	if o.Errors != nil && p.Task.Errors == nil {
		return errors.New("--errors needs a classifier, a regression or a ranking, with --score and --label")
	}
	isOneArm := len(s.inputs.tables) == 1 && o.Variant == "" && !o.hasModel() && !o.rates()
	if isOneArm && seemsToHaveArms(ctx, s.inputs.tables[0], o) {
		return errNoArms
	}
	if s.file, err = readAll(ctx, s.inputs, o, s.specs); err != nil {
		return err
	}
	if err := cmp.Or(s.reviewModel(), s.requireOccurrences(), s.chooseDesign(p)); err != nil {
		return err
	}
	for _, segment := range s.segmentsOfUnits() {
		p.Segments = append(p.Segments, segment.name)
	}
	p.FirstDay = s.dates.firstDay()
	s.hashes = s.unitHashes()
	if s.unit != nil {
		p.FindUnit = func(hash uint64) string {
			return fmt.Sprintf("Its id is %q.", s.unitIDs.Texts[slices.Index(s.hashes, hash)])
		}
	}
	p.Variants, err = o.variants(s.found())
	for _, key := range s.variants.Texts {
		s.armPlaces = append(s.armPlaces, armOf(p.Variants, key))
	}
	return err
}

// reviewModel settles what only all of its rows can tell.
func (s *stream) reviewModel() (err error) {
	if s.probabilities != nil && !s.hasSampledLabel() {
		return fmt.Errorf("the column %q of --probability is empty wherever there is a label", s.options.Probability)
	}
	if s.model == nil {
		return nil
	}
	switch reader := s.model.taskReader.(type) {
	case *classScoresReader:
		s.plan.Classes = reader.classes
	case *positiveReader:
		if s.aboutLabels, err = reader.review(); err == nil {
			reader.markMissingClasses(s.model)
		}
		if slices.Contains(reader.areClasses, true) {
			return err
		}
	}
	return cmp.Or(err, s.requireThreshold())
}

// requireThreshold refuses to decide at the default threshold on scores that are no probabilities.
func (s *stream) requireThreshold() error {
	decides := func(m known.Choice) bool { return m.Traits.Has(known.AtThreshold) && s.plan.Role(m.String()) != "" }
	if !s.options.ThresholdAssumed || !s.plan.Task.HasThreshold || !slices.ContainsFunc(s.plan.ModelMetrics, decides) {
		return nil
	}
	for row := range int32(len(s.units)) {
		for _, score := range s.model.answersAt(row) {
			if score != noClass && (score < 0 || score > 1) {
				return fmt.Errorf("a score is %g, so the scores are no probabilities, and the threshold of 0.5 may "+
					"not suit them; give --threshold", score)
			}
		}
	}
	return nil
}

// found lists the variants that the files have.
func (s *stream) found() []string {
	switch o := s.options; {
	case s.rowArms != nil:
		return s.variants.Texts
	case o.Input == trecInput || !o.hasModel():
		return s.inputs.names
	default:
		return o.modelNames()
	}
}
