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
)

// Options are the flags of assign apply.
type Options struct {
	URL, Token, Author string
	Start, DryRun      bool
}

// step is what applying one definition will do.
type step struct {
	source
	// old has version 0 for a new experiment.
	old, next experiments.Experiment
}

// Run checks every definition against the service's experiments before it changes any.
func Run(ctx context.Context, path string, o Options, out io.Writer) error {
	sources, err := read(path)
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
	steps, err := planSteps(sources, present.Experiments, o.Start)
	if err != nil {
		return err
	}
	for _, s := range steps {
		if o.DryRun {
			fmt.Fprint(out, s.preview())
			continue
		}
		if err := s.send(ctx, service, o.Author); err != nil {
			return fmt.Errorf("%s: %w", s.where, err)
		}
		fmt.Fprintln(out, s.summary())
	}
	if o.DryRun {
		fmt.Fprintln(out, "This was a dry run; nothing was changed.")
	}
	return nil
}

func planSteps(sources []source, present []experiments.Experiment, start bool) (steps []step, err error) {
	for _, src := range sources {
		s := step{source: src}
		at := slices.IndexFunc(present, func(e experiments.Experiment) bool { return e.Key == src.definition.Key })
		if at < 0 {
			at, present = len(present), append(present, experiments.Experiment{})
			s.next, err = catalog.Define(nil, src.definition, time.Now())
		} else {
			s.old = present[at]
			s.next, err = catalog.Define(&s.old, src.definition, time.Now())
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

func (s step) starts() bool { return s.next.Phase > s.old.Phase }

func (s step) send(ctx context.Context, service *remote.Client, author string) error {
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
	return err
}

func (s step) summary() string {
	verb := "updated"
	switch s.old.Version {
	case 0:
		verb = "created"
	case s.next.Version:
		verb = "unchanged"
	}
	summary := fmt.Sprintf("%s: %s (version %d, %s)", s.next.Key, verb, s.next.Version, s.next.Status)
	if forfeit := plan.Forfeit(s.old, s.next, time.Now()); forfeit != "" {
		summary += "\n  " + forfeit
	}
	return summary
}

func (s step) preview() string {
	before := []byte("{}")
	if s.old.Version > 0 {
		before, _ = json.Marshal(s.old) // both are valid experiments
	}
	after, _ := json.Marshal(s.next)
	text := s.summary() + "\n"
	for _, change := range catalog.Diff(before, after) {
		text += "  " + change.String() + "\n"
	}
	return text
}
