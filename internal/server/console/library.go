package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/control/library"
	"github.com/evenhand-ab/evenhand/internal/control/merge"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

type libraryView struct {
	Metrics []libraryRow
	YAML    input
	// Address is the form's own. Seen is the version that it edits, or 0.
	Address string
	Seen    int
}

// libraryAddress is that of the form for a metric, or for a new one.
func libraryAddress(name string) string {
	if name == "" {
		return "/library"
	}
	return "/library?edit=" + url.QueryEscape(name)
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

func (s *console) showLibrary(c *gin.Context) error { return s.libraryPage(c, "", 0, nil) }

func (s *console) libraryPage(c *gin.Context, text string, seen int, refusal error) error {
	entries, err := s.Catalog.Metrics(c.Request.Context())
	if err != nil {
		return err
	}
	view := &libraryView{Address: libraryAddress(c.Query("edit")), Seen: seen, YAML: input{
		Name: "yaml", Label: "A metric, as YAML or JSON", Value: text, Code: true, Lines: 5,
		Hint: "Such as {name: revenue, kind: sum, outcome: purchase}. A name that is taken gets a new version.",
	}}
	for _, entry := range entries {
		row := libraryRow{Entry: entry, YAML: oneLine(entry.Metric)}
		if entry.Name == c.Query("edit") && refusal == nil {
			view.YAML.Value, view.Seen = row.YAML, entry.Number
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
	seen, _ := strconv.Atoi(c.PostForm("version")) // none for a new metric
	var m experiments.Metric
	documents, err := strict.Documents([]byte(text))
	if err != nil {
		err = invalid("", err.Error())
	} else if len(documents) != 1 {
		err = invalid("", "Give one metric.")
	} else if err = strict.Decode(documents[0], &m); err == nil {
		seen, err = s.mergeMetric(c, m, seen)
	}
	if err != nil {
		return s.libraryPage(c, text, seen, err)
	}
	c.Redirect(http.StatusSeeOther, "/library?done=metric&saved="+url.QueryEscape(c.Query("edit")))
	return nil
}

// mergeMetric lays an edit of the version that was seen over the latest. After a conflict, it returns the version that the typist has then seen.
func (s *console) mergeMetric(c *gin.Context, m experiments.Metric, seen int) (int, error) {
	ctx, request := context.WithoutCancel(c.Request.Context()), catalog.Request{Key: m.Name, Author: visitorOf(c).author}
	live, err := s.Catalog.Metric(ctx, m.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return seen, err
	}
	if base, found := live.At(seen); found && seen > 0 && m.Name == c.Query("edit") {
		var differences merge.Differences
		if m, differences = merge.Metric(base, m, live.Metric); differences.Conflicts != nil {
			f := differences.Conflicts[0]
			return live.Number, &experiments.Error{Conflict: true, Message: fmt.Sprintf(
				"Someone set %s to %s while you were editing, and you have %s. Their version is above. Save again to put yours in its place.", f.Path, f.Live, f.Edited)}
		}
	}
	request.Expect = func(version int) bool { return version == live.Number }
	_, _, err = s.Catalog.PutMetric(ctx, request, m, nil)
	return seen, err
}
