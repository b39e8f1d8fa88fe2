package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

type libraryView struct {
	Metrics []libraryRow
	YAML    input
}

type libraryRow struct {
	library.Entry
	// YAML is the latest version, on one line.
	YAML  string
	Users []libraryUser
}

type libraryUser struct {
	Key     string
	Version int
}

func (s *console) showLibrary(c *gin.Context) error { return s.libraryPage(c, "", nil) }

func (s *console) libraryPage(c *gin.Context, text string, refusal error) error {
	entries, err := s.Catalog.Metrics(c.Request.Context())
	if err != nil {
		return err
	}
	view := &libraryView{YAML: input{
		Name: "yaml", Label: "A metric, as YAML or JSON", Value: text, Code: true, Lines: 5,
		Hint: "Such as {name: revenue, kind: sum, outcome: purchase}. A name that is taken gets a new version.",
	}}
	for _, entry := range entries {
		row := libraryRow{Entry: entry, YAML: oneLine(entry.Metric)}
		if entry.Name == c.Query("edit") && refusal == nil {
			view.YAML.Value = row.YAML
		}
		for _, e := range s.Catalog.View().All {
			if at := slices.IndexFunc(e.Metrics, func(m experiments.Metric) bool { return m.Use == entry.Name }); at >= 0 && e.Status != experiments.Archived {
				row.Users = append(row.Users, libraryUser{e.Key, e.Metrics[at].UseVersion})
			}
		}
		view.Metrics = append(view.Metrics, row)
	}
	p := page{Title: "Metric library", Data: view}
	if refusal != nil {
		p.Problem = s.problemOf(c, refusal)
	}
	return s.show(c, "library", p)
}

func (s *console) saveMetric(c *gin.Context) error {
	text := typed(c.PostForm("yaml"))
	var m experiments.Metric
	documents, err := strict.Documents([]byte(text))
	if err != nil {
		err = invalid("", err.Error())
	} else if len(documents) != 1 {
		err = invalid("", "Give one metric.")
	} else if err = strict.Decode(documents[0], &m); err == nil {
		_, _, err = s.Catalog.PutMetric(context.WithoutCancel(c.Request.Context()), catalog.Request{Key: m.Name, Author: visitorOf(c).author}, m)
	}
	if err != nil {
		return s.libraryPage(c, text, err)
	}
	c.Redirect(http.StatusSeeOther, "/library?done=metric")
	return nil
}
