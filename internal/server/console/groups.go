package console

import (
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/reports/render"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
	"github.com/evenhand-ab/evenhand/internal/server/access"
)

type groupsView struct {
	Shown      shownPhase
	Attributes []string
	By         []string
	// Body is empty until an attribute has been chosen.
	Body template.HTML
	// HasErrors is set where there may be some, and the visitor may download them.
	HasErrors bool
}

// IsChosen reports whether the page is broken down by an attribute.
func (v groupsView) IsChosen(attribute string) bool { return slices.Contains(v.By, attribute) }

// showGroups breaks a phase down by any attribute, as of now. It stores nothing.
func (s *console) showGroups(c *gin.Context, e experiments.Experiment) error {
	view := groupsView{By: c.QueryArray("by")}
	err := s.fillGroups(c, e, &view)
	p := s.pageOf(c, e, "Groups", view)
	if err != nil {
		p.Problem = s.problemOf(c, err)
	}
	return s.show(c, "groups", p)
}

func (s *console) fillGroups(c *gin.Context, e experiments.Experiment, view *groupsView) error {
	requested, err := requestedReport(c, e)
	if err != nil || e.Phase == 0 {
		return err
	}
	view.Shown = showPhase(c, e, cmp.Or(requested.Phase, e.Phase), "/groups")
	ctx, scope := c.Request.Context(), reporting.Scope{Phase: view.Shown.Phase, By: view.By}
	// A large report outlasts the server's write timeout.
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	view.Attributes, err = s.Reporter.Attributes(ctx, e, scope)
	if err != nil || view.By == nil {
		return err
	}
	r, err := s.Reporter.Analyse(ctx, e, scope)
	if err != nil {
		return err
	}
	view.HasErrors = r.Errors != nil && visitorOf(c).May(access.Administer)
	view.Body, err = render.Fragment(r, "")
	return err
}
