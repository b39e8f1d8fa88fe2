package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/evenhand-ab/evenhand/experiments"
	"github.com/evenhand-ab/evenhand/internal/catalog"
	"github.com/evenhand-ab/evenhand/internal/event"
)

func (s *server) assign(c *gin.Context) error {
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, maxDecisionBytes)
	if err != nil {
		return err
	}
	q, err := decodeQuestion(body, &w.attrs)
	if err != nil {
		return err
	}
	view := s.Catalog.View()
	if view.Find(q.experiment) == nil {
		return refuse(http.StatusNotFound, "experiment", "%v", &catalog.NotFoundError{Key: q.experiment})
	}
	decision := s.decide(c.Request.Context(), view, &q, w, s.Now().UnixNano())
	s.Node.WriteExposures(&w.batch)
	w.reply = append(appendDecision(w.reply, &decision), '\n')
	return replyJSON(c, w.reply)
}

func (s *server) assignments(c *gin.Context) error {
	w := borrow()
	defer w.release()
	body, err := w.read(c.Request, event.MaxBatchBytes)
	if err != nil {
		return err
	}
	questions, err := decodeQuestions(body, &w.attrs)
	if err != nil {
		return err
	}
	view := s.Catalog.View()
	for i, q := range questions {
		if view.Find(q.experiment) == nil {
			r := refuse(http.StatusNotFound, fmt.Sprintf("requests[%d].experiment", i), "request %d: %v", i, &catalog.NotFoundError{Key: q.experiment})
			r.Index = &i
			return r
		}
	}
	now := s.Now().UnixNano()
	w.reply = append(w.reply, `{"decisions":[`...)
	for i := range questions {
		if i > 0 {
			w.reply = append(w.reply, ',')
		}
		decision := s.decide(c.Request.Context(), view, &questions[i], w, now)
		w.reply = appendDecision(w.reply, &decision)
	}
	s.Node.WriteExposures(&w.batch)
	w.reply = append(w.reply, "]}\n"...)
	return replyJSON(c, w.reply)
}

// decide answers one question, and adds the exposures that it causes to w's batch.
func (s *server) decide(_ context.Context, view *catalog.View, q *question, w *scratch, now int64) experiments.Decision {
	decision := view.Decider.Decide(q.experiment, q.unit, q.attrs, "")
	s.meters.decided(decision.Reason)
	if !q.log {
		return decision
	}
	for _, d := range [...]*experiments.Decision{&decision, decision.Holdout()} {
		if d != nil && d.Enrolled {
			exposure := event.Exposed(d, q.unit, q.attrs)
			s.Node.Add(&w.batch, &exposure, now)
		}
	}
	return decision
}
