package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/client/remote"
	"github.com/evenhand-ab/evenhand/internal/control/advice"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/control/merge"
	"github.com/evenhand-ab/evenhand/internal/control/rounds"
)

// planner works out what the service will make of each file.
type planner struct {
	Options
	service *remote.Client
	// present and metrics are as they will be after the steps planned so far.
	present []experiments.Experiment
	metrics library.Library
}

func (p *planner) plan(ctx context.Context, src source) (s *experimentStep, err error) {
	s = &experimentStep{source: src, Result: merge.Result{Definition: src.definition}}
	at := slices.IndexFunc(p.present, func(e experiments.Experiment) bool { return e.Key == src.definition.Key })
	if at < 0 {
		at, p.present = len(p.present), append(p.present, experiments.Experiment{})
	} else {
		s.old = p.present[at]
		err = p.merge(ctx, s)
	}
	if err == nil {
		err = p.try(s)
	}
	if err != nil {
		return s, err
	}
	p.present[at] = s.next
	s.notes = slices.Concat(s.notes, []string{plan.Forfeit(s.old, s.next, time.Now()), p.metrics.Newer(s.next.Definition), p.statusNote(s)}, advice.On(s.next.Definition))
	return s, s.next.FitsWith(p.present)
}

// merge keeps what was changed in the service, unless the file has changed it too.
func (p *planner) merge(ctx context.Context, s *experimentStep) error {
	edited, err := p.expand(s.definition, &s.old)
	if err != nil {
		return err
	}
	base, err := p.lastApplied(ctx, s, edited)
	if err != nil {
		return fmt.Errorf("read what was last applied: %w", err)
	}
	if s.Result, err = merge.Onto(s.old, base, edited, merge.Edit); err == nil {
		s.notes, err = settle(s.Differences, p.Force)
	}
	return err
}

func (p *planner) lastApplied(ctx context.Context, s *experimentStep, edited experiments.Definition) (experiments.Definition, error) {
	switch err := p.service.JSON(ctx, http.MethodGet, s.path()+"/applied", nil, &s.applied); {
	case isNotFound(err) && p.Force:
		return s.old.Definition, nil
	case isNotFound(err): // the experiment was made in another way than by apply
		return p.mostAlike(ctx, s, edited)
	case err != nil:
		return s.applied, err
	}
	if base, err := p.expand(s.applied, &s.old); err == nil {
		return base, nil
	}
	return s.applied, nil // it uses what the library has lost
}

// mostAlike returns the saved version that a file differs least from, and of several the latest. The file most likely comes from it.
func (p *planner) mostAlike(ctx context.Context, s *experimentStep, edited experiments.Definition) (experiments.Definition, error) {
	var reply struct {
		History []struct {
			Action     string
			Experiment experiments.Experiment
		}
	}
	err := p.service.JSON(ctx, http.MethodGet, s.path()+"/history?phases=own", nil, &reply)
	alike, fewest := s.old.Definition, math.MaxInt
	for _, h := range reply.History {
		// Only its count of differences is used.
		r, _ := merge.Definitions(edited, edited, h.Experiment.Definition, merge.Edit)
		if len(r.Kept) <= fewest && slices.Contains([]string{"create", "edit", "restart"}, h.Action) {
			alike, fewest = h.Experiment.Definition, len(r.Kept)
		}
	}
	return alike, err
}

// settle says what became of each difference, and refuses conflicts unless they are forced.
func settle(d merge.Differences, force bool) (notes []string, err error) {
	for _, f := range d.Kept {
		f = f.Short()
		notes = append(notes, fmt.Sprintf("Kept %s, which was changed in the service to %s; the file still has %s.", f.Path, f.Live, f.Edited))
	}
	var conflicts []string
	for _, f := range d.Conflicts {
		f = f.Short()
		conflicts = append(conflicts, fmt.Sprintf("%s is now %s in the file and %s in the service", f.Path, f.Edited, f.Live))
		notes = append(notes, fmt.Sprintf("Forced %s to %s; the service had %s.", f.Path, f.Edited, f.Live))
	}
	if conflicts != nil && !force {
		return nil, fmt.Errorf("conflict: since the last apply, both sides have changed: %s. Put the service's value in the file, or give --force to take the file's", strings.Join(conflicts, "; "))
	}
	return notes, nil
}

// expand fills in what the service adds to a definition: the library's metrics, and a search's treatments.
func (p *planner) expand(d experiments.Definition, old *experiments.Experiment) (experiments.Definition, error) {
	d, err := p.metrics.Resolve(d, old)
	if err != nil {
		return d, err
	}
	return rounds.Define(old, d)
}

// try takes the steps that send will, on a copy.
func (p *planner) try(s *experimentStep) (err error) {
	var old *experiments.Experiment
	if s.old.Version > 0 {
		old = new(s.old)
	}
	if s.Reweighting != nil {
		var moved float64
		if *old, moved, err = old.Reweight(*s.Reweighting, time.Now()); err != nil {
			return fmt.Errorf("the changed weights or variants need a reweight, which is refused: %w", err)
		}
		effect := plan.DescribeReweight(s.old, *old, moved)
		s.notes = append(s.notes, fmt.Sprintf("Reweight to %s. %s", plan.DescribeShares(*old), effect))
	}
	resolved, err := p.metrics.Resolve(s.Definition, old)
	if err == nil {
		s.next, err = catalog.Define(old, resolved, time.Now())
	}
	if s.edits = old == nil || s.next.Version > old.Version; err == nil && p.Start && s.next.Status == experiments.Draft {
		s.next, err = s.next.Start(time.Time{}, time.Now())
	}
	return err
}

// routesBetween names the routes that lead from a status to another.
var routesBetween = map[experiments.Status]map[experiments.Status][]string{
	experiments.Draft:   {experiments.Running: {"start"}, experiments.Paused: {"start", "pause"}, experiments.Archived: {"archive"}},
	experiments.Running: {experiments.Paused: {"pause"}, experiments.Stopped: {"stop"}, experiments.Archived: {"stop", "archive"}},
	experiments.Paused:  {experiments.Running: {"start"}, experiments.Stopped: {"stop"}, experiments.Archived: {"stop", "archive"}},
	experiments.Stopped: {experiments.Running: {"restart"}, experiments.Archived: {"archive"}},
}

// statusNote is empty unless the file names another status, or another winner.
func (p *planner) statusNote(s *experimentStep) string {
	wanted, body, routes := cmp.Or(s.state.Status, s.next.Status), "{}", []string{"stop"}
	note := fmt.Sprintf("The status was not changed: the file says %s, and it is %s.", wanted, s.next.Status)
	if s.state.Winner != "" && wanted == experiments.Stopped {
		variant, _ := json.Marshal(s.state.Winner) // text can be written
		body = fmt.Sprintf(`{"variant":%s}`, variant)
	}
	if wanted != s.next.Status {
		routes = routesBetween[s.next.Status][wanted]
	} else if note = fmt.Sprintf("The winner was not changed: the file says %q.", s.state.Winner); body == "{}" || s.state.Winner == s.next.Winner {
		return ""
	}
	var commands []string
	for _, route := range routes {
		commands = append(commands, remote.Curl(http.MethodPost, p.service.Address(s.path()+"/"+route), p.Token != "", body))
	}
	if commands == nil {
		return note + " No command leads there; delete that line."
	}
	return note + " To change it: " + strings.Join(commands, " && ")
}
