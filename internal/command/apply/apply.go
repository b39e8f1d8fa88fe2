// Package apply sends definitions from files to a service.
package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/library"
)

// Options are the flags of assign apply.
type Options struct {
	URL, Token, Author string
	Start, DryRun      bool
}

// step is what applying one experiment or metric will do.
type step interface {
	send(ctx context.Context, service *remote.Client, author string) error
	summary() string
	changes() []catalog.Change
}

type experimentStep struct {
	source
	// old has version 0 for a new experiment.
	old, next experiments.Experiment
	// newer says which of its metrics the library has changed, or is empty.
	newer string
}

// Run checks every definition against the service's experiments before it changes any.
func Run(ctx context.Context, path string, o Options, out io.Writer) error {
	found, err := read(path)
	if err != nil {
		return err
	}
	service, err := remote.New(o.URL, o.Token, &http.Client{Timeout: 30 * time.Second})
	if err != nil {
		return err
	}
	var present struct{ Experiments []experiments.Experiment }
	if err := service.JSON(ctx, http.MethodGet, "/v1/experiments", nil, &present); err != nil {
		return fmt.Errorf("list experiments (is assign serve running at --url?): %w", err)
	}
	metrics, metricsThen, err := planLibrary(ctx, service, found)
	if err != nil {
		return err
	}
	steps, err := planSteps(found.experiments, present.Experiments, metricsThen, o.Start)
	if err != nil {
		return err
	}
	for _, s := range append(metrics, steps...) {
		if !o.DryRun {
			if err := s.send(ctx, service, o.Author); err != nil {
				return err
			}
		}
		fmt.Fprintln(out, s.summary())
		for _, change := range s.changes() {
			if o.DryRun {
				fmt.Fprintln(out, "  "+change.String())
			}
		}
	}
	if o.DryRun {
		fmt.Fprintln(out, "This was a dry run; nothing was changed.")
	}
	return nil
}

func planSteps(sources []source, present []experiments.Experiment, metrics library.Library, start bool) (steps []step, err error) {
	for _, src := range sources {
		s, old := experimentStep{source: src}, (*experiments.Experiment)(nil)
		at := slices.IndexFunc(present, func(e experiments.Experiment) bool { return e.Key == src.definition.Key })
		if at < 0 {
			at, present = len(present), append(present, experiments.Experiment{})
		} else {
			s.old, old = present[at], &s.old
		}
		resolved, err := metrics.Resolve(src.definition, old)
		if err == nil {
			s.next, err = catalog.Define(old, resolved, time.Now())
			s.newer = metrics.Newer(resolved)
		}
		if err == nil && start && s.next.Status == experiments.Draft {
			s.next, err = s.next.Start(time.Time{}, time.Now())
		}
		if err == nil {
			present[at] = s.next
			err = s.next.FitsWith(present)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w; nothing was changed", src.where, err)
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func (s experimentStep) starts() bool { return s.next.Phase > s.old.Phase }

func (s experimentStep) send(ctx context.Context, service *remote.Client, author string) error {
	if s.next.Version == s.old.Version {
		return nil
	}
	body, err := json.Marshal(s.definition)
	if err != nil {
		return err
	}
	path := "/v1/experiments/" + s.definition.Key
	reply, err := service.Do(ctx, http.MethodPut, path, body, "If-Match", strconv.Quote(strconv.Itoa(s.old.Version)), "Evenhand-Author", author)
	if err == nil && s.starts() {
		_, err = service.Do(ctx, http.MethodPost, path+"/start", nil, "If-Match", reply.ETag, "Evenhand-Author", author)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.where, err)
	}
	return nil
}

func verb(oldVersion, nextVersion int) string {
	switch oldVersion {
	case 0:
		return "created"
	case nextVersion:
		return "unchanged"
	}
	return "updated"
}

func (s experimentStep) summary() string {
	summary := fmt.Sprintf("%s: %s (version %d, %s)", s.next.Key, verb(s.old.Version, s.next.Version), s.next.Version, s.next.Status)
	for _, note := range []string{plan.Forfeit(s.old, s.next, time.Now()), s.newer} {
		if note != "" {
			summary += "\n  " + note
		}
	}
	return summary
}

func (s experimentStep) changes() []catalog.Change {
	before := []byte("{}")
	if s.old.Version > 0 {
		before, _ = json.Marshal(s.old) // both are valid experiments
	}
	after, _ := json.Marshal(s.next)
	return catalog.Diff(before, after)
}
