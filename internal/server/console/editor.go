package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
	"github.com/evenhand-ab/evenhand/internal/server/lifecycle"
)

// editor holds a definition being typed: in the form, or, if that is nil, as YAML.
type editor struct {
	// saved is at version 0 for an experiment that is yet to be created.
	saved experiments.Experiment
	// seen is the version that the typing began from.
	seen string
	form *form
	yaml string
}

type editorView struct {
	Path, Version string
	Fieldsets     []fieldsetView
	YAML          *input
	Question      *question
	// Typed is set where the page holds typing that has not been saved.
	Typed bool
	// RestartWarning is that of Save and restart.
	RestartWarning string
}

// saveAndRestart is the editor's way to restart. The heading has a Restart too, which would leave the typing behind.
const saveAndRestart = "Save and restart, below"

func blankExperiment() experiments.Experiment {
	return experiments.Experiment{Definition: experiments.Definition{Variants: []experiments.Variant{{Key: "control"}, {Key: "treatment"}}}}
}

func (s *console) newExperiment(c *gin.Context) error {
	e := blankExperiment()
	if v := visitorOf(c); v.Verified {
		e.Owner = v.Name
	}
	return s.editExperiment(c, e)
}

func (s *console) createExperiment(c *gin.Context) error {
	return s.saveExperiment(c, blankExperiment())
}

func isReadOnly(c *gin.Context, e experiments.Experiment) bool {
	return e.Status == experiments.Archived || !visitorOf(c).CanChange()
}

func (s *console) editExperiment(c *gin.Context, e experiments.Experiment) error {
	ed := &editor{saved: e, seen: strconv.Itoa(e.Version)}
	switch {
	case isReadOnly(c, e):
		ed.yaml = yamlOf(e.Definition)
	case c.Query("as") == "yaml":
		ed.yaml = yamlOf(toEdit(e))
	default:
		ed.form = formOf(toEdit(e))
	}
	return s.showEditor(c, ed, nil)
}

// toEdit leaves out a draft's min_days where that is the default, so that it follows a change of the primary.
func toEdit(e experiments.Experiment) experiments.Definition {
	d := withPresentWeights(e)
	if e.Phase == 0 && d.Decision.MinDays != nil && *d.Decision.MinDays == d.DefaultMinDays() {
		d.Decision.MinDays = nil
	}
	return d
}

func (s *console) saveExperiment(c *gin.Context, e experiments.Experiment) error {
	ed, intent := &editor{saved: e, seen: c.PostForm("version")}, c.PostForm("intent")
	if text, isYAML := c.GetPostForm("yaml"); isYAML {
		ed.yaml = typed(text)
	} else {
		ed.form = &form{values: c.Request.PostForm}
		for _, set := range fieldsets {
			if set.List != "" && intent == "add "+set.List {
				ed.form.addRow(set)
				return s.showEditor(c, ed, nil)
			}
		}
	}
	base, d, err := s.readEdit(c.Request.Context(), ed)
	if err != nil {
		return s.showEditor(c, ed, err)
	}
	if intent == "yaml" {
		ed.form, ed.yaml = nil, yamlOf(d)
		return s.showEditor(c, ed, nil)
	}
	what := "create"
	if e.Version == 0 {
		err = s.create(c, d)
	} else {
		what, err = s.save(c, e, base, d)
	}
	if err != nil {
		return s.showEditor(c, ed, err)
	}
	return done(c, cmp.Or(e.Key, d.Key), what)
}

// readEdit returns the version that the typing began from, and what it made of that. The rows of a form mean nothing over another version.
func (s *console) readEdit(ctx context.Context, ed *editor) (base experiments.Experiment, d experiments.Definition, err error) {
	seen, _ := strconv.Atoi(ed.seen) // a new experiment is at 0, and no other ever was
	if base, err = s.Catalog.Version(ctx, ed.saved, seen); err != nil {
		return base, d, err
	}
	if ed.form != nil {
		d, err = ed.form.over(withPresentWeights(base))
	} else {
		d, err = parseYAML(ed.yaml)
	}
	if d.Key = cmp.Or(d.Key, base.Key); err == nil && base.Version > 0 && d.Key != base.Key {
		err = invalid("key", "cannot change from "+base.Key)
	}
	return base, d, err
}

func (s *console) showEditor(c *gin.Context, ed *editor, err error) error {
	view := &editorView{Path: c.Request.URL.Path, Version: ed.seen, Typed: c.Request.Method == http.MethodPost}
	p := page{Title: "New experiment", Data: view}
	if ed.saved.Version > 0 {
		p = s.pageOf(c, ed.saved, "Definition", view)
		restart := lifecycle.Restart(func(experiments.Definition) (experiments.Definition, error) {
			return forNewPhase(ed.saved, withPresentWeights(ed.saved)), nil
		})
		view.RestartWarning = s.lifecycle.WarningBefore(ed.saved, restart)
	}
	if !errors.As(err, &view.Question) && err != nil {
		p.Problem = s.problemOf(c, err)
	}
	if refusal, ok := errors.AsType[*experiments.Error](err); ok && refusal.Remedy != experiments.NoRemedy {
		p.Problem.Message = refusal.Advice(saveAndRestart)
		p.Problem.NeedsRestart = true
	}
	if q := view.Question; q != nil && (len(q.Conflicts) > 0 || q.Overtaken != "") {
		p.Problem = &problem{status: http.StatusConflict}
	}
	if ed.form != nil {
		view.Fieldsets = ed.form.view(p.Problem, s.libraryNames(c))
		key := &view.Fieldsets[0].Rows[0].Common[0]
		key.ReadOnly = ed.saved.Version > 0
	} else {
		view.YAML = ed.yamlInput(p.Problem)
		view.YAML.ReadOnly = isReadOnly(c, ed.saved)
	}
	return s.show(c, "editor", p)
}

func (ed *editor) yamlInput(p *problem) *input {
	const fewestLines, mostLines = 14, 40
	in := &input{Name: "yaml", Label: "The whole definition, as YAML or JSON", Value: ed.yaml, Code: true, Lines: max(fewestLines, min(strings.Count(ed.yaml, "\n")+2, mostLines))}
	if p == nil || p.Field == "" && p.status != http.StatusBadRequest {
		return in // no fault of the text
	}
	in.Error = p.Message
	if p.Field != "" {
		in.Error = p.Field + ": " + in.Error
	}
	if line := strict.LineOf([]byte(ed.yaml), p.Field); line > 0 {
		in.Error = fmt.Sprintf("Line %d: %s", line, in.Error)
	}
	return in
}
