package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/merge"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/failure"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// question is what saving an edit would do beyond what the typist can see.
type question struct {
	Conflicts []merge.Field
	// Moved, Shares and Warning are set for a change of weights.
	Moved, Shares, Warning string
	// Answer agrees to just this. Intent is that of the button that was pressed.
	Answer, Intent string
}

func (s *console) create(c *gin.Context, d experiments.Definition) error {
	err := s.change(c, d.Key, func(ctx context.Context, request catalog.Request) error {
		request.Expect = func(version int) bool { return version == 0 }
		_, err := s.lifecycle.Save(ctx, request, d)
		return err
	})
	if _, taken := errors.AsType[*catalog.VersionError](err); taken {
		return &experiments.Error{Field: "key", Message: "is taken by another experiment", Conflict: true}
	}
	return err
}

// save lays an edit of base over the present version, and returns the name of what it did. It may set the editor's question instead.
func (s *console) save(c *gin.Context, ed *editor, base experiments.Experiment, d experiments.Definition) (what string, err error) {
	e, restart := ed.saved, c.Request.FormValue("intent") == "restart"
	merged, err := merge.Onto(e, base.Definition, d)
	switch {
	case restart:
		what = "edit-restart"
		merged, err = merge.Afresh(e, base.Definition, d)
	case merged.Reweighting != nil:
		what = "edit-reweight"
	case base.Version != e.Version:
		what = "merge"
	default:
		what = "edit"
	}
	if err != nil {
		return "", err
	}
	return what, s.change(c, e.Key, func(ctx context.Context, request catalog.Request) error {
		// A restart was asked for in the light of a status, as the heading's actions are.
		if restart && (base.Phase != e.Phase || base.Status != e.Status || base.Winner != e.Winner) {
			return &catalog.VersionError{Key: e.Key, Version: e.Version}
		}
		if ed.question, err = s.questionOn(ctx, base, e, merged, c.Request.Form); err != nil || ed.question != nil {
			return err
		}
		return s.write(ctx, request, e.Version, merged, restart)
	})
}

// questionOn is nil where there is nothing to ask, or the form has the answer. It also tries a reweight, and the edit after it.
func (s *console) questionOn(ctx context.Context, base, e experiments.Experiment, merged merge.Result, form url.Values) (*question, error) {
	q := &question{Intent: form.Get("intent")}
	// The form has the definition's weights. A reweight from before it was opened is no conflict: the heading showed it.
	q.Conflicts = slices.DeleteFunc(merged.Conflicts, func(f merge.Field) bool { return f.Path == "weights" && maps.Equal(base.Weights(), e.Weights()) })
	if merged.Reweighting != nil {
		tried, err := s.lifecycle.Reweight(ctx, catalog.Request{Key: e.Key}, *merged.Reweighting, true)
		if refusal, refused := errors.AsType[*experiments.Error](err); refused {
			return nil, frozenWeights(refusal)
		}
		if err == nil {
			_, err = s.Catalog.Edited(ctx, tried.Experiment, merged.Definition)
		}
		if err != nil {
			return nil, err
		}
		q.Moved = report.Percent(*tried.Moved)
		q.Shares = plan.DescribeShares(tried.Experiment)
		q.Warning = tried.Warning
	}
	asked := sha256.Sum256([]byte(jsonText([]any{q.Conflicts, merged.Reweighting, e.Weights()})))
	if q.Answer = hex.EncodeToString(asked[:12]); len(q.Conflicts) == 0 && merged.Reweighting == nil || form.Get("answer") == q.Answer {
		return nil, nil
	}
	return q, nil
}

// frozenWeights turns the refusal of a reweight into a problem with the variants that were typed.
func frozenWeights(refusal *experiments.Error) *problem {
	cause := *refusal
	cause.Remedy = experiments.NoRemedy // the message ends with the editor's own
	return &problem{
		status:       failure.Of(refusal).Status,
		Field:        "variants",
		Message:      fmt.Sprintf("cannot change in this phase: %v. %s, keeps what you typed", &cause, saveAndRestart),
		NeedsRestart: true,
	}
}

// write makes an edit of the given version: first any change of weights, and then the rest.
func (s *console) write(
	ctx context.Context, request catalog.Request, version int, merged merge.Result, restart bool,
) error {
	request.Expect = func(present int) bool { return present == version }
	if merged.Reweighting != nil {
		reweighted, err := s.lifecycle.Reweight(ctx, request, *merged.Reweighting, false)
		if err != nil {
			return err
		}
		version = reweighted.Experiment.Version
	}
	if !restart {
		_, err := s.lifecycle.Save(ctx, request, merged.Definition)
		return err
	}
	asTyped := func(experiments.Definition) (experiments.Definition, error) { return merged.Definition, nil }
	_, err := s.lifecycle.Do(ctx, request, lifecycle.Restart(asTyped))
	return err
}
