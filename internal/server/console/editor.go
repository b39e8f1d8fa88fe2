package console

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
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
}

func blankExperiment() experiments.Experiment {
	return experiments.Experiment{Definition: experiments.Definition{Variants: []experiments.Variant{{Key: "control"}, {Key: "treatment"}}}}
}

func (s *console) newExperiment(c *gin.Context) error { return s.editExperiment(c, blankExperiment()) }

func (s *console) createExperiment(c *gin.Context) error {
	return s.saveExperiment(c, blankExperiment())
}

func (s *console) editExperiment(c *gin.Context, e experiments.Experiment) error {
	ed := &editor{saved: e, seen: strconv.Itoa(e.Version)}
	if c.Query("as") == "yaml" || e.Status == experiments.Archived {
		ed.yaml = yamlOf(e.Definition)
	} else {
		ed.form = formOf(e.Definition)
	}
	return s.showEditor(c, ed, nil)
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
	d, err := ed.definition()
	if err != nil {
		return s.showEditor(c, ed, err)
	}
	if intent == "yaml" {
		ed.form, ed.yaml = nil, yamlOf(d)
		return s.showEditor(c, ed, nil)
	}
	what, err := s.save(c, e, d, intent == "restart")
	if err != nil {
		return s.showEditor(c, ed, err)
	}
	return done(c, cmp.Or(e.Key, d.Key), what)
}

func (ed *editor) definition() (experiments.Definition, error) {
	switch {
	// The rows of a form mean nothing over another version.
	case ed.saved.Version > 0 && ed.seen != strconv.Itoa(ed.saved.Version):
		return experiments.Definition{}, &catalog.VersionError{Key: ed.saved.Key, Version: ed.saved.Version}
	case ed.form != nil:
		return ed.form.over(ed.saved.Definition)
	}
	return parseYAML(ed.yaml)
}

// save returns the name of what it did.
func (s *console) save(c *gin.Context, e experiments.Experiment, d experiments.Definition, restart bool) (string, error) {
	ctx, request := c.Request.Context(), changeRequest(c, cmp.Or(e.Key, d.Key))
	if e.Version == 0 {
		request.Expect = func(version int) bool { return version == 0 }
		_, _, err := s.Catalog.Put(ctx, request, d)
		if _, taken := errors.AsType[*catalog.VersionError](err); taken {
			err = &experiments.Error{Field: "key", Message: "is taken by another experiment", Conflict: true}
		}
		return "create", err
	}
	if d.Key = cmp.Or(d.Key, e.Key); d.Key != e.Key {
		return "", invalid("key", "cannot change from "+e.Key)
	}
	if !restart {
		_, _, err := s.Catalog.Put(ctx, request, d)
		return "edit", err
	}
	_, err := s.Catalog.Change(ctx, request, "restart", func(e experiments.Experiment, now time.Time) (experiments.Experiment, error) {
		return s.Catalog.Restart(ctx, e, d, now)
	})
	return "restart", err
}

func (s *console) showEditor(c *gin.Context, ed *editor, err error) error {
	view := &editorView{Path: c.Request.URL.Path, Version: ed.seen}
	p := page{Title: "New experiment", Data: view}
	if ed.saved.Version > 0 {
		p = s.pageOf(ed.saved, "Definition", view)
	}
	if err != nil {
		p.Problem = s.problemOf(c, err)
	}
	if ed.form != nil {
		view.Fieldsets = ed.form.view(p.Problem)
		key := &view.Fieldsets[0].Rows[0][0]
		key.ReadOnly = ed.saved.Version > 0
	} else {
		view.YAML = ed.yamlInput(err)
	}
	return s.show(c, "editor", p)
}

func (ed *editor) yamlInput(err error) *input {
	const fewestLines, mostLines = 14, 40
	in := &input{
		Name: "yaml", Label: "The whole definition, as YAML or JSON", Value: ed.yaml, Code: true,
		Lines: max(fewestLines, min(strings.Count(ed.yaml, "\n")+2, mostLines)), ReadOnly: ed.saved.Status == experiments.Archived,
	}
	if e, ok := errors.AsType[*experiments.Error](err); ok {
		in.Error = e.Error()
		if line := lineOf(ed.yaml, e.Field); line > 0 {
			in.Error = fmt.Sprintf("Line %d: %v", line, e)
		}
	}
	return in
}
