// Package apply checks definitions in files, and sends them to a service.
package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
)

// Options are the flags of assign apply.
type Options struct {
	URL, Token, Author string
	Start, DryRun      bool
	// Force settles conflicts for the files.
	Force bool
}

// step is what applying one experiment or metric will do.
type step interface {
	send(ctx context.Context, service *remote.Client, author string) error
	summary() string
	changes() []catalog.Change
}

// Run checks every definition against the service's experiments before it changes any.
func Run(ctx context.Context, paths []string, o Options, out io.Writer) error {
	found, err := read(paths)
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
	steps, metrics, err := planLibrary(ctx, service, found, o.Force)
	if err != nil {
		return err
	}
	p := planner{Options: o, service: service, present: present.Experiments, metrics: metrics}
	var faults []error
	for _, src := range found.experiments {
		s, err := p.plan(ctx, src)
		if steps = append(steps, s); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", src.where, err))
		}
	}
	if faults != nil {
		return fmt.Errorf("%w; nothing was changed", errors.Join(faults...))
	}
	return take(ctx, steps, service, o, out)
}

func take(ctx context.Context, steps []step, service *remote.Client, o Options, out io.Writer) error {
	for _, s := range steps {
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

func verb(oldVersion, nextVersion int) string {
	switch oldVersion {
	case 0:
		return "created"
	case nextVersion:
		return "unchanged"
	}
	return "updated"
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*remote.Error](err)
	return ok && refusal.Status == http.StatusNotFound
}
