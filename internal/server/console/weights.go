package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/analysis/plan"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

type weightsView struct {
	Version string
	Rows    []weightRow
	// Add is empty where the phase has no room for another treatment.
	Add []input
	At  input
	// Preview is nil until the change has been tried.
	Preview *weightsPreview
}

type weightRow struct {
	Key, Now, Then string
	// Weight is nil for a variant that was dropped, or is being added.
	Weight *input
}

type weightsPreview struct {
	Effect, Warning string
	// Of is the change that was tried. Only that one can be applied.
	Of string
}

func sharesOf(e experiments.Experiment) map[string]string {
	shares := map[string]string{}
	for key, share := range plan.Shares(e) {
		if shares[key] = report.Percent(share); share == 0 {
			shares[key] = "dropped"
		}
	}
	return shares
}

// weightInput goes by place, since a key may hold any character.
func weightInput(arm int) string { return fmt.Sprintf("weight-%d", arm) }

func newWeightsView(e experiments.Experiment, form url.Values) *weightsView {
	view := &weightsView{Version: cmp.Or(form.Get("version"), strconv.Itoa(e.Version)), At: whenInput(e, "Only for a change that was made elsewhere, before this service enrolled anyone.")}
	view.At.Value = form.Get("at")
	weights, shares := e.Weights(), sharesOf(e)
	for arm, v := range e.Variants {
		row := weightRow{Key: v.Key, Now: shares[v.Key]}
		if name := weightInput(arm); weights[v.Key] > 0 {
			row.Weight = &input{Name: name, Label: "Weight of " + v.Key, Value: cmp.Or(form.Get(name), jsonText(weights[v.Key]))}
		}
		view.Rows = append(view.Rows, row)
	}
	if e.Decision.MaxTreatments >= len(e.Variants) {
		view.Add = []input{{Name: "add-key", Label: "Key"}, {Name: "add-weight", Label: "Weight", Placeholder: "the mean"}, {Name: "add-payload", Label: "Payload, as JSON", Code: true}}
	}
	for i, in := range view.Add {
		view.Add[i].Value = form.Get(in.Name)
	}
	return view
}

func readReweighting(e experiments.Experiment, form url.Values) (r experiments.Reweighting, err error) {
	r.Weights = map[string]float64{}
	weigh := func(key, name string) error {
		if text := strings.TrimSpace(form.Get(name)); text != "" {
			weight, err := asNumber.read(text)
			if err != nil {
				return invalid("weights."+key, "must be a number")
			}
			r.Weights[key] = weight.(float64)
		}
		return nil
	}
	for arm, v := range e.Variants {
		if err := weigh(v.Key, weightInput(arm)); err != nil {
			return r, err
		}
	}
	if key, payload := strings.TrimSpace(form.Get("add-key")), strings.TrimSpace(form.Get("add-payload")); key+payload+form.Get("add-weight") != "" {
		if payload != "" && !json.Valid([]byte(payload)) {
			return r, invalid("payload", `must be JSON, such as {"model": "gbdt-1"}`)
		}
		if r.Add = []experiments.Variant{{Key: key, Payload: json.RawMessage(cmp.Or(payload, "null"))}}; key == "" {
			return r, invalid("key", "a new variant needs one")
		}
		err = weigh(key, "add-weight")
	}
	if err == nil {
		r.At, err = readWhen(e, form)
	}
	return r, err
}

func (s *console) showWeights(c *gin.Context, e experiments.Experiment) error {
	return s.show(c, "weights", s.pageOf(c, e, "Weights", newWeightsView(e, nil)))
}

// reweight applies a change only when it is the one whose dry run the page showed.
func (s *console) reweight(c *gin.Context, e experiments.Experiment) error {
	view := newWeightsView(e, c.Request.PostForm)
	change, err := readReweighting(e, c.Request.PostForm)
	var result lifecycle.Result
	apply := c.PostForm("apply") == jsonText(change)
	if err == nil {
		err = s.change(c, e.Key, func(ctx context.Context, request catalog.Request) (err error) {
			result, err = s.lifecycle.Reweight(ctx, request, change, !apply)
			return err
		})
	}
	if err == nil && apply {
		return done(c, e.Key, "reweight")
	}
	p := s.pageOf(c, e, "Weights", view)
	if err != nil {
		if p.Problem = s.problemOf(c, err); p.Problem.Stale {
			p.Data = newWeightsView(e, nil)
		}
		return s.show(c, "weights", p)
	}
	view.Preview = &weightsPreview{
		Effect:  plan.DescribeReweight(e, result.Experiment, *result.Moved),
		Warning: result.Warning,
		Of:      jsonText(change),
	}
	shares := sharesOf(result.Experiment)
	for arm, v := range result.Experiment.Variants {
		if arm == len(view.Rows) {
			view.Rows = append(view.Rows, weightRow{Key: v.Key})
		}
		view.Rows[arm].Then = shares[v.Key]
	}
	return s.show(c, "weights", p)
}
