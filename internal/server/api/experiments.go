package api

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
)

func (s *server) listExperiments(c *gin.Context) error {
	return replyList(c, "experiments", slices.Values(s.Catalog.View().All))
}

func (s *server) experiment(c *gin.Context) (experiments.Experiment, error) {
	return s.Catalog.View().Get(c.Param("key"))
}

func (s *server) getExperiment(c *gin.Context) error {
	e, err := s.experiment(c)
	if err != nil {
		return err
	}
	used, _ := s.Catalog.Library(c.Request.Context(), e.Definition) // a node answers this while the store is away
	return experimentReply{Experiment: e, Warning: used.Newer(e.Definition)}.send(c, http.StatusOK)
}

func (s *server) history(c *gin.Context) error {
	e, err := s.experiment(c)
	if err != nil {
		return err
	}
	phases := c.DefaultQuery("phases", "all")
	if phases != "all" && phases != "own" {
		return refuse(http.StatusBadRequest, "phases", "phases: must be all or own")
	}
	entries, err := s.Catalog.History(c.Request.Context(), e.Key)
	if err != nil {
		return err
	}
	if phases == "own" {
		return replyList(c, "history", slices.Values(entries))
	}
	return replyList(c, "history", catalog.WithAllPhases(entries))
}

// experimentReply has what a change adds beside the experiment's own fields.
type experimentReply struct {
	experiments.Experiment
	Warning string   `json:"warning,omitempty"`
	Moved   *float64 `json:"moved,omitempty"`
}

func (r experimentReply) send(c *gin.Context, status int) error {
	c.Header("ETag", `"`+strconv.Itoa(r.Version)+`"`)
	c.PureJSON(status, r)
	return nil
}
