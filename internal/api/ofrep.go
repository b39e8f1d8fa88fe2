package api

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/catalog"
	"github.com/evenhand-ab/evenhand/internal/event"
	"github.com/evenhand-ab/evenhand/internal/feature"
)

// ofrepFailure is OFREP's own shape for an error.
type ofrepFailure struct {
	Key     string `json:"key,omitempty"`
	Code    string `json:"errorCode"`
	Details string `json:"errorDetails"`
}

func (s *server) evaluateFlag(c *gin.Context) {
	w, key, view := borrow(), c.Param("key"), s.Catalog.View()
	defer w.release()
	q, failure := readContext(c, w)
	switch {
	case view.Find(key) == nil:
		c.JSON(http.StatusNotFound, ofrepFailure{key, "FLAG_NOT_FOUND", (&catalog.NotFoundError{Key: key}).Error()})
	case failure != nil:
		failure.Key = key
		c.JSON(http.StatusBadRequest, failure)
	default:
		q.experiment, q.log = key, true
		questions := []question{q}
		s.decide(c.Request.Context(), view, questions, w)
		c.JSON(http.StatusOK, feature.Of(&questions[0].answer))
	}
}

// evaluateFlags logs nothing: fetching every flag is not seeing any.
func (s *server) evaluateFlags(c *gin.Context) error {
	w, view := borrow(), s.Catalog.View()
	defer w.release()
	q, failure := readContext(c, w)
	if failure != nil {
		c.JSON(http.StatusBadRequest, failure)
		return nil
	}
	questions, flags := make([]question, len(view.All)), make([]feature.Flag, len(view.All))
	for i := range questions {
		questions[i] = q
		questions[i].experiment = view.All[i].Key
	}
	s.decide(c.Request.Context(), view, questions, w)
	for i := range questions {
		flags[i] = feature.Of(&questions[i].answer)
	}
	body, err := json.Marshal(gin.H{"flags": flags})
	if err != nil {
		return err
	}
	// The answers can change with no new revision, at a scheduled start, so the tag covers them and the context.
	tag := fmt.Sprintf("%.16x", sha256.Sum256(slices.Concat(w.body.Bytes(), body)))
	if c.Header("ETag", `"`+tag+`"`); bareTag(c.GetHeader("If-None-Match")) == tag {
		c.Status(http.StatusNotModified)
		return nil
	}
	return replyJSON(c, body)
}

// readContext takes the targeting key as the unit, and the rest as attributes.
func readContext(c *gin.Context, w *scratch) (q question, failure *ofrepFailure) {
	body, err := w.read(c.Request, maxDecisionBytes)
	if err != nil {
		return q, &ofrepFailure{Code: "GENERAL", Details: err.Error()}
	}
	var context jx.Raw
	d := event.NewDecoder(body)
	err = readObject(d, func(d *jx.Decoder, key []byte) (err error) {
		if string(key) != "context" || d.Next() == jx.Null {
			return d.Skip()
		}
		context, err = d.Raw()
		return err
	})
	if err == nil {
		err = event.RequireEnd(d)
	}
	if err != nil {
		return q, &ofrepFailure{Code: "PARSE_ERROR", Details: event.AsError(err).Error()}
	}
	if context != nil {
		err = readObject(jx.DecodeBytes(context), func(d *jx.Decoder, key []byte) error {
			if string(key) != feature.TargetingKey || d.Next() == jx.Null {
				return d.Skip()
			}
			return event.InField(key, event.ReadID(d, &q.unit))
		})
	}
	if err == nil && q.unit == "" {
		return q, &ofrepFailure{Code: "TARGETING_KEY_MISSING", Details: "the context needs a targetingKey, which is the unit"}
	}
	if err == nil {
		err = errors.Join(event.CheckText(feature.TargetingKey, q.unit, true), event.ReadAttributes(jx.DecodeBytes(context), &w.attrs))
	}
	if err != nil {
		return q, &ofrepFailure{Code: "INVALID_CONTEXT", Details: event.AsError(err).Error()}
	}
	q.attrs = slices.DeleteFunc(w.attrs, func(a eligibility.Attribute) bool { return a.Name() == feature.TargetingKey })
	return q, nil
}
