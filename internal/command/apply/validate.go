package apply

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/advice"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
)

// Validate checks all that can be without a service, and returns every fault that it finds.
func Validate(paths []string, out io.Writer) error {
	found, err := read(paths)
	faults, metrics := []error{err}, library.Library{}
	for _, s := range found.metrics {
		entry, err := library.Entry{}.Next(s.metric, "", time.Time{})
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", s.where, err))
			continue
		}
		metrics[s.metric.Name] = entry
		fmt.Fprintf(out, "metric %s: valid\n", render.Printable(s.metric.Name))
	}
	var valid []experiments.Experiment
	for _, s := range found.experiments {
		d, notes := standAlone(s, metrics)
		d, err := metrics.Resolve(d, nil)
		var e experiments.Experiment
		if err == nil {
			e, err = catalog.Define(nil, d, time.Now())
		}
		if status := s.state.Status; status != "" && status != experiments.Archived && routesBetween[status] == nil {
			err = cmp.Or(err, fmt.Errorf("status: %.40q is not draft, running, paused, stopped or archived", status))
		}
		if err == nil {
			notes, err = amongOthers(e, valid, notes)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", s.where, err))
			continue
		}
		valid = append(valid, e)
		fmt.Fprintln(out, withNotes(e.Key+": valid", append(notes, advice.On(e.Definition)...)))
	}
	return errors.Join(faults...)
}

// standAlone puts stand-ins for what only the service can tell, and names them.
func standAlone(s source, metrics library.Library) (d experiments.Definition, notes []string) {
	d = s.definition
	d.Metrics, d.Variants = slices.Clone(d.Metrics), slices.Clone(d.Variants)
	for i, m := range d.Metrics {
		if _, found := metrics[m.Use]; m.Use != "" && !found {
			d.Metrics[i] = experiments.Metric{Name: cmp.Or(m.Name, m.Use), Kind: experiments.Sum, Outcome: m.Use}
			notes = append(notes, fmt.Sprintf("Not checked: %s is in no library here, so the service's must have it.", m.Use))
		}
	}
	for i, v := range d.Variants {
		if i > 0 && v.Weight != nil && *v.Weight == 0 && len(d.Variants) > 2 {
			d.Variants[i].Weight = d.Variants[0].Weight
			notes = append(notes, fmt.Sprintf("The weight of 0 drops %s for good if the experiment is running. A draft cannot have it.", v.Key))
		}
	}
	if s.state.Status != "" {
		notes = append(notes, "The file names a status, which apply does not change.")
	}
	return d, notes
}

// amongOthers takes the experiments before e, among which is any holdout of the files.
func amongOthers(e experiments.Experiment, others []experiments.Experiment, notes []string) ([]string, error) {
	if e.Holdout != "" && !slices.ContainsFunc(others, func(other experiments.Experiment) bool { return other.Key == e.Holdout }) {
		notes = append(notes, fmt.Sprintf("Not checked: the holdout %s is in no valid file here, so the service must have it.", e.Holdout))
		e.Holdout = ""
	}
	if err := e.FitsWith(others); err != nil {
		return notes, err
	}
	e.Status, e.Holdout = experiments.Running, ""
	for _, other := range others {
		if other.Status, other.Holdout = experiments.Running, ""; e.Layer != nil && e.FitsWith([]experiments.Experiment{other}) != nil {
			notes = append(notes, fmt.Sprintf("It overlaps %s in layer %s, so the two cannot run at once.", other.Key, e.Layer.Name))
		}
	}
	return notes, nil
}
