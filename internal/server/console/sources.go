package console

import (
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/internal/events/synced"
	"github.com/evenhand-ab/evenhand/internal/files/sources"
)

type sourceRow struct {
	synced.Status
	Ago string
	// Declared is set if this node can sync it.
	Declared bool
}

func (s *console) showSources(c *gin.Context) error {
	statuses, err := synced.Statuses(c.Request.Context(), s.Store, s.Now())
	if err != nil {
		return err
	}
	var view struct{ Sources []sourceRow }
	for _, status := range statuses {
		_, undeclared := s.Syncer.Find(status.Name)
		view.Sources = append(view.Sources, sourceRow{status, s.ago(status.Synced), undeclared == nil})
	}
	return s.show(c, "sources", page{Title: "Sources", Data: view})
}

func (s *console) syncSource(c *gin.Context) error {
	source, err := s.Syncer.Find(c.Param("name"))
	if err != nil {
		return err
	}
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Time{})
	_, err = s.Syncer.Sync(c.Request.Context(), source, sources.Options{AcceptDrop: c.PostForm("accept_drop") != ""})
	switch _, failed := errors.AsType[*sources.Failure](err); {
	case failed: // its card says why
		c.Redirect(http.StatusSeeOther, "/sources#"+source.Name)
	case err != nil:
		return err
	default:
		c.Redirect(http.StatusSeeOther, "/sources?done=sync")
	}
	return nil
}
