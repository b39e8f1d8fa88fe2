package console

import (
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
)

func (s *console) showHistory(c *gin.Context, e experiments.Experiment) error {
	entries, err := s.Catalog.History(c.Request.Context(), e.Key)
	if err != nil {
		return err
	}
	slices.Reverse(entries)
	var view struct {
		Entries []catalog.Entry
		Pager   pager
	}
	view.Entries, view.Pager = paged(c, entries)
	return s.show(c, "history", s.pageOf(c, e, "History", view))
}
