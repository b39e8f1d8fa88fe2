package compare

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/internal/analysis"
	"github.com/evenhand-ab/evenhand/internal/analysis/accumulate"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/base/guard"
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
	p, err := s.prepare(ctx)
	if err != nil {
		return nil, in.advise(ctx, err, &o)
	}
	units := analysis.NewCollection(ctx, p, accumulate.Limits{})
	defer units.Close()
	if err := guard.Run(func() error { return s.run(units.Part(0)) }); err != nil {
		return nil, err
	}
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	r := &report.Report{Experiment: strings.Join(names, ", "), AsOf: time.Now().UTC().Truncate(time.Second), Notes: slices.Concat(in.assumptions(), s.notes())}
	file, err := s.facts()
	if err == nil {
		err = units.Report(r, file)
	}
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

// prepare reads all rows, and returns the plan that they complete.
func (s *stream) prepare(ctx context.Context) (p plan.Plan, err error) {
	o := s.options
	if p, s.specs, err = o.plan(s.inputs); err != nil {
		return p, err
	}
	if s.file, err = readAll(ctx, s.inputs, o, s.specs); err != nil {
		return p, err
	}
	if s.model != nil {
		switch reader := s.model.taskReader.(type) {
		case *classScoresReader:
			p.Classes = reader.classes
		case *positiveReader:
			s.aboutLabels, err = reader.review()
		}
	}
	if s.probabilities != nil && !s.hasSampledLabel() {
		return p, fmt.Errorf("the column %q of --probability is empty wherever there is a label", o.Probability)
	}
	if err != nil {
		return p, err
	}
	if err := s.chooseDesign(&p); err != nil {
		return p, err
	}
	if p.FirstDay, s.hashes = s.dates.firstDay(), s.unitHashes(); s.unit != nil {
		p.FindUnit = func(hash uint64) string {
			return fmt.Sprintf("Its id is %q.", s.unitIDs.Texts[slices.Index(s.hashes, hash)])
		}
	}
	p.Variants, err = o.variants(s.found())
	s.planned = p.Variants
	return p, err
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
