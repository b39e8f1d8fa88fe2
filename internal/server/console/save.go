package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/merge"
	"github.com/evenhand-ab/evenhand/internal/server/failure"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// question is what saving an edit would do beyond what the typist can see.
type question struct {
	Conflicts []merge.Field
	// Overtaken is set where a restart was asked for in the light of a status or weights that have since changed.
	Overtaken string
	// Reweight, Shares and Warning are set for a change of weights.
	Reweight, Shares, Warning string
	// Answer agrees to just this. Intent and Keep are those of the buttons that were pressed.
	Answer, Intent, Keep string
}

func (q *question) Error() string { return "the edit awaits an answer" }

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

// save lays an edit of base over the present version, and returns the name of what it did. The error may be a question.
func (s *console) save(
	c *gin.Context, e, base experiments.Experiment, d experiments.Definition,
) (what string, err error) {
	restart := c.Request.FormValue("intent") == "restart"
	winner := merge.Side(c.Query("keep") == "theirs")
	var merged merge.Result
	if restart {
		live := e
		live.Definition = asRestarted(e)
		merged, err = merge.Afresh(live, asRestarted(base), forNewPhase(base, d), winner)
	} else if err = refuseUndoneDrop(base, d); err == nil {
		merged, err = merge.Onto(e, withPresentWeights(base), d, winner)
	}
	if err != nil {
		return "", err
	}
	switch {
	case restart:
		what = "edit-restart"
	case merged.Reweighting != nil:
		what = "edit-reweight"
	case base.Version != e.Version:
		what = "merge"
	default:
		what = "edit"
	}
	err = s.change(c, e.Key, func(ctx context.Context, request catalog.Request) error {
		if err := s.ask(ctx, base, e, merged, c.Request.Form); err != nil {
			return err
		}
		version, err := s.write(ctx, request, e.Version, merged, restart)
		if what == "edit" && version == e.Version {
			what = "no-change"
		}
		return err
	})
	return what, err
}

// ask returns nil where there is no question, or the form has its answer. It also tries a reweight, and the edit
// after it.
func (s *console) ask(
	ctx context.Context, base, e experiments.Experiment, merged merge.Result, form url.Values,
) error {
	q := &question{Intent: form.Get("intent"), Keep: form.Get("keep"), Conflicts: merged.Conflicts}
	if q.Intent == "restart" {
		q.Overtaken = s.overtaking(base, e, merged.Definition)
	}
	if merged.Reweighting != nil {
		tried, err := s.lifecycle.Reweight(ctx, catalog.Request{Key: e.Key}, *merged.Reweighting, true)
		if refusal, refused := errors.AsType[*experiments.Error](err); refused {
			return frozenWeights(refusal)
		}
		if err == nil {
			_, err = s.Catalog.Edited(ctx, tried.Experiment, merged.Definition)
		}
		if err != nil {
			return err
		}
		q.Reweight = plan.DescribeReweight(e, tried.Experiment, *tried.Moved)
		q.Shares = plan.DescribeShares(tried.Experiment)
		q.Warning = tried.Warning
	}
	// An answer has a mark for the conflicts and one for the reweight, which keeping their weights does away with.
	aboutOthers, aboutWeights := markOf(q.Conflicts, q.Overtaken), markOf(merged.Reweighting, e.Weights())
	q.Answer = aboutOthers + aboutWeights
	answer := form.Get("answer")
	knowsOfOthers := len(q.Conflicts) == 0 && q.Overtaken == "" || strings.HasPrefix(answer, aboutOthers)
	if knowsOfOthers && (merged.Reweighting == nil || strings.HasSuffix(answer, aboutWeights)) {
		return nil
	}
	return q
}

// overtaking says what has happened since base that a restart under a definition would undo, or is empty.
func (s *console) overtaking(base, e experiments.Experiment, d experiments.Definition) string {
	if base.Phase != e.Phase || base.Status != e.Status || base.Winner != e.Winner {
		return fmt.Sprintf("Since you opened this page its state has changed to: %s, in phase %d. "+
			"A restart ends that, and serves the treatments in a new phase.", stateOf(&e, s.Now()).Label, e.Phase)
	}
	if sharesIn(asRestarted(base)) != sharesIn(asRestarted(e)) {
		return fmt.Sprintf("Since you opened this page its shares have changed to: %s. The new phase will have: %s.",
			plan.DescribeShares(e), sharesIn(d))
	}
	return ""
}

func sharesIn(d experiments.Definition) string {
	return plan.DescribeShares(experiments.Experiment{Definition: merge.WithDefaults(d)})
}

func markOf(values ...any) string {
	sum := sha256.Sum256([]byte(jsonText(values)))
	return hex.EncodeToString(sum[:12])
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

// write makes an edit of the given version: first any change of weights, and then the rest. It returns the version
// that came of it.
func (s *console) write(
	ctx context.Context, request catalog.Request, version int, merged merge.Result, restart bool,
) (int, error) {
	request.Expect = func(present int) bool { return present == version }
	if merged.Reweighting != nil {
		reweighted, err := s.lifecycle.Reweight(ctx, request, *merged.Reweighting, false)
		if err != nil {
			return 0, err
		}
		version = reweighted.Experiment.Version
	}
	if !restart {
		saved, err := s.lifecycle.Save(ctx, request, merged.Definition)
		return saved.Experiment.Version, err
	}
	asTyped := func(experiments.Definition) (experiments.Definition, error) { return merged.Definition, nil }
	restarted, err := s.lifecycle.Do(ctx, request, lifecycle.Restart(asTyped))
	return restarted.Experiment.Version, err
}
