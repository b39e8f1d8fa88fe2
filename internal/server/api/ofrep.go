package api

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
	"github.com/go-faster/jx"

	"github.com/evenhand-ab/evenhand/eligibility"
	"github.com/evenhand-ab/evenhand/internal/client/feature"
	"github.com/evenhand-ab/evenhand/internal/control/catalog"
	"github.com/evenhand-ab/evenhand/internal/events/event"
)

// ofrepFailure is OFREP's own shape for an error.
type ofrepFailure struct {
	Key     string `json:"key,omitempty"`
	Code    string `json:"errorCode"`
	Details string `json:"errorDetails"`

	busy bool
}

func (f *ofrepFailure) reply(c *gin.Context) {
	if f.busy {
		c.Header("Retry-After", "1")
		c.JSON(http.StatusServiceUnavailable, f)
	} else {
		c.JSON(http.StatusBadRequest, f)
	}
}

func (s *server) evaluateFlag(c *gin.Context) {
	w, key, view := borrow(), c.Param("key"), s.Catalog.View()
	defer w.release()
	q, failure := readContext(c, w)
	switch {
	case view.Find(key) == nil:
		c.JSON(http.StatusNotFound, ofrepFailure{Key: key, Code: "FLAG_NOT_FOUND", Details: (&catalog.NotFoundError{Key: key}).Error()})
	case failure != nil:
		failure.Key = key
		failure.reply(c)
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
		failure.reply(c)
		return nil
	}
	questions := make([]question, len(view.All))
	for i := range questions {
		questions[i] = q
		questions[i].experiment = view.All[i].Key
	}
	s.decide(c.Request.Context(), view, questions, w)
	// The answers can change with no new revision, at a scheduled start, so the tag covers them and the context.
	digest := sha256.New()
	digest.Write(w.body.Bytes())
	if err := writeFlags(digest, questions); err != nil {
		return err
	}
	tag := fmt.Sprintf("%.16x", digest.Sum(nil))
	if c.Header("ETag", `"`+tag+`"`); bareTag(c.GetHeader("If-None-Match")) == tag {
		c.Status(http.StatusNotModified)
		return nil
	}
	c.Header("Content-Type", jsonContentType[0])
	_ = writeFlags(c.Writer, questions) // only a client that has gone can fail it now
	return nil
}

// writeFlags holds one flag at a time, since together their payloads can be large.
func writeFlags(w io.Writer, questions []question) error {
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	_, _ = out.WriteString(`{"flags":[`)
	for i := range questions {
		flag, err := json.Marshal(feature.Of(&questions[i].answer))
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(flag)
	}
	_, _ = out.WriteString("]}")
	return out.Flush()
}

// readContext takes the targeting key as the unit, and the rest as attributes.
func readContext(c *gin.Context, w *scratch) (q question, failure *ofrepFailure) {
	body, err := w.read(c.Request, maxDecisionBytes)
	if err != nil {
		return q, &ofrepFailure{Code: "GENERAL", Details: err.Error(), busy: errors.Is(err, errBusy)}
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
