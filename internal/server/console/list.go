package console

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/errgroup"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/store"
	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/reports/report"
	"github.com/evenhand-ab/evenhand/internal/reports/reporting"
)

const (
	// perPage bounds the reports that a list reads, however many there are.
	perPage     = 30
	readsAtOnce = 4
)

// statuses is the order of the list.
var statuses = []experiments.Status{experiments.Running, experiments.Paused, experiments.Draft, experiments.Stopped, experiments.Archived}

// pager numbers pages from 1. Previous and Next are 0 where there is none.
type pager struct{ Previous, Next, First, Last, Total int }

func paged[T any](c *gin.Context, all []T) ([]T, pager) {
	number, _ := strconv.Atoi(c.Query("page"))
	number = max(1, min(number, (len(all)+perPage-1)/perPage))
	p := pager{Previous: number - 1, First: (number-1)*perPage + 1, Last: min(number*perPage, len(all)), Total: len(all)}
	if p.Last < p.Total {
		p.Next = number + 1
	}
	return all[p.First-1 : p.Last], p
}

type listing struct {
	Search  string
	Status  experiments.Status
	Filters []filter
	Rows    []listRow
	Pager   pager
	// Curl is set when there is no experiment at all.
	Curl string
}

type filter struct {
	Status experiments.Status
	Count  int
}

type listRow struct {
	*experiments.Experiment
	State  state
	Report *report.Report
	// Unread says that the store did not give the report.
	Unread bool
}

func (s *console) list(c *gin.Context) error {
	all := s.Catalog.View().All
	l := listing{Search: strings.TrimSpace(c.Query("q")), Status: experiments.Status(c.Query("status"))}
	if len(all) == 0 {
		l.Curl = s.curl(c, "-X PUT", "/v1/experiments/my-first", `{"variants":[{"key":"control"},{"key":"treatment"}]}`)
	}
	for _, status := range statuses {
		f := filter{Status: status}
		for i := range all {
			e := &all[i]
			if e.Status != status || !strings.Contains(strings.ToLower(e.Key+" "+e.Description), strings.ToLower(l.Search)) {
				continue
			}
			if f.Count++; status == l.Status || l.Status == "" && status != experiments.Archived {
				l.Rows = append(l.Rows, listRow{Experiment: e, State: stateOf(*e, s.Now())})
			}
		}
		if f.Count > 0 {
			l.Filters = append(l.Filters, f)
		}
	}
	l.Rows, l.Pager = paged(c, l.Rows)
	s.readLatest(c, l.Rows)
	ctx, cancel := context.WithTimeout(c.Request.Context(), time.Second)
	defer cancel()
	sources, _ := synced.States(ctx, s.Store) // the list does without its store
	return s.show(c, "list", page{Title: "Experiments", Data: l, HasSources: len(sources) > 0})
}

// readLatest leaves out a report of an earlier phase, whose verdict is not about the present one.
func (s *console) readLatest(c *gin.Context, rows []listRow) {
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i := range rows {
		if row := &rows[i]; row.Phase > 0 {
			reads.Go(func() error {
				latest, err := s.Reporter.Stored(c.Request.Context(), row.Key, reporting.Name{Phase: row.Phase})
				if err == nil {
					row.Report = latest
				}
				if row.Unread = err != nil && !errors.Is(err, store.ErrNotFound); row.Unread {
					return err
				}
				return nil
			})
		}
	}
	if err := reads.Wait(); err != nil {
		s.Log.Warn("cannot read a report for the list", "error", err)
	}
}
