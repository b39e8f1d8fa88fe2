package console

import (
	"cmp"
	"context"
	"errors"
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
	// Clash is set where someone else has changed the fields that were being saved.
	Clash *metricClash
}

// metricClash has both ways to merge an edit with the version that came meanwhile, as YAML.
type metricClash struct {
	Conflicts    []merge.Field
	Mine, Theirs string
	version      int
}

func (*metricClash) Error() string { return "someone changed the same fields" }

// libraryNames is empty while the store is away, since a form can do without them.
func (s *console) libraryNames(c *gin.Context) (names []string) {
	entries, _ := s.Catalog.Metrics(c.Request.Context())
	for _, entry := range entries {
		if entry.Name != "" {
			names = append(names, entry.Name)
		}
	}
	return names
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
	if errors.As(refusal, &view.Clash) {
		view.YAML.Value, view.Seen = view.Clash.Mine, view.Clash.version
		p.Problem = &problem{status: http.StatusConflict}
	} else if refusal != nil {
		p.Problem = s.problemOf(c, refusal)
	}
	return s.show(c, "library", p)
}

func (s *console) saveMetric(c *gin.Context) error {
	text := typed(cmp.Or(c.PostForm("theirs"), c.PostForm("yaml")))
	seen, _ := strconv.Atoi(c.PostForm("version")) // none for a new metric
	var m experiments.Metric
	documents, err := strict.Documents([]byte(text))
	if err != nil {
		err = invalid("", err.Error())
	} else if len(documents) != 1 {
		err = invalid("", "Give one metric.")
	} else if err = strict.Decode(documents[0], &m); err == nil {
		err = s.mergeMetric(c, m, seen)
	}
	if err != nil {
		return s.libraryPage(c, text, seen, err)
	}
	c.Redirect(http.StatusSeeOther, "/library?done=metric&saved="+url.QueryEscape(c.Query("edit")))
	return nil
}

// mergeMetric lays an edit of the version that was seen over the latest. The error may be a metricClash.
func (s *console) mergeMetric(c *gin.Context, m experiments.Metric, seen int) error {
	ctx := context.WithoutCancel(c.Request.Context())
	live, err := s.Catalog.Metric(ctx, m.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if base, found := live.At(seen); found && seen > 0 && m.Name == c.Query("edit") {
		mine, differences := merge.Metric(base, m, live.Metric, merge.Edit)
		if differences.Conflicts != nil {
			theirs, _ := merge.Metric(base, m, live.Metric, merge.Live)
			return &metricClash{differences.Conflicts, oneLine(mine), oneLine(theirs), live.Number}
		}
		m = mine
	}
	request := catalog.Request{Key: m.Name, Author: visitorOf(c).author}
	request.Expect = func(version int) bool { return version == live.Number }
	_, _, err = s.Catalog.PutMetric(ctx, request, m, nil)
	return err
}

func (s *console) removeMetric(c *gin.Context) error {
	seen := c.PostForm("version")
	request := catalog.Request{Key: c.PostForm("name")}
	request.Expect = func(version int) bool { return strconv.Itoa(version) == seen }
	err := s.Catalog.RemoveMetric(context.WithoutCancel(c.Request.Context()), request)
	if err != nil && !errors.Is(err, store.ErrNotFound) { // as after a second click
		return s.libraryPage(c, "", 0, err)
	}
	c.Redirect(http.StatusSeeOther, "/library?done=removed")
	return nil
}
