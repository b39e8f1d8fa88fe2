package api

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/control/strict"
)

// storedExperiment does not go by this node's view, which may lack what was just created on another.
func (s *server) storedExperiment(c *gin.Context) (experiments.Experiment, error) {
	view, err := s.Catalog.Refresh(c.Request.Context())
	if err != nil {
		return experiments.Experiment{}, err
	}
	return view.Get(c.Param("key"))
}

func (s *server) getApplied(c *gin.Context) error {
	e, err := s.storedExperiment(c)
	if err != nil {
		return err
	}
	applied, err := s.Catalog.Applied(c.Request.Context(), e.Key)
	if err == nil {
		c.PureJSON(http.StatusOK, applied)
	}
	return err
}

func (s *server) putApplied(c *gin.Context) error {
	e, err := s.storedExperiment(c)
	if err != nil {
		return err
	}
	return withDocument(c, func(body []byte) error {
		applied, err := strict.Definition(body)
		if err != nil {
			return err
		}
		if applied.Key != e.Key {
			return refuse(http.StatusBadRequest, "key", "key: must be %s", e.Key)
		}
		if err = s.Catalog.RecordApplied(c.Request.Context(), e.Key, applied); err == nil {
			c.PureJSON(http.StatusOK, applied)
		}
		return err
	})
}
